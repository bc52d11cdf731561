"""The columns and rows that a job's options ask for."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.jobs.source import Spread
from leastloss.tables.features import Columns, Design, Formula, prepare
from leastloss.tables.features.design import squarable
from leastloss.tables.features.taming import fenced
from leastloss.tables.table import Table

Names = str | Sequence[str] | None
"""Column names: a list, or one string with commas between them."""


def find_all(table: Table, names: Names) -> list[str]:
    if isinstance(names, str):
        names = [names] if names in table.names else [n for n in names.split(",") if n.strip()]
    return list(dict.fromkeys(table.find(name) for name in names or ()))


def feature_names(
    table: Table, features: Names, ignore: Names, taken: Collection[str]
) -> list[str]:
    """The columns to learn from. `taken` are those with another role, such as the target."""
    asked, ignored = find_all(table, features), find_all(table, ignore)
    for name in set(asked).intersection(taken):
        raise InputError(f"{name!r} has another role in this job, so take it out of --features.")
    return [name for name in asked or table.names if name not in ignored and name not in taken]


def require_one_way(target: str | None, formula: str | None, features: Names) -> None:
    if (target is None) == (formula is None):
        raise InputError("Say what to predict with either --target or --formula.")
    if formula is not None and features:
        raise InputError("A formula names its own columns, so leave out --features.")


def read_formula(table: Table, text: str, ignore: Names, taken: Collection[str]) -> Formula:
    """A "." in it stands for no column that is ignored or has another role."""
    names = feature_names(table, None, ignore, taken)
    try:
        return Formula.parse(text, names)
    except InputError:
        if not taken:
            raise
        unnamed = [name for name in taken if name not in text]  # it may name one of them
        return Formula.parse(text, feature_names(table, None, ignore, unnamed))


def learn_design(
    columns: Columns, formula: Formula | None, tame: bool, keep: Collection[str]
) -> Design:
    """Exactly the formula's terms if there is one, and otherwise the columns prepared."""
    if formula:
        return squarable(formula.learn(columns))
    design = squarable(prepare(columns, tame=tame, keep=keep))
    return fenced(design) if tame else design


def finite_numbers(table: Table, name: str) -> Floats:
    """A column that must hold numbers, with NaN where one is missing."""
    values = table.column(name, "number").to_numpy()
    refuse_rows(table, np.isinf(values), f"{name!r} is infinite. Correct it or leave it empty.")
    return values


def refuse_rows(table: Table, wrong: Mask, problem: str) -> None:
    if wrong.any():
        raise InputError(f"In {table.name}, {table.locate(int(wrong.argmax()))}: {problem}")


def row_weights(table: Table, name: str | None) -> tuple[Floats | None, dict[str, Mask]]:
    """The weights in a column, and the rows that they leave out, by cause."""
    if name is None:
        return None, {}
    weights = finite_numbers(table, name)
    refuse_rows(table, weights < 0, f"the weight {name!r} is negative. Use 0 to leave a row out.")
    return weights, {f"{name} is missing": np.isnan(weights), f"{name} is 0": weights == 0}


def blank_rows(columns: Columns) -> dict[str, Mask]:
    """The rows that have no value at all, as a cause for leaving them out."""
    blank = np.ones(columns.n_rows, bool)
    for name in columns.kinds:
        if not (blank := blank & columns.missing(name)).any():
            break
    return {"every column is missing": blank}


def usable_rows(table: Table, gaps: Mapping[str, Mask], fewest: int = 2) -> tuple[Ints, list[str]]:
    """The rows without any of the gaps, and a note that counts the others by cause."""
    used, counts = (
        without_gaps(table, gaps),
        {cause: int(rows.sum()) for cause, rows in gaps.items()},
    )
    if len(used) < fewest:
        raise InputError(
            f"This job needs at least {fewest} rows, and {table.name} has {len(used)} that it "
            + (f"can use: {_causes(counts)}." if any(counts.values()) else "can use.")
        )
    # A `Population` counts the rows of a table that is not all here.
    return used, [] if isinstance(table, Spread) else note_on_gaps(len(used), table.n_rows, counts)


def without_gaps(table: Table, gaps: Mapping[str, Mask]) -> Ints:
    return np.flatnonzero(~np.any([np.zeros(table.n_rows, bool), *gaps.values()], axis=0))


def note_on_gaps(n_used: int, n_read: int, counts: Mapping[str, int]) -> list[str]:
    return [f"{n_used:,} of {n_read:,} rows used, because {_causes(counts)}."] * (n_used < n_read)


def _causes(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{cause} in {count:,}" for cause, count in counts.items() if count)
