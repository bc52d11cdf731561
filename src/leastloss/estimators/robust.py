"""What the quantile and Huber regressors share: one target, and sandwich standard errors."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import column_or_1d

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.checks import as_input_error, refuse_masked
from leastloss.estimators.linear import LinearModel
from leastloss.estimators.parameters import require_choice, require_groups_for, require_number
from leastloss.estimators.terms import INTERCEPT, terms_frame
from leastloss.rows.base import Rows
from leastloss.solvers.covariance import Covariance
from leastloss.solvers.losses import Huber, Quantile
from leastloss.solvers.robust import RobustFit
from leastloss.solvers.robust_errors import covariance
from leastloss.solvers.whitened import Whitened

if TYPE_CHECKING:
    import polars as pl


class RobustModel(LinearModel):
    alpha: float
    fit_intercept: bool
    cov_type: str | None

    def _rows(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Rows:
        require_choice("fit_intercept", self.fit_intercept, (True, False))
        require_number("alpha", self.alpha, least=0)
        if self.cov_type is not None:
            require_choice("cov_type", self.cov_type, ("robust", "cluster"))
        require_groups_for(self.cov_type, X, groups)
        if inputs.is_elsewhere(X):
            if (rows := inputs.regression_rows(self, X, y, sample_weight, groups)[0]).n_targets > 1:
                raise InputError(f"{type(self).__name__} fits one target, not {rows.n_targets}.")
            return rows
        refuse_masked("y", y)
        with as_input_error():
            if y is not None and np.asarray(y).ndim > 1:
                y = column_or_1d(y, warn=True)
        return inputs.regression_rows(self, X, y, sample_weight, groups)[0]

    def _covariance(
        self, rows: Rows, design: Whitened, fit: RobustFit, loss: Quantile | Huber
    ) -> Covariance | None:
        if self.cov_type is None:
            return None
        return covariance(design, fit, loss, rows if self.cov_type == "cluster" else None)

    def _record(
        self,
        design: Whitened,
        fits: list[RobustFit],
        covariances: list[Covariance | None],
        single: bool = True,
    ) -> None:
        if not all(fit.converged for fit in fits):
            gap = max(fit.gap for fit in fits)
            message = (
                f"{type(self).__name__} stopped short of the optimum, with a gap of {gap:.2g}."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        coef = np.column_stack([design.slopes @ fit.theta for fit in fits])
        if self.alpha > 0:  # what a penalty has set to zero should read as zero
            about = design.basis.moments
            spreads = np.sqrt(about.squares[: len(coef), None] / about.weight)
            coef[np.abs(coef) * spreads <= fits[0].exact] = 0
        self._set_coefficients(
            coef, np.array([design.intercept(fit.theta) for fit in fits]), single
        )
        first = int(design.basis.has_intercept)
        unknown = np.full(first + len(coef), np.nan)
        self._errors = np.array([c.standard_errors() if c else unknown for c in covariances])
        self._df = covariances[0].df if covariances[0] else np.nan
        self.std_errors_: Floats = self._errors[0 if single else slice(None), first:]
        names = inputs.feature_names(self)
        self.redundant_ = (
            [names[j] for j in design.basis.factor.redundant] if design.identified else []
        )
        self.n_iter_ = max(max(fit.n_iter for fit in fits), 1)
        self.gap_ = max(fit.gap for fit in fits)

    def _terms(self, index: int, level: float) -> "pl.DataFrame":
        errors = self._errors[index]
        names = [INTERCEPT, *inputs.feature_names(self)][-len(errors) :]
        estimates = np.append(np.ravel(self.intercept_)[index], np.atleast_2d(self.coef_)[index])
        return terms_frame(names, estimates[-len(errors) :], errors, self._df, level)
