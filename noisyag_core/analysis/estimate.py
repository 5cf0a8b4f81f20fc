"""`estimate`: the one estimator, on a dataset of the workspace."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import gold_warning
from noisyag_core.data.slices import Slices, slice_by
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import Features
from noisyag_core.errors import InputError
from noisyag_core.labels import sampling
from noisyag_core.labels.checks import Checks, item_keys
from noisyag_core.labels.context import Context, context_of
from noisyag_core.labels.draws import Column, draws_of
from noisyag_core.labels.label_sets import annotators_columns, label_set, phrase
from noisyag_core.labels.types import GOLD, LabelSet
from noisyag_core.stats import estimator
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.estimator import Sampling, error_rate
from noisyag_core.stats.inference import Interval, Sample
from noisyag_core.stats.measurement import Measurement


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(estimator.Estimate):
    """The estimate that every page, command and report shows for a label set.

    Every figure comes from the table of draws, with the labels as each draw met them.
    """

    label_set: LabelSet
    context: Context
    features: Features | None = None
    by: Slices | None = None

    @property
    def title(self) -> str:
        return self.label_set.name

    @property
    def review(self) -> Checks:
        return self.context.checks

    def _of_column(self, column: Column, group: str | None = None) -> Measurement | None:
        if group is not None:
            column = column.among(self.groups[group], partial(self._members, group))
        if self.title == GOLD:
            return self._measure(column.labels, None)
        return self.context.measure(column, self.features)

    def _members(self, group: str, version: Dataset) -> np.ndarray:
        """Mark a group's items in any version. If that lacks the column, today's values count."""
        assert self.by
        with suppress(InputError):
            if version != self.context.dataset:
                then = slice_by(version, self.by.column, self.by.every)
                return np.array(then.names)[then.of_items] == group
        return item_keys(version).isin(item_keys(self.context.dataset)[self.groups[group]])

    def of_labels(self, group: str | None = None) -> Measurement | None:
        return self._of_column(self.label_set.column, group)

    def of_items(self, group: str | None = None) -> Measurement | None:
        return self._of_column(Column.of_items(self.context.dataset), group)

    @cached_property
    def of_annotators(self) -> list[Measurement | None]:
        dataset = self.context.dataset
        return [*map(self._of_column, annotators_columns(dataset, dataset))]

    @cached_property
    def sampling(self) -> Sampling:
        if not (self.measurement and self.measurement.parts):
            return super().sampling
        return Sampling.of(self.context.evidence(self.features).samples, self.known)

    def rate_among(self, items: np.ndarray) -> Interval | None:
        """Return the error rate on the items that a mask marks. The mask may read no check."""
        return error_rate(self._of_column(self.label_set.column.among(items)))

    def rate_before(self, turns: int) -> Interval | None:
        """Return the error rate as it stood some checks ago, under today's model."""
        if not (turns and self.measurement and self.measurement.parts):
            return None if turns else self.noise_rate
        evidence = self.context.evidence(self.features)
        earlier = evidence.until(len(evidence.draws.choices) - turns)
        return error_rate(earlier.measure(self.label_set.column))

    @cached_property
    def errors_found(self) -> np.ndarray:
        """Marks the items whose answer contradicts this set's label as it then was."""
        draws, labels = self.context.draws, self.label_set.without_own_checks
        if draws.snapshots:
            then = draws.as_chosen(
                [draws.spread(self.label_set.column.as_drawn(s), s) for s in draws.snapshots]
            )
            is_here = (draws.places != NONE) & (draws.places < len(labels)) & (then >= 0)
            labels = labels.copy()
            labels[draws.places[is_here]] = then[is_here]
        answers = self.review.excusing(self.review.decided, labels)
        return (answers != NONE) & (labels != NONE) & (answers != labels)

    def outcomes(self) -> pd.DataFrame:
        """`item`, the file's other columns, a check's `weight`, and `is CLASS` for each class."""
        dataset = self.label_set.dataset
        items, outcomes = dataset.items[["item"]], super().outcomes()
        taken = {name: f"{name} (file)" for name in (*items, *outcomes)}
        return items.join([dataset.slices.rename(columns=taken), outcomes])

    @property
    def notes(self) -> list[str]:
        dataset, lost = self.context.dataset, self.context.draws.lost_frames
        notes = [*self.label_set.notes, *self.review.notes, *super().notes]
        if lost:
            notes.append(messages.estimate.lost_frames(lost))
        if self.is_measured and (skips := self.skipped):
            notes.append(messages.estimate.skipped(skips))
        if self.is_measured and (once := self.on_one_look):
            notes.append(messages.estimate.on_one_look(once, int(self.errors_found.sum())))
        if self.of_gold:  # Nobody has said that its items were picked.
            notes = [each for each in notes if each != messages.estimate.only_targeted(self.checks)]
        return [*notes, *self.of_gold, *gold_warning(dataset)]

    @property
    def skipped(self) -> int:
        """How many draws have no answer."""
        draws = self.context.draws
        return int((draws.drawn & ~draws.is_answered).sum())

    @property
    def on_one_look(self) -> int:
        """How many of the errors that were found rest on a single answer."""
        verdicts = self.review.verdicts
        return sum(verdicts[row].is_one_look for row in np.flatnonzero(self.errors_found).tolist())

    @property
    def of_gold(self) -> list[str]:
        """What gold says of its own items, where the user has not said how those were chosen."""
        dataset, counts = self.context.dataset, self.label_set.measured.counts
        if dataset.gold_is or self.basis == "gold" or not counts.any():
            return []
        wrong = int(counts.sum() - counts.trace())
        return [messages.estimate.gold_unsaid(dataset.name, wrong, int(counts.sum()))]

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag estimate --json` prints them."""
        review = self.review
        apart = {"ambiguous": len(review.ambiguous), "out_of_scope": len(review.out_of_scope)}
        figures = {"labels": self.label_set.name, **super().summary()}
        return {**figures, **apart, "reviewers": review.reviewers, "on_one_look": self.on_one_look}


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
        labelled=sampling.labelled(dataset),
        known=sample.known if sample else context.checks.known,
        sample=sample,
        sample_basis="gold" if is_gold else context.basis,
        groups={name: by.of_items == n for n, name in enumerate(by.names)} if by else {},
        label_set=given,
        context=context,
        features=features,
        by=by,
    )


def review_draws(dataset: Dataset | str) -> pd.DataFrame:
    """List the random draws from which every estimate is computed. No later event changes one.

    Args:
        dataset: A dataset, or its name.

    Returns:
        A row for each draw: the `item`, the `chance` with which it was drawn from a `frame` of so
        many items, the `version` and the `label` of that time, the `answer`, and the `source`,
        which is a hand-out or the file's random gold.

    Example:
        >>> noisyag.review_draws("demo").columns.tolist()
        ['item', 'chance', 'frame', 'version', 'label', 'answer', 'source']
    """
    return draws_of(load_dataset(dataset)).table()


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
