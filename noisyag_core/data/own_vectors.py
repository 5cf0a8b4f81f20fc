"""A user's own vectors: an array, a `.npy` file or a column of lists."""

import hashlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder
from noisyag_core.errors import InputError
from noisyag_core.stats.inputs import unit_vectors
from noisyag_core.wording import quoted
from noisyag_core.workspace import access, storage

KEPT, COLUMN = "own:", "column:"
"""What the names of given vectors, and of a dataset's list columns, start with."""


def vectors_in(cells: Iterable[Any]) -> np.ndarray | None:
    """Return the cells as rows of an array, if all list equally many numbers, and at least two.

    A cell may be text, as JSON or numpy writes a list.
    """
    rows: list[np.ndarray] = []
    for cell in cells:
        if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
            cell = cell[1:-1].replace(",", " ").split()
        try:
            row = np.asarray(cell, np.float32)
        except (TypeError, ValueError):
            return None
        if row.ndim != 1 or len(row) < 2 or (rows and len(row) != len(rows[0])):
            return None
        rows.append(row)
    return np.stack(rows) if rows else None


def keep_file(dataset: Dataset, file: PathLike[str] | IO[bytes], name: str) -> str:
    """Check and cache the vectors of a `.npy` file, as `keep` does. Nothing in it is unpickled."""
    access.check_read()
    try:
        with Path(file).open("rb") if isinstance(file, PathLike) else file as opened:
            array = np.lib.format.read_array(opened, allow_pickle=False)
    except OSError as error:
        raise InputError(f"Cannot open {quoted(file, 200)}: {error.strerror}.") from error
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(
            f"{quoted(name)} is not a whole .npy file of numbers. Write it with numpy.save."
        ) from error
    return keep(dataset, array, Path(name).stem)


def keep(dataset: Dataset, given: Any, title: str = "array") -> str:
    """Check the vectors and cache them at unit length. Returns a name that only they have."""
    access.check_read()
    vectors = checked(dataset, given)
    digest = hashlib.sha256(vectors.data).hexdigest()[:12]
    name = f"{KEPT}{storage.safe_name(title[:40]) or 'array'}-{digest}"
    storage.cached(_path(dataset, name), lambda: {"vectors": vectors})
    return name


def names(dataset: Dataset) -> list[str]:
    """Return the names of a dataset's own vectors: its list columns, and any given for it.

    A classroom is offered none.
    """
    if access.is_classroom():
        return []
    kept = sorted(_folder(dataset).glob("[!.]*.safetensors"))
    return [*(COLUMN + column for column in dataset.vectors), *(KEPT + path.stem for path in kept)]


def load(dataset: Dataset, name: str) -> np.ndarray:
    if name not in names(dataset):
        raise InputError(
            f"{quoted(dataset.name)} has no vectors {quoted(name)}. Vectors belong to one version "
            "of the data, so give them again."
        )
    if name.startswith(COLUMN):
        return checked(dataset, dataset.vectors[name.removeprefix(COLUMN)])
    return storage.read_arrays(_path(dataset, name))["vectors"]


def checked(dataset: Dataset, given: Any) -> np.ndarray:
    """Return the vectors in the items' order, at unit length. A sparse matrix is reduced first."""
    if isinstance(given, pd.DataFrame | pd.Series) and given.index.name == "item":
        given = _by_item(dataset, given)
    return unit_vectors(given, len(dataset))


def _by_item(dataset: Dataset, given: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    ids, items = given.index.astype(str), dataset.items["item"]
    if len(unmatched := [*ids[ids.duplicated()], *items[~items.isin(ids)]]):
        raise InputError(
            f"The features have no row, or several, for the item {quoted(unmatched[0])}. "
            "Give one for each item."
        )
    return given.iloc[ids.get_indexer(items)]


def _folder(dataset: Dataset) -> Path:
    return cache_folder(dataset) / "own"


def _path(dataset: Dataset, name: str) -> Path:
    return _folder(dataset) / f"{storage.check_name(name.removeprefix(KEPT))}.safetensors"
