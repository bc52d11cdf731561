"""What the job claims, against fresh rows from the process that made its table."""

import numpy as np
import polars as pl
import pytest

from leastloss import regress


def simulated(target, n, seed=0, columns=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    return pl.DataFrame(X).with_columns(y=target(X[:, :3].sum(axis=1), rng.normal(size=n)))


def linear(signal, noise):
    return 30 + signal + noise


def multiplicative(signal, noise):
    return np.exp(3 + 0.5 * signal + 0.7 * noise)


def funnel(signal, noise):
    return signal + noise * np.exp(signal / 3)


def inside(rows):
    return rows.select(pl.col("y").is_between("prediction_low", "prediction_high")).to_series()


def test_plain_linear_data_gets_plain_least_squares():
    for seed in range(10):
        assert "chose least squares," in " ".join(regress(simulated(linear, 150, seed), "y").notes)


def test_on_small_tables_the_error_is_not_flattered_and_the_intervals_cover():
    stated, actual, covered = [], [], []
    fresh = simulated(linear, 3000, seed=99, columns=8)
    for seed in range(30):
        result = regress(simulated(linear, 40, seed, columns=8), "y")
        rows = result.predict(fresh)
        stated.append(result.metrics["mae"])
        actual.append((rows["y"] - rows["prediction"]).abs().mean())
        covered.append(inside(rows).mean())
    assert 0.97 < np.mean(stated) / np.mean(actual) < 1.1
    assert 0.935 < np.mean(covered) < 0.975


@pytest.mark.parametrize("target", [funnel, multiplicative])
def test_intervals_cover_low_and_high_predictions_alike(target):
    result = regress(simulated(target, 4000), "y")
    rows = result.predict(simulated(target, 20_000, seed=1)).sort("prediction")
    assert inside(rows).to_numpy().reshape(4, -1).mean(axis=1) == pytest.approx(0.95, abs=0.025)


def test_intervals_cover_when_the_rows_are_sorted_and_predictions_tie():
    table = simulated(linear, 3000).select("y", side=pl.col("column_0") > 0).sort("y")
    assert inside(regress(table, "y").rows()).mean() == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("how", [{"target": "y"}, {"formula": "log(y) ~ ."}])
def test_a_log_model_predicts_means(how):
    result = regress(simulated(multiplicative, 5000), **how)
    assert "on log(y)" in " ".join(result.notes)
    fresh = simulated(lambda signal, _: np.exp(3 + 0.5 * signal + 0.7**2 / 2), 1000, seed=1)
    rows = result.predict(fresh)
    assert (rows["prediction"] / rows["y"]).mean() == pytest.approx(1, abs=0.04)  # not 0.78


def test_one_row_far_above_its_fit_does_not_inflate_a_log_model():
    table = simulated(multiplicative, 5000)
    table[0, "column_0"] = -18
    rows = regress(table, formula="log(y) ~ .").rows()
    assert rows["prediction"].mean() == pytest.approx(rows["y"].mean())


def test_a_quantile_model_has_its_share_of_rows_below():
    result = regress(simulated(multiplicative, 2000), "y", quantile=0.9)
    rows = result.predict(simulated(multiplicative, 10_000, seed=1))
    assert (rows["y"] < rows["prediction"]).mean() == pytest.approx(0.9, abs=0.02)
    assert result.metrics["quantile_loss"] < result.metrics["baseline_quantile_loss"]


def test_whole_clusters_are_held_out():
    """Each row comes ten times, so a fold that splits the copies has seen its own answers."""
    once = simulated(lambda _, noise: noise, 40, columns=25).with_row_index("g")
    table = pl.concat([once] * 10)
    assert regress(table, "y", ignore="g").metrics["r2"] > 0.3
    assert regress(table, "y", cluster_by="g").metrics["r2"] < 0.05
