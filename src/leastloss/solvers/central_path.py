"""The primal-dual interior-point method under quantile regression and the linear SVM.

    minimise Σ w·(above·u + below·v + ½·bend·u²) + ½·Σ ridge·θ²  where  y − Zθ = u − v,  u, v ≥ 0.

The bounds on v and u have multipliers a and b, and the slope of a row's loss is a − below. Without
a bend, a + b = above + below. With one the other costs must be 0, and then a = bend·u and b = 0.

The method follows the path on which a·v = b·u = μ as μ falls to zero, and each Newton step along it
is a weighted least-squares fit. The few dozen steps do not depend on how the columns are scaled.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.gram import cross_products
from leastloss.kernels.jit import given
from leastloss.kernels.mehrotra import CURVED, HEIGHT, A, U, advance
from leastloss.kernels.tiles import LANES, NO_TARGETS, new_tile, round_up
from leastloss.rows.abandon import give_up_if_abandoned
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.curvature import cholesky

_MOST_STEPS = 200
_SMALL_COLUMNS, _SMALL_NUMBERS = 64, 1 << 19  # up to which neither LAPACK nor threads would help


class Costs(NamedTuple):
    above: float
    below: float
    bend: float = 0.0


@dataclass(frozen=True)
class Reached:
    theta: Floats
    state: Floats  # u, v, b and a
    n_iter: int
    gap: float  # Σ w·(b·u + a·v)
    size: float  # the objective, or its ceiling


def shares_of_gap(w: Floats) -> Floats:
    """Light rows that came as near the boundary as heavy ones would cut every step short."""
    roots = np.sqrt(w)
    return 1 / (roots * roots.sum())


def follow_path(
    Z: Floats,
    y: Floats | float,
    w: Floats,
    costs: Costs,
    ridge: Floats,
    state: Iterable[Floats | float],
    theta: Floats,
    tol: float,
    ceiling: float = np.inf,
    floor: float = 0.0,
) -> Reached:
    """From θ and a positive state, until gap ≤ tol·min(objective, ceiling) + floor."""
    (m, k), theta, Z = Z.shape, theta.copy(), given(Z)
    table = np.zeros((HEIGHT, round_up(m, LANES)))
    table[U : A + 1, m:] = 1
    for row, values in enumerate((*state, y, w, shares_of_gap(w))):
        table[row, :m] = values
    curved, is_small = given(table[CURVED, :m]), k <= _SMALL_COLUMNS and Z.size <= _SMALL_NUMBERS
    tile = new_tile(k + 1) if is_small else np.empty((0, 0))
    for_gram, move = (NO_TARGETS, curved, given(np.zeros(k)), tile), np.zeros(k + LANES)
    goal = float(tol), float(ceiling), float(floor)
    steps = partial(
        advance, Z, given(ridge), tuple(map(float, costs)), goal, theta, table, move, for_gram
    )

    root = np.empty((round_up(k + 1, 4) + 1, tile.shape[1]))  # the room that `add_gram` writes in
    n_iter, gap, size = steps(root, _MOST_STEPS if is_small else 0)
    while gap > tol * size + floor and n_iter < _MOST_STEPS:
        give_up_if_abandoned()
        products = MemoryRows(Z, weights=curved).reduce(lambda b: cross_products(b.X, b.weights))
        n_iter, (_, gap, size) = n_iter + 1, steps(cholesky(products, ridge), 1)
    return Reached(theta, table[U : A + 1, :m], n_iter, gap, size)
