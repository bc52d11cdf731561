"""The least-squares problem that several solvers share, and the record that they return.

minimise  Σ wᵢ (yᵢ − intercept − xᵢ·coef)² + penalty·|coef|²,  for each column of y.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.rows.base import Block, Rows
from leastloss.solvers.factor import Factor
from leastloss.solvers.moments import Moments, column_moments, moments

MOST_UNKNOWNS = 20_000
"""The limit on the lesser of rows and columns: a square matrix of this size takes 3.2 GB."""


@dataclass(frozen=True)
class LinearFit:
    coef: Floats  # (columns, targets)
    moments: Moments  # about the means, or about zero where there is no intercept
    has_intercept: bool
    intercept: Floats
    rss: Floats  # Σ w r², for each target
    rank: int  # not counting the intercept
    factor: Factor | None  # of the penalised scatter; there is none for more columns than rows
    solver: str
    losses: Floats | None = None  # of an iterative solver, at the start and after each step
    converged: bool = True

    def residuals(self, block: Block) -> Floats:
        return residuals(block, self.moments, self.coef)


@dataclass(frozen=True)
class Problem:
    rows: Rows
    moments: Moments
    has_intercept: bool
    penalty: float = 0.0
    duals: dict[bool, Any] = field(default_factory=dict)  # wide rows' products, for any penalty

    @classmethod
    def of(cls, rows: Rows, has_intercept: bool) -> "Problem":
        """Make the one pass over the rows that most problems need."""
        if min(rows.n_rows, rows.n_columns) > MOST_UNKNOWNS:
            raise InputError(
                f"X has {rows.n_rows:,} rows and {rows.n_columns:,} columns. "
                f"One of the two must be at most {MOST_UNKNOWNS:,}."
            )
        wide = rows.n_columns > rows.n_rows - has_intercept
        return cls.given(rows, column_moments(rows) if wide else moments(rows), has_intercept)

    @classmethod
    def given(cls, rows: Rows, found: Moments, has_intercept: bool) -> "Problem":
        """From the rows' moments about their means."""
        return cls(rows, found if has_intercept else found.about_zero(), has_intercept)

    @property
    def d(self) -> int:
        return self.rows.n_columns

    @property
    def is_wide(self) -> bool:
        return self.d > self.moments.count - self.has_intercept

    @cached_property
    def xx(self) -> Floats:
        return with_diagonal(self.moments.scatter[: self.d, : self.d], self.penalty)

    @property
    def xy(self) -> Floats:
        return self.moments.scatter[: self.d, self.d :]

    @property
    def yy(self) -> Floats:
        return self.moments.squares[self.d :]

    @cached_property
    def rounding(self) -> Floats:
        return self.moments.rounding[: self.d]

    def centred(self, block: Block) -> Floats:
        """The rows √w·[X − mean, y − mean]."""
        rows = np.concatenate([block.X, block.y], axis=1)
        rows -= self.moments.origin
        rows -= self.moments.offset
        return block.weighted(rows)

    def centred_targets(self, block: Block) -> Floats:
        about, d = self.moments, self.d
        return block.weighted(block.y - about.origin[d:] - about.offset[d:])

    def squares_of(self, values: Callable[[Block], Floats]) -> Floats:
        """Σ w·values² down each column. The blocks may be sparse."""
        counted = self.rows.as_stored().view(Block.counted)
        return counted.reduce(lambda block: weighted_squares(block, values(block)))

    def intercept(self, coef: Floats) -> Floats:
        mean = self.moments.mean
        return mean[self.d :] - mean[: self.d] @ coef

    def fit(self, coef: Floats, factor: Factor, solver: str) -> LinearFit:
        intercept, rss = self.intercept(coef), self._rss(coef)
        return LinearFit(
            coef, self.moments, self.has_intercept, intercept, rss, factor.rank, factor, solver
        )

    def _rss(self, coef: Floats) -> Floats:
        """From the scatter, unless the fit is so close that this would cancel six digits."""
        scatter = self.moments.scatter[: self.d, : self.d]
        rss = self.yy - (coef * (2 * self.xy - scatter @ coef)).sum(axis=0)
        if (rss >= 1e-6 * (self.yy + (scatter.diagonal() * coef.T * coef.T).sum(axis=1))).all():
            return rss
        about = self.moments
        return self.squares_of(lambda block: residuals(block, about, coef))


def with_diagonal(S: Floats, penalty: float) -> Floats:
    """S + penalty·I."""
    if penalty:
        S = S.copy()
        S.flat[:: len(S) + 1] += penalty
    return S


def centred_product(block: Block, about: Moments, matrix: Floats) -> Floats:
    """(X − mean) @ matrix."""
    d = len(matrix)
    return block.times(matrix, about.origin[:d], -about.offset[:d] @ matrix)


def residuals(block: Block, about: Moments, coef: Floats) -> Floats:
    """Of the plane with these slopes that passes through the means."""
    d = len(coef)
    result = block.y - about.origin[d:]
    result -= block.times(coef, about.origin[:d])
    result -= about.offset[d:] - about.offset[:d] @ coef
    return result


def weighted_squares(block: Block, values: Floats) -> Floats:
    weighted = block.weighted(values)
    return np.einsum("ij,ij->j", weighted, weighted)
