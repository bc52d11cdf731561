import json

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from leastloss import InputError, LinearRegression
from leastloss.estimators.linear_regression import LeverageWarning
from leastloss.solvers.least_squares import SOLVERS
from tests.truth import regression

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{number}" for number in range(1, 6)]

FIRM, YEAR = np.arange(300) // 12, np.arange(300) % 20 // 2
BOTH = np.column_stack([FIRM, YEAR])
COVARIANCES = {  # our parameters and groups, and statsmodels' name and options
    "classical": ({}, None, "nonrobust", {}),
    "hc1": ({"cov_type": "hc1"}, None, "HC1", {}),
    "hc3": ({"cov_type": "HC3"}, None, "HC3", {}),
    "one way": ({"cov_type": "cluster"}, FIRM, "cluster", {"groups": FIRM}),
    "two ways": ({"cov_type": "cluster"}, BOTH, "cluster", {"groups": BOTH}),
    "newey-west": ({"cov_type": "newey-west", "max_lags": 3}, None, "HAC", {"maxlags": 3}),
}

every_solver = pytest.mark.parametrize("solver", SOLVERS)
with_and_without_intercept = pytest.mark.parametrize("intercept", [True, False])
with_and_without_weights = pytest.mark.parametrize("weighted", [True, False])


def assert_digits(found, certified, digits):
    certified = np.array(certified, float)
    error = abs(np.asarray(found) - certified) / np.where(certified == 0, 1, abs(certified))
    assert error.max() <= 10.0**-digits


@pytest.mark.parametrize("name", NIST)
def test_nists_certified_values_are_met(shared, name):
    certified = json.loads((shared / "data/nist/certified.json").read_text())[name]
    table = np.loadtxt(shared / f"data/nist/{name}.csv", delimiter=",", skiprows=1)
    y, X = table[:, 0], table[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, certified["degree"] + 1)
    summary = LinearRegression(fit_intercept=certified["intercept"]).fit(X, y).summary()
    digits = 7 if name == "Filip" else 8
    assert_digits(summary.terms["estimate"], certified["coefficients"], digits)
    assert_digits(summary.terms["std_error"], certified["standard_errors"], digits)
    assert_digits(summary.residual_sd, certified["residual_sd"], digits)
    assert_digits(summary.r_squared, certified["r_squared"], digits)
    if float(certified["residual_sd"]):
        assert_digits(summary.f_statistic, certified["f_statistic"], digits - 1)


@pytest.mark.parametrize(
    ("name", "cov_type", "ways"),
    [
        ("se_ols", "classical", None),
        ("se_white_hc1", "hc1", None),
        ("se_cluster_firm", "cluster", "firm"),
        ("se_cluster_year", "cluster", "year"),
        ("se_cluster_firm_and_year", "cluster", ["firm", "year"]),
    ],
)
def test_petersens_published_errors_reproduce(shared, name, cov_type, ways):
    published = json.loads((shared / "data/stocks/petersen_reference.json").read_text())[
        "published"
    ]
    panel = pl.read_csv(shared / "data/stocks/petersen.csv")
    groups = panel[ways] if ways else None
    terms = LinearRegression(cov_type=cov_type).fit(panel[["x"]], panel["y"], groups=groups).terms()
    assert [f"{x:.6f}" for x in terms["estimate"]] == published["ols_coefficients"]["value"]
    assert [f"{x:.4f}" for x in terms["std_error"]] == published[name]["value"]


@with_and_without_intercept
@with_and_without_weights
@pytest.mark.parametrize("kind", COVARIANCES)
def test_inference_matches_statsmodels(kind, weighted, intercept):
    parameters, groups, peer_kind, options = COVARIANCES[kind]
    X, y, weights = regression(n=300, d=3)
    shocks = np.sin(FIRM[:, None] * [1, 2, 3, 4]) + np.cos(YEAR[:, None] * [1, 2, 4, 5])
    X, y = X + 2 * shocks[:, 1:], y + 3 * shocks[:, 0]
    model = LinearRegression(fit_intercept=intercept, **parameters)
    model.fit(X, y, weights if weighted else None, groups)
    design, weights = sm.add_constant(X) if intercept else X, weights if weighted else np.ones(300)
    peer = sm.WLS(y, design, weights).fit(cov_type=peer_kind, cov_kwds=options, use_t=True)

    expected = [peer.params, peer.bse, peer.tvalues, peer.pvalues, *peer.conf_int(0.1).T]
    assert_allclose(model.terms(level=0.9).drop("term").to_numpy().T, expected, 1e-8)
    assert_allclose(model.std_errors_, peer.bse[-3:], 1e-10)

    summary = model.summary()
    assert (summary.n, summary.df_model, summary.df_residual) == (300, 3, peer.df_resid)
    figures = {
        "r_squared": peer.rsquared,
        "adjusted_r_squared": peer.rsquared_adj,
        "f_statistic": peer.fvalue,
        "f_p_value": peer.f_pvalue,
        "log_likelihood": peer.llf,
        "aic": peer.aic,
        "bic": peer.bic,
        "residual_sd": np.sqrt(peer.scale / weights.mean()),
    }
    for name, figure in figures.items():
        assert_allclose(getattr(summary, name), figure, 1e-8, err_msg=name)

    bands = peer.get_prediction(design[:9], weights=np.full(9, weights.mean()))
    bands.df = getattr(peer, "df_resid_inference", peer.df_resid)  # as for its own terms
    bands.dist_args = (bands.df,)
    assert_allclose(model.predict_interval(X[:9], 0.8), bands.conf_int(True, 0.2), 1e-9)
    assert_allclose(model.predict_interval(X[:9], kind="confidence"), bands.conf_int(), 1e-9)


