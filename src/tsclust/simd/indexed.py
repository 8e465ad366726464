"""SIMD operations on elements or rows that a vector of indices picks. No index may be negative."""

from typing import Any

from llvmlite import ir
from numba import types

from tsclust.simd.intrinsics import Call, operation
from tsclust.simd.lanes import REGISTER_BITS
from tsclust.simd.vector_type import Lanes, shuffle

QUAD = 4  # This many int32 fill 128 bits, within which shuffles are cheapest.
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def _each_index(builder: Any, indices: Any) -> list[Any]:
    """Return the lanes of an int32 vector as int64 scalars."""
    lanes = range(indices.type.count)
    return [builder.zext(builder.extract_element(indices, _INT32(lane)), _INT64) for lane in lanes]


def _start(call: Call, array: Any) -> Any:
    """Return the address of the first operand's first element."""
    return call.context.make_array(call.types[0])(call.context, call.builder, array).data


@operation(lambda array, indices: Lanes(array.dtype, indices.width))
def gather(call: Call, array: Any, indices: Any) -> Any:
    """Return `array[indices]`."""
    builder, start, vector = call.builder, _start(call, array), call.returns(ir.Undefined)
    for lane, index in enumerate(_each_index(builder, indices)):
        vector = builder.insert_element(vector, builder.load(builder.gep(start, [index])), _INT32(lane))
    return vector


@operation(lambda array, indices, vector: types.none if array.dtype == vector.element else None)
def scatter(call: Call, array: Any, indices: Any, vector: Any) -> None:
    """Set `array[indices] = vector`."""
    builder, start = call.builder, _start(call, array)
    for lane, index in enumerate(_each_index(builder, indices)):
        builder.store(builder.extract_element(vector, _INT32(lane)), builder.gep(start, [index]))


@operation(lambda bits: types.int64)
def count_bits(call: Call, bits: Any) -> Any:
    """Return how many of an integer's bits are set."""
    return call.builder.ctpop(call.integer(bits, 0))


def _transposed_quads(builder: Any, quads: list[Any]) -> list[Any]:
    """Return QUAD vectors, of which vector n holds element n of each of the quads."""
    vectors = []
    for first in range(QUAD):
        parts = quads[first::QUAD]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [shuffle(builder, low, range(2 * low.type.count), high) for low, high in pairs]
        vectors.append(parts[0])
    width = len(quads)
    lanes = [lane - lane % QUAD + lane % QUAD // 2 + width * (lane % 2) for lane in range(width)]
    zips = lanes, [lane + 2 for lane in lanes]
    for _ in range(2):
        halves = zip(vectors[:2], vectors[2:], strict=True)
        vectors = [shuffle(builder, first, picks, second) for first, second in halves for picks in zips]
    return vectors


@operation(lambda source, column, rows, target, index: types.none)
def transpose_rows(call: Call, source: Any, column: Any, rows: Any, target: Any, index: Any) -> None:
    """Copy 128 bits from `column` on of some rows of a matrix, as QUAD int32 vectors with a row in each lane.

    The vectors follow one another from `target[index]`.
    """
    builder, width = call.builder, rows.type.count
    matrix = call.context.make_array(call.types[0])(call.context, builder, source)
    corner = builder.gep(matrix.data, [call.integer(column, 1)])
    stride = builder.extract_value(matrix.shape, 1)
    places = [builder.gep(corner, [builder.mul(row, stride)]) for row in _each_index(builder, rows)]
    quad = ir.VectorType(_INT32, QUAD).as_pointer()
    first, side = call.address(target, index, _INT32, 3), REGISTER_BITS // 32
    for lane in range(0, width, side):
        quads = [builder.load(builder.bitcast(place, quad), align=1) for place in places[lane : lane + side]]
        for n, vector in enumerate(_transposed_quads(builder, quads)):
            place = builder.gep(first, [_INT32(n * width + lane)])
            builder.store(vector, builder.bitcast(place, vector.type.as_pointer()), align=1)
