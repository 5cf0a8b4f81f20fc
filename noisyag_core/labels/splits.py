"""Drawing the test, trusted and validation rows. No draw looks at a gold value."""

import numpy as np

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.stats.counts import NONE

DEFAULT_TRUSTED = 250
FEWEST_DEV = 10
FEWEST_FOR_TEST = 500
"""With this many gold items, training can hold out a test set of its own."""


def draw_groups(
    dataset: Dataset, groups: np.ndarray, among: np.ndarray, size: int, seed: int, purpose: str
) -> np.ndarray:
    """Marks whole groups, in a random order, while they hold at most `size` rows of `among`."""
    order = dataset.stream(seed, purpose, over="texts").permutation(dataset.text_groups.max() + 1)
    sizes = np.bincount(groups[among], minlength=len(order))[order]
    order, sizes = order[(sizes > 0) & (sizes <= size)], sizes[(sizes > 0) & (sizes <= size)]
    return np.isin(groups, order[sizes.cumsum() <= size])


def held_out_for_test(dataset: Dataset, groups: np.ndarray, seed: int) -> np.ndarray:
    """With no test file, a fifth of the gold items and the other copies of their texts."""
    has_gold = (dataset.gold != NONE) & (groups != NONE)
    if len(dataset.test) or has_gold.sum() < FEWEST_FOR_TEST:
        return np.zeros(len(dataset), bool)
    return draw_groups(dataset, groups, has_gold, has_gold.sum() // 5, seed, "test")


def default_trusted(
    candidates: np.ndarray, usable: np.ndarray, decided: int, top_up: bool = False
) -> int:
    """All rows with gold where few have it. Otherwise 250, unless a reviewer has decided some.

    Args:
        top_up: The rows judge a model, which a few cannot do. So gold makes up the 250.
    """
    count = int(candidates.sum())
    if 2 * count <= usable.sum():
        return count
    return 0 if decided and not top_up else max(0, min(DEFAULT_TRUSTED, count // 2) - decided)


def draw_trusted(candidates: np.ndarray, count: int, seed: int, dataset: Dataset) -> np.ndarray:
    """`count` of the marked rows. Under one seed, a larger draw contains every smaller one."""
    if count > candidates.sum():
        raise InputError(
            f"{count:,} trusted rows were asked for, but only {candidates.sum():,} training items "
            "have a label and gold. Ask for fewer."
        )
    order = dataset.stream(seed, "trusted").permutation(len(candidates))
    return np.sort(order[candidates[order]][:count])


def draw_validation(
    groups: np.ndarray, usable: np.ndarray, trusted: np.ndarray, seed: int, dataset: Dataset
) -> np.ndarray:
    free = usable & ~np.isin(groups, groups[trusted])
    return usable & draw_groups(dataset, groups, free, usable.sum() // 10, seed, "validation")


def no_rows() -> np.ndarray:
    return np.empty(0, np.int64)


def only(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The values of these rows, and -1 for every other."""
    return np.where(np.isin(np.arange(len(values)), rows), values, NONE)


def halves(dev: np.ndarray, seed: int, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """`dev_select` and `dev_eval`."""
    if len(dev) < FEWEST_DEV:
        raise InputError(messages.runs.few_dev_rows(have=len(dev), needed=FEWEST_DEV))
    rng = dataset.stream(seed, "halves", over=dev)
    first, second = np.array_split(dev[rng.permutation(len(dev))], 2)
    return np.sort(first), np.sort(second)


def missing_classes(dataset: Dataset, given: np.ndarray, checked: np.ndarray) -> list[str]:
    if not len(missing := np.setdiff1d(given, checked)):
        return []
    return [messages.runs.classes_unchecked(dataset.class_names(missing).tolist())]
