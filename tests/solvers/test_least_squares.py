from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss import InputError
from leastloss.solvers.gradient_descent import Descent
from leastloss.solvers.least_squares import SOLVERS, least_squares
from leastloss.solvers.linear import Problem
from tests.truth import exact_least_squares, regression
from tests.uneven import UnevenRows

every_solver = pytest.mark.parametrize("solver", SOLVERS)
with_and_without_intercept = pytest.mark.parametrize("intercept", [True, False])


def solve(X, y, weights=None, intercept=True, penalty=0.0, solver="auto", descent=None):
    problem = Problem.of(UnevenRows(X, y, weights), intercept)
    return least_squares(replace(problem, penalty=penalty), solver, descent)


@every_solver
@with_and_without_intercept
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("penalty", [0.0, 7.0])
def test_every_solver_finds_the_exact_answer_for_each_target(solver, intercept, weighted, penalty):
    X, y, weights = regression(n=40)
    weights[::5] = 0
    weights, targets = weights if weighted else None, np.column_stack([y, 1e6 * y**2])
    fit = solve(X, targets, weights, intercept, penalty, solver)
    tolerance = 1e-7 if solver == "gradient" else 1e-11
    assert fit.converged
    assert (fit.rank, fit.solver) == (4, solver.replace("auto", "normal"))
    for k, target in enumerate(targets.T):
        level, coef = exact_least_squares(X, target, weights, intercept, penalty)
        squares = (target - level - X @ coef) ** 2
        assert_allclose(fit.coef[:, k], coef, rtol=0, atol=tolerance * abs(coef).max())
        assert_allclose(fit.intercept[k], level, tolerance)
        assert_allclose(fit.rss[k], weights @ squares if weighted else squares.sum(), tolerance)


def test_the_solvers_agree_on_many_columns():
    X, y, weights = regression(n=900, d=70)
    normal, qr, gradient = (solve(X, y, weights, solver=name).coef for name in SOLVERS[1:])
    assert_allclose(normal, qr, 1e-10)
    assert_allclose(gradient, qr, 1e-6)


def test_an_easy_problem_takes_one_pass():
    rows = UnevenRows(*regression())
    least_squares(Problem.of(rows, True))
    assert rows.passes == 1


@pytest.mark.parametrize("gap", [1e-1, 1e-2, 1e-3, 1e-5, 1e-7, 1e-9, 1e-11])
def test_auto_keeps_nine_digits_at_any_conditioning(gap):
    X, y, weights = regression()
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    assert_allclose(solve(X, y, weights).coef[:, 0], exact_least_squares(X, y, weights)[1], 1e-9)


@pytest.mark.parametrize(("shift", "gap"), [(1e6, 1e-7), (1e9, 1e-4), (1e12, 1e-2), (1e14, 1)])
def test_qr_keeps_its_digits_far_from_zero(shift, gap):
    X, y, _ = regression()
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    fit = solve(X + shift, y, solver="qr")
    level, coef = exact_least_squares(X + shift, y)
    assert_allclose(fit.coef[:, 0], coef, 1e-10)
    assert_allclose(fit.intercept, level, 1e-9)


@every_solver
def test_a_very_close_fit_has_the_right_residual_sum(solver):
    X, y, _ = regression()
    y = X.sum(axis=1) + 1e-7 * y
    fit = solve(X, y, solver=solver)
    assert_allclose(fit.rss, ((y - fit.intercept - X @ fit.coef[:, 0]) ** 2).sum(), 1e-6)


@pytest.mark.parametrize("solver", ["normal", "gradient"])
def test_a_solver_that_cannot_resolve_the_columns_says_so(solver):
    X, y, _ = regression()
    X[:, 1] = X[:, 0] + 1e-9 * X[:, 1]
    with pytest.raises(InputError, match="too nearly collinear"):
        solve(X, y, solver=solver)


@every_solver
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_later_of_dependent_columns_is_left_out(solver, dtype):
    X, y, weights = regression()
    a, b, c, d = X.astype(dtype).T
    padded = np.column_stack([0 * a, a, 0 * a + 0.1, b, a / 3 - b + 7, c, a, d])
    fit = solve(padded, y, weights, solver=solver)
    assert_array_equal(fit.factor.redundant, [0, 2, 4, 6])
    assert_array_equal(fit.coef[::2], 0)
    assert_allclose(fit.coef[1::2, 0], exact_least_squares(X.astype(dtype), y, weights)[1], 1e-7)


