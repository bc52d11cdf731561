"""Least squares with a penalty on the size of the coefficients."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.linear import LeastSquaresModel
from leastloss.estimators.parameters import require_number
from leastloss.rows.base import Rows
from leastloss.rows.threads import serial_blas
from leastloss.solvers.conjugate_gradients import Iterated, conjugate_gradients
from leastloss.solvers.leave_one_out import leave_one_out
from leastloss.solvers.linear import Problem


class Ridge(LeastSquaresModel):
    """Minimise Σ w·(y − intercept − x·coef)² + alpha·|coef|².

    The penalty depends on the columns' units, so put a `Scaler` first unless they are comparable.

    Parameters
    ----------
    alpha : float, one float for each target, or "auto"
        "auto" gives each target the penalty with the least leave-one-out error.
    fit_intercept, solver, learning_rate, max_iter, tol
        As for `LinearRegression`.

    Attributes
    ----------
    coef_, intercept_ : as in scikit-learn.
    alpha_ : the penalty that was used, or one for each target.
    alphas_, cv_errors_ : with "auto", the penalties tried and their mean squared errors.
    solver_, loss_curve_, n_iter_ : as for `LinearRegression`. For large sparse X, "auto" tries
        "conjugate-gradients" first. They keep ten digits, or at least six where X is too large
        for any other solver.
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        solver: str = "auto",
        learning_rate: float | str = "auto",
        max_iter: int = 100_000,
        tol: float = 1e-9,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit one target or several."""
        descent = self._check_solver()
        rows, single = inputs.regression_rows(self, X, y, sample_weight)
        alphas = self._given_alphas(rows.n_targets)
        self.alphas_: Floats | None = None
        self.cv_errors_: Floats | None = None
        with serial_blas():
            if alphas is not None and (found := self._iterated(rows, alphas)):
                coef, intercept, self.n_iter_ = found.coef, found.intercept, found.n_steps
                self.solver_, self.loss_curve_ = "conjugate-gradients", None
            else:
                problem = Problem.of(rows, bool(self.fit_intercept))
                alphas = self._best_alphas(problem, single) if alphas is None else alphas
                coef, intercept = np.empty((problem.d, len(alphas))), np.empty(len(alphas))
                for alpha in sorted(set(alphas)):
                    fit = self._solve(replace(problem, penalty=alpha), descent)
                    own = alphas == alpha
                    coef[:, own], intercept[own] = fit.coef[:, own], fit.intercept[own]
        self._set_coefficients(coef, intercept, single)
        self.alpha_ = float(alphas[0]) if single else alphas
        return self

    def _iterated(self, rows: Rows, alphas: Floats) -> Iterated | None:
        if self.solver != "auto":
            return None
        return conjugate_gradients(rows, bool(self.fit_intercept), alphas)

    def _best_alphas(self, problem: Problem, single: bool) -> Floats:
        self.alphas_, errors = leave_one_out(problem)
        self.cv_errors_ = errors[:, 0] if single else errors
        return self.alphas_[errors.argmin(axis=0)]

    def _given_alphas(self, n_targets: int) -> Floats | None:
        if isinstance(self.alpha, str) and self.alpha == "auto":
            return None
        given = np.ravel(self.alpha).tolist()
        for alpha in given:
            require_number('alpha, unless "auto",', alpha, least=0)
        if len(given) not in (1, n_targets):
            raise InputError(f"There are {len(given)} values of alpha for {n_targets} targets.")
        return np.full(n_targets, given, np.float64)
