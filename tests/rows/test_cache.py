"""State kept beside blocks, and rows fetched by number."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from leastloss.rows import memory
from leastloss.rows.base import Block
from leastloss.rows.memory import MemoryRows, SeparateColumns
from tests.uneven import UnevenRows

X = np.random.default_rng(0).normal(size=(40_000, 30))
LAYOUTS = [np.asarray, np.asfortranarray, sparse.csr_array, lambda X: SeparateColumns(list(X.T))]


def counting_visits(state):
    state["visits"] += 1
    return [state["visits"]]


def doubled(block):
    return Block(block.start, 2 * block.X, block.y)


def test_memory_keeps_each_state_between_passes_and_apart_from_other_caches():
    rows = MemoryRows(X).view(doubled)
    first, second = (rows.cache(lambda _: {"visits": 0}) for _ in range(2))
    first.reduce(counting_visits)
    assert set(first.reduce(counting_visits)) == {2}
    assert set(second.reduce(counting_visits)) == {1}


@pytest.mark.parametrize("kind", [MemoryRows, UnevenRows])
def test_states_are_built_from_the_changed_blocks_and_stack_in_order(kind):
    cache = kind(X).view(doubled).cache(lambda block: block.X[:, 0])
    np.testing.assert_array_equal(cache.stack(lambda state: state), 2 * X[:, 0])


def test_a_large_sparse_matrix_is_not_kept_dense(monkeypatch):
    monkeypatch.setattr(memory, "_MOST_KEPT_DENSE", X.size - 1)
    cache = MemoryRows(sparse.csr_array(X)).cache(lambda _: {"visits": 0})
    cache.reduce(counting_visits)
    assert set(cache.reduce(counting_visits)) == {1}


def test_a_cache_can_ask_for_taller_blocks():
    rows = MemoryRows(X)
    assert max(rows.reduce(lambda block: [len(block)])) < 15_000
    assert rows.cache(len, least_rows=15_000).reduce(lambda height: [height]) == [20_000] * 2


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sample_is_the_same_wherever_the_rows_live(layout):
    y, weights = X[:, 0], np.abs(X[:, 1])
    expected = UnevenRows(X, y, weights).sample(50, seed=3)
    found = MemoryRows(layout(X), y, weights).sample(50, seed=3)
    for name in "X", "y", "weights":
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sample_builds_no_block(layout):
    rows = MemoryRows(layout(X))
    tracemalloc.start()
    rows.sample(50, seed=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 50
