"""What is settled before any reading is proposed: the user's word, a tool's, and standard names."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from noisyag_core import messages
from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import read_times
from noisyag_core.importing.items import item_codes
from noisyag_core.importing.profiles import Column, Sample, words
from noisyag_core.importing.spec import (
    COLUMN_FIELDS,
    FILE,
    RECORD,
    ImportSpec,
    Question,
)
from noisyag_core.importing.table import RETURNED, ROLE_NAMES, Table
from noisyag_core.wording import quoted

Key = tuple[str, ...]
"""The names of some columns."""

T = TypeVar("T")
_TIME_NAMES = (
    "labelled_at labeled_at annotated_at submitted_at timestamp datetime created_at time date"
)
_SECONDS_NAMES = "seconds lead_time time_spent seconds_spent duration_s"
_TEXT_NAME = re.compile(
    r"(premise|hypothesis|prompt|instruction|context|passage|query|claim|evidence|response|reply"
    r"|completion|conversation|chosen|rejected|sentence|text|question)(_?[ab12])?"
    r"|(answer|output)_?[ab12]|sent_?([ab12]|first|second)"
)


def preferring(values: Sequence[T], wanted: Callable[[T], object]) -> list[T]:
    """Return the values that are wanted, or all of them if none is."""
    return [value for value in values if wanted(value)] or list(values)


def usual_texts(names: Key) -> Key:
    """Return the names that an item's several texts usually have, such as `premise`."""
    return tuple(name for name in names if _TEXT_NAME.fullmatch(words(name)))


def located(table: Table, said: ImportSpec) -> ImportSpec:
    """Return the spec with its columns as the table spells them."""
    fields: dict[str, Any] = {}
    for role in COLUMN_FIELDS:
        if value := getattr(said, role):
            columns = table.locate(said.names(role))
            fields[role] = columns[0] if isinstance(value, str) else columns
    said = said.but(**fields)
    roles = said.names(*(role for role in COLUMN_FIELDS if role != "text"))
    for name in {*roles}:
        if roles.count(name) + (name in said.names("text") and name not in said.names("item")) > 1:
            raise InputError(f"The column {quoted(name)} has two roles. Give it only one.")
    if said.labels:
        return said.but(labels=tuple(name for name in said.labels if key(name) not in READY_MADE))
    return said


