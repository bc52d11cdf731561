"""Rows of the kernel matrix, kept within a budget while they are likely to be needed again."""

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.similarity import add_rows
from leastloss.kernels.tiles import aligned_zeros
from leastloss.solvers.similarity import Points

_WORTH_KEEPING = 200  # multiply-adds: a cheaper value is computed sooner than written and read
_READING = 25  # a kept value, in the same unit


class RowCache:
    """The rows of K on some points. The one that was used longest ago makes way."""

    def __init__(self, points: Points, n_bytes: float) -> None:
        n = len(points)
        n_slots = min(int(n_bytes / (points.room(0).shape[1] * points.array.itemsize)), n)
        self._points = points
        self._rows = points.room(n_slots if points.work >= _WORTH_KEEPING else 0)
        self._slots = np.full(n + 1, -1)  # by point; the extra point owns every empty slot
        self._owners = np.full(len(self._rows), n)
        self._last_used = np.zeros(len(self._rows), np.int64)

    def combine(self, which: Ints, coef: Floats) -> Floats:
        """Σ coef[i]·K[which[i]]."""
        points, rows = self._points, self._rows
        if len(which) > len(rows):
            return points.expansion(points[which], coef)
        missing = self._admit(which)
        centres, fresh, slots = points[missing], self._slots[missing], self._slots[which]
        out = aligned_zeros(rows.shape[1:])

        def add_strip(strip: slice) -> None:
            points.fill(centres, rows, fresh, strip)
            add_rows(rows, slots, coef, strip.start, strip.stop, out)

        points.in_strips(add_strip, len(missing) * points.work + len(which) * _READING)
        return out[: len(points)]

    def _admit(self, which: Ints) -> Ints:
        """Give a slot to each of these points that has none, and return those."""
        now, slots = self._last_used.max() + 1, self._slots[which]
        self._last_used[slots[slots >= 0]] = now
        missing = which[slots < 0]
        freed = np.argsort(self._last_used, kind="stable")[: len(missing)]
        self._slots[self._owners[freed]] = -1
        self._slots[missing], self._owners[freed], self._last_used[freed] = freed, missing, now
        return missing
