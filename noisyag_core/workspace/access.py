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
    labels = {"saved": [*saved], "review": review}
    return {_LABELS: json.dumps(labels), VARIABLE: json.dumps([*dict.fromkeys(datasets)])}


def is_classroom() -> bool:
    return VARIABLE in os.environ


def refusal(action: str) -> InputError:
    return InputError(f"In the classroom, visitors cannot {action}. Ask the lecturer.")


def readable(datasets: list[str]) -> list[str]:
    """The first door: those of the datasets that may be shown."""
    return [name for name in _served() if name in datasets] if is_classroom() else datasets


def serves_saved(name: str) -> bool:
    """The teacher's own work on a served dataset is served only if it was named."""
    return not is_classroom() or name in json.loads(os.environ.get(_LABELS, "{}")).get("saved", [])


def serves_review() -> bool:
    return not is_classroom() or json.loads(os.environ.get(_LABELS, "{}")).get("review", False)


def served_version(name: str) -> int | None:
    """The version that a classroom serves, whatever updates follow."""
    return int(version) if (version := _served().get(name)) else None


def _served() -> dict[str, str]:
    return dict(each.partition("@")[::2] for each in json.loads(os.environ.get(VARIABLE, "[]")))


def check_read() -> None:
    """Refuse to read anything but those datasets, such as a file or a model that a user names."""
    if is_classroom():
        raise refusal("open files or models")


def may_write() -> bool:
    """The second door: whether anything but the cache may change."""
    return not is_classroom() or _starting_a_job.get()


@contextmanager
def starting_a_job(within_limits: bool) -> Iterator[None]:
    """The third door. It lets through only a job that has passed the visitors' limits."""
    if is_classroom() and not within_limits:
        raise refusal("start or resume this work")
    token = _starting_a_job.set(True)
    try:
        yield
    finally:
        _starting_a_job.reset(token)
