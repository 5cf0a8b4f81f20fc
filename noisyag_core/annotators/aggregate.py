"""One label for each item from several. Each function returns the annotation that it chose."""

import numpy as np

from noisyag_core.data.dataset import NONE, Dataset


def choose(dataset: Dataset, merit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each item's annotation of the highest merit, with ties broken at random."""
    rows = dataset.votes()[0]
    score = merit + rng.random(len(rows))
    highest = np.full(len(dataset), -1.0)
    np.maximum.at(highest, rows, score)
    winners = np.flatnonzero(score == highest[rows])
    chosen = np.full(len(dataset), NONE)
    chosen[rows[winners]] = winners
    return chosen


def support(dataset: Dataset) -> np.ndarray:
    """For each annotation, how many of its item's labels are the same."""
    rows, _, labels = dataset.votes()
    cells = rows * len(dataset.classes) + labels
    _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
    return counts[cell]


def largest_group(dataset: Dataset) -> np.ndarray:
    largest = np.zeros(len(dataset), np.int64)
    np.maximum.at(largest, dataset.votes()[0], support(dataset))
    return largest


def count_ties(dataset: Dataset) -> int:
    """The items on which two or more classes share the most votes."""
    rows, largest = dataset.votes()[0], largest_group(dataset)
    leading = np.bincount(rows[support(dataset) == largest[rows]], minlength=len(dataset))
    return int((leading > largest).sum())


def merit_of(dataset: Dataset, rule: str) -> np.ndarray:
    """How much `best`, `med`, `worst` or `random` prefers each annotation."""
    rows, _, labels = dataset.votes()
    match rule:
        case "best":
            return labels == dataset.gold[rows]
        case "worst":
            return labels != dataset.gold[rows]
        case "med":
            return support(dataset)
    return np.zeros(len(rows))
