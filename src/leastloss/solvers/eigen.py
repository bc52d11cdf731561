"""A symmetric matrix as QTQ' for a tridiagonal T, and its eigenvectors from those of T.

LAPACK's own driver takes every eigenvector back through Q. Here only the wanted ones go, and the
threads share them.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from leastloss.arrays import Floats
from leastloss.kernels.lapack import lapack
from leastloss.solvers.strips import each_strip

_SMALL = 150
_PANEL = 16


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

    def eigenpairs(self) -> tuple[Floats, Floats]:
        """Of T, ascending."""
        n = len(self.diagonal)
        values, beside, vectors = self.diagonal.copy(), self.beside.copy(), np.empty((n, n)).T
        work, places = np.empty(n * n + 4 * n + 1), np.empty(5 * n + 3, np.int32)
        if lapack("dstedc", "I", n, values, beside, vectors, work, len(work), places, len(places)):
            raise np.linalg.LinAlgError("Eigenvalues did not converge")
        return values, vectors

    def extremes(self) -> tuple[float, float]:
        """S's least and greatest eigenvalues."""
        n, T = len(self.diagonal), (self.diagonal, self.beside[:-1])
        least, most = (eigvalsh_tridiagonal(*T, "i", (i, i), False)[0] for i in (0, n - 1))
        return least * self.unit, most * self.unit

    def basis(self) -> Floats:
        """Q', in C order."""
        n = len(self.diagonal)
        Q = np.eye(n).T

        def turn(strip: slice) -> None:
            self._reflect(Q[:, strip], strip.stop)  # later reflections meet only zeros

        each_strip(turn, n)
        return Q.T

    def turned(self, vectors: Floats) -> Floats:
        """Q @ vectors."""
        out = np.array(vectors, order="F")
        each_strip(lambda strip: self._reflect(out[:, strip], len(out)), out.shape[1])
        return out

    def _reflect(self, part: Floats, end: int) -> None:
        """By the reflections that begin above row `end`."""
        if len(part) > 1:
            work, below = np.empty(64 * (part.shape[1] + 65)), part[1:]
            reflections = end - 1, self._reflections[1:], self._factors
            lapack("dormqr", "L", "N", *below.shape, *reflections, below, work, len(work))


def eigenpairs(S: Floats, count: Callable[[Floats], int] = len) -> tuple[Floats, Floats]:
    """The largest values, descending, and their vectors. `count` is shown all the values."""
    form = Tridiagonal(S) if len(S) > _SMALL else None
    values, vectors = form.eigenpairs() if form else np.linalg.eigh(S)
    values = values[::-1] * (form.unit if form else 1)
    vectors = vectors[:, ::-1][:, : count(values)]
    return values[: vectors.shape[1]], form.turned(vectors) if form else vectors
