"""Least squares with more columns than rows: coef = X'(XX' + penalty)⁻¹y.

Without a penalty many fits are equally good. This is the one of least norm on standardised
columns, which depends neither on their units nor on their order.
"""

import numpy as np
from scipy.linalg.lapack import dgejsv

from leastloss.arrays import Floats
from leastloss.rows.base import Block
from leastloss.solvers.factor import RESOLUTION, WELL_CONDITIONED, condition, factor_scatter
from leastloss.solvers.linear import LinearFit, Problem

_COMPARABLE = 1e5  # the ratio of column norms up to which the usual SVD keeps ten digits


def minimum_norm(problem: Problem) -> LinearFit:
    block = problem.rows.gather()
    X, y, shrink = centred_and_scaled(problem, block, standardise=not problem.penalty)
    theta, rank = _by_cholesky(problem, block, X, y) or _by_svd(problem, X, y, shrink)
    coef, rss = theta * shrink[:, None], ((y - X @ theta) ** 2).sum(axis=0)
    intercept = problem.intercept(coef)
    return LinearFit(
        coef, problem.moments, problem.has_intercept, intercept, rss, rank, None, "minimum-norm"
    )


def centred_and_scaled(
    problem: Problem, block: Block, standardise: bool
) -> tuple[Floats, Floats, Floats]:
    """Weighted X and y, and what X's columns were multiplied by: 0 for constants."""
    norms = np.sqrt(problem.moments.squares[: problem.d])
    varies = norms > problem.rounding
    shrink = (
        np.divide(1, norms, np.zeros_like(norms), where=varies) if standardise else 1.0 * varies
    )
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


def _by_cholesky(problem: Problem, block: Block, X: Floats, y: Floats) -> tuple[Floats, int] | None:
    """The quick way, if the rows are far from dependent."""
    n = len(X)
    inner = X @ X.T + problem.penalty * np.eye(n)
    if problem.has_intercept:
        # Centring left one direction without any length. y has no part in it, so any will do.
        unused = block.weighted(np.ones((n, 1))) / np.sqrt(problem.moments.weight)
        inner += inner.trace() / n * unused * unused.T
    factor = factor_scatter(inner, np.zeros(n))
    if factor.rank < n or condition(inner, factor) > WELL_CONDITIONED:
        return None
    return X.T @ factor.solve(y), n - problem.has_intercept


def _by_svd(problem: Problem, X: Floats, y: Floats, shrink: Floats) -> tuple[Floats, int]:
    U, singular, V = resolved_svd(X, problem.rounding * shrink)
    gain = singular / (singular**2 + problem.penalty)
    return V @ (gain[:, None] * (U.T @ y)), len(singular)
