"""Vector operations for searches: the greater of two, the greatest lane, and ratios to compare."""

import operator
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from leastloss.kernels.simd import I32, Typed, define_operator


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Typed:
    """Lane by lane. Where either is NaN, it is `b`."""
    return a(a, a), lambda _, builder, __, args: _greater(builder, *args)


@intrinsic
def largest(_: Any, vector: Any) -> Typed:
    """The greatest lane, found by folding the vector onto itself."""

    def codegen(_: Any, builder: Any, __: Any, args: Any) -> Any:
        value, n = args[0], vector.lanes
        for bit in range(n.bit_length() - 1):
            partners = ir.VectorType(I32, n)([lane ^ (n >> bit + 1) for lane in range(n)])
            value = _greater(builder, value, builder.shuffle_vector(value, value, partners))
        return builder.extract_element(value, I32(0))

    return vector.dtype(vector), codegen


define_operator(operator.truediv, "fdiv")
