"""Columns that give the answer away."""

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.jobs.classify.task import Task

_MOST_CHANGES = 0.05  # as a share of what chance gives
_FEWEST_BY_CHANCE = 12  # changes: with fewer, luck could explain their absence
_GROUP = 3  # rows with one value


def gives_away(task: Task, name: str) -> bool:
    """Whether the class hardly ever changes between rows that are neighbours in this column.

    That catches a threshold, a code for each class, and a cell that only one class fills in.
    """
    if task.columns.kind(name) == "text":
        labels = task.columns.labels(name)
        values: Ints | Floats = labels.groups[labels.codes]
    else:
        values = task.columns.numbers(name)
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    tie_break = np.random.default_rng(0).random(len(task))  # the rows may be sorted by class
    order = np.lexsort((tie_break, level))
    level, y = level[order], task.y[order]
    in_group = sizes[level] >= _GROUP
    counted = (level[1:] == level[:-1]) | ~(in_group[1:] & in_group[:-1])
    shares = np.bincount(y) / len(y)
    by_chance = counted.sum() * (1 - shares @ shares)
    changes = np.count_nonzero((y[1:] != y[:-1]) & counted) - (task.n_classes - 1)
    return bool(by_chance >= _FEWEST_BY_CHANCE and changes <= _MOST_CHANGES * by_chance)
