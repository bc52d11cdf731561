"""Vector operations for kernels that give each lane a problem of its own."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from leastloss.kernels.simd import I32, Typed, llvm_call, llvm_suffix, repeated, vector_address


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


@intrinsic
def transpose(_: Any, like: Any, source: Any, step: Any, start: Any, target: Any, at: Any) -> Typed:
    """Load a square of vectors, `step` apart from `start`, and store its columns from `at` on."""
    n = like.lanes

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        def pointer(kind: Any, array: Any, first: Any, stride: Any, row: int) -> Any:
            index = builder.add(first, builder.mul(stride, stride.type(row)))
            return vector_address(context, builder, kind, n, array, index)[0]

        rows = [
            builder.load(pointer(source, args[1], args[3], args[2], r), align=1) for r in range(n)
        ]
        halves = [
            ir.VectorType(I32, n)([first + i // 2 + i % 2 * n for i in range(n)])
            for first in (0, n // 2)
        ]
        for _round in range(n.bit_length() - 1):  # log₂ n perfect shuffles make a transpose
            pairs = zip(rows[: n // 2], rows[n // 2 :], strict=True)
            rows = [builder.shuffle_vector(a, b, half) for a, b in pairs for half in halves]
        for r, row in enumerate(rows):
            builder.store(row, pointer(target, args[4], args[5], args[5].type(n), r), align=1)

    return types.void(like, source, types.intp, types.intp, target, types.intp), codegen
