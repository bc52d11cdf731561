from decimal import Decimal, localcontext
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from leastloss.solvers import components
from leastloss.solvers.components import SOLVERS, principal_components
from leastloss.solvers.lanczos import largest_eigenpairs
from tests.truth import rational
from tests.uneven import UnevenRows


def fading(n, d, rate=0.7, seed=0):
    rng = np.random.default_rng(seed)
    small = min(n, d)
    axes = np.linalg.qr(rng.normal(size=(d, small)))[0]
    return rng.normal(size=(n, small)) * (rate ** np.arange(small) + 1e-2) @ axes.T + 5


def assert_equals_svd(found, X, tolerance=1e-9):
    X = np.asarray(X, float)
    _, singular, axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    count = min(len(found.squares), len(X) - 1)
    assert_allclose(found.squares[:count], singular[:count] ** 2, rtol=tolerance)
    assert_allclose(found.left, (singular[count:] ** 2).sum(), atol=tolerance * singular[0] ** 2)
    signs = np.sign((found.axes[:count] * axes[:count]).sum(axis=1, keepdims=True))
    assert_allclose(found.axes[:count], signs * axes[:count], atol=10 * tolerance)
    assert_allclose(found.axes @ found.axes.T, np.eye(len(found.axes)), atol=tolerance)


def exact_squares(X):
    """The scatter's eigenvalues, by Jacobi's rotations in 120 digits."""
    centred = rational(X) - rational(X).mean(axis=0)
    with localcontext(prec=120):
        S = np.vectorize(lambda x: Decimal(x.numerator) / x.denominator)(centred.T @ centred)
        for i, j in list(combinations(range(len(S)), 2)) * 12:
            if S[i, j]:
                cotangent = (S[j, j] - S[i, i]) / (2 * S[i, j])
                tangent = 1 / (cotangent + (cotangent**2 + 1).sqrt().copy_sign(cotangent))
                turn = np.array([[1, tangent], [-tangent, 1]]) / (tangent**2 + 1).sqrt()
                S[:, [i, j]] = S[:, [i, j]] @ turn
                S[[i, j]] = turn.T @ S[[i, j]]
    return np.sort(S.diagonal().astype(float))[::-1]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(300, 7), (400, 120), (120, 400), (9, 9), (2, 5), (30, 1)])
@pytest.mark.parametrize("wanted", [1, 4, 0.9, None])
def test_every_solver_equals_a_full_svd(solver, shape, wanted):
    X = fading(*shape)
    count = wanted if isinstance(wanted, float) else min(wanted or np.inf, *shape)
    assert_equals_svd(principal_components(UnevenRows(X), count, solver), X, 1e-8)


@pytest.mark.parametrize("shape", [(600, 300), (300, 600)])
@pytest.mark.parametrize("room", [0, 10**9])
def test_a_random_start_reaches_the_few_largest(shape, room, monkeypatch):
    monkeypatch.setattr("leastloss.solvers.slabs.GATHER_LIMIT", room)
    X = fading(*shape)
    found = principal_components(UnevenRows(X), 3, "randomized")
    assert found.solver == "randomized"
    assert_equals_svd(found, X)


@pytest.mark.parametrize("shape", [(600, 450), (450, 600)])
@pytest.mark.parametrize("solver", ["auto", "randomized"])
@pytest.mark.parametrize("rate", [1, 0.7])
def test_no_spectrum_is_left_half_converged(shape, solver, rate):
    X = fading(*shape, rate)
    assert_equals_svd(principal_components(UnevenRows(X), 3, solver), X, 1e-8)


def test_lanczos_finds_a_repeated_eigenvalue_as_often_as_it_occurs():
    spectrum = np.r_[9.0, 9, 9, 4, np.zeros(96)]
    values, _ = largest_eigenpairs(lambda Q: spectrum[:, None] * Q, 100, 4, 9, 2.0**-52, seed=0)
    assert_allclose(values, spectrum[:4])


def test_tall_rows_take_one_pass_whatever_their_scales():
    rows = UnevenRows(fading(200, 4) * [1e9, 1, 1e-9, 1e3])
    principal_components(rows, 4)
    assert rows.passes == 1


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("units", [[1e-9, 1e9, 1, 1e-4], [1, 1, 1, 1], [1e4, 1, 30, 1]])
@pytest.mark.parametrize("apart", [1, 1e-7])
def test_small_components_are_accurate(solver, units, apart):
    X = fading(60, 4)
    X[:, 3] = X[:, 1] + apart * X[:, 3]
    X *= units
    found = principal_components(UnevenRows(X), 4, solver)
    assert_allclose(found.squares, exact_squares(X), rtol=1e-10 if apart == 1 else 1e-7)
    whitened = (X - X.mean(axis=0)) @ found.axes.T / np.sqrt(found.squares)
    assert_allclose(whitened.T @ whitened, np.eye(4), atol=1e-6)


def test_small_components_of_wide_rows_are_accurate():
    X = fading(5, 7, rate=1) * [1e9, 1, 1e-9, 1e-9, 1e4, 1e-9, 1e-9]
    found = principal_components(UnevenRows(X), 4)
    assert_allclose(found.squares, exact_squares(X)[:4], rtol=1e-9)


@pytest.mark.parametrize(
    ("shape", "solver"), [((300, 40), "auto"), ((40, 300), "auto"), ((300, 150), "randomized")]
)
@pytest.mark.parametrize(("unit", "shift"), [(1, 0), (1, 1e4), (1e25, 0), (1e-25, 0)])
@pytest.mark.parametrize("spike", [1, 1e4])
def test_float32_products_are_used_only_where_they_are_enough(
    shape, solver, unit, shift, spike, monkeypatch
):
    monkeypatch.setattr(components, "_ROUGH_WORK", 0)
    X = fading(*shape)
    X[:, 0] *= spike
    X = (X * unit + shift).astype(np.float32)
    assert_equals_svd(principal_components(UnevenRows(X), 3, solver), X, 1e-5)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(200, 30), (30, 200)])
def test_a_whole_weight_is_that_many_repeats(solver, shape):
    X = fading(*shape)
    counts = np.random.default_rng(0).integers(0, 3, len(X))
    found = principal_components(UnevenRows(X, weights=counts), 3, solver)
    assert_equals_svd(found, X.repeat(counts, axis=0))
