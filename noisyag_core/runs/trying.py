"""Predictions for a page. They are made in a second process, so the server never loads torch."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from joblib.externals import loky

from noisyag_core.errors import JobError
from noisyag_core.runs.run import Run
from noisyag_core.workspace.jobs.kinds import load

_IDLE = 180
"""Seconds that the process waits for more texts before it ends."""


def predict_aside(run: Run, texts: Iterable[str]) -> pd.DataFrame:
    """What `predict` gives."""
    folder, process = run.model_folder(), loky.get_reusable_executor(1, timeout=_IDLE)
    try:
        return process.submit(_predict, folder, list(texts)).result()
    except loky.BrokenProcessPool as error:
        raise JobError("The prediction stopped, perhaps out of memory. Try fewer texts.") from error


def _predict(folder: Path, texts: list[str]) -> pd.DataFrame:
    return load("runs.predict:predict")(folder, texts)
