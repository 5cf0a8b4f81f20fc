"""The public functions on arrays.

`labels` is a vector, or a table of items by annotators, with `None` or NaN for no label. A table's
label for an item is its majority. `checked` has the true class of some items, missing in the same
way. `features` has a row for each item, dense or sparse. `pred_probs` has a model's out-of-fold
probabilities, with columns that are named by the classes or follow their sorted order. `classes`
names all the classes in their order, which unnamed columns then follow.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from noisyag_core.errors import InputError
from noisyag_core.stats import borderline, inputs, outcomes, safe_vote
from noisyag_core.stats.auditing import Audit, neighbourhoods
from noisyag_core.stats.class_shares import as_array, check_bearable, stated_shares
from noisyag_core.stats.counts import NONE, row_shares
from noisyag_core.stats.estimator import Basis, Estimate, sample_of
from noisyag_core.stats.inference import Design
from noisyag_core.stats.label_model import LabelModel
from noisyag_core.stats.patterns import Triggers
from noisyag_core.stats.reliability import Agreement, measure_agreement
from noisyag_core.stats.seeds import stream
from noisyag_core.stats.significance import label_tables, permutation_test, within_classes
from noisyag_core.stats.words import terms_of

Classes = Sequence[Any] | None
Shares = str | Mapping[Any, float] | None
_NAME = "this data"


class Given:
    """One call's arguments, checked, and the label model that they give."""

    def __init__(
        self,
        labels: Any,
        checked: Any = None,
        classes: Classes = None,
        *,
        features: Any = None,
        pred_probs: Any = None,
        class_shares: Shares = None,
        ordered: bool = False,
        seed: int = 0,
        what: str = "checked",
    ) -> None:
        found = inputs.coded(labels, checked, classes, what)
        columns = inputs.column_classes(inputs.native(pred_probs), found.classes)
        if classes is None and len(columns) > len(found.classes):
            found = inputs.coded(labels, checked, columns, what)
        self.coded, self.classes, votes = found, found.classes.tolist(), found.votes
        self.ordered, self.tie_break = ordered, stream(seed, "aggregate").random(len(votes.rows))
        self.labels = votes.majority(ordered, self.tie_break)
        self.features = self.pred_probs = self.class_shares = None
        if features is not None:
            self.features = inputs.feature_matrix(features, votes.n_items)
            inputs.check_aligned(labels, features, "features")
        if pred_probs is not None:
            order = sorted(self.classes) if classes is None else None
            self.pred_probs = inputs.probabilities(pred_probs, votes.n_items, self.classes, order)
            inputs.check_aligned(labels, pred_probs, "pred_probs")
        if class_shares is not None:
            stated = stated_shares(class_shares, self.classes)
            check_bearable(stated, self.classes, votes.labels)
            self.class_shares = as_array(stated, self.classes)

    @cached_property
    def model(self) -> LabelModel:
        classes, votes = len(self.classes), self.coded.votes
        if classes < 2:
            raise InputError("With only one class, no label can be wrong. Check the labels.")
        safe = safe_vote.fit(votes, self.ordered, self.tie_break) if votes.enough_overlap else None
        return LabelModel.fit(
            self.labels,
            classes,
            votes=safe,
            features=self.features,
            pred_probs=self.pred_probs,
            class_shares=self.class_shares,
        ).with_checks(self.coded.known)


def agreement(
    labels: Any, *, ordered: bool = False, classes: Classes = None, seed: int = 0
) -> Agreement:
    """Measure how far annotators agree, on the items with two or more labels.

    Args:
        labels: A table of items by annotators.
        ordered: Whether the classes are a scale.
        seed: Draws the bootstrap.

    Returns:
        A result with `observed_agreement`, `cohen_kappa`, `fleiss_kappa`, `gwet_ac1` and
        `krippendorff_alpha`, and on a scale `ordinal_alpha` and `weighted_kappa`.

    Example:
        >>> stats.agreement([["a", "a"], ["b", "b"], ["a", "b"], ["b", None]]).observed_agreement
        0.666...
    """
    return measure_agreement(
        inputs.coded(labels, None, classes, are_pooled=False).votes, seed, ordered
    )


