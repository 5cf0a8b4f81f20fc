"""The one estimate of a label set, which the arrays, the commands and the pages all return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.results import Result, plain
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
from noisyag_core.stats.votes import Votes

Basis = Literal["gold", "checks", "none"]
MARGIN = 0.05
"""The half-width that a review is planned for."""
_NEARLY_ALL = 0.95
"""With gold on this share of the items, a model has too little left to narrow."""


def sample_of(
    basis: Basis,
    known: np.ndarray,
    labelled: np.ndarray,
    design: Callable[[], Design],
    out_of_sample: Callable[[], np.ndarray] | None,
) -> Sample | None:
    """The design and the model's probabilities are computed only if they are needed."""
    if basis == "none":
        return None
    is_plain = basis == "gold" and (known[labelled] != NONE).sum() >= _NEARLY_ALL * labelled.sum()
    if is_plain or out_of_sample is None:
        return Sample(known)
    return Sample(known, out_of_sample(), design())


def accuracies(votes: Votes, basis: Basis, sample: Sample | None) -> list[Interval | None]:
    """Each annotator's. The interval is for their work in general, beyond these items."""
    found: list[Interval | None] = [None] * votes.n_annotators
    if sample is None:
        return found
    for annotator, own in votes.of_each().items():
        rows, labels = votes.rows[own], votes.labels[own]
        if basis == "gold":
            found[annotator] = Superpopulation(sample.known).agreement(rows, labels)
        elif on_these := sample.agreement(rows, labels):
            found[annotator] = in_general(on_these, len(own))
    return found


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Result):
    """A label set's error rate, the true class shares and each annotator's accuracy.

    Attributes:
        name: What a sentence calls the labels.
        labels, known: Each item's label, and its class by gold or a check, or -1.
        out_of_sample: Where checks shaped the labels, each without its own item's check.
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
    out_of_sample: np.ndarray | None = None
    groups: Mapping[Any, np.ndarray] = field(default_factory=dict)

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
        return self.rate_among(self.labels != NONE)

    def rate_among(self, items: np.ndarray) -> Interval | None:
        """The error rate on the items that a mask marks."""
        rows = np.flatnonzero(items & (self.labels != NONE))
        if not (self.sample and len(rows)):
            return None
        out_of_sample = None if self.out_of_sample is None else self.out_of_sample[rows]
        right = self.sample.agreement(rows, self.labels[rows], out_of_sample)
        return right.complement() if right else None

    def rate_before(self, turns: int) -> Interval | None:
        """The error rate as it stood some checks ago, under today's model."""
        earlier = self.sample.without_last(turns) if self.sample else None
        return replace(self, sample=earlier).noise_rate

    @property
    def disagreement(self) -> float | None:
        """How often two labels for one item differ. It is counted, and is no error rate."""
        return self.votes.disagreement

    @cached_property
    def class_shares(self) -> dict[Any, Interval | None]:
        return self.shares_among(self.labelled)

    def shares_among(self, items: np.ndarray) -> dict[Any, Interval | None]:
        if not (sample := self.sample):
            return dict.fromkeys(self.classes)
        rows = np.flatnonzero(items & self.labelled)
        found = [sample.agreement(rows, np.full(len(rows), k)) for k in range(len(self.classes))]
        total = sum(each.value for each in found if each)  # A share below zero was cut off.
        return {
            name: each and replace(each, value=max(each.value / total, each.low))
            for name, each in zip(self.classes, found, strict=True)
        }

    @cached_property
    def accuracy(self) -> dict[Any, Interval | None]:
        found = accuracies(self.votes, self.sample_basis, self.sample)
        return dict(zip(self.annotators, found, strict=True))

    @cached_property
    def kappa(self) -> dict[Any, Interval | None]:
        """Cohen's κ between each annotator and the true classes."""
        found: dict[Any, Interval | None] = dict.fromkeys(self.annotators)
        for annotator, own in self.votes.of_each().items() if self.sample else ():
            rows, labels = self.votes.rows[own], self.votes.labels[own]
            found[self.annotators[annotator]] = self._kappa(rows, labels)
        return found

    def kappa_table(self) -> pd.DataFrame:
        rows = [(name, *ends(found)) for name, found in self.kappa.items() if found]
        return pd.DataFrame(rows, columns=["annotator", "κ", "low", "high"])

    def _kappa(self, rows: np.ndarray, labels: np.ndarray) -> Interval | None:
        assert self.sample
        hits = labels[:, None] == np.arange(len(self.classes))
        by_chance = np.broadcast_to(hits.mean(0), hits.shape)
        observed, expected = (self.sample.mean(rows, each) for each in (hits, by_chance))
        if not (observed and expected and expected.value < 1 - 1e-9):
            return None
        kappa = (observed.value - expected.value) / (1 - expected.value)
        linear = self.sample.mean(rows, (hits - (1 - kappa) * by_chance) / (1 - expected.value))
        return linear and linear.around(kappa, least=-1)

    @cached_property
    def slices(self) -> dict[Any, dict[str, Any]] | None:
        """Each group's figures. `against` has its class shares less those of each other group."""
        shares = {name: self.shares_among(items) for name, items in self.groups.items()}

        def differences(one: Any, other: Any) -> dict[Any, Interval | None]:
            pairs = zip(self.classes, shares[one].values(), shares[other].values(), strict=True)
            return {name: own and theirs and own.minus(theirs) for name, own, theirs in pairs}

        return {
            name: {
                "items": int((items & (self.labels != NONE)).sum()),
                "noise_rate": self.rate_among(items),
                "class_shares": shares[name],
                "against": {other: differences(name, other) for other in shares if other != name},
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
        found = [
            (gap.low, one, other, name, gap)
            for one, figures in (self.slices or {}).items()
            for other, gaps in figures["against"].items()
            for name, gap in gaps.items()
            if gap
        ]
        if not found:
            return ""
        _, one, other, name, gap = max(found, key=lambda each: each[0])
        return messages.estimate.difference(groups=(one, other), name=name, gap=gap)

    def outcomes(self) -> pd.DataFrame:
        """A row for each item: a check's `weight`, and a column `is CLASS` for each class.

        That is the item's bias-corrected outcome. Its mean over any items estimates the class's
        true share among them, and a linear regression on it is valid with robust standard errors.
        """
        if not (sample := self.sample):
            raise InputError(messages.estimate.unmeasured(self.checks_wanted))
        if sample.pred_probs is None:
            rows = np.flatnonzero(self.labelled & (sample.known != NONE))
            even = np.full((len(self.labels), len(self.classes)), 1 / len(self.classes))
            sample = Sample(sample.known, even, Design.uniform(rows, self.labelled))
        table = pd.DataFrame(sample.expected, columns=[f"is {name}" for name in self.classes])
        table.insert(0, "weight", np.where(sample.known == NONE, np.nan, 1 + sample.weights))
        return table.where(pd.Series(self.labelled & ~sample.unsampled), axis=0)

    @property
    def methods(self) -> str | None:
        """A paragraph for a paper, on how these figures were made."""
        return messages.estimate.methods(self) if self.is_measured else None

    @property
    def unsampled(self) -> int:
        """How many of the set's items no draw could have reached."""
        if not (self.sample and self.sample.design):
            return 0
        return int((self.sample.unsampled & (self.labels != NONE)).sum())

    @property
    def checks_wanted(self) -> int:
        """About how many more random checks would measure the rate to within `MARGIN`."""
        rate, items = self.noise_rate, int((self.labels != NONE).sum())
        if len(self.classes) < 2 or (rate and rate.half_width <= MARGIN):
            return 0
        draws = self.checks if self.basis == "gold" else 0
        if self.sample and self.sample.design and not self.unsampled:
            draws = int(self.sample.design.drawn.sum())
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
            notes.append(messages.estimate.unsampled(self.unsampled))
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
