"""A config, resolved against the data: the labels, the splits and the gold that a method gets.

Rows count through the items, then the dev file, then the test file.
"""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.labels import splits
from noisyag_core.labels.label_sets import CONSENSUS, REVIEWED, parse
from noisyag_core.stats.counts import NONE
from noisyag_core.training.config import SelectOn
from noisyag_core.training.record import RunRecord
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import Job

PROBABILITIES = "probabilities.safetensors"
"""The file of a finished run's probabilities on its test rows."""
KEPT = ".kept.safetensors"
"""The ending of the file of a round's choice, for a method that stores no more than that."""
FEWEST_TO_SCORE = 20
"""An accuracy on fewer test items says nothing."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """All that a run needs besides the texts.

    Attributes:
        labels: The given label of every row, or -1. A method gets those of `train` alone.
        known: The gold that the method may read, and -1 elsewhere.
        selection, answers: The rows that choose the checkpoint, and what counts as right on them.
        test_gold: A reviewer's classes for the test rows, where they come from a review.
        test_weights: How many items each of those stands for.
        class_shares: Those that the user has stated, for a method that reads them.
        options: The method's options, with every default filled in.
        review: A hash of the reviewer's decisions, if the run depends on them.
    """

    labels: np.ndarray
    known: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray = field(default_factory=splits.no_rows)
    selection: np.ndarray
    answers: np.ndarray
    pool: np.ndarray = field(default_factory=splits.no_rows)
    dev_select: np.ndarray = field(default_factory=splits.no_rows)
    dev_eval: np.ndarray = field(default_factory=splits.no_rows)
    test_gold: np.ndarray = field(default_factory=splits.no_rows)
    test_weights: np.ndarray | None = None
    matrix: np.ndarray | None = None
    class_shares: np.ndarray | None = None
    options: dict[str, Any]
    selected_on: SelectOn
    gold_used: str
    test_is_gold: bool = True
    review: str = ""
    notes: list[str]

    @property
    def parts(self) -> dict[str, np.ndarray]:
        """The rows that a finished run predicts, by the name of their split."""
        return {
            "train": self.train,
            "validation": self.validation,
            "unlabelled": self.pool,
            "test": self.test,
        }

    def scoring_gold(self, dataset: Dataset) -> np.ndarray:
        """Return the true class of each row, or -1. Test rows take a reviewer's answers."""
        gold = all_gold(dataset)
        gold[self.test[: len(self.test_gold)]] = self.test_gold
        return gold

    def facts(self) -> dict[str, Any]:
        """Return the fields that the run's record holds, which are all but the arrays."""
        return {k: v for k, v in vars(self).items() if not isinstance(v, np.ndarray | None)}

    def save(self, folder: Path) -> None:
        """Write the arrays, each in the narrowest signed type, since a sweep has thousands."""
        arrays = {
            k: a if a.dtype.kind == "f" else a.astype(np.min_scalar_type(-a.max(initial=0) - 1))
            for k, a in vars(self).items()
            if isinstance(a, np.ndarray)
        }
        storage.write_arrays(folder / "plan.safetensors", arrays)

    @classmethod
    def load(cls, job: Job) -> "Plan":
        stored = storage.read_arrays(job.folder / "plan.safetensors")
        arrays: dict[str, Any] = {
            k: a if a.dtype.kind == "f" else a.astype(np.int64) for k, a in stored.items()
        }
        found = dict(RunRecord.of(job)) | arrays
        return cls(**{each.name: found[each.name] for each in fields(cls) if each.name in found})


def all_gold(dataset: Dataset) -> np.ndarray:
    """Return the gold of the items, then of the dev rows and of the test rows, or -1."""
    return np.concatenate([dataset.part(part)["gold"] for part in PARTS])


def padded(dataset: Dataset, values: np.ndarray) -> np.ndarray:
    """Extend a value for each item to all rows, with -1 for the dev and the test rows."""
    return np.pad(values, (0, len(dataset.dev) + len(dataset.test)), constant_values=NONE)


def is_corrected(labels: str) -> bool:
    """Return whether a label set takes in a reviewer's checks."""
    return any(map(parse(labels).contains, (REVIEWED, CONSENSUS)))
