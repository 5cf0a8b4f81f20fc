"""Choosing items to check, and giving each to one reviewer."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.suspects import Suspects, rank
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import Features
from noisyag_core.errors import InputError
from noisyag_core.labels import checks, ledger, sampling
from noisyag_core.labels.checks import Checks, read_checks
from noisyag_core.labels.context import review_features
from noisyag_core.labels.draws import draws_of
from noisyag_core.labels.label_sets import label_set, reviewed_name, unreviewed_name
from noisyag_core.labels.ledger import Check, Draw, HandOut, Request
from noisyag_core.labels.types import LabelSet
from noisyag_core.labels.voting import models_differ
from noisyag_core.stats import selection
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.selection import GOALS, Goal
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import storage

CONFIRM_ONE_IN = 10
"""Of the answers that agree with the label, one in this many gets a second look."""
_CARDS_KEPT = 3600
"""For this many seconds, the cards that were chosen for one reviewer are kept from the others."""
_ANSWERS_BETWEEN = 12
"""A card comes back to its own reviewer only after this many other answers."""
_RECENT_EVENTS = 20
"""A reviewer is alone if nobody else has a part in this many of the latest events."""


def unchecked(given: LabelSet, review: Checks) -> np.ndarray:
    """Marks the items that a review may still ask about. With complete gold, it is practice."""
    has_gold = (given.dataset.gold != NONE) & (not sampling.gold_is_complete(given.dataset))
    return (given.labels != NONE) & ~review.seen & ~has_gold


def is_out(review: Checks, but_cards_of: str | None = None, seat: str = "") -> np.ndarray:
    """Mark the items that are out with some reviewer.

    Args:
        but_cards_of, seat: The name and the seat of a reviewer whose own cards do not count.
    """
    made = map(review.ledger.hand_outs.__getitem__, review.ledger.out)
    held = (e.id for e in made if e.place != "page" or (e.reviewer, e.seat) != (but_cards_of, seat))
    keys = (each.key for name in held for each in review.ledger.out[name])
    return np.isin(np.arange(len(review.dataset)), checks.rows_of(review.dataset, keys))


def wanting_a_second_look(review: Checks) -> list[int]:
    """Return the rows of the disputed labels and the open conflicts, then a tenth of the others.

    An item's key decides whether it is in that tenth, so asking again brings no other tenth.
    """
    disputed, sampled = [*review.overruled], []
    for row, verdict in review.verdicts.items():
        if verdict.conflict or (
            verdict.is_one_look and verdict.label_when_asked not in verdict.classes
        ):
            disputed.append(row)
        elif verdict.is_one_look and verdict.voices[0][0].answer.key % CONFIRM_ONE_IN == 0:
            sampled.append(row)
    return disputed + sampled


def _to_confirm(review: Checks, reviewer: str) -> list[int]:
    """Return the rows that want a second look, and that this reviewer has not seen."""
    own = (c for c in review.log if c.batch.reviewer == reviewer)
    return _without(
        review, wanting_a_second_look(review), (c for c in own if reviewer or _again(c))
    )


def _to_deal_again(review: Checks, reviewer: str, may_wait: bool) -> list[int]:
    """Return the rows where one look contradicts the label, for the default review to deal again.

    They go to another reviewer if there is one, and else to the same one a little later.
    """
    rows = [
        r
        for r, v in review.verdicts.items()
        if v.is_one_look and v.label_when_asked not in v.classes
    ]
    has_company = any(
        e.reviewer not in (reviewer, "") for e in review.ledger.events[-_RECENT_EVENTS:]
    )
    barred = [c for c in review.log if _again(c) or (has_company and c.batch.reviewer == reviewer)]
    if may_wait:
        barred += [c for c in review.log[-_ANSWERS_BETWEEN:] if c.batch.source == "card"]
    return _without(review, rows + review.overruled, barred)


def _again(check: Check) -> bool:
    return check.how == "confirm"


def _without(review: Checks, rows: list[int], barred: Iterable[Check]) -> list[int]:
    """Leave out of the rows those that are out with someone, and those of the `barred` checks."""
    taken = is_out(review) | checks.item_keys(review.dataset).isin([c.answer.key for c in barred])
    return [row for row in rows if not taken[row]]


def _second_looks(given: LabelSet, rows: list[int], rng: np.random.Generator) -> Iterator[Request]:
    """Yield requests for these rows, in an order that does not tell which are disputed."""
    for row in sorted(rows, key=rng.random(len(given.dataset)).__getitem__):
        request = checks.targeted(given.dataset, row, given.labels)
        yield request.model_copy(update={"how": "confirm"})


def _mixed_in(first: Iterable[Request], second: Iterable[Request]) -> Iterator[Request]:
    """Yield the first looks, with a second look after each draw for as long as there are any."""
    second = iter(second)
    for request in first:
        yield request
        yield from islice(second, request.draw is not None)
    yield from second


def _first_looks(
    given: LabelSet,
    review: Checks,
    ranking: Suspects | None,
    goals: list[Goal],
    rng: np.random.Generator,
    contested: np.ndarray | None,
) -> Iterator[Request]:
    """Any earlier `ranking` will do, and without one the draws are uniform."""
    dataset, free = given.dataset, unchecked(given, review) & ~is_out(review)
    if not free.any():
        return
    weights, priority = np.ones(len(dataset)), np.zeros(len(dataset))
    if ranking:
        weights = selection.sampling_weights(ranking.model.out_of_sample, free)
        is_for_training = goals[0] == "train"
        priority = (
            selection.doubt_for_training(ranking.pred_probs) if is_for_training else ranking.scores
        )
    corrected = label_set(dataset, reviewed_name(given.name)) if review.ledger.edits else given
    density = draws_of(dataset).density(corrected.column)
    frames = selection.frames_to_draw_from(given.labels != NONE, density)
    if contested is not None:
        weights, done = np.where(contested, 1.0, weights), len(review.selections)
        frames = selection.frames_to_compare(given.labels != NONE, contested, len(goals), done)
    stored: dict[int, str] = {}
    for pick in selection.choose(weights, priority, free, frames, goals, rng):
        row, goal, frame, left, prob, least_prob = pick
        how: dict[str, object] = {"how": goal}
        if frame is not None:
            mask = frames[frame][0]
            if id(mask) not in stored:
                stored[id(mask)] = sampling.keep_frame(dataset, mask)
            size, name = int(mask.sum()), stored[id(mask)]
            how["draw"] = Draw(frame=name, size=size, left=left, prob=prob, least_prob=least_prob)
        elif ranking:
            how["suggested"] = dataset.classes[ranking.suggested_codes[row]]
        yield checks.targeted(dataset, row, given.labels).model_copy(update=how)


def hand_out(
    given: LabelSet,
    ranking: Suspects | None,
    goal: Goal,
    count: int,
    *,
    place: Literal["sheet", "page"],
    reviewer: str | None = None,
    seat: str = "",
    seed: int = 0,
    contested: np.ndarray | None = None,
) -> HandOut | None:
    """Choose up to `count` items that nobody else holds, and record them, if there are any.

    Args:
        goal: In a `mixed` review, second looks take the place of checks to fix.
        seat: Tells apart the reviewers who gave no name.
        contested: To compare, marks the items on which the rivals differ. By default, those are the
            annotators that are marked as models.
    """
    dataset = given.dataset
    if goal != "compare":
        contested = None
    elif not (contested := models_differ(dataset) if contested is None else contested).any():
        raise InputError(
            f"Comparing needs two annotators of {quoted(dataset.name)} that are marked as models "
            "and differ."
        )
    with storage.workspace_lock():
        store.check_current(dataset)
        name = ledger.read_ledger(dataset).spelled(reviewer)
        _take_back_cards(dataset, name, seat)
        review = read_checks(dataset)
        rng = dataset.stream(seed, "checks", len(review.ledger.events))
        count, has_free = (
            min(count, len(dataset)),
            (unchecked(given, review) & ~is_out(review)).any(),
        )
        goals = selection.goals_in_order(
            goal if ranking else "measure", count, len(review.selections)
        )
        again: list[int] = []
        if goal == "confirm":
            goals, again = [], _to_confirm(review, name)[:count]
        elif goal == "mixed":
            again = _to_deal_again(review, name, has_free)[
                : goals.count("fix") if has_free else count
            ]
            for _ in again[: goals.count("fix")]:
                goals.remove("fix")
        first = _first_looks(given, review, ranking, goals, rng, contested) if goals else ()
        requests = tuple(_mixed_in(first, _second_looks(given, again, rng)))
        if not requests:
            return None
        made = HandOut(
            id=ledger.new_id(place),
            reviewer=name,
            seat=seat,
            version=dataset.version,
            digests=sampling.digests_of(dataset),
            labels=given.name,
            goal=goal,
            place=place,
            features=ranking.features if ranking else None,
            requests=requests,
        )
        ledger.append(dataset, made)
    return made


def _take_back_cards(dataset: Dataset, reviewer: str, seat: str) -> None:
    """Free the cards that this reviewer has turned from, and those that anyone has left lying."""
    record = ledger.read_ledger(dataset)
    for made in map(record.hand_outs.__getitem__, record.out):
        is_left = (made.reviewer, made.seat) == (
            reviewer,
            seat,
        ) or made.at < time.time() - _CARDS_KEPT
        if made.place == "page" and is_left:
            ledger.undo(dataset, made.id)


def sheet_of(dataset: Dataset, made: HandOut | None) -> pd.DataFrame:
    """A hand-out as a table to fill in. A row that measures or confirms shows no label."""
    requests = made.requests if made else ()
    rows = checks.rows_of(dataset, (each.key for each in requests))
    requests = tuple(each for each, row in zip(requests, rows, strict=True) if row != NONE)
    table = dataset.shown(rows[rows != NONE]).reset_index(drop=True)
    return table.assign(
        label=pd.array(
            [None if is_blind(each) else each.label_when_asked for each in requests], "str"
        ),
        suggested=pd.array([each.suggested for each in requests], "str"),
        checked=None,
        handout=made and made.id,
    )


def is_blind(request: Request) -> bool:
    """Whether the reviewer must answer without seeing the label, which would sway them."""
    return request.how in ("measure", "confirm")


def next_checks(
    dataset: Dataset | str,
    labels: str,
    count: int,
    *,
    goal: Goal = "mixed",
    reviewer: str | None = None,
    features: Features | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Hand out items for someone to check. Nobody else is given them until they are answered.

    Args:
        dataset: A dataset, or its name.
        labels: The label set to check.
        count: How many items. Fewer come back only if there are no more.
        goal: `measure` the error rate, `fix` the most errors, `train` a model, a `mixed` of the
            first two with a second look at each error found, `confirm` the answers that need a
            second look, or `compare` the annotators that are marked as models, where they differ.
        reviewer: Who is to check them.
        features: Those of the ranking. By default the review's, which are `tfidf` at first.

    Returns:
        `item`, `text`, `label`, `suggested`, an empty `checked` and the `handout`. Fill in
        `checked`, from the top, and give the table to `add_checks`. A row that measures or confirms
        has neither label nor suggestion, so as not to sway the reviewer.

    Example:
        >>> noisyag.next_checks("demo", "med", 4).columns.tolist()
        ['item', 'text', 'label', 'suggested', 'checked', 'handout']
    """
    dataset = store.load_dataset(dataset)
    if goal not in GOALS:
        raise InputError(f"There is no goal {quoted(goal)}. Use one of {listed(GOALS)}.")
    if count < 1:
        raise InputError(f"Cannot hand out {count} items. Ask for one or more.")
    given = label_set(dataset, unreviewed_name(labels))
    ranking = None if goal == "confirm" else rank(given, review_features(dataset, features))
    made = hand_out(given, ranking, goal, count, place="sheet", reviewer=reviewer, seed=seed)
    if not made and goal != "confirm":
        out = int(is_out(read_checks(dataset)).sum())
        raise InputError(messages.review.none_left(labels=given.name, out=out))
    return sheet_of(dataset, made)
