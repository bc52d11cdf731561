import numpy as np
import pytest
from scipy import stats

from leastloss.solvers.series_mean import series_mean


def test_without_lags_it_is_students_test():
    series = np.random.default_rng(0).normal(size=(12, 3))
    found, student = series_mean(series, 0), stats.ttest_1samp(series, 0)
    np.testing.assert_allclose(found.mean / found.error, student.statistic)
    np.testing.assert_allclose(found.df, student.df)


def test_a_gap_keeps_the_dates_around_it_apart():
    values = np.random.default_rng(0).normal(size=30)
    values[[3, 4, 17]] = np.nan
    at = np.flatnonzero(~np.isnan(values))
    centred, bartlett = values[at] - values[at].mean(), np.maximum(1 - abs(at - at[:, None]) / 4, 0)
    found = series_mean(values[:, None], 3, small_sample=False)
    assert found.error[0] == pytest.approx(np.sqrt(centred @ bartlett @ centred) / 27)


@pytest.mark.parametrize(("n", "overlap"), [(10, 1), (60, 6), (250, 20), (1000, 20)])
def test_overlapping_noise_is_significant_about_one_time_in_twenty(n, overlap):
    walks = np.random.default_rng(0).normal(size=(n + overlap, 1500)).cumsum(axis=0)
    found = series_mean(walks[overlap:] - walks[:-overlap], max(3 * (overlap - 1), 2))
    p_values = 2 * stats.t.sf(abs(found.mean / found.error), found.df)
    assert 0.02 < (p_values < 0.05).mean() < 0.08


def test_too_few_values_have_no_error():
    found = series_mean(np.array([[1, np.nan], [2, np.nan], [4, np.nan]]), 2)
    np.testing.assert_array_equal(found.mean, [7 / 3, np.nan])
    assert np.isnan(found.error).all()
