"""The ridge penalty with the least leave-one-out error, without refitting.

Along the principal direction with singular value s, ridge keeps the share s² / (s² + penalty) of
the least-squares fit. That gives every row's residual r and leverage h for every penalty at once,
and the error on a row that was left out is exactly r / (1 − h).
"""

import numpy as np
from scipy.linalg.lapack import dpttrs

from leastloss.arrays import Floats
from leastloss.kernels.left_out import inverse_diagonals, left_out_squares
from leastloss.rows.base import Block
from leastloss.solvers.dual import Dual, unused_direction
from leastloss.solvers.eigen import Tridiagonal, eigenpairs
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.linear import Problem, centred_product
from leastloss.solvers.minimum_norm import SIX_DIGITS, centred_and_scaled, resolved_svd
from leastloss.solvers.strips import LARGE, each_strip, gram_of_slabs, product

_PER_DECADE, _MOST_PENALTIES = 4, 80


def leave_one_out(problem: Problem) -> tuple[Floats, Floats]:
    """Penalties that span the spectrum, and for each the mean squared error of each target."""
    penalties, errors = (
        (_wide(problem) or _wide_svd(problem)) if problem.is_wide else _tall(problem)
    )
    return penalties, errors / problem.moments.weight


def _tall(problem: Problem) -> tuple[Floats, Floats]:
    d, about = problem.d, problem.moments
    whitener = factor_scatter(problem.xx, problem.rounding).whitener
    rotation, singular = _spectrum(product(whitener.T, problem.xx))
    to_principal = product(whitener, rotation)
    along, penalties = to_principal.T @ problem.xy, _penalties(singular)

    def of_piece(piece: Block) -> Floats:
        piece = piece.counted()
        if d < LARGE:
            U = piece.weighted(centred_product(piece, about, to_principal))
        else:  # BLAS keeps so large a matrix in cache better
            U = problem.centred(piece)[:, :d] @ to_principal
        y = problem.centred_targets(piece)
        return _squared_errors(problem, piece, U, y, along, singular, penalties)

    width = d + len(penalties)
    return penalties, problem.rows.reduce(lambda block: block.sum_pieces(of_piece, width))


def _spectrum(root: Floats) -> tuple[Floats, Floats]:
    """U and s. An SVD is slower than eigenvalues, but resolves columns of very different scales."""
    if len(root) > 1:
        squares, U = eigenpairs(gram_of_slabs(lambda at: root[:, at].T, *root.shape[::-1]))
        if squares[-1] > squares[0] / SIX_DIGITS:
            return U, np.sqrt(squares)
    return np.linalg.svd(root, full_matrices=False)[:2]


def _wide(problem: Problem) -> tuple[Floats, Floats] | None:
    """The penalties and their errors, or None if the rows are too nearly dependent.

    With G = (XX' + penalty)⁻¹, row i's error is (Gy)ᵢ / Gᵢᵢ. Once XX' = QTQ' for a tridiagonal T,
    each penalty needs only a factor of T + penalty, and no eigenvectors.
    """
    rows = Dual.of(problem, standardise=False)
    if len(rows.y) < 2:
        return None
    form = Tridiagonal(rows.inner)
    least, most = form.extremes
    if not least > max(most / SIX_DIGITS, rows.noise**2):
        return None
    rows.form = form  # the fit with the chosen penalty solves by it too
    penalties, basis = _penalties(np.sqrt([most, least])), form.basis()
    factors = [form.factor(penalty) for penalty in penalties]
    pivots, multipliers = (np.column_stack(each) for each in zip(*factors, strict=True))
    multipliers = np.vstack([np.zeros(len(penalties)), multipliers])
    found = each_strip(lambda at: inverse_diagonals(basis[:, at], multipliers, pivots), len(basis))
    unused = unused_direction(problem, rows.block)  # the intercept's part of G, which must be 0
    eigenvalue = np.vdot(unused, rows.inner @ unused)
    diagonals = np.vstack(found) - unused**2 * (form.unit / (eigenvalue + penalties))
    errors = np.empty((len(penalties), rows.y.shape[1]))
    for k, along in enumerate((basis @ rows.y).T):
        solved = np.column_stack([dpttrs(*factor, along)[0] for factor in factors])
        errors[:, k] = ((product(basis.T, solved) / diagonals) ** 2).sum(axis=0)
    return penalties, errors


def _wide_svd(problem: Problem) -> tuple[Floats, Floats]:
    block = problem.rows.gather()
    X, y, varies = centred_and_scaled(problem, block, standardise=False)
    U, singular, _ = resolved_svd(X, problem.rounding * varies)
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
