"""Finds each sample's second cluster, and its margin over that.

The margin is the simplified silhouette of Hruschka, de Castro and Campello (2004): (b - a) / max(a, b), for
the distance a to the own centroid and the distance b to the nearest other one.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.model import Clustering


def with_confidence(clustering: Clustering, tables: Iterable[tuple[Array, Array]], first: int) -> Clustering:
    """Return the clustering with its `second` and `margin`: -1 and NaN for a dropped sample, or if k is 1.

    `tables` yields runs of input rows with their (rows, k) distances, which are overwritten. This rank's rows
    begin at `first`.
    """
    second = np.full(len(clustering.labels), -1, np.int32)
    margin = np.full(len(clustering.labels), np.nan)
    for positions, table in tables if len(clustering.counts) > 1 else ():
        rows, places = positions - first, np.arange(len(table))
        own = table[places, clustering.labels[rows]]
        table[places, clustering.labels[rows]] = np.inf
        second[rows] = table.argmin(axis=1)
        other = table[places, second[rows]]
        margin[rows] = (other - own) / np.maximum(own, other).clip(min=np.finfo(float).tiny)
    return replace(clustering, second=second, margin=margin)
