"""From sources to datasets: read the table, infer its spec, apply it, and look at the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.roles import with_shares, with_weights
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing import apply, description, doubts
from noisyag_core.importing.accounting import column_roles
from noisyag_core.importing.clues import Clues, located
from noisyag_core.importing.held_out import held_out_items, read_held_out
from noisyag_core.importing.infer import infer_spec
from noisyag_core.importing.profiles import Sample
from noisyag_core.importing.sources import Source, naming, read_sources
from noisyag_core.importing.spec import (
    COLUMN_FIELDS,
    FILE,
    LAYOUT_FIELDS,
    POSITION,
    READING_FIELDS,
    Choice,
    ImportSpec,
    Question,
)
from noisyag_core.importing.table import RETURNED, ROLE_NAMES, Table
from noisyag_core.messages.importing import Outcome
from noisyag_core.stats.counts import NONE

_TRIED_WHOLE = 200_000
"""Up to this many rows, a choice's outcome is that of the whole table, and then of a sample."""

_HELD = (
    *("models", "ordered", "gold_is", "weights", "class_shares", "held_out_is_gold"),
    *("header_rows", "skip_rows"),
)
"""An update takes these from the dataset, where they may have changed, or from its own file."""

_SEEN_IN_OUTCOME = (*LAYOUT_FIELDS, "item", "voters", "separator")
"""Choices that differ only in these are one, if their outcomes are the same."""


class Importer:
    """Some sources, and what they give under whatever the user says. Nothing here is stored.

    Args:
        held_out: The sources of the `dev` and `test` items.
        earlier: The version that the sources update. Its spec holds as far as it fits them.
        rows: Stops a text file early, for a first look.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        held_out: Mapping[str, Source | None] | None = None,
        earlier: Dataset | None = None,
        rows: int | None = None,
    ) -> None:
        self.sources, self.earlier, self.rows = sources, earlier, rows
        self.held_out = {part: s for part, s in (held_out or {}).items() if s is not None}
        self.stored = ImportSpec.of(earlier.import_options if earlier else {})
        self.stored = self.stored.but(**dict.fromkeys(_HELD))
        if self.held_out or (earlier and earlier.dev.empty and earlier.test.empty):
            self.stored = ImportSpec(split=FILE) | self.stored  # No column is asked about.
        self._read: dict[tuple[Any, ...], tuple[dict[str, Table], Sample, ImportSpec]] = {}

    def datasets(self, name: str, given: Mapping[str, Any]) -> list[Dataset]:
        """Return the dataset, or one for each question. A Question has each choice's outcome."""
        said = ImportSpec.of(given)
        try:
            return self._datasets(name, said)
        except Question as question:
            distinct: dict[str, Choice] = {}
            errors = []
            for choice in question.choices:
                found = self._outcome(said | ImportSpec.of(choice.options))
                if isinstance(found, InputError):
                    errors.append(found)
                else:
                    unseen = {n: v for n, v in choice.options.items() if n not in _SEEN_IN_OUTCOME}
                    distinct.setdefault(repr((found, unseen)), replace(choice, outcome=found))
            if not distinct:
                raise errors[0] from None
            if len(errors) == 1 == len(question.choices) - 1:
                return self.datasets(name, {**given, **distinct.popitem()[1].options})
            raise Question(question.cause, [*distinct.values()], question.start) from None

    def opened(self, said: ImportSpec) -> tuple[dict[str, Table], Sample, ImportSpec]:
        """Return the tables, a sample of the items, and the options that they were read with.

        An update first tries the stored options, with the encoding and the separator left open.
        """
        how = tuple(getattr(said, name) for name in READING_FIELDS)
        if how not in self._read:
            before, now = (spec.only(*READING_FIELDS) for spec in (self.stored, said))
            ways = [before.but(encoding=None, separator=None) | now, before | now, now]
            for way in (ways := list({way.model_dump_json(): way for way in ways}.values())):
                try:
                    tables = read_sources(self.sources, way, self.rows)
                except InputError:
                    if way is ways[-1]:
                        raise
                else:
                    if len(tables["items"].filled) > 1 or way is ways[-1]:
                        break
            table, source = tables["items"], self.sources[0]
            is_one_of_several = self.stored.annotator == (FILE,) and FILE not in table
            if is_one_of_several and not isinstance(source, pd.DataFrame):
                table = table.having({FILE: pd.Series(Path(source).stem, range(len(table)))})
            self._read[how] = {**tables, "items": table}, Sample(table), way
        return self._read[how]

    def spec(self, said: ImportSpec) -> tuple[ImportSpec, list[str]]:
        """Return the whole spec, and notes on what was inferred."""
        tables, sample, how = self.opened(said)
        table = tables["items"]
        if self.earlier:
            said = _fitted(self.stored, self.earlier, table, sample, located(table, said))
        spec, notes = infer_spec(Clues(table, sample, said, self.earlier))
        return spec.but(**dict.fromkeys(READING_FIELDS)) | how, notes

    def _outcome(self, said: ImportSpec) -> Outcome | InputError:
        """Return what a choice gives with the likeliest answer to any further question, or its
        error.
        """
        try:
            tables, sample, _ = self.opened(said)
            spec, _ = self.spec(said)
            table = tables["items"] if len(tables["items"]) <= _TRIED_WHOLE else sample.table
            self._held_out(tables, spec, [])
            datasets = apply.outline(table, spec)
            if rename := doubts.same_classes(datasets, spec):
                datasets = apply.outline(table, spec.but(rename=rename))
        except Question as further:
            settled = said | ImportSpec.of(further.choices[0].options)
            return further if settled == said else self._outcome(settled)
        except InputError as error:
            return error
        is_part = self.rows or table is not tables["items"]
        return description.outcome(datasets, len(table) if is_part else None)

    def _datasets(self, name: str, said: ImportSpec) -> list[Dataset]:
        tables, earlier = self.opened(said)[0], self.earlier
        table, (spec, notes) = tables["items"], self.spec(said)
        held_out, is_gold = self._held_out(tables, spec, notes)
        found = spec.but(models=(*spec.names("models"), *earlier.models)) if earlier else spec
        datasets = apply.datasets_from(table, found, name, held_out)
        if rename := doubts.same_classes(datasets, spec):
            return self._datasets(name, said.but(rename=rename))
        if not earlier and not (datasets := [each for each in datasets if each.classes]):
            raise InputError(messages.importing.no_labels(list(table), spec.names("text")))
        people = {
            who: None for each in (*datasets, *filter(None, [earlier])) for who in each.annotators
        }
        if unknown := [who for who in spec.names("models") if key(who) not in map(key, people)]:
            raise InputError(
                messages.importing.no_model(name=unknown[0], annotators=[*people][:21])
            )
        columns, left_out = column_roles(table, spec)
        notes += left_out
        weights = spec.weights or (earlier.weights if earlier else "")
        datasets = [
            replace(
                with_weights(dataset, weights if (dataset.gold != NONE).any() else ""),
                notes=(*table.notes, *notes, *dataset.notes, *doubts.notes_on(dataset, spec)),
                columns=columns,
                import_options={**spec.options(), **dataset.import_options},
                held_out_is_gold=is_gold,
            )
            for dataset in datasets
        ]
        return [with_shares(dataset, spec.class_shares or "none") for dataset in datasets]

    def _held_out(
        self, tables: Mapping[str, Table], spec: ImportSpec, notes: list[str]
    ) -> tuple[dict[str, pd.DataFrame], bool]:
        """Return the dev and test items, and whether the user or a name calls them gold."""
        parts, are_gold = {}, []
        for part in ("dev", "test"):
            with naming(f"the {part} data"):
                if part in self.held_out:
                    rows, is_gold = read_held_out(self.held_out[part], spec)
                elif part in tables:
                    rows, is_gold = held_out_items(tables[part], spec)
                else:
                    continue
            if (rows["gold"] == "").all():
                notes.append(messages.importing.dropped(len(rows), f"unlabelled {part} item"))
            else:
                parts[part] = rows
                are_gold.append(is_gold)
        if spec.held_out_is_gold is None and not all(are_gold):
            notes.append(messages.importing.held_out_is_no_gold())
        return parts, all(are_gold) if spec.held_out_is_gold is None else spec.held_out_is_gold


