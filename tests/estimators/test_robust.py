"""QuantileRegressor and HuberRegressor."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.stats import norm
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from leastloss import HuberRegressor, InputError, QuantileRegressor
from tests.solvers.problems import awkward, huber_objective, least_quantile_loss, quantile_loss

each_estimator = pytest.mark.parametrize(
    "estimator", [QuantileRegressor(), HuberRegressor()], ids=repr
)


def test_engels_published_quantile_fits_reproduce(shared):
    table = pl.read_csv(shared / "data/regression/engel.csv")
    model = QuantileRegressor([0.1, 0.25, 0.5, 0.75, 0.9])
    model.fit(table.select("income"), table["foodexp"])
    assert_allclose(model.intercept_, [110.14157, 95.48354, 81.48225, 62.39659, 67.35087], 0, 5e-6)
    assert_allclose(model.coef_[:, 0], [0.40177, 0.47410, 0.56018, 0.64401, 0.68630], 0, 5e-6)
    assert model.predict(table.select("income")).shape == (235, 5)
    assert model.terms()["quantile"].to_list()[:4] == [0.1, 0.1, 0.25, 0.25]


def test_the_published_stackloss_fit_reproduces(shared):
    table = pl.read_csv(shared / "data/regression/stackloss.csv")
    terms = QuantileRegressor().fit(table.drop("stack.loss"), table["stack.loss"]).terms()
    assert_allclose(terms["estimate"], [-39.68985507, 0.83188406, 0.57391304, -0.06086957], 0, 5e-9)
    assert terms["std_error"].is_finite().all()


def test_standard_errors_approach_their_values_in_theory_for_normal_errors():
    X, y = awkward("normal", 100_000, 3, seed=0)
    expected = np.sqrt(0.3 * 0.7 / len(y)) / norm.pdf(norm.ppf(0.3))
    assert_allclose(QuantileRegressor(0.3).fit(X, y).terms()["std_error"], expected, rtol=0.05)

    huber = HuberRegressor().fit(X, y)
    cut = 1.35 * huber.scale_
    variance = norm.expect(lambda r: min(r * r, cut * cut)) / (2 * norm.cdf(cut) - 1) ** 2
    assert_allclose(huber.terms()["std_error"], np.sqrt(variance / len(y)), rtol=0.02)


@each_estimator
@pytest.mark.parametrize("cov_type", ["robust", "cluster"])
def test_intervals_cover_when_the_spread_is_uneven_or_rows_are_clustered(estimator, cov_type):
    rng, covered = np.random.default_rng(0), []
    groups = np.arange(500) // 5 if cov_type == "cluster" else None
    for _ in range(150):
        x, noise = rng.random(500), rng.standard_t(4, 500)
        if groups is not None:
            x, noise = x[groups], noise + 2 * rng.normal(size=100)[groups]
        model = clone(estimator).set_params(cov_type=cov_type)
        slope = model.fit(x[:, None], 2 * x + (0.3 + x) * noise, groups=groups).terms().row(1)
        covered.append(slope[-2] < 2 < slope[-1])
    assert 0.89 < np.mean(covered) < 0.99


@each_estimator
def test_a_term_that_one_row_decides_has_no_standard_error(estimator):
    X, y = awkward("normal", 200, 2, seed=0)
    X = np.column_stack([X, np.arange(200) == 7, X.sum(axis=1)])
    model = clone(estimator).fit(X, y)
    assert model.terms()["std_error"].is_null().to_list() == [False, False, False, True, True]
    assert model.redundant_ == ["x3"]


@each_estimator
def test_how_far_out_an_outlier_lies_changes_nothing(estimator):
    X, y = awkward("normal", 300, 3, seed=0)
    near, far = (clone(estimator).fit(X, np.append(y[:-1], out)) for out in (1e3, 1e15))
    assert_allclose(far.coef_, near.coef_, rtol=1e-8)


@each_estimator
def test_a_polynomial_of_high_degree_fits_as_well_in_raw_powers(estimator):
    rng = np.random.default_rng(0)
    x = rng.uniform(3, 9, 300)
    y = np.sin(x) + rng.standard_t(3, 300) / 10
    raw, tame = x[:, None] ** np.arange(1, 9), np.polynomial.legendre.legvander(x / 3 - 2, 8)[:, 1:]
    fitted = [clone(estimator).fit(X, y).predict(X) for X in (raw, tame)]
    assert_allclose(*fitted, atol=1e-6)


@each_estimator
@pytest.mark.parametrize("kind", ["normal", "cauchy", "zeros"])
def test_a_fit_needs_little_memory_beyond_x(estimator, kind):
    X, y = awkward(kind, 400_000, 20, seed=0)
    clone(estimator).fit(X[:20_000], y[:20_000])
    tracemalloc.start()
    clone(estimator).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize(("n", "d"), [(150, 6), (15, 40), (5000, 4)])
def test_an_l1_penalty_gives_scikit_learns_quantile_fit(n, d):
    X, y = awkward("normal", n, d, seed=3)
    ours = QuantileRegressor(0.6, alpha=0.1).fit(X, y)
    theirs = linear_model.QuantileRegressor(quantile=0.6, alpha=0.1).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert ours.terms()["std_error"].is_null().all()


@pytest.mark.parametrize(("n", "d"), [(40, 200), (60, 50)])
@pytest.mark.parametrize("alpha", [1e-3, 0.1, 10])
@pytest.mark.parametrize("intercept", [True, False])
def test_an_l1_penalty_is_exact_on_columns_of_very_different_units(n, d, alpha, intercept):
    X, y = awkward("normal", n, d, seed=0)
    rng, settings = np.random.default_rng(0), {"alpha": alpha, "fit_intercept": intercept}
    X, weights = X * 10.0 ** rng.integers(-4, 5, d), rng.lognormal(size=n)
    ours = QuantileRegressor([0.1, 0.8], **settings).fit(X, y, weights)
    theirs = linear_model.QuantileRegressor(quantile=0.8, **settings).fit(X, y, weights)

    def objective(fitted, coef):
        return quantile_loss(y - fitted, 0.8, weights) / weights.sum() + alpha * np.abs(coef).sum()

    least = objective(theirs.predict(X), theirs.coef_)
    assert objective(ours.predict(X)[:, 1], ours.coef_[1]) <= least * (1 + 1e-8)


@pytest.mark.parametrize(("n", "d"), [(30, 90), (400, 160)])
def test_a_ridge_on_many_columns_meets_hubers_conditions(n, d):
    X, y = awkward("cauchy", n, d, seed=0)
    model = HuberRegressor(alpha=30).fit(X, y)
    clipped = np.clip((y - model.predict(X)) / model.scale_, -1.35, 1.35)
    assert_allclose([*clipped @ X, clipped.sum()], [*30 * model.coef_, 0], atol=1e-7)
    assert np.mean(clipped**2) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(4))
def test_a_ridge_on_columns_of_very_different_units_meets_hubers_conditions(seed):
    r = np.random.default_rng(seed)
    units = np.logspace(-7, 7, 12)
    X = r.normal(size=(200, 12)) * units
    y = X @ (1000 * r.normal(size=12) / units * (units > 1)) + r.standard_t(2, 200)
    model = HuberRegressor(alpha=100).fit(X, y)
    clipped = np.clip((y - model.predict(X)) / model.scale_, -1.35, 1.35)
    assert_allclose((clipped @ X - 100 * model.coef_) / np.maximum(units, 1), 0, atol=2e-3)
    assert np.mean(clipped**2) == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize("n", [10, 60, 6000])
def test_a_ridge_that_leaves_no_scale_meets_the_conditions_of_a_median_fit(n):
    r = np.random.default_rng(0)
    X, w = r.normal(size=(n, 12)) * np.logspace(-3, 3, 12), r.lognormal(0, 3, n)
    y = X @ r.integers(-2, 3, 12) + 1
    model = HuberRegressor(1.05, alpha=n / 200).fit(X, y, w)
    assert model.scale_ == 0
    # Some slopes of the rows on the fit must balance those of the others and the penalty's.
    signs, on_fit = np.sign(y - model.predict(X)), ~model.outliers_
    forces = 1.05 * w * np.vstack([X.T / X.std(axis=0)[:, None], np.ones(n)])
    pull = np.append(model.alpha * model.coef_ / X.std(axis=0), 0) - forces @ (signs * ~on_fit)
    assert linprog(
        np.zeros(on_fit.sum()), A_eq=forces[:, on_fit], b_eq=pull, bounds=(-1, 1)
    ).success


@pytest.mark.parametrize("q", [1e-5, 1 - 1e-5])
def test_an_extreme_quantile_without_an_intercept_is_exact(q):
    X, y = awkward("normal", 600, 30, seed=0)
    model = QuantileRegressor(q, fit_intercept=False).fit(X, y)
    least = least_quantile_loss(X, y, q, intercept=False)
    assert quantile_loss(y - model.predict(X), q) == pytest.approx(least, rel=1e-9)


def test_more_columns_than_rows_with_repeated_rows_is_still_exact():
    X, y = awkward("normal", 15, 30, seed=0)
    X[5:10] = X[0]
    loss = quantile_loss(y - QuantileRegressor(0.3).fit(X, y).predict(X), 0.3)
    assert loss == pytest.approx(least_quantile_loss(X, y, 0.3), rel=1e-9)


@pytest.mark.parametrize(("alpha", "epsilon"), [(0, 1.35), (5, 1.35), (0, 2.5), (0, 1)])
def test_huber_is_at_least_as_good_as_scikit_learns(alpha, epsilon):
    X, y = awkward("cauchy", 400, 4, seed=0)
    weights = np.random.default_rng(0).random(400)
    ours = HuberRegressor(epsilon, alpha=alpha).fit(X, y, weights)
    theirs = linear_model.HuberRegressor(epsilon=epsilon, alpha=alpha, max_iter=900, tol=1e-9)
    theirs.fit(X, y, weights)

    def objective(model):
        fit = huber_objective(y - model.predict(X), model.scale_, epsilon, weights)
        return fit + alpha * model.coef_ @ model.coef_

    assert objective(ours) <= objective(theirs) * (1 + 1e-11)
    if epsilon > 1:
        assert_allclose([*ours.coef_, ours.scale_], [*theirs.coef_, theirs.scale_], atol=1e-3)
        assert_array_equal(ours.outliers_, theirs.outliers_)


def test_huber_finds_an_exact_line_under_two_outliers_and_invents_no_errors():
    y = np.zeros(12)
    y[3], y[8] = 40, 70
    model = HuberRegressor().fit(np.arange(12.0)[:, None], y)
    assert_allclose([model.intercept_, *model.coef_], 0, atol=1e-12)
    assert model.scale_ == 0
    assert np.flatnonzero(model.outliers_).tolist() == [3, 8]
    assert model.terms()["std_error"].is_null().all()


@each_estimator
@pytest.mark.parametrize("value", [0.0, 7.5])
def test_a_constant_target_is_fitted_exactly(estimator, value):
    model = clone(estimator).fit(awkward("normal", 30, 2, seed=0)[0], np.full(30, value))
    assert_allclose([model.intercept_, *model.coef_], [value, 0, 0], atol=1e-12)


@each_estimator
def test_columns_of_zeros_without_an_intercept_predict_zero(estimator):
    model = clone(estimator).set_params(fit_intercept=False).fit(np.zeros((9, 2)), np.arange(9.0))
    assert model.coef_.tolist() == [0, 0]


def test_huber_warns_when_it_runs_out_of_steps():
    with pytest.warns(ConvergenceWarning, match="short of the optimum"):
        HuberRegressor(max_iter=1).fit(*awkward("cauchy", 200, 3, seed=0))


@pytest.mark.parametrize(
    "estimator",
    [
        QuantileRegressor(1),
        QuantileRegressor([]),
        QuantileRegressor(alpha=-1),
        QuantileRegressor(cov_type="cluster"),
        HuberRegressor(0.5),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(estimator):
    with pytest.raises(InputError, match=r"quantile|alpha|groups|epsilon"):
        estimator.fit(*awkward("normal", 20, 2, seed=0))
