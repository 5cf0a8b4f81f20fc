"""What the label model says of suspects, of the consensus and of stated class shares."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.verdicts import case
from noisyag_core import InputError, stats
from noisyag_core.messages import suspects as says
from noisyag_core.stats.outcomes import Suspects
from noisyag_core.text.tfidf import Tfidf

KINDS = {
    "two classes": ([1, 1], 400),
    "fifty classes": ([1] * 50, 1000),
    "one class of 5%": ([19, 1], 1000),
}
"""The classes' relative sizes, and the number of items."""


class Simulated:
    """Points around each class's centre, `apart` deviations from the origin, with random flips."""

    def __init__(self, seed: int, kind: str, wrong: float, apart: float = 3.0) -> None:
        sizes, items = KINDS[kind]
        self.rng, classes = np.random.default_rng(seed), len(sizes)
        self.shares = np.array(sizes) / sum(sizes)
        self.true = self.rng.choice(classes, items, p=self.shares)
        centres = apart * np.eye(classes + 14)[self.true]
        self.points = centres + self.rng.normal(size=centres.shape)
        steps = (self.rng.random(items) < wrong) * self.rng.integers(1, classes, items)
        self.labels = (self.true + steps) % classes

    def checked(self, count: int) -> np.ndarray:
        return np.where(np.arange(len(self.true)) < count, self.true, None)

    def suspects(self, checks: int = 0, **more: Any) -> Suspects:
        return stats.suspects(
            self.labels, features=self.points, checked=self.checked(checks), **more
        )


def is_near_chance(labels: np.ndarray, features: Any) -> bool:
    found = stats.suspects(labels, features=features)
    return found.finding == says.no_suspects(found.name, near_chance=True)


NEAR_CHANCE = (says.no_suspects, says.near_chance), "The texts are near chance"
RANKED = says.ranked, "The labels can be ranked"
LIKELY = says.likely_wrong, "The data and the checks speak against some labels"
CHANGES = says.consensus, "Over 1% of the labels should change"
SHARES = (says.shares_refused, says.shares_set_aside), "The stated shares are wrong"


def accuses(data: Simulated, checks: int) -> np.ndarray:
    """Return, for each label that the data and the checks speak against, whether it is wrong."""
    return (data.labels != data.true)[data.suspects(checks).likely_wrong]


def changes(data: Simulated) -> bool:
    return (stats.consensus(data.labels, features=data.points).labels != data.labels).mean() > 0.01


def doubts(data: Simulated, shares: np.ndarray) -> bool:
    try:
        return says.shares_set_aside() in data.suspects(class_shares=dict(enumerate(shares))).notes
    except InputError as error:
        return "cannot bear" in str(error)


def add_cases(kind: str) -> None:
    trials = 40 if kind == "fifty classes" else 100

    def add(
        claim: tuple, data: str, holds: bool, wrong: float, apart: float, trial: Callable
    ) -> None:
        size = {"trials": trials // 4, "quick": 3} if holds else {"trials": trials, "quick": 1}
        case(*claim, f"Simulated: {kind}, {data}", holds=holds, **size)(
            lambda seed: trial(Simulated(seed, kind, wrong, apart))
        )

    def near_chance(data: Simulated) -> bool:
        return is_near_chance(data.labels, data.points)

    add(NEAR_CHANCE, "10% flipped, features that tell", False, 0.1, 2.0, near_chance)
    add(NEAR_CHANCE, "random features", True, 0.1, 0.0, near_chance)
    add(RANKED, "random features", False, 0.1, 0.0, lambda d: d.suspects().score_is == "rank")
    add(RANKED, "10% flipped", True, 0.1, 2.0, lambda d: d.suspects().score_is == "rank")
    add(LIKELY, "right labels, 20 checks", False, 0, 2.0, lambda d: len(accuses(d, 20)) > 0)
    add(LIKELY, "right labels, 100 checks", False, 0, 2.0, lambda d: len(accuses(d, 100)) > 0)
    add(LIKELY, "10% flipped, 100 checks", True, 0.1, 4.0, lambda d: mostly(accuses(d, 100)))
    add(LIKELY, "2% flipped, 100 checks", True, 0.02, 4.0, lambda d: mostly(accuses(d, 100)))
    add(CHANGES, "right labels, weak features", False, 0, 1.0, changes)
    add(CHANGES, "10% flipped", True, 0.1, 3.0, changes)
    add(SHARES, "10% flipped, true shares", False, 0.1, 3.0, lambda d: doubts(d, d.shares))


def mostly(is_wrong: np.ndarray) -> bool:
    return 2 * is_wrong.sum() > len(is_wrong)


for each in KINDS:
    add_cases(each)


@case(*NEAR_CHANCE, "Simulated: a constant first feature", holds=False)
def constant_feature(seed: int) -> bool:
    data = Simulated(seed, "two classes", 0.1)
    return is_near_chance(data.labels, np.c_[np.full(400, 10.0 ** (seed % 10) - 1), data.points])


@case(*NEAR_CHANCE, "Simulated: Korean stems with many endings", holds=False, quick=1)
def many_endings(seed: int) -> bool:
    data = Simulated(seed, "two classes", 0.1)
    stems, endings = [["편안하", "저렴하"], ["불편하", "비싸"]], [*"겠시었더고요는데지만네"]
    texts = [data.rng.choice(stems[k]) + "".join(data.rng.choice(endings, 4)) for k in data.true]
    return is_near_chance(data.labels, Tfidf.fit(texts, 1000).transform(texts))


@case(*SHARES, "Simulated: true shares, and a moved border that mislabels 15%", holds=False)
def moved_border(seed: int) -> bool:
    data = Simulated(seed, "two classes", 0, apart=2.0)
    lean = data.points[:, 1] - data.points[:, 0] + data.rng.normal(size=400)
    data.labels = data.true * (lean > np.quantile(lean[data.true == 1], 0.3))
    return doubts(data, data.shares)


@case(*SHARES, "Simulated: `equal` of right labels that are 95 to 5", holds=True)
def far_from_equal(seed: int) -> bool:
    return doubts(Simulated(seed, "one class of 5%", 0), np.array([0.5, 0.5]))


@case(*SHARES, "Simulated: 70 to 30 of right labels that are equal", holds=True)
def less_far(seed: int) -> bool:
    return doubts(Simulated(seed, "two classes", 0), np.array([0.7, 0.3]))
