"""Handing out items to check, and remembering how each was chosen until its answer comes."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from noisyag_core.analysis.suspects import Suspects, rank
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import Features
from noisyag_core.errors import InputError
from noisyag_core.labels import sampling
from noisyag_core.labels.chances import review_features
from noisyag_core.labels.checks import Checks, Request, read_checks, rows_of, targeted
from noisyag_core.labels.label_sets import label_set, unreviewed_name
from noisyag_core.labels.types import LabelSet
from noisyag_core.stats import selection
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.selection import GOALS, Goal
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import storage


def unchecked(given: LabelSet, review: Checks) -> np.ndarray:
    """Marks the items that a review may still ask about. With complete gold, it is practice."""
    has_gold = (given.dataset.gold != NONE) & (not sampling.gold_is_complete(given.dataset))
    return (given.labels != NONE) & ~review.seen & ~has_gold


def choose(
    given: LabelSet, ranking: Suspects | None, goal: Goal, count: int, seed: int
) -> list[Request]:
    """The next items. Any earlier `ranking` will do, and without one the draws are uniform."""
    dataset, review = given.dataset, read_checks(given.dataset)
    free, labelled = unchecked(given, review), given.labels != NONE
    if not free.any():
        return []
    chances, priority = np.full((len(dataset), 2), 0.5), np.zeros(len(dataset))
    if ranking:
        chances = np.zeros((len(dataset), len(dataset.classes)))
        chances[ranking.rows] = ranking.sampling_probs
        priority[ranking.rows] = (
            selection.doubt_for_training(ranking.pred_probs) if goal == "train" else ranking.scores
        )
    frames = selection.frames_to_draw_from(labelled, sampling.design_of(review).density)
    luck = dataset.stream(seed, "checks", len(review.log)).random(len(dataset))
    goals = selection.turns(goal, count, len(review.turns))
    picks = selection.choose(chances, priority, free, frames, goals, luck)

    with storage.workspace_lock():
        store.check_current(dataset)
        used = {pick.frame for pick in picks} - {None}
        names = {n: sampling.keep_frame(dataset, f) for n, (f, _) in enumerate(frames) if n in used}
    draws, now, requests = sum(bool(each.chance) for each in review.turns), time.time_ns(), []
    for turn, pick in enumerate(picks, now):
        fields: dict[str, object] = {
            "how": pick.goal,
            "turn": turn,
            "features": ranking and ranking.features,
        }
        if pick.frame is not None:
            fields |= {"chance": pick.chance, "worth": pick.worth, "frame": names[pick.frame]}
            fields["test"], draws = draws % 2 == 0, draws + 1
        requests.append(targeted(dataset, pick.row).model_copy(update=fields))
    return requests


def folder(dataset: Dataset) -> Path:
    return store.review_log(dataset).with_name("handed-out")


def keep(dataset: Dataset, name: str, requests: list[Request]) -> None:
    content = {"requests": [each.model_dump(exclude_defaults=True) for each in requests]}
    with storage.workspace_lock():
        store.check_current(dataset)
        storage.write_json(folder(dataset) / f"{name}.json", content)


def read(path: Path) -> list[Request]:
    """One that is missing or damaged is empty, and answers to it then count as targeted."""
    with suppress(storage.DamagedError), storage.reading(path):
        return [Request(**each) for each in storage.read_json(path)["requests"]]
    return []


def files_handed_out(dataset: Dataset) -> list[list[Request]]:
    """The newest first."""
    return [read(path) for path in sorted(folder(dataset).glob("file-*.json"), reverse=True)]


def next_checks(
    dataset: Dataset | str,
    labels: str,
    count: int,
    *,
    goal: Goal = "mixed",
    features: Features | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Choose unchecked items for someone to check, and remember how each was chosen.

    Args:
        dataset: A dataset, or its name.
        labels: The label set to check.
        count: How many items. Fewer come back only if fewer are unchecked.
        goal: `measure` the error rate, `fix` the most errors, `train` a model, or a `mixed` of the
            first two.
        features: Those of the ranking. By default the review's, which are `tfidf` at first.

    Returns:
        `item`, `text`, `label`, `suggested` and an empty `checked`. Fill that in, from the top, and
        give the table to `add_checks`. An item that measures has no suggestion, so as not to nudge.

    Example:
        >>> noisyag.next_checks("demo", "med", 4).columns.tolist()
        ['item', 'text', 'label', 'suggested', 'checked']
    """
    dataset = store.load_dataset(dataset)
    if goal not in GOALS:
        raise InputError(f"There is no goal {quoted(goal)}. Use one of {listed(GOALS)}.")
    if count < 1:
        raise InputError(f"Cannot hand out {count} items. Ask for one or more.")
    given = label_set(dataset, unreviewed_name(labels))
    ranking = rank(given, review_features(dataset, features))
    if not (requests := choose(given, ranking, goal, count, seed)):
        raise InputError(f"Every item of {quoted(given.name)} is checked or skipped already.")
    keep(dataset, f"file-{requests[0].turn}", requests)
    table = ranking.rows_at(np.searchsorted(ranking.rows, rows_of(dataset, requests)))
    suggested = table["suggested"].where([each.how != "measure" for each in requests])
    return table[["item", "text", "label"]].assign(suggested=suggested, checked=None)
