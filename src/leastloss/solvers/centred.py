"""The coordinates in which linear classifiers are fitted: X less a typical row, and a constant.

Newton's method and Cholesky's rounding do not depend on the columns' scales, so nothing more is
done to columns that are not nearly collinear, and a step costs no change of basis. Others are
whitened, or under a penalty turned to their principal axes, which leaves the penalty as it was.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.columns import column_sums
from leastloss.kernels.gram import gram
from leastloss.kernels.mahalanobis import squared_lengths
from leastloss.kernels.project import dot, project
from leastloss.kernels.tiles import NO_TARGETS
from leastloss.rows.base import Block, Rows
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.factor import condition, factor_scatter
from leastloss.solvers.linear import Problem
from leastloss.solvers.minimum_norm import resolved_svd, wide_svd
from leastloss.solvers.moments import Moments, column_moments, moments
from leastloss.solvers.qr import triangular_root
from leastloss.solvers.whitened import Whitened

MOST_DENSE = 2000
"""With more columns than this, only the diagonal of a Hessian is used."""

_NEWTON_COPES = 1e10  # a condition number at which a step still has a few right digits
_PROMPT_SVD = 2e9  # rows² × columns


@dataclass(frozen=True)
class Centred:
    """z = [x − origin, 1][free]. Parameters θ have a row for each linear function of z."""

    rows: Rows
    moments: Moments  # of these rows
    free: Ints
    ridge: Floats  # a penalty is a multiple of Σ ridge·θ²
    has_intercept: bool
    turn: tuple[Floats, Floats] | None = None  # (o, T) if these rows are (the user's − o) @ T

    @classmethod
    def unpenalised(cls, problem: Problem) -> "Centred":
        """Without the redundant columns."""
        whitened = Whitened.of(problem)
        factor = whitened.basis.factor
        if whitened.rows is problem.rows:
            return cls._as_given(problem, factor.kept, np.ones(problem.d))
        return cls._turned(problem, factor.whitener)

    @classmethod
    def penalised(cls, problem: Problem, least: float, standardise: bool = False) -> "Centred":
        """For penalties from `least` up, on the coefficients of raw or of standardised columns."""
        about, d = problem.moments, problem.d
        varying = np.flatnonzero(about.squares[:d] > problem.rounding**2)
        units = np.sqrt(about.squares[:d] / about.weight) if standardise else np.ones(d)
        if problem.is_wide and about.count**2 * d <= _PROMPT_SVD:
            block = problem.rows.gather()
            root, svd = problem.centred(block), partial(wide_svd, problem, block)
        elif about.scatter.ndim == 1 or _is_conditioned(problem, varying, least * units**2):
            return cls._as_given(problem, varying, units)
        else:
            root, svd = triangular_root(problem)[:d], partial(resolved_svd)
        if not len(varying):
            return cls._as_given(problem, varying, units)
        shrink = np.zeros(d)
        shrink[varying] = 1 / units[varying]
        axes = svd(root[:, :d] * shrink, problem.rounding * shrink)[2]
        return cls._turned(problem, shrink[:, None] * axes)

    @classmethod
    def _as_given(cls, problem: Problem, kept: Ints, units: Floats) -> "Centred":
        free = np.append(kept, problem.d) if problem.has_intercept else kept
        ridge = np.append(units**2, 0)[free]
        return cls(problem.rows, problem.moments, free, ridge, problem.has_intercept)

    @classmethod
    def _turned(cls, problem: Problem, matrix: Floats) -> "Centred":
        # About the mean, or the directions left out would not be zero but constant.
        origin, k = problem.moments.mean[: problem.d], matrix.shape[1]
        rows = problem.rows.view(lambda b: replace(b, X=project(b.X, origin, matrix)), k)
        rows = MemoryRows.of(rows.gather()) if problem.is_wide else rows
        turned = cls._as_given(survey(rows, problem.has_intercept), np.arange(k), np.ones(k))
        return replace(turned, turn=(origin, matrix))

    @property
    def size(self) -> int:
        return len(self.free)

    @property
    def is_dense(self) -> bool:
        return self.size <= MOST_DENSE and self.moments.scatter.ndim == 2

    @property
    def redundant(self) -> Ints:
        """The user's columns that are left out."""
        if self.turn:
            return np.flatnonzero(~self.turn[1].any(axis=1))
        return np.flatnonzero(self.widened(np.ones(self.size))[:-1] == 0)

    @cached_property
    def origin(self) -> Floats:
        return self.moments.origin[: self.rows.n_columns]

    @cached_property
    def scatter(self) -> Floats:
        """What `products` would sum to, for a curvature of 1."""
        about, d = self.moments, self.rows.n_columns
        mean = np.append(about.offset[:d], 1)
        if not self.is_dense:
            return (np.append(about.squares[:d], 0) + about.weight * mean**2)[self.free]
        scatter = about.weight * np.outer(mean, mean)
        scatter[:d, :d] += about.scatter[:d, :d]
        return self.narrowed(scatter)

    @cached_property
    def mean_squares(self) -> Floats:
        """Of each coordinate."""
        return (self.scatter.diagonal() if self.is_dense else self.scatter) / self.moments.weight

    def coefficients(self, theta: Floats) -> tuple[Floats, Floats]:
        """Of the user's columns, and the intercepts."""
        line = self.widened(theta)
        coef = line[..., :-1]
        intercept = line[..., -1] - coef @ self.origin
        if self.turn:
            coef = coef @ self.turn[1].T
            intercept = intercept - coef @ self.turn[0]
        return coef, intercept

    def parameters(self, coef: Floats, intercept: Floats) -> Floats:
        """The inverse of `coefficients`, under a penalty on raw columns."""
        if self.turn:
            coef, intercept = coef @ self.turn[1], intercept + coef @ self.turn[0]
        level = np.asarray(intercept + coef @ self.origin)
        return np.concatenate([coef, level[..., None]], axis=-1)[..., self.free]

    def coordinates(self, block: Block) -> Floats:
        return np.column_stack([block.X - self.origin, np.ones(len(block))]).take(self.free, axis=1)

    def values(self, theta: Floats) -> Callable[[Block], Floats]:
        """The block function θ @ Z'."""
        line = self.widened(theta)
        slopes, levels = np.ascontiguousarray(line[..., :-1].T), line[..., -1:]

        def of_block(block: Block) -> Floats:
            if theta.ndim == 1:
                found = dot(block.X, self.origin, slopes)
            else:
                found = np.ascontiguousarray(project(block.X, self.origin, slopes).T)
            found += levels
            return found

        return of_block

    def sums(self, block: Block, factors: Floats) -> Floats:
        """factors @ Z."""
        if factors.ndim == 1:
            return np.append(column_sums(block.X, factors, self.origin)[0], factors.sum())[
                self.free
            ]
        sums = factors @ (block.X - self.origin)
        return np.column_stack([sums, factors.sum(axis=1)])[:, self.free]

    def products(self, X: Floats, curvature: Floats | None) -> Floats:
        """Z'·diag(curvature)·Z, or its diagonal, to be added up and then `narrowed`."""
        if not self.is_dense:
            total = len(X) if curvature is None else curvature.sum()
            return np.append(column_sums(X, curvature, self.origin)[1], total)
        return gram(X, NO_TARGETS, curvature, self.origin)

    def narrowed(self, products: Floats) -> Floats:
        if self.size == len(products):
            return products
        some = products[self.free]
        return some if some.ndim == 1 else some.take(self.free, axis=1)

    def squared_lengths(self, matrix: Floats) -> Callable[[Block], Floats]:
        """The block function |z @ matrix|²."""
        lift = self.widened(matrix.T).T
        return lambda block: squared_lengths(block.X, self.origin, lift)

    def widened(self, theta: Floats) -> Floats:
        """θ as factors of all of [x − origin, 1]."""
        line = np.zeros((*theta.shape[:-1], self.rows.n_columns + 1))
        line[..., self.free] = theta
        return line


def survey(rows: Rows, has_intercept: bool) -> Problem:
    """The first pass, with as much of the scatter as a penalised fit will use."""
    found = moments(rows) if rows.n_columns < MOST_DENSE else column_moments(rows)
    return Problem(rows, found if has_intercept else found.about_zero(), has_intercept)


def _is_conditioned(problem: Problem, columns: Ints, ridge: Floats) -> bool:
    scatter = problem.xx[np.ix_(columns, columns)] + np.diag(ridge[columns])
    if (ridge[columns] * _NEWTON_COPES >= len(columns) * scatter.diagonal()).all():
        return True
    factor = factor_scatter(scatter, np.zeros(len(columns)))
    return factor.rank == len(columns) and condition(scatter, factor) <= _NEWTON_COPES
