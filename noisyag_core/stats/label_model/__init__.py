"""The label model: each item's class probabilities, from its votes, its features and the checks.

It has three parts, each with its equation in its own file: the `base` model, the prior from the
`centroids`, and the `calibration` on checks. Their hand-set numbers are the `settings`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from noisyag_core.stats import text_scores
from noisyag_core.stats.class_shares import shifted_towards
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.dawid_skene import DawidSkene
from noisyag_core.stats.label_model import base, calibration, centroids
from noisyag_core.stats.label_model.settings import DEFAULTS, Settings
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.stats.text_scores import centred

_MOST_CHECKS = 2_000
"""With more checks, a sample of them is fitted."""
_TUNED_ON = 5_000
"""A penalty, a reach and a concentration are each chosen on a sample of this many items."""


def feature_scores(
    features: np.ndarray, labels: np.ndarray, classes: int, settings: Settings = DEFAULTS
) -> dict[str, np.ndarray]:
    """Return all that the model reads from the labelled items' features. This is the slow step."""
    rows = labels != NONE
    points, targets = centred(features[rows]), np.eye(classes, dtype=np.float32)[labels[rows]]
    tuning = sample(np.arange(len(points)), _TUNED_ON, stream(0, "tuning"))
    neighbours = text_scores.nearest(points, settings.neighbours)
    around = text_scores.neighbourhoods(neighbours, targets, tuning)
    return centroids.cluster(points, targets, tuning, around, settings) | {
        "ridge": text_scores.leave_one_out_ridge(points, targets, tuning),
        "neighbours": np.log(around @ targets + settings.neighbour_floor),
        "means": text_scores.cosines_with_means(points, targets),
    }


