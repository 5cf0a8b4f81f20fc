"""The recognisers of the label columns, once it is known what a row is."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.importing.answers import grid, questions_in
from noisyag_core.importing.cells import amount, each, entries
from noisyag_core.importing.clues import Clues, Key, preferring
from noisyag_core.importing.doubts import never_outvoted, times_outvoted
from noisyag_core.importing.items import item_codes
from noisyag_core.importing.profiles import ENOUGH, Column, Sample, words
from noisyag_core.importing.rows import UNNAMED_VOTES
from noisyag_core.importing.score import LIKELY, POSSIBLE, PROVEN, SHOWN, Reading
from noisyag_core.importing.spec import FILE, GRIDS, POSITION, ImportSpec
from noisyag_core.wording import listed, quoted

_STEPS = 11
"""So few fractions, such as 0, 0.5 and 1, may be the steps of a scale."""

_MOST_CLASS_COLUMNS = 300


class Rows:
    """A reading of the rows, with the columns that are left to hold the labels.

    Attributes:
        is_long: Whether a row is one person's, so that an item's labels are in several rows.
        items: The item of each row of the sample, apart for each question.
        free: The columns without a role.
        answers: Those of them that could hold labels.
        teams: The answers that are no lists of votes, grouped by the classes that they share.
    """

    def __init__(self, clues: Clues, reading: Reading) -> None:
        self.clues, self.sample, self.reading = clues, clues.sample, reading
        spec = reading.spec
        self.is_long = bool(spec.annotator) or UNNAMED_VOTES in reading.titles
        items = item_codes(self.sample.table, spec.but(text=clues.texts))
        self.items = self.sample.codes(spec.names("question"), items)
        self.free = [c for c in clues.free if c.name not in (*spec.roles(), *clues.item)]
        self.answers = self._answers()
        self.teams = _by_shared_classes([c for c in self.answers if not c.holds_votes])

    def read(self, pattern: float, columns: Sequence[Column], are: str, **more: Any) -> Reading:
        """Return the reading in which these columns hold the labels, and `are` says how."""
        labels = tuple(column.name for column in columns)
        title = messages.importing.label_columns(labels, are)
        are = "slots" if self.reading.spec.columns_are == "slots" else are
        return self.reading.then(pattern, title, labels=labels, columns_are=are, **more)

    def varies(self, column: Column) -> bool:
        return self.sample.varies(column.name, self.items)

    def is_unrelated(self, column: Column, team: Sequence[Column]) -> bool:
        """Return whether a column agrees with none of the others. Too few items show nothing."""
        others = [other.name for other in team if other is not column][:4]
        return all(self.sample.alpha([column.name, name], self.items) < 0.1 for name in others)

    def voters_of(self, votes: Column) -> Key:
        """Return what names the voters of a column of lists: a list beside it, or the position."""
        said = self.clues.said.annotator
        for column in self.clues.free[:100] if said is None else self.sample.of(said):
            is_likely = said or votes.holds_votes or column.named("who")
            if is_likely and column is not votes and column.lists_the_voters_of(votes):
                return (column.name,)
        return (POSITION,) if said == (POSITION,) or (said is None and votes.has_places) else ()

    def _answers(self) -> list[Column]:
        clues, sample, who = self.clues, self.sample, self.reading.spec.names("annotator")
        found = [c for c in self.free if c.is_classes or c.is_label or c.fits(clues.classes)]
        if who and clues.tool.labels:
            return preferring(sample.of(clues.tool.labels), found.__contains__)
        found += (
            c
            for c in self.free
            if c.is_numbers and c.is_measure and len(c.values) <= _STEPS and self.varies(c)
        )
        voters = {name for column in found if column.joiner for name in self.voters_of(column)}
        found = _with_class_names([column for column in found if column.name not in voters], sample)
        if not self.is_long:
            return found
        # An answer differs between an item's rows and between an annotator's. The item's own
        # data and the facts about an annotator do not.
        people = sample.codes({*who} - {POSITION})
        if FILE in who:
            found = [c for c in found if len({*people[sample.values(c.name).index]}) > 1]
        found = preferring(found, lambda c: c.is_label or sample.varies(c.name, people))
        if len(sample) - len({*self.items}) >= ENOUGH / 2 and any(map(self.varies, found)):
            found = [c for c in found if self.varies(c) or c.is_label or c.is_nearly_constant]
        elif not who:
            return []
        return preferring(found, lambda c: not c.named("bookkeeping", "id", "who"))


def as_told(rows: Rows) -> Iterator[Reading]:
    """The user has named the label columns, or said what they are where nothing shows it."""
    said = rows.clues.said
    are = said.columns_are or ("questions" if rows.is_long else "annotators")
    found = preferring(rows.answers, lambda column: are == "classes" and column.is_amounts)
    labels = tuple(column.name for column in found) if said.labels is None else said.labels
    title = messages.importing.label_columns(labels, are)
    yield rows.reading.then(
        SHOWN, title, labels=labels, columns_are=rows.reading.spec.columns_are or are
    )


def one_column(rows: Rows) -> Iterator[Reading]:
    """One column holds the labels, as in a training set. With gold, there may be none."""
    classes = set() if rows.is_long else rows.clues.classes
    are = "questions" if rows.is_long else "annotators"
    columns = preferring(
        rows.answers, lambda c: rows.is_long or not c.named("bookkeeping", "id", "who")
    )
    columns = preferring(
        columns, lambda c: len(c.values) > 1 or c.is_label or [c] not in rows.teams
    )
    varying = [*filter(rows.varies, columns)] if rows.is_long else []
    likeliest = [c for c in varying or columns if c.is_label or not classes or c.fits(classes)]
    likeliest = preferring(likeliest, lambda column: column.is_label)
    for column in sorted(columns, key=lambda c: (not c.is_label, not c.named("label")))[:4]:
        team = next((team for team in rows.teams if column in team), [])
        is_teamed = not (varying or rows.is_unrelated(column, team))
        if varying and column not in varying:
            pattern = -LIKELY  # It belongs to the item, so its perfect agreement shows nothing.
        elif likeliest == [column]:
            pattern = LIKELY if is_teamed else SHOWN
        else:
            is_lesser = varying or classes or (is_teamed and not rows.clues.tool.annotator)
            pattern = POSSIBLE if is_lesser else LIKELY
        yield rows.read(pattern, [column], are)
    if classes or not columns:
        yield rows.read(LIKELY if classes else -PROVEN, [], are)


def annotator_columns(rows: Rows) -> Iterator[Reading]:
    """Columns that share their classes are annotators, but not one that is their majority."""
    people = [column for column in rows.answers if column.named("person")]
    are_apart = not any({*people} <= {*team} for team in rows.teams)  # They use other names.
    teams = sorted([*rows.teams, people * are_apart], key=len, reverse=True)[:4]
    for team in (team for team in teams if len(team) > 1 and not rows.is_long):
        # Annotators say yes about equally often. The labels of multi-label data do not apply so.
        ones = [column.counts["1"] for column in team if column.most == 1 and not column.has_gaps]
        are_labels = len(ones) == len(team) and max(ones) > 2 * min(ones) + 10 and team != people
        is_data = are_labels or all(column.named("bookkeeping", "id") for column in team)
        pattern = POSSIBLE if is_data else SHOWN
        majorities, in_doubt = _no_annotators(rows, team)
        notes = tuple(messages.importing.no_annotator(column.name) for column in majorities)
        for left_out in ([*majorities, *in_doubt], majorities):
            kept = [column for column in team if column not in left_out]
            yield replace(rows.read(pattern, kept, "annotators"), notes=notes)
            pattern -= LIKELY


def question_columns(rows: Rows) -> Iterator[Reading]:
    """Each column is a question. That is shown where each differs between an item's rows."""
    answers = rows.answers
    if rows.is_long:
        are_shown = rows.clues.tool.labels or all(map(rows.varies, answers))
        pattern = POSSIBLE if any(c.is_label for c in answers) else SHOWN if are_shown else LIKELY
    else:
        answers = [c for c in answers if len(c.values) > 1 and not c.named("bookkeeping", "id")]
        answers = preferring(answers, lambda column: column.holds_votes)
        are_shown = sum(c.holds_votes or c.named("property") for c in answers) > len(answers) / 3
        pattern = SHOWN if are_shown else POSSIBLE
    if len(answers) > 1:
        yield rows.read(pattern, answers, "questions")


