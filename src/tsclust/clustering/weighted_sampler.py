"""Draws rows in proportion to their masses. Every rank makes the same draws, and they land by global row."""

import math

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.block import Block
from tsclust.simd.jit import kernel


@kernel
def _accumulate_weights(masses: Array, scale: float, ends: Array) -> int:
    """Fill `ends` with the running sum of the masses as integer weights, and return their total."""
    total = 0
    for row in range(len(masses)):
        ends[row] = total = total + int(masses[row] * scale)
    return total


class WeightedSampler:
    """Turns the (rows,) masses into integer weights, whose sums are the same on any ranks. Collective.

    `earlier` is a sampler of masses that were no lower. Its scale usually still fits, which saves a
    collective.
    """

    def __init__(self, block: Block, masses: Array, earlier: "WeightedSampler | None" = None) -> None:
        self._block, group = block, block.grid.sample_group
        self._ends = np.empty(len(masses), np.int64)
        heaviest = float(masses.max(initial=0.0))
        if not (earlier and self._weigh(masses, heaviest, earlier._exponent)):
            self._weigh(masses, heaviest, math.frexp(group.allreduce(np.array([heaviest]), "max")[0])[1])
        self._first = group.exscan(np.array([self._own_total]))[0]

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """Return global rows, drawn with replacement, with -1 for those of other ranks. Not collective."""
        units = random.integers(self.total, size=count) - self._first
        is_own = (units >= 0) & (units < self._own_total)
        drawn = np.full(count, -1)
        drawn[is_own] = self._block.rows.start + self._ends.searchsorted(units[is_own], "right")
        return drawn

    def _weigh(self, masses: Array, heaviest: float, exponent: int) -> bool:
        """Scale masses under 2^exponent to integers. Return whether any rank has one of half that or more."""
        self._exponent = exponent
        self.scale = 2.0 ** min(62 - self._block.sample_count.bit_length() - exponent, 1000)
        self._own_total = _accumulate_weights(masses, self.scale, self._ends)
        own = np.array([self._own_total, heaviest > 0 and math.frexp(heaviest)[1] == exponent], np.int64)
        self.total, reaching = self._block.grid.sample_group.allreduce(own).tolist()
        return reaching > 0
