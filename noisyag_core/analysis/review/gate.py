"""`gate`: conditions on a dataset's quality, each of which fails if it cannot be measured."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.drift import Drift, timeline
from noisyag_core.analysis.estimate import estimate
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.slices import slice_by
from noisyag_core.data.store import load_dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.context import context_of
from noisyag_core.labels.label_sets import default_label_set, label_set, phrase
from noisyag_core.results import Result, plain
from noisyag_core.stats.drift import FEWEST
from noisyag_core.stats.reliability import measure_agreement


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
        return messages.review.gate(self.reasons)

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
        max_error: The most that the error rate's upper bound may be. With a review's checks, that
            is the end of a 95% confidence sequence, which holds however often the gate is tried.
        min_alpha: The least that the lower end of the 95% interval of Krippendorff's α may be. It
            is ordinal for ordered classes.
        no_drift: Require that there is no alert over time, or by the column `by`.

    Returns:
        A result that is true if it `passed`, with the `reasons` if it did not.

    Example:
        >>> noisyag.gate("demo", "med", max_error=0.01).passed
        False
    """
    if max_error is None and min_alpha is None and not no_drift:
        raise InputError(messages.review.gate_empty())
    if max_error is not None and not 0 <= max_error <= 1:
        raise InputError(f"The error rate {max_error:g} is not from 0 to 1. Write 5% as 0.05.")
    if min_alpha is not None and not -1 <= min_alpha <= 1:
        raise InputError(f"An α of {min_alpha:g} is not from -1 to 1. Use one such as 0.67.")
    if by is not None and not no_drift:
        raise InputError(messages.review.gate_by_alone())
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
    """A review can go on until the gate passes, so its bound must hold at every look."""
    found = estimate(dataset, labels)
    if (rate := found.noise_rate) is None:
        reason = (
            f"The error rate of {phrase(labels)} is not measured: that takes gold or random checks."
        )
        return Condition("max_error", limit, None, False, reason)
    context, bound = context_of(dataset), rate.high
    is_watched = found.basis == "checks" and not context.draws.is_gold[context.draws.drawn].all()
    if is_watched:
        bound = context.evidence().error_bound(found.label_set.column)
    reason = messages.review.gate_error(
        labels=phrase(labels),
        rate=rate,
        checks=found.checks,
        basis=found.basis,
        bound=bound,
        limit=limit,
        is_watched=is_watched,
    )
    return Condition("max_error", limit, bound, bool(bound <= limit), reason, tuple(found.notes))


def _alpha(dataset: Dataset, limit: float) -> Condition:
    found = measure_agreement(dataset.votes(), 0, dataset.ordered)
    name = "ordinal_alpha" if dataset.ordered else "krippendorff_alpha"
    title, interval = found.titles[name], found.intervals[name]
    if found.items < FEWEST or interval is None:
        fewest = FEWEST if found.items < FEWEST else None
        reason = messages.review.gate_no_alpha(title, fewest)
        return Condition("min_alpha", limit, None, False, reason)
    alpha, low = found.figures[name], interval[0]
    assert alpha is not None
    reason = messages.review.gate_alpha(title, alpha, low, found.items, limit)
    return Condition("min_alpha", limit, interval[0], interval[0] >= limit, reason)


def _drift(dataset: Dataset, by: str | None) -> Condition:
    try:
        column = by or timeline(dataset)
    except InputError as error:
        return Condition("no_drift", 0, None, False, f"Drift is not measured: {error!s}")
    found = Drift(dataset, slice_by(dataset, column))
    if found.alerts.empty and (found.obstacle or found.untested):
        reason = found.obstacle or messages.review.gate_untested([*found.untested])
        return Condition("no_drift", 0, None, False, reason)
    alerts = len(found.alerts)
    return Condition("no_drift", 0, alerts, not alerts, found.finding, tuple(found.notes))
