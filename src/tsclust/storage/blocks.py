"""Gives each rank its own hyperslab of the samples."""

from tsclust.errors import UserError
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid, even_part
from tsclust.storage.source import Source


def read_block(source: Source, grid: Grid) -> Block:
    """Collective."""
    if grid.attributes.size > source.length:
        raise UserError(
            f"parallel.attribute_split is {grid.attributes.size}, but a sample has only "
            f"{source.length} attribute{'s' * (source.length > 1)}. Choose a smaller split."
        )
    rows, steps = even_part(source.samples, grid.samples), even_part(source.length, grid.attributes)
    with grid.world.agreed():
        values, weights = source.read(rows, steps), source.weights(rows)
    columns = range(steps.start * source.channels, steps.stop * source.channels)
    return Block(grid, source.samples, source.length, source.channels, rows, columns, values, weights, True)
