"""Regression that is squared near the fit and absolute far from it."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from leastloss.estimators import inputs
from leastloss.estimators.parameters import require_number
from leastloss.estimators.robust import RobustModel
from leastloss.rows.threads import serial_blas
from leastloss.solvers.huber import huber
from leastloss.solvers.linear import Problem
from leastloss.solvers.losses import Huber
from leastloss.solvers.whitened import Whitened

if TYPE_CHECKING:
    import polars as pl


class HuberRegressor(RobustModel):
    """Minimise Σ w·(σ + σ·H(r/σ)) + alpha·|coef|² over the coefficients and the scale σ.

    H(z) is z² up to |z| = epsilon, and 2·epsilon·|z| − epsilon² beyond.

    Parameters
    ----------
    epsilon : float, at least 1
    alpha : float
        scikit-learn's L2 penalty, which there is 0.0001 by default. A penalised fit has no errors.
    fit_intercept : bool
    cov_type : "robust", "cluster" or None
        The sandwich standard errors. "cluster" needs `groups` in `fit`.
    max_iter, tol
        Newton steps stop when what is left to gain is `tol` of Σw·σ.

    Attributes
    ----------
    coef_, intercept_, scale_, outliers_, n_iter_ : as in scikit-learn. `scale_` is 0, and there
        are no standard errors, when about half of the rows or more lie exactly on the fit.
    std_errors_, redundant_ : as for `LinearRegression`.
    gap_ : what was left to gain before the last step.
    """

    def __init__(
        self,
        epsilon: float = 1.35,
        *,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        cov_type: str | None = "robust",
        max_iter: int = 300,
        tol: float = 1e-13,
    ) -> None:
        self.epsilon = epsilon
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.cov_type = cov_type
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit one target. `groups` has one or two columns of cluster labels."""
        require_number("epsilon", self.epsilon, least=1)
        require_number("max_iter", self.max_iter, least=1, whole=True)
        require_number("tol", self.tol, least=0)
        rows = self._rows(X, y, sample_weight, groups)
        with serial_blas():
            problem = Problem.of(rows, bool(self.fit_intercept))
            design = Whitened.for_ridge(problem) if self.alpha else Whitened.of(problem)
            fitted = design.gathered_if_few()
            fit = huber(fitted, Huber(self.epsilon), self.alpha, self.tol, self.max_iter)
            loss = Huber(self.epsilon, fit.scale)
            errors = self._covariance(rows, fitted, fit, loss) if fit.scale else None
            self._record(design, [fit], [errors])
        threshold = max(self.epsilon * fit.scale, 10 * fit.exact)
        self.scale_ = fit.scale
        self.outliers_ = design.rows.stack(
            lambda b: np.abs(design.residuals(b, fit.theta)) > threshold
        )
        return self

    def terms(self, level: float = 0.95) -> "pl.DataFrame":
        """Each coefficient with its standard error, t statistic, p-value and interval."""
        inputs.require_fitted(self)
        return self._terms(0, level)
