"""What is known of a dataset's true classes, and on what basis.

Gold comes first, and then checks. With neither, the annotators' disagreement or a model can only
suggest a figure. Every rate, share, matrix and accuracy in the product is read from here.
"""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import chances, sampling
from noisyag_core.labels.checks import Checks, read_checks
from noisyag_core.labels.voting import dawid_skene_of, main_labels, voters
from noisyag_core.stats.counts import NONE, count_pairs
from noisyag_core.stats.inference import Sample, assign
from noisyag_core.stats.knowledge import Knowledge, Pooling, suggested

GOLD, OTHERS = "gold", "other annotators' consensus"
NAMES = {
    "gold": GOLD,
    "checks": "checks",
    "disagreement": "Dawid-Skene consensus",
    "model": "confident learning",
}


@dataclass(frozen=True)
class Truth:
    """Gold, or the estimate that stands in for it, for one label set.

    Attributes:
        labels: The class of each item, where it is known or estimated.
        counts: Those classes by the set's labels.
    """

    name: str
    labels: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, name: str, true: np.ndarray, labels: np.ndarray, classes: int) -> "Truth":
        return cls(name, true, count_pairs(true, labels, classes))


def knowledge(dataset: Dataset, features: str | None = None, pooled: Pooling = "no") -> Knowledge:
    """The best basis that the dataset has now for a label set that was `pooled` in this way."""
    checks = read_checks(dataset)
    draws = (
        sampling.design_of(checks).drawn.any() if not sampling.gold_is_complete(dataset) else False
    )
    reviewed = draws and any(each.chance for each in checks.turns)
    if sampling.gold_suffices(dataset) and not reviewed:
        return of_gold(dataset)
    if len(dataset.classes) < 2:
        return Knowledge("none", reason="With only one class, no label can be wrong.")
    features = chances.review_features(dataset, features)
    return _of_checks(checks, features) if draws else unchecked(dataset, features, pooled)


@lru_cache(maxsize=4)
def of_gold(dataset: Dataset) -> Knowledge:
    return Knowledge("gold", Sample(dataset.gold))


@lru_cache(maxsize=4)
def _of_checks(checks: Checks, features: str) -> Knowledge:
    blind = chances.blind_chances(checks.dataset, checks.known, features)
    return Knowledge("checks", Sample(checks.known, blind, sampling.design_of(checks)))


@lru_cache(maxsize=8)
def unchecked(dataset: Dataset, features: str, pooled: Pooling) -> Knowledge:
    """What the labels suggest by themselves."""
    rows = sampling.labelled(dataset)
    evidence = partial(chances.evidence_of, dataset, main_labels(dataset), features)
    return suggested(voters(dataset), rows, pooled, partial(dawid_skene_of, dataset), evidence)


def truth_of(
    known: Knowledge, labels: np.ndarray, blind: np.ndarray | None, classes: int
) -> Truth | None:
    """A class for each labelled item, as many of each as the estimate expects."""
    if known.sample is None or known.sample.chances is None:
        return None
    checked = known.sample.known
    before = labels if blind is None else np.where(checked == NONE, labels, blind)
    rows, true = np.flatnonzero(before != NONE), np.where(labels == NONE, NONE, checked)
    true[rows] = assign(known.sample, rows, before[rows], before[rows])
    return Truth.of(NAMES[known.basis], true, labels, classes)
