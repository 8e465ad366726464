"""Generates seeded synthetic samples with known groups, a piece at a time, for tests and benchmarks."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array

PIECE_VALUES = 2**21
COMPONENTS = 24
WIDEST_WARP = 0.06

Random = np.random.Generator
Maker = Callable[[Random, int], tuple[Array, Array]]  # It returns `count` samples and their groups.


def _profiles(random: Random, length: int, groups: int) -> Maker:
    """Return a maker of overlapping groups of uneven size, each a mix of cosines."""
    orders = np.arange(COMPONENTS)[:, None]
    cosines = np.cos(np.pi * orders * (np.arange(length) + 0.5) / length) / (1 + orders) ** 0.7
    means = random.standard_normal((groups, COMPONENTS))
    shares = random.dirichlet(np.full(groups, 2.0))

    def make(random: Random, count: int) -> tuple[Array, Array]:
        classes = random.choice(groups, count, p=shares)
        coefficients = means[classes] + 0.5 * random.standard_normal((count, COMPONENTS))
        return coefficients @ cosines + 0.3 * random.standard_normal((count, length), np.float32), classes

    return make


def _sines(_: Random, length: int, groups: int) -> Maker:
    """Return a maker of sines from -pi a to -pi b, times noise. The group is a x `groups` + b."""

    def make(random: Random, count: int) -> tuple[Array, Array]:
        first, last = random.integers(groups, size=(2, count))
        angles = np.linspace(-np.pi * first, -np.pi * last, length, axis=1)
        return np.sin(angles) * random.standard_normal((count, length)), first * groups + last

    return make


def _warped(random: Random, length: int, groups: int) -> Maker:
    """Return a maker of random walks under smooth time warps, z-scored, plus noise."""
    prototypes = random.standard_normal((groups, length)).cumsum(axis=1)
    times = np.linspace(0, 1, length)
    bends = np.sin(np.pi * np.arange(1, 4)[:, None] * times)

    def make(random: Random, count: int) -> tuple[Array, Array]:
        classes = random.integers(groups, size=count)
        warps = random.standard_normal((count, len(bends))) @ bends
        widest = np.abs(warps).max(axis=1, keepdims=True).clip(1e-9)
        warps *= random.uniform(0, WIDEST_WARP, (count, 1)) / widest
        places = (times + warps).clip(0, 1) * (length - 1) + length * classes[:, None]
        series = np.interp(places, np.arange(prototypes.size), prototypes.ravel())
        series -= series.mean(axis=1, keepdims=True)
        series /= series.std(axis=1, keepdims=True).clip(1e-12)
        return series + 0.25 * random.standard_normal((count, length)), classes

    return make


def _noise(_: Random, length: int, groups: int) -> Maker:
    """Return a maker of uniform values, with no groups."""
    return lambda random, count: (random.random((count, length)), np.zeros(count, np.int64))


class Kind(NamedTuple):
    """A kind of synthetic data, with its default groups and type. `prepare` draws the groups."""

    prepare: Callable[[Random, int, int], Maker]
    groups: int
    dtype: str = "float32"
    is_unit_scaled: bool = False


KINDS = {
    "profiles": Kind(_profiles, 160),
    "sines": Kind(_sines, 50, "float64", is_unit_scaled=True),
    "warped": Kind(_warped, 10),
    "noise": Kind(_noise, 1),
}


def generate(
    name: str, samples: int, length: int, seed: int = 0, groups: int | None = None, dtype: str | None = None
) -> Iterator[tuple[Array, Array]]:
    """Yield pieces of (rows, length) samples, with their (rows,) int32 groups."""
    kind = KINDS[name]
    make = kind.prepare(np.random.default_rng(seed), length, groups or kind.groups)
    step = max(1, PIECE_VALUES // max(length, COMPONENTS))

    def pieces() -> Iterator[tuple[Array, Array]]:
        for start in range(0, samples, step):
            yield make(np.random.default_rng([seed, 1, start]), min(step, samples - start))

    if kind.is_unit_scaled:  # the range takes a pass of its own
        ranges = np.array([(values.min(), values.max()) for values, _ in pieces()])
        low, span = ranges.min(), np.ptp(ranges) or 1.0
    for values, classes in pieces():
        scaled = (values - low) / span if kind.is_unit_scaled else values
        yield scaled.astype(dtype or kind.dtype), classes.astype(np.int32)
