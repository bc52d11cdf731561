"""Powers of two, a vector at a time."""

import math
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from leastloss.kernels.simd import Typed, llvm_call, llvm_suffix

# By width: the bits of the fraction, and the degree at which Taylor's series is within rounding.
_FORMATS = {32: (23, 7), 64: (52, 13)}


@intrinsic
def exp2(_: Any, vector: Any) -> Typed:
    """2ˣ = 2ⁿ·2ʳ, with n the whole number nearest to x. The result must be a normal number."""
    fraction_bits, degree = _FORMATS[vector.dtype.bitwidth]

    def codegen(_: Any, builder: Any, __: Any, args: Any) -> Any:
        x, floats = args[0], args[0].type
        ints = ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.lanes)
        rounder = floats(1.5 * 2**fraction_bits)  # adding it leaves n in the lowest bits
        rounded = builder.fadd(x, rounder)
        r = builder.fsub(x, builder.fsub(rounded, rounder))
        series, *terms = (
            floats(math.log(2) ** k / math.factorial(k)) for k in range(degree, -1, -1)
        )
        for term in terms:
            series = llvm_call(
                builder, f"llvm.fmuladd.{llvm_suffix(floats)}", floats, series, r, term
            )
        exponent = builder.shl(builder.bitcast(rounded, ints), ints(fraction_bits))
        return builder.bitcast(builder.add(builder.bitcast(series, ints), exponent), floats)

    return vector(vector), codegen
