"""Datasets in the workspace. Each is a line of versions, and a version's content never changes."""

import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from noisyag_core.data import folders
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.storage import DamagedError

DEMO = "demo"
BUILT_IN = {
    DEMO: "noisyag_core.data.demo:demo_dataset",
    "demo-judges": "noisyag_core.data.demo_judges:judges_demo",
}
"""The datasets that every workspace has, each with the cached function that makes it."""


def cache_folder(dataset: Dataset) -> Path:
    """Where results that can be computed again are kept."""
    return storage.workspace() / "cache" / dataset.digest


def saved_labels_folder(dataset: Dataset | str) -> Path:
    return storage.workspace() / "labels" / name_of(dataset)


def review_log(dataset: Dataset | str) -> Path:
    return storage.workspace() / "reviews" / name_of(dataset) / "decisions.jsonl"


def name_of(dataset: Dataset | str) -> str:
    return dataset.name if isinstance(dataset, Dataset) else folders.split_address(dataset)[0]


def list_datasets() -> list[str]:
    """The names of the datasets in the workspace, `demo` first.

    Example:
        >>> noisyag.list_datasets()[0]
        'demo'
    """
    return access.readable([*dict.fromkeys([*BUILT_IN, *folders.stored_names()])])


def is_built_in(name: str) -> bool:
    """A dataset that was stored before a built-in one took its name keeps the name."""
    return name == DEMO or (name in BUILT_IN and not folders.dataset_folder(name).is_dir())


def questions_of(parent: str) -> list[str]:
    """The datasets that one file was split into. A damaged one is known by its name."""
    found = []
    for name in access.readable(folders.stored_names()):
        try:
            found += [name] * (folders.read_header(name, 1).parent == parent != "")
        except DamagedError:
            found += [name] * (name.startswith(f"{parent}.") and parent not in list_datasets())
    return found


def check_free(name: str) -> None:
    storage.check_writable(folders.dataset_folder(name))
    if name.casefold() in map(str.casefold, list_datasets()) or questions_of(name):
        raise InputError(
            f"A dataset named {quoted(name)} exists already, and nothing was replaced. "
            "Choose another name, or update that dataset to add a version to it."
        )
    if folders.dataset_folder(name).exists():
        raise DamagedError(folders.dataset_folder(name), "Remove it, or choose another name.")


def check_stored(name: str) -> None:
    """Refuse to change a dataset that is built in, or that a visitor may only read."""
    if is_built_in(name):
        raise InputError(f"{quoted(name)} is built in, and cannot be changed or removed.")
    storage.check_writable(folders.dataset_folder(name))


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
    name, version = folders.split_address(address)
    if name not in list_datasets():
        return False
    with suppress(InputError):
        found = load_dataset(name) if is_built_in(name) else folders.read_header(name, version or 1)
        return (found.lineage, found.digest) == (lineage, digest)
    return False


def save_datasets(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Store new datasets as their version 1, all or none, and return them as they were stored."""
    stored = [*map(first_version, datasets)]
    publish([(dataset, None) for dataset in stored])
    return stored


def first_version(dataset: Dataset) -> Dataset:
    lineage, ones = uuid.uuid4().hex[:16], np.ones_like(dataset.added_in)
    return replace(
        dataset,
        version=1,
        stored=time.time(),
        counts={},
        added_in=ones,
        lineage=lineage,
        first=None,
    )


def publish(versions: Sequence[tuple[Dataset, Dataset | None]]) -> None:
    """Store each version after the one that it follows. A single rename commits them all."""
    storage.check_writable(storage.workspace() / "datasets")
    with folders.scratch_folder() as scratch:
        for dataset, before in versions:
            (folder := scratch / f"{storage.check_name(dataset.name)}@{dataset.version}").mkdir()
            folders.write_version(dataset, folder, before)
        with storage.workspace_lock():
            for dataset, before in versions:
                _make_way(dataset, before)
            folders.commit(scratch)


def _make_way(dataset: Dataset, before: Dataset | None) -> None:
    if before is None:
        check_free(dataset.name)
        storage.discard(saved_labels_folder(dataset))  # Left by an earlier dataset of this name.
        storage.discard(review_log(dataset).parent)
        return
    check_current(before)
    if folders.newest_version(before.name) != before.version:
        raise InputError(f"{quoted(before.name)} was updated meanwhile. Try this update again.")
    storage.discard(
        folders.version_folder(dataset.name, dataset.version)
    )  # It can only be a stray file.


def set_roles(
    dataset: Dataset | str, *, models: Sequence[str] | None = None, ordered: bool | None = None
) -> Dataset:
    """Say which annotators are models, or whether the classes are a scale. Updates keep both.

    Args:
        dataset: A stored dataset, or its name.
        models: The annotators that are models. All others are then people.
        ordered: Whether the classes are a scale. An argument left out changes nothing.

    Returns:
        The dataset as it now is.

    Example:
        >>> table = pd.DataFrame({"item": [1, 1], "annotator": ["ana", "bot"], "label": [4, 5]})
        >>> noisyag.set_roles(noisyag.add_dataset(table, "rated"), models=["bot"]).models
        ('bot',)
    """
    dataset = load_dataset(dataset)
    check_stored(dataset.name)
    spelled = {key(name): name for name in dataset.annotators}
    if unknown := [name for name in models or () if key(name) not in spelled]:
        raise InputError(
            f"{quoted(dataset.name)} has no annotator {listed(unknown)}. "
            f"Use some of {listed(dataset.annotators)}."
        )
    with storage.workspace_lock():
        check_current(dataset)
        dataset = load_dataset(dataset.address)
        named = dataset.models if models is None else models
        models = tuple(dict.fromkeys(spelled[key(name)] for name in named))
        ordered = dataset.ordered if ordered is None else ordered
        changed = replace(dataset, models=models, ordered=ordered)
        folders.write_header(changed, folders.version_folder(dataset.name, dataset.version))
    return changed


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
    name, version = folders.split_address(name)
    if name not in (names := list_datasets()):
        if questions := questions_of(name):
            raise InputError(
                f"{quoted(name)} is split into questions. Use one of {listed(questions)}."
            )
        adding = ", or add it with `noisyag data add` or `noisyag data get`"
        raise InputError(
            f"There is no dataset named {quoted(name)}. "
            f"Use one of {listed(names)}{'' if access.is_classroom() else adding}."
        )
    newest = folders.newest_version(name)
    version = (access.served_version(name) or newest) if version is None else version
    if not 1 <= version <= newest:
        raise InputError(f"{quoted(name)} has no version {version}. Its newest is {newest}.")
    if is_built_in(name):
        return resolve_name(BUILT_IN[name])()
    try:
        return folders.read_version(name, version)
    except DamagedError as error:
        remedy = (
            f"Restore it from a backup, or remove {quoted(folders.address_of(name, error.path))}."
        )
        raise DamagedError(error.path, remedy) from error


def is_default(address: str) -> bool:
    """Whether the plain name opens this version: the newest, or the one that a classroom serves."""
    name, version = folders.split_address(address)
    return version in (None, access.served_version(name) or folders.newest_version(name))


def shortest_address(dataset: Dataset) -> str:
    return dataset.name if is_default(dataset.address) else dataset.address
