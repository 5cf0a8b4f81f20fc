"""Datasets in the workspace. Each is a line of versions, and a version's content never changes."""

import re
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from noisyag_core import messages
from noisyag_core.data import tables
from noisyag_core.data.dataset import Dataset, Stamp
from noisyag_core.errors import InputError
from noisyag_core.notes import StoredNote
from noisyag_core.results import plain
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.storage import DamagedError

WHOLE_EVERY = 10
"""Versions 1, 11, 21 and so on are stored whole, which bounds the patches that a load applies."""
HEADER = "dataset.json"
_STAMPED = [each.name for each in fields(Stamp)]


class Header(BaseModel):
    """A version's `dataset.json`: what a Dataset and its Stamp hold besides tables."""

    classes: tuple[str, ...]
    annotators: tuple[str, ...]
    groups: tuple[str, ...]
    validation: tuple[int, ...]
    notes: tuple[StoredNote, ...]
    credit: str
    simulated: bool
    text_names: tuple[str, ...] = ()
    held_out_is_gold: bool = True
    ordered: bool = False
    class_shares: Literal["equal"] | dict[str, float] | None = None
    models: tuple[str, ...] = ()
    blind: tuple[str, ...] = ()
    gold_is: Literal["random", "targeted"] | None = None
    weights: str = ""
    columns: dict[str, str] = {}
    import_options: dict[str, Any] = {}
    has_ids: bool = True
    anonymous: bool = False
    parent: str = ""
    digest: str = Field(pattern="^[0-9a-f]+$")
    lineage: str = Field(min_length=1)
    stored: float = 0.0
    counts: dict[str, int] = {}
    renamed: dict[str, str] = {}
    appended: bool = False


def dataset_folder(name: str) -> Path:
    return storage.workspace() / "datasets" / storage.check_name(name)


def version_folder(name: str, version: int) -> Path:
    return _within(dataset_folder(name), version)


def _within(folder: Path, version: int) -> Path:
    return folder / "versions" / str(version) if version > 1 else folder


def split_address(address: str) -> tuple[str, int | None]:
    """Split `NAME@2` into its name and its version. A plain name has no version."""
    found = re.fullmatch(r"(.+)@([0-9]{1,9})", address)
    return (found[1], int(found[2])) if found else (address, None)


def address_of(name: str, file: Path) -> str:
    """Return `NAME@3` for a file of version 3, and `NAME` for a file of the first version."""
    is_later = file.parent.parent == dataset_folder(name) / "versions"
    return f"{name}@{file.parent.name}" if is_later else name


def stored_names() -> list[str]:
    """Return the names of the folders under `datasets/`, whether or not they can be opened."""
    _settle()
    folders = storage.children(storage.workspace() / "datasets")
    return [each.name for each in folders if each.is_dir() and storage.is_safe_name(each.name)]


def strays() -> list[Path]:
    """Return the files under `datasets/` that are no dataset's folder."""
    names = stored_names()
    return [each for each in storage.children(_incoming().parent) if each.name not in names]


def orphans() -> list[str]:
    """Return the names that have checks or saved label sets, but no dataset's folder."""
    folders = (storage.workspace() / kind for kind in ("reviews", "labels"))
    names = {each.name for f in folders for each in storage.children(f) if storage.children(each)}
    return access.readable(sorted(filter(storage.is_safe_name, names - {*list_datasets()})))


def newest_version(name: str) -> int:
    return newest_in(dataset_folder(name))


def newest_in(folder: Path) -> int:
    later = storage.children(folder / "versions")
    return max((int(each.name) for each in later if _is_version(each)), default=1)


def _is_version(path: Path) -> bool:
    return path.name.isdecimal() and path.is_dir()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield an empty folder for one import, and remove it afterwards."""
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
        storage.move(scratch, temporary)
    _settle()


def _settle() -> None:
    """Move committed versions to their places. If that was cut short, the next reader does it."""
    if _incoming().is_dir():
        with storage.workspace_lock():
            for folder in storage.children(_incoming()):
                name, version = split_address(folder.name)
                target = version_folder(name, version or 1)
                target.parent.mkdir(exist_ok=True)
                storage.move(folder, target)
            shutil.rmtree(_incoming(), ignore_errors=True)


def write_version(dataset: Dataset, folder: Path, before: Dataset | None = None) -> None:
    """Fill a folder with a version: whole, or as its differences from the one before."""
    if before and dataset.version % WHOLE_EVERY != 1:
        stored = tables.read_tables(_folders_behind(dataset_folder(before.name), before.version))
        tables.write_patches(dataset, before, stored, folder)
    else:
        tables.write_whole(dataset, folder)
    write_header(dataset, folder)


def write_header(dataset: Dataset, folder: Path) -> None:
    content = {
        n: getattr(dataset.stamp if n in _STAMPED else dataset, n) for n in Header.model_fields
    }
    storage.write_json(folder / HEADER, plain(Header(**content).model_dump()))


def set_parent(folder: Path, parent: str) -> None:
    """Say in each version of a dataset's folder which file it is a question of."""
    for version in range(1, newest_in(folder) + 1):
        with suppress(DamagedError):
            header = storage.read_json(path := _within(folder, version) / HEADER)
            if header.get("parent") != parent:
                storage.write_json(path, header | {"parent": parent})


