"""The largest eigenvalues of a positive semidefinite matrix that is known only by its products.

Block Lanczos from a random start: multiply the newest block of the basis by the matrix, add what is
new in the product to the basis, and solve the small problem within the basis. It uses the products
that a randomized SVD's power steps would, but keeps them all, and it stops on the residuals.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import qr
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from leastloss.arrays import Floats

_SPARE = 6  # vectors in a block beyond those wanted: they widen the gap that sets the pace
_MOST_RESTARTS = 300
_TIGHT, _LOOSE = 1e-11, 1e-3  # ARPACK's tolerances: for the answer, and for the look at the rest
_APART = 1e-6  # the least relative gap between distinct values


def block_width(count: int) -> int:
    return count + _SPARE


def largest_eigenpairs(
    times: Callable[[Floats], Floats], size: int, count: int, steps: int, epsilon: float, seed: int
) -> tuple[Floats, Floats] | None:
    """Values, descending, and vectors as columns; or None if `steps` products are too few.

    `epsilon` is the relative rounding of `times`.
    """
    width = block_width(count)
    steps = min(steps, size // width)
    basis, images = np.empty((2, steps * width, size))  # as rows
    fresh: Floats = np.random.default_rng(seed).standard_normal((size, width))
    before = np.inf
    for step in range(steps):
        start, stop = step * width, (step + 1) * width
        for _ in range(2):  # once leaves rounding errors along the basis
            fresh = qr(fresh - basis[:start].T @ (basis[:start] @ fresh), mode="economic")[0]
        basis[start:stop] = fresh.T
        fresh = times(fresh)
        images[start:stop] = fresh.T

        values, within = np.linalg.eigh(basis[:stop] @ images[:stop].T)
        values, within = values[::-1][:count], within[:, ::-1][:, :count]
        vectors = basis[:stop].T @ within
        residuals = np.linalg.norm(images[:stop].T @ within - vectors * values, axis=0)
        allowed = epsilon ** (2 / 3) * np.abs(values) + 4 * epsilon * values[0]
        excess = np.log(max((residuals / allowed).max(), 1))
        if excess == 0:
            return values, vectors
        if step > 2 and excess > 2 * (before - excess) * (steps - step):  # even at twice the pace
            break
        before = excess
    return None


def distinct_eigenpairs(
    times: Callable[[Floats], Floats], size: int, count: int, mean: float, seed: int
) -> tuple[Floats, Floats] | None:
    """The same by ARPACK, a vector at a time, for products too cheap to gain from a block.

    One vector may pass over a repeated eigenvalue. So a second start looks at what is left, and
    there is no answer unless all the values stand apart. `mean` is the mean eigenvalue.
    """
    first, second = np.random.default_rng(seed).standard_normal((2, size))

    def largest(matvec: Callable[[Floats], Floats], count: int, start: Floats, tol: float) -> Any:
        operator = LinearOperator((size, size), matvec, dtype=np.float64)
        return eigsh(operator, count, which="LA", v0=start, tol=tol, maxiter=_MOST_RESTARTS)

    try:  # ARPACK's tolerance is absolute for small values, hence the unit
        values, vectors = largest(lambda q: times(q) / mean, count, first, _TIGHT)
        left, _ = largest(
            lambda q: times(q) / mean - vectors @ (q @ vectors * values), 1, second, _LOOSE
        )
    except ArpackError:
        return None
    if not (np.diff(values, prepend=left) > _APART * values).all():
        return None
    return values[::-1] * mean, vectors[:, ::-1]
