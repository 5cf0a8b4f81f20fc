"""What a reading's outcome gives reason to doubt: as a question, or if none helps, as a note."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import is_number, key
from noisyag_core.importing.profiles import BOOLEANS, ENOUGH, against_majority
from noisyag_core.importing.spec import FILE, Choice, ImportSpec, Question
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.reliability import krippendorff_alpha
from noisyag_core.stats.votes import Votes

_NO_LABEL = re.compile(
    r"#?n[/.]?a|<na>|nan|null|nil|\\n|[-–—?._]+|missing|skip(ped)?|abstain(ed)?|blank|empty"
    r"|unlabell?ed|tbd|todo|#[a-z/0]+[!?]"
)
_NO_NUMBER = ("none", "unknown", "unsure", "x", "99", "-99", "999", "-999", "-100", "-9")


class Repeats(str):
    """The note that rows were dropped as repeats, with the counts that it was made from."""

    counts: tuple[int, int, bool]

    def __new__(cls, count: int, differing: int, timed: bool) -> "Repeats":
        note = super().__new__(cls, messages.importing.repeats(count, differing, timed))
        note.counts = count, differing, timed
        return note

    def __getnewargs__(self) -> tuple[int, int, bool]:  # type: ignore[override]
        return self.counts


def about_reading(datasets: Sequence[Dataset], spec: ImportSpec, is_named: bool) -> str:
    """Why a reading may be wrong, or "". Low agreement is no reason if names give the reading."""
    for dataset in datasets:
        votes = dataset.votes()
        for note in dataset.notes:
            if isinstance(note, Repeats):
                count, differing, timed = note.counts
                many = max(5, (len(votes.rows) + count) * (0.3 if timed else 0.01))
                if not spec.annotator or (differing and count >= many):
                    return messages.importing.loses_labels(count)
        if _all_differ(dataset):
            return messages.importing.all_differ(len(dataset.classes))
        if not is_named and (alpha := _at_chance(votes)) is not None:
            return messages.importing.at_chance(alpha)
    return ""


def _all_differ(dataset: Dataset) -> bool:
    return ENOUGH <= len(dataset.annotations) < len(dataset.classes) / 0.7


def _at_chance(votes: Votes) -> float | None:
    """α, if it is no better than chance. Under 50 pairs of labels, it must be clearly worse."""
    pairs = (votes.per_item * (votes.per_item - 1)).sum() / 2
    minority = len(votes.labels) - np.bincount(votes.labels, minlength=1).max()
    if pairs < ENOUGH or minority < ENOUGH / 2 or (alpha := krippendorff_alpha(votes)) is None:
        return None
    error = 1 / np.sqrt(pairs * (votes.n_classes - 1))
    return alpha if alpha < (max(0.1, 2 * error) if pairs >= 50 else -2.5 * error) else None


def same_classes(datasets: Sequence[Dataset], spec: ImportSpec) -> dict[str, str]:
    """`True` and `False` beside `1` and `0` are those. Other pairs of names are a question."""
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
            ways: list[dict[str, Any]] = [{"rename": synonyms}] if synonyms else []
            ways += [{"gold": []}, {"rename": {}}] if is_apart else [{"rename": {}}]
            raise Question(
                messages.importing.vocabularies(pairs=synonyms, of_gold=bool(is_apart)),
                [Choice(messages.importing.vocabulary(**way), way) for way in ways],
            )
    return {}


def _synonyms(dataset: Dataset) -> dict[str, str]:
    """Classes that no annotator uses both of, and that fall on the same items. Gold is one too."""
    votes, names, known = dataset.votes(), dataset.classes, np.flatnonzero(dataset.gold != NONE)
    rows, labels = np.r_[votes.rows, known], np.r_[votes.labels, dataset.gold[known]]
    who = np.r_[votes.annotators, np.full(len(known), votes.n_annotators)]
    if dataset.anonymous or len(rows) == len(np.unique(rows)):
        return {}
    users, items = (
        sparse.csc_array(
            (np.ones(len(rows)), (index, labels)), (index.max() + 1, len(names))
        ).sign()
        for index in (who, rows)
    )
    together = (items.T @ items).toarray()
    sizes, counts = together.diagonal(), users.sum(axis=0)
    is_varied = users.T @ (users.sum(axis=1) > 1) > counts / 2  # Unlike a one-sided rule.
    firsts = users.argmax(axis=0)  # The name to keep is a word, the commoner, or the first met.
    order = sorted(range(len(names)), key=lambda c: (is_number(names[c]), -counts[c], firsts[c]))
    place = np.argsort(order)
    may_be = ((users.T @ users).toarray() == 0) & np.outer(is_varied, is_varied) & (together >= 3)
    cosine = together / np.sqrt(np.outer(sizes, sizes)).clip(1) * may_be
    found: dict[str, str] = {}
    for own in (own for own in order if cosine[own].any()):
        other = cosine[own].argmax()
        theirs = np.isin(rows, rows[np.isin(who, users[:, [other]].nonzero()[0])])
        met = len(np.unique(rows[theirs & (labels == own)]))
        if place[other] < place[own] and together[own, other] >= 0.4 * met:
            found[names[own]] = found.get(names[other], names[other])
    return found


def notes_on(dataset: Dataset, spec: ImportSpec) -> Iterator[str]:
    """What looks wrong in a reading that stands."""
    votes = dataset.votes()
    if (alpha := _at_chance(votes)) is not None and not dataset.anonymous:
        yield messages.importing.at_chance(alpha)
    if _all_differ(dataset):
        yield messages.importing.all_differ(len(dataset.classes))
    if spec.annotator == (FILE,) and len(dataset.annotators) > 1 and not votes.overlap:
        yield messages.importing.files_apart()
    if not spec.classes:
        yield from _odd_classes(dataset)
    if votes.overlap and not dataset.anonymous:
        yield from _derived_annotators(dataset)
    if spec.annotator and dataset.has_ids and dataset.has_texts:
        texts = dataset.text_groups
        sizes = np.bincount(texts[texts >= 0])
        pairs = len(np.unique(texts[votes.rows] * votes.n_annotators + votes.annotators))
        if sizes[sizes > 1].sum() >= len(dataset) / 4 and pairs >= 0.9 * len(votes.rows) > 0:
            yield messages.importing.texts_under_two_ids(int((sizes > 1).sum()))


def _odd_classes(dataset: Dataset) -> Iterator[str]:
    """Classes that may mean no label, that only models give, or that are alone in being rare."""
    votes, names = dataset.votes(), dataset.classes
    by_model = np.isin(dataset.annotators, dataset.models)[votes.annotators]
    truths = np.concatenate([dataset.gold, *dataset.ready_made.values()])
    people, models = (
        np.bincount(codes[codes != NONE], minlength=len(names))
        for codes in (np.r_[votes.labels[~by_model], truths], votes.labels[by_model])
    )
    counts = dict(zip(names, (people + models).tolist(), strict=True))
    absent = [name for name in names if _NO_LABEL.fullmatch(key(name))]
    rest = {name for name in names if name not in absent and key(name) not in (*_NO_NUMBER, "-1")}
    if 0 < len(rest) < ENOUGH and all(is_number(name) and name[0] != "-" for name in rest):
        absent += [name for name in names if key(name) in _NO_NUMBER]
        if "-1" in names and (not rest <= {"0", "1"} or _abstains(votes, names.index("-1"))):
            absent.append("-1")
    elif "-1" in names and not any(map(is_number, rest)):
        absent.append("-1")
    if 0 < len(absent) < len(names):
        yield messages.importing.no_label(names=absent, count=sum(map(counts.__getitem__, absent)))
    is_odd = (people == 0) & (people.sum() >= 10)
    if np.median([*counts.values()] or [0]) >= ENOUGH:
        is_odd |= people + models == 1
    odd = [name for name, flagged in zip(names, is_odd, strict=True) if flagged]
    if strays := [(n, counts[n]) for n in odd if counts[n] and not (n in absent or is_number(n))]:
        yield messages.importing.strays(sorted(strays, key=lambda pair: -pair[1])[:6])


def _abstains(votes: Votes, code: int) -> bool:
    """Whether -1 is no label. It is a class in -1, 0, 1, where annotators agree on it."""
    rows, annotators, labels = votes
    on_it = Votes(rows, annotators, (labels == code) * 1, votes.n_items, votes.n_annotators, 2)
    without = krippendorff_alpha(votes.subset(votes.labels != code))
    return without is not None and (krippendorff_alpha(on_it) or 0) < without / 2


def _derived_annotators(dataset: Dataset) -> Iterator[str]:
    """One who is never outvoted, where the others often are, may be their majority or a copy."""
    against, decided = against_majority(dataset.votes())
    never = np.flatnonzero((against == 0) & (decided >= max(ENOUGH, 0.6 * len(dataset))))
    if len(never) == 1 and len(against) > 3 and against.sum() >= 3 * (len(against) - 1):
        yield messages.importing.never_outvoted(dataset.annotators[never[0]])
