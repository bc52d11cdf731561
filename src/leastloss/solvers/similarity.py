"""The kernel function K of a support vector machine, and sums of it on all cores."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.kernels import similarity as tile
from leastloss.kernels.tiles import aligned_zeros, round_up
from leastloss.rows.abandon import give_up_if_abandoned, in_parallel

_PANEL = 64  # points: a multiple of every panel's width
_TASK_WORK = 1 << 26  # multiply-adds, about half a millisecond
_EXPONENTIAL_WORK = 20
_FAR = 1e5  # a squared length from which products lose more than five digits
_FLOAT32_SIZE, _LARGEST = 1e4, 1e100


@dataclass(frozen=True)
class Similarity:
    """exp(−γ|x − z|²) if there is no degree, else (γ·x·z + coef0)^degree, about an origin."""

    gamma: float
    origin: Floats
    degree: int | None = None
    coef0: float = 0.0

    def points(self, X: Floats) -> "Points":
        """The rows in the form that the tile takes."""
        gaussian = self.degree is None
        array = np.empty((len(X), X.shape[1] + 1))
        scaled = array[:, :-1]
        with np.errstate(over="ignore", invalid="ignore"):
            np.subtract(X, self.origin, out=scaled)
            scaled *= math.sqrt(self.gamma * (2 / math.log(2) if gaussian else 1))
            squares = np.einsum("ij,ij->i", scaled, scaled)
            sizes = (
                1 + squares if self.degree is None else (squares + abs(self.coef0)) ** self.degree
            )
        if not sizes.max(initial=0) < _LARGEST:
            raise InputError("The kernel overflows: scale X, or lower gamma or the degree.")
        array[:, -1] = -squares / 2 if gaussian else self.coef0 / 2
        if self.degree is not None:
            return Points((tile.POWER, self.degree), array, sizes)
        far = sizes.max(initial=0) > _FAR
        return Points((tile.DIFFERENCES if far else tile.EXPONENTIAL, 0), array, sizes)


def typical_row(X: Floats) -> Floats:
    """An origin among the rows, however far out a few of them lie."""
    ranked = np.sort(X[:: len(X) // 100 + 1], axis=0)
    return ranked[len(ranked) // 2].astype(np.float64)


@dataclass(frozen=True, slots=True)
class Points:
    shape: tile.Shape
    array: Floats
    sizes: Floats  # a value of K at a point is wrong by about this many roundings of 1

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, which: Ints | slice) -> "Points":
        return Points(self.shape, self.array[which], self.sizes[which])

    def astype(self, dtype: Any) -> Self:
        return replace(self, array=self.array.astype(dtype, copy=False))

    @property
    def work(self) -> int:
        """The cost of one value of K, in multiply-adds."""
        return self.array.shape[1] + _EXPONENTIAL_WORK

    @property
    def suit_float32(self) -> bool:
        return bool(self.sizes.max() < _FLOAT32_SIZE)

    def roundings(self) -> Floats:
        """About the squared error of a value of K at each point."""
        unit = float(np.finfo(self.array.dtype).eps / 2) ** 2
        if self.shape[0] == tile.DIFFERENCES:
            return np.full(len(self), unit)
        partners = self.sizes.max() if self.shape[0] == tile.POWER else self.sizes
        return self.sizes * (unit * partners)

    def noise(self, coef: Floats) -> float:
        """About how far rounding moves Σ coef·K at any of these points."""
        return math.sqrt(coef**2 @ self.roundings())

    def room(self, n_rows: int) -> Floats:
        """For rows of K against these points. The extra width spreads rows over the cache."""
        width = round_up(len(self), _PANEL) + 16
        return aligned_zeros((n_rows, width), self.array.dtype)

    def matrix(self, centres: "Points") -> Floats:
        """K(centres[i], self[j]), with padding on the right."""
        out, slots = self.room(len(centres)), np.arange(len(centres))
        self.in_strips(
            lambda strip: self.fill(centres, out, slots, strip), len(centres) * self.work
        )
        return out

    def fill(self, centres: "Points", out: Floats, slots: Ints, strip: slice) -> None:
        tile.fill_rows(centres.shape, centres.array, self.array[strip], out, slots, strip.start)

    def expansion(self, centres: "Points", coef: Floats) -> Floats:
        """Σ coef[…, i]·K(centres[i], self[j]), for each j."""
        [sums] = self.expansions(centres, np.atleast_2d(coef), np.array([0, len(centres)]))
        return sums.reshape(*coef.shape[:-1], len(self))

    def expansions(self, centres: "Points", coef: Floats, ends: Ints) -> Floats:
        """The same over each run of centres from one end to the next: (runs, sets, points)."""
        coef = coef.astype(self.array.dtype, copy=False)

        def of_strip(strip: slice) -> Floats:
            return tile.expand(centres.shape, centres.array, coef, ends, self.array[strip])

        strips = self.in_strips(of_strip, len(centres) * (self.work + len(coef)))
        return strips[0] if len(strips) == 1 else np.concatenate(strips, axis=2)

    def in_strips(self, task: Callable[[slice], Any], work_per_point: int) -> list[Any]:
        """Share the points out among the threads. How they are cut changes no bit."""
        n_strips = round_up(len(self) * work_per_point // _TASK_WORK, 2) or 1
        width = round_up(-(-len(self) // n_strips), _PANEL)
        if width >= len(self):
            return [task(slice(0, len(self)))]

        def run(index: int) -> Any:
            give_up_if_abandoned()
            return task(slice(index * width, min((index + 1) * width, len(self))))

        return in_parallel(run, -(-len(self) // width))
