import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from leastloss import FamaMacBeth, InputError


def panel(n_assets=30, n_dates=12):
    r = np.random.default_rng(0)
    dates = np.repeat(np.arange(n_dates), n_assets)
    X = np.round(r.normal(size=(len(dates), 3)) * 1024) / 1024
    return X, X @ [1, -2, 0.5] + r.normal(size=n_dates)[dates] + r.normal(size=len(dates)), dates


def assert_same(model, other):
    np.testing.assert_allclose(model.terms().drop("term"), other.terms().drop("term"), rtol=1e-8)


class Dated(FamaMacBeth):
    """scikit-learn's checks pass no dates, so this deals the rows out over two."""

    def fit(self, X, y):
        n = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit(X, y, groups=np.arange(n) % 2 * (n >= 30))


@parametrize_with_checks([Dated()], legacy=False)
def test_it_keeps_scikit_learns_protocol(estimator, check):
    check(estimator)


def test_petersens_values_reproduce(shared):
    table = pl.read_csv(shared / "data/stocks/petersen.csv")
    reference = json.loads((shared / "data/stocks/petersen_reference.json").read_text())
    published, computed = reference["published"], reference["computed_not_published"]

    def digits(column, **settings):
        terms = FamaMacBeth(**settings).fit(table[["x"]], table["y"], groups=table["year"]).terms()
        return [f"{value:.8f}" for value in terms[column]]

    assert digits("estimate") == published["fama_macbeth_coefficients"]["value"]
    assert digits("std_error", max_lags=0) == computed["se_fama_macbeth"]
    newey_west = published["se_fama_macbeth_newey_west_lag1"]["value"]
    assert digits("std_error", max_lags=1, small_sample=False) == newey_west


@pytest.mark.parametrize("intercept", [True, False])
def test_it_agrees_with_linearmodels(intercept):
    peer = pytest.importorskip("linearmodels.panel")
    X, y, dates = panel()
    w = np.random.default_rng(1).uniform(0.5, 2, len(y))
    index = pd.MultiIndex.from_arrays([np.arange(len(y)) % 30, dates])
    exog = pd.DataFrame(np.c_[np.ones(len(y)), X][:, int(not intercept) :], index)
    theirs = peer.FamaMacBeth(pd.Series(y, index), exog, weights=pd.Series(w, index))
    theirs = theirs.fit(debiased=False)
    ours = FamaMacBeth(fit_intercept=intercept, max_lags=0, small_sample=False)
    ours = ours.fit(X, y, groups=dates, sample_weight=w).terms()
    np.testing.assert_allclose(ours["estimate"], theirs.params)
    np.testing.assert_allclose(ours["std_error"], theirs.std_errors)


