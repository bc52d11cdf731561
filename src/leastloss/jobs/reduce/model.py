"""Principal components, as they are saved."""

from typing import Any

import numpy as np
import polars as pl

from leastloss.arrays import Floats
from leastloss.jobs.inputs import finite_numbers
from leastloss.jobs.model import Model, beside_input, refuse_options, require_array, row_by_row
from leastloss.jobs.space import Space, label_of
from leastloss.tables.features import Columns
from leastloss.tables.features.design import Input
from leastloss.tables.features.steps import Levels, Number, Step
from leastloss.tables.features.wording import MICROSECONDS_A_DAY
from leastloss.tables.table import Table


def score_names(count: int) -> list[str]:
    return [f"pc{j}" for j in range(1, count + 1)]


class Fitted(Model, frozen=True):
    space: Space
    axes: np.ndarray  # (components, terms)

    def __post_init__(self) -> None:
        require_array(self.axes, max(self.axes.size // self.space.width, 1), self.space.width)

    def predict(self, table: Table, *, restore: bool = False, **options: Any) -> pl.DataFrame:
        """Scores from the original columns, or with `restore` the other way round."""
        refuse_options(options)
        return (
            self._restore(table) if restore else row_by_row(table, self.space.design, self._score)
        )

    def _score(self, columns: Columns) -> dict[str, Floats]:
        scores = self.axes @ self.space.points(columns).T
        return dict(zip(score_names(len(scores)), scores, strict=True))

    def _restore(self, table: Table) -> pl.DataFrame:
        names, space = score_names(len(self.axes)), self.space
        scores = np.array([finite_numbers(table, name) for name in names])
        gaps = np.isnan(scores)
        scores[gaps] = 0
        inputs = {column.name: column for column in space.design.inputs}
        restored = {}
        for step, part in space.design.parts():
            with np.errstate(over="ignore", invalid="ignore"):
                terms = scores.T @ self.axes[:, part] * space.scale[part] + space.centre[part]
            name = space.design.terms[part.start].source
            restored[name] = _original(step, inputs[name], terms)
        notes = pl.Series([None] * table.n_rows, dtype=pl.String)
        if len(incomplete := np.flatnonzero(gaps.any(axis=0))):
            lacking = (", ".join(np.compress(gaps[:, row], names)) for row in incomplete)
            notes.scatter(incomplete, [f"{which} missing, taken as 0" for which in lacking])
        note = "note" if "note" not in restored else "note (restore)"
        return beside_input(table, pl.DataFrame(restored | {note: notes}))


def _original(step: Step, column: Input, terms: Floats) -> pl.Series:
    """The value of a column that lies nearest to these values of its terms."""
    if isinstance(step, Levels):
        labels = pl.Series([label_of(level) for level in step.levels], dtype=pl.String)
        return labels.gather(terms.argmax(axis=1))
    if isinstance(step, Number):
        values = terms[:, 0] * step.unit + step.origin
    else:  # a tick or nothing
        values = np.where(terms[:, 0] > 0.5, np.nan, (column.span or [np.nan])[0])
    if column.kind == "date":
        milliseconds = pl.Series(np.round(values * MICROSECONDS_A_DAY / 1000))
        in_calendar = milliseconds.set(~milliseconds.is_between(-6e13, 25e13), None)
        return in_calendar.cast(pl.Int64).cast(pl.Datetime("ms"))
    return pl.Series(values, nan_to_null=True)
