"""One rank's rows and columns, with their place among all the samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tsclust.arrays import Array
from tsclust.parallel.grid import Grid


@dataclass(frozen=True, eq=False)
class Block:
    """A sample is flat: `length` time steps of `channels` values each, which make its `width` attributes.

    The ranks' `rows` follow one another and cover `range(samples)`. `values` is (rows, columns),
    C-contiguous, float32 or float64, and never written to. `weights` is (rows,) float64, or None for ones.
    """

    grid: Grid
    samples: int
    length: int
    channels: int
    rows: range
    columns: range
    values: Array
    weights: Array | None = None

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
    def own_columns(self) -> slice:
        return slice(self.columns.start, self.columns.stop)

    def chunks(self, rows: slice = slice(None)) -> Iterator[tuple[slice, Array]]:
        """Runs of the given local rows, with their values. Ranks that share rows get the same runs."""
        start, stop, _ = rows.indices(self.count)
        if start < stop:
            yield slice(start, stop), self.values[start:stop]

    def take(self, rows: Array) -> Array:
        """The values of some local rows."""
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
        if self.grid.attributes.size == 1:
            return part
        return np.concatenate(self.grid.attributes.allgather(part), axis=-1)

    def gather(self, positions: Array) -> Array:
        """A few whole samples by global row, as float64, on every rank. Collective."""
        held, rows = self.locate(positions)
        found = np.zeros((len(positions), self.width))
        found[held, self.own_columns] = self.take(rows)
        # Adding the bits, not the numbers, keeps the sign of a zero.
        self.grid.world.allreduce(found.view(np.int64))
        return found

    def subset(self, rows: Array, weights: Array | None) -> "Block":
        """The block of some local rows, in ascending order, numbered anew. Collective."""
        counts = self.grid.samples.allgather(len(rows))
        start = sum(counts[: self.grid.samples.rank])
        return replace(
            self,
            samples=sum(counts),
            rows=range(start, start + len(rows)),
            values=self.take(rows),
            weights=weights,
        )

    def highest(self, scores: Array, count: int) -> tuple[Array, Array]:
        """The global rows with the highest scores, ties by row, and those scores. Collective."""
        cutoff = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
        above, level = np.flatnonzero(scores > cutoff), np.flatnonzero(scores == cutoff)
        rows = np.concatenate([above, level[: count - len(above)]])
        parts = self.grid.samples.allgather((rows + self.rows.start, scores[rows]))
        positions, found = (np.concatenate(part) for part in zip(*parts, strict=True))
        order = np.lexsort((positions, -found))[:count]
        return positions[order], found[order]