def consensus(
    labels: Any,
    *,
    features: Any = None,
    pred_probs: Any = None,
    checked: Any = None,
    classes: Classes = None,
    class_shares: Shares = None,
    seed: int = 0,
) -> outcomes.Consensus:
    """Give each item its likeliest class, from the votes, the features and the checks.

    Args:
        labels: A vector, or a table of items by annotators.
        features, pred_probs: What a model may learn from, or what yours predicts.
        checked: The true class of some items.
        class_shares: The true shares of the classes, where you know them: `equal`, or a mapping.
        seed: Breaks ties.

    Returns:
        A result with `labels`, and `probabilities` with a column for each of its `classes`.

    Example:
        >>> votes = [[1, 1, 2], [2, 2, 2], [1, 1, 1]]
        >>> stats.consensus(votes, checked=[None, None, 2]).labels.tolist()
        [1, 2, 2]
    """
    evidence = {"features": features, "pred_probs": pred_probs, "class_shares": class_shares}
    given = Given(labels, checked, classes, **evidence, seed=seed)
    return outcomes.Consensus(given.coded.classes, given.coded.index, given.model)


def suspects(
    labels: Any,
    *,
    features: Any = None,
    pred_probs: Any = None,
    checked: Any = None,
    ordered: bool = False,
    classes: Classes = None,
    class_shares: Shares = None,
    seed: int = 0,
) -> outcomes.Suspects:
    """Score how suspect each label is.

    Args:
        labels: A vector, or a table of items by annotators.
        features, pred_probs: What a model may learn from, or what yours predicts. A vector of
            labels needs one of them.
        checked: The true class of a random sample of the items. With 20 or more, a score is the
            chance that the label is wrong. Otherwise it is a rank from 0 to 1.
        ordered: Whether the classes are a scale, so that a far miss is more suspect.
        class_shares: The true shares of the classes, where you know them: `equal`, or a mapping.
        seed: Breaks ties.

    Returns:
        A result with `scores` and `suggested`, in the items' order.

    Example:
        >>> true = np.arange(100) % 2
        >>> labels = np.r_[1, true[1:]]
        >>> int(stats.suspects(labels, pred_probs=0.1 + 0.8 * np.eye(2)[true]).scores.argmax())
        0
    """
    evidence = {"features": features, "pred_probs": pred_probs, "class_shares": class_shares}
    given = Given(labels, checked, classes, **evidence, ordered=ordered, seed=seed)
    if features is None and pred_probs is None and not given.coded.votes.overlap:
        raise InputError("With one label an item, finding suspects needs features or pred_probs.")
    return outcomes.Suspects(
        name=_NAME,
        classes=given.coded.classes,
        index=given.coded.index,
        labels=given.labels,
        model=given.model,
        draws=int(((given.coded.known != NONE) & (given.labels != NONE)).sum()),
        ordered=ordered,
    )


