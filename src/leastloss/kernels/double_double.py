"""Residuals and their products in twice the precision of float64.

A number is an unevaluated sum `high + low`. Each sum and product is split into its rounded value
and its exact error, and the errors are added up apart (Ogita, Rump and Oishi's compensated dot).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.jit import given, inlined, kernel
from leastloss.kernels.simd import exact_fma
from leastloss.kernels.tiles import or_unweighted


@inlined
def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    rounded = a + b
    b_part = rounded - a
    return rounded, (a - (rounded - b_part)) + (b - b_part)


@inlined
def _add_product(high: Any, low: Any, a: float, b: float, b_low: float) -> tuple[Any, Any]:
    """(high + low) + a·(b + b_low)."""
    product = a * b
    high, sum_error = two_sum(high, product)
    return high, low + (sum_error + (exact_fma(a, b, -product) + a * b_low))


@dataclass(frozen=True)
class DoubleDouble:
    high: Floats
    low: Floats

    def __add__(self, other: "DoubleDouble") -> "DoubleDouble":
        high, error = two_sum.py_func(self.high, other.high)  # type: ignore[attr-defined]
        return DoubleDouble(high, self.low + other.low + error)

    def rounded(self) -> Floats:
        return self.high + self.low


def residual_products(
    X: Floats, y: Floats, weights: Floats | None, coef: Floats, intercept: float
) -> DoubleDouble:
    """[X, 1, r]'Wr for the residuals r = y − intercept − X·coef of one target."""
    high, low = np.zeros((2, X.shape[1] + 2))
    weights = or_unweighted(weights)
    _add_residual_products(given(X), given(y), weights, given(coef), float(intercept), high, low)
    return DoubleDouble(high, low)


@kernel
def _add_residual_products(
    X: Floats, y: Floats, weights: Floats, coef: Floats, intercept: float, high: Floats, low: Floats
) -> None:
    n, d = X.shape
    for i in range(n):
        r, r_low = two_sum(y[i], -intercept)
        for j in range(d):
            r, r_low = _add_product(r, r_low, -np.float64(X[i, j]), coef[j], 0.0)
        r, r_low = two_sum(r, r_low)
        wr, wr_low = _add_product(0.0, 0.0, weights[i] if len(weights) else 1.0, r, r_low)
        for j in range(d):
            high[j], low[j] = _add_product(high[j], low[j], np.float64(X[i, j]), wr, wr_low)
        high[d], low[d] = _add_product(high[d], low[d], 1.0, wr, wr_low)
        high[d + 1] += r * wr  # positive terms: nothing cancels
