"""Holds the readings of a table (sample, time and values) until their time grid is known."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.tables.batch import Origin
from tsclust.io.input.tables.spill_buffer import SpillBuffer


@dataclass
class Part:
    """Some rows of readings. `values` is (rows, channels), or (rows, columns, 1) if each cell is a reading.

    `numbers` and the times broadcast against the readings. Where there are `codes`, `times` has each
    distinct time once, and they point into it.
    """

    origin: Origin | None
    numbers: Array  # of the samples, as they were met
    times: Array
    codes: Array | None
    values: Array
    renumbering: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    @property
    def samples(self) -> Array:
        return self.numbers if self.renumbering is None else self.renumbering.take(self.numbers)

    def by_reading(self, by_time: Array) -> Array:
        """Spread an entry for each of `times` over the readings."""
        return by_time if self.codes is None else by_time.take(self.codes)

    def __getitem__(self, chosen: Array) -> "Part":
        """Return the readings at these positions among all, as rows without an origin."""
        at = (chosen,) if len(self.shape) == 1 else np.unravel_index(chosen, self.shape)

        def pick(entries: Array) -> Array:
            return np.broadcast_to(entries, self.shape)[at]

        times, codes = (pick(self.times), None) if self.codes is None else (self.times, pick(self.codes))
        return Part(
            origin=None,
            numbers=pick(self.numbers),
            times=times,
            codes=codes,
            values=self.values[at],
            renumbering=self.renumbering,
        )


class Readings:
    """All the parts, in the order in which they were read. `count` is the number of their readings."""

    def __init__(self, scratch: IO[bytes], in_memory: bool = True) -> None:
        self._parts: SpillBuffer[Part] = SpillBuffer(scratch, in_memory)
        self.count = 0
        self.renumbering: Array | None = None  # from the samples' numbers as added to their final ones

    def add(self, part: Part) -> None:
        if part.values.size:
            self._parts.add(replace(part, renumbering=None))
            self.count += part.values[..., 0].size

    def __iter__(self) -> Iterator[Part]:
        return (replace(part, renumbering=self.renumbering) for part in self._parts)

    def split(self, samples: int, size: int) -> list["Readings"]:
        """Return the readings of each run of `size` samples, sorted out in one pass."""
        if samples <= size:
            return [self]
        runs = [Readings(self._parts.scratch, in_memory=False) for _ in range(0, samples, size)]
        for part in self:
            run_of = (part.samples // size).astype(np.min_scalar_type(len(runs)))
            run_of = np.broadcast_to(run_of, part.shape).ravel()
            order = np.argsort(run_of, kind="stable")
            cuts = np.bincount(run_of, minlength=len(runs)).cumsum()[:-1]
            for run, chosen in zip(runs, np.split(order, cuts), strict=True):
                run.renumbering = self.renumbering
                own = part[chosen]
                if len(own.times) > len(chosen):
                    own = replace(own, times=own.by_reading(own.times), codes=None)
                run.add(own)
        return runs
