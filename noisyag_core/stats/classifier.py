"""A scikit-learn estimator that trains on the label model's probabilities, as `guided` does."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from noisyag_core.errors import InputError
from noisyag_core.stats import inputs
from noisyag_core.stats.arrays import Given, Shares
from noisyag_core.stats.counts import NONE

_LEAST_WEIGHT = 0.01


class NoiseRobustClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """A classifier that learns from each item's class probabilities, in place of its noisy label.

    They come from the features, the labels and any checked items. Each item is repeated for each
    class that it may have, weighted by that probability.

    Args:
        estimator: Any classifier whose `fit` takes `sample_weight`, or a `Pipeline` that ends in
            one. By default, logistic regression.
        class_shares: The true shares of the classes, where you know them: `equal`, or a mapping.

    Attributes:
        estimator_: The fitted classifier.
        targets_: The training items' probabilities, with a column for each of `classes_`.

    Example:
        >>> X, labels = np.eye(2)[np.arange(60) % 2], ["cat"] * 2 + ["cat", "dog"] * 29
        >>> noisyag.NoiseRobustClassifier().fit(X, labels).predict(X[:2]).tolist()
        ['cat', 'dog']
    """

    __metadata_request__fit: ClassVar = {"checked": True}

    def __init__(self, estimator: Any = None, class_shares: Shares = None) -> None:
        self.estimator = estimator
        self.class_shares = class_shares

    def _inner(self) -> Any:
        return LogisticRegression(C=10, max_iter=1000) if self.estimator is None else self.estimator

    def fit(self, X: Any, y: Any, checked: Any = None) -> Self:
        """Fit the label model to `X` and `y`, and then the estimator to its probabilities.

        `checked` has the true class of some rows. It and `y` have `None` or NaN where there is
        none.
        """
        self.estimator_ = last = clone(self._inner())
        if isinstance(last, Pipeline):
            last = last[-1]
        if not has_fit_parameter(last, "sample_weight"):
            raise InputError(
                f"{type(last).__name__} takes no sample weights. Wrap a classifier that does."
            )
        inputs.check_aligned(y, X, "X")
        inputs.check_aligned(y if isinstance(y, pd.Series) else X, checked, "checked")
        y = self._labels(y)
        X = self._validated(X, reset=True)
        check_consistent_length(X, y)
        if last is not self.estimator_ and len(self.estimator_) > 1:
            X = self._transformed(X, y)

        features = X if sparse.issparse(X) else SimpleImputer().fit_transform(X)
        self.classes_ = np.sort(inputs.coded(y, checked).classes)
        if y.dtype != object:
            self.classes_ = self.classes_.astype(y.dtype.kind if y.dtype.kind in "US" else y.dtype)
        model = Given(
            y, checked, self.classes_.tolist(), features=features, class_shares=self.class_shares
        ).model
        is_taught = (model.labels != NONE) | (model.known != NONE)
        self.targets_ = targets = model.training_targets * is_taught[:, None]
        rows, codes = np.nonzero((targets >= _LEAST_WEIGHT) | (targets == targets.max(0)))
        last.fit(_safe_indexing(X, rows), codes, sample_weight=targets[rows, codes])
        return self

    def _labels(self, y: Any) -> np.ndarray:
        if y is None:
            raise ValueError(
                "NoiseRobustClassifier requires y to be passed, but the target y is None."
            )
        y = column_or_1d(y, warn=True)
        given = y[pd.notna(y)]
        check_classification_targets(given.tolist() if y.dtype == object else given)
        return y

    def _transformed(self, X: Any, y: np.ndarray) -> Any:
        """Return what the pipeline's last step reads, after fitting the others on the labelled
        rows.
        """
        rows, steps = np.flatnonzero(pd.notna(y)), self.estimator_[:-1]
        found = steps.fit(_safe_indexing(X, rows), y[rows].tolist()).transform(X)
        self.estimator_.steps[:-1] = steps.steps
        return found.tocsr() if sparse.issparse(found) else found

    def predict(self, X: Any) -> np.ndarray:
        X = self._for_prediction(X)
        return self.classes_[self.estimator_.predict(X)]

    @available_if(lambda self: hasattr(self._inner(), "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._for_prediction(X)
        return self.estimator_.predict_proba(X)

    def _for_prediction(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._validated(X, reset=False)

    def _validated(self, X: Any, reset: bool) -> Any:
        """Return `X` as scikit-learn checks it. A pipeline checks its own input, which may be
        texts.
        """
        if isinstance(self._inner(), Pipeline):
            return X
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(self, X, accept_sparse="csr", ensure_all_finite=finite, reset=reset)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self._inner()).input_tags.sparse
        tags.input_tags.allow_nan = get_tags(self._inner()).input_tags.allow_nan
        return tags
