"""A linear SVM's objective with a gradient everywhere: the hinge squared, or its corner rounded."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.hinge_loss import hinge_loss
from leastloss.rows.base import Block, add_each, part_of
from leastloss.solvers.curvature import with_ridge
from leastloss.solvers.margin import Bounds
from leastloss.solvers.quasi_newton import Descent, descend
from leastloss.solvers.working_set import Svm, weights_of

_STAGE_STEPS = 30  # of Newton's method; a quasi-Newton step counts as a part of one
_NEAR = 1e-6  # a gap under which an exact solution renews the Hessian in every pass
_ROUGH = 1e-3  # a gap at which the rows with a loss are known well enough


class Rounded:
    """The objective with a loss whose slope is bend·clip(shortfall + shift, 0, width)."""

    def __init__(
        self, svm: Svm, width: float, history: Sequence[tuple[Floats, float]] = ()
    ) -> None:
        """`history` has the θ and the width of each earlier stage of the method of multipliers."""
        self.svm, self.width, self.history = svm, width, history
        self.bend = 2 if svm.hinge.squared else 1 / width
        # At the last point: how many rows are within the corner, and how many have any loss.
        self.n_bent = self.n_active = svm.design.moments.count

    def minimise(
        self, theta: Floats, goal: float, max_iter: int, exact: bool = False, few_active: int = 0
    ) -> Descent:
        """To a gap of `goal`, or until few rows have a loss. If `exact`, a Newton step is last."""
        design = self.svm.design
        exact = exact and design.is_dense
        patience = 1 + design.size // 40 if design.is_dense else 10
        max_iter = min(max_iter, _STAGE_STEPS * (patience if design.is_dense else 30))

        def is_done(here: Descent) -> bool:
            is_starved = self._fitting_penalty(here) > self.svm.hinge.penalty
            is_few = self.n_active < few_active
            return is_starved or is_few or (here.gap <= goal and (here.is_newton or not exact))

        # At θ = 0 every row has the same shortfall, so the Hessian needs no pass.
        known = None if theta.any() else with_ridge(self.bend * design.scatter, self.svm.ridge)
        found = descend(self, theta, is_done, max_iter, patience, known, exact * _NEAR)
        if (penalty := self._fitting_penalty(found)) <= self.svm.hinge.penalty:
            return found
        stiffer = Rounded(
            replace(self.svm, hinge=replace(self.svm.hinge, penalty=penalty)), self.width
        )
        rough = descend(
            stiffer,
            found.point,
            lambda here: here.gap <= _ROUGH,
            _STAGE_STEPS * 2,
            min(patience, 8),
        )
        self.n_bent = stiffer.n_active
        return replace(rough, n_iter=found.n_iter + rough.n_iter, converged=False)

    def _fitting_penalty(self, here: Descent) -> float:
        """With fewer rows than unknowns to bend the objective, and next to no penalty, each step
        runs far past other rows' margins. This penalty would hold it, and find the same rows.
        """
        svm = self.svm
        size = float(svm.design.ridge @ here.point**2)
        is_starved = (
            self.n_active <= len(here.point) and 0 < 10 * svm.hinge.penalty * size < here.value
        )
        return 10 * here.value / size if is_starved and svm.can_finish(self.n_active) else 0.0

    def _shifts(self) -> Callable[[Block, Floats], Floats]:
        """For a block and its signs. Multipliers are replayed, not stored."""
        if not self.history:
            shift = 0.0 if self.svm.hinge.squared else self.width / 2
            return lambda block, _: np.full(len(block), shift)
        thetas, widths = zip(*self.history, strict=True)
        scores = self.svm.design.values(np.array(thetas))

        def of_block(block: Block, signs: Floats) -> Floats:
            multipliers = np.full(len(block), 0.5)
            for shortfalls, width in zip(1 - signs * scores(block), widths, strict=True):
                multipliers = np.clip(multipliers + shortfalls / width, 0, 1)
            return self.width * multipliers

        return of_block

    def __call__(self, theta: Floats, curved: bool) -> tuple[float, Floats, Floats | None]:
        design, ridge, shifts = self.svm.design, self.svm.ridge, self._shifts()
        line = design.widened(theta)

        def of_block(block: Block) -> tuple[Any, ...]:
            signs = self.svm.signs(block)
            loss, push, bent, n_active = hinge_loss(
                block.X, signs, block.weights, design.origin, line, shifts(block, signs), self.width
            )
            products: Floats | float = 0.0
            if curved:
                products = design.products(block.X.take(bent, axis=0), part_of(block.weights, bent))
            return loss, push[design.free], products, len(bent), n_active

        def of_sparse(block: Block) -> tuple[Any, ...]:
            signs, weights = self.svm.signs(block), weights_of(block)
            past = (1 - signs * design.values(theta)(block)) + shifts(block, signs)
            clipped = past.clip(0, self.width)
            forces = weights * clipped
            is_bent = (forces > 0) & (past < self.width)
            products = design.products(block.X, weights * is_bent) if curved else 0.0
            loss, push = forces @ (past - clipped / 2), design.sums(block, forces * signs)
            return loss, push, products, np.count_nonzero(is_bent), np.count_nonzero(forces)

        sums = design.rows.reduce(of_sparse if design.is_sparse else of_block, add_each)
        loss, push, products, self.n_bent, self.n_active = sums
        curvature = None
        if curved:
            curvature = with_ridge(self.bend * design.narrowed(products), ridge)
            if design.has_intercept and not curvature.flat[-1]:  # no row is in the corner
                curvature.flat[-1] = self.bend * design.moments.weight / design.moments.count
        return self.bend * loss + ridge @ theta**2 / 2, ridge * theta - self.bend * push, curvature

    def bounds(self, found: Descent) -> Bounds:
        """On the true objective. The slopes of the rounded loss serve as multipliers."""
        svm, design, shifts = self.svm, self.svm.design, self._shifts()
        scores, changes = design.values(found.point), design.values(found.step * found.converged)

        def slopes(block: Block) -> Floats:
            signs = svm.signs(block)
            past = (1 - signs * scores(block)) + shifts(block, signs)
            # The last step is applied row by row: added to θ, most of its digits would be lost.
            return self.bend * np.clip(past - signs * changes(block), 0, self.width)

        return svm.bounds(found.best, slopes)
