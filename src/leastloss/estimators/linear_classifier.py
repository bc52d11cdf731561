"""What the linear classifiers share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastloss.arrays import Floats
from leastloss.estimators import inputs
from leastloss.estimators.classifier import Classifier
from leastloss.estimators.parameters import require_choice, require_number
from leastloss.rows.base import Rows
from leastloss.rows.memory import MemoryRows

_SMALL = 1 << 22  # numbers: a copy in the kernels' layout is no burden


class LinearClassifier(Classifier):
    """Predicts the class with the highest `intercept_ + X @ coef_.T`; with two, by its sign."""

    fit_intercept: bool
    warm_start: bool
    max_iter: int
    tol: float
    coef_: Floats
    intercept_: Floats

    def decision_function(self, X: Any) -> Floats:
        """A score for each class, or for two classes that of `classes_[1]` alone."""
        return self._from_scores(X, np.asarray)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        places = self._from_scores(X, lambda s: s > 0 if s.ndim == 1 else s.argmax(axis=1))
        return inputs.labelled(self.classes_, places)

    def _from_scores(self, X: Any, answer: Callable[[Floats], Any]) -> Any:
        rows, intercept = inputs.rows(self, X, fitting=False), self.intercept_

        def finish(scores: Floats) -> Any:
            scores += intercept
            return answer(scores[:, 0] if scores.shape[1] == 1 else scores)

        return rows.products(inputs.per_column(self, "coef_", rows).T, finish)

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

        found = self._classified(X, y, sample_weight)
        rows, d, self.classes_ = found.rows, found.rows.n_columns, found.classes
        if start and start[0].shape != (len(self.classes_) if len(self.classes_) > 2 else 1, d):
            start = None
        if not (inputs.is_elsewhere(X) or rows.is_sparse) and rows.n_rows * d <= _SMALL:
            rows = MemoryRows.of(rows.take(np.arange(rows.n_rows)))
        return rows, start

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
