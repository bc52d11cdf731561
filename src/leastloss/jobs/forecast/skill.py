"""How well scores ranked the returns that followed, and whether luck would explain it."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import stdtr

from leastloss.arrays import Floats, Ints
from leastloss.jobs.forecast.calendar import Timing
from leastloss.jobs.forecast.signals import group_means, ranks
from leastloss.solvers.series_mean import series_mean, usual_lags

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Skill:
    """Spearman's correlation on each date, and the test of its mean. NaN where there is none."""

    by_date: Floats
    mean: float = np.nan
    statistic: float = np.nan
    p_value: float = np.nan

    @classmethod
    def of(cls, scores: Floats, realised: Floats, dates: Ints, timing: Timing) -> "Skill":
        both = ~np.isnan(scores + realised)
        pairs = pl.DataFrame({"date": dates, "ours": scores, "truth": realised}).filter(both)
        which, correlations = pairs.group_by("date").agg(
            pl.corr("ours", "truth", method="spearman")
        )
        by_date = np.full(len(timing.exit), np.nan)
        by_date[which.to_numpy()] = correlations.to_numpy()
        if not len(scored := np.flatnonzero(~np.isnan(by_date))):
            return cls(by_date)
        found = series_mean(by_date[:, None], lags_for(timing, scored))
        statistic = found.mean[0] / np.maximum(found.error[0], 1e-12)  # a perfect record has none
        return cls(by_date, found.mean[0], statistic, 2 * stdtr(found.df[0], -abs(statistic)))

    @property
    def is_real(self) -> bool:
        return bool(self.mean > 0 and self.p_value < SIGNIFICANT)


def lags_for(timing: Timing, dates: Ints) -> int:
    """Thrice the overlap: at lags that just cover it, Bartlett's weights lose a third."""
    return max(3 * (timing.overlap(dates) - 1), usual_lags(len(dates)))


def r_squared(forecasts: Floats, realised: Floats) -> float:
    """Against a forecast of zero."""
    both = ~np.isnan(forecasts + realised)
    total = np.sum(realised[both] ** 2)
    return 1 - np.sum((realised - forecasts)[both] ** 2) / total if total else np.nan


def buckets(scores: Floats, dates: Ints, n_buckets: int) -> Floats:
    """From 0 for a date's lowest scores. Ties share a bucket, so some may be empty."""
    return np.floor(ranks(scores, dates) * n_buckets + 1e-9)


def bucket_returns(bucket: Floats, realised: Floats, dates: Ints, n_buckets: int) -> Floats:
    """Each bucket's return less the average of its date, averaged over the dates."""
    both = ~np.isnan(bucket + realised)
    realised, dates = realised[both], dates[both]
    cells, cell = np.unique(dates * n_buckets + bucket[both].astype(int), return_inverse=True)
    excess = group_means(realised - group_means(realised, dates)[dates], cell)
    return group_means(excess, cells % n_buckets, n_buckets)
