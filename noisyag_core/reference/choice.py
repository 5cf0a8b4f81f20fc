"""Choosing the reference: gold, or else the consensus, or else confident learning."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from noisyag_core.data.dataset import NONE, Dataset
from noisyag_core.reference import confident, dawid_skene
from noisyag_core.reference.dawid_skene import consensus, has_overlap

GOLD = "gold"
OTHERS = "other annotators' consensus"
NO_REFERENCE = (
    "Nothing can stand in for gold here. That takes items with two or more labels, "
    f"or at least {confident.FEWEST} labelled texts."
)


@dataclass(frozen=True)
class Reference:
    """What stands for the truth.

    Attributes:
        labels: The class of each item, where the reference gives one.
        counts: True classes by given labels, for the label set that it was made for.
    """

    name: str
    labels: np.ndarray
    counts: np.ndarray


def count_pairs(true: np.ndarray, given: np.ndarray, classes: int) -> np.ndarray:
    both = (true != NONE) & (given != NONE)
    cells = np.bincount(true[both] * classes + given[both], minlength=classes**2)
    return cells.reshape(classes, classes)


def exact(name: str, true: np.ndarray, labels: np.ndarray, classes: int) -> Reference:
    return Reference(name, true, count_pairs(true, labels, classes))


@lru_cache(maxsize=8)
def gold_suffices(dataset: Dataset) -> bool:
    """Whether at least half of the labelled items have gold."""
    has_gold = dataset.gold != NONE
    labelled = dataset.labels_per_item > 0
    for labels in dataset.ready_made.values():
        labelled = labelled | (labels != NONE)
    return bool(has_gold.any() and 2 * (has_gold & labelled).sum() >= labelled.sum())


def estimate(dataset: Dataset, labels: np.ndarray, votes: np.ndarray | None) -> Reference | None:
    """A reference for these labels that uses no gold.

    Args:
        votes: The annotation behind each label, if each is one person's. A label then has no
            say in the consensus that it is compared with.
    """
    if has_overlap(dataset):
        fitted = consensus(dataset)
        counts = fitted.expected_counts(labels)
        if votes is None:
            return Reference(dawid_skene.NAME, fitted.labels(), counts)
        others = np.append(others_consensus(dataset)[0], NONE)
        return Reference(dawid_skene.NAME, others[votes], counts)
    if dataset.has_texts and (labels != NONE).sum() >= confident.FEWEST:
        return Reference(confident.NAME, **confident.estimate(dataset, labels))
    return None


@lru_cache(maxsize=4)
def others_consensus(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    return consensus(dataset).without_own()


def caveat(name: str) -> str:
    """What a reader must know about an estimate."""
    if name == confident.NAME:
        return (
            "Estimated by confident learning, not measured against gold: a model's predictions "
            "stand in for the truth. Its own errors count as noise, and mistakes that it has "
            "learned do not."
        )
    return (
        f"Estimated from the {name}, not measured against gold. A mistake that most annotators "
        "share cannot be seen, so the true noise is likely to be higher."
    )
