"""One rank's rows and columns of the samples, in memory or in a file, with their place among all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.parallel.grid import Grid, even_part
from tsclust.parallel.mapped_rows import MappedRows
from tsclust.parallel.memory import UNLIMITED, Allowance

BATCH_VALUES = 2**23  # The threads divide a batch of whole rows with this many values.
PIECE_VALUES = 2**19  # One thread works on this many at a time: they fit the cache, and repay a call.
SPARSE = 64  # Fewer streamed rows than one in this many are read sooner one by one than by window.
MOST_LOCAL_ROWS = 2**31 - 2**16  # Kernels number rows in int32, and count a little past the last.


def check_local_rows(count: int) -> None:
    """Refuse more rows than one rank can number."""
    if count > MOST_LOCAL_ROWS:
        raise UserError(
            f"One rank would hold {count:,} samples, but it can hold at most {MOST_LOCAL_ROWS:,}. "
            f"Start at least {-(-count // MOST_LOCAL_ROWS)} times as many ranks."
        )


def _marked_writable(array: Array) -> Array:
    """Return a view of a read-only array that is flagged as writable, though it is never written to.

    Numba gives read-only arrays a type of their own, for which it would compile every kernel again.
    """
    interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


@dataclass(frozen=True, eq=False)
class Block:
    """The part of the (samples, attributes) matrix that one rank holds.

    A sample is flat: `length` time steps of `channels` values each, which make its `width` attributes. The
    ranks' `rows` follow one another and cover `range(sample_count)`.

    `values` is (rows, columns), C-contiguous, float32 or float64 alike on all ranks, and never written to.
    Only `transformed` reuses its memory, and only if the block `owns_values`: no caller holds them. Values
    beyond the rank's memory are a `MappedRows`, so all code reaches them through the methods. `weights` is
    (rows,) float64, or None for ones.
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

    def __post_init__(self) -> None:
        check_local_rows(len(self.rows))
        if isinstance(self.values, np.ndarray) and not self.values.flags.writeable:
            object.__setattr__(self, "values", _marked_writable(self.values))
            object.__setattr__(self, "owns_values", False)
        if self.weights is not None and not self.weights.flags.writeable:
            object.__setattr__(self, "weights", _marked_writable(self.weights))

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
        """Return the bytes that a metric's bounds may take for each row."""
        return self.allowance.spare_row_bytes

    @property
    def own_columns(self) -> slice:
        return slice(self.columns.start, self.columns.stop)

    def chunks(self, rows: slice = slice(None)) -> Iterator[tuple[slice, Array]]:
        """Yield runs of the given local rows, with their values. Ranks that share rows get the same runs."""
        start, stop, _ = rows.indices(self.count)
        if isinstance(self.values, MappedRows):
            yield from self.values.windows(start, stop)
        elif start < stop:
            yield slice(start, stop), self.values[start:stop]

    def chunks_with(self, rows: Array) -> Iterator[tuple[slice, slice | Array, Array, Array]]:
        """Yield chunks that include the given ascending local rows, reading no more than those need.

        Each item has a slice of `rows`, the local rows that the chunk holds, the chunk's values, and the
        positions in the chunk of that slice of `rows`.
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
        """Return a copy of a few local rows, as (rows, columns)."""
        return self.values[rows]

    def weighted(self, amounts: Array) -> Array:
        """Return the (rows,) amounts, each multiplied by its row's weight."""
        return amounts if self.weights is None else amounts * self.weights

    def locate(self, positions: Array) -> tuple[Array, Array]:
        """Return a mask of the given global rows that this rank holds, and their local rows."""
        held = (positions >= self.rows.start) & (positions < self.rows.stop)
        return held, positions[held] - self.rows.start

    def join_columns(self, part: Array) -> Array:
        """Join (..., columns) parts into (..., width). Collective over the ranks that share rows."""
        if self.grid.attribute_group.size == 1:
            return part
        return np.concatenate(self.grid.attribute_group.allgather(part), axis=-1)

    def gather(self, positions: Array) -> Array:
        """Return the samples at a few global rows on every rank, as (rows, width) float64. Collective.

        A rank may give -1 in place of a row that it does not hold.
        """
        if self.grid.world.size == 1:
            return self.take(positions - self.rows.start).astype(np.float64, copy=False)
        held, rows = self.locate(positions)
        found = np.zeros((len(positions), self.width), self.dtype)
        found[held, self.own_columns] = self.take(rows)
        # Adding the bits, not the numbers, keeps the sign of a zero.
        self.grid.world.allreduce(found.view(f"i{found.itemsize}"))
        return found.astype(np.float64, copy=False)

    def subset(self, rows: Array, weights: Array | None) -> "Block":
        """Return the block of some ascending local rows, numbered anew. Collective."""
        own_rows, sample_count = self.grid.sample_group.number(len(rows))
        target = self._allocate(len(rows), self.length)
        step = max(1, PIECE_VALUES // self.width)
        for part, _, values, places in self.chunks_with(rows):
            for start in range(0, len(places), step):
                picked = values[places[start : start + step]]
                target[part.start + start : part.start + start + len(picked)] = picked
        return replace(self, sample_count=sample_count, rows=own_rows, values=target, weights=weights)

    def blank(self, width: int, dtype: type) -> "Block":
        """Return a block of the same rows and weights, whose `width` values a row are yet to be written.

        The attributes must not be split. This is not collective.
        """
        shaped = replace(
            self, length=width, channels=1, columns=range(width), values=np.empty((0, width), dtype)
        )
        return replace(shaped, values=shaped._allocate(self.count, width), owns_values=False)

    def visit(self, work: Callable[[int, slice, Array], object], length: int | None = None) -> None:
        """Call `work(worker, local rows, values)` on the threads, for small runs of whole rows.

        If the work stretches the rows, `length` is their new number of steps, and the runs are shorter.
        Collective over the ranks that share rows: each of them visits all the rows.
        """
        for rows, values in self._batches():
            self._in_pieces(work, rows.start, values, length)

    def transformed(self, change: Callable[[Array], Array], length: int, kept: Array | None) -> "Block":
        """Return the block of the `kept` local rows, changed and numbered anew. Collective.

        `kept` is a mask, or None for all rows. `change` takes any whole rows, (rows, width), to (rows,
        length x channels) of the same type. It is pure, local and safe on threads. A block that owns its
        values cannot be used afterwards.
        """
        count = self.count if kept is None else int(np.count_nonzero(kept))
        own_rows, sample_count = self.grid.sample_group.number(count)
        steps = even_part(length, self.grid.attribute_group)
        columns = range(steps.start * self.channels, steps.stop * self.channels)
        grows = self.grid.attribute_group.any(len(columns) > len(self.columns))
        is_in_place = self.owns_values and not grows
        target: Array | MappedRows
        if is_in_place and isinstance(self.values, np.ndarray):
            target = self.values.reshape(-1)[: count * len(columns)].reshape(count, len(columns))
        else:
            target = self._allocate(count, length)

        def write(_: int, rows: slice, values: Array) -> None:
            target[rows] = change(values)[:, columns.start : columns.stop]

        # Where rows move up, over those that another thread has yet to read, each batch is first copied.
        moves_up = kept is not None or (is_in_place and length < self.length)
        batches = self._copied_batches(kept) if moves_up else (values for _, values in self._batches())
        written = 0
        for values in batches:
            self._in_pieces(write, written, values, length)
            written += len(values)
        return replace(
            self,
            sample_count=sample_count,
            length=length,
            rows=own_rows,
            columns=columns,
            values=target,
            weights=self.weights if self.weights is None or kept is None else self.weights[kept],
            owns_values=True,
        )

    def _allocate(self, count: int, length: int) -> Array | MappedRows:
        """Return room for this rank's columns of `count` rows: in memory if allowed, or else in a file."""
        group = self.grid.attribute_group
        shape = count, len(even_part(length, group)) * self.channels
        # The widest part decides, so that all ranks that share rows choose alike.
        row_bytes = -(-length // group.size) * self.channels * self.dtype.itemsize
        if count * row_bytes <= self.allowance.copy_bytes:
            return np.empty(shape, self.dtype)
        window_rows = self.allowance.window_rows(row_bytes)
        return MappedRows.scratch(self.allowance.folder, shape, self.dtype, window_rows)

    def _copied_batches(self, kept: Array | None) -> Iterator[Array]:
        """Yield each batch's kept rows, copied into one buffer that the next batch overwrites."""
        buffer = np.empty((min(self.count, max(1, BATCH_VALUES // self.width)), self.width), self.dtype)
        for rows, values in self._batches():
            picks = np.arange(len(values)) if kept is None else np.flatnonzero(kept[rows])

            def copy(_: int, start: int, stop: int) -> None:
                values.take(picks[start:stop], axis=0, out=buffer[start:stop], mode="clip")

            self.grid.pool.spread(copy, len(picks), self.width)
            yield buffer[: len(picks)]

    def _batches(self) -> Iterator[tuple[slice, Array]]:
        """Yield runs of local rows with all their columns. Collective over the ranks that share rows."""
        step = max(1, BATCH_VALUES // self.width)
        for rows, values in self.chunks():
            for start in range(0, len(values), step):
                batch = self.join_columns(values[start : start + step])
                yield slice(rows.start + start, rows.start + start + len(batch)), batch

    def _in_pieces(
        self, work: Callable[[int, slice, Array], object], first: int, values: Array, length: int | None
    ) -> None:
        """Divide a batch, whose first row is `first`, among the threads, in pieces that fit the cache."""
        step = max(1, PIECE_VALUES // max(self.width, (length or 0) * self.channels))

        def pieces(worker: int, start: int, stop: int) -> None:
            for row in range(start, stop, step):
                end = min(row + step, stop)
                work(worker, slice(first + row, first + end), values[row:end])

        self.grid.pool.spread(pieces, len(values), self.width, step)

    def highest(self, scores: Array, count: int) -> tuple[Array, Array]:
        """Return the `count` global rows with the highest scores, and those scores. Collective.

        `scores` is (rows,). The highest comes first, and ties go to the lower row.
        """
        cutoff = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
        above = np.flatnonzero(scores > cutoff)
        tied = np.flatnonzero(scores == cutoff)
        rows = np.concatenate([above, tied[: count - len(above)]])

        def best_of(*lists: tuple[Array, Array]) -> tuple[Array, Array]:
            positions, found = (np.concatenate(parts) for parts in zip(*lists, strict=True))
            order = np.lexsort((positions, -found))[:count]
            return positions[order], found[order]

        own = best_of((rows + self.rows.start, scores[rows]))
        return self.grid.sample_group.allreduce_object(own, best_of)
