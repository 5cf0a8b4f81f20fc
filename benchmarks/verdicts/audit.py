"""The audit's findings, on simulated vectors with and without a planted fault."""

import numpy as np

from benchmarks.verdicts import case
from noisyag_core import messages, stats

COPIES = (messages.audit.duplicates, messages.audit.conflicts, messages.audit.leaks)


def clusters(
    seed: int, items: int = 600, classes: int = 4, columns: int = 32, spread: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return independent vectors around a mean for each class, and their classes."""
    rng = np.random.default_rng(seed)
    labels, means = rng.integers(classes, size=items), rng.normal(size=(classes, columns))
    return means[labels] + spread * rng.normal(size=(items, columns)), labels


def finds_copies(features: np.ndarray, labels: np.ndarray) -> bool:
    found = stats.audit(labels[100:], features=features[100:], test_features=features[:100])
    return bool(found.duplicates or found.leaks)


@case(COPIES, "Copies or leaks", "5,000 independent vectors", holds=False, trials=40, quick=1)
def _(seed: int) -> bool:
    return finds_copies(*clusters(seed, items=5000))


@case(COPIES, "Copies or leaks", "Independent vectors of 2 to 8 numbers", holds=False, quick=7)
def _(seed: int) -> bool:
    return finds_copies(*clusters(seed, columns=2 + seed % 7))


@case(COPIES, "Copies or leaks", "One slightly changed copy of each kind", holds=True)
def _(seed: int) -> bool:
    features, labels = clusters(seed)
    features[[0, 200]] = features[[100, 300]] + 0.05
    labels[[200, 300]] = 0, 1
    found = stats.audit(labels[100:], features=features[100:], test_features=features[:100])
    return (found.conflicts, found.leaks) == ([100, 200], [0])


@case(messages.audit.outliers, "Like no class", "No strays, in 2 to 50 classes", holds=False)
def _(seed: int) -> bool:
    features, labels = clusters(
        seed, classes=(2, 50, 4)[seed % 3], columns=128, spread=1 + seed % 4
    )
    return bool(stats.audit(labels, features=features).outliers)


@case(messages.audit.outliers, "Like no class", "One vector of no class", holds=True)
def _(seed: int) -> bool:
    features, labels = clusters(seed, columns=128)
    features[7] = np.random.default_rng([seed, 1]).normal(size=128)
    return 7 in stats.audit(labels, features=features).outliers


@case(messages.audit.overlap, "Merge two classes", "Two hard classes, and no others", holds=False)
def _(seed: int) -> bool:
    features, labels = clusters(seed, classes=2, spread=8)
    return bool(stats.audit(labels, features=features).overlaps)


@case(messages.audit.overlap, "Merge two classes", "Two hard classes among easy ones", holds=False)
def _(seed: int) -> bool:
    """At best, 76% of the two classes' items can be told apart."""
    features, labels = clusters(seed, items=1500)
    is_split = (labels == 0) & (np.arange(1500) % 2 == 0)
    features[is_split, 0] += 1.4
    return bool(stats.audit(np.where(is_split, 4, labels), features=features).overlaps)


@case(messages.audit.overlap, "Merge two classes", "Fifty classes, some of them rare", holds=False)
def _(seed: int) -> bool:
    features, labels = clusters(seed, items=1500, classes=50, spread=2)
    kept = (labels > 10) | (np.arange(1500) % 6 == 0)
    return bool(stats.audit(labels[kept], features=features[kept]).overlaps)


@case(messages.audit.overlap, "Merge two classes", "One class, split at random", holds=True)
def _(seed: int) -> bool:
    features, labels = clusters(seed)
    labels[(labels == 0) & (np.arange(600) % 2 == 0)] = 4
    return stats.audit(labels, features=features).overlaps == [[0, 4]]
