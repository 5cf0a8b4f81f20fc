"""From labels as they were typed to a Dataset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import in_order, merge_spellings
from noisyag_core.errors import InputError
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted


@dataclass(frozen=True)
class RawLabels:
    """What a reader found. Cells are text, and an empty one is missing.

    Attributes:
        items: `item`, `text`, `gold`, and a column for each ready-made label set.
        annotations: `row` (a position in `items`), `annotator` and `label`, in the file's order.
        annotators: The annotators in the file's order, where it gives them one.
    """

    items: pd.DataFrame
    annotations: pd.DataFrame
    annotators: Sequence[str] = ()
    notes: Sequence[str] = field(default_factory=tuple)


def build_dataset(
    name: str,
    raw: RawLabels,
    held_out: Mapping[str, pd.DataFrame] | None = None,
    classes: Sequence[str] = (),
) -> Dataset:
    """Code the labels.

    Args:
        held_out: The `dev` and `test` items, with the columns `item`, `text` and `gold`.
        classes: An order for the classes, in place of the sorted one.
    """
    held_out = held_out or {}
    check_limit("items", len(raw.items))
    check_limit("labels", len(raw.annotations))
    ready_made = raw.items.columns.drop(["item", "text", "gold"])
    own = [raw.annotations["label"], raw.items["gold"], *(raw.items[c] for c in ready_made)]
    spelled, notes = _spellings([*own, *(part["gold"] for part in held_out.values())], "class")
    classes = tuple(classes) or in_order(spelled.values())
    check_limit("classes", len(classes), "Check that each label column holds class names.")

    def code(cells: pd.Series) -> np.ndarray:
        return _codes(cells, spelled, classes)

    used = set(np.concatenate([np.unique(code(cells)) for cells in own])) - {NONE}
    if not used:
        raise InputError("The data holds no label and no gold. Check that it is the labelled file.")
    parts = {}
    for part, items in held_out.items():
        coded = items.assign(gold=code(items["gold"]))
        parts[part] = coded[coded["gold"] != NONE].reset_index(drop=True)
        if used.isdisjoint(parts[part]["gold"]):
            raise InputError(
                f"The {part} data shares no class with the main data. Use the same names in both."
            )
        if dropped := len(coded) - len(parts[part]):
            notes.append(f"Dropped {counted(dropped, f'{part} item')} without gold.")
    annotators, annotations, more = _annotations(raw, code(raw.annotations["label"]))
    return Dataset(
        name=name,
        classes=classes,
        items=raw.items[["item", "text"]].assign(gold=code(raw.items["gold"])),
        annotators=annotators,
        annotations=annotations,
        ready_made={column: code(raw.items[column]) for column in ready_made},
        notes=(*raw.notes, *notes, *more),
        **parts,
    )


def _spellings(columns: Sequence[pd.Series], what: str) -> tuple[dict[str, str], list[str]]:
    counts: Counter[str] = Counter()
    for cells in columns:
        counts.update(cells.value_counts().to_dict())
    return merge_spellings(counts, what)


def _codes(cells: pd.Series, spelled: Mapping[str, str], names: Sequence[str]) -> np.ndarray:
    position = {name: index for index, name in enumerate(names)}
    codes, distinct = pd.factorize(cells)
    known = [position[spelled[cell]] if cell in spelled else NONE for cell in distinct]
    return np.array(known, dtype=np.int64)[codes]


def _annotations(
    raw: RawLabels, labels: np.ndarray
) -> tuple[tuple[str, ...], pd.DataFrame, list[str]]:
    given = raw.annotations.assign(label=labels)[labels != NONE]
    spelled, notes = _spellings([given["annotator"]], "annotator")
    in_file = dict.fromkeys(spelled[name] for name in raw.annotators if name in spelled)
    annotators = tuple(in_file) or in_order(spelled.values())
    given["annotator"] = _codes(given["annotator"], spelled, annotators)
    kept = given.drop_duplicates(["row", "annotator"], keep="last")
    if dropped := len(given) - len(kept):
        notes.append(
            f"Dropped {counted(dropped, 'repeated row')}: "
            "an annotator's last label for an item counts."
        )
    kept = kept.sort_values(["row", "annotator"], ignore_index=True)
    return annotators, kept[["row", "annotator", "label"]].astype("int64"), notes
