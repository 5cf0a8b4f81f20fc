"""Noise that keeps a transition matrix, and moves the mistakes to the borders between classes.

For an item of true class i, z[j] is its cosine with the centre of class j less that with the centre
of i, standardised within class i. The *strength* s of some labels is the likeliest value in

    P(label j | item)  =  softmax(s · z + b[i])[j]

where b[i] makes the class's mean row i of the matrix. At s = 0 that is the synthetic twin.

People's mistakes also gather by topic. So a draw adds s · u[j], where u follows a random direction
for each pair of classes, and is uncorrelated with z. That blurs the border term, which is therefore
scaled up by (1 + 0.346 · s² · var u)^½ (Zeger, Liang and Albert, 1988). A draw's fitted strength is
then about s.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy.special import softmax

from noisyag_core.stats.class_shares import biases_for
from noisyag_core.stats.counts import NONE, Z, one_hot, row_shares
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.inputs import at_unit_length
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.stats.text_scores import centred

USUAL, STRONGEST = 1.6, 5.0
"""The strength of the NoisyAG-News labels, and the highest that can be asked for or fitted."""
_TOPIC_WEIGHT, _TOPIC_AXES = 2.0, 12
"""The topic term's deviation, beside the border term's, and the principal axes that it spans."""
_FITTED_CELLS, _FEWEST_MISTAKES = 200_000, 10


@dataclass(frozen=True, eq=False)
class Borders:
    """The items' positions between the classes.

    Attributes:
        features: Shaped (items, dimensions).
        true: Each item's true class, or -1 if it is not known.
    """

    features: np.ndarray
    true: np.ndarray
    classes: int

    @cached_property
    def _points(self) -> np.ndarray:
        return centred(self.features)

    @cached_property
    def _members(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.true == code) for code in range(self.classes)]

    @cached_property
    def _centres(self) -> np.ndarray:
        return at_unit_length(np.stack([self._points[rows].sum(0) for rows in self._members]))

    @cached_property
    def scores(self) -> np.ndarray:
        """z of the module's equation, shaped (items, classes)."""
        cosines = self._points @ self._centres.T
        return self._standardised(cosines - cosines[np.arange(len(cosines)), self.true, None])

    @cached_property
    def _on_main_axes(self) -> np.ndarray:
        """The points along their principal axes, whose signs are fixed so that draws repeat."""
        axes = np.linalg.eigh(self._points.T @ self._points).eigenvectors[:, -_TOPIC_AXES:]
        return self._points @ (axes * np.sign(axes[abs(axes).argmax(0), range(axes.shape[1])]))

    def _topics(self, seed: int) -> np.ndarray:
        """Return the topic term u, shaped (items, classes), for this seed's random directions."""
        rng, points, found = stream(seed, "topics"), self._on_main_axes, np.zeros_like(self.scores)
        for rows in filter(len, self._members):
            along, z = (
                points[rows] @ rng.normal(size=(points.shape[1], self.classes)),
                self.scores[rows],
            )
            found[rows] = along - (along * z).mean(0) * z
        return self._standardised(found)

    def plane(self, rows: np.ndarray) -> np.ndarray:
        """Return these items' positions on the plane that keeps the classes furthest apart, (rows,
        2).
        """
        drawn_in = self._centres[self.true[rows]] + 0.1 * self._points[rows]
        axes = np.linalg.svd(drawn_in - drawn_in.mean(0), full_matrices=False).Vh[:2]
        return np.pad(self._points[rows] @ axes.T, ((0, 0), (0, 2 - len(axes))))

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        """Return each column at mean 0 and deviation 1 within each class, and 0 for its own."""
        found = np.zeros_like(values)
        for code, rows in enumerate(self._members):
            if len(rows):
                found[rows] = (values[rows] - values[rows].mean(0)) / values[rows].std(0).clip(1e-6)
                found[rows, code] = 0
        return found

    def nearby_matrix(self, rate: float) -> np.ndarray:
        """Return a transition matrix at this rate, where near and common classes draw most
        mistakes.
        """
        is_other = ~np.eye(self.classes, dtype=bool) & self._centres.any(1)
        cosines = np.ma.masked_array(self._centres @ self._centres.T, ~is_other)
        nearness = (cosines - cosines.mean(1)[:, None]) / cosines.std(1)[:, None].clip(0.05)
        sizes = np.array([*map(len, self._members)]).clip(1)
        away = softmax(nearness.filled(-1e9) + np.log(sizes), axis=1)
        return (1 - rate) * np.eye(self.classes) + rate * away

    def flip(
        self, matrix: np.ndarray, strength: float, rng: np.random.Generator, seed: int
    ) -> np.ndarray:
        """Return a noisy label for each item, by the Gumbel-max trick.

        An item's random numbers are fixed, so the labels change smoothly with the strength.

        A class whose row of the matrix is NaN keeps its labels.
        """
        gumbels = -np.log(-np.log(rng.random((self.classes, len(self.true))).T.clip(1e-12)))
        blurred = (1 + 0.346 * (_TOPIC_WEIGHT * strength) ** 2) ** 0.5
        logits = strength * (blurred * self.scores + _TOPIC_WEIGHT * self._topics(seed))
        labels = self.true.copy()
        for rows, shares in zip(self._members, matrix, strict=True):
            if len(rows) and np.isfinite(shares).all():
                fitted = sample(rows, _FITTED_CELLS // self.classes, stream(0, "borders"))
                biases = biases_for(shares, logits[fitted])
                labels[rows] = (logits[rows] + biases + gumbels[rows]).argmax(1)
        return labels

    def strength(self, labels: np.ndarray, weights: np.ndarray | None = None) -> Interval | None:
        """Return the fitted strength s of these labels, with a sandwich interval.

        With too few mistakes there is none.

        Args:
            weights: How many items each stands for. One whose class is only a guess has 0.
        """
        weights = np.ones(len(labels)) if weights is None else weights
        rows = np.flatnonzero((self.true != NONE) & (labels != NONE) & (weights > 0))
        rows = sample(rows, _FITTED_CELLS // self.classes, stream(0, "borders"))
        true, labels, weights, z = self.true[rows], labels[rows], weights[rows], self.scores[rows]
        if (true != labels).sum() < _FEWEST_MISTAKES:
            return None
        given = one_hot(labels, self.classes).toarray()
        groups = [np.flatnonzero(true == code) for code in np.unique(true)]

        def probs_at(strength: float) -> np.ndarray:
            logits = strength * z.astype(float)
            for own in groups:
                logits[own] += biases_for(
                    row_shares(weights[own] @ given[own]), logits[own], weights[own]
                )
            return softmax(logits, axis=1)

        def slope(strength: float) -> float:
            return float(weights @ ((given - probs_at(strength)) * z).sum(1))

        best = 0.0 if slope(0) <= 0 else STRONGEST
        if slope(0) > 0 > slope(STRONGEST):
            best = scipy.optimize.brentq(slope, 0, STRONGEST, xtol=0.005)
        probs, residuals = probs_at(best), np.zeros(len(rows))
        for own in groups:  # What the biases explain of z tells nothing of the strength.
            spread = weights[own, None] * probs[own] * (1 - probs[own])
            explained = (spread * z[own]).sum(0) / spread.sum(0).clip(1e-9)
            residuals[own] = ((given[own] - probs[own]) * (z[own] - explained)).sum(1)
        information = (slope(best - 0.2) - slope(best + 0.2)) / 0.4
        margin = Z * float(np.linalg.norm(weights * residuals)) / max(information, 1e-9)
        return Interval(best, max(0.0, best - margin), min(STRONGEST, best + margin))


def at_rate(counts: np.ndarray, rate: float) -> np.ndarray:
    """Return the transition matrix of these counts, with its mistakes scaled to this rate.

    A row stops growing once all its labels are wrong.
    """
    away = row_shares(counts) * (1 - np.eye(len(counts)))
    away *= rate * counts.sum() / max(counts.sum() - counts.trace(), 1e-9)
    away /= away.sum(1, keepdims=True).clip(1)
    return away + np.diag((1 - away.sum(1)).clip(0))
