"""A few rows of a whitened design, brought into memory to be solved exactly."""

from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.rows.base import Block, require_room
from leastloss.solvers.whitened import Whitened


@dataclass(frozen=True)
class Held:
    numbers: Ints  # among all rows, or -1 for a row that is not one of them
    Z: Floats
    y: Floats
    w: Floats

    def __len__(self) -> int:
        return len(self.y)

    @classmethod
    def of(cls, design: Whitened, block: Block, rows: Ints) -> "Held":
        """These rows, each of which has a positive weight."""
        part = block if len(rows) == len(block) else block.select(rows)
        weights = np.ones(len(rows)) if part.weights is None else part.weights
        return cls(block.start + rows, design.coordinates(part), part.y[:, 0], weights)

    @classmethod
    def where(cls, design: Whitened, block: Block, which: Mask) -> "Held":
        """The chosen rows of positive weight."""
        chosen = which if block.weights is None else which & (block.weights > 0)
        return cls.of(design, block, np.flatnonzero(chosen))

    @classmethod
    def made_up(cls, Z: Floats, y: Floats, w: Floats) -> "Held":
        return cls(np.full(len(y), -1), Z, y, w)

    @classmethod
    def join(cls, parts: list["Held"]) -> "Held":
        if len(parts := [part for part in parts if len(part)] or parts[:1]) == 1:
            return parts[0]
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
