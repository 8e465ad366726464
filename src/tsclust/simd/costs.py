"""SIMD operations for the cells of a DTW or MSM cost matrix, in floats or in 16-bit integers.

A cost is never negative, so one in 16 bits is read as unsigned. Its highest value stands for infinity.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from tsclust.simd.intrinsics import Call, operation
from tsclust.simd.jit import CPU_FEATURES, HAS_AVX512
from tsclust.simd.lanes import series_width
from tsclust.simd.vector_type import call_llvm, common_lanes, compare, shuffle


@operation(lambda series: types.int64)
def lane_count(call: Call, series: Any) -> Any:
    """Return the lanes of an array of (steps[, channels], lanes), as a compile-time constant."""
    kind = call.types[0]
    return call.returns(series_width(np.dtype(kind.dtype.name), kind.ndim == 3))


@operation(common_lanes)
def cheaper(call: Call, first: Any, second: Any) -> Any:
    """Return the lower cost in each lane.

    Floats that are not negative order as their bits do, and comparing integers leaves the floating-point
    adders free.
    """
    builder, bits = call.builder, call.result.element.bitwidth
    if bits == 64 and not HAS_AVX512:  # No single instruction takes the minimum of int64.
        return builder.select(compare(builder, call.result, "<", first, second), first, second)
    kind = ir.VectorType(ir.IntType(bits), call.result.width)
    name = "llvm.smin.{}" if call.result.is_float else "llvm.umin.{}"
    lower = call_llvm(builder, name, kind, builder.bitcast(first, kind), builder.bitcast(second, kind))
    return builder.bitcast(lower, call.returns)


@operation(common_lanes)
def apart(call: Call, vector: Any) -> Any:
    """Return the vector unchanged, behind a fence across which the compiler does not reassociate."""
    floats = ir.VectorType(ir.FloatType(), call.result.width * call.result.element.bitwidth // 32)
    fenced = call_llvm(call.builder, "llvm.arithmetic.fence.{}", floats, call.builder.bitcast(vector, floats))
    return call.builder.bitcast(fenced, call.returns)


@operation(common_lanes)
def plus(call: Call, first: Any, second: Any) -> Any:
    """Add two costs. An integer sum saturates at infinity."""
    if call.result.is_float:
        return call.builder.fadd(first, second)
    return call_llvm(call.builder, "llvm.uadd.sat.{}", call.returns, first, second)


@operation(common_lanes)
def squared(call: Call, difference: Any) -> Any:
    """Square each lane. For a signed integer, return the upper half of the square's bits."""
    builder, bits = call.builder, call.result.element.bitwidth
    if call.result.is_float:
        return builder.fmul(difference, difference)
    wide = builder.sext(difference, ir.VectorType(ir.IntType(2 * bits), call.result.width))
    upper = builder.lshr(builder.mul(wide, wide), wide.type([bits] * call.result.width))
    return builder.trunc(upper, call.returns)


@operation(lambda bits, first, second: bits)
def push_less(call: Call, bits: Any, first: Any, second: Any) -> Any:
    """Shift each lane's bits up by one, and set the lowest where the first float is less than the second.

    Where both are infinite, the new bit may be either.
    """
    builder, one = call.builder, call.returns([1] * call.result.width)
    if "+avx512vbmi2" in CPU_FEATURES:  # One instruction shifts a sign bit in.
        signs = builder.bitcast(builder.fsub(first, second), call.returns)
        return call_llvm(builder, "llvm.fshl.{}", call.returns, bits, signs, one)
    is_less = builder.sext(compare(builder, call.types[1], "<", first, second), call.returns)
    return builder.sub(builder.shl(bits, one), is_less)


@operation(lambda vector, value: vector)
def push_lane(call: Call, vector: Any, value: Any) -> Any:
    """Move each lane up by one, and put a value into the first."""
    width = call.result.width
    return shuffle(call.builder, call.lanes(value, 1), range(width - 1, 2 * width - 1), vector)


@operation(lambda vector: vector.element)
def last_lane(call: Call, vector: Any) -> Any:
    """Return the value in the last lane."""
    return call.builder.extract_element(vector, ir.IntType(32)(vector.type.count - 1))


@operation(common_lanes)
def trailing_zeros(call: Call, bits: Any) -> Any:
    """Count each lane's trailing zero bits. A lane that is zero counts all of its bits."""
    return call_llvm(call.builder, "llvm.cttz.{}", call.returns, bits, ir.IntType(1)(0))