def annotator_and_question_columns(rows: Rows) -> Iterator[Reading]:
    """Names in two parts, where the columns of one question agree and one person's do not."""
    names = [c.name for c in rows.answers if not c.named("bookkeeping", "remark")][:500]
    columns, alphas = [*grid(names, GRIDS[0])], {}
    for order in GRIDS:
        questions = [*questions_in(ImportSpec(labels=tuple(columns), columns_are=order)).values()]
        if rows.is_long or not 1 < len(questions) < len(columns):
            return
        alphas[order] = pd.Series(
            rows.sample.alpha([*q], rows.items) for q in questions[:20]
        ).mean()
    for order, other in (GRIDS, GRIDS[::-1]):
        is_shown = alphas[order] > max(0.2, 1.5 * alphas[other])
        yield rows.read(PROVEN if is_shown else POSSIBLE, rows.sample.of(columns), order)


def class_columns(rows: Rows) -> Iterator[Reading]:
    """A column for each class, with marks, counts or shares that add up as no labels do."""
    columns = [
        c
        for c in rows.free
        if c.is_amounts and not (c.is_counter or c.is_label or c.named("person"))
    ]
    columns.sort(key=lambda column: column.name.rpartition(".")[0])  # An object's keys are a run.
    if not 2 <= len(columns) <= _MOST_CLASS_COLUMNS:
        return
    amounts = pd.DataFrame(
        {c.name: each(rows.sample.values(c.name), amount, float) for c in columns}
    )
    amounts = amounts.iloc[:: 1 + len(amounts) // 1000].to_numpy()
    found = []
    for start, stop in combinations(range(len(columns) + 1), 2):
        if stop - start > (1 if len(columns) <= 30 else len(columns) - 5):
            adds_up = _adding_up(amounts[:, start:stop], np.delete(amounts, slice(start, stop), 1))
            # One person's row counts no votes.
            if adds_up and not (rows.is_long and adds_up[1]["cells_hold"] == "count"):
                found.append(rows.read(adds_up[0], columns[start:stop], "classes", **adds_up[1]))
    yield from sorted(found, key=lambda r: (-r.pattern, -len(r.spec.names("labels"))))[:1]
    if len(marks := [column for column in columns if column.most == 1]) > 1:
        yield rows.read(LIKELY, marks, "classes", cells_hold="labels")


def counted_votes(rows: Rows) -> Iterator[Reading]:
    """Small whole numbers may count yes votes for each question, or votes for each class."""
    for team in rows.teams if not rows.is_long and len(rows.sample) >= ENOUGH else ():
        most = max(column.most for column in team)
        if most > 1 and 1 < len(team) <= _MOST_CLASS_COLUMNS and all("0" in c.values for c in team):
            voters = rows.clues.said.voters or f"{most:g}"
            yield rows.read(LIKELY / 2, team, "questions", cells_hold="count", voters=voters)
            yield rows.read(POSSIBLE, team, "classes", cells_hold="count")


def voters_under_classes(rows: Rows) -> Iterator[Reading]:
    """A column for each class lists the people who chose it, so no name is twice in a row."""
    lists = [c for c in rows.free if c.is_list and not (c.holds_votes or c.is_prose)]
    if len(lists) > 1 and lists[1].fits(lists[0].values):
        names = pd.concat(each(rows.sample.table.filled[c.name], entries, object) for c in lists)
        if not names.explode().dropna().reset_index().duplicated().any():
            yield rows.read(PROVEN, lists, "classes", cells_hold="votes")


def numbered_slots(rows: Rows) -> Iterator[Reading]:
    """Numbered columns that never agree hold several labels, or the names of annotators."""
    stems: dict[str, list[Column]] = {}
    for column in rows.free:
        stems.setdefault(re.sub(r"_?(\d+|\b[a-e]$)", "", words(column.name)), []).append(column)
    families = [family for family in stems.values() if 1 < len(family) <= 100]

    def never_agree(family: Sequence[Column]) -> bool:
        votes = rows.sample.votes([c.name for c in family], np.arange(len(rows.sample)))
        return (votes.per_item > 1).sum() >= 8 and (votes.support > 1).mean() < 0.02

    apart = [*filter(never_agree, families)]
    people = [f for f in apart if f[0].named("person", "who") and not f[0].named("label")]
    for family in (f for f in families if f[0] in rows.answers and f[1].fits(f[0].values)):
        if family in apart and family not in people:
            yield rows.read(PROVEN, family, "slots", cells_hold="labels")
        for names in (f for f in people if len(f) == len(family) and family not in apart):
            yield rows.read(PROVEN, family, "slots", annotator=tuple(c.name for c in names))


def item_columns(rows: Rows) -> Iterator[Reading]:
    """A form's responses have a row for each person, and the items' texts in the header."""
    clues, team = rows.clues, max(rows.teams, key=len, default=[])
    has_texts = any(len(c.cells) > len(rows.sample) / 2 for c in rows.sample.of(clues.texts))
    is_odd = len(team) < 3 or has_texts or all(column.named("person") for column in team)
    if is_odd or (rows.is_long and not clues.said.annotator):
        return
    are_texts = np.median([column.name.count(" ") for column in team]) > 2
    is_likely = are_texts or len(team) > max(ENOUGH / 2, len(rows.sample))
    own = [c for c in clues.free if c not in team and not rows.sample.repeats([c.name])]
    own = preferring([c for c in own if not c.named("bookkeeping")], lambda c: c.named("who"))
    who = clues.annotator or clues.item or tuple(column.name for column in own[:1])
    yield rows.read(
        SHOWN if is_likely else POSSIBLE, team, "items", annotator=who, item=(), text=()
    )


Recogniser = Callable[[Rows], Iterator[Reading]]
RECOGNISERS = (
    class_columns,
    annotator_and_question_columns,
    annotator_columns,
    one_column,
    question_columns,
    numbered_slots,
    counted_votes,
    voters_under_classes,
    item_columns,
)


def with_cells(rows: Rows, reading: Reading) -> Iterator[Reading]:
    """Yield the ways to read the cells of a reading's label columns."""
    spec, said = reading.spec, rows.clues.said
    columns = rows.sample.of(spec.names("labels"))
    joined = next((column for column in columns if column.joiner), None)
    joiner = said.joined_by or (joined.joiner if joined else ",")
    voters = rows.voters_of(joined) if joined and spec.columns_are != "classes" else ()
    patterns: dict[str, float]
    doubt = reading.doubt
    if spec.cells_hold:
        patterns = {spec.cells_hold: 0}
    elif not joined:
        are_marks = columns and spec.columns_are != "classes" and all(c.is_mark for c in columns)
        patterns = {"mark" if are_marks else "label": 0}
    elif voters or (joined.holds_votes and not spec.annotator):
        patterns = {"lists" if joined.is_nested else "votes": LIKELY}
    else:
        patterns = {"labels": 0} if joined.is_list else {"labels": 0, "label": 0}
        example = max(joined.cells, key=lambda cell: cell.count(joiner))
        doubt = f"Cells such as {quoted(example)} may hold several labels, as in multi-label data."
        patterns |= {} if spec.annotator else {"votes": -SHOWN}
    for holds, pattern in patterns.items():
        title = "" if holds == "label" else messages.importing.CELLS_HOLD[holds]
        found = reading.then(pattern, title, cells_hold=holds)
        own = found.spec
        own = own.but(joined_by=joiner) if own.has_votes or own.is_multi_label else own
        if own.has_votes and own.columns_are != "classes":
            are = said.columns_are or "questions"
            own = own.but(annotator=voters or said.names("annotator"), columns_are=are)
        found = replace(found, spec=own, doubt=doubt)
        # Beside the votes of rules, as weak supervision keeps them, a label is the truth.
        truth = tuple(column.name for column in rows.free if column.is_label)
        if voters == (POSITION,) and truth not in ((), own.labels):
            yield found.then(0, f"{listed(truth)} is the gold", gold=truth)
        yield found


def _with_class_names(columns: list[Column], sample: Sample) -> list[Column]:
    """Leave out a column of class numbers where another column has the name of each."""
    for numbers, names in permutations(columns[:30], 2):
        is_named = re.fullmatch(f"{words(numbers.name)}_(text|name|str)", words(names.name))
        is_twin = (
            numbers.is_numbers
            and not names.is_numbers
            and 1 < len(names.cells) == len(numbers.cells) < len(sample) / 3
            and sample.distinct([numbers.name, names.name]) == len(names.cells)
        )
        if is_named or is_twin:
            names.is_label |= numbers.is_label
            columns = [column for column in columns if column is not numbers]
    return columns


def _by_shared_classes(columns: Sequence[Column]) -> list[list[Column]]:
    """Group the columns by their classes. Rules that each give one class or abstain are a group."""
    groups: list[tuple[set[str], list[Column]]] = []
    for column in sorted(columns, key=lambda column: -len(column.values)):
        for classes, group in groups:
            # Many numbers merely include a few.
            is_within = column.is_numbers and len(classes) > max(_STEPS, 3 * len(column.values))
            if (column.fits(classes) and not is_within) or (column.is_rule and group[0].is_rule):
                classes |= column.values
                group.append(column)
                break
        else:
            groups.append(({*column.values}, [column]))
    place = {column: position for position, column in enumerate(columns)}
    return [sorted(group, key=place.__getitem__) for _, group in groups]


def _no_annotators(rows: Rows, team: list[Column]) -> tuple[list[Column], list[Column]]:
    """Return the columns that are surely the others' majority, and those that are in doubt.

    In doubt are a column that is never outvoted, and numbers that agree with nobody, as a batch's.
    """
    sample, majorities = rows.sample, []
    odd = [c for c in team[:30] if c.is_numbers and not c.is_label and rows.is_unrelated(c, team)]
    rest = preferring(team, lambda column: column not in odd)
    votes = sample.votes([column.name for column in rest[:100]], rows.items)
    derived = [rest[position] for position in never_outvoted(votes)]
    people = [column.name for column in rest if not column.named("derived")]
    for column in [c for c in rest if c.named("derived") or (c.is_label and c in derived)][:5]:
        names = [*dict.fromkeys([column.name, *people])]
        outvoted, decided = times_outvoted(sample.votes(names, rows.items))
        if decided[0] >= 3 and outvoted[0] <= 0.02 * decided[0]:
            majorities.append(column)
    return majorities, derived + [c for c in team if c not in rest and not c.named("person")]


def _adding_up(amounts: np.ndarray, others: np.ndarray) -> tuple[float, dict[str, str]] | None:
    """Return the pattern and the fields under which these amounts are a column for each class.

    Args:
        amounts: Shape (rows, classes), with NaN for an empty cell.
        others: The table's other amounts, with the same rows. One of them may be the total.
    """
    answered = ~np.isnan(amounts).all(axis=1)
    amounts, others = amounts[answered], others[answered]
    has_gaps = np.isnan(amounts).sum() > 1 + amounts.size / 50
    if len(amounts) < (ENOUGH if others.size else 6) or (has_gaps and (amounts == 0).any()):
        return None  # Zeros beside gaps are annotators' labels.
    counts = np.nan_to_num(amounts)
    sums = counts.sum(axis=1)
    if counts[0, counts.var(axis=0) == 0].any():
        return None  # A column that never changes is the total.
    if (counts % 1).any():
        voters = (
            n for n in range(2, 101) if np.allclose(counts * n, (counts * n).round(), 0, 0.03)
        )
        if np.allclose(sums, 1, atol=0.02) and (fewest := next(voters, 0)):
            return POSSIBLE, {"cells_hold": "count", "voters": str(fewest)}
        return None
    if counts.max() == 1:
        is_one_hot = sums.max() == 1 and sums.mean() >= (1 if others.size else 0.5)
        return (PROVEN, {"cells_hold": "label"}) if is_one_hot else None
    # Votes for one class are votes against the others, so a sum varies less than its parts.
    are_opposed = sums.var() < counts.var(axis=0).sum() / 2
    has_total = (others == sums[:, None]).all(axis=0).any() and counts.any(axis=0).sum() > 1
    if has_total or (are_opposed and (sums == np.median(sums)).mean() >= 0.9):
        return PROVEN, {"cells_hold": "count"}
    is_shown = are_opposed and len(sums) >= ENOUGH and not counts.min(axis=0).any()
    return (SHOWN, {"cells_hold": "count"}) if is_shown else None
