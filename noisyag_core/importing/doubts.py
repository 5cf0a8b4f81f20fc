"""What a reading's outcome gives reason to doubt: as a question, or if none helps, as a note."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import is_number, key
from noisyag_core.importing.profiles import BOOLEANS, ENOUGH
from noisyag_core.importing.spec import FILE, Choice, ImportSpec, Question
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.reliability import krippendorff_alpha
from noisyag_core.stats.votes import Votes
from noisyag_core.wording import quoted

_NO_LABEL = re.compile(
    r"#?n[/.]?a|<na>|nan|null|nil|\\n|[-–—?._]+|missing|skip(ped)?|abstain(ed)?|blank|empty"
    r"|unlabell?ed|tbd|todo|#[a-z/0]+[!?]"
)
_NO_NUMBER = ("none", "unknown", "unsure", "x", "99", "-99", "999", "-999", "-100", "-9")


def all_differ(dataset: Dataset) -> str:
    """Return a doubt if nearly every label is a class of its own, or else ""."""
    if ENOUGH <= len(dataset.annotations) < len(dataset.classes) / 0.7:
        return messages.importing.all_differ(len(dataset.classes))
    return ""


def at_chance(dataset: Dataset) -> str:
    """Return a doubt if α is no better than chance. Under 50 pairs, it must be clearly worse."""
    votes = dataset.votes()
    pairs = (votes.per_item * (votes.per_item - 1)).sum() / 2
    minority = len(votes.labels) - np.bincount(votes.labels, minlength=1).max()
    if pairs < ENOUGH or minority < ENOUGH / 2 or (alpha := krippendorff_alpha(votes)) is None:
        return ""
    error = 1 / np.sqrt(pairs * (votes.n_classes - 1))
    is_low = alpha < (max(0.1, 2 * error) if pairs >= 50 else -2.5 * error)
    return messages.importing.at_chance(alpha) if is_low else ""


def times_outvoted(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """Return for each annotator how often they were outvoted, and on how many items they could be.

    That takes two other votes. One is outvoted unless one's own class leads alone, which the
    majority of the others, with its ties broken, always does.
    """
    rows, annotators, _ = votes
    is_leading = votes.support == votes.largest_group[rows]
    is_tied = np.bincount(rows, is_leading, votes.n_items) > votes.largest_group
    could_be = votes.per_item[rows] > 2
    was = could_be & (~is_leading | is_tied[rows])
    return np.bincount(annotators, was, votes.n_annotators), np.bincount(
        annotators, could_be, votes.n_annotators
    )


def never_outvoted(votes: Votes) -> list[int]:
    """Return the one annotator whom the others never outvote, if each of them often is."""
    outvoted, decided = times_outvoted(votes)
    never = np.flatnonzero((outvoted == 0) & (decided >= max(ENOUGH, 0.6 * len({*votes.rows}))))
    is_alone = len(never) == 1 and len(outvoted) > 3 and np.sort(outvoted)[1] >= 3
    return never.tolist() if is_alone else []


def same_classes(datasets: Sequence[Dataset], spec: ImportSpec) -> dict[str, str]:
    """Return the renaming that makes `True` and `False` the classes `1` and `0` beside them.

    Any other pair of names that may be one class raises a Question.
    """
    if spec.rename is not None or spec.classes:
        return {}
    for dataset in datasets:
        names = {key(name): name for name in dataset.classes}
        if names.keys() & BOOLEANS and {*names} - {*BOOLEANS} in ({"0"}, {"1"}, {"0", "1"}):
            return {names[name]: digit for name, digit in BOOLEANS.items() if name in names}
        gold = {*dataset.gold} - {NONE}
        is_apart = (dataset.gold != NONE).sum() >= 8 and gold.isdisjoint(dataset.votes().labels)
        is_apart &= bool(dataset.annotators and spec.gold)
        if (synonyms := _synonyms(dataset)) or is_apart:
            same = " ".join(f"{quoted(old)} is {quoted(new)}." for old, new in synonyms.items())
            choices = [Choice(same, {"rename": synonyms})] if synonyms else []
            choices += [Choice("The column is no gold.", {"gold": []})] if is_apart else []
            raise Question(
                messages.importing.vocabularies(pairs=synonyms, of_gold=bool(is_apart)),
                [*choices, Choice("They are different classes.", {"rename": {}})],
            )
    return {}


def _synonyms(dataset: Dataset) -> dict[str, str]:
    """Return classes that no annotator uses both of, and that fall on the same items.

    Each maps to the name to keep. The gold counts as an annotator.
    """
    gold = pd.DataFrame({"row": range(len(dataset)), "annotator": -1, "label": dataset.gold})
    votes, names = pd.concat([dataset.annotations, gold[dataset.gold != NONE]]), dataset.classes
    # A rule that gives one class says nothing about which names it would use for the others.
    votes = votes[votes.groupby("annotator")["label"].transform("nunique") > 1]
    users = votes.groupby("label", sort=False)["annotator"].agg(frozenset)
    if dataset.anonymous or users.nunique() < 2:
        return {}
    items = votes.groupby("label")["row"].agg(frozenset)
    seen = votes.groupby("annotator")["row"].agg(frozenset)
    # The name to keep is a word, then the one that more annotators use, then the first met.
    order = sorted(users.index, key=lambda code: (is_number(names[code]), -len(users[code])))[:100]
    found = {}
    for kept, other in combinations(order, 2):
        if users[kept].isdisjoint(users[other]) and names[kept] not in found:
            met = items[other] & frozenset().union(*seen.loc[[*users[kept]]])
            if len(items[kept] & items[other]) >= max(3, len(met) / 2):
                found[names[other]] = names[kept]
    return found


def notes_on(dataset: Dataset, spec: ImportSpec) -> Iterator[str]:
    """Yield a note on each thing that looks wrong in a reading that was taken."""
    votes = dataset.votes()
    yield from filter(None, [not dataset.anonymous and at_chance(dataset), all_differ(dataset)])
    if spec.annotator == (FILE,) and len(dataset.annotators) > 1 and not votes.overlap:
        yield messages.importing.files_apart()
    if not spec.classes:
        yield from _odd_classes(dataset)
    for annotator in never_outvoted(votes) if votes.overlap and not dataset.anonymous else ():
        yield messages.importing.never_outvoted(dataset.annotators[annotator])
    if spec.annotator and dataset.has_ids and dataset.has_texts:
        texts = dataset.text_groups
        sizes = np.bincount(texts[texts >= 0])
        pairs = len(np.unique(texts[votes.rows] * votes.n_annotators + votes.annotators))
        if sizes[sizes > 1].sum() >= len(dataset) / 4 and pairs >= 0.9 * len(votes.rows) > 0:
            yield messages.importing.texts_under_two_ids(int((sizes > 1).sum()))


def _odd_classes(dataset: Dataset) -> Iterator[str]:
    """Yield notes on classes that may mean no label, that only models give, or that occur once."""
    votes, names = dataset.votes(), dataset.classes
    truths = [dataset.gold, *dataset.ready_made.values()]
    by_people = ~np.isin(dataset.annotators, dataset.models)[votes.annotators]
    counts, people = (
        Counter(filter(None, dataset.class_names(np.concatenate([labels, *truths]))))
        for labels in (votes.labels, votes.labels[by_people])
    )
    absent = [name for name in names if _NO_LABEL.fullmatch(key(name))]
    rest = {name for name in names if name not in absent and key(name) not in (*_NO_NUMBER, "-1")}
    if 0 < len(rest) < ENOUGH and all(map(str.isdigit, rest)):
        absent += [name for name in names if key(name) in _NO_NUMBER]
    if "-1" in names and not any(name[0] == "-" for name in rest):
        absent += ["-1"] * (not rest <= {"0", "1"} or _abstains(votes, names.index("-1")))
    if 0 < len(absent) < len(names):
        yield messages.importing.no_label(absent, sum(counts[name] for name in absent))
    are_common = np.median([*counts.values()] or [0]) >= ENOUGH
    strays = [
        (name, count)
        for name, count in counts.most_common()
        if (count == 1 and are_common) or (name not in people and people.total() >= 10)
        if not (name in absent or is_number(name))
    ]
    if strays:
        yield messages.importing.strays(strays[:6])


def _abstains(votes: Votes, code: int) -> bool:
    """Return whether -1 means no label. Beside 0 and 1 it is a class if annotators agree on it."""
    rows, annotators, labels = votes
    on_it = Votes(rows, annotators, (labels == code) * 1, votes.n_items, votes.n_annotators, 2)
    without = krippendorff_alpha(votes.subset(votes.labels != code))
    return without is not None and (krippendorff_alpha(on_it) or 0) < without / 2
