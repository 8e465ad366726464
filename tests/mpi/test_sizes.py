"""Size limits on all ranks, against a serial run in the same process."""

import numpy as np
import pytest

from tsclust.clustering.constrained import assigner, screening, working_set
from tsclust.parallel.grid import Grid, even_part

from jobs import fit, random_walks, same_bits, world

pytestmark = pytest.mark.mpi
RANDOM = np.random.default_rng(0)
TIED = RANDOM.integers(2, size=(301, 8)) * (RANDOM.random((301, 1)) < 0.4)


@pytest.mark.parametrize(
    ("samples", "k", "settings"),
    [
        (random_walks(301, 19), 4, {"shares": [1, 2, 3, 9]}),
        (TIED, 5, {"min_size": 50, "max_size": 70, "weights": RANDOM.integers(3, size=301)}),
        (TIED, 3, {"shares": "equal", "prune": False}),
        (random_walks(101, 12, shortest=6), 3, {"metric": "dtw", "max_size": 36}),
        (np.tile(random_walks(150, 4), (3, 1)), 6, {"shares": "equal"}),  # twins on other ranks
        (np.vstack([random_walks(200, 4), np.full((1, 4, 1), 1e30)]), 4, {"min_size": 30}),
        (random_walks(3, 9), 2, {"shares": [1, 2]}),  # ranks without rows
    ],
)
@pytest.mark.parametrize("room", [assigner.MOST_ARCS, 150])
def test_the_same_bits_on_any_grid(samples, k, settings, room, monkeypatch):
    monkeypatch.setattr(assigner, "FEW_PAIRS", 100)
    monkeypatch.setattr(assigner, "MOST_ARCS", room)
    monkeypatch.setattr(screening, "POLL_STRIDE", 4)
    monkeypatch.setattr(screening, "MANY_SAMPLES", 20)
    monkeypatch.setattr(working_set, "FEWEST_NODES_A_CLUSTER", 5)
    monkeypatch.setattr(working_set, "LEAST_DISTINCT_SHARE", 0.2)
    monkeypatch.setattr(working_set, "NEAR_BORDER", 2)
    monkeypatch.setattr(screening, "TABLE_ENTRIES", 1)
    settings = settings | {"restarts": 1, "max_iter": 3}
    serial = fit(samples, k, **settings)
    for split in (1, 2) if world().size % 2 == 0 and "metric" not in settings else (1,):
        grid = Grid(world(), split, threads=1)
        result = fit(samples, k, grid=grid, **settings)
        assert same_bits(result, serial, even_part(len(serial.labels), grid.sample_group))
        assert (result.labels == serial.labels[even_part(len(samples), grid.sample_group)]).all()
