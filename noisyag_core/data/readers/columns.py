"""Which column holds what. A choice is made only where one column fits, and it is noted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from noisyag_core.data.dataset import READY_MADE
from noisyag_core.data.limits import LIMITS
from noisyag_core.data.readers.table import ROLE_NAMES, Table, header_key
from noisyag_core.data.spelling import is_number, key
from noisyag_core.errors import InputError
from noisyag_core.wording import listed, quoted

_SAMPLE = 20_000


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The role of each column. `None` leaves a role to be found, and "" says that none has it.

    A wide table has a column for each annotator, listed in `labels`. A long table has a row for
    each label, with the columns `annotator` and `label`.
    """

    text: str | None = None
    gold: str | None = None
    item: str | None = None
    labels: Sequence[str] | None = None
    annotator: str | None = None
    label: str | None = None


class AmbiguousColumns(InputError):
    """Several columns could be meant. `found` holds the roles that were settled."""

    def __init__(self, role: str, candidates: Sequence[str], found: Columns) -> None:
        super().__init__(
            f"Several columns could hold the {role}: {listed(candidates)}. Choose with --{role}."
        )
        self.role, self.candidates, self.found = role, candidates, found


class _Profile:
    """What one column's cells look like."""

    def __init__(self, cells: pd.Series) -> None:
        filled = cells[cells != ""]
        self.cells = filled.iloc[:: 1 + len(filled) // _SAMPLE]

    @cached_property
    def counts(self) -> pd.Series:
        return self.cells.value_counts().groupby(key).sum()

    @cached_property
    def is_prose(self) -> bool:
        """Whether the cells are phrases that seldom repeat."""
        phrases = self.counts.index.astype("str").str.contains(r"\pL.*\s.*\pL|[^\x00-\x{24ff}]{4}")
        varied = len(self.counts) > min(30, len(self.cells) / 2)
        return bool(varied and phrases.mean() > 0.5)

    @cached_property
    def is_classes(self) -> bool:
        """Whether the cells come from a short list. A few cells can only be judged by length."""
        if len(self.cells) <= 20:
            return bool(len(self.cells) and self.cells.str.len().max() <= 60)
        return len(self.counts) <= min(LIMITS["classes"], 0.7 * len(self.cells))

    def share_in(self, classes: set[str]) -> float:
        return self.counts[self.counts.index.isin(classes)].sum() / max(1, len(self.cells))


def ready_made_columns(table: Table, columns: Columns) -> dict[str, str]:
    taken = (columns.text, columns.gold, columns.item, columns.annotator, columns.label)
    return {key(c): c for c in table.cells if key(c) in READY_MADE and c not in taken}


def find_columns(table: Table, given: Columns) -> tuple[Columns, list[str]]:
    """Give every role its column or "", and note each choice that no name or flag made."""
    notes: list[str] = []
    found = _named(table, given, notes)
    taken = {
        found.text,
        found.gold,
        found.item,
        found.annotator,
        found.label,
        *(found.labels or ()),
    }
    ready_made = list(ready_made_columns(table, found).values())
    free = {c: _Profile(table.cells[c]) for c in table.cells if c not in {*taken, *ready_made}}
    anchors = [c for c in (found.gold, found.label, *ready_made, *(found.labels or ())) if c]
    classes = {name for c in anchors for name in _Profile(table.cells[c]).counts.index}
    groups = _class_groups(free, classes, wide=not found.annotator)

    if found.text is None:
        labelling = {c for group in groups if len(group) > 1 for c in group}
        prose = [
            c for c, p in free.items() if c not in labelling and p.share_in(classes) < 0.5
            if p.is_prose or (found.annotator and _describes_items(table, c, found, p))
        ]  # fmt: skip
        found = replace(found, text=_only("text", prose, found))
        if found.text:
            notes.append(f"Took the column {quoted(found.text)} as the text.")
            groups = [group for group in groups if group != [found.text]]

    if found.annotator:
        if not found.label:
            found = replace(found, label=_only("label", [c for g in groups for c in g], found))
            if not found.label:
                raise InputError("No column holds the labels. Name it with --label.")
            notes.append(f"Took the column {quoted(found.label)} as the label.")
        found = replace(found, labels=())
    elif found.labels is None:
        if len(groups) > 1:
            raise AmbiguousColumns("labels", [c for group in groups for c in group], found)
        chosen = {found.label, *(groups[0] if groups else ())}
        found = replace(found, label="", labels=tuple(c for c in table.cells if c in chosen))

    used = {found.text, found.label, *(found.labels or ())}
    if unused := [c for c in free if c not in used]:
        notes.append(f"Did not use these columns: {listed(unused)}.")
    return found, notes


def suggest_columns(table: Table) -> tuple[Columns, dict[str, Sequence[str]], list[str]]:
    """For a form: the roles that are clear, the candidates for each other role, and the notes."""
    given = Columns()
    questions: dict[str, Sequence[str]] = {}
    while True:
        try:
            found, notes = find_columns(table, given)
            return found, questions, [] if questions else notes
        except AmbiguousColumns as error:
            questions[error.role] = error.candidates
            if error.role != "text":
                return error.found, questions, []
            given = Columns(text="")


def _named(table: Table, given: Columns, notes: list[str]) -> Columns:
    """Settle the roles that a flag, the format or a column's name decides."""
    by_key = {header_key(name): name for name in table.cells}

    def locate(name: str) -> str:
        for candidate in (name, f"input.{name}", f"answer.{name}"):
            if header_key(candidate) in by_key:
                return by_key[header_key(candidate)]
        raise InputError(f"There is no column {quoted(name)}. Use {listed(table.cells, 20)}.")

    labels = given.labels and tuple(dict.fromkeys(map(locate, given.labels)))
    roles = {r: v and locate(v) for r in ROLE_NAMES if (v := getattr(given, r)) is not None}
    if labels and (roles.get("annotator") or roles.get("label")):
        raise InputError(
            "Give --labels for a wide file, or --annotator and --label for a long one."
        )
    chosen = [name for name in (*roles.values(), *(labels or ())) if name]
    if twice := [name for name in chosen if chosen.count(name) > 1]:
        raise InputError(f"The column {quoted(twice[0])} has two roles. Give it only one.")
    if labels and len(labels) == 1 and "annotator" in table.roles:
        roles["label"], labels = labels[0], None
    elif labels is not None:
        roles.update(annotator="", label="")

    for role, names in ROLE_NAMES.items():
        fitting = [table.roles.get(role), *(by_key.get(name) for name in names)]
        column = next((c for c in fitting if c and c not in chosen), None)
        if role not in roles and column:
            roles[role] = column
            chosen.append(column)
            if role not in table.roles and key(column) not in (role, "id"):
                notes.append(f"Took the column {quoted(column)} as the {role}.")
    unset = dict.fromkeys(("gold", "item", "annotator", "label"), "")
    return Columns(**{**unset, **roles}, labels=labels)


def _class_groups(free: dict[str, _Profile], classes: set[str], wide: bool) -> list[list[str]]:
    """The columns that hold class names, grouped by the names that they share.

    Where the classes are known, a column that shares none of them is no annotator.
    """
    left = {c: p for c, p in free.items() if len(p.cells) and not _is_counter(p)}

    def grow(names: set[str]) -> list[str]:
        group: list[str] = []
        while more := [c for c, p in left.items() if _fits(p, names)]:
            group += more
            names = names.union(*(left.pop(c).counts.index for c in more))
        return group

    if classes and (wide or any(_fits(p, classes) for p in left.values())):
        return [group] if (group := grow(classes)) else []
    groups = []
    while seed := next((p for p in left.values() if p.is_classes), None):
        groups.append(grow(set(seed.counts.index)))
    return groups


def _fits(profile: _Profile, classes: set[str]) -> bool:
    """Whether most cells are known classes, or, among a handful of cells, any is."""
    share = profile.share_in(classes)
    few = len(profile.cells) <= 20 and not all(map(is_number, profile.counts.index))
    return share >= 0.5 or (few and share > 0 and not profile.is_prose)


def _is_counter(profile: _Profile) -> bool:
    values = profile.cells.tolist()
    counts = [list(map(str, range(start, start + len(values)))) for start in (0, 1)]
    return len(values) > 4 and values in counts


def _describes_items(table: Table, column: str, found: Columns, profile: _Profile) -> bool:
    """Whether a long table's column has words, and a different value for each item."""
    if not found.item or all(map(is_number, profile.counts.index)):
        return False
    pairs = table.cells[[found.item, column]].head(_SAMPLE).drop_duplicates()
    spaced = pairs[column].str.contains(" ").any()
    return bool(spaced and pairs[found.item].is_unique and pairs[column].is_unique)


def _only(role: str, candidates: list[str], found: Columns) -> str:
    if len(candidates) > 1:
        raise AmbiguousColumns(role, candidates, found)
    return "".join(candidates)
