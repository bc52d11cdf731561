"""Weighted means and scatter in one pass, accurate however far the data lie from zero.

Each block is shifted by a typical row of its own, and blocks merge by Chan, Golub and LeVeque's
update, so no two large numbers are ever subtracted.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.kernels.columns import column_sums
from leastloss.kernels.gram import gram, rough_gram
from leastloss.rows.base import Block, Rows

_SMALLEST, _LARGEST = 1e-140, 1e140  # magnitudes whose squares can be summed in float64


@dataclass(frozen=True)
class Moments:
    """Of the columns of X, then those of y."""

    count: int  # rows of positive weight
    weight: float
    log_weight: float  # Σ log w, a term of the likelihood
    origin: Floats
    offset: Floats  # mean − origin: kept apart, it holds digits that the mean has no room for
    scatter: Floats  # Σ w (x − mean)(x − mean)', or only its diagonal
    epsilon: float  # the relative rounding of the input

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @property
    def squares(self) -> Floats:
        return np.maximum(_diagonal(self.scatter), 0)

    @property
    def rounding(self) -> Floats:
        """How much of each column's norm about its mean may be the input's rounding alone."""
        return 2 * self.epsilon * np.sqrt(self.squares + self.weight * self.mean**2)

    def about_zero(self) -> "Moments":
        """The moments that a model without an intercept works with."""
        zero = np.zeros_like(self.origin)
        scatter = self.scatter + self.weight * _square(self.mean, self.scatter)
        return replace(self, origin=zero, offset=zero, scatter=scatter)

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.count and other.count):
            return self if self.count else other
        weight = self.weight + other.weight
        apart = (other.origin - self.origin) + (other.offset - self.offset)
        heavier, lighter, sign = (
            (self, other, 1) if self.weight >= other.weight else (other, self, -1)
        )
        share = lighter.weight / weight
        scatter = _square(apart * np.sqrt(heavier.weight * share), self.scatter)
        scatter += self.scatter
        scatter += other.scatter
        return Moments(
            self.count + other.count,
            weight,
            self.log_weight + other.log_weight,
            heavier.origin,
            heavier.offset + sign * share * apart,
            scatter,
            max(self.epsilon, other.epsilon),
        )


def moments(rows: Rows) -> Moments:
    """Means and the whole scatter matrix. This pass also refuses NaN and infinity."""
    return _over(rows, partial(_all_products, gram))


def rough_moments(rows: Rows) -> Moments:
    """The same, but faster and to only seven digits if the rows are float32."""
    return _over(rows, partial(_all_products, rough_gram))


def column_moments(rows: Rows) -> Moments:
    """The same with only the scatter's diagonal."""
    return _over(rows, _own_products)


Products = Callable[[Block, Floats], tuple[float, Floats, Floats]]
"""The total weight, sums and products of a block's rows, less an origin."""


def _all_products(
    multiply: Callable[..., Floats], block: Block, origin: Floats
) -> tuple[float, Floats, Floats]:
    G = multiply(block.X, block.y, block.weights, origin)
    return G[-1, -1], G[-1, :-1], G[:-1, :-1]


def _own_products(block: Block, origin: Floats) -> tuple[float, Floats, Floats]:
    d = block.X.shape[1]
    of_x = column_sums(block.X, block.weights, origin[:d])
    of_y = column_sums(block.y, block.weights, origin[d:])
    sums, squares = np.concatenate([of_x, of_y], axis=1)
    return len(block) if block.weights is None else block.weights.sum(), sums, squares


def _over(rows: Rows, products: Products) -> Moments:
    with np.errstate(over="ignore", invalid="ignore"):
        total = rows.reduce(lambda block: _of_block(block, products))
        if total.count == 0:
            raise InputError("Every sample weight is zero: at least one must be positive.")
        size = np.abs(total.origin) + np.abs(total.offset) + np.sqrt(total.squares / total.weight)
        sizes = np.outer([1, np.sqrt(total.weight / total.count)], size)  # alone and weighted
    unusable = ~(sizes <= _LARGEST) | ((sizes < _SMALLEST) & (size > 0))
    for weighted, column in np.argwhere(unusable)[:1]:
        which = f"Column {column} of X" if column < rows.n_columns else "The target"
        remedy = ", or the scale of the weights" if weighted else ""
        raise InputError(
            f"{which} is too large or too small to square: its values must be of a size between "
            f"{_SMALLEST:g} and {_LARGEST:g}. Change its unit{remedy}."
        )
    return total


def _of_block(block: Block, products: Products) -> Moments:
    positive = None if block.weights is None else block.weights > 0
    count = len(block) if positive is None else int(np.count_nonzero(positive))
    origin = _typical_row(block)
    for _ in range(2):
        weight, sums, raw = products(block, origin)
        offset = sums / weight if count else sums
        scatter = _square(offset * np.sqrt(weight), raw)
        np.subtract(raw, scatter, out=scatter)
        if (_diagonal(scatter) >= 1e-2 * _diagonal(raw)).all():
            break
        # The row was not typical, and centring cancelled digits. Now the mean is known.
        block.refuse_non_finite()
        origin, offset = origin + offset, (origin - (origin + offset)) + offset
    log_weight = 0.0
    if block.weights is not None:
        log_weight = np.log(block.weights if count == len(block) else block.weights[positive]).sum()
    epsilon = float(np.finfo(block.X.dtype).eps)
    return Moments(count, weight, log_weight, origin, offset, scatter, epsilon)


def _typical_row(block: Block) -> Floats:
    """The median of a few rows. Being a value of its column, it shifts a constant to exactly 0."""
    few = np.arange(0, len(block), len(block) // 9 + 1)
    if block.weights is not None:  # a light row may lie any distance from the mean
        heaviest = block.weights.argmax()
        few = np.append(few[block.weights[few] > block.weights[heaviest] / 2], heaviest)
    ranked = np.sort(np.concatenate([block.X[few], block.y[few]], axis=1), axis=0)
    return ranked[len(ranked) // 2]


def _diagonal(scatter: Floats) -> Floats:
    return scatter if scatter.ndim == 1 else scatter.diagonal()


def _square(vector: Floats, like: Floats) -> Floats:
    return vector * vector if like.ndim == 1 else vector[:, None] * vector
