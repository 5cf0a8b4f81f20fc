"""`pick_for_relabelling`, and its result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data import tasks
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import Features
from noisyag_core.errors import InputError
from noisyag_core.labels import sampling
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.context import context_of
from noisyag_core.labels.voting import in_words, main_labels, voters
from noisyag_core.results import Result, plain
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.selection import value_of_another_label
from noisyag_core.wording import quoted
from noisyag_core.workspace.exports import write_table
from noisyag_core.workspace.storage import staged

_UNLABELLED = 2.0
"""Above any worth: a first label helps more than any further one."""


@dataclass(frozen=True, eq=False, repr=False)
class RelabelResult(Result):
    """The items where one more label helps most.

    Attributes:
        rows: Their positions in the dataset, the most useful first.
    """

    dataset: Dataset
    rows: np.ndarray
    notes: tuple[str, ...]

    def table(self) -> pd.DataFrame:
        """`item`, `text` and the `votes` that each has so far."""
        items = self.dataset.shown(self.rows).reset_index(drop=True)
        return items.assign(votes=in_words(self.dataset, self.rows))

    def content(self, format: str = tasks.CSV) -> bytes:
        """The file for a labelling tool: `csv`, `label-studio`, `prodigy` or `doccano`."""
        return tasks.to_tasks(self.dataset, self.dataset.items.iloc[self.rows], format)

    def write(self, path: Path | str, format: str = tasks.CSV) -> None:
        """Write that file. In the format `csv`, the name may also end in `.jsonl` or `.parquet`."""
        if format == tasks.CSV:
            write_table(self.dataset.shown(self.rows), Path(path))
            return
        with staged(Path(path)) as temporary:
            temporary.write_bytes(self.content(format))

    @property
    def finding(self) -> str:
        votes = self.dataset.votes()
        given, largest = votes.per_item[self.rows], votes.largest_group[self.rows]
        kinds = {
            "none": given == 0,
            "split": largest < given,
            "single": given == 1,
            "unanimous": (largest == given) & (given > 1),
        }
        return messages.annotators.relabel({kind: int(own.sum()) for kind, own in kinds.items()})

    def summary(self) -> dict[str, Any]:
        """The picks, as `noisyag relabel --json` prints them."""
        items = self.dataset.items["item"].iloc[self.rows].tolist()
        return plain({"count": len(items), "items": items, "notes": self.notes})


def pick_for_relabelling(
    dataset: Dataset | str, count: int, *, features: Features | None = None, seed: int = 0
) -> RelabelResult:
    """Pick the items where one more annotator's label helps most.

    Args:
        dataset: A dataset, or its name.
        count: How many items to pick.
        features: `tfidf`, or an encoder such as `minilm`. By default, the review's.
        seed: Orders the items that are worth the same.

    Returns:
        A result whose `table()` lists them, and whose `write(path, format)` makes a tool's file.

    Example:
        >>> noisyag.pick_for_relabelling("demo", 50).table().shape
        (50, 3)
    """
    dataset = load_dataset(dataset)
    if count < 1:
        raise InputError(f"Cannot pick {count} items. Ask for at least one.")
    scores, notes = _worth(dataset, features)
    luck = dataset.stream(seed, "relabel").random(len(dataset))
    support = dataset.votes().largest_group
    ranked = np.lexsort((luck, support, -scores.round(9)))[: np.isfinite(scores).sum()]
    if not len(ranked):
        raise InputError(f"Every item of {quoted(dataset.name)} is checked. None needs a label.")
    if len(ranked) < count:
        notes = (*notes, messages.annotators.few_left(len(ranked)))
    return RelabelResult(dataset, ranked[:count], notes)


def _worth(dataset: Dataset, features: Features | None) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each item's score, which is minus infinity where it must not be picked, and notes."""
    labels, votes, checks = main_labels(dataset), voters(dataset), read_checks(dataset)
    if not (dataset.annotators or dataset.ready_made):
        raise InputError(f"{quoted(dataset.name)} has no annotators' labels to add one more to.")
    pred_probs = context_of(dataset).model(features).consensus_probs
    counts = np.zeros(pred_probs.shape, np.int32)
    np.add.at(counts, (votes.rows, votes.labels), 1)
    ready_made = np.flatnonzero((votes.per_item == 0) & (labels != NONE))
    counts[ready_made, labels[ready_made]] = 1
    scores = np.where(labels == NONE, _UNLABELLED, value_of_another_label(counts, pred_probs))

    settled = (sampling.trusted(checks) != NONE) | (checks.decided != NONE)
    blank = (dataset.items["text"] == "").to_numpy() & dataset.has_texts
    note = messages.annotators.relabel_limits(
        known=int(settled.sum()),
        blank=int(blank.sum()),
        gold_only_scores=bool((~settled & (dataset.gold != NONE)).any()),
    )
    return np.where(settled | blank, -np.inf, scores), (note,)
