"""Rows divided among centres: the passes that every part of k-means is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels import seeds, tallies
from leastloss.kernels.jit import given
from leastloss.kernels.nearest import Assignment
from leastloss.rows.base import Block, Rows, add_each

_ROWS_PER_CENTRE = 8  # in a block, at least: its tallies should be small beside its rows


@dataclass(frozen=True)
class Clusters:
    """Centres, and the tallies of the rows nearest to each."""

    centres: Floats
    tallies: Floats

    @property
    def weights(self) -> Floats:
        return self.tallies[:, tallies.WEIGHT]

    @property
    def sums(self) -> Floats:
        """Σw(x − centre)."""
        return self.tallies[:, : self.centres.shape[1]]

    @property
    def cost(self) -> float:
        return float(self.tallies[:, tallies.COST].sum())


class Partition:
    """Each pass names its centres, so what is kept beside the blocks only ever saves work."""

    def __init__(self, rows: Rows, most_centres: int) -> None:
        self._cache = rows.cache(
            lambda block: (block.start, Assignment(block.X, block.weights)),
            _ROWS_PER_CENTRE * most_centres,
        )

    def clusters(self, centres: Floats) -> Clusters:
        """Assign the rows. `centres` is float64, and is not to be changed afterwards."""
        centres = given(centres)
        return Clusters(centres, self._cache.reduce(lambda state: state[1].follow(centres)).copy())

    def labels(self, clusters: Clusters) -> Ints:
        return self._cache.stack(_labelled(clusters, lambda _, X, weights, labels, centres: labels))

    def farthest(self, clusters: Clusters) -> Floats:
        """Each cluster's farthest row, or its centre if it has no rows."""

        def of_block(_: int, X: Floats, weights: Floats, labels: Ints, centres: Floats) -> Any:
            squares, rows = tallies.errors(X, weights, labels, centres)
            found = rows[:, None] >= 0
            return np.where(found, squares[rows, None], -1), np.where(found, X[rows], centres)

        def farther(left: Any, right: Any) -> Any:
            return np.maximum(left[0], right[0]), np.where(left[0] >= right[0], left[1], right[1])

        return self._cache.reduce(_labelled(clusters, of_block), farther)[1]

    def worst_served(self, clusters: Clusters, count: int) -> tuple[Floats, Floats, Ints]:
        """Up to `count` rows that lie farthest off their centres, with their weights and labels."""

        def greatest(squares: Floats, *others: Any) -> Any:
            least = np.partition(squares, -count)[-count] if len(squares) > count else 0
            kept = np.flatnonzero((squares >= least) & (squares > 0))
            kept = kept[np.argsort(-squares[kept], kind="stable")[:count]]
            return [values[kept] for values in (squares, *others)]

        def of_block(_: int, X: Floats, weights: Floats, labels: Ints, centres: Floats) -> Any:
            squares = tallies.errors(X, weights, labels, centres)[0]
            return greatest(squares, X, weights if len(weights) else np.ones(len(X)), labels)

        def merge(left: Any, right: Any) -> Any:
            return greatest(*map(np.concatenate, zip(left, right, strict=True)))

        _, X, weights, labels = self._cache.reduce(_labelled(clusters, of_block), merge)
        return X, weights, labels

    def beyond(self, clusters: Clusters, normals: Floats, levels: Floats) -> Clusters:
        """The part of each cluster with (x − centre)·normal > level. Its cost is not counted."""

        def of_block(_: int, X: Floats, weights: Floats, labels: Ints, centres: Floats) -> Floats:
            return tallies.tally_beyond(X, weights, labels, centres, normals, levels)

        return Clusters(clusters.centres, self._cache.reduce(_labelled(clusters, of_block)))

    def draw(self, clusters: Clusters, per_cost: float, per_weight: Floats, key: int) -> Block:
        """Rows kept by chance (see `seeds.draw`), and reweighted so that sums stay unbiased."""

        def of_block(start: int, X: Floats, weights: Floats, labels: Ints, centres: Floats) -> Any:
            kept, chances = seeds.draw(
                X, weights, labels, centres, per_cost, per_weight, key + start
            )
            return [X[kept]], [(weights[kept] if len(weights) else 1) / chances]

        X, weights = map(
            np.concatenate, self._cache.reduce(_labelled(clusters, of_block), add_each)
        )
        return Block(0, X, np.empty((len(X), 0)), weights)


def _labelled(
    clusters: Clusters, function: Callable[[int, Floats, Floats, Ints, Floats], Any]
) -> Callable[[tuple[int, Assignment]], Any]:
    """A function of a block's start, rows, weights, labels and centres, as one of its state."""

    def of_state(state: tuple[int, Assignment]) -> Any:
        start, rows = state
        rows.follow(clusters.centres)
        return function(start, rows.X, rows.weights, rows.labels, clusters.centres)

    return of_state
