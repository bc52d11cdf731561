"""The uncertainty of a linear fit, held in coordinates where the design is orthonormal.

There the bread of every sandwich estimator is the identity, so only the meat is needed, and
nothing cancels when a column lies far from zero.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from leastloss.arrays import Floats, Mask
from leastloss.kernels.project import project
from leastloss.solvers.factor import Factor
from leastloss.solvers.moments import Moments
from leastloss.solvers.strips import by_rows


@dataclass(frozen=True)
class Basis:
    """Coordinates z of a row such that Σ w zz' = I: a constant, then the whitened columns."""

    moments: Moments
    factor: Factor
    has_intercept: bool

    @property
    def size(self) -> int:
        return self.has_intercept + self.factor.rank

    def coordinates(self, X: Floats) -> Floats:
        return project(X, self.moments.origin[: X.shape[1]], self._slopes, self._at_origin)

    @cached_property
    def terms(self) -> Floats:
        """Each coefficient, the intercept first, as a combination of the coordinates' ones."""
        whitener = self.factor.whitener
        if not self.has_intercept:
            return whitener
        terms = np.zeros((len(whitener) + 1, self.size), order="F")
        terms[1:, 1:], terms[0] = whitener, self._at_origin
        terms[0, 1:] -= self.moments.origin[: len(whitener)] @ whitener
        return terms

    @property
    def _slopes(self) -> Floats:
        return self.terms[int(self.has_intercept) :]

    @cached_property
    def _at_origin(self) -> Floats:
        whitener = self.factor.whitener
        z = -self.moments.offset[: len(whitener)] @ whitener
        return np.concatenate([[self.moments.weight**-0.5], z]) if self.has_intercept else z


@dataclass(frozen=True)
class Covariance:
    """Of the coefficients for one target."""

    kind: str
    basis: Basis
    meat: Floats | float  # a number stands for that multiple of the identity
    df: int  # of Student's t
    unmeasured: Mask | None = None  # terms whose error the residuals cannot show

    def variance(self, Z: Floats) -> Floats:
        """Of the fitted value at each row of coordinates. NaN where it comes out negative."""
        variance = np.einsum("ij,ij->i", np.dot(Z, self.meat), Z)
        return np.where(variance >= 0, variance, np.nan)

    def standard_errors(self) -> Floats:
        """The intercept's first. NaN where there is none."""

        def of_terms(terms: Floats) -> Floats:
            unit = np.abs(terms).max(axis=1, initial=np.finfo(float).tiny)  # squares may overflow
            return unit * np.sqrt(self.variance(terms / unit[:, None]))

        errors = by_rows(of_terms, self.basis.terms)
        errors[self.basis.has_intercept + self.basis.factor.redundant] = np.nan
        return errors if self.unmeasured is None else np.where(self.unmeasured, np.nan, errors)

    def wald(self, coef: Floats) -> float:
        """The F statistic for all slopes being zero. NaN where the covariance is singular."""
        factor, first = self.basis.factor, int(self.basis.has_intercept)
        meat = np.dot(np.eye(self.basis.size), self.meat)[first:, first:]
        if not factor.rank or not np.isfinite(meat).all():
            return np.nan
        spread, axes = np.linalg.eigh(meat)
        if spread[0] <= 1e-12 * spread[-1]:
            return np.nan
        theta = solve_triangular(factor.whitener[factor.kept], coef[factor.kept])
        return float(((theta @ axes) ** 2 / spread).mean())
