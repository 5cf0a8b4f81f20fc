"""The analysis context: one for each version of a dataset and state of its checks.

It owns the label model, and the sample from which every rate, share, matrix and accuracy is read.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial

import numpy as np

from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import Results, kept_by, per_version
from noisyag_core.errors import InputError, JobError
from noisyag_core.labels import sampling
from noisyag_core.labels.checks import Checks, read_checks
from noisyag_core.labels.fitting import fit_model
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.estimator import Basis, sample_of
from noisyag_core.stats.inference import Sample
from noisyag_core.stats.label_model import LabelModel
from noisyag_core.workspace import storage

per_context = kept_by(lambda context: context.results)


class Context:
    def __init__(self, dataset: Dataset, checks: Checks) -> None:
        self.dataset, self.checks, self.results = dataset, checks, Results(self)

    @cached_property
    def basis(self) -> Basis:
        """Plentiful gold, until a review draws items of its own. Otherwise any random checks."""
        dataset = self.dataset
        if sampling.gold_is_complete(dataset):
            return "gold"
        draws = int(sampling.design_of(self.checks).drawn.sum())
        gold = int(((dataset.gold != NONE) & sampling.labelled(dataset)).sum())
        if sampling.gold_suffices(dataset) and draws <= gold:
            return "gold"
        return "checks" if draws else "none"

    def features(self, given: vectors.Features | None = None) -> str:
        """Those that were asked for, or else the review's, so that every view has one estimate."""
        if given is not None:
            return vectors.named(self.dataset, given)
        name, dataset = self.checks.features, self.dataset
        with suppress(
            InputError, JobError
        ):  # Its vectors may be gone, or cover an earlier version.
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

    def sample(self, features: vectors.Features | None = None) -> Sample | None:
        """What measures any figure, if anything does."""
        return _sample(self, self.features(features))


def context_of(dataset: Dataset) -> Context:
    return _context(dataset, read_checks(dataset))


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
def _sample(context: Context, features: str) -> Sample | None:
    dataset, checks = context.dataset, context.checks

    def out_of_sample(version: Dataset) -> np.ndarray:
        own = context if version is dataset else context_of(version)
        model = own.model(features if version is dataset else None)
        if not np.array_equal(model.known, own.checks.known):  # Plentiful gold is kept from it.
            model = model.with_checks(own.checks.known)
        return model.out_of_sample

    unshaped = partial(sampling.unshaped_probs, checks, out_of_sample)
    return sample_of(
        context.basis,
        dataset.gold if context.basis == "gold" else checks.known,
        sampling.labelled(dataset),
        lambda: sampling.design_of(checks),
        unshaped if len(dataset.classes) > 1 else None,
    )
