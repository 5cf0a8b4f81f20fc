"""What the workspace holds: its datasets, their versions, and whatever is damaged."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import saved
from noisyag_core.labels.ledger import read_ledger
from noisyag_core.workspace.storage import DamagedError

_CHANGES = ("added", "removed", "changed")


class Damage(NamedTuple):
    """Something in the workspace that cannot be read.

    Attributes:
        name: The name by which to remove it.
        data: For a label set or checks, the dataset that they belong to.
    """

    kind: Literal["dataset", "missing dataset", "stray file", "label set", "checks"]
    name: str
    path: Path
    data: str = ""

    @property
    def note(self) -> str:
        return messages.storage.damage(self.kind, self.name, str(self.path), self.data)


def inventory() -> tuple[list[Dataset], list[Damage]]:
    """Return the datasets whose newest version opens, and whatever is damaged."""
    datasets, damaged = [], [Damage("stray file", path.name, path) for path in store.strays()]
    damaged += [Damage("missing dataset", n, store.dataset_folder(n)) for n in store.orphans()]
    for name in store.list_datasets():
        try:
            datasets.append(store.load_dataset(name))
            for version in range(1, datasets[-1].version):
                store.read_header(name, version)
            if (ledger := read_ledger(name)).bad_lines or ledger.lost:
                damaged.append(Damage("checks", name, store.review_log(name), name))
        except DamagedError as error:
            damaged.append(Damage("dataset", store.address_of(name, error.path), error.path))
        damaged += [Damage("label set", *each, name) for each in saved.damaged_sets(name).items()]
    return datasets, damaged


def history(name: str) -> tuple[list[dict[str, Any]], list[str]]:
    """Return a row for each version, the oldest first, and a note on each that cannot be read."""
    rows: list[dict[str, Any]] = []
    notes: list[str] = []
    for version in range(1, store.newest_version(name) + 1):
        row: dict[str, Any] = dict.fromkeys(("version", "items", "labels", *_CHANGES, "stored"))
        try:
            row |= _about(name, version)
        except DamagedError as error:
            notes.append(f"Version {version} cannot be read: {error.path!s} is damaged or missing.")
        rows.append(row | {"version": version})
    return rows, notes


def _about(name: str, version: int) -> dict[str, Any]:
    if version == 1:
        first = store.load_dataset(f"{name}@1")
        sizes = {"items": len(first), "labels": len(first.annotations)}
        counts, stored = sizes | {"added": len(first), "removed": 0, "changed": 0}, first.stored
    else:
        header = store.read_header(name, version)
        counts, stored = header.counts, header.stored
    when = datetime.fromtimestamp(stored).isoformat(" ", "minutes")
    return {key: counts[key] for key in ("items", "labels", *_CHANGES)} | {
        "stored": when if stored else None
    }
