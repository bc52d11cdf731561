"""Checks on any array that the user passed. Each refusal is an `InputError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from leastloss.arrays import Floats
from leastloss.errors import InputError


@contextmanager
def as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def is_plain(array: Any, ndim: int) -> bool:
    """Whether it needs none of scikit-learn's checks, which take longer than a small fit."""
    is_numeric = type(array) is np.ndarray and array.dtype.kind in "fiub"
    return is_numeric and array.ndim == ndim and array.size > 0


def as_numbers(name: str, values: Any) -> Floats:
    refuse_masked(name, values)
    with as_input_error():
        if (array := np.asarray(values)).dtype.kind in "mM":
            raise InputError(f"{name} must hold numbers, not {array.dtype}.")
        if is_plain(array, 1):
            return array.astype(np.float64, copy=False)
        return check_array(
            values, ensure_2d=False, ensure_min_samples=0, dtype=np.float64, ensure_all_finite=False
        )


def refuse_masked(name: str, array: Any) -> None:
    if np.ma.is_masked(array):
        raise InputError(f"{name} has masked values. Fill them in or leave their rows out.")


def require_length(name: str, array: Any, n_rows: int) -> None:
    if (length := len(np.atleast_1d(array))) != n_rows:
        raise InputError(
            f"Found inconsistent numbers of samples: X has {n_rows} and {name} has {length}."
        )


def has_gaps(labels: Any) -> bool:
    if labels.dtype == object:  # pandas' NA compares as itself, which has no truth value
        return any(
            x is None or not isinstance(x == x, bool | np.bool_) or x != x for x in set(labels)
        )
    return bool((labels != labels).any())
