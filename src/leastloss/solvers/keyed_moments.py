"""The means and scatter of each group of rows, in one pass over rows in any order.

This is `moments` with a leading axis, so that thousands of groups cost no more calls than one.
A row's key is the first column of `Block.groups`.
"""

from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.kernels.gram_runs import gram_runs
from leastloss.rows.base import GATHER_LIMIT, Block, Rows, part_of
from leastloss.solvers.moments import column_moments


@dataclass(frozen=True)
class KeyedMoments:
    """The fields of `Moments`, for each key that has a row of positive weight."""

    keys: Ints  # ascending
    count: Ints
    weight: Floats
    origin: Floats
    offset: Floats
    scatter: Floats
    epsilon: float

    @classmethod
    def of(cls, block: Block) -> "KeyedMoments":
        block, keys, edges = in_runs(block.counted())
        _require_room(len(keys), block.X.shape[1])
        origin = np.hstack([block.X[edges[:-1]], block.y[edges[:-1]]])
        for _ in range(2):
            G = gram_runs(block.X, block.y, block.weights, edges, origin)
            weight, raw = G[:, -1, -1].copy(), G[:, :-1, :-1]
            offset = G[:, -1, :-1] / weight[:, None]
            scatter = raw - _outer(offset, weight)
            if (_diagonals(scatter) >= 1e-2 * _diagonals(raw)).all():
                break
            # A first row was not typical, and centring cancelled digits. Now the means are known.
            origin, offset = origin + offset, (origin - (origin + offset)) + offset
        epsilon = float(np.finfo(block.X.dtype).eps)
        return cls(keys, np.diff(edges), weight, origin, offset, scatter, epsilon)

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @property
    def squares(self) -> Floats:
        return np.maximum(_diagonals(self.scatter), 0)

    @property
    def rounding(self) -> Floats:
        return 2 * self.epsilon * np.sqrt(self.squares + self.weight[:, None] * self.mean**2)

    def about_zero(self) -> "KeyedMoments":
        zero, scatter = np.zeros_like(self.origin), self.scatter + _outer(self.mean, self.weight)
        return KeyedMoments(self.keys, self.count, self.weight, zero, zero, scatter, self.epsilon)

    def __add__(self, other: "KeyedMoments") -> "KeyedMoments":
        keys = np.union1d(self.keys, other.keys)
        _require_room(len(keys), self.origin.shape[1] - 1)
        a, b = self._spread_over(keys), other._spread_over(keys)
        weight, a_leads = a.weight + b.weight, (a.weight >= b.weight)[:, None]
        apart = (b.origin - a.origin) + (b.offset - a.offset)
        step = apart * (np.minimum(a.weight, b.weight) / weight)[:, None]
        scatter = _outer(apart, a.weight / weight * b.weight)
        scatter += a.scatter
        scatter += b.scatter
        return KeyedMoments(
            keys,
            a.count + b.count,
            weight,
            np.where(a_leads, a.origin, b.origin),
            np.where(a_leads, a.offset + step, b.offset - step),
            scatter,
            max(a.epsilon, b.epsilon),
        )

    def _spread_over(self, keys: Ints) -> "KeyedMoments":
        """With no weight at the keys that are new."""
        if len(keys) == len(self.keys):
            return self
        at = np.searchsorted(keys, self.keys)

        def spread(values: np.ndarray) -> np.ndarray:
            wider = np.zeros((len(keys), *values.shape[1:]), values.dtype)
            wider[at] = values
            return wider

        count, weight, origin, offset, scatter = map(
            spread, (self.count, self.weight, self.origin, self.offset, self.scatter)
        )
        return KeyedMoments(keys, count, weight, origin, offset, scatter, self.epsilon)


def keyed_moments(rows: Rows) -> KeyedMoments:
    """This pass refuses whatever `moments` refuses."""
    with np.errstate(over="ignore", invalid="ignore"):
        found = rows.reduce(KeyedMoments.of)
        size = np.abs(found.origin) + np.abs(found.offset) + np.sqrt(found.squares)
        sizes = np.append(size[size != 0], found.weight)
    if not (len(sizes) and sizes.min() > 1e-80 and sizes.max() < 1e80):
        column_moments(rows)  # it names the fault, if there is one
    return found


def in_runs(block: Block) -> tuple[Block, Ints, Ints]:
    """The rows sorted by key, the distinct keys, and the edges of each one's run of rows."""
    assert block.groups is not None
    keys = block.groups[:, 0]
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys)
        keys, X, y = keys[order], block.X.take(order, axis=0), block.y.take(order, axis=0)
        block = Block(block.start, X, y, part_of(block.weights, order), keys[:, None])
    is_edge = np.ones(len(keys) + 1, bool)
    is_edge[1:-1] = keys[1:] != keys[:-1]
    edges = np.flatnonzero(is_edge)
    return block, keys[edges[:-1]], edges


def _require_room(n_keys: int, n_columns: int) -> None:
    if n_keys * (n_columns + 2) ** 2 > GATHER_LIMIT // 4:  # a merge holds four such stacks
        raise InputError(
            f"{n_keys:,} dates of {n_columns:,} columns need too much memory. "
            "Use fewer columns, or pool the dates into longer periods."
        )


def _outer(vectors: Floats, weights: Floats) -> Floats:
    scaled = vectors * np.sqrt(weights)[:, None]
    return np.einsum("ki,kj->kij", scaled, scaled)


def _diagonals(matrices: Floats) -> Floats:
    return matrices.diagonal(axis1=1, axis2=2)