@pytest.mark.parametrize("kind", ["hc1", "hc3", "one way", "two ways", "newey-west"])
def test_robust_errors_match_statsmodels_over_many_blocks(kind):
    parameters, groups, peer_kind, options = COVARIANCES[kind]
    X, y, _ = regression(n=60_000, d=9)
    if groups is not None:
        groups = np.random.default_rng(0).integers(0, 300, (len(X), *groups.shape[1:]))
        options = {"groups": groups}
    peer = sm.OLS(y, sm.add_constant(X)).fit(cov_type=peer_kind, cov_kwds=options)
    model = LinearRegression(**parameters).fit(X, y, groups=groups)
    assert_allclose(model.terms()["std_error"], peer.bse, 1e-9)


@with_and_without_intercept
@with_and_without_weights
def test_leverage_and_cooks_distance_match_statsmodels(weighted, intercept):
    X, y, weights = regression()
    root, weights = (np.sqrt(weights), weights) if weighted else (np.ones(len(X)), None)
    design = (sm.add_constant(X) if intercept else X) * root[:, None]
    peer = sm.OLS(y * root, design).fit().get_influence()
    found = LinearRegression(fit_intercept=intercept).fit(X, y, weights).influence(X, y, weights)
    assert_allclose(found["residual"], peer.resid / root, 1e-9)
    assert_allclose(found["leverage"], peer.hat_matrix_diag, 1e-9)
    assert_allclose(found["cooks_distance"], peer.cooks_distance[0], 1e-9)


def test_influence_needs_the_weights_and_targets_that_were_fitted():
    X, y, weights = regression()
    model = LinearRegression().fit(X, np.column_stack([y, -y]), weights)
    with pytest.raises(InputError, match="same weights"):
        model.influence(X, np.column_stack([y, -y]))
    with pytest.raises(InputError, match="2 target"):
        model.influence(X, y, weights, target=1)


def test_each_of_several_targets_is_answered_as_if_alone():
    X, y, weights = regression()
    targets = np.column_stack([y, y**2])
    both = LinearRegression(cov_type="hc3").fit(X, targets, weights)
    alone = LinearRegression(cov_type="hc3").fit(X, y**2, weights)
    assert both.coef_.shape == both.std_errors_.shape == (2, 4)
    assert_allclose(both.predict(X)[:, 1], alone.predict(X))
    assert_allclose(both.terms(target=1).drop("term"), alone.terms().drop("term"))
    assert_allclose(both.summary(1).r_squared, alone.summary().r_squared)
    assert_allclose(both.predict_interval(X, target=1), alone.predict_interval(X))
    assert_allclose(both.influence(X, targets, weights, 1), alone.influence(X, y**2, weights))
    for target in -1, 2:
        with pytest.raises(InputError, match="target must be"):
            both.summary(target)


@every_solver
def test_rank_is_decided_on_scaled_columns(solver):
    X = np.random.default_rng(0).normal(size=(200, 2)) * [1e7, 0.1]
    model = LinearRegression(solver=solver).fit(X, X @ [1e-7, 20] + 3)
    assert_allclose(model.coef_, [1e-7, 20])
    assert_allclose(model.summary().r_squared, 1, 1e-14)


@every_solver
def test_a_slope_on_timestamps_is_found(solver):
    t = 1.7e9 + 60.0 * np.arange(50)
    model = LinearRegression(solver=solver).fit(t[:, None], 4 + 0.01 * (t - t[0]))
    assert_allclose(model.coef_, 0.01, 1e-12)


@every_solver
def test_the_second_of_two_complementary_dummies_is_named_as_redundant(solver):
    a, y = np.arange(40) % 2, 10 + np.random.default_rng(0).normal(size=40)
    model = LinearRegression(solver=solver).fit(pl.DataFrame({"a": a, "b": 1 - a}), y)
    assert (model.redundant_, model.rank_) == (["b"], 1)
    assert model.terms()["term"].to_list() == ["intercept", "a", "b"]
    assert model.terms()["p_value"].round(3).to_list()[1:] == [0.096, None]
    assert "Redundant, given the columns before them: ['b']" in repr(model.summary())


