"""A label set's error rate from checks that met other labels than today's.

Today's labels may have been corrected from the very checks that are to measure them. So each draw
scores the label that it met, in the version of its time, and what has changed since is added:
exactly on the checked items, and elsewhere from the later draws, or both ways until there are any.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.labels import sampling, saved
from noisyag_core.labels.checks import Checks
from noisyag_core.labels.context import Context, context_of, per_context
from noisyag_core.labels.label_sets import label_set, own_name, parse
from noisyag_core.labels.sampling import Earlier
from noisyag_core.labels.types import LabelSet
from noisyag_core.labels.voting import main_labels
from noisyag_core.stats import estimator
from noisyag_core.stats.counts import NONE, one_hot
from noisyag_core.stats.estimator import Basis
from noisyag_core.stats.inference import Design, Interval, Sample, in_general
from noisyag_core.stats.sequential import confidence_sequence


@dataclass(frozen=True, eq=False)
class AsDrawn:
    """A label set, beside the labels that its dataset's checks met."""

    given: LabelSet
    checks: Checks

    @cached_property
    def _unshaped(self) -> np.ndarray:
        """Today's labels, each without the check of its own item."""
        given = self.given
        is_checked = self.checks.answered | (self.checks.known != NONE)
        return (
            given.labels
            if given.out_of_sample is None
            else np.where(is_checked, given.out_of_sample, given.labels)
        )

    @cached_property
    def _earlier(self) -> dict[int, np.ndarray]:
        """The labels in each earlier version that has checks. Simulated ones hold no answer."""
        if self.given.simulated:
            return {}
        versions = sampling.earlier_versions(self.checks)
        return {then.dataset.version: self._labels_in(then) for then in versions}

    def _labels_in(self, then: Earlier) -> np.ndarray:
        """Where the set had no label yet, the one that was reviewed stands in.

        That is not needed for new labels that are seen to be no copy of the corrected ones: some
        contradict a check, and some differ from the reviewed labels where there was no check.
        """
        today, known = self._unshaped, self.checks.known
        own = self._set_in(then, self.given.name)
        own = np.full(len(then.dataset), NONE) if own is None else own
        is_shared = (then.rows != NONE) & (today != NONE)
        labels = np.where(is_shared, then.carried(own), today)
        is_new = is_shared & (own[then.rows] == NONE)
        labels[is_new] = today[is_new]
        if (checked := is_new & (known != NONE)).any():
            hand_outs = [*self.checks.ledger.hand_outs.values()]
            name = next(
                (h.labels for h in hand_outs[::-1] if h.version == then.dataset.version), ""
            )
            found = self._set_in(then, name)
            reviewed = then.carried(main_labels(then.dataset) if found is None else found)
            if not (
                (today != known)[checked].any() and (today != reviewed)[is_new & ~checked].any()
            ):
                labels[is_new] = reviewed[is_new]
        return labels

    def _set_in(self, then: Earlier, name: str) -> np.ndarray | None:
        """A set's labels in an earlier version, before any check shaped them, if it had the set."""
        later = saved.saved_since(then.dataset.name, then.dataset.version + 1)
        with suppress(InputError):
            if not any(part.name in later for part in parse(name).parts):
                return label_set(then.dataset, name).without_own_checks
        return None

    @cached_property
    def met(self) -> np.ndarray:
        """Each item's label as its check met it. An unchecked item has today's."""
        met, (design, _, versions) = self._unshaped.copy(), sampling.sampled(self.checks)
        for version, labels in self._earlier.items():
            rows = design.rows[(versions == version) & (design.rows != NONE)]
            met[rows] = labels[rows]
        return met

    def _changes(self, design: Design, stakes: np.ndarray) -> dict[int, np.ndarray]:
        """For each earlier version, its draws' share in each item whose label they did not meet.

        Args:
            stakes: Each turn's weight among the draws.
        """
        versions = sampling.sampled(self.checks).version[: len(design.rows)]

        def reaching(turns: np.ndarray) -> np.ndarray:
            by_frame = np.bincount(design.frame[turns], stakes[turns], len(design.frames))
            return by_frame @ design.frames

        changes, whole = {}, reaching(design.drawn).clip(1e-300)
        for version, labels in self._earlier.items():
            share = reaching(design.drawn & (versions == version)) / whole
            share[design.rows[(versions <= version) & (design.rows != NONE)]] = 0
            if (share := share * (labels != self.met)).any():
                changes[version] = share
        return changes

    @cached_property
    def unmet(self) -> np.ndarray:
        """For each unchecked item, the share of its draws that met another label than today's."""
        design = sampling.design_of(self.checks)
        shares = sum(self._changes(design, design.weight).values(), np.zeros(len(self.met)))
        return shares * (self.checks.known == NONE)

    @property
    def notes(self) -> list[str]:
        count = int((self.unmet > 0).sum())
        return [messages.review.changed(count)] if count else []

    def errors(self, labels: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Marks the labels that a check has found wrong."""
        known = self.checks.excusing(known, labels)
        return (known != NONE) & (labels != NONE) & (known != labels)

    def error_rate(self, sample: Sample, rows: np.ndarray) -> Interval | None:
        """The share of these rows whose label is wrong. One that an answer excuses is not."""
        met, known = self.met, sample.known
        measured = rows[met[rows] != NONE]
        sample = replace(sample, known=self.checks.excusing(known, met))
        right = sample.agreement(measured, met[measured]) if len(measured) else Interval(1, 1, 1)
        if right is None or not len(rows):
            return None
        errors = (1 - np.array([right.value, right.high, right.low])) * len(measured)
        found_today = self.errors(self.given.labels, known)[rows].sum()
        errors += found_today - self.errors(met, known)[rows].sum()
        design = sample.design or sampling.design_of(self.checks)
        for version, share in self._changes(design, design.weight).items():
            errors += self._unforeseen(sample, version, share, rows[share[rows] > 0])
        return Interval(*(errors.clip(found_today, len(rows)) / len(rows)).tolist())

    def _unforeseen(
        self, sample: Sample, version: int, share: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """The errors that these rows' changes added, beyond the model's word: value, low, high."""
        if not len(rows) or sample.design is None or sample.pred_probs is None:
            return np.array([0, -1, 1]) * share[rows].sum()
        design, classes = sample.design, len(self.given.dataset.classes)
        then, now = (
            one_hot(labels[rows] + 1, classes + 1).toarray()[:, 1:]
            for labels in (self._earlier[version], self.met)
        )
        scores = share[rows, None] * (then - now)
        is_later = sampling.sampled(self.checks).version[: len(design.rows)] > version
        later = replace(
            design,
            selection_prob=np.where(is_later, design.selection_prob, np.nan),
            frames=design.frames & (share > 0),
        )
        added = replace(sample, design=later).mean(rows, scores)
        assert added is not None
        foreseen = (sample.pred_probs[rows] * scores).sum()
        return np.array([added.value, added.low, added.high]) * len(rows) - foreseen

    def error_sequence(self) -> tuple[float, float]:
        """Bounds on the error rate that hold however often they are looked at."""
        labels, met, known = self.given.labels, self.met, self.checks.known
        design, least_prob, _ = sampling.sampled(self.checks)
        wrong = self.errors(met, known) & (labels != NONE)
        is_open = (labels != NONE) & (known == NONE) & ~self.checks.answered
        bounds = np.array(confidence_sequence(design, least_prob, wrong, wrong | is_open))
        found_today = self.errors(labels, known).sum()
        unmet = sum(share.sum() for share in self._changes(design, least_prob).values())
        bounds += found_today - wrong.sum() + np.array([-unmet, unmet])
        low, high = bounds.clip(found_today, found_today + is_open.sum()) / (labels != NONE).sum()
        return float(low), float(high)


def as_drawn(given: LabelSet) -> AsDrawn:
    return _as_drawn(context_of(given.dataset), given)


@per_context
def _as_drawn(context: Context, given: LabelSet) -> AsDrawn:
    return AsDrawn(given, context.checks)


def accuracies(checks: Checks, basis: Basis, sample: Sample | None) -> list[Interval | None]:
    """Each annotator's, as `estimator.accuracies` gives it, but on their labels as drawn."""
    dataset = checks.dataset
    found = estimator.accuracies(dataset.votes(), basis, sample)
    if sample and not sampling.gold_is_complete(dataset):
        for number in _affected_annotators(checks):
            own = label_set(dataset, own_name(dataset.annotators[number]))
            rows = np.flatnonzero(own.labels != NONE)
            rate = AsDrawn(own, checks).error_rate(sample, rows)
            found[number] = rate and in_general(rate.complement(), len(rows))
    return found


def _affected_annotators(checks: Checks) -> np.ndarray:
    """Those with a label that an earlier version lacks, or that an answer may excuse."""
    dataset = checks.dataset
    rows, annotators, labels = dataset.votes()
    is_affected = np.isin(rows, [*checks.ambiguous, *checks.out_of_scope])
    for then in sampling.earlier_versions(checks):
        old = then.dataset.votes()
        who = pd.Index(dataset.annotators).get_indexer(pd.Index(then.dataset.annotators))
        before = pd.MultiIndex.from_arrays([old.rows, who[old.annotators], then.codes[old.labels]])
        now = pd.MultiIndex.from_arrays([then.rows[rows], annotators, labels])
        is_affected |= (then.rows[rows] != NONE) & (before.unique().get_indexer(now) == NONE)
    return np.unique(annotators[is_affected])
