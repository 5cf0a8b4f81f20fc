"""NoisyAG: see, test and train through label noise in text classification.

`__all__` is the public API. Its names load on first use, so that importing the package is quick.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "annotators.analysis": ("analyse_annotators",),
    "data.catalog": ("get_dataset",),
    "data.dataset": ("Dataset",),
    "data.importing": ("add_dataset",),
    "data.readers.columns": ("Columns",),
    "data.store": ("list_datasets", "load_dataset"),
    "dependence.analysis": ("analyse_dependence",),
    "errors": ("InputError", "JobError"),
    "noise.analysis": ("analyse_noise",),
    "noise.label_sets": ("save_label_set",),
    "report": ("build_report",),
    "review.suspects": ("find_suspects",),
    "runs.launch": ("remove_dataset", "self_train", "train"),
    "runs.listing": ("list_runs", "load_run"),
    "runs.predict": ("predict",),
    "runs.run": ("Run",),
    "runs.speech": ("train_speech",),
    "runs.transcribe": ("transcribe",),
    "sweeps.sweep": ("run_sweep",),
    "training.methods.base": ("Method",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


__all__ = sorted(name for names in _HOMES.values() for name in names)
