"""Datasets in the workspace."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.errors import InputError
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access, storage

DEMO = "demo"
_LISTS = ("classes", "annotators", "groups", "validation", "notes")


def dataset_folder(name: str) -> Path:
    return storage.workspace() / "datasets" / storage.check_name(name)


def cache_folder(dataset: Dataset) -> Path:
    """Where results that can be computed again are kept."""
    return storage.workspace() / "cache" / dataset.digest


def saved_labels_folder(dataset: Dataset) -> Path:
    return storage.workspace() / "labels" / dataset.name


def review_log(dataset: Dataset) -> Path:
    return storage.workspace() / "reviews" / dataset.name / "decisions.jsonl"


def list_datasets() -> list[str]:
    """The names of the datasets in the workspace, `demo` first.

    Example:
        >>> noisyag.list_datasets()[0]
        'demo'
    """
    folders = storage.children(storage.workspace() / "datasets")
    return access.readable([DEMO, *(folder.name for folder in folders)])


def check_free(name: str) -> None:
    storage.check_writable(dataset_folder(name))
    if name.casefold() in map(str.casefold, list_datasets()):
        raise InputError(
            f"A dataset named {quoted(name)} exists already, and nothing was replaced. "
            "Choose another name, or remove that dataset first."
        )


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder for one import. It goes afterwards, as does any left by a killed import."""
    root = storage.workspace() / "scratch"
    with storage.lock(storage.workspace() / "locks" / "scratch"):
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir()
        try:
            yield root
        finally:
            shutil.rmtree(root, ignore_errors=True)


def save_dataset(dataset: Dataset) -> None:
    with scratch_folder() as folder:
        for part in PARTS:
            dataset.part(part).to_parquet(folder / f"{part}.parquet", index=False)
        dataset.annotations.to_parquet(folder / "annotations.parquet", index=False)
        pd.DataFrame(dict(dataset.ready_made)).to_parquet(
            folder / "ready_made.parquet", index=False
        )
        header = {key: getattr(dataset, key) for key in (*_LISTS, "credit", "simulated", "digest")}
        storage.write_json(folder / "dataset.json", header)
        with storage.workspace_lock():
            check_free(dataset.name)
            dataset_folder(dataset.name).parent.mkdir(exist_ok=True)
            folder.rename(dataset_folder(dataset.name))


def load_dataset(name: str | Dataset) -> Dataset:
    """Open a dataset of the workspace by its name. One that is open already is handed back.

    Example:
        >>> noisyag.load_dataset("demo")
        Dataset('demo', 6000 items, 4 classes)
    """
    if isinstance(name, Dataset):
        return name
    if name not in (names := list_datasets()):
        adding = ", or add it with `noisyag data add` or `noisyag data get`"
        raise InputError(
            f"There is no dataset named {quoted(name)}. "
            f"Use one of {listed(names)}{'' if access.is_classroom() else adding}."
        )
    if name == DEMO:
        from noisyag_core.data.demo import demo_dataset

        return demo_dataset()
    header = dataset_folder(name) / "dataset.json"
    return _read(header, header.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _read(path: Path, _written: int) -> Dataset:
    header = storage.read_json(path)
    digest = header.pop("digest")
    tables: dict[str, Any] = {
        name: pd.read_parquet(path.with_name(f"{name}.parquet"))
        for name in (*PARTS, "annotations", "ready_made")
    }
    tables["ready_made"] = {name: codes.to_numpy() for name, codes in tables["ready_made"].items()}
    header.update({key: tuple(header[key]) for key in _LISTS})
    dataset = Dataset(name=path.parent.name, **header, **tables)
    vars(dataset)["digest"] = digest  # Hashing every text again would slow each command.
    return dataset


def delete_dataset(dataset: Dataset) -> None:
    """Remove the files. The caller holds the workspace lock and knows that no job needs them."""
    storage.discard(saved_labels_folder(dataset))
    storage.discard(review_log(dataset).parent)
    storage.discard(dataset_folder(dataset.name))
    others = storage.children(storage.workspace() / "datasets")
    if all(storage.read_json(o / "dataset.json")["digest"] != dataset.digest for o in others):
        storage.discard(cache_folder(dataset))
