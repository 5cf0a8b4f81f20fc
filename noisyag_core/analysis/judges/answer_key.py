"""What models are scored against: checks, or else the people's majority."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import gold_warning
from noisyag_core.labels import voting
from noisyag_core.labels.context import context_of
from noisyag_core.notes import Note
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval, Sample, Superpopulation
from noisyag_core.wording import counted

Against = Literal["checks", "people"]


@dataclass(frozen=True, eq=False)
class AnswerKey:
    """The classes that count as right.

    Attributes:
        title: What they are, to follow "against" in a sentence.
        sample: The items whose class is known, which estimate any share over the rest.
    """

    basis: Against
    title: str
    sample: Sample | Superpopulation
    notes: tuple[str, ...] = ()

    @property
    def known(self) -> np.ndarray:
        return self.sample.known

    def accuracy(self, labels: np.ndarray) -> Interval | None:
        rows = np.flatnonzero(labels != NONE)
        return self.sample.agreement(rows, labels[rows])


def from_checks(dataset: Dataset) -> AnswerKey | None:
    """The sample behind the one estimate, where that rests on gold or on random checks."""
    context = context_of(dataset)
    if (sample := context.sample()) is None:
        return None
    count, notes = int((sample.known != NONE).sum()), gold_warning(dataset)
    if context.basis == "gold":
        title = f"gold on {counted(count, 'item')}"
        return AnswerKey("checks", title, Superpopulation(dataset.gold), notes)
    return AnswerKey(
        "checks", counted(count, "check"), sample, (Note("estimate.by_checks"), *notes)
    )


def from_people(dataset: Dataset, seed: int) -> AnswerKey | None:
    people = dataset.votes().subset(voting.by_people(dataset))
    if not (count := int(np.count_nonzero(people.per_item))):
        return None
    known = np.where(people.per_item > 0, voting.majority(dataset, seed), NONE)
    kind = "labels" if not people.overlap else "median" if dataset.ordered else "majority"
    notes = [
        "These scores are plain agreement with the people, so the people's own errors count "
        "against a model. Random checks would measure accuracy."
    ]
    if np.count_nonzero(dataset.votes().per_item) > count:
        notes.append("The items that people labelled are taken to be a random sample.")
    title = f"the people's {kind} on {counted(count, 'item')}"
    return AnswerKey("people", title, Superpopulation(known), tuple(notes))
