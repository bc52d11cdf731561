"""The coordinates in which linear classifiers are fitted: X less a typical row, and a constant.

Newton's method and Cholesky's rounding do not depend on the columns' scales, so nothing more is
done to columns that are not nearly collinear, and a step costs no change of basis. Others are
whitened, or under a penalty turned to their principal axes, which leaves the penalty as it was.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any, ClassVar, cast

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.columns import column_sums
from leastloss.kernels.gram import gram
from leastloss.kernels.mahalanobis import squared_lengths
from leastloss.kernels.project import dot, project
from leastloss.kernels.tiles import NO_TARGETS
from leastloss.rows.base import Block, Rows
from leastloss.rows.kept import KeptRows
from leastloss.rows.memory import MemoryRows
from leastloss.rows.sparse import less
from leastloss.solvers.curvature import cholesky
from leastloss.solvers.factor import condition, factor_scatter
from leastloss.solvers.linear import Problem
from leastloss.solvers.minimum_norm import resolved_svd, wide_svd
from leastloss.solvers.moments import Moments, column_moments, moments
from leastloss.solvers.qr import triangular_root
from leastloss.solvers.strips import gram_of_slabs
from leastloss.solvers.triangles import inverted
from leastloss.solvers.whitened import Whitened, varies

MOST_DENSE = 2000
"""With more columns than this, only the diagonal of a Hessian is used."""

PLAIN_STEPS = 300
"""How long to go without a Hessian that is dear but could be had."""

_NEWTON_COPES = 1e10  # a condition number at which a step still has a few right digits
_PRODUCTS_COPE = 1e7  # ΣX² / penalty, up to which XX' leaves eight
_PROMPT_SVD = 2e9  # rows² × columns


@dataclass(frozen=True)
class Centred:
    """z = [x − origin, 1][free]. Parameters θ have a row for each linear function of z."""

    rows: Rows
    moments: Moments  # of these rows
    free: Ints
    ridge: Floats  # a penalty is a multiple of Σ ridge·θ²
    has_intercept: bool
    turn: tuple[Floats, list[Floats]] | None = None  # o and T's factors, if x = (user's − o)·T
    is_sparse: ClassVar = False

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
        varying = np.flatnonzero(varies(problem))
        units = np.sqrt(about.squares[:d] / about.weight) if standardise else np.ones(d)
        if not len(varying):
            return cls._as_given(problem, varying, units)
        shrink, is_few = np.zeros(d), problem.is_wide and about.count**2 * d <= _PROMPT_SVD
        shrink[varying] = 1 / units[varying]
        is_firm = about.squares[:d] @ shrink**2 <= _PRODUCTS_COPE * least
        if is_few and is_firm and about.scatter.ndim == 1:
            return cls._spanned(problem, shrink)
        if is_few and not is_firm:
            block = problem.rows.gather()
            root, svd = problem.centred(block), partial(wide_svd, problem, block)
        elif about.scatter.ndim == 1 or _is_conditioned(problem, varying, least * units**2):
            return cls._as_given(problem, varying, units)
        else:
            root, svd = triangular_root(problem)[:d], partial(resolved_svd)
        axes = svd(root[:, :d] * shrink, problem.rounding * shrink)[2]
        return cls._turned(problem, shrink[:, None] * axes)

    @classmethod
    def plain(cls, rows: Rows, has_intercept: bool) -> "Centred":
        """For a penalty, at the least cost: with no look at how the columns are correlated."""
        problem = Problem.given(rows, column_moments(rows), has_intercept)
        return cls._as_given(problem, np.flatnonzero(varies(problem)), np.ones(problem.d))

    @classmethod
    def _as_given(cls, problem: Problem, kept: Ints, units: Floats) -> "Centred":
        free = np.append(kept, problem.d) if problem.has_intercept else kept
        ridge = np.append(units**2, 0)[free]
        rows, about, has_intercept = problem.rows, problem.moments, problem.has_intercept
        if about.scatter.ndim == 2:
            return cls(
                KeptRows(rows) if rows.is_sparse else rows, about, free, ridge, has_intercept
            )
        if rows.is_sparse and (whole := rows.whole()):
            shifted = MemoryRows.of(replace(whole, X=less(whole.X, about.origin[: problem.d])))
            return _Sparse(shifted.as_stored(), about, free, ridge, has_intercept)
        # The nearer the origin is to the mean, the less a diagonal Hessian leaves out.
        about = replace(about, origin=about.mean, offset=about.origin - about.mean + about.offset)
        return cls(rows, about, free, ridge, has_intercept)

    @classmethod
    def _turned(cls, problem: Problem, matrix: Floats) -> "Centred":
        # About the mean, or the directions left out would not be zero but constant.
        origin, k = problem.moments.mean[: problem.d], matrix.shape[1]
        rows = problem.rows.view(lambda b: replace(b, X=project(b.X, origin, matrix)), k)
        rows = MemoryRows.of(rows.gather()) if problem.is_wide else rows
        return cls._of_turned(rows, problem, [matrix])

    @classmethod
    def _spanned(cls, problem: Problem, shrink: Floats) -> "Centred":
        """A penalised fit is a combination of the rows X. With XX' = R'R, X·X'R⁻¹ is R'."""
        block = problem.rows.take(np.arange(problem.rows.n_rows)).counted()
        X = block.X - problem.moments.mean[: problem.d]
        X *= shrink
        products = gram_of_slabs(lambda columns: X[:, columns].T, *X.T.shape)
        R = np.triu(cholesky(products))
        X *= shrink
        turned = R.T.copy()
        turned[products.diagonal() == 0] = 0  # a row of zeros was given a huge pivot
        rows = MemoryRows.of(replace(block, X=turned))
        return cls._of_turned(rows, problem, [X.T, inverted(R)])

    @classmethod
    def _of_turned(cls, rows: Rows, problem: Problem, factors: list[Floats]) -> "Centred":
        k = rows.n_columns
        turned = cls._as_given(survey(rows, problem.has_intercept), np.arange(k), np.ones(k))
        return replace(turned, turn=(problem.moments.mean[: problem.d], factors))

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
            return np.flatnonzero(~self.turn[1][0].any(axis=1))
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
            coef = reduce(np.inner, self.turn[1][::-1], coef)
            intercept = intercept - coef @ self.turn[0]
        return coef, intercept

    def parameters(self, coef: Floats, intercept: Floats) -> Floats:
        """The inverse of `coefficients`, under a penalty on raw columns."""
        if self.turn:
            coef, intercept = reduce(np.dot, self.turn[1], coef), intercept + coef @ self.turn[0]
        level = np.asarray(intercept + coef @ self.origin)
        return np.concatenate([coef, level[..., None]], axis=-1)[..., self.free]

    def coordinates(self, block: Block) -> Floats:
        Z = np.empty((len(block), self.rows.n_columns + 1))
        self.shifted(block, out=Z[:, :-1])
        Z[:, -1] = 1
        return Z if self.size == Z.shape[1] else Z.take(self.free, axis=1)

    def shifted(self, block: Block, out: Floats) -> Floats:
        """X − origin."""
        return np.subtract(block.X, self.origin, out=out)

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
            sums = column_sums(block.X, factors, self.origin)[0]
            return np.append(sums, factors.sum())[self.free]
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


class _Sparse(Centred):
    """Its blocks stay sparse, with the origin already taken from them. It has no whole Hessian."""

    is_sparse = True

    def shifted(self, block: Block, out: Floats) -> Floats:
        out[:] = cast(Any, block.X).toarray()
        return out

    def values(self, theta: Floats) -> Callable[[Block], Floats]:
        line = self.widened(theta)
        slopes = np.ascontiguousarray(line[..., :-1].T)
        return lambda block: np.add((block.X @ slopes).T, line[..., -1:], order="C")

    def sums(self, block: Block, factors: Floats) -> Floats:
        parts = (block.X.T @ factors.T).T, factors.sum(axis=-1, keepdims=True)
        return np.concatenate(parts, axis=-1).take(self.free, axis=-1)

    def products(self, X: Any, curvature: Floats | None) -> Floats:
        assert curvature is not None
        return np.append(X.power(2).T @ curvature, curvature.sum())


def survey(rows: Rows, has_intercept: bool) -> Problem:
    """The first pass, with as much of the scatter as a penalised fit will use."""
    is_narrow = rows.n_columns < min(MOST_DENSE, 1.3 * rows.n_rows + 64)
    found = moments(rows) if is_narrow else column_moments(rows)
    return Problem.given(rows, found, has_intercept)


def is_very_sparse(rows: Rows) -> bool:
    """Whether a Hessian would cost dozens of passes over the stored numbers."""
    whole: Any = rows.whole() if rows.is_sparse else None
    return whole is not None and rows.n_columns**2 > 1500 * (whole.X.nnz / len(whole) + 10)


def _is_conditioned(problem: Problem, columns: Ints, ridge: Floats) -> bool:
    scatter = problem.xx[np.ix_(columns, columns)] + np.diag(ridge[columns])
    if (ridge[columns] * _NEWTON_COPES >= len(columns) * scatter.diagonal()).all():
        return True
    factor = factor_scatter(scatter, np.zeros(len(columns)))
    return factor.rank == len(columns) and condition(scatter, factor) <= _NEWTON_COPES
