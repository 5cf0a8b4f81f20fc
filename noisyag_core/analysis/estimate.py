"""`estimate`: the error rate, the class shares and the accuracies, with what they rest on."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import gold_warning
from noisyag_core.data.slices import Slices, slice_by
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import Features, named
from noisyag_core.labels import sampling, truth
from noisyag_core.labels.beside_people import about
from noisyag_core.labels.checks import Checks, read_checks
from noisyag_core.labels.label_sets import label_set, phrase
from noisyag_core.labels.truth import knowledge
from noisyag_core.labels.types import LabelSet
from noisyag_core.results import Result, plain
from noisyag_core.stats.counts import NONE, wilson
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.knowledge import CAVEATS, Basis, Knowledge, figures_table
from noisyag_core.wording import counted


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Result):
    """The one estimate that every page, command and report shows for a label set.

    Attributes:
        knowledge: What the label set's error rate rests on.
        of_dataset: What the class shares and the accuracies rest on. It differs only for a
            consensus without checks, which cannot be graded by its own votes.
    """

    label_set: LabelSet
    review: Checks
    knowledge: Knowledge
    of_dataset: Knowledge
    by: Slices | None = None

    @property
    def basis(self) -> Basis:
        return self.knowledge.basis if self.noise_rate else "none"

    @property
    def is_measured(self) -> bool:
        return self.basis in ("gold", "checks")

    @property
    def known(self) -> np.ndarray:
        """Each item's checked class, or -1."""
        return self.label_set.dataset.gold if self.knowledge.basis == "gold" else self.review.known

    @property
    def checks(self) -> int:
        """How many of the set's items have gold or a reviewer's answer."""
        return int(((self.known != NONE) & (self.label_set.labels != NONE)).sum())

    @cached_property
    def noise_rate(self) -> Interval | None:
        return self.rate_among(self.label_set.labels != NONE)

    def rate_among(self, items: np.ndarray) -> Interval | None:
        """The error rate on the items that a mask marks."""
        given, sample = self.label_set, self.knowledge.sample
        rows = np.flatnonzero(items & (given.labels != NONE))
        blind = None if given.blind is None else given.blind[rows]
        right = sample.agreement(rows, given.labels[rows], blind) if sample and len(rows) else None
        return right.complement() if right else None

    def rate_before(self, turns: int) -> Interval | None:
        """The error rate as it stood some checks ago, under today's model."""
        earlier = self.knowledge.sample and self.knowledge.sample.without_last(turns)
        return (
            earlier and replace(self, knowledge=replace(self.knowledge, sample=earlier)).noise_rate
        )

    def share_of(self, right: np.ndarray, among: np.ndarray) -> Interval | None:
        """The mean over the marked items of `right[item, its true class]`."""
        sample = self.of_dataset.sample
        return sample.mean(np.flatnonzero(among), right[among]) if sample else None

    @cached_property
    def class_shares(self) -> dict[str, Interval | None]:
        dataset = self.label_set.dataset
        rows, names = np.flatnonzero(sampling.labelled(dataset)), dataset.classes
        return dict(zip(names, self.of_dataset.class_shares(rows, len(names)), strict=True))

    @property
    def accuracy(self) -> dict[str, Interval | None]:
        return accuracies(self.label_set.dataset, self.of_dataset)

    @cached_property
    def slices(self) -> dict[str, dict[str, Any]] | None:
        if not self.by:
            return None
        masks = {name: self.by.of_items == number for number, name in enumerate(self.by.names)}
        labelled = self.label_set.labels != NONE
        return {
            name: {"items": int((mask & labelled).sum()), "noise_rate": self.rate_among(mask)}
            for name, mask in masks.items()
        }

    @property
    def unsampled(self) -> int:
        """How many of the set's items no draw could have reached."""
        sample = self.knowledge.sample
        if not (sample and sample.design):
            return 0
        return int((sample.unsampled & (self.label_set.labels != NONE)).sum())

    @property
    def checks_wanted(self) -> int:
        """About how many more random checks would measure the rate to within five points."""
        items = int((self.label_set.labels != NONE).sum())
        wanted = self.knowledge.checks_wanted(self.noise_rate, items, self.checks)
        return wanted * (len(self.label_set.dataset.classes) > 1)

    @property
    def resting_on(self) -> str:
        return self.knowledge.resting_on(self.checks) if self.noise_rate else "no checks"

    @property
    def finding(self) -> str:
        name = phrase(self.label_set.name)
        return self.knowledge.finding(name, self.noise_rate, self.checks, self.checks_wanted)

    @property
    def notes(self) -> list[str]:
        dataset, sample = self.label_set.dataset, self.knowledge.sample
        notes = [*self.label_set.notes, *self.review.notes]
        if caveat := CAVEATS.get(self.basis):
            notes.append(caveat)
        if not self.is_measured:
            notes.append(self.knowledge.reason)
            if self.checks:
                notes.append(
                    f"{counted(self.checks, 'item was', 'items were')} checked for a reason, not "
                    "at random, and so cannot measure the rate."
                )
            if self.checks_wanted:
                notes.append(
                    "Only checks can show the mistakes that annotators share. About "
                    f"{counted(self.checks_wanted, 'random check')} would measure the rate to ±5 "
                    "points."
                )
        if self.unsampled:
            notes.append(
                f"{counted(self.unsampled, 'item is', 'items are')} not yet sampled: new, or "
                "outside "
                "the label set that was reviewed. The interval allows for any rate among them, and "
                "the next checks to measure are drawn from them."
            )
        if (
            sample
            and sample.design
            and (
                skips := int(
                    ((sample.weights != 0) & (sample.known == NONE))[self.review.skipped].sum()
                )
            )
        ):
            notes.append(
                f"The interval counts {counted(skips, 'skipped item')} both ways, as right and as "
                "wrong. Answering them narrows it."
            )
        return [note for note in [*notes, *_gold_warning(dataset)] if note]

    def table(self) -> pd.DataFrame:
        """Each figure's `value`, and its 95% interval from `low` to `high`."""
        sliced = {name: each["noise_rate"] for name, each in (self.slices or {}).items()}
        rates = {self.label_set.name: self.noise_rate, **sliced}
        return figures_table(rates, self.class_shares, self.accuracy)

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag estimate --json` prints them."""
        keys = (
            "basis",
            "checks",
            "noise_rate",
            "class_shares",
            "accuracy",
            "slices",
            "unsampled",
            "checks_wanted",
            "notes",
        )
        return plain({"labels": self.label_set.name, **{key: getattr(self, key) for key in keys}})


_gold_warning = lru_cache(maxsize=4)(gold_warning)


@lru_cache(maxsize=8)
def accuracies(dataset: Dataset, known: Knowledge) -> dict[str, Interval | None]:
    """Each annotator's. With gold, an interval is for their work in general, beyond these items."""
    votes, sample = dataset.votes(), known.sample
    own = pd.Series(np.arange(len(votes.rows))).groupby(votes.annotators)
    found: dict[str, Interval | None] = dict.fromkeys(dataset.annotators)
    for number, chosen in own if sample else ():
        rows, labels = votes.rows[chosen], votes.labels[chosen]
        if known.basis != "gold":
            sample = about(dataset.annotators[number], dataset, known).sample
            found[dataset.annotators[number]] = sample.agreement(rows, labels) if sample else None
        elif count := (dataset.gold[rows] != NONE).sum():
            hits = (dataset.gold[rows] == labels).sum()
            found[dataset.annotators[number]] = Interval(
                *map(float, (hits / count, *wilson(hits, count)))
            )
    return found


def estimate_of(given: LabelSet, features: str | None = None, by: Slices | None = None) -> Estimate:
    dataset = given.dataset
    known = about(given.name, dataset, knowledge(dataset, features, given.pooled))
    of_dataset = known if known.basis in ("gold", "checks") else knowledge(dataset, features)
    if given.name == truth.GOLD:
        known = truth.of_gold(dataset)
    return Estimate(given, read_checks(dataset), known, of_dataset, by)


def estimate(
    dataset: Dataset | str,
    labels: str,
    *,
    features: Features | None = None,
    by: str | None = None,
    seed: int = 0,
) -> Estimate:
    """Estimate a label set's error rate, the true class shares and each annotator's accuracy.

    Args:
        dataset: A dataset, or its name.
        labels: The label set, as it is. `reviewed:SET` gives what a review has left.
        features: Those of the model that narrows the intervals. By default, the review's.
        by: A column to give the error rate by.
        seed: Draws the label set.

    Returns:
        A result with `basis`, `checks`, and `noise_rate`, which has a `value`, a `low` and a
        `high`. Without gold or random checks there is no interval, and there may be no rate.

    Example:
        >>> found = noisyag.estimate("demo", "uniform:0.2")
        >>> found.basis, round(found.noise_rate.value, 1)
        ('gold', 0.2)
    """
    dataset = load_dataset(dataset)
    slices = None if by is None else slice_by(dataset, by)
    name = None if features is None else named(dataset, features)
    return estimate_of(label_set(dataset, labels, seed), name, slices)
