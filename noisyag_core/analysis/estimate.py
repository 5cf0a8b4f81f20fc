"""`estimate`: the one estimator, on a dataset of the workspace."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import gold_warning
from noisyag_core.data.slices import Slices, slice_by
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import Features
from noisyag_core.labels import sampling
from noisyag_core.labels.as_drawn import accuracies, as_drawn
from noisyag_core.labels.checks import Checks
from noisyag_core.labels.context import context_of
from noisyag_core.labels.label_sets import label_set, phrase
from noisyag_core.labels.types import GOLD, LabelSet
from noisyag_core.stats import estimator
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval, Sample


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(estimator.Estimate):
    """The estimate that every page, command and report shows for a label set."""

    label_set: LabelSet
    review: Checks

    @property
    def title(self) -> str:
        return self.label_set.name

    def rate_among(self, items: np.ndarray) -> Interval | None:
        """The error rate on the items that a mask marks, from the labels as they were drawn."""
        if not (self.sample and self.sample.design):  # Nothing, or gold on nearly every item.
            return super().rate_among(items)
        rows = np.flatnonzero(items & (self.labels != NONE))
        return as_drawn(self.label_set).error_rate(self.sample, rows)

    @cached_property
    def accuracy(self) -> dict[Any, Interval | None]:
        found = accuracies(self.review, self.sample_basis, self.sample)
        return dict(zip(self.annotators, found, strict=True))

    def outcomes(self) -> pd.DataFrame:
        """`item`, the file's other columns, a check's `weight`, and `is CLASS` for each class."""
        dataset = self.label_set.dataset
        items, outcomes = dataset.items[["item"]], super().outcomes()
        taken = {name: f"{name} (file)" for name in (*items, *outcomes)}
        return items.join([dataset.slices.rename(columns=taken), outcomes])

    @property
    def notes(self) -> list[str]:
        notes = [*self.label_set.notes, *self.review.notes, *super().notes]
        if self.is_measured and self.label_set.name != GOLD:
            notes += as_drawn(self.label_set).notes
        if (sample := self.sample) and sample.design:
            unanswered = (sample.weights != 0) & (sample.known == NONE)
            if skips := int(unanswered[self.review.skipped].sum()):
                notes.append(messages.estimate.skipped(skips))
        return [*notes, *gold_warning(self.label_set.dataset)]

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag estimate --json` prints them."""
        review = self.review
        apart = {"ambiguous": len(review.ambiguous), "out_of_scope": len(review.out_of_scope)}
        figures = {"labels": self.label_set.name, **super().summary()}
        return {**figures, **apart, "reviewers": review.reviewers}


def estimate_of(
    given: LabelSet, features: Features | None = None, by: Slices | None = None
) -> Estimate:
    dataset, context = given.dataset, context_of(given.dataset)
    is_gold = given.name == GOLD
    sample = Sample(dataset.gold) if is_gold else context.sample(features)
    return Estimate(
        name=phrase(given.name),
        classes=dataset.classes,
        annotators=dataset.annotators,
        votes=dataset.votes(),
        labels=given.labels,
        out_of_sample=given.out_of_sample,
        labelled=sampling.labelled(dataset),
        known=sample.known if sample else context.checks.known,
        sample=sample,
        sample_basis="gold" if is_gold else context.basis,
        groups={name: by.of_items == n for n, name in enumerate(by.names)} if by else {},
        label_set=given,
        review=context.checks,
    )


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
        by: A column to give the error rate and the true class shares by.
        seed: Draws the label set.

    Returns:
        A result with `basis`, `checks`, and `noise_rate`, which has a `value`, a `low` and a
        `high`. Without gold or random checks it is `None`.

    Example:
        >>> found = noisyag.estimate("demo", "uniform:0.2")
        >>> found.basis, round(found.noise_rate.value, 1)
        ('gold', 0.2)
    """
    dataset = load_dataset(dataset)
    slices = None if by is None else slice_by(dataset, by)
    return estimate_of(label_set(dataset, labels, seed), features, slices)
