"""Rows with more columns than there are rows, known by their inner products XX'."""

from collections.abc import Callable
from functools import partial

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.base import Block
from leastloss.solvers.eigen import Tridiagonal
from leastloss.solvers.factor import condition, factor_scatter
from leastloss.solvers.linear import Problem, with_diagonal
from leastloss.solvers.slabs import held, transposed_slabs
from leastloss.solvers.strips import subtract_product


class Dual:
    """X is centred, weighted and multiplied by `shrink`, but is never made whole."""

    def __init__(self, problem: Problem, standardise: bool) -> None:
        self.block, self.shrink = held(problem.rows), column_shrink(problem, standardise)
        self.y = problem.centred_targets(self.block)
        scale = None if (self.shrink == 1).all() else self.shrink
        self.slabs = transposed_slabs(problem.rows, self.block, problem.moments, scale)
        self.inner = with_unused_filled(problem, self.block, self.slabs.gram(), sign=1)
        self.noise = (problem.rounding * self.shrink).max()
        self.form: Tridiagonal | None = None  # of `inner`, if choosing the penalty has made it

    @classmethod
    def of(cls, problem: Problem, standardise: bool) -> "Dual":
        if standardise not in problem.duals:
            problem.duals[standardise] = cls(problem, standardise)
        return problem.duals[standardise]

    def solver(self, penalty: float) -> tuple[Callable[[Floats], Floats], float]:
        """b ↦ (XX' + penalty)⁻¹b for a centred b, and that matrix's condition number."""
        if self.form:
            least, most = self.form.extremes
            return partial(self.form.solve, penalty), (most + penalty) / (least + penalty)
        inner = with_diagonal(self.inner, penalty)
        factor = factor_scatter(inner, np.zeros(len(inner)))
        return factor.solve, condition(inner, factor) if factor.rank == len(inner) else np.inf


def column_shrink(problem: Problem, standardise: bool) -> Floats:
    """What each column is multiplied by: 0 for a constant."""
    norms = np.sqrt(problem.moments.squares[: problem.d])
    varies = norms > problem.rounding
    return np.divide(1, norms, np.zeros_like(norms), where=varies) if standardise else 1.0 * varies


def unused_direction(problem: Problem, block: Block) -> Floats:
    """The unit combination of the rows that centring makes zero, or zeros if there is none."""
    share = problem.has_intercept / np.sqrt(problem.moments.weight)
    return block.weighted(np.full((len(block), 1), share))


def with_unused_filled(problem: Problem, block: Block, inner: Floats, sign: int) -> Floats:
    """XX' with a typical eigenvalue of this sign in the unused direction, changed in place."""
    if problem.has_intercept:
        unused = unused_direction(problem, block) * np.sqrt(abs(inner.diagonal().mean()))
        subtract_product(inner, -sign * unused, unused)
    return inner
