"""Who votes, and what their votes add up to."""

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.stats import safe_vote
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.votes import Votes


def by_people(dataset: Dataset) -> np.ndarray:
    """Mark the annotations that no model gave."""
    return ~np.isin(dataset.annotators, dataset.models)[dataset.votes().annotators]


def with_a_vote(votes: Votes, people: np.ndarray) -> np.ndarray:
    """Mark the annotations that vote. Where a person labelled an item, models do not."""
    return people | (np.bincount(votes.rows[people], minlength=votes.n_items) == 0)[votes.rows]


@per_version
def counted_votes(dataset: Dataset) -> np.ndarray:
    """Mark the dataset's annotations that vote."""
    return with_a_vote(dataset.votes(), by_people(dataset))


@per_version
def voters(dataset: Dataset) -> Votes:
    """Return the annotations that vote."""
    return dataset.votes().subset(counted_votes(dataset)) if dataset.models else dataset.votes()


def _tie_break(dataset: Dataset, seed: int) -> np.ndarray:
    """Return a random number for each annotation, which the order of the rows does not change."""
    return dataset.stream(seed, "aggregate", over="votes").random(len(dataset.annotations))


def argmax_vote(dataset: Dataset, score: np.ndarray | int, seed: int) -> np.ndarray:
    """Return each item's annotation with the highest score among the `voters`, ties at random."""
    tie_break, counted = _tie_break(dataset, seed), np.flatnonzero(counted_votes(dataset))
    return np.append(counted, NONE)[voters(dataset).argmax_vote(score, tie_break[counted])]


def argmax_label(dataset: Dataset, score: np.ndarray | int, seed: int) -> np.ndarray:
    return dataset.votes().labels_of(argmax_vote(dataset, score, seed))


@per_version
def majority(dataset: Dataset, seed: int = 0) -> np.ndarray:
    """Return each item's majority label, or on a scale its median. The seed breaks ties."""
    return argmax_label(dataset, voters(dataset).majority_score(dataset.ordered), seed)


def main_labels(dataset: Dataset) -> np.ndarray:
    """Return the labels that the dataset's one model of the true classes starts from."""
    if dataset.annotators:
        return majority(dataset)
    return dataset.ready_made.get("med", next(iter(dataset.ready_made.values()), dataset.gold))


@per_version
def safe_vote_of(dataset: Dataset) -> safe_vote.SafeVote:
    """Return the voters' consensus, which stands in for gold wherever there is none."""
    tie_break = _tie_break(dataset, 0)[counted_votes(dataset)]
    return safe_vote.fit(voters(dataset), dataset.ordered, tie_break)


@per_version
def others_consensus(dataset: Dataset) -> np.ndarray:
    """Return, for each annotation, the safe vote of its item's other voters, or -1."""
    fitted = safe_vote_of(dataset)
    others = fitted.labels[dataset.votes().rows]
    others[counted_votes(dataset)] = fitted.without_own()
    rows, people = dataset.votes().rows, by_people(dataset)
    if people.any():  # Models would otherwise score each other.
        others[~np.isin(rows, rows[people])] = NONE
    return others


@per_version
def labels_of_models(dataset: Dataset) -> dict[str, np.ndarray]:
    """Return each model's label for every item, or -1."""
    votes, own = dataset.votes(), dataset.votes().of_each()
    positions = (own.get(dataset.annotators.index(name), votes.rows[:0]) for name in dataset.models)
    labels = (votes.labels_of(votes.by_item(each)) for each in positions)
    return dict(zip(dataset.models, labels, strict=True))


def in_words(dataset: Dataset, rows: np.ndarray) -> list[str]:
    """Return the labels of each of these items, as in "World ×2, Sports ×1"."""
    given = dataset.annotations
    said: dict[int, list[str]] = {row: [] for row in rows}
    for (row, label), count in (
        given[given["row"].isin(rows)].value_counts(["row", "label"]).items()
    ):
        said[row].append(f"{dataset.classes[label]} ×{count}")
    return [", ".join(each) for each in said.values()]


def models_differ(dataset: Dataset) -> np.ndarray:
    """Mark the items on which the models do not all give one label."""
    votes = dataset.votes().subset(~by_people(dataset))
    return votes.largest_group < votes.per_item
