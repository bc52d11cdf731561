"""What `regress` was asked to do, as checked arrays."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.jobs import inputs
from leastloss.rows.base import part_of
from leastloss.solvers.losses import Loss
from leastloss.tables.features import Columns, Design, Formula, prepare
from leastloss.tables.features.statistics import is_constant
from leastloss.tables.features.steps import Number
from leastloss.tables.features.taming import fences
from leastloss.tables.table import Table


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
        if self.formula:
            return self.formula.learn(self.columns)
        design = prepare(self.columns, tame=tame, keep=self.keep)
        return _fenced(design) if tame else design

    def mean(self, values: Floats) -> Floats:
        """Over the rows, which are the last axis."""
        return np.average(values, axis=-1, weights=self.weights)


def read_task(
    table: Table,
    loss: Loss,
    target: str | None,
    formula: str | None,
    features: inputs.Names,
    ignore: inputs.Names,
    weights: str | None,
    cluster_by: inputs.Names,
) -> tuple[Task, list[str]]:
    """The task on the usable rows, and a note on those that are not."""
    if (target is None) == (formula is None):
        raise InputError("Say what to predict with either --target or --formula.")
    if formula is not None and features:
        raise InputError("A formula names its own columns, so leave out --features.")
    weights = None if weights is None else table.find(weights)
    ways = inputs.find_all(table, cluster_by)
    if len(ways) > 2:
        raise InputError("--cluster-by takes one column or two.")
    w, gaps = inputs.row_weights(table, weights)
    roles = [*ways, *([weights] if weights else [])]

    if target is not None:
        name, parsed = table.find(target), None
        y = _target(table, name)
        keep = tuple(inputs.find_all(table, features))
        taken = [name, *(role for role in roles if role not in keep)]
        columns = Columns.of(
            table.columns(inputs.feature_names(table, features, ignore, taken)), len(y)
        )
        gaps = {f"{name} is missing": np.isnan(y)} | gaps
    else:
        parsed, keep = inputs.read_formula(table, str(formula), ignore, roles), ()
        numeric = dict.fromkeys(parsed.target.inputs, "number")
        columns = Columns.of(table.columns(parsed.inputs, numeric))  # type: ignore[arg-type]
        logged = parsed.target.logged
        name = logged or parsed.target.name
        y = columns.numbers(logged) if logged else parsed.target.values(columns)
        gaps = parsed.gaps(columns) | gaps

    labels = Columns.of(table.columns(ways, dict.fromkeys(ways, "text")), len(y))
    clusters = [(way := labels.labels(column)).groups[way.codes] for column in ways]
    gaps |= {f"{column} is missing": labels.missing(column) for column in ways}
    used, notes = inputs.usable_rows(table, gaps)
    stacked = np.column_stack(clusters) if ways else None
    task = Task(name, columns, y, w, stacked, loss, parsed, keep).take(used)
    if is_constant(task.y.min(), task.y.max()):
        raise InputError(f"{name!r} is {task.y[0]:g} in every row, so there is nothing to predict.")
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


def _fenced(design: Design) -> Design:
    """Bound the columns that had no extreme value too, since the next rows may bring one."""
    spans = {column.name: column.span for column in design.inputs if column.kind == "number"}
    steps = [
        msgspec.structs.replace(step, bounds=fences(*span))
        if isinstance(step, Number) and not step.bounds and (span := spans.get(step.column))
        else step
        for step in design.steps
    ]
    return msgspec.structs.replace(design, steps=steps)
