import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import expit
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from leastloss import InputError, LogisticRegression
from leastloss.estimators.logistic import SeparationWarning


def simulated(n, d, n_classes=2, signal=1.0, seed=0):
    r = np.random.default_rng(seed)
    X = r.normal(size=(n, d))
    utility = X @ r.normal(0, signal / d**0.5, (d, n_classes)) + r.gumbel(size=(n, n_classes))
    return X, utility.argmax(axis=1)


def assert_matches_statsmodels(X, y, intercept=True):
    terms = LogisticRegression(fit_intercept=intercept).fit(X, y).terms()
    with np.errstate(all="ignore"):
        peer = sm.MNLogit(y, sm.add_constant(X) if intercept else X)
        peer = peer.fit(disp=0, tol=1e-12, maxiter=100)
    assert_allclose(terms["estimate"], peer.params.T.ravel(), rtol=1e-6)
    assert_allclose(terms["std_error"], peer.bse.T.ravel(), rtol=1e-6)
    assert_allclose(terms["p_value"], peer.pvalues.T.ravel(), atol=1e-6)
    assert_allclose(terms["odds_ratio_low"].log(), peer.conf_int()[..., 0].ravel(), atol=1e-4)


def penalised_gradient(model, X, y, C):
    residuals = model.predict_proba(X) - (y[:, None] == model.classes_)
    residuals = residuals[:, -len(model.coef_) :]
    return np.append(X.T @ residuals + model.coef_.T / C, residuals.sum(axis=0))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("n", "d", "n_classes"), [(200, 3, 2), (500, 4, 4), (40_000, 7, 2)])
def test_estimates_and_errors_are_those_of_statsmodels(n, d, n_classes, intercept):
    X, y = simulated(n, d, n_classes)
    assert_matches_statsmodels(X * np.logspace(-1, 3, d) + 2, y, intercept)


@pytest.mark.parametrize("name", ["magic", "spambase"])
def test_raw_real_data_match_statsmodels(shared, name):
    table = pl.read_parquet(shared / f"data/classify/{name}.parquet")
    y = np.unique(table["label"], return_inverse=True)[1]
    assert_matches_statsmodels(table.drop("label").to_numpy(), y)


@pytest.mark.parametrize(("n", "d", "n_classes"), [(300, 5, 2), (300, 5, 3), (20, 50, 3)])
def test_C_is_scikit_learns(n, d, n_classes):
    X, y = simulated(n, d, n_classes)
    weights, options = np.linspace(0, 2, n), {"C": 0.3, "class_weight": "balanced"}
    ours = LogisticRegression(**options).fit(X, y, weights)
    peer = linear_model.LogisticRegression(**options, solver="newton-cg", tol=1e-10)
    peer.fit(X, y, weights)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-7)
    assert_allclose(ours.predict_log_proba(X), peer.predict_log_proba(X), atol=1e-7)
    assert ours.terms()["std_error"].is_null().all()


def test_a_partly_separating_column_is_named_and_gets_firths_slope():
    g, y = pl.DataFrame({"g": [0] * 8 + [1] * 4}), [0, 1, 0, 1, 0, 0, 1, 0, 1, 1, 1, 1]
    with pytest.warns(SeparationWarning, match="'g' separates .* Firth"):
        model = LogisticRegression().fit(g, y)
    # For one dummy, Firth's fit adds half a row to each cell.
    assert_allclose(model.coef_, np.log(4.5 / 0.5 / (3.5 / 5.5)), rtol=1e-6)
    assert round(model.coef_.item(), 3) == 2.649


def test_a_column_in_small_units_is_not_shrunk():
    x, y = np.repeat([[0], [0.01]], 40, axis=0), np.repeat([1, 0, 1, 0], [10, 30, 30, 10])
    model = LogisticRegression().fit(x, y)
    assert_allclose(model.coef_, 200 * np.log(3))
    assert_allclose(model.predict_proba([[0], [0.01]])[:, 1], [0.25, 0.75])


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["no", "yes"]])
def test_the_slope_is_for_the_named_positive_class(labels):
    y = np.array(labels)[[0, 0, 1, 0, 1, 0, 1, 1]]
    slope = LogisticRegression().fit(np.arange(8.0)[:, None], y).terms().row(1, named=True)
    assert round(slope["estimate"], 3) == 0.594
    assert slope["odds_ratio"] == pytest.approx(np.exp(slope["estimate"]))
    assert slope["class"] == labels[1]


