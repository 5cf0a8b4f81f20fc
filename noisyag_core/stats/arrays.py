"""The public functions on arrays.

`labels` is a vector, or a table of items by annotators, with `None` or NaN for no label. A table's
label for an item is its majority. `checked` has the true class of some items, missing in the same
way. `features` has a row for each item, dense or sparse. `pred_probs` has a model's out-of-fold
probabilities, with a column for each of the sorted classes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from noisyag_core.errors import InputError
from noisyag_core.stats import dawid_skene, inputs, outcomes, posterior
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.evidence import Evidence, from_texts, weigh
from noisyag_core.stats.inference import Design, Sample
from noisyag_core.stats.inputs import Coded, coded
from noisyag_core.stats.knowledge import Knowledge, for_every_item, suggested
from noisyag_core.stats.ordinal import median_merit
from noisyag_core.stats.ranking import Ranking
from noisyag_core.stats.reliability import measure_agreement
from noisyag_core.stats.seeds import stream
from noisyag_core.stats.significance import label_tables, permutation_test, within_classes


@dataclass(frozen=True, eq=False)
class Given:
    """One call's arguments, checked."""

    coded: Coded
    labels: np.ndarray
    points: np.ndarray | None
    pred_probs: np.ndarray | None

    @classmethod
    def of(
        cls,
        labels: Any,
        checked: Any,
        features: Any,
        pred_probs: Any,
        seed: int,
        ordered: bool = False,
        what: str = "checked",
    ) -> "Given":
        found = coded(labels, checked, what)
        votes, classes = found.votes, len(found.classes)
        if classes < 2:
            raise InputError("With only one class, no label can be wrong. Check the labels.")
        merit = median_merit(votes) if ordered else votes.support
        chosen = votes.pick(merit, stream(seed, "aggregate").random(len(votes.rows)))
        return cls(
            found,
            np.append(votes.labels, NONE)[chosen],
            None if features is None else inputs.unit_vectors(features, votes.n_items),
            None
            if pred_probs is None
            else inputs.probabilities(pred_probs, votes.n_items, classes),
        )

    @cached_property
    def rows(self) -> np.ndarray:
        """Marks the labelled items."""
        return self.labels != NONE

    @cached_property
    def consensus(self) -> dawid_skene.DawidSkene:
        return dawid_skene.fit(self.coded.votes)

    @cached_property
    def evidence(self) -> Evidence:
        labels, classes = self.labels[self.rows], len(self.coded.classes)
        points = None if self.points is None else self.points[self.rows]
        sources = {} if points is None else from_texts(points, labels, classes)
        if self.pred_probs is not None:
            sources["model"] = self.pred_probs[self.rows]
        if self.coded.votes.enough_overlap:
            sources["votes"] = self.consensus.posterior(np.flatnonzero(self.rows))
        return weigh(labels, classes, sources, points, own_model=self.pred_probs is not None)

    @cached_property
    def left_out(self) -> np.ndarray:
        return posterior.left_out(self.evidence, self.coded.known[self.rows])

    @cached_property
    def chances(self) -> np.ndarray:
        """Every item's class chances, each without its own check."""
        found = posterior.as_probabilities(
            self.left_out, self.evidence, self.coded.known[self.rows]
        )
        return for_every_item(self.rows, found)


def agreement(labels: Any, *, ordered: bool = False, seed: int = 0) -> outcomes.Agreement:
    """Measure how far annotators agree, on the items with two or more labels.

    Args:
        labels: A table of items by annotators.
        ordered: Whether the sorted classes are a scale.
        seed: Draws the bootstrap.

    Returns:
        A result with `observed_agreement`, `cohen_kappa`, `fleiss_kappa`, `gwet_ac1` and
        `krippendorff_alpha`, and on a scale `ordinal_alpha` and `weighted_kappa`.

    Example:
        >>> stats.agreement([["a", "a"], ["b", "b"], ["a", "b"], ["b", None]]).observed_agreement
        0.666...
    """
    found = measure_agreement(coded(labels).votes, seed, ordered)
    return outcomes.Agreement(found, **found.figures)


def consensus(
    labels: Any, *, features: Any = None, pred_probs: Any = None, checked: Any = None, seed: int = 0
) -> outcomes.Consensus:
    """Give each item its likeliest class, from the votes, the features and the checks.

    Args:
        labels: A vector, or a table of items by annotators.
        features, pred_probs: What a model may learn from, or what yours predicts.
        checked: The true class of some items.
        seed: Breaks ties.

    Returns:
        A result with `labels`, and `probabilities` with a column for each of its `classes`.

    Example:
        >>> votes = [[1, 1, 2], [2, 2, 2], [1, 1, 1]]
        >>> stats.consensus(votes, checked=[None, None, 2]).labels.tolist()
        [1, 2, 2]
    """
    given = Given.of(labels, checked, features, pred_probs, seed)
    return outcomes.Consensus(
        given.coded, given.labels, posterior.with_known(given.chances, given.coded.known)
    )


