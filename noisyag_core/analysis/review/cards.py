"""A review as its page sees it: the next card, the progress so far, and the corrected labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.estimate import Estimate, estimate_of
from noisyag_core.analysis.review import handouts
from noisyag_core.analysis.suspects import Suspects, rank
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.labels import checks, ledger
from noisyag_core.labels.as_drawn import as_drawn
from noisyag_core.labels.checks import Checks, read_checks, rows_of
from noisyag_core.labels.label_sets import label_set, reviewed_name, unreviewed_name
from noisyag_core.labels.ledger import Batch, Check, Request
from noisyag_core.labels.types import LabelSet
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import ends
from noisyag_core.stats.selection import Goal
from noisyag_core.workspace import storage

BATCH = 6
"""Cards are chosen this many at a time, each time by the latest ranking."""
_POINTS = 25


@dataclass(frozen=True)
class Card:
    """One item, as a reviewer sees it. One that measures or confirms has only its texts.

    Attributes:
        batch: The id that its answer will have. So a key press that fires twice is stored once.
        texts: Each of the item's texts, by its name.
        choices: The likeliest classes, to offer on keys. They stand in their own order.
        votes: Who gave each class, where several annotators labelled the item.
    """

    request: Request
    handout: str
    reviewer: str
    batch: str
    texts: dict[str, str]
    choices: list[int]
    label: int | None = None
    suggested: int | None = None
    error_prob: float | None = None
    reason: str = ""
    votes: dict[str, list[str]] | None = None


def next_card(
    given: LabelSet,
    ranking: Suspects | None,
    goal: Goal,
    reviewer: str = "",
    skipped: bool = False,
    among: np.ndarray | None = None,
    contested: np.ndarray | None = None,
) -> Card | None:
    """A reviewer's next card, which a reload cannot change. Without a ranking, it measures.

    Args:
        skipped: Go back to the skipped items, the longest skipped first.
        among: Go through only these rows. They were picked for a reason, so they measure nothing.
        contested: As for `hand_out`.
    """
    review = read_checks(given.dataset)
    reviewer = review.ledger.spelled(reviewer)
    if skipped:
        found = _longest_skipped(given, review)
    elif among is not None:
        rows = among[
            (handouts.unchecked(given, review) & ~handouts.is_out(review, reviewer))[among]
        ]
        found = ("", checks.targeted(given.dataset, rows[0], given.labels)) if len(rows) else None
    elif not (found := _waiting(given, review, goal, reviewer)):
        count = BATCH if ranking else 1
        made = handouts.hand_out(
            given, ranking, goal, count, place="page", reviewer=reviewer, contested=contested
        )
        found = (made.id, made.requests[0]) if made else None
    return _card(given, ranking, review, reviewer, *found) if found else None


def _waiting(
    given: LabelSet, review: Checks, goal: Goal, reviewer: str
) -> tuple[str, Request] | None:
    for name, requests in review.ledger.out.items():
        made = review.ledger.hand_outs[name]
        if (made.place, made.reviewer, made.labels, made.goal) == (
            "page",
            reviewer,
            given.name,
            goal,
        ):
            rows = rows_of(given.dataset, (each.key for each in requests))
            for request, row in zip(requests, rows, strict=True):
                if row != NONE and given.labels[row] != NONE:
                    return name, request
    return None


def _longest_skipped(given: LabelSet, review: Checks) -> tuple[str, Request] | None:
    rows = review.skipped[given.labels[review.skipped] != NONE]
    if not len(rows):
        return None
    keys, last = (
        checks.item_keys(given.dataset),
        {c.answer.key: n for n, c in enumerate(review.log)},
    )
    row = min(rows, key=lambda row: last.get(keys[row], NONE))
    asked = ((made.id, each) for made in review.ledger.hand_outs.values() for each in made.requests)
    unasked = "", checks.targeted(given.dataset, row, given.labels)
    return next((each for each in asked if each[1].key == keys[row]), unasked)


def _card(
    given: LabelSet,
    ranking: Suspects | None,
    review: Checks,
    reviewer: str,
    handout: str,
    request: Request,
) -> Card:
    dataset, row = given.dataset, int(rows_of(given.dataset, [request.key])[0])
    batches = (each for each in review.ledger.events if isinstance(each, Batch))
    attempt = sum(each.key == request.key for batch in batches for each in batch.answers)
    batch = f"card-{storage.fingerprint(request.key, reviewer, attempt)[:12]}"
    texts = dataset.shown(np.array([row])).iloc[0].drop("item").to_dict()
    sizes = np.bincount(given.labels[given.labels != NONE], minlength=len(dataset.classes))
    is_ranked = ranking is not None and ranking.score_is != "none"
    choices = _nine(ranking.pred_probs[row] if ranking and is_ranked else sizes)
    card = Card(request, handout, reviewer, batch, texts, choices)
    if handouts.is_blind(request):
        return card
    label, own = int(given.labels[row]), dataset.annotations[dataset.votes().rows == row]
    votes = {
        dataset.classes[code]: [dataset.annotators[each] for each in who]
        for code, who in own.groupby("label")["annotator"]
    }
    card = replace(card, label=label, votes=votes if len(own) > 1 else None)
    if not (ranking and is_ranked):
        return card
    return replace(
        card,
        suggested=int(ranking.suggested_codes[row]),
        error_prob=float(1 - ranking.pred_probs[row, label]) if ranking.calibrated else None,
        reason=ranking.reason(row),
    )


def answer_card(dataset: Dataset, card: Card, classes: list[str] | None) -> None:
    """Store the classes that fit, or a skip. Only the first answer to one card counts."""
    text = dataset.items["text"].iloc[rows_of(dataset, [card.request.key])[0]]
    answers = (checks.answer_to(card.request, text, classes, card.handout),)
    made: dict[str, Any] = {"id": card.batch, "reviewer": card.reviewer, "version": dataset.version}
    ledger.append(dataset, Batch(**made, source="card", answers=answers))


def last_answer(dataset: Dataset, reviewer: str, in_this_tab: set[str]) -> Check | None:
    """What Undo takes back: the latest card under this name, or with no name, in this tab."""
    record = ledger.read_ledger(dataset)
    name = record.spelled(reviewer)
    cards = (each for each in reversed(record.log) if each.batch.source == "card")
    own = (each for each in cards if each.batch.reviewer == name)
    return next((each for each in own if name or each.batch.id in in_this_tab), None)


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
    def _corrections(self) -> np.ndarray:
        """Marks the labels that the checks found wrong, as they met them."""
        review = self.estimate.review
        drawn = as_drawn(self.estimate.label_set)
        return drawn.errors(drawn.met, review.decided)

    @property
    def finding(self) -> str:
        return messages.review.progress(
            checked=self.estimate.review.applying,
            changed=int(self._corrections.sum()),
            left=self.left.noise_rate if self.left.is_measured else None,
        )

    def history(self) -> pd.DataFrame:
        """By the number of `checks`: the `errors` found, and the rate with its interval."""
        found, review = self.estimate, self.estimate.review
        rows = rows_of(review.dataset, (each.key for each in review.turns))
        errors, done = (
            np.cumsum(marks[rows] & (rows != NONE)) for marks in (self._corrections, review.seen)
        )
        turns, points = int(np.searchsorted(done, done.max(initial=0), "left") + done.any()), []
        for count in np.unique(np.linspace(1, turns, min(turns, _POINTS)).astype(int)):
            point = {"checks": done[count - 1], "errors": errors[count - 1]}
            if rate := found.rate_before(len(rows) - count if count < turns else 0):
                point |= zip(("value", "low", "high"), ends(rate, vague=False), strict=True)
            points.append(point)
        columns = ["checks", "errors", "value", "low", "high"]
        return pd.DataFrame(points, columns=columns, dtype=float)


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
    """The items' own table, with the labels that the file's gold and the review have corrected.

    Args:
        dataset: A dataset, or its name.
        labels: The label set that was reviewed.

    Returns:
        `item`, `text`, the corrected `label`, the `original` one, and `checked`, which is 0 or 1.
        Then come any `answer` that is not one class, any `gold`, and the file's other columns.

    Example:
        >>> noisyag.corrected_labels("demo", "med").columns.tolist()[:6]
        ['item', 'text', 'label', 'original', 'checked', 'gold']
    """
    dataset = load_dataset(dataset)
    review, original = read_checks(dataset), label_set(dataset, unreviewed_name(labels)).labels
    corrected = review.applied_to(original)
    corrected = np.where(~review.answered & (dataset.gold != NONE), dataset.gold, corrected)
    table = dataset.shown().assign(
        label=dataset.class_names(corrected),
        original=dataset.class_names(original),
        checked=review.answered.astype(int),
    )
    if apart := [*review.ambiguous, *review.out_of_scope]:
        table["answer"] = pd.Series({row: review.written(row) for row in apart}, dtype="str")
    if (dataset.gold != NONE).any():
        table["gold"] = dataset.class_names(dataset.gold)
    for name, cells in _own_columns(dataset).items():
        table[f"{name} (file)" if name in table else name] = cells
    return table


def _own_columns(dataset: Dataset) -> dict[str, pd.Series]:
    """The file's columns that describe an item, and its ids under their own name."""
    ids = [name for name, role in dataset.columns.items() if role == "item" and name != "item"]
    own = {ids[0]: dataset.items["item"]} if len(ids) == 1 else {}
    return own | dict(dataset.slices.items())
