"""A run's scores: Set1 to Set6, the four accuracies, and those on the test rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import sampling
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.draws import draws_of
from noisyag_core.labels.label_sets import CONSENSUS, parse
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval, Sample, paired_gain
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.training.plan import Plan, is_corrected, padded

SETS = {
    "set1": "Training, right label",
    "set2": "Training, wrong label: predicts gold",
    "set3": "Training, wrong label: predicts that label",
    "set4": "Validation, right label",
    "set5": "Validation, wrong label: predicts gold",
    "set6": "Validation, wrong label: predicts that label",
}
ACCURACIES = {
    "clean_train": "Training, against gold",
    "noisy_train": "Training, against the labels",
    "clean_validation": "Validation, against gold",
    "noisy_validation": "Validation, against the labels",
}
TEST_SCORES = ("macro_f1", "recall", "calibration_error")
BINS = 15
Accuracies = dict[str, float | None]


def accuracy(
    predicted: np.ndarray, wanted: np.ndarray, weights: np.ndarray | None = None
) -> float | None:
    return float(np.average(predicted == wanted, weights=weights)) if len(wanted) else None


def calibration_error(
    pred_probs: np.ndarray, gold: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The expected gap between confidence and accuracy, in `BINS` equal bins of confidence."""
    confidence = pred_probs.max(1).astype(float)
    weights = np.ones(len(gold)) if weights is None else weights
    bins = np.digitize(confidence, np.arange(1, BINS) / BINS, right=True)
    gaps = np.bincount(bins, weights * (confidence - (pred_probs.argmax(1) == gold)))
    return float(np.abs(gaps).sum() / weights.sum())


def scores_on_test(
    plan: Plan, pred_probs: np.ndarray, gold: np.ndarray, classes: tuple[str, ...]
) -> dict[str, object]:
    """The `TEST_SCORES`, from the probabilities of the test rows."""
    from sklearn.metrics import f1_score, recall_score

    if not len(plan.test):
        return dict.fromkeys(TEST_SCORES)
    true, weights = gold[plan.test], plan.test_weights
    rows = {"y_true": true, "y_pred": pred_probs.argmax(1), "sample_weight": weights}
    recalls = recall_score(**rows, labels=range(len(classes)), average=None, zero_division=np.nan)
    return {
        "macro_f1": float(f1_score(**rows, average="macro", zero_division=0)),
        "recall": {
            name: None if np.isnan(recall) else float(recall)
            for name, recall in zip(classes, recalls, strict=True)
        },
        "calibration_error": calibration_error(pred_probs, true, weights),
    }


def followed_gold(plan: Plan, dataset: Dataset) -> np.ndarray:
    """The gold behind a run's curves: none if it is scarce or hand-picked, nor any that it read."""
    if not sampling.gold_suffices(dataset):
        return np.full(len(plan.labels), NONE)
    return np.where(plan.known == NONE, padded(dataset, dataset.gold), NONE)


class Sets:
    """The training and validation rows, split by whether their label is right.

    Attributes:
        rows: The right and the wrong training rows, then those of validation. At most `most` each.
        sizes: How many rows each of the four stands for.
    """

    def __init__(self, plan: Plan, true: np.ndarray, most: int | None = None) -> None:
        self.true, self.labels = true, plan.labels
        scored, right = (true != NONE) & (plan.labels != NONE), true == plan.labels
        parts = [part[scored[part]] for part in (plan.train, plan.validation)]
        whole = [rows for part in parts for rows in (part[right[part]], part[~right[part]])]
        self.sizes = [len(rows) for rows in whole]
        self.rows = [sample(rows, most or len(rows), stream(0, "probe")) for rows in whole]

    def score(self, predicted: np.ndarray) -> Accuracies:
        """Takes the predicted class of every row. Only `self.rows` are read."""
        sets, means = [], []
        for start in (0, 2):
            (right, wrong), sizes = self.rows[start : start + 2], self.sizes[start : start + 2]
            on_right = accuracy(predicted[right], self.true[right])
            on_wrong = [accuracy(predicted[wrong], key[wrong]) for key in (self.true, self.labels)]
            sets += [on_right, *on_wrong]
            for value in on_wrong:
                hits = sizes[0] * (on_right or 0) + sizes[1] * (value or 0)
                means.append(hits / sum(sizes) if sum(sizes) else None)
        return dict(zip([*SETS, *ACCURACIES], [*sets, *means], strict=True))


