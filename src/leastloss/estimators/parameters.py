"""Checks on an estimator's parameters, made when it is fitted."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from leastloss.errors import InputError
from leastloss.rows.base import Rows


def require_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | bool | np.bool_) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {listed}, not {value!r}.")


def require_number(
    name: str,
    value: Any,
    *,
    least: float | None = None,
    above: float = -np.inf,
    below: float = np.inf,
    whole: bool = False,
) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and above < value < below and (least is None or value >= least)):
        bounds = {"at least": least, "above": above, "below": below}
        stated = [f"{word} {b:g}" for word, b in bounds.items() if b is not None and np.isfinite(b)]
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {kind}, {' and '.join(stated)}, not {value!r}.")


def seed_from(random_state: Any) -> int:
    """From a whole number, None, or either of NumPy's generators."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if not isinstance(random_state, np.random.RandomState | None):
        require_number("random_state", random_state, least=0, below=2**32, whole=True)
    return int(check_random_state(random_state).randint(2**31))


def generator(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(seed_from(random_state))


def require_groups_for(cov_type: str | None, X: Any, groups: Any) -> None:
    has_groups = groups is not None or (isinstance(X, Rows) and X.has_groups)
    if (cov_type == "cluster") != has_groups:
        raise InputError('cov_type="cluster" and fit(..., groups=...) each need the other.')
