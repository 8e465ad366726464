"""Finds the best shift of each pair by cross-correlation, and the correlation there.

Batched FFTs in float32 estimate the correlation at every shift. They only filter: the shifts within their
error of the best are summed directly in float64, so a pair has the same bits in any batch.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import fft

from tsclust.arrays import Array
from tsclust.metrics.rounding import relative_noise
from tsclust.parallel.block import Block
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import bits_of, larger, least, load_first, lowest_bit, splat, total

WIDTH = 16
ERROR = 2e-5  # of an estimate, for series of length 1: several times what three float32 FFTs can add
ROUNDING = 1e-13  # a cost under it is that of the same shape
BATCH_VALUES = 2**16
BATCH_BYTES = 2**23  # more than all the arrays of a batch take


@kernel
def _standardise(values: Array, channels: int, is_jointly: bool, noise: float, units: Array) -> None:
    width = values.shape[1]
    for row in range(len(values)):
        for channel in range(channels):
            first, mean, square, is_flat = np.float64(values[row, channel]), 0.0, 0.0, True
            for index in range(channel, width, channels):
                mean += values[row, index] - first
                is_flat &= abs(values[row, index] - first) <= noise * abs(first)
            mean /= width // channels
            for index in range(channel, width, channels):
                units[row, index] = values[row, index] - first - mean
                square += units[row, index] ** 2
            if is_flat:
                for index in range(channel, width, channels):
                    units[row, index] = 0
            elif not is_jointly and square > 0:
                factor = 1 / np.sqrt(square)
                for index in range(channel, width, channels):
                    units[row, index] *= factor
        square = 0.0
        for index in range(width):
            square += units[row, index] ** 2
        factor = 1 / np.sqrt(square) if square > 0 else 0.0
        for index in range(width):
            units[row, index] *= factor


def unit_series(
    values: Array, channels: int, is_jointly: bool = False, precision: np.dtype | None = None
) -> Array:
    """Return the rows scaled to length 1. Each channel has mean 0 and, unless `is_jointly`, the same spread.

    A channel becomes zero if it varies only by rounding in the `precision`, which by default is theirs.
    """
    units = np.empty(values.shape)
    _standardise(
        values, channels, is_jointly, relative_noise(values.dtype if precision is None else precision), units
    )
    return units


@kernel
def _cross_spectra(samples: Array, centroids: Array, rows: Array, clusters: Array, products: Array) -> None:
    """Multiply each pair's transforms, (channels, frequencies), and sum over the channels."""
    for pair in range(len(rows)):
        product = products[pair]
        for channel in range(samples.shape[1]):
            sample, centroid = samples[rows[pair], channel], centroids[clusters[pair], channel]
            for index in range(len(product)):
                term = sample[index] * centroid[index].conjugate()
                product[index] = product[index] + term if channel else term


@kernel
def _best_shifts(
    estimates: Array,
    samples: Array,
    centroids: Array,
    rows: Array,
    clusters: Array,
    channels: int,
    found: Array,
    shifts: Array,
) -> None:
    """Sum the shifts that may be best. `estimates[pair, s]` puts sample step t + s on centroid step t."""
    size, width = estimates.shape[1], samples.shape[1]
    for pair in range(len(estimates)):
        highest = splat(0, np.float32, WIDTH)
        for first in range(0, size, WIDTH):
            highest = larger(highest, load_first(estimates, pair * size + first, size - first, WIDTH))
        peak = -least(highest * -1)
        found[pair], shifts[pair] = 0.0, 0  # the correlations of centred series sum to zero
        for first in range(0, size if peak > 0 else 0, WIDTH):
            near = bits_of(load_first(estimates, pair * size + first, size - first, WIDTH) > peak - 2 * ERROR)
            while near:
                shift = first + lowest_bit(near)
                shift, near = (shift - size if 2 * shift > size else shift) * channels, near & (near - 1)
                sample, centroid = (
                    rows[pair] * width + max(shift, 0),
                    clusters[pair] * width - min(shift, 0),
                )
                overlap, products = width - abs(shift), splat(0, np.float64, WIDTH)
                for index in range(0, overlap, WIDTH):
                    value = load_first(samples, sample + index, overlap - index, WIDTH)
                    products = products + value * load_first(
                        centroids, centroid + index, overlap - index, WIDTH
                    )
                if total(products) > found[pair]:
                    found[pair], shifts[pair] = total(products), shift


@kernel
def shift_rows(units: Array, shifts: Array, factors: Array, shifted: Array) -> None:
    """Fill `shifted`, which is zero, with the rows as their shifts align them, each times its factor."""
    width = units.shape[1]
    for row in range(len(units)):
        for index in range(max(0, -shifts[row]), min(width, width - shifts[row])):
            shifted[row, np.uint64(index)] = units[row, np.uint64(index + shifts[row])] * factors[row]


class Spectra:
    """Unit series, with their transforms."""

    def __init__(self, units: Array, channels: int) -> None:
        self.units, self.channels = units, channels
        self.is_flat = np.count_nonzero(units, axis=1) == 0
        series = units.astype(np.float32).reshape(len(units), -1, channels).transpose(0, 2, 1)
        self.size = fft.next_fast_len(2 * series.shape[2], real=True)
        self.transforms = np.ascontiguousarray(fft.rfft(series, self.size))

    def match(self, centroids: "Spectra", rows: Array, clusters: Array) -> tuple[Array, Array]:
        """Return each pair's cost, 1 less the best correlation, and by how many values the sample lags there.

        A flat series is at 0 from another, and at 1 from any other shape.
        """
        rows, clusters = rows.astype(np.int64), clusters.astype(np.int64)
        found, shifts = np.empty(len(rows)), np.empty(len(rows), np.int64)
        step = math.ceil(BATCH_VALUES / self.size)
        products = np.empty((min(step, len(rows)), self.transforms.shape[2]), np.complex64)
        for part in (slice(start, start + step) for start in range(0, len(rows), step)):
            pairs = rows[part], clusters[part]
            _cross_spectra(self.transforms, centroids.transforms, *pairs, products)
            estimates = fft.irfft(products[: len(pairs[0])], self.size)
            _best_shifts(
                estimates, self.units, centroids.units, *pairs, self.channels, found[part], shifts[part]
            )
        found[self.is_flat[rows] & centroids.is_flat[clusters]] = 1
        return np.where(found < 1 - ROUNDING, 1 - found, 0), shifts


def centroid_spectra(centroids: Array, channels: int) -> Spectra:
    """Return the centroids' spectra. Their channels keep the relative spread that they were stored with."""
    return Spectra(unit_series(centroids, channels, is_jointly=True), channels)


def visit_spectra(block: Block, rows: slice, k: int, work: Callable[[int, slice, Spectra], object]) -> None:
    """Call `work(worker, local rows, their spectra)` on the threads, in batches sized for k pairs a row."""
    # Once glibc has freed an array of some size, it keeps that much freed memory for reuse. Otherwise it
    # returns each batch's arrays to the system, and the page faults take a quarter of the time.
    np.empty(BATCH_BYTES, np.uint8)
    step = math.ceil(BATCH_VALUES / max(block.width, k))
    for chunk, values in block.chunks(rows):

        def batches(worker: int, start: int, stop: int) -> None:
            for first in range(start, stop, step):
                units = unit_series(values[first : min(first + step, stop)], block.channels)
                batch = slice(chunk.start + first, chunk.start + first + len(units))
                work(worker, batch, Spectra(units, block.channels))

        block.grid.pool.spread(batches, len(values), 25 * (1 + k) * block.width, min(step, 1 + 256 // k))
