"""Holds the readings of a table (sample, time and values) until their time grid is known."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.tables.batch import Origin
from tsclust.io.input.tables.ids import SampleIds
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
        self._order: list[int] = []  # the positions of the parts in the buffer
        self.count = 0
        self.renumbering: Array | None = None  # from the samples' numbers as added to their final ones

    def add(self, part: Part) -> None:
        if part.values.size:
            self._order.append(len(self._parts))
            self._parts.add(replace(part, renumbering=None))
            self.count += part.values[..., 0].size

    def __iter__(self) -> Iterator[Part]:
        return (replace(self._parts[index], renumbering=self.renumbering) for index in self._order)

    def delivered(self, ids: SampleIds, record: np.dtype[Any]) -> "Readings":
        """Return the readings of this rank's samples, numbered from 0, in the table's order. Collective.

        The ranks send one part each at a time, as `record`s of sample, time and values. A part that holds
        only this rank's samples stays as it is. `count` becomes that of all ranks' readings.
        """
        assert self.renumbering is not None
        world, met = ids.world, len(self.renumbering)
        owners = ids.owners(self.renumbering)
        is_foreign = owners != world.rank
        by_sender: list[list[int]] = [[] for _ in range(world.size)]
        for turn in range(world.allreduce_object(len(self._order), max)):
            records, counts = np.empty(0, record), np.zeros(world.size, np.int64)
            for index in self._order[turn : turn + 1]:
                part = replace(self._parts[index], renumbering=self.renumbering)
                if is_foreign.any() and is_foreign.take(part.numbers).any():
                    records, counts = _records(part, owners.take(part.numbers), record, world.size)
                else:
                    by_sender[world.rank].append(index)
            for received, sizes in world.alltoallv(records, counts):
                for sender, own in enumerate(np.split(received, sizes.cumsum()[:-1])):
                    if len(own):
                        by_sender[sender].append(len(self._parts))
                        self._parts.add(_part_of(own, met - ids.own.start))
        result = copy.copy(self)
        result._order = [index for indices in by_sender for index in indices]
        # The numbers of received readings follow those under which this rank met its samples.
        own_numbers = np.where(is_foreign, 0, self.renumbering - ids.own.start)
        result.renumbering = np.concatenate([own_numbers, np.arange(len(ids.own))])
        result.count = world.total(self.count)
        return result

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


def record_type(dtype: str, channels: int) -> np.dtype[Any]:
    """Return the type in which a reading is sent to its sample's rank."""
    return np.dtype([("sample", np.int64), ("time", np.float64), ("values", dtype, (channels,))])


def _records(part: Part, owners: Array, record: np.dtype[Any], size: int) -> tuple[Array, Array]:
    """Return a part's readings in the order of their `owners`, and the count for each of `size` ranks."""
    records = np.empty(part.shape, record)
    records["sample"] = part.samples
    records["time"] = part.by_reading(part.times)
    records["values"] = part.values
    owners = np.broadcast_to(owners, part.shape).ravel()
    records = records.ravel()
    if (owners[1:] < owners[:-1]).any():
        records = records.take(np.argsort(owners, kind="stable"))
    return records, np.bincount(owners, minlength=size)


def _part_of(records: Array, shift: int) -> Part:
    """Return received readings as a part, with `shift` added to the numbers of their samples."""
    return Part(
        origin=None,
        numbers=records["sample"] + shift,
        times=records["time"].copy(),
        codes=None,
        values=records["values"].copy(),
    )
