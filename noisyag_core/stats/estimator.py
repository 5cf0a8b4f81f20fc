"""The one estimate of a label set, which the arrays, the commands and the pages all return."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.results import Result, plain
from noisyag_core.stats import groups
from noisyag_core.stats.counts import NONE, row_shares
from noisyag_core.stats.inference import (
    Design,
    Interval,
    Sample,
    Superpopulation,
    checks_needed,
    ends,
    in_general,
)
from noisyag_core.stats.measurement import Measurement
from noisyag_core.stats.votes import Votes

Basis = Literal["gold", "checks", "none"]
MARGIN = 0.05
"""The half-width that a review is planned for."""
NEARLY_ALL = 0.95
"""With gold on this share of the items, a model has too little left to narrow."""


def sample_of(
    basis: Basis,
    known: np.ndarray,
    labelled: np.ndarray,
    design: Callable[[], Design],
    out_of_sample: Callable[[], np.ndarray] | None,
) -> Sample | None:
    """Return the sample of some arrays. Its design and model are made only if they are needed."""
    if basis == "none":
        return None
    is_plain = basis == "gold" and (known[labelled] != NONE).sum() >= NEARLY_ALL * labelled.sum()
    if is_plain or out_of_sample is None:
        return Sample(known)
    return Sample(known, out_of_sample(), design())


class Sampling(NamedTuple):
    """How the checks behind an estimate were chosen.

    Attributes:
        drawn: How many items were drawn at random. Of those, so many are `unanswered`.
        picked: How many others were checked.
        is_even: Whether all draws had the same probability.
    """

    drawn: int
    unanswered: int
    picked: int
    is_even: bool

    @classmethod
    def of(cls, samples: Sequence[Sample], known: np.ndarray) -> "Sampling":
        """Count the draws of some samples, and the other items whose class is `known`."""
        drawn = [(s, s.design.rows[s.design.drawn]) for s in samples if s.design]
        rows = np.concatenate([np.empty(0, int), *(own for _, own in drawn)])
        unanswered = sum(int((each.known[own] == NONE).sum()) for each, own in drawn)
        is_even = len(drawn) == 1 and len(rows) > 0 and np.ptp(drawn[0][0].weights[rows]) < 1e-6
        picked = np.setdiff1d(np.flatnonzero(known != NONE), rows)
        return cls(len(rows), unanswered, len(picked), bool(is_even))


def labels_by_annotator(votes: Votes) -> Iterator[np.ndarray]:
    """Yield each annotator's label for every item, or -1."""
    own = votes.of_each()
    for annotator in range(votes.n_annotators):
        yield votes.labels_of(votes.by_item(own.get(annotator, votes.rows[:0])))


def accuracy_of(work: Measurement | None, basis: Basis) -> Interval | None:
    """Return an annotator's accuracy, with an interval for their work beyond these items."""
    if work and basis == "gold":
        return Superpopulation(work.sample.known).agreement(work.rows, work.labels)
    on_these = work and work.agreement()
    return in_general(on_these, len(work.rows)) if work and on_these else None


