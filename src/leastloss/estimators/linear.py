"""What every linear regressor shares."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from leastloss.arrays import Floats
from leastloss.estimators import inputs
from leastloss.estimators.checks import as_input_error
from leastloss.estimators.parameters import require_choice, require_number
from leastloss.solvers.gradient_descent import Descent
from leastloss.solvers.least_squares import SOLVERS, least_squares
from leastloss.solvers.linear import LinearFit, Problem


class LinearModel(RegressorMixin, BaseEstimator):
    """Predicts `intercept_ + X @ coef_.T`."""

    coef_: Floats
    intercept_: Any

    def predict(self, X: Any) -> Floats:
        """The fitted value of each row, in float64."""
        rows = inputs.rows(self, X, fitting=False)
        coef, intercept = inputs.per_column(self, "coef_", rows), self.intercept_
        slopes = coef.reshape(-1, rows.n_columns).T
        levels = np.full(slopes.shape[1], intercept, np.float64)
        fitted = rows.times(slopes, None, levels, np.float64)
        return fitted[:, 0] if coef.ndim == 1 else fitted

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the targets."""
        from sklearn.metrics import r2_score  # slow to import, and no fit needs it

        y, fitted, weights = map(inputs.computed, (y, self.predict(X), sample_weight))
        with as_input_error():
            return r2_score(y, fitted, sample_weight=weights)

    def _set_coefficients(self, coef: Floats, intercept: Floats, single: bool) -> None:
        self.coef_ = coef[:, 0].copy() if single else coef.T.copy()
        self.intercept_ = intercept[0] if single else intercept.copy()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LeastSquaresModel(LinearModel):
    """A linear model under squared loss, with a choice of solver and any number of targets."""

    fit_intercept: bool
    solver: str
    learning_rate: float | str
    max_iter: int
    tol: float

    def _check_solver(self) -> Descent:
        require_choice("fit_intercept", self.fit_intercept, (True, False))
        require_choice("solver", self.solver, SOLVERS)
        require_number("max_iter", self.max_iter, least=1, whole=True)
        require_number("tol", self.tol, least=0)
        if isinstance(self.learning_rate, str) and self.learning_rate == "auto":
            return Descent(None, self.max_iter, self.tol)
        require_number('learning_rate, unless "auto",', self.learning_rate, above=0)
        return Descent(float(self.learning_rate), self.max_iter, self.tol)

    def _solve(self, problem: Problem, descent: Descent) -> LinearFit:
        fit = least_squares(problem, self.solver, descent)
        if not fit.converged:
            warnings.warn(
                f"Gradient descent had not converged after {self.max_iter:,} steps. "
                'Raise max_iter or learning_rate, or use solver="auto".',
                ConvergenceWarning,
                stacklevel=3,
            )
        self.solver_, self.loss_curve_ = fit.solver, fit.losses
        self.n_iter_ = 1 if fit.losses is None else len(fit.losses) - 1
        return fit

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
