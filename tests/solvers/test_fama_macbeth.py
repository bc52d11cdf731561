import numpy as np
import pytest

from leastloss.rows.memory import MemoryRows
from leastloss.solvers.fama_macbeth import cross_sections
from tests.uneven import UnevenRows


def panel(n=600, d=3):
    r = np.random.default_rng(0)
    X, dates = r.normal(size=(n, d)), r.choice([-7, 0, 3, 10**15, 44], n)
    return X, X @ np.arange(1, d + 1) + r.normal(size=n), dates


def date_by_date(X, y, dates, w=None):
    root = np.ones(len(y)) if w is None else np.sqrt(w)
    A, b = np.c_[np.ones(len(y)), X] * root[:, None], y * root
    return np.array([np.linalg.lstsq(A[dates == t], b[dates == t])[0] for t in np.unique(dates)])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("in_order", [False, True])
def test_one_pass_over_any_blocks_gives_each_dates_least_squares(seed, in_order):
    X, y, dates = panel()
    dates = np.sort(dates) if in_order else dates
    w = np.random.default_rng(seed).integers(0, 4, len(y)).astype(float)
    w[0] = 0  # a whole block of no weight
    rows = UnevenRows(X, y, w, dates, seed)
    fit = cross_sections(rows, True)
    assert rows.passes == 1
    assert fit.dates.tolist() == sorted(set(dates))
    np.testing.assert_allclose(np.c_[fit.intercepts, fit.slopes], date_by_date(X, y, dates, w))


def test_nearly_collinear_dates_keep_their_digits_in_a_second_pass():
    X, _, dates = panel()
    X[dates == 3, 1] = X[dates == 3, 0] + 1e-7 * X[dates == 3, 1]
    rows = UnevenRows(X, X @ [1, 2, 3] + 4, groups=dates)
    np.testing.assert_allclose(cross_sections(rows, True).slopes, [[1, 2, 3]] * 5, rtol=1e-7)
    assert rows.passes == 2


def test_dates_far_apart_in_level_lose_no_digits():
    X, y, dates = panel()
    X = np.round(X * 64) / 64  # so that the shift is exact
    shifted = X + 1e10 * np.searchsorted(np.unique(dates), dates)[:, None]
    fit = cross_sections(UnevenRows(shifted, y, groups=dates), True)
    np.testing.assert_allclose(fit.slopes, date_by_date(X, y, dates)[:, 1:], rtol=1e-11)


def test_a_wild_first_row_of_little_weight_loses_no_digits():
    X, y, dates = panel()
    dates, w = np.sort(dates), np.ones(len(y))
    X[0], w[0] = 1e9, 1e-30
    fit = cross_sections(MemoryRows(X, y, w, dates[:, None]), True)
    np.testing.assert_allclose(fit.slopes, date_by_date(X, y, dates, w)[:, 1:], rtol=1e-10)


def test_columns_that_one_date_cannot_tell_apart_both_sit_out_on_it():
    X, _, dates = panel()
    X[dates == 0, 2] = 5 * X[dates == 0, 0]
    fit = cross_sections(UnevenRows(X, X @ [1, 2, 3] + 4, groups=dates), True)
    expected = np.array([[1.0, 2, 3]] * 5)
    expected[1, [0, 2]] = np.nan
    np.testing.assert_allclose(fit.slopes, expected)
    np.testing.assert_allclose(fit.intercepts, 4)
