"""What synthetic noise starts from, and label sets that are flipped from it."""

import numpy as np

from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.errors import InputError
from noisyag_core.labels import sampling, voting
from noisyag_core.labels.context import Context, context_of, per_context
from noisyag_core.labels.types import GOLD, LabelSet, Truth
from noisyag_core.stats import synthesis
from noisyag_core.stats.borderline import Borders
from noisyag_core.stats.counts import NONE, noise_rate, row_shares
from noisyag_core.stats.inference import Interval


@per_version
def clean_labels(dataset: Dataset) -> Truth:
    """What synthetic noise starts from: gold, or the given labels where gold is scarce."""
    if len(dataset.classes) < 2:
        raise InputError("Noise needs two classes or more, and this dataset has only one class.")
    if sampling.gold_suffices(dataset):
        return Truth.of(GOLD, dataset.gold, dataset.gold, len(dataset.classes))
    filled = np.where(dataset.gold != NONE, dataset.gold, voting.main_labels(dataset))
    return Truth.of("the given labels", filled, filled, len(dataset.classes))


@per_version
def borders_of(dataset: Dataset) -> Borders:
    """By TF-IDF, so that the same labels come out on any machine, and at once."""
    return Borders(vectors.features(dataset), clean_labels(dataset).labels, len(dataset.classes))


def strength_of(given: LabelSet, features: str = vectors.TFIDF) -> Interval | None:
    """How much a label set's mistakes depend on the text, by gold or by the checks."""
    return _strength_of(context_of(given.dataset), given, features)


@per_context
def _strength_of(context: Context, given: LabelSet, features: str) -> Interval | None:
    dataset, true, weights = given.dataset, given.truth.labels, None
    if not given.source and context.basis == "checks" and (sample := context.sample()):
        is_known = sample.known != NONE
        true, weights = np.where(is_known, sample.known, given.labels), is_known + sample.weights
    if (true == NONE).all():
        return None
    borders = Borders(vectors.features(dataset, features), true, len(dataset.classes))
    return borders.strength(given.labels, weights)


def flipped(dataset: Dataset, name: str, labels: np.ndarray, rate: float | None) -> LabelSet:
    clean, out_of_sample = clean_labels(dataset), None
    if clean.name != GOLD:
        out_of_sample = np.where(labels == clean.labels, voting.main_labels(dataset), labels)
    notes = (f"Simulated labels, flipped at random from {clean.name}.",)
    return LabelSet(
        dataset,
        name,
        labels,
        notes,
        out_of_sample,
        requested_rate=rate,
        source=clean,
        simulated=True,
    )


def from_matrix(dataset: Dataset, matrix: np.ndarray, seed: int) -> LabelSet:
    """Synthetic labels from a user's matrix, whose rows are scaled to sum to one."""
    if not (np.isfinite(matrix).all() and (matrix >= 0).all() and matrix.any(1).all()):
        raise InputError("Give each cell a number of 0 or more, and each row one that is above 0.")
    clean, matrix = clean_labels(dataset), row_shares(matrix)
    labels = synthesis.flip_by_matrix(clean.labels, matrix, dataset.stream(seed, "flips", 1, 0))
    rate = noise_rate(clean.counts @ matrix)
    return flipped(dataset, "edited matrix", labels, rate)
