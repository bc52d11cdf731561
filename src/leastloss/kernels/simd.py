"""A vector of floats for Numba kernels, several machine registers wide.

LLVM splits a wide vector into registers, so a kernel with four accumulators keeps the
multipliers busy without being unrolled by hand. A kernel makes its first vector with `zeros`,
which fixes the width and the type; the others are made `like` that one, converting on the way.

Indices are flat, into C-contiguous arrays, and no bounds are checked: a buffer is padded to
whole vectors, and a ragged edge takes a `count` of the lanes that may touch memory.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = os.environ.get("NUMBA_CPU_FEATURES") or llvm.get_host_cpu_features().flatten()

LINE_BYTES = 64
"""A cache line, and the widest register."""

NARROW_BYTES = 128 if "+avx512f" in _FEATURES else 64
"""The least width at which four accumulators hide a multiply-add's latency."""

WIDE_BYTES = 256 if "+avx512f" in _FEATURES else 64
"""The greatest width at which four accumulators and an operand stay in registers."""

I32 = ir.IntType(32)
Typed = tuple[Any, Callable[..., Any]] | None  # an intrinsic's signature and code generator


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def llvm_call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    prototype = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), args)


def llvm_suffix(of: Any) -> str:
    """How LLVM spells a float or vector type in the name of an intrinsic."""
    if isinstance(of, ir.VectorType):
        return f"v{of.count}{of.element.intrinsic_name}"
    return of.intrinsic_name


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def vector_address(context: Any, builder: Any, array: Any, lanes: int, *at: Any) -> Any:
    """A pointer to `lanes` of the array's own elements, and their type."""
    stored = context.get_value_type(Vector(array.dtype, lanes))
    return builder.bitcast(_address(context, builder, array, *at), stored.as_pointer()), stored


def _converted(builder: Any, vector: Any, wanted: Any) -> Any:
    if vector.type == wanted:
        return vector
    convert = builder.fpext if wanted.element == ir.DoubleType() else builder.fptrunc
    return convert(vector, wanted)


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, lanes)(None))


def _first_lanes(builder: Any, count: Any, lanes: int) -> Any:
    numbers = ir.VectorType(I32, lanes)(list(range(lanes)))
    return builder.icmp_signed("<", numbers, repeated(builder, builder.trunc(count, I32), lanes))


