"""The model that a review retrains, unless the reviewer names one."""

from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.chances import evidence_of, review_features
from noisyag_core.labels.label_sets import label_set

ENCODER = "intfloat/e5-small-v2"
_SIZES = range(1_000, 30_001)
"""The gain was measured on thousands of texts. Two cores embed the most in a quarter of an hour."""
_ENGLISH = 0.15
"""Texts count as English if more than this share of their words are English stop words."""


def best_model(dataset: Dataset, labels: str) -> str:
    """A head on the review's encoder, or on ours for English topics. Otherwise TF-IDF.

    An encoder costs a download and minutes, so it is taken only where it was measured to pay.
    """
    features = review_features(dataset)
    if features != vectors.TFIDF and not vectors.is_own(features):
        return f"frozen:{features}"
    if len(dataset) not in _SIZES or dataset.simulated or not _is_english(dataset):
        return vectors.TFIDF
    topical = evidence_of(dataset, label_set(dataset, labels).labels, features).topicality
    return f"frozen:{ENCODER}" if topical else vectors.TFIDF


def _is_english(dataset: Dataset) -> bool:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    from noisyag_core.text.tfidf import words

    found = words(" ".join(dataset.items["text"][:: len(dataset) // 500 + 1].str[:1000]))
    return sum(word in ENGLISH_STOP_WORDS for word in found) > _ENGLISH * len(found)
