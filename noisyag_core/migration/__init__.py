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
from typing import Any

from noisyag_core.errors import InputError
from noisyag_core.workspace import access, storage

COPIES = "before-format-3"
"""The folder of the workspace that keeps each rewritten file, under its own path."""

STEPS = {
    "datasets/*/versions/*/dataset.json": "records:migrate_later_version",
    "datasets/*/dataset.json": "records:migrate_first_version",
    "jobs/*/job.json": "records:migrate_job",
    "labels/*/*/labels.json": "records:migrate_label_set",
    "reviews/*/decisions.jsonl": "checks:migrate_log",
    "reviews/*/handed-out/*.json": "checks:migrate_hand_out",
}
"""The files of each kind, and the function that migrates one, in the order in which they run."""

_FORMAT = re.compile(rb'^\{\s*"format": (\d+)', re.MULTILINE)


def migrate(home: Path) -> None:
    """Migrate every old file. One that cannot be read is left, and is then listed as damaged."""
    if access.is_classroom():  # The command that started the server has done it.
        return
    for pattern, step in STEPS.items():
        if old := [path for path in sorted(home.glob(pattern)) if _is_old(path)]:
            _run(step, old)


def _run(step: str, paths: list[Path]) -> None:
    migrate_one = resolve_name(f"{__name__}.{step}")
    try:
        with storage.workspace_lock():
            for path in filter(_is_old, paths):  # Another process may have held the lock first.
                with suppress(InputError):
                    migrate_one(path)
    except OSError as error:
        raise InputError(
            f"An earlier NoisyAG stored {storage.workspace()}, and it could not be brought up to "
            f"date ({error}). Nothing was lost. Check that it is writable and the disk has room."
        ) from error


def _is_old(path: Path) -> bool:
    """Whether the file's first sound object names an earlier format, as its first key."""
    if any(part.startswith(".") for part in path.relative_to(storage.workspace()).parts):
        return False
    with suppress(OSError), path.open("rb") as file:
        found = _FORMAT.search(file.read(4096))
        return found is not None and int(found[1]) < storage.FORMAT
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
