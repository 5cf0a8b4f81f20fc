"""The flags that say how to read a file, which `data add` and `data update` share."""

import csv
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

from noisyag_core.errors import InputError
from noisyag_core.views.cli import options
from noisyag_core.wording import quoted

Files = Annotated[
    list[str],
    Argument(
        metavar="FILE...",
        help="A file, one for each annotator, a zip, or a Hugging Face dataset's id or folder.",
    ),
]
Dev = Annotated[str | None, Option(metavar="FILE", help="Development texts with gold.")]
Test = Annotated[str | None, Option(metavar="FILE", help="Test texts with gold.")]


def _flag(metavar: str, about: str, kind: Any = str) -> Any:
    return Annotated[kind | None, Option(metavar=metavar, help=about)]


_FLAGS = {
    "text": _flag("COL", "The column of the texts."),
    "gold": _flag("COL", "The column of the true labels."),
    "labels": _flag("COL,COL", "A wide file's annotators, or a long file's questions."),
    "item": _flag("COL", 'The column of the items\' ids. With "", items go by text or row.'),
    "annotator": _flag("COL", "The column of a long file's annotators."),
    "label": _flag("COL", "The column of a long file's labels."),
    "layout": _flag("KIND", "wide, one-hot, counts, annotator-question or question-annotator."),
    "question": _flag("COL", "The column that says which question a row answers."),
    "multi_label": _flag("SEP", "What joins several labels. Each becomes a yes-or-no question."),
    "time": _flag("COL", "The column that says when each label was given."),
    "dates": _flag("ORDER", "day-first or month-first, for dates such as 01/02/2026."),
    "missing": _flag("A,B", "More spellings of no label."),
    "rename": _flag("OLD=NEW", "Rename a class, or merge it into another. Repeatable.", list[str]),
    "classes": _flag("A,B,C", "The classes in their order, used or not."),
    "ordered": Annotated[
        bool | None, Option("--ordered/--unordered", help="Whether the classes are a scale.")
    ],
    "rename_annotators": _flag(
        "OLD=NEW", "Rename or merge an annotator. OLD= leaves one out. Repeatable.", list[str]
    ),
    "models": _flag("A,B", "The annotators that are models, not people."),
    "gold_is": _flag("HOW", "How the items with gold were chosen: random (default) or targeted."),
    "separator": _flag("C", "The separator of a CSV file, where it cannot be told."),
    "encoding": options.Encoding,
    "sheet": options.Sheet,
}


def with_import_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags to a command. Its parameter `given` gets those that were typed, as options."""

    @wraps(command)
    def run(**values: Any) -> None:
        typed = {name: values.pop(name) for name in _FLAGS}
        command(**values, given={k: _parsed(k, v) for k, v in typed.items() if v is not None})

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "given"]
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _FLAGS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in (*own, *flags)}
    return run


def _parsed(name: str, value: Any) -> Any:
    if name in ("labels", "missing", "classes", "models"):
        entries = next(csv.reader([" ".join(value.split())], skipinitialspace=True))
        whole = [value] if name == "missing" and len(entries) > 1 and ", " in value else []
        return [entry.strip() for entry in (*entries, *whole) if entry.strip()]
    if name in ("rename", "rename_annotators"):
        if lone := [pair for pair in value if "=" not in pair]:
            raise InputError(f"{quoted(lone[0])} does not give a new name. Write it as OLD=NEW.")
        return dict(pair.rsplit("=", 1) for pair in value)
    return value
