"""A Gram matrix for each run of consecutive rows."""

from leastloss.arrays import Floats, Ints
from leastloss.kernels.gram import add_gram
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.tiles import aligned_zeros, new_tile, or_unweighted, round_up


def gram_runs(X: Floats, y: Floats, weights: Floats | None, edges: Ints, origins: Floats) -> Floats:
    """`gram` of the rows between each edge and the next, about that run's own origin."""
    size = origins.shape[1] + 1
    tile = new_tile(size)
    sums = aligned_zeros((len(origins), round_up(size, 4) + 1, tile.shape[1]))  # as in `gram`
    _add_grams(given(X), given(y), or_unweighted(weights), given(edges), given(origins), tile, sums)
    return sums[:, :size, :size]


@kernel
def _add_grams(
    X: Floats, y: Floats, weights: Floats, edges: Ints, origins: Floats, tile: Floats, sums: Floats
) -> None:
    for run in range(len(origins)):
        top, end = edges[run], edges[run + 1]
        add_gram(X[top:end], y[top:end], weights[top:end], origins[run], tile, sums[run])
