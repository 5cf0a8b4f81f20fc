"""The flags that say how to read a file, and the questions that settle them."""

import csv
import inspect
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.console import Console
from rich.prompt import IntPrompt
from typer import Argument, Exit, Option

from noisyag_core.errors import InputError
from noisyag_core.messages.importing import flags, outcome, spelled
from noisyag_core.notes import said
from noisyag_core.views.cli import options
from noisyag_core.views.cli.output import emit, printable, table
from noisyag_core.wording import quoted, shortened

if TYPE_CHECKING:
    from noisyag_core.data.dataset import Dataset
    from noisyag_core.importing.spec import Question

Files = Annotated[
    list[str], Argument(metavar="FILE...", help="Files, a folder, a zip or a Hugging Face id.")
]
Dev = Annotated[str | None, Option(metavar="FILE", help="Labelled development texts.")]
Test = Annotated[str | None, Option(metavar="FILE", help="Labelled test texts.")]
Repeatable = list[str]


def _flag(metavar: str, about: str, kind: Any = str) -> Any:
    return Annotated[kind | None, Option(metavar=metavar, help=about)]


def _switch(about: str, *names: str) -> Any:
    return Annotated[bool | None, Option(*names, help=about)]


_FLAGS = {
    "item": _flag("A,B", 'The columns that identify an item. "": its row or text.', Repeatable),
    "text": _flag("A,B", "The columns of an item's texts.", Repeatable),
    "annotator": _flag(
        "COL", 'The column of the annotators, (file) or (position). "": none.', Repeatable
    ),
    "question": _flag("COL", "The column that says which question a row answers, or (file)."),
    "labels": _flag("A,B", "The columns of the labels.", Repeatable),
    "label": _flag("COL", "The only column of labels."),
    "columns_are": _flag(
        "WHAT",
        "What the names of those columns stand for: annotators, questions, classes, items, slots "
        "(nothing), annotator-question or question-annotator.",
    ),
    "cells_hold": _flag(
        "WHAT",
        "label, labels (that all apply), votes, lists (of labels, one for each voter), a count, "
        "or a mark (for yes, with a blank for no).",
    ),
    "joined_by": _flag("SEP", "What joins several labels or votes in a cell."),
    "voters": _flag("N", "For shares and counts of yes votes: how many voted, or its column."),
    "layout": _flag("KIND", "Short for those: wide, one-hot, counts, or either two-part name."),
    "multi_label": _flag("SEP", "Short for --cells-hold labels --joined-by SEP."),
    "gold": _flag("COL", "The column of the true labels, or one for each question.", Repeatable),
    "gold_by": _flag("NAME", "The annotator, or the file, whose labels are gold."),
    "gold_is": _flag(
        "HOW",
        "random, if the items with gold are a random sample: only then do they stand for the "
        "others. Or targeted.",
    ),
    "weights": _flag("COL", "If they are a stratified sample, the column of their weights."),
    "held_out_is_gold": _switch("Whether the labels of the dev and test files are right."),
    "missing": _flag("A,B", "More spellings of no label."),
    "rename": _flag("OLD=NEW", "Rename a class, or merge it into another.", Repeatable),
    "classes": _flag("A,B,C", "The classes in their order, used or not."),
    "ordered": _switch("Whether the classes are a scale.", "--ordered/--unordered"),
    "class_shares": _flag("SHARES", "The true shares of the classes: equal, or A=0.7,B=0.3."),
    "rename_annotators": _flag("OLD=NEW", "Rename or merge one. OLD= leaves one out.", Repeatable),
    "models": _flag("A,B", "The annotators that are models, not people."),
    "time": _flag("COL", "The column that says when each label was given."),
    "dates": _flag("ORDER", "day-first or month-first, for dates such as 01/02/2026."),
    "sheet": _flag("NAME", "A workbook's sheet or a JSON file's list, or (all)."),
    "header": _switch("Whether the first row names the columns."),
    "header_rows": _flag("1,2", "The rows that together name the columns."),
    "skip_rows": _flag("2,9", 'The rows that are no data. "": keep every row.'),
    "numbered_items": _switch("Whether an MTurk row's numbered columns are so many items."),
    "separator": _flag("C", "The separator of a CSV file."),
    "quote": _flag("C", "The character that a CSV file puts around a text."),
    "stray_quotes": _switch("Whether a quote that would join whole rows is part of a text."),
    "plain": _switch("Whether to ignore the conventions of the tool that wrote the file."),
    "split": _flag("COL", 'The column that says train, dev or test, or (file). "": none.'),
    "encoding": options.Encoding,
    "spec": _flag("FILE", "A saved spec. Other flags change its fields.", Path),
    "save_spec": _flag("FILE", "Write the whole spec as JSON.", Path),
}


