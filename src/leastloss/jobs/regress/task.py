"""What `regress` was asked to do, as checked arrays."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.estimators.groups import cluster_keys
from leastloss.jobs import inputs
from leastloss.jobs.encoded import Encoded
from leastloss.jobs.population import Observed
from leastloss.rows.base import Rows, part_of
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.losses import Loss
from leastloss.tables.features import Columns, Design, Formula
from leastloss.tables.features.statistics import is_constant
from leastloss.tables.table import Kind, Table


@dataclass(frozen=True)
class Task:
    name: str  # of what is predicted
    columns: Columns
    y: Floats  # in the units that errors are reported in
    weights: Floats | None
    clusters: Ints | None  # (rows, ways)
    loss: Loss
    formula: Formula | None
    keep: tuple[str, ...] = ()  # features that were asked for by name

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Mask) -> "Task":
        weights, clusters = part_of(self.weights, rows), part_of(self.clusters, rows)
        return replace(
            self,
            columns=self.columns.take(rows),
            y=self.y[rows],
            weights=weights,
            clusters=clusters,
        )

    def design(self, tame: bool) -> Design:
        return inputs.learn_design(self.columns, self.formula, tame, self.keep)

    def rows(self, design: Design, *, clustered: bool = False) -> Rows:
        keys = cluster_keys(self.clusters, len(self)) if clustered else None
        X = Encoded(self.columns, design.matrix, len(design.terms))
        return MemoryRows(X.held(), self.y, self.weights, keys)

    def mean(self, values: Floats) -> Floats:
        """Over the rows, which are the last axis."""
        return np.average(values, axis=-1, weights=self.weights)


@dataclass(frozen=True)
class Question:
    """The job's options, with each column under its real name."""

    name: str
    formula: Formula | None
    features: list[str]
    keep: tuple[str, ...]
    weights: str | None
    ways: list[str]  # of clustering

    @classmethod
    def of(
        cls,
        table: Table,
        target: str | None,
        formula: str | None,
        features: inputs.Names,
        ignore: inputs.Names,
        weights: str | None,
        cluster_by: inputs.Names,
    ) -> "Question":
        inputs.require_one_way(target, formula, features)
        weights = None if weights is None else table.find(weights)
        ways = inputs.find_all(table, cluster_by)
        if len(ways) > 2:
            raise InputError("--cluster-by takes one column or two.")
        roles = [*ways, *([weights] if weights else [])]
        if target is None:
            parsed = inputs.read_formula(table, str(formula), ignore, roles)
            name = parsed.target.logged or parsed.target.name
            return cls(name, parsed, parsed.inputs, (), weights, ways)
        name, keep = table.find(target), tuple(inputs.find_all(table, features))
        taken = [name, *(role for role in roles if role not in keep)]
        return cls(
            name, None, inputs.feature_names(table, features, ignore, taken), keep, weights, ways
        )

    def observe(self, table: Table) -> Observed:
        weights, gaps = inputs.row_weights(table, self.weights)
        if self.formula:
            target = self.formula.target
            numeric: dict[str, Kind] = dict.fromkeys(target.inputs, "number")
            columns = Columns.of(table.columns(self.features, numeric))
            y = columns.numbers(target.logged) if target.logged else target.values(columns)
            gaps = self.formula.gaps(columns) | gaps
        else:
            y = _target(table, self.name)
            columns = Columns.of(table.columns(self.features), len(y))
            gaps = {f"{self.name} is missing": np.isnan(y)} | gaps
        labels = [table.column(way, "text").str.to_lowercase() for way in self.ways]
        gaps |= {f"{way.name} is missing": way.is_null().to_numpy() for way in labels}
        return Observed(columns, y, weights, pl.DataFrame(labels) if labels else None, gaps)

    def task(self, table: Table, loss: Loss) -> tuple[Task, list[str]]:
        """The task on the usable rows, and a note on those that are not."""
        seen = self.observe(table)
        used, notes = inputs.usable_rows(table, seen.gaps)
        clusters = None
        if seen.clusters is not None:
            clusters = seen.clusters.select(pl.all().rank("dense").fill_null(0)).to_numpy()
        assert seen.y is not None
        task = Task(
            self.name, seen.columns, seen.y, seen.weights, clusters, loss, self.formula, self.keep
        )
        task = task.take(used)
        if is_constant(task.y.min(), task.y.max()):
            raise InputError(
                f"{self.name!r} is {task.y[0]:g} in every row, so there is nothing to predict."
            )
        return task, notes


def _target(table: Table, name: str) -> Floats:
    try:
        return inputs.finite_numbers(table, name)
    except InputError:
        if table.column(name).dtype.is_numeric():
            raise
        raise InputError(
            f"{name!r} does not hold numbers, and regress predicts a number. "
            "To predict a category, use classify."
        ) from None