def test_a_dummy_that_is_all_zero_on_some_dates_sits_out_alone():
    X, y, dates = panel()
    X[:, 1] = (X[:, 1] > 0) & (dates >= 4)
    model = FamaMacBeth().fit(X, y, groups=dates)
    early = FamaMacBeth().fit(X[dates < 4][:, [0, 2]], y[dates < 4], groups=dates[dates < 4])
    late = FamaMacBeth().fit(X[dates >= 4], y[dates >= 4], groups=dates[dates >= 4])
    assert model.n_dates_.tolist() == [12, 8, 12]
    np.testing.assert_allclose(model.date_coef_[:4, [0, 2]], early.date_coef_)
    np.testing.assert_allclose(model.date_intercept_[:4], early.date_intercept_)
    assert model.coef_[1] == pytest.approx(late.coef_[1])
    recoded = X * [1, -1, 1] + [0, 1, 0]
    np.testing.assert_allclose(
        FamaMacBeth().fit(recoded, y, groups=dates).predict(recoded), model.predict(X)
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_column_that_no_date_can_measure_is_named(dtype):
    X, y, dates = panel()
    model = FamaMacBeth().fit(
        np.c_[X, 0.1 * dates, X[:, 0] / 3 + X[:, 1]].astype(dtype), y, groups=dates
    )
    assert model.redundant_ == ["x3", "x4"]
    assert model.terms()["p_value"].is_null().to_list() == [False] * 4 + [True] * 2
    np.testing.assert_allclose(model.coef_, [*FamaMacBeth().fit(X, y, groups=dates).coef_, 0, 0])


def test_a_date_with_too_few_rows_sits_out():
    X, y, dates = panel()
    model = FamaMacBeth(max_lags=0).fit(X[:-27], y[:-27], groups=dates[:-27])
    assert np.isnan(model.date_intercept_[-1])
    assert_same(model, FamaMacBeth(max_lags=0).fit(X[:-30], y[:-30], groups=dates[:-30]))


def test_the_answer_ignores_order_shift_and_scale():
    X, y, dates = panel()
    model, order = (
        FamaMacBeth().fit(X, y, groups=dates),
        np.random.default_rng(0).permutation(len(y)),
    )
    assert_same(model, FamaMacBeth().fit(X[order], y[order], groups=dates[order]))
    units = np.array([1e9, 1, 1e-9])
    moved = FamaMacBeth().fit(X * units + [0, 1e9, 0], y * 1e-9, groups=dates)
    np.testing.assert_allclose(moved.coef_ * units * 1e9, model.coef_)
    np.testing.assert_allclose(moved.std_errors_ * units * 1e9, model.std_errors_)


def test_a_weight_acts_as_repeated_rows():
    X, y, dates = panel()
    w = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = FamaMacBeth().fit(X.repeat(w, axis=0), y.repeat(w), groups=dates.repeat(w))
    assert_same(FamaMacBeth().fit(X, y, groups=dates, sample_weight=w), repeated)


def test_the_thread_count_changes_no_bit(monkeypatch):
    X, y, dates = panel(3000, 100)
    np.random.default_rng(0).shuffle(dates)
    found = []
    for threads in "1", "3":
        monkeypatch.setenv("LEASTLOSS_NUM_THREADS", threads)
        found.append(FamaMacBeth().fit(X, y, groups=dates).terms())
    assert found[0].equals(found[1])


@pytest.mark.parametrize("form", [sparse.csr_array, pd.DataFrame, pl.DataFrame, np.asfortranarray])
def test_it_takes_every_kind_of_matrix(form):
    X, y, dates = panel()
    assert_same(FamaMacBeth().fit(form(X), y, groups=dates), FamaMacBeth().fit(X, y, groups=dates))


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        list,
        pl.Series,
        pd.DatetimeIndex,
        lambda days: days.tolist(),
        lambda days: days.astype(str),
        lambda days: pl.Series(days.astype(str)),
        lambda days: pd.Series(days).astype("category"),
        lambda days: days.astype(int) / 8,
        lambda days: pd.Series(days).dt.tz_localize("Asia/Tokyo"),
        lambda days: pd.Series(days).dt.to_period("D"),
    ],
)
def test_dates_of_any_type_are_put_in_time_order(form):
    X, y, dates = (part[::-1] for part in panel())
    days = np.datetime64("1969-10-30") + 17 * dates
    model = FamaMacBeth().fit(X, y, groups=form(days))
    np.testing.assert_allclose(model.date_coef_, FamaMacBeth().fit(X, y, groups=dates).date_coef_)
    assert len(model.dates_) == 12
    assert (model.dates_[1:] > model.dates_[:-1]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"groups": None}, "date as groups"),
        ({"groups": [1, 2]}, "one date for each"),
        ({"groups": ["1/2/2024"] * 360}, "not '1/2/2024'"),
        ({"groups": ["2024-13-01"] * 360}, "not '2024-13-01'"),
        ({"groups": [None] + [1] * 359}, "missing"),
        ({"groups": np.r_[np.nan, np.ones(359)]}, "missing"),
        ({"groups": np.arange(360)}, "No date has enough rows"),
        ({"y": np.r_[np.ones(359), np.inf]}, "infinity in row 359"),
        ({"y": np.ones((360, 2))}, "one target"),
        ({"X": np.full((360, 1), np.nan)}, "NaN in row 0"),
        ({"X": panel()[0] * 1e-170}, "too small to square"),
        ({"X": panel()[0] * 1e170}, "too large"),
        ({"sample_weight": np.zeros(360)}, "weight is zero"),
    ],
)
def test_bad_input_is_named(change, message):
    given = dict(zip(["X", "y", "groups"], panel(), strict=True)) | change
    with pytest.raises(InputError, match=message):
        FamaMacBeth().fit(**given)


@pytest.mark.parametrize("lags", [-1, 1.5, 12])
def test_impossible_lags_are_refused(lags):
    X, y, dates = panel()
    with pytest.raises(InputError, match="max_lags"):
        FamaMacBeth(max_lags=lags).fit(X, y, groups=dates)
