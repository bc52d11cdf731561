"""Work on one large matrix, shared among the threads a strip of its rows at a time.

BLAS is held to one thread. The strips depend on the size alone, so the thread count changes no bit.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.lapack import blas
from leastloss.rows.threads import reduce_in_order

LARGE = 384
"""From this size on, a square matrix is worth sharing out."""

_MOST_STRIPS = 32
_PIECE_HEIGHT = 48  # rows of a strip that stay in cache together
_SHARED_SLAB_HEIGHT = 384  # where the threads share each slab
_OWN_SLAB_HEIGHT, _OWN_SLAB_NUMBERS = 512, 1 << 16  # at least, where each has slabs of its own
_FEW_PRODUCTS = 1 << 24  # multiplications that are not worth sharing out
_SINGLE_SLABS = 16  # whose products are summed in float32


def strips(size: int) -> list[slice]:
    """On whole cache lines, and the last first: of a lower triangle, that is the most work."""
    count = 1 if size < LARGE // 2 else min(2 * (size // 512 + 2), _MOST_STRIPS)
    edges = [size * i // count // 8 * 8 for i in range(count)] + [size]
    return [slice(edges[i], edges[i + 1]) for i in reversed(range(count))]


def together(tasks: Sequence[Callable[[], Any]]) -> list[Any]:
    return reduce_in_order(lambda index: [tasks[index]()], len(tasks), operator.iadd)


def each_strip(function: Callable[[slice], Any], size: int) -> list[Any]:
    """The function's answers, from the first strip to the last."""
    return together([partial(function, strip) for strip in strips(size)])[::-1]


def by_rows(function: Callable[[Floats], Floats], A: Floats) -> Floats:
    """A function that treats each row alone, on so few at a time that its work stays in cache."""
    if len(A) < LARGE:
        return function(A)

    def of_strip(strip: slice) -> Floats:
        return np.concatenate([function(A[rows]) for rows in _pieces(strip)])

    return np.concatenate(each_strip(of_strip, len(A)))


def product(A: Floats, B: Floats) -> Floats:
    """A @ B."""
    out = np.empty((len(A), B.shape[1]))
    each_strip(lambda strip: np.matmul(A[strip], B, out=out[strip]), len(A))
    return out


def mirrored(S: Floats) -> Floats:
    """S, with its lower triangle copied over the upper one."""

    def mirror(strip: slice) -> None:
        for rows in _pieces(strip):
            S[: rows.start, rows] = S[rows, : rows.start].T
            corner = S[rows, rows]
            np.copyto(corner.T, corner, where=np.tri(len(corner), k=-1, dtype=bool))

    each_strip(mirror, len(S))
    return S


def subtract_product(S: Floats, left: Floats, right: Floats) -> None:
    """S −= left @ right.T in place, for factors with few columns."""

    def subtract(strip: slice) -> None:
        for rows in _pieces(strip):
            S[rows] -= np.dot(left[rows], right.T)

    each_strip(subtract, len(S))


def add_square(S: Floats, A: Floats, sign: int, strip: slice) -> None:
    """Add sign·A'A to a strip of S's lower triangle. A is contiguous along either axis."""
    kind, one = "s" if A.dtype == np.float32 else "d", A.dtype.type(1)
    top, size, depth = strip.start, strip.stop - strip.start, len(A)
    # Fortran sees S transposed, and A too if its rows are contiguous.
    is_row_major = A.strides[1] == A.itemsize
    own, before = (A[:, at].T if is_row_major else A[:, at] for at in (strip, slice(top)))
    first, second = "NT" if is_row_major else "TN"
    corner, beside = S[strip, strip].T, S[strip, :top].T
    blas(f"{kind}syrk", "U", first, size, depth, sign * one, own, one, corner)
    blas(f"{kind}gemm", first, second, top, size, depth, sign * one, before, own, one, beside)


def gram_of_slabs(slab: Callable[[slice], Floats], length: int, width: int) -> Floats:
    """A'A in float64. A is `length` by `width`, and `slab` makes any few of its rows."""
    own_height = max(_OWN_SLAB_HEIGHT, _OWN_SLAB_NUMBERS // width)
    count = -(-length // (own_height if width < LARGE else _SHARED_SLAB_HEIGHT))
    count += count % 2 if length * width**2 > _FEW_PRODUCTS else 0  # to share out evenly

    def slab_at(index: int) -> Floats:
        return slab(slice(length * index // count, length * (index + 1) // count))

    def square(index: int) -> Floats:
        A = slab_at(index)
        return (A.T @ A).astype(np.float64, copy=False)

    if width < LARGE:
        return reduce_in_order(square, count, operator.iadd)
    A, total = slab_at(0), np.zeros((width, width))
    sums = total if A.dtype == np.float64 else np.zeros_like(total, A.dtype)
    for done in range(1, count + 1):  # one thread makes the next slab while the others multiply
        following = partial(slab_at, done) if done < count else lambda: None
        A, *_ = together([following, *(partial(add_square, sums, A, 1, s) for s in strips(width))])
        if sums is not total and (done == count or done % _SINGLE_SLABS == 0):
            total += sums
            sums[:] = 0
    return mirrored(total)


def _pieces(strip: slice) -> list[slice]:
    tops = range(strip.start, strip.stop, _PIECE_HEIGHT)
    return [slice(top, min(top + _PIECE_HEIGHT, strip.stop)) for top in tops]
