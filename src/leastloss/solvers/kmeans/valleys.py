"""Whether clusters are separate groups of rows, or only slices of one cloud.

Between two groups the rows thin out. Along any line through a single cloud, however skewed, they
are at least as dense in the middle as at the thinner end. So count the rows in three equal lengths
of a tube: about one centre, about its neighbour, and half-way between.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from leastloss.arrays import Floats
from leastloss.kernels.distances import distances
from leastloss.kernels.nearest import nearest

_FEWEST_ROWS = 3  # with less at the thinner end and in the middle, a pair shows nothing either way
_EACH, _TOGETHER, _SURE = 1.0, 2.0, 3.0  # standard errors


@dataclass(frozen=True)
class Borders:
    """What lies between neighbouring clusters."""

    are_separated: bool  # most neighbours, with most of the rows, have valleys beyond chance
    n_valleys: int  # that are beyond doubt
    has_peak: bool  # some border runs through the thick of a group, and so cuts it in two


def borders(X: Floats, weights: Floats, centres: Floats) -> Borders:
    labels = nearest(X, centres)
    sizes = np.bincount(labels, weights, len(centres))
    members = np.split(np.argsort(labels), np.cumsum(np.bincount(labels, minlength=len(centres))))
    depths, has_valley = [], np.zeros(len(centres), bool)
    for a, b in _neighbours(centres):
        first = _place(X[members[a]], weights[members[a]], centres[[a, b]])
        second = _place(X[members[b]], weights[members[b]], centres[[b, a]])
        second[0] = 1 - second[0]
        if (depth := _depth(*np.hstack([first, second]))) is not None:
            depths.append(depth)
            has_valley[[a, b]] |= depth > _EACH
    are_separated = bool(
        2 * np.count_nonzero(np.greater(depths, _EACH)) > len(depths)
        and 2 * sizes[has_valley].sum() > sizes.sum()
        and sum(depths) > _TOGETHER * np.sqrt(len(depths))
    )
    return Borders(
        are_separated, sum(depth > _SURE for depth in depths), min(depths, default=0) < -_SURE
    )


def _neighbours(centres: Floats) -> Iterator[tuple[int, int]]:
    """The shortest links that connect them all."""
    apart = distances(centres, centres)
    # The tree would take a tiny distance for no link, and only the distances' order matters.
    tree = minimum_spanning_tree(np.where(apart > 0, 1 + apart / apart.max(), 0))
    return zip(*tree.nonzero(), strict=True)


def _place(X: Floats, weights: Floats, ends: Floats) -> Floats:
    """A cluster's rows along and across the line from its centre, at 0, to another, at 1.

    Each row pulls its centre toward itself, which in many columns is enough to clear a valley.
    So each is placed as if it had been left out of the mean.
    """
    others = weights.sum() - weights
    pull = np.divide(weights, others, out=np.zeros_like(weights), where=others > 0)[:, None]
    offsets = X - ends[0]
    lines, offsets = ends[1] - ends[0] + pull * offsets, offsets + pull * offsets
    squared_lengths = np.maximum(np.vecdot(lines, lines), np.finfo(float).tiny)
    along = np.vecdot(offsets, lines) / squared_lengths
    return np.array([along, np.vecdot(offsets, offsets) / squared_lengths - along**2, weights])


def _depth(along: Floats, squared_across: Floats, weights: Floats) -> float | None:
    """By how many standard errors the middle holds less than the thinner end."""
    if len(along) < _FEWEST_ROWS:
        return None
    # Clusters narrow toward their border. A slim tube does not, nor one of half of their rows.
    in_tube = squared_across <= np.maximum(np.median(squared_across), 0.25**2)
    first, middle, second = (weights[in_tube & (abs(along - at) < 0.25)] for at in (0, 0.5, 1))
    thinner = min(first, second, key=np.sum)
    if len(thinner) + len(middle) < _FEWEST_ROWS:
        return None
    return float((thinner.sum() - middle.sum()) / np.sqrt(thinner @ thinner + middle @ middle))
