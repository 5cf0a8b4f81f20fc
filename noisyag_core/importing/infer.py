"""Which column holds what. A choice is made only where one column fits, and it is noted."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from noisyag_core.data.dataset import READY_MADE
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing import wide
from noisyag_core.importing.profiles import BLANKS, SAMPLE, Profile, varies_within
from noisyag_core.importing.spec import Columns, Options, as_flags
from noisyag_core.importing.spread import class_names, find_spread
from noisyag_core.importing.table import ROLE_NAMES, Table, header_key
from noisyag_core.wording import listed, quoted

SINGLE_ROLES = (*ROLE_NAMES, "question", "time")
SPREAD = ("one-hot", "counts")
GRID = ("annotator-question", "question-annotator")
_TIME_NAMES = (
    *("labelled_at", "labeled_at", "annotated_at", "submitted_at"),
    *("timestamp", "datetime", "created_at", "time", "date"),
)
_SECONDS_NAMES = ("seconds", "lead_time", "time_spent", "seconds_spent", "duration_s")


@dataclass(frozen=True, kw_only=True)
class Roles(Columns):
    """The columns as they were found.

    Attributes:
        others: The column of each role that only a format or a name gives, such as `seconds`.
        names: The annotator of each of `labels` whose name says more than that.
    """

    question: str = ""
    time: str = ""
    layout: str = "wide"
    is_export: bool = False
    others: Mapping[str, str] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)

    def by_column(self) -> dict[str, str]:
        roles = {name: role for role in SINGLE_ROLES if (name := getattr(self, role))}
        others = {name: role for role, name in self.others.items()}
        return dict.fromkeys(self.labels or (), "labels") | others | roles


@dataclass(frozen=True)
class Hints:
    """What an earlier version of the dataset tells about a new file."""

    classes: Collection[str] = ()
    annotators: Collection[str] = ()
    unused: Collection[str] = ()


class AmbiguousColumns(InputError):
    """Several columns could be meant. `found` holds the roles that were settled."""

    def __init__(self, role: str, candidates: Sequence[str], found: Roles, more: str = "") -> None:
        super().__init__(
            f"Several columns could hold the {role}: {listed(candidates)}. "
            f"Choose with --{role}.{more}"
        )
        self.role, self.candidates, self.found = role, candidates, found


def locate(table: Table, names: Sequence[str]) -> list[str | None]:
    """The columns that the user means, who may leave out a tool's prefix."""
    by_key = table.by_key()
    prefixes = ("", "input.", "answer.", "input:", "output:", "meta.")
    spellings = ([header_key(prefix + name) for prefix in prefixes] for name in names)
    return [next((by_key[k] for k in keys if k in by_key), None) for keys in spellings]


def find_columns(table: Table, given: Options, hints: Hints) -> tuple[Roles, list[str]]:
    """Give every role its column or "", and note each choice that no name or option made."""
    notes: list[str] = []
    found = _named(table, given, notes)
    taken = {*found.by_column(), *table.tool.answers, *table.tool.gold.values()}
    free = {name: Profile(cells) for name, cells in table.filled.items() if name not in taken}
    anchors = [
        name
        for name, role in found.by_column().items()
        if role in ("gold", "label", "labels", *READY_MADE)
    ]
    classes = {name for column in anchors for name in Profile(table.filled[column]).counts}
    classes.update(map(key, (*given.get("classes", ()), *hints.classes)))
    classes.update(map(key, given.get("rename", ()) if classes else ()))
    usable = {name: profile for name, profile in free.items() if name not in hints.unused}
    usable = {name: p for name, p in usable.items() if header_key(name) not in ROLE_NAMES["gold"]}
    blanks = {*BLANKS, *map(key, given.get("missing", ()))}
    groups = wide.class_groups(usable, classes, blanks, wide=not found.annotator)
    if not groups and anchors == [found.gold]:  # The gold may have other names for the classes.
        groups = wide.agreeing(table, wide.class_groups(usable, set(), blanks, wide=True))
    groups = wide.without_bookkeeping(groups, bool(anchors))
    if found.layout in GRID:  # Each question has classes of its own.
        groups = [[name for name, p in usable.items() if p.is_classes and not p.is_prose]]

    if found.text is None:
        found = replace(found, text=_text(table, found, free, groups, classes))
        if found.text:
            notes.append(f"Took the column {quoted(found.text)} as the text.")
            groups = [group for group in groups if group != [found.text]]
            usable.pop(found.text, None)
    if table.tool.answers and not (found.label or found.labels):
        more = " Or list several in --labels, for a dataset on each." * bool(found.annotator)
        found = replace(found, label=_only("label", list(table.tool.answers), found, more))
    if table.tool.answers and found.labels is None:
        found = replace(found, labels=())
        if others := [name for name in table.tool.answers if name != found.label]:
            notes.append(f"Read {quoted(found.label)}, and skipped the answers {listed(others)}.")
    if found.labels is None and given.get("label") is None:
        found = _spread(table, found, usable, classes, "layout" in given, notes)
    if found.labels is None and found.annotator:
        found = _long(table, found, groups, notes)
    elif found.labels is None:
        certain = {
            *hints.annotators,
            *locate(table, given.get("models", ())),
            *([found.label] if "label" in given else ()),
        }
        found = _wide(table, found, groups, anchors, certain, given.get("layout"), notes)
    if not found.annotator and found.label:
        found = replace(found, label="", labels=(*(found.labels or ()), found.label))
    return _with_tool_gold(table, found, given), notes


