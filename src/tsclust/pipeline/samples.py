"""What the pipeline asks of an input. A `Source` offers it for a file, and the estimator for an array."""

from typing import Protocol

from tsclust.arrays import Array
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid


class Samples(Protocol):
    """The shape and the names of the samples of all ranks. `Source` explains each field."""

    sample_count: int
    length: int
    channels: int
    has_channel_axis: bool
    is_time_axis: bool
    attribute_names: list[str] | None
    channel_names: list[str] | None
    categories: list[str]
    times: Array | None
    time_name: str

    def place(self, row: int, column: int | None = None) -> str:
        """Say where a sample, or one of its values, is."""

    def take(self, rows: Array) -> Array:
        """Return the (rows, steps x channels) values of a few of this rank's rising rows."""


class Pieces(Protocol):
    """One rank's samples, which a prediction reads a piece at a time.

    `rows` are their positions among all samples. A piece of fewer than `least_rows` rows is no cheaper to
    read.
    """

    rows: range
    least_rows: int

    @property
    def samples(self) -> Samples:
        """The samples of all ranks."""

    def block(self, rows: range, grid: Grid) -> Block:
        """Return some of `rows`, without weights, as the whole block of a grid of one rank."""

    def weights(self) -> Array | None:
        """Return one weight for each of `rows`, or None if the samples have no weights."""
