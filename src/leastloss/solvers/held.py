"""A few rows of a whitened design, brought into memory to be solved exactly."""

from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.rows.base import Block, require_room
from leastloss.solvers.whitened import Whitened, times_weights


@dataclass(frozen=True)
class Held:
    numbers: Ints  # among all rows, or -1 for a row that is not one of them
    Z: Floats
    y: Floats
    w: Floats

    def __len__(self) -> int:
        return len(self.y)

    @classmethod
    def of(
        cls, design: Whitened, block: Block, which: Mask, chance: Floats | None = None
    ) -> "Held":
        """The chosen rows of positive weight. One drawn with a `chance` stands for its inverse."""
        rows = np.flatnonzero(which if block.weights is None else which & (block.weights > 0))
        part = block.select(rows)
        weights = times_weights(part, np.ones(len(rows)) if chance is None else 1 / chance[rows])
        return cls(block.start + rows, design.coordinates(part), part.y[:, 0], weights)

    @classmethod
    def made_up(cls, Z: Floats, y: Floats, w: Floats) -> "Held":
        return cls(np.full(len(y), -1), Z, y, w)

    @classmethod
    def join(cls, parts: list["Held"]) -> "Held":
        fields = zip(*((part.numbers, part.Z, part.y, part.w) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def select(self, which: Mask) -> "Held":
        return Held(self.numbers[which], self.Z[which], self.y[which], self.w[which])

    def residuals(self, theta: Floats) -> Floats:
        return self.y - self.Z @ theta


def both(left: list[Held], right: list[Held]) -> list[Held]:
    """The merge for lists of held rows."""
    require_room(sum(part.Z.size for part in left + right))
    return left + right
