"""The models that are chosen for a dataset, unless the user names one."""

from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.labels.context import context_of, review_features
from noisyag_core.text.encoders import can_be_had, pretrained
from noisyag_core.workspace.jobs.devices import has_torch

ENCODER = "intfloat/e5-small-v2"
_SIZES = range(1_000, 30_001)
"""The gain was measured on thousands of texts. Two cores embed the most in a quarter of an hour."""
_ENGLISH = 0.15
"""Texts count as English if more than this share of their words are English stop words."""


def first_model(dataset: Dataset) -> str:
    """Return the model that Train offers first: `top:minilm` where it can be had, or TF-IDF.

    That encoder reads English alone.
    """
    if has_torch() and _is_english(dataset) and can_be_had(pretrained("minilm").hub_id):
        return "top:minilm"
    return vectors.TFIDF


def best_model(dataset: Dataset, labels: str) -> str:
    """A hidden layer on an encoder for English topics, or else a head on the review's features.

    An encoder costs a download and minutes, so it is taken only where it was measured to pay.
    """
    features = review_features(dataset)
    has_encoder = vectors.is_encoder(features)
    if (
        len(dataset) in _SIZES
        and not dataset.simulated
        and _is_english(dataset)
        and context_of(dataset).model(features).centroid_prior
    ):
        return f"frozen-mlp:{features if has_encoder else ENCODER}"
    return f"frozen:{features}" if has_encoder else vectors.TFIDF


@per_version
def _is_english(dataset: Dataset) -> bool:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    from noisyag_core.text.tfidf import words

    found = words(" ".join(dataset.items["text"][:: len(dataset) // 500 + 1].str[:1000]))
    return sum(word in ENGLISH_STOP_WORDS for word in found) > _ENGLISH * len(found)
