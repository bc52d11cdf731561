"""From whatever the user passed to `Rows`, checked once and copied only a block at a time.

NaN and infinity are not looked for here: they show in the sums that a solver makes anyway.
"""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, validate_data

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.estimators import frames
from leastloss.estimators.checks import (
    as_input_error,
    as_numbers,
    is_plain,
    refuse_masked,
    require_length,
)
from leastloss.estimators.groups import Keys, cluster_keys, hashed_keys
from leastloss.rows.base import Rows
from leastloss.rows.memory import Matrix, MemoryRows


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
    fitted = [] if fitting else np.asarray(getattr(estimator, "feature_names_in_", [])).tolist()
    if plain := _plain(X):
        numbers, names = plain
        width = numbers.shape[1]
        if fitting:
            _record_columns(estimator, names, width)
        if fitting or (names == fitted and getattr(estimator, "n_features_in_", width) == width):
            return numbers
    with as_input_error():
        if nw.dependencies.is_into_dataframe(X):
            frame = frames.in_order(nw.from_native(X, eager_only=True), fitted)
            validate_data(estimator, frame.to_native(), reset=fitting, skip_check_array=True)
            frames.refuse_dates(frame)
            found = frames.numbers_of(frame)
            return _checked(estimator, frame.to_native()) if found is None else found
        checked = _checked(estimator, X)
        validate_data(estimator, checked, reset=fitting, skip_check_array=True)
        return checked


def unnamed_matrix(estimator: Any, X: Any, n_columns: int) -> Matrix:
    """A transformer's own output, coming back to be inverted."""
    X = plain[0] if (plain := _plain(X)) else _checked(estimator, X)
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
    if not (is_plain(y, 1) or is_plain(y, 2)):
        y = as_numbers("y", y)
    require_length("y", y, n_rows)
    return y


def weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    found = (
        sample_weight if is_plain(sample_weight, 1) else as_numbers("sample_weight", sample_weight)
    )
    if found.ndim > 1:
        raise InputError("Sample weights must be 1D array or scalar.")
    found = np.ascontiguousarray(found, np.float64) if found.ndim else np.full(n_rows, found)
    require_length("sample_weight", found, n_rows)
    if not 0 <= found.min() <= found.max() < np.inf:
        row = np.flatnonzero(~((found >= 0) & (found < np.inf)))[0]
        raise InputError(
            f"Sample weights must be finite and not negative, but row {row} has {found[row]}."
        )
    return found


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


def per_column(estimator: Any, name: str, rows: Rows) -> Floats:
    """A fitted array whose last axis runs over the columns, in float64.

    The user may have replaced it, and kernels do not check their bounds.
    """
    found = np.asarray(getattr(estimator, name), np.float64)
    if found.shape[-1:] != (rows.n_columns,) or not found.size:
        raise InputError(f"{name} has shape {found.shape}, but X has {rows.n_columns} columns.")
    return found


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


def _plain(X: Any) -> tuple[Matrix, list[str]] | None:
    """X and its names, if it needs none of scikit-learn's checks."""
    if issparse(X):
        is_usable = X.format == "csr" and X.ndim == 2 and X.dtype.kind in "fiub" and all(X.shape)
        return (X, []) if is_usable else None
    return (X, []) if is_plain(X, 2) else frames.plain_frame(X)


def _record_columns(estimator: Any, names: list[str], width: int) -> None:
    estimator.n_features_in_ = width
    vars(estimator).pop("feature_names_in_", None)
    if names:
        estimator.feature_names_in_ = np.array(names, object)


def _forget_fit(estimator: Any) -> None:
    """Or a fit that fails would leave the old answers beside the new columns."""
    if estimator.__sklearn_is_fitted__():
        for name in [name for name in vars(estimator) if name.endswith("_")]:
            delattr(estimator, name)


def _checked(estimator: Any, X: Any) -> Matrix:
    refuse_masked("X", X)
    with as_input_error():
        checked = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=estimator)
        checked = checked.astype(np.float64) if checked.dtype == object else checked
    if checked.dtype.kind not in "fiub":
        raise InputError(f"X must hold numbers, not {checked.dtype}.")
    return checked
