import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from leastloss.jobs.forecast.skill import buckets
from tests.jobs.forecast.panels import days, long_table, months, noise, prices, run, weeks


def planted(n_dates=120, n_assets=100):
    r = np.random.default_rng(0)
    a, b, c, luck = r.normal(size=(4, n_dates, n_assets))
    returns = 0.005 + 0.01 * a - 0.005 * b + 0.03 * luck + 0.01 * r.normal(size=(n_dates, 1))
    return long_table(months(n_dates), price=prices(returns), a=7 + 1e6 * a, b=b, c=c)


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
def test_a_planted_signal_is_recovered_with_its_coefficients(loss):
    result = run(planted(), features="a,b,c", rank=False, loss=loss)
    terms, truth = result.terms(), [0.005, 0.01, -0.005, 0]
    assert terms["term"].to_list() == ["intercept", "a", "b", "c"]
    assert (abs(terms["estimate"].to_numpy() - truth) < 3 * terms["std_error"].to_numpy()).all()
    np.testing.assert_allclose(terms["in_model"][1:], truth[1:], atol=0.001)
    assert result.summary.answer.startswith("Evidence of skill")
    assert result.metrics["r2"] > 0.1
    assert result.metrics["annual_return"] > 0.3


def test_a_forecast_of_a_quantile_has_that_share_of_returns_below_it():
    rows = run(planted(), features="a,b", quantile=0.8).rows()
    assert (rows["realised"] < rows["prediction"]).mean() == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize(("dates", "horizon"), [(months(60), 1), (days(500), 20)])
def test_pure_noise_is_rarely_called_significant(dates, horizon):
    p_values = [
        run(noise(dates, 10, seed), features="x", horizon=horizon, warm_up=3 * horizon).metrics[
            "p_value"
        ]
        for seed in range(200)
    ]
    assert 0.01 <= np.mean(np.array(p_values) < 0.05) <= 0.1


def test_a_three_stock_backtest_equals_plain_arithmetic():
    price = [
        [100, 100, 100],
        [110, 100, 90],  # the signal works, so the model learns to follow it
        [121, 100, 81],
        [110, 105, 90],
        [99, 126, 99],
        [99, 126, 88],
    ]
    x = [[3, 2, 1], [3, 2, 1], [3, 2, 1], [1, 3, 2], [2, 3, 1], [1, 2, 3]]
    table = long_table(months(6), price=np.array(price, float), x=np.array(x, float))
    result = run(table, features="x", warm_up=0, cost_bp=50)

    # From the third date: long A and short C, then long B and short A, then long B and short C.
    first = 1 + (110 / 121 - 1) - (90 / 81 - 1) - 0.005 * 2
    a, c = 110 / 121 / first, -90 / 81 / first
    second_trades = abs(-1 - a) + 1 + abs(c)
    second = 1 + (126 / 105 - 1) - (99 / 110 - 1) - 0.005 * second_trades
    a, b = -99 / 110 / second, 126 / 105 / second
    third_trades = abs(a) + abs(1 - b) + 1
    third = 1 + 0 - (88 / 99 - 1) - 0.005 * third_trades
    gains, years = (
        np.array([first, second, third]),
        (months(6)[5] - months(6)[2]).item().days / 365.25,
    )

    found = result.metrics
    assert found["annual_return"] == pytest.approx(gains.prod() ** (1 / years) - 1)
    assert found["sharpe"] == pytest.approx(
        (gains.mean() - 1) / gains.std(ddof=1) * np.sqrt(3 / years)
    )
    assert found["max_drawdown"] == pytest.approx(1 - first)
    assert found["turnover"] == pytest.approx((2 + second_trades + third_trades) / 3)
    assert found["rank_correlation"] == pytest.approx((-1 + 1 + np.sqrt(3) / 2) / 3)

    returns = np.divide(price[1:], price[:-1]) - 1
    centred = np.array(x) - 2
    forecasts = np.array(
        [
            returns[: t - 1].mean()
            + centred[t] * (centred[: t - 1] * returns[: t - 1]).sum() / (2 * t - 2)
            for t in range(2, 6)
        ]
    )
    np.testing.assert_allclose(result.rows()["prediction"], forecasts.ravel(), atol=1e-15)
    misses = ((returns[2:] - forecasts[:3]) ** 2).sum()
    assert found["r2"] == pytest.approx(1 - misses / (returns[2:] ** 2).sum())


