"""Borderline noise under two sliders, and what a model that refits at once learns from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.labels.label_sets import BORDERLINE, label_set
from noisyag_core.labels.synthetic import borders_of, clean_labels, strength_of
from noisyag_core.labels.types import GOLD, LabelSet
from noisyag_core.stats import borderline
from noisyag_core.stats.counts import NONE, share
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.seeds import sample, stream

SCORES = ("Test accuracy", "Corrects (Set5)", "Repeats (Set6)")
NEAR = 0.2
"""The share of the items that counts as near a border."""
_MOST_ROWS, _DRAWN, _PENALTY = 12_000, 1_200, 1.0


@dataclass(frozen=True, eq=False)
class _QuickModel:
    """Ridge regression on TF-IDF. The inverse does not depend on the labels, so it is kept."""

    train: np.ndarray
    test: np.ndarray
    to_weights: np.ndarray
    unseen: np.ndarray

    def scores(self, true: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
        """The `SCORES` on the held-out rows."""
        targets = (labels[self.train, None] == np.arange(classes)).astype(np.float32)
        predicted = (self.unseen @ (self.to_weights @ targets)).argmax(1)
        true, labels = true[self.test], labels[self.test]
        wrong = (labels != true) & (labels != NONE)
        hits = [predicted == true, (predicted == true)[wrong], (predicted == labels)[wrong]]
        return share(np.array([*map(np.sum, hits)]), np.array([*map(len, hits)]))


@per_version
def _quick_model(dataset: Dataset) -> _QuickModel:
    rng, features = stream(0, "playground"), borders_of(dataset).features
    rows = rng.permutation(np.flatnonzero(clean_labels(dataset).labels != NONE))[:_MOST_ROWS]
    test, train = np.split(rows, [len(rows) // 4])
    seen, unseen = (np.pad(features[r], ((0, 0), (0, 1)), constant_values=1) for r in (train, test))
    to_weights = np.linalg.solve(seen.T @ seen + _PENALTY * np.eye(seen.shape[1]), seen.T)
    return _QuickModel(train, test, to_weights.astype(np.float32), unseen)


@per_version
def _plane(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    rows = sample(np.flatnonzero(clean_labels(dataset).labels != NONE), _DRAWN, stream(0, "plane"))
    return rows, borders_of(dataset).plane(rows)


@per_version
def _usual_confusions(dataset: Dataset, seed: int) -> np.ndarray:
    name = f"{BORDERLINE}:0.2,strength={borderline.USUAL:g}"
    return NoiseResult(label_set(dataset, name, seed), None).counts


def near_a_border(given: LabelSet) -> float:
    """The share of a label set's mistakes that lie among the `NEAR` items of their class."""
    borders = borders_of(given.dataset)
    others = np.where(np.arange(borders.classes) == borders.true[:, None], -np.inf, borders.scores)
    is_near = pd.Series(others.max(1)).groupby(borders.true).rank(pct=True).to_numpy() > 1 - NEAR
    wrong = (given.labels != borders.true) & (given.labels != NONE) & (borders.true != NONE)
    return float(share(is_near[wrong].sum(), wrong.sum()))


@dataclass(frozen=True, eq=False)
class Playground:
    """Noise with the mistakes of `own`, where those are known, and else between nearby classes."""

    own: NoiseResult
    seed: int = 0

    @property
    def _copies(self) -> bool:
        return bool(self.own.counts.any() and self.own.rate)

    @cached_property
    def fitted(self) -> Interval | None:
        return strength_of(self.own.label_set) if self._copies else None

    @property
    def strength_to_start_from(self) -> float:
        return round(self.fitted.value, 1) if self.fitted else borderline.USUAL

    @property
    def confusions(self) -> np.ndarray:
        """Counts of the mistakes that the noise makes, which stay the same under the sliders."""
        dataset = self.own.label_set.dataset
        if self._copies or not dataset.has_texts:
            return self.own.counts
        return _usual_confusions(dataset, self.seed)

    def noise(self, rate: float, strength: float) -> NoiseResult:
        source = f"{self.own.label_set.name},rate={rate:g}" if self._copies else f"{rate:g}"
        name = f"{BORDERLINE}:{source},strength={strength:g}"
        return NoiseResult(label_set(self.own.label_set.dataset, name, self.seed), None)

    def points(self, noise: NoiseResult) -> pd.DataFrame:
        """Return some items' `x`, `y`, `true` class, simulated `label` and that label's `name`."""
        rows, places = _plane(dataset := noise.label_set.dataset)
        codes = {"true": clean_labels(dataset).labels[rows], "label": noise.label_set.labels[rows]}
        names = dataset.class_names(codes["label"])
        return pd.DataFrame(places, columns=["x", "y"]).assign(**codes, name=names)

    def learned(self, noise: NoiseResult) -> pd.DataFrame:
        """The quick model's `SCORES` on the `simulated` labels and, with gold, on the `given`."""
        dataset, sets = noise.label_set.dataset, {"simulated": noise.label_set}
        clean, model = clean_labels(dataset), _quick_model(dataset)
        if clean.name == GOLD and self._copies:
            sets["given"] = self.own.label_set
        scores = {
            n: model.scores(clean.labels, s.labels, len(dataset.classes)) for n, s in sets.items()
        }
        return pd.DataFrame(scores, SCORES)

    def finding(self, noise: NoiseResult, learned: pd.DataFrame) -> str:
        repeats = learned.iloc[-1].dropna().to_dict()
        return messages.estimate.playground(repeats, has_flips=bool(noise.rate))
