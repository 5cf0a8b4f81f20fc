"""The label model: each item's class probabilities, from its votes, its features and the checks.

It has three parts, each in its own file with its equation: the `base` model, the prior from the
`centroids`, and the `calibration` on checks. Their hand-set numbers are the `settings`.

It gives three kinds of probabilities, each shaped (items, classes).

- `out_of_sample` ranks the suspects and narrows the estimates. It takes the centroid prior, assumes
  that some labels are wrong, and leaves out each item's own check.
- `consensus_probs` may change a label, so it takes only what the data and the checks show.
- `training_targets` are the first where the prior holds, and otherwise the second.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from noisyag_core import messages
from noisyag_core.stats import text_scores
from noisyag_core.stats.class_shares import shifted_towards, underlabelled
from noisyag_core.stats.counts import NONE, wilson
from noisyag_core.stats.label_model import base, calibration, centroids
from noisyag_core.stats.label_model.calibration import Checked, Term
from noisyag_core.stats.label_model.settings import DEFAULTS, Settings
from noisyag_core.stats.safe_vote import SafeVote
from noisyag_core.stats.seeds import sample, stream

_MOST_CHECKS = 2_000
"""With more checks, a sample of them is fitted."""
_TUNED_ON = 5_000
"""The ridge's penalty and the neighbours' reach are chosen on a sample of this many items."""


def feature_scores(features: np.ndarray, labels: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    """Return all that the model reads from the labelled items' features. This is the slow step."""
    points, given = text_scores.centred(features[labels != NONE]), labels[labels != NONE]
    targets = np.eye(classes, dtype=np.float32)[given]
    tuning = sample(np.arange(len(given)), _TUNED_ON, stream(0, "tuning"))
    around = text_scores.neighbourhoods(text_scores.nearest(points), targets, tuning)
    return centroids.cluster(points, given, classes, around) | {
        "ridge": text_scores.leave_one_out_ridge(points, targets, tuning),
        "means": text_scores.cosines_with_means(points, targets),
        "neighbours": around @ targets,
    }


