"""NoisyAG: see, test and train through label noise in text classification.

`__init__.pyi` lists the public API. Each name loads on first use, so importing is quick, and
editors and type checkers read the real signatures from that stub.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
