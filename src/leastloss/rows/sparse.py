"""CSR matrices, shifted and cut without being made dense."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from leastloss.arrays import Floats

_PROBED_ROWS = 9


def canonical(X: Any) -> csr_array:
    """With floats, and with each row's columns ascending and named once. X is left as it is."""
    X = X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X if isinstance(X, csr_array) else csr_array(X)


def row_range(X: csr_array, start: int, stop: int) -> csr_array:
    """X[start:stop], sharing X's numbers. Slicing would copy them, and so would the constructor."""
    if stop - start == X.shape[0]:
        return X
    part = csr_array((stop - start, X.shape[1]), dtype=X.dtype)
    own = slice(X.indptr[start], X.indptr[stop])
    part.data, part.indices = X.data[own], X.indices[own]
    part.indptr = X.indptr[start : stop + 1] - X.indptr[start]
    return part


def less(X: csr_array, origin: Floats) -> csr_array:
    """X − origin in float64. A column is filled in unless its origin is 0."""
    X = X.astype(np.float64, copy=False)
    return X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(origin[None]) if origin.any() else X


def shifted_times(X: csr_array, origin: Floats, matrix: Floats) -> Floats:
    """(X − origin) @ matrix.

    Only a column that is mostly filled can lie far from zero for its spread. Those are shifted
    before the product, and the others after it.
    """
    if not origin.any():
        return X @ matrix
    n = X.shape[0]
    few = [X.indices[X.indptr[r] : X.indptr[r + 1]] for r in range(0, n, n // _PROBED_ROWS + 1)]
    counts = np.bincount(np.concatenate([X.indices[:0], *few]), minlength=len(origin))
    before = origin * (counts > len(few) / 2)
    product = less(X, before) @ matrix
    product -= (origin - before) @ matrix
    return product
