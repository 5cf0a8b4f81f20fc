"""The folders under `datasets/`: where each version lies, and how it is written and read."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from noisyag_core.data import tables
from noisyag_core.data.dataset import Dataset
from noisyag_core.workspace import storage

WHOLE_EVERY = 10
"""Versions 1, 11, 21 and so on are stored whole, which bounds the patches that a load applies."""
_HEADER = "dataset.json"


class Header(BaseModel):
    """A version's `dataset.json`: the fields of a Dataset that are no tables, and its digest."""

    classes: tuple[str, ...]
    annotators: tuple[str, ...]
    groups: tuple[str, ...]
    validation: tuple[int, ...]
    notes: tuple[str, ...]
    credit: str
    simulated: bool
    digest: str
    ordered: bool = False
    models: tuple[str, ...] = ()
    gold_is: Literal["random", "targeted"] = "random"
    columns: dict[str, str] = {}
    import_options: dict[str, Any] = {}
    has_ids: bool = True
    anonymous: bool = False
    parent: str = ""
    stored: float = 0.0
    counts: dict[str, int] = {}
    lineage: str = ""


def dataset_folder(name: str) -> Path:
    return storage.workspace() / "datasets" / storage.check_name(name)


def version_folder(name: str, version: int) -> Path:
    return dataset_folder(name) / "versions" / str(version) if version > 1 else dataset_folder(name)


def split_address(address: str) -> tuple[str, int | None]:
    """`NAME@2` as its name and version. A plain name has no version."""
    found = re.fullmatch(r"(.+)@([0-9]{1,9})", address)
    return (found[1], int(found[2])) if found else (address, None)


def address_of(name: str, file: Path) -> str:
    """`NAME@3` for a file of version 3, and `NAME` for one of the first."""
    is_later = file.parent.parent == dataset_folder(name) / "versions"
    return f"{name}@{file.parent.name}" if is_later else name


def stored_names() -> list[str]:
    """The folders under `datasets/`, whether or not they can be opened."""
    _settle()
    folders = storage.children(storage.workspace() / "datasets")
    return [each.name for each in folders if each.is_dir() and storage.is_safe_name(each.name)]


def strays() -> list[Path]:
    """Whatever else lies under `datasets/`."""
    names = stored_names()
    return [each for each in storage.children(_incoming().parent) if each.name not in names]


def newest_version(name: str) -> int:
    later = storage.children(dataset_folder(name) / "versions")
    return max((int(each.name) for each in later if _is_version(each)), default=1)


def _is_version(path: Path) -> bool:
    return path.name.isdecimal() and path.is_dir()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder for one import. It goes afterwards, as does any left by a killed import."""
    root = storage.workspace() / "scratch"
    with storage.lock(storage.workspace() / "locks" / "scratch"):
        storage.discard(root)
        root.mkdir()
        try:
            yield root
        finally:
            shutil.rmtree(root, ignore_errors=True)


def _incoming() -> Path:
    return storage.workspace() / "datasets" / ".incoming"


def commit(scratch: Path) -> None:
    """Store the scratch folder's `NAME@VERSION`s. The caller holds the workspace lock."""
    with storage.staged(_incoming()) as temporary:
        scratch.rename(temporary)
    _settle()


def _settle() -> None:
    """Move committed versions to their places. If that was cut short, the next reader does it."""
    if _incoming().is_dir():
        with storage.workspace_lock():
            for folder in storage.children(_incoming()):
                name, version = split_address(folder.name)
                target = version_folder(name, version or 1)
                target.parent.mkdir(exist_ok=True)
                folder.rename(target)
            shutil.rmtree(_incoming(), ignore_errors=True)


def write_version(dataset: Dataset, folder: Path, before: Dataset | None = None) -> None:
    """Fill a folder with a version: whole, or as its differences from the one before."""
    if before and dataset.version % WHOLE_EVERY != 1:
        stored = tables.read_tables(
            _folders_behind(before.name, before.version), not before.lineage
        )
        tables.write_patches(dataset, before, stored, folder)
    else:
        tables.write_whole(dataset, folder)
    write_header(dataset, folder)


def write_header(dataset: Dataset, folder: Path) -> None:
    header = Header.model_validate(dataset, from_attributes=True)
    storage.write_json(folder / _HEADER, header.model_dump(mode="json"))


def read_header(name: str, version: int) -> Header:
    with storage.reading(path := version_folder(name, version) / _HEADER):
        return Header(**storage.read_json(path))


def read_version(name: str, version: int) -> Dataset:
    folders = _folders_behind(name, version)
    return _read(name, version, folders, _stamps(folders))


def _folders_behind(name: str, version: int) -> tuple[Path, ...]:
    whole = version - (version - 1) % WHOLE_EVERY
    return tuple(version_folder(name, each) for each in range(whole, version + 1))


def _stamps(folders: Sequence[Path]) -> tuple[object, ...]:
    """What changes when a file is written, so that the cache of loaded versions notices."""
    with storage.reading(folders[-1]):
        files = [path.stat() for folder in folders for path in folder.glob("[!.]*.*")]
    return tuple((file.st_ino, file.st_mtime_ns, file.st_size) for file in files)


@lru_cache(maxsize=4)
def _read(name: str, version: int, folders: tuple[Path, ...], _written: object) -> Dataset:
    header = read_header(name, version)
    dataset = Dataset(
        name=name,
        version=version,
        first=read_version(name, 1) if version > 1 and not header.lineage else None,
        **header.model_dump(exclude={"digest"}),
        **tables.fields_of(tables.read_tables(folders, not header.lineage)),
    )
    vars(dataset)["digest"] = header.digest  # Hashing every text again would slow each command.
    return dataset
