"""Set1 to Set6, and the four accuracies that are their weighted means."""

import numpy as np

from noisyag_core.stats import scores
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.training.plan import Plan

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
Accuracies = dict[str, float | None]


def accuracy(
    predicted: np.ndarray, wanted: np.ndarray, weights: np.ndarray | None = None
) -> float | None:
    return float(np.average(predicted == wanted, weights=weights)) if len(wanted) else None


def scores_on_test(
    plan: Plan, chances: np.ndarray, gold: np.ndarray, classes: tuple[str, ...]
) -> dict[str, object]:
    """The `TEST_SCORES`, from the probabilities of the test rows."""
    if not len(plan.test):
        return dict.fromkeys(TEST_SCORES)
    rows = chances, gold[plan.test], plan.test_weights
    recalls = [None if np.isnan(value) else float(value) for value in scores.recalls(*rows)]
    return {
        "macro_f1": scores.macro_f1(*rows),
        "recall": dict(zip(classes, recalls, strict=True)),
        "calibration_error": scores.calibration_error(*rows),
    }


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
    """Scores predictions against gold, against its estimate and on the test rows."""

    def __init__(self, plan: Plan, gold: np.ndarray, most: int | None = None) -> None:
        self.gold = gold
        self.measured = Sets(plan, gold, most)
        self.estimated = Sets(plan, plan.estimate, most) if plan.reference else None
        lacks_gold = plan.reference or not any(self.measured.sizes)
        self.given = Sets(plan, plan.labels, most) if lacks_gold else None
        self.test = sample(plan.test, most + most // 3 if most else len(gold), stream(0, "probe"))
        weights = plan.test_weights
        self.weights = None if weights is None else weights[np.isin(plan.test, self.test)]
        views = [view for view in (self.measured, self.estimated, self.given) if view]
        self.rows = np.unique(np.concatenate([self.test, *(r for v in views for r in v.rows)]))

    def score(self, classes: np.ndarray) -> dict[str, object]:
        """Takes the predicted classes of `self.rows`."""
        predicted = np.full(len(self.gold), NONE)
        predicted[self.rows] = classes
        found = self.measured.score(predicted)
        if self.given:
            given = self.given.score(predicted)
            found |= {name: given[name] for name in ("noisy_train", "noisy_validation")}
        return {
            **found,
            "test": accuracy(predicted[self.test], self.gold[self.test], self.weights),
            "estimated": self.estimated and self.estimated.score(predicted),
        }
