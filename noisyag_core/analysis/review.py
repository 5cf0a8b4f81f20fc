"""The review queue: what to show next, and how much noise is left."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisyag_core.analysis.suspects import Suspects, find_suspects
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.decisions import Review, Source, read_review
from noisyag_core.labels.label_sets import reviewed_name, unreviewed_name
from noisyag_core.stats.counts import NONE, wilson
from noisyag_core.wording import counted, percent

EVERY = 4
"""One item in this many is picked at random."""
FEWEST_AUDITED = 10


@dataclass(frozen=True)
class Card:
    """One item, as the reviewer sees it. `choices` are the classes to offer, with their chances."""

    row: int
    item: str
    text: str
    label: int
    suggested: int
    score: float
    choices: dict[int, float]
    source: Source
    reason: str
    votes: str


@dataclass(frozen=True)
class Queue:
    suspects: Suspects
    review: Review

    @property
    def labels(self) -> np.ndarray:
        return self.suspects.label_set.labels

    @property
    def corrected_name(self) -> str:
        return reviewed_name(self.suspects.label_set.name)

    @property
    def _unseen(self) -> np.ndarray:
        """Marks the places in the ranking that no decision has touched."""
        return ~self.review.seen[self.suspects.rows[self.suspects.ranking]]

    def next(self) -> Card | None:
        found, review = self.suspects, self.review
        waiting = found.ranking[self._unseen]
        if not len(waiting):
            return None
        if len(review.decisions) % EVERY < EVERY - 1:
            return self._card(waiting[0], "suspect")
        row = review.order[((self.labels != NONE) & ~review.seen)[review.order]][0]
        return self._card(int(np.searchsorted(found.rows, row)), "random")

    def _card(self, place: int, source: Source) -> Card:
        found, dataset = self.suspects, self.review.dataset
        row, chances = int(found.rows[place]), found.chances[place]
        likeliest = np.sort(np.argsort(-chances, kind="stable")[:9])
        reason = found.reason(place)
        if source == "random":
            reason = f"Picked at random, to measure the noise that is left. {reason}"
        own = dataset.annotations[dataset.annotations["row"] == row]
        votes = [
            f"{dataset.classes[label]}: {', '.join(dataset.annotators[a] for a in who)}"
            for label, who in own.groupby("label")["annotator"]
        ]
        return Card(
            row=row,
            item=dataset.items["item"].iloc[row],
            text=dataset.items["text"].iloc[row],
            label=int(found.labels[place]),
            suggested=int(chances.argmax()),
            score=float(found.scores[place]),
            choices={int(code): float(chances[code]) for code in likeliest},
            source=source,
            reason=reason,
            votes=" · ".join(votes),
        )

    @property
    def changed(self) -> np.ndarray:
        checked = self.review.checked
        return (checked != NONE) & (self.labels != NONE) & (checked != self.labels)

    def remaining(self) -> tuple[float, float, float] | None:
        """The share of labels that is still wrong, with its 95% interval.

        The random sample alone estimates the noise before the review. The corrections are known.
        """
        labelled = self.labels != NONE
        audited = self.review.audited[labelled[self.review.audited]]
        if len(audited) < FEWEST_AUDITED:
            return None
        wrong, count = self.changed[audited].sum(), np.array(len(audited))
        before = np.array([wrong / count, *wilson(wrong, count)])
        unchecked = (labelled & (self.review.checked == NONE)).sum() / labelled.sum()
        share, low, high = (before - self.changed.sum() / labelled.sum()).clip(0, unchecked)
        return share, low, high

    @property
    def finding(self) -> str:
        if not (checked := int((self.review.checked != NONE).sum())):
            return f"{self.suspects.finding} The most suspect come first."
        said = (
            f"You have checked {counted(checked, 'label')} and changed {int(self.changed.sum()):,}."
        )
        if remaining := self.remaining():
            share, low, high = (percent(value, 0) for value in remaining)
            return f"{said} About {share} of all are still wrong (95% interval {low} to {high})."
        return (
            f"{said} After {FEWEST_AUDITED} random picks, the noise that is left is estimated here."
        )

    def table(self) -> pd.DataFrame:
        """The corrected labels, with the items' own ids."""
        dataset, checked = self.review.dataset, self.review.checked
        corrected = self.review.applied_to(self.labels)
        table = dataset.items[["item", "text"]].assign(
            label=dataset.class_names(corrected),
            original=dataset.class_names(self.labels),
            checked=(checked != NONE).astype(int),
        )
        return table[corrected != NONE]

    def waiting(self) -> pd.DataFrame:
        table = self.suspects.table().drop(columns="trusted")
        return table[self._unseen]


def open_queue(dataset: Dataset, labels: str, features: str) -> Queue:
    """The queue of a label set. That of its corrected form is the same one."""
    original = unreviewed_name(labels)
    return Queue(find_suspects(dataset, original, features=features), read_review(dataset))
