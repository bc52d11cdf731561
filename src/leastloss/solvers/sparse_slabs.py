"""Products with the centred rows of a sparse matrix, which stays sparse."""

import operator
from itertools import pairwise
from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given
from leastloss.kernels.sparse import add_gram_times, arrays_of
from leastloss.rows.base import Block, require_room
from leastloss.rows.sparse import LEAST_STORED, less, scaled
from leastloss.rows.threads import reduce_in_order
from leastloss.solvers.block_products import with_sparse_gram
from leastloss.solvers.moments import Moments
from leastloss.solvers.strips import subtract_product

_MOST_PARTS = 8  # in which a pass is shared out
_FAR = 2  # standard deviations from zero


class SparseSlabs:
    """As `Slabs`, with A = B − uv' for a sparse B.

    Columns that lie far from zero for their spread are mostly filled, so B holds them centred.
    What is left of the means, in u or v, is too small to cancel digits.
    """

    rough, epsilon = False, float(np.finfo(float).eps)

    def __init__(
        self, whole: Block, about: Moments, is_transposed: bool, scale: Floats | None = None
    ) -> None:
        d = whole.X.shape[1]
        mean = about.mean[:d]
        origin = mean * (about.weight * mean**2 > _FAR**2 * about.squares[:d])
        roots = None if whole.weights is None else np.sqrt(whole.weights)
        B = scaled(less(whole.X, origin), roots, scale)
        u: Floats = np.ones(len(whole)) if roots is None else roots
        v = ((about.origin[:d] - origin) + about.offset[:d]) * (1 if scale is None else scale)
        if is_transposed:
            B, u, v = B.T.tocsr(), v, u
        self._B, self._u, self._v = B, u, v
        self.is_transposed, self.width = is_transposed, len(v)
        self._parts = _parts(B, u)

    def gram(self) -> Floats:
        """A'A = B'B − vg' − gv', for g = B'u − ½(u·u)v."""
        require_room(self.width**2)
        u, v = self._u, self._v
        G = with_sparse_gram(np.zeros((self.width,) * 2), self._B)
        pair = np.column_stack([v, self._B.T @ u - (u @ u) / 2 * v])
        subtract_product(G, pair, pair[:, ::-1].copy())
        return G

    def gram_times(self, Q: Floats) -> Floats:
        """A'AQ, for a matrix or a vector."""
        if Q.ndim == 2:
            return np.array([self.gram_times(q) for q in Q.T]).T
        q, level = given(Q), float(self._v @ Q)

        def of_part(index: int) -> Floats:
            out = np.zeros(self.width)
            along = add_gram_times(*self._parts[index], level, q, out)
            out -= along * self._v
            return out

        return reduce_in_order(of_part, len(self._parts), operator.iadd)

    def times(self, Q: Floats) -> Floats:
        """AQ."""
        return self._B @ Q - np.outer(self._u, self._v @ Q)

    def transposed_times(self, Z: Floats) -> Floats:
        """A'Z."""
        return self._B.T @ Z - np.outer(self._v, self._u @ Z)


def _parts(B: Any, u: Floats) -> list[tuple[Ints, Ints, Floats, Floats]]:
    """The kernel's arrays for runs of rows that store about as many numbers as each other."""
    starts, columns, values = arrays_of(B)
    count = B.nnz // max(LEAST_STORED, 4 * B.shape[1])  # each part fills a vector of sums too
    count = max(min(count, _MOST_PARTS) // 2 * 2, 1)
    tops = [*np.searchsorted(starts, np.arange(count) * B.nnz // count), len(u)]
    return [(starts[top:], columns, values, given(u[top:end])) for top, end in pairwise(tops)]