@intrinsic(prefer_literal=True)
def zeros(_: Any, array: Any, n_bytes: Any) -> Typed:
    """A vector of zeros of the array's type. `n_bytes` must be a constant."""
    if not isinstance(n_bytes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, n_bytes.literal_value * 8 // array.dtype.bitwidth)
    return vector(array, n_bytes), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def zeros_matching(_: Any, array: Any, vector: Any) -> Typed:
    """A vector of zeros of the array's type, with as many lanes as `vector`."""
    matching = Vector(array.dtype, vector.lanes)
    return matching(array, vector), lambda context, *_: context.get_value_type(matching)(None)


@intrinsic
def lanes(_: Any, vector: Any) -> Typed:
    """How many numbers the vector holds."""
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


@intrinsic
def fill(_: Any, like: Any, value: Any) -> Typed:
    """`value` in every lane."""
    return like(like, like.dtype), lambda _, builder, __, a: repeated(builder, a[1], like.lanes)


@intrinsic
def item(_: Any, array: Any, index: Any) -> Typed:
    """`array.flat[index]`, without the test for a negative index."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args))

    return array.dtype(array, types.intp), codegen


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any) -> Typed:
    """`array.flat[index] = value`, likewise."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]))

    return types.void(array, types.intp, array.dtype), codegen


@intrinsic
def load(_: Any, like: Any, array: Any, index: Any) -> Typed:
    """The vector that starts at `array.flat[index]`."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer, _ = vector_address(context, builder, array, like.lanes, *args[1:])
        return _converted(builder, builder.load(pointer, align=1), args[0].type)

    return like(like, array, types.intp), codegen


@intrinsic
def load_first(_: Any, like: Any, array: Any, index: Any, count: Any) -> Typed:
    """As `load`, but lanes from `count` on are zero and touch no memory."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer, stored = vector_address(context, builder, array, like.lanes, *args[1:3])
        mask = _first_lanes(builder, args[3], like.lanes)
        name = f"llvm.masked.load.{llvm_suffix(stored)}.p0"
        loaded = llvm_call(builder, name, stored, pointer, I32(1), mask, stored(None))
        return _converted(builder, loaded, args[0].type)

    return like(like, array, types.intp, types.intp), codegen


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Typed:
    """Write `vector` from `array.flat[index]` on."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer, stored = vector_address(context, builder, array, vector.lanes, *args[:2])
        builder.store(_converted(builder, args[2], stored), pointer, align=1)

    return types.void(array, types.intp, vector), codegen


@intrinsic
def store_first(_: Any, array: Any, index: Any, vector: Any, count: Any) -> Typed:
    """As `store`, but only the first `count` lanes."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer, stored = vector_address(context, builder, array, vector.lanes, *args[:2])
        value = _converted(builder, args[2], stored)
        mask = _first_lanes(builder, args[3], vector.lanes)
        name = f"llvm.masked.store.{llvm_suffix(stored)}.p0"
        llvm_call(builder, name, ir.VoidType(), value, pointer, I32(1), mask)

    return types.void(array, types.intp, vector, types.intp), codegen


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Typed:
    """Start to fetch the line that holds `array.flat[index]`. It may lie outside the array."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        to_read, into_level_two, as_data = I32(0), I32(2), I32(1)
        llvm_call(
            builder, "llvm.prefetch.p0", ir.VoidType(), pointer, to_read, into_level_two, as_data
        )

    return types.void(array, types.intp), codegen


@intrinsic
def transpose(
    _: Any, like: Any, source: Any, start: Any, step: Any, target: Any, at: Any, stride: Any
) -> Typed:
    """Load a square of vectors `step` apart, and store its columns `stride` apart, even over it."""
    size, half = like.lanes, like.lanes // 2
    zipped = [lane + side for lane in range(size) for side in (0, size)]
    picks = [ir.VectorType(I32, size)(zipped[first : first + size]) for first in (0, size)]

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        def pointers(kind: Any, array: Any, first: Any, apart: Any) -> list[Any]:
            places = [builder.add(first, builder.mul(apart, apart.type(r))) for r in range(size)]
            return [vector_address(context, builder, kind, size, array, i)[0] for i in places]

        rows = [builder.load(pointer, align=1) for pointer in pointers(source, *args[1:4])]
        for _ in range(half.bit_length()):  # log2(size) perfect shuffles make a transpose
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, pick) for a, b in pairs for pick in picks]
        for pointer, row in zip(pointers(target, *args[4:]), rows, strict=True):
            builder.store(row, pointer, align=1)

    index = types.intp
    return types.void(like, source, index, index, target, index, index), codegen


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Typed:
    """`then` in the lanes where `a < b`, and `otherwise` in the rest, NaN's included."""

    def codegen(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return then(a, a, then, then), codegen


def _lane_by_lane(name: str, *operands: Any) -> Typed:
    def codegen(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return llvm_call(builder, f"{name}.{llvm_suffix(args[0].type)}", args[0].type, *args)

    return operands[0](*operands), codegen


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Typed:
    """`a * b + c`, fused where the machine can."""
    return _lane_by_lane("llvm.fmuladd", a, a, a)


@intrinsic
def exact_fma(_: Any, a: Any, b: Any, c: Any) -> Typed:
    """`a * b + c`, rounded once on every machine."""
    return _lane_by_lane("llvm.fma", a, a, a)


@intrinsic
def sqrt(_: Any, vector: Any) -> Typed:
    """The root of each lane: NaN for a negative one."""
    return _lane_by_lane("llvm.sqrt", vector)


@intrinsic
def total(_: Any, vector: Any) -> Typed:
    """The sum of the lanes, added by halves."""

    def codegen(_: Any, builder: Any, __: Any, args: Any) -> Any:
        value = args[0]
        while (half := value.type.count // 2) > 0:
            picks = (ir.VectorType(I32, half)(list(range(at, at + half))) for at in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, pick) for pick in picks))
        return builder.extract_element(value, I32(0))

    return vector.dtype(vector), codegen


def define_operator(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: a if isinstance(a, Vector) and a == b else None)
    lower_builtin(function, Vector, Vector)(lambda _, b, __, args: getattr(b, instruction)(*args))


define_operator(operator.add, "fadd")
define_operator(operator.sub, "fsub")
define_operator(operator.mul, "fmul")
