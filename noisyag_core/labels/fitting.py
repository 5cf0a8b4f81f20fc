"""Fitting the label model to a stored dataset."""

from functools import partial

import numpy as np

from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder
from noisyag_core.errors import InputError
from noisyag_core.labels.voting import main_labels, safe_vote_of, voters
from noisyag_core.stats.class_shares import as_array
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.label_model import LabelModel, feature_scores
from noisyag_core.workspace import storage

MOST_CELLS = 100_000_000


def fit_model(
    dataset: Dataset,
    features: str,
    labels: np.ndarray | None = None,
    pred_probs: np.ndarray | None = None,
) -> LabelModel:
    """Return the model before any check: of the dataset's votes, or else of `labels` alone."""
    has_votes = labels is None and voters(dataset).enough_overlap
    labels = main_labels(dataset) if labels is None else labels
    rows, classes = np.flatnonzero(labels != NONE), len(dataset.classes)
    if classes < 2:
        raise InputError("With only one class, no label can be wrong. Check the label column.")
    if len(rows) * classes > MOST_CELLS:
        raise InputError(
            f"Items times classes is past the limit of {MOST_CELLS:,}. Split the data."
        )
    points, scores = None, None
    if dataset.has_texts or vectors.is_own(features):
        points = vectors.features(dataset, features)
        key = storage.fingerprint(labels, vectors.feature_key(features))
        path = cache_folder(dataset) / f"label-model-{key}.safetensors"
        scores = storage.cached(path, lambda: feature_scores(points, labels, classes))
    return LabelModel.fit(
        labels,
        classes,
        votes=safe_vote_of(dataset) if has_votes else None,
        features=points,
        words=partial(vectors.features, dataset) if vectors.is_encoder(features) else None,
        scores=scores,
        pred_probs=pred_probs,
        class_shares=as_array(dataset.class_shares, dataset.classes),
    )
