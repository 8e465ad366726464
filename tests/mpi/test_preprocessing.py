import itertools

import numpy as np
import pytest
from preparations import SCALES, place, prepared, ragged

from tsclust.cli import _dispatch
from tsclust.errors import UserError
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.preprocess import quantiles
from tsclust.preprocess.validation import check_distinct, validate

from jobs import block_of, read_result, write_samples

pytestmark = pytest.mark.mpi


@pytest.fixture
def world():
    from mpi4py import MPI

    from tsclust.parallel.mpi import MpiGroup

    return MpiGroup(MPI.COMM_WORLD)


@pytest.mark.parametrize("missing", ["error", "mean", "drop"])
@pytest.mark.parametrize("scale", ["standard", "global", "robust"])
def test_steps_by_column_have_the_serial_bits_under_a_split(world, scale, missing, monkeypatch):
    samples = np.random.default_rng(0).lognormal(size=(300, 23, 2))
    if missing != "error":
        samples[::3, 5, 1] = samples[1, 20] = np.nan
    keys = {"weights": np.arange(46), "missing": missing, "transform": "log1p", "scale": scale}
    alone = prepared(samples, **keys)
    if missing == "error":
        monkeypatch.setattr(Block, "_batches", whole_rows_only(Block._batches))
    shared = prepared(samples, grid=Grid(world, world.size, 1), **keys)
    np.testing.assert_array_equal(shared.block.values, alone.block.values[:, shared.block.own_columns])
    assert (shared.digest(), shared.gap_counts) == (alone.digest(), alone.gap_counts)


def whole_rows_only(batches):
    """Fails where rows would be exchanged."""
    return lambda block: (
        batches(block) if block.grid.attribute_group.size == 1 else pytest.fail("an exchange")
    )


def splits(world):
    return [split for split in range(1, world.size + 1) if world.size % split == 0]


def test_every_step_has_the_serial_bits_on_any_grid(world, monkeypatch):
    monkeypatch.setattr(quantiles, "FEW_KEYS", 0)  # so that these few values take counting passes too
    shapings = [
        {"missing": "mean"},
        {"missing": "drop", "length": 9},
        {"missing": "interpolate", "transform": "derivative"},
    ]
    for split in splits(world):
        grid = Grid(world, split, 1)
        for count, scale, keys in zip(
            itertools.cycle([41, 3, 41, 41]), SCALES * 2, shapings * 2 + shapings[::-1] * 2
        ):
            samples = ragged(count, count, shorter="length" in keys)
            weights = np.arange(keys.get("length", 23) * 2)
            alone, shared = (
                prepared(samples, False, weights, grid=each, scale=scale, **keys) for each in (None, grid)
            )
            own = shared.block
            np.testing.assert_array_equal(
                own.values, alone.block.values[own.rows.start : own.rows.stop, own.own_columns]
            )
            assert (shared.digest(), shared.gap_counts) == (alone.digest(), alone.gap_counts)


def test_a_late_bad_value_stops_every_rank(world):
    samples = np.ones((20, 8))
    samples[-1, -1] = np.nan
    for split in splits(world):
        with pytest.raises(UserError, match="row 19, column 7 is NaN"):
            prepared(samples, grid=Grid(world, split, 1))


def test_run_and_predict_write_the_serial_result(world, tmp_path):
    folder = world.broadcast_object(tmp_path)
    world.on_root(lambda: write_samples(folder / "data.h5", ragged(1, 30, shorter=False)))
    both = [f"input.path={folder}/data.h5", "output.all_distances=true", "parallel.threads=1"]
    fit = [*both, "cluster.k=3", "cluster.restarts=1", "preprocess.missing=drop", "preprocess.scale=standard"]
    world.on_root(lambda: _dispatch([*fit, f"output.dir={folder}/serial"], Group()))
    _dispatch(
        [*fit, f"output.dir={folder}/run", f"parallel.attribute_split={splits(world)[1 % world.size]}"], world
    )
    _dispatch(["predict", f"{folder}/serial", *both, f"output.dir={folder}/predict"], world)
    world.allgather(None)  # the root has written
    for kind, name in itertools.product(
        ("run", "predict"), ("labels", "distances", "all_distances", "reach", "inertia")
    ):
        np.testing.assert_array_equal(read_result(folder / kind)[name], read_result(folder / "serial")[name])


@pytest.mark.parametrize("scale", ["zscore", "standard"])
def test_medians_clipping_and_limits_on_gaps_have_the_serial_bits(world, scale):
    samples = ragged(4, 200, shorter=False)
    keys = {"missing": "median", "max_missing": "6%", "transform": "asinh", "clip": "2%", "scale": scale}
    alone = prepared(samples, **keys)
    assert alone.gap_counts.dropped_samples and alone.gap_counts.filled_samples
    for split in splits(world):
        shared = prepared(samples, grid=Grid(world, split, 1), **keys)
        assert (shared.digest(), shared.gap_counts) == (alone.digest(), alone.gap_counts)


@pytest.mark.parametrize("missing", ["error", "mean", "drop"])
def test_every_rank_gives_the_serial_advice(world, missing):
    samples = np.ones((20, 8))
    samples[:, 5] = samples[-1, 0] = np.nan
    with pytest.raises(UserError) as alone:
        prepared(samples, missing=missing)
    for split in splits(world):
        with pytest.raises(UserError) as shared:
            prepared(samples, grid=Grid(world, split, 1), missing=missing)
        assert str(shared.value) == str(alone.value)


def test_distinct_samples_are_counted_across_ranks(world):
    block = block_of(np.arange(120.0) // 3, grid=Grid(world, 1, 1))
    validation = validate(block, place)
    check_distinct(block, validation, 40)
    with pytest.raises(UserError, match="only 40 distinct"):
        check_distinct(block, validation, 41)
