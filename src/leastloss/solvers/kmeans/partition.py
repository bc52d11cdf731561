"""Rows divided among centres: the passes that every part of k-means is made of.

Sparse rows stay sparse throughout.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse, vstack

from leastloss.arrays import Floats, Ints
from leastloss.kernels import seeds, tallies
from leastloss.kernels.jit import given
from leastloss.kernels.nearest import Assignment
from leastloss.kernels.sparse_nearest import SparseAssignment
from leastloss.rows.base import Block, Rows, add_each

_ROWS_PER_CENTRE = 8  # in a block, at least: its tallies should be small beside its rows

Assigned = Assignment | SparseAssignment


class Clusters(NamedTuple):
    """Centres, and the tallies of the rows nearest to each."""

    centres: Floats
    tallies: Floats

    @property
    def weights(self) -> Floats:
        return self.tallies[:, tallies.WEIGHT]

    @property
    def cost(self) -> float:
        return float(self.tallies[:, tallies.COST].sum())


class Partition:
    """Each pass names its centres, so what is kept beside the blocks only ever saves work."""

    def __init__(self, rows: Rows, most_centres: int) -> None:
        least_rows = _ROWS_PER_CENTRE * most_centres
        if rows.is_sparse:  # more of its rows make that size, but keep two blocks for the threads
            thinness = rows.n_columns / stored_per_row(rows)
            least_rows = max(min(int(least_rows * thinness), rows.n_rows // 2), 1)
        self._cache = rows.as_stored().cache(lambda b: (b.start, assignment(b)), least_rows)

    def clusters(self, centres: Floats) -> Clusters:
        """Assign the rows. `centres` is float64, and is not to be changed afterwards."""
        centres = given(centres)
        return Clusters(centres, self._cache.reduce(lambda state: state[1].follow(centres)).copy())

    def labels(self, clusters: Clusters) -> Ints:
        return self._cache.stack(_assigned(clusters, lambda _, rows: rows.labels))

    def farthest(self, clusters: Clusters) -> Floats:
        """Each cluster's farthest row, or its centre if no row lies off that."""

        def of_block(_: int, rows: Assigned) -> Any:
            squares = rows.errors()
            numbers = tallies.farthest(squares, rows.labels, len(clusters.centres))
            found, X = numbers[:, None] >= 0, dense(rows.X[numbers])
            return np.where(found, squares[numbers, None], 0), np.where(found, X, clusters.centres)

        def farther(left: Any, right: Any) -> Any:
            return np.maximum(left[0], right[0]), np.where(left[0] >= right[0], left[1], right[1])

        return self._cache.reduce(_assigned(clusters, of_block), farther)[1]

    def worst_served(self, clusters: Clusters, count: int) -> tuple[Floats, Floats, Ints]:
        """Up to `count` rows that lie farthest off their centres, with their weights and labels."""

        def greatest(squares: Floats) -> Ints:
            least = np.partition(squares, -count)[-count] if len(squares) > count else 0
            kept = np.flatnonzero((squares >= least) & (squares > 0))
            return kept[np.argsort(-squares[kept], kind="stable")[:count]]

        def of_block(_: int, rows: Assigned) -> Any:
            kept = greatest(squares := rows.errors())
            return squares[kept], dense(rows.X[kept]), _weights(rows)[kept], rows.labels[kept]

        def merge(left: Any, right: Any) -> Any:
            both = list(map(np.concatenate, zip(left, right, strict=True)))
            kept = greatest(both[0])
            return [values[kept] for values in both]

        _, X, weights, labels = self._cache.reduce(_assigned(clusters, of_block), merge)
        return X, weights, labels

    def cut(self, clusters: Clusters, normals: Floats, levels: Floats) -> tuple[Floats, Floats]:
        """`tallies.cut` of each cluster by the plane (x − centre)·normal = level."""
        beyond = self._cache.reduce(
            _assigned(clusters, lambda _, rows: rows.beyond(normals, levels))
        )
        return tallies.cut(clusters.tallies, beyond, normals.shape[1])

    def draw(self, clusters: Clusters, per_cost: float, per_weight: Floats, key: int) -> Block:
        """Rows kept by chance (see `seeds.draw`), and reweighted so that sums stay unbiased."""

        def of_block(start: int, rows: Assigned) -> Any:
            each = rows.errors(), rows.weights, rows.labels
            kept, chances = seeds.draw(*each, per_cost, per_weight, key + start)
            return [rows.X[kept]], [_weights(rows)[kept] / chances]

        parts, weights = self._cache.reduce(_assigned(clusters, of_block), add_each)
        X = vstack(parts, "csr") if issparse(parts[0]) else np.concatenate(parts)
        return Block(0, X, np.empty((X.shape[0], 0)), np.concatenate(weights))


def assignment(block: Block) -> Assigned:
    kind = Assignment if isinstance(block.X, np.ndarray) else SparseAssignment
    return kind(block.X, block.weights)


def dense(X: Any) -> Floats:
    """A few rows, in float64."""
    return np.asarray(X if isinstance(X, np.ndarray) else X.toarray(), np.float64)


def stored_per_row(rows: Rows) -> float:
    """How many numbers a row holds on average, and at least one."""
    whole = rows.whole() if rows.is_sparse else None
    return max(whole.X.size / rows.n_rows, 1) if whole else rows.n_columns


def _weights(rows: Assigned) -> Floats:
    return rows.weights if len(rows.weights) else np.broadcast_to(1.0, len(rows.labels))


def _assigned(
    clusters: Clusters, function: Callable[[int, Assigned], Any]
) -> Callable[[tuple[int, Assigned]], Any]:
    """A function of a block's start and its rows, once those are assigned to these clusters."""

    def of_state(state: tuple[int, Assigned]) -> Any:
        state[1].follow(clusters.centres)
        return function(*state)

    return of_state
