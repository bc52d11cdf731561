"""A linear SVM's objective, and its exact minimum from a fit that is nearly right.

Only the rows near the margin are gathered. Rows well clear of it are left out, and under the hinge
rows well short of it count as their mean. Neither can raise the objective, so the dual of that
small problem is a lower bound for the whole one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.base import Block, add_each, join
from leastloss.solvers.centred import Centred
from leastloss.solvers.margin import Bounds, Hinge, widest_margin

_MOST_HELD = 1 << 23  # numbers, unless the columns are very many
_WIDE_ROOM = 16  # how many times as many then, for two rows a column
_MOST_ROUNDS = 10

Attempt = tuple[Bounds, int]
"""What a method found, and in how many steps."""


@dataclass(frozen=True)
class Svm:
    design: Centred
    hinge: Hinge
    positive: int

    @property
    def ridge(self) -> Floats:
        return self.hinge.ridge(self.design.size)

    def signs(self, block: Block) -> Floats:
        return 2.0 * (block.y[:, 0] == self.positive) - 1

    @property
    def most_held(self) -> int:
        """Rows."""
        rows = _MOST_HELD // max(self.design.size, 1)
        return min(max(rows, 2 * self.design.size), _WIDE_ROOM * rows)

    def can_finish(self, n_bent: int) -> bool:
        return min(_with_neighbours(n_bent), self.design.moments.count) <= self.most_held

    def finishing_work(self, n_bent: int) -> float:
        """About how many products `finish` makes."""
        m, k = _with_neighbours(n_bent), self.design.size
        return m * min(m, k) * (10 * min(m, k) + 4 * k) if self.can_finish(n_bent) else np.inf

    def bounds(self, theta: Floats, multipliers: Callable[[Block], Floats]) -> Bounds:
        """Each row's multiplier must be a slope that its loss can have."""

        def by_class(block: Block) -> Floats:
            signs, a = self.signs(block), multipliers(block)
            forces = [weights_of(block) * a * (signs == sign) for sign in (1, -1)]
            pulls = [self.design.sums(block, f * signs) for f in forces]
            return np.column_stack([pulls, [[f.sum(), f @ a] for f in forces]])

        sums, sizes = self.design.rows.reduce(by_class), self.design.mean_squares**0.5
        return Bounds(theta, self.value(theta), self.hinge.lower_bound(sums, sizes))

    def value(self, theta: Floats) -> float:
        scores = self.design.values(theta)
        loss = self.design.rows.reduce(
            lambda block: self.hinge.loss(weights_of(block), 1 - self.signs(block) * scores(block))
        )
        return float(loss + self.ridge @ theta**2 / 2)

    def finish(self, theta: Floats, n_bent: int, tol: float) -> Bounds:
        """Solve on the rows nearest the margin, and again with any others that then cross it."""
        best, tried, n_near = Bounds(theta), [theta], _with_neighbours(n_bent)
        if not self.can_finish(n_bent):
            return best
        band = self._band(theta, n_near) if n_near < self.design.moments.count else np.inf
        while len(tried) <= _MOST_ROUNDS and (held := self._held(tried, band)):
            found = widest_margin(*held, self.hinge)
            best &= replace(found, value=self.value(found.theta))
            if best.gap <= tol or band == np.inf:
                break
            tried.append(found.theta)
        return best

    def _band(self, theta: Floats, n_rows: int) -> float:
        """The distance from the margin that takes in so many rows."""
        scores = self.design.values(theta)

        def least(*parts: Floats) -> Floats:
            joined = np.concatenate(parts)
            return np.partition(joined, n_rows)[:n_rows] if len(joined) > n_rows else joined

        def of_block(block: Block) -> Floats:
            return least(np.abs(1 - self.signs(block) * scores(block))[weights_of(block) > 0])

        return self.design.rows.reduce(of_block, least).max()

    def _held(self, tried: list[Floats], band: float) -> tuple[Floats, Floats] | None:
        """Signed rows and their weights, or None if they are too many."""
        design, scores = self.design, [self.design.values(theta) for theta in tried]

        def of_block(block: Block) -> tuple[list[Block], int, Floats, float]:
            signs, weights = self.signs(block), weights_of(block)
            first, *later = (1 - signs * of(block) for of in scores)
            short = np.all(
                [first > (np.inf if self.hinge.squared else band), *(r >= 0 for r in later)], axis=0
            )
            clear = np.all([first < -band, *(r <= 0 for r in later)], axis=0)
            near = block.select(np.flatnonzero(~(short | clear) & (weights > 0)))
            near = replace(near, X=design.coordinates(near))
            return [near], len(near), design.sums(block, signs * weights * short), weights @ short

        def bounded(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
            blocks, n_rows, *rest = add_each(left, right)
            return blocks if n_rows <= self.most_held else [], n_rows, *rest

        blocks, _, short_sum, short_weight = design.rows.reduce(of_block, bounded)
        if not blocks:
            return None
        near = join(blocks)
        A, w = near.X * self.signs(near)[:, None], weights_of(near)
        if short_weight:
            A, w = np.vstack([A, short_sum / short_weight]), np.append(w, short_weight)
        return (A, w) if len(w) else None


def _with_neighbours(n_bent: int) -> int:
    return 4 * n_bent // 3 + 100


def by_row(values: Floats) -> Callable[[Block], Floats]:
    return lambda block: values[block.start : block.start + len(block)]


def weights_of(block: Block) -> Floats:
    return np.ones(len(block)) if block.weights is None else block.weights
