"""What the linear classifiers share."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin

from leastloss.arrays import Floats
from leastloss.estimators import inputs
from leastloss.estimators.classes import encode
from leastloss.estimators.parameters import require_choice, require_number
from leastloss.kernels.project import project
from leastloss.rows.base import Block, Rows
from leastloss.rows.kept import KeptRows
from leastloss.rows.memory import MemoryRows

_SMALL = 1 << 22  # numbers: a copy in the kernels' layout is no burden


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Predicts the class with the highest `intercept_ + X @ coef_.T`; with two, by its sign."""

    fit_intercept: bool
    class_weight: Any
    warm_start: bool
    max_iter: int
    tol: float
    coef_: Floats
    intercept_: Floats

    def decision_function(self, X: Any) -> Floats:
        """A score for each class, or for two classes that of `classes_[1]` alone."""
        rows = MemoryRows(inputs.matrix(self, X, fitting=False))
        slopes, origin = np.asarray(self.coef_, np.float64).T, np.zeros(rows.n_columns)

        def of_block(block: Block) -> Floats:
            scores = project(block.X, origin, slopes)
            if not np.isfinite(scores).all():
                block.refuse_non_finite()
            return scores + self.intercept_

        scores = rows.stack(of_block)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def _rows(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Rows, tuple[Floats, Floats] | None]:
        """Rows with class numbers for y, and the last fit if the next is to start from it."""
        require_choice("fit_intercept", self.fit_intercept, (True, False))
        require_choice("warm_start", self.warm_start, (True, False))
        require_number("max_iter", self.max_iter, least=1, whole=True)
        require_number("tol", self.tol, least=0)
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        start = (self.coef_, self.intercept_) if is_warm else None

        X = inputs.matrix(self, X, fitting=True)
        n, d = X.shape
        labels = encode(self, y, n, sample_weight, self.class_weight)
        self.classes_ = labels.classes
        if start and start[0].shape != (len(self.classes_) if len(self.classes_) > 2 else 1, d):
            start = None
        rows = MemoryRows(
            X, cast(Floats, labels.codes), labels.weights
        )  # each block converts its own
        return KeptRows(rows) if issparse(X) or n * d <= _SMALL else rows, start

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
