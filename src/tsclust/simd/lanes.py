"""SIMD vector operations for numba kernels: loads, stores, conversions, comparisons and reductions.

They name no instruction set: LLVM maps them to AVX2, AVX-512 or Arm. A *lane* is one element of a vector.

An `index` counts elements from the start of a C-contiguous array, whatever its shape, and is not checked. A
`width` is a constant, or an array of (steps[, channels], lanes), which stands for its `series_width`. Where
a vector is expected, a scalar stands for itself in every lane.
"""

import ctypes
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from tsclust.arrays import Array
from tsclust.simd.intrinsics import Call, operation
from tsclust.simd.jit import HAS_AVX512
from tsclust.simd.vector_type import Lanes, call_llvm, common_lanes, compare, shuffle, spread

Vector = Any  # The annotation of a SIMD vector inside a kernel.
SQUARE = 16  # The side of the square that `transpose` copies.
CACHE_LINE_BYTES = 64
REGISTER_BITS = 512 if HAS_AVX512 else 256
_INT32 = ir.IntType(32)


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Return an array of zeros that starts on a cache line, so that no vector straddles two."""
    raw = np.zeros(math.prod(shape) + CACHE_LINE_BYTES, dtype)
    address = ctypes.addressof(ctypes.c_char.from_buffer(raw.data))
    return np.ndarray(shape, dtype, buffer=raw, offset=-address % CACHE_LINE_BYTES)


def padded(count: int, width: int) -> int:
    """Round `count` up to a multiple of `width`."""
    return -(-count // width) * width


def series_width(dtype: np.dtype, has_channels: bool) -> int:
    """Return how many series the elastic kernels compute side by side, one in each lane.

    Four registers are enough independent chains to hide an operation's latency. With channels two are, and
    a band of the cost matrix then still fits the first-level cache.
    """
    registers = 2 if has_channels else 4
    return max(SQUARE, registers * REGISTER_BITS // (8 * dtype.itemsize))


def _of_width(element: Any, width: Any) -> Lanes | None:
    """Return the type of a vector of `width` elements, or None if the width is not a constant."""
    if isinstance(width, types.Array):
        return Lanes(element, series_width(np.dtype(element.name), width.ndim == 3))
    return Lanes(element, width.literal_value) if isinstance(width, types.Literal) else None


def _no_result(*_: Any) -> Any:
    return types.none


@operation(lambda array, index, width: _of_width(array.dtype, width))
def load(call: Call, array: Any, index: Any, width: Any) -> Any:
    """Load `width` elements from `index`."""
    return call.builder.load(call.address(array, index, call.returns), align=1)


def _is_whole(call: Call, count: Any, width: int) -> Any:
    """Return whether a load or store of `count` lanes should go without a mask.

    Only AVX-512 masks for free. Elsewhere a masked store is slow, and 16-bit lanes go one by one.
    """
    if HAS_AVX512:
        return ir.IntType(1)(0)
    return call.builder.icmp_signed(">=", call.integer(count, 2), ir.IntType(64)(width))


@operation(lambda array, index, count, width: _of_width(array.dtype, width))
def load_first(call: Call, array: Any, index: Any, count: Any, width: Any) -> Any:
    """Load at most `count` elements. The other lanes are zero, and their memory is not touched."""
    builder, pointer = call.builder, call.address(array, index, call.returns)
    with builder.if_else(_is_whole(call, count, call.result.width), likely=True) as (whole, partial):
        with whole:
            plain = builder.load(pointer, align=1), builder.block
        with partial:
            operands = pointer, _INT32(1), call.first_lanes(count, call.result.width), call.returns(None)
            masked = call_llvm(builder, "llvm.masked.load.{}.p0", call.returns, *operands), builder.block
    vector = builder.phi(call.returns)
    vector.add_incoming(*plain)
    vector.add_incoming(*masked)
    return vector


@operation(lambda array, index, count, vector: types.none if array.dtype == vector.element else None)
def store_first(call: Call, array: Any, index: Any, count: Any, vector: Any) -> None:
    """Store at most the first `count` lanes."""
    builder, pointer = call.builder, call.address(array, index, vector.type)
    with builder.if_else(_is_whole(call, count, vector.type.count), likely=True) as (whole, partial):
        with whole:
            builder.store(vector, pointer, align=1)
        with partial:
            mask = call.first_lanes(count, vector.type.count)
            call_llvm(builder, "llvm.masked.store.{}.p0", ir.VoidType(), vector, pointer, _INT32(1), mask)


@operation(lambda array, index, vector: types.none if array.dtype == vector.element else None)
def store(call: Call, array: Any, index: Any, vector: Any) -> None:
    """Store all the lanes from `index`."""
    call.builder.store(vector, call.address(array, index, vector.type), align=1)


@operation(_no_result)
def prefetch(call: Call, array: Any, index: Any) -> None:
    """Ask the CPU to bring an element into its cache. The index may lie outside the array."""
    pointer = call.address(array, index, ir.IntType(8))
    call_llvm(call.builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT32(0), _INT32(2), _INT32(1))


@operation(lambda value, dtype, width: _of_width(dtype.dtype, width))
def splat(call: Call, value: Any, dtype: Any, width: Any) -> Any:
    """Return a vector with `value` in every lane."""
    return call.lanes(value, 0)


@operation(lambda first, second, addend: common_lanes(first, second, addend))
def multiply_add(call: Call, first: Any, second: Any, addend: Any) -> Any:
    """Return first x second + addend.

    It rounds once or twice, as the CPU likes: use it for bounds, never for a result.
    """
    operands = (call.lanes(operand, position) for position, operand in enumerate((first, second, addend)))
    return call_llvm(call.builder, "llvm.fmuladd.{}", call.returns, *operands)


@operation(lambda vector, dtype: Lanes(dtype.dtype, vector.width))
def convert(call: Call, vector: Any, dtype: Any) -> Any:
    """Change the element type. Floats become the nearest integer, which must fit 32 bits."""
    builder, given, wanted = call.builder, call.types[0], call.result
    wider = wanted.element.bitwidth > given.element.bitwidth
    if given == wanted:
        return vector
    if given.is_float and wanted.is_float:
        return (builder.fpext if wider else builder.fptrunc)(vector, call.returns)
    if given.is_float:
        return builder.fptosi(call_llvm(builder, "llvm.rint.{}", vector.type, vector), call.returns)
    if wanted.is_float:
        return builder.sitofp(vector, call.returns)
    widen = builder.sext if given.element.signed else builder.zext
    return (widen if wider else builder.trunc)(vector, call.returns)


@operation(
    lambda vector, dtype: Lanes(dtype.dtype, vector.width * vector.element.bitwidth // dtype.dtype.bitwidth)
)
def reinterpret(call: Call, vector: Any, dtype: Any) -> Any:
    """Return the same bits as a vector of another element type."""
    return call.builder.bitcast(vector, call.returns)


@operation(lambda mask, chosen, other: common_lanes(chosen, other))
def where(call: Call, mask: Any, chosen: Any, other: Any) -> Any:
    """Return `chosen` in the lanes where the mask is set, and `other` elsewhere."""
    return call.builder.select(mask, call.lanes(chosen, 1), call.lanes(other, 2))


def _pick(builder: Any, lanes: Lanes, symbol: str, first: Any, second: Any) -> Any:
    return builder.select(compare(builder, lanes, symbol, first, second), first, second)


@operation(common_lanes)
def smaller(call: Call, first: Any, second: Any) -> Any:
    """Return the smaller value in each lane, or the second if either is NaN."""
    return _pick(call.builder, call.result, "<", call.lanes(first, 0), call.lanes(second, 1))


@operation(common_lanes)
def larger(call: Call, first: Any, second: Any) -> Any:
    """Return the larger value in each lane, or the second if either is NaN."""
    return _pick(call.builder, call.result, ">", call.lanes(first, 0), call.lanes(second, 1))


@operation(common_lanes)
def magnitude(call: Call, vector: Any) -> Any:
    """Return each lane's absolute value."""
    if call.result.is_float:
        return call_llvm(call.builder, "llvm.fabs.{}", vector.type, vector)
    return call_llvm(call.builder, "llvm.abs.{}", vector.type, vector, ir.IntType(1)(0))