@pytest.mark.parametrize("solver", ["auto", "normal", "qr"])
def test_redundancy_is_found_among_columns_of_any_scale_and_place(solver):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        k = rng.integers(1, 12)
        X = rng.normal(size=(90, k)) * 10 ** rng.uniform(-3, 3, k) + 10 ** rng.uniform(-3, 6, k)
        mixtures = X @ (rng.normal(size=(k, 3)) * (rng.random((k, 3)) < 0.5))
        last, y = rng.normal(size=(2, 90))
        fit = solve(np.column_stack([X, mixtures, last]), y, solver=solver)
        assert_array_equal(fit.factor.redundant, k + np.arange(3))


@every_solver
def test_with_only_constants_the_fit_is_the_mean(solver):
    X, y, weights = regression()
    fit = solve(np.ones_like(X), y, weights, solver=solver)
    assert fit.rank == 0
    assert_allclose(fit.intercept, np.average(y, weights=weights))


@every_solver
def test_a_penalty_shares_a_coefficient_between_copies(solver):
    X, y, _ = regression()
    X[:, 1] = X[:, 0]
    expected = exact_least_squares(X, y, penalty=2.0)[1]
    assert_allclose(solve(X, y, penalty=2.0, solver=solver).coef[:, 0], expected, 1e-7)


@with_and_without_intercept
@pytest.mark.parametrize("repeated", [0, 2])
def test_wide_data_get_the_least_norm_on_standardised_columns(intercept, repeated):
    X, y, weights = regression(n=9, d=20)
    X *= np.logspace(-9, 9, 20)
    X[:repeated] = X[-1]
    root = np.sqrt(weights)
    centred = (X - intercept * np.average(X, axis=0, weights=weights)) * root[:, None]
    norms = np.linalg.norm(centred, axis=0)
    theta = np.linalg.pinv(centred / norms, 1e-10) @ (y * root)
    fit = solve(X, y, weights, intercept)
    assert (fit.solver, fit.rank) == ("minimum-norm", 9 - intercept - repeated)
    assert_allclose(fit.coef[:, 0], theta / norms, 1e-9)


@with_and_without_intercept
@pytest.mark.parametrize("unit", [1, 1e4, 1e9, 1e18])
def test_wide_ridge_is_exact_beside_a_huge_column(intercept, unit):
    X, y, weights = regression(n=8, d=11)
    X[:, 3] *= unit
    X[0], X[:, 5], weights[4] = X[1], 1, 0
    level, coef = exact_least_squares(X, y, weights, intercept, penalty=0.5)
    fit = solve(X, y, weights, intercept, penalty=0.5)
    assert_allclose(fit.coef[:, 0], coef, 1e-8)
    assert_allclose(fit.intercept, level, 1e-8)


def test_a_problem_too_large_both_ways_is_refused_before_any_pass():
    rows = UnevenRows(np.ones((2, 2)))
    rows.n_rows = rows.n_columns = 50_000
    with pytest.raises(InputError, match="at most 20,000"):
        Problem.of(rows, True)


def test_gradient_descent_takes_the_textbook_steps():
    X, y, _ = regression()
    Z, centred = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()
    theta, losses = np.zeros(4), []
    for _ in range(6):
        losses.append(np.mean((Z @ theta - centred) ** 2) / 2)
        theta -= 0.1 * Z.T @ (Z @ theta - centred) / len(Z)
    fit = solve(X, y, solver="gradient", descent=Descent(learning_rate=0.1, max_iter=5))
    assert_allclose(fit.losses, losses, 1e-12)
    assert not fit.converged


def test_gradient_descent_converges_just_below_the_critical_rate_and_is_an_error_above():
    X, y, _ = regression()
    critical = 2 / np.linalg.eigvalsh(np.corrcoef(X.T))[-1]
    assert solve(X, y, solver="gradient", descent=Descent(0.99 * critical)).converged
    with pytest.raises(InputError, match=f"diverges.*below {critical:.4g}"):
        solve(X, y, solver="gradient", descent=Descent(1.01 * critical))
