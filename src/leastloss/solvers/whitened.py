"""A design in orthonormal coordinates, for solvers that minimise a loss of z·θ by iteration.

There a step's size means the same whatever the columns' units, offsets and correlations. The rows
are not rewritten: kernels run on X itself, and their small results are carried over to z.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.columns import column_sums
from leastloss.kernels.gram import gram
from leastloss.kernels.mahalanobis import squared_lengths
from leastloss.kernels.project import dot, project
from leastloss.rows.base import Block, Rows
from leastloss.solvers.covariance import Basis
from leastloss.solvers.factor import (
    WELL_CONDITIONED,
    Factor,
    condition,
    factor_root,
    factor_scatter,
)
from leastloss.solvers.linear import Problem
from leastloss.solvers.minimum_norm import centred_and_scaled, wide_svd
from leastloss.solvers.moments import moments
from leastloss.solvers.normal_equation import cholesky
from leastloss.solvers.qr import triangular_root

_GLIMPSE = 50_000  # rows


@dataclass(frozen=True)
class Whitened:
    rows: Rows
    basis: Basis
    origin: Floats
    lift: Floats  # z = [x − origin, 1] @ lift
    identified: bool  # whether the data alone decide the coefficients, so that they have errors

    @classmethod
    def of(cls, problem: Problem, penalised: bool = False) -> "Whitened":
        """Redundant columns are left out, unless a penalty is to share the fit among them."""
        factor, direct = _penalised(problem) if penalised else _unpenalised(problem)
        basis = Basis(problem.moments, factor, problem.has_intercept)
        identified = not (penalised or problem.is_wide)
        if direct:
            origin = problem.moments.origin[: problem.d]
            lift = np.vstack(
                [basis.terms[int(basis.has_intercept) :], basis.coordinates(origin[None])]
            )
            return cls(problem.rows, basis, origin, lift, identified)
        # Products of such columns lose too many digits, so each block is whitened first.
        k = basis.size
        rows = problem.rows.view(lambda block: replace(block, X=basis.coordinates(block.X)), k)
        return cls(rows, basis, np.zeros(k), np.eye(k + 1, k), identified)

    @property
    def size(self) -> int:
        return self.basis.size

    @property
    def slopes(self) -> Floats:
        """coef = slopes @ θ."""
        return self.basis.terms[int(self.basis.has_intercept) :]

    def intercept(self, theta: Floats) -> float:
        return float(self.basis.terms[0] @ theta) if self.basis.has_intercept else 0.0

    def coordinates(self, block: Block) -> Floats:
        return project(block.X, self.origin, self.lift[:-1], self.lift[-1])

    def fitted(self, block: Block, theta: Floats) -> Floats:
        """Z @ θ."""
        line = self.lift @ theta
        values = dot(block.X, self.origin, line[:-1])
        values += line[-1]
        return values

    def residuals(self, block: Block, theta: Floats) -> Floats:
        fitted = self.fitted(block, theta)
        return np.subtract(block.y[:, 0], fitted, out=fitted)

    def squared_lengths(self, block: Block) -> Floats:
        """|z|²: a row's leverage for each unit of its weight."""
        return squared_lengths(block.X, self.origin, self.lift)

    def sums(self, block: Block, values: Floats) -> Floats:
        """Z'W·values."""
        values = times_weights(block, values)
        return np.append(column_sums(block.X, values, self.origin)[0], values.sum()) @ self.lift

    def products(self, block: Block, curvature: Floats, Y: Floats | None = None) -> Floats:
        """Z'WC·[Z, Y], where C = diag(curvature) is not negative."""
        Y = np.empty((len(block), 0)) if Y is None else Y
        d, origin = len(self.origin), np.append(self.origin, np.zeros(Y.shape[1]))
        G = gram(block.X, Y, times_weights(block, curvature), origin)
        half = self.lift[:-1].T @ G[:d] + self.lift[-1, :, None] * G[-1]
        ZZ = half[:, :d] @ self.lift[:-1] + half[:, -1:] * self.lift[-1]
        return np.hstack([ZZ, half[:, d:-1]])

    def glimpse(self, function: Callable[[Block], Floats]) -> tuple[Floats, Floats]:
        """A value and the weight for evenly spaced rows, or for all where they are not many."""
        spaced = slice(None, None, 1 + self.basis.moments.count // _GLIMPSE)

        def of_block(block: Block) -> list[Floats]:
            few = block.counted().select(spaced)
            return [np.array([function(few), times_weights(few, np.ones(len(few)))])]

        values, weights = np.hstack(self.rows.reduce(of_block))
        return values, weights


def times_weights(block: Block, values: Floats) -> Floats:
    return values if block.weights is None else values * block.weights


def _unpenalised(problem: Problem) -> tuple[Factor, bool]:
    """A factor, and whether products of the raw columns are accurate enough."""
    if problem.is_wide:  # the principal directions, among which lies the fit of least norm
        block = problem.rows.gather()
        X, _, shrink = centred_and_scaled(problem, block, standardise=True)
        _, singular, V = wide_svd(problem, block, X, problem.rounding * shrink)
        return Factor(np.arange(len(singular)), shrink[:, None] * V / singular), False
    factor = cholesky(problem)
    if factor and condition(problem.xx, factor) <= WELL_CONDITIONED:
        return factor, True
    return factor_root(triangular_root(problem)[:, : problem.d], problem.rounding), False


def _penalised(problem: Problem) -> tuple[Factor, bool]:
    """Nearly orthonormal coordinates that keep every column that is not constant."""
    if problem.moments.scatter.ndim == 1:
        whole = moments(problem.rows)
        problem = replace(problem, moments=whole if problem.has_intercept else whole.about_zero())
    varies = problem.moments.squares[: problem.d] > problem.rounding**2
    scatter = problem.xx + np.diag(problem.xx.diagonal() * varies / WELL_CONDITIONED)
    return factor_scatter(scatter, problem.rounding), True
