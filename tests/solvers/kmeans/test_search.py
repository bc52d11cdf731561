"""Seeding, swaps and the coreset."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.rows.memory import MemoryRows
from leastloss.solvers.kmeans.coreset import coreset
from leastloss.solvers.kmeans.lloyd import ROUGHLY, Steps, lloyd
from leastloss.solvers.kmeans.partition import Partition
from leastloss.solvers.kmeans.search import Search
from leastloss.solvers.kmeans.seeding import SEEDINGS, greedy_plus_plus
from leastloss.solvers.kmeans.swaps import best_splits, swap
from leastloss.solvers.moments import column_moments
from tests.solvers.kmeans.clouds import blobs, cost, grid, plain_lloyd
from tests.uneven import UnevenRows


def sampled(rows, k, size):
    partition, rng = Partition(rows, k), np.random.default_rng(0)
    return coreset(rows, partition, column_moments(rows), k, size, rng)


@pytest.mark.parametrize("seeding", SEEDINGS.values())
def test_seeds_are_distinct_rows_drawn_by_weight(seeding):
    X, weights = np.arange(100.0)[:, None], np.where(np.arange(100) % 20, 1e-12, 1)
    seeds = seeding(MemoryRows(X, weights=weights).gather(), 5, np.random.default_rng(0))
    assert sorted(seeds[:, 0]) == [0, 20, 40, 60, 80]


@pytest.mark.parametrize("kind", [MemoryRows, UnevenRows])
def test_swaps_recover_from_a_start_with_every_centre_in_one_blob(kind):
    X, _ = blobs(grid(4, 10), 40, 1)
    partition, best = Partition(kind(X), 16), cost(X, plain_lloyd(X, grid(4, 10), 3))
    stuck = lloyd(partition, X[:16], ROUGHLY)
    assert stuck.cost > 2 * best
    assert swap(partition, stuck, ROUGHLY).cost == pytest.approx(best)


@pytest.mark.parametrize("sizes", [(200, 200), (2000, 3)])
def test_a_split_finds_two_bodies_or_a_few_strays(sizes):
    X, truth = blobs([[0] * 6, [10] * 6], sizes, 1)
    partition, mean = Partition(MemoryRows(X), 1), X.mean(axis=0, keepdims=True)
    splits = best_splits(partition, partition.clusters(mean))
    means = np.array([X[truth == blob].mean(axis=0) for blob in (0, 1)])
    assert_allclose(np.sort(splits.halves[:, 0], axis=0), means, atol=1e-12)
    assert splits.gains[0] == pytest.approx(cost(X, mean) - cost(X, means))


def test_a_coreset_keeps_a_few_distant_rows_and_estimates_any_cost():
    X, _ = blobs([[0, 0], [6, 0], [900, 0]], (30_000, 30_000, 3), 1)
    weights = np.random.default_rng(1).exponential(size=len(X))
    sample = sampled(MemoryRows(X, weights=weights), 3, 5000)
    assert len(sample) < 6000
    assert np.count_nonzero(sample.X[:, 0] > 800) == 3
    for centres in X[:2], X[[0, -1]], X[[0, 40_000, -1]]:
        expected = cost(X, centres, weights)
        assert cost(sample.X, centres, sample.weights) == pytest.approx(expected, rel=0.05)


def test_the_search_is_the_same_however_the_rows_are_cut():
    X, _ = blobs(grid(3, 4), 2000, 1)
    assert_array_equal(sampled(MemoryRows(X), 9, 5000).X, sampled(UnevenRows(X), 9, 5000).X)

    def centres(rows):
        steps, rng = Steps(300, 1e-4), np.random.default_rng(0)
        search = Search(
            rows, Partition(rows, 9), column_moments(rows), greedy_plus_plus, 1, steps, rng
        )
        return search.for_k(9).centres

    uneven = UnevenRows(X)
    assert_allclose(centres(uneven), centres(MemoryRows(X)), atol=1e-9)
    assert uneven.passes < 20
