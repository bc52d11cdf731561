"""A task's features in units in which a penalty or a distance treats all terms alike."""

from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats
from leastloss.jobs.classify.task import Task
from leastloss.jobs.encoded import Encoded
from leastloss.jobs.population import Census, Population
from leastloss.rows.base import Rows
from leastloss.rows.memory import MemoryRows
from leastloss.tables.features import Columns, Design
from leastloss.tables.features.steps import Number


@dataclass(frozen=True)
class Scaled:
    design: Design
    units: Floats
    rows: Rows  # with the classes numbered among those that are present
    census: Census | None

    @classmethod
    def of(cls, task: Task, design: Design, population: Population | None = None) -> "Scaled":
        units = _units(design, task.columns)

        def encode(columns: Columns) -> Floats:
            X = design.matrix(columns)
            return np.divide(X, units, out=X)

        if population:
            return cls(design, units, *population.rows(encode, len(units)))
        y = (np.cumsum(task.totals > 0) - 1.0)[task.y]
        weights = task.weights / task.weights.mean() if np.ptp(task.weights) else None
        X = Encoded(task.columns, encode, len(units)).held()
        return cls(design, units, MemoryRows(X, y, weights), None)


def _units(design: Design, columns: Columns) -> Floats:
    """1 for an indicator, and for a number its spread among the rows that are off its median.

    By its plain standard deviation, a column that is nearly always 0 would throw its few other
    rows far out.
    """
    some, units = columns.thinned(), np.array([term.step for term in design.terms])
    for step, part in design.parts():
        if isinstance(step, Number) and not design.terms[part.start].indicator:
            values = some.numbers(step.column)
            units[part] /= np.sqrt(np.mean((values < step.fill) | (values > step.fill)) or 1)
    return units
