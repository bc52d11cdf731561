"""A linear model of a number, as it is saved."""

from typing import Annotated, Any

import numpy as np
import polars as pl
from msgspec import Meta, Struct

from leastloss.arrays import Floats
from leastloss.jobs.model import Model, refuse_options, require_array, row_by_row
from leastloss.tables.features import Columns, Design
from leastloss.tables.table import Table

LEVEL = 0.95
"""Of the intervals for predictions and for coefficients."""

_LARGEST_LOG = 325  # beyond any target that can be fitted, and yet its square is finite


class Reach(Struct, frozen=True, forbid_unknown_fields=True):
    """How far the actual value lies from a prediction, at a few predictions in rising order."""

    knots: Annotated[list[tuple[float, float, float]], Meta(min_length=1)]  # prediction, low, high
    log: bool  # whether low and high are logs of ratios, and not differences

    def around(self, predictions: Floats) -> list[Floats]:
        at, *ends = np.transpose(self.knots)
        misses = (np.interp(predictions, at, end) for end in ends)
        return [predictions * _exp(miss) if self.log else predictions + miss for miss in misses]


class Fitted(Model, frozen=True):
    design: Design
    coef: np.ndarray
    intercept: float
    log: bool  # whether the line is fitted to the target's logarithm
    correction: float = 1.0  # the factor from exp(mean log) to the mean
    reach: Reach | None = None

    def __post_init__(self) -> None:
        require_array(self.coef, len(self.design.terms))

    @property
    def compiles(self) -> bool:
        return False

    def from_features(self, X: Floats) -> Floats:
        line = X @ self.coef + self.intercept
        return self.correction * _exp(line) if self.log else line

    def predict(self, table: Table, **options: Any) -> pl.DataFrame:
        refuse_options(options)
        return row_by_row(table, self.design, self._answers)

    def _answers(self, columns: Columns) -> dict[str, Floats]:
        prediction = self.from_features(self.design.matrix(columns))
        low, high = self.reach.around(prediction) if self.reach else [prediction * np.nan] * 2
        return {"prediction": prediction, "prediction_low": low, "prediction_high": high}


def _exp(logs: Floats) -> Floats:
    return np.exp(logs.clip(-_LARGEST_LOG, _LARGEST_LOG))
