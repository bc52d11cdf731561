"""Weighted means and scatter in one pass, accurate however far the data lie from zero.

Each block is shifted by a typical row of its own, and blocks merge by Chan, Golub and LeVeque's
update, so no two large numbers are ever subtracted.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.kernels.layout import float_type
from leastloss.rows.base import Block, Rows
from leastloss.rows.sparse import far_part, probed, row_range
from leastloss.solvers.block_products import Products, by_strips, by_tiles, of_sparse, squares_only
from leastloss.solvers.strips import LARGE, subtract_product

_SMALLEST, _LARGEST = 1e-140, 1e140  # magnitudes whose squares can be summed in float64
_EPSILON = {np.float32: 2.0**-23, np.float64: 2.0**-52}
_LEAST_LEFT = 1e-2  # of a column's squares after centring, or too many digits have cancelled
_TALL = 64  # rows to a column, from which each block can afford a scatter matrix of its own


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

    @cached_property
    def squares(self) -> Floats:
        return np.maximum(_diagonal(self.scatter), 0)

    @cached_property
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


def moments(rows: Rows, rough: bool = False) -> Moments:
    """Means and the whole scatter matrix. This pass also refuses NaN and infinity.

    `rough` is faster if the rows are float32, and good to only seven digits.
    """
    n, d = rows.n_rows, rows.n_columns
    if whole := rows.thin():
        return _over(rows, of_sparse, whole)
    if not rows.is_sparse and d >= LARGE and n < _TALL * d and (whole := rows.whole()):
        return _over(rows, partial(by_strips, rough=rough), whole)
    return _over(rows, partial(by_tiles, rough=rough))


def column_moments(rows: Rows) -> Moments:
    """The same with only the scatter's diagonal."""
    return _over(rows.as_stored(), squares_only)


def _over(rows: Rows, products: Products, whole: Block | None = None) -> Moments:
    with np.errstate(over="ignore", invalid="ignore"):
        of_block = partial(_of_block, products=products)
        total = of_block(whole) if whole else rows.reduce(of_block)
        if total.count == 0:
            raise InputError("Every sample weight is zero: at least one must be positive.")
        size = np.abs(total.origin) + np.abs(total.offset) + np.sqrt(total.squares / total.weight)
        _require_squarable(size, np.sqrt(total.weight / total.count), rows.n_columns)
    return total


def _require_squarable(size: Floats, root_weight: float, n_columns: int) -> None:
    least, most = size.min(where=size > 0, initial=1.0), size.max(initial=0.0)
    if least * min(root_weight, 1) >= _SMALLEST and most * max(root_weight, 1) <= _LARGEST:
        return
    sizes = np.outer([1, root_weight], size)  # alone and weighted
    unusable = ~(sizes <= _LARGEST) | ((sizes < _SMALLEST) & (size > 0))
    for weighted, column in np.argwhere(unusable)[:1]:
        which = f"Column {column} of X" if column < n_columns else "The target"
        remedy = ", or the scale of the weights" if weighted else ""
        raise InputError(
            f"{which} is too large or too small to square: its values must be of a size between "
            f"{_SMALLEST:g} and {_LARGEST:g}. Change its unit{remedy}."
        )


def _of_block(block: Block, products: Products) -> Moments:
    positive = None if block.weights is None else block.weights > 0
    count = len(block) if positive is None else int(np.count_nonzero(positive))
    origin = _typical_row(block)
    for _ in range(2):
        weight, sums, raw = products(block, origin)
        offset, floor = sums / weight if count else sums, _LEAST_LEFT * _diagonal(raw)
        scatter = _less_square(raw, offset * np.sqrt(weight))
        if (is_accurate := _diagonal(scatter) >= floor).all():
            break
        # The row was not typical, and centring cancelled digits. Now the mean is known.
        block.refuse_non_finite()
        moved = np.where(is_accurate, origin, origin + offset)  # a sparse column keeps its zeros
        origin, offset = moved, (origin - moved) + offset
    log_weight = 0.0
    if block.weights is not None:
        log_weight = np.log(block.weights if count == len(block) else block.weights[positive]).sum()
    epsilon = _EPSILON[float_type(block.X.dtype)]
    return Moments(count, weight, log_weight, origin, offset, scatter, epsilon)


def _typical_row(block: Block) -> Floats:
    """The median of a few rows. Being a value of its column, it shifts a constant to exactly 0.

    A sparse column gets 0, and so stays sparse, unless it lies far from zero.
    """
    few: Any = probed(len(block))
    if block.weights is not None:  # a light row may lie any distance from the mean
        few, heaviest = np.r_[few], block.weights.argmax()
        few = np.append(few[block.weights[few] > block.weights[heaviest] / 2], heaviest)
    X: Any = block.X
    if issparse(X):
        few = np.r_[few]
        last = row_range(X, few[-1], few[-1] + 1).toarray()[0].astype(np.float64)
        return np.append(far_part(X, last, few), _middle(block.y[few]))
    return _middle(np.concatenate([X[few], block.y[few]], axis=1, dtype=np.float64))


def _middle(rows: Floats) -> Floats:
    return np.sort(rows, axis=0)[len(rows) // 2]


def _less_square(raw: Floats, vector: Floats) -> Floats:
    """raw − vector·vector'. A large matrix is overwritten."""
    if raw.ndim == 1 or len(raw) < LARGE:
        return raw - _square(vector, raw)
    subtract_product(raw, vector[:, None], vector[:, None])
    return raw


def _diagonal(scatter: Floats) -> Floats:
    return scatter if scatter.ndim == 1 else scatter.diagonal()


def _square(vector: Floats, like: Floats) -> Floats:
    return vector * vector if like.ndim == 1 else vector[:, None] * vector
