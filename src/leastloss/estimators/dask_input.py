"""From Dask arrays and data frames to `Rows`. Each partition is checked where it lies."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.kernels.layout import row_major
from leastloss.rows.dask import DaskParts
from leastloss.rows.parts import Part, PartRows


def dask_rows(
    X: Any, y: Any, weights: Any, groups: Any, keys: inputs.Keys, *, keep: bool
) -> PartRows:
    """With `keep`, the workers load their partitions now. Without, nothing is computed yet."""
    X = as_array(X)
    if X.ndim != 2 or not X.shape[1] or X.dtype.kind not in "fiubO":
        raise InputError("X must have two dimensions, and at least one column of numbers.")
    X = X.rechunk({1: -1})
    if np.ndim(weights) == 0 and weights is not None:
        weights = X[:, 0].map_blocks(np.full_like, weights, np.float64, dtype=np.float64)
    others = [None if other is None else as_array(other) for other in (y, weights, groups)]
    if not all(other is None or _is_cut_alike(X, other) for other in others):
        X, others = _cut_alike(X, others)

    partitions = [[None] * X.numblocks[0] if a is None else _partitions(a) for a in (X, *others)]
    tuples = DaskParts([dask.delayed(parts) for parts in zip(*partitions, strict=True)])
    parts = tuples.map(lambda arrays, _: _part(*arrays, keys), keep=keep)
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    n_targets = 0 if others[0] is None else int(np.prod(others[0].shape[1:]))
    no_key = None if groups is None else np.zeros((1, 1), np.intp)
    like = Part(np.zeros((1, X.shape[1]), dtype), np.zeros((1, n_targets)), groups=no_key)
    return PartRows.counted(parts, like) if keep else PartRows(parts, X.chunks[0], like)


def as_array(values: Any) -> Any:
    if hasattr(values, "to_dask_array"):
        return values.to_dask_array()
    return values if isinstance(values, da.Array) else da.from_array(np.asarray(values), -1)


def numbered(y: Any, distinct: Callable[[Any], tuple[Any, Any]]) -> tuple[Any, Any]:
    """The labels in order, and each row's place among them. `distinct` does that in memory."""
    y = as_array(y)
    own = dask.delayed(lambda part: distinct(part.ravel())[0] if part.size else part.ravel())
    labels = distinct(np.concatenate(dask.compute(*map(own, _partitions(y)))))[0]
    return labels, y.map_blocks(lambda part: labels.searchsorted(part), meta=np.empty(0, np.intp))


def _partitions(array: Any) -> list[Any]:
    whole_rows = array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
    return list(whole_rows.to_delayed().ravel())


def _is_cut_alike(X: Any, other: Any) -> bool:
    """Where a frame does not know its partitions' lengths, they are compared as they load."""
    mine, theirs = np.array(X.chunks[0]), np.array(other.chunks[0])
    return len(mine) == len(theirs) and not (np.abs(mine - theirs) > 0).any()


def _cut_alike(X: Any, others: list[Any]) -> tuple[Any, list[Any]]:
    X, *others = (
        a if a is None or a.shape[0] >= 0 else a.copy().compute_chunk_sizes() for a in (X, *others)
    )
    for other in others:
        if other is not None and len(other) != len(X):
            raise InputError(f"Found inconsistent numbers of samples: {len(X)} and {len(other)}.")
    return X, [other if other is None else other.rechunk({0: X.chunks[0]}) for other in others]


def _part(X: Any, y: Any, weights: Any, groups: Any, keys: inputs.Keys) -> Part:
    if not (n := X.shape[0]):
        return Part(X, np.empty((0, 0)))
    X = inputs.unnamed_matrix(None, X, X.shape[1])
    return Part(
        row_major(X) if isinstance(X, np.ndarray) else X,
        np.empty((n, 0)) if y is None else inputs.targets(None, y, n),
        inputs.weights(weights, n),
        None if groups is None else keys(groups, n),
    )
