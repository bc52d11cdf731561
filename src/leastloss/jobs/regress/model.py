"""A linear model of a number, as it is saved."""

from typing import Any

import numpy as np
import polars as pl

from leastloss.arrays import Floats
from leastloss.jobs.model import Model, refuse_options, require_array, row_by_row
from leastloss.tables.features import Columns, Design
from leastloss.tables.table import Table

LEVEL = 0.95
"""Of the intervals for predictions and for coefficients."""

_LARGEST_LOG = 150  # keeps a wild extrapolation, its square and that one's square finite


class Fitted(Model, frozen=True):
    design: Design
    coef: np.ndarray
    intercept: float
    log: bool  # whether the line is fitted to the target's logarithm
    correction: float = 1.0  # the factor from exp(mean log) to the mean
    misses: tuple[float, float] | None = None  # bounds on held-out errors, on the line's scale

    def __post_init__(self) -> None:
        require_array(self.coef, len(self.design.terms))

    def from_features(self, X: Floats) -> Floats:
        line = X @ self.coef + self.intercept
        return (
            self.correction * np.exp(line.clip(-_LARGEST_LOG, _LARGEST_LOG)) if self.log else line
        )

    def predict(self, table: Table, **options: Any) -> pl.DataFrame:
        refuse_options(options)
        return row_by_row(table, self.design, self._answers)

    def _answers(self, columns: Columns) -> dict[str, Floats]:
        features = self.design.matrix(columns)
        prediction = self.from_features(features)
        low, high = (
            prediction * np.exp(miss) if self.log else prediction + miss
            for miss in self.misses or (np.nan, np.nan)
        )
        return {"prediction": prediction, "prediction_low": low, "prediction_high": high}
