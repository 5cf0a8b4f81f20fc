"""Labelling new texts with a trained model."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from noisyag_core.errors import InputError
from noisyag_core.runs.listing import load_run
from noisyag_core.runs.run import Run
from noisyag_core.training.models import building
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.devices import devices


def predict(run: Run | str | PathLike[str], texts: Iterable[str]) -> pd.DataFrame:
    """Label new texts. Returns `text`, `label` and `confidence`, in the order given.

    Args:
        run: A finished run, its id, or the folder that it was exported to.
        texts: One text, or several.

    Example:
        >>> run = noisyag.train("demo", "gold", steps=100)
        >>> noisyag.predict(run, ["Rebel leaders agree to a ceasefire"])["label"].tolist()
        ['World']
    """
    access.check_read()
    if isinstance(run, Run):
        folder = run.model_folder()
    else:
        exported = (Path(run) / building.CARD).exists()
        folder = Path(run).absolute() if exported else load_run(str(run)).model_folder()
    if not (folder / building.CARD).exists():
        raise InputError(
            "That run does not label texts. If it hears clips, use `noisyag transcribe`."
        )
    texts = [texts] if isinstance(texts, str) else list(texts)
    if not texts:
        return pd.DataFrame(columns=["text", "label", "confidence"])
    backbone = building.for_prediction(folder, texts, torch.device(devices()[0]))
    best = backbone.probabilities(backbone.trained(folder), np.arange(len(texts))).cpu().max(1)
    labels = [backbone.classes[code] for code in best.indices.tolist()]
    return pd.DataFrame({"text": texts, "label": labels, "confidence": best.values.numpy()})
