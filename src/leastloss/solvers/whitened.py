"""A design in orthonormal coordinates, for solvers that minimise a loss of z·θ by iteration.

There a step's size means the same whatever the columns' units, offsets and correlations. Most rows
are not rewritten: kernels run on X itself, and their small results are carried over to z.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import TypeVar

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.kernels.columns import column_sums
from leastloss.kernels.gram import cross_products, gram
from leastloss.kernels.mahalanobis import squared_lengths
from leastloss.kernels.project import dot
from leastloss.kernels.sides import sides
from leastloss.rows.base import Block, Rows
from leastloss.rows.memory import MemoryRows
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
from leastloss.solvers.normal_equation import cholesky
from leastloss.solvers.qr import triangular_root
from leastloss.solvers.strips import LARGE, product

T = TypeVar("T")

_FEW_ROWS = 8  # for each coordinate: a sum of so few costs less than carrying it over to z


@dataclass(frozen=True)
class Whitened:
    rows: Rows
    basis: Basis
    origin: Floats
    lift: Floats  # z = [x − origin, 1] @ lift
    identified: bool  # whether the data alone decide the coefficients, so that they have errors
    is_rewritten: bool = False  # whether the rows are z itself

    @classmethod
    def of(cls, problem: Problem) -> "Whitened":
        """Without the redundant columns."""
        if problem.is_wide:
            return cls._by(problem, _row_space(problem, standardise=True), direct=False)
        factor = cholesky(problem)
        if factor and condition(problem.xx, factor) <= WELL_CONDITIONED:
            return cls._by(problem, factor, direct=True, identified=True)
        factor = factor_root(triangular_root(problem)[:, : problem.d], problem.rounding)
        return cls._by(problem, factor, direct=False, identified=True)

    @classmethod
    def for_ridge(cls, problem: Problem) -> "Whitened":
        """Of wide rows, only their own span is kept: the optimum lies in it."""
        if problem.is_wide:
            return cls._by(problem, _row_space(problem, standardise=False), direct=False)
        return cls.penalised(problem, np.ones(problem.d, bool))

    @classmethod
    def penalised(cls, problem: Problem, columns: Mask) -> "Whitened":
        """Nearly orthonormal, with each of these columns that varies: a penalty shares the fit."""
        used = np.flatnonzero(columns & varies(problem))
        # Each coordinate mixes in the earlier columns, and a smaller one would swamp its penalty.
        used = used[np.argsort(-problem.moments.squares[used], kind="stable")]
        if problem.is_wide:
            scatter = cross_products(problem.centred(problem.rows.gather())[:, used])
        else:
            scatter = problem.xx[np.ix_(used, used)]
        scatter += np.diag(scatter.diagonal() / WELL_CONDITIONED)
        factor = factor_scatter(scatter, problem.rounding[used])
        whitener = np.zeros((problem.d, factor.rank))
        whitener[used] = factor.whitener
        return cls._by(problem, Factor(used[factor.kept], whitener), direct=True)

    @classmethod
    def _by(
        cls, problem: Problem, factor: Factor, *, direct: bool, identified: bool = False
    ) -> "Whitened":
        """Unless `direct`, products of the columns lose digits, so each block is whitened first."""
        basis = Basis(problem.moments, factor, problem.has_intercept)
        origin = problem.moments.origin[: problem.d]
        lift = np.vstack([basis.terms[int(basis.has_intercept) :], basis.coordinates(origin[None])])
        design = cls(problem.rows, basis, origin, lift, identified)
        if direct:
            return design
        return design._with_rows(problem.rows.view(design._rewritten, basis.size))

    def gathered_if_few(self) -> "Whitened":
        """For many passes over few rows of many columns. Rows of no weight may be left out."""
        if self.basis.moments.count > _FEW_ROWS * self.size:
            return self
        every_row = self.rows.gather(lambda block: self._rewritten(block.counted()))
        return self._with_rows(MemoryRows.of(every_row))

    def turned(self, turn: Floats) -> "Whitened":
        """With z @ turn for z. Its θ must be turned back before it is read as coefficients."""
        return replace(self, lift=self.lift @ turn, is_rewritten=False)

    def _rewritten(self, block: Block) -> Block:
        return replace(block, X=self.coordinates(block))

    def _with_rows(self, of_z: Rows) -> "Whitened":
        origin, lift = np.zeros(self.size), np.eye(self.size + 1, self.size)
        return replace(self, rows=of_z, origin=origin, lift=lift, is_rewritten=True)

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
        if self.is_rewritten:
            return block.X
        Z = (block.X - self.origin) @ self.lift[:-1]
        return np.add(Z, self.lift[-1], out=Z)

    def residuals(self, block: Block, theta: Floats) -> Floats:
        if self.is_rewritten:
            return block.y[:, 0] - block.X @ theta
        line = self.lift @ theta
        fitted = dot(block.X, self.origin, line[:-1])
        fitted += line[-1]
        return np.subtract(block.y[:, 0], fitted, out=fitted)

    def squared_lengths(self, block: Block) -> Floats:
        """|z|²: a row's leverage for each unit of its weight."""
        return squared_lengths(block.X, self.origin, self.lift)

    def sums(self, block: Block, values: Floats) -> Floats:
        """Z'W·values."""
        values = times_weights(block, values)
        if self.is_rewritten:
            return values @ block.X
        return np.append(column_sums(block.X, values, self.origin)[0], values.sum()) @ self.lift

    def sides(
        self, block: Block, theta: Floats, band: tuple[float, float], widths: Floats | None = None
    ) -> tuple[Floats, Ints]:
        """Σ w·[z, 1, r] of the rows below a band of residuals and of those above, and the rest."""
        line = self.lift @ theta
        sums, within = sides(block.X, block.y, block.weights, self.origin, line, band, widths)
        return np.concatenate([sums[:, :-1] @ self.lift, sums[:, -2:]], axis=1), within

    def products(self, block: Block, weights: Floats | None, Y: Floats | None = None) -> Floats:
        """Z'·diag(weights)·[Z, Y], but still in the columns of X: add these up, then `lifted`."""
        Y = np.empty((len(block), 0)) if Y is None else Y
        return gram(block.X, Y, weights, np.concatenate([self.origin, np.zeros(Y.shape[1])]))

    def lifted(self, products: Floats) -> Floats:
        d, lift = len(self.origin), self.lift
        if self.is_rewritten:
            return products[:d, :-1]
        half = times(lift[:-1].T, products[:d]) + lift[-1, :, None] * products[-1]
        ZZ = times(half[:, :d], lift[:-1]) + half[:, -1:] * lift[-1]
        return np.concatenate([ZZ, half[:, d:-1]], axis=1)

    def reduce(self, function: Callable[[Block], T], merge: Callable[[T, T], T] = add) -> T:
        """As `Rows.reduce`, in pieces: a number for each row of a narrow block takes much room."""
        return self.rows.reduce(lambda block: reduce(merge, map(function, block.pieces(2))), merge)

    def glimpse(self, function: Callable[[Block], Floats], most: int) -> Floats:
        """A value for about this many evenly spaced rows, or for all where they are fewer."""
        spaced = slice(None, None, 1 + self.basis.moments.count // most)
        return np.concatenate(self.rows.reduce(lambda b: [function(b.counted().select(spaced))]))


def varies(problem: Problem) -> Mask:
    """Whether each column does, by more than its rounding."""
    return problem.moments.squares[: problem.d] > problem.rounding**2


def times(A: Floats, B: Floats | float) -> Floats:
    """A @ B, on all the threads if it is large. A number stands for that times the identity."""
    return product(A, B) if isinstance(B, np.ndarray) and len(A) >= LARGE else np.dot(A, B)


def times_weights(block: Block, values: Floats) -> Floats:
    return values if block.weights is None else values * block.weights


def _row_space(problem: Problem, standardise: bool) -> Factor:
    """The principal directions of wide rows, among which lies the fit of least norm."""
    block = problem.rows.gather()
    X, _, shrink = centred_and_scaled(problem, block, standardise)
    _, singular, V = wide_svd(problem, block, X, problem.rounding * shrink)
    return Factor(np.arange(len(singular)), shrink[:, None] * V / singular)