@operation(common_lanes)
def square_root(call: Call, vector: Any) -> Any:
    """Return each lane's correctly rounded square root."""
    return call_llvm(call.builder, "llvm.sqrt.{}", vector.type, vector)


def _fold(builder: Any, vector: Any, merge: Callable[[Any, Any], Any]) -> Any:
    """Merge the two halves of a vector until one lane is left, and return that lane."""
    while (half := vector.type.count // 2) > 0:
        vector = merge(shuffle(builder, vector, range(half)), shuffle(builder, vector, range(half, 2 * half)))
    return builder.extract_element(vector, _INT32(0))


@operation(lambda vector: vector.element)
def total(call: Call, vector: Any) -> Any:
    """Return the sum of the lanes, by adding halves. Rotating the lanes does not change a bit of it."""
    return _fold(call.builder, vector, call.builder.fadd if call.types[0].is_float else call.builder.add)


@operation(lambda vector: vector.element)
def least(call: Call, vector: Any) -> Any:
    """Return the minimum of the lanes."""
    return _fold(call.builder, vector, lambda *halves: _pick(call.builder, call.types[0], "<", *halves))


@operation(lambda vector: vector.element)
def greatest(call: Call, vector: Any) -> Any:
    """Return the maximum of the lanes."""
    return _fold(call.builder, vector, lambda *halves: _pick(call.builder, call.types[0], ">", *halves))


@operation(lambda mask: types.int64)
def bits_of(call: Call, mask: Any) -> Any:
    """Return a mask as an integer, with lane 0 in the lowest bit."""
    return call.builder.zext(call.builder.bitcast(mask, ir.IntType(mask.type.count)), call.returns)


@operation(lambda bits, like: Lanes(types.boolean, like.width))
def mask_of(call: Call, bits: Any, like: Any) -> Any:
    """Return an integer's bits as a mask with as many lanes as `like`. It is the inverse of `bits_of`."""
    return call.builder.bitcast(call.builder.trunc(bits, ir.IntType(call.result.width)), call.returns)


@operation(lambda bits: types.int64)
def lowest_bit(call: Call, bits: Any) -> Any:
    """Return the position of an integer's lowest set bit, or 64 for zero."""
    return call.builder.cttz(call.integer(bits, 0), ir.IntType(1)(0))


@operation(
    lambda array, index, width, count: types.UniTuple(_of_width(array.dtype, width), count.literal_value)
)
def load_many(call: Call, array: Any, index: Any, width: Any, count: Any) -> Any:
    """Load `count` consecutive vectors, as a tuple that stays in registers."""
    first = call.address(array, index, call.returns.element)
    vectors = [
        call.builder.load(call.builder.gep(first, [_INT32(n)]), align=1) for n in range(call.result.count)
    ]
    return call.context.make_tuple(call.builder, call.result, vectors)


@operation(_no_result)
def store_many(call: Call, array: Any, index: Any, vectors: Any) -> None:
    """Store a tuple of vectors one after another."""
    first = call.address(array, index, vectors.type.element)
    for n in range(vectors.type.count):
        vector = call.builder.extract_value(vectors, n)
        call.builder.store(vector, call.builder.gep(first, [_INT32(n)]), align=1)


@operation(lambda array, index, stride, pairs, sums: sums)
def add_pair_products(call: Call, array: Any, index: Any, stride: Any, pairs: Any, sums: Any) -> Any:
    """Return the int32 accumulators `sums` after two more terms of a matrix product in int16.

    Each int32 in `pairs` holds two int16. Each lane of accumulator n gains the dot product of that lane of
    `pairs` with the two elements from `array[index + n * stride]`. On x86 that is one instruction
    (pmaddwd), with twice the terms of a float32 one.
    """
    builder, width = call.builder, call.result.dtype.width
    first = call.address(array, index, ir.IntType(16))
    step = call.integer(stride, 2)

    def widened(vector: Any) -> Any:
        halves = builder.bitcast(vector, ir.VectorType(ir.IntType(16), 2 * width))
        return builder.sext(halves, ir.VectorType(_INT32, 2 * width))

    for n in range(call.result.count):
        place = builder.gep(first, [builder.mul(step, step.type(n))])
        pair = spread(builder, builder.load(builder.bitcast(place, _INT32.as_pointer()), align=2), width)
        terms = builder.mul(widened(pair), widened(pairs))
        gain = builder.add(*(shuffle(builder, terms, range(half, 2 * width, 2)) for half in (0, 1)))
        sums = builder.insert_value(sums, builder.add(builder.extract_value(sums, n), gain), n)
    return sums


@operation(_no_result)
def transpose(
    call: Call, source: Any, index: Any, stride: Any, target: Any, target_index: Any, target_stride: Any
) -> None:
    """Copy a square of SQUARE x SQUARE elements, turning its rows into columns.

    The source is read as the target's element type, in which both strides are counted.
    """
    builder, element = call.builder, call.types[3].dtype
    side = min(SQUARE, REGISTER_BITS // element.bitwidth)  # Smaller squares of this side fit the registers.
    kind = call.context.get_value_type(Lanes(element, side))

    def place(position: int, operands: tuple[Any, Any, Any], row: int, column: int) -> Any:
        corner = call.address(operands[0], operands[1], kind.element, position)
        down = builder.mul(call.integer(operands[2], position + 2), ir.IntType(64)(row))
        return builder.bitcast(builder.gep(builder.gep(corner, [down]), [_INT32(column)]), kind.as_pointer())

    # Interleaving the first half of the rows with the second, log2(side) times, transposes them.
    zips = [[half + n // 2 + side * (n % 2) for n in range(side)] for half in (0, side // 2)]
    for top, left in itertools.product(range(0, SQUARE, side), repeat=2):
        rows = [builder.load(place(0, (source, index, stride), top + n, left), align=1) for n in range(side)]
        for _ in range(side.bit_length() - 1):
            halves = zip(rows[: side // 2], rows[side // 2 :], strict=True)
            rows = [shuffle(builder, first, lanes, second) for first, second in halves for lanes in zips]
        for n, row in enumerate(rows):
            builder.store(row, place(3, (target, target_index, target_stride), left + n, top), align=1)
