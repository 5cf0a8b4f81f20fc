"""Who votes, and what their votes add up to."""

from functools import lru_cache

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.stats import dawid_skene
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.ordinal import median_merit
from noisyag_core.stats.votes import Votes


def by_people(dataset: Dataset) -> np.ndarray:
    """Marks the annotations that no model gave."""
    return ~np.isin(dataset.annotators, dataset.models)[dataset.votes().annotators]


def with_a_vote(votes: Votes, people: np.ndarray) -> np.ndarray:
    """Marks the annotations that vote. Where a person labelled an item, models do not."""
    return people | (np.bincount(votes.rows[people], minlength=votes.n_items) == 0)[votes.rows]


@lru_cache(maxsize=4)
def counted_votes(dataset: Dataset) -> np.ndarray:
    return with_a_vote(dataset.votes(), by_people(dataset))


@lru_cache(maxsize=4)
def voters(dataset: Dataset) -> Votes:
    return dataset.votes().subset(counted_votes(dataset)) if dataset.models else dataset.votes()


def picked_votes(dataset: Dataset, merit: np.ndarray | int, seed: int) -> np.ndarray:
    """Each item's annotation of the highest merit among the `voters`. Ties are broken at random."""
    luck = dataset.stream(seed, "aggregate", over="votes").random(len(dataset.annotations))
    counted = np.flatnonzero(counted_votes(dataset))
    return np.append(counted, NONE)[voters(dataset).pick(merit, luck[counted])]


def pick(dataset: Dataset, merit: np.ndarray | int, seed: int) -> np.ndarray:
    return np.append(dataset.votes().labels, NONE)[picked_votes(dataset, merit, seed)]


@lru_cache(maxsize=8)
def majority(dataset: Dataset, seed: int = 0) -> np.ndarray:
    """On a scale, it is the median."""
    votes = voters(dataset)
    return pick(dataset, median_merit(votes) if dataset.ordered else votes.support, seed)


def main_labels(dataset: Dataset) -> np.ndarray:
    """The labels that the dataset's one model of the true classes starts from."""
    if dataset.annotators:
        return majority(dataset)
    return dataset.ready_made.get("med", next(iter(dataset.ready_made.values()), dataset.gold))


@lru_cache(maxsize=4)
def dawid_skene_of(dataset: Dataset) -> dawid_skene.DawidSkene:
    return dawid_skene.fit(voters(dataset))


@lru_cache(maxsize=4)
def others_consensus(dataset: Dataset) -> np.ndarray:
    """For each annotation, the consensus of its item's other voters, or -1."""
    fitted = dawid_skene_of(dataset)
    others = fitted.labels()[dataset.votes().rows]
    others[counted_votes(dataset)] = fitted.without_own()
    return others