def test_rank_correlations_are_spearmans():
    result = run(noise(weeks(60)).with_columns(pl.col("x").round()), features="x", horizon=2)
    dates = result.rows().drop_nulls().partition_by("date")
    each = [stats.spearmanr(rows["prediction"], rows["realised"]).statistic for rows in dates]
    assert result.metrics["rank_correlation"] == pytest.approx(np.mean(each))


def equal_weights_in_all(result):
    return result._whole_summary.sections[0].exhibits[1].rows[-1][1]


def test_overlapping_periods_count_each_day_once():
    price = np.outer(1.001 ** np.arange(67), [10, 20, 30])
    table = long_table(days(67), price=price, x=np.tile([1.0, 2, 3], (67, 1)))
    result = run(table, features="x", horizon=5, delay=0, warm_up=0, cost_bp=0)
    assert result.rows()["date"].n_unique() == 61
    assert round(equal_weights_in_all(result), 4) == 0.0618
    assert result.summary.answer.startswith("No evidence of skill")


def test_a_stock_whose_prices_stop_is_counted_and_never_given_a_return_of_zero():
    price = np.outer(1.1 ** np.arange(12), [1.0, 1, 1])
    price[8, 2], price[9:, 2] = price[7, 2] / 2, np.nan
    table = long_table(months(12), price=price, x=np.tile([1.0, 2, 3], (12, 1)))
    result = run(table, features="x", horizon=2, warm_up=0, cost_bp=0)
    realised = result.rows().filter(asset="A02")["realised"].to_list()
    assert realised[-4:-1] == pytest.approx([0.21, 1.1 * 0.5 - 1, 0.5 * 1.1 - 1])
    assert realised[-1] is None
    assert equal_weights_in_all(result) == pytest.approx(1.1**6 * (2 * 1.21 + 0.55) / 3 - 1)
    notes = " ".join(result.notes)
    assert "Prices stop early for 1 asset." in notes
    assert "to buy or sell at: 1 forecast." in notes
    assert "survivorship" not in notes


def test_a_last_price_of_zero_is_a_total_loss():
    table = noise(months(30))
    last = (pl.col("asset") == "A03") & (pl.col("date") == months(30)[-1])
    rows = run(
        table.with_columns(price=pl.when(last).then(0).otherwise("price")), features="x"
    ).rows()
    assert rows.filter(asset="A03")["realised"][-1] == -1
    assert rows.filter(last).is_empty()


def test_a_ruined_account_stays_ruined():
    price = np.outer(np.ones(9), [1.0, 1]) * [[1, 1.01]] ** np.arange(9)[:, None]
    price[5, 0] = 4
    table = long_table(months(9), price=price, x=np.tile([1.0, 2], (9, 1)))
    found = run(table, features="x", warm_up=0).metrics
    assert (found["annual_return"], found["max_drawdown"]) == (-1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_ties_share_a_bucket_in_any_order(seed):
    signals = np.random.default_rng(seed).permutation([0.0] * 8 + [1, 2])
    found = buckets(signals, np.zeros(10, int), 5)
    np.testing.assert_array_equal(found, np.where(signals == 0, 2, 4))


def test_the_answer_ignores_the_order_of_rows_and_the_units():
    table = noise(weeks(90))
    changed = table.sample(fraction=1, shuffle=True, seed=0).with_columns(
        pl.col("price") * 1e9, pl.col("x") + 1e6
    )
    one, other = (run(t, features="x,momentum", rank=False) for t in (table, changed))
    assert_frame_equal(one.rows(), other.rows(), rel_tol=1e-6)
    assert one.metrics == pytest.approx(other.metrics)


def test_the_baseline_is_what_momentum_alone_earns():
    r = np.random.default_rng(0)
    drift = np.linspace(-0.02, 0.02, 20)
    found = run(
        long_table(months(60), price=prices(drift + 0.01 * r.normal(size=(60, 20))))
    ).metrics
    assert found["rank_correlation"] > 0.5
    for key in "rank_correlation", "annual_return", "turnover":
        assert found[key] == pytest.approx(found[f"baseline_{key}"])
