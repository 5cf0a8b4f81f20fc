"""Printing results. Users' text is never read as markup or as a terminal's control codes."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from noisyag_core.results import plain
from noisyag_core.wording import figure, quoted, shortened
from noisyag_core.workspace.jobs.job import State

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LONGEST_CELL, _LONGEST_LIST = 400, 20


def printable(text: str) -> str:
    """The text without what a terminal would obey, such as escapes and changes of direction."""
    return _CONTROL.sub(" ", text)


def cell(value: object) -> str:
    if value is None or isinstance(value, float):
        return figure(value if value == value else None)
    if isinstance(value, list):
        more = f" and {len(value) - _LONGEST_LIST:,} more" if len(value) > _LONGEST_LIST else ""
        return ", ".join(shortened(cell(entry)) for entry in value[:_LONGEST_LIST]) + more
    return printable(f"{value:,}" if type(value) is int else str(value))


def table(header: Sequence[object], rows: Iterable[Iterable[object]]) -> Table:
    result = Table(box=box.SIMPLE_HEAD, show_header=any(header), show_edge=False)
    for name in header:
        result.add_column(shortened(cell(name)), overflow="fold")
    for row in rows:
        result.add_row(
            *(cell(v) if isinstance(v, list) else shortened(cell(v), _LONGEST_CELL) for v in row)
        )
    return result


def frame(content: pd.DataFrame) -> Table:
    return table(content.columns.tolist(), plain(content.astype(object).to_numpy()))


def with_texts(content: pd.DataFrame, text_names: Sequence[str]) -> Table:
    """Return a table of items, with each of their texts shortened and in quotes."""
    return frame(content.assign(**{n: content[n].map(quoted) for n in text_names or ["text"]}))


def facts(content: Mapping[str, Any], *keys: str) -> Table:
    return table(["", ""], [(key.replace("_", " "), content[key]) for key in keys])


def emit(content: Mapping[str, Any], as_json: bool, *readable: str | Table) -> None:
    """Print the content as JSON, or else the readable parts and then its notes."""
    if as_json:
        print(json.dumps({"notes": [], **content}, allow_nan=False))
        return
    console = Console(markup=False, emoji=False, highlight=False)
    for part in readable:
        console.print(cell(part) if isinstance(part, str) else part, end="\n")
        console.print()
    for note in content.get("notes", ()):
        console.print(cell(f"Note: {note}"), soft_wrap=True)


@contextmanager
def progress_bar(stage: str) -> Iterator[Callable[..., None]]:
    """A bar on standard error, where that is a terminal. Yields `update(share, stage)`."""
    console = Console(stderr=True)
    text = TextColumn("{task.description}", markup=False)
    columns = (text, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(stage, total=None)

        def update(share: float, stage: str = stage) -> None:
            bar.update(task, total=1, completed=share, description=printable(stage))

        yield update


@contextmanager
def job_bar() -> Iterator[Callable[[State], None]]:
    with progress_bar("Working") as update:
        yield lambda state: update(state.share, state.stage or state.status.capitalize())
