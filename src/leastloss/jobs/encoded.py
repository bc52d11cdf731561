"""Features that are worked out from the columns a block of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from leastloss.arrays import Floats
from leastloss.rows.memory import MemoryRows
from leastloss.tables.features import Columns

Encode = Callable[[Columns], Floats]
"""From columns to features, such as a design's `matrix`."""


@dataclass(frozen=True)
class Encoded:
    """A matrix that takes no room until some of its rows are asked for."""

    columns: Columns
    encode: Encode
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.columns.n_rows, self.width

    @property
    def nbytes(self) -> int:
        """Roughly, for Dask to know when a worker is full."""
        return 8 * self.columns.n_rows * len(self.columns.kinds)

    def __getitem__(self, rows: Any) -> Floats:
        return self.encode(self.columns.take(rows))

    def held(self) -> Floats:
        """Every row at once, as kernels read them, for a fit that makes many passes."""
        return MemoryRows(self).stack(lambda block: block.X)
