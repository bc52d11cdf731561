"""Ridge on sparse rows: (C'C + penalty)·coef = C'y by conjugate gradients, for the centred rows C.

A step reads the stored numbers once. On columns of unit norm no eigenvalue is below the penalty
over the largest squared norm, so a residual that much smaller than the coefficients proves ten
digits. The steps also trace the spectrum. If that spans too much for products to keep ten digits,
or the steps grow dearer than a factorisation, there is no answer and a direct solver takes over.
Where X is too large for any direct solver, six digits will do.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from leastloss.arrays import Floats
from leastloss.rows.base import Rows
from leastloss.solvers.factor import WELL_CONDITIONED
from leastloss.solvers.linear import MOST_UNKNOWNS, Problem
from leastloss.solvers.minimum_norm import SIX_DIGITS
from leastloss.solvers.moments import column_moments
from leastloss.solvers.sparse_slabs import SparseSlabs

_ACCURACY = 1e-10
_USUAL_STEPS, _MOST_STEPS = 40, 100_000
_OUTSIZE = 100  # times the median squared norm: of wide rows, only such columns are scaled


@dataclass(frozen=True)
class Iterated:
    coef: Floats  # (columns, targets)
    intercept: Floats
    n_steps: int  # the most that a target took


class _Run(NamedTuple):
    coef: Floats
    n_steps: int
    condition: float


def conjugate_gradients(rows: Rows, has_intercept: bool, penalties: Floats) -> Iterated | None:
    """With a penalty for each target. None if the problem is one for a direct solver."""
    whole = rows.whole() if rows.is_sparse and penalties.all() else None
    if whole is None:
        return None
    n, d = whole.X.shape
    most_steps = _affordable_steps(n, d, whole.X.size) // len(penalties)
    if most_steps < _USUAL_STEPS:
        return None
    problem = Problem.given(rows, column_moments(rows), has_intercept)
    squares = problem.moments.squares[:d]
    is_noise = (squares > 0) & (np.sqrt(squares) <= problem.rounding)
    whole = whole.counted()
    C = SparseSlabs(whole, problem.moments, False, 1.0 * ~is_noise if is_noise.any() else None)
    pulls = C.transposed_times(problem.centred_targets(whole))
    coef, n_steps = np.empty_like(pulls), 0
    most_condition = WELL_CONDITIONED if min(n, d) <= MOST_UNKNOWNS else SIX_DIGITS
    for k, penalty in enumerate(penalties):
        diagonal = squares + penalty
        if problem.is_wide:  # most eigenvalues are the penalty, and scaling would spread them
            diagonal = np.maximum(diagonal, _OUTSIZE * np.median(diagonal))
        found = _solve(C, penalty, diagonal, pulls[:, k], most_steps)
        if not found or found.condition > most_condition:
            return None
        coef[:, k], n_steps = found.coef, max(n_steps, found.n_steps)
    return Iterated(coef, problem.intercept(coef), n_steps)


def _affordable_steps(n: int, d: int, stored: int) -> int:
    """As many as cost what a direct solver would. Costs are in nanoseconds, roughly."""
    size = min(n, d)
    if size > MOST_UNKNOWNS:
        return _MOST_STEPS
    products = stored * (5 + min(stored / max(n, d) / 4, size / 20))
    factorisation = 8 * size**2 + size**3 / 200
    step = 20_000 + 0.7 * stored + 5 * (n + d)
    return int((products + factorisation) / step)


def _solve(
    C: SparseSlabs, penalty: float, diagonal: Floats, pull: Floats, most_steps: int
) -> _Run | None:
    """(C'C + penalty)⁻¹·pull, preconditioned by the diagonal."""
    unit = np.abs(pull / np.sqrt(diagonal)).max() or 1.0  # or the residual's square might underflow
    coef, residual = np.zeros(len(pull)), pull / unit
    direction = residual / diagonal
    square, enough = residual @ direction, (_ACCURACY * penalty / diagonal.max()) ** 2
    lengths: list[float] = []
    turns: list[float] = []
    while square > enough * ((coef * diagonal) @ coef):
        image = C.gram_times(direction)
        image += penalty * direction
        if len(lengths) == most_steps or not (curvature := direction @ image) > 0:
            return None
        length = square / curvature
        coef += length * direction
        residual -= length * image
        scaled = residual / diagonal
        square, before = residual @ scaled, square
        direction *= square / before
        direction += scaled
        lengths.append(float(length))
        turns.append(float(square / before))
    condition = _condition(np.array(lengths), np.array(turns[:-1])) if lengths else 1.0
    return _Run(coef * unit, len(lengths), condition)


def _condition(lengths: Floats, turns: Floats) -> float:
    """From the tridiagonal matrix of Lanczos' method, which takes the same steps."""
    diagonal = 1 / lengths
    diagonal[1:] += turns / lengths[:-1]
    values = eigvalsh_tridiagonal(diagonal, np.sqrt(turns) / lengths[:-1], check_finite=False)
    return values[-1] / values[0] if values[0] > 0 else np.inf
