"""From what the user has said to a whole spec: taken where one reading is clear, and else asked.

Every way to key the rows is combined with every layout of the other columns. Each such reading has
a `Rank` from the names and the arithmetic that speak for it, and is then tried on a sample. It is
clear if it alone ranks high and its outcome raises no doubt.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.data.limits import LIMITS
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing import apply, doubts
from noisyag_core.importing.answers import gold_of, questions_in
from noisyag_core.importing.cells import BLANKS, read_times
from noisyag_core.importing.items import item_codes
from noisyag_core.importing.layouts import Layouts, Rank, Reading, is_label, narrowed
from noisyag_core.importing.profiles import BOOLEANS, ENOUGH, Profile, Sample, words
from noisyag_core.importing.spec import (
    COLUMN_FIELDS,
    FILE,
    GRIDS,
    LAYOUT_FIELDS,
    RECORD,
    Choice,
    ImportSpec,
    Question,
)
from noisyag_core.importing.table import RETURNED, ROLE_NAMES, Table, header_key
from noisyag_core.wording import listed, quoted

_MOST_CHOICES = 7
_KEYS = ("item", "annotator", "question")
_TIME_NAMES = (
    *("labelled_at", "labeled_at", "annotated_at", "submitted_at"),
    *("timestamp", "datetime", "created_at", "time", "date"),
)
_SECONDS_NAMES = ("seconds", "lead_time", "time_spent", "seconds_spent", "duration_s")
_FIELD = re.compile(
    r"(premise|hypothesis|prompt|instruction|context|passage|query|claim|evidence|response|reply"
    r"|completion|conversation|chosen|rejected|sentence|text|question)(_?[ab12])?"
    r"|(answer|output)_?[ab12]"
)
"""The usual names of an item's several texts."""

Key = tuple[str, ...]


def _usual(names: Key) -> Key:
    return tuple(name for name in names if _FIELD.fullmatch(words(name)))


def locate(table: Table, names: Sequence[str]) -> Key:
    """The columns that some names mean. A name may list several, or be that of a nested object."""
    found: list[str] = []
    for name in names:
        if column := name if name in table else table.named([name]):
            found.append(column)
        elif nested := [c for c in table if header_key(c).startswith(f"{header_key(name)}.")]:
            found += nested
        elif len(parts := next(csv.reader([" ".join(name.split())], skipinitialspace=True))) > 1:
            found += locate(table, [part for part in parts if part])
        elif parts and parts[0] != name:
            found += locate(table, parts)
        else:
            raise InputError(f"There is no column {quoted(name)}. Use {listed(table, 20)}.")
    return tuple(dict.fromkeys(found))


def located(table: Table, said: ImportSpec) -> ImportSpec:
    """The spec with its columns as the table spells them."""
    fields: dict[str, Any] = {}
    for role in COLUMN_FIELDS:
        if value := getattr(said, role):
            columns = locate(table, said.names(role))
            fields[role] = columns[0] if isinstance(value, str) else columns
    said = said.but(**fields)
    roles = said.names(*(role for role in COLUMN_FIELDS if role != "text"))
    for name in {*roles}:
        if roles.count(name) + (name in said.names("text") and name not in said.names("item")) > 1:
            raise InputError(f"The column {quoted(name)} has two roles. Give it only one.")
    if sets := tuple(name for name in said.labels or () if key(name) in READY_MADE):
        said = said.but(labels=tuple(n for n in said.labels or () if n not in sets))
    return said


