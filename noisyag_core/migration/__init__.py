"""Bringing what earlier releases stored to today's format. No other code knows an old one.

Each file says its own format, and is replaced in one rename after a copy of it is kept. So the
work that is left can always be read from the files: a killed migration goes on where it stopped,
and an old file that is put back from a backup is migrated too.
"""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from noisyag_core.errors import InputError
from noisyag_core.workspace import access, storage

COPIES = "before-format-4"
"""The folder of the workspace that keeps each rewritten file, under its own path."""


class Step(NamedTuple):
    """How one kind of file is brought up to date.

    Attributes:
        pattern: The files of that kind, as a glob within the workspace.
        changed_in: The last format that changed them. A file of that format is left as it is.
        function: The function of this package that takes one file from any earlier format to
            today's. It is loaded only when there is such a file.
    """

    pattern: str
    changed_in: int
    function: str


STEPS = (
    Step("labels/demo/*/labels.json", 4, "old_demo:move_folder"),
    Step("reviews/demo/decisions.jsonl", 4, "old_demo:move_folder"),
    Step("reviews/demo/handed-out/*.json", 4, "old_demo:move_folder"),
    Step("datasets/*/versions/*/dataset.json", 4, "records:migrate_later_version"),
    Step("datasets/*/dataset.json", 4, "records:migrate_first_version"),
    Step("jobs/*/job.json", 4, "records:migrate_job"),
    Step("removed-runs/*/job.json", 4, "records:migrate_job"),
    Step("labels/*/*/labels.json", 3, "records:migrate_label_set"),
    Step("reviews/*/decisions.jsonl", 4, "checks:migrate_log"),
    Step("reviews/*/handed-out/*.json", 3, "checks:migrate_hand_out"),
    Step("cache/*/lesson-*/*.json", 4, "lessons:migrate_notebook"),
)
"""The steps, in the order in which they run."""

_FORMAT = re.compile(rb'^\{\s*"format": (\d+)', re.MULTILINE)


def migrate(home: Path) -> None:
    """Migrate every old file. One that cannot be read is left, and is then listed as damaged."""
    if access.is_classroom():  # The command that started the server has done it.
        return
    for step in STEPS:
        if old := [path for path in sorted(home.glob(step.pattern)) if _is_old(path, step)]:
            _run(step, old)


def _run(step: Step, paths: list[Path]) -> None:
    migrate_one = resolve_name(f"{__name__}.{step.function}")
    try:
        with storage.workspace_lock():
            # Another process may have held the lock first.
            for path in (each for each in paths if _is_old(each, step)):
                with suppress(InputError):
                    migrate_one(path)
    except OSError as error:
        raise InputError(
            f"An earlier NoisyAG stored {storage.workspace()}, and it could not be brought up to "
            f"date ({error}). Nothing was lost. Check that it is writable and the disk has room."
        ) from error


def _is_old(path: Path, step: Step) -> bool:
    """Whether the file's first sound object names an earlier format, as its first key."""
    if any(part.startswith(".") for part in path.relative_to(storage.workspace()).parts):
        return False
    with suppress(OSError), path.open("rb") as file:
        found = _FORMAT.search(file.read(4096))
        return found is not None and int(found[1]) < step.changed_in
    return False


def keep_copy(path: Path) -> None:
    """Keep a file as it is now, before it is rewritten or removed. No copy is ever replaced."""
    copy = storage.workspace() / COPIES / path.relative_to(storage.workspace())
    if not copy.exists():
        with storage.staged(copy) as temporary:
            shutil.copyfile(path, temporary)


def rewrite(path: Path, content: dict[str, Any]) -> None:
    """Replace an old JSON file with one of today's format."""
    keep_copy(path)
    storage.write_json(path, content)
