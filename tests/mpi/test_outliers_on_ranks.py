"""Outliers on all ranks, against a serial run in the same process."""

import numpy as np
import pytest

from tsclust.clustering.outliers.misfits import flat_rows, with_rule
from tsclust.clustering.search import Search
from tsclust.parallel.grid import Grid, even_part
from tsclust.pipeline.outliers import outlier_finder, with_outliers_aside
from tsclust.preprocess import InputNames, Preprocessing, prepare
from tsclust.settings import ClusterSettings

from jobs import block_of, same_bits, world

pytestmark = pytest.mark.mpi


def outcome(samples, plan, settings, grid):
    prepared = prepare(block_of(samples, grid=grid), plan, InputNames(str), False, outlier_finder(settings))
    prepared = with_outliers_aside(prepared, settings, None)
    search = Search(prepared.block, prepared.validation, settings)
    for _ in search.steps():
        pass
    clustering = search.result()
    model = with_rule(clustering, prepared.block, flat_rows(prepared.block))
    return clustering.with_dropped(prepared.kept), model, prepared.digest()


@pytest.mark.parametrize("outliers", ["auto", "3%"])
@pytest.mark.parametrize(("missing", "scale"), [("mean", "standard"), ("drop", "minmax"), ("drop", "none")])
def test_the_same_bits_on_any_grid(missing, scale, outliers):
    random = np.random.default_rng(0)
    samples = random.normal(size=(9001, 10)) + 6 * np.eye(10)[random.integers(3, size=9001)]
    samples[::150] *= 200
    samples[7::400] += 90  # a tight rare group
    samples[5::90, 3] = np.nan
    samples[11], samples[12, :5], samples[12, 5:] = 1, 1, 2
    plan = Preprocessing(missing=missing, scale=scale)
    settings = ClusterSettings(k=4, outliers=outliers, restarts=1, max_iter=5)
    serial, serial_model, serial_digest = outcome(samples, plan, settings, None)
    assert serial.inertia < 1e6
    for split in (1, 2) if world().size % 2 == 0 else (1,):
        grid = Grid(world(), split, threads=2)
        clustering, model, digest = outcome(samples, plan, settings, grid)
        rows = even_part(len(samples), grid.sample_group)
        assert same_bits(clustering, serial, rows) and digest == serial_digest
        assert model.distance_limits.tobytes() == serial_model.distance_limits.tobytes()
        assert (flat_rows(block_of(samples, grid=grid)) == (np.array(rows) == 11)).all()
