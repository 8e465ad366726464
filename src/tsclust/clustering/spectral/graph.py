"""Builds the landmarks' neighbour graph, and takes coordinates from its eigenvectors.

It is normalised spectral clustering (Ng, Jordan and Weiss, 2001) with local scaling (Zelnik-Manor and Perona,
2004). Large graphs are solved by Chebyshev-filtered subspace iteration (Zhou and Saad, 2007), which unlike
Lanczos finds every copy of a repeated eigenvalue. All of it uses BLAS, so it runs on one rank.
"""

import math
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.clustering.spectral.sparse import WIDTH, Symmetric
from tsclust.metrics.embedding import unit_length
from tsclust.metrics.landmarks import with_fixed_signs
from tsclust.parallel.threads import ThreadPool

EXTRA_VECTORS = 8  # This many eigenvectors are used beyond k.
FEWEST_NEIGHBOURS = 10  # The number of clusters never cuts a landmark's list shorter than this.
HUB_WEIGHT = 1e-3  # A landmark's edges to all hubs weigh at most this share of those to its neighbours.
SOFTNESS, SOFTEST = 30, 0.05  # See `coordinates`.
LEAST_EIGENVALUE = 1e-12
DENSE_NODES = 400  # Up to this size, LAPACK's full solution is as quick as the iteration.
GUARD_VECTORS = WIDTH  # They speed up the convergence of the wanted ones, which are a multiple of WIDTH.
DEGREE, MOST_ROUNDS = 12, 12


class Neighbours(NamedTuple):
    """Each landmark's nearest others, nearest first, and its distances to the first few, the *hubs*.

    All three are (landmarks, columns).
    """

    numbers: Array
    distances: Array
    to_hubs: Array


class Spectrum(NamedTuple):
    """The least eigenvalues of the normalised Laplacian, ascending, and their (landmarks, count) vectors."""

    values: Array
    vectors: Array

    def coordinates(self, k: int) -> Array:
        """Return the landmarks' points for k clusters, (landmarks, dimensions), each of length 1.

        Where the graph nearly falls into k parts, the first k vectors decide alone. Otherwise the order of
        the vectors is not to be trusted, and later ones count too, with falling weights as in a diffusion
        map (Coifman and Lafon, 2006).
        """
        values = self.values[: k + EXTRA_VECTORS]
        offset = min(SOFTNESS * values[:k].max(), SOFTEST)
        return unit_length(self.vectors[:, : len(values)] * (values + offset) ** -0.75)


def neighbour_count(landmarks: int) -> int:
    """Return how many neighbours of each landmark the graph can use."""
    return min(landmarks - 1, math.ceil(1.3 * math.sqrt(landmarks)))


def vector_count(k: int) -> int:
    """Return how many eigenvectors to find. Most of a sweep's values of k share this power of two."""
    return 1 << (k + EXTRA_VECTORS - 1).bit_length()


def spectrum_of(
    neighbours: Neighbours, count: int, random: np.random.Generator, pool: ThreadPool
) -> Spectrum:
    """Return up to `count` eigenvectors of the landmarks' graph."""
    size = len(neighbours.numbers)
    if size == 1:
        return Spectrum(values=np.ones(1), vectors=np.ones((1, 1)))
    graph = _affinities(neighbours, max(FEWEST_NEIGHBOURS, 2 * size // count)).normalised()
    if size <= max(DENSE_NODES, 8 * count):
        values, vectors = np.linalg.eigh(graph.dense())
    else:
        values, vectors = _leading_eigenvectors(graph, count, random, pool)
    return Spectrum(
        values=np.maximum(1 - values[::-1][:count], LEAST_EIGENVALUE),
        vectors=with_fixed_signs(vectors[:, ::-1][:, :count]),
    )


def _affinities(neighbours: Neighbours, most: int) -> Symmetric:
    """Return the symmetric graph, in which a landmark chooses at most `most` neighbours.

    An edge weakens with its rank and with its length. Weak edges to the hubs join parts that no neighbours
    do, so that the nearest parts merge where there are more than k.
    """
    numbers, distances = neighbours.numbers[:, :most], neighbours.distances[:, :most]
    count = numbers.shape[1]
    scales = distances[:, : math.ceil(0.75 * count)].mean(axis=1, keepdims=True)
    scales = np.maximum(scales, max(1e-9 * neighbours.to_hubs.max(), 1e-150))
    near = np.exp(-(np.minimum(distances / scales, 20) ** 2)) / np.arange(2, count + 2)
    near /= near.sum(axis=1, keepdims=True)
    hubs = np.broadcast_to(np.arange(neighbours.to_hubs.shape[1]), neighbours.to_hubs.shape)
    far = HUB_WEIGHT / hubs.shape[1] * (scales / np.maximum(neighbours.to_hubs, scales)) ** 4
    return Symmetric.of(np.hstack([numbers, hubs]), np.hstack([near, far]))


def _leading_eigenvectors(
    graph: Symmetric, count: int, random: np.random.Generator, pool: ThreadPool
) -> tuple[Array, Array]:
    """Return at least `count` of the greatest eigenvalues, which lie within ±1, ascending, with vectors."""
    vectors = random.standard_normal((graph.size, count + GUARD_VECTORS))
    cutoff = 0.5
    for _ in range(MOST_ROUNDS):
        vectors = np.linalg.qr(graph.chebyshev(vectors, DEGREE, (-1, cutoff), pool)).Q
        images = graph.chebyshev(vectors, 1, (-1, 1), pool)
        values, rotation = np.linalg.eigh(vectors.T @ images)
        vectors = vectors @ rotation
        residuals = np.linalg.norm(images @ rotation - vectors * values, axis=0)
        if (residuals < 0.02 * (1 - values) + 1e-5)[GUARD_VECTORS:].all():
            break
        cutoff = np.clip(values[0], 0, 0.99)
    return values, vectors