@dataclass(frozen=True, eq=False)
class LabelModel(base.BaseModel):
    """The base model, with the centroid prior and the checks.

    Attributes:
        known: Each item's class by a check, or -1.
        points: Centred features, which carry a check over to similar items.
        words: Gives TF-IDF features that do so too, since an encoder keeps little of the wording.
    """

    known: np.ndarray
    centroid_prior: centroids.CentroidPrior | None
    points: np.ndarray | None
    words: Callable[[], np.ndarray] | None
    class_shares: np.ndarray | None
    settings: Settings

    @classmethod
    def fit(
        cls,
        labels: np.ndarray,
        classes: int,
        *,
        votes: DawidSkene | None = None,
        features: np.ndarray | None = None,
        words: Callable[[], np.ndarray] | None = None,
        scores: Mapping[str, np.ndarray] | None = None,
        pred_probs: np.ndarray | None = None,
        class_shares: np.ndarray | None = None,
        settings: Settings = DEFAULTS,
    ) -> "LabelModel":
        """Fit it to the items that have a label.

        Args:
            scores: The `feature_scores`, where the caller has cached them.
            pred_probs: A user's own out-of-sample probabilities, as one more score.
        """
        if scores is None and features is not None:
            scores = feature_scores(features, labels, classes, settings)
        fitted = base.fit(labels, classes, votes, scores or {}, pred_probs, settings)
        reads_text = fitted.text_probs is not None
        return cls(
            **vars(fitted),
            known=np.full(len(labels), NONE),
            centroid_prior=centroids.fit(fitted, scores or {}, pred_probs, class_shares, settings),
            points=centred(features) if features is not None and reads_text else None,
            words=words if reads_text else None,
            class_shares=class_shares,
            settings=settings,
        )

    def with_checks(self, known: np.ndarray) -> "LabelModel":
        return replace(self, known=known)

    @property
    def is_informed(self) -> bool:
        """Whether anything but checks tells one label from another."""
        return self.text_probs is not None or self.vote_probs is not None

    @cached_property
    def out_of_sample(self) -> np.ndarray:
        """The probabilities under the centroid prior. A checked item's leave its check out."""
        return self._posterior(with_prior=True)

    @cached_property
    def supported(self) -> np.ndarray:
        """Out-of-sample probabilities by what the data and the checks show, with no prior."""
        return self._posterior(with_prior=False)

    @cached_property
    def consensus_probs(self) -> np.ndarray:
        return certain(self.supported, self.known)

    @property
    def training_targets(self) -> np.ndarray:
        """With nothing to say against the labels they are the labels, so training is plain."""
        if self.centroid_prior and self.centroid_prior.may_train:
            return certain(self.out_of_sample, self.known)
        is_told = self.vote_probs is not None or self.class_shares is not None or len(self._checked)
        if is_told or self.slip_rate > base.SLIP_RATES[0]:
            return self.consensus_probs
        return certain(self.consensus_probs, np.where(self.known == NONE, self.labels, self.known))

    def _posterior(self, with_prior: bool) -> np.ndarray:
        settings, rows = self.settings, self._checked
        fading = 0.5 ** (len(rows) / settings.half_life)
        terms, weights = self._terms(with_prior, fading)
        if len(rows):
            ends = settings.late_mistake_weight, settings.early_mistake_weight
            weights |= {
                "class": settings.class_weight,
                "mistake": float(np.interp(fading, (0, 1), ends)),
            }
            terms |= self._similar_checks
            logits = calibration.calibrated(terms, weights, rows, self.known[rows], settings)
        else:
            logits = calibration.weighted_sum(terms, weights)
        shares = self.class_shares
        if shares is None and with_prior and self.centroid_prior and settings.shifts_to_clusters:
            shares = self.centroid_prior.shares
        if shares is not None:
            shift = shifted_towards(shares, logits[self.labels != NONE])
            belief = calibration.belief_in(shift, logits, rows, self.known[rows], settings)
            logits += belief[:, None] * shift
        return softmax(logits, axis=1)

    def _terms(
        self, with_prior: bool, fading: float
    ) -> tuple[dict[str, np.ndarray], dict[str, float]]:
        """Return each term's log scores, and its weight before any check."""
        settings = self.settings
        rate = max(self.slip_rate, settings.assumed_rate) if with_prior else self.slip_rate
        terms = {"label": (self.labels[:, None] == np.arange(self.classes)).astype(np.float32)}
        weights = {"label": float(np.log((1 - rate) * (self.classes - 1) / rate))}
        if self.vote_probs is not None:
            terms["votes"] = np.log(base.with_slips(self.vote_probs, self.slip_rate))
            weights = {"label": 0.0, "votes": settings.votes_weight if with_prior else 1.0}
        if self.text_probs is not None:
            sizes = np.bincount(self.labels[self.labels != NONE], minlength=self.classes)
            terms["text"] = np.log(self.text_probs + 1e-9)
            terms["frequency"] = np.log(sizes + sizes.mean() * settings.frequency_smoothing)
            weights |= {"text": 1.0, "frequency": 0.0}
        if self.centroid_prior:
            terms["centroids"] = np.log(self.centroid_prior.probs + settings.centroid_floor)
            weights["centroids"] = fading * settings.centroid_weight if with_prior else 0.0
            kept = 1 - with_prior * fading * settings.discount
            weights = {name: kept * weight for name, weight in weights.items()}
        return terms, weights

    @cached_property
    def _checked(self) -> np.ndarray:
        rows = np.flatnonzero((self.known != NONE) & (self.labels != NONE))
        return sample(rows, _MOST_CHECKS, stream(0, "fitted"))

    @cached_property
    def _similar_checks(self) -> dict[str, np.ndarray]:
        rows = self._checked
        views = [
            np.zeros((len(self.labels), 1), np.float32) if self.points is None else self.points
        ]
        if self.words and self.settings.reads_words:
            views.append(centred(self.words()))
        before = softmax(calibration.weighted_sum(*self._terms(True, fading=0))[rows], axis=1)
        return calibration.similar_checks(
            views, self.labels, rows, self.known[rows], before, self.settings
        )


def certain(probs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the probabilities, with all on one class for each item that has a code."""
    return np.where(codes[:, None] == NONE, probs, codes[:, None] == np.arange(probs.shape[1]))