def read_header(name: str, version: int) -> Header:
    return _header_in(version_folder(name, version))


def _header_in(folder: Path) -> Header:
    with storage.reading(folder / HEADER):
        return Header(**storage.read_json(folder / HEADER))


def read_version(folder: Path, version: int) -> Dataset:
    """Read one version from a dataset's folder. The dataset takes the folder's name."""
    folders = _folders_behind(folder, version)
    return _read(folder.name, version, folders, _last_written(folders))


def _folders_behind(folder: Path, version: int) -> tuple[Path, ...]:
    """Return the folders that make up a version: the last whole one, and each patch after it."""
    whole = version - (version - 1) % WHOLE_EVERY
    return tuple(_within(folder, each) for each in range(whole, version + 1))


def _last_written(folders: Sequence[Path]) -> tuple[object, ...]:
    """Return a value that changes whenever a file in these folders does, as the key of a cache."""
    with storage.reading(folders[-1]):
        files = [path.stat() for folder in folders for path in folder.glob("[!.]*.*")]
    return tuple((file.st_ino, file.st_mtime_ns, file.st_size) for file in files)


@lru_cache(maxsize=4)
def _read(name: str, version: int, folders: tuple[Path, ...], _written: object) -> Dataset:
    content = {"version": version, **dict(_header_in(folders[-1]))}
    with storage.reading(folders[-1]):
        content |= tables.fields_of(tables.read_tables(folders))
    stamp = Stamp(**{each: content.pop(each) for each in _STAMPED})
    digest = content.pop("digest")
    return Dataset(name=name, stamp=stamp, known_digest=digest, **content)


def renamed_since(dataset: Dataset, version: int) -> dict[str, str]:
    """Map each class of an earlier version that was renamed since to its name in this dataset."""
    steps: list[Mapping[str, str]] = []
    for between in range(version + 1, dataset.version):
        with suppress(DamagedError):
            steps.append(read_header(dataset.name, between).renamed)
    if dataset.stamp and version < dataset.version:
        steps.append(dataset.stamp.renamed)
    names: dict[str, str] = {}
    for step in steps:
        names = {**step, **{then: step.get(now, now) for then, now in names.items()}}
    return names


DEMO = "demo"
BUILT_IN = (DEMO, "demo-judges")
"""The datasets that every workspace has."""


def _built_in(name: str) -> Dataset:
    from noisyag_core.data import demo, demo_judges  # They need scipy, which most commands do not.

    return demo.demo_dataset() if name == DEMO else demo_judges.judges_demo()


def cache_folder(dataset: Dataset) -> Path:
    """Return the folder for a version's results that can be computed again."""
    return storage.workspace() / "cache" / dataset.digest


def lesson_folder(dataset: Dataset) -> Path:
    """Return the folder for answers to the lesson, which all versions of a dataset share."""
    return storage.workspace() / "lessons" / (dataset.lineage or dataset.name)


def saved_labels_folder(dataset: Dataset | str) -> Path:
    return storage.workspace() / "labels" / name_of(dataset)


def review_folder(dataset: Dataset | str) -> Path:
    return storage.workspace() / "reviews" / name_of(dataset)


def review_log(dataset: Dataset | str) -> Path:
    return review_folder(dataset) / "decisions.jsonl"


def name_of(dataset: Dataset | str) -> str:
    return dataset.name if isinstance(dataset, Dataset) else split_address(dataset)[0]


def list_datasets() -> list[str]:
    """Return the names of the datasets in the workspace, `demo` first.

    Example:
        >>> noisyag.list_datasets()[0]
        'demo'
    """
    return access.readable([*dict.fromkeys([*BUILT_IN, *stored_names()])])


def is_built_in(name: str) -> bool:
    """Say whether a name opens a built-in dataset, and not an older stored one of that name."""
    return name == DEMO or (name in BUILT_IN and not dataset_folder(name).is_dir())


def questions_of(parent: str) -> list[str]:
    """Return the datasets that one file was split into. A damaged one is known by its name."""
    found = []
    for name in access.readable(stored_names()):
        try:
            if parent and read_header(name, 1).parent == parent:
                found.append(name)
        except DamagedError:
            if name.startswith(f"{parent}.") and parent not in list_datasets():
                found.append(name)
    return found


def datasets_named(name: str) -> list[str]:
    """Return this name if a dataset has it, or else the questions of the file of this name."""
    if name in list_datasets():
        return [name]
    if questions := questions_of(name):
        return questions
    may_add = not access.is_classroom()
    raise InputError(messages.storage.no_dataset(name, names=list_datasets(), may_add=may_add))