class Inference:
    """The readings of one table, given what the user has said.

    Args:
        earlier: The version that it updates. Its classes help to find the labels, and the columns
            that it left without a role get none.
    """

    def __init__(
        self, table: Table, sample: Sample, said: ImportSpec, earlier: Dataset | None = None
    ) -> None:
        self.table, self.sample, self.said = table, sample, located(table, said)
        self.known_classes = earlier.classes if earlier and not earlier.parent else ()
        self.unused = {*earlier.slices, *earlier.annotation_slices} if earlier else set()
        self.unused -= {"time", "seconds"}
        self.tool = table.tool or ImportSpec()
        self.notes: list[str] = []
        self.taken = {*self.said.roles(), *self.unused, *locate(table, said.names("weights"))}
        self.taken.add(RETURNED)
        if table.named(["original"]) and table.named(["checked"]):  # Our own corrected labels.
            self.taken |= {table.named(["original"]), table.named(["checked"])}
        self.id, self.text, self.who = (self._named(role) for role in ("item", "text", "annotator"))
        self.golds = self._gold_columns()
        self.base = self._facts() | self.said
        self.taken |= {*self.base.roles(), *self.golds, *self.text}
        self.free = [p for name, p in self.sample.columns.items() if name not in self.taken]
        self.prose = self.text or tuple(p.name for p in self._prose(self.free))
        if self.said.item is None and RECORD in table and self._has_rival_records(self.id):
            self.id = (RECORD,)
        self._tried: dict[str, list[Dataset] | InputError] = {}

    def spec(self) -> ImportSpec:
        """The whole spec. Raises a Question where the table leaves it open."""
        keyings: dict[str, Reading] = {}
        for keys in sorted(self._keyings(), key=lambda keys: keys.rank):
            if keys.spec | self.said == keys.spec:
                keyings.setdefault(keys.spec.model_dump_json(), keys)
        readings = [[*self._layouts(keys)] for keys in keyings.values()]
        chosen = self._choose([some for some in readings if some])
        spec = self._with_gold(self._with_texts_and_ids(chosen.spec))
        self.notes += chosen.notes
        for role in ("text", "item", "annotator", "gold"):
            said = (*self.said.names(role), *self.tool.names(role), FILE, RECORD)
            for name in spec.names(role):
                if (
                    name not in said
                    and words(name) not in (role, "id")
                    and name not in spec.names("text" if role == "item" else "labels")
                ):
                    self.notes.append(messages.importing.took(column=name, role=role))
        return spec

    def _named(self, role: str) -> Key:
        """The columns that the user, the tool or a standard name gives a role."""
        if getattr(self.said, role) is not None:
            return self.said.names(role)
        if (own := self.tool.names(role)) and self.taken.isdisjoint(own):
            return own
        if own or (role != "text" and self.tool.item):
            return ()
        name = self.table.named(ROLE_NAMES[role], self.taken | {*self.tool.roles()})
        return (name,) if name and len(self.table.filled[name]) else ()

    def _has_rival_records(self, item: Key) -> bool:
        """Whether records with one id have different texts, as several replies to a prompt do."""
        ids, records = self.sample.codes(item), self.sample.codes([RECORD])
        varies = self.sample.varies
        return bool(item) and any(varies(n, ids) and not varies(n, records) for n in self.prose)

    def _gold_columns(self) -> Key:
        named = (p for p in self.sample.columns.values() if p.named("gold"))
        free = (p.name for p in named if p.name not in self.taken and not p.is_prose)
        return (*self.said.names("gold"), *free)

    def _facts(self) -> ImportSpec:
        """The roles that hold under every reading: the times, the stars and the label sets."""
        table, said, tool = self.table, self.said, self.tool
        taken = self.taken | {*tool.roles()}
        sets = tuple(filter(None, (table.named([name], taken) for name in READY_MADE)))
        seconds = tool.seconds or table.named(_SECONDS_NAMES, taken)
        if not (seconds in self.sample.columns and self.sample.columns[seconds].is_numbers):
            seconds = ""
        time = said.time if said.time is not None else tool.time or table.named(_TIME_NAMES, taken)
        if time and not self._holds_times(time):
            time = ""
        elif time and time not in (said.time, tool.time):
            self.notes.append(messages.importing.took(column=time, role="time of each label"))
        revised = tool.revised if time and time == tool.time else None
        starred = tool.starred if said.gold is None else tool.starred and ""
        fields = {"time": time, "seconds": seconds, "revised": revised, "starred": starred}
        return ImportSpec.of({**fields, "label_sets": sets})

    def _holds_times(self, name: str) -> bool:
        """A column that only its name suggests is given up if it does not. A user's is refused."""
        table = self.table if self.said.time else self.sample.table
        try:
            unread = read_times(table.filled[name].rename(name), self.said.dates).isna()
        except Question as question:
            if self.said.time:
                raise
            self.notes.append(messages.importing.no_times(str(question.cause)))
            return False
        if self.said.time and unread.any():
            row = unread.idxmax()
            raise InputError(
                f"Row {table.numbers[row]} has {quoted(table.filled[name][row])} in the column "
                f"{quoted(name)}, which is no date. Write times as 2026-01-31 14:05."
            )
        return bool(unread.mean() <= 0.1)

    def _prose(self, columns: Sequence[Profile]) -> list[Profile]:
        """Those that could be texts. Remarks and answers in words are none."""
        columns = [p for p in columns if p.is_prose and p.name not in self.tool.names("labels")]
        fullest = max((len(p.filled) for p in columns), default=0)
        classes = self._classes()
        columns = [p for p in columns if 2 * len(p.filled) >= fullest and not p.fits(classes)]
        columns = [p for p in columns if not (is_label(p) or p.named("who"))]
        if FILE not in self.table:
            columns = [p for p in columns if 2 * len(p.filled) >= len(self.table)]
        return narrowed(columns, lambda p: not p.named("remark"))

    def _classes(self) -> set[str]:
        gold = self.table.named(ROLE_NAMES["gold"]) if self.said.gold is None else ""
        sure = [gold, *self.base.names("gold", "label_sets")]
        known = {v for n in sure if n in self.sample.columns for v in self.sample.columns[n].values}
        known |= {*map(key, (*self.said.names("classes"), *self.known_classes))}
        return known | {*map(key, self.said.rename or ())} if known else known

    def _keyings(self) -> Iterator[Reading]:
        """The ways to say which item a row is about, whose it is, and which question it answers."""
        said, who = self.said, self.who
        is_form = who and not (self.id or self.prose) and self.sample.repeats(who) == 0
        if said.columns_are == "items" or len(who) > 1:
            yield self._keyed(Rank.NAMED, self.id, said.names("annotator"))
        elif said.columns_are in ("annotators", *GRIDS) and not said.annotator:
            yield from self._by_item(False)
        elif who and (said.annotator or not is_form):
            is_wide = len(said.names("labels")) > 1 and not (said.annotator or self.table.tool)
            if is_wide and self.id and self.sample.repeats(self.id) == 0:
                yield self._keyed(Rank.NAMED, self.id, ())
            else:
                yield from self._by_annotator(who, Rank.NAMED)
        else:
            yield from self._by_item(said.annotator is None)

    def _keyed(self, rank: Rank, item: Key, who: Key, **more: Any) -> Reading:
        keys = ImportSpec(item=item, annotator=who, question="").but(**more)
        return Reading(rank, keys | self.base.but(item=None, annotator=None))

    def _item_keys(self) -> list[Key]:
        """The columns that could identify an item, the likeliest first. `()` is the text."""
        if self.said.item is not None:
            return [self.said.item]
        free = [p for p in self.free if p.name not in (*self.id, *self.who, FILE, RECORD)]
        free = [
            p for p in free[:200] if not (p.is_prose or p.is_measure or p.joiner or is_label(p))
        ]
        free.sort(key=lambda p: -self.sample.distinct([p.name]))
        ids = [(p.name,) for p in free if p.named("id") and not p.named("who", "bookkeeping")]
        keys = [self.id] if self.id else []
        keys += ids[:4] + ([(RECORD,)] if RECORD in self.table else [])
        if self.prose:
            return [*keys, () if self.text else self.prose]
        return keys or [(p.name,) for p in free[:3] if len(p.counts) >= 5]

    def _columns(self, item: Key, *more: str) -> Key:
        """The columns that a row is keyed by, with the question that the user named."""
        return (*self.said.names("question"), *(item or self.text or self.prose), *more)

    def _is_shared(self, item: Key, share: float = 0.0) -> bool:
        """Whether more than this share of the rows repeat an item."""
        columns = self._columns(item)
        return bool(item or self.prose) and self.sample.repeats(columns) > share * len(self.sample)

    def _has_one_text(self, item: Key) -> bool:
        """Other prose may be the annotators' own, so it may vary where a named field may not."""
        codes = self.sample.codes(item or self.prose)
        same = [name for name in self.prose if not self.sample.varies(name, codes)]
        return not self.prose or (bool(same) and {*_usual(self.prose)} <= {*same})

    def _by_annotator(self, who: Key, rank: Rank) -> Iterator[Reading]:
        """Given the annotator, an item is what they label once."""
        sample, keys = self.sample, self._item_keys() or [()]
        fitting = [
            item
            for item in keys
            if (item or self.prose) and self._has_one_text(item)
            if sample.repeats(self._columns(item, *who)) <= len(sample) / 20
        ]
        shared = [item for item in fitting if self._is_shared(item, 0.2)]
        if self.id or self.said.item is not None:
            first = keys[0]
            if shared and not (self._is_shared(first) or self.table.tool):
                rank = Rank.PLAUSIBLE  # The ids may number the labels.
                yield from self._completed(rank, shared[0], who)
        else:
            first = (shared or fitting or narrowed(keys, self._has_one_text))[0]
            rivals = [item for item in shared if item not in (first, (), self.prose)]
            if any(sample.distinct(item) != sample.distinct(first) for item in rivals):
                rank = Rank.PLAUSIBLE
        yield from self._completed(rank, first, who)
        codes = sample.codes(first or self.prose)
        others = [item for item in fitting if (sample.codes(item or self.prose) != codes).any()]
        others = list(filter(self._is_shared, others))
        yield from (self._keyed(max(rank, Rank.REMOTE), item, who) for item in others[:2])

    def _by_item(self, may_name: bool) -> Iterator[Reading]:
        """Where no column is known to name annotators, the rows of one item may be theirs."""
        said, sample, keys = self.said, self.sample, self._item_keys()
        own = said.item if said.item is not None else self.id
        if FILE in self.table and FILE not in self.taken:
            yield from self._by_file(may_name, keys)
            return
        is_sure = bool(own) and self._is_shared(own)
        repeated = [own] if is_sure else [k for k in keys if self._is_shared(k, 0.2)]
        repeated = [item for item in repeated if is_sure or self._has_one_text(item)]
        rank = Rank.NAMED
        for item in repeated[:2] if is_sure or len(sample) >= ENOUGH / 2 else ():
            is_named = not item or item in (own, self.prose, (RECORD,)) or self._is_id(item[0])
            splitters = self._splitters(self._columns(item)) if may_name else []
            people = [p for p in self.free if may_name and p.named("who") and not p.joiner]
            people = [p for p in people if p.name not in item and not self._shares_classes(p)]
            is_open = may_name and not (people or splitters)
            joint = self._joint_splitters(self._columns(item)) if is_open else ()
            likely = [*people, *splitters, *(sample.columns[name] for name in joint)]
            for column in list(dict.fromkeys(likely))[:2]:
                is_clear = is_named and people == [column] and column in splitters
                if column in people or is_sure or not own:
                    rank = Rank.PLAUSIBLE
                    level = Rank.CLEAR if is_clear else Rank.PLAUSIBLE
                    yield from self._completed(level, item, (column.name,))
            is_copied = is_named and not own and sample.distinct(item or self.prose) >= 3
            if is_sure or rank > Rank.NAMED or (is_copied and self._is_shared(item, 0.4)):
                rank = Rank.PLAUSIBLE
                found = self._completed(Rank.NAMED if is_sure else rank, item or self.prose, ())
                yield from islice(found, 0 if is_sure else 1, None)
            if is_named:
                break
        if not is_sure:
            yield self._keyed(rank, own, ())
        elif said.item is None:
            yield self._keyed(Rank.REMOTE, (), ())

    def _by_file(self, may_name: bool, keys: list[Key]) -> Iterator[Reading]:
        """Files may be annotators, questions, parts of one table, or tables to be joined."""
        sample, files = self.sample, self.sample.codes([FILE])
        item = (narrowed(keys, self._is_shared) or [()])[0]
        item = () if item == self.prose else item
        given = [sample.columns[n] for n in self.said.names("labels") if n in sample.columns]
        classes = [p for p in given or self.free if p.is_classes and p.name not in (FILE, *item)]
        common = [p for p in classes if len({*files[sample.values(p.name).index]}) > 1]
        is_own = len(common) == 1 or any(map(is_label, common)) or bool(self.tool.labels)
        is_shared = self._is_shared(item, 0.1) if item or self.prose else is_own
        by_file = may_name and bool(common) and (is_shared or is_own)
        if may_name and common:
            yield from self._by_annotator((FILE,), Rank.CLEAR if by_file else Rank.REMOTE)
        if not (by_file and is_shared):
            yield self._keyed(Rank.REMOTE if by_file else Rank.CLEAR, item, ())
        if common and is_shared and self.said.question is None:
            yield self._keyed(Rank.PLAUSIBLE, item, (), question=FILE)

    def _completed(self, rank: Rank, item: Key, who: Key) -> Iterator[Reading]:
        """These keys, and where rows still repeat, whatever else could tell those rows apart."""
        said, sample, columns = self.said, self.sample, self._columns(item, *who)
        yield self._keyed(rank, item, who)
        if len(columns) == len(said.names("question")) + len(who):
            return
        many = sample.repeats(columns) > (len(sample) / 50 if who else 0)
        splitters = self._splitters(columns) if many else []
        items = sample.codes(self._columns(item))
        asked = [p for p in self.free if p.named("question") and p.is_classes and who]
        asked = [p for p in asked if p.name not in columns and sample.varies(p.name, items)]
        open_rank, whole = max(rank, Rank.PLAUSIBLE), item or self.prose
        for column in list(dict.fromkeys([*asked, *splitters]))[:2]:
            if said.question is None and len(column.counts) <= LIMITS["questions"]:
                level = max(rank, Rank.CLEAR) if column.named("question") else open_rank
                yield self._keyed(level, item, who, question=column.name)
            if said.item is None and column in splitters:
                yield self._keyed(open_rank, (*whole, column.name), who)
        if not many:
            return
        if said.item is None and not splitters and (more := self._joint_splitters(columns)):
            yield self._keyed(open_rank, (*whole, *more), who)
        if said.columns_are is None and who:
            yield self._keyed(Rank.REMOTE, item, who, columns_are="slots", cells_hold="labels")
        if said.columns_are is None and not said.annotator and rank < Rank.REMOTE:
            level = Rank.REMOTE if who or splitters else Rank.PLAUSIBLE
            yield self._keyed(level, whole, (), columns_are="slots")

    def _is_id(self, name: str) -> bool:
        return self.sample.columns[name].named("id")

    def _shares_classes(self, column: Profile) -> bool:
        others = (p for p in self.free[:100] if p is not column and not p.is_numbers)
        return any(column.fits(p.values) for p in others) or column.fits(self._classes())

    def _facets(self, columns: Key) -> list[Profile]:
        """The columns that could key a row beside these. The answer is none of them."""
        free = [p for p in self.free[:100] if p.name not in (*columns, *self.tool.names("labels"))]
        classes = [p for p in free if p.is_classes and not p.named("who", "id", "question")]
        answers = [p for p in classes if p.named("label")] or classes[-1:]
        if self.said.labels or self.tool.labels:
            answers = []
        most = 0.7 * len(self.sample)
        free = [p for p in free if p not in answers and not (p.is_measure or is_label(p))]
        return [p for p in free if 1 < self.sample.distinct([p.name]) <= most]

    def _splitters(self, columns: Key) -> list[Profile]:
        """The columns that each tell nearly all of the repeated rows apart."""
        repeats = self.sample.repeats(columns)
        left = {p: self.sample.repeats((p.name, *columns)) for p in self._facets(columns)}
        found = [p for p in left if left[p] <= repeats / 5]
        return sorted(found, key=lambda p: (p.named("bookkeeping"), left[p], -len(p.counts)))

    def _joint_splitters(self, columns: Key) -> Key:
        """Up to four columns that do so together, in the table's order."""
        facets = [p.name for p in self._facets(columns)]
        chosen: list[str] = []
        enough = self.sample.repeats(columns) / 20
        while facets and len(chosen) < 4 and self.sample.repeats((*chosen, *columns)) > enough:
            chosen.append(min(facets, key=lambda n: self.sample.repeats((n, *chosen, *columns))))
            facets.remove(chosen[-1])
        is_enough = self.sample.repeats((*chosen, *columns)) <= 4 * enough
        return tuple(name for name in self.table if name in chosen) if is_enough else ()

    def _layouts(self, keys: Reading) -> Iterator[Reading]:
        spec = keys.spec
        items = pd.factorize(item_codes(self.sample.table, spec.but(text=self.prose)))[0]
        items = pd.factorize(items * len(items) + self.sample.codes(spec.names("question")))[0]
        free = [p for p in self.free if p.name not in (*spec.names(*_KEYS), FILE, RECORD)]
        for rank, layout, notes in Layouts(
            self.sample, spec, items, free, self._classes()
        ).readings():
            yield Reading(max(rank, keys.rank), layout, notes)

    def _trial(self, spec: ImportSpec) -> list[Dataset] | InputError:
        if (name := spec.model_dump_json()) not in self._tried:
            # Neither the spelling of true nor that of no label may make a reading look random.
            rename = BOOLEANS | dict.fromkeys(BLANKS, "") | (spec.rename or {})
            whole = spec.but(text=self._texts(spec)[0], classes=None, ordered=None, rename=rename)
            try:
                self._tried[name] = apply.outline(self.sample.table, whole.but(gold=()))
            except InputError as error:
                self._tried[name] = error
        return self._tried[name]

    def _doubt(self, reading: Reading) -> str:
        if isinstance(outcome := self._trial(reading.spec), InputError):
            return "" if isinstance(outcome, Question) else outcome.args[0]
        is_named = reading.rank == Rank.NAMED or self.said.labels or self.said.columns_are
        return doubts.about_reading(outcome, reading.spec, bool(is_named))

    def _choose(self, by_keys: list[list[Reading]]) -> Reading:
        """The one clear reading. A question offers each layout under the likeliest keys, and the
        likeliest layout under the other keys."""
        readings = [reading for some in by_keys for reading in some]
        if not readings:
            raise InputError(messages.importing.no_labels(list(self.table)[:9]))
        is_settled = self.said.columns_are or self.said.cells_hold
        best = max(Rank.CLEAR, min(r.rank for r in readings)) if is_settled else Rank.CLEAR
        leading = [reading for reading in readings if reading.rank <= best]
        clear = leading if len(readings) == 1 else [r for r in leading if not self._doubt(r)]
        if len(clear) == 1:
            return clear[0]

        def likelihood(reading: Reading) -> tuple[bool, Rank]:
            return bool(self._doubt(reading)), reading.rank

        first, *others = sorted(by_keys[:_MOST_CHOICES], key=lambda some: likelihood(some[0]))
        offered = [
            reading
            for reading in (*first[:_MOST_CHOICES], *(some[0] for some in others))
            if likelihood(reading) != (True, Rank.REMOTE)
            if type(self._trial(reading.spec)) is not InputError
        ]
        if offered in ([], leading[:1]):
            return readings[0]  # With no other way to go, its doubt becomes a note or an error.
        offered = sorted(offered, key=likelihood)[:_MOST_CHOICES]
        cause = (leading and self._doubt(leading[0])) or "The table can be read in several ways."
        raise Question(cause, [self._choice(r, readings, r in first) for r in offered])

    def _choice(self, reading: Reading, among: list[Reading], has_layout: bool) -> Choice:
        """Its options are those that tell it from the others. Many label columns go unlisted."""
        spec, others = reading.spec.options(), [r.spec.options() for r in among if r is not reading]
        has_layout |= spec["columns_are"] == "slots"
        options = {
            name: spec[name]
            for name in (*_KEYS, *((*LAYOUT_FIELDS[2:], "voters") if has_layout else ()))
            if name in spec and getattr(self.said, name) is None
            if spec[name] not in ([], "", "label") or any(o.get(name) != spec[name] for o in others)
        }
        if not (options or has_layout):
            return self._choice(reading, among, True)
        rest = {name: value for name, value in options.items() if name != "labels"}
        if len(spec["labels"]) > 12 and not any(rest.items() <= o.items() for o in others):
            options = rest
        described = {name: spec[name] for name in (*_KEYS, "labels", "columns_are", "cells_hold")}
        return Choice(messages.importing.reading(**described), options)

    def _texts(self, spec: ImportSpec) -> list[Key]:
        """The sets of columns that could be an item's texts, the likeliest first."""
        if spec.text is not None or (self.tool.text and self.text):
            return [self.text if spec.text is None else spec.text]
        sample, taken = self.sample, {*spec.but(item=None).roles()}
        if spec.item and spec.item == self.prose:
            return [self.prose]
        items = item_codes(sample.table, spec.but(text=self.prose))
        free = [p for p in self.free if p.name not in taken and p.is_wordy]
        free = [p for p in free if not sample.varies(p.name, items)]
        own = [
            p for p in free if not p.named("bookkeeping", "id") and p.name not in spec.names("item")
        ]
        own = [p for p in own if sample.values(p.name).nunique() == len({*items}) < len(items)]
        names = tuple(p.name for p in self._prose(free) or own[:1])
        usual = _usual(names)
        if self.text:
            return [tuple(name for name in self.table if name in (*self.text, *usual))]
        if len(names) < 2 or usual == names:
            return [names]
        return list(dict.fromkeys([usual or names, names, *((name,) for name in names[:4])]))

    def _ids(self, spec: ImportSpec) -> list[Key]:
        """Where items go by row or text: the columns that could be the user's ids, then none."""
        item = spec.item or ()
        is_numbered = item in ((), self.prose, (RECORD,)) and spec.columns_are != "items"
        if self.said.item is not None or not is_numbered:
            return [item]
        sample, taken, found = self.sample, {*spec.roles(), *self.prose, FILE, RECORD}, []
        items = item_codes(sample.table, spec.but(text=self.prose))
        for p in (p for p in self.free[:100] if p.name not in taken):
            is_code = len({len(cell) for cell in p.cells}) == 1 or not p.is_numbers
            if p.is_wordy or p.is_measure or p.joiner or p.named("bookkeeping", "who"):
                continue
            if len(p.filled) < len(self.table) or sample.distinct([p.name]) != len({*items}):
                continue
            is_likely = p.named("id") or (is_code and len(p.cells) >= 8 and not p.is_counter)
            if is_likely and not sample.varies(p.name, items):
                found.append(p)
        if len(named := [p for p in found if p.named("id")]) == 1:
            return [(named[0].name,)]
        return [*((p.name,) for p in (named or found)[:3]), item]

    def _with_texts_and_ids(self, spec: ImportSpec) -> ImportSpec:
        """Both are asked in one question, so that few files need more than two."""
        texts, ids = self._texts(spec), self._ids(spec)
        if len(texts) == len(ids) == 1:
            return spec.but(text=texts[0], item=ids[0])
        pairs = [(text, item) for item in ids for text in texts]
        pairs = [pair for pair in pairs if pair[0] == texts[0] or pair[1] == ids[0]]
        choices = []
        for text, item in pairs:
            options = {"text": [*text]} if len(texts) > 1 else {}
            options |= {"item": [*item]} if len(ids) > 1 else {}
            choices.append(Choice(messages.importing.texts_and_ids(**options), options))
        fields = dict.fromkeys(name for text in texts for name in text if len(texts) > 1)
        ids_in_doubt = [item[0] for item in ids[:-1]]
        raise Question(
            messages.importing.texts_in_doubt(texts=[*fields], ids=ids_in_doubt), choices
        )

    def _with_gold(self, spec: ImportSpec) -> ImportSpec:
        """A column is gold by its name. A tool's test questions and stars are no random sample."""
        columns = self.sample.columns
        if spec.gold is None:
            questions = list(questions_in(spec))
            gold = [name for q in questions if (name := gold_of(q, self.golds))]
            if len(questions) < 2 and not gold:
                classes = {
                    v for n in spec.names("labels") if n in columns for v in columns[n].values
                }
                alike = [n for n in self.golds if columns[n].fits(classes) and not self.tool.gold]
                own = self.table.named(ROLE_NAMES["gold"], self.said.roles().keys() | self.unused)
                gold = [name for name in [own, *alike] if name][:1]
            spec = spec.but(gold=tuple(gold))
            people = [n for n in (*spec.names("annotator"), FILE) if n in columns]
            names = (key(cell) for name in people for cell in columns[name].cells)
            by = next((n for n in names if words(n) in ROLE_NAMES["gold"]), None)
            spec = spec.but(gold_by=by if spec.gold_by is None else spec.gold_by)
        is_control = spec.starred or {*spec.names("gold")} & {*self.tool.names("gold")}
        if is_control and spec.gold_is is None:
            self.notes.append(messages.importing.control_questions())
            return spec.but(gold_is="targeted")
        return spec
