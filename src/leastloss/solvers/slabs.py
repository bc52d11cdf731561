"""Products with the centred rows C, which is never made whole."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.gram import in_single_range
from leastloss.rows.base import GATHER_LIMIT, Block, Rows, require_room
from leastloss.rows.threads import reduce_in_order
from leastloss.solvers.moments import Moments
from leastloss.solvers.sparse_slabs import SparseSlabs
from leastloss.solvers.strips import gram_of_slabs

_IN_CACHE = 1 << 16  # numbers
_LEAST_HEIGHT = 64  # of a slab
_SQUARING_HEIGHT = 1024  # a slab's square should cost little to add beside the work of making it


class Slabs:
    """A = C, or C' if the rows are given `whole`, centred a few of A's rows at a time.

    C's columns are multiplied by `scale`. `rough` allows products in float32.
    """

    def __init__(
        self,
        rows: Rows,
        whole: Block | None,
        about: Moments,
        scale: Floats | None = None,
        rough: bool = False,
    ) -> None:
        d = rows.n_columns
        self.is_transposed, self.width = (True, len(whole)) if whole else (False, d)
        self.rough = rough and in_single_range(about.squares)
        dtype = np.float32 if self.rough else np.float64
        self.epsilon = float(np.finfo(dtype).eps)
        self._rows, self._whole, self._scale = rows, whole, scale
        self._origin: Floats = about.mean[:d].astype(dtype)
        self._offset = ((about.origin[:d] - self._origin) + about.offset[:d]).astype(dtype)
        lost = np.abs(self._offset) * np.sqrt(about.weight)
        self._is_far = (lost > 10 * self.epsilon * np.sqrt(about.squares[:d])).any()

    def gram(self) -> Floats:
        """A'A."""
        require_room(self.width**2)
        if self._whole:
            return gram_of_slabs(self._slab, self._rows.n_columns, self.width)
        return self._reduce(lambda A: (A.T @ A).astype(np.float64, copy=False), _SQUARING_HEIGHT)

    def gram_times(self, Q: Floats) -> Floats:
        """A'AQ."""
        Qt = np.ascontiguousarray(Q.T, self._origin.dtype)
        return self._reduce(lambda A: ((Qt @ A.T) @ A).astype(np.float64, copy=False)).T

    def times(self, Q: Floats) -> Floats:
        """AQ."""
        Q = np.ascontiguousarray(Q, self._origin.dtype)
        return np.concatenate(self._reduce(lambda A: [A @ Q], Q.shape[1]), dtype=np.float64)

    def transposed_times(self, Z: Floats) -> Floats:
        """A'Z, where A = C'."""
        return self._over_columns(lambda at: self._slab(at).T @ Z[at])

    def _reduce(self, function: Callable[[Floats], Any], least_height: int = _LEAST_HEIGHT) -> Any:
        if not self._whole:
            return self._rows.reduce(
                lambda block: block.sum_pieces(
                    lambda piece: function(self._centred(piece)),
                    min(self.width, _IN_CACHE // least_height),
                )
            )
        return self._over_columns(lambda at: function(self._slab(at)), least_height)

    def _over_columns(self, function: Callable[[slice], Any], least_height: int = 0) -> Any:
        height = max(_IN_CACHE // self.width, least_height, _LEAST_HEIGHT)
        return reduce_in_order(
            lambda index: function(slice(index * height, (index + 1) * height)),
            -(-self._rows.n_columns // height),
            operator.add,
        )

    def _slab(self, columns: slice) -> Floats:
        return self._centred(self._whole, columns).T

    def _centred(self, block: Any, columns: slice = slice(None)) -> Floats:
        centred = np.subtract(block.X[:, columns], self._origin[columns], dtype=self._origin.dtype)
        if self._is_far:  # the mean has more digits than one number can hold
            centred -= self._offset[columns]
        if self._scale is not None:
            centred *= self._scale[columns]
        if block.weights is not None:
            centred *= np.sqrt(block.weights)[:, None]
        return centred


def held(rows: Rows) -> Block:
    """The rows of positive weight in one block, with X as it lies if it is an array or thin."""
    whole = rows.thin() if rows.is_sparse else rows.whole()
    return whole.counted() if whole else rows.gather()


def transposed_slabs(
    rows: Rows, whole: Block, about: Moments, scale: Floats | None = None, rough: bool = False
) -> Slabs | SparseSlabs:
    """A = C', from the block that `held` gives."""
    if isinstance(whole.X, np.ndarray):
        return Slabs(rows, whole, about, scale, rough)
    return SparseSlabs(whole, about, True, scale)


def narrower_slabs(rows: Rows, about: Moments, rough: bool) -> Slabs | SparseSlabs:
    """A = C', if that has fewer columns than C and the rows can be held, and else A = C."""
    n, d = rows.n_rows, rows.n_columns
    if whole := rows.thin():
        return SparseSlabs(whole.counted(), about, n < d)
    return Slabs(rows, held(rows) if n < d and n * d <= GATHER_LIMIT else None, about, rough=rough)
