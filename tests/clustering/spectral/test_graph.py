"""The nearest landmarks and the eigenvectors, against full matrices."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tsclust.clustering.spectral import graph, neighbours
from tsclust.metrics.landmarks import draw_landmarks
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.parallel.threads import SINGLE_THREAD

from jobs import block_of, metric_of, random_walks, treat_as_large


@pytest.mark.parametrize("count", [3, 17])
@pytest.mark.parametrize(
    ("name", "shortest"), [("euclidean", None), ("cosine", None), ("shape", None), ("dtw", 8), ("msm", None)]
)
def test_the_nearest_landmarks_are_those_of_the_full_table(name, shortest, count, monkeypatch):
    treat_as_large(monkeypatch)
    monkeypatch.setattr(neighbours, "RUN_ROWS", 64)
    monkeypatch.setattr(neighbours, "FEWEST_ROWS", 8)
    samples = random_walks(150, 16, shortest=shortest)
    landmarks = samples[np.arange(90) % 80, :, 0]  # The copies tie.
    metric = metric_of(samples, grid=Grid(Group(), threads=2), metric=name)
    table = metric.distances(metric.to_samples(landmarks.astype(np.float64))).T
    numbers, distances = np.zeros((150, count), int), np.zeros((150, count))

    def keep(rows, *found):
        numbers[rows], distances[rows] = found

    neighbours.visit_nearest(metric, landmarks, count, keep)
    assert np.array_equal(numbers, table.argsort(axis=1, kind="stable")[:, :count])
    assert np.array_equal(distances, np.sort(table, axis=1)[:, :count])


@pytest.mark.parametrize("parts", [1, 7])
def test_the_iteration_finds_the_eigenvectors_of_the_full_solution(parts, monkeypatch):
    random = np.random.default_rng(0)
    points = random.normal(size=(420, 2)) + 1000 * (np.arange(420) % parts)[:, None]
    table = cdist(points, points)
    numbers = table.argsort(axis=1)[:, 1:16]
    near = graph.Neighbours(
        numbers=numbers, distances=np.take_along_axis(table, numbers, 1), to_hubs=table[:, :32]
    )
    iterated = graph.spectrum_of(near, 16, random, SINGLE_THREAD)
    monkeypatch.setattr(graph, "DENSE_NODES", 1000)
    full = graph.spectrum_of(near, 16, random, SINGLE_THREAD)
    assert np.allclose(iterated.values, full.values, rtol=0.01, atol=1e-6)
    assert np.allclose(np.linalg.norm(full.vectors.T @ iterated.vectors[:, :8], axis=0), 1, atol=1e-3)
    assert np.count_nonzero(full.values < 1e-6) == parts


def test_landmarks_are_distinct_and_have_weight():
    weights, hashes = np.arange(400.0) % 2, np.arange(400, dtype=np.uint64) // 4
    block = block_of(np.zeros((400, 1)), weights)
    for count in (30, 200):
        rows = draw_landmarks(block, hashes, count, np.random.default_rng(0))
        assert len(rows) == len(set(hashes[rows])) == min(count, 100)
        assert weights[rows].all()
