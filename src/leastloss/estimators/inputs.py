"""From whatever the user passed to `Rows`, checked once and copied only a block at a time.

NaN and infinity are not looked for here: they show in the sums that a solver makes anyway.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, validate_data

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.rows.base import Rows
from leastloss.rows.memory import Matrix, MemoryRows, SeparateColumns

_LARGE_FRAME = 1 << 20  # numbers: below this, one copy is quicker than fetching each column


Keys = Callable[[Any, int], Ints]
"""From the `groups` of so many rows to a block's whole numbers."""


def rows(estimator: Any, X: Any, sample_weight: Any = None, *, fitting: bool) -> Rows:
    """X without a target. It may be anything that `matrix` takes, a Dask collection or `Rows`."""
    if is_elsewhere(X):
        return _untargeted(rows_elsewhere(estimator, X, None, sample_weight, fitting=fitting))
    X = matrix(estimator, X, fitting=fitting)
    return MemoryRows(X, weights=weights(sample_weight, X.shape[0]))


def is_elsewhere(X: Any) -> bool:
    return isinstance(X, Rows) or hasattr(X, "__dask_graph__")


def computed(values: Any) -> Any:
    return values.compute() if hasattr(values, "__dask_graph__") else values


def labelled(labels: Any, places: Any) -> Any:
    """`labels[places]`, which for a Dask array is not computed yet."""
    if hasattr(places, "__dask_graph__"):
        return places.map_blocks(labels.take, meta=labels[:0])
    return labels.take(places)


def rows_elsewhere(
    estimator: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    fitting: bool,
    keys: Keys | None = None,
) -> Rows:
    """`Rows` bring their own targets, weights and groups."""
    if isinstance(X, Rows):
        if not (y is None and sample_weight is None and groups is None):
            raise InputError(
                "These rows hold their own target, weights and groups: pass only them."
            )
        names, width = X.names, X.n_columns
    elif X.ndim != 2 or not X.shape[1]:
        raise InputError("X must have two dimensions, and at least one column.")
    else:
        names, width = getattr(X, "columns", None), X.shape[-1]
    if names is None or not all(isinstance(name, str) for name in names):
        matrix(estimator, np.zeros((1, width)), fitting=fitting)
    else:
        import polars as pl

        matrix(
            estimator,
            pl.DataFrame(np.zeros((1, width)), list(names), orient="row"),
            fitting=fitting,
        )
        if (fitted := list(getattr(estimator, "feature_names_in_", names))) != list(names):
            if isinstance(X, Rows):
                raise InputError(f"The columns must be in the order that fit saw: {fitted}.")
            X = X[fitted]
    if isinstance(X, Rows):
        return X
    from leastloss.estimators.dask_input import dask_rows

    keep = fitting or not (y is None and sample_weight is None)
    return dask_rows(X, y, sample_weight, groups, keys or hashed_keys, keep=keep)


def matrix(estimator: Any, X: Any, *, fitting: bool) -> Matrix:
    """X, with its width and names recorded when fitting, and checked against those otherwise."""
    if is_elsewhere(X):
        raise InputError(
            f"{type(estimator).__name__} needs these rows in memory: compute them first."
        )
    if fitting:
        _forget_fit(estimator)
    else:
        require_fitted(estimator)
    if _is_plain(X, 2) and not hasattr(estimator, "feature_names_in_"):
        if fitting:
            estimator.n_features_in_ = X.shape[1]
        if estimator.n_features_in_ == X.shape[1]:
            return X
    with _as_input_error():
        if nw.dependencies.is_into_dataframe(X):
            frame = nw.from_native(X, eager_only=True)
            frame = frame if fitting else _in_fitted_order(estimator, frame)
            X = frame.to_native()
            validate_data(estimator, X, reset=fitting, skip_check_array=True)
            return _frame_matrix(estimator, frame)
        checked = _checked(estimator, X)
        validate_data(estimator, checked, reset=fitting, skip_check_array=True)
        return checked


def unnamed_matrix(estimator: Any, X: Any, n_columns: int) -> Matrix:
    """A transformer's own output, coming back to be inverted."""
    X = X if _is_plain(X, 2) else _checked(estimator, X)
    if X.shape[1] != n_columns:
        raise InputError(f"X has {X.shape[1]} columns, but {n_columns} are expected.")
    return X


def unnamed_rows(estimator: Any, X: Any, n_columns: int) -> Rows:
    """The same, from anything that `rows` takes."""
    if not is_elsewhere(X):
        return MemoryRows(unnamed_matrix(estimator, X, n_columns))
    if not isinstance(X, Rows):
        from leastloss.estimators.dask_input import dask_rows

        X = dask_rows(X, None, None, None, hashed_keys, keep=False)
    unnamed_matrix(estimator, np.zeros((1, X.n_columns)), n_columns)
    return _untargeted(X)


def targets(estimator: Any, y: Any, n_rows: int) -> Floats:
    """One or several numeric targets."""
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    if not (_is_plain(y, 1) or _is_plain(y, 2)):
        y = _numbers("y", y)
    _require_length("y", y, n_rows)
    return y


def weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    found = (
        sample_weight if _is_plain(sample_weight, 1) else _numbers("sample_weight", sample_weight)
    )
    if found.ndim > 1:
        raise InputError("Sample weights must be 1D array or scalar.")
    found = np.ascontiguousarray(found, np.float64) if found.ndim else np.full(n_rows, found)
    _require_length("sample_weight", found, n_rows)
    if not 0 <= found.min() <= found.max() < np.inf:
        row = np.flatnonzero(~((found >= 0) & (found < np.inf)))[0]
        raise InputError(
            f"Sample weights must be finite and not negative, but row {row} has {found[row]}."
        )
    return found


