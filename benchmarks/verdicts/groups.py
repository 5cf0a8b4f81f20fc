"""The clearest difference between groups, on simulated labels with random checks."""

import numpy as np

from benchmarks.verdicts import case
from noisyag_core import stats
from noisyag_core.messages.groups import difference

CLAIM = "Two groups differ"


def is_announced(seed: int, groups: int, classes: int, lift: float = 0.0) -> bool:
    """A fifth of the labels are wrong. `lift` of the first group's items move to one class."""
    rng, items = np.random.default_rng(seed), 6000
    group, true = np.arange(items) % groups, np.arange(items) // groups % classes
    true[(group == 0) & (rng.random(items) < lift)] = 0
    labels = np.where(rng.random(items) < 0.2, rng.integers(classes, size=items), true)
    checked = np.where(rng.random(items) < 0.1, true, -1)
    return "higher in" in stats.estimate(labels, checked, groups=group).widest_difference


@case(difference, CLAIM, "2 equal groups, 2 classes, 600 checks", holds=False)
def _(seed: int) -> bool:
    return is_announced(seed, groups=2, classes=2)


@case(difference, CLAIM, "12 equal groups, 4 classes", holds=False)
def _(seed: int) -> bool:
    return is_announced(seed, groups=12, classes=4)


@case(difference, CLAIM, "6 equal groups, 50 classes", holds=False, trials=40, quick=0)
def _(seed: int) -> bool:
    return is_announced(seed, groups=6, classes=50)


@case(difference, CLAIM, "One of 12 groups is 30 points higher in a class", holds=True)
def _(seed: int) -> bool:
    return is_announced(seed, groups=12, classes=4, lift=0.4)
