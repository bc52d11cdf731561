"""The ridge penalty with the least leave-one-out error, without refitting.

Along the principal direction with singular value s, ridge keeps the share s² / (s² + penalty) of
the least-squares fit. That gives every row's residual r and leverage h for every penalty at once,
and the error on a row that was left out is exactly r / (1 − h).
"""

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.left_out import left_out_squares
from leastloss.rows.base import Block
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.linear import Problem, centred_product
from leastloss.solvers.minimum_norm import (
    SIX_DIGITS,
    centred_and_scaled,
    resolved_svd,
    row_spectrum,
)

_PER_DECADE, _MOST_PENALTIES = 4, 80


def leave_one_out(problem: Problem) -> tuple[Floats, Floats]:
    """Penalties that span the spectrum, and for each the mean squared error of each target."""
    penalties, errors = _wide(problem) if problem.is_wide else _tall(problem)
    return penalties, errors / problem.moments.weight


def _tall(problem: Problem) -> tuple[Floats, Floats]:
    d, about = problem.d, problem.moments
    whitener = factor_scatter(problem.xx, problem.rounding).whitener
    # The SVD of a root of X'X, unlike its eigenvalues, resolves columns of very different scales.
    rotation, singular, _ = np.linalg.svd(whitener.T @ problem.xx, full_matrices=False)
    to_principal = whitener @ rotation
    along, penalties = to_principal.T @ problem.xy, _penalties(singular)

    def of_piece(piece: Block) -> Floats:
        piece = piece.counted()
        U = piece.weighted(centred_product(piece, about, to_principal))
        y = piece.weighted(piece.y - about.mean[d:])
        return _squared_errors(problem, piece, U, y, along, singular, penalties)

    width = d + len(penalties)
    return penalties, problem.rows.reduce(lambda block: block.sum_pieces(of_piece, width))


def _wide(problem: Problem) -> tuple[Floats, Floats]:
    block = problem.rows.gather()
    X, y, varies = centred_and_scaled(problem, block, standardise=False)
    noise = problem.rounding * varies
    U, singular = row_spectrum(problem, block, X, noise, SIX_DIGITS) or resolved_svd(X, noise)[:2]
    penalties = _penalties(singular)
    return penalties, _squared_errors(problem, block, U, y, U.T @ y, singular, penalties)


def _penalties(singular: Floats) -> Floats:
    """From one that changes nothing to one that leaves nothing."""
    if not len(singular):
        return np.ones(1)
    top = 2 * np.log10(singular[0]) + 3
    decades = top - (2 * np.log10(singular[-1]) - 4)
    spacing = max(1 / _PER_DECADE, decades / _MOST_PENALTIES)
    return 10 ** (top - np.arange(0, decades + spacing / 2, spacing))[::-1]


def _squared_errors(
    problem: Problem,
    block: Block,
    U: Floats,
    y: Floats,
    along: Floats,
    singular: Floats,
    penalties: Floats,
) -> Floats:
    """(penalties, targets), for weighted rows with principal coordinates U; `along` is U'y."""
    kept = singular[:, None] ** 2 / (singular[:, None] ** 2 + penalties)
    weights = np.ones(len(U)) if block.weights is None else block.weights
    room = 1 - problem.has_intercept / problem.moments.weight * weights
    leverages = np.dot(U * U, kept)  # `@` does without BLAS if U has one column
    errors = np.empty((len(penalties), y.shape[1]))
    for k in range(y.shape[1]):
        fitted = np.dot(U, kept * along[:, k, None])
        errors[:, k] = left_out_squares(y[:, k], fitted, room, leverages)
    return errors
