"""Fama-MacBeth regression, for panels whose rows move together on each date."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from leastloss.arrays import Ints
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.dates import row_dates
from leastloss.estimators.linear import LinearModel
from leastloss.estimators.parameters import require_choice, require_number
from leastloss.estimators.terms import INTERCEPT, terms_frame
from leastloss.rows.base import Rows
from leastloss.rows.memory import MemoryRows
from leastloss.rows.threads import serial_blas
from leastloss.solvers.fama_macbeth import cross_sections
from leastloss.solvers.series_mean import series_mean, usual_lags

if TYPE_CHECKING:
    import polars as pl

Dated = tuple[Rows, Callable[[Ints], Any]]
"""Rows with a whole number for each date, and the way back from those."""


class FamaMacBeth(LinearModel):
    """Fit least squares on each date, and average the coefficients over the dates.

    The standard errors are those of the averages, so they allow for any dependence within a date.

    Parameters
    ----------
    fit_intercept : bool
    max_lags : int or None
        Of the Newey-West errors. 0 gives Fama and MacBeth's own, and None takes
        ⌊4·(dates/100)^(2/9)⌋. For returns that each span h dates, give 3·(h − 1).
    small_sample : bool
        Whether the errors and their degrees of freedom allow for the dates being few.

    Attributes
    ----------
    coef_, intercept_ : the averages. A column that no date can measure gets 0.
    std_errors_ : the standard errors of `coef_`, NaN where there is none.
    redundant_ : names of the columns that no date can measure.
    dates_ : the distinct dates, in order.
    date_coef_, date_intercept_ : each date's own fit, NaN where a term sat out.
    n_dates_ : how many dates went into each of `coef_`.
    max_lags_ : the lags that were used.
    """

    def __init__(
        self, *, fit_intercept: bool = True, max_lags: int | None = None, small_sample: bool = True
    ) -> None:
        self.fit_intercept = fit_intercept
        self.max_lags = max_lags
        self.small_sample = small_sample

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """`groups` holds each row's date. Weights count within a date; all dates count the same."""
        require_choice("fit_intercept", self.fit_intercept, (True, False))
        require_choice("small_sample", self.small_sample, (True, False))
        if self.max_lags is not None:
            require_number("max_lags", self.max_lags, least=0, whole=True)
        read = self._rows_elsewhere if inputs.is_elsewhere(X) else self._rows
        rows, dates_of = read(X, y, groups, sample_weight)
        if not rows.n_targets:
            inputs.targets(self, None, rows.n_rows)
        if rows.n_targets > 1:
            raise InputError(f"FamaMacBeth fits one target, and y has {rows.n_targets}.")

        with serial_blas():
            fit = cross_sections(rows, bool(self.fit_intercept))
            lags = usual_lags(len(fit.dates)) if self.max_lags is None else self.max_lags
            if lags >= len(fit.dates):
                raise InputError(f"max_lags={lags} needs more than that many dates.")
            series = np.column_stack([fit.intercepts, fit.slopes])
            self._average = average = series_mean(series, lags, bool(self.small_sample))

        self._first_term = int(not self.fit_intercept)
        self.dates_ = dates_of(fit.dates)
        self.date_coef_, self.date_intercept_ = fit.slopes, fit.intercepts
        self.coef_, self.intercept_ = np.nan_to_num(average.mean[1:]), average.mean[0]
        self.std_errors_, self.n_dates_, self.max_lags_ = average.error[1:], average.count[1:], lags
        names = inputs.feature_names(self)
        self.redundant_ = [names[j] for j in np.flatnonzero(self.n_dates_ == 0)]
        return self

    def terms(self, level: float = 0.95) -> "pl.DataFrame":
        """Each average coefficient with its standard error, t statistic, p-value and interval."""
        inputs.require_fitted(self)
        names, average = [INTERCEPT, *inputs.feature_names(self)], self._average
        df: Any = average.df  # each term has its own
        estimates = np.append(self.intercept_, self.coef_)
        return terms_frame(names, estimates, average.error, df, level)[self._first_term :]

    def _rows(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> Dated:
        X = inputs.matrix(self, X, fitting=True)
        n = X.shape[0]
        y, dates = inputs.targets(self, y, n), row_dates(groups, n)
        weights = inputs.weights(sample_weight, n)
        if dates.dtype.kind == "f":
            distinct, keys = np.unique(dates, return_inverse=True)
            return MemoryRows(X, y, weights, keys[:, None]), distinct.take
        keys = dates.view(np.int64) if dates.dtype.kind == "M" else np.asarray(dates, np.int64)
        return MemoryRows(X, y, weights, keys[:, None]), lambda keys: keys.astype(dates.dtype)

    def _rows_elsewhere(self, X: Any, y: Any, groups: Any, sample_weight: Any) -> Dated:
        if groups is None and not (isinstance(X, Rows) and X.has_groups):
            raise InputError("Pass each row's date as groups.")
        if isinstance(X, Rows):  # whose keys are the dates
            return inputs.rows_elsewhere(
                self, X, y, sample_weight, groups, fitting=True
            ), np.asarray
        from leastloss.estimators.dask_input import numbered

        dates, places = numbered(
            "groups",
            groups,
            lambda part: np.unique(row_dates(part, len(part)), return_inverse=True),
        )
        rows = inputs.rows_elsewhere(self, X, y, sample_weight, places, fitting=True, keys=_keys)
        return rows, dates.take


def _keys(places: Ints, _: int) -> Ints:
    return places.astype(np.int64)[:, None]
