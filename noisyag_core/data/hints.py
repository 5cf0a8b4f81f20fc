"""Signs that a dataset is not what it is marked as: targeted gold, and classes on a scale."""

import numpy as np

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.stats.counts import NONE, count_pairs
from noisyag_core.stats.ordinal import on_neighbours
from noisyag_core.stats.votes import Votes

_LEVEL = 0.005
_FEWEST = 20


@per_version
def gold_warning(dataset: Dataset) -> tuple[str, ...]:
    """Return a warning if gold that is said to be random looks picked.

    It compares the disagreement, and the labels, of the items with gold and of those without.
    """
    votes, has_gold = dataset.votes(), dataset.gold != NONE
    if dataset.gold_is != "random" or has_gold.sum() < _FEWEST or has_gold.all():
        return ()
    from scipy import stats

    cohort = np.isin(dataset.added_in, dataset.added_in[has_gold])
    shared, labelled = cohort & (votes.per_item > 1), cohort & (votes.per_item > 0)
    dissent = 1 - votes.largest_group / votes.per_item.clip(1)
    with_, without = dissent[shared & has_gold], dissent[shared & ~has_gold]
    if (
        min(len(with_), len(without)) >= _FEWEST
        and np.ptp(dissent[shared])
        and stats.mannwhitneyu(with_, without).pvalue < _LEVEL
    ):
        return (messages.labels.targeted_gold((with_.mean(), without.mean())),)
    if min((labelled & has_gold).sum(), (labelled & ~has_gold).sum()) >= _FEWEST:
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
            return (messages.labels.targeted_gold(dissent=None),)
    return ()


@per_version
def scale_hint(dataset: Dataset) -> str:
    """Return a note if unordered classes are confused as a scale's are. Gold counts as a vote."""
    if dataset.ordered:
        return ""
    votes, rows = dataset.votes(), np.flatnonzero(dataset.gold != NONE)
    gold = (rows, np.full(len(rows), votes.n_annotators), dataset.gold[rows])
    joined = np.hstack([[*votes], gold])
    rows, annotators, labels = joined[:, np.argsort(joined[0], kind="stable")]
    sizes = len(dataset), votes.n_annotators + 1, votes.n_classes
    found = on_neighbours(Votes(rows, annotators, labels, *sizes))
    return messages.labels.maybe_a_scale(dataset.name, found.share, found.chance) if found else ""


def scale_notes(dataset: Dataset) -> list[str]:
    return [hint] if (hint := scale_hint(dataset)) else []
