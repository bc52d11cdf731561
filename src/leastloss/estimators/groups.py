"""From cluster labels of any type, passed as `groups`, to the whole numbers that blocks hold."""

from collections.abc import Callable, Iterator
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from leastloss.arrays import Ints
from leastloss.errors import InputError
from leastloss.estimators.checks import has_gaps, refuse_masked
from leastloss.kernels.keys import numbered

_PIECE = 1 << 16  # rows

Keys = Callable[[Any, int], Ints]
"""From the `groups` of so many rows to a block's whole numbers."""


def cluster_keys(groups: Any, n_rows: int) -> Ints:
    """Labels of any type, in one or two columns, as the keys that `sandwich.clustered` takes."""
    keys = [
        _shared_keys(values if isinstance(index, slice) else index)
        for values, index in _ways(groups, n_rows)
    ]
    if len(keys) == 2:
        first, second = keys
        n_first, n_second = int(first.max()) + 1, int(second.max()) + 1
        pairs = first * np.array([n_second], _holding((n_first + 1) * (n_second + 1)))
        pairs += second
        pairs[(first < 0) | (second < 0)] = -1
        keys.append(_shared_keys(pairs))
        keys[-1][pairs < 0] = -1
        del pairs
    return np.stack(keys).T


def hashed_keys(groups: Any, n_rows: int) -> Ints:
    """As `cluster_keys`, for one part of the rows: a label has the same key in every part."""
    import polars as pl

    ways = [
        pl.Series(str(way), list(map(str, values)) if values.dtype == object else values)[index]
        for way, (values, index) in enumerate(_ways(groups, n_rows))
    ]
    hashes = [way.hash() for way in ways] + [pl.DataFrame(ways).hash_rows() for _ in ways[1:]]
    return (np.column_stack(hashes) >> 1).astype(np.int64)


def factorised(column: Any) -> tuple[NDArray[Any], Ints | slice]:
    """Values, and the index that makes the column of them. Text and objects come only once each."""
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        kind, library = series.dtype, series.implementation
        if library.is_pandas() and not (kind.is_numeric() or kind.is_temporal()):
            places, distinct = column.factorize(use_na_sentinel=False)
            return np.asarray(distinct), places
        if kind in (nw.String, nw.Categorical, nw.Enum):
            distinct = (text := series.cast(nw.String)).unique(maintain_order=True)
            places = text.replace_strict(distinct.to_list(), list(range(len(distinct))))
            return np.array(distinct.to_list(), object), places.to_numpy()
        column = series.to_numpy()
    labels = np.asarray(column).reshape(-1)
    if labels.dtype.kind not in "OUT":
        return labels, slice(None)
    objects = labels.tolist()
    try:
        place = {label: index for index, label in enumerate(dict.fromkeys(objects))}
    except TypeError as error:
        raise InputError(
            f"A label must be one value, such as a number or text ({error})."
        ) from None
    return np.fromiter(place, object), np.fromiter(map(place.get, objects), _holding(len(place)))


def _ways(groups: Any, n_rows: int) -> Iterator[tuple[NDArray[Any], Ints | slice]]:
    if nw.dependencies.is_into_dataframe(groups):
        ways = [way.to_native() for way in nw.from_native(groups, eager_only=True).iter_columns()]
    elif nw.dependencies.is_into_series(groups):
        ways = [groups]
    else:
        refuse_masked("groups", groups)
        # In an array made from a list, one string would turn every label into text.
        labels = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
        ways = list(np.atleast_2d(labels.T))
    if len(ways) not in (1, 2) or np.shape(ways[0]) != (n_rows,):
        raise InputError(f"groups must have {n_rows} rows, like X, and one or two columns.")
    for values, index in map(factorised, ways):
        if has_gaps(values):
            raise InputError("groups has missing values: every row needs a cluster.")
        yield values, index


def _shared_keys(labels: NDArray[Any]) -> Ints:
    """A small whole number for each label that recurs, and −1 for the others."""
    ordered = np.sort(labels)
    recurs = ordered[1:] == ordered[:-1]
    recurs[1:] &= ~recurs[:-1]
    shared = ordered[1:][recurs]
    del ordered, recurs
    keys = np.full(len(labels), -1, _holding(len(shared)))
    for top in range(0, len(labels) if len(shared) else 0, _PIECE):
        distinct, places = numbered(labels[top : top + _PIECE])
        at = shared[:-1].searchsorted(distinct)
        keys[top : top + _PIECE] = np.where(shared[at] == distinct, at, -1)[places]
    return keys


def _holding(count: int) -> np.dtype[Any]:
    """The narrowest signed type for so many keys: three for each row would be a burden beside X."""
    return np.min_scalar_type(-count - 1)
