"""Logistic regression, for two classes or more."""

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning

from leastloss.arrays import Floats
from leastloss.estimators import inputs
from leastloss.estimators.linear_classifier import LinearClassifier
from leastloss.estimators.parameters import require_number
from leastloss.estimators.terms import INTERCEPT, terms_frame
from leastloss.rows.threads import serial_blas
from leastloss.solvers.logistic import logistic

if TYPE_CHECKING:
    import polars as pl

_MOST_NAMED = 8  # columns in a warning
_REMEDIES = {
    "firth": "The fit is Firth's, which is finite.",
    "standardised": "The fit has an L2 penalty with C=1 on standardised columns.",
}


class SeparationWarning(UserWarning):
    """The likelihood has no maximum, so the fit is a penalised one."""


class LogisticRegression(LinearClassifier):
    """Minimise Σ w·(−log of the probability of the row's class) + |coef|² / 2C.

    Where columns separate the classes, wholly or in part, there is no minimum without a penalty.
    A warning then names them, and the fit is Firth's for two classes. For more classes, more
    columns than rows or over 2,000 columns, it has C=1 on standardised columns.

    Parameters
    ----------
    C : float
        By default there is no penalty. A fit with an L2 penalty has no standard errors.
    fit_intercept : bool
    class_weight : dict, "balanced" or None
        Multiplies the weight of each row by that of its class.
    warm_start : bool
        Start a penalised fit from the last one, to save work along a path of C.
    max_iter, tol
        Steps stop when what is left to gain is `tol` of the objective and the odds stand still.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_ : as in scikit-learn. With two classes, the coefficients
        are for the log odds of `classes_[1]`.
    method_ : "likelihood", "penalised", or after separation "firth" or "standardised".
    separating_ : the names of the columns that separate the classes, each alone or together.
    redundant_ : the names of the columns left out because earlier ones determine them.
    std_errors_ : of the coefficients of each later class against `classes_[0]`. NaN if unknown.
    gap_ : what was left to gain before the last step, as a share of the objective.
    """

    def __init__(
        self,
        *,
        C: float = np.inf,
        fit_intercept: bool = True,
        class_weight: Any = None,
        warm_start: bool = False,
        max_iter: int = 5000,
        tol: float = 1e-12,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit labels of any type."""
        if not (isinstance(self.C, float | np.floating) and np.isposinf(self.C)):
            require_number("C", self.C, above=0)
        rows, start = self._rows(X, y, sample_weight)
        n_classes, has_intercept = len(self.classes_), bool(self.fit_intercept)
        with serial_blas():
            fit = logistic(
                rows, n_classes, 1 / self.C, has_intercept, self.tol, self.max_iter, start
            )
        shown, names = slice(n_classes == 2, None), inputs.feature_names(self)
        self.coef_, self.intercept_ = fit.coef[shown], fit.intercept[shown]
        unknown = np.full((n_classes - 1, rows.n_columns + 1), np.nan)
        self._errors = unknown if fit.errors is None else fit.errors
        self.std_errors_ = self._errors[:, 1:]
        self._first_term = int(not has_intercept)
        self.method_, self.n_iter_, self.gap_ = fit.method, np.array([fit.n_iter]), fit.gap
        self.redundant_ = [names[j] for j in fit.redundant]
        self.separating_ = [names[j] for j in fit.separating]
        if fit.method in _REMEDIES:
            warnings.warn(f"{self._cause()} {_REMEDIES[fit.method]}", SeparationWarning, 2)
        if not fit.converged:
            message = (
                f"LogisticRegression stopped short of the optimum, with a gap of {fit.gap:.2g}."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`."""
        return self._from_scores(X, _probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        """Its logarithm, which is finite even where the probability rounds to zero."""
        return self._from_scores(X, _log_probabilities)

    def terms(self, level: float = 0.95) -> "pl.DataFrame":
        """Each coefficient with its standard error, z statistic, p-value, interval and odds ratio.

        They are for the odds of the class in the column `class` against `classes_[0]`.
        """
        import polars as pl

        inputs.require_fitted(self)
        lines = np.column_stack([self.intercept_, self.coef_])
        lines = lines if len(lines) == 1 else lines[1:] - lines[0]
        shown = slice(self._first_term, None)
        names = [INTERCEPT, *inputs.feature_names(self)][shown]
        estimates, errors = lines[:, shown].ravel(), self._errors[:, shown].ravel()
        return terms_frame(names * len(lines), estimates, errors, np.inf, level).with_columns(
            pl.col("estimate").exp().alias("odds_ratio"),
            pl.col("ci_low", "ci_high").exp().name.map(lambda end: f"odds_ratio_{end[3:]}"),
            pl.Series("class", self.classes_[1:].repeat(len(names)).tolist(), strict=False),
        )

    def _cause(self) -> str:
        if not (names := self.separating_):
            return "With more columns than rows, the likelihood has no single maximum."
        listed = ", ".join(map(repr, names[:_MOST_NAMED]))
        listed += f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        subject = f"Column {listed} separates" if len(names) == 1 else f"Columns {listed} separate"
        return f"{subject} the classes, in some rows or all, so the likelihood has no maximum."


def _log_probabilities(scores: Floats) -> Floats:
    if scores.ndim == 2:
        return log_softmax(scores, axis=1)
    likelier = -np.log1p(np.exp(-np.abs(scores)))
    return np.column_stack([likelier - np.maximum(scores, 0), likelier + np.minimum(scores, 0)])


def _probabilities(scores: Floats) -> Floats:
    if scores.ndim == 2:
        return softmax(scores, axis=1)
    with np.errstate(over="ignore", divide="ignore"):
        odds = np.exp(scores)
        return np.column_stack([1 / (1 + odds), 1 / (1 + 1 / odds)])
