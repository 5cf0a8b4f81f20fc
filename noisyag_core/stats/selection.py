"""Which items to check next, for each goal of a review."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from noisyag_core.stats.counts import row_shares

Goal = Literal["mixed", "measure", "fix", "train", "confirm", "compare"]
GOALS: tuple[Goal, ...] = get_args(Goal)
EVEN_SHARE = 0.25
"""The share of each draw's probability that is spread evenly, as the model may be wrong."""
_TEMPERING = 0.4
_FEWEST_FOR_NEW = 20
ONE_ELSEWHERE = 6
"""To compare models, one draw in this many is from the items on which they agree."""


class Pick(NamedTuple):
    """One item to check.

    Attributes:
        frame: For a draw, which frame it is from. `left` of that frame's items were free.
        prob, least_prob: The selection probability of this item, and the lowest of any.
    """

    row: int
    goal: Goal
    frame: int | None = None
    left: int = 0
    prob: float = np.nan
    least_prob: float = np.nan


def sampling_weights(pred_probs: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Return weights in proportion to the root of each item's Gini impurity, plus an even share.

    The probabilities are tempered first. Were the items that a model is sure of hardly ever drawn,
    the interval would have to stay wide for a mistake among them.
    """
    tempered = row_shares(pred_probs.astype(float) ** _TEMPERING)
    spread = np.sqrt((1 - (tempered**2).sum(1)).clip(1e-9))
    return (1 - EVEN_SHARE) * spread / spread[free].mean() + EVEN_SHARE


def choose(
    weights: np.ndarray,
    priority: np.ndarray,
    free: np.ndarray,
    frames: list[tuple[np.ndarray, int]],
    goals: list[Goal],
    rng: np.random.Generator,
) -> list[Pick]:
    """Pick one distinct item for each of the `goals`, while any is `free`.

    To measure, an item is drawn in proportion to its weight. Otherwise the item of the highest
    `priority` is taken.

    Each item has an exponential clock that runs at its weight, and the first to ring is drawn. The
    time that this took is then taken off its frame's other clocks. That leaves them as good as new,
    so a later draw from a wider frame still has the probability that is recorded for it.

    Args:
        frames: Masks to draw from in turn, each with the number of draws that it is due.
    """
    clocks = -np.log1p(-rng.random(len(free))) / weights
    taking = np.lexsort((rng.random(len(free)), -priority))
    free, due, picks = free.copy(), [draws for _, draws in frames], []
    for goal in goals[: free.sum()]:
        if goal == "measure":
            number = next(n for n, (f, _) in enumerate(frames) if due[n] and (f & free).any())
            due[number] -= 1
            left = np.flatnonzero(frames[number][0] & free)
            row, among = int(left[clocks[left].argmin()]), weights[left]
            clocks[left] -= clocks[row]
            probs = np.array([weights[row], among.min()]) / among.sum()
            picks.append(Pick(row, goal, number, len(among), *probs.tolist()))
        else:
            picks.append(Pick(int(taking[free[taking].argmax()]), goal))
        free[picks[-1].row] = False
    return picks


def goals_in_order(goal: Goal, count: int, done: int) -> list[Goal]:
    """Return the goal of each next check. A mix takes turns to measure and to fix."""
    mix: tuple[Goal, Goal] = ("measure", "fix")
    own: Goal = "measure" if goal == "compare" else goal
    return [mix[turn % 2] if goal == "mixed" else own for turn in range(done, done + count)]


def frames_to_compare(
    labelled: np.ndarray, contested: np.ndarray, count: int, done: int
) -> list[tuple[np.ndarray, int]]:
    """Return frames for `choose`, mostly of the contested items, as only those bear on a gap."""
    inside, outside = labelled & contested, labelled & ~contested
    turns = range(done + 1, done + count + 1)
    return [
        *((inside if turn % ONE_ELSEWHERE else outside, 1) for turn in turns),
        (labelled, count),
    ]


def frames_to_draw_from(labelled: np.ndarray, density: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """Return frames for `choose`. Items with a low `density` of draws come first, to catch up."""
    whole, most = (labelled, int(labelled.sum())), density[labelled].max()
    behind = labelled & (density < 0.75 * most)
    if not behind.any():
        return [whole]
    due = int(np.ceil((most - density[behind]).sum()))
    return [(behind, max(due, _FEWEST_FOR_NEW - round(density[behind].sum()))), whole]


def doubt_for_training(pred_probs: np.ndarray) -> np.ndarray:
    """Return a priority for each item, highest where the two likeliest classes are closest."""
    second, first = np.partition(pred_probs, -2, axis=1)[:, -2:].T
    return second - first


UNCERTAINTY_WEIGHT = 0.25
"""The weight of doubt about an item's class, beside the majority's expected gain."""


def value_of_another_label(counts: np.ndarray, pred_probs: np.ndarray) -> np.ndarray:
    """Return a score for each item, which is highest where one more label helps most.

    The majority's gain alone looks just one label ahead, and sees nothing in an item whose lead no
    single vote can close. Doubt ranks those, and serves a consensus that weighs the votes.

    Args:
        counts: Items by classes, the votes so far.
        pred_probs: Items by classes, the chance that each is the true class.
    """
    confusion = row_shares(pred_probs.T @ counts + 1 / counts.shape[1])
    return majority_gain(counts, pred_probs, confusion) + UNCERTAINTY_WEIGHT * (
        1 - pred_probs.max(1)
    )


def majority_gain(counts: np.ndarray, pred_probs: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """Return how much likelier each majority is to be right after one more vote.

    Args:
        confusion: True classes by labels, how the next annotator is expected to answer.
    """
    behind = counts.max(1, keepdims=True) - counts
    leads = behind == 0
    leaders = leads.sum(1, keepdims=True)
    # For each class that the vote may name: the chance that it does so and is right, and the
    # chance that it does so while one of the present leaders is right.
    vote_right, leader_right = pred_probs * confusion.diagonal(), (pred_probs * leads) @ confusion
    after = np.select(
        [leads, behind == 1],
        [vote_right, (leader_right + vote_right) / (leaders + 1)],
        leader_right / leaders,
    )
    return after.sum(1) - (pred_probs * leads).sum(1) / leaders[:, 0]
