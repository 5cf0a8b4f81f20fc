"""The true classes: gold, or else the consensus, or else confident learning."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder
from noisyag_core.data.vectors import features
from noisyag_core.stats import dawid_skene
from noisyag_core.stats.confident_learning import confident_joint, out_of_fold
from noisyag_core.stats.counts import NONE, count_pairs
from noisyag_core.workspace import storage

GOLD, CONSENSUS, MODEL = "gold", "Dawid-Skene consensus", "confident learning"
FEWEST_TEXTS = 50
"""With fewer labels, a model's predictions say nothing about them."""
OTHERS = "other annotators' consensus"
NO_TRUTH = (
    "Nothing can stand in for gold here. That takes items with two or more labels, "
    f"or at least {FEWEST_TEXTS} labelled texts."
)


@dataclass(frozen=True)
class Truth:
    """Gold, or the estimate that stands in for it.

    Attributes:
        labels: The class of each item, where it is known or estimated.
        counts: True classes by given labels, for the label set that it was made for.
    """

    name: str
    labels: np.ndarray
    counts: np.ndarray


def exact(name: str, true: np.ndarray, labels: np.ndarray, classes: int) -> Truth:
    return Truth(name, true, count_pairs(true, labels, classes))


@lru_cache(maxsize=8)
def gold_suffices(dataset: Dataset) -> bool:
    """Whether at least half of the labelled items have gold."""
    has_gold = dataset.gold != NONE
    labelled = dataset.votes().per_item > 0
    for labels in dataset.ready_made.values():
        labelled = labelled | (labels != NONE)
    return bool(has_gold.any() and 2 * (has_gold & labelled).sum() >= labelled.sum())


@lru_cache(maxsize=4)
def dawid_skene_of(dataset: Dataset) -> dawid_skene.DawidSkene:
    return dawid_skene.fit(dataset.votes())


@lru_cache(maxsize=4)
def others_consensus(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    return dawid_skene_of(dataset).without_own()


def estimate(dataset: Dataset, labels: np.ndarray, votes: np.ndarray | None) -> Truth | None:
    """An estimate of the true classes behind these labels that uses no gold.

    Args:
        votes: The annotation behind each label, if each is one person's. A label then has no
            say in the consensus that it is compared with.
    """
    rows = np.flatnonzero(labels != NONE)
    if dataset.votes().overlap:
        fitted = dawid_skene_of(dataset)
        own = votes is not None
        true = np.append(others_consensus(dataset)[0], NONE)[votes] if own else fitted.labels()
        return Truth(CONSENSUS, true, fitted.expected_counts(labels))
    if not dataset.has_texts or len(rows) < FEWEST_TEXTS:
        return None

    def compute() -> dict[str, np.ndarray]:
        predicted = out_of_fold(features(dataset)[rows], labels[rows], len(dataset.classes))
        joint, true = confident_joint(labels[rows], predicted), labels.copy()
        true[rows] = joint["labels"]
        return {**joint, "labels": true}

    path = cache_folder(dataset) / f"confident-{storage.fingerprint(labels)}.safetensors"
    return Truth(MODEL, **storage.cached(path, compute))


def caveat(name: str) -> str:
    """What a reader must know about an estimate."""
    if name == MODEL:
        return (
            "Estimated by confident learning, not measured against gold: a model's predictions "
            "stand in for the truth. Its own errors count as noise, and mistakes that it has "
            "learned do not."
        )
    return (
        f"Estimated from the {name}, not measured against gold. A mistake that most annotators "
        "share cannot be seen, so the true noise is likely to be higher."
    )
