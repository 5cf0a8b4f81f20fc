"""Applying what the user said about labels: which are missing, renamed, or several in one cell."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import pandas as pd

from noisyag_core.data.limits import LIMITS, check_limit
from noisyag_core.data.spelling import in_order, key, merge_spellings
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import NO_CHOICE, as_list, each
from noisyag_core.importing.gather import RawLabels
from noisyag_core.importing.spec import Options
from noisyag_core.wording import counted, listed, quoted

YES_OR_NO = ("no", "yes")


def label_cells(raw: RawLabels) -> list[pd.Series]:
    """Every column that holds class names."""
    return [raw.annotations["label"], *(raw.items[c] for c in raw.items.columns[2:])]


def tally(columns: list[pd.Series]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cells in columns:
        counts.update(cells.value_counts().to_dict())
    counts.pop("", None)
    return counts


def changed(raw: RawLabels, change: Callable[[str], str]) -> RawLabels:
    """The labels, the gold and the ready-made label sets after one change."""
    labels, *others = (each(cells, change) for cells in label_cells(raw))
    return replace(
        raw,
        annotations=raw.annotations.assign(label=labels),
        items=raw.items.assign(**{str(cells.name): cells for cells in others}),
    )


def cleaner(given: Options) -> Callable[[str], str]:
    """What a cell becomes. Several labels become a JSON list."""
    new = {key(old): name for old, name in given.get("rename", {}).items()}
    new |= dict.fromkeys(map(key, given.get("missing", ())), "")
    joiner = given.get("multi_label", "").replace("\\n", "\n")

    def clean(cell: str) -> str:
        if key(cell) in new or not cell:
            return new.get(key(cell), "")
        entries = as_list(cell) if cell.lstrip()[:1] == "[" else None
        if entries is None:
            entries = cell.split(joiner) if joiner else [cell]
        names = [name for entry in entries if (name := new.get(key(entry), entry)).strip()]
        if joiner:
            return json.dumps(names, ensure_ascii=False) if names or not entries else ""
        return json.dumps(names, ensure_ascii=False) if len(names) > 1 else "".join(names)

    return clean


def cleaned(raw: RawLabels, given: Options) -> RawLabels:
    counts, notes = tally(label_cells(raw)), []
    missing = set(map(key, given.get("missing", ())))
    if count := sum(n for cell, n in counts.items() if key(cell) in missing):
        marked = listed(dict.fromkeys(cell for cell in counts if key(cell) in missing))
        notes.append(f"Took {counted(count, 'cell')} of {marked} as no label.")
    by_key: Counter[str] = Counter()
    for cell, count in counts.items():
        by_key[key(cell)] += count
    notes += [
        f"Read {counted(by_key[key(old)], 'cell')} of {quoted(old)} as {quoted(name)}."
        for old, name in given.get("rename", {}).items()
        if by_key[key(old)]
    ][:20]
    if counts[NO_CHOICE] and not given.get("multi_label"):
        notes.append(f"Took {counted(counts[NO_CHOICE], 'answer')} with no class as no label.")
    raw = changed(raw, cleaner(given))
    if new := {key(old): name for old, name in given.get("rename_annotators", {}).items()}:
        who = each(raw.annotations["annotator"], lambda name: new.get(key(name), name))
        labels = raw.annotations["label"].where(who != "", "")
        raw = replace(
            raw,
            annotations=raw.annotations.assign(annotator=who, label=labels),
            annotators=[new.get(key(name), name) for name in raw.annotators],
        )
    return replace(raw, notes=(*raw.notes, *notes))


def yes_or_no(raw: RawLabels, given: Options) -> Iterator[tuple[str, Callable[[str], str]]]:
    """Each label of multi-label data, with the change that answers whether a cell has it."""
    counts = Counter(dict.fromkeys(given.get("known_labels", ()), LIMITS["labels"]))
    for cell, count in tally(label_cells(raw)).items():
        counts.update(dict.fromkeys(json.loads(cell), count))
    names = given.get("classes") or in_order(merge_spellings(counts, "label")[0].values())
    check_limit("questions", len(names), "Check --multi-label, or list some labels in --classes.")
    if not names:
        raise InputError("The data holds no label and no gold. Check that it is the labelled file.")
    for name in names:

        def answer(cell: str, wanted: str = key(name)) -> str:
            return cell and YES_OR_NO[wanted in map(key, json.loads(cell))]

        yield name, answer
