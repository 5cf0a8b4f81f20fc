"""Once a row's item and annotator are known: which columns could hold labels, and in what way."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.importing.answers import grid
from noisyag_core.importing.cells import amount, each, entries
from noisyag_core.importing.profiles import (
    ENOUGH,
    Profile,
    Sample,
    against_majority,
    beyond_chance,
    words,
)
from noisyag_core.importing.spec import GRIDS, ImportSpec

_AGREE = 0.2
"""Columns with a lower α than this give no sign of answering one question."""

_MOST_STEPS = 11
"""So few fractions, such as 0, 0.5 and 1, may be the steps of a scale."""

_MOST_CLASS_COLUMNS = 300
T = TypeVar("T")


class Rank(IntEnum):
    """How much speaks for a reading. Only one of the first two kinds is taken unasked."""

    NAMED = 0
    CLEAR = 1
    PLAUSIBLE = 2
    REMOTE = 3


class Reading(NamedTuple):
    rank: Rank
    spec: ImportSpec
    notes: Sequence[str] = ()


def narrowed(values: Sequence[T], keep: Callable[[T], object]) -> list[T]:
    """Those that pass, or all if none does."""
    return [value for value in values if keep(value)] or list(values)


def is_label(column: Profile) -> bool:
    return words(column.name) == "label"


class Layouts:
    """The readings of the label columns, given how the rows are keyed.

    Args:
        keys: What the user has said, with the item, the annotator and the question of a row.
        items: The item of each row of the sample, apart for each question.
        free: The columns that have no role yet.
        classes: The classes that are known from the gold, the user or an earlier version.
    """

    def __init__(
        self,
        sample: Sample,
        keys: ImportSpec,
        items: np.ndarray,
        free: Sequence[Profile],
        classes: Collection[str],
    ) -> None:
        self.sample, self.keys, self.items, self.free = sample, keys, items, free
        self.tool = sample.table.tool
        self.classes = {*classes, *(v for p in free if is_label(p) for v in p.values)}
        names = {self._names_beside(p) for p in free if p.is_classes and p.joiner}
        pool = [p for p in free if p.name not in names]
        if self.tool and self.tool.labels:
            pool = narrowed([p for p in pool if p.name in self.tool.labels], lambda p: p.is_classes)
        else:
            pool = [p for p in pool if p.is_classes or is_label(p) or p.fits(self.classes)]
        self.pool = pool

    def readings(self) -> list[Reading]:
        """Those that fit what the user has said, the likeliest first."""
        said, is_long = self.keys, bool(self.keys.annotator or (self.tool and self.tool.labels))
        if said.labels is not None:
            columns_are = said.columns_are or ("questions" if is_long else "annotators")
            found = [Reading(Rank.NAMED, said.but(columns_are=columns_are))]
        else:
            by_row = is_long and said.columns_are != "items"
            found = list(self._long() if by_row or said.columns_are == "slots" else self._wide())
        readings = [each for one in found for each in self._with_cells(one) if self._fits(each)]
        if not readings and said.columns_are:
            is_spread = said.columns_are == "classes"
            columns = narrowed(self.pool, lambda p: p.is_amounts if is_spread else p.is_classes)
            readings = list(self._with_cells(self._reading(Rank.CLEAR, columns, said.columns_are)))
        return sorted(readings, key=lambda reading: reading.rank)

    def _fits(self, reading: Reading) -> bool:
        said, spec = self.keys, reading.spec
        names = ("columns_are", "cells_hold")
        return all(getattr(said, name) in (None, getattr(spec, name)) for name in names)

    def _reading(self, rank: int, labels: Sequence[Profile], are: str, **more: Any) -> Reading:
        names = tuple(p.name for p in labels)
        return Reading(Rank(rank), self.keys.but(labels=names, columns_are=are, **more))

    def _alpha(self, columns: Sequence[Profile]) -> float:
        return self.sample.alpha([p.name for p in columns], self.items)

    def _long(self) -> Iterator[Reading]:
        """A row is one annotator's. An answer differs between an item's rows, and the task's data
        and the facts about an annotator do not."""
        sample, is_listed = self.sample, bool(self.tool and self.tool.labels)
        answers, who = self.pool, sample.codes(self.keys.annotator or ())
        varying = [p for p in answers if sample.varies(p.name, self.items)]
        if not (is_listed or any(sample.varies(p.name, who) for p in varying)):
            steps = [p for p in self.free if p.is_measure and len(p.values) <= _MOST_STEPS]
            steps = [p for p in steps if p not in answers and sample.varies(p.name, self.items)]
            answers, varying = [*answers, *steps], [*varying, *steps]
        if not is_listed:
            answers = narrowed(answers, lambda p: is_label(p) or not p.named("bookkeeping", "id"))
            answers = narrowed(answers, lambda p: is_label(p) or sample.varies(p.name, who))
            varying = [p for p in varying if p in answers]
            if varying and len(sample) - len(np.unique(self.items)) >= ENOUGH / 2:
                answers = [p for p in answers if p in varying or is_label(p) or _is_rare(p)]
        one = "slots" if self.keys.columns_are == "slots" else "questions"
        label = next(filter(is_label, answers), None)
        others = [p for p in answers if p is not label]
        if label and not is_listed and label not in varying:
            rivals = [p for p in others if p.fits(label.values) or not p.is_numbers]
            if rivals := [p for p in rivals if p in varying or self.tool]:
                yield from (self._reading(Rank.PLAUSIBLE, [p], one) for p in [*rivals, label])
                return
        special = [*self._class_columns(), *self._slots(answers)]
        yield from special
        floor = Rank.PLAUSIBLE if any(r.rank < Rank.REMOTE for r in special) else Rank.NAMED
        if label or len(answers) == 1:
            yield self._reading(Rank.NAMED if label else floor, [label or answers[0]], one)
            floor = Rank.REMOTE
        if len(answers) > 1:
            are_sure = all(is_listed or p in varying or _is_rare(p) for p in answers)
            are_sure &= not any(p.named("bookkeeping") for p in answers)
            rank = Rank.NAMED if is_listed else Rank.CLEAR
            yield self._reading(
                max(floor, rank if are_sure else Rank.PLAUSIBLE), answers, "questions"
            )
            for column in sorted(others, key=lambda p: (not p.named("label"), p not in varying))[
                :3
            ]:
                yield self._reading(max(floor, Rank.PLAUSIBLE), [column], one)
        if not answers:
            yield self._reading(Rank.CLEAR, [], one)

    def _wide(self) -> Iterator[Reading]:
        """A row is an item. Columns that share their classes may be annotators, or much else."""
        voted = narrowed([p for p in self.pool if p.holds_votes], lambda p: len(p.cells) > 1)
        groups = self._groups([p for p in self.pool if not p.holds_votes])
        likely = self._likely(groups)
        main = max(likely, key=len, default=[])
        special = [*self._class_columns(), *self._grids(), *self._items_in_columns(main)]
        special += [reading for group in groups for reading in self._slots(group)]
        if voted:
            special.append(self._reading(Rank.CLEAR, voted, "questions"))
        if len(voted) > 1:
            special += [self._reading(Rank.PLAUSIBLE, [p], "questions") for p in voted[:3]]
        yield from special
        is_open = len(likely) > 1 or any(reading.rank < Rank.REMOTE for reading in special)
        for group in likely[:4]:
            is_named = len(group) == 1 == len(likely) and is_label(group[0])
            floor = Rank.PLAUSIBLE if is_open and not is_named else Rank.NAMED
            for rank, spec, notes in self._annotators(group, groups):
                yield Reading(max(rank, floor), spec, notes)
        if not (likely or voted):
            yield self._reading(Rank.PLAUSIBLE if is_open else Rank.CLEAR, [], "annotators")
        are_counts = all(p.is_numbers and p.is_amounts for p in main)
        if are_counts and 1 < len(main) <= _MOST_CLASS_COLUMNS:
            if (most := max(float(value) for p in main for value in p.values)) > 1:
                count = {"cells_hold": "count", "voters": self.keys.voters or f"{most:g}"}
                yield self._reading(Rank.REMOTE, main, "questions", **count)
            holds = "count" if most > 1 else "labels"
            yield self._reading(Rank.REMOTE, main, "classes", cells_hold=holds)
        every = [p for p in self.pool if len(p.values) > 1 and not p.named("bookkeeping", "id")]
        for columns in [main, every] if main != every else [main]:
            if len(columns) > 1 and (len(columns) <= 30 or self.keys.columns_are):
                yield self._reading(Rank.REMOTE, columns, "questions")

    def _groups(self, columns: Sequence[Profile]) -> list[list[Profile]]:
        """The columns, grouped by the classes that they share. The known classes come first."""
        left = list(columns)

        def gathered(classes: set[str]) -> list[Profile]:
            group: list[Profile] = []
            while fitting := [p for p in left if p.fits(classes)]:
                group += fitting
                left[:] = [p for p in left if p not in {*fitting}] if fitting != left else []
                classes = classes.union(*(p.values for p in fitting))
            return group

        groups = [gathered(self.classes)]
        for seed in sorted(left, key=lambda p: -len(p.values)):
            if seed in left:
                left.remove(seed)
                group = gathered(seed.values)
                if seed.is_numbers and not seed.fits({v for p in group for v in p.values}):
                    left += group  # Its many numbers merely include theirs.
                    group = []
                groups.append([seed, *group])
        rules = [g for g in groups[1:] if all(self._is_rule(p) for p in g)]
        if len(rules) > 1:
            groups = [g for g in groups if g not in rules] + [[p for g in rules for p in g]]
        place = {p: position for position, p in enumerate(columns)}
        return [sorted(group, key=place.__getitem__) for group in groups if group]

    def _is_rule(self, column: Profile) -> bool:
        """Whether it gives one class or abstains, as a labelling function does."""
        abstains = len(self.sample.table.filled[column.name]) < len(self.sample)
        return len(column.values) == 1 and (abstains or len(column.counts) > 1)

    def _likely(self, groups: list[list[Profile]]) -> list[list[Profile]]:
        """The groups that could be the labels, by the best kind of evidence that any has."""
        known = [g for g in groups[:1] if any(p.fits(self.classes) or is_label(p) for p in g)]
        rest = [group for group in groups if group not in known]
        rest = narrowed(rest, lambda g: not all(p.named("bookkeeping", "id", "who") for p in g))
        teams = [
            group
            for group in rest
            if len(group) > 1 and not all(p.named("bookkeeping") for p in group)
            if self._alpha(group) > _AGREE or all(p.named("person") for p in group)
        ]
        if self.classes or teams:
            return known + teams
        rest = narrowed(rest, lambda g: len({value for p in g for value in p.values}) > 1)
        if any(len(g) == 1 and g[0].named("label") for g in rest):
            return sorted(rest, key=lambda group: not group[0].named("label"))
        return narrowed(rest, lambda group: len(group) > 1)

    def _annotators(self, group: list[Profile], groups: list[list[Profile]]) -> Iterator[Reading]:
        """The group as annotators. A column that is in doubt gives one reading more."""
        odd = self._unrelated(group)
        aside = dict.fromkeys((p for p in odd if self._numbers_batches(p)), "batches")
        aside |= dict.fromkeys(self._majorities([p for p in group if p not in aside]), "majority")
        kept = [p for p in group if p not in aside]
        notes = [
            messages.importing.no_annotator(column=p.name, why=why) for p, why in aside.items()
        ]
        are_named = all(p.named("person") or is_label(p) for p in kept)
        rank = Rank.NAMED if are_named else Rank.CLEAR
        if (
            len(kept) > 1
            and not are_named
            and sum(p.named("property") for p in kept) > len(kept) / 3
        ):
            yield self._reading(rank := Rank.PLAUSIBLE, kept, "questions")
        if fewer := [p for p in kept if p not in odd or are_named]:
            more = [g[0] for g in groups if len(g) == 1 and self._mirrors(g[0], fewer[0])]
            for other in ([*kept, *more], fewer):
                if other != kept:
                    rank = Rank.PLAUSIBLE
                    yield self._reading(rank, other, "annotators")._replace(notes=notes)
        yield self._reading(rank, kept, "annotators")._replace(notes=notes)

    def _unrelated(self, group: list[Profile]) -> list[Profile]:
        """Columns of numbers that agree with no other, although others agree or have the name."""
        if not (1 < len(group) <= 100 and any(p.is_numbers for p in group)):
            return []
        kappas, items = beyond_chance(self.sample.votes([p.name for p in group], self.items))
        low = [
            p
            for p, kappa, count in zip(group, kappas, items, strict=True)
            if count >= ENOUGH and not (p.named("person") or is_label(p))
            if kappa < (_AGREE if self._numbers_batches(p) else 0.05)
        ]
        rest = [p for p in group if p not in low]
        if rest and (any(map(is_label, rest)) or self._alpha(rest) > _AGREE):
            return low
        return [p for p in low if self._numbers_batches(p)] if rest else []

    def _numbers_batches(self, column: Profile) -> bool:
        """Whether it is named so, or its values follow the order of the rows in runs or a cycle."""
        codes = pd.factorize(self.sample.values(column.name))[0]
        is_cycle = (codes == np.arange(len(codes)) % len(column.counts)).all()
        return column.named("bookkeeping") or bool(is_cycle or (np.diff(codes) >= 0).all())

    def _majorities(self, group: list[Profile]) -> list[Profile]:
        """Columns that are named as if derived, and that never go against the others."""
        named = [p for p in group if p.named("derived") or is_label(p)]
        people, found = [p.name for p in group if p not in named], []
        for column in named[:5] if len(people) > 1 else ():
            against, decided = against_majority(
                self.sample.votes([column.name, *people], self.items)
            )
            if is_label(column):
                if len(people) > 2 and against[0] == 0 < against[1:].min() and decided[0] >= ENOUGH:
                    found.append(column)
            elif decided[0] >= 3 and against[0] <= 0.02 * decided[0]:
                found.append(column)
        return found

    def _mirrors(self, column: Profile, annotator: Profile) -> bool:
        """Whether a column follows an annotator closely under other names, and is no copy."""
        is_alike = column is not annotator and len(column.values) == len(annotator.values) > 1
        if not is_alike or column.named("bookkeeping"):
            return False
        one, other = (
            self.sample.values(p.name).groupby(self.items[self.sample.values(p.name).index]).first()
            for p in (column, annotator)
        )
        pairs = pd.concat([one, other], axis=1).value_counts()
        if pairs.sum() < ENOUGH:
            return False
        right, commonest = pairs.groupby(level=0).max().sum(), pairs.groupby(level=1).sum().max()
        return bool(0.4 * (pairs.sum() - commonest) < right - commonest and right < pairs.sum())

    def _slots(self, group: Sequence[Profile]) -> Iterator[Reading]:
        """Columns that never agree: the places of several labels, or the names of annotators."""
        stems: dict[str, list[Profile]] = {}
        for column in self.free:
            stems.setdefault(re.sub(r"_?(\d+|\b[a-e]$)", "", words(column.name)), []).append(column)
        families = [family for family in stems.values() if 1 < len(family) <= 100]
        apart = [family for family in families if self._never_agree(family)]
        for family in (family for family in families if {*family} <= {*group}):
            who = [f for f in apart if len(f) == len(family) and f[0].named("person", "who")]
            if family not in apart and who and not self.keys.annotator:
                names = tuple(p.name for p in who[0])
                yield self._reading(Rank.CLEAR, family, "slots", annotator=names)
            elif (
                family in apart
                and family[0].named("label") + (not who)
                and family[1].fits(family[0].values)
            ):
                yield self._reading(Rank.PLAUSIBLE, family, "slots", cells_hold="labels")

    def _never_agree(self, columns: Sequence[Profile]) -> bool:
        votes = self.sample.votes([p.name for p in columns], np.arange(len(self.sample)))
        return (votes.per_item > 1).sum() >= 8 and (votes.support > 1).mean() < 0.02

    def _grids(self) -> Iterator[Reading]:
        """Names in two parts, where the columns of one question agree and one person's do not."""
        names = [p.name for p in self.pool if not p.named("bookkeeping", "remark")][:500]
        found = {order: grid(names, order) for order in GRIDS}
        alphas, sizes = {}, {}
        for order, parts in found.items():
            questions: dict[str, list[str]] = {}
            for name, (_, question) in parts.items():
                questions.setdefault(question, []).append(name)
            sizes[order] = [len(own) for own in questions.values()]
            if len(questions) < 2 or max(sizes[order]) < 2:
                return
            values = [self.sample.alpha(own, self.items) for own in [*questions.values()][:20]]
            alphas[order] = np.nan_to_num(pd.Series(values).mean())
        low, high = sorted(GRIDS, key=alphas.__getitem__)
        rank = Rank.PLAUSIBLE if alphas[high] > max(_AGREE, 1.5 * alphas[low]) else Rank.REMOTE
        is_full = min(sizes[high]) > 1 and len(self.sample) >= ENOUGH
        if is_full and alphas[high] > max(_AGREE, 2 * alphas[low]):
            rank = Rank.CLEAR
        for order, own in ((high, rank), (low, Rank.REMOTE)):
            if order in (high, self.keys.columns_are):
                yield self._reading(own, [self.sample.columns[n] for n in found[order]], order)

    def _items_in_columns(self, group: list[Profile]) -> Iterator[Reading]:
        """A form's responses: a row for each person, and the texts in the header."""
        if len(group) < 3 or self.keys.text or all(p.named("person") for p in group):
            return
        if any(p.is_prose and len(p.cells) > len(self.sample) / 2 for p in self.free):
            return
        are_texts = np.median([p.name.count(" ") for p in group]) > 2
        is_likely = are_texts or len(group) > max(ENOUGH / 2, len(self.sample))
        own = [p for p in self.free if p not in group and self.sample.repeats([p.name]) == 0]
        own = narrowed([p for p in own if not p.named("bookkeeping")], lambda p: p.named("who"))
        who = self.keys.annotator or self.keys.item or tuple(p.name for p in own[:1])
        rank = Rank.PLAUSIBLE if is_likely else Rank.REMOTE
        yield self._reading(rank, group, "items", annotator=who, item=(), text=())

    def _class_columns(self) -> Iterator[Reading]:
        """Neighbouring columns that add up as marks, counts or shares do, and as no labels do."""
        sample = self.sample
        if lists := self._names_by_class():
            yield self._reading(Rank.CLEAR, lists, "classes", cells_hold="votes", joined_by=",")
        columns = [p for p in self.free if p.is_amounts and not (p.is_counter or is_label(p))]
        columns = [p for p in columns if not p.named("person") or self.keys.columns_are]
        if len(sample) < 6 or not 2 <= len(columns) <= _MOST_CLASS_COLUMNS:
            return
        table = pd.DataFrame({p.name: each(sample.values(p.name), amount, float) for p in columns})
        amounts = table.iloc[:: 1 + len(table) // 1000].to_numpy()
        found = []
        for size in range(len(columns), 1, -1):
            spare = len(columns) - size
            for start in range(spare + 1 if spare < 5 or len(columns) <= 30 else 0):
                run = slice(start, start + size)
                if adds_up := _adding_up(amounts[:, run], np.delete(amounts, run, axis=1)):
                    found.append(self._reading(adds_up[0], columns[run], "classes", **adds_up[1]))
        if self.keys.annotator:  # One person's row counts no votes.
            found = [reading for reading in found if reading.spec.cells_hold != "count"]
        if found:
            yield min(found, key=lambda reading: reading.rank)

    def _names_by_class(self) -> list[Profile]:
        """Lists of the people who chose each class: no name is twice in a row."""
        lists = [p for p in self.free if p.is_list and not (p.holds_votes or p.is_prose)]
        if len(lists) < 2 or not all(p.fits(lists[0].values) for p in lists[1:2]):
            return []
        names = pd.concat(each(self.sample.table.filled[p.name], entries, object) for p in lists)
        return [] if names.explode().dropna().reset_index().duplicated().any() else lists

    def _names_beside(self, votes: Profile) -> str:
        """The column that lists as many names in each row as this one lists votes."""

        def lists(name: str) -> pd.Series:
            cells = self.sample.table[name].iloc[:200]
            return each(cells, lambda cell: entries(cell, votes.joiner), object)

        given = [self.sample.columns[name] for name in self.keys.annotator or ()]
        for column in given or self.free[:100]:
            if column is not votes and (votes.holds_votes or column.named("who") or given):
                names = lists(column.name)
                is_beside = names.map(len).equals(lists(votes.name).map(len))
                if is_beside and all(len({*some}) == len(some) for some in names):
                    return column.name
        return ""

    def _with_cells(self, reading: Reading) -> Iterator[Reading]:
        """A cell with several values may hold votes, labels that all apply, or one class."""
        rank, spec, notes = reading
        columns = [self.sample.columns[n] for n in spec.labels or () if n in self.sample.columns]
        joined = [p for p in columns if p.joiner]
        if spec.cells_hold in ("labels", "votes") and not spec.joined_by:
            spec = spec.but(joined_by=joined[0].joiner if joined else ",")
        if spec.cells_hold == "votes" and joined and spec.columns_are != "classes":
            names = self._names_beside(joined[0]) if spec.annotator == () else ""
            spec = spec.but(annotator=(names,)) if names else spec
        if spec.cells_hold or not joined:
            yield Reading(rank, spec.but(cells_hold=spec.cells_hold or "label"), notes)
            return
        names, several = self._names_beside(joined[0]), spec.but(joined_by=joined[0].joiner)
        are_votes = bool(names) or joined[0].holds_votes
        other = Rank.REMOTE if are_votes else max(rank, Rank.PLAUSIBLE)
        yield Reading(other, several.but(cells_hold="labels"), notes)
        if names or not spec.annotator:
            votes = several.but(cells_hold="votes", annotator=(names,) if names else ())
            votes = votes.but(columns_are=self.keys.columns_are or "questions")
            yield Reading(max(rank, Rank.CLEAR) if are_votes else Rank.REMOTE, votes, notes)
        if not any(p.is_list for p in joined) or max(map(len, joined[0].lists)) == 1:
            is_one = all(len(parts) < 2 for p in joined for parts in p.lists)
            yield Reading(rank if is_one else other, spec.but(cells_hold="label"), notes)


def _is_rare(column: Profile) -> bool:
    """Whether so few cells differ from the rest that annotators may never have met on one."""
    return 0 < column.counts.total() - max(column.counts.values()) < 5


def _adding_up(amounts: np.ndarray, others: np.ndarray) -> tuple[Rank, dict[str, str]] | None:
    """What a column for each class would hold, if these amounts can be that."""
    answered = ~np.isnan(amounts).all(axis=1)
    amounts, others = amounts[answered], others[answered]
    has_gaps = np.isnan(amounts).sum() > 1 + amounts.size / 50
    if len(amounts) < (ENOUGH if others.size else 6) or (has_gaps and (amounts == 0).any()):
        return None  # Zeros beside gaps are annotators' labels.
    counts = np.nan_to_num(amounts)
    sums = counts.sum(axis=1)
    is_split = len(sums) >= ENOUGH and counts.var(axis=0).all() and not sums.var()
    if counts.min(axis=0).any() and not ((counts % 1).any() or is_split):
        return None  # Few voters would have left each class without a vote somewhere.
    if (counts % 1).any():
        voters = [
            n for n in range(2, 101) if np.allclose(counts * n, (counts * n).round(), 0, 0.03)
        ]
        if voters and np.allclose(sums, 1, atol=0.02):
            return Rank.REMOTE, {"cells_hold": "count", "voters": str(voters[0])}
        return None
    if counts.max() == 1:
        single = (sums == 1).mean()
        if single == 1 or (sums.max() == 1 and single >= 0.5 and len(sums) >= ENOUGH > 0):
            return (Rank.CLEAR, {}) if single == 1 or not others.size else None
        is_near = single >= 0.75 and counts.shape[1] > 2 and len(sums) >= ENOUGH
        return (Rank.PLAUSIBLE, {"cells_hold": "labels"}) if is_near else None
    # Votes for one class are votes against the others, so a sum varies less than its parts.
    are_opposed = sums.var() < counts.var(axis=0).sum() / 2
    has_total = (others == sums[:, None]).all(axis=0).any() and counts.any(axis=0).sum() > 1
    if has_total or (are_opposed and (sums == np.median(sums)).mean() >= 0.9):
        return Rank.CLEAR, {"cells_hold": "count"}
    return (
        (Rank.PLAUSIBLE, {"cells_hold": "count"}) if are_opposed and len(sums) >= ENOUGH else None
    )
