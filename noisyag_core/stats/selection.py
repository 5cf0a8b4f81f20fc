"""Which items to check next, for each goal of a review."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from noisyag_core.stats.counts import row_shares
from noisyag_core.stats.inference import draw_weight

Goal = Literal["mixed", "measure", "fix", "train"]
GOALS: tuple[Goal, ...] = get_args(Goal)
EVEN_SHARE = 0.25
"""This share of each draw's chance is spread evenly, in case the model is confidently wrong."""
_FEWEST_FOR_NEW = 20


class Pick(NamedTuple):
    """One item to check. A draw has its `chance` and `worth`, and says which frame it is from."""

    row: int
    goal: Goal
    chance: float | None = None
    worth: float | None = None
    frame: int | None = None


def choose(
    chances: np.ndarray,
    priority: np.ndarray,
    free: np.ndarray,
    frames: list[tuple[np.ndarray, int]],
    goals: list[Goal],
    luck: np.ndarray,
) -> list[Pick]:
    """One distinct item for each of the `goals`, while any is `free`.

    To measure, an item is drawn with a chance that grows with the doubt about its class. Otherwise
    the item of the highest `priority` is taken.

    Args:
        frames: Masks to draw from in turn, each with the number of draws that it is due.
        luck: A uniform number for each item.
    """
    doubt = np.sqrt((1 - (chances.astype(float) ** 2).sum(1)).clip(1e-9))
    weights = (1 - EVEN_SHARE) * doubt / doubt[free].mean() + EVEN_SHARE
    # The lowest exponential clock is a draw by weight, and so is each next lowest.
    drawing, taking = np.argsort(-np.log1p(-luck) / weights), np.lexsort((luck, -priority))
    free, due, picks = free.copy(), [draws for _, draws in frames], []
    for goal in goals[: free.sum()]:
        if goal == "measure":
            number = next(n for n, (f, _) in enumerate(frames) if due[n] and (f & free).any())
            frame, due[number] = frames[number][0], due[number] - 1
            left = frame & free
            row = drawing[left[drawing].argmax()]
            chance, worth = weights[row] / weights[left].sum(), draw_weight(left.sum(), frame.sum())
            picks.append(Pick(int(row), goal, float(chance), float(worth), number))
        else:
            picks.append(Pick(int(taking[free[taking].argmax()]), goal))
        free[picks[-1].row] = False
    return picks


def turns(goal: Goal, count: int, done: int) -> list[Goal]:
    """The goal of each next check. A mix takes turns to measure and to fix."""
    mix: tuple[Goal, Goal] = ("measure", "fix")
    return [mix[turn % 2] if goal == "mixed" else goal for turn in range(done, done + count)]


def frames_to_draw_from(labelled: np.ndarray, density: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """Items that earlier draws could not reach come first, until they have had their share."""
    whole, most = (labelled, int(labelled.sum())), density[labelled].max()
    behind = labelled & (density < 0.75 * most)
    if not behind.any():
        return [whole]
    due = int(np.ceil((most - density[behind]).sum()))
    return [(behind, max(due, _FEWEST_FOR_NEW - round(density[behind].sum()))), whole]


def doubt_for_training(chances: np.ndarray) -> np.ndarray:
    """Highest where the two likeliest classes are closest."""
    second, first = np.partition(chances, -2, axis=1)[:, -2:].T
    return second - first


DOUBT = 0.25
"""The weight of doubt about an item's class, beside the majority's expected gain."""


def worth(counts: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """A score for each item, which is highest where one more label helps most.

    The majority's gain alone looks just one label ahead, and sees nothing in an item whose lead no
    single vote can close. Doubt ranks those, and serves a consensus that weighs the votes.

    Args:
        counts: Items by classes, the votes so far.
        chances: Items by classes, the chance that each is the true class.
    """
    confusion = row_shares(chances.T @ counts + 1 / counts.shape[1])
    return majority_gain(counts, chances, confusion) + DOUBT * (1 - chances.max(1))


def majority_gain(counts: np.ndarray, chances: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """How much likelier the majority is to be right after one more vote. Ties fall at random.

    Args:
        confusion: True classes by labels, how the next annotator is expected to answer.
    """
    behind = counts.max(1, keepdims=True) - counts
    leads = behind == 0
    leaders = leads.sum(1, keepdims=True)
    # For each class that the vote may name: the chance that it does so and is right, and the
    # chance that it does so while one of the present leaders is right.
    vote_right, leader_right = chances * confusion.diagonal(), (chances * leads) @ confusion
    after = np.select(
        [leads, behind == 1],
        [vote_right, (leader_right + vote_right) / (leaders + 1)],
        leader_right / leaders,
    )
    return after.sum(1) - (chances * leads).sum(1) / leaders[:, 0]
