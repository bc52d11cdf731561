"""From cluster labels of any type, passed as `groups`, to the whole numbers that blocks hold."""

from collections.abc import Callable
from typing import Any

import narwhals as nw
import numpy as np

from leastloss.arrays import Ints
from leastloss.errors import InputError
from leastloss.estimators.checks import has_gaps, refuse_masked

Keys = Callable[[Any, int], Ints]
"""From the `groups` of so many rows to a block's whole numbers."""


def cluster_keys(groups: Any, n_rows: int) -> Ints:
    """Labels of any type, in one or two columns, as the keys that `sandwich.clustered` takes."""
    ways = _ways(groups, n_rows)
    codes = [_codes(way) for way in ways]
    if len(codes) == 2:
        codes.append(_codes(codes[0] * (codes[1].max() + 1) + codes[1]))
    keys = np.column_stack(codes)
    for key, code in zip(keys.T, codes, strict=True):
        key[(np.bincount(code) == 1)[code]] = -1
    return keys


def hashed_keys(groups: Any, n_rows: int) -> Ints:
    """As `cluster_keys`, for one part of the rows: a label has the same key in every part."""
    import polars as pl

    ways = [list(map(str, way)) if way.dtype == object else way for way in _ways(groups, n_rows)]
    frame = pl.DataFrame({str(index): way for index, way in enumerate(ways)})
    hashes = [*(column.hash() for column in frame), *([frame.hash_rows()] if len(ways) > 1 else [])]
    return (np.column_stack(hashes) >> 1).astype(np.int64)


def _ways(groups: Any, n_rows: int) -> list[Any]:
    if nw.dependencies.is_into_dataframe(groups):
        columns = nw.from_native(groups, eager_only=True).iter_columns()
        ways = [column.to_numpy() for column in columns]
    else:
        refuse_masked("groups", groups)
        # In an array made from a list, one string would turn every label into text.
        labels = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
        ways = list(np.atleast_2d(labels.T))
    if len(ways) not in (1, 2) or ways[0].shape != (n_rows,):
        raise InputError(f"groups must have {n_rows} rows, like X, and one or two columns.")
    if any(has_gaps(way) for way in ways):
        raise InputError("groups has missing values: every row needs a cluster.")
    return ways


def _codes(labels: Any) -> Ints:
    """A small whole number for each distinct label."""
    if labels.dtype == object:  # labels of several types cannot be sorted
        seen: dict[Any, int] = {}
        return np.fromiter((seen.setdefault(label, len(seen)) for label in labels), np.intp)
    if labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() <= len(labels):
        return labels.astype(np.intp, copy=False)
    return np.unique(labels, return_inverse=True)[1]
