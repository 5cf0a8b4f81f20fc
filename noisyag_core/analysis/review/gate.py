"""`gate`: conditions on a dataset's quality, each of which fails if it cannot be measured."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from noisyag_core.analysis.drift import Drift, timeline
from noisyag_core.analysis.estimate import estimate
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.slices import slice_by
from noisyag_core.data.store import load_dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import default_label_set, label_set, phrase
from noisyag_core.results import Result, plain
from noisyag_core.stats.drift import FEWEST
from noisyag_core.stats.reliability import krippendorff_alpha
from noisyag_core.wording import counted, figure, listed, percent


@dataclass(frozen=True)
class Condition:
    """`value` is the figure that was held against `limit`, or `None` if it was not measured."""

    name: str
    limit: float
    value: float | None
    passed: bool
    reason: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class GateResult(Result):
    """Whether every condition was measured, and held."""

    conditions: tuple[Condition, ...]

    @property
    def passed(self) -> bool:
        return not self.reasons

    @property
    def reasons(self) -> list[str]:
        """Why each failed condition failed."""
        return [condition.reason for condition in self.conditions if not condition.passed]

    def __bool__(self) -> bool:
        return self.passed

    @property
    def finding(self) -> str:
        return "Passed." if self.passed else " ".join(["Failed.", *self.reasons])

    def table(self) -> pd.DataFrame:
        """A row for each condition."""
        return pd.DataFrame(self.conditions).drop(columns="notes")

    def summary(self) -> dict[str, Any]:
        """The verdict, as `noisyag gate --json` prints it."""
        notes = [each.reason for each in self.conditions if each.value is None]
        notes += [note for each in self.conditions for note in each.notes]
        content = {"passed": self.passed, "reasons": self.reasons, "conditions": self.table()}
        return plain({**content, "notes": notes})


def gate(
    dataset: Dataset | str,
    labels: str | None = None,
    *,
    max_error: float | None = None,
    min_alpha: float | None = None,
    no_drift: bool = False,
    by: str | None = None,
) -> GateResult:
    """Test conditions on the labels' quality. One that cannot be measured fails.

    Args:
        dataset: A dataset, or its name.
        labels: The label set that `max_error` tests. By default, the one that pages open on.
        max_error: The most that the upper end of the error rate's 95% interval may be.
        min_alpha: The least that Krippendorff's α may be. It is ordinal for ordered classes.
        no_drift: Require that there is no alert over time, or by the column `by`.

    Returns:
        A result that is true if it `passed`, with the `reasons` if it did not.

    Example:
        >>> noisyag.gate("demo", "med", max_error=0.01).passed
        False
    """
    if max_error is None and min_alpha is None and not no_drift:
        raise InputError(
            "The gate has nothing to test. Give --max-error, --min-alpha or --no-drift."
        )
    if max_error is not None and not 0 <= max_error <= 1:
        raise InputError(f"The error rate {max_error:g} is not from 0 to 1. Write 5% as 0.05.")
    if min_alpha is not None and not -1 <= min_alpha <= 1:
        raise InputError(f"An α of {min_alpha:g} is not from -1 to 1. Use one such as 0.67.")
    if by is not None and not no_drift:
        raise InputError("--by names the column that --no-drift follows. Give both, or neither.")
    dataset = load_dataset(dataset)
    labels = label_set(dataset, labels or default_label_set(dataset)).name
    conditions = []
    if max_error is not None:
        conditions.append(_error(dataset, labels, max_error))
    if min_alpha is not None:
        conditions.append(_alpha(dataset, min_alpha))
    if no_drift:
        conditions.append(_drift(dataset, by))
    return GateResult(tuple(conditions))


def _error(dataset: Dataset, labels: str, limit: float) -> Condition:
    found, subject = estimate(dataset, labels), f"The error rate of {phrase(labels)}"
    rate = found.noise_rate
    if rate is None or rate.high is None:
        reason = f"{subject} is not measured: that takes gold or random checks."
        return Condition("max_error", limit, None, False, reason)
    passed = bool(rate.high <= limit)
    reason = (
        f"{subject} is {percent(rate.value)} by {found.resting_on}. The interval's upper end, "
        f"{percent(rate.high)}, is {'within' if passed else 'above'} the limit of {percent(limit)}."
    )
    reason += " More checks would narrow the interval." * bool(rate.value <= limit < rate.high)
    return Condition("max_error", limit, rate.high, passed, reason, tuple(found.notes))


def _alpha(dataset: Dataset, limit: float) -> Condition:
    shared = int((dataset.votes().per_item > 1).sum())
    alpha = krippendorff_alpha(dataset.votes(), dataset.ordered) if shared >= FEWEST else None
    subject = "Ordinal α" if dataset.ordered else "Krippendorff's α"
    if alpha is None:
        need = (
            f"{FEWEST} items with two or more labels" if shared < FEWEST else "two classes in use"
        )
        return Condition(
            "min_alpha", limit, None, False, f"{subject} is not measured: that takes {need}."
        )
    passed = alpha >= limit
    reason = (
        f"{subject} is {figure(alpha)} on {counted(shared, 'item')}, "
        f"which {'meets' if passed else 'is below'} the limit of {limit:g}."
    )
    return Condition("min_alpha", limit, alpha, passed, reason)


def _drift(dataset: Dataset, by: str | None) -> Condition:
    try:
        column = by or timeline(dataset)
    except InputError as error:
        return Condition("no_drift", 0, None, False, f"Drift is not measured: {error}")
    found = Drift(dataset, slice_by(dataset, column))
    if found.alerts.empty and (found.obstacle or found.untested):
        gap = f"Drift is not measured in {listed(found.untested)}: too few labels can be scored."
        return Condition("no_drift", 0, None, False, found.obstacle or gap)
    alerts = len(found.alerts)
    return Condition("no_drift", 0, alerts, not alerts, found.finding, tuple(found.notes))