def with_import_flags(command: Callable[..., Sequence["Dataset"]]) -> Callable[..., None]:
    """Add the flags to a command, which gets them as `given` and returns the datasets.

    Where it raises a Question, a person at a terminal answers, and it runs again.
    """

    @wraps(command)
    def run(**values: Any) -> None:
        from noisyag_core.importing.spec import ImportSpec, Question

        typed = {name: values.pop(name) for name in _FLAGS}
        given = {name: _parsed(name, value) for name, value in typed.items() if value is not None}
        if path := given.pop("save_spec", None):
            ImportSpec.check_destination(path)
        while True:
            try:
                datasets = command(**values, given=given)
                break
            except Question as question:
                given |= _ask(question, values["json"])
        if path:
            ImportSpec.of(datasets[0].import_options).save(path)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "given"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _FLAGS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
    return run


def _parsed(name: str, value: Any) -> Any:
    if name in ("missing", "classes", "models", "skip_rows"):
        entries = next(csv.reader([" ".join(value.split())], skipinitialspace=True))
        whole = [value] if name == "missing" and len(entries) > 1 and ", " in value else []
        return [entry.strip() for entry in (*entries, *whole) if entry.strip()]
    if name in ("rename", "rename_annotators"):
        if lone := [pair for pair in value if pair and "=" not in pair]:
            raise InputError(f"{quoted(lone[0])} does not give a new name. Write it as OLD=NEW.")
        return dict(pair.rsplit("=", 1) for pair in value if pair)
    return value


def _ask(question: "Question", as_json: bool) -> dict[str, Any]:
    """The options that the user chooses. Where nobody can answer, the command ends."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    console.print(printable(said(question.cause, "terminal")), soft_wrap=True)
    for number, choice in enumerate(question.choices, 1):
        assert choice.outcome
        lines = (choice.about, outcome(choice.outcome), spelled(choice.options, "terminal"))
        console.print(f"\n{number}. " + "\n   ".join(map(printable, lines)), soft_wrap=True)
        if rows := choice.outcome["first_items"][:2]:
            console.print(table([*rows[0]], [map(shortened, row.values()) for row in rows]))
    if question.start:
        start = printable(spelled(question.start, "terminal"))
        console.print(
            f"\nIf none is right, change the columns in these flags:\n   {start}", soft_wrap=True
        )
    if as_json:
        choices = [
            {"flags": flags(each.options), "about": each.about, **(each.outcome or {})}
            for each in question.choices
        ]
        start_flags = flags(question.start) if question.start else None
        emit({"question": question.cause, "choices": choices, "start": start_flags}, as_json)
    if as_json or not (sys.stdin.isatty() and sys.stderr.isatty()):
        console.print("\nNothing was changed. Add the flags of the one that is right.")
        raise Exit(2)
    numbers = [str(number) for number in range(1, len(question.choices) + 1)]
    chosen = IntPrompt.ask("Which", choices=numbers, console=console)
    return dict(question.choices[chosen - 1].options)
