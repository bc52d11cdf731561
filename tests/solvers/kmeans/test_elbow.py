"""The automatic choice of k."""

import numpy as np
import pytest

from leastloss.rows.memory import MemoryRows
from leastloss.solvers.kmeans.elbow import choose_k
from tests.solvers.kmeans.clouds import blobs, cost, grid


def elbow(X, most=30, weights=None):
    rows = MemoryRows(np.asarray(X, float), weights=weights)
    return choose_k(rows.gather(), most, np.random.default_rng(0))[0]


def bent(r):
    t = r.normal(size=1000)
    return np.column_stack([t, t * t + 0.3 * r.normal(size=1000)])


CLOUDS = {
    "uniform": lambda r: r.random((300, 2)),
    "a line": lambda r: r.random((200, 1)),
    "Gaussian": lambda r: r.normal(size=(500, 3)),
    "correlated": lambda r: r.normal(size=(500, 5)) @ r.normal(size=(5, 5)),
    "skewed": lambda r: r.lognormal(size=(1000, 2)),
    "heavy tails": lambda r: r.standard_t(2, size=(500, 3)),
    "triangle": lambda r: r.dirichlet([1, 1, 1], 1000),
    "bent": bent,
    "ratings": lambda r: r.integers(5, size=(1000, 2)),
    "coin tosses": lambda r: r.integers(2, size=(500, 10)),
    "wide": lambda r: r.normal(size=(40, 200)),
    "few rows": lambda r: r.normal(size=(15, 2)),
    "two rows": lambda r: r.normal(size=(2, 2)),
    "constant": lambda r: np.ones((50, 2)),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_one_cloud_of_any_shape_has_no_clear_clusters(name):
    found = elbow(CLOUDS[name](np.random.default_rng(0)))
    assert (found.choice, found.runner_up) == (1, None)


def test_a_skewed_cloud_beats_the_reference_but_has_no_valleys():
    found = elbow(CLOUDS["triangle"](np.random.default_rng(0)))
    assert found.unseparated == tuple(found.k[found.gap > found.margin])
    assert 3 in found.unseparated


@pytest.mark.parametrize(
    ("centres", "size", "spread"),
    [
        ([[0], [8], [16], [24]], 100, 1),
        ([[0, 0], [4, 0]], 500, 1),
        ([[0, 0], [12, 0], [0, 12]], 10, 1),
        ([[0, 0], [9, 0], [0, 9]], (800, 150, 50), 1),
        ([[0, 0], [5, 5], [10, 0]], 4, 0),
        (grid(5, 6), 40, 0.7),
        (6 * np.eye(7, 50), 100, 1),
        (15 * np.eye(3, 200), 20, 1),
    ],
)
def test_planted_clusters_are_counted(centres, size, spread):
    assert elbow(blobs(centres, size, spread)[0]).choice == len(centres)


def test_long_clusters_are_not_cut_into_round_pieces():
    centres = np.array([[0, 0], [12, 6], [24, 0], [36, 6], [48, 0]])
    assert elbow(blobs(centres, 600, 1)[0] * [1, 5]).choice == 5


def test_the_record_holds_the_curve_its_elbow_and_the_coarser_grouping_as_runner_up():
    centres = (grid(2, 7)[:, None] + [[0, 0], [40, 0], [20, 35]]).reshape(-1, 2)
    X, _ = blobs(centres, 80, 0.5)
    found = elbow(X)
    assert (found.choice, found.elbow, found.runner_up) == (12, 12, 3)
    assert found.k.tolist() == list(range(1, 31))
    assert (np.diff(found.cost) < 0).all()
    assert found.cost[0] == pytest.approx(cost(X, X.mean(axis=0)))
    assert found.cost[11] == pytest.approx(cost(X, centres), rel=0.03)


def test_weights_can_make_clusters_of_uniform_rows():
    X = np.random.default_rng(0).random((3000, 2)) * [3, 1]
    assert elbow(X, weights=np.exp(-30 * ((X % 1 - 0.5) ** 2).sum(axis=1))).choice == 3
