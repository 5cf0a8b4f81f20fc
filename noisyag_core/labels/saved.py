"""Label sets that a user has saved. They follow item ids and class names into every version."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key
from noisyag_core.data.tables import positions
from noisyag_core.errors import InputError
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted, listed, quoted
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.storage import DamagedError


class Saved(NamedTuple):
    """`blind` and `pooled` are kept for the estimate, which gives them their meaning."""

    name: str
    labels: np.ndarray
    notes: tuple[str, ...]
    blind: np.ndarray | None
    pooled: bool


def _folders(dataset: Dataset | str) -> list[Path]:
    found = storage.children(store.saved_labels_folder(dataset))
    return [each for each in found if each.is_dir() and access.serves_saved(each.name)]


def withheld(dataset: str) -> list[str]:
    """Those that a classroom does not serve."""
    found = storage.children(store.saved_labels_folder(dataset))
    return [each.name for each in found if not access.serves_saved(each.name)]


def _check(folder: Path) -> None:
    header = storage.read_json(folder / "labels.json")
    if not {"digest", "origin"} <= header.keys():
        raise DamagedError(folder / "labels.json")
    if not storage.is_whole(folder / "labels.safetensors"):
        raise DamagedError(folder / "labels.safetensors")


def damaged_sets(dataset: Dataset | str) -> dict[str, Path]:
    """The file at fault in each set that cannot be read."""
    found = {}
    for folder in _folders(dataset):
        try:
            _check(folder)
        except DamagedError as error:
            found[folder.name] = error.path
    return found


def saved_names(dataset: Dataset | str) -> list[str]:
    """Those that can be read."""
    damaged = damaged_sets(dataset)
    return [folder.name for folder in _folders(dataset) if folder.name not in damaged]


def _folder(dataset: Dataset | str, name: str) -> Path | None:
    return next((each for each in _folders(dataset) if key(each.name) == key(name)), None)


def write(
    dataset: Dataset,
    name: str,
    labels: np.ndarray,
    origin: str,
    blind: np.ndarray | None = None,
    pooled: bool = False,
) -> None:
    """The labels are kept by position, with the number of the version that they are for."""
    target = store.saved_labels_folder(dataset) / storage.check_name(name)
    header = {"digest": dataset.digest, "version": dataset.version, "origin": origin}
    arrays = {"labels": labels} | ({} if blind is None else {"blind": blind})
    with storage.workspace_lock():
        store.check_current(dataset)
        if _folder(dataset, name) or target.exists():
            raise InputError(f"{quoted(name)} is taken. Nothing was replaced: use another name.")
        with storage.staged(target) as folder:
            storage.write_json(folder / "labels.json", header | {"pooled": pooled})
            storage.write_arrays(folder / "labels.safetensors", arrays)


def find(dataset: Dataset, name: str) -> Saved | None:
    """The saved set of this name, in any letter case, as labels of this version's items."""
    if (folder := _folder(dataset, name)) is None:
        return None
    try:
        _check(folder)
    except DamagedError as error:
        raise DamagedError(error.path, f"Remove the label set {quoted(name)}.") from error
    header = storage.read_json(folder / "labels.json")
    arrays, notes = storage.read_arrays(folder / "labels.safetensors"), [header["origin"]]
    if header["digest"] != dataset.digest:
        store.check_current(dataset)
        then = store.load_dataset(f"{dataset.name}@{header.get('version', 1)}")
        if header["digest"] != then.digest:
            raise InputError(f"The label set {quoted(name)} is for other data. Remove it.")
        arrays, more = _followed(arrays, then, dataset)
        notes += more
    pooled = header.get("pooled", False)
    return Saved(folder.name, arrays["labels"], tuple(notes), arrays.get("blind"), pooled)


def _followed(
    arrays: dict[str, np.ndarray], then: Dataset, now: Dataset
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Labels of one version as labels of another, and what is missing from them."""
    rows = positions(now.items["item"], then.items["item"])
    classes = np.append(positions(then.classes, now.classes), NONE)
    given = {name: np.append(labels, NONE)[rows] for name, labels in arrays.items()}
    notes = []
    if new := int((rows == NONE).sum()):
        notes.append(f"It is from version {then.version}, and lacks {counted(new, 'item')}.")
    if lost := int(((given["labels"] != NONE) & (classes[given["labels"]] == NONE)).sum()):
        notes.append(f"Left out {counted(lost, 'label')} of a class that this version lacks.")
    return {name: classes[labels] for name, labels in given.items()}, notes


def saved_since(name: str, version: int) -> list[str]:
    """The sets that were saved for this version or a later one, and cannot outlive it."""
    headers = {n: store.saved_labels_folder(name) / n / "labels.json" for n in saved_names(name)}
    return [
        n for n, path in headers.items() if storage.read_json(path).get("version", 1) >= version
    ]


def remove_label_set(dataset: Dataset | str, name: str) -> None:
    """Remove a saved label set. The runs that were trained on it stay.

    Args:
        dataset: A dataset, or its name.
        name: The name under which the set was saved.

    Example:
        >>> noisyag.save_label_set("demo", "uniform:0.3", "by-mistake")
        >>> noisyag.remove_label_set("demo", "by-mistake")
    """
    with storage.workspace_lock():
        if isinstance(dataset, Dataset):
            store.check_current(dataset)
        elif store.name_of(dataset) not in store.list_datasets():
            store.load_dataset(dataset)  # This says which datasets there are.
        if (folder := _folder(dataset, name)) is None:
            names = [each.name for each in _folders(dataset)]
            raise InputError(
                f"{quoted(store.name_of(dataset))} has no saved label set {quoted(name)}. "
                + (f"Name one of {listed(names)}." if names else "None has been saved.")
            )
        storage.discard(folder)