@dataclass(frozen=True, eq=False)
class LabelModel(base.BaseModel):
    """The base model, with any centroid prior, class shares and checks.

    Attributes:
        known: Each item's class by a check, or -1.
        points: Centred features, by which a check is carried over to similar items.
        words: Gives TF-IDF features that do so too, since an encoder keeps little of the wording.
        class_shares: Those that the user has stated, unless they were set aside.
        shares_set_aside: Whether the user has stated shares that the data cannot bear.
    """

    known: np.ndarray
    points: np.ndarray
    words: Callable[[], np.ndarray] | None
    settings: Settings
    centroid_prior: centroids.CentroidPrior | None = None
    class_shares: np.ndarray | None = None
    shares_set_aside: bool = False

    @classmethod
    def fit(
        cls,
        labels: np.ndarray,
        classes: int,
        *,
        votes: SafeVote | None = None,
        features: np.ndarray | None = None,
        words: Callable[[], np.ndarray] | None = None,
        scores: Mapping[str, np.ndarray] | None = None,
        pred_probs: np.ndarray | None = None,
        class_shares: np.ndarray | None = None,
        settings: Settings = DEFAULTS,
    ) -> "LabelModel":
        """Fit the model before any check. `labels` has a class for each item, or -1.

        Args:
            scores: The `feature_scores`, where the caller has them cached.
            pred_probs: A user's own out-of-sample probabilities. They are one more score, and
                beside features they take the centroid prior's place.
        """
        inputs, points = [], np.zeros((len(labels), 1), np.float32)
        if features is not None:
            scores = scores or feature_scores(features, labels, classes)
            inputs = [
                scores["ridge"],
                scores["means"],
                np.log(scores["neighbours"] + settings.floor),
            ]
        if pred_probs is not None:
            inputs.append(np.log(pred_probs[labels != NONE] + settings.floor))
        fitted = base.fit(labels, classes, votes, inputs, settings)
        if features is None or fitted.near_chance:
            scores = words = None
        else:
            points = text_scores.centred(features)
        known = np.full(len(labels), NONE)
        model = cls(**vars(fitted), known=known, points=points, words=words, settings=settings)
        if class_shares is not None:
            model = model._with_shares(class_shares, scores)
        if not scores:
            return model
        if pred_probs is not None:
            return replace(model, centroid_prior=centroids.CentroidPrior(pred_probs))
        prior = centroids.fit(fitted, scores, model.class_shares, settings)
        return replace(model, centroid_prior=prior)

    def _with_shares(
        self, shares: np.ndarray, scores: Mapping[str, np.ndarray] | None
    ) -> "LabelModel":
        """Return the model with stated class shares, unless the data cannot bear them.

        It cannot if a class has far too few labels. Nor can it if the features firmly back most of
        the labels that the shares would overturn, unless the clusters vouch for the shares.
        """
        stated = replace(self, class_shares=shares)
        is_refuted = underlabelled(shares, self.labels).any()
        is_vouched = scores and centroids.vouch_for(shares, self, scores, self.settings)
        if self.text_probs is not None and not is_vouched:
            old, new = self.consensus_probs.argmax(1), stated.consensus_probs.argmax(1)
            rows = np.flatnonzero((old != new) & (self.labels != NONE))
            for_old, for_new = self.text_probs[rows, [old[rows], new[rows]]]
            backed = for_old > self.settings.most_odds * for_new
            is_refuted |= wilson(backed.sum(), np.array(len(rows)))[0].item() > 0.5
        return replace(self, shares_set_aside=True) if is_refuted else stated

    def with_checks(self, known: np.ndarray) -> "LabelModel":
        """Return the model after these checks. `known` has a class for each item, or -1."""
        return replace(self, known=known)

    @property
    def is_informed(self) -> bool:
        """Whether anything but checks tells one label from another."""
        return self.text_probs is not None or self.vote_probs is not None

    @property
    def notes(self) -> list[str]:
        """What anyone who reads the model's results should be told."""
        return [messages.suspects.shares_set_aside()] * self.shares_set_aside

    @cached_property
    def out_of_sample(self) -> np.ndarray:
        """The probabilities that rank the suspects. A checked item's leave its own check out."""
        return self._posterior(with_prior=True)

    @cached_property
    def _supported(self) -> np.ndarray:
        """The consensus probabilities, with each item's own check left out."""
        return self._posterior(with_prior=False)

    @cached_property
    def consensus_probs(self) -> np.ndarray:
        """The probabilities that the data and the checks show. A checked item is certain."""
        return certain(self._supported, self.known)

    @property
    def consensus_without_own_checks(self) -> np.ndarray:
        """Each item's consensus label if its own check is left out, or -1 if it has no label."""
        return np.where(self.labels == NONE, NONE, self._supported.argmax(1))

    @property
    def training_targets(self) -> np.ndarray:
        """What to train on. Where nothing speaks against the labels, they are the targets."""
        if self.centroid_prior:
            return certain(self.out_of_sample, self.known)
        is_told = self.vote_probs is not None or self.class_shares is not None
        if is_told or len(self._checked.rows) or self.slip_rate > base.SLIP_RATES[0]:
            return self.consensus_probs
        return certain(self.consensus_probs, self.labels)

    def _posterior(self, with_prior: bool) -> np.ndarray:
        """Return the probabilities out of sample: the terms, calibrated, and then the shares."""
        terms, checked, shares = self._terms(with_prior), self._checked, self.class_shares
        if prior := self.centroid_prior:
            terms.append(Term(np.log(prior.probs + self.settings.floor), float(with_prior)))
            shares = prior.shares if shares is None and with_prior else shares
        if len(checked.rows):
            logits = calibration.calibrated(terms + self._similar_checks, checked, self.settings)
        else:
            logits = calibration.weighted_sum(terms)
        if shares is not None:
            shift = shifted_towards(shares, logits[self.labels != NONE])
            logits = calibration.believed(shift, logits, checked)
        return softmax(logits, axis=1)

    def _terms(self, with_prior: bool) -> list[Term]:
        """Return the logs of the base model's factors. With the prior, more labels count as wrong.

        A term with a weight of 0 says nothing until checks give it a say.
        """
        own = (self.labels[:, None] == np.arange(self.classes)).astype(np.float32)
        if self.vote_probs is None or self.dawid_skene is None:
            rate = max(self.slip_rate, with_prior * self.settings.assumed_rate)
            terms = [Term(own, float(np.log((1 - rate) * (self.classes - 1) / rate)))]
        else:
            terms = [
                Term(np.log(base.with_slips(self.vote_probs, self.slip_rate)), 1.0),
                Term(np.log(base.with_slips(self.dawid_skene, self.slip_rate)), 0.0),
                Term(own, 0.0),
            ]
        if self.text_probs is not None:
            sizes = own.sum(0)
            frequency = self.settings.frequency_scale * np.log(sizes + sizes.mean())
            terms += [
                Term(np.log(self.text_probs + 1e-9), 1.0),
                Term(np.broadcast_to(frequency, own.shape), 0.0, least=None),
            ]
        return terms

    @cached_property
    def _checked(self) -> Checked:
        rows = np.flatnonzero((self.known != NONE) & (self.labels != NONE))
        rows = sample(rows, _MOST_CHECKS, stream(0, "fitted"))
        return Checked(rows, self.known[rows])

    @cached_property
    def _similar_checks(self) -> list[Term]:
        views = [self.points, text_scores.centred(self.words())] if self.words else [self.points]
        logits = calibration.weighted_sum(self._terms(with_prior=True))[self._checked.rows]
        return calibration.similar_checks(
            views, self.labels, self._checked, softmax(logits, axis=1), self.settings
        )


def certain(probs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the probabilities, with all on one class for each item that has a code."""
    return np.where(codes[:, None] == NONE, probs, codes[:, None] == np.arange(probs.shape[1]))