def check_free(name: str) -> None:
    """Refuse a name that a new dataset cannot have."""
    storage.check_writable(dataset_folder(storage.check_new_name(name)))
    if name.casefold() in map(str.casefold, list_datasets()) or questions_of(name):
        raise InputError(
            f"A dataset named {quoted(name)} exists already, and nothing was replaced. "
            "Choose another name, or update that dataset to add a version to it."
        )
    if dataset_folder(name).exists():
        raise DamagedError(dataset_folder(name), "Remove it, or choose another name.")


def check_stored(name: str) -> None:
    """Refuse to change a dataset that is built in, or that a visitor may only read."""
    if is_built_in(name):
        raise InputError(f"{quoted(name)} is built in, and cannot be changed or removed.")
    storage.check_writable(dataset_folder(name))


def check_current(dataset: Dataset) -> None:
    """Refuse a dataset that was removed since it was opened. An earlier version passes.

    To write on the strength of this, hold the workspace lock around the check and the write.
    """
    if not is_stored(*dataset.version_id):
        raise InputError(
            f"{quoted(dataset.name)} was removed or replaced after it was opened here, so nothing "
            "was changed. Open it again."
        )


def is_stored(address: str, lineage: str, digest: str) -> bool:
    """Whether the version at this address is still the one with this lineage and digest."""
    name, version = split_address(address)
    if name not in list_datasets():
        return False
    with suppress(InputError):
        found = load_dataset(name) if is_built_in(name) else read_header(name, version or 1)
        return (found.lineage, found.digest) == (lineage, digest)
    return False


def first_version(dataset: Dataset, stored: float | None = None) -> Dataset:
    """Stamp a dataset as the version 1 of a new lineage."""
    stamp = Stamp(
        lineage=uuid.uuid4().hex[:16],
        version=1,
        stored=time.time() if stored is None else stored,
        added_in=np.ones(len(dataset), np.int64),
    )
    return replace(dataset, stamp=stamp)


@contextmanager
def publishing(versions: Sequence[tuple[Dataset, Dataset | None]]) -> Iterator[None]:
    """Store each version after the one that it follows. A single rename commits them all.

    The block runs under the workspace lock, once nothing stands in the way of that rename.

    Args:
        versions: Pairs of a new version and the one before it, which a first version lacks.
    """
    storage.check_writable(storage.workspace() / "datasets")
    with scratch_folder() as scratch:
        for dataset, before in versions:
            (folder := scratch / f"{storage.check_name(dataset.name)}@{dataset.version}").mkdir()
            write_version(dataset, folder, before)
        with storage.workspace_lock():
            for dataset, before in versions:
                _make_way(dataset, before)
            yield
            commit(scratch)


def _make_way(dataset: Dataset, before: Dataset | None) -> None:
    if before is None:
        check_free(dataset.name)
        return
    check_current(before)
    if newest_version(before.name) != before.version:
        raise InputError(f"{quoted(before.name)} was updated meanwhile. Try this update again.")
    storage.discard(version_folder(dataset.name, dataset.version))  # It can only be a stray file.


def load_dataset(name: str | Dataset) -> Dataset:
    """Open a dataset of the workspace. One that is open already is handed back.

    Args:
        name: Its name for the newest version, or `NAME@2` for one version.

    Example:
        >>> noisyag.load_dataset("demo")
        Dataset('demo', 6000 items, 4 classes)
    """
    if isinstance(name, Dataset):
        return name
    name, version = split_address(name)
    if (names := datasets_named(name)) != [name]:
        raise InputError(f"{quoted(name)} is split into questions. Use one of {listed(names)}.")
    newest = newest_version(name)
    version = (access.served_version(name) or newest) if version is None else version
    if not 1 <= version <= newest:
        raise InputError(f"{quoted(name)} has no version {version}. Its newest is {newest}.")
    if is_built_in(name):
        return _built_in(name)
    try:
        return read_version(dataset_folder(name), version)
    except DamagedError as error:
        remedy = f"Restore it from a backup, or remove {quoted(address_of(name, error.path))}."
        raise DamagedError(error.path, remedy) from error


def newest_readable(name: str) -> Dataset | None:
    """Return the latest version that is not damaged."""
    for version in range(newest_version(name), 0, -1):
        with suppress(DamagedError):
            return load_dataset(f"{name}@{version}")
    return None


def is_default(address: str) -> bool:
    """Whether the plain name opens this version: the newest, or the one that a classroom serves."""
    name, version = split_address(address)
    return version in (None, access.served_version(name) or newest_version(name))


def shortest_address(dataset: Dataset) -> str:
    """Return `NAME` if that opens this version, and otherwise `NAME@VERSION`."""
    return dataset.name if is_default(dataset.address) else dataset.address
