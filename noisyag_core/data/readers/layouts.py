"""From a wide or a long table to items and annotations."""

import numpy as np
import pandas as pd

from noisyag_core.data.build import RawLabels
from noisyag_core.data.limits import check_limit
from noisyag_core.data.readers.columns import Columns, ready_made_columns
from noisyag_core.data.readers.table import Table
from noisyag_core.data.spelling import key, tidy
from noisyag_core.errors import InputError
from noisyag_core.wording import listed, quoted

_SEVERAL = r"""\[\s*["'].*["']\s*,\s*["'].*["']\s*\]|\[\s*\d+\s*(,\s*\d+\s*)+\]"""


def extract(table: Table, columns: Columns) -> RawLabels:
    """Read the table by columns whose roles are all settled."""
    ready_made = ready_made_columns(table, columns)
    annotators = [c for c in columns.labels or () if c not in ready_made.values()]
    labelled = [c for c in (columns.gold, columns.label, *annotators, *ready_made.values()) if c]
    if not labelled:
        raise InputError(
            f"None of the columns {listed(table.cells)} holds class names. "
            "Name the label columns with --labels, or the true labels with --gold."
        )
    for name in labelled:
        _check_classes(table.cells[name])
    fields = {"text": columns.text, "gold": columns.gold, **ready_made}
    items = pd.DataFrame(
        {role: table.cells[name] if name else "" for role, name in fields.items()},
        index=table.cells.index,
        dtype="str",
    )
    if columns.annotator:
        return _long(table.cells, items, columns)
    return _wide(table.cells, items, columns.item, annotators)


def _check_classes(cells: pd.Series) -> None:
    distinct = cells[cells != ""].drop_duplicates()
    several = distinct[distinct.str.fullmatch(_SEVERAL)]
    if len(several):
        raise InputError(
            f"Row {several.index[0]} has several labels in the column {quoted(cells.name)}: "
            f"{quoted(several.iloc[0])}. Give each item one label from each annotator: "
            "multi-label data is not supported."
        )
    check_limit(
        "classes",
        len(set(map(key, distinct.head(100_000)))),
        f"The column {quoted(cells.name)} looks like free text. Choose one that holds class names.",
    )


def _ids(cells: pd.Series) -> pd.Series:
    ids = cells.str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    if (wide := ids.str.fullmatch("[０-９]+")).any():
        ids = ids.mask(wide, ids[wide].str.normalize("NFKC"))
    if len(blank := ids.index[ids == ""]):
        raise InputError(
            f"Row {blank[0]} has nothing in the column {quoted(cells.name)}. "
            "Fill it in, or remove the row."
        )
    return ids


def _numbers(count: int) -> np.ndarray:
    return np.arange(1, count + 1).astype(str)


def _wide(
    cells: pd.DataFrame, items: pd.DataFrame, item: str | None, annotators: list[str]
) -> RawLabels:
    check_limit("items", len(items))
    items.insert(0, "item", _ids(cells[item]) if item else _numbers(len(items)))
    if len(repeats := items["item"][items["item"].duplicated()]):
        raise InputError(
            f"Row {repeats.index[0]} repeats the id {quoted(repeats.iloc[0])}. If each row is one "
            "label, name the annotators' column with --annotator. If each row is an item, "
            'give each its own id, or pass --item "" to number the rows.'
        )
    names = ["label" if key(name) == "label" else tidy(name) for name in annotators]
    given = [pd.DataFrame({"row": [], "annotator": [], "label": []}, dtype="str")]
    for column, name in zip(annotators, names, strict=True):
        labels = cells[column].reset_index(drop=True).loc[lambda labels: labels != ""]
        given.append(pd.DataFrame({"row": labels.index, "annotator": name, "label": labels}))
    annotations = pd.concat(given[1:] or given, ignore_index=True)
    return RawLabels(items.reset_index(drop=True), annotations, names)


def _long(cells: pd.DataFrame, items: pd.DataFrame, columns: Columns) -> RawLabels:
    if not (columns.item or columns.text):
        raise InputError("No column says which item a label belongs to. Name it with --item.")
    rows, ids = pd.factorize(_ids(cells[columns.item or columns.text]))
    check_limit("items", len(ids))
    if columns.item and columns.text and key(columns.item) == "id" and len(ids) == len(cells):
        pairs = cells[[columns.text, columns.annotator]]
        if pairs[columns.text].duplicated().mean() > 0.25 and not pairs.duplicated().any():
            raise InputError(
                f"Every row has its own {quoted(columns.item)}, but the texts repeat, so that "
                'column seems to number the labels. Pass --item "" to join the rows by their '
                "text, or rename the column to 'item' if each row is an item."
            )
    merged = pd.DataFrame({role: _one_per_item(items[role], rows, ids) for role in items})
    merged.insert(0, "item", ids if columns.item else _numbers(len(ids)))
    given = (cells[columns.label] != "").to_numpy()
    annotations = pd.DataFrame(
        {
            "row": rows[given],
            "annotator": _ids(cells[columns.annotator][given]),
            "label": cells[columns.label][given],
        }
    )
    return RawLabels(merged, annotations.reset_index(drop=True))


def _one_per_item(cells: pd.Series, rows: np.ndarray, ids: pd.Index) -> pd.Series:
    """The value that an item's rows share. Rows that leave it blank do not count."""
    stated = pd.DataFrame({"row": rows, "value": cells})[cells != ""].drop_duplicates()
    rivals = stated[stated["row"].duplicated(keep=False)]
    rivals = rivals.assign(key=rivals["value"].map(key)).drop_duplicates(["row", "key"])
    if len(clashes := rivals[rivals["row"].duplicated()]):
        row, value = clashes.iloc[0][["row", "value"]]
        raise InputError(
            f"Row {clashes.index[0]} gives the item {quoted(ids[row])} a second {cells.name}: "
            f"{quoted(value)}. Make its rows agree, or name another id column with --item."
        )
    first = stated.drop_duplicates("row").set_index("row")["value"]
    return first.reindex(range(len(ids)), fill_value="")
