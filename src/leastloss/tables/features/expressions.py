"""Arithmetic on columns, as data. Only what is listed here can be built, typed or decoded."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.tables.features.columns import Columns
from leastloss.tables.features.wording import as_label

MAX_PARTS = 100

FUNCTIONS: dict[str, np.ufunc] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
    "sin": np.sin,
    "cos": np.cos,
    "min": np.minimum,
    "max": np.maximum,
}
OPERATORS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "negative": np.negative,
    # The C library's pow rounds once. np.power may take a vector routine that is less exact, and
    # repeated multiplication rounds at each step: either costs digits in a polynomial fit.
    "^": np.float_power,
}
OPERATIONS = FUNCTIONS | OPERATORS
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "negative": 3, "^": 4}
TIGHTEST = 5


class Node(Struct, frozen=True, tag=str.lower, forbid_unknown_fields=True):
    def parts(self) -> Iterator[Node]:
        yield self

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(part.name for part in self.parts() if isinstance(part, Column)))

    @property
    def column(self) -> str | None:
        """The column's name, if this is nothing but a column."""
        return None

    @property
    def logged(self) -> str | None:
        """The column's name, if this is exactly log(column)."""
        return None

    @property
    def precedence(self) -> int:
        return TIGHTEST


class Column(Node, frozen=True):
    name: str

    @property
    def column(self) -> str:
        return self.name

    def values(self, columns: Columns) -> Floats:
        return columns.numbers(self.name)


class Constant(Node, frozen=True):
    value: float

    @property
    def name(self) -> str:
        return as_label(self.value)

    def values(self, columns: Columns) -> Floats:
        return np.full(columns.n_rows, self.value)


class Call(Node, frozen=True):
    function: str
    arguments: tuple[Expression, ...]

    def __post_init__(self) -> None:
        if self.function not in OPERATIONS:
            raise InputError(f"{self.function!r} is not a function that a formula may use.")
        if len(self.arguments) != (needed := OPERATIONS[self.function].nin):
            raise InputError(f"{self.function}() takes {needed} argument{'s' * (needed > 1)}.")
        check_size(sum(1 for _ in self.parts()))

    def parts(self) -> Iterator[Node]:
        yield self
        for argument in self.arguments:
            yield from argument.parts()

    @property
    def logged(self) -> str | None:
        return self.arguments[0].column if self.function == "log" else None

    @property
    def precedence(self) -> int:
        return PRECEDENCE.get(self.function, TIGHTEST)

    @property
    def name(self) -> str:
        if self.function in FUNCTIONS:
            return f"{self.function}({', '.join(argument.name for argument in self.arguments)})"
        last = operand(self.arguments[-1], self.precedence + 1)
        if self.function == "negative":
            return f"-{last}"
        if self.function == "^":
            return f"{operand(self.arguments[0], TIGHTEST)}^{last}"
        return f"{operand(self.arguments[0], self.precedence)} {self.function} {last}"

    def values(self, columns: Columns) -> Floats:
        """The result, with NaN wherever it or anything on the way to it is not finite."""
        arguments = [argument.values(columns) for argument in self.arguments]
        with np.errstate(all="ignore"):
            result = OPERATIONS[self.function](*arguments)
        for values in (result, *arguments):
            result[~np.isfinite(values)] = np.nan
        return result


Expression = Column | Constant | Call


def operand(expression: Expression, precedence: int) -> str:
    return expression.name if expression.precedence >= precedence else f"({expression.name})"


def power(base: Expression, exponent: float) -> Expression:
    return base if exponent == 1 else Call("^", (base, Constant(float(exponent))))


def check_size(parts: int) -> None:
    if parts > MAX_PARTS:
        raise InputError(
            f"An expression in the formula has more than {MAX_PARTS} names, numbers and "
            "operations. Compute it as a column of the table."
        )
