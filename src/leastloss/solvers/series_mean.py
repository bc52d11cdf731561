"""The mean of a time series, with Newey and West's standard error.

As published, that error is too small in a short series, and its t statistic has heavier tails than
the normal. With n values and windows of m = lags + 1, centring takes a share m / n out of the
variance, and what remains is about as uncertain as a χ² with (n − m) / Σ(Bartlett weight)² degrees
of freedom. Allowing for both gives exactly Student's test when there are no lags.
"""

from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.solvers.sandwich import Windows, newey_west_lags


@dataclass(frozen=True)
class SeriesMean:
    """One of each for every column. What cannot be estimated is NaN."""

    mean: Floats
    error: Floats
    df: Floats
    count: Ints


def usual_lags(n: int) -> int:
    """Newey and West's rule, but at most a quarter of a short series."""
    return min(newey_west_lags(n), n // 4)


def series_mean(series: Floats, lags: int, small_sample: bool = True) -> SeriesMean:
    """Rows are dates in order. A NaN sits out, and the dates around it stay as far apart."""
    present = ~np.isnan(series)
    count = present.sum(axis=0)
    n, m = np.where(count > 0, count, np.nan), lags + 1
    mean = np.nansum(series, axis=0) / n
    padded = np.pad(np.where(present, series - mean, 0), [(lags, lags), (0, 0)])
    variance = Windows.of(padded, lags).products.diagonal() / m / n**2
    n = np.where(n > m, n, np.nan)
    if small_sample:
        variance, df = variance * n / (n - m), (n - m) * 3 * m / (2 * m**2 + 1)
    else:
        df = n - 1
    return SeriesMean(mean, np.where(df >= 1, np.sqrt(variance), np.nan), df, count)
