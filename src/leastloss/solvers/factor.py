"""Triangular factors that leave out each column that the columns before it already explain.

With R'R = X'X, column j of R⁻¹ is the combination of the first j columns that has unit norm and
is orthogonal to those before. If the columns' rounding noise alone could make up that norm, column
j is redundant. Adding the noise as extra rows of X makes every column independent, so that a
single factorisation judges them all, with no pivoting to change which one gets the blame.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.kernels.householder import triangular_factor
from leastloss.solvers.strips import by_rows
from leastloss.solvers.triangles import cholesky_factor, inverted

WELL_CONDITIONED = 1e6
"""Up to this `condition`, working from X'X keeps ten digits."""

RESOLUTION = 1e-13
"""The share of a column's norm that QR, or a pass over the rows, can tell from zero."""


@dataclass(frozen=True)
class Factor:
    kept: Ints
    whitener: Floats  # (columns, rank): X @ whitener is orthonormal; zero rows for the others

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def redundant(self) -> Ints:
        return np.delete(np.arange(len(self.whitener)), self.kept)

    def solve(self, b: Floats) -> Floats:
        """(X'X)⁻¹ b on the kept columns, and 0 for the others."""
        return self.whitener @ (self.whitener.T @ b)


def factor_scatter(scatter: Floats, rounding: Floats) -> Factor:
    """From X'X by Cholesky, which cannot resolve less than the root of the machine's precision."""

    def factorise(columns: Ints, noise: Floats | None) -> Floats:
        part = scatter if len(columns) == len(scatter) else scatter[np.ix_(columns, columns)]
        return cholesky_factor(part if noise is None else part + np.diag(noise**2))

    resolution = np.sqrt(2e-14 * (len(scatter) + 4) * np.abs(scatter.diagonal()))
    return _in_order(factorise, rounding + resolution)


def factor_root(root: Floats, rounding: Floats) -> Factor:
    """From any matrix with root'root = X'X, by QR, which resolves nearly every digit."""

    def factorise(columns: Ints, noise: Floats | None) -> Floats:
        part = root[:, columns]
        return triangular_factor(part if noise is None else np.vstack([part, np.diag(noise)]))

    return _in_order(factorise, rounding + RESOLUTION * np.linalg.norm(root, axis=0))


def condition(scatter: Floats, factor: Factor) -> float:
    """An estimate of the condition number of the kept columns' correlation matrix."""
    if not factor.rank:
        return 1.0
    norms = np.sqrt(np.abs(scatter.diagonal()))
    shrink = np.zeros_like(norms)
    shrink[factor.kept] = 1 / norms[factor.kept]
    row_sums = by_rows(lambda rows: np.abs(rows) @ shrink, scatter)
    return (row_sums * shrink).max() * _column_squares(factor.whitener, norms).max()


def _in_order(factorise: Callable[[Ints, Floats | None], Floats], noise: Floats) -> Factor:
    def inverse(columns: Ints, added: Floats | None = None) -> Floats:
        if not len(columns):
            return np.empty((0, 0))
        R = factorise(columns, added)
        return inverted(R) if R.diagonal().all() else np.full_like(R, np.nan)

    def is_signal(whitener: Floats, noise: Floats, limit: float) -> Mask:
        with np.errstate(over="ignore", invalid="ignore"):
            return _column_squares(whitener, noise) < limit

    kept = np.flatnonzero(noise)  # a column of zeros has none
    found = inverse(kept)
    if not is_signal(found, noise[kept], 1).all():
        # With the noise added, a combination that is as much noise as signal is half noise.
        kept = kept[is_signal(inverse(kept, noise[kept]), noise[kept], 1 / 2)]
        found = inverse(kept)
    if len(kept) == len(noise):
        return Factor(kept, found)
    whitener = np.zeros((len(noise), len(kept)))
    whitener[kept] = found
    return Factor(kept, whitener)


def _column_squares(matrix: Floats, scales: Floats) -> Floats:
    return by_rows(lambda columns: columns**2 @ scales**2, matrix.T)
