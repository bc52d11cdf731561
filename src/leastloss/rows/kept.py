"""Rows whose blocks are costly to make, for a solver that passes over them many times."""

import operator
from collections.abc import Callable
from typing import TypeVar

from leastloss.rows.base import Block, Rows

T = TypeVar("T")


class KeptRows(Rows):
    """Each block is made once, where the rows have room to keep it."""

    def __init__(self, rows: Rows) -> None:
        self._blocks = rows.cache(lambda block: block)
        self.n_rows, self.n_columns = rows.n_rows, rows.n_columns

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add
    ) -> T:
        return self._blocks.reduce(function, merge)
