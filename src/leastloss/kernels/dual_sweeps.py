"""Coordinate descent on the dual of a linear SVM with sparse rows, after Hsieh and others (2008).

Each row has a force, and the slopes are Σ force·sign·x / penalty. A sweep visits the rows in a
random order, and gives each the best force for the slopes as they then are.
"""

from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import kernel
from leastloss.kernels.simd import item, prefetch, put

SIGN, WEIGHT, STIFFNESS, FORCE = range(4)
"""The columns of the table of rows. A unit of force moves its own row's margin by the stiffness."""

_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's
_HALF = np.uint64(32)


@kernel
def sweep(
    csr: Any,
    table: Floats,
    order: Ints,
    line: Floats,
    per_force: tuple[float, float],
    squared: bool,
    goal: tuple[float, float, int],
    seed: int,
) -> tuple[float, float, int]:
    """Sweep all rows, and then those that may still move. Returns a gap, a loss and the visits.

    `line` has the slopes and then the level, to which a unit of force adds `per_force`. It stops
    at a gap, at a share of the first sweep's gap, or after so many visits: that is the `goal`.
    """
    values, columns, starts = csr
    n, visits, random, level = len(order), 0, np.uint64(seed), line[-1]
    first_gap, first_loss, leeway, imbalance = 0.0, 0.0, np.inf, 0.0
    for row in range(len(table)):
        imbalance += table[row, FORCE] * table[row, SIGN]
    while True:
        for i in range(n - 1, 0, -1):
            random = random * _MULTIPLIER + _INCREMENT
            j = (random >> _HALF) * np.uint64(i + 1) >> _HALF
            order[i], order[j] = order[j], order[i]
        gap, loss, worst, n_kept = 0.0, 0.0, 0.0, 0
        for place in range(n):
            row, coming = item(order, place), item(starts, item(order, min(place + 2, n - 1)))
            prefetch(values, coming)
            prefetch(columns, coming)
            score, first, end = level, item(starts, row), item(starts, row + 1)
            for at in range(first, end):
                score += item(values, at) * item(line, item(columns, at))
            sign, weight, force = table[row, SIGN], table[row, WEIGHT], table[row, FORCE]
            short = 1 - sign * score
            give, most = (0.5 / weight, np.inf) if squared else (0.0, weight)
            cost = weight * max(short, 0.0) * (short if squared else 1.0)
            loss, gap = loss + cost, gap + cost + force * (force * give / 2 - short)

            pull = short - force * give
            new = max(force + pull / (table[row, STIFFNESS] + give), 0.0)
            table[row, FORCE] = min(new, most)
            push = (table[row, FORCE] - force) * sign
            if push != 0:
                for at in range(first, end):
                    j = item(columns, at)
                    put(line, j, item(line, j) + push * per_force[0] * item(values, at))
                level, imbalance = level + push * per_force[1], imbalance + push
                worst = max(worst, abs(pull))
            if push != 0 or abs(pull) <= leeway:  # the others are pressed hard against a bound
                order[place], order[n_kept] = order[n_kept], row
                n_kept += 1

        # The level is free, so the forces must balance. It is the multiplier of that constraint.
        line[-1] = level = level + imbalance * per_force[1]
        gap += abs(imbalance * level)
        if not visits:
            first_gap, first_loss = gap, loss
        visits, n, leeway = visits + n, n_kept, worst
        if gap <= max(goal[0], goal[1] * first_gap) or visits >= goal[2] or not n:
            return first_gap, first_loss, visits
