"""Builds the landmarks' neighbour graph, and takes coordinates from its eigenvectors.

It is normalised spectral clustering (Ng, Jordan and Weiss, 2001) with local scaling (Zelnik-Manor and Perona,
2004). Large graphs are solved by Chebyshev-filtered subspace iteration (Zhou and Saad, 2007), which unlike
Lanczos finds every copy of a repeated eigenvalue. All of it uses BLAS, so it runs on one rank.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.metrics.embedding import unit_length
from tsclust.metrics.landmarks import with_fixed_signs
from tsclust.simd.jit import kernel
from tsclust.simd.lanes import load, store

EXTRA_VECTORS = 8  # This many eigenvectors are used beyond k.
FEWEST_NEIGHBOURS = 10  # The number of clusters never cuts a landmark's list shorter than this.
HUB_WEIGHT = 1e-3  # A landmark's edges to all hubs weigh at most this share of those to its neighbours.
SOFTNESS, SOFTEST = 30, 0.05  # See `coordinates`.
LEAST_EIGENVALUE = 1e-12
DENSE_NODES = 400  # Up to this size, LAPACK's full solution is as quick as the iteration.
WIDTH = 16  # Vectors are multiplied this many at a time. `vector_count` is a multiple of it.
GUARD_VECTORS = WIDTH  # They speed up the convergence of the wanted ones.
DEGREE, MOST_ROUNDS = 12, 12

Graph = Any  # a `scipy.sparse.csr_array`; SciPy is imported late, to keep the start of other jobs quick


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


def spectrum_of(neighbours: Neighbours, count: int, random: np.random.Generator) -> Spectrum:
    """Return up to `count` eigenvectors of the landmarks' graph."""
    size = len(neighbours.numbers)
    if size == 1:
        return Spectrum(values=np.ones(1), vectors=np.ones((1, 1)))
    graph = _affinities(neighbours, max(FEWEST_NEIGHBOURS, 2 * size // count))
    scales = graph.sum(axis=1) ** -0.5
    graph.data *= np.repeat(scales, np.diff(graph.indptr)) * scales[graph.indices]
    if size <= max(DENSE_NODES, 8 * count):
        values, vectors = np.linalg.eigh(graph.toarray())
    else:
        values, vectors = _leading_eigenvectors(graph, count, random)
    return Spectrum(
        values=np.maximum(1 - values[::-1][:count], LEAST_EIGENVALUE),
        vectors=with_fixed_signs(vectors[:, ::-1][:, :count]),
    )


def _affinities(neighbours: Neighbours, most: int) -> Graph:
    """Return the symmetric graph, in which a landmark chooses at most `most` neighbours.

    An edge weakens with its rank and with its length. Weak edges to the hubs join parts that no neighbours
    do, so that the nearest parts merge where there are more than k.
    """
    from scipy import sparse

    numbers, distances = neighbours.numbers[:, :most], neighbours.distances[:, :most]
    size, count = numbers.shape
    scales = distances[:, : math.ceil(0.75 * count)].mean(axis=1, keepdims=True)
    scales = np.maximum(scales, max(1e-9 * neighbours.to_hubs.max(), 1e-150))
    near = np.exp(-(np.minimum(distances / scales, 20) ** 2)) / np.arange(2, count + 2)
    near /= near.sum(axis=1, keepdims=True)
    hubs = np.broadcast_to(np.arange(neighbours.to_hubs.shape[1]), neighbours.to_hubs.shape)
    far = HUB_WEIGHT / hubs.shape[1] * (scales / np.maximum(neighbours.to_hubs, scales)) ** 4
    weights, columns = np.hstack([near, far]), np.hstack([numbers, hubs])
    rows = np.repeat(np.arange(size), columns.shape[1])
    graph = sparse.csr_array((weights.ravel(), (rows, columns.ravel())), shape=(size, size))
    return graph + graph.T


def _leading_eigenvectors(graph: Graph, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Return at least `count` of the greatest eigenvalues, which lie within ±1, ascending, with vectors."""
    vectors = random.standard_normal((graph.shape[0], count + GUARD_VECTORS))
    cutoff = 0.5
    for _ in range(MOST_ROUNDS):
        vectors = np.linalg.qr(_filtered(graph, vectors, cutoff)).Q
        images = graph @ vectors
        values, rotation = np.linalg.eigh(vectors.T @ images)
        vectors = vectors @ rotation
        residuals = np.linalg.norm(images @ rotation - vectors * values, axis=0)
        if (residuals < 0.02 * (1 - values) + 1e-5)[GUARD_VECTORS:].all():
            break
        cutoff = np.clip(values[0], 0, 0.99)
    return values, vectors


def _filtered(graph: Graph, vectors: Array, cutoff: float) -> Array:
    """Apply the Chebyshev polynomial that stays small from -1 to `cutoff`, and grows fastest above."""
    middle, radius = (cutoff - 1) / 2, (cutoff + 1) / 2
    earlier, later = np.zeros(vectors.shape), np.array(vectors, order="C")
    for degree in range(DEGREE):
        factor = (2 if degree else 1) / radius
        _chebyshev_step((graph.indptr, graph.indices, graph.data), middle, factor, later, earlier)
        earlier, later = later, earlier
    return later


@kernel
def _chebyshev_step(
    graph: tuple[Array, Array, Array], middle: float, factor: float, later: Array, earlier: Array
) -> None:
    """Overwrite `earlier` with factor x (graph - middle) x later - earlier. The graph is in CSR form."""
    starts, columns, weights = graph
    size, count = later.shape
    for first in range(0, count, WIDTH):  # A strip of the vectors fits the second-level cache.
        for row in range(size):
            sums = load(later, row * count + first, WIDTH) * -middle
            for edge in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                sums = sums + load(later, columns[edge] * count + first, WIDTH) * weights[edge]
            store(earlier, row * count + first, sums * factor - load(earlier, row * count + first, WIDTH))
