import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import linprog
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from leastloss import LinearSVC

LOSSES = pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])


def simulated(n, d, noise=1.0):
    r = np.random.default_rng(0)
    X = r.normal(size=(n, d))
    return X, np.sign(X @ r.normal(size=d) / d**0.5 + noise * r.normal(size=n) + 0.3)


def objective(model, X, y, loss="hinge", weights=1):
    shortfalls = np.maximum(1 - y * model.decision_function(X), 0) ** (1 + (loss != "hinge"))
    return model.C * (weights * shortfalls).sum() + (model.coef_**2).sum() / 2


@pytest.mark.parametrize(("n", "d"), [(100, 3), (2500, 8), (30, 80), (1100, 2100)])
def test_the_hinge_is_solved_as_well_as_by_libsvm(n, d):
    X, y = simulated(n, d)
    weights = np.linspace(0.1, 2, n)
    ours = LinearSVC(C=0.5, loss="hinge").fit(X, y, weights)
    peer = svm.SVC(C=0.5, kernel="precomputed", tol=1e-6).fit(X @ X.T, y, weights)
    assert ours.gap_ <= ours.tol
    assert_allclose(ours.decision_function(X), peer.decision_function(X @ X.T), atol=1e-3)


@pytest.mark.parametrize(("n", "d", "noise"), [(200, 3, 1), (5000, 60, 1), (400, 100, 0)])
def test_the_squared_hinge_has_no_gradient_left(n, d, noise):
    X, y = simulated(n, d, noise)
    X = X * 10 + 100
    model = LinearSVC(C=2).fit(X, y)
    forces = 4 * y * np.maximum(1 - y * model.decision_function(X), 0)
    assert_allclose(forces @ (X - 100), model.coef_[0], atol=1e-5)
    assert abs(forces.sum()) < 1e-6


@LOSSES
def test_many_classes_are_each_set_against_the_rest_as_in_liblinear(loss):
    X, _ = simulated(300, 4)
    y, options = np.array(list("abc"))[X[:, :3].argmax(axis=1)], {"fit_intercept": False}
    ours = LinearSVC(loss=loss, **options).fit(sparse.csr_array(X), y)
    peer = svm.LinearSVC(loss=loss, tol=1e-9, max_iter=10**6, random_state=0, **options).fit(X, y)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-5)
    assert (ours.predict(X) == peer.predict(X)).all()


@pytest.mark.parametrize("unit", [1e4, 1e9])
def test_badly_scaled_data_end_promptly_at_the_linear_programs_optimum(unit):
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.resize([1, -1], 30)
    model = LinearSVC(loss="hinge").fit(X * unit, y)
    A = np.column_stack([X * y[:, None], y, np.eye(30)])
    bounds = [(None, None)] * 3 + [(0, None)] * 30
    least = linprog(np.arange(33) >= 3, -A, -np.ones(30), bounds=bounds).fun
    assert objective(model, X * unit, y) == pytest.approx(least, rel=1e-8)
    assert model.gap_ < 1e-9
    assert model.n_iter_ < 50


@LOSSES
def test_separable_data_in_large_units_get_the_widest_margin(loss):
    X, y = simulated(3000, 5, noise=0)
    X += 0.1 * y[:, None] * np.sign(y @ X)
    peer = svm.SVC(C=1e6, kernel="linear", tol=1e-7).fit(X, y)
    assert_allclose(LinearSVC(loss=loss).fit(X * 1e7, y).coef_ * 1e7, peer.coef_, atol=1e-3)


@LOSSES
@pytest.mark.parametrize("max_iter", [1, 2, 3])
def test_an_early_stop_reports_a_gap_that_bounds_the_truth(loss, max_iter, monkeypatch):
    X, y = simulated(40_000, 4, noise=0.2)
    least = objective(LinearSVC(loss=loss, C=1e-3).fit(X, y), X, y, loss)
    monkeypatch.setattr("leastloss.solvers.working_set._MOST_HELD", 0)  # or it would end exactly
    with pytest.warns(ConvergenceWarning, match="gap"):
        early = LinearSVC(loss=loss, C=1e-3, max_iter=max_iter, tol=0).fit(X, y)
    assert 1 - least / objective(early, X, y, loss) <= early.gap_ + 1e-12


