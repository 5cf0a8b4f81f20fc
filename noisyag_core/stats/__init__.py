"""Statistics of label noise: arrays in, arrays out. No workspace, no dataset and no torch.

The functions that `__init__.pyi` lists are public. The modules behind them are not.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
