"""Solving with a Hessian that may be singular but for rounding, or known only in part."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf, dpotrs

from leastloss.arrays import Floats
from leastloss.kernels.lapack import lapack

_JITTERS = [100.0**power / 1e15 for power in range(9)]
_BRIEF = 128  # up to this size, a quick call matters more than letting go of the GIL
_RIGID = 1e300  # in place of no curvature, which should give no step
_in_place = partial(dpotrf, lower=True, clean=False, overwrite_a=True)


def inverse(curvature: Floats, ridge: Floats | float = 0.0) -> Callable[[Floats], Floats]:
    """Of a Hessian, of a block that is repeated along its diagonal, or of that block's diagonal."""
    k = len(curvature)
    if curvature.ndim == 1 or not k:
        diagonal = _positive(curvature.ravel() + ridge)
        return lambda vector: (vector.reshape(-1, k or 1) / diagonal).ravel()
    lower = cholesky(curvature, ridge).T

    def solve(vector: Floats) -> Floats:
        if len(vector) == k:  # LAPACK would treat it as a matrix, at a third of the speed
            return dtrsv(lower, dtrsv(lower, vector, lower=True), lower=True, trans=1)
        return dpotrs(lower, vector.reshape(-1, k).T, lower=True)[0].T.ravel()

    return solve


def cholesky(hessian: Floats, ridge: Floats | float = 0.0) -> Floats:
    """R in the upper triangle, after the least addition to the diagonal that outweighs rounding."""
    diagonal, k = _positive(hessian.diagonal() + ridge), len(hessian)
    for jitter in _JITTERS:
        R = hessian.copy()
        R.ravel()[:: k + 1] = diagonal * (1 + jitter)
        if not (lapack("dpotrf", "L", k, R.T) if k > _BRIEF else _in_place(R.T)[1]):
            break
    return R


def with_ridge(curvature: Floats, ridge: Floats) -> Floats:
    if curvature.ndim == 1:
        return curvature + ridge
    total = curvature.copy()
    if len(ridge):  # once for each class
        total.ravel()[:: len(total) + 1].reshape(-1, len(ridge))[:] += ridge
    return total


def _positive(diagonal: Floats) -> Floats:
    return np.where(diagonal > 0, diagonal, _RIGID)
