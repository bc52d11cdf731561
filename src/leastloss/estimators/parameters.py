"""Checks on an estimator's parameters, made when it is fitted."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from leastloss.errors import InputError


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
