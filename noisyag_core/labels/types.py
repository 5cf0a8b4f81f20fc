"""A label set as it is asked for, and as it comes out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import truth
from noisyag_core.labels.truth import GOLD, Truth


@dataclass(frozen=True)
class Spec:
    """A label set's string, parsed. `ntm:med` has the kind `ntm` and the source `med`.

    Attributes:
        kind: A key of `label_sets.KINDS`.
        rate: The string's value, if it could be a noise rate.
        deviation: That of the items' flip rates, for `synth-idn`.
    """

    kind: str
    name: str
    source: "Spec | None" = None
    rate: str | None = None
    deviation: float = 0.02

    def contains(self, kind: str) -> bool:
        return self.kind == kind or bool(self.source and self.source.contains(kind))


@dataclass(frozen=True, eq=False)
class LabelSet:
    """One class code for each item, with -1 where the set has no label.

    Attributes:
        source: For synthetic labels, what they were flipped from.
        votes: The annotation behind each label, where each is one person's.
    """

    dataset: Dataset
    name: str
    labels: np.ndarray
    notes: tuple[str, ...] = ()
    requested_rate: float | None = None
    source: Truth | None = None
    votes: np.ndarray | None = None

    @cached_property
    def measured(self) -> Truth:
        return truth.exact(GOLD, self.dataset.gold, self.labels, len(self.dataset.classes))

    @cached_property
    def estimated(self) -> Truth | None:
        """What stands in for gold where there is too little of it."""
        if truth.gold_suffices(self.dataset) or self.name == GOLD:
            return None
        if self.source:
            classes = len(self.dataset.classes)
            return truth.exact(self.source.name, self.source.labels, self.labels, classes)
        return truth.estimate(self.dataset, self.labels, self.votes)

    @property
    def truth(self) -> Truth:
        return self.estimated or self.measured
