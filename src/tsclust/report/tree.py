"""Joins the centroids into a tree by average linkage (Sokal and Michener, 1958).

SciPy has the method, but importing it would take longer than a small run does.
"""

import numpy as np

from tsclust.arrays import Array


def average_linkage(points: Array) -> list[tuple[int, int, float]]:
    """Return the merges of (count, width) points: two nodes, and their mean Euclidean distance.

    The points are the first nodes, and each merge makes the next one.
    """
    points = np.nan_to_num(points - points[0])
    products = points @ points.T
    norms = np.diag(products)
    distances = np.sqrt((norms[:, None] + norms - (products + products.T)).clip(0))
    np.fill_diagonal(distances, np.inf)
    count = len(points)
    nodes, sizes, merges = list(range(count)), np.ones(count), []
    for node in range(count, 2 * count - 1):
        one, other = divmod(int(distances.argmin()), count)
        merges.append((nodes[one], nodes[other], float(distances[one, other])))
        joined = np.average(distances[[one, other]], axis=0, weights=sizes[[one, other]])
        distances[one] = distances[:, one] = joined
        distances[other] = distances[:, other] = np.inf
        nodes[one] = node
        sizes[one] += sizes[other]
    return merges
