"""Examining an assembled dataset for the signs of a misread.

Each sign yields notes, or raises a Doubt. A choice that the user made is never asked about again,
so the same sign is then a note.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key
from noisyag_core.importing.class_signs import class_signs
from noisyag_core.importing.gather import TIMING, RawLabels
from noisyag_core.importing.infer import Roles
from noisyag_core.importing.lookalikes import against_majority, beyond_chance
from noisyag_core.importing.profiles import Profile, is_bookkeeping, varies_within
from noisyag_core.importing.spec import Doubt, Options, as_flags
from noisyag_core.stats.reliability import krippendorff_alpha
from noisyag_core.wording import counted, listed, quoted

_ENOUGH = 20
"""Fewer items than this show a pattern too often by chance."""

_QUESTION = re.compile(r"(aspect|criterion|criteria|dimension|attribute|question)([ _]?(id|name))?")
_ID = re.compile(r"(?i:.*[\s_.-]id|.*\bu?uid|ticket|key)|.*[a-z]I[dD]")


def examine(dataset: Dataset, raw: RawLabels, roles: Roles, given: Options) -> list[str]:
    """Notes on what looks wrong. Raises a Doubt where a guess would likely be a misread."""
    signs = (
        _rows_told_apart(raw, given),
        _long_taken_as_wide(dataset, raw, roles, given),
        _label_is_task_data(dataset, given, roles),
        class_signs(dataset, roles, given),
        _below_chance(dataset, raw, roles, given),
        _lookalikes(dataset, raw),
        _texts_under_two_ids(dataset, raw, roles, given),
        _own_ids(dataset),
    )
    return list(chain(*signs))


def _rows_told_apart(raw: RawLabels, given: Options) -> Iterator[str]:
    """An annotator's rows for one item may be answers to several questions."""
    answered = (raw.annotations["label"] != "").to_numpy()
    columns = [name for name in raw.details if name not in TIMING]
    if not columns or "question" in given:
        return
    pairs, details = raw.annotations.loc[answered, ["row", "annotator"]], raw.details[answered]
    repeats = int(pairs.duplicated().sum())
    for name in sorted(columns, key=lambda name: not _QUESTION.fullmatch(key(name))):
        is_named = _QUESTION.fullmatch(key(name)) is not None
        if not (repeats or is_named) or details[name].nunique() > max(2, min(200, len(pairs) / 3)):
            continue
        left = int(pairs.assign(other=details[name]).duplicated().sum())
        if left > repeats / 5:
            continue
        cause = (
            f"In {counted(repeats, 'row')}, an annotator labels an item again, and the column "
            f"{quoted(name)} tells these apart."
            if repeats
            else f"The column {quoted(name)} differs between the rows of an item."
        )
        if is_named or (repeats >= max(3, len(pairs) / 50) and "time" not in raw.details):
            raise Doubt(
                cause,
                {
                    "For a dataset on each of its values": {"question": name},
                    "If all rows answer one question, and a later row counts": {"question": ""},
                },
            )
        yield f"{cause} If it names questions, pass {as_flags(question=name)}."
        return


