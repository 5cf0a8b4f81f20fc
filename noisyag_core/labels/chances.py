"""A dataset's class chances, from its votes, its texts and its checks."""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder
from noisyag_core.errors import InputError, JobError
from noisyag_core.labels import sampling
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.voting import dawid_skene_of, main_labels, voters
from noisyag_core.stats import posterior
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.evidence import Evidence, from_texts, weigh
from noisyag_core.stats.knowledge import for_every_item
from noisyag_core.workspace import storage

MOST_CELLS = 100_000_000


def review_features(dataset: Dataset, given: vectors.Features | None = None) -> str:
    """Those that were asked for, or else the review's, so that every view has one estimate."""
    if given is not None:
        return vectors.named(dataset, given)
    name = read_checks(dataset).features
    with suppress(InputError, JobError):  # Its vectors may be gone, or cover an earlier version.
        if name and vectors.is_ready(dataset, name) and len(vectors.features(dataset, name)):
            return name
    return vectors.TFIDF


def sources_of(
    dataset: Dataset, labels: np.ndarray, features: str
) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
    """The labelled items' class probabilities by the texts and the votes, and their features."""
    rows, classes = np.flatnonzero(labels != NONE), len(dataset.classes)
    if classes < 2:
        raise InputError("With only one class, no label can be wrong. Check the label column.")
    if len(rows) * classes > MOST_CELLS:
        raise InputError(
            f"Items times classes is past the limit of {MOST_CELLS:,}. Split the data."
        )
    sources, points = {}, None
    if dataset.has_texts or vectors.is_own(features):
        points = vectors.features(dataset, features)[rows]
        key = storage.fingerprint(labels, vectors.feature_key(features))
        path = cache_folder(dataset) / f"text-evidence-{key}.safetensors"
        sources = storage.cached(path, lambda: from_texts(points, labels[rows], classes))
    if voters(dataset).enough_overlap:
        sources["votes"] = dawid_skene_of(dataset).posterior(rows)
    return sources, points


def evidence_of(dataset: Dataset, labels: np.ndarray, features: str) -> Evidence:
    return _evidence(dataset, labels.astype(np.int64).tobytes(), features)


@lru_cache(maxsize=3)
def _evidence(dataset: Dataset, packed: bytes, features: str) -> Evidence:
    labels = np.frombuffer(packed, np.int64)
    return weigh(
        labels[labels != NONE], len(dataset.classes), *sources_of(dataset, labels, features)
    )


def left_out(evidence: Evidence, known: np.ndarray) -> np.ndarray:
    """`posterior.left_out`, which the ranking, the estimate and the consensus share."""
    return _left_out(evidence, known.astype(np.int64).tobytes())


@lru_cache(maxsize=3)
def _left_out(evidence: Evidence, packed: bytes) -> np.ndarray:
    return posterior.left_out(evidence, np.frombuffer(packed, np.int64))


def blind_chances(dataset: Dataset, known: np.ndarray, features: str) -> np.ndarray:
    """Items by classes, each without its own check. An item with no label gets the average."""
    rows = sampling.labelled(dataset)
    evidence, known = evidence_of(dataset, main_labels(dataset), features), known[rows]
    return for_every_item(
        rows, posterior.as_probabilities(left_out(evidence, known), evidence, known)
    )


def class_chances(dataset: Dataset, features: vectors.Features | None = None) -> np.ndarray:
    """Items by classes. A checked item's row is certain."""
    known = sampling.trusted(read_checks(dataset))
    return posterior.with_known(
        blind_chances(dataset, known, review_features(dataset, features)), known
    )
