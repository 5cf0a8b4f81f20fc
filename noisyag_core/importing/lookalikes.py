"""Quick measures that tell annotators from columns that only look like them."""

import numpy as np

from noisyag_core.stats.votes import Votes


def against_majority(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """For each annotator: the votes that the others outvote, and those where they have no tie."""
    rows, annotators, _ = votes
    support, largest = votes.support, votes.largest_group[rows]
    leading = support == largest
    runner_up = np.zeros(votes.n_items, np.int64)
    np.maximum.at(runner_up, rows[~leading], support[~leading])
    tied = np.bincount(rows[leading], minlength=votes.n_items) > votes.largest_group
    rival = np.where(leading & ~tied[rows], runner_up[rows], largest)
    # Where two other classes tie, the others have no majority.
    rivals_tie = np.where(leading, support == 1, tied[rows]) & (votes.per_item[rows] > 2)
    decided = (rival != support - 1) & ~rivals_tie
    return (
        np.bincount(annotators[decided & (rival >= support)], minlength=votes.n_annotators),
        np.bincount(annotators[decided], minlength=votes.n_annotators),
    )


def beyond_chance(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """For each annotator: kappa against the others on the same items, and the number of items."""
    rows, annotators, labels = (column[votes.per_item[votes.rows] > 1] for column in votes)
    agreeing = (votes.support[votes.per_item[votes.rows] > 1] - 1) / (votes.per_item[rows] - 1)
    _, cell, own = np.unique(
        annotators * votes.n_classes + labels, return_inverse=True, return_counts=True
    )
    items = np.bincount(annotators, minlength=votes.n_annotators)
    totals = np.bincount(labels, minlength=votes.n_classes)
    chance = (totals[labels] - own[cell]) / np.maximum(len(rows) - items[annotators], 1)
    gained, possible = (
        np.bincount(annotators, values, votes.n_annotators)
        for values in (agreeing - chance, 1 - chance)
    )
    return gained / np.where(possible > 1e-9, possible, np.nan), items