def suspects(
    labels: Any,
    *,
    features: Any = None,
    pred_probs: Any = None,
    checked: Any = None,
    ordered: bool = False,
    seed: int = 0,
) -> outcomes.Suspects:
    """Score how suspect each label is.

    Args:
        labels: A vector, or a table of items by annotators.
        features, pred_probs: What a model may learn from, or what yours predicts. A vector of
            labels needs one of them.
        checked: The true class of a random sample of the items. With 20 or more, a score is the
            chance that the label is wrong. Otherwise it is a rank from 0 to 1.
        ordered: Whether the sorted classes are a scale, so that a far miss is more suspect.
        seed: Breaks ties.

    Returns:
        A result with `scores` and `suggested`, in the items' order.

    Example:
        >>> true = np.arange(100) % 2
        >>> labels = np.r_[1, true[1:]]
        >>> int(stats.suspects(labels, pred_probs=0.1 + 0.8 * np.eye(2)[true]).scores.argmax())
        0
    """
    given = Given.of(labels, checked, features, pred_probs, seed, ordered)
    if features is None and pred_probs is None and not given.coded.votes.overlap:
        raise InputError("With one label an item, finding suspects needs features or pred_probs.")
    known = given.coded.known[given.rows]
    ranked = Ranking(
        given.evidence,
        given.evidence.labels,
        known,
        given.left_out,
        int((known != NONE).sum()),
        ordered,
    )
    return outcomes.Suspects(given.coded, given.rows, ranked)


def estimate(
    labels: Any, checked: Any = None, *, features: Any = None, pred_probs: Any = None, seed: int = 0
) -> outcomes.Estimate:
    """Estimate the error rate, the true class shares and each annotator's accuracy.

    Args:
        labels: A vector, or a table of items by annotators.
        checked: The true class of a *random* sample of the items. Without it there is no interval.
        features, pred_probs: These narrow the intervals. A poor model cannot bias them.
        seed: Breaks ties.

    Returns:
        A result with `basis`, `checks`, `noise_rate`, `class_shares` and `accuracy`. Each figure
        has a `value`, and a 95% interval from `low` to `high`.

    Example:
        >>> labels, checked = ["a", "b"] * 500, ["a", "b", "a", "a"] * 25 + [None] * 900
        >>> rate = stats.estimate(labels, checked).noise_rate
        >>> rate.low < 0.25 < rate.high
        True
    """
    given = Given.of(labels, checked, features, pred_probs, seed)
    known, votes, rows = given.coded.known, given.coded.votes, given.rows
    drawn = np.flatnonzero(rows & (known != NONE))
    if 2 * len(drawn) >= rows.sum():
        of_labels = of_votes = Knowledge("gold", Sample(known))
    elif len(drawn):
        of_labels = of_votes = Knowledge(
            "checks", Sample(known, given.chances, Design.uniform(drawn, rows))
        )
    else:
        of_labels, of_votes = (
            suggested(votes, rows, pooled, lambda: given.consensus, lambda: given.evidence)
            for pooled in ("votes", "no")
        )
    return outcomes.Estimate(given.coded, given.labels, of_labels, of_votes)


def dependence(
    labels: Any, gold: Any, *, features: Any, clusters: int = 5, seed: int = 0
) -> outcomes.Dependence:
    """Test whether the mistakes depend on the features, by the permutation test.

    Args:
        labels: A vector, or a table of items by annotators.
        gold: The true classes. Items without one are left out.
        features: What the items of each class are clustered by.
        clusters: The k-means clusters in each class.
        seed: Draws the clusters and the shuffles.

    Returns:
        A result with `p`, and `effect`, which is Cramér's V.

    Example:
        >>> features, gold = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) % 2
        >>> labels = np.where(features[:, 0] > 0.5, 0, gold)
        >>> stats.dependence(labels, gold, features=features).p < 0.01
        True
    """
    given = Given.of(labels, gold, features, None, seed, what="gold")
    if given.points is None or clusters < 2:
        raise InputError("The test needs features, and two or more clusters in each class.")
    true, classes = np.where(given.rows, given.coded.known, NONE), len(given.coded.classes)
    found = within_classes(given.points, true, clusters, seed)
    tables = label_tables(true, found, given.labels, (classes, clusters, classes))
    return outcomes.Dependence(
        given.coded.classes, tables, permutation_test(tables, stream(seed, "permutation"))
    )
