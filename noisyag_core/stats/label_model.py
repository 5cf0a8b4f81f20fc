"""The label model: each item's class probabilities, from its votes, its features and the checks.

With x an item's features and y its votes,

    P(class k | x, y)  ∝  softmax(w · scores(x))[k]  ·  P(y | class k)

The scores never saw the item's own label. A single label is right with probability 1 - ρ, and
several votes have Dawid-Skene's likelihood. The weights w and the rate ρ maximise the likelihood of
the given labels. That is *what the data shows*, and only it may change a label.

Mistakes that follow the text are learned with it, so they give ρ = 0. Against them there is a
*bet*: that people move a class's border, and not its centre. Its sign is that the centres stay
where the labels put them, while the classes' shares do not. It then orders a review, and where the
centres hardly move it softens training targets. Checks refit the weight of every term.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy  # Its `optimize` loads on first use, which full gold never comes to.
from scipy.special import log_softmax, softmax

from noisyag_core.stats import dawid_skene
from noisyag_core.stats.class_shares import shifted_towards
from noisyag_core.stats.counts import NONE, count_pairs, wilson
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.stats.text_scores import centred

_RATES = (0.001, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5)
_PROFILE_DROP = 5.41
"""Half of χ²(1) at 99.9%. A rate whose log-likelihood is this near the best is not ruled out. The
level is high because with weak features, a rate that is ruled in by chance rewrites many labels."""
_FITTED_CELLS, _MOST_CHECKS = 200_000, 2_000
_NEAR_CHANCE = 0.1
FEWEST_IN_CLASS = 10

_BET_RATE, _BET_VOTES, _BET_CENTRES = 0.2, 0.45, 0.8
"""The bet's rate of wrong labels, and its weights for several votes and for the centres."""
_COSINE_TO_RANK, _COSINE_TO_TRAIN, _FEWEST_KEPT = 0.8, 0.9, 0.5
"""How near every centre must stay, and the share of its items that every class must keep."""
_MOVED_SHARE = (0.065, 0.15)
"""Clusters drift by less than this on right labels, and by more where they are not the classes."""
_BET_DOUBT = 0.4
"""The bet reads the same texts and labels as the other terms, so together they count this less."""
_HALVED_BY = 50
"""The checks that halve the prior weight of the centres, and that discount."""
_SHARES_LEAD = 1.0
"""Class shares count in full until they lower the checks' log-likelihood by this much."""
_KERNEL_WIDTH, _KERNEL_PENALTY = 0.5, 1.5
_MISTAKE_WEIGHTS = (5.0, 2.0)
"""With many checks and with few. More would let one reviewer's slip change the labels near it."""
_PRIOR_STRENGTH, _PRIOR_SIZES = 2.0, (0.5, 2.5)
"""How many checks' worth of evidence move a weight by its own size, which is kept within these."""
_COMMON_SIZE = 2.0
"""That size for the labels' own class shares, which say little until the checks show their bias."""


class Bet(NamedTuple):
    """What the labels alone cannot confirm.

    Attributes:
        probs: Each item's class by the nearest centre, or by the user's own model.
        shares: Those of the clusters, which the classes are then taken to have.
        is_safe: Whether it may soften training targets.
    """

    probs: np.ndarray
    shares: np.ndarray | None = None
    is_safe: bool = False