def estimate(
    labels: Any,
    checked: Any = None,
    *,
    features: Any = None,
    pred_probs: Any = None,
    weights: Any = None,
    groups: Any = None,
    classes: Classes = None,
    seed: int = 0,
) -> Estimate:
    """Estimate the error rate, the true class shares and each annotator's accuracy.

    Args:
        labels: A vector, or a table of items by annotators.
        checked: The true class of a *random* sample of the items. Without it nothing is measured.
        features, pred_probs: These narrow the intervals. A poor model cannot bias them.
        weights: Where the sample was stratified: for each item, the inverse of the chance that it
            was drawn. Only those of the checked items are read.
        groups: A value for each item. `slices` then has the figures of each, and the differences.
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
    given = Given(labels, checked, classes, features=features, pred_probs=pred_probs, seed=seed)
    known, labelled = given.coded.known, given.labels != NONE
    drawn = np.flatnonzero(labelled & (known != NONE))
    is_gold = 2 * len(drawn) >= labelled.sum() and (weights is None or len(drawn) == labelled.sum())
    basis: Basis = "gold" if is_gold else "checks" if len(drawn) else "none"
    design = partial(Design.uniform, drawn, labelled)
    if weights is not None:
        own = inputs.positive_weights(inputs.per_item(weights, labels, "weights").iloc[drawn])
        design = partial(Design.weighted, drawn, labelled, own)
    by = {} if groups is None else inputs.masks_of(inputs.per_item(groups, labels, "groups"))
    predict = (lambda: given.model.out_of_sample) if len(given.classes) > 1 else None
    return Estimate(
        name=_NAME,
        classes=given.classes,
        annotators=given.coded.annotators,
        votes=given.coded.votes,
        labels=given.labels,
        labelled=labelled,
        known=known,
        sample=sample_of(basis, known, labelled, design, predict),
        sample_basis=basis,
        groups=by,
    )


def dependence(
    labels: Any,
    gold: Any,
    *,
    features: Any,
    clusters: int = 5,
    classes: Classes = None,
    seed: int = 0,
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
    given = Given(labels, gold, classes, features=features, seed=seed, what="gold")
    if given.features is None or clusters < 2:
        raise InputError("The test needs features, and two or more clusters in each class.")
    true, count = np.where(given.labels != NONE, given.coded.known, NONE), len(given.classes)
    found = within_classes(inputs.at_unit_length(given.features), true, clusters, seed)
    tables = label_tables(true, found, given.labels, (count, clusters, count))
    return outcomes.Dependence(
        given.coded.classes, tables, permutation_test(tables, stream(seed, "permutation"))
    )


def triggers(labels: Any, gold: Any, *, texts: Any, classes: Classes = None) -> Triggers:
    """Find the words and short phrases that go with each kind of mistake.

    Args:
        labels: A vector, or a table of items by annotators.
        gold: The true classes. Items without one are left out.
        texts: A text for each item, in any script.

    Returns:
        A result whose `table()` has a row for each word, the strongest first, and whose `patterns`
        group the words that occur together.

    Example:
        >>> texts = ["Stocks fall"] * 10 + ["Talks fail"] * 30
        >>> labels = ["Business"] * 10 + ["World"] * 30
        >>> stats.triggers(labels, ["World"] * 40, texts=texts).patterns[0].title
        'World, labelled Business: stocks, fall'
    """
    given = Given(labels, gold, classes, what="gold")
    texts = inputs.per_item(texts, labels, "texts")
    if not any(isinstance(text, str) for text in texts):
        raise InputError(
            "texts holds no string. Pass the texts themselves, and not their features."
        )
    terms = terms_of(texts.fillna("").astype(str).tolist())
    return Triggers(_NAME, given.classes, given.labels, given.coded.known, terms)


def add_noise(
    labels: Any,
    *,
    features: Any,
    rate: float = 0.2,
    strength: float = borderline.USUAL,
    matrix: Any = None,
    classes: Classes = None,
    seed: int = 0,
) -> outcomes.Noise:
    """Simulate mistakes like people's: near the borders between classes, and gathered by topic.

    Args:
        labels: The true classes.
        features: What places the items between the classes.
        rate: The share to flip. The nearest classes are confused most.
        strength: How much the mistakes depend on the features, from 0 to 5.
        matrix: A transition matrix in place of the rate, with a row for each true class.

    Returns:
        A result with the simulated `labels`.

    Example:
        >>> features, true = np.random.default_rng(0).normal(size=(900, 4)), np.arange(900) % 3
        >>> round(float((stats.add_noise(true, features=features).labels != true).mean()), 1)
        0.2
    """
    given = Given(labels, None, classes, features=features, seed=seed)
    if given.features is None or (count := len(given.classes)) < 2:
        raise InputError("Noise needs features, and two classes or more.")
    if not (0 <= rate <= 1 and 0 <= strength <= borderline.STRONGEST):
        raise InputError(
            f"Give a rate from 0 to 1, and a strength from 0 to {borderline.STRONGEST:g}."
        )
    borders = borderline.Borders(given.features, given.labels, count)
    if matrix is None:
        matrix = borders.nearby_matrix(rate)
    matrix = row_shares(inputs.probabilities(matrix, count, given.classes))
    flipped = borders.flip(matrix, strength, stream(seed, "flips"), seed)
    return outcomes.Noise(given.coded.classes, given.coded.index, given.labels, flipped)


def audit(
    labels: Any, *, features: Any, test_features: Any = None, classes: Classes = None, seed: int = 0
) -> Audit:
    """Find near-copies, leaks, items that belong to no class, and classes that overlap.

    Args:
        labels: A vector, or a table of items by annotators.
        features: What the items are compared by.
        test_features: Those of a test set, in the same space, to find the items that it also holds.
        seed: Breaks ties.

    Returns:
        A result whose `duplicates`, `conflicts`, `leaks` and `outliers` are row positions, and
        whose `overlaps` are pairs of classes, the strongest first.

    Example:
        >>> features = np.random.default_rng(0).normal(size=(100, 20))[[*range(100), 7]]
        >>> stats.audit(np.arange(101) % 2, features=features).conflicts
        [7, 100]
    """
    given = Given(labels, None, classes, features=features, seed=seed)
    if (points := given.features) is None:
        raise InputError("An audit needs features.")
    if test_features is not None:
        points = inputs.feature_matrix(*inputs.stacked(features, test_features))
    found = neighbourhoods(points, given.labels, len(given.classes))
    return Audit(given.coded.classes, np.arange(len(given.labels)), given.labels, **found)
