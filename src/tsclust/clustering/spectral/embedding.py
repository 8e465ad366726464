"""Places every sample among the landmarks' spectral coordinates, by its nearest landmarks.

The graph holds only landmarks, so time and memory grow linearly with the samples. A sample's point is the
mean of its nearest landmarks' points, weighted by inverse squared distance (Shepard, 1968). A landmark thus
gets its own point.
"""

from dataclasses import dataclass

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.embedded_limits import landmark_count
from tsclust.clustering.spectral.graph import (
    Neighbours,
    Spectrum,
    neighbour_count,
    spectrum_of,
    vector_count,
)
from tsclust.clustering.spectral.neighbours import RUN_ROWS, visit_nearest
from tsclust.metrics.base import Metric
from tsclust.metrics.embedding import Embedding, on_points, unit_length
from tsclust.metrics.landmarks import draw_landmarks, on_one_thread
from tsclust.parallel.block import Block
from tsclust.parallel.grid import even_part

LINKS = 4  # A sample is placed by this many landmarks.
HUBS = 32


@dataclass(frozen=True, eq=False)
class SpectralMap(Embedding):
    """`landmarks` is (count, width), whole samples, and `coordinates` (count, dimensions) their points.

    A point has one more dimension, which keeps a misfit far from every centroid. It rises from 0 to 1 as the
    distance to the last of the nearest landmarks goes from the `fence` to twice that.
    """

    name = "spectral"
    defines_distance = False

    landmarks: Array
    coordinates: Array
    fence: float

    def apply(self, metric: Metric) -> Metric:
        return on_points(self.points_of(links_of(metric, self.landmarks)), metric.prune)

    def points_of(self, links: Block) -> Block:
        """Return the block of the samples' points, given their `links_of`. Not collective."""
        points = links.blank(self.coordinates.shape[1] + 1, np.float32)
        for rows, values in links.chunks():

            def place(_: int, start: int, stop: int) -> None:
                for first in range(start, stop, RUN_ROWS):
                    last = min(first + RUN_ROWS, stop)
                    points.values[rows.start + first : rows.start + last] = self._placed(values[first:last])

            links.grid.pool.spread(place, len(values), 4 * LINKS * points.width)
        return points

    def _placed(self, links: Array) -> Array:
        numbers, distances = np.hsplit(links, 2)
        distances = np.maximum(distances, 1e-300)
        weights = np.square(distances[:, :1] / distances)
        sums = np.zeros((len(links), self.coordinates.shape[1]))
        for column, weight in zip(numbers.T.astype(np.int64), weights.T, strict=True):
            sums += self.coordinates[column] * weight[:, None]
        misfit = np.minimum(distances[:, -1], 2 * self.fence) / self.fence - 1
        return np.column_stack([unit_length(sums), np.maximum(misfit, 0)]).astype(np.float32)


def links_of(metric: Metric, landmarks: Array) -> Block:
    """Return a block with the numbers of each sample's nearest landmarks, and then their distances."""
    count = min(LINKS, len(landmarks))
    links = metric.block.blank(2 * count, np.float64)

    def keep(rows: slice, numbers: Array, distances: Array) -> None:
        links.values[rows] = np.hstack([numbers, distances])

    visit_nearest(metric, landmarks, count, keep)
    return links


class LandmarkGraph:
    """Measures the landmarks and the samples once, and gives the embedding for any k. All is collective.

    `hashes` has one for each of the metric's local rows.
    """

    def __init__(self, metric: Metric, hashes: Array, seed: int) -> None:
        block = metric.block
        self._group, self._pool = block.grid.sample_group, block.grid.pool
        self._random_key = [seed, 1]
        random = np.random.default_rng(self._random_key)
        positions = draw_landmarks(block, hashes, landmark_count(block.width), random)
        self.landmarks = block.gather(positions).astype(block.dtype, copy=False)
        self._neighbours = _neighbours_among(metric, self.landmarks)
        self.links = links_of(metric, self.landmarks)
        self._spectra: dict[int, Spectrum] = {}  # by their number of vectors

    def embedding(self, k: int) -> SpectralMap:
        """Return the embedding for k clusters, which does not depend on the other values of a sweep."""
        count, random = vector_count(k), np.random.default_rng(self._random_key)
        if count not in self._spectra:
            self._spectra[count] = on_one_thread(
                self._group, lambda: spectrum_of(self._neighbours, count, random, self._pool)
            )
        coordinates = self._group.on_root(lambda: self._spectra[count].coordinates(k).astype(np.float32))
        return SpectralMap(landmarks=self.landmarks, coordinates=coordinates, fence=self._fence())

    def _fence(self) -> float:
        """Return a distance to a sample's last link that is well beyond nearly every landmark's."""
        last = self._neighbours.distances[:, :LINKS].max(axis=1, initial=0)
        return 1.5 * float(np.quantile(last, 0.99)) or 1e300


def _neighbours_among(metric: Metric, landmarks: Array) -> Neighbours:
    """Return the landmarks' neighbours, of which each rank finds a part. Collective."""
    block, group = metric.block, metric.block.grid.sample_group
    own = even_part(len(landmarks), group)
    part = metric.on(Block.whole(block.grid, landmarks[own.start : own.stop], channels=block.channels))
    count = neighbour_count(len(landmarks))
    numbers = np.empty((len(own), count), np.int32)
    distances = np.empty((len(own), count))

    def keep(rows: slice, found: Array, lengths: Array) -> None:
        # Each list drops the landmark itself, or its last entry if others at no distance took its place.
        is_other = found != np.array(own[rows])[:, None]
        is_other[is_other.all(axis=1), -1] = False
        numbers[rows] = found[is_other].reshape(len(found), count)
        distances[rows] = lengths[is_other].reshape(len(found), count)

    visit_nearest(part, landmarks, count + 1, keep)
    to_hubs = part.distances(part.to_samples(landmarks[:HUBS].astype(np.float64))).T
    return Neighbours(
        numbers=group.allgatherv(numbers),
        distances=group.allgatherv(distances),
        to_hubs=group.allgatherv(np.ascontiguousarray(to_hubs)),
    )
