"""The squared length of each row after a change of basis: leverage, or Mahalanobis distance."""

from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.project import in_panels
from leastloss.kernels.simd import NARROW_BYTES, fma, load, put, total, zeros
from leastloss.kernels.tiles import LANES, NO_TARGETS, multiply_add, new_tile, or_unweighted, pack


def squared_lengths(X: Floats, origin: Floats, matrix: Floats) -> Floats:
    """|[X − origin, 1] @ matrix|² for each row. Rows of zeros at a panel's end cost nothing."""
    return Metric(origin, matrix).squared_lengths(X)


class Metric:
    """An origin and a matrix, made ready for many blocks of rows."""

    def __init__(self, origin: Floats, matrix: Floats) -> None:
        self._origin, self._matrix, self._panels = origin, matrix, in_panels(matrix)
        # A triangular matrix needs half the work: each panel stops where its zeros begin.
        used = self._panels[:, :-1].any(axis=2) * np.arange(1, len(matrix))
        self._depths = used.max(axis=1, initial=0)

    def __reduce__(self) -> tuple[Any, ...]:
        """The panels are made again, since another processor reads them at another width."""
        return Metric, (self._origin, self._matrix)

    def squared_lengths(self, X: Floats) -> Floats:
        out, tile = np.empty(len(X) + 3), new_tile(len(self._origin) + 1)
        arguments = given(X), NO_TARGETS, or_unweighted(None), given(self._origin), tile
        _squared_lengths(*arguments, given(self._panels), given(self._depths), out)
        return out[: len(X)]


@kernel
def _squared_lengths(
    X: Floats,
    y: Floats,
    weights: Floats,
    origin: Floats,
    tile: Floats,
    panels: Floats,
    depths: Ints,
    out: Floats,
) -> None:
    (n, d), (height, width) = X.shape, tile.shape
    zero = zeros(tile, NARROW_BYTES)
    for top in range(0, n, height):
        depth = min(height, n - top)
        pack(X, y, weights, origin, top, depth, tile)
        for r in range(0, depth, 4):
            s0 = s1 = s2 = s3 = zero
            for p in range(len(panels)):
                start = p * (d + 1) * LANES
                shift = load(zero, panels, start + d * LANES)
                z = (shift, shift, shift, shift)
                z = multiply_add(z, panels, start, LANES, tile, r * width, width, 1, depths[p])
                s0, s1 = fma(z[0], z[0], s0), fma(z[1], z[1], s1)
                s2, s3 = fma(z[2], z[2], s2), fma(z[3], z[3], s3)
            for m, squares in enumerate((s0, s1, s2, s3)):
                put(out, top + r + m, total(squares))
