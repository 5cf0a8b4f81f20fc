"""Joining the rows of one or more sheets into items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from noisyag_core.data.identity import loosely
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.layouts import Sheet
from noisyag_core.importing.profiles import varies_within
from noisyag_core.importing.spec import Doubt
from noisyag_core.importing.table import SOLE_ANNOTATOR
from noisyag_core.wording import counted, quoted

TIMING = ("time", "revised", "seconds")
_GOLD_FILES = ("gold", "ground_truth", "ground-truth", "truth", "gold_labels")


@dataclass(frozen=True, kw_only=True)
class RawLabels:
    """Labels as they were typed. Cells are text, and an empty one is missing.

    Attributes:
        items: `item`, `text`, `gold`, and a column for each ready-made label set.
        annotations: `row` (a position in `items`), `annotator` and `label`, in the file's order.
        annotators: The annotators in the file's order, where it gives them one.
        slices: The other columns that are constant within an item.
        details: The timing and the other columns, with a row for each annotation.
        is_wide: Whether each item was one row of one file.
    """

    items: pd.DataFrame
    annotations: pd.DataFrame
    annotators: Sequence[str]
    slices: pd.DataFrame
    details: pd.DataFrame
    vectors: Mapping[str, np.ndarray]
    has_ids: bool
    anonymous: bool
    is_wide: bool
    notes: Sequence[str] = ()


def gather(sheets: Sequence[Sheet]) -> RawLabels:
    notes: list[str] = []
    if len(sheets) > 1:
        sheets = [_named_by_file(sheet) for sheet in sheets]
    is_wide = len(sheets) == 1 and not sheets[0].roles.annotator
    has_ids = all(sheet.roles.item for sheet in sheets)
    rows, others = (_stacked([getattr(s, part) for s in sheets]) for part in ("rows", "others"))
    if is_wide:
        _check_unique(rows, others)
        of_row = np.arange(len(rows))
    else:
        of_row = _by_id(rows, notes) if has_ids else _without_ids(sheets, notes)
    first = np.unique(of_row, return_index=True)[1]
    check_limit("items", len(first))
    ids = rows["item"].array[first] if has_ids else np.arange(1, len(first) + 1).astype(str)
    items = pd.DataFrame({"item": ids}, dtype="str")
    starts = np.cumsum([0, *(len(sheet.rows) for sheet in sheets)])
    for role in rows.columns.drop(["item", "number"]):
        items[role], clashes = (rows[role], first[:0]) if is_wide else _per_item(rows[role], of_row)
        if len(clashes) and role == "starred":
            items.loc[of_row[clashes], role] = ""
            notes.append(
                f"Gave no gold to {counted(len(set(of_row[clashes])), 'item')} whose starred "
                "annotations disagree."
            )
        elif len(clashes):
            sheet = sheets[np.searchsorted(starts, clashes[0], "right") - 1]
            raise _clash(sheet, rows.iloc[clashes[0]], role, items["item"][of_row[clashes[0]]])
    if "starred" in items:
        starred = items.pop("starred")
        items["gold"] = starred.where(starred != "", items["gold"])
        notes.append("An annotation that is starred as ground truth is gold, and does not vote.")

    labels = pd.concat(
        [s.labels.assign(row=s.labels["row"] + n) for s, n in zip(sheets, starts, strict=False)],
        ignore_index=True,
    )
    others = others.rename(columns={name: f"{name} (as typed)" for name in TIMING})
    varying = [] if is_wide else [c for c in others if varies_within(of_row, _filled(others[c]))]
    timing = pd.concat([sheet.timing for sheet in sheets], ignore_index=True)
    details = pd.concat([timing, others[varying]], axis=1).iloc[labels["row"]]
    slices = {c: _per_item(others[c], of_row)[0] for c in others.columns.drop(varying)}
    shared = [name for name in sheets[0].vectors if _all_have(sheets, name)]
    return RawLabels(
        items=items,
        annotations=labels.assign(row=of_row[labels["row"]]),
        annotators=[name for s in sheets for name in s.annotators or s.labels["annotator"].unique()]
        if any(sheet.annotators for sheet in sheets)
        else [],
        slices=pd.DataFrame(slices, items.index),
        details=details.reset_index(drop=True),
        vectors={name: np.concatenate([s.vectors[name] for s in sheets])[first] for name in shared},
        has_ids=has_ids,
        anonymous=any(sheet.roles.layout == "counts" for sheet in sheets),
        is_wide=is_wide,
        notes=notes,
    )


def _all_have(sheets: Sequence[Sheet], name: str) -> bool:
    widths = {sheet.vectors[name].shape[1] if name in sheet.vectors else 0 for sheet in sheets}
    return len(widths) == 1


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True).fillna("")


def _filled(cells: pd.Series) -> pd.Series:
    return cells[cells != ""]


def _named_by_file(sheet: Sheet) -> Sheet:
    """A file with one column of labels is one annotator's, or else the gold."""
    who = sheet.labels["annotator"]
    if len(sheet.annotators) != 1 and not (len(who) and (who == SOLE_ANNOTATOR).all()):
        return sheet
    if key(sheet.file) in _GOLD_FILES and not sheet.roles.gold:
        gold = sheet.labels.set_index("row")["label"].reindex(sheet.rows.index, fill_value="")
        return replace(
            sheet, rows=sheet.rows.assign(gold=gold), labels=sheet.labels[:0], annotators=()
        )
    return replace(sheet, labels=sheet.labels.assign(annotator=sheet.file), annotators=[sheet.file])


