"""What every job returns."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from leastloss.errors import InputError
from leastloss.jobs.model import Model
from leastloss.jobs.model_file import read_model, write_model
from leastloss.jobs.source import Source, Spread
from leastloss.tables.read import Reading
from leastloss.tables.stacking import stacked
from leastloss.tables.table import Table
from leastloss.tables.write import check_outputs, whole_file, write_table
from leastloss.views.json import as_json
from leastloss.views.summary import Section, Summary
from leastloss.views.terminal import as_text


class Result:
    """A validated model and what the job found. It prints a summary; a notebook shows a page."""

    def __init__(
        self,
        model: Model,
        summary: Summary,
        tables: Sequence[Table] = (),
        sections: Callable[[], list[Section]] | None = None,
        rows: Callable[[], pl.DataFrame] | None = None,
    ) -> None:
        """`sections` and `rows` take work, so they are made only when they are asked for."""
        self.model, self.summary = model, summary
        self._sources = [path.absolute() for table in tables for path in table.sources]
        self._missing = list(tables[0].reading.missing or ()) if tables else []
        self._sections, self._rows = sections, rows
        self._large = next((table.source for table in tables if isinstance(table, Spread)), None)

    @property
    def metrics(self) -> dict[str, float | None]:
        """The figures of merit, each naive one under "baseline_" and the same key."""
        found = {metric.key: metric.value for metric in self.summary.metrics}
        naive = (metric for metric in self.summary.metrics if metric.baseline is not None)
        return found | {f"baseline_{metric.key}": metric.baseline for metric in naive}

    @property
    def notes(self) -> list[str]:
        """Every decision that the job made."""
        return list(self.summary.notes)

    def terms(self) -> pl.DataFrame:
        """The model's terms, in the original units. Empty for a model that has none."""
        if not (grid := self.summary.terms):
            return pl.DataFrame()
        schema = {h.label: pl.String if h.style == "text" else pl.Float64 for h in grid.headings}
        columns = {h.label: [row[at] for row in grid.rows] for at, h in enumerate(grid.headings)}
        return pl.DataFrame(columns, schema, strict=False)

    def rows(self) -> pl.DataFrame:
        """What `-o` writes: the job's answer for the rows that it was given."""
        return stacked(list(self._own_rows()))

    def predict(self, table: Any, **options: Any) -> pl.DataFrame:
        """The table's columns, then the model's answers and a `note`, one row for each of its rows.

        `options` are those of reading a table, and any that this kind of model takes.
        """
        return stacked(list(self.predict_pieces(table, **options)))

    def predict_pieces(self, table: Any, **options: Any) -> Iterator[pl.DataFrame]:
        """As `predict`, some rows at a time if the table is too large for `memory`."""
        names = ["memory", *(field.name for field in dataclasses.fields(Reading))]
        source = Source.of(table, **{name: options.pop(name) for name in names if name in options})
        if self._missing:  # a word such as -999 must not become a number now
            missing = [*self._missing, *(source.reading.missing or ())]
            source = dataclasses.replace(
                source, reading=dataclasses.replace(source.reading, missing=missing)
            )
        for piece in source.each() if self.model.by_row else [source.whole()]:
            yield self.model.predict(piece, **options)

    def save(self, path: Path | str) -> None:
        """Write the model file, which `leastloss.load` opens."""
        summary = self._whole_summary.without_rows()
        write_model(self._output(path), self.model, summary, self._missing)

    def report(self, path: Path | str) -> None:
        """Write the page: one HTML file that needs no network."""
        from leastloss.views.page import as_page  # Matplotlib is slow to import

        page = as_page(self._whole_summary).encode()
        with whole_file(self._output(path)) as file:
            file.write(page)

    def write(self, path: Path | str) -> None:
        """Write `rows()` as .csv, .parquet or .xlsx."""
        write_table(self._own_rows(), self._output(path))

    def to_json(self) -> str:
        """What `--json` prints."""
        return as_json(self.summary)

    def __repr__(self) -> str:
        return as_text(self.summary)

    def _repr_html_(self) -> str:
        from leastloss.views.page import as_notebook_html

        return as_notebook_html(self._whole_summary)

    def _own_rows(self) -> Iterable[pl.DataFrame]:
        if self._rows is None:
            raise InputError("A model file holds no training rows. Give predict a table.")
        return map(self.model.predict, self._large.each()) if self._large else [self._rows()]

    @cached_property
    def _whole_summary(self) -> Summary:
        return replace(self.summary, sections=self._sections()) if self._sections else self.summary

    def _output(self, path: Path | str) -> Path:
        check_outputs([Path(path)], [source for source in self._sources if source.exists()])
        return Path(path)


def load(path: Path | str) -> Result:
    """Open a model file."""
    model, summary, missing = read_model(path)
    result = Result(model, summary)
    result._sources, result._missing = [Path(path).absolute()], missing
    return result


def predict(model: Result | Path | str, table: Any, **options: Any) -> pl.DataFrame:
    """Apply a model, or a model file, to a table. See `Result.predict`."""
    return (model if isinstance(model, Result) else load(model)).predict(table, **options)
