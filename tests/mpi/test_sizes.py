"""Size limits on all ranks, against a serial run in the same process."""

import numpy as np
import pytest

from tsclust.clustering.constrained import assigner, rounds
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
        (random_walks(3, 9), 2, {"shares": [1, 2]}),  # ranks without rows
    ],
)
@pytest.mark.parametrize("room", [assigner.MOST_OFFERS, 150])
def test_the_same_bits_on_any_grid(samples, k, settings, room, monkeypatch):
    monkeypatch.setattr(assigner, "FEW_PAIRS", 100)
    monkeypatch.setattr(assigner, "MOST_OFFERS", room)
    monkeypatch.setattr(rounds, "POLLED", 4)
    monkeypatch.setattr(rounds, "TABLE_ENTRIES", 1)
    settings = settings | {"restarts": 1, "max_iter": 3}
    serial = fit(samples, k, **settings)
    for split in (1, 2) if world().size % 2 == 0 and "metric" not in settings else (1,):
        grid = Grid(world(), split, threads=1)
        result = fit(samples, k, grid=grid, **settings)
        assert same_bits(result, serial, even_part(len(serial.labels), grid.sample_group))
        assert (result.labels == serial.labels[even_part(len(samples), grid.sample_group)]).all()
