"""What `classify` was asked to do, as checked arrays."""

from dataclasses import dataclass, replace

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.estimators.parameters import require_number
from leastloss.jobs import inputs
from leastloss.jobs.classify.labels import Classes, read_classes
from leastloss.jobs.population import Observed, Population, n_typical
from leastloss.jobs.validation import N_FOLDS
from leastloss.tables.features import Columns, Design, Formula
from leastloss.tables.table import Table


@dataclass(frozen=True)
class Costs:
    miss: float = 1.0
    false_alarm: float = 1.0
    given: bool = False

    @classmethod
    def of(cls, miss: float | None, false_alarm: float | None) -> "Costs":
        for option, cost in ("--cost-miss", miss), ("--cost-false-alarm", false_alarm):
            require_number(option, 1 if cost is None else cost, above=0)
        return cls(miss or 1.0, false_alarm or 1.0, (miss, false_alarm) != (None, None))

    @property
    def threshold(self) -> float:
        """Above this probability a miss is expected to cost more than a false alarm."""
        return 1 / (1 + self.miss / self.false_alarm)


@dataclass(frozen=True)
class Task:
    name: str  # of what is predicted
    classes: Classes
    columns: Columns
    y: Ints  # each row's place among the classes
    weights: Floats  # how many of the table's rows each one stands for
    costs: Costs
    formula: Formula | None
    keep: tuple[str, ...] = ()  # features that were asked for by name

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        return len(self.classes.names)

    @property
    def totals(self) -> Floats:
        """The table's rows in each class."""
        return np.bincount(self.y, self.weights, self.n_classes).astype(np.float64)

    def take(self, rows: Ints | Mask) -> "Task":
        columns = self.columns.take(rows)
        return replace(self, columns=columns, y=self.y[rows], weights=self.weights[rows])

    def typical(self, population: Population | None) -> "Task":
        """The random sample, with more rows of any class that is too rare in it to be tested."""
        if population is None:
            return self
        n, table = n_typical(self.columns, population), population.table
        is_rare = np.bincount(self.y[:n], minlength=self.n_classes) < N_FOLDS
        weights = np.where(is_rare[self.y], 1.0, table.n_read / table.n_sampled)
        return replace(self, weights=weights).take((np.arange(len(self)) < n) | is_rare[self.y])

    def sample(self, size: int, rng: np.random.Generator) -> tuple["Task", Ints]:
        """About `size` rows, and their numbers. A rare class gets extra rows, of less weight."""
        if len(self) <= size:
            return self, np.arange(len(self))
        counts = np.bincount(self.y)
        fewest = max(size // (4 * self.n_classes), 10)
        shares = np.diff(counts.cumsum() * size // len(self), prepend=0)
        quotas = np.minimum(counts, np.maximum(shares, fewest))
        drawn = [rng.choice(np.flatnonzero(self.y == c), q, False) for c, q in enumerate(quotas)]
        rows = np.sort(np.concatenate(drawn))
        sample = self.take(rows)
        return replace(sample, weights=(self.totals / quotas)[sample.y]), rows

    def design(self, tame: bool) -> Design:
        return inputs.learn_design(self.columns, self.formula, tame, self.keep)

    def mean(self, values: Floats | Mask) -> Floats:
        """Over the rows, which are the last axis."""
        return values @ self.weights / self.weights.sum()


def read_task(
    table: Table,
    target: str | None,
    formula: str | None,
    features: inputs.Names,
    ignore: inputs.Names,
    positive: object,
    costs: Costs,
) -> tuple[Task, Population | None, list[str]]:
    """The task on the usable rows, all such rows if there are more, and notes."""
    inputs.require_one_way(target, formula, features)
    if target is not None:
        name, parsed = table.find(target), None
        names = [name, *inputs.feature_names(table, features, ignore, [name])]
    else:
        parsed = inputs.read_formula(table, str(formula), ignore, ())
        name, names = parsed.target.name, parsed.inputs
        if parsed.target.column is None:
            raise InputError(f"Left of the ~ goes a column of classes, not {name}.")
        name = parsed.target.column

    def read(table: Table) -> tuple[Columns, dict[str, Mask]]:
        whole = Columns.of(table.columns(names), table.n_rows)
        if whole.kind(name) == "number":
            inputs.finite_numbers(table, name)
        return whole, parsed.gaps(whole) if parsed else {f"{name} is missing": whole.missing(name)}

    def observe(table: Table) -> Observed:
        whole, gaps = read(table)
        return Observed(whole, classes.places(whole.labels(name)).astype(np.float64), gaps=gaps)

    whole, gaps = read(table)
    used, notes = inputs.usable_rows(table, gaps, fewest=4)
    classes, y, remarks = read_classes(table, whole.take(used), name, positive)
    if costs.given and len(classes.names) > 2:
        raise InputError(
            f"Costs need two classes, and {name!r} has {len(classes.names)}. "
            "Set one against the rest with --positive."
        )
    others = {other: kind for other, kind in whole.kinds.items() if parsed or other != name}
    columns, keep = replace(whole, kinds=others).take(used), inputs.find_all(table, features)
    task = Task(name, classes, columns, y, np.ones(len(y)), costs, parsed, tuple(keep))
    return task, Population.of(table, observe), notes + remarks
