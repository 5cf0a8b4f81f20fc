"""Keep, retrain or drop: where an annotator's interval lies between guessing and their peers."""

import numpy as np

from noisyag_core.stats.counts import NONE, row_shares, share
from noisyag_core.stats.drift import Marks
from noisyag_core.stats.votes import Votes

DROP, RETRAIN, UNKNOWN, KEEP = ADVICE = ("drop", "retrain", "unknown", "keep")
"""From the most urgent to the least."""
FEWEST = 10
"""Nobody is judged on fewer scored labels."""
BEHIND = 0.05
"""Whoever is surely this far behind their peers needs retraining."""
NEAR = 0.15
"""Whoever else is surely less far behind than this can be kept."""
GUESSING = 0.1
"""Accuracy that covers only this share of the way from guessing to perfect is as good as none."""


def advise(low: np.ndarray, high: np.ndarray, guess: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """One of `ADVICE` for each annotator. Each but `unknown` holds for the whole interval.

    Args:
        low, high: The ends of each annotator's interval of accuracy, or NaN.
        guess, peers: What guessing would score, and what their peers do.
    """
    floor = np.maximum((guess + peers) / 2, guess + GUESSING * (1 - guess))
    cases = [high < floor, high < peers - BEHIND, low >= np.maximum(floor, peers - NEAR)]
    return np.select(cases, [DROP, RETRAIN, KEEP], UNKNOWN)


def guessing(votes: Votes, true: np.ndarray) -> np.ndarray:
    """What each annotator would score by giving their own mix of labels without reading.

    Args:
        true: The true class behind each vote, or -1.
    """
    cells = votes.annotators * votes.n_classes + votes.labels
    given = np.bincount(cells, minlength=votes.n_annotators * votes.n_classes)
    classes = np.bincount(true[true != NONE], minlength=votes.n_classes)
    return row_shares(given.reshape(-1, votes.n_classes)) @ row_shares(classes)


def typical(accuracy: np.ndarray) -> np.ndarray:
    """For each annotator, the median accuracy of the others. Whoever is alone gets their own."""
    known = np.sort(accuracy[np.isfinite(accuracy)])
    if len(known) < 2:
        return np.full(len(accuracy), known[0] if len(known) else np.nan)
    place = np.searchsorted(known, accuracy)
    middle = np.array([[(len(known) - 2) // 2], [(len(known) - 1) // 2]])
    return np.where(
        np.isfinite(accuracy), known[middle + (middle >= place)].mean(0), np.median(known)
    )


def handicap(votes: Votes, true: np.ndarray) -> np.ndarray:
    """How far others score below their own usual on each annotator's items, if those are harder.

    Args:
        true: The class of each item, or -1.
    """
    rows, annotators, _ = votes

    def mean_by_annotator(values: np.ndarray) -> np.ndarray:
        known, size = np.isfinite(values), votes.n_annotators
        return share(
            np.bincount(annotators[known], values[known], size),
            np.bincount(annotators[known], minlength=size),
        )

    right = Marks(votes, true).own
    shortfall = mean_by_annotator(right)[annotators] - right
    of_others = share(np.bincount(rows, shortfall)[rows] - shortfall, votes.per_item[rows] - 1)
    return np.fmax(mean_by_annotator(of_others), 0)
