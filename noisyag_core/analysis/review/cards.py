"""A review as its page sees it: the next card, and the progress so far."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.estimate import Estimate, estimate_of
from noisyag_core.analysis.review import handouts
from noisyag_core.analysis.review.export import Export, exports_of
from noisyag_core.analysis.suspects import Suspects, rank
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import checks, ledger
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
        seat: Stands for the browser of a reviewer who gave no name.
        batch: The id that its answer will have. So a key press that fires twice is stored once.
        texts: Each of the item's texts, by its name.
        choices: The likeliest classes, to offer on keys. They stand in their own order.
        votes: Who gave each class, where several annotators labelled the item.
    """

    request: Request
    handout: str
    reviewer: str
    seat: str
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
    seat: str = "",
) -> Card | None:
    """Return a reviewer's next card, which a reload cannot change. Without a ranking, it measures.

    Args:
        skipped: Go back to the skipped items, the longest skipped first.
        among: Go through only these rows. They were picked for a reason, so they measure nothing.
        contested: As for `hand_out`.
        seat: Keeps the cards of one reviewer with no name from the next.
    """
    review = read_checks(given.dataset)
    reviewer = review.ledger.spelled(reviewer)
    if skipped:
        found = _longest_skipped(given, review)
    elif among is not None:
        is_free = ~review.seen & ~handouts.is_out(review, reviewer, seat)
        rows = among[((given.labels != NONE) & is_free)[among]]
        found = ("", checks.targeted(given.dataset, rows[0], given.labels)) if len(rows) else None
    elif not (found := _waiting(given, review, goal, reviewer, seat)):
        count = BATCH if ranking else 1
        made = handouts.hand_out(
            given,
            ranking,
            goal,
            count,
            place="page",
            reviewer=reviewer,
            seat=seat,
            contested=contested,
        )
        found = (made.id, made.requests[0]) if made else None
    return _card(given, ranking, review, reviewer, seat, *found) if found else None


def _waiting(
    given: LabelSet, review: Checks, goal: Goal, reviewer: str, seat: str
) -> tuple[str, Request] | None:
    """Return the hand-out and the request of the first card that this reviewer holds already."""
    wanted = "page", reviewer, seat, given.name, goal
    for name, requests in review.ledger.out.items():
        made = review.ledger.hand_outs[name]
        if (made.place, made.reviewer, made.seat, made.labels, made.goal) == wanted:
            rows = rows_of(given.dataset, (each.key for each in requests))
            for request, row in zip(requests, rows, strict=True):
                if row != NONE and given.labels[row] != NONE:
                    return name, request
    return None


def _longest_skipped(given: LabelSet, review: Checks) -> tuple[str, Request] | None:
    """Return the hand-out and the request of the item that was skipped longest ago."""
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
    seat: str,
    handout: str,
    request: Request,
) -> Card:
    dataset, row = given.dataset, int(rows_of(given.dataset, [request.key])[0])
    batches = (each for each in review.ledger.events if isinstance(each, Batch))
    attempt = sum(each.key == request.key for batch in batches for each in batch.answers)
    batch = f"card-{storage.fingerprint(request.key, reviewer, seat, attempt)[:12]}"
    texts = dataset.shown(np.array([row])).iloc[0].drop("item").to_dict()
    sizes = np.bincount(given.labels[given.labels != NONE], minlength=len(dataset.classes))
    is_ranked = ranking is not None and ranking.score_is != "none"
    choices = _top_nine(ranking.pred_probs[row] if ranking and is_ranked else sizes)
    card = Card(request, handout, reviewer, seat, batch, texts, choices)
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
    batch = Batch(
        id=card.batch,
        reviewer=card.reviewer,
        seat=card.seat,
        version=dataset.version,
        source="card",
        answers=answers,
    )
    ledger.append(dataset, batch)


def last_answer(dataset: Dataset, reviewer: str, seat: str) -> Check | None:
    """Return what Undo takes back: the latest card under this name, or with none, at this seat."""
    record = ledger.read_ledger(dataset)
    who = record.spelled(reviewer), seat
    cards = (each for each in reversed(record.log) if each.batch.source == "card")
    return next((each for each in cards if (each.batch.reviewer, each.batch.seat) == who), None)


def _top_nine(merits: np.ndarray) -> list[int]:
    """Return the nine classes of the highest merit, one for each digit key, in their own order."""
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
    def finding(self) -> str:
        return messages.review.progress(
            checked=self.estimate.review.applying,
            changed=int(self.estimate.errors_found.sum()),
            left=self.left.noise_rate if self.left.is_measured else None,
        )

    def history(self) -> pd.DataFrame:
        """Return by the number of `checks` the `errors` found, and the rate with its interval."""
        found, review = self.estimate, self.estimate.review
        rows = rows_of(review.dataset, (each.key for each in review.selections))
        errors, done = (
            np.cumsum(marks[rows] & (rows != NONE))
            for marks in (self.estimate.errors_found, review.seen)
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
    """What the checks so far have taught. It takes a while, and no card waits for it.

    Attributes:
        exports: The corrected labels that are on offer, each with its finding.
    """

    ranking: Suspects
    progress: Progress
    history: pd.DataFrame
    exports: dict[Export, str]


def learn(dataset: Dataset, labels: str, features: str) -> Learned:
    """Rank the labels and estimate their error rate anew, from all checks so far."""
    progress = progress_of(dataset, labels)
    ranking = rank(progress.estimate.label_set, features)
    has_answers = ledger.read_ledger(dataset).batches
    exports = {each: each.finding for each in exports_of(dataset, labels)} if has_answers else {}
    return Learned(ranking, progress, progress.history(), exports)
