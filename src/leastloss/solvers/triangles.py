"""Cholesky's factor and its inverse, by blocks that the threads share."""

from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from leastloss.arrays import Floats
from leastloss.kernels.lapack import blas, lapack
from leastloss.solvers.strips import LARGE, add_square, each_strip, together

_PANEL = 256  # columns that are eliminated at a time
_SMALL_TRIANGLE = 128  # up to this size, LAPACK inverts it whole


def cholesky_factor(S: Floats) -> Floats:
    """The upper triangular R with R'R = S, or zeros if S is not positive definite."""
    if len(S) <= 3 * _PANEL:
        L, failed = dpotrf(S.T, lower=True)
        return np.zeros_like(S) if failed else L.T
    L = np.zeros(S.shape)

    def copy_lower(rows: slice) -> None:
        L[rows, : rows.start], L[rows, rows] = S[rows, : rows.start], np.tril(S[rows, rows])

    each_strip(copy_lower, len(S))
    for top in range(0, len(S), _PANEL):
        if not _eliminate(L[top:, top:]):
            return np.zeros_like(S)
    return L.T


def _eliminate(L: Floats) -> bool:
    """Factor the first panel of columns, and take its square from the rest."""
    corner, below, rest = L[:_PANEL, :_PANEL].T, L[_PANEL:, :_PANEL].T, L[_PANEL:, _PANEL:]
    if lapack("dpotrf", "U", len(corner), corner):
        return False

    def divide(strip: slice) -> None:
        part = below[:, strip]
        blas("dtrsm", "L", "U", "T", "N", *part.shape, 1.0, corner, part)

    if len(rest):
        each_strip(divide, len(rest))
        each_strip(partial(add_square, rest, below, -1), len(rest))
    return True


def inverted(R: Floats) -> Floats:
    """The inverse of an upper triangle, which may be overwritten."""
    if len(R) <= _SMALL_TRIANGLE:
        return dtrtri(R)[0]
    R = np.asfortranarray(R)
    _invert(R)
    return R


def _invert(R: Floats) -> None:
    """By halves: large products run faster than LAPACK's panels."""
    if len(R) <= _SMALL_TRIANGLE:
        lapack("dtrtri", "U", "N", len(R), R)
        return
    half = len(R) // 2
    first, between, last = R[:half, :half], R[:half, half:], R[half:, half:]

    def multiply(side: str, sign: float, triangle: Floats, part: Floats) -> None:
        blas("dtrmm", side, "U", "N", "N", *part.shape, sign, triangle, part)

    if len(R) < LARGE:
        _invert(first)
        _invert(last)
    else:
        together([partial(_invert, first), partial(_invert, last)])
    each_strip(lambda strip: multiply("L", -1.0, first, between[:, strip]), len(last))
    each_strip(lambda strip: multiply("R", 1.0, last, between[strip]), half)