def _long_taken_as_wide(
    dataset: Dataset, raw: RawLabels, roles: Roles, given: Options
) -> Iterator[str]:
    """Texts or ids repeat, and never twice with one value of another column."""
    if (
        not raw.is_wide
        or not dataset.annotators
        or given.keys() & {"annotator", "labels", "layout"}
    ):
        return
    sizes = dataset.slices.nunique().sort_values(ascending=False, kind="stable")
    if dataset.has_texts:
        items = dataset.text_groups
    elif len(sizes) > 1 and not dataset.has_ids:
        items = pd.factorize(dataset.slices[sizes.index[0]])[0]
    else:
        return
    count = len(np.unique(items))
    if count > 0.8 * len(dataset) or count < 3 or len(dataset.annotators) > 1:
        return
    same = [name for name in sizes.index if not varies_within(items, dataset.slices[name])]
    ids = [name for name in same if sizes[name] == count]
    ids.sort(key=lambda name: dataset.slices[name].str.len().max())
    for name in sizes.index[(sizes > 1) & (sizes <= len(dataset) / 2)].drop(same, errors="ignore"):
        pairs = pd.DataFrame({"item": items, "who": dataset.slices[name]})
        if pairs.duplicated().mean() <= 0.02 and not is_bookkeeping(name):
            item = {"item": ids[0]} if ids else {"item": ""} if roles.item else {}
            raise Doubt(
                f"The same {'texts' if dataset.has_texts else 'items'} come in several rows, once "
                f"for each value of {quoted(name)}, so each row may be one label.",
                {
                    f"If {quoted(name)} names the annotator": {"annotator": name, **item},
                    "If each row is an item of its own": {"annotator": ""},
                },
            )
    if dataset.has_texts and count < 0.6 * len(dataset) and len(dataset) >= _ENOUGH:
        yield (
            f"The {len(dataset):,} rows hold only {count:,} different texts, and each row is an "
            "item. If each row is one label, name the annotators' column with --annotator."
        )


def _label_is_task_data(dataset: Dataset, given: Options, roles: Roles) -> Iterator[str]:
    """The label is the same in all of an item's rows, while another column of classes is not."""
    votes = dataset.votes()
    if (votes.per_item > 1).sum() < 10 or (votes.support < votes.per_item[votes.rows]).any():
        return
    for name in dataset.annotation_slices.columns.drop(TIMING, errors="ignore"):
        cells = dataset.annotation_slices[name]
        profile = Profile(cells[cells != ""])
        describes_annotator = not varies_within(votes.annotators, profile.filled)
        if describes_annotator or is_bookkeeping(name) or not profile.is_classes:
            continue
        cause = (
            f"The column {quoted(roles.label)} never differs within an item, and {quoted(name)} "
            "does, so that may be the annotators' answer."
        )
        is_alike = profile.share_in(set(map(key, dataset.classes))) >= 0.5
        if (
            not given.keys() & {"label", "labels"}
            and roles.label
            and (is_alike or not profile.is_numbers)
        ):
            raise Doubt(cause, {"If it is": {"label": name}, "If not": {"label": roles.label}})
        yield f"{cause} If it is, pass {as_flags(label=name)}."
        return


def _below_chance(dataset: Dataset, raw: RawLabels, roles: Roles, given: Options) -> Iterator[str]:
    votes = dataset.votes()
    shared = int((votes.per_item > 1).sum())
    if shared < _ENOUGH or dataset.anonymous or (value := krippendorff_alpha(votes)) is None:
        return
    is_guess = raw.is_wide and not given.keys() & {"labels", "layout"}
    are_numbers = all(name.isdecimal() for name in dataset.classes)
    pairs = (votes.per_item * (votes.per_item - 1)).sum() / 2
    if value < -max(0.05, 2.5 / np.sqrt(pairs)):
        cause = f"The annotators agree less than chance would have it: α is {value:.2f}."
        if is_guess and are_numbers and "0" in dataset.classes and len(dataset.annotators) > 2:
            layout = "one-hot" if len(dataset.classes) == 2 else "counts"
            raise Doubt(
                f"{cause} The columns {listed(dataset.annotators)} may be classes, not annotators.",
                {
                    "If each is a class": {"layout": layout, "labels": roles.labels},
                    "If each is an annotator": {"layout": "wide"},
                },
            )
        yield (
            f"{cause} That is usually a misread: check that they answer the same question about "
            "the same items, with the same names for the classes."
        )
    elif is_guess and value < 0.2 and len(dataset.annotators) > 2 and dataset.classes == ("0", "1"):
        yield (
            f"The columns {listed(dataset.annotators)} hardly agree: α is {value:.2f}. If each is "
            "a label that a text can have, and no annotator, pass "
            "`--layout one-hot --multi-label ,`."
        )
    elif is_guess and are_numbers:
        kappas, items = beyond_chance(votes)
        if len(odd := np.flatnonzero((kappas < 0.05) & (items >= max(_ENOUGH, len(dataset) / 2)))):
            yield (
                f"The numbers in {listed(dataset.annotators[a] for a in odd)} match the other "
                "labels no more than chance would. If a column is no annotator, list those that "
                "are in --labels."
            )


