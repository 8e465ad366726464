"""The vector operations against NumPy. Each kernel tries many of them, so that little is compiled."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tsclust.simd.costs import (
    apart,
    cheaper,
    lane_count,
    last_lane,
    plus,
    push_lane,
    push_less,
    squared,
    trailing_zeros,
)
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import (
    SQUARE,
    add_pair_products,
    aligned,
    bits_of,
    convert,
    greatest,
    larger,
    least,
    load,
    load_first,
    load_many,
    lowest_bit,
    magnitude,
    mask_of,
    multiply_add,
    padded,
    prefetch,
    reinterpret,
    series_width,
    smaller,
    splat,
    square_root,
    store,
    store_first,
    store_many,
    total,
    transpose,
    where,
)

WIDTH = 16
seeds = pytest.mark.parametrize("seed", range(3))


def as_integer(mask):
    return sum(int(is_set) << lane for lane, is_set in enumerate(mask))


@kernel
def float_operations(first, second, vectors, scalars, masks):
    a, b = load(first, 0, WIDTH), load(second, 0, WIDTH)
    store_many(vectors, 0, (a + b, a - b, a * b, a / b, 2 - a, smaller(a, b), larger(a, b), magnitude(a)))
    store_many(vectors, 8 * WIDTH, (square_root(magnitude(b)), where(a < b, a, 7), apart(a), squared(a)))
    store_many(vectors, 12 * WIDTH, (plus(a, b), push_lane(a, 5), where(mask_of(0b101, a), a, b)))
    store(vectors, 15 * WIDTH, multiply_add(b, b, 3))
    store(vectors, 16 * WIDTH, cheaper(magnitude(b), splat(0.5, first.dtype, WIDTH)))
    scalars[0], scalars[1], scalars[2], scalars[3] = total(b), least(b), greatest(b), last_lane(b)
    masks[0], masks[1], masks[2], masks[3] = bits_of(a < b), bits_of(a <= b), bits_of(a > b), bits_of(a == b)
    masks[4], masks[5] = bits_of((a < b) & (b > 0)), lowest_bit(masks[3])


@seeds
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats(dtype, seed):
    a, b = np.random.default_rng(seed).normal(size=(2, WIDTH)).astype(dtype)
    a[1:6] = np.nan, np.inf, -np.inf, -0.0, b[5]
    vectors, scalars, masks = np.zeros((17, WIDTH), dtype), np.zeros(4, dtype), np.zeros(6, np.int64)
    float_operations(a, b, vectors, scalars, masks)
    expected = [a + b, a - b, a * b, a / b, 2 - a, np.where(a < b, a, b), np.where(a > b, a, b), abs(a)]
    expected += [np.sqrt(abs(b)), np.where(a < b, a, 7), a, a * a, a + b, [5, *a[:-1]]]
    expected += [[a[0], b[1], a[2], *b[3:]]]
    assert_array_equal(vectors[:15], np.array(expected, dtype))
    np.testing.assert_array_max_ulp(vectors[15], b * b + 3, 1)
    assert_array_equal(vectors[16], np.minimum(abs(b), 0.5))
    folded = b
    while len(folded) > 1:
        folded = np.add(*np.split(folded, 2))
    assert scalars.tolist() == [folded[0], b.min(), b.max(), b[-1]]
    assert masks.tolist() == [*map(as_integer, (a < b, a <= b, a > b, a == b, (a < b) & (b > 0))), 5]


@kernel
def integer_operations(first, second, vectors, scalars):
    a, b = load(first, 0, WIDTH), load(second, 0, WIDTH)
    store_many(vectors, 0, (a + b, a - b, a * b, a & b, a ^ b, a << 3, smaller(a, b), larger(a, b)))
    store_many(vectors, 8 * WIDTH, (magnitude(a), a >> 3, cheaper(a, b), plus(a, b), squared(a)))
    store(vectors, 13 * WIDTH, trailing_zeros(a))
    scalars[0], scalars[1], scalars[2] = total(a), least(a), greatest(a)


@seeds
def test_int16_wraps_but_costs_are_unsigned_and_saturate(seed):
    a, b = np.random.default_rng(seed).integers(-(2**15), 2**15, (2, WIDTH), np.int16)
    a[:3] = 0, -1, 2**10
    vectors, scalars = np.zeros((14, WIDTH), np.int16), np.zeros(3, np.int16)
    integer_operations(a, b, vectors, scalars)
    signed = [a + b, a - b, a * b, a & b, a ^ b, a << 3, np.minimum(a, b), np.maximum(a, b), abs(a)]
    assert_array_equal(vectors[:9], signed)
    x, y = a.view(np.uint16).astype(int), b.view(np.uint16).astype(int)
    zeros = [len(bits) - len(bits.rstrip("0")) for bits in map("{:016b}".format, x)]
    unsigned = [x >> 3, np.minimum(x, y), np.minimum(x + y, 2**16 - 1), a.astype(int) ** 2 >> 16, zeros]
    assert_array_equal(vectors[9:].view(np.uint16), unsigned)
    assert scalars.tolist() == [a.sum(dtype=np.int16), a.min(), a.max()]


@kernel
def conversions(doubles, shorts, floats, integers):
    double, short = load(doubles, 0, WIDTH), load(shorts, 0, WIDTH)
    single = convert(double, np.float32)
    store_many(floats, 0, (convert(single, np.float64), convert(short, np.float64)))
    rounded, unsigned = convert(double, np.int32), reinterpret(short, np.uint16)
    store_many(integers, 0, (rounded, convert(short, np.int32), convert(unsigned, np.int32)))
    store(integers, 3 * WIDTH, convert(convert(rounded, np.int16), np.int32))
    store(integers, 4 * WIDTH, reinterpret(single, np.int32))
    store(integers, 5 * WIDTH, push_less(rounded, single, splat(1, np.float32, WIDTH)))


@seeds
def test_conversions_round_ties_to_even(seed):
    random = np.random.default_rng(seed)
    doubles = np.concatenate([[0.5, 1.5, -2.5, 1.0], random.normal(0, 1e5, WIDTH - 4)])
    shorts = random.integers(-(2**15), 2**15, WIDTH, np.int16)
    floats, integers = np.zeros((2, WIDTH)), np.zeros((6, WIDTH), np.int32)
    conversions(doubles, shorts, floats, integers)
    singles, rounded = doubles.astype(np.float32), np.rint(doubles).astype(np.int32)
    assert_array_equal(floats, [singles, shorts])
    expected = [rounded, shorts, shorts.view(np.uint16), rounded.astype(np.int16), singles.view(np.int32)]
    assert_array_equal(integers, [*expected, 2 * rounded + (singles < 1)])


@kernel
def moves(source, count, target, transposed, series):
    prefetch(source, 10**9)
    store(target, 0, load_first(source, 3, count, WIDTH))
    store_first(target, WIDTH, count, load(source, 3, WIDTH))
    store_many(target, 2 * WIDTH, load_many(source, 5, WIDTH, 2))
    transpose(source, 1, source.shape[1], transposed, 2, transposed.shape[1])
    return lane_count(series)


@pytest.mark.parametrize("count", [-3, 0, 1, 15, 16, 40])
@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
def test_loads_stores_and_transposes_touch_only_their_elements(dtype, count):
    source = np.arange(1, 1 + SQUARE * 19, dtype=dtype).reshape(SQUARE, 19)
    target, transposed = np.full((5, WIDTH), -1, dtype), np.full((SQUARE, 21), -1, dtype)
    lanes = moves(source, count, target, transposed, np.empty((0, 0), dtype))
    flat, is_first = source.ravel(), np.arange(WIDTH) < count
    partial = [np.where(is_first, flat[3:19], other) for other in (0, -1)]
    assert_array_equal(target, [*partial, flat[5:21], flat[21:37], np.full(WIDTH, -1)])
    assert_array_equal(transposed, np.pad(source[:, 1:17].T, ((0, 0), (2, 3)), constant_values=-1))
    assert lanes == series_width(np.dtype(dtype), has_channels=False)


@kernel
def product(left, pairs, result):
    sums = load_many(result, 0, WIDTH, 3)
    for pair in range(len(pairs)):
        sums = add_pair_products(left, 2 * pair, left.shape[1], load(pairs, pair * WIDTH, WIDTH), sums)
    store_many(result, 0, sums)


@seeds
def test_the_int16_product_is_exact(seed):
    left, right = np.split(np.random.default_rng(seed).integers(-9999, 9999, (3 + WIDTH, 10), np.int16), [3])
    result = np.ones((3, WIDTH), np.int32)
    product(left, right.view(np.int32).T.copy(), result)
    assert_array_equal(result, 1 + left.astype(int) @ right.astype(int).T)


def test_arrays_are_aligned_and_counts_padded():
    for dtype in np.uint8, np.int16, np.float64:
        array = aligned((3, 5), dtype)
        assert array.ctypes.data % 64 == 0
        assert_array_equal(array, np.zeros((3, 5), dtype), strict=True)
    assert [padded(count, 16) for count in (0, 1, 16, 17)] == [0, 16, 16, 32]
