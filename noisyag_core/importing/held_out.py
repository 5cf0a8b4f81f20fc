"""The dev and test items: texts with one label each, which are never trained on."""

from collections.abc import Sequence

import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.importing.answers import class_cleaner, questions_in
from noisyag_core.importing.cells import each
from noisyag_core.importing.clues import Clues
from noisyag_core.importing.infer import infer_spec
from noisyag_core.importing.items import joined_texts
from noisyag_core.importing.profiles import Sample
from noisyag_core.importing.sources import Source, read_sources
from noisyag_core.importing.spec import ImportSpec
from noisyag_core.importing.table import ROLE_NAMES, Table


def read_held_out(source: Source, spec: ImportSpec) -> tuple[pd.DataFrame, bool]:
    """Read a dev or test file as the spec of the main file says. See `held_out_items`."""
    how = spec.only("encoding", "header", "quote", "stray_quotes").but(split="")
    return held_out_items(read_sources([source], how)["items"], spec)


def held_out_items(table: Table, spec: ImportSpec) -> tuple[pd.DataFrame, bool]:
    """Return each row's `item`, `text` and `gold`, and whether the labels' column is named gold.

    `gold` is a class name after the spec's `rename` and `missing`, or "" for no label.
    """
    names = spec.names("labels")
    if gold := table.named([*spec.names("gold"), *ROLE_NAMES["gold"]]):
        labels = table[gold]
    elif spec.columns_are == "classes" and all(name in table for name in names):
        labels = table.marked(questions_in(spec)[""])
    elif name := table.named([*(names if len(names) == 1 else ()), "label"]):
        labels = table[name]
    else:
        raise InputError("It needs texts and their labels. Name those columns text and gold.")
    fields = [table.named([name]) for name in spec.names("text")]
    items = {
        "item": pd.RangeIndex(1, len(table) + 1).astype("str"),
        "text": texts_in(table, fields if all(fields) else None),
        "gold": each(labels, class_cleaner(spec)),
    }
    return pd.DataFrame(items), bool(gold)


def texts_in(table: Table, columns: Sequence[str] | None) -> pd.Series:
    """Return each row's text or texts, from these columns or else from those that hold some."""
    if not columns and len(table.filled) > 1:
        said = ImportSpec(item=(), annotator=(), labels=())
        columns = infer_spec(Clues(table, Sample(table), said))[0].text
        if not columns:
            raise InputError(messages.importing.no_texts(list(table)[:9]))
    fields = table.locate(columns or list(table))
    return joined_texts(table, fields).rename(",".join(fields))
