"""Measures each attribute's mean and standard deviation by cluster, over the whole table as it was read.

The sums are in fixed point, so they have the same bits on any ranks. Their scale is guessed from a few rows,
which makes one pass enough. Only if the values turn out far from the guess is the pass repeated.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.source import PIECE_VALUES, Source
from tsclust.io.output.profiles import Profile, Profiles
from tsclust.io.output.report_sample import MOST_CLUSTERS
from tsclust.parallel.exact import GroupSums, limbs_needed
from tsclust.parallel.grid import Grid, even_part
from tsclust.pipeline.samples import Samples
from tsclust.preprocess.moments import middle_of
from tsclust.simd.jit import kernel

PROFILE_VALUES = 2**19  # The means of the best k take at most this many, and so do all others together.
LEAST_CLUSTERS = 12  # are profiled, however wide the table is
PROBED_ROWS = 64
HEADROOM = 2.0**12  # The sums have room for values this many times as far out as the probed ones.
READ_VALUES = 2**19  # A thread reads this many at a time.
CACHED_VALUES = 2**15  # The terms of this many values stay in the cache until they are summed.


@kernel
def _expand(values: Array, rows: Array, origin: Array, radii: Array, terms: Array) -> None:
    """Fill (rows, 3, width) `terms` with the powers 0 to 2 of the differences from `origin`; gaps give 0.

    `radii` are raised to the largest differences.
    """
    for row in rows:
        own, counts, differences, squares = values[row], terms[row, 0], terms[row, 1], terms[row, 2]
        for column in range(len(origin)):
            difference = own[column] - origin[column]
            is_known = difference == difference
            difference = difference if is_known else 0.0
            counts[column] = 1.0 if is_known else 0.0
            differences[column] = difference
            squares[column] = difference * difference
        for column in range(len(origin)):
            size = abs(differences[column])
            radii[column] = size if size > radii[column] else radii[column]


@dataclass(frozen=True, eq=False, kw_only=True)
class Profiler:
    """Profiles the `labelings`, by k, of which `chosen` is the best. Every method is collective.

    The labels, the `weights` and the mask `outliers` have an entry for each of this rank's input `rows`.
    """

    source: Samples
    grid: Grid
    rows: range
    weights: Array | None
    outliers: Array | None
    labelings: Mapping[int, Array]
    chosen: int

    def profiles(self) -> Profiles:
        """Return the profiles of every k."""
        probed = self._probed()
        origin = middle_of(probed, self.source.channels)
        guess = np.nan_to_num(np.abs(probed - origin)).max(axis=0)
        guess = np.where(guess > 0, guess, 1.0)
        sums, radii = self._sums(origin, guess * HEADROOM, guess)
        if ((radii > guess * HEADROOM) | ((radii > 0) & (radii < guess / HEADROOM))).any():
            sums, _ = self._sums(origin, radii, guess)
        has_outliers = self.grid.world.any(self.outliers is not None and bool(self.outliers.any()))
        profiles = {}
        for k, own in sums.items():
            inliers, flagged = np.split(self.grid.world.allreduce(own.digits), 2)
            profiles[k] = {"all": _profile(own, inliers + flagged, origin)}
            if has_outliers:
                profiles[k]["inliers"] = _profile(own, inliers, origin)
        return profiles

    @cached_property
    def _width(self) -> int:
        return self.source.length * self.source.channels

    def _shown(self, k: int) -> int:
        """Return how many clusters get a profile. The others form one group, for the overall figures."""
        room = PROFILE_VALUES // self._width // (1 if k == self.chosen else len(self.labelings))
        return min(k, MOST_CLUSTERS, max(room, LEAST_CLUSTERS))

    def _probed(self) -> Array:
        """Return a few rows from all over the table, as float64."""
        rows = np.unique(np.linspace(0, self.source.sample_count - 1, PROBED_ROWS).astype(np.int64))
        with self.grid.world.agreed():
            values = self.source.take(rows[(rows >= self.rows.start) & (rows < self.rows.stop)])
        return self.grid.sample_group.allgatherv(values.astype(np.float64))

    def _weight_range(self) -> tuple[float, float]:
        """Return the least positive weight and the greatest."""
        if self.weights is None:
            return 1.0, 1.0
        own = [-self.weights.min(where=self.weights > 0, initial=np.inf), self.weights.max(initial=0)]
        negated, greatest = self.grid.world.allreduce(np.array(own), "max")
        return -negated, greatest

    def _sums(self, origin: Array, bounds: Array, typical: Array) -> tuple[dict[int, GroupSums], Array]:
        """Return this rank's sums for each k, and all ranks' greatest differences from `origin`.

        The sums hold only if those lie within the `bounds`. They keep the digits of `typical` differences.
        """
        lightest, heaviest = self._weight_range()
        largest = np.concatenate([bounds**power * heaviest for power in range(3)])
        smallest = np.concatenate([typical**power * lightest for power in range(3)])
        count, pool = self.source.sample_count, self.grid.pool
        limbs = limbs_needed(largest, smallest, count)
        radii = np.zeros((pool.size, self._width))
        own = even_part(len(self.rows), self.grid.attribute_group)
        least_rows = self.source.least_piece(PIECE_VALUES) if isinstance(self.source, Source) else 1
        step = max(1, READ_VALUES // self._width // least_rows) * least_rows

        def empty_sums() -> dict[int, GroupSums]:
            return {k: GroupSums(2 * (self._shown(k) + 1), largest, limbs, count) for k in self.labelings}

        def add(worker: int, start: int, stop: int) -> None:
            if worker not in by_thread:
                by_thread[worker] = empty_sums()
            for first in range(start, stop, step):
                self._add(own[first : min(first + step, stop)], origin, radii[worker], by_thread[worker])

        by_thread = {0: empty_sums()}
        with self.grid.world.agreed():
            pool.spread(add, len(own), 3 * self._width, step)
        total = by_thread.pop(0)
        for sums in by_thread.values():
            for k, each in sums.items():
                total[k].digits += each.digits
        return total, self.grid.world.allreduce(radii.max(axis=0), "max")

    def _add(self, local: range, origin: Array, radii: Array, sums: dict[int, GroupSums]) -> None:
        """Add a run of local rows to one thread's sums. Outliers go to a second set of groups."""
        values, part = self._read(self.rows[local.start : local.stop]), slice(local.start, local.stop)
        is_clustered = self.labelings[self.chosen][part] >= 0
        flags = False if self.outliers is None else self.outliers[part] > 0
        groups = {
            k: np.minimum(labels[part].astype(np.int64), self._shown(k)) + flags * (self._shown(k) + 1)
            for k, labels in self.labelings.items()
        }
        step = max(1, CACHED_VALUES // self._width)
        terms = np.empty((min(step, len(values)), 3, self._width))
        flat, nowhere = terms.reshape(len(terms), -1), np.full(len(terms), -1)
        for start in range(0, len(values), step):
            run = slice(start, start + step)
            rows = np.flatnonzero(is_clustered[run])
            weights = None if self.weights is None else self.weights[part][run]
            _expand(values[run], rows, origin, radii, terms)
            for k, own in sums.items():
                own.move(flat, rows, nowhere[: len(rows)], groups[k][run][rows], weights)

    def _read(self, rows: range) -> Array:
        if isinstance(self.source, Source):
            return np.ascontiguousarray(self.source.read(rows, range(self.source.length)))
        return np.ascontiguousarray(self.source.take(np.arange(rows.start, rows.stop)))


def _profile(sums: GroupSums, digits: Array, origin: Array) -> Profile:
    """Turn the digits of the profiled clusters, and of the group of all others, into a profile."""
    totals = sums.totals(np.concatenate([digits[:-1], digits.sum(axis=0, keepdims=True)]))
    masses, differences, squares = np.split(totals, 3, axis=1)
    masses = np.where(masses > 0, masses, np.nan)
    shifts, mean_squares = differences / masses, squares / masses
    variances = mean_squares - shifts**2
    # What is left of equal values after that subtraction is only rounding.
    deviations = np.sqrt(np.where(variances <= 1e-15 * mean_squares, 0, variances))
    return Profile(
        means=origin + shifts[:-1],
        deviations=deviations[:-1],
        overall_means=origin + shifts[-1],
        overall_deviations=deviations[-1],
    )
