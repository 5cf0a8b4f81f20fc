"""Label sets that a user has saved. They follow item ids and class names into every version."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key
from noisyag_core.data.tables import positions
from noisyag_core.errors import InputError
from noisyag_core.notes import StoredNote
from noisyag_core.results import plain
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted, listed, quoted
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.storage import DamagedError

Pooled = Literal["no", "votes", "everything"]


class Saved(NamedTuple):
    """A saved label set, as labels of one version's items.

    Attributes:
        origin, seed: The label set that was drawn, and the seed of the draw.
        notes: Where it is from, the notes that it had then, and what this version lacks of it.
        out_of_sample: Where checks shaped the labels, each without its own item's check.
        pooled: The evidence that the labels were made from, which therefore cannot grade them.
        simulated: Whether the labels were flipped at random.
        edits: The ids of the bulk edits that are in the labels, and not in `out_of_sample`.
    """

    name: str
    labels: np.ndarray
    origin: str
    seed: int
    notes: tuple[str, ...]
    out_of_sample: np.ndarray | None
    pooled: Pooled
    simulated: bool
    edits: tuple[str, ...]


class Header(BaseModel):
    """A set's `labels.json`: its provenance, and the version whose rows and classes it counts."""

    version: int
    digest: str
    origin: str
    seed: int
    notes: tuple[StoredNote, ...]
    pooled: Pooled
    simulated: bool
    edits: tuple[str, ...] = ()


def _folders(dataset: Dataset | str) -> list[Path]:
    found = storage.children(store.saved_labels_folder(dataset))
    return [each for each in found if each.is_dir() and access.serves_saved(each.name)]


def withheld(dataset: str) -> list[str]:
    """Return the names of the saved sets that a classroom does not serve."""
    found = storage.children(store.saved_labels_folder(dataset))
    return [each.name for each in found if not access.serves_saved(each.name)]


def _header(folder: Path) -> Header:
    """Read a set's header. It raises `DamagedError` if either of its files cannot be read."""
    with storage.reading(folder / "labels.json"):
        header = Header(**storage.read_json(folder / "labels.json"))
    if not storage.is_whole(folder / "labels.safetensors"):
        raise DamagedError(folder / "labels.safetensors")
    return header


def damaged_sets(dataset: Dataset | str) -> dict[str, Path]:
    """Return the file at fault in each saved set that cannot be read."""
    found = {}
    for folder in _folders(dataset):
        try:
            _header(folder)
        except DamagedError as error:
            found[folder.name] = error.path
    return found


def saved_names(dataset: Dataset | str) -> list[str]:
    """Return the names of the saved label sets, skipping damaged ones."""
    damaged = damaged_sets(dataset)
    return [folder.name for folder in _folders(dataset) if folder.name not in damaged]


def _folder(dataset: Dataset | str, name: str) -> Path | None:
    return next((each for each in _folders(dataset) if key(each.name) == key(name)), None)


def write(
    dataset: Dataset,
    name: str,
    labels: np.ndarray,
    *,
    origin: str,
    seed: int,
    notes: Sequence[str],
    out_of_sample: np.ndarray | None,
    pooled: Pooled,
    simulated: bool,
    edits: tuple[str, ...] = (),
) -> None:
    """Store a label set by position, with the number of the version that it is for."""
    target = store.saved_labels_folder(dataset) / storage.check_new_name(name)
    header = Header(
        version=dataset.version,
        digest=dataset.digest,
        origin=origin,
        seed=seed,
        notes=tuple(notes),
        pooled=pooled,
        simulated=simulated,
        edits=edits,
    )
    arrays = {"labels": labels} | ({} if out_of_sample is None else {"blind": out_of_sample})
    with storage.workspace_lock():
        store.check_current(dataset)
        if _folder(dataset, name) or target.exists():
            raise InputError(f"{quoted(name)} is taken. Nothing was replaced: use another name.")
        with storage.staged(target) as folder:
            storage.write_json(folder / "labels.json", plain(header.model_dump()))
            storage.write_arrays(folder / "labels.safetensors", arrays)


def find(dataset: Dataset, name: str) -> Saved | None:
    """The saved set of this name, in any letter case, as labels of this version's items."""
    if (folder := _folder(dataset, name)) is None:
        return None
    try:
        header = _header(folder)
    except DamagedError as error:
        raise DamagedError(error.path, f"Remove the label set {quoted(name)}.") from error
    arrays = storage.read_arrays(folder / "labels.safetensors")
    notes = [f"Saved from {quoted(header.origin)} with seed {header.seed}.", *header.notes]
    if header.digest != dataset.digest:
        store.check_current(dataset)
        then = store.load_dataset(f"{dataset.name}@{header.version}")
        if header.digest != then.digest:
            raise InputError(f"The label set {quoted(name)} is for other data. Remove it.")
        arrays, more = _followed(arrays, then, dataset)
        notes += more
    return Saved(
        name=folder.name,
        labels=arrays["labels"],
        origin=header.origin,
        seed=header.seed,
        notes=tuple(notes),
        out_of_sample=arrays.get("blind"),
        pooled=header.pooled,
        simulated=header.simulated,
        edits=header.edits,
    )


def _followed(
    arrays: dict[str, np.ndarray], then: Dataset, now: Dataset
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Labels of one version as labels of another, and what is missing from them."""
    rows = positions(now.items["item"], then.items["item"])
    renamed = store.renamed_since(now, then.version)
    classes = np.append(positions([renamed.get(c, c) for c in then.classes], now.classes), NONE)
    given = {name: np.append(labels, NONE)[rows] for name, labels in arrays.items()}
    notes: list[str] = []
    if new := int((rows == NONE).sum()):
        notes.append(f"It is from version {then.version}, and lacks {counted(new, 'item')}.")
    if lost := int(((given["labels"] != NONE) & (classes[given["labels"]] == NONE)).sum()):
        notes.append(f"Left out {counted(lost, 'label')} of a class that this version lacks.")
    return {name: classes[labels] for name, labels in given.items()}, notes


def saved_since(name: str, version: int) -> list[str]:
    """The sets that were saved for this version or a later one, and cannot outlive it."""
    folder = store.saved_labels_folder(name)
    return [each for each in saved_names(name) if _header(folder / each).version >= version]


def are_all_for(dataset: Dataset) -> bool:
    """Whether every set under the dataset's name was saved for exactly this version."""
    headers = (_header(store.saved_labels_folder(dataset) / name) for name in saved_names(dataset))
    return all((each.version, each.digest) == (dataset.version, dataset.digest) for each in headers)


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
