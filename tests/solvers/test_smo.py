"""The dual solver, against its optimality conditions worked out in NumPy."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from leastloss.rows.memory import MemoryRows
from leastloss.solvers import pairwise
from leastloss.solvers.landmarks import train_on_landmarks
from leastloss.solvers.row_cache import RowCache
from leastloss.solvers.similarity import Similarity
from leastloss.solvers.smo import Dual, Limits, solve_path
from tests.uneven import UnevenRows


def problem(n, d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    y = np.sign(X[:, 0] * X[:, 1] + rng.normal(size=n) / 2)
    return X, y, rng.uniform(0.2, 2, n), Similarity(1 / d, np.zeros(d))


def gaussian(X):
    return np.exp(-cdist(X, X, "sqeuclidean") / X.shape[1])


def assert_optimal(dual, K, y, bounds, tol):
    alpha, margins = dual.coef * y, y * (K @ dual.coef + dual.intercept)
    assert ((alpha >= 0) & (alpha <= bounds)).all()
    assert abs(dual.coef.sum()) < 1e-9 * alpha.sum()
    assert margins[alpha < bounds].min(initial=1) > 1 - 2 * tol
    assert margins[alpha > 0].max() < 1 + 2 * tol
    assert dual.gap <= tol


@pytest.mark.parametrize(("n", "d"), [(3, 2), (200, 5), (1537, 3), (3000, 8), (1800, 200)])
@pytest.mark.parametrize("tol", [1e-3, 1e-8])
def test_every_fit_along_a_path_is_optimal(n, d, tol):
    X, y, weights, similarity = problem(n, d)
    y[:2], Cs, K = (1, -1), [0.01, 1.0, 30.0], gaussian(X)
    duals = solve_path(similarity.points(X), y, weights, Cs, Limits(tol))
    for C, dual in zip(Cs, duals, strict=True):
        assert_optimal(dual, K, y, C * weights, tol)


@pytest.mark.parametrize(("tol", "most_C"), [(1e-3, 30), (1e-3, 1e5), (1e-8, 30)])
def test_every_pair_of_many_uneven_classes_is_optimal_along_a_path(tol, most_C):
    X, _, weights, similarity = problem(260, 2)
    codes = np.repeat(np.arange(7), [1, 2, 17, 100, 16, 64, 60])
    Cs, K = [0.01, 1.0, most_C], gaussian(X)
    fits = pairwise.train(similarity.points(X), codes, weights, Cs, Limits(tol))
    for C, fit in zip(Cs, fits, strict=True):
        coef = np.zeros((6, len(X)))
        coef[:, fit.support] = fit.machine.coef
        for i, j, intercept in zip(*pairwise.pairs(7), fit.machine.intercepts, strict=True):
            own, y = np.isin(codes, [i, j]), np.where(codes == i, 1, -1)
            dual = Dual(np.where(y > 0, coef[j - 1], coef[i])[own], intercept, 0, fit.gap)
            assert_optimal(dual, K[own][:, own], y[own], C * weights[own], tol)


def test_a_warm_start_saves_steps():
    X, y, weights, similarity = problem(1000, 20)
    points = similarity.points(X)
    _, warm = solve_path(points, y, weights, [10, 30], Limits())
    [cold] = solve_path(points, y, weights, [30], Limits())
    assert warm.steps < cold.steps


def test_a_huge_C_is_solved_beyond_the_reach_of_float32_and_of_pairs():
    X, y, weights, similarity = problem(300, 2)
    [dual] = solve_path(similarity.points(X), y, weights, [1e6], Limits())
    assert_optimal(dual, gaussian(X), y, 1e6 * weights, 1e-3)
    assert dual.steps < 1e6


def test_repeated_rows_with_opposite_labels_are_solved():
    X, y, weights, similarity = problem(2000, 2)
    X = X.round()
    [dual] = solve_path(similarity.points(X), y, weights, [5], Limits())
    assert_optimal(dual, gaussian(X), y, 5 * weights, 1e-3)


@pytest.mark.parametrize("n_slots", [0, 5, 40, 1000])
def test_the_cache_gives_the_same_sums_whatever_it_has_had_to_drop(n_slots):
    X, _, _, similarity = problem(100, 200)
    rng, K = np.random.default_rng(0), gaussian(X)
    cache = RowCache(similarity.points(X), n_slots * 8 * 144)
    for _ in range(30):
        which = rng.choice(100, rng.integers(0, 40), replace=False)
        coef = rng.normal(size=len(which))
        assert_allclose(cache.combine(which, coef), coef @ K[which], atol=1e-12)


def test_memory_keeps_to_the_cache_and_the_points():
    X, y, weights, similarity = problem(6000, 200)
    points = similarity.points(X)
    list(solve_path(points[:2000], y[:2000], weights[:2000], [1], Limits()))  # compiles
    tracemalloc.start()
    list(solve_path(points, y, weights, [1], Limits(cache_bytes=30e6)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6 + 10e6 + 2 * X.nbytes  # the whole matrix would take 144 MB


@pytest.mark.parametrize("cache_bytes", [0, 1e9])
def test_landmarks_give_the_same_machine_however_the_rows_are_cut(cache_bytes):
    X, _, weights, similarity = problem(600, 3)
    codes = np.sort(np.arange(600) % 3).astype(float)
    X[:, 0] += codes
    found = [
        train_on_landmarks(rows, 3, similarity, rows.sample(30, 0), 1.0, Limits(1e-9, 10**4, room))
        for rows, room in [
            (MemoryRows(X, codes, weights), 1e9),
            (UnevenRows(X, codes, weights), cache_bytes),
        ]
    ]
    assert_allclose(*(fit.machine.decisions(similarity.points(X)) for fit in found), atol=1e-3)
