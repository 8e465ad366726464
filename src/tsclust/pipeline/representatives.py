"""Finds each cluster's most central real sample, and reads its values as the input has them."""

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.cluster_sums import cluster_sums
from tsclust.clustering.model import Clustering
from tsclust.clustering.notable_members import highest_members
from tsclust.io.input.source import Source
from tsclust.io.output.csv_files import Representatives
from tsclust.parallel.grid import Grid


def representatives_of(
    clustering: Clustering, source: Source, rows: range, ids: Array, grid: Grid
) -> Representatives:
    """Return those of this rank's samples that are their cluster's nearest to its centroid. Collective.

    `ids` and the clustering's labels are of this rank's input `rows`.
    """
    group, k = grid.sample_group, len(clustering.counts)
    nearest = highest_members(-clustering.distances, clustering.labels, (k, 1), rows.start, group)[1][:, 0]
    own = np.sort(nearest[(nearest >= rows.start) & (nearest < rows.stop)])
    if not grid.attribute_group.is_root:  # One of the ranks that share rows reads them.
        own = own[:0]
    with grid.world.agreed():
        values = source.take(own)
        weights = source.weights(rows)
    masses = None if weights is None else cluster_sums(weights, clustering.labels, k, group)
    clusters = clustering.labels[own - rows.start]
    return Representatives(
        clusters=clusters,
        ids=ids[own - rows.start],
        sizes=clustering.counts[clusters],
        weights=None if masses is None else masses[clusters],
        values=values,
    )
