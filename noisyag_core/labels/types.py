"""A label set as it is asked for, and as it comes out."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.beside_people import about
from noisyag_core.labels.truth import GOLD, Truth, knowledge, truth_of
from noisyag_core.stats.knowledge import Knowledge, Pooling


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

    @property
    def parts(self) -> list["Spec"]:
        """This label set, and each one that it is made from."""
        return [self, *(self.source.parts if self.source else ())]

    def contains(self, kind: str) -> bool:
        return any(part.kind == kind for part in self.parts)


class Draw(NamedTuple):
    """Which of a label set's forms is wanted.

    Attributes:
        number: Another number gives independent flips of the same synthetic noise.
        hidden: Rows whose checks the labels must not learn from, because they test a model.
    """

    seed: int = 0
    number: int = 0
    hidden: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class LabelSet:
    """One class code for each item, with -1 where the set has no label.

    Attributes:
        blind: Where checks shaped the labels, each as it would be without its own item's check.
        source: For synthetic labels, what they were flipped from.
        votes: The annotation behind each label, where each is one person's.
    """

    dataset: Dataset
    name: str
    labels: np.ndarray
    notes: tuple[str, ...] = ()
    blind: np.ndarray | None = None
    pooled: Pooling = "no"
    requested_rate: float | None = None
    source: Truth | None = None
    votes: np.ndarray | None = None

    @cached_property
    def measured(self) -> Truth:
        return Truth.of(GOLD, self.dataset.gold, self.labels, len(self.dataset.classes))

    @property
    def estimated(self) -> Truth | None:
        """What stands in for gold where there is too little. For synthetic labels, their source."""
        if self.name == GOLD:
            return None
        if self.source:
            flips = Truth.of(
                self.source.name, self.source.labels, self.labels, len(self.dataset.classes)
            )
            return None if flips.name == GOLD else flips
        known = knowledge(self.dataset, None, self.pooled)
        return truth_by(about(self.name, self.dataset, known), self)

    @property
    def truth(self) -> Truth:
        return self.estimated or self.measured


@lru_cache(maxsize=8)
def truth_by(known: Knowledge, given: LabelSet) -> Truth | None:
    return truth_of(known, given.labels, given.blind, len(given.dataset.classes))
