"""Columns that separate the classes on their own, so that no likelihood has a maximum.

A column does so if it varies, and one class lies wholly on one side of all the others, ties
allowed. A level of a category in which some class never occurs is the usual case.
"""

from dataclasses import replace

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.kernels.columns import column_range
from leastloss.rows.base import Block
from leastloss.solvers.linear import Problem

_GLIMPSE = 1000  # rows, in which nearly every column is seen to overlap


def separating_columns(problem: Problem, n_classes: int) -> Ints:
    def ranges(block: Block) -> Floats:
        """For each class, the greatest −x and the greatest x."""
        block = block.counted()
        found = np.array([column_range(block.X[block.y[:, 0] == k]) for k in range(n_classes)])
        return found if problem.has_intercept else np.maximum(found, 0)  # the split must be at 0

    rows, varies = problem.rows, problem.moments.squares[: problem.d] > problem.rounding**2
    if rows.n_rows <= _GLIMPSE:
        return np.flatnonzero(varies & _are_apart(rows.reduce(ranges, np.maximum)))
    suspects = np.flatnonzero(varies & _are_apart(ranges(rows.sample(_GLIMPSE, seed=0))))
    if not len(suspects):
        return suspects
    rows = rows.view(lambda block: replace(block, X=block.X.take(suspects, axis=1)), len(suspects))
    return suspects[_are_apart(rows.reduce(ranges, np.maximum))]


def _are_apart(ranges: Floats) -> Mask:
    second, first = np.sort(ranges, axis=0)[-2:]
    of_the_others = np.where(ranges == first, second, first)
    return (ranges + of_the_others[:, ::-1] <= 0).any(axis=(0, 1))