@dataclass(frozen=True, eq=False)
class LabelModel:
    """A fitted model. Each array has a row for every item, and those of classes a column for each.

    Attributes:
        labels: The label that it was fitted to, or -1.
        known: The class by a check, or -1.
        text_probs: What the features say, or `None` if they say nothing.
        vote_probs: Dawid-Skene's likelihood, scaled to sum to one, where items have several votes.
        points: Centred features, which carry a check over to similar items.
        words: Gives TF-IDF features that do so too, since an encoder keeps little of the wording.
        noise_rate: The lowest ρ that the labels allow. Shared mistakes escape it, so it is no
            estimate of the error rate.
        near_chance: Whether there were features, and they proved useless.
        rare: The classes with too few labels to learn.
    """

    labels: np.ndarray
    classes: int
    known: np.ndarray
    text_probs: np.ndarray | None
    vote_probs: np.ndarray | None
    bet: Bet | None
    points: np.ndarray | None
    words: Callable[[], np.ndarray] | None
    class_shares: np.ndarray | None
    noise_rate: float
    near_chance: bool
    rare: np.ndarray

    @classmethod
    def fit(
        cls,
        labels: np.ndarray,
        classes: int,
        *,
        votes: dawid_skene.DawidSkene | None = None,
        features: np.ndarray | None = None,
        words: Callable[[], np.ndarray] | None = None,
        scores: Mapping[str, np.ndarray] | None = None,
        pred_probs: np.ndarray | None = None,
        class_shares: np.ndarray | None = None,
    ) -> "LabelModel":
        """Fit it to the items that have a label.

        Args:
            scores: The `text_scores` of those items' features.
            pred_probs: A user's own out-of-sample probabilities, as one more score.
        """
        rows, scores = np.flatnonzero(labels != NONE), dict(scores or {})
        given, rare = labels[rows], _rare(np.bincount(labels[rows], minlength=classes))
        learnable = ~np.isin(given, rare)
        by_votes = None if votes is None else votes.likelihood(rows)
        terms = [scores[name] for name in ("ridge", "neighbours", "means") if name in scores]
        if pred_probs is not None:
            terms.append(np.log(pred_probs[rows] + 1e-3))

        by_text, bet, rate = None, None, _RATES[0]
        if terms and len(np.unique(given[learnable])) > 1:
            said = np.eye(classes, dtype=np.float32)[given] if by_votes is None else by_votes
            by_text, rate = _fit_text(terms, said, learnable)
            if _kappa_bound(by_text[learnable].argmax(1), given[learnable], classes) < _NEAR_CHANCE:
                by_text, rate = None, _RATES[0]
        if by_text is not None:
            by_text = _typical_where_rare(by_text, given, learnable)
            if pred_probs is not None:
                bet = Bet(pred_probs[rows]) if scores else None
            elif rate < _BET_RATE / 2:  # Otherwise the data shows enough.
                bet = _bet_on_centres(scores, given, learnable, class_shares)

        def for_every_item(values: np.ndarray) -> np.ndarray:
            if len(rows) == len(labels):
                return values
            whole = np.tile(values.mean(0), (len(labels), 1))
            whole[rows] = values
            return whole

        return cls(
            labels=labels,
            classes=classes,
            known=np.full(len(labels), NONE),
            text_probs=None if by_text is None else for_every_item(by_text),
            vote_probs=None if by_votes is None else for_every_item(by_votes),
            bet=bet and bet._replace(probs=for_every_item(bet.probs)),
            points=None if features is None or by_text is None else centred(features),
            words=None if by_text is None else words,
            class_shares=class_shares,
            noise_rate=rate,
            near_chance=bool(terms) and by_text is None,
            rare=rare,
        )

    def with_checks(self, known: np.ndarray) -> "LabelModel":
        return replace(self, known=known)

    @property
    def is_informed(self) -> bool:
        """Whether anything but checks tells one label from another."""
        return self.text_probs is not None or self.vote_probs is not None

    @cached_property
    def out_of_sample(self) -> np.ndarray:
        """The probabilities under the bet. A checked item has those it would have unchecked."""
        return self._probs(bet=True)

    @cached_property
    def pred_probs(self) -> np.ndarray:
        """The same, with each checked item certain. These order a review."""
        return _certain(self.out_of_sample, self.known)

    @cached_property
    def supported(self) -> np.ndarray:
        """Out-of-sample probabilities by what the data and the checks show, with no bet."""
        return self._probs(bet=False)

    @cached_property
    def consensus_probs(self) -> np.ndarray:
        return _certain(self.supported, self.known)

    @property
    def training_targets(self) -> np.ndarray:
        """With nothing to say against the labels they are the labels, so training is plain."""
        if self.bet and self.bet.is_safe:
            return self.pred_probs
        is_told = self.vote_probs is not None or self.class_shares is not None or len(self._checked)
        if is_told or self.noise_rate > _RATES[0]:
            return self.consensus_probs
        return _certain(self.consensus_probs, np.where(self.known == NONE, self.labels, self.known))

    def _probs(self, bet: bool) -> np.ndarray:
        fading = 0.5 ** (len(self._checked) / _HALVED_BY)
        terms, prior = self._terms(bet, fading)
        if len(rows := self._checked):
            terms |= self._spread_checks
            prior |= {"class": 1.0, "mistake": float(np.interp(fading, (0, 1), _MISTAKE_WEIGHTS))}
            weights, own = _fit_to_checks(terms, prior, rows, self.known[rows])
            logits = _weighted_sum(terms, weights)
            logits[rows] = own
        else:
            logits = _weighted_sum(terms, prior)
        shares = self.bet.shares if bet and self.bet else None
        if (shares := shares if self.class_shares is None else self.class_shares) is not None:
            shift = shifted_towards(shares, logits[self.labels != NONE])
            logits += self._belief_in(shift, logits)[:, None] * shift
        return softmax(logits, axis=1)

    def _belief_in(self, shift: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """For each item, how much of a shift to keep, by how well it explains the other checks."""
        rows, gains = self._checked, np.zeros(len(logits))
        by_class = log_softmax(logits[rows] + shift, axis=1) - log_softmax(logits[rows], axis=1)
        gains[rows] = by_class[np.arange(len(rows)), self.known[rows]]
        return np.exp((gains.sum() - gains + _SHARES_LEAD).clip(max=0))

    def _terms(self, bet: bool, fading: float) -> tuple[dict[str, np.ndarray], dict[str, float]]:
        """Each term's log scores, and its weight before any check."""
        rate = max(self.noise_rate, _BET_RATE) if bet else self.noise_rate
        terms = {"label": (self.labels[:, None] == np.arange(self.classes)).astype(np.float32)}
        prior = {"label": float(np.log((1 - rate) * (self.classes - 1) / rate))}
        if self.vote_probs is not None:
            terms["votes"] = np.log(_with_noise(self.vote_probs, self.noise_rate))
            prior = {"label": 0.0, "votes": _BET_VOTES if bet else 1.0}
        if self.text_probs is not None:
            sizes = np.bincount(self.labels[self.labels != NONE], minlength=self.classes)
            terms["text"] = np.log(self.text_probs + 1e-9)
            terms["common"] = np.log(sizes + sizes.mean() / 2)
            prior |= {"text": 1.0, "common": 0.0}
        if self.bet:
            terms["bet"] = np.log(self.bet.probs + 0.01)
            prior["bet"] = fading * _BET_CENTRES if bet else 0.0
            prior = {name: each * (1 - bet * fading * _BET_DOUBT) for name, each in prior.items()}
        return terms, prior

    @cached_property
    def _checked(self) -> np.ndarray:
        rows = np.flatnonzero((self.known != NONE) & (self.labels != NONE))
        return sample(rows, _MOST_CHECKS, stream(0, "fitted"))

    @cached_property
    def _spread_checks(self) -> dict[str, np.ndarray]:
        """Carry what the checks show to similar items, by kernel ridge regression.

        `class` is their class. `mistake` is how the model without checks errs on items with the
        same label. A checked item gets the value that it would have if it were left out.
        """
        checked, labels = self._checked, self.labels
        points = np.zeros((len(labels), 1), np.float32) if self.points is None else self.points
        views = [points, centred(self.words())] if self.words else [points]

        def kernels(rows: slice | np.ndarray) -> dict[str, np.ndarray]:
            cosines = sum(each[rows] @ each[checked].T for each in views) / len(views)
            alike = np.exp((cosines - 1) / _KERNEL_WIDTH)
            same = labels[rows, None] == labels[checked]
            return {"class": 4 * alike, "mistake": alike + alike * same}

        truth = np.eye(self.classes)[self.known[checked]]
        before = softmax(_weighted_sum(*self._terms(bet=True, fading=0))[checked], axis=1)
        targets = {"class": truth - truth.mean(0), "mistake": truth - before}
        penalty = _KERNEL_PENALTY * np.eye(len(checked))
        inverses = {name: np.linalg.inv(each + penalty) for name, each in kernels(checked).items()}
        duals = {name: (inverses[name] @ targets[name]).astype(np.float32) for name in targets}
        spread = {name: np.empty((len(labels), self.classes), np.float32) for name in targets}
        for start in range(0, len(labels), 5000):
            rows = slice(start, start + 5000)
            for name, kernel in kernels(rows).items():
                spread[name][rows] = kernel @ duals[name]
        for name, target in targets.items():
            spread[name][checked] = target - duals[name] / inverses[name].diagonal()[:, None]
        return spread


def _certain(probs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The probabilities, with all on one class for each item that has a code."""
    return np.where(codes[:, None] == NONE, probs, codes[:, None] == np.arange(probs.shape[1]))


def _rare(sizes: np.ndarray) -> np.ndarray:
    """The classes that are small both in themselves and beside the class of a typical item."""
    typical = np.median(np.repeat(sizes, sizes))
    return np.flatnonzero((sizes > 0) & (sizes < np.clip(typical / 3, 3, FEWEST_IN_CLASS)))


def _kappa_bound(predicted: np.ndarray, labels: np.ndarray, classes: int) -> float:
    """The lower 95% bound of Cohen's κ."""
    counts = count_pairs(predicted, labels, classes)
    chance = counts.sum(0) @ counts.sum(1) / len(labels) ** 2
    return float((wilson(counts.trace(), counts.sum())[0] - chance) / (1 - chance))


def _with_noise(said: np.ndarray, rate: float) -> np.ndarray:
    """P(votes | class), where the class that the votes point to is wrong at this rate."""
    return (1 - rate) * said + rate * (1 - said) / (said.shape[1] - 1)


def _fit_text(
    terms: list[np.ndarray], said: np.ndarray, learnable: np.ndarray
) -> tuple[np.ndarray, float]:
    """The class probabilities by the features, and the low end of ρ's profile likelihood interval.

    Weak scores explain the labels as well with much noise as with none, and so get none.
    """
    classes = said.shape[1]
    terms = [*terms, np.broadcast_to(np.log(said.mean(0) + 1 / len(said)), said.shape)]
    rows = sample(np.flatnonzero(learnable), max(2000, _FITTED_CELLS // classes), stream(0, "text"))
    table = np.stack([term[rows] for term in terms], -1, dtype=float)

    def loss(weights: np.ndarray, likelihood: np.ndarray) -> tuple[float, np.ndarray]:
        probs = softmax(table @ weights, axis=1)
        joint = probs * likelihood
        evidence = joint.sum(1, keepdims=True)
        slope = (probs - joint / evidence).ravel() @ table.reshape(-1, len(weights))
        return 1e-3 * weights @ weights - np.log(evidence).sum(), slope + 2e-3 * weights

    # A negative weight could read a row's own label from its absence in a leave-one-out score.
    bounds = [(0, None)] * (len(terms) - 1) + [(None, None)]
    profile, weights = {}, np.ones(len(terms))
    for rate in (each for each in _RATES if each < 1 - 1 / classes):
        likelihood = _with_noise(said[rows], rate)
        found = scipy.optimize.minimize(
            loss, weights, (likelihood,), jac=True, bounds=bounds, tol=1e-6
        )
        profile[rate], weights = found, found.x
        least = min(each.fun for each in profile.values())
        if found.fun > least + _PROFILE_DROP:
            break
    rate = next(rate for rate, each in profile.items() if each.fun <= least + _PROFILE_DROP)
    logits = _weighted_sum(dict(enumerate(terms)), dict(enumerate(profile[rate].x)))
    return softmax(logits, axis=1).astype(np.float32), rate


def _typical_where_rare(probs: np.ndarray, labels: np.ndarray, learnable: np.ndarray) -> np.ndarray:
    """An item of a class that is too small to learn is as sure of its label as the median item."""
    rows = np.flatnonzero(learnable)
    median = rows[np.argsort(probs[rows, labels[rows]])[len(rows) // 2]]
    probs = probs.copy()
    for row in np.flatnonzero(~learnable):
        probs[row] = np.roll(probs[median], labels[row] - labels[median])
    return probs


def _bet_on_centres(
    scores: Mapping[str, np.ndarray],
    labels: np.ndarray,
    learnable: np.ndarray,
    stated: np.ndarray | None,
) -> Bet | None:
    """The bet, if every class's centre stays in its place while the classes' shares move."""
    centres, present = scores["centres"], np.unique(labels[learnable])
    shares = scores["centre_shares"].astype(float) if stated is None else stated
    moved = abs(shares - np.bincount(labels, minlength=len(shares)) / len(labels)).sum() / 2
    cosine, kept = scores["centre_cosines"][present], scores["centre_kept"][present]
    has_moved = moved >= _MOVED_SHARE[0] and (stated is not None or moved <= _MOVED_SHARE[1])
    if not has_moved or cosine.min() < _COSINE_TO_RANK or kept.min() < _FEWEST_KEPT:
        return None
    probs = _typical_where_rare(centres, labels, learnable)
    return Bet(probs, shares, bool(cosine.min() >= _COSINE_TO_TRAIN))


def _weighted_sum(terms: Mapping, weights: Mapping) -> np.ndarray:
    return np.asarray(sum(float(weights[name]) * terms[name] for name in terms), float)


def _fit_to_checks(
    terms: dict[str, np.ndarray], prior: dict[str, float], rows: np.ndarray, truth: np.ndarray
) -> tuple[dict[str, float], np.ndarray]:
    """The weights, and each row's logits under the weights that the other rows would give."""
    shape = terms["label"].shape
    table = np.stack([np.broadcast_to(terms[name], shape)[rows] for name in prior], -1, dtype=float)
    start, chosen = np.array([*prior.values()]), (np.arange(len(rows)), truth)
    is_common = np.array([*prior]) == "common"
    sizes = np.where(is_common, _COMMON_SIZE, np.abs(start).clip(*_PRIOR_SIZES))
    precision = _PRIOR_STRENGTH / sizes**2

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, moved = log_softmax(table @ weights, axis=1), weights - start
        slope = np.einsum("rc,rcw->w", np.exp(logs), table) - table[chosen].sum(0)
        return precision @ moved**2 / 2 - logs[chosen].sum(), slope + precision * moved

    # A surprising check may silence a term. It may not turn all that the term says around.
    bounds = [(None if each else 0, None) for each in is_common]
    weights = scipy.optimize.minimize(loss, start, jac=True, bounds=bounds).x
    # One Newton step takes each row out of the fit.
    probs = softmax(table @ weights, axis=1)
    deviations = table - np.einsum("rc,rcw->rw", probs, table)[:, None]
    hessians = np.einsum("rc,rcv,rcw->rvw", probs, deviations, deviations)
    others = hessians.sum(0) + np.diag(precision) - hessians
    without = weights - np.linalg.solve(others, deviations[chosen][..., None])[..., 0]
    own = np.einsum("rcw,rw->rc", table, without)
    return dict(zip(prior, weights.tolist(), strict=True)), own
