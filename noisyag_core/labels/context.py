"""The analysis context: one for each version of a dataset and state of its checks.

It owns the label model, and the evidence from which every rate, share, matrix and accuracy is read.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import Results, kept_by, per_version
from noisyag_core.data.identity import label_marks
from noisyag_core.errors import InputError, JobError
from noisyag_core.labels import sampling
from noisyag_core.labels.checks import recoded
from noisyag_core.labels.draws import Column, Draws, draws_of
from noisyag_core.labels.evidence import Evidence
from noisyag_core.labels.fitting import fit_model
from noisyag_core.stats.counts import NONE, row_shares
from noisyag_core.stats.estimator import Basis
from noisyag_core.stats.inference import Design, Sample
from noisyag_core.stats.label_model import LabelModel
from noisyag_core.stats.measurement import Measurement
from noisyag_core.workspace import storage

per_context = kept_by(lambda context: context.results)


class Context:
    def __init__(self, draws: Draws) -> None:
        self.draws, self.checks, self.dataset = draws, draws.checks, draws.checks.dataset
        self.results = Results(self)

    @cached_property
    def basis(self) -> Basis:
        """Plentiful gold, until a review draws items of its own. Otherwise any random checks."""
        dataset = self.dataset
        if sampling.gold_is_complete(dataset):
            return "gold"
        is_reviewed = (self.draws.drawn & ~self.draws.is_gold).any()
        is_sound = sampling.gold_covers_nearly_all(dataset) or self._gold_is_a_sample
        if sampling.gold_suffices(dataset) and is_sound and not is_reviewed:
            return "gold"
        return "checks" if self.draws.snapshots else "none"

    @cached_property
    def _gold_is_a_sample(self) -> bool:
        """Whether there is random gold, and no item has changed since it was drawn."""
        return any(self.draws.is_gold) and all(each.is_intact for each in self.draws.snapshots)

    @cached_property
    def _nearly_complete(self) -> Sample | None:
        """Gold on nearly every item needs no model. If not random, the rest count both ways."""
        dataset = self.dataset
        if not (self.basis == "gold" and sampling.gold_covers_nearly_all(dataset)):
            return None
        if sampling.gold_is_complete(dataset) or self._gold_is_a_sample:
            return Sample(dataset.gold)
        return Sample(dataset.gold, None, Design.without_draws(len(dataset)))

    def features(self, given: vectors.Features | None = None) -> str:
        """Return the features asked for, or else the review's, so that all views agree."""
        if given is not None:
            return vectors.named(self.dataset, given)
        name, dataset = self.checks.features, self.dataset
        # The review's vectors may be gone, or cover an earlier version.
        with suppress(InputError, JobError):
            if name and vectors.is_ready(dataset, name) and len(vectors.features(dataset, name)):
                return name
        return vectors.TFIDF

    def model(
        self, features: vectors.Features | None = None, labels: np.ndarray | None = None
    ) -> LabelModel:
        """The model of the votes, or else of other `labels` alone, after the trusted checks."""
        return _trusting(self, self.features(features), _Labels.of(labels))

    def predicted_by_text(self) -> np.ndarray:
        """Each item's class by a model that never saw its labels, or -1 if that is near chance."""
        probs = self.model(vectors.TFIDF).text_probs if len(self.dataset.classes) > 1 else None
        return np.full(len(self.dataset), NONE) if probs is None else probs.argmax(1)

    def evidence(self, features: vectors.Features | None = None) -> Evidence:
        return _evidence(self, self.features(features))

    def measure(
        self, column: Column, features: vectors.Features | None = None
    ) -> Measurement | None:
        """Return what measures some labels on this dataset's items, if anything does."""
        if self._nearly_complete:
            return Measurement.of(self._nearly_complete, column.labels, len(self.dataset.classes))
        return None if self.basis == "none" else self.evidence(features).measure(column)

    def sample(self, features: vectors.Features | None = None) -> Sample | None:
        """Return the draws since which nothing has changed. For one column, `measure` uses all."""
        if self.basis == "none":
            return None
        return self._nearly_complete or self.evidence(features).intact


def context_of(dataset: Dataset) -> Context:
    return _context(draws_of(dataset))


_context = lru_cache(maxsize=4)(Context)


def review_features(dataset: Dataset, given: vectors.Features | None = None) -> str:
    return context_of(dataset).features(given)


@dataclass(frozen=True)
class _Labels:
    """Labels as the key of a cache."""

    fingerprint: str
    codes: np.ndarray = field(compare=False)

    @classmethod
    def of(cls, codes: np.ndarray | None) -> "_Labels | None":
        return None if codes is None else cls(storage.fingerprint(codes), codes)


@per_version
def _unchecked(dataset: Dataset, features: str, labels: _Labels | None) -> LabelModel:
    return fit_model(dataset, features, labels.codes if labels else None)


@per_context
def _trusting(context: Context, features: str, labels: _Labels | None) -> LabelModel:
    model, trusted = _unchecked(context.dataset, features, labels), sampling.trusted(context.checks)
    return model.with_checks(trusted) if (trusted != NONE).any() else model


@per_context
def _evidence(context: Context, features: str) -> Evidence:
    """Give each snapshot class probabilities that no later label has shaped.

    A model that reads a corrected label looks better on the draws than it is on the rest. So a
    snapshot in which anything has since changed has the model of its own version. Its items then
    keep those probabilities, for as long as their labels stay the same.
    """
    draws, dataset, classes = context.draws, context.dataset, len(context.dataset.classes)
    today = np.full((len(draws.keys), classes), 1 / classes, np.float32)
    if classes > 1:
        today[: len(dataset)] = _out_of_sample(context, features)
    found, probs, marks = [], today, np.full(len(today), NONE)
    for snapshot in draws.snapshots:
        then, earlier_marks = snapshot.dataset, marks
        marks = draws.spread(label_marks(then).astype(np.int64), snapshot)
        is_new = (marks != earlier_marks)[snapshot.places]
        rows = snapshot.places[is_new]
        if snapshot.is_intact or len(then.classes) < 2:
            own = today[rows]
        else:
            codes = recoded(np.arange(len(then.classes)), then, dataset)
            own = _out_of_sample(context_of(then))[is_new] @ (codes[:, None] == np.arange(classes))
            own = row_shares(own + 1e-6)
        if not np.array_equal(probs[rows], own):
            probs = probs.copy()
            probs[rows] = own
        found.append(probs)
    today[len(dataset) :] = probs[len(dataset) :]  # An item that has gone keeps its last ones.
    known = draws.spread(dataset.gold if context.basis == "gold" else context.checks.known)
    return Evidence(draws, known, today, found)


def _out_of_sample(context: Context, features: str | None = None) -> np.ndarray:
    model, known = context.model(features), context.checks.known
    if not np.array_equal(model.known, known):  # Plentiful gold is kept from the ranking's model.
        model = model.with_checks(known)
    return model.out_of_sample
