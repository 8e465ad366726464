"""Maps a series to a point: its convolution features, on their principal components, at length 1.

R-Clustering (Marco-Blanco and Cuevas, 2024) also follows MiniRocket's features by principal components.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.embedding import MetricEmbedding, unit_length
from tsclust.metrics.features.components import COMPONENTS, principal_directions, project
from tsclust.metrics.features.counting import LANES, Tile, fill_shares
from tsclust.metrics.features.filters import Filters, draw_filters
from tsclust.metrics.landmarks import draw_landmarks, on_one_thread
from tsclust.parallel.block import Block

LANDMARKS = 1024
FEWEST_DONORS, MOST_DONORS = 8, 128  # Thresholds come from these landmarks, which every rank gathers.
DONOR_VALUES = 2**21
BATCH_ROWS = 1024  # A thread holds the points of this many rows at a time.

Tiles = Iterator[tuple[slice, Array]]


@dataclass(frozen=True, eq=False)
class FeatureMap(MetricEmbedding):
    """`centre` is (features,) and `directions` (features, COMPONENTS), both float32."""

    name = "features"

    filters: Filters
    centre: Array
    directions: Array

    @classmethod
    def fit(cls, block: Block, hashes: Array, seed: int) -> Self:
        """Draw the filters, and find their components on landmarks. Collective."""
        random, group = np.random.default_rng(seed), block.grid.sample_group
        positions = draw_landmarks(block, hashes, LANDMARKS, random)
        donor_count = min(max(FEWEST_DONORS, DONOR_VALUES // block.width), MOST_DONORS)
        donors = block.gather(positions[:donor_count]).reshape(-1, block.length, block.channels)
        filters = group.on_root(lambda: draw_filters(donors, random))
        landmarks = block.subset(block.locate(np.sort(positions))[1], None)
        shares = group.gatherv(features_of(landmarks, filters))
        centre, directions = on_one_thread(group, lambda: principal_directions(np.asarray(shares), random))
        return cls(filters=filters, centre=centre, directions=directions)

    def points_of(self, block: Block) -> Block:
        points = block.blank(COMPONENTS, np.float32)

        def embed(rows: slice, tiles: Tiles) -> None:
            batch = np.empty((rows.stop - rows.start, COMPONENTS), np.float32)
            for part, shares in tiles:
                project(shares, self.centre, self.directions, batch[part])
            points.values[rows] = unit_length(batch)

        _visit_features(block, self.filters, embed)
        return points


def features_of(block: Block, filters: Filters) -> Array:
    """Return the (rows, features) float32 features of a block with few rows."""
    features = np.empty((block.count, filters.feature_count), np.float32)

    def keep(rows: slice, tiles: Tiles) -> None:
        for part, shares in tiles:
            features[rows][part] = shares.T[: part.stop - part.start]

    _visit_features(block, filters, keep)
    return features


def _visit_features(block: Block, filters: Filters, work: Callable[[slice, Tiles], None]) -> None:
    """Call `work` on the threads with each batch of local rows, and with an iterator over its features.

    That yields a slice of the batch and its (features, LANES) shares, which the next item overwrites.
    """
    rooms: dict[int, Tile] = {}

    def tiles(worker: int, series: Array) -> Tiles:
        if worker not in rooms:
            rooms[worker] = Tile.of(filters, block.length)
        for first in range(0, len(series), LANES):
            part = slice(first, min(first + LANES, len(series)))
            fill_shares(series[part], filters, rooms[worker])
            yield part, rooms[worker].shares

    for rows, values in block.chunks():
        series = values.reshape(len(values), block.length, block.channels)

        def batches(worker: int, start: int, stop: int) -> None:
            for first in range(start, stop, BATCH_ROWS):
                last = min(first + BATCH_ROWS, stop)
                work(slice(rows.start + first, rows.start + last), tiles(worker, series[first:last]))

        block.grid.pool.spread(batches, len(values), filters.feature_count * (2 + block.length / 16), LANES)
