"""Least squares by orthogonalising first, then refining in double-double arithmetic.

Gram-Schmidt turns the columns into orthogonal ones, q, and then y's coefficient on each is
<q, y> / <q, q>. Householder reflections find the same numbers stably: they are the last columns
of the triangular factor of [X, y]. Blocks are factored apart, and two factors merge by factoring
one stacked on the other.
"""

from collections.abc import Sequence

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.double_double import residual_products
from leastloss.kernels.householder import triangular_factor
from leastloss.rows.base import Block
from leastloss.solvers.factor import Factor, factor_root
from leastloss.solvers.linear import LinearFit, Problem

_MOST_REFINEMENTS = 6


def qr(problem: Problem) -> LinearFit:
    d, n_targets = problem.xy.shape
    root = triangular_root(problem)
    factor = factor_root(root[:, :d], problem.rounding)
    kept_and_y = np.concatenate([factor.kept, d + np.arange(n_targets)])
    along_q = triangular_factor(root[:, kept_and_y])[: factor.rank, factor.rank :]
    coef = factor.whitener @ along_q
    intercept, rss = problem.intercept(coef), np.empty(n_targets)
    for k in range(n_targets):
        coef[:, k], intercept[k], rss[k] = _refine(problem, factor, k, coef[:, k], intercept[k])
    return LinearFit(
        coef, problem.moments, problem.has_intercept, intercept, rss, factor.rank, factor, "qr"
    )


def triangular_root(problem: Problem) -> Floats:
    """R of the centred, weighted [X, y], with the penalty as extra rows."""
    size = len(problem.moments.origin)

    def of_block(block: Block) -> Floats:
        pieces = block.pieces(size) if size < 64 else [block]  # wide merges cost more than cache
        return _stacked([triangular_factor(problem.centred(piece)) for piece in pieces])

    root = problem.rows.reduce(of_block, lambda upper, lower: _stacked([upper, lower]))
    if problem.penalty:
        return _stacked([root, np.sqrt(problem.penalty) * np.eye(problem.d, size)])
    return root


def _stacked(factors: Sequence[Floats]) -> Floats:
    return factors[0] if len(factors) == 1 else triangular_factor(np.vstack(factors))


def _refine(
    problem: Problem, factor: Factor, target: int, coef: Floats, intercept: float
) -> tuple[Floats, float, float]:
    """Newton steps on an exact gradient, which mend the cond² term in the error of plain QR."""
    d, about = problem.d, problem.moments
    norms = np.sqrt(about.squares[:d])
    for _ in range(_MOST_REFINEMENTS):
        gradient, total, squares = _products(problem, target, coef, intercept)
        step, lift = factor.solve(gradient - problem.penalty * coef), total / about.weight
        coef, intercept = coef + step, intercept + float(lift - about.mean[:d] @ step)
        rss = max(float(squares - gradient @ step - total * lift), 0.0)
        if np.linalg.norm(norms * step) <= 1e-12 * np.linalg.norm(norms * coef):
            break
    return coef, intercept, rss


def _products(
    problem: Problem, target: int, coef: Floats, intercept: float
) -> tuple[Floats, float, float]:
    """Σ wr(x − mean), Σ wr and Σ wr². Without an intercept, the mean and Σ wr count as 0."""
    d, about = problem.d, problem.moments
    sums = problem.rows.view(Block.counted).reduce(
        lambda block: residual_products(block.X, block.y[:, target], block.weights, coef, intercept)
    )
    total, squares = sums.rounded()[d:] * [problem.has_intercept, 1]
    # Σ wrx − origin·Σ wr cancels, so it is done in double-double too, as two rows at the origin.
    at_origin, weights = np.array([about.origin[:d]] * 2), -np.array([sums.high[d], sums.low[d]])
    sums += residual_products(at_origin, np.ones(2), weights, np.zeros(d), 0.0)
    return sums.rounded()[:d] - about.offset[:d] * total, total, squares
