"""From whatever the user passed to `Rows`, checked once and copied only a block at a time.

NaN and infinity are not looked for here: they show in the sums that a solver makes anyway.
"""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, validate_data

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.rows.memory import Matrix, MemoryRows, SeparateColumns

_LARGE_FRAME = 1 << 20  # numbers: below this, one copy is quicker than fetching each column


def matrix(estimator: Any, X: Any, *, fitting: bool) -> Matrix:
    """X, with its width and names recorded when fitting, and checked against those otherwise."""
    if not fitting:
        require_fitted(estimator)
    if _is_plain(X, 2) and not hasattr(estimator, "feature_names_in_"):
        if fitting:
            estimator.n_features_in_ = X.shape[1]
        if estimator.n_features_in_ == X.shape[1]:
            return X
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


def targets(estimator: Any, y: Any, n_rows: int) -> Floats:
    """One or several numeric targets."""
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    if not (_is_plain(y, 1) or _is_plain(y, 2)):
        y = check_array(
            y, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, input_name="y"
        )
    _require_length("y", y, n_rows)
    return y


def weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    found = np.asarray(sample_weight, np.float64)
    if found.ndim > 1:
        raise InputError("Sample weights must be 1D array or scalar.")
    found = np.ascontiguousarray(found) if found.ndim else np.full(n_rows, found)
    _require_length("sample_weight", found, n_rows)
    if not 0 <= found.min() <= found.max() < np.inf:
        row = np.flatnonzero(~((found >= 0) & (found < np.inf)))[0]
        raise InputError(
            f"Sample weights must be finite and not negative, but row {row} has {found[row]}."
        )
    return found


def cluster_keys(groups: Any, n_rows: int) -> Ints:
    """Labels of any type, in one or two columns, as the keys that `sandwich.clustered` takes."""
    if nw.dependencies.is_into_dataframe(groups):
        ways = [
            column.to_numpy() for column in nw.from_native(groups, eager_only=True).iter_columns()
        ]
    else:
        ways = list(np.atleast_2d(np.asarray(groups).T))
    if len(ways) > 2 or ways[0].shape != (n_rows,):
        raise InputError(f"groups must have {n_rows} rows, like X, and one or two columns.")
    if any(_has_gaps(way) for way in ways):
        raise InputError("groups has missing values: every row needs a cluster.")
    codes = [np.unique(way, return_inverse=True)[1] for way in ways]
    if len(codes) == 2:
        codes.append(np.unique(codes[0] * n_rows + codes[1], return_inverse=True)[1])
    return np.column_stack([np.where(np.bincount(code)[code] > 1, code, -1) for code in codes])


def regression_rows(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any = None, *, fitting: bool = True
) -> tuple[MemoryRows, bool]:
    """The rows of a regression, and whether y came as a single vector."""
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


def _is_plain(array: Any, ndim: int) -> bool:
    """Whether it needs none of scikit-learn's checks, which take longer than a small fit."""
    is_numeric = type(array) is np.ndarray and array.dtype.kind in "fiub"
    return is_numeric and array.ndim == ndim and array.size > 0


def _checked(estimator: Any, X: Any) -> Matrix:
    if np.ma.is_masked(X):
        raise InputError("X has masked values. Fill them in or leave their rows out.")
    checked = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=estimator)
    if checked.dtype.kind not in "fiubO":
        raise InputError(f"X must hold numbers, not {checked.dtype}.")
    return checked


def _in_fitted_order(estimator: Any, frame: nw.DataFrame[Any]) -> nw.DataFrame[Any]:
    fitted = list(getattr(estimator, "feature_names_in_", []))
    is_shuffled = fitted != frame.columns and set(fitted) == set(frame.columns)
    return frame.select(fitted) if is_shuffled else frame


def _frame_matrix(estimator: Any, frame: nw.DataFrame[Any]) -> Matrix:
    n, d = frame.shape
    if n * d > _LARGE_FRAME and n > 20 * d:
        columns = [column.to_numpy() for column in frame.iter_columns()]
        if all(_is_plain(column, 1) for column in columns):
            return SeparateColumns(columns)
    whole = frame.to_numpy()
    return whole if _is_plain(whole, 2) else _checked(estimator, frame.to_native())


def _has_gaps(labels: Any) -> bool:
    if labels.dtype == object:  # pandas' NA compares as itself, which has no truth value
        return any(
            x is None or not isinstance(x == x, bool | np.bool_) or x != x for x in set(labels)
        )
    return bool((labels != labels).any())


def _require_length(name: str, array: Any, n_rows: int) -> None:
    if len(array) != n_rows:
        raise InputError(
            f"Found inconsistent numbers of samples: X has {n_rows} and {name} has {len(array)}."
        )
