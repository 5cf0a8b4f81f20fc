"""Labelling a file with a trained model."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.importing.add import read_texts
from noisyag_core.importing.sources import Reading, read_source
from noisyag_core.importing.table import header_key
from noisyag_core.runs.listing import load_run
from noisyag_core.text import FIELD_BREAK
from noisyag_core.training.models.catalog import CARD, Card

_ADDED = ["label", "confidence"]


def text_names(run: str) -> tuple[str, ...]:
    """Return the names of a model's texts, if it reads several. `run` may be its folder."""
    folder = Path(run) if (Path(run) / CARD).exists() else load_run(run).model_folder()
    return Card.of(folder).text_names if (folder / CARD).exists() else ()


def label_file(
    file: str,
    predict: Callable[[list[str]], pd.DataFrame],
    names: Sequence[str] = (),
    columns: str = "",
    reading: Reading | None = None,
) -> pd.DataFrame:
    """Return the file's table with `label` and `confidence`, left empty where a row has no text.

    A column that had one of those names becomes `file_label` or `file_confidence`.

    Args:
        names: Those of the model's `text_names`.
        columns: The column of texts, or those of several with commas between them.
    """
    reading = reading or Reading()
    table = read_source(file, reading)["items"].cells.reset_index(drop=True)
    texts = table[_text_columns(file, reading, table.columns.tolist(), names, columns)]
    texts = texts[texts.apply(lambda cells: cells.str.strip() != "").any(axis=1)]
    found = predict([FIELD_BREAK.join(row) for row in texts.to_numpy()]).set_axis(texts.index)
    for name in _ADDED:
        renamed = name
        while renamed in table:
            renamed = f"file_{renamed}"
        table = table.rename(columns={name: renamed})
    return table.join(found[_ADDED])


def _text_columns(
    file: str, reading: Reading, header: list[str], names: Sequence[str], columns: str
) -> list[str]:
    present = {header_key(name): name for name in header} | {name: name for name in header}
    if not (columns or names):
        try:
            return [str(read_texts(file, None, reading).name)]
        except InputError as error:
            raise InputError(messages.runs.which_texts(header, names=[])) from error
    wanted = [columns] if header_key(columns) in present else columns.split(",")
    found = [present.get(n) or present.get(header_key(n)) for n in (wanted if columns else names)]
    if None in found or len(found) != max(1, len(names)):
        raise InputError(messages.runs.which_texts(header, names=[*names]))
    return [*map(str, found)]