@LOSSES
def test_a_warm_start_saves_steps_and_changes_nothing(loss):
    X, y = simulated(20_000, 5, noise=0.3)
    warm = LinearSVC(loss=loss, warm_start=True).fit(X, y).set_params(C=2).fit(X, y)
    cold = LinearSVC(loss=loss, C=2).fit(X, y)
    assert warm.n_iter_ < cold.n_iter_
    assert_allclose(warm.coef_, cold.coef_, atol=1e-5)


def test_spambase_is_solved_as_well_as_by_libsvm(shared):
    table = pl.read_parquet(shared / "data/classify/spambase.parquet")
    X, y = table.drop("label").to_numpy(), 2.0 * table["label"].to_numpy() - 1
    X = X / X.std(axis=0)
    ours, peer = LinearSVC(loss="hinge").fit(X, y), svm.SVC(kernel="linear").fit(X, y)
    assert objective(ours, X, y) <= objective(peer, X, y)
    assert (ours.predict(X) == peer.predict(X)).mean() >= 0.998


def test_the_gap_closes_with_neither_a_hessian_nor_room_to_gather_rows(monkeypatch):
    X, y = simulated(150, 200)
    exact = LinearSVC(loss="hinge", C=0.02).fit(X, y)
    monkeypatch.setattr("leastloss.solvers.centred.MOST_DENSE", 10)
    monkeypatch.setattr("leastloss.solvers.centred._PROMPT_SVD", 0)
    monkeypatch.setattr("leastloss.solvers.working_set._MOST_HELD", 0)
    assert_allclose(LinearSVC(loss="hinge", C=0.02).fit(X, y).coef_, exact.coef_, atol=1e-6)


@LOSSES
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_few_support_vectors_among_many_columns_need_no_hessian(loss, fit_intercept, monkeypatch):
    X, y = simulated(400, 300)
    weights, options = np.arange(400) % 3, {"loss": loss, "fit_intercept": fit_intercept}
    with monkeypatch.context() as patch:
        patch.setattr("leastloss.solvers.linear_svm.by_stages", None)
        quick = LinearSVC(**options).fit(X, y, weights)
    monkeypatch.setattr("leastloss.solvers.support_set._MOST_STEPS", 1)
    assert_allclose(quick.coef_, LinearSVC(**options).fit(X, y, weights).coef_, atol=1e-7)


@LOSSES
def test_separable_rows_with_no_hessian_and_no_shortcut_are_still_solved(loss, monkeypatch):
    X, y = simulated(300, 200)
    exact = LinearSVC(loss=loss, C=100).fit(X, y)
    monkeypatch.setattr("leastloss.solvers.support_set._MOST_STEPS", 1)
    monkeypatch.setattr("leastloss.solvers.centred.MOST_DENSE", 10)
    assert_allclose(LinearSVC(loss=loss, C=100).fit(X, y).coef_, exact.coef_, atol=1e-6)


@LOSSES
@pytest.mark.parametrize(("n", "d", "level"), [(300, 900, 0), (700, 250, 0), (700, 250, 2000)])
def test_very_sparse_rows_give_the_fit_of_dense_ones(loss, n, d, level):
    r = np.random.default_rng(0)
    X = r.random((n, d)) * (r.random((n, d)) < 0.02)
    y, weights = np.sign(X @ r.normal(size=d) + r.normal(size=n)), r.integers(0, 3, n)
    X[:, 0] += level * (1 + r.random(n))
    ours, dense = (LinearSVC(loss=loss).fit(A, y, weights) for A in (sparse.csr_array(X), X))
    least = objective(dense, X, y, loss, weights)
    assert objective(ours, X, y, loss, weights) == pytest.approx(least, rel=2e-7)


def test_weights_that_span_eight_powers_of_ten_do_not_stall_the_hinge():
    X, y = simulated(500, 100, noise=0.3)
    weights = 10 ** np.random.default_rng(1).uniform(-4, 4, 500)
    assert LinearSVC(loss="hinge").fit(X, y, weights).gap_ < 1e-7


@LOSSES
def test_many_columns_of_zeros_without_an_intercept_have_no_slopes(loss):
    model = LinearSVC(loss=loss, fit_intercept=False).fit(np.zeros((20, 300)), np.arange(20) % 2)
    assert not model.coef_.any()