def _check_unique(rows: pd.DataFrame, others: pd.DataFrame) -> None:
    repeats = rows[rows["item"].duplicated() & (rows["item"] != "")]
    if repeats.empty:
        return
    cause = f"Row {repeats['number'].iloc[0]} repeats the id {quoted(repeats['item'].iloc[0])}."
    telling = [
        name
        for name in others
        if others[name].nunique() <= max(2, len(rows) / 2)
        and not pd.concat([rows["item"], others[name]], axis=1).duplicated().any()
    ]
    if not telling:
        raise InputError(
            f"{cause} If each row is one label, name the annotators' column with --annotator. "
            'If each row is an item, give each its own id, or pass `--item ""` to number the rows.'
        )
    raise Doubt(
        f"{cause} The column {quoted(telling[0])} tells such rows apart.",
        {
            "If it names the annotator": {"annotator": telling[0]},
            "If it names a question": {"question": telling[0]},
            "If each row is an item": {"item": "", "annotator": ""},
        },
    )


def _by_id(rows: pd.DataFrame, notes: list[str]) -> np.ndarray:
    """`3` and `3.0` are one item, as a spreadsheet writes either, unless their texts differ."""
    exact, ids = pd.factorize(rows["item"])
    loose = pd.factorize(loosely(pd.Series(ids)))[0]
    merged = len(ids) - loose.max() - 1
    if not merged or varies_within(loose[exact], _filled(rows["text"])):
        return exact
    notes.append(f"Joined {counted(merged, 'id')} to one that is the same number, as 3.0 to 3.")
    return loose[exact]


def _without_ids(sheets: Sequence[Sheet], notes: list[str]) -> np.ndarray:
    if all(sheet.roles.text for sheet in sheets):
        keys = []
        for sheet in sheets:
            texts = sheet.rows["text"].str.strip()
            if len(blank := sheet.rows["number"][texts == ""]):
                raise InputError(
                    f"Row {blank.iloc[0]} has nothing in the column {quoted(sheet.roles.text)}. "
                    "Fill it in, or remove the row."
                )
            nth = 0 if sheet.roles.annotator else texts.groupby(texts).cumcount()
            keys.append(pd.DataFrame({"text": texts, "nth": nth}))
        return pd.concat(keys).groupby(["text", "nth"], sort=False).ngroup().to_numpy()
    if any(s.roles.annotator for s in sheets) or len({len(s.rows) for s in sheets}) > 1:
        raise InputError("No column says which item a label belongs to. Name it with --item.")
    notes.append("The files share no ids and no texts, so their rows were joined in order.")
    return np.tile(np.arange(len(sheets[0].rows)), len(sheets))


def _per_item(cells: pd.Series, of_row: np.ndarray) -> tuple[pd.Series, np.ndarray]:
    """The value that each item's rows share, and the rows that differ. A blank does not count."""
    stated = _filled(cells)
    codes, values = pd.factorize(stated)
    items = of_row[stated.index]
    chosen = np.full(of_row.max() + 1, -1)
    chosen[items[::-1]] = codes[::-1]
    rivals = np.flatnonzero(chosen[items] != codes)
    pairs = zip(values[codes[rivals]], values[chosen[items[rivals]]], strict=True)
    differ = np.array([key(one) != key(other) for one, other in pairs], bool)
    shared = values.array.take(chosen, allow_fill=True, fill_value="")
    return pd.Series(shared, dtype="str"), stated.index[rivals[differ]].to_numpy()


def _clash(sheet: Sheet, row: pd.Series, role: str, item: str) -> InputError:
    place = f"Row {row['number']}" + (f" of {quoted(sheet.file)}" if sheet.file else "")
    by_text = ' To join the rows by their texts, pass `--item ""`.' * (role == "text")
    return InputError(
        f"{place} gives the item {quoted(item)} a second {role}: {quoted(row[role])}. "
        f"Make its rows agree, or name another id column with --item.{by_text}"
    )
