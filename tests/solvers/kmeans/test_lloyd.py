"""Lloyd's algorithm, wherever the rows live and whatever becomes of their cache."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans as Peer

from leastloss.rows.base import Cache
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.kmeans.lloyd import Steps, lloyd
from leastloss.solvers.kmeans.partition import Partition
from tests.solvers.kmeans.clouds import cost, plain_lloyd, squared_distances
from tests.uneven import UnevenRows


class ForgetfulRows(UnevenRows):
    """Keeps states, but loses one now and then, as when a worker dies."""

    def cache(self, build, least_rows=1):
        kept, rng = {}, np.random.default_rng(0)

        def fetch(block):
            if block.start not in kept or rng.random() < 0.3:
                kept[block.start] = build(block)
            return kept[block.start]

        return Cache(self, fetch)


everywhere = pytest.mark.parametrize("kind", [MemoryRows, UnevenRows, ForgetfulRows])


@everywhere
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("d", "k"), [(2, 13), (21, 6)])
def test_the_steps_are_plain_lloyds(kind, dtype, d, k):
    rng = np.random.default_rng(0)
    X, weights = (rng.normal(size=(900, d)) + 50).astype(dtype), rng.integers(0, 4, 900) / 3
    start = X[weights > 0][:k].astype(float)
    found = lloyd(Partition(kind(X, weights=weights), k), start, Steps(12, 0))
    assert_allclose(found.centres, plain_lloyd(X, start, 12, weights), rtol=1e-13)


@everywhere
@pytest.mark.parametrize("momentum", [0, 0.8])
def test_with_no_tolerance_it_stops_at_a_fixed_point(kind, momentum):
    X = np.random.default_rng(0).random((2000, 2))
    partition = Partition(kind(X), 9)
    found = lloyd(partition, X[:9], Steps(300, 0, momentum=momentum))
    assert found.converged
    assert_allclose(found.centres, plain_lloyd(X, found.centres, 1), rtol=1e-12)
    assert found.cost == pytest.approx(cost(X, found.centres), rel=1e-12)
    labels = partition.labels(partition.clusters(found.centres))
    assert_array_equal(labels, squared_distances(X, found.centres).argmin(axis=1))


def test_momentum_saves_passes_where_clusters_overlap():
    X = np.random.default_rng(0).normal(size=(20_000, 2))

    def passes_and_cost(momentum):
        partition, steps = Partition(MemoryRows(X), 40), Steps(999, 1e-6, momentum=momentum)
        fits = [lloyd(partition, start, steps) for start in X[:400].reshape(10, 40, 2)]
        return np.mean([(fit.n_iter, fit.cost) for fit in fits], axis=0)

    assert (passes_and_cost(0.8) < passes_and_cost(0) * [2 / 3, 1.001]).all()


@everywhere
def test_empty_clusters_take_the_farthest_rows_as_in_scikit_learn(kind):
    X = np.random.default_rng(0).normal(size=(400, 3))
    start = np.vstack([X[:4], [[90, 0, 0], [0, 90, 0]]])
    found = lloyd(Partition(kind(X), 6), start, Steps(3, 0))
    expected = Peer(6, init=start, max_iter=3).fit(X).cluster_centers_
    assert_allclose(np.sort(found.centres, axis=0), np.sort(expected, axis=0))


def test_a_huge_value_that_passes_through_a_cluster_leaves_no_trace():
    X = np.vstack([np.random.default_rng(0).normal(size=(300, 2)), [[1e18, 0]]])
    found = lloyd(Partition(MemoryRows(X), 2), np.array([[0, 0], [-50.0, 0]]), Steps(50, 0))
    assert_allclose(found.centres[np.argsort(found.centres[:, 0])], [X[:-1].mean(axis=0), X[-1]])