def _named(table: Table, given: Options, notes: list[str]) -> Roles:
    """Settle the roles that an option, the format or a column's name decides."""
    said: Mapping[str, Any] = given
    asked = [name for name in (*map(said.get, SINGLE_ROLES), *said.get("labels", ())) if name]
    located = dict(zip(asked, locate(table, asked), strict=True))
    if absent := [name for name, column in located.items() if not column]:
        raise InputError(f"There is no column {quoted(absent[0])}. Use {listed(table, 20)}.")
    roles: dict[str, Any] = {
        role: located.get(said[role], "") for role in SINGLE_ROLES if role in said
    }
    labels = said.get("labels") and tuple(dict.fromkeys(located[n] for n in said["labels"] if n))
    if labels and roles.get("label"):
        raise InputError(
            "Give --labels for a wide file, or --annotator and --label for a long one."
        )
    chosen = Counter(name for name in (*roles.values(), *(labels or ())) if name)
    if twice := [name for name, count in chosen.items() if count > 1]:
        raise InputError(f"The column {quoted(twice[0])} has two roles. Give it only one.")
    if labels is not None:
        roles["label"] = ""
        if not (table.tool.answers or (labels and _has_rows_per_item(table))):
            roles.setdefault("annotator", "")

    by_key = {} if table.tool.answers else table.by_key()
    others: dict[str, str] = {}
    named = {**ROLE_NAMES, "time": _TIME_NAMES, "seconds": _SECONDS_NAMES}
    named |= {role: (role,) for role in READY_MADE}
    for role in dict.fromkeys([*named, *table.tool.roles]):
        fitting = [table.tool.roles.get(role), *(by_key.get(name) for name in named.get(role, ()))]
        if role in READY_MADE:
            fitting.append(table.by_key().get(role))
        column = next((name for name in fitting if name and name not in chosen), None)
        if role not in roles and column:
            (roles if role in SINGLE_ROLES else others)[role] = column
            chosen[column] += 1
            if (
                role in ROLE_NAMES
                and role not in table.tool.roles
                and key(column) not in (role, "id")
            ):
                notes.append(f"Took the column {quoted(column)} as the {role}.")
    if "gold" in said:
        others.pop("starred", None)
    if labels:
        others |= {key(name): name for name in labels if key(name) in READY_MADE}
        labels = tuple(name for name in labels if key(name) not in READY_MADE)
    layout = said.get("layout", "wide")
    if roles.get("annotator") and labels and len(labels) == 1 and layout not in SPREAD:
        roles["label"], labels = labels[0], ()
    unset = dict.fromkeys(("gold", "item", "annotator", "label"), "")
    return Roles(
        **{**unset, **roles},
        labels=labels,
        layout=layout,
        is_export=bool(table.tool.roles),
        others=others,
    )


def _has_rows_per_item(table: Table) -> bool:
    by_key = table.by_key()
    item = next((by_key[name] for name in ROLE_NAMES["item"] if name in by_key), None)
    return bool(item and not table.filled[item].is_unique)