def _fitted(
    stored: ImportSpec, earlier: Dataset, table: Table, sample: Sample, said: ImportSpec
) -> ImportSpec:
    """Return an earlier spec without what this table rules out, and with its new label columns."""
    fields: dict[str, Any] = dict.fromkeys(COLUMN_FIELDS)
    for role in COLUMN_FIELDS:
        names = [table.named([name], said.roles()) for name in stored.names(role)]
        names = [POSITION] if stored.names(role) == (POSITION,) else names
        if any(names) and (role == "labels" or all(names)):
            is_one = isinstance(getattr(stored, role), str)
            fields[role] = names[0] if is_one else tuple(filter(None, names))
    who = table.named(ROLE_NAMES["annotator"], earlier.columns) or (
        table.tool and table.tool.annotator
    )
    is_lost = any(stored.names(role) and not fields[role] for role in ("annotator", "question"))
    is_named = who and not ({*stored.names("annotator")} & {*table} - {FILE})
    if said.columns_are or said.annotator or is_lost or is_named or not fields["labels"]:
        fields |= dict.fromkeys({*LAYOUT_FIELDS} - {"question"})
        if stored.cells_hold in ("labels", "mark"):
            fields |= {"cells_hold": stored.cells_hold, "joined_by": stored.joined_by}
    else:
        fields["annotator"] = fields["annotator"] or stored.annotator
        known = [sample.columns[name] for name in fields["labels"] if name in sample.columns]
        classes = {value for column in known for value in column.values}
        old = {*earlier.slices, *earlier.annotation_slices, *table.aside, "original", "checked"}
        old |= {*stored.but(**fields).roles(), *said.roles(), RETURNED, FILE}
        if stored.columns_are != "questions" or len(stored.names("labels")) > 1:
            fresh = (p for name, p in sample.columns.items() if name not in old)
            fields["labels"] += tuple(
                p.name
                for p in fresh
                if p.fits(classes) and not p.named("gold", "bookkeeping", "id")
            )
    if RETURNED in table and len(table.filled[RETURNED]) == len(table) and earlier.text_names:
        fields["text"] = ()  # A tool may have shown the texts as one.
    return stored.but(**fields) | said
