"""What the disagreement suggests about one annotator, where some are models and some are people."""

from functools import lru_cache

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.voting import by_people, majority
from noisyag_core.stats import dawid_skene
from noisyag_core.stats.counts import NONE, one_hot
from noisyag_core.stats.inference import Sample
from noisyag_core.stats.knowledge import Knowledge
from noisyag_core.stats.votes import FEWEST_SHARED


def about(annotator: str, dataset: Dataset, known: Knowledge) -> Knowledge:
    """The knowledge to grade this annotator by. Any other name, or basis, gives `known` back."""
    if known.basis != "disagreement" or not 0 < len(dataset.models) < len(dataset.annotators):
        return known
    if annotator in dataset.models:
        return _of_model(dataset, annotator)
    if annotator in dataset.annotators and not _people_overlap(dataset):
        return Knowledge("none", reason="Too few items have labels from two people.")
    return known


@lru_cache(maxsize=4)
def _people_overlap(dataset: Dataset) -> bool:
    return dataset.votes().subset(by_people(dataset)).enough_overlap


@lru_cache(maxsize=16)
def _of_model(dataset: Dataset, model: str) -> Knowledge:
    """The model is fitted alone with the people, as one more of them.

    The people's consensus would charge its own errors to the model, and other models would share
    its mistakes. People who do not overlap have no known errors, and are taken at their word.
    """
    votes, people = dataset.votes(), by_people(dataset)
    own = votes.annotators == dataset.annotators.index(model)
    shared = own & np.isin(votes.rows, votes.rows[people])
    if shared.sum() < FEWEST_SHARED:
        return Knowledge("none", reason="People labelled too few of its items.")
    rows = votes.rows[shared]
    if _people_overlap(dataset):
        found = dawid_skene.fit(votes.subset(people | shared)).posterior(rows)
    else:
        found = one_hot(majority(dataset)[rows], votes.n_classes).toarray()
    # Where no person looked, a label stands for what it stood for where they did.
    by_label = one_hot(votes.labels[shared], votes.n_classes).T @ found + 1e-9 * found.mean(0)
    chances = np.tile(found.mean(0), (len(dataset), 1))
    chances[votes.rows[own]] = (by_label / by_label.sum(1, keepdims=True))[votes.labels[own]]
    chances[rows] = found
    return Knowledge("disagreement", Sample(np.full(len(dataset), NONE), chances))
