"""One rank's rows and columns, with their place among all the samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.grid import Grid, even_part
from tsclust.parallel.mapped_rows import MappedRows
from tsclust.parallel.memory import UNLIMITED, Allowance

BATCH_VALUES = 2**23  # of whole rows, that the threads divide
PIECE_VALUES = 2**19  # that one thread works on at a time: within the cache, and worth a call from Python
SPARSE = 64  # fewer streamed rows than one in this many are read sooner one by one than by window


@dataclass(frozen=True, eq=False)
class Block:
    """A sample is flat: `length` time steps of `channels` values each, which make its `width` attributes.

    The ranks' `rows` follow one another and cover `range(sample_count)`. `values` is (rows, columns),
    C-contiguous, float32 or float64, and never written to. `weights` is (rows,) float64, or None for ones.
    Only `transformed` reuses their memory, and only if the block `owns_values`: no caller holds them.
    Values beyond the rank's memory are a `MappedRows`, so all code reaches them through the methods.
    """

    grid: Grid
    sample_count: int
    length: int
    channels: int
    rows: range
    columns: range
    values: Array | MappedRows
    weights: Array | None = None
    owns_values: bool = False
    allowance: Allowance = UNLIMITED

    @classmethod
    def whole(
        cls,
        grid: Grid,
        values: Array,
        *,
        channels: int = 1,
        weights: Array | None = None,
        owns_values: bool = False,
    ) -> "Block":
        """Return the block of local rows, (rows, steps x channels), that are all the samples there are.

        `grid` has one rank, as `Grid.alone` gives. This is not collective.
        """
        count, width = values.shape
        return cls(
            grid=grid,
            sample_count=count,
            length=width // channels,
            channels=channels,
            rows=range(count),
            columns=range(width),
            values=values,
            weights=weights,
            owns_values=owns_values,
        )

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return self.length * self.channels

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @property
    def spare_row_bytes(self) -> float:
        """What a metric's bounds may take for each row."""
        return self.allowance.spare_row_bytes

    @property
    def own_columns(self) -> slice:
        return slice(self.columns.start, self.columns.stop)

    def chunks(self, rows: slice = slice(None)) -> Iterator[tuple[slice, Array]]:
        """Runs of the given local rows, with their values. Ranks that share rows get the same runs."""
        start, stop, _ = rows.indices(self.count)
        if isinstance(self.values, MappedRows):
            yield from self.values.windows(start, stop)
        elif start < stop:
            yield slice(start, stop), self.values[start:stop]

    def chunks_with(self, rows: Array) -> Iterator[tuple[slice, slice | Array, Array, Array]]:
        """Values that include some ascending local rows, with no more reading than those take.

        Yields a part of `rows`, the local rows that the values hold, the values, and the part's places there.
        """
        if not isinstance(self.values, MappedRows):
            yield slice(0, len(rows)), slice(0, self.count), self.values, rows
            return
        if len(rows) <= min(self.values.window_rows, self.count // SPARSE):
            yield slice(0, len(rows)), rows, self.take(rows), np.arange(len(rows), dtype=rows.dtype)
            return
        for held, values in self.chunks():
            part = slice(*rows.searchsorted(np.array([held.start, held.stop], rows.dtype)).tolist())
            yield part, held, values, rows[part] - held.start

    def take(self, rows: Array) -> Array:
        """The values of a few local rows."""
        return self.values[rows]

    def weighted(self, amounts: Array) -> Array:
        """One amount a row, times the row's weight."""
        return amounts if self.weights is None else amounts * self.weights

    def locate(self, positions: Array) -> tuple[Array, Array]:
        """Which of the global rows this rank holds, as a mask, and their local rows."""
        held = (positions >= self.rows.start) & (positions < self.rows.stop)
        return held, positions[held] - self.rows.start

    def join_columns(self, part: Array) -> Array:
        """(..., columns) to (..., width). Collective over the ranks that share rows."""
        if self.grid.attribute_group.size == 1:
            return part
        return np.concatenate(self.grid.attribute_group.allgather(part), axis=-1)

    def gather(self, positions: Array) -> Array:
        """A few whole samples by global row, as float64, on every rank. Collective."""
        if self.grid.world.size == 1:
            return self.take(positions - self.rows.start).astype(np.float64, copy=False)
        held, rows = self.locate(positions)
        found = np.zeros((len(positions), self.width))
        found[held, self.own_columns] = self.take(rows)
        # Adding the bits, not the numbers, keeps the sign of a zero.
        self.grid.world.allreduce(found.view(np.int64))
        return found

    def subset(self, rows: Array, weights: Array | None) -> "Block":
        """The block of some local rows, in ascending order, numbered anew. Collective."""
        samples, own = self._renumbered(len(rows))
        target, step = self._room(len(rows), self.length), max(1, PIECE_VALUES // self.width)
        for part, _, values, places in self.chunks_with(rows):
            for start in range(0, len(places), step):
                picked = values[places[start : start + step]]
                target[part.start + start : part.start + start + len(picked)] = picked
        return replace(self, sample_count=samples, rows=own, values=target, weights=weights)

    def visit(self, work: Callable[[int, slice, Array], object], length: int | None = None) -> None:
        """Call `work(worker, local rows, values)` on the threads, for small runs of whole rows.

        `length` is that to which the work stretches them, if it does.
        Collective over the ranks that share rows: each of them visits them all.
        """
        for rows, values in self._batches():
            self._in_pieces(work, rows.start, values, length)

    def transformed(self, change: Callable[[Array], Array], length: int, kept: Array | None) -> "Block":
        """The block of the `kept` local rows (a mask; None for all), changed and numbered anew. Collective.

        `change` takes any whole rows, (rows, width), to (rows, length x channels) of the same type. It is
        pure, local and safe on threads. A block that owns its values is used up.
        """
        samples, own = self._renumbered(self.count if kept is None else int(np.count_nonzero(kept)))
        steps = even_part(length, self.grid.attribute_group)
        columns = range(steps.start * self.channels, steps.stop * self.channels)
        target: Array | MappedRows
        fits = all(self.grid.attribute_group.allgather(len(columns) <= len(self.columns)))
        is_in_place = fits and self.owns_values
        if is_in_place and isinstance(self.values, np.ndarray):
            target = self.values.reshape(-1)[: len(own) * len(columns)].reshape(len(own), len(columns))
        else:
            target = self._room(len(own), length)
        written = 0

        def write(_: int, rows: slice, values: Array) -> None:
            target[rows] = change(values)[:, columns.start : columns.stop]

        # Where rows move up, over those that another thread has yet to read, a batch is first set aside.
        moves_up = kept is not None or (is_in_place and length < self.length)
        batch_rows = min(self.count, max(1, BATCH_VALUES // self.width))
        aside = np.empty((batch_rows * moves_up, self.width), self.dtype)
        for rows, values in self._batches():
            if moves_up:
                picks = np.arange(len(values)) if kept is None else np.flatnonzero(kept[rows])

                def set_aside(_: int, start: int, stop: int) -> None:
                    values.take(picks[start:stop], 0, aside[start:stop], "clip")

                self.grid.pool.spread(set_aside, len(picks), self.width)
                values = aside[: len(picks)]
            self._in_pieces(write, written, values, length)
            written += len(values)
        weights = self.weights if self.weights is None or kept is None else self.weights[kept]
        return Block(
            self.grid, samples, length, self.channels, own, columns, target, weights, True, self.allowance
        )

    def _room(self, count: int, length: int) -> Array | MappedRows:
        """For this rank's part of `count` rows of some length: in memory if it may be, else in a file."""
        sharers = self.grid.attribute_group
        shape = count, len(even_part(length, sharers)) * self.channels
        row_bytes = -(-length // sharers.size) * self.channels * self.dtype.itemsize  # alike on all sharers
        if count * row_bytes <= self.allowance.copy_bytes:
            return np.empty(shape, self.dtype)
        return MappedRows.scratch(
            self.allowance.folder, shape, self.dtype, self.allowance.window_rows(row_bytes)
        )

    def _renumbered(self, count: int) -> tuple[int, range]:
        """All the samples and this rank's rows, if it had `count` of them. Collective."""
        counts = self.grid.sample_group.allgather(count)
        start = sum(counts[: self.grid.sample_group.rank])
        return sum(counts), range(start, start + count)

    def _batches(self) -> Iterator[tuple[slice, Array]]:
        step = max(1, BATCH_VALUES // self.width)
        for rows, values in self.chunks():
            for start in range(0, len(values), step):
                batch = self.join_columns(values[start : start + step])
                yield slice(rows.start + start, rows.start + start + len(batch)), batch

    def _in_pieces(
        self, work: Callable[[int, slice, Array], object], first: int, values: Array, length: int | None
    ) -> None:
        step = max(1, PIECE_VALUES // max(self.width, (length or 0) * self.channels))

        def pieces(worker: int, start: int, stop: int) -> None:
            for row in range(start, stop, step):
                end = min(row + step, stop)
                work(worker, slice(first + row, first + end), values[row:end])

        self.grid.pool.spread(pieces, len(values), self.width, step)

    def highest(self, scores: Array, count: int) -> tuple[Array, Array]:
        """The global rows with the highest scores, ties by row, and those scores. Collective."""
        cutoff = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
        above, level = np.flatnonzero(scores > cutoff), np.flatnonzero(scores == cutoff)
        rows = np.concatenate([above, level[: count - len(above)]])
        parts = self.grid.sample_group.allgather((rows + self.rows.start, scores[rows]))
        positions, found = (np.concatenate(part) for part in zip(*parts, strict=True))
        order = np.lexsort((positions, -found))[:count]
        return positions[order], found[order]
