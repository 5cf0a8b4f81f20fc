"""Label sets that a user has saved."""

from pathlib import Path

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import saved_labels_folder
from noisyag_core.errors import InputError
from noisyag_core.wording import quoted
from noisyag_core.workspace import storage


def saved_names(dataset: Dataset) -> list[str]:
    return [folder.name for folder in storage.children(saved_labels_folder(dataset))]


def _folder(dataset: Dataset, name: str) -> Path:
    return saved_labels_folder(dataset) / storage.check_name(name)


def write(dataset: Dataset, name: str, labels: np.ndarray, origin: str) -> None:
    with storage.staged(_folder(dataset, name)) as folder:
        storage.write_json(folder / "labels.json", {"digest": dataset.digest, "origin": origin})
        storage.write_arrays(folder / "labels.safetensors", {"labels": labels})


def read(dataset: Dataset, name: str) -> tuple[np.ndarray, str]:
    """The labels, and a sentence on where they came from."""
    header = storage.read_json(_folder(dataset, name) / "labels.json")
    if header["digest"] != dataset.digest:
        raise InputError(f"The label set {quoted(name)} was saved for other data. Save it again.")
    arrays = storage.read_arrays(_folder(dataset, name) / "labels.safetensors")
    return arrays["labels"], header["origin"]


def remove(dataset: Dataset, name: str) -> None:
    storage.discard(_folder(dataset, name))
