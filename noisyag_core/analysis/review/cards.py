"""A review as its page sees it: the next card, the progress so far, and the corrected labels."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from noisyag_core.analysis.estimate import Estimate, estimate_of
from noisyag_core.analysis.review import handouts
from noisyag_core.analysis.suspects import Suspects, rank
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.labels.checks import Checks, Request, read_checks, rows_of, targeted
from noisyag_core.labels.label_sets import label_set, reviewed_name, unreviewed_name
from noisyag_core.labels.types import LabelSet
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.selection import Goal
from noisyag_core.wording import counted, percent, spanned
from noisyag_core.workspace import storage

BATCH = 6
"""Cards are chosen this many at a time, each time by the latest ranking."""
_REMEMBERED = 200
_POINTS = 25


@dataclass(frozen=True)
class Card:
    """One item, as the reviewer sees it. A card that measures has no suggestion and no reasons.

    Attributes:
        choices: The classes to offer on keys.
    """

    request: Request
    text: str
    label: int
    choices: list[int]
    suggested: int | None = None
    chance: float | None = None
    reason: str = ""
    votes: str = ""


def next_card(
    given: LabelSet,
    ranking: Suspects | None,
    goal: Goal,
    skipped: bool = False,
    among: np.ndarray | None = None,
) -> Card | None:
    """The first unanswered card, which a reload cannot change. Without a ranking, it measures.

    Args:
        skipped: Go back to the skipped items, the longest skipped first.
        among: Go through only these rows. They were picked for a reason, so they measure nothing.
    """
    dataset, review = given.dataset, read_checks(given.dataset)
    if skipped:
        again = np.isin(review.rows, review.skipped) & (given.labels[review.rows] != NONE)
        latest = {c.key: (n, c) for n, c in enumerate(review.log) if again[n]}
        return _card(given, ranking, min(latest.values())[1]) if latest else None
    if among is not None:
        rows = among[handouts.unchecked(given, review)[among]]
        return _card(given, ranking, targeted(dataset, rows[0])) if len(rows) else None
    name = f"page-{storage.fingerprint(dataset.digest, given.name, goal)}"
    earlier, free = (
        handouts.read(handouts.folder(dataset) / f"{name}.json"),
        handouts.unchecked(given, review),
    )
    rows = rows_of(dataset, earlier)
    if not (
        waiting := [r for r, row in zip(earlier, rows, strict=True) if row != NONE and free[row]]
    ):
        waiting = handouts.choose(
            given, ranking, goal if ranking else "measure", BATCH if ranking else 1, 0
        )
        if not waiting:
            return None
        handouts.keep(dataset, name, [*earlier[-_REMEMBERED:], *waiting])
    return _card(given, ranking, waiting[0])


def _card(given: LabelSet, ranking: Suspects | None, request: Request) -> Card:
    dataset, row = given.dataset, int(rows_of(given.dataset, [request])[0])
    label = int(given.labels[row])
    sizes = np.bincount(given.labels[given.labels != NONE], minlength=len(dataset.classes))
    card = Card(request, dataset.items["text"].iloc[row], label, _nine(sizes))
    if ranking is None or request.how == "measure" or ranking.score_is == "none":
        return card
    place, own = (
        int(np.searchsorted(ranking.rows, row)),
        dataset.annotations[dataset.votes().rows == row],
    )
    votes = [
        f"{dataset.classes[code]}: {', '.join(dataset.annotators[a] for a in who)}"
        for code, who in own.groupby("label")["annotator"]
    ]
    return replace(
        card,
        choices=_nine(ranking.pred_probs[place]),
        suggested=int(ranking.suggested[place]),
        chance=float(1 - ranking.pred_probs[place, label]) if ranking.calibrated else None,
        reason=ranking.reason(place),
        votes=" · ".join(votes) * (len(own) > 1),
    )


def _nine(merits: np.ndarray) -> list[int]:
    return sorted(np.argsort(-merits, kind="stable")[:9].tolist())


@dataclass(frozen=True)
class Progress:
    """Where a review stands.

    Attributes:
        left: The estimate for the corrected labels.
    """

    estimate: Estimate
    left: Estimate

    @property
    def errors(self) -> int:
        return int(_corrections(self.estimate.label_set, self.estimate.review).sum())

    @property
    def finding(self) -> str:
        review, rate = self.estimate.review, self.left.noise_rate
        if not (checked := int((review.decided != NONE).sum())):
            return "No label has been checked in Review yet."
        said = f"Review has checked {counted(checked, 'label')} and changed {self.errors:,}."
        if not (rate and self.left.is_measured):
            return said
        within = f" (95% interval {spanned(rate)})" * bool(rate.half_width)
        return f"{said} That leaves {percent(rate.value)} wrong{within}."

    def history(self) -> pd.DataFrame:
        """By the number of `checks`: the `errors` found, and the rate with its interval."""
        found, review = self.estimate, self.estimate.review
        rows = rows_of(review.dataset, review.turns)
        errors = np.cumsum(_corrections(found.label_set, review)[rows] & (rows != NONE))
        points = []
        for count in np.unique(np.linspace(1, len(rows), min(len(rows), _POINTS)).astype(int)):
            point = {"checks": count, "errors": errors[count - 1]}
            if rate := found.rate_before(len(rows) - count):
                point |= vars(rate)
            points.append(point)
        return pd.DataFrame(
            points, columns=["checks", "errors", "value", "low", "high"], dtype=float
        )


def _corrections(given: LabelSet, review: Checks) -> np.ndarray:
    before = given.labels if given.blind is None else given.blind
    return (review.decided != NONE) & (given.labels != NONE) & (review.decided != before)


def progress_of(dataset: Dataset, labels: str, seed: int = 0) -> Progress:
    names = unreviewed_name(labels), reviewed_name(labels)
    return Progress(*(estimate_of(label_set(dataset, name, seed)) for name in names))


@dataclass(frozen=True)
class Learned:
    """What the checks so far have taught. It takes a while, and no card waits for it."""

    ranking: Suspects
    progress: Progress
    history: pd.DataFrame


def learn(dataset: Dataset, labels: str, features: str) -> Learned:
    progress = progress_of(dataset, labels)
    return Learned(rank(progress.estimate.label_set, features), progress, progress.history())


def corrected_labels(dataset: Dataset | str, labels: str) -> pd.DataFrame:
    """A label set with the review's corrections, under the items' own ids.

    Args:
        dataset: A dataset, or its name.
        labels: The label set that was reviewed.

    Returns:
        `item`, `text`, the corrected `label`, the `original` one, and `checked`, which is 0 or 1.

    Example:
        >>> noisyag.corrected_labels("demo", "med").columns.tolist()
        ['item', 'text', 'label', 'original', 'checked']
    """
    dataset = load_dataset(dataset)
    review, original = read_checks(dataset), label_set(dataset, unreviewed_name(labels)).labels
    corrected = review.applied_to(original)
    table = dataset.items[["item", "text"]].assign(
        label=dataset.class_names(corrected),
        original=dataset.class_names(original),
        checked=(review.decided != NONE).astype(int),
    )
    return table[corrected != NONE]
