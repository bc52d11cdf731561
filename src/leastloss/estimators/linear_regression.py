"""Ordinary and weighted least squares, with inference."""

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.linear import LeastSquaresModel
from leastloss.estimators.parameters import require_choice, require_groups_for, require_number
from leastloss.estimators.regression_summary import RegressionSummary
from leastloss.estimators.terms import INTERCEPT, critical_value, terms_frame
from leastloss.rows.base import Block, Rows
from leastloss.rows.threads import serial_blas
from leastloss.solvers import sandwich
from leastloss.solvers.covariance import Basis, Covariance
from leastloss.solvers.linear import LinearFit, Problem

if TYPE_CHECKING:
    import polars as pl

COV_TYPES = "classical", "hc1", "hc3", "cluster", "newey-west"


class LeverageWarning(UserWarning):
    """HC3 standard errors were asked for, and HC1 had to be given."""


class LinearRegression(LeastSquaresModel):
    """Minimise Σ w·(y − intercept − x·coef)², and say how sure the result is.

    Parameters
    ----------
    fit_intercept : bool
    solver : "auto", "normal", "qr" or "gradient"
        "auto" takes the fastest that is accurate for the conditioning that it measures.
    cov_type : "classical", "hc1", "hc3", "cluster" or "newey-west"
        The standard errors. "cluster" needs `groups` in `fit`, and "newey-west" rows in time order.
    max_lags : int or None
        For "newey-west". None takes ⌊4·(n/100)^(2/9)⌋.
    learning_rate, max_iter, tol
        For "gradient", which works on standardised columns.

    Attributes
    ----------
    coef_, intercept_, rank_ : as in scikit-learn.
    std_errors_ : the standard errors of `coef_`, NaN where there is none.
    redundant_ : names of the columns that earlier ones explain exactly. Their coefficient is 0.
    solver_ : the solver that was used.
    loss_curve_, n_iter_ : half the mean squared error at each step of gradient descent.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        solver: str = "auto",
        cov_type: str = "classical",
        max_lags: int | None = None,
        learning_rate: float | str = "auto",
        max_iter: int = 100_000,
        tol: float = 1e-9,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.cov_type = cov_type
        self.max_lags = max_lags
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit one target or several. `groups` has one or two columns of cluster labels."""
        descent, cov_type = self._check_solver(), self._check_cov_type()
        require_groups_for(cov_type, X, groups)
        rows, single = inputs.regression_rows(self, X, y, sample_weight, groups)
        with serial_blas():
            fit = self._solve(Problem.of(rows, bool(self.fit_intercept)), descent)
            covariances = [self._covariance(rows, fit, k, cov_type) for k in range(len(fit.rss))]
            unknown = np.full(fit.has_intercept + rows.n_columns, np.nan)
            errors = np.array([c.standard_errors() if c else unknown for c in covariances])
        if covariances[0] and covariances[0].kind != cov_type:
            message = "A row has leverage 1, where HC3 is undefined: the standard errors are HC1."
            warnings.warn(message, LeverageWarning, stacklevel=2)

        self._fit, self._covariances, self._errors = fit, covariances, errors
        self._set_coefficients(fit.coef, fit.intercept, single)
        self.std_errors_ = errors[0 if single else slice(None), int(fit.has_intercept) :]
        self.rank_ = fit.rank
        self.redundant_: list[str] = []
        if fit.factor and fit.rank < rows.n_columns:
            names = inputs.feature_names(self)
            self.redundant_ = [names[j] for j in fit.factor.redundant]
        return self

    def terms(self, level: float = 0.95, target: int = 0) -> "pl.DataFrame":
        """Each coefficient with its standard error, t statistic, p-value and interval."""
        inputs.require_fitted(self)
        fit, covariance = self._fit, self._covariance_of(target)
        first = int(not fit.has_intercept)
        names = [INTERCEPT, *inputs.feature_names(self)][first:]
        estimates = np.append(fit.intercept[target], fit.coef[:, target])[first:]
        df = covariance.df if covariance else np.nan
        return terms_frame(names, estimates, self._errors[target], df, level)

    def summary(self, target: int = 0) -> RegressionSummary:
        """R², F, AIC and the rest, with the terms."""
        terms = self.terms(target=target)
        covariance = self._covariances[target]
        return RegressionSummary.of(self._fit, target, covariance, self.redundant_, terms)

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: str = "prediction", target: int = 0
    ) -> Floats:
        """Lower and upper bounds, shaped (n, 2).

        A "prediction" interval is for a new outcome of average weight, and a "confidence" interval
        for the mean outcome at that row.
        """
        require_choice("kind", kind, ("prediction", "confidence"))
        rows = inputs.rows(self, X, fitting=False)
        fit, covariance = self._fit, self._require_covariance(target)
        reach = critical_value(level, covariance.df) * np.array([-1, 1])
        mean_weight = fit.moments.weight / fit.moments.count
        noise = self._variance(fit, target) / mean_weight if kind == "prediction" else 0.0
        spread = rows.stack(lambda b: covariance.variance(covariance.basis.coordinates(b.X)))
        fitted = self.predict(X)
        fitted = fitted if fitted.ndim == 1 else fitted[:, target]
        return fitted[:, None] + np.sqrt(spread + noise)[:, None] * reach

    def influence(
        self, X: Any, y: Any, sample_weight: Any = None, target: int = 0
    ) -> "pl.DataFrame":
        """`residual`, `leverage` and `cooks_distance` of the training rows, which you pass again.

        Cook's distance is null for a row of leverage 1: without it, the fit is not defined.
        """
        import polars as pl

        rows, _ = inputs.regression_rows(self, X, y, sample_weight, fitting=False)
        fit, basis = self._fit, self._require_covariance(target).basis
        was_weighted = fit.moments.log_weight or fit.moments.weight != fit.moments.count
        if was_weighted and sample_weight is None:
            raise InputError("The model was fitted with sample_weight: pass the same weights here.")
        if rows.n_targets != len(fit.rss):
            raise InputError(f"y must hold the {len(fit.rss)} target(s) that were fitted.")
        scores = sandwich.Scores(rows, basis, lambda block: fit.residuals(block)[:, target])
        scale = basis.size * self._variance(fit, target)

        def of_block(block: Block) -> Floats:
            block.refuse_non_finite()
            Z, weighted = scores.parts(block)
            leverage = np.einsum("ij,ij->i", Z, Z)
            slack = np.where(leverage > sandwich.EXACTLY_FITTED, np.nan, 1 - leverage)
            distance = (weighted / slack) ** 2 * leverage / (scale or np.nan)
            return np.column_stack([scores.slopes(block), leverage, distance])

        columns = zip(
            ["residual", "leverage", "cooks_distance"],
            np.asarray(rows.stack(of_block)).T,
            strict=True,
        )
        return pl.DataFrame(dict(columns), nan_to_null=True)

    def _check_cov_type(self) -> str:
        cov_type = str(self.cov_type).lower().replace("_", "-")
        require_choice("cov_type", cov_type, COV_TYPES)
        if self.max_lags is not None:
            require_number("max_lags", self.max_lags, least=0, whole=True)
        return cov_type

    def _covariance(self, rows: Rows, fit: LinearFit, target: int, kind: str) -> Covariance | None:
        if fit.factor is None or fit.moments.count == fit.rank + fit.has_intercept:
            return None
        basis = Basis(fit.moments, fit.factor, fit.has_intercept)
        scores = sandwich.Scores(rows, basis, lambda block: fit.residuals(block)[:, target])
        match kind:
            case "hc1":
                return sandwich.hc1(scores)
            case "hc3":
                return sandwich.hc3(scores)
            case "cluster":
                return sandwich.clustered(scores)
            case "newey-west":
                return sandwich.newey_west(scores, self.max_lags)
        return Covariance(kind, basis, self._variance(fit, target), scores.df)

    def _covariance_of(self, target: int) -> Covariance | None:
        require_number("target", target, least=0, below=len(self._covariances), whole=True)
        return self._covariances[target]

    def _require_covariance(self, target: int) -> Covariance:
        if covariance := self._covariance_of(target):
            return covariance
        raise InputError("The errors cannot be estimated: that needs more rows than coefficients.")

    @staticmethod
    def _variance(fit: LinearFit, target: int) -> float:
        """Of the error of a row of weight 1."""
        return fit.rss[target] / (fit.moments.count - fit.rank - fit.has_intercept)
