"""From labels as they were typed to a Dataset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import in_order, is_number, key, merge_spellings, tidy
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import as_list, each
from noisyag_core.importing.cleaning import label_cells, tally
from noisyag_core.importing.gather import RawLabels
from noisyag_core.importing.spec import Doubt, Options
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted, listed, quoted


def build_dataset(
    name: str, raw: RawLabels, held_out: Mapping[str, pd.DataFrame], given: Options
) -> Dataset:
    """Code the labels.

    Args:
        held_out: The `dev` and `test` items, with the columns `item`, `text` and `gold`.
    """
    check_limit("labels", len(raw.annotations))
    own = label_cells(raw)
    counts = tally([*own, *(part["gold"] for part in held_out.values())])
    _check_single(counts)
    spelled, notes = merge_spellings(counts, "class")
    classes = _classes(raw, spelled, given, notes)
    if strays := Counter(
        {c: n for c, n in counts.items() if c in spelled and key(c) not in classes}
    ):
        _leave_out(raw, strays, given, notes)

    def code(cells: pd.Series) -> np.ndarray:
        return _codes(cells, list(classes))

    used = set(np.concatenate([np.unique(code(cells)) for cells in own])) - {NONE}
    parts = {}
    for part, items in held_out.items():
        coded = items.assign(gold=code(items["gold"]))
        parts[part] = coded[coded["gold"] != NONE].reset_index(drop=True)
        if used and used.isdisjoint(parts[part]["gold"]):
            raise InputError(
                f"The {part} data shares no class with the main data. Use the same names in both."
            )
        if dropped := len(coded) - len(parts[part]):
            notes.append(f"Dropped {counted(dropped, f'{part} item')} without gold.")
    annotators, annotations = _annotations(raw, code(raw.annotations["label"]), notes)
    models = set(map(key, given.get("models", ())))
    details = raw.details.drop(columns="revised", errors="ignore").iloc[annotations.index]
    dataset = Dataset(
        name=name,
        classes=tuple(classes.values()),
        items=raw.items[["item", "text"]].assign(gold=code(raw.items["gold"])),
        annotators=annotators,
        annotations=annotations.reset_index(drop=True),
        ready_made={column: code(raw.items[column]) for column in raw.items.columns[3:]},
        notes=(*raw.notes, *notes),
        ordered=given.get("ordered", False),
        models=tuple(name for name in annotators if key(name) in models),
        gold_is=given.get("gold_is", "random"),
        slices=raw.slices,
        annotation_slices=details.reset_index(drop=True),
        vectors=raw.vectors,
        has_ids=raw.has_ids,
        anonymous=raw.anonymous,
    )
    return replace(dataset, **parts)


def _check_single(counts: Counter[str]) -> None:
    if several := [cell for cell in counts if cell[0] == "[" and as_list(cell)]:
        raise Doubt(
            f"This is multi-label data, with several labels in "
            f"{counted(sum(counts[cell] for cell in several), 'cell')}, such as "
            f"{quoted(several[0])}.",
            {"For a yes-or-no question on each label": {"multi_label": ","}}
            | ({"To leave those out": {"missing": several}} if len(several) < 4 else {}),
        )


def _classes(
    raw: RawLabels, spelled: Mapping[str, str], given: Options, notes: list[str]
) -> dict[str, str]:
    """The name of each class, in order, under what all its spellings share."""
    names = [tidy(name) for name in given.get("classes", ())]
    if twice := [name for name, count in Counter(map(key, names)).items() if count > 1]:
        raise InputError(f"--classes lists {quoted(twice[0])} twice. List each class once.")
    if not names:
        names = list(in_order(spelled.values()))
        if given.get("ordered") and len(names) > 2 and not all(map(is_number, names)):
            words = [name for name in names if not is_number(name)]
            if len(words) == len(names) or _by_people(raw, set(map(key, words)), given):
                raise InputError(
                    f"The classes are a scale, but {listed(words)} cannot be sorted as numbers. "
                    "List the classes in their order in --classes, or mark any that is no answer "
                    "with --missing."
                )
            names = list(in_order(filter(is_number, names)))
    check_limit(
        "classes",
        len(names),
        "The labels look like free text. Choose a column of class names, or list the classes in "
        "--classes.",
    )
    return {key(name): name for name in names}


def _by_people(raw: RawLabels, names: set[str], given: Options) -> bool:
    """Whether anyone but a model gave one of these classes."""
    models = list(map(key, given.get("models", ())))
    labels, *others = label_cells(raw)
    people = labels[~each(raw.annotations["annotator"], key).isin(models)]
    return any(key(cell) in names for cell in tally([people, *others]))


def _leave_out(raw: RawLabels, strays: Counter[str], given: Options, notes: list[str]) -> None:
    """A model's answer that is no class is left out. Anyone else's has to be explained."""
    shown = ", ".join(f"{quoted(cell)} ({count:,})" for cell, count in strays.most_common(5))
    shown += " and more" * (len(strays) > 5)
    if _by_people(raw, set(map(key, strays)), given):
        raise InputError(
            f"Some labels are none of the listed classes: {shown}. Add them to --classes, merge "
            "them into a class with --rename, or mark them with --missing."
        )
    notes.append(
        f"Left out {counted(strays.total(), 'answer')} of models, for being no class: {shown}. "
        "To count one as a class, use --rename."
    )


def _codes(cells: pd.Series, keys: Sequence[str]) -> np.ndarray:
    position = {name: index for index, name in enumerate(keys)}
    codes, distinct = pd.factorize(cells)
    return np.array([position.get(key(cell), NONE) for cell in distinct.tolist()], np.int64)[codes]


def _annotations(
    raw: RawLabels, labels: np.ndarray, notes: list[str]
) -> tuple[tuple[str, ...], pd.DataFrame]:
    """The annotators, and the annotations that count, indexed by their place among the raw ones."""
    given = raw.annotations.assign(label=labels)[labels != NONE]
    spelled, merges = merge_spellings(tally([given["annotator"]]), "annotator")
    notes += merges
    in_file = dict.fromkeys(spelled[name] for name in raw.annotators if name in spelled)
    annotators = tuple(in_file) or in_order(spelled.values())
    given["annotator"] = _codes(given["annotator"], list(map(key, annotators)))
    kept = given
    if given.duplicated(["row", "annotator"]).any():
        when = [name for name in ("revised", "time") if name in raw.details]
        timed = raw.details.iloc[given.index].sort_values(when, na_position="first", kind="stable")
        kept = given.loc[timed.index].drop_duplicates(["row", "annotator"], keep="last")
        notes.append(
            f"Dropped {counted(len(given) - len(kept), 'repeated row')}: "
            f"an annotator's {'latest' if when else 'last'} label for an item counts."
        )
    kept = kept.sort_values(["row", "annotator"])
    return annotators, kept[["row", "annotator", "label"]].astype("int64")
