"""What a job learns: plain data that predicts from a table, and that a model file can hold."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import polars as pl
from msgspec import Struct

from leastloss.errors import InputError
from leastloss.tables.features import Columns, Design
from leastloss.tables.table import Table

_BATCH_NUMBERS = 1 << 21  # of features at a time


class Model(Struct, frozen=True, forbid_unknown_fields=True):
    """A job's model is the subclass `Fitted` in its `model` module.

    Fields are what msgspec can decode, and NumPy arrays annotated as `np.ndarray`. They come from
    a file that anyone may have written, so `__post_init__` checks that they fit together.
    """

    by_row: ClassVar[bool] = True
    """Whether a row's answer needs no other row, so that a large table can come in pieces."""

    @property
    def compiles(self) -> bool:
        """Whether predicting may run a kernel. If not, nothing should wait to import Numba."""
        return True

    def predict(self, table: Table, **options: Any) -> pl.DataFrame:
        raise NotImplementedError


def row_by_row(
    table: Table, design: Design, answers: Callable[[Columns], dict[str, Any]]
) -> pl.DataFrame:
    """The input's columns, then a model's answers, then a note on each row that needs one."""
    columns = columns_for(table, design)
    n_batches = 1 + table.n_rows * len(design.terms) // _BATCH_NUMBERS
    batches = map(columns.take, np.array_split(np.arange(table.n_rows), n_batches))
    with np.errstate(all="ignore"):  # a row far enough out to overflow has a note that says so
        answered = pl.concat(pl.DataFrame(answers(batch), nan_to_null=True) for batch in batches)
    return beside_input(table, answered.with_columns(design.remarks(columns)))


def columns_for(table: Table, design: Design) -> Columns:
    """The columns that a design needs, matched by name and read as training read them."""
    kinds = design.kinds
    found = table.each(lambda name: table.column(name, kinds[name]).alias(name), kinds)
    return Columns.of(found, table.n_rows)


def beside_input(table: Table, answers: pl.DataFrame) -> pl.DataFrame:
    """An input column with an answer's name is kept under another one."""
    original = table.original()
    for name in [name for name in original.columns if name in answers.columns]:
        spare = f"{name} (input)"
        while spare in original.columns:
            spare += "*"
        original = original.rename({name: spare})
    return original.hstack(answers)


def refuse_options(options: dict[str, Any]) -> None:
    """For options of `predict` that belong to another kind of model."""
    for name in options:
        raise InputError(f"--{name.replace('_', '-')} does not apply to this kind of model.")


def require_array(array: np.ndarray, *shape: int, kind: str = "f") -> None:
    """For `__post_init__`: the array has this shape and type of number, and is finite."""
    if array.shape != shape or array.dtype.kind != kind or not np.isfinite(array).all():
        raise ValueError("an array does not fit the rest of the model")
