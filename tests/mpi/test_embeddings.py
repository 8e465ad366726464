"""Features and spectral clustering have the bits of a serial run on any ranks and threads."""

import numpy as np
import pytest

from tsclust.clustering import embedded_limits
from tsclust.metrics.features import embedding
from tsclust.parallel.grid import Grid, even_part

from jobs import fit, random_walks, same_bits, world

pytestmark = pytest.mark.mpi


@pytest.mark.parametrize(
    ("count", "shortest", "settings"),
    [
        (101, 9, {"metric": "features"}),
        (101, None, {"metric": "features", "method": "kmeans", "min_size": 25}),
        (101, None, {"method": "spectral"}),
        (101, 9, {"metric": "dtw", "method": "spectral"}),
        (5, None, {"metric": "features"}),  # Some ranks have no landmark.
    ],
)
def test_an_embedded_fit_has_the_same_bits(count, shortest, settings, monkeypatch):
    monkeypatch.setattr(embedded_limits, "MOST_LANDMARKS", 40)
    monkeypatch.setattr(embedding, "LANDMARKS", 30)
    samples, weights = random_walks(count, 20, 2, shortest), np.arange(count) % 4 / 3
    grid = Grid(world(), threads=2)
    serial = fit(samples, 3, weights=weights, restarts=2, **settings)
    result = fit(samples, 3, weights=weights, grid=grid, restarts=2, **settings)
    assert same_bits(result, serial, even_part(count, grid.sample_group))
    assert result.model.targets.tobytes() == serial.model.targets.tobytes()
