"""`guided` as a scikit-learn estimator."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from noisyag_core.errors import InputError
from noisyag_core.stats.arrays import Given
from noisyag_core.stats.ranking import training_targets

_LEAST_WEIGHT = 0.01


class NoiseRobustClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """A classifier that learns from each item's class chances, in place of its noisy label.

    The chances come from the features, the labels and any checked items. Each item is repeated for
    each class that it may have, weighted by that chance.

    Args:
        estimator: Any classifier whose `fit` takes `sample_weight`. By default, logistic
            regression.

    Attributes:
        estimator_: The fitted classifier.
        chances_: The class chances of the training items, with a column for each of `classes_`.

    Example:
        >>> X, labels = np.eye(2)[np.arange(60) % 2], ["cat"] * 2 + ["cat", "dog"] * 29
        >>> noisyag.NoiseRobustClassifier().fit(X, labels).predict(X[:2]).tolist()
        ['cat', 'dog']
    """

    __metadata_request__fit: ClassVar = {"checked": True}

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def _inner(self) -> Any:
        return LogisticRegression(C=10, max_iter=1000) if self.estimator is None else self.estimator

    def fit(self, X: Any, y: Any, checked: Any = None) -> Self:
        """`checked` has the true class of some rows, and `None` or NaN for the others."""
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        if not has_fit_parameter(self._inner(), "sample_weight"):
            raise InputError(
                f"{type(self._inner()).__name__} takes no sample weights. Wrap a classifier that "
                "does."
            )
        given = Given.of(y, checked, X, None, 0)
        self.chances_ = training_targets(given.evidence, given.coded.known)
        self.classes_ = given.coded.classes.astype(
            y.dtype.kind if y.dtype.kind in "US" else y.dtype
        )
        likeliest = self.chances_ == self.chances_.max(0)
        rows, codes = np.nonzero((self.chances_ >= _LEAST_WEIGHT) | likeliest)
        self.estimator_ = clone(self._inner()).fit(
            X[rows], codes, sample_weight=self.chances_[rows, codes]
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.classes_[self.estimator_.predict(X)]

    @available_if(lambda self: hasattr(self._inner(), "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.estimator_.predict_proba(X)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self._inner()).input_tags.sparse
        return tags