class Scorer:
    """Scores predictions against gold, against the given labels and on the test rows.

    Attributes:
        rows: Those that it needs predictions for: all, or samples of `most` from each group.
    """

    def __init__(self, plan: Plan, dataset: Dataset, most: int | None = None) -> None:
        self.gold = gold = plan.scoring_gold(dataset)
        self.measured = Sets(plan, followed_gold(plan, dataset), most)
        lacks_gold = sum(self.measured.sizes) < len(plan.train) + len(plan.validation)
        self.given = Sets(plan, plan.labels, most) if lacks_gold else self.measured
        self.test = sample(plan.test, most + most // 3 if most else len(gold), stream(0, "probe"))
        weights = plan.test_weights
        self.weights = None if weights is None else weights[np.isin(plan.test, self.test)]
        self.rows = np.unique(np.concatenate([self.test, *self.measured.rows, *self.given.rows]))

    def score(self, classes: np.ndarray) -> Accuracies:
        """Takes the predicted classes of `self.rows`."""
        predicted = np.full(len(self.gold), NONE)
        predicted[self.rows] = classes
        given = self.given.score(predicted)
        return {
            **self.measured.score(predicted),
            **{name: given[name] for name in ("noisy_train", "noisy_validation")},
            "test": accuracy(predicted[self.test], self.gold[self.test], self.weights),
        }


class Share(NamedTuple):
    """One set's figure and 95% interval, from this many `items` whose class is known."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    items: int = 0


class Known(NamedTuple):
    """The true classes that may score a finished run, and how their items were chosen.

    Attributes:
        true: A class for each row, or -1.
        weights: For a row that was drawn at random, how many items it stands for. Otherwise 0.
    """

    true: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, plan: Plan, labels: str) -> "Known":
        """Gold and today's checks, but none that the method read or that shaped its `labels`."""
        checks = read_checks(dataset)
        unseen = plan.known[: len(dataset)] == NONE
        if plan.review and is_corrected(labels):
            unseen &= checks.decided == NONE
        if parse(labels).contains(CONSENSUS) and not sampling.gold_suffices(dataset):
            unseen &= dataset.gold == NONE
        true = np.where(unseen, checks.known, NONE)
        if sampling.gold_covers_nearly_all(dataset):
            return cls(true, np.ones(len(dataset)))
        design, weights = draws_of(dataset).intact, np.zeros(len(dataset))
        drawn = design.rows[design.drawn & (design.rows != NONE)]
        if len(drawn):
            weights[drawn] = 1 + Sample(checks.known, None, design).weights[drawn].clip(0)
        return cls(true, weights)


class SetScores:
    """Set1 to Set6 of a finished run, on the rows whose class is known.

    An item that was picked for a reason stands for itself alone. The random draws share the rest of
    their split, and only they give an interval, so a set that holds no draw has no figure.

    Attributes:
        shares: By the set's name.
        rows: By the set's name, the known rows on which the model predicts what that set counts.
        sides_with: `gold` or `mistakes`, where the interval of Set5 - Set6 excludes zero.
    """

    def __init__(self, plan: Plan, known: Known, predicted: np.ndarray) -> None:
        self.shares: dict[str, Share] = {}
        self.rows: dict[str, np.ndarray] = {}
        self._known, self._predicted, self._labels = known, predicted, plan.labels
        groups = [group for split in (plan.train, plan.validation) for group in self._groups(split)]
        for name, (rows, wanted, weights, is_sample) in zip(SETS, groups, strict=True):
            hits = predicted[rows] == wanted[rows]
            self.rows[name] = rows[hits]
            self.shares[name] = _share(hits, weights, known.weights[rows], is_sample)
        wrong, _, weights, _ = groups[-1]
        self.sides_with = self._side(wrong, weights)

    def _groups(
        self, split: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, bool]]:
        """For each of a split's three sets: its rows, what counts as a hit, and their weights."""
        true, rows = self._known.true, split[self._known.true[split] != NONE]
        drawn = self._known.weights[rows]
        rest = len(split) - (drawn == 0).sum()
        weights = np.where(drawn > 0, drawn * rest / (drawn.sum() or 1), 1)
        right, is_sample = true[rows] == self._labels[rows], len(rows) < len(split)
        for kept, wanted in ((right, true), (~right, true), (~right, self._labels)):
            yield rows[kept], wanted, weights[kept], is_sample

    def _side(self, wrong: np.ndarray, weights: np.ndarray) -> str | None:
        if not (drawn := self._known.weights[wrong] > 0).any():
            return None
        repeats, corrects = (
            self._predicted[wrong] == key[wrong] for key in (self._labels, self._known.true)
        )
        counts = repeats[drawn].sum(), corrects[drawn].sum()
        if bdtr(min(counts), sum(counts), 0.5) > 0.025:  # The exact sign test, for few checks.
            return None
        leads = [
            paired_gain(repeats[rows], corrects[rows], weights[rows])
            for rows in (drawn, slice(None))
        ]
        if all(lead.low > 0 for lead in leads):
            return "gold"
        return "mistakes" if all(lead.high < 0 for lead in leads) else None


def _share(hits: np.ndarray, weights: np.ndarray, drawn: np.ndarray, is_sample: bool) -> Share:
    """Wilson's interval, at the effective number of draws (Kish, 1965).

    A sample gives no single figure until that interval is precise.
    """
    if not drawn.any():
        return Share(items=len(hits))
    value, size = float(np.average(hits, weights=weights)), drawn.sum() ** 2 / (drawn**2).sum()
    found = Interval.wilson(value * size, size)
    return Share(
        value if found.is_precise or not is_sample else None, found.low, found.high, len(hits)
    )
