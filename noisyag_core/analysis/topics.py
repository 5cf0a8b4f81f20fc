"""The topics where mistakes gather: a cluster of one class, and the wrong label that it draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from noisyag_core.stats.counts import wilson
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.significance import LEVEL
from noisyag_core.wording import percent, quoted, spanned


@dataclass(frozen=True)
class Topic:
    """Cluster `number` of the class `code`, of whose `items` some `mistakes` have this `label`.

    Attributes:
        usual: The share of that label in the whole class.
    """

    code: int
    number: int
    label: int
    words: str
    items: int
    mistakes: int
    usual: float

    @property
    def share(self) -> Interval:
        low, high = wilson(np.array(self.mistakes), np.array(self.items))
        return Interval(self.mistakes / self.items, float(low), float(high))

    @property
    def figures(self) -> str:
        return (
            f"{self.mistakes:,} of {self.items:,} texts, or {percent(self.share.value, 0)} (95% "
            f"interval {spanned(self.share, 0)}), against {percent(self.usual, 0)} for the class."
        )

    def finding(self, classes: Sequence[str], by_gold: bool = True) -> str:
        true = quoted(classes[self.code])
        texts = f"{true} texts" if by_gold else f"Texts that appear to be {true} and are"
        return (
            f"{texts} about {quoted(self.words)} are often labelled "
            f"{quoted(classes[self.label])}: {self.figures}"
        )


def troubled(tables: np.ndarray, words: Callable[[int], list[str]], most: int) -> list[Topic]:
    """Those with the most mistakes beyond their class's rate, the worst first.

    A topic counts if Fisher's exact test sets it above the rest of its class, with Bonferroni's
    correction for every cluster and every wrong label that occurs.

    Args:
        tables: Counts by class, cluster and label.
        words: Names the clusters of a class.
    """
    wrong = tables.sum(1) * (1 - np.eye(len(tables)))
    code, number, label = np.nonzero((wrong[:, None, :] > 0) & (tables.sum(2, keepdims=True) > 0))
    hits, items = tables[code, number, label], tables.sum(2)[code, number]
    total, in_class = tables.sum((1, 2))[code], wrong[code, label]
    is_real = stats.hypergeom.sf(hits - 1, total, in_class, items) * len(hits) < LEVEL
    usual = in_class / total
    order = [n for n in np.argsort(items * usual - hits, kind="stable") if is_real[n]]
    cells = np.column_stack([code, number, label, items, hits]).astype(int)[order[:most]].tolist()
    return [
        Topic(c, n, given, words(c)[n], size, mistakes, float(usual[place]))
        for place, (c, n, given, size, mistakes) in zip(order, cells, strict=False)
    ]
