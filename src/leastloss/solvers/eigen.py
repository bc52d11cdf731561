"""A symmetric matrix as QTQ' for a tridiagonal T, and its eigenvectors from those of T.

LAPACK's own driver takes every eigenvector back through Q. Here only the wanted ones go, and the
threads share them.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal
from scipy.linalg.lapack import dpttrf, dpttrs, dsyevd

from leastloss.arrays import Floats
from leastloss.kernels.lapack import lapack
from leastloss.solvers.strips import each_strip

_SMALL = 150  # up to this size, LAPACK's driver is the quicker
_PANEL = 16  # columns that are reduced at a time
_MOST_REFLECTED = 64  # LAPACK applies up to so many reflections at a time
_FAILED = "Eigenvalues did not converge"


class Tridiagonal:
    """S = unit·QTQ'. The unit keeps the squares of T's entries within range."""

    def __init__(self, S: Floats) -> None:
        n = len(S)
        self.unit = np.abs(S.diagonal()).max() or 1.0
        self._reflections = np.divide(S, self.unit, order="C").T
        self.diagonal, self.beside, self._factors = np.zeros((3, n))
        work = np.empty(_PANEL * n)
        parts = self._reflections, self.diagonal, self.beside, self._factors
        lapack("dsytrd", "L", n, *parts, work, len(work))
        # `dormqr` may write each reflection's leading 1 here and then put back what it found,
        # while other threads are reading. With the 1 already in place, that changes nothing.
        np.fill_diagonal(self._reflections[1:], 1)

    def eigenpairs(self) -> tuple[Floats, Floats]:
        """Of T, ascending."""
        n = len(self.diagonal)
        values, beside, vectors = self.diagonal.copy(), self.beside.copy(), np.empty((n, n)).T
        work, places = np.empty(n * n + 4 * n + 1), np.empty(5 * n + 3, np.int32)
        if lapack("dstedc", "I", n, values, beside, vectors, work, len(work), places, len(places)):
            raise np.linalg.LinAlgError(_FAILED)
        return values, vectors

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """S's least and greatest eigenvalues."""
        n, T = len(self.diagonal), (self.diagonal, self.beside[:-1])
        least, most = (eigvalsh_tridiagonal(*T, "i", (i, i), False)[0] for i in (0, n - 1))
        return least * self.unit, most * self.unit

    def factor(self, shift: float) -> tuple[Floats, Floats]:
        """The diagonal of D, and what lies below that of L, for LDL' = T + shift / unit."""
        return dpttrf(self.diagonal + shift / self.unit, self.beside[:-1])[:2]

    def solve(self, shift: float, b: Floats) -> Floats:
        """(S + shift)⁻¹b, if that is positive definite."""
        return self.turned(dpttrs(*self.factor(shift), self.turned(b, "T"))[0]) / self.unit

    def basis(self) -> Floats:
        """Q', in C order."""
        n = len(self.diagonal)
        Q = np.eye(n).T

        def turn(strip: slice) -> None:
            self._reflect(Q[:, strip], strip.stop)  # later reflections meet only zeros

        each_strip(turn, n)
        return Q.T

    def turned(self, vectors: Floats, way: str = "N") -> Floats:
        """Q @ vectors, or Q' @ vectors if the way is "T"."""
        out = np.array(vectors, order="F")
        each_strip(lambda strip: self._reflect(out[:, strip], len(out), way), out.shape[1])
        return out

    def _reflect(self, part: Floats, end: int, way: str = "N") -> None:
        """By the reflections that begin above row `end`."""
        if len(part) > 1:
            below = part[1:]
            work = np.empty(_MOST_REFLECTED * (part.shape[1] + _MOST_REFLECTED + 1))
            reflections = end - 1, self._reflections[1:], self._factors
            lapack("dormqr", "L", way, *below.shape, *reflections, below, work, len(work))


def eigenpairs(S: Floats, count: Callable[[Floats], int] = len) -> tuple[Floats, Floats]:
    """The largest values, descending, and their vectors. `count` is shown all the values."""
    if len(S) <= _SMALL:
        values, vectors, failed = dsyevd(S)
        if failed:
            raise np.linalg.LinAlgError(_FAILED)
        wanted = count(values[::-1])
        return values[::-1][:wanted], vectors[:, ::-1][:, :wanted]
    form = Tridiagonal(S)
    values, vectors = form.eigenpairs()
    values = values[::-1] * form.unit
    wanted = count(values)
    return values[:wanted], form.turned(vectors[:, ::-1][:, :wanted])
