"""A reviewer's checks: a log that only grows, beside data that never changes.

A check names its item and its class, so it follows them through a dataset's versions.
"""

import json
import os
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import format_1
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import keys_of
from noisyag_core.wording import counted
from noisyag_core.workspace import access, storage


class Request(BaseModel):
    """An item to check, and how it was chosen.

    Attributes:
        key: A hash of the item's id and text. If the text changes, the check goes stale.
        how: `measure` is a random draw. Every other item was picked for a reason.
        turn: Sorts the requests into the order in which they were chosen.
        chance, worth, frame: A draw's part in the estimate. See `stats.inference.Design`.
        test: Whether the item is kept from training, where the data has no other test set.
        features: Those of the ranking that chose it.
    """

    model_config = ConfigDict(frozen=True)

    item: str
    key: int
    how: Literal["measure", "fix", "train", "targeted"] = "targeted"
    turn: int = Field(default_factory=time.time_ns)
    chance: float | None = Field(default=None, gt=0)
    worth: float | None = None
    frame: str | None = None
    test: bool = False
    features: str | None = None

    def answered(self, label: str | None) -> "Check":
        return Check(**{**dict(self), "id": uuid.uuid4().hex[:12], "label": label})


class Check(Request):
    """`label` is the name of the item's true class, or `None` for a skip."""

    id: str
    label: str | None


@lru_cache(maxsize=4)
def item_keys(dataset: Dataset) -> pd.Index:
    return pd.Index(keys_of(dataset.items["item"] + "\n" + dataset.items["text"]))


def rows_of(dataset: Dataset, requests: Iterable[Request]) -> np.ndarray:
    """Each one's row in this version, or -1 if its item has gone or its text has changed."""
    return item_keys(dataset).get_indexer(np.array([each.key for each in requests], np.uint64))


def targeted(dataset: Dataset, row: int) -> Request:
    return Request(item=dataset.items["item"].iloc[row], key=int(item_keys(dataset)[row]))


@dataclass(frozen=True, eq=False)
class Checks:
    """The checks that stand, the oldest first. An item's last answer counts."""

    dataset: Dataset
    log: tuple[Check, ...]
    bad_lines: int = 0

    @cached_property
    def rows(self) -> np.ndarray:
        return rows_of(self.dataset, self.log)

    @cached_property
    def decided(self) -> np.ndarray:
        """Each item's class by a reviewer, or -1."""
        codes = pd.Index(self.dataset.classes).get_indexer([each.label for each in self.log])
        decided, applied = np.full(len(self.dataset), NONE), (self.rows != NONE) & (codes != NONE)
        decided[self.rows[applied]] = codes[applied]
        return decided

    @cached_property
    def known(self) -> np.ndarray:
        """Each item's class by a reviewer or else by the file's gold, or -1."""
        return self.applied_to(self.dataset.gold)

    def applied_to(self, labels: np.ndarray) -> np.ndarray:
        return np.where(self.decided != NONE, self.decided, labels)

    @cached_property
    def turns(self) -> list[Check]:
        """Each item's first check, which says how it was chosen, in the order of choosing."""
        return sorted({c.key: c for c in reversed(self.log)}.values(), key=lambda c: c.turn)

    @cached_property
    def skipped(self) -> np.ndarray:
        """The rows that were shown, and have no answer."""
        rows = self.rows[[each.label is None for each in self.log]] if self.log else self.rows
        return np.unique(rows[(rows != NONE) & (self.decided[rows] == NONE)])

    @cached_property
    def seen(self) -> np.ndarray:
        return (self.decided != NONE) | np.isin(np.arange(len(self.dataset)), self.skipped)

    @cached_property
    def stale(self) -> int:
        """How many items have answers only for a text or a class that has since changed."""
        answered = self.dataset.items["item"].isin({c.item for c in self.log if c.label})
        return int((answered & (self.decided == NONE)).sum())

    @property
    def features(self) -> str | None:
        """Those that the review last ranked by."""
        return next((each.features for each in reversed(self.log) if each.features), None)

    @property
    def notes(self) -> list[str]:
        stale = (
            f"{counted(self.stale, 'check is', 'checks are')} stale, and not applied: the text or "
            "the class has changed."
        )
        bad = (
            f"Passed over {counted(self.bad_lines, 'damaged line')} of "
            f"{store.review_log(self.dataset)}."
        )
        return [stale] * bool(self.stale) + [bad] * bool(self.bad_lines)


def read_checks(dataset: Dataset) -> Checks:
    path = store.review_log(dataset)
    return _parse(dataset, path.read_bytes() if path.is_file() and access.serves_review() else b"")


@lru_cache(maxsize=8)
def _parse(dataset: Dataset, content: bytes) -> Checks:
    """The last line may be a killed writer's half, which was never confirmed to anyone."""
    standing: dict[str, Check | format_1.Decision] = {}
    bad_lines = 0
    for line in content.split(b"\n")[:-1]:
        try:
            event = json.loads(line)
            version = int(event.pop("format"))
            if version <= storage.FORMAT and "undo" in event:
                standing.pop(event["undo"], None)
            elif version <= storage.FORMAT:
                standing[event["id"]] = (format_1.Decision if version == 1 else Check)(**event)
        except (ValueError, LookupError, TypeError, AttributeError):
            bad_lines += 1
        else:
            storage.check_format(version, store.review_log(dataset))
    checks = [each for each in standing.values() if isinstance(each, Check)]
    if old := [each for each in standing.values() if isinstance(each, format_1.Decision)]:
        first = store.load_dataset(f"{dataset.name}@1")
        migrated = [
            Check(**dict(targeted(first, row)) | fields)
            for row, fields in format_1.migrate(first, old)
        ]
        checks, bad_lines = migrated + checks, bad_lines + len(old) - len(migrated)
    return Checks(dataset, tuple(checks), bad_lines)


def record(dataset: Dataset, *checks: Check) -> None:
    _append(dataset, [check.model_dump(exclude_defaults=True) for check in checks])


def undo(dataset: Dataset, check_id: str) -> None:
    _append(dataset, [{"undo": check_id}])


def _append(dataset: Dataset, events: list[dict[str, Any]]) -> None:
    storage.check_writable(path := store.review_log(dataset))
    lines = "".join(json.dumps({"format": storage.FORMAT, **event}) + "\n" for event in events)
    with storage.workspace_lock():
        store.check_current(dataset)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            file.truncate(
                file.read().rfind(b"\n") + 1
            )  # A killed writer may have left half a line.
            file.write(lines.encode())
            file.flush()
            os.fsync(file.fileno())
