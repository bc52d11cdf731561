"""A linear SVM: minimise Σ w·loss(1 − margin) + ½·penalty·|coef|², for a hinge or its square.

Newton's method minimises the squared hinge as it is, and the hinge with its corner rounded over a
width that shrinks by stages. Once few rows are near the margin, those are gathered and the problem
is solved exactly on them: rows well clear are left out, and rows well short count as their mean.
That problem's dual is a bound on the whole one's, so either way the gap is a true duality gap.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.base import Block, add_each, join
from leastloss.solvers.centred import Centred
from leastloss.solvers.margin import Hinge, widest_margin
from leastloss.solvers.quasi_newton import Descent, descend, with_ridge
from leastloss.solvers.whitened import times_weights

_FIRST_WIDTH, _NARROWING, _N_STAGES = 2.5, 4, 20
_STAGE_STEPS = 30  # of Newton's method; a quasi-Newton step counts as a part of one
_MOST_HELD = 1 << 23  # numbers
_MOST_HELD_SIDE = 2500  # the lesser of rows and columns
_MOST_ROUNDS = 10


@dataclass(frozen=True)
class MarginFit:
    coef: Floats
    intercept: float
    n_iter: int
    gap: float  # the objective less a lower bound on it, as a share of the objective
    converged: bool


def linear_svm(
    design: Centred,
    penalty: float,
    squared: bool = False,
    positive: int = 1,
    tol: float = 1e-8,
    max_iter: int = 10_000,
    start: tuple[Floats, Floats] | None = None,
) -> MarginFit:
    """The rows whose y is `positive` against the rest. `penalty` is 1/C.

    `start` is the coef and intercept of a fit under a nearby penalty.
    """
    svm = _Problem(design, Hinge(squared, penalty, design.has_intercept), positive)
    theta = design.parameters(*start) if start else np.zeros(design.size)
    best, n_iter, previous, n_near = _Bounds(theta), 0, None, design.moments.count
    few = max(4 * design.size, 1000) if design.is_dense else 1000
    if n_near <= few and not squared:
        best, n_iter = svm.finish(theta, np.inf, tol), 1

    for stage in range(bool(start), _N_STAGES):
        if best.gap <= tol or n_iter >= max_iter:
            break
        width = _FIRST_WIDTH / _NARROWING**stage
        rounded = (
            _Rounded(svm, 0, np.inf, 2) if squared else _Rounded(svm, -width / 2, width, 1 / width)
        )
        found = rounded.minimise(theta, max_iter - n_iter, tol)
        n_iter, n_before = n_iter + found.n_iter, n_near
        band = 0.25 if squared else width
        bounds, n_near = rounded.bounds(found, band)
        best &= bounds
        # Where ties keep many rows on the margin, a narrower corner would not thin them out.
        is_worthwhile = squared or n_near <= few or (width < 0.1 and n_near > n_before / 2)
        if best.gap > tol and is_worthwhile and svm.can_hold(n_near):
            best &= svm.finish(found.best, band, tol)
        # The optimum is piecewise linear in the width.
        theta = found.best
        if previous is not None and not squared:
            theta = theta + (theta - previous) / _NARROWING
        previous = found.best

    coef, intercept = design.coefficients(best.theta)
    return MarginFit(coef, float(intercept), n_iter, best.gap, best.gap <= tol)


@dataclass(frozen=True)
class _Bounds:
    theta: Floats
    value: float = np.inf  # of the objective at θ
    lower: float = 0.0  # no θ does better

    @property
    def gap(self) -> float:
        return max(1 - self.lower / self.value, 0) if self.value else 0.0

    def __and__(self, other: "_Bounds") -> "_Bounds":
        better = self if self.value < other.value else other
        return replace(better, lower=max(self.lower, other.lower))


@dataclass(frozen=True)
class _Problem:
    design: Centred
    hinge: Hinge
    positive: int

    @property
    def ridge(self) -> Floats:
        return self.hinge.ridge(self.design.size)

    def signs(self, block: Block) -> Floats:
        return 2.0 * (block.y[:, 0] == self.positive) - 1

    def can_hold(self, n_rows: int) -> bool:
        k = self.design.size
        return (
            n_rows * k <= _MOST_HELD * (1 if self.design.is_dense else 4)
            and min(n_rows, k) <= _MOST_HELD_SIDE
        )

    def value(self, theta: Floats) -> float:
        scores = self.design.values(theta)
        loss = self.design.rows.reduce(
            lambda block: self.hinge.loss(_weights(block), 1 - self.signs(block) * scores(block))
        )
        return loss + self.ridge @ theta**2 / 2

    def finish(self, theta: Floats, band: float, tol: float) -> _Bounds:
        """Solve on the rows within `band` of the margin, and again with any that then cross it."""
        best, tried = _Bounds(theta), [theta]
        while len(tried) <= _MOST_ROUNDS and (held := self._held(tried, band)):
            theta, lower = widest_margin(*held, self.hinge)
            best &= _Bounds(theta, self.value(theta), lower)
            if best.gap <= tol or band == np.inf:
                break
            tried.append(theta)
        return best

    def _held(self, tried: list[Floats], band: float) -> tuple[Floats, Floats] | None:
        """Signed rows and their weights, or None if they are too many."""
        design, scores = self.design, [self.design.values(theta) for theta in tried]

        def of_block(block: Block) -> tuple[list[Block], int, Floats, float]:
            signs, weights = self.signs(block), _weights(block)
            first, *later = (1 - signs * of(block) for of in scores)
            short = np.all(
                [first > (np.inf if self.hinge.squared else band), *(r >= 0 for r in later)], axis=0
            )
            clear = np.all([first < -band, *(r <= 0 for r in later)], axis=0)
            near = block.select(np.flatnonzero(~(short | clear) & (weights > 0)))
            return [near], len(near), design.sums(block, signs * weights * short), weights @ short

        def bounded(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
            blocks, count, *rest = add_each(left, right)
            return blocks if self.can_hold(count) else [], count, *rest

        blocks, _, short_sum, short_weight = design.rows.reduce(of_block, bounded)
        if not blocks:
            return None
        near = join(blocks)
        A, w = design.coordinates(near) * self.signs(near)[:, None], _weights(near)
        if short_weight:
            A, w = np.vstack([A, short_sum / short_weight]), np.append(w, short_weight)
        return (A, w) if len(w) else None


@dataclass(frozen=True)
class _Rounded:
    """The objective with a loss whose slope is bend·clip(shortfall − low, 0, width)."""

    svm: _Problem
    low: float
    width: float
    bend: float

    def minimise(self, theta: Floats, max_iter: int, tol: float) -> Descent:
        """As closely as the rounding deserves, or exactly if that may be the answer."""
        design = self.svm.design
        is_last = self.svm.hinge.squared or self.width < 100 * tol
        goal = 1e-4 * tol if is_last else 1e-4 * min(self.width, 1) ** 2
        exact = is_last and design.is_dense
        patience = 1 + design.size // 40 if design.is_dense else 10
        max_iter = min(max_iter, _STAGE_STEPS * (patience if design.is_dense else 30))

        def is_done(here: Descent) -> bool:
            return here.gap <= goal and (here.is_newton or not exact)

        # At θ = 0 every row has the same shortfall, so the Hessian needs no pass.
        known = None if theta.any() else with_ridge(self.bend * design.scatter, self.svm.ridge)
        return descend(self, theta, is_done, max_iter, patience, known, exact * 1e-6)

    def __call__(self, theta: Floats, curved: bool) -> tuple[float, Floats, Floats | None]:
        design, ridge = self.svm.design, self.svm.ridge
        scores = design.values(theta)

        def of_block(block: Block) -> tuple[float, Floats, Floats | float]:
            signs = self.svm.signs(block)
            past = (1 - signs * scores(block)) - self.low
            clipped = np.clip(past, 0, self.width)
            force = times_weights(block, clipped)
            products: Floats | float = 0.0
            if curved:
                bent = block.select(np.flatnonzero(clipped == past))
                products = design.products(bent.X, _weights(bent))
            return force @ past - force @ clipped / 2, design.sums(block, force * signs), products

        loss, push, products = design.rows.reduce(of_block, add_each)
        curvature = None
        if curved:
            curvature = with_ridge(self.bend * design.narrowed(products), ridge)
            if design.has_intercept and not curvature.flat[-1]:  # no row is in the corner
                curvature.flat[-1] = self.bend * design.moments.weight / design.moments.count
        return self.bend * loss + ridge @ theta**2 / 2, ridge * theta - self.bend * push, curvature

    def bounds(self, found: Descent, band: float) -> tuple[_Bounds, int]:
        """On the true objective, and the number of rows that `finish` would hold."""
        svm, design, theta = self.svm, self.svm.design, found.best
        scores, changes = design.values(found.point), design.values(found.step * found.converged)

        def of_block(block: Block) -> tuple[Floats, int]:
            signs, weights = svm.signs(block), _weights(block)
            shortfalls = 1 - signs * scores(block)
            # The last step is applied row by row: added to θ, most of its digits would be lost.
            a = self.bend * np.clip((shortfalls - self.low) - signs * changes(block), 0, self.width)
            forces = [weights * a * (signs == sign) for sign in (1, -1)]
            by_class = [[*design.sums(block, f * signs), f.sum(), f @ a] for f in forces]
            distances = -shortfalls if svm.hinge.squared else np.abs(shortfalls)
            return np.array(by_class), np.count_nonzero((distances <= band) & (weights > 0))

        by_class, n_near = design.rows.reduce(of_block, add_each)
        squares = design.scatter.diagonal() if design.is_dense else design.scatter
        lower = svm.hinge.lower_bound(by_class, 1e-14 * np.sqrt(squares / design.moments.weight))
        return _Bounds(theta, svm.value(theta), lower), n_near


def _weights(block: Block) -> Floats:
    return np.ones(len(block)) if block.weights is None else block.weights