def test_probability_rises_with_the_decision_value_and_its_log_stays_finite():
    model = LogisticRegression().fit(*simulated(40, 2))
    X = np.random.default_rng(1).normal(size=(200, 2)) * np.logspace(-2, 5, 200)[:, None]
    X = X[np.argsort(model.decision_function(X))]
    assert (np.diff(model.predict_proba(X)[:, 1]) >= 0).all()
    assert np.isfinite(model.predict_log_proba(X)).all()


@pytest.mark.parametrize("tied", [0, 60])
def test_columns_that_separate_only_together_are_named_and_firths_equations_hold(tied):
    X, noise = simulated(300, 6)
    X[:tied, 4] = X[:tied, 1]
    y = np.where(X[:, 1] == X[:, 4], noise, X[:, 1] > X[:, 4])
    with pytest.warns(SeparationWarning):
        model = LogisticRegression().fit(X, y)
    assert sorted(model.separating_) == ["x1", "x4"]
    Z, p = sm.add_constant(X), expit(model.decision_function(X))
    covariance = np.linalg.inv(Z.T * p * (1 - p) @ Z)
    leverage = p * (1 - p) * (Z @ covariance * Z).sum(axis=1)
    assert_allclose((y - p + leverage * (0.5 - p)) @ Z, 0, atol=1e-5)
    assert_allclose(model.terms()["std_error"], np.sqrt(covariance.diagonal()), rtol=1e-6)


@pytest.mark.filterwarnings("ignore::leastloss.estimators.logistic.SeparationWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_separation_is_found_exactly_when_a_linear_program_finds_it(n_classes):
    verdicts = []
    for seed in range(40):
        X, y = simulated(30, 3, n_classes, signal=4, seed=seed)
        X, unit = np.round(X), np.eye(n_classes)
        rows = zip(sm.add_constant(X), y, strict=True)
        A = np.array(
            [np.kron(unit[own] - other, z) for z, own in rows for other in unit[list(set(y))]]
        )
        verdicts.append(linprog(-A.sum(axis=0), -A, np.zeros(len(A)), bounds=(-1, 1)).fun < -1e-6)
        assert bool(LogisticRegression().fit(X, y).separating_) == verdicts[-1]
    assert 5 < sum(verdicts) < 35


@pytest.mark.parametrize("overlap", [1e-2, 1e-7])
def test_one_overlapping_pair_is_not_separation(overlap):
    x = np.append(np.linspace(-1, 1, 100), [overlap, 0])[:, None]
    y = np.append(x[:100] > 0, [0, 1])
    model = LogisticRegression().fit(x, y)
    assert_allclose(penalised_gradient(model, x, y, np.inf), 0, atol=1e-5 * overlap)


@pytest.mark.parametrize("C", [1, np.inf])
@pytest.mark.parametrize("far", [1e6, 1e9, 1e12])
def test_a_far_row_on_its_own_side_changes_nothing(far, C):
    X, y = simulated(200, 2, signal=2)
    expected = LogisticRegression(C=C).fit(X, y).coef_
    X, y = np.vstack([X, [far, 0]]), np.append(y, expected[0, 0] > 0)
    assert_allclose(LogisticRegression(C=C).fit(X, y).coef_, expected, rtol=1e-6)


@pytest.mark.parametrize(("n", "d", "n_classes"), [(60, 8, 3), (10, 30, 2)])
def test_many_separated_classes_or_wide_data_get_C_of_one_on_standardised_columns(n, d, n_classes):
    X, y = simulated(n, d, n_classes, signal=100)
    raw = X * np.logspace(-6, 6, d)
    with pytest.warns(SeparationWarning, match="C=1 on standardised"):
        model = LogisticRegression().fit(raw, y)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, y)
    assert_allclose(model.predict_proba(raw), peer.predict_proba(X), atol=1e-7)


def test_a9a_gets_a_sound_fit(shared):
    table = pl.read_parquet(shared / "data/classify/a9a.parquet")
    train, test = (table.filter(split=split).drop("split") for split in ("train", "test"))
    with pytest.warns(SeparationWarning, match="Firth"):
        model = LogisticRegression().fit(train.drop("label"), train["label"])
    assert model.score(test.drop("label"), test["label"]) > 0.849
    assert np.abs(model.coef_).max() < 10
    assert np.isnan(model.std_errors_).sum() == len(model.redundant_) == 16


def test_a_redundant_column_is_named_and_changes_nothing():
    X, y = simulated(200, 2)
    model = LogisticRegression().fit(np.column_stack([X, X.sum(axis=1), np.full(200, 7)]), y)
    assert model.redundant_ == ["x2", "x3"]
    assert model.terms()["p_value"].is_null().to_list() == [False] * 3 + [True] * 2
    assert_allclose(model.std_errors_[:, :2], LogisticRegression().fit(X, y).std_errors_)


