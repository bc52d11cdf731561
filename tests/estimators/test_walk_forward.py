import datetime

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV, cross_val_score

from leastloss import FamaMacBeth, InputError, Ridge, WalkForward


def dates_by_fold(splitter, dates):
    dates = np.asarray(dates)
    folds = splitter.split(dates, groups=dates)
    return [tuple(np.unique(dates[rows]).tolist() for rows in fold) for fold in folds]


def test_seven_stocks_on_five_dates_split_by_date_in_any_order():
    dates = np.random.default_rng(0).permutation(np.repeat(np.arange(5), 7))
    assert dates_by_fold(WalkForward(3), dates) == [([0], [2]), ([0, 1], [3]), ([0, 1, 2], [4])]
    sizes = [(len(train), len(test)) for train, test in WalkForward(3).split(dates, groups=dates)]
    assert sizes == [(7, 7), (14, 7), (21, 7)]


def test_a_window_rolls():
    splitter = WalkForward(2, horizon=2, window=3, test_size=2)
    assert dates_by_fold(splitter, range(10)) == [([1, 2, 3], [6, 7]), ([3, 4, 5], [8, 9])]


@given(st.integers(0, 99), st.integers(0, 40), st.integers(1, 4))
def test_exactly_the_returns_that_end_before_the_test_are_trained_on(seed, days, n_splits):
    dates = np.datetime64("2020-01-01") + np.random.default_rng(seed).integers(0, 200, 150)
    for horizon in f"{days}d", datetime.timedelta(days), np.timedelta64(days, "D"):
        folds = list(WalkForward(n_splits, horizon=horizon).split(dates, groups=dates))
        for train, test in folds:
            np.testing.assert_array_equal(train, np.flatnonzero(dates + days < dates[test].min()))
        tested = np.concatenate([test for _, test in folds])
        assert sorted(tested) == list(np.flatnonzero(dates >= dates[tested].min()))


@pytest.mark.parametrize("frequency", ["ME", "BME", "MS", "BMS"])
def test_a_month_reaches_the_next_monthly_date_however_long_the_months_are(frequency):
    dates = pd.date_range("2019-01-01", periods=60, freq=frequency).to_numpy()
    by_time, by_count = (WalkForward(58, horizon=horizon) for horizon in ("1mo", 1))
    assert dates_by_fold(by_time, dates) == dates_by_fold(by_count, dates)


def test_it_works_in_a_grid_search_and_with_routing():
    r = np.random.default_rng(0)
    X, dates = r.normal(size=(400, 2)), r.integers(0, 20, 400)
    y = X @ [1, 2] + 0.1 * r.normal(size=400)
    search = GridSearchCV(Ridge(), {"alpha": [0.01, 1e4]}, cv=WalkForward(3))
    assert search.fit(X, y, groups=dates).best_params_ == {"alpha": 0.01}
    with sklearn.config_context(enable_metadata_routing=True):
        model = FamaMacBeth().set_fit_request(groups=True)
        scores = cross_val_score(model, X, y, cv=WalkForward(3), params={"groups": dates})
    assert len(scores) == 3
    assert scores.min() > 0.99
    assert repr(search.cv) == "WalkForward(horizon=1, n_splits=3, test_size=None, window=None)"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_splits": 9}, "Use fewer splits"),
        ({"n_splits": 0}, "n_splits"),
        ({"horizon": -1}, "horizon"),
        ({"horizon": "-1d"}, "negative"),
        ({"horizon": "soon"}, "written like"),
        ({"window": 0}, "window"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        dates_by_fold(WalkForward(**settings), np.datetime64("2020-01-01") + np.arange(10))


def test_it_needs_dates():
    with pytest.raises(InputError, match="date as groups"):
        next(WalkForward().split(np.zeros((9, 1))))
    with pytest.raises(InputError, match="give a count"):
        dates_by_fold(WalkForward(horizon="1mo"), range(20))
