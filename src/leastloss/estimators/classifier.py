"""What every classifier shares: rows with class numbers for a target, wherever they lie."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.checks import as_input_error
from leastloss.estimators.classes import distinct, encode
from leastloss.rows.base import Block, Rows
from leastloss.rows.memory import MemoryRows


@dataclass(frozen=True)
class Classified:
    rows: Rows  # y is a place in `classes`, and a weight includes that of the row's class
    classes: NDArray[Any]
    class_weights: Floats


class Classifier(ClassifierMixin, BaseEstimator):
    class_weight: Any
    classes_: NDArray[Any]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted."""
        from sklearn.metrics import accuracy_score  # slow to import, and no fit needs it

        y, predicted, weights = map(inputs.computed, (y, self.predict(X), sample_weight))
        with as_input_error():
            return accuracy_score(y, predicted, sample_weight=weights)

    def _classified(self, X: Any, y: Any, sample_weight: Any) -> Classified:
        if inputs.is_elsewhere(X):
            return self._classified_elsewhere(X, y, sample_weight)
        X = inputs.matrix(self, X, fitting=True)
        labels = encode(self, y, X.shape[0], sample_weight, self.class_weight)
        rows = MemoryRows(X, cast(Floats, labels.codes), labels.weights)  # blocks convert their own
        return Classified(rows, labels.classes, labels.class_weights)

    def _classified_elsewhere(self, X: Any, y: Any, sample_weight: Any) -> Classified:
        """The classes of `Rows` are the whole numbers in their own target."""
        names = None
        if y is not None and not isinstance(X, Rows):
            from leastloss.estimators.dask_input import numbered

            names, y = numbered("y", y, distinct)
        rows = inputs.regression_rows(self, X, y, sample_weight)[0]
        if rows.n_targets > 1:
            raise InputError(f"y must be one column of classes, not {rows.n_targets}.")
        seen = rows.reduce(_class_totals, _add_totals)
        by_value = sorted((value, total) for value, total in seen.items() if total)
        if len(by_value) < 2:
            raise InputError(
                f"y has {'only one' if by_value else 'no'} class in its rows of positive weight. "
                "A classifier needs rows of at least two classes."
            )
        values, totals = map(np.array, zip(*by_value, strict=True))
        # One row for each class, with all its weight, has the same classes and class weights.
        found = encode(
            self, values if names is None else names[values], len(values), totals, self.class_weight
        )
        places, factors = found.codes.astype(np.float64), cast(Floats, found.weights) / totals
        is_even = (factors == 1).all()

        def renumbered(block: Block) -> Block:
            at = values.searchsorted(block.y[:, 0]).clip(max=len(values) - 1)
            own = 1.0 if block.weights is None else block.weights
            return replace(
                block, y=places[at, None], weights=block.weights if is_even else own * factors[at]
            )

        is_numbered = len(seen) == len(values) and (values == places).all()
        rows = rows if is_even and is_numbered else rows.view(renumbered)
        return Classified(rows, found.classes, found.class_weights)


def _class_totals(block: Block) -> dict[int, float]:
    labels, codes = distinct(block.y[:, 0])
    totals = np.bincount(codes, block.weights, len(labels))
    return dict(zip(map(int, labels), totals.tolist(), strict=True))


def _add_totals(left: dict[int, float], right: dict[int, float]) -> dict[int, float]:
    return {label: left.get(label, 0) + right.get(label, 0) for label in left | right}
