"""From Dask arrays and data frames to `Rows`. Each partition is checked where it lies."""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np

from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.checks import refuse_masked
from leastloss.estimators.groups import Keys
from leastloss.kernels.layout import row_major
from leastloss.rows.dask import DaskParts
from leastloss.rows.parts import Part, PartRows


def dask_rows(X: Any, y: Any, weights: Any, groups: Any, keys: Keys, *, keep: bool) -> PartRows:
    """With `keep`, the workers load their partitions now. Without, nothing is computed yet."""
    X = _numbers(X)
    if np.ndim(weights) == 0 and weights is not None:
        weights = X[:, 0].map_blocks(np.full_like, weights, np.float64, dtype=np.float64)
    y = None if y is None else as_array(y)
    tuples, sizes = side_by_side(X, y, weights, groups)
    parts = tuples.map(lambda arrays, _: _part(keys, *arrays), keep=keep)
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    n_targets = 0 if y is None else int(np.prod(y.shape[1:]))
    no_key = None if groups is None else np.zeros((1, 1), np.intp)
    like = Part(np.zeros((1, X.shape[1]), dtype), np.zeros((1, n_targets)), groups=no_key)
    return PartRows.counted(parts, like) if keep else PartRows(parts, sizes, like)


def side_by_side(first: Any, *others: Any) -> tuple[DaskParts[Any], Sequence[float]]:
    """Tuples with the same rows of each, or None for None, and their lengths: NaN if unknown."""
    arrays = [None if values is None else as_array(values) for values in (first, *others)]
    given = [array for array in arrays if array is not None]
    if not all(_is_cut_alike(given[0], array) for array in given):
        given = _cut_alike(given)
    each, nothing = map(_partitions, given), [None] * given[0].numblocks[0]
    partitions = [nothing if array is None else next(each) for array in arrays]
    tuples = DaskParts[Any]([dask.delayed(parts) for parts in zip(*partitions, strict=True)])
    return tuples, given[0].chunks[0]


def as_array(values: Any) -> Any:
    """A Dask array, from a Dask collection or from values in memory."""
    if isinstance(values, da.Array):
        return values
    if not hasattr(values, "__dask_graph__"):
        refuse_masked("An argument", values)
        # In an array made from a list, one string would turn every value into text.
        is_text = isinstance(values, list | tuple) and np.asarray(values).dtype.kind == "U"
        return da.from_array(np.atleast_1d(np.asarray(values, object if is_text else None)), -1)
    like = _values(values._meta)
    arrays = map(dask.delayed(_values), values.to_delayed())
    return da.concatenate(
        [da.from_delayed(a, (np.nan, *like.shape[1:]), meta=like) for a in arrays]
    )


def numbered(name: str, y: Any, distinct: Callable[[Any], tuple[Any, Any]]) -> tuple[Any, Any]:
    """The labels in order, and each row's place among them. `distinct` does that in memory."""
    y = as_array(y)
    if y.ndim != 1 and y.shape[1:] != (1,):
        raise InputError(f"{name} must be one column.")
    y = y if y.ndim == 1 else y[:, 0]
    found = DaskParts[Any](_partitions(y)).reduce(
        lambda part, _: [distinct(part)[0]] if len(part) else [], list.__add__
    )
    if not found:
        raise InputError("There are no rows: at least 1 sample is required.")
    are_alike = len({part.dtype.kind in "OU" for part in found}) == 1
    labels = distinct(np.concatenate(found, dtype=None if are_alike else object))[0]
    dtype = np.min_scalar_type(len(labels))

    def places(part: Any) -> Any:
        own, codes = distinct(part) if len(part) else (labels, np.empty(0, np.intp))
        return labels.searchsorted(own).astype(dtype).take(codes)

    return labels, y.map_blocks(places, meta=np.empty(0, dtype))


def _numbers(X: Any) -> Any:
    if not isinstance(X, da.Array):
        for name, dtype in X.dtypes.items():
            if dtype.kind not in "fiub":
                raise InputError(f"Column {name!r} holds {dtype}. Turn it into numbers first.")
        X = as_array(X.astype(np.float32 if (X.dtypes == np.float32).all() else np.float64))
    if X.dtype.kind not in "fiubO":
        raise InputError(f"X must hold numbers, not {X.dtype}.")
    return X


def _values(partition: Any) -> Any:
    """Of a pandas frame or series. Whole numbers beside a gap are not rounded to floats."""
    if partition.ndim == 1 and partition.dtype.kind in "iub" and partition.hasnans:
        return partition.to_numpy(object, na_value=np.nan)
    return np.asarray(partition)


def _partitions(array: Any) -> list[Any]:
    whole_rows = array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
    return list(whole_rows.to_delayed().ravel())


def _is_cut_alike(first: Any, other: Any) -> bool:
    """Where no partition's length is known, they are compared as they load."""
    return np.array_equal(first.chunks[0], other.chunks[0], equal_nan=True)


def _cut_alike(arrays: list[Any]) -> list[Any]:
    first, *others = (a if a.shape[0] >= 0 else a.copy().compute_chunk_sizes() for a in arrays)
    for other in others:
        if len(other) != len(first):
            raise InputError(
                f"Found inconsistent numbers of samples: {len(first)} and {len(other)}."
            )
    return [first, *(other.rechunk({0: first.chunks[0]}) for other in others)]


def _part(keys: Keys, X: Any, y: Any, weights: Any, groups: Any) -> Part:
    if not (n := require_same_length(X, y, weights, groups)):
        return Part(X, np.empty((0, 0)))
    X = inputs.unnamed_matrix(None, X, X.shape[1])
    return Part(
        row_major(X) if isinstance(X, np.ndarray) else X,
        np.empty((n, 0)) if y is None else inputs.targets(None, y, n),
        inputs.weights(weights, n),
        None if groups is None else keys(groups, n),
    )


def require_same_length(*partitions: Any) -> int:
    n, *others = {partition.shape[0] for partition in partitions if partition is not None}
    if others:
        raise InputError(
            f"Found inconsistent numbers of samples in a partition: {n} and {others[0]}. "
            "Take all the arguments from one data frame, after any filtering."
        )
    return n
