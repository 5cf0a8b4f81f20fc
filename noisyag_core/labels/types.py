"""A label set as it is asked for, and as it comes out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.context import Context, context_of, per_context
from noisyag_core.labels.draws import Column, Snapshot
from noisyag_core.stats.counts import NONE, count_pairs

GOLD = "gold"
Pooling = Literal["no", "votes", "everything"]
"""What a label set was pooled from."""


@dataclass(frozen=True)
class Spec:
    """A label set's string, parsed. `ntm:med` has the kind `ntm` and the source `med`.

    Attributes:
        kind: A key of `label_sets.KINDS`.
        rate: The string's value, if it could be a noise rate.
        deviation: That of the items' flip rates, for `synth-idn`.
        strength, scaled_to: For `borderline`, a strength and a rate in place of its source's.
    """

    kind: str
    name: str
    source: "Spec | None" = None
    rate: str | None = None
    deviation: float = 0.02
    strength: float | None = None
    scaled_to: float | None = None

    @property
    def parts(self) -> list["Spec"]:
        """This label set, and each one that it is made from."""
        return [self, *(self.source.parts if self.source else ())]

    def contains(self, kind: str) -> bool:
        return any(part.kind == kind for part in self.parts)


class Variant(NamedTuple):
    """Which of a label set's forms is wanted.

    Attributes:
        number: Another number gives independent flips of the same synthetic noise.
        hidden: Rows whose checks the labels must not learn from, because they test a model.
    """

    seed: int = 0
    number: int = 0
    hidden: tuple[int, ...] = ()


@dataclass(frozen=True)
class Truth:
    """Gold, or what stands in for it, for one label set.

    Attributes:
        labels: The class of each item, where it is known or estimated.
        counts: Those classes by the set's labels.
    """

    name: str
    labels: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, name: str, true: np.ndarray, labels: np.ndarray, classes: int) -> "Truth":
        return cls(name, true, count_pairs(true, labels, classes))


@dataclass(frozen=True, eq=False)
class LabelSet:
    """One class code for each item, with -1 where the set has no label.

    Attributes:
        out_of_sample: Where checks shaped the labels, each without its own item's check, and
            without the bulk `edits`, whose ids follow.
        as_drawn: Returns the labels as they stood in a snapshot, for a set that can be made again.
        source: For synthetic labels, what they were flipped from.
        votes: The annotation behind each label, where each is one person's.
        simulated: Whether a program flipped them, or the labels that they come from.
    """

    dataset: Dataset
    name: str
    labels: np.ndarray
    notes: tuple[str, ...] = ()
    out_of_sample: np.ndarray | None = None
    pooled: Pooling = "no"
    requested_rate: float | None = None
    source: Truth | None = None
    votes: np.ndarray | None = None
    simulated: bool = False
    edits: tuple[str, ...] = ()
    as_drawn: Callable[[Snapshot], np.ndarray] | None = None

    @property
    def column(self) -> Column:
        """The labels with their past. A set that cannot be made again has always been as it is."""
        carried = self.without_own_checks, self.dataset
        return Column(self.labels, self.as_drawn or (lambda then: then.carried(*carried)))

    @property
    def without_own_checks(self) -> np.ndarray:
        """The `out_of_sample` labels, or the labels themselves if no check has shaped them."""
        return self.labels if self.out_of_sample is None else self.out_of_sample

    @property
    def is_of_votes(self) -> bool:
        """Whether the votes speak for these labels. They would give away simulated flips."""
        return not self.simulated and (self.pooled != "no" or self.votes is not None)

    @cached_property
    def measured(self) -> Truth:
        return Truth.of(GOLD, self.dataset.gold, self.labels, len(self.dataset.classes))

    @property
    def estimated(self) -> Truth | None:
        """The true classes by the checks, once those are enough, or a synthetic set's source."""
        if self.name == GOLD:
            return None
        if self.source:
            flips = Truth.of(
                self.source.name, self.source.labels, self.labels, len(self.dataset.classes)
            )
            return None if flips.name == GOLD else flips
        return _by_checks(context_of(self.dataset), self)

    @property
    def truth(self) -> Truth:
        """Gold where it measures the labels, or else the estimated classes, or else none."""
        if self.name == GOLD or context_of(self.dataset).basis == "gold":
            return self.measured
        unknown = np.full(len(self.labels), NONE)
        return self.estimated or Truth.of(GOLD, unknown, self.labels, len(self.dataset.classes))


@per_context
def _by_checks(context: Context, given: LabelSet) -> Truth | None:
    """Return a class for each labelled item, as many of each as the estimate expects."""
    found = context.measure(given.column) if context.basis == "checks" else None
    if not (found and (right := found.agreement()) and right.is_precise):
        return None
    true = np.full(len(given.labels), NONE)
    true[found.rows] = found.assigned()
    return Truth.of("checks", true, given.labels, len(given.dataset.classes))
