"""CSR matrices, shifted and cut without being made dense."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from leastloss.arrays import Floats

LEAST_STORED = 1 << 17
"""A pass over fewer stored numbers is not worth a thread."""

_PROBED_ROWS = 9
_CLOSE = 1 / 8  # as a share of the value


def probed(n_rows: int) -> slice:
    """A few rows, evenly spread, that stand for them all."""
    return slice(0, n_rows, n_rows // _PROBED_ROWS + 1)


def canonical(X: Any) -> csr_array:
    """With floats, and with each row's columns ascending and named once. X is left as it is."""
    X = X if X.dtype in (np.float32, np.float64) else _in_float64(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def row_range(X: csr_array, start: int, stop: int) -> csr_array:
    """X[start:stop], sharing X's numbers. Slicing would copy them, and so would the constructor."""
    if stop - start == X.shape[0]:
        return X
    part = csr_array((stop - start, X.shape[1]), dtype=X.dtype)
    own = slice(X.indptr[start], X.indptr[stop])
    part.data, part.indices = X.data[own], X.indices[own]
    part.indptr = X.indptr[start : stop + 1] - X.indptr[start]
    return part


def far_part(X: csr_array, origin: Floats, few: Iterable[int]) -> Floats:
    """`origin` in the columns where most of these few rows lie close to it, and 0 in the others.

    Only such a column cancels digits unless it is shifted, and it is mostly filled already.
    """
    stored = [slice(X.indptr[r], X.indptr[r + 1]) for r in few]
    columns, values = (np.concatenate([A[at] for at in stored]) for A in (X.indices, X.data))
    close = columns[np.abs(values - origin[columns]) < _CLOSE * np.abs(values)]
    return origin * (np.bincount(close, minlength=len(origin)) > len(stored) / 2)


def less(X: csr_array, origin: Floats) -> csr_array:
    """X − origin in float64. A column is filled in unless its origin is 0."""
    X = _in_float64(X)
    if not len(filled := np.flatnonzero(origin)):
        return X
    n = X.shape[0]
    index = X.indices.dtype if n * len(filled) < 2**31 else np.int64
    starts = np.arange(n + 1, dtype=index) * len(filled)
    repeated = np.tile(origin[filled], n), np.tile(filled.astype(index), n), starts
    return csr_array(X) - csr_array(repeated, X.shape)


def scaled(X: csr_array, by_row: Floats | None, by_column: Floats | None = None) -> csr_array:
    """X with its rows and its columns multiplied by these. It shares X's indices."""
    if by_row is None and by_column is None:
        return X
    values = X.data if by_row is None else X.data * np.repeat(by_row, np.diff(X.indptr))
    values = values if by_column is None else values * by_column[X.indices]
    return _with_values(X, values)


def shifted_times(X: csr_array, origin: Floats, matrix: Floats) -> Floats:
    """(X − origin) @ matrix."""
    if not (origin.any() and (n := X.shape[0])):
        return X @ matrix
    before = far_part(X, origin, range(n)[probed(n)])
    product = less(X, before) @ matrix
    product -= np.einsum("j,jk->k", origin - before, matrix)  # BLAS's threads would change bits
    return product


def _with_values(X: Any, values: Floats) -> csr_array:
    return type(X)((values, X.indices, X.indptr), X.shape)


def _in_float64(X: csr_array) -> csr_array:
    return X if X.dtype == np.float64 else _with_values(X, X.data.astype(np.float64))
