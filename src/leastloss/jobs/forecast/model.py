"""A linear forecast of returns, as it is saved."""

from typing import Any, ClassVar

import numpy as np
import polars as pl

from leastloss.errors import InputError
from leastloss.jobs.forecast.fundamentals import read_beside
from leastloss.jobs.forecast.recipe import Recipe
from leastloss.jobs.forecast.signals import Signals
from leastloss.jobs.model import Model, beside_input, refuse_options, require_array
from leastloss.tables.table import Table


class Fitted(Model, frozen=True):
    by_row: ClassVar[bool] = False

    recipe: Recipe
    coef: np.ndarray
    intercept: float
    trained_through: float  # the last date of any price that it learnt from, in seconds since 1970

    def __post_init__(self) -> None:
        require_array(self.coef, len(self.recipe.signals))

    def predict(self, table: Table, **options: Any) -> pl.DataFrame:
        """A row's forecast depends on its peers of that date, and on its asset's earlier rows."""
        source = options.pop("fundamentals", None)
        refuse_options(options)
        if self.recipe.reports and source is None:
            raise InputError("This model uses fundamentals. Give the latest with --fundamentals.")
        if not self.recipe.reports and source is not None:
            raise InputError("This model uses no fundamentals, so leave out --fundamentals.")
        fundamentals = None if source is None else read_beside(source, table)
        signals = Signals.of(self.recipe, table, fundamentals)

        rows = signals.panel.source
        prediction = np.full(table.n_rows, np.nan)
        prediction[rows] = signals.forecasts(self.coef, self.intercept)
        unused = "no forecast: a repeat, or it lacks a date, an asset or a price"
        if self.recipe.layout.every:
            unused += ", or it is not the last of its period"
        note = pl.repeat(unused, table.n_rows, eager=True).scatter(rows, self._remarks(signals))
        answers = pl.DataFrame({"prediction": prediction, "note": note}, nan_to_null=True)
        return beside_input(table, answers)

    def _remarks(self, signals: Signals) -> pl.Series:
        panel, usable = signals.panel, signals.usable
        seconds = panel.calendar.times.astype(np.int64)[panel.date] / 1e6
        cases = {
            "no forecast: it has no signal, or no other asset to compare with": ~usable,
            "in sample: the model has seen this date": usable & (seconds <= self.trained_through),
        }
        for name, present in zip(self.recipe.names, signals.present.T, strict=True):
            cases[f"no {name}, so taken as average"] = usable & ~present
        said = [pl.when(pl.Series(rows)).then(pl.lit(text)) for text, rows in cases.items()]
        joined = pl.select(pl.concat_str(said, separator="; ", ignore_nulls=True))
        return joined.to_series().replace("", None)