def test_gradient_descent_needs_no_scaling_by_the_user():
    X = np.random.default_rng(0).uniform(500, 4000, (60, 1))
    model = LinearRegression(solver="gradient").fit(X, 50 + 0.1 * X[:, 0])
    assert_allclose([model.intercept_, *model.coef_], [50, 0.1])
    assert len(model.loss_curve_) == model.n_iter_ + 1
    assert model.loss_curve_[-1] < 1e-12 * model.loss_curve_[0]


def test_gradient_descent_warns_when_unfinished_and_refuses_to_diverge():
    X, y, _ = regression()
    with pytest.warns(ConvergenceWarning, match="after 3 steps"):
        LinearRegression(solver="gradient", max_iter=3).fit(X, y)
    with pytest.raises(InputError, match="diverges"):
        LinearRegression(solver="gradient", learning_rate=3).fit(X, y)


def test_large_integers_do_not_overflow():
    x = np.array([1, 2, 3, 5]) * 10**18
    assert_allclose(LinearRegression().fit(x[:, None], x // 2).coef_, 0.5)


@every_solver
@pytest.mark.parametrize(("unit", "weight"), [(1e-130, 1), (1e130, 1), (1, 1e-200), (1, 1e200)])
def test_errors_survive_extreme_units(solver, unit, weight):
    X, y, weights = regression()
    model = LinearRegression(solver=solver, cov_type="hc3")
    expected = model.fit(X, y, weights).std_errors_
    assert_allclose(model.fit(X * unit, y / unit, weights * weight).std_errors_ * unit**2, expected)


@every_solver
def test_a_placeholder_in_a_row_of_no_weight_leaves_no_trace(solver):
    X, y, weights = regression()
    model = LinearRegression(solver=solver, cov_type="hc3")
    expected = model.fit(X[50:], y[50:], weights[50:]).summary()
    X[:50], weights[:50] = np.finfo(float).max, 0
    found = model.fit(X, y, weights).summary()
    assert_allclose(found.terms.drop("term"), expected.terms.drop("term"), 1e-6)
    assert_allclose([found.n, found.aic], [30, expected.aic])


def test_a_row_of_leverage_one_is_announced_and_has_no_cooks_distance():
    X, y, _ = regression()
    X[:, 0] = np.arange(len(X)) == 7
    with pytest.warns(LeverageWarning):
        model = LinearRegression(cov_type="hc3").fit(X, y)
    assert model.summary().cov_type == "hc1"
    assert model.influence(X, y)["cooks_distance"].is_null().arg_true().to_list() == [7]


@pytest.mark.parametrize("n", [1, 3, 5])
def test_too_few_rows_are_fitted_exactly_with_no_invented_errors(n):
    X, y, _ = regression(n)
    model = LinearRegression().fit(X, y)
    assert_allclose(model.predict(X), y)
    assert model.summary().terms["std_error"].is_null().all()
    with pytest.raises(InputError, match="more rows than coefficients"):
        model.predict_interval(X)


@pytest.mark.parametrize("values", [(0.0, 0.0), (0.3, 0.1 + 0.2)])
def test_a_constant_target_has_no_r_squared(values):
    X, *_ = regression()
    model = LinearRegression().fit(X, values * 40)
    assert_allclose(model.predict(X), values[0])
    assert np.isnan(model.summary().r_squared)


@pytest.mark.parametrize(
    "labels", [["a", "b", "c"], [1, "1", 2.5], [-1, 0, 10**18], np.array([0.5, -1, 3])]
)
def test_cluster_labels_may_be_of_any_type(labels):
    X, y, _ = regression(n=90)
    model = LinearRegression(cov_type="cluster")
    expected = model.fit(X, y, groups=np.arange(90) % 3).std_errors_
    groups = labels * 30 if isinstance(labels, list) else np.tile(labels, 30)
    assert_array_equal(model.fit(X, y, groups=groups).std_errors_, expected)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (None, "each need the other"),
        ([1, 2], "80 rows"),
        (np.ones((80, 3)), "one or two columns"),
        (np.ones((80, 0)), "one or two columns"),
        ([1] * 80, "two clusters"),
        (["a", "b", "c", np.nan] * 20, "missing"),
        (pl.Series(["a", "b", "c", None] * 20), "missing"),
        (np.ma.masked_equal([1, 2, 3, 4] * 20, 4), "masked"),
    ],
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(InputError, match=message):
        LinearRegression(cov_type="cluster").fit(*regression(), groups=groups)
