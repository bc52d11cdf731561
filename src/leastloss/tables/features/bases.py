"""Steps that expand an expression into several terms, and the product of steps."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta

from leastloss.arrays import Floats
from leastloss.tables.features.columns import Columns
from leastloss.tables.features.expressions import Expression, power
from leastloss.tables.features.statistics import spread
from leastloss.tables.features.steps import Levels, Positive, Remarks, Step

MAX_DEGREE = 20
MAX_KNOTS = 100
MAX_FACTORS = 8

Degree = Annotated[int, Meta(ge=1, le=MAX_DEGREE)]
SplineDegree = Annotated[int, Meta(ge=1, le=5)]


class Powers(Step, frozen=True):
    """x, x², … up to the degree."""

    expression: Expression
    degree: Degree = 1

    @property
    def width(self) -> int:
        return self.degree

    def write(self, columns: Columns, out: Floats) -> None:
        for k in range(self.degree):
            out[k] = power(self.expression, k + 1).values(columns)


class Polynomial(Step, frozen=True):
    """Polynomials that are orthonormal over the training rows, as in R.

    From q[0] = 1 / b[0], they follow  b[k+1] q[k+1] = (x - a[k]) q[k] - b[k] q[k-1].
    """

    expression: Expression
    a: Annotated[tuple[float, ...], Meta(min_length=1, max_length=MAX_DEGREE)]
    b: tuple[Positive, ...]

    def __post_init__(self) -> None:
        if len(self.b) != len(self.a) + 1:
            raise ValueError("a polynomial needs one more norm than its degree")

    @classmethod
    def through(cls, expression: Expression, x: Floats, degree: int) -> Polynomial:
        """Stieltjes' procedure: each a and b is what makes the next q orthonormal."""
        a, b = [], [math.sqrt(len(x))]
        before, q = np.zeros_like(x), np.full_like(x, 1 / b[0])
        for _ in range(degree):
            a.append(float(np.sum(x * q * q)))
            rest = (x - a[-1]) * q - b[-1] * before
            b.append(spread(rest) * b[0])  # its norm, since its mean is zero
            before, q = q, rest / b[-1]
        return cls(expression, tuple(a), tuple(b))

    @property
    def width(self) -> int:
        return len(self.a)

    def write(self, columns: Columns, out: Floats) -> None:
        x = self.expression.values(columns)
        before, q = np.zeros_like(x), np.full_like(x, 1 / self.b[0])
        for k, a in enumerate(self.a):
            out[k] = ((x - a) * q - self.b[k] * before) / self.b[k + 1]
            before, q = q, out[k]


class Spline(Step, frozen=True):
    """B-splines without the constant, continued as straight lines beyond the outer knots."""

    expression: Expression
    knots: Annotated[tuple[float, ...], Meta(min_length=2, max_length=MAX_KNOTS + 2)]
    degree: SplineDegree = 3
    natural: bool = False  # no curvature at the outer knots

    def __post_init__(self) -> None:
        if any(a >= b for a, b in pairwise(self.knots)) or (self.natural and self.degree != 3):
            raise ValueError("a spline needs rising knots, and a natural one is cubic")

    @property
    def width(self) -> int:
        return len(self.knots) - 2 + self.degree - 2 * self.natural

    def write(self, columns: Columns, out: Floats) -> None:
        from scipy.interpolate import BSpline  # slow to import, and seldom needed

        low, high = self.knots[0], self.knots[-1]
        x = (self.expression.values(columns) - low) / (high - low)
        knots = np.pad((np.array(self.knots) - low) / (high - low), self.degree, mode="edge")
        basis = BSpline(knots, np.eye(len(knots) - self.degree - 1)[:, 1:], self.degree)
        if self.natural:
            q, _ = np.linalg.qr(basis([0, 1], nu=2).T, mode="complete")
            basis = BSpline(knots, basis.c @ q[:, 2:], self.degree)
        inside = x.clip(0, 1)
        out[:] = basis(inside).T
        beyond = np.flatnonzero(x != inside)
        out[:, beyond] += basis(inside[beyond], nu=1).T * (x - inside)[beyond]


Basis = Levels | Powers | Polynomial | Spline


class Product(Step, frozen=True):
    """Every product of one term from each factor, the last factor changing fastest."""

    factors: Annotated[tuple[Basis, ...], Meta(min_length=2, max_length=MAX_FACTORS)]

    @property
    def width(self) -> int:
        return math.prod(factor.width for factor in self.factors)

    def write(self, columns: Columns, out: Floats) -> None:
        product = self.factors[0].values(columns)
        for factor in self.factors[1:]:
            shape = len(product) * factor.width, columns.n_rows
            product = (product[:, None] * factor.values(columns)).reshape(shape)
        out[:] = product

    def remarks(self, columns: Columns) -> Remarks:
        for factor in self.factors:
            yield from factor.remarks(columns)
