"""Least squares with more columns than rows: coef = X'(XX' + penalty)⁻¹y.

Without a penalty many fits are equally good. This is the one of least norm on standardised
columns, which depends neither on their units nor on their order.
"""

import operator

import numpy as np
from scipy.linalg.lapack import dgejsv

from leastloss.arrays import Floats
from leastloss.rows.base import Block
from leastloss.rows.threads import reduce_in_order
from leastloss.solvers.factor import RESOLUTION, WELL_CONDITIONED, condition, factor_scatter
from leastloss.solvers.linear import LinearFit, Problem

_COMPARABLE = 1e5  # the ratio of column norms up to which the usual SVD keeps ten digits
_SLAB_WIDTH = 1024  # columns, at least: their product should cost far more than adding it

SIX_DIGITS = 1e10
"""Up to this condition number, working from XX' keeps six digits."""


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


def wide_svd(
    problem: Problem, block: Block, X: Floats, noise: Floats
) -> tuple[Floats, Floats, Floats]:
    """`resolved_svd` of the block's centred rows X, by way of XX' if that keeps ten digits."""
    if not (found := row_spectrum(problem, block, X, noise, WELL_CONDITIONED)):
        return resolved_svd(X, noise)
    U, singular = found
    return U, singular, X.T @ (U / singular)


def row_spectrum(
    problem: Problem, block: Block, X: Floats, noise: Floats, most_condition: float
) -> tuple[Floats, Floats] | None:
    """U and s from the eigenvectors of XX', or None if the rows are too nearly dependent."""
    squares, U = np.linalg.eigh(_row_products(problem, block, X, unused_sign=-1))
    descending = np.arange(problem.has_intercept, len(X))[::-1]
    squares, U = squares[descending], U[:, descending]
    if len(squares) and squares[-1] > max(squares[0] / most_condition, noise.max() ** 2):
        return U, np.sqrt(squares)
    return None


def _row_products(problem: Problem, block: Block, X: Floats, unused_sign: int) -> Floats:
    """XX'. The direction that centring left without length gets a typical eigenvalue, signed."""
    slabs = np.array_split(X, max(X.shape[1] // _SLAB_WIDTH, 1), axis=1)
    inner = reduce_in_order(lambda i: slabs[i] @ slabs[i].T, len(slabs), operator.iadd)
    if problem.has_intercept:
        unused = block.weighted(np.ones((len(X), 1))) / np.sqrt(problem.moments.weight)
        inner += unused_sign * inner.trace() / len(X) * unused * unused.T
    return inner


def _by_cholesky(problem: Problem, block: Block, X: Floats, y: Floats) -> tuple[Floats, int] | None:
    """The quick way, if the rows are far from dependent."""
    n, penalty = len(X), problem.penalty
    inner = _row_products(problem, block, X, unused_sign=1)  # y has no part in that direction
    inner[np.diag_indices(n)] += penalty
    factor = factor_scatter(inner, np.zeros(n))
    drowns_noise = penalty > WELL_CONDITIONED * problem.rounding.max() ** 2
    most_condition = SIX_DIGITS if drowns_noise else WELL_CONDITIONED
    if factor.rank < n or (found := condition(inner, factor)) > most_condition:
        return None
    dual = factor.solve(y)
    theta = X.T @ dual
    if found > WELL_CONDITIONED:  # solving again for what is left over doubles the digits
        theta += X.T @ factor.solve(y - X @ theta - penalty * dual)
    return theta, n - problem.has_intercept


def _by_svd(problem: Problem, X: Floats, y: Floats, shrink: Floats) -> tuple[Floats, int]:
    U, singular, V = resolved_svd(X, problem.rounding * shrink)
    gain = singular / (singular**2 + problem.penalty)
    return V @ (gain[:, None] * (U.T @ y)), len(singular)
