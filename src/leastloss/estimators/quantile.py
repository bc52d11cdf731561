"""Median and quantile regression."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.parameters import require_number
from leastloss.estimators.robust import RobustModel
from leastloss.rows.threads import serial_blas
from leastloss.solvers.linear import Problem
from leastloss.solvers.losses import Quantile
from leastloss.solvers.quantile import quantile, whitened
from leastloss.solvers.robust import Start

if TYPE_CHECKING:
    import polars as pl


class QuantileRegressor(RobustModel):
    """Find the exact minimum of the weighted mean quantile loss, plus alpha·|coef|₁.

    Parameters
    ----------
    quantile : float or sequence of floats, between 0 and 1
        With a sequence, `coef_` has a row and `predict` a column for each.
    alpha : float
        scikit-learn's L1 penalty, which there is 1 by default. A penalised fit has no errors.
    fit_intercept : bool
    cov_type : "robust", "cluster" or None
        The standard errors, Powell's kernel sandwich. "cluster" needs `groups` in `fit`.

    Attributes
    ----------
    coef_, intercept_, n_iter_ : as in scikit-learn.
    std_errors_, redundant_ : as for `LinearRegression`.
    gap_ : the duality gap at the last step, as a share of the objective.
    """

    def __init__(
        self,
        quantile: Any = 0.5,
        *,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        cov_type: str | None = "robust",
    ) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.cov_type = cov_type

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit each quantile. `groups` has one or two columns of cluster labels."""
        quantiles = np.ravel(self.quantile).tolist()
        if not quantiles:
            raise InputError("quantile must hold at least one number.")
        for q in quantiles:
            require_number("quantile", q, above=0, below=1)
        rows, losses = self._rows(X, y, sample_weight, groups), list(map(Quantile, quantiles))
        with serial_blas():
            problem = Problem.of(rows, bool(self.fit_intercept))
            design = whitened(problem, losses, self.alpha).gathered_if_few()
            start = Start.of(design)
            fits = [quantile(design, loss, self.alpha, start) for loss in losses]
            errors = [
                self._covariance(rows, design, *pair) for pair in zip(fits, losses, strict=True)
            ]
            self._record(design, fits, errors, single=np.ndim(self.quantile) == 0)
        self._quantiles = quantiles
        return self

    def terms(self, level: float = 0.95) -> "pl.DataFrame":
        """As for `LinearRegression`. Several quantiles are stacked, with a `quantile` column."""
        import polars as pl

        inputs.require_fitted(self)
        if self.coef_.ndim == 1:
            return self._terms(0, level)
        return pl.concat(
            self._terms(index, level).with_columns(quantile=pl.lit(q))
            for index, q in enumerate(self._quantiles)
        )
