"""What synthetic noise starts from, and label sets that are flipped from it."""

from functools import lru_cache

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import TFIDF
from noisyag_core.errors import InputError
from noisyag_core.labels import sampling, truth, voting
from noisyag_core.labels.truth import GOLD, Truth
from noisyag_core.labels.types import LabelSet
from noisyag_core.stats import synthesis
from noisyag_core.stats.counts import NONE, noise_rate, row_shares


@lru_cache(maxsize=4)
def clean_labels(dataset: Dataset) -> Truth:
    """What synthetic noise starts from: gold, filled in with an estimate where it is scarce."""
    if len(dataset.classes) < 2:
        raise InputError("Noise needs two classes or more, and this dataset has only one class.")
    name, guess = (GOLD, dataset.gold) if sampling.gold_suffices(dataset) else _best_guess(dataset)
    filled = np.where(dataset.gold != NONE, dataset.gold, guess)
    return Truth.of(name, filled, filled, len(dataset.classes))


@lru_cache(maxsize=4)
def _best_guess(dataset: Dataset) -> tuple[str, np.ndarray]:
    found, given = truth.unchecked(dataset, TFIDF, "no"), voting.main_labels(dataset)
    if found.sample is None or found.sample.chances is None:
        return "the given labels", given
    return truth.NAMES[found.basis], np.where(given == NONE, NONE, found.sample.chances.argmax(1))


def flipped(dataset: Dataset, name: str, labels: np.ndarray, rate: float | None) -> LabelSet:
    clean, source, blind = clean_labels(dataset), GOLD, None
    if clean.name != GOLD:
        source = f"a guess at the true classes ({clean.name})"
        blind = np.where(labels == clean.labels, _best_guess(dataset)[1], labels)
    note = f"Simulated labels, flipped at random from {source}."
    return LabelSet(dataset, name, labels, (note,), blind, requested_rate=rate, source=clean)


def from_matrix(dataset: Dataset, matrix: np.ndarray, seed: int) -> LabelSet:
    """Synthetic labels from a user's matrix, whose rows are scaled to sum to one."""
    if not (np.isfinite(matrix).all() and (matrix >= 0).all() and matrix.any(1).all()):
        raise InputError("Give each cell a number of 0 or more, and each row one that is above 0.")
    clean, matrix = clean_labels(dataset), row_shares(matrix)
    labels = synthesis.flip_by_matrix(clean.labels, matrix, dataset.stream(seed, "flips", 1, 0))
    rate = noise_rate(clean.counts @ matrix)
    return flipped(dataset, "edited matrix", labels, rate)
