"""Whether a file's gold looks like a random sample of its items."""

from functools import lru_cache

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.stats.counts import NONE, count_pairs
from noisyag_core.stats.ordinal import on_neighbours
from noisyag_core.stats.votes import Votes

_LEVEL = 0.005
_FEWEST = 20


def gold_warning(dataset: Dataset) -> list[str]:
    """Compares the disagreement, and the labels, of the items with gold and of those without."""
    votes, has_gold = dataset.votes(), dataset.gold != NONE
    if dataset.gold_is != "random" or has_gold.sum() < _FEWEST or has_gold.all():
        return []
    from scipy import stats

    cohort = np.isin(dataset.added_in, dataset.added_in[has_gold])
    shared, labelled = cohort & (votes.per_item > 1), cohort & (votes.per_item > 0)
    dissent = 1 - votes.largest_group / votes.per_item.clip(1)
    with_, without = dissent[shared & has_gold], dissent[shared & ~has_gold]
    sign = ""
    if (
        min(len(with_), len(without)) >= _FEWEST
        and np.ptp(dissent[shared])
        and stats.mannwhitneyu(with_, without).pvalue < _LEVEL
    ):
        sign = (
            f"{with_.mean():.0%} of the votes on its items dissent, against {without.mean():.0%} "
            "elsewhere"
        )
    elif min((labelled & has_gold).sum(), (labelled & ~has_gold).sum()) >= _FEWEST:
        firsts = np.unique(votes.rows, return_index=True)[1]
        firsts = firsts[cohort[votes.rows[firsts]]]
        table = count_pairs(
            has_gold[votes.rows[firsts]] * 1, votes.labels[firsts], max(2, votes.n_classes)
        )[:2]
        table = table[:, np.outer(table.sum(1), table.sum(0)).min(0) >= 5 * table.sum()]
        if (
            table.shape[1] > 1
            and table.any(1).all()
            and stats.chi2_contingency(table).pvalue < _LEVEL
        ):
            sign = "its items have other labels than the rest"
    warning = (
        f"The gold does not look like a random sample: {sign}. A rate on it may not hold for the "
        "other items. If it was chosen on purpose, add the data with its gold marked as targeted."
    )
    return [warning] * bool(sign)


@lru_cache(maxsize=4)
def scale_hint(dataset: Dataset) -> str:
    """A sentence, where classes that are not marked as ordered behave so. Gold counts as a vote."""
    if dataset.ordered:
        return ""
    votes, rows = dataset.votes(), np.flatnonzero(dataset.gold != NONE)
    gold = (rows, np.full(len(rows), votes.n_annotators), dataset.gold[rows])
    joined = np.hstack([[*votes], gold])
    rows, annotators, labels = joined[:, np.argsort(joined[0], kind="stable")]
    sizes = len(dataset), votes.n_annotators + 1, votes.n_classes
    return str(on_neighbours(Votes(rows, annotators, labels, *sizes)) or "")


def scale_notes(dataset: Dataset) -> list[str]:
    """The hint, as a note under figures that take no order into account."""
    unmarked = "Until they are marked as ordered, a near miss counts as fully wrong."
    return [f"{hint} {unmarked}"] if (hint := scale_hint(dataset)) else []