@pytest.mark.parametrize("C", [1e30, np.inf])
def test_raw_powers_fit_as_well_as_orthogonal_ones(C):
    X, y = simulated(500, 1)
    raw, tame = (np.vander(X[:, 0] + shift, 5)[:, :-1] for shift in (100, 0))
    expected = LogisticRegression().fit(tame, y).predict_proba(tame)
    assert_allclose(LogisticRegression(C=C).fit(raw, y).predict_proba(raw), expected, atol=1e-6)


def test_errors_ignore_the_scale_of_the_weights():
    X, y = simulated(100, 2)
    weighted = LogisticRegression().fit(np.vstack([X, X]), np.tile(y, 2), np.repeat([50, 0], 100))
    assert_allclose(weighted.std_errors_, LogisticRegression().fit(X, y).std_errors_)


@pytest.mark.parametrize(("n", "d", "n_classes"), [(1200, 2100, 2), (600, 320, 10)])
def test_fits_without_a_whole_hessian_reach_the_optimum(n, d, n_classes):
    X, y = simulated(n, d, n_classes, signal=3)
    X = sparse.csr_array(X * (X > 1.5))
    model = LogisticRegression(C=0.1).fit(X, y)
    assert np.abs(penalised_gradient(model, X, y, 0.1)).max() < 1e-3


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_warm_start_saves_steps_and_changes_nothing(n_classes):
    X, y = simulated(300, 5, n_classes, signal=5)
    warm = LogisticRegression(C=1, warm_start=True).fit(X, y).set_params(C=1.5).fit(X, y)
    cold = LogisticRegression(C=1.5).fit(X, y)
    assert warm.n_iter_ < cold.n_iter_
    assert_allclose(warm.coef_, cold.coef_, atol=1e-7)


def test_too_few_steps_are_reported():
    with pytest.warns(ConvergenceWarning, match="gap"):
        LogisticRegression(max_iter=1).fit(*simulated(100, 2))


@pytest.mark.parametrize("C", [0, -1, np.nan, "1", None])
def test_C_must_be_positive(C):
    with pytest.raises(InputError, match="C must be"):
        LogisticRegression(C=C).fit(*simulated(100, 2))


def test_partial_separation_is_found_without_a_whole_hessian(monkeypatch):
    monkeypatch.setattr("leastloss.solvers.likelihood._MOST_HESSIAN_WORK", 0)
    X, y = simulated(2000, 6, 3)
    assert LogisticRegression().fit(X, y).method_ == "likelihood"
    X[:, 1] = X[:, 0] + ((y == 2) & (np.arange(2000) < 60))
    with pytest.warns(SeparationWarning):
        assert sorted(LogisticRegression().fit(X, y).separating_) == ["x0", "x1"]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("most_steps", [3, 300])
def test_very_sparse_rows_reach_the_optimum_with_or_without_a_hessian(
    n_classes, most_steps, monkeypatch
):
    monkeypatch.setattr("leastloss.solvers.logistic.PLAIN_STEPS", most_steps)
    X, y = simulated(600, 250, n_classes, signal=5)
    X *= np.random.default_rng(1).random(X.shape) < 0.02
    X[:, 0] += 50
    model = LogisticRegression(C=2).fit(sparse.csr_array(X), y)
    assert_allclose(model.coef_, LogisticRegression(C=2).fit(X, y).coef_, atol=1e-5)


@pytest.mark.parametrize("unit", [1, 1e4])
def test_wide_rows_with_twins_and_weights_reach_the_optimum(unit):
    X, y = simulated(40, 300, 3)
    X, repeats = X * unit + 100, np.arange(40) % 3
    twins, labels = X.repeat(repeats, axis=0), y.repeat(repeats)
    weighted = LogisticRegression(C=1).fit(X, y, repeats)
    assert_allclose(penalised_gradient(weighted, twins, labels, 1), 0, atol=1e-7)
    assert_allclose(LogisticRegression(C=1).fit(twins, labels).coef_, weighted.coef_, atol=1e-8)


def test_wide_rows_may_be_all_zeros_without_an_intercept():
    X, y = simulated(20, 200)
    X[::3] = 0
    model = LogisticRegression(C=1, fit_intercept=False).fit(X, y)
    assert_allclose(penalised_gradient(model, X, y, 1)[:-1], 0, atol=1e-6)


def test_three_classes_with_nothing_to_fit_are_equally_likely():
    X, y = np.zeros((9, 1)), np.arange(9) % 3
    model = LogisticRegression(C=1, fit_intercept=False, warm_start=True).fit(X, y).fit(X, y)
    assert_allclose(model.predict_proba(X), 1 / 3)
