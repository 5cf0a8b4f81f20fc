"""The three doors of a classroom: reading, writing and starting a job. Each refuses by default.

Outside a classroom they stand open. The store, the files and the queue ask here before they act, so
a new feature is closed to visitors without knowing of them.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from noisyag_core.errors import InputError

VARIABLE = "NOISYAG_CLASSROOM"
"""Holds the served datasets, as `NAME@VERSION`. Only the server has it, and never a worker."""
_LABELS = "NOISYAG_CLASSROOM_LABELS"
"""Holds the saved label sets that are served, and whether the review is."""
_starting_a_job = ContextVar("starting_a_job", default=False)


def environment(
    datasets: Iterable[str], saved: Iterable[str] = (), review: bool = False
) -> dict[str, str]:
    """Return the variables that make a server a classroom of these datasets and label sets."""
    labels = {"saved": [*saved], "review": review}
    return {_LABELS: json.dumps(labels), VARIABLE: json.dumps([*dict.fromkeys(datasets)])}


def is_classroom() -> bool:
    return VARIABLE in os.environ


def refusal(action: str) -> InputError:
    return InputError(f"In the classroom, visitors cannot {action}. Ask the lecturer.")


def readable(datasets: list[str]) -> list[str]:
    """Return those of the datasets that may be shown. This is the door for reading."""
    return [name for name in _served() if name in datasets] if is_classroom() else datasets


def serves_saved(name: str) -> bool:
    """Tell whether a saved label set may be shown. A classroom shows only those it serves."""
    return not is_classroom() or name in json.loads(os.environ.get(_LABELS, "{}")).get("saved", [])


def serves_review() -> bool:
    return not is_classroom() or json.loads(os.environ.get(_LABELS, "{}")).get("review", False)


def served_version(name: str) -> int | None:
    """Return the version of a dataset that a classroom serves, whatever updates follow."""
    return int(version) if (version := _served().get(name)) else None


def _served() -> dict[str, str]:
    """Return the version of each served dataset, by the dataset's name."""
    return dict(each.partition("@")[::2] for each in json.loads(os.environ.get(VARIABLE, "[]")))


def check_read() -> None:
    """Refuse, in a classroom, to read a file or a model that a user names."""
    if is_classroom():
        raise refusal("open files or models")


def may_write() -> bool:
    """Tell whether more than the cache and the lesson's answers may change: the writing door."""
    return not is_classroom() or _starting_a_job.get()


@contextmanager
def starting_a_job(within_limits: bool) -> Iterator[None]:
    """Allow the writes that start a job. This is the door for starting jobs.

    A classroom lets through only a job that is `within_limits` for its visitors.
    """
    if is_classroom() and not within_limits:
        raise refusal("start or resume this work")
    token = _starting_a_job.set(True)
    try:
        yield
    finally:
        _starting_a_job.reset(token)
