"""The linear support vector machine."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from leastloss.estimators.linear_classifier import LinearClassifier
from leastloss.estimators.parameters import require_choice, require_number
from leastloss.rows.threads import serial_blas
from leastloss.solvers.linear_svm import linear_svms
from leastloss.solvers.margin import Hinge


class LinearSVC(LinearClassifier):
    """Minimise C·Σ w·loss(1 − margin) + ½·|coef|². The intercept is not penalised.

    With more than two classes, each is fitted against the rest.

    Parameters
    ----------
    C : float
    loss : "squared_hinge" or "hinge"
    fit_intercept : bool
    class_weight : dict, "balanced" or None
        Multiplies the weight of each row by that of its class.
    warm_start : bool
        Start from the last fit, to save work along a path of C.
    max_iter, tol
        The fit stops when `gap_` is at most `tol`.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_ : as in scikit-learn.
    gap_ : the duality gap: the objective is within this share of the least possible.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        loss: str = "squared_hinge",
        fit_intercept: bool = True,
        class_weight: Any = None,
        warm_start: bool = False,
        max_iter: int = 10_000,
        tol: float = 1e-7,
    ) -> None:
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit labels of any type."""
        require_number("C", self.C, above=0)
        require_choice("loss", self.loss, ("squared_hinge", "hinge"))
        rows, start = self._rows(X, y, sample_weight)
        hinge = Hinge(self.loss == "squared_hinge", 1 / self.C, bool(self.fit_intercept))
        positives = range(len(self.classes_)) if len(self.classes_) > 2 else [1]
        with serial_blas():
            fits = linear_svms(rows, hinge, positives, self.tol, self.max_iter, start)
        self.coef_ = np.array([fit.coef for fit in fits])
        self.intercept_ = np.array([fit.intercept for fit in fits])
        self.n_iter_ = max(fit.n_iter for fit in fits)
        self.gap_ = max(fit.gap for fit in fits)
        if not all(fit.converged for fit in fits):
            message = f"LinearSVC stopped short of the optimum, with a gap of {self.gap_:.2g}."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self
