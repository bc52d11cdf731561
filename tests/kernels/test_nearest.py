"""The rows-by-centres tile and the kernels of k-means, against direct differences in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels import tallies
from leastloss.kernels.distances import distances
from leastloss.kernels.jit import given
from leastloss.kernels.nearest import Assignment, nearest
from leastloss.kernels.seeds import Seeds
from tests.solvers.kmeans.clouds import cost, squared_distances

SHAPES = [(1, 1, 1), (63, 2, 3), (65, 4, 4), (130, 5, 5), (17, 16, 9), (200, 17, 2), (90, 49, 70)]
ragged = pytest.mark.parametrize(("n", "d", "k"), SHAPES)
both_precisions = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def problem(n, d, k, dtype=np.float64):
    rng = np.random.default_rng(0)
    weights = rng.integers(0, 3, n) * rng.random(n)
    return rng.normal(size=(n, d)).astype(dtype), rng.normal(size=(k, d)), weights


@ragged
@both_precisions
def test_labels_and_distances_match_direct_differences(n, d, k, dtype):
    X, centres, _ = problem(n, d, k, dtype)
    expected = squared_distances(X, centres)
    assert_array_equal(nearest(X, centres), expected.argmin(axis=1))
    assert_allclose(distances(X, centres), np.sqrt(expected), rtol=1e-11)


@pytest.mark.parametrize("d", [2, 40])
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
@pytest.mark.parametrize("far", [1e3, 1e9, 1e18, 1e40])
def test_rows_at_very_different_scales_are_all_labelled_exactly(d, unit, far):
    X, centres, _ = problem(300, d, 12)
    X[::3, 0] += far
    centres[::3, 0] += far
    X, centres = X * unit, centres * unit
    expected = squared_distances(X, centres)
    assert_array_equal(nearest(X, centres), expected.argmin(axis=1))
    assert_allclose(distances(X, centres), np.sqrt(expected), rtol=1e-10)


@pytest.mark.parametrize("d", [1, 3, 100])
def test_a_near_tie_is_not_decided_by_float32(d):
    _, centres, _ = problem(1, d, 2)
    off_centre = np.random.default_rng(1).normal(size=(500, 1)) * 1e-9
    X = centres.mean(axis=0) + off_centre * (centres[1] - centres[0])
    assert_array_equal(nearest(X, centres), off_centre[:, 0] > 0)


def test_a_tie_goes_to_the_lowest_centre_and_a_row_that_is_not_finite_to_none():
    X = np.array([[0.0], [np.nan], [np.inf], [3.0], [1.0]])
    assert nearest(X, np.array([[4.0], [2.0], [0.0], [0.0]])).tolist() == [2, -1, -1, 0, 1]


@ragged
@both_precisions
def test_labels_and_tallies_follow_centres_that_creep_and_jump(n, d, k, dtype):
    X, centres, weights = problem(n, d, k, dtype)
    assignment, rng = Assignment(X, weights), np.random.default_rng(1)
    for move in [0, *[0.01] * 20, 1e9, None, 0.3, 0]:
        if move is None:  # back from afar, which cancels every digit of the running sums
            centres = rng.normal(size=(k, d))
        centres = given(centres + (move or 0) * rng.normal(size=(k, d)))
        found, squares = assignment.follow(centres), squared_distances(X, centres)
        labels = squares.argmin(axis=1)
        shares = np.eye(k)[labels].T * weights
        assert_array_equal(assignment.labels, labels)
        assert_allclose(found[:, tallies.WEIGHT], shares.sum(axis=1), rtol=1e-12)
        assert_allclose(found[:, tallies.COST], shares @ squares.min(axis=1), rtol=1e-11)
        assert_allclose(found[:, :d], shares @ (X - centres[labels]), rtol=1e-11, atol=1e-11)


@ragged
def test_a_plane_tallies_the_rows_beyond_it(n, d, k):
    X, centres, weights = problem(n, d, k)
    labels, normals, levels = nearest(X, centres), centres[::-1].copy(), np.linspace(-1, 1, k)
    offsets = X - centres[labels]
    shares = np.eye(k)[labels].T * weights * (np.vecdot(offsets, normals[labels]) > levels[labels])
    found = tallies.tally_beyond(given(X), given(weights), labels, given(centres), normals, levels)
    assert_allclose(found[:, tallies.WEIGHT], shares.sum(axis=1))
    assert_allclose(found[:, :d], shares @ offsets, atol=1e-12)


def test_the_cost_of_a_merge_is_wards():
    _, centres, _ = problem(1, 11, 9)
    weights = np.arange(1.0, 10)
    expected = squared_distances(centres, centres) / np.add.outer(1 / weights, 1 / weights)
    np.fill_diagonal(expected, np.inf)
    costs, partners = tallies.cheapest_merges(given(centres), given(weights))
    assert_allclose(costs, expected.min(axis=1))
    assert_array_equal(partners, expected.argmin(axis=1))


@pytest.mark.parametrize(("n", "d"), [(63, 2), (130, 5), (200, 17)])
@both_precisions
def test_seeds_are_drawn_by_cost_and_the_best_is_kept(n, d, dtype):
    X, _, weights = problem(n, d, 1, dtype)
    seeds, rng, chosen = Seeds(X, weights, 7), np.random.default_rng(1), []
    for n_trials in 1, 7, 4, 7:
        draws = rng.random(n_trials)
        running = np.cumsum(
            weights * (squared_distances(X, X[chosen]).min(axis=1) if chosen else 1)
        )
        candidates = np.searchsorted(running, draws * running[-1])
        chosen.append(min(candidates, key=lambda row: cost(X, X[[*chosen, row]], weights)))
        assert seeds.add_best(draws) == chosen[-1]