class Clues:
    """What every reading of a table starts from.

    Args:
        earlier: The version that the table updates. Its classes help to find the labels, and the
            columns that it left without a role get none.

    Attributes:
        said: What the user has said, with its columns as the table spells them.
        tool: What a labelling tool's format proposes.
        fixed: `said`, with the roles that every reading shares: times, stars and label sets.
        item, text, annotator: The columns that the user, the tool or a standard name puts there.
        golds: The columns that the user or their names call gold.
        classes: The classes that are known from the gold, the user or the earlier version.
        free: The columns that have no role yet.
        texts: The columns that could hold an item's texts.
    """

    def __init__(
        self, table: Table, sample: Sample, said: ImportSpec, earlier: Dataset | None = None
    ) -> None:
        self.table, self.sample, self.said = table, sample, located(table, said)
        self.tool, self.notes = table.tool or ImportSpec(), list[str]()
        self._taken = {*self.said.but(item=None).roles(), *table.locate(said.names("weights"))}
        self._taken |= {*table.aside, RETURNED, FILE, RECORD}
        if earlier:
            self._taken |= {*earlier.slices, *earlier.annotation_slices} - {"time", "seconds"}
        if all(ours := [table.named(["original"]), table.named(["checked"])]):
            self._taken |= {*ours}  # The table is our own export of corrected labels.
        self.item, self.text, self.annotator = map(self._named, ("item", "text", "annotator"))
        self.fixed = self._shared_roles() | self.said
        self._taken |= {*self.fixed.but(item=None).roles(), *self.text}
        free = [column for name, column in sample.columns.items() if name not in self._taken]
        golds = [column for column in free if column.named("gold") and not column.is_prose]
        self.golds = (*self.said.names("gold"), *(column.name for column in golds))
        self.free = [column for column in free if column not in golds]
        sure = [*self.fixed.names("gold", "label_sets"), table.named(ROLE_NAMES["gold"])]
        self.classes = {value for column in sample.of(sure) for value in column.values}
        self.classes |= {*map(key, said.names("classes"))}
        if earlier and not earlier.parent:
            self.classes |= {*map(key, [*earlier.classes, *(said.rename or ())])}
        self.texts = self.text or self.prose(self.free)

    def prose(self, columns: Sequence[Column]) -> Key:
        """Return the columns that could be texts. Remarks and answers in words are none."""
        columns = [c for c in columns if c.is_prose and c.name not in self.tool.names("labels")]
        columns = [c for c in columns if not (c.fits(self.classes) or c.is_label)]
        rows = [len(c.filled) for c in columns] if FILE in self.table else [len(self.table)]
        columns = [c for c in columns if 2 * len(c.filled) >= max(rows)]
        return tuple(c.name for c in preferring(columns, lambda c: not c.named("remark")))

    def texts_of(self, spec: ImportSpec) -> list[Key]:
        """Return the sets of columns that could be a reading's texts, the likeliest first."""
        if self.said.text is not None or self.tool.text or spec.text is not None:
            return [self.text if spec.text is None else spec.text]
        sample, taken = self.sample, spec.but(item=None).roles()
        items = item_codes(sample.table, spec.but(text=self.texts))
        wordy = [c for c in self.free if c.is_wordy and c.name not in taken]
        wordy = [c for c in wordy if not sample.varies(c.name, items)]
        # In a small long table, a text is told from a class only by belonging to one item.
        own = [c.name for c in wordy if len(c.cells) == len({*items}) < len(items)]
        names = self.prose(wordy) or tuple(name for name in own if name not in spec.roles())[:1]
        usual = usual_texts(names)
        if self.text:
            return [tuple(name for name in self.table if name in (*self.text, *usual))]
        if names in (usual, spec.item):
            return [names]
        return list(dict.fromkeys([usual or names, names, *((name,) for name in names[:4])]))

    def _named(self, role: str) -> Key:
        if getattr(self.said, role) is not None:
            return self.said.names(role)
        if own := self.tool.names(role):
            return own if self._taken.isdisjoint(own) else ()
        name = self.table.named(ROLE_NAMES[role], self._taken | {*self.tool.roles()})
        return (name,) if name in self.sample.columns else ()

    def _shared_roles(self) -> ImportSpec:
        table, said, tool = self.table, self.said, self.tool
        taken = self._taken | {*tool.roles()}
        spent = self.sample.of([tool.seconds or table.named(_SECONDS_NAMES.split(), taken)])
        time = tool.time or table.named(_TIME_NAMES.split(), taken)
        time = time if said.time is None else said.time
        time = time if time and self._holds_times(time) else ""
        if time not in ("", said.time, tool.time):
            self.notes.append(messages.importing.took(time, "time"))
        return ImportSpec(
            time=time,
            revised=tool.revised if time == tool.time else None,
            seconds="".join(column.name for column in spent if column.is_numbers),
            starred=tool.starred if said.gold is None else tool.starred and "",
            label_sets=tuple(filter(None, (table.named([name], taken) for name in READY_MADE))),
        )

    def _holds_times(self, name: str) -> bool:
        """Return whether a column holds times. If the user named it, other cells are refused."""
        table = self.table if self.said.time else self.sample.table
        try:
            unread = read_times(table.filled[name].rename(name), self.said.dates).isna()
        except Question as question:
            if self.said.time:
                raise
            self.notes.append(messages.importing.no_times(question.cause))
            return False
        if self.said.time and unread.any():
            row = unread.idxmax()
            raise InputError(
                f"Row {table.numbers[row]} has {quoted(table.filled[name][row])} in the column "
                f"{quoted(name)}, which is no date. Write times as 2026-01-31 14:05."
            )
        return bool(unread.mean() <= 0.1)
