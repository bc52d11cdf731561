"""Vector operations for kernels that give each lane a problem of its own."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from leastloss.kernels.simd import Typed, llvm_call, llvm_suffix, repeated


@intrinsic
def inverse_root(_: Any, vector: Any, least: Any) -> Typed:
    """1 / √vector, but 0 wherever the vector is not above `least`."""

    def codegen(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = args[0].type
        root = llvm_call(builder, f"llvm.sqrt.{llvm_suffix(kind)}", kind, args[0])
        inverse = builder.fdiv(kind([1.0] * kind.count), root)
        return builder.select(builder.fcmp_ordered(">", *args), inverse, kind(None))

    return vector(vector, vector), codegen


@intrinsic
def lanes_above(_: Any, vector: Any, bar: Any) -> Typed:
    """A bit for each lane that is greater than the number `bar`, the first lane lowest."""

    def codegen(_: Any, builder: Any, __: Any, args: Any) -> Any:
        above = builder.fcmp_ordered(">", args[0], repeated(builder, args[1], vector.lanes))
        return builder.zext(builder.bitcast(above, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.int64(vector, vector.dtype), codegen
