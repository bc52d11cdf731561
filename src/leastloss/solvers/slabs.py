"""Products with the centred rows C, which is never made whole."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.gram import SINGLE_SQUARES
from leastloss.rows.base import GATHER_LIMIT, Block, Rows, require_room
from leastloss.rows.threads import reduce_in_order
from leastloss.solvers.moments import Moments

_IN_CACHE = 1 << 16  # numbers
_SQUARING_HEIGHT = 1024  # a slab's square should cost little to add beside the work of making it


class Slabs:
    """A = C, or C' if C is wide and can be held, centred a few of A's rows at a time.

    `rough` allows products in float32.
    """

    def __init__(self, rows: Rows, about: Moments, rough: bool) -> None:
        n, d = rows.n_rows, rows.n_columns
        self.is_transposed = n < d and n * d <= GATHER_LIMIT
        self.width = n if self.is_transposed else d
        self.rough = rough and SINGLE_SQUARES[0] < about.squares.max() < SINGLE_SQUARES[1]
        dtype = np.float32 if self.rough else np.float64
        self.epsilon = float(np.finfo(dtype).eps)
        self._rows = rows
        self._whole = rows.take(np.arange(n)) if self.is_transposed else None
        self._origin: Floats = about.mean.astype(dtype)
        self._offset = ((about.origin - self._origin) + about.offset).astype(dtype)
        lost = np.abs(self._offset) * np.sqrt(about.weight)
        self._is_far = (lost > 10 * self.epsilon * np.sqrt(about.squares)).any()

    def gram(self) -> Floats:
        """A'A."""
        require_room(self.width**2)
        return self._reduce(lambda A: (A.T @ A).astype(np.float64, copy=False), _SQUARING_HEIGHT)

    def gram_times(self, Q: Floats) -> Floats:
        """A'AQ."""
        Qt = np.ascontiguousarray(Q.T, self._origin.dtype)
        return self._reduce(lambda A: ((Qt @ A.T) @ A).astype(np.float64, copy=False)).T

    def times(self, Q: Floats) -> Floats:
        """AQ."""
        Q = np.ascontiguousarray(Q, self._origin.dtype)
        return np.concatenate(self._reduce(lambda A: [A @ Q], Q.shape[1]), dtype=np.float64)

    def _reduce(self, function: Callable[[Floats], Any], least_height: int = 64) -> Any:
        if (whole := self._whole) is None:
            return self._rows.reduce(
                lambda block: block.sum_pieces(
                    lambda piece: function(self._centred(piece)),
                    min(self.width, _IN_CACHE // least_height),
                )
            )
        height = max(_IN_CACHE // self.width, least_height)

        def of_slab(index: int) -> Any:
            return function(self._centred(whole, slice(index * height, (index + 1) * height)).T)

        return reduce_in_order(of_slab, -(-self._rows.n_columns // height), operator.add)

    def _centred(self, block: Block, columns: slice = slice(None)) -> Floats:
        centred: Floats = block.X[:, columns] - self._origin[columns]
        if self._is_far:  # the mean has more digits than one number can hold
            np.subtract(centred, self._offset[columns], out=centred)
        return block.weighted(centred)