def _lookalikes(dataset: Dataset, raw: RawLabels) -> Iterator[str]:
    """An annotator who is a copy of another, or the majority of the others."""
    votes, names = dataset.votes(), dataset.annotators
    if dataset.anonymous or not votes.overlap:
        return
    order = np.argsort(votes.annotators, kind="stable")
    answers = (votes.rows * votes.n_classes + votes.labels)[order]
    alike = defaultdict(list)
    for name, own in zip(
        names, np.split(answers, np.cumsum(np.bincount(votes.annotators))), strict=False
    ):
        alike[own.tobytes()].append((name, len(own)))
    agreeing = np.mean(votes.support == votes.per_item[votes.rows])
    for group in alike.values():
        (first, count), *others = group
        is_odd = len(group) == len(names) or agreeing**count < 0.001
        if others and count >= _ENOUGH and is_odd and len(dataset.classes) > 1:
            yield (
                f"{listed(name for name, _ in group)} gave the same label to all their {count:,} "
                f"items. If {quoted(others[0][0])} is a copy of {quoted(first)}, leave it out with "
                f"{as_flags(rename_annotators=others[0][0] + '=')}."
            )
            return
    against, decided = against_majority(votes)
    never = np.flatnonzero((against == 0) & (decided >= max(_ENOUGH, 0.6 * len(dataset))))
    if len(never) == 1 and len(names) > 3 and against.sum() >= 3 * (len(names) - 1):
        yield (
            f"{quoted(names[never[0]])} sides with the majority of the others on all "
            f"{decided[never[0]]:,} items that have one. If it is derived from them, it inflates "
            f"the agreement: leave it out with {as_flags(rename_annotators=names[never[0]] + '=')}."
        )


def _texts_under_two_ids(
    dataset: Dataset, raw: RawLabels, roles: Roles, given: Options
) -> Iterator[str]:
    if raw.is_wide or not (dataset.has_ids and dataset.has_texts) or "item" in given:
        return
    votes, texts = dataset.votes(), dataset.text_groups
    sizes = np.bincount(texts[texts >= 0])
    pairs = pd.DataFrame({"text": texts[votes.rows], "who": votes.annotators})
    if sizes[sizes > 1].sum() < len(dataset) / 4 or pairs.duplicated().mean() > 0.1:
        return
    if key(roles.item or "") == "id" and len(pairs) == len(dataset) and not roles.is_export:
        raise Doubt(
            f"Every row has its own {quoted(roles.item)}, but the texts repeat, so that column "
            "seems to number the labels.",
            {
                "To join the rows by their text": {"item": ""},
                "If each row is an item": {"item": roles.item},
            },
        )
    many = "Each text occurs" if sizes.min() > 1 else f"{(sizes > 1).sum():,} texts occur"
    yield (
        f"{many} under two ids{' or more' * int(sizes.max() > 2)}, with different annotators, as "
        'when projects are joined. To join them by their text, pass `--item ""`.'
    )


def own_id_column(dataset: Dataset) -> str:
    """An unused column that is named like an id and tells the items apart, or ""."""
    named = (name for name in dataset.slices if _ID.fullmatch(name) and not dataset.has_ids)
    full = (name for name in named if (dataset.slices[name] != "").all())
    return next((name for name in full if dataset.slices[name].is_unique), "")


def _own_ids(dataset: Dataset) -> Iterator[str]:
    if name := own_id_column(dataset):
        yield f"The items are numbered. To keep your own ids, pass {as_flags(item=name)}."
