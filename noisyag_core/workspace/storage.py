"""The workspace folder, and how files are written into it."""

import hashlib
import json
import os
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import platformdirs
import regex
import safetensors.numpy
from filelock import BaseFileLock, FileLock

from noisyag_core.errors import InputError
from noisyag_core.notes import Voice, said
from noisyag_core.wording import quoted
from noisyag_core.workspace import access

T = TypeVar("T")
FORMAT = 4
_NAME = regex.compile(r"\w[\w .+-]*(?<![ .])")
_LONGEST_NAME = 60
_WINDOWS_DEVICE = regex.compile(r"(con|prn|aux|nul|(com|lpt)[1-9¹²³]) *(\..*)?", regex.IGNORECASE)
_WINDOWS, _RETRY_SECONDS = os.name == "nt", 2.0
_opened: set[Path] = set()
_opening = threading.RLock()


class DamagedError(InputError):
    """A stored file that is missing or cannot be read."""

    def __init__(self, path: Path, remedy: str = "Restore it from a backup, or remove it.") -> None:
        super().__init__(path, remedy)
        self.path, self.remedy = path, remedy

    def said(self, voice: Voice) -> str:
        return f"{self.path} is damaged or missing. {said(self.remedy, voice)}"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report whatever goes wrong in making sense of a stored file as damage to that file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each format's parser has errors of its own.
        raise DamagedError(path) from error


def workspace() -> Path:
    """Return the folder that holds all state: `NOISYAG_HOME`, or else the user's data folder.

    The first call in a process migrates whatever an earlier release stored there.
    """
    named = os.environ.get("NOISYAG_HOME") or platformdirs.user_data_dir("noisyag")
    home = Path(named).expanduser().absolute()
    with _opening:
        if home not in _opened:
            # The migration lies above the files, so import-linter lists this as an exception.
            from noisyag_core.migration import migrate

            _opened.add(home)  # The migration itself asks for the workspace.
            try:
                migrate(home)
            except BaseException:
                _opened.remove(home)
                raise
    return home


def migrate_again() -> None:
    """Migrate files that have only now come into the workspace, from an export or from the bin."""
    with _opening:
        _opened.discard(workspace())
        workspace()


def is_safe_name(name: str) -> bool:
    """Whether a name can be one file's name and cannot lead out of its folder."""
    return len(name) <= _LONGEST_NAME and _NAME.fullmatch(name) is not None


def safe_name(text: str) -> str:
    """Return the text with each stretch of other characters replaced, so that it can be a name."""
    return regex.sub(r"\W+", "-", text)[:_LONGEST_NAME].strip("-")


def check_name(name: str) -> str:
    if not is_safe_name(name):
        raise InputError(
            f"{quoted(name)} cannot be a name. Use up to {_LONGEST_NAME} letters, digits, spaces, "
            "dots, hyphens or underscores, and start with a letter or a digit."
        )
    return name


def check_new_name(name: str) -> str:
    """Return a name for something new, or refuse it if Windows could not store it."""
    if _WINDOWS_DEVICE.fullmatch(check_name(name)):
        raise InputError(f"{quoted(name)} is the name of a device on Windows. Choose another.")
    return name


def lock(path: Path) -> BaseFileLock:
    """Return a file lock that the operating system frees when its holder dies."""
    return FileLock(path, fallback_to_soft=False)


def workspace_lock() -> BaseFileLock:
    """Return the short lock under which datasets and jobs appear, change state and go.

    It may be taken again by its holder.
    """
    return FileLock(workspace() / "locks" / "workspace", fallback_to_soft=False, is_singleton=True)


def check_writable(path: Path) -> None:
    """Refuse a classroom's visitor any path but the cache and the answers to the lesson."""
    open_to_all = (workspace() / name for name in ("cache", "lessons"))
    if not (access.may_write() or any(map(path.is_relative_to, open_to_all))):
        raise access.refusal("change or save anything")


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename the file or folder made there to `target` on success.

    It is on the disk before it has its name, so a power cut leaves the old or the new, whole.
    """
    check_writable(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield temporary
        for path in filter(Path.is_file, [*temporary.rglob("*"), temporary]):
            _sync(path, os.O_RDWR)  # Windows syncs only what is open for writing.
        move(temporary, target)
        with suppress(OSError):  # Not every file system can sync a folder.
            _sync(target.parent, os.O_RDONLY)
    finally:
        _delete(temporary)


def move(source: Path, target: Path) -> Path:
    """Rename a file or a folder in one step, over any file at the target."""
    return _retried(lambda: source.replace(target))


def _retried(action: Callable[[], T]) -> T:
    """Do an action, and on Windows try it again for a while if it is refused.

    Windows refuses to replace a file that is being read, and to read one that is being replaced.
    """
    deadline = time.monotonic() + _RETRY_SECONDS
    while _WINDOWS and time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.005)
    return action()


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _delete(path: Path) -> None:
    """Remove a temporary. One that Windows holds open stays, under its hidden name."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def clear_temporaries(folder: Path) -> None:
    """Remove what killed writers left in a folder. The caller knows that none is at work there."""
    for path in [*folder.rglob(".*tmp*")]:
        _delete(path)


def discard(folder: Path) -> None:
    """Remove a folder or a file so that it is never seen half gone."""
    check_writable(folder)
    if folder.exists():
        _delete(move(folder, folder.with_name(f".{uuid.uuid4().hex}.tmp")))


def children(folder: Path) -> list[Path]:
    """Return what a folder holds, sorted, without anything that is still being written."""
    return sorted(folder.glob("[!.]*"))


def as_json(content: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **content}, allow_nan=False, indent=1)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with staged(path) as temporary:
        temporary.write_text(as_json(content), encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content = json.loads(_retried(path.read_bytes))
        check_format(content.pop("format"), path)
    return content


def check_format(version: int | str, path: Path) -> None:
    if int(version) > FORMAT:
        raise InputError(f"{path} was written by a newer NoisyAG. Upgrade to open it.")


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with staged(path) as temporary:
        whole = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        temporary.write_bytes(safetensors.numpy.save(whole, {"format": str(FORMAT)}))


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading(path), safetensors.safe_open(path, "np") as file:
        check_format(file.metadata()["format"], path)
        return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def is_whole(path: Path) -> bool:
    """Whether a file of arrays is there, and as long as its header says."""
    try:
        with safetensors.safe_open(path, "np"):
            return True
    except (OSError, safetensors.SafetensorError):
        return False


def cached(path: Path, compute: Callable[[], Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Return the arrays at `path`, computing them first if the file is missing or damaged.

    Of several processes that ask together, only one computes.
    """
    if not is_whole(path):
        with lock(path.with_suffix(".lock")):
            if not is_whole(path):
                write_arrays(path, compute())
    return read_arrays(path)


def fingerprint(*parts: object) -> str:
    """Return a short hash of integer arrays and of values that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = hashlib.sha256(part.astype("<i8").tobytes()).hexdigest()
        digest.update(json.dumps([part], sort_keys=True).encode())
    return digest.hexdigest()[:20]
