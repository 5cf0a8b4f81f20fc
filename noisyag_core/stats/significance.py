"""Whether mistakes depend on the text.

The tests on clusters take tables of counts, shaped (classes, clusters, labels).
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from noisyag_core import messages
from noisyag_core.stats.counts import NONE, row_shares
from noisyag_core.stats.seeds import sample, stream

PER_CLUSTER = 4
"""A class needs this many items for each cluster."""
_FITTED_ON = 5_000


def within_classes(vectors: np.ndarray, true: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return each item's cluster within its true class, numbered from the largest, or -1."""
    from sklearn.cluster import KMeans

    clusters, rng = np.full(len(true), NONE, np.int16), stream(seed, "clusters")
    for code in range(true.max() + 1):
        rows = np.flatnonzero(true == code)
        fitted = vectors[sample(rows, _FITTED_ON, rng)]
        if len(rows) >= PER_CLUSTER * count and len({*map(bytes, fitted)}) >= count:
            found = KMeans(count, n_init=3, random_state=seed).fit(fitted).predict(vectors[rows])
            by_size = np.argsort(-np.bincount(found, minlength=count), kind="stable")
            clusters[rows] = np.argsort(by_size)[found]
    return clusters


def label_tables(
    true: np.ndarray, clusters: np.ndarray, labels: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Count the items, in a table shaped (classes, clusters, labels)."""
    kept = (clusters != NONE) & (labels != NONE)
    cells = np.ravel_multi_index((true[kept], clusters[kept], labels[kept]), shape)
    return np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)


DRAWS = 10
LEVEL = 0.01
"""The patterns can also show dependence, and the two together must err in under 5% of trials."""


@dataclass(frozen=True)
class TTest:
    """The paper's test. `h` and `s` are mean squared distances between transition vectors."""

    h: float | None
    s: float | None
    p: float | None
    h_by_class: np.ndarray
    s_by_class: np.ndarray


@dataclass(frozen=True)
class Permutation:
    """`effect` is the bias-corrected Cramér's V, averaged over the classes by their size.

    `twin_effects` has that of each shuffle, which is a synthetic twin with the very same matrix.
    """

    p: float | None
    effect: float | None
    effect_by_class: np.ndarray
    twin_effects: np.ndarray

    @property
    def rejects(self) -> bool:
        return self.p is not None and self.p < LEVEL

    def finding(self, name: str) -> str:
        return messages.dependence.tested(name, self)


def t_test(tested: np.ndarray, fixed: np.ndarray, draws: list[np.ndarray]) -> TTest:
    """Compare the distances of fresh draws from the tested labels and from one fixed draw."""
    anchors = row_shares(np.stack([tested, fixed]))
    squared = [((anchors - row_shares(draw)) ** 2).sum(-1) for draw in draws]
    distances = np.ma.masked_invalid(np.stack(squared, axis=1))  # anchor, draw, class, cluster
    by_class = distances.mean(axis=(1, 3)).filled(np.nan)
    h, s = distances.mean(axis=(2, 3)).filled(np.nan)
    if np.isnan([h, s]).any():
        return TTest(None, None, None, *by_class)
    varied = np.ptp(h) + np.ptp(s) > 0
    p = float(stats.ttest_ind(h, s, alternative="greater").pvalue) if varied else None
    return TTest(float(h.mean()), float(s.mean()), p, *by_class)


def permutation_test(tables: np.ndarray, rng: np.random.Generator) -> Permutation:
    """Test the chi-square of clusters by labels, against labels shuffled within each class."""
    sizes = tables.sum(axis=(1, 2))
    shuffles = 9_999 if np.count_nonzero(tables) < 1_000 else 1_999
    effects = np.where(sizes > 0, 0.0, np.nan)
    if not sizes.any():
        return Permutation(None, None, effects, np.empty(0))
    observed, (null, twins) = 0.0, np.zeros((2, shuffles))
    for code, whole in enumerate(tables):
        table = whole[whole.any(1)][:, whole.any(0)]
        if min(table.shape) < 2:
            continue
        shuffled = stats.random_table(table.sum(1), table.sum(0), seed=rng)
        expected = shuffled.mean()
        chi_square = ((table - expected) ** 2 / expected).sum()
        observed += chi_square
        by_chance = ((shuffled.rvs(shuffles) - expected) ** 2 / expected).sum(axis=(1, 2))
        null += by_chance
        effects[code] = cramers_v(chi_square, sizes[code], *table.shape)
        twins += cramers_v(by_chance, sizes[code], *table.shape) * sizes[code] / sizes.sum()
    p = (1 + (null >= observed - 1e-9).sum()) / (1 + shuffles)
    return Permutation(float(p), float(np.nansum(effects * sizes) / sizes.sum()), effects, twins)


def likelihood_test(
    probs: np.ndarray, true: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> Permutation:
    """Test whether wrong labels follow what the texts suggest, with too few items to cluster.

    The statistic is the labels' log-likelihood under `probs`, against labels shuffled within each
    class. A poor model only weakens the test.

    Args:
        probs: Shaped (items, classes), by a model that read each text and not its label.
    """
    scores, null = np.log(probs + 1e-3, dtype=float), np.zeros(1_999)
    for code in np.unique(true):
        rows = np.flatnonzero(true == code)
        null += scores[rows, rng.permuted(np.tile(labels[rows], (len(null), 1)), axis=1)].sum(1)
    observed = scores[np.arange(len(labels)), labels].sum()
    p = (1 + (null >= observed - 1e-9).sum()) / (1 + len(null))
    return Permutation(float(p), None, np.empty(0), np.zeros(len(null)))


def cramers_v(chi_square: np.ndarray, count: int, rows: int, columns: int) -> np.ndarray:
    """Return Cramér's V, with the bias correction of Bergsma, 2013."""
    excess = chi_square / count - (rows - 1) * (columns - 1) / (count - 1)
    freedom = min(size - 1 - (size - 1) ** 2 / (count - 1) for size in (rows, columns))
    return np.sqrt(np.maximum(excess, 0) / freedom) if freedom > 0 else 0 * excess