def hashed_keys(groups: Any, n_rows: int) -> Ints:
    """As `cluster_keys`, for one part of the rows: a label has the same key in every part."""
    import polars as pl

    ways = [list(map(str, way)) if way.dtype == object else way for way in _ways(groups, n_rows)]
    frame = pl.DataFrame({str(index): way for index, way in enumerate(ways)})
    hashes = [*(column.hash() for column in frame), *([frame.hash_rows()] if len(ways) > 1 else [])]
    return (np.column_stack(hashes) >> 1).astype(np.int64)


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


def regression_rows(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any = None, *, fitting: bool = True
) -> tuple[Rows, bool]:
    """The rows of a regression, and whether y came as a single vector."""
    if is_elsewhere(X):
        found = rows_elsewhere(estimator, X, y, sample_weight, groups, fitting=fitting)
        if not found.n_targets:
            targets(estimator, None, found.n_rows)
        return found, found.n_targets == 1 and getattr(y, "ndim", 1) == 1
    X = matrix(estimator, X, fitting=fitting)
    n = X.shape[0]
    y = targets(estimator, y, n)
    keys = None if groups is None else cluster_keys(groups, n)
    return MemoryRows(X, y, weights(sample_weight, n), keys), y.ndim == 1


def feature_names(estimator: Any) -> list[str]:
    unnamed = (f"x{j}" for j in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", unnamed))


def require_fitted(estimator: Any) -> None:
    if not estimator.__sklearn_is_fitted__():
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet: call fit first.")


def _untargeted(rows: Rows) -> Rows:
    if not rows.n_targets:
        return rows
    return rows.view(lambda block: replace(block, y=np.empty((len(block), 0))), n_targets=0)


def _is_plain(array: Any, ndim: int) -> bool:
    """Whether it needs none of scikit-learn's checks, which take longer than a small fit."""
    is_numeric = type(array) is np.ndarray and array.dtype.kind in "fiub"
    return is_numeric and array.ndim == ndim and array.size > 0


def _forget_fit(estimator: Any) -> None:
    """Or a fit that fails would leave the old answers beside the new columns."""
    if estimator.__sklearn_is_fitted__():
        for name in [name for name in vars(estimator) if name.endswith("_")]:
            delattr(estimator, name)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def _refuse_masked(name: str, array: Any) -> None:
    if np.ma.is_masked(array):
        raise InputError(f"{name} has masked values. Fill them in or leave their rows out.")


def _numbers(name: str, values: Any) -> Floats:
    _refuse_masked(name, values)
    with _as_input_error():
        if (dtype := np.asarray(values).dtype).kind in "mM":
            raise InputError(f"{name} must hold numbers, not {dtype}.")
        return check_array(
            values, ensure_2d=False, ensure_min_samples=0, dtype=np.float64, ensure_all_finite=False
        )


def _checked(estimator: Any, X: Any) -> Matrix:
    _refuse_masked("X", X)
    with _as_input_error():
        checked = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=estimator)
        checked = checked.astype(np.float64) if checked.dtype == object else checked
    if checked.dtype.kind not in "fiub":
        raise InputError(f"X must hold numbers, not {checked.dtype}.")
    return checked


def _in_fitted_order(estimator: Any, frame: nw.DataFrame[Any]) -> nw.DataFrame[Any]:
    fitted = list(getattr(estimator, "feature_names_in_", []))
    is_shuffled = fitted != frame.columns and set(fitted) == set(frame.columns)
    return frame.select(fitted) if is_shuffled else frame


def _frame_matrix(estimator: Any, frame: nw.DataFrame[Any]) -> Matrix:
    n, d = frame.shape
    for name, dtype in frame.schema.items():
        if dtype.is_temporal():  # Polars would give a count of days or of ticks, as stored
            raise InputError(f"Column {name!r} holds dates or times. Turn them into numbers first.")
    if n * d > _LARGE_FRAME and n > 20 * d:
        columns = [column.to_numpy() for column in frame.iter_columns()]
        if all(_is_plain(column, 1) for column in columns):
            return SeparateColumns(columns)
    whole = frame.to_numpy()
    return whole if _is_plain(whole, 2) else _checked(estimator, frame.to_native())


def _ways(groups: Any, n_rows: int) -> list[Any]:
    if nw.dependencies.is_into_dataframe(groups):
        columns = nw.from_native(groups, eager_only=True).iter_columns()
        ways = [column.to_numpy() for column in columns]
    else:
        _refuse_masked("groups", groups)
        # In an array made from a list, one string would turn every label into text.
        labels = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
        ways = list(np.atleast_2d(labels.T))
    if len(ways) not in (1, 2) or ways[0].shape != (n_rows,):
        raise InputError(f"groups must have {n_rows} rows, like X, and one or two columns.")
    if any(_has_gaps(way) for way in ways):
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


def _has_gaps(labels: Any) -> bool:
    if labels.dtype == object:  # pandas' NA compares as itself, which has no truth value
        return any(
            x is None or not isinstance(x == x, bool | np.bool_) or x != x for x in set(labels)
        )
    return bool((labels != labels).any())


def _require_length(name: str, array: Any, n_rows: int) -> None:
    if (length := len(np.atleast_1d(array))) != n_rows:
        raise InputError(
            f"Found inconsistent numbers of samples: X has {n_rows} and {name} has {length}."
        )
