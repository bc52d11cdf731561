"""The sums and products of a block's rows, less an origin, for each way that X may lie."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.columns import column_sums
from leastloss.kernels.gram import gram, in_single_range, packed, rough_gram, shifts_in_single
from leastloss.kernels.layout import by_columns, row_major
from leastloss.kernels.sparse import add_lower_gram, arrays_of, sparse_column_sums
from leastloss.rows.base import Block
from leastloss.rows.sparse import canonical, less, scaled
from leastloss.solvers.strips import gram_of_slabs, mirrored, together

Sums = tuple[float, Floats, Floats]
"""The total weight, the sums, and the products or only the squares, of X's and y's columns."""

Products = Callable[[Block, Floats], Sums]

_FEW_STORED = 1 << 14  # numbers, whose products are not worth sharing out
_STRIP_COLUMNS, _MOST_STRIPS = 256, 16  # few, since each strip reads the whole sparse matrix


def by_tiles(block: Block, origin: Floats, rough: bool) -> Sums:
    if len(origin) == 1:  # a tile would be nearly all padding
        weight, sums, squares = squares_only(block, origin)
        return weight, sums, squares[None]
    return _parts((rough_gram if rough else gram)(block.X, block.y, block.weights, origin))


def by_strips(whole: Block, origin: Floats, rough: bool) -> Sums:
    """For many columns: the threads share one matrix of sums, and do not make one each."""
    is_single = rough and shifts_in_single(whole.X, origin)
    dtype = np.float32 if is_single else np.float64
    G = gram_of_slabs(
        lambda rows: _slab(whole.select(rows), origin, dtype), len(whole), len(origin) + 1
    )
    if is_single and not in_single_range(G.diagonal()[:-1]):
        return by_strips(whole, origin, rough=False)
    return _parts(G)


def of_sparse(whole: Block, origin: Floats) -> Sums:
    """From the stored numbers alone."""
    d = whole.X.shape[1]
    B = scaled(less(whole.X, origin[:d]), None if whole.weights is None else np.sqrt(whole.weights))
    others = whole.weighted(np.column_stack([whole.y - origin[d:], np.ones(len(whole))]))
    G = np.zeros((len(origin) + 1,) * 2)
    G[d:, :d], G[d:, d:] = (B.T @ others).T, others.T @ others
    return _parts(with_sparse_gram(G, B))


def with_sparse_gram(G: Floats, B: Any) -> Floats:
    """G, with B'B added to its corner and the lower triangle mirrored."""
    d, arrays = B.shape[1], arrays_of(B)
    count = 1 if B.nnz < _FEW_STORED else min(d // _STRIP_COLUMNS + 2, _MOST_STRIPS)
    # These edges give the strips equal areas of the triangle.
    edges = np.round(d * np.sqrt(np.linspace(0, 1, count + 1))).astype(int).tolist()
    together([partial(add_lower_gram, *arrays, *ends, G) for ends in pairwise(edges)])
    return mirrored(G)


def squares_only(block: Block, origin: Floats) -> Sums:
    d, weights = block.X.shape[1], block.weights
    if isinstance(block.X, np.ndarray):
        of_x: Any = column_sums(block.X, weights, origin[:d])
    else:
        of_x = sparse_column_sums(less(canonical(block.X), origin[:d]), weights)
    if len(origin) > d:
        of_x = np.concatenate([of_x, column_sums(block.y, weights, origin[d:])], axis=1)
    return len(block) if weights is None else weights.sum(), of_x[0], of_x[1]


def _slab(block: Block, origin: Floats, dtype: Any) -> Floats:
    """As `packed`, but columns stay columns: BLAS takes either order."""
    if not by_columns(block.X):
        return packed(row_major(block.X), block.y, block.weights, origin, dtype)
    A, d = np.empty((len(block), len(origin) + 1), dtype, order="F"), block.X.shape[1]
    np.subtract(block.X, origin[:d].astype(dtype), out=A[:, :d])
    A[:, d:-1], A[:, -1] = block.y - origin[d:], 1
    if block.weights is not None:
        A *= np.sqrt(block.weights)[:, None]
    return A


def _parts(G: Floats) -> Sums:
    return G[-1, -1], G[-1, :-1], G[:-1, :-1]
