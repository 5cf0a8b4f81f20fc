"""`ImportSpec`: how a table's cells become items, annotators and labels, and how to ask for it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ValidationError

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.messages.importing import Outcome
from noisyag_core.results import plain as as_plain
from noisyag_core.wording import quoted

FILE = "(file)"
"""Where several files or sheets are read together, the column that says which one a row is from."""

RECORD = "(record)"
"""Where a record lists its annotations, each is a row, and this column numbers the records."""

POSITION = "(position)"
"""As the annotator, this says that a vote's place in its list tells whose it is."""

ALL_SHEETS = "(all)"
GRIDS = ("annotator-question", "question-annotator")
COLUMN_FIELDS = (
    *("labels", "gold", "label_sets", "text", "annotator", "item"),
    *("question", "time", "revised", "seconds", "starred"),
)
READING_FIELDS = (
    *("sheet", "header", "header_rows", "skip_rows"),
    *("separator", "quote", "stray_quotes", "encoding", "numbered_items", "plain", "split"),
)
LAYOUT_FIELDS = ("annotator", "question", "labels", "columns_are", "cells_hold", "joined_by")
_LAYOUTS = {
    "wide": {"columns_are": "annotators"},
    "one-hot": {"columns_are": "classes", "cells_hold": "label"},
    "counts": {"columns_are": "classes", "cells_hold": "count"},
    **{grid: {"columns_are": grid} for grid in GRIDS},
}


def _several(value: Any) -> Any:
    """Turn one name into a list of one, and "" into an empty list."""
    values = [value] if isinstance(value, str | int | float) else value
    return tuple(str(each) for each in values if each != "") if isinstance(values, list) else value


def _numbers(value: Any) -> Any:
    return _several(value.replace(",", " ").split() if isinstance(value, str) else value)


def _new_names(pairs: Any) -> Any:
    if not isinstance(pairs, dict):
        return pairs
    return {str(old): "" if new is None else str(new) for old, new in pairs.items()}


Names = Annotated[tuple[str, ...], BeforeValidator(_several)]
RowNumbers = Annotated[tuple[int, ...], BeforeValidator(_numbers)]
NewNames = Annotated[dict[str, str], BeforeValidator(_new_names)]


