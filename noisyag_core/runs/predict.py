"""Labelling new texts with a trained model."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError, JobError
from noisyag_core.runs.listing import load_run
from noisyag_core.runs.run import Run
from noisyag_core.text import FIELD_BREAK
from noisyag_core.training.models.catalog import CARD, Card
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.devices import check_torch
from noisyag_core.workspace.jobs.queue import WORKER_ENVIRONMENT

Texts: TypeAlias = str | Iterable[str | Sequence[str]] | pd.DataFrame
_IDLE = 180
"""Seconds that a page's process for predictions waits for more texts before it ends."""


def predict(run: Run | str | os.PathLike[str], texts: Texts) -> pd.DataFrame:
    """Label new texts. Returns `text`, `label` and `confidence`, in the order given.

    Args:
        run: A finished run, its id, or the folder that it was exported to.
        texts: One text, or several. A model that reads several texts for an item takes a tuple for
            each, or a DataFrame with their columns, and returns those columns in place of `text`.

    Example:
        >>> run = noisyag.train("demo", "gold", steps=100)
        >>> noisyag.predict(run, ["Rebel leaders agree to a ceasefire"])["label"].tolist()
        ['World']
    """
    access.check_read()
    if isinstance(run, Run):
        folder = run.model_folder()
    else:
        exported = (Path(run) / CARD).exists()
        folder = Path(run).absolute() if exported else load_run(str(run)).model_folder()
    if not (folder / CARD).exists():
        raise InputError(messages.machine.not_a_text_model())
    card = Card.of(folder)
    table = _as_table(texts, card.text_names)
    if table.empty:
        return table.assign(label=[], confidence=[])
    check_torch()
    from noisyag_core.training.models.building import predict_proba

    pred_probs = predict_proba(folder, [*map(FIELD_BREAK.join, table.to_numpy())])
    labels = [card.classes[code] for code in pred_probs.argmax(1)]
    clashing = {name: f"{name} text" for name in ("label", "confidence")}
    return table.rename(columns=clashing).assign(label=labels, confidence=pred_probs.max(1))


def predict_in_subprocess(run: Run, texts: Texts) -> pd.DataFrame:
    """Call `predict` in a process that is kept for reuse, so that a page never loads torch."""
    from joblib.externals import loky

    defaults = {name: os.environ.get(name, value) for name, value in WORKER_ENVIRONMENT.items()}
    process = loky.get_reusable_executor(1, timeout=_IDLE, env=defaults)
    try:
        return process.submit(predict, run.model_folder(), texts).result()
    except loky.BrokenProcessPool as error:
        raise JobError("The prediction stopped, perhaps out of memory. Try fewer texts.") from error


def text_names(run: Run) -> tuple[str, ...]:
    """Return the names of the texts that a run's model reads for an item, if they are several."""
    return Card.of(run.model_folder()).text_names


def _as_table(texts: Texts, names: tuple[str, ...]) -> pd.DataFrame:
    """Return the texts as a table, with a column for each text that the model reads."""
    columns = [*names] or ["text"]
    if isinstance(texts, pd.DataFrame):
        named = texts[columns] if {*columns} <= {*texts.columns} else texts
        texts = named.fillna("").astype(str).to_numpy().tolist()
    items = [
        item.split(FIELD_BREAK) if isinstance(item, str) else [*item]
        for item in ([texts] if isinstance(texts, str) else texts)
    ]
    if other := {*map(len, items)} - {len(columns)}:
        raise InputError(messages.machine.other_texts(names, found=min(other)))
    return pd.DataFrame(items, columns=columns, dtype=str)
