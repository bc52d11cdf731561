"""Cluster centres, as they are saved."""

from typing import Any

import numpy as np
import polars as pl

from leastloss.arrays import Ints
from leastloss.jobs.model import Model, refuse_options, require_array, row_by_row
from leastloss.jobs.space import Space
from leastloss.kernels.nearest import nearest
from leastloss.tables.features import Columns
from leastloss.tables.table import Table


class Fitted(Model, frozen=True):
    space: Space
    centres: np.ndarray  # (clusters, terms), the largest cluster first

    def __post_init__(self) -> None:
        require_array(self.centres, max(self.centres.size // self.space.width, 1), self.space.width)

    def predict(self, table: Table, **options: Any) -> pl.DataFrame:
        refuse_options(options)
        return row_by_row(table, self.space.design, self._answers)

    def _answers(self, columns: Columns) -> dict[str, Ints]:
        labels = nearest(self.space.points(columns), self.centres.astype(np.float64))
        return {"cluster": labels.astype(np.int64) + 1}