class ImportSpec(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """A reading of a table. `None` leaves a field to be inferred, and "" says that there is none.

    A label's annotator is in the column `annotator`, or else in its column's name where
    `columns_are` says so. Otherwise nobody is named, and an item's labels are unnamed votes.

    Attributes:
        sheet: Which table of the file: a workbook's sheet, or a list in a JSON file.
        header: Whether the first row names the columns. If not, they are `column 1` and so on.
        header_rows: The numbers of the rows that together name the columns.
        separator, quote, encoding: Those of a text file.
        stray_quotes: Whether a quote that would join several whole rows is part of a text.
        plain: Whether to ignore the conventions of the labelling tool that wrote the file.
        split: The column that says whether a row is for training, development or testing.
        skip_rows: The numbers of the rows that are no data.
        numbered_items: Whether the numbered columns of an MTurk row are so many items.
        item: The columns that identify an item. With none, it is its row, or else its text.
        text: The columns of an item's texts.
        annotator: The column of the annotators, or one beside each of `labels`.
        question: The column that says which question a row answers.
        labels: The columns that hold the answers.
        columns_are: What the names of those columns stand for. Those of `slots` stand for nothing.
        cells_hold: A `label` (under a class, its mark), several `labels` that all apply, several
            people's `votes` (under a class, their names), `lists` of labels from several people,
            a `count` of votes, or a `mark` for yes, with a blank for no.
        joined_by: What joins several labels or votes in a cell that is no list.
        voters: For counts of yes votes, and for shares: how many voted, or the column of that.
        gold: The column of the true labels, or one for each question, named after it.
        gold_by: The annotator, or the file, whose labels are gold.
        starred: The column that is filled where a row's label is gold.
        label_sets: The columns that are ready-made label sets.
        time, revised, seconds: The columns of when a label was given, last changed, and took.
        dates: How to read 01/02/2026.
        missing: More spellings of no label.
        rename, rename_annotators: New names by old ones. An empty one leaves those labels out.
        classes, ordered: The classes in their order, and whether they are a scale.
        class_shares: The true shares of the classes, or `equal`, where they are known.
        known_labels: Those of multi-label data so far, which an update answers too.
        models: The annotators that are models, not people.
        gold_is: How the items with gold were chosen.
        weights: Where they are a stratified sample, the column of their sampling weights.
        held_out_is_gold: Whether the labels of the dev and test files are right.
    """

    sheet: str | None = None
    header: bool | None = None
    header_rows: RowNumbers | None = None
    separator: str | None = None
    quote: str | None = None
    stray_quotes: bool | None = None
    encoding: str | None = None
    plain: bool | None = None
    split: str | None = None
    skip_rows: RowNumbers | None = None
    numbered_items: bool | None = None
    item: Names | None = None
    text: Names | None = None
    annotator: Names | None = None
    question: str | None = None
    labels: Names | None = None
    columns_are: (
        Literal["annotators", "questions", "classes", "slots", "items"]
        | Literal["annotator-question", "question-annotator"]
        | None
    ) = None
    cells_hold: Literal["label", "labels", "votes", "lists", "count", "mark"] | None = None
    joined_by: str | None = None
    voters: str | None = None
    gold: Names | None = None
    gold_by: str | None = None
    starred: str | None = None
    label_sets: Names | None = None
    time: str | None = None
    revised: str | None = None
    seconds: str | None = None
    dates: Literal["day-first", "month-first"] | None = None
    missing: Names | None = None
    rename: NewNames | None = None
    rename_annotators: NewNames | None = None
    classes: Names | None = None
    ordered: bool | None = None
    class_shares: str | dict[str, float] | None = None
    known_labels: Names | None = None
    models: Names | None = None
    gold_is: Literal["random", "targeted"] | None = None
    weights: str | None = None
    held_out_is_gold: bool | None = None

    @property
    def has_votes(self) -> bool:
        """Whether a cell holds the answers of several people."""
        return self.cells_hold in ("votes", "lists")

    @property
    def is_multi_label(self) -> bool:
        """Whether one person's answer may be several labels."""
        return self.cells_hold in ("labels", "lists")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Return the spec that some options give. They are its fields, or shorthands for them."""
        options = {name: value for name, value in given.items() if value is not None}
        base = options.pop("spec", {})
        base = _loaded(Path(base)) if isinstance(base, str | PathLike) else dict(base)
        base = {name: value for name, value in as_plain(base).items() if value is not None}
        options = base | _expanded(as_plain(options))
        try:
            return cls(**options)
        except ValidationError as error:
            first = error.errors()[0]
            problem = messages.importing.bad_option(str(first["loc"][0]), first["msg"])
            raise InputError(problem) from error

    def options(self) -> dict[str, Any]:
        """Return the fields that are set, in JSON's types."""
        return self.model_dump(mode="json", exclude_none=True)

    def as_json(self) -> str:
        return json.dumps(self.options(), indent=2, ensure_ascii=False) + "\n"

    def save(self, path: str | PathLike[str]) -> None:
        self.check_destination(Path(path))
        Path(path).write_text(self.as_json(), "utf-8")

    @classmethod
    def check_destination(cls, path: Path) -> None:
        """Refuse to overwrite any file but an earlier spec, such as the labels themselves."""
        try:
            cls.of({"spec": path if path.exists() else None})
        except InputError as error:
            raise InputError(f"{path} exists, and is no spec. Name another file.") from error

    def but(self, **changes: Any) -> Self:
        """Return this spec with some fields changed."""
        return self.model_copy(update=changes)

    def only(self, *fields: str) -> Self:
        """Return a spec with just these of its fields."""
        return type(self)().but(**{name: getattr(self, name) for name in fields})

    def __or__(self, other: "ImportSpec") -> Self:
        """Return this spec, overruled by every field that the other sets."""
        return self.but(**{name: value for name, value in other if value is not None})

    def names(self, *fields: str) -> tuple[str, ...]:
        """Return the names in these fields, whether each takes one or several."""
        values = (getattr(self, name) or () for name in fields)
        return tuple(n for value in values for n in ([value] if isinstance(value, str) else value))

    def roles(self) -> dict[str, str]:
        """Return, for each column that the spec names, the field that names it."""
        return {name: role for role in reversed(COLUMN_FIELDS) for name in self.names(role)}


def _loaded(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text("utf-8-sig")))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} holds no import spec ({error}). Give a saved one.") from error


def _expanded(options: dict[str, Any]) -> dict[str, Any]:
    """Replace the shorthands `label`, `layout` and `multi_label` with the fields that they set."""
    label, layout, joiner = (options.pop(name, None) for name in ("label", "layout", "multi_label"))
    if label and options.get("labels"):
        raise InputError(messages.importing.label_and_labels())
    if layout is not None and layout not in _LAYOUTS:
        problem = f"{quoted(layout)} is none of {', '.join(_LAYOUTS)}"
        raise InputError(messages.importing.bad_option(option="layout", problem=problem))
    fields = {} if layout == "wide" and options.get("annotator") else _LAYOUTS.get(layout, {})
    if joiner is not None:
        fields = fields | {"cells_hold": "labels" if joiner else "label", "joined_by": joiner}
    return fields | options | ({"labels": [label]} if label else {})


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The role of each column. `None` leaves a role to be found, and "" says that none has it.

    A wide table has a column for each annotator, listed in `labels`. A long table has a row for
    each label, with the columns `annotator` and `label`. With `annotator`, each of `labels` is
    a question. `text` and `item` may each list several columns.
    """

    text: str | Sequence[str] | None = None
    gold: str | None = None
    item: str | Sequence[str] | None = None
    labels: Sequence[str] | None = None
    annotator: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Choice:
    """One answer to a `Question`.

    Attributes:
        about: Its title, which says how it differs from the other choices.
        options: The fields of the spec that it sets, as `add_dataset` takes them.
        outcome: What it gives, with the likeliest answer to any further question.
    """

    about: str
    options: Mapping[str, Any]
    outcome: Outcome | None = None


class Question(InputError):
    """The data can be read in several ways.

    Attributes:
        choices: The ways, the likeliest first.
        start: Where no choice is right, the columns' roles under the first, to be changed.
    """

    def __init__(
        self, cause: str, choices: Sequence[Choice], start: Mapping[str, Any] | None = None
    ) -> None:
        offered = [(each.about, each.options, each.outcome) for each in choices]
        super().__init__(messages.importing.question(cause, choices=offered))
        self.cause, self.choices, self.start = cause, choices, start
