import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels.lists import Lists
from leastloss.kernels.row_corrections import correct_rows
from leastloss.kernels.row_duals import solve_short_rows
from leastloss.kernels.row_regressions import Regressions, row_gradients, solve_rows
from tests.ratings import entries, random_lists

COUNTS = [0, 1, 2, 3, 4, 5, 63, 64, 65, 200, 0, *range(6, 30)]


def problem(d):
    random = np.random.default_rng(d)
    root = random.normal(size=(d + 1, d + 3)) / np.sqrt(d)
    other = (0.4 * random.normal(size=(300, d))).astype(np.float32)
    return random_lists(COUNTS, 300, random), Regressions(other, root @ root.T + np.eye(d + 1))


def quadratic_forms(lists, shared, weights):
    """The twin: each row's objective as a matrix."""
    for (columns, values), w in zip(
        entries(lists), np.split(weights, lists.pointers[1:-1]), strict=True
    ):
        picked = shared.other[columns].astype(float)
        rows = np.column_stack([picked[:, :-1], np.ones(len(w)), values - picked[:, -1]])
        yield shared.prior + rows.T @ (rows * w[:, None])


@pytest.mark.parametrize("d", [1, 2, 15, 16, 17, 31, 32, 33, 70])
def test_each_row_gets_its_own_weighted_ridge_solution(d):
    lists, shared = problem(d)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(lists.values))
    best, steps, objectives = solve_rows(lists, shared, weights)
    assert steps.size == 0
    for form, x, objective in zip(
        quadratic_forms(lists, shared, weights), best, objectives, strict=True
    ):
        wanted = np.linalg.solve(form[:d, :d], form[d, :d])
        assert_allclose(x, wanted, atol=2e-5)
        assert_allclose(objective, form[d, d] - form[d, :d] @ wanted, rtol=1e-4)


@pytest.mark.parametrize(("d", "penalty"), [(7, 1), (33, 5), (64, 1), (100, 1e-4)])
def test_short_rows_get_the_same_solution_from_their_entries(d, penalty):
    lists, (other, _) = problem(d)
    other[1::2] = other[::2]  # so that some rows' entries are collinear
    penalties = np.append(np.full(d - 1, penalty), 4.0)
    forms = quadratic_forms(
        lists, Regressions(other, np.diag([*penalties, 0])), np.ones(len(lists.values))
    )
    found = solve_short_rows(lists, other, penalties, 64)
    for count, form, x, objective in zip(COUNTS, forms, *found, strict=True):
        if count <= 64:
            wanted = np.linalg.solve(form[:d, :d], form[d, :d])
            assert_allclose(x, wanted, atol=2e-5)
            assert_allclose(objective, form[d, d] - form[d, :d] @ wanted, rtol=1e-4, atol=1e-9)


def test_a_row_and_its_draw_do_not_depend_on_the_rows_beside_it():
    lists, shared = problem(17)
    whole = solve_rows(lists, shared, key=2**63 - 1)
    part = solve_rows(lists.between(7, 26), shared, key=2**63 - 1)
    for all_rows, some in zip(whole, part, strict=True):
        assert_array_equal(all_rows[7:26], some)


def test_steps_are_normal_with_the_inverse_matrix_as_covariance():
    lists, shared = problem(3)
    repeated = lists.take(np.full(40_000, 5))
    steps = solve_rows(repeated, shared, key=1)[1]
    form = list(quadratic_forms(lists, shared, np.ones(len(lists.values))))[5]
    white = steps @ np.linalg.cholesky(form[:3, :3])
    assert_allclose(np.cov(np.hstack([white[1:], white[:-1]]).T), np.eye(6), atol=0.025)
    assert_allclose([white.mean(), (white**4).mean()], [0, 3], atol=0.08)


def test_a_penalty_below_rounding_still_gives_finite_rows():
    lists, shared = problem(33)
    best = solve_rows(lists, Regressions(shared.other, np.diag([1e-12] * 33 + [0])))[0]
    assert np.isfinite(best).all()


@pytest.mark.parametrize("d", [1, 5, 33])
def test_gradients_and_curvatures_match_finite_differences(d):
    lists, shared = problem(d)
    at = np.random.default_rng(0).normal(size=(len(lists), d)).astype(np.float32)
    found = zip(*row_gradients(lists, shared, at), strict=True)
    forms = quadratic_forms(lists, shared, np.ones(len(lists.values)))
    for form, x, (gradient, curvature, objective) in zip(forms, at, found, strict=True):

        def f(x, form=form):
            return np.append(x, -1) @ form @ np.append(x, -1)

        differences = [(f(x + h) - f(x - h)) / 2e-3 for h in 1e-3 * np.eye(d)]
        assert_allclose(gradient, differences, rtol=1e-4, atol=1e-3)
        assert_allclose(curvature, f(x + gradient) + f(x - gradient) - 2 * f(x), rtol=1e-4)
        assert_allclose(objective, f(x), rtol=1e-4)


@pytest.mark.parametrize(("d", "confidence"), [(16, 2), (48, 2), (48, 100)])
def test_corrections_solve_each_rows_equations(d, confidence):
    random = np.random.default_rng(0)
    lists = random_lists(COUNTS, 300, random)
    lists = Lists(lists.pointers, lists.columns, confidence * np.abs(lists.values))
    whitened = np.linalg.qr(random.normal(size=(300, d)))[0]
    for (columns, w), x, objective in zip(
        entries(lists), *correct_rows(lists, whitened), strict=True
    ):
        z = whitened[columns]
        wanted = np.linalg.solve(np.eye(d) + (z.T * w) @ z, (1 + w) @ z)
        assert np.linalg.norm(x - wanted) <= 0.02 * np.linalg.norm(wanted)
        assert_allclose(objective, -(1 + w) @ z @ wanted, rtol=1e-4)
