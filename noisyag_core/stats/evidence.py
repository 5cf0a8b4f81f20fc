"""What the texts say about each item's class, without a look at its own label."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from noisyag_core.stats.confident_learning import out_of_fold
from noisyag_core.stats.counts import count_pairs, wilson
from noisyag_core.stats.neighbours import neighbours_vote
from noisyag_core.stats.synthesis import uniform

FEWEST_TEXTS, FEWEST_IN_CLASS = 50, 10
_NEAR_CHANCE, _GOOD_ENOUGH, _TOPICAL = 0.1, 0.45, 0.75
_CENTRES_SKILL = (0.5, 0.75)
"""The kappa with the labels at which the centres begin to count, and at which they count fully."""
_SHARPNESS = 25


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of some labelled items before any check.

    Attributes:
        sources: Each item's class probabilities, by where they come from.
        points: Centred features of unit length, which carry a check over to similar items.
        skill: The lower 95% bound of the model's kappa with the labels, where there is a model.
        rare: The classes with too few labels for a model to learn.
        topicality: From 0 to 1, how far the classes are topics, so that their centres count.
    """

    labels: np.ndarray
    classes: int
    sources: dict[str, np.ndarray]
    points: np.ndarray
    skill: float | None
    rare: np.ndarray
    topicality: float

    @property
    def near_chance(self) -> bool:
        return self.skill is not None and self.skill < _NEAR_CHANCE

    def with_words(self, words: np.ndarray) -> "Evidence":
        """Texts are then also similar by their wording, of which an encoder keeps little."""
        if "model" not in self.sources:
            return self
        points = np.hstack([self.points, centred(words)])
        points *= 0.5**0.5
        return replace(self, points=points)

    @property
    def can_estimate(self) -> bool:
        """Whether the model is good enough for its disagreements to suggest an error rate."""
        return (self.skill or 0) >= _GOOD_ENOUGH and len(self.labels) >= FEWEST_TEXTS


def weigh(
    labels: np.ndarray,
    classes: int,
    sources: dict[str, np.ndarray],
    points: np.ndarray | None,
    *,
    own_model: bool = False,
) -> Evidence:
    """Keep only what the texts can be trusted to say.

    A model near chance says nothing. Nor does a model speak against a class that it cannot learn.
    The centres do not outvote a user's `own_model`, which may know better than the features.
    """
    sizes, sources, skill = np.bincount(labels, minlength=classes), dict(sources), None
    rare = (sizes > 0) & (sizes < FEWEST_IN_CLASS)
    if "model" in sources:
        learnable, skill = ~rare[labels], 0.0
        if len(np.unique(labels[learnable])) > 1:
            skill = _skill(sources["model"][learnable].argmax(1), labels[learnable], classes)
        for name in sources.keys() - {"votes"}:
            shares = sources.pop(name)
            if skill >= _NEAR_CHANCE:
                typical = np.median(shares[learnable, labels[learnable]])
                stand_in = uniform(classes, 1 - typical).astype(shares.dtype)[labels]
                sources[name] = np.where(learnable[:, None], shares, stand_in)
    if points is None or "model" not in sources:
        points = np.zeros((len(labels), 1), np.float32)
    sources = dict(sorted(sources.items()))
    topical = 0.0
    if "centres" in sources and not own_model:
        topical = _topicality(sources["centres"], labels, skill or 0)
    return Evidence(labels, classes, sources, centred(points), skill, np.flatnonzero(rare), topical)


def _topicality(centres: np.ndarray, labels: np.ndarray, model_skill: float) -> float:
    """The centres must explain the labels well, and nearly as well as the model does."""
    skill = _skill(centres.argmax(1), labels, centres.shape[1])
    return float(np.interp(skill, _CENTRES_SKILL, (0, 1))) * (skill >= _TOPICAL * model_skill)


def _skill(predicted: np.ndarray, labels: np.ndarray, classes: int) -> float:
    counts = count_pairs(predicted, labels, classes)
    chance = counts.sum(0) @ counts.sum(1) / len(labels) ** 2
    return float((wilson(counts.trace(), counts.sum())[0] - chance) / (1 - chance))


def centred(points: np.ndarray) -> np.ndarray:
    """Centre the vectors and scale each to unit length."""
    points = points - points.mean(0)
    return points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)


def from_texts(points: np.ndarray, labels: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    """Class probabilities from an out-of-fold `model`, the `neighbours` and the `centres`."""
    return {
        "centres": _centres(centred(points), labels, classes),
        "model": out_of_fold(points, labels, classes, strength=1),
        "neighbours": neighbours_vote(centred(points), labels, classes),
    }


def _centres(points: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Mistakes move a class's border but hardly its centre, so reassign items to the centres."""
    shares = np.eye(classes, dtype=np.float32)[labels]
    for _ in range(8):
        centres = shares.T @ points
        centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-9)
        shares = softmax(_SHARPNESS * points @ centres.T, axis=1)
    return shares
