"""From labels of any type to class numbers, with the classes' weights folded into the rows'."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.checks import as_input_error, has_gaps, refuse_masked, require_length
from leastloss.estimators.parameters import require_number

_GLIMPSE = 4096  # labels, which nearly always show every class
_FEW = 32  # classes: comparing the labels with each of them is quicker than sorting


@dataclass(frozen=True)
class Labels:
    classes: NDArray[Any]  # sorted: at least two, each with a row of positive weight
    codes: Ints  # each row's place in `classes`, in a narrow type; any place if its weight is 0
    weights: Floats | None  # each row's own weight times that of its class
    class_weights: Floats


def encode(
    estimator: Any, y: Any, n_rows: int, sample_weight: Any = None, class_weight: Any = None
) -> Labels:
    """`class_weight` is None, "balanced" or a dict from labels to weights."""
    y, weights = _vector(estimator, y, n_rows), inputs.weights(sample_weight, n_rows)
    if weights is not None and not weights.any():
        raise InputError("Every sample weight is zero: at least one must be positive.")
    classes, codes = distinct(y)
    factors: Floats = np.ones(len(classes))
    if weights is not None or class_weight is not None:
        totals = np.bincount(codes, weights, len(classes)).astype(np.float64)
        if class_weight is not None:
            factors = _class_weights(class_weight, classes, totals)
            weights = factors[codes] if weights is None else factors[codes] * weights
        if not (present := totals * factors > 0).all():
            places = np.maximum(np.cumsum(present) - 1, 0).astype(codes.dtype)
            classes, codes, factors = classes[present], places[codes], factors[present]
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}," if len(classes) else "no class"
        counted = "" if weights is None else " of positive weight"
        raise InputError(
            f"y has {found} in its {n_rows if weights is None else np.count_nonzero(weights):,} "
            f"row(s){counted}. A classifier needs rows of at least two classes."
        )
    return Labels(classes, codes, weights, factors)


def _vector(estimator: Any, y: Any, n_rows: int) -> NDArray[Any]:
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    refuse_masked("y", y)
    labels = np.asarray(y)
    if isinstance(y, list | tuple) and labels.dtype.kind == "U":
        distinct(np.array(y, object).ravel())  # NumPy has turned any NaN or number into text
    if labels.ndim != 1:
        with as_input_error():
            labels = column_or_1d(labels, warn=True)
    require_length("y", labels, n_rows)
    return labels


def distinct(y: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The classes in order, and each label's place among them."""
    if y.dtype == object:
        return _distinct_objects(y)
    classes = np.unique(y[:: len(y) // _GLIMPSE + 1])
    codes = _match(y, classes) if len(classes) <= _FEW else None
    if codes is None:
        classes, codes = np.unique(y, return_inverse=True)
    _require_classes(classes)
    return classes, codes


def _match(y: NDArray[Any], classes: NDArray[Any]) -> Ints | None:
    """None if some label is not among the classes."""
    codes, n_matched = np.zeros(len(y), np.int8), 0
    for code, label in enumerate(classes):
        matches = y == label
        codes += matches * np.int8(code)
        n_matched += int(np.count_nonzero(matches))
    return codes if n_matched == len(y) else None


def _distinct_objects(y: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    try:
        found = np.fromiter(set(y), object)
        _require_classes(found)
        classes = np.sort(found)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in y}))
        raise InputError(f"Unknown label type: y holds {kinds}. Use text or numbers.") from None
    place = {label: code for code, label in enumerate(classes)}
    return classes, np.fromiter(map(place.__getitem__, y), np.int32, len(y))


def _require_classes(classes: NDArray[Any]) -> None:
    if has_gaps(classes):
        raise InputError("Input y contains NaN or missing labels. Leave those rows out.")
    if classes.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold classes.")
    for label in classes if classes.dtype.kind in "fO" else ():
        if isinstance(label, float | np.floating) and not float(label).is_integer():
            raise InputError(
                f"Unknown label type: y is continuous, with values such as {label:g}. "
                "Classes are text, Booleans or whole numbers; for a quantity, use a regressor."
            )


def _class_weights(class_weight: Any, classes: NDArray[Any], totals: Floats) -> Floats:
    if isinstance(class_weight, str) and class_weight == "balanced":
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
    if not isinstance(class_weight, Mapping):
        raise InputError(f'class_weight must be a dict, "balanced" or None, not {class_weight!r}.')
    for label, weight in class_weight.items():
        require_number(f"class_weight[{label!r}]", weight, least=0)
    labels = classes.tolist()
    # A fold may lack a class. But an unknown key beside a class without one is a slip.
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise InputError(f"class_weight names {unknown}, but the classes are {labels}.")
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)
