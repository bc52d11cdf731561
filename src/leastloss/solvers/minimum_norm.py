"""Least squares with more columns than rows: coef = X'(XX' + penalty)⁻¹y.

Without a penalty many fits are equally good. This is the one of least norm on standardised
columns, which depends neither on their units nor on their order.
"""

import numpy as np
from scipy.linalg.lapack import dgejsv

from leastloss.arrays import Floats
from leastloss.rows.base import Block
from leastloss.solvers.dual import Dual, column_shrink, with_unused_filled
from leastloss.solvers.eigen import eigenpairs
from leastloss.solvers.factor import RESOLUTION, WELL_CONDITIONED
from leastloss.solvers.linear import LinearFit, Problem
from leastloss.solvers.strips import gram_of_slabs, product

_COMPARABLE = 1e5  # the ratio of column norms up to which the usual SVD keeps ten digits

SIX_DIGITS = 1e10
"""Up to this condition number, working from XX' keeps six digits."""


def minimum_norm(problem: Problem) -> LinearFit:
    coef, rss, rank = _by_cholesky(problem) or _by_svd(problem)
    intercept = problem.intercept(coef)
    return LinearFit(
        coef, problem.moments, problem.has_intercept, intercept, rss, rank, None, "minimum-norm"
    )


def centred_and_scaled(
    problem: Problem, block: Block, standardise: bool
) -> tuple[Floats, Floats, Floats]:
    """Weighted X and y, and what X's columns were multiplied by: 0 for constants."""
    shrink = column_shrink(problem, standardise)
    X, y = np.hsplit(problem.centred(block), [problem.d])
    X *= shrink
    return X, y, shrink


def resolved_svd(X: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
    """U, s and V with X = U·diag(s)·V', without the directions that are the columns' noise."""
    norms = np.linalg.norm(X, axis=0)
    if norms.max() <= _COMPARABLE * norms.min(where=norms > 0, initial=np.inf):
        V, singular, Ut = np.linalg.svd(X.T, full_matrices=False)  # LAPACK prefers a tall matrix
        U, noise = Ut.T, noise + 1e-14 * singular[0]
    else:  # Jacobi's method is slower, but a large column does not drown the small ones
        singular, V, U, *_ = dgejsv(X.T, joba=2)  # 2: rows and columns of any scale
        noise = noise + RESOLUTION * norms
    kept = singular > np.sqrt(noise**2 @ V**2)
    return U[:, kept], singular[kept], V[:, kept]


def wide_svd(
    problem: Problem, block: Block, X: Floats, noise: Floats
) -> tuple[Floats, Floats, Floats]:
    """`resolved_svd` of the block's centred rows X, by way of XX' if that keeps ten digits."""
    inner = gram_of_slabs(lambda columns: X[:, columns].T, X.shape[1], len(X))
    count = len(X) - problem.has_intercept
    squares, U = eigenpairs(with_unused_filled(problem, block, inner, -1), lambda _: count)
    if not (count and squares[-1] > max(squares[0] / WELL_CONDITIONED, noise.max() ** 2)):
        return resolved_svd(X, noise)
    singular = np.sqrt(squares)
    return U, singular, product(X.T, U / singular)


def _by_cholesky(problem: Problem) -> tuple[Floats, Floats, int] | None:
    """The quick way, if the rows are far from dependent."""
    penalty, rows = problem.penalty, Dual.of(problem, standardise=not problem.penalty)
    solve, found = rows.solver(penalty)
    least_eigenvalue = max(penalty, rows.inner.diagonal().min() / found)
    drowns_noise = least_eigenvalue > WELL_CONDITIONED * rows.noise**2
    if found > (SIX_DIGITS if drowns_noise else WELL_CONDITIONED):
        return None
    theta = rows.slabs.times(dual := solve(rows.y))
    if found > WELL_CONDITIONED:  # solving again for what is left over doubles the digits
        left = rows.y - rows.slabs.transposed_times(theta) - penalty * dual
        theta += rows.slabs.times(solve(left))
    coef, residuals = theta * rows.shrink[:, None], penalty * dual
    return coef, (residuals**2).sum(axis=0), len(dual) - problem.has_intercept


def _by_svd(problem: Problem) -> tuple[Floats, Floats, int]:
    X, y, shrink = centred_and_scaled(problem, problem.rows.gather(), not problem.penalty)
    U, singular, V = resolved_svd(X, problem.rounding * shrink)
    theta = V @ ((singular / (singular**2 + problem.penalty))[:, None] * (U.T @ y))
    return theta * shrink[:, None], ((y - X @ theta) ** 2).sum(axis=0), len(singular)
