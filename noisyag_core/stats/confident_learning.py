"""Estimating noise from one label an item: confident learning (Northcutt et al., 2021)."""

import numpy as np

from noisyag_core.stats.counts import row_shares
from noisyag_core.stats.seeds import sample, stream

_FOLDS = 5
_FITTED_ON = 40_000


def out_of_fold(
    vectors: np.ndarray, labels: np.ndarray, classes: int, strength: float = 3
) -> np.ndarray:
    """Each row's class probabilities, from a logistic regression that never saw its label."""
    from sklearn.linear_model import LogisticRegression

    rng = stream(0, "folds")
    folds = rng.permutation(len(labels)) % _FOLDS
    probabilities = np.zeros((len(labels), classes), np.float32)
    for fold in range(min(_FOLDS, len(labels))):
        held, seen = folds == fold, sample(np.flatnonzero(folds != fold), _FITTED_ON, rng)
        present = np.unique(labels[seen])
        if len(present) < 2:
            probabilities[np.ix_(held, present)] = 1
            continue
        model = LogisticRegression(C=strength, max_iter=300, tol=1e-3).fit(
            vectors[seen], labels[seen]
        )
        probabilities[np.ix_(held, present)] = model.predict_proba(vectors[held])
    return probabilities


def confident_joint(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, np.ndarray]:
    """The estimated `counts` of true class by given label, and the `labels` of the `sure` rows.

    A row counts for its likeliest class if it passes any class's threshold, which is the mean
    probability of that class over the rows labelled with it.
    """
    classes = probabilities.shape[1]
    given = np.bincount(labels, minlength=classes)
    own = probabilities[np.arange(len(labels)), labels]
    means = np.bincount(labels, own, classes) / given.clip(1)
    passing = probabilities >= np.where(means > 0, means - 1e-6, np.inf)
    true = np.where(passing.sum(1) > 1, probabilities.argmax(1), passing.argmax(1))
    sure = passing.any(1)
    counts = np.bincount(true[sure] * classes + labels[sure], minlength=classes**2)
    counts = counts.reshape(classes, classes)
    np.fill_diagonal(counts, counts.diagonal().clip(1))
    return {"counts": counts / counts.sum(0) * given, "labels": true, "sure": sure}


def confident_chances(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each row's true class where it is confident, and elsewhere that of its label in general.

    Summed by label, they give the confident joint.
    """
    joint, classes = confident_joint(labels, probabilities), probabilities.shape[1]
    in_general = np.nan_to_num(row_shares(joint["counts"].T))[labels]
    return np.where(joint["sure"][:, None], np.eye(classes)[joint["labels"]], in_general)
