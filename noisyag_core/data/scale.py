"""Suggesting that a dataset's classes are a scale. Only its user can say that they are."""

from functools import lru_cache

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.ordinal import on_neighbours
from noisyag_core.stats.votes import Votes


@lru_cache(maxsize=4)
def scale_hint(dataset: Dataset) -> str:
    """A sentence, where classes that are not marked as ordered behave so. Gold counts as a vote."""
    if dataset.ordered:
        return ""
    votes, rows = dataset.votes(), np.flatnonzero(dataset.gold != NONE)
    gold = (rows, np.full(len(rows), votes.n_annotators), dataset.gold[rows])
    joined = np.hstack([[*votes], gold])
    rows, annotators, labels = joined[:, np.argsort(joined[0], kind="stable")]
    sizes = len(dataset), votes.n_annotators + 1, votes.n_classes
    return str(on_neighbours(Votes(rows, annotators, labels, *sizes)) or "")


def scale_notes(dataset: Dataset) -> list[str]:
    """The hint, as a note under figures that take no order into account."""
    unmarked = "Until they are marked as ordered, a near miss counts as fully wrong."
    return [f"{hint} {unmarked}"] if (hint := scale_hint(dataset)) else []
