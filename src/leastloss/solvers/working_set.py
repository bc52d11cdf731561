"""A linear SVM's objective, and its exact minimum from a fit that is nearly right.

Only the rows near the margin are gathered. Rows well clear of it are left out, and under the hinge
rows well short of it count as their mean. Neither can raise the objective, so the dual of that
small problem is a lower bound for the whole one.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.base import Block, add_each, join
from leastloss.solvers.centred import Centred
from leastloss.solvers.margin import Hinge, widest_margin

_MOST_HELD = 1 << 23  # numbers
_MOST_HELD_WORK = 6e9  # rows² × columns, where there is no Hessian
_MOST_ROUNDS = 10


@dataclass(frozen=True)
class Bounds:
    theta: Floats
    value: float = np.inf  # of the objective at θ
    lower: float = 0.0  # no θ does better

    @property
    def gap(self) -> float:
        return max(1 - self.lower / self.value, 0) if self.value else 0.0

    def __and__(self, other: "Bounds") -> "Bounds":
        better = self if self.value < other.value else other
        return replace(better, lower=max(self.lower, other.lower))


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

    def can_hold(self, n_rows: int) -> bool:
        numbers = n_rows * self.design.size
        return numbers <= _MOST_HELD and (
            self.design.is_dense or n_rows * numbers <= _MOST_HELD_WORK
        )

    def value(self, theta: Floats) -> float:
        scores = self.design.values(theta)
        loss = self.design.rows.reduce(
            lambda block: self.hinge.loss(weights_of(block), 1 - self.signs(block) * scores(block))
        )
        return float(loss + self.ridge @ theta**2 / 2)

    def finish(self, theta: Floats, n_bent: int, tol: float) -> Bounds:
        """Solve on the rows nearest the margin, and again with any others that then cross it."""
        best, tried, n_near = Bounds(theta), [theta], 4 * n_bent // 3 + 100
        if not self.can_hold(min(n_near, self.design.moments.count)):
            return best
        band = self._band(theta, n_near) if n_near < self.design.moments.count else np.inf
        while len(tried) <= _MOST_ROUNDS and (held := self._held(tried, band)):
            theta, lower = widest_margin(*held, self.hinge)
            best &= Bounds(theta, self.value(theta), lower)
            if best.gap <= tol or band == np.inf:
                break
            tried.append(theta)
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
            return [near], len(near), design.sums(block, signs * weights * short), weights @ short

        def bounded(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
            blocks, n_rows, *rest = add_each(left, right)
            return blocks if self.can_hold(n_rows) else [], n_rows, *rest

        blocks, _, short_sum, short_weight = design.rows.reduce(of_block, bounded)
        if not blocks:
            return None
        near = join(blocks)
        A, w = design.coordinates(near) * self.signs(near)[:, None], weights_of(near)
        if short_weight:
            A, w = np.vstack([A, short_sum / short_weight]), np.append(w, short_weight)
        return (A, w) if len(w) else None


def weights_of(block: Block) -> Floats:
    return np.ones(len(block)) if block.weights is None else block.weights