def error_rate(labels: Measurement | None) -> Interval | None:
    right = labels and labels.agreement()
    return right.complement() if right else None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Result):
    """A label set's error rate, the true class shares and each annotator's accuracy.

    Attributes:
        name: What a sentence calls the labels.
        labels, known: Each item's label, and its class by gold or a check, or -1.
        labelled: Marks the items that the class shares are of.
        groups: Masks of items, by name, for which the figures are also given.
    """

    name: str
    classes: Sequence[Any]
    annotators: Sequence[Any]
    votes: Votes
    labels: np.ndarray
    labelled: np.ndarray
    known: np.ndarray
    sample: Sample | None
    sample_basis: Basis
    groups: Mapping[Any, np.ndarray] = field(default_factory=dict)

    def _measure(self, labels: np.ndarray, group: Any) -> Measurement | None:
        if group is not None:
            labels = np.where(self.groups[group], labels, NONE)
        return Measurement.of(self.sample, labels, len(self.classes)) if self.sample else None

    def of_labels(self, group: Any = None) -> Measurement | None:
        """Return what measures the labels, of all items or of one group's."""
        return self._measure(self.labels, group)

    def of_items(self, group: Any = None) -> Measurement | None:
        """Return what measures the true classes, of all labelled items or of one group's."""
        return self._measure(np.where(self.labelled, 0, NONE), group)

    @cached_property
    def of_annotators(self) -> list[Measurement | None]:
        """What measures each annotator's labels."""
        return [self._measure(labels, None) for labels in labels_by_annotator(self.votes)]

    @cached_property
    def measurement(self) -> Measurement | None:
        return self.of_labels()

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling.of([self.sample] if self.sample else [], self.known)

    @property
    def title(self) -> str:
        """What a table calls the labels."""
        return "labels"

    @property
    def basis(self) -> Basis:
        return self.sample_basis if self.noise_rate else "none"

    @property
    def is_measured(self) -> bool:
        return self.noise_rate is not None

    @property
    def checks(self) -> int:
        """How many of the set's items have gold or a reviewer's answer."""
        return int(((self.known != NONE) & (self.labels != NONE)).sum())

    @cached_property
    def noise_rate(self) -> Interval | None:
        return error_rate(self.measurement)

    @property
    def disagreement(self) -> float | None:
        """How often two labels for one item differ. It is counted, and is no error rate."""
        return self.votes.disagreement

    @cached_property
    def class_shares(self) -> dict[Any, Interval | None]:
        return self._shares(self.of_items())

    def _shares(self, items: Measurement | None) -> dict[Any, Interval | None]:
        found = [items.share(code) if items else None for code in range(len(self.classes))]
        total = sum(each.value for each in found if each)  # A share below zero was cut off.
        return {
            name: each
            and replace(each, value=min(max(each.value / (total or 1), each.low), each.high))
            for name, each in zip(self.classes, found, strict=True)
        }

    @cached_property
    def accuracy(self) -> dict[Any, Interval | None]:
        found = (accuracy_of(each, self.sample_basis) for each in self.of_annotators)
        return dict(zip(self.annotators, found, strict=True))

    @cached_property
    def kappa(self) -> dict[Any, Interval | None]:
        """Cohen's κ between each annotator and the true classes."""
        return dict(zip(self.annotators, map(_kappa, self.of_annotators), strict=True))

    def kappa_table(self) -> pd.DataFrame:
        rows = [(name, *ends(found)) for name, found in self.kappa.items() if found]
        return pd.DataFrame(rows, columns=["annotator", "κ", "low", "high"])

    @cached_property
    def slices(self) -> dict[Any, dict[str, Any]] | None:
        """Each group's figures. `against` has its class shares less those of other groups."""
        shares = {name: self._shares(self.of_items(name)) for name in self.groups}
        largest = max(self.groups, key=lambda name: self.groups[name].sum(), default=None)
        return {
            name: {
                "items": int((items & (self.labels != NONE)).sum()),
                "noise_rate": error_rate(self.of_labels(name)),
                "class_shares": shares[name],
                "against": groups.against(shares, name, largest),
            }
            for name, items in self.groups.items()
        } or None

    def shares_by_group(self) -> pd.DataFrame:
        """For each `group` and `class`: its share of the `labels`, and its true share."""
        rows = []
        for group, figures in (self.slices or {}).items():
            labels = self.labels[self.groups[group] & (self.labels != NONE)]
            given = row_shares(np.bincount(labels, minlength=len(self.classes)))
            for share, (name, true) in zip(given, figures["class_shares"].items(), strict=True):
                rows.append((group, name, share, *ends(true, vague=False)))
        return pd.DataFrame(rows, columns=["group", "class", "labels", "value", "low", "high"])

    @property
    def widest_difference(self) -> str:
        """The class and the two groups whose true shares differ most surely."""
        shares = {name: figures["class_shares"] for name, figures in (self.slices or {}).items()}
        found = groups.clearest_difference(shares)
        return messages.groups.difference(found) if found else ""

    def outcomes(self) -> pd.DataFrame:
        """A row for each item: a check's `weight`, and a column `is CLASS` for each class.

        That is the item's bias-corrected outcome. Its mean over any items estimates the class's
        true share among them, and a linear regression on it is valid with robust standard errors.
        """
        if not (items := self.of_items()):
            raise InputError(messages.estimate.unmeasured(self.checks_wanted))
        size, classes = len(self.labels), len(self.classes)
        if not items.parts:
            drawn = np.flatnonzero(self.labelled & (self.known != NONE))
            even, design = (
                np.full((size, classes), 1 / classes),
                Design.uniform(drawn, self.labelled),
            )
            items = Measurement.of(Sample(self.known, even, design), self.labelled - 1, classes)
        outcomes = np.zeros((len(items.sample.known), 1 + classes))
        for part in items.parts:
            own = np.c_[
                1 + part.sample.weights[part.rows], part.sample.expected(part.rows, part.known)
            ]
            np.add.at(outcomes, part.rows, part.weights[:, None] * own)
        if (abs(outcomes[size:, 0]) > 1e-6).any():
            raise InputError(messages.estimate.no_outcomes())
        outcomes[np.flatnonzero(self.known == NONE), 0] = np.nan
        outcomes[items.unmeasured] = np.nan
        names = ["weight", *(f"is {name}" for name in self.classes)]
        return pd.DataFrame(outcomes[:size], columns=names).where(pd.Series(self.labelled), axis=0)

    @property
    def methods(self) -> str | None:
        """A paragraph for a paper, on how these figures were made."""
        return messages.estimate.methods(self) if self.is_measured else None

    @property
    def unsampled(self) -> int:
        """How many unchecked labels no draw speaks for. They count as both right and wrong."""
        return len(self.measurement.unmeasured) if self.measurement else 0

    @property
    def checks_wanted(self) -> int:
        """About how many more random checks would measure the rate to within `MARGIN`."""
        rate, items = self.noise_rate, int((self.labels != NONE).sum())
        if len(self.classes) < 2 or (rate and rate.half_width <= MARGIN):
            return 0
        draws = self.checks if self.basis == "gold" else 0
        if self.basis == "checks" and not self.unsampled:
            draws = self.sampling.drawn
        planned = np.clip(rate.value, 0.2, 0.5) if rate and rate.is_precise else 0.2
        wanted = checks_needed(float(planned), items, MARGIN) - draws
        if rate and draws >= 30:
            wanted = min(wanted, round(draws * ((rate.half_width / MARGIN) ** 2 - 1)))
        return min(max(10, -(-wanted // 10) * 10), items - self.checks)

    @property
    def resting_on(self) -> str:
        return messages.estimate.resting_on(self.basis, self.checks)

    @property
    def finding(self) -> str:
        return messages.estimate.finding(self)

    @property
    def notes(self) -> list[str]:
        notes: list[str] = []
        if self.basis == "checks":
            notes.append(messages.estimate.by_checks())
        if self.basis == "none":
            notes.append(messages.estimate.unmeasured(self.checks_wanted))
            if self.checks:
                notes.append(messages.estimate.only_targeted(self.checks))
        if self.unsampled:
            notes.append(messages.estimate.unsampled(self.unsampled, self.checks_wanted))
        return notes

    def table(self) -> pd.DataFrame:
        """Each figure's 95% interval from `low` to `high`, and its `value` once that is narrow."""
        sliced = {name: each["noise_rate"] for name, each in (self.slices or {}).items()}
        figures = {
            "Error rate": [(self.title, self.noise_rate), *sliced.items()],
            "Class share": self.class_shares.items(),
            "Accuracy": self.accuracy.items() if len(self.annotators) > 1 else (),
        }
        rows = [
            (title, name, *ends(found, vague=False))
            for title, named in figures.items()
            for name, found in named
            if found
        ]
        table = pd.DataFrame(rows, columns=["figure", "of", "value", "low", "high"])
        return table.astype(dict.fromkeys(table.columns[2:], float))

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag estimate --json` prints them."""
        keys = ["basis", "checks", "noise_rate", "disagreement", "class_shares", "accuracy"]
        keys += ["kappa", "slices", "unsampled", "checks_wanted", "methods", "notes"]
        return plain({key: getattr(self, key) for key in keys})


def _kappa(work: Measurement | None) -> Interval | None:
    """Return Cohen's κ = (observed - expected) / (1 - expected), and its delta-method interval."""
    if not (work and len(work.rows)):
        return None
    hits = np.eye(work.classes)
    by_chance = np.broadcast_to(
        np.bincount(work.labels, minlength=len(hits)) / len(work.rows), hits.shape
    )
    observed, expected = work.agreement(), work.mean(by_chance)
    if not (observed and expected and expected.value < 1 - 1e-9):
        return None
    kappa = (observed.value - expected.value) / (1 - expected.value)
    linear = work.mean((hits - (1 - kappa) * by_chance) / (1 - expected.value))
    return linear and linear.around(kappa, least=-1)