def _text(
    table: Table, found: Roles, free: dict[str, Profile], groups: list[list[str]], classes: set[str]
) -> str:
    labelling = {name for group in groups if len(group) > 1 for name in group}
    prose = [
        name
        for name, profile in free.items()
        if name not in labelling and profile.share_in(classes) < 0.5
        if profile.is_prose or (found.annotator and _describes_items(table, name, found, profile))
    ]
    if len(prose) > 1 and found.annotator and found.item:
        items = pd.factorize(table[found.item])[0]
        prose = [name for name in prose if not varies_within(items, table.filled[name])] or prose
    if len(prose) > 1:
        prose = [name for name in prose if header_key(name) != "comments"]
    return _only("text", prose, found)


def _describes_items(table: Table, column: str, found: Roles, profile: Profile) -> bool:
    """Whether a long table's column has words, and a different value for each item."""
    if not found.item or profile.is_numbers or not any(" " in cell for cell in profile.cells):
        return False
    pairs = table.frame([found.item, column]).head(SAMPLE).drop_duplicates()
    return bool(pairs[found.item].is_unique and pairs[column].is_unique)


def _spread(
    table: Table,
    found: Roles,
    free: dict[str, Profile],
    classes: set[str],
    is_said: bool,
    notes: list[str],
) -> Roles:
    """Look for a column for each class, unless the layout is said to be another."""
    if is_said and found.layout in SPREAD:
        numbers = [name for name, p in free.items() if p.cells and not p.is_counter]
        fitting = [name for name in numbers if all(len(cell) <= 6 for cell in free[name].counts)]
        names = [name for name in fitting if free[name].is_numbers or len(free[name].counts) <= 2]
        return replace(found, label="", labels=tuple(names))
    if is_said or (classes and classes <= {"0", "1", "true", "false", "yes", "no"} and found.gold):
        return found
    if not (spread := find_spread(table, free)):
        return found
    layout, names = spread
    what = "counts of votes by unnamed people" if layout == "counts" else "one label"
    derived = layout == "counts" and classes <= set(map(key, class_names(names).values()))
    if (found.label and not derived) or (found.annotator and layout == "counts"):
        notes.append(f"To read {listed(names)} as {what}, pass {as_flags(layout=layout)}.")
        return found
    notes.append(
        f"Read the columns {listed(names)} as {what}, with a column for each class. "
        "If they are annotators, pass `--layout wide`."
    )
    return replace(found, label="", labels=tuple(names), layout=layout)


def _long(table: Table, found: Roles, groups: list[list[str]], notes: list[str]) -> Roles:
    if not found.label:
        candidates = {name for group in groups for name in group}
        more = " Or list several in --labels, for a dataset on each."
        found = replace(
            found, label=_only("label", [c for c in table if c in candidates], found, more)
        )
        notes += [f"Took the column {quoted(found.label)} as the label."] * bool(found.label)
    return replace(found, labels=())


def _wide(
    table: Table,
    found: Roles,
    groups: list[list[str]],
    anchors: list[str],
    certain: Collection[str | None],
    layout: str | None,
    notes: list[str],
) -> Roles:
    fitting = {found.label, *(name for group in groups for name in group)}
    columns = [name for name in table if name in fitting or name in certain]
    layout = layout or wide.find_questions(table, columns)
    if layout in GRID:
        return replace(found, label="", labels=tuple(wide.grid(columns, layout)), layout=layout)
    aside = wide.set_aside(table, columns, anchors)
    aside = {name: note for name, note in aside.items() if name not in certain}
    notes += aside.values()
    columns = [name for name in columns if name not in aside]
    if sum(any(name not in aside for name in group) for group in groups) > 1:
        more = " If each row is one label, choose --annotator and --label instead."
        raise AmbiguousColumns("labels", columns, found, more)
    return replace(found, label="", labels=tuple(columns))


def _with_tool_gold(table: Table, found: Roles, given: Options) -> Roles:
    answers = [found.label] if found.label else list(found.labels or ())
    if "gold" in given or len(answers) != 1 or answers[0] not in table.tool.gold:
        return found
    gold = table.tool.gold[answers[0]]
    return replace(found, gold=gold) if len(table.filled[gold]) or not found.gold else found


def _only(role: str, candidates: list[str], found: Roles, more: str = "") -> str:
    if len(candidates) > 1:
        raise AmbiguousColumns(role, candidates, found, more)
    return "".join(candidates)
