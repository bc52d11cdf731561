"""Feature scaling."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from leastloss.arrays import Floats
from leastloss.estimators import inputs
from leastloss.estimators.parameters import require_choice
from leastloss.kernels.columns import column_range, rescale
from leastloss.rows.base import Block, Rows, dense
from leastloss.solvers.moments import column_moments


class Scaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Subtract each column's mean, and divide by its standard deviation or by its range.

    A column that varies by no more than its own rounding is constant: it is centred, not scaled.

    Parameters
    ----------
    by : "std" or "range"
        "std" standardises. "range" is mean normalisation, (x − mean) / (max − min).
    with_mean : bool
        False only divides, so that zeros stay zeros and sparse input stays sparse.

    Attributes
    ----------
    mean_, var_, scale_, n_samples_seen_ : as in scikit-learn's `StandardScaler`.
    constant_ : which columns are constant.
    """

    def __init__(self, by: str = "std", *, with_mean: bool = True) -> None:
        self.by = by
        self.with_mean = with_mean

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the means and scales."""
        require_choice("by", self.by, ("std", "range"))
        require_choice("with_mean", self.with_mean, (True, False))
        rows = inputs.rows(self, X, sample_weight, fitting=True)
        moments = column_moments(rows)
        self.mean_, self.var_ = moments.mean, moments.squares / moments.weight
        self.n_samples_seen_ = moments.count
        self.constant_ = np.sqrt(moments.squares) <= moments.rounding
        spread = np.sqrt(self.var_) if self.by == "std" else _range(rows)
        self.scale_ = np.where(self.constant_, 1.0, spread)
        return self

    def transform(self, X: Any) -> Floats:
        """(X − mean_) / scale_, in X's precision. Sparse X stays so only without the mean."""
        rows = inputs.rows(self, X, fitting=False)
        shift, scale = self._shift_and_scale(rows)
        return self._rescaled(rows, shift, 1 / scale, np.zeros_like(shift))

    def inverse_transform(self, X: Any) -> Floats:
        """Back to the original units."""
        inputs.require_fitted(self)
        rows = inputs.unnamed_rows(self, X, len(self.mean_))
        shift, scale = self._shift_and_scale(rows)
        return self._rescaled(rows, np.zeros_like(shift), scale, shift)

    def _rescaled(self, rows: Rows, before: Floats, factor: Floats, after: Floats) -> Floats:
        if rows.is_sparse and not self.with_mean and (whole := rows.whole()):
            return _sparse_rescaled(whole, factor)

        def write(block: Block, out: Floats) -> None:
            if not rescale(dense(block.X, out), before, factor, after, out)[1]:
                block.refuse_non_finite()

        return rows.fill(write, rows.n_columns)

    def _shift_and_scale(self, rows: Rows) -> tuple[Floats, Floats]:
        mean, scale = (inputs.per_column(self, name, rows) for name in ("mean_", "scale_"))
        return mean * self.with_mean, scale

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scale_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _range(rows: Rows) -> Floats:
    widest: Callable[[Floats, Floats], Floats] = np.maximum
    bounds = rows.reduce(lambda block: column_range(block.counted().X), widest)
    return bounds.sum(axis=0)


def _sparse_rescaled(whole: Block, factor: Floats) -> Any:
    """With each column multiplied by its factor, in a matrix that shares nothing with X."""
    X: Any = whole.X
    values = factor.take(X.indices, mode="clip")  # the mode that checks no bounds
    values *= X.data
    if not np.isfinite(values).all():
        whole.refuse_non_finite()
    return type(X)((values.astype(X.dtype, copy=False), X.indices.copy(), X.indptr.copy()), X.shape)
