"""A reviewer's decisions: a log that only grows, beside data that never changes."""

import json
import os
import uuid
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import review_log
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import stream
from noisyag_core.workspace import storage

Source = Literal["suspect", "random"]
FEWEST_FOR_TEST = 500
"""With this many gold items, training can hold out a test set of its own."""


@dataclass(frozen=True)
class Decision:
    """`label` is the item's true class, or -1 for a skip. `source` is how the queue picked it."""

    id: str
    row: int
    label: int
    source: Source


@dataclass(frozen=True)
class Review:
    """The decisions that stand, the oldest first. An item's last one counts."""

    dataset: Dataset
    decisions: tuple[Decision, ...]

    @cached_property
    def checked(self) -> np.ndarray:
        """Each item's decided class, or -1."""
        labels = np.full(len(self.dataset), NONE)
        for decision in self.decisions:
            if decision.label != NONE:
                labels[decision.row] = decision.label
        return labels

    def applied_to(self, labels: np.ndarray) -> np.ndarray:
        return np.where(self.checked != NONE, self.checked, labels)

    @cached_property
    def seen(self) -> np.ndarray:
        return np.isin(np.arange(len(self.dataset)), [d.row for d in self.decisions])

    @cached_property
    def order(self) -> np.ndarray:
        """The order in which items are picked at random."""
        return stream(0, "audit").permutation(len(self.dataset))

    @cached_property
    def _reached(self) -> np.ndarray:
        served = np.isin(self.order, [d.row for d in self.decisions if d.source == "random"])
        return self.order[: np.flatnonzero(served).max(initial=-1) + 1]

    @property
    def audited(self) -> np.ndarray:
        """The random sample. It includes the items that its turn found decided already."""
        return self._reached[self.checked[self._reached] != NONE]

    @property
    def reserved(self) -> np.ndarray:
        """Every second item of the random sample, where the data has no other test set."""
        has_test = len(self.dataset.test) or (self.dataset.gold != NONE).sum() >= FEWEST_FOR_TEST
        return np.intersect1d(self.audited, self._reached[: 0 if has_test else None : 2])

    @property
    def trusted(self) -> np.ndarray:
        return np.setdiff1d(np.flatnonzero(self.checked != NONE), self.reserved)


def read_review(dataset: Dataset) -> Review:
    path = review_log(dataset)
    standing: dict[str, Decision] = {}
    for line in path.read_bytes().split(b"\n")[:-1] if path.exists() else ():
        event = json.loads(line)
        storage.check_format(event.pop("format"), path)
        if "undo" in event:
            standing.pop(event["undo"], None)
        else:
            standing[event["id"]] = Decision(**event)
    return Review(dataset, tuple(standing.values()))


def decide(dataset: Dataset, row: int, label: int, source: Source) -> Decision:
    decision = Decision(uuid.uuid4().hex[:12], int(row), int(label), source)
    _append(dataset, asdict(decision))
    return decision


def undo(dataset: Dataset, decision: Decision) -> None:
    _append(dataset, {"undo": decision.id})


def _append(dataset: Dataset, event: dict[str, object]) -> None:
    storage.check_writable(path := review_log(dataset))
    with storage.lock(path.with_name("lock")), path.open("a+b") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)  # A killed writer may have left half a line.
        file.write(json.dumps({"format": storage.FORMAT, **event}).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
