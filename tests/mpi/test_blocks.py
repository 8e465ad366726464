import json
import re
from pathlib import Path

import numpy as np
import pytest

from tsclust.cli import _dispatch
from tsclust.errors import UserError
from tsclust.parallel import shares
from tsclust.parallel.group import Group

from jobs import read_result, write_samples

pytestmark = pytest.mark.mpi


@pytest.fixture
def world():
    from mpi4py import MPI

    from tsclust.parallel.mpi import MpiGroup

    return MpiGroup(MPI.COMM_WORLD)


@pytest.fixture
def compare(world, tmp_path, monkeypatch):
    """Checks a job on all ranks against a plain serial one. Returns each rank's sample count."""
    monkeypatch.chdir(world.broadcast_object(tmp_path))

    def run(samples, job, *layout):
        path = world.on_root(lambda: write_samples(f"{len(samples)}.h5", samples))
        job = [f"input.path={path}", "cluster.k=3", "cluster.restarts=1", "cluster.max_iter=3", *job]
        job += ["output.csv=false", "output.overwrite=true"]
        world.on_root(lambda: _dispatch([*job, "output.dir=alone"], Group()))
        if layout[-1:] == ("least memory",):
            with pytest.raises(UserError, match="it needs") as refusal:
                _dispatch([*job, *layout[:-1], "parallel.memory=1kB"], world)
            layout = *layout[:-1], "parallel.memory=" + re.search(r"needs (\S+),", str(refusal.value))[1]
        while _dispatch([*job, *layout], world) == 75:
            pass

        def check():
            alone, together = read_result("alone"), read_result("results")
            is_same = all(
                alone[name].tobytes() == together[name].tobytes() for name in ("labels", "centroids")
            )
            return is_same, json.loads(Path("results/summary.json").read_text())["balance"]["samples"]

        is_same, counts = world.on_root(check)
        assert is_same
        return counts

    return run


def walks(count, length):
    return np.random.default_rng(0).normal(size=(count, length)).cumsum(axis=1).astype(np.float32)


def test_given_shares_and_streaming_change_no_bit(world, compare):
    given = list(range(1, world.size + 1))
    counts = compare(walks(100 * sum(given), 9), [], f"parallel.rank_shares={given}", "least memory")
    assert counts == [100 * share for share in given]
    with pytest.raises(UserError, match=f"has 1 numbers, but .* {world.size} blocks"):
        compare(walks(10, 9), [], "parallel.rank_shares=[1]")


def test_ranks_that_share_rows_stream_alike(world, compare):
    split = 2 if world.size == 4 else world.size
    samples = walks(200, 15)
    samples[::9, 3] = np.nan
    job = ["preprocess.missing=drop", "preprocess.length=13"]
    compare(samples, job, f"parallel.attribute_split={split}", "least memory")


def test_a_slow_rank_is_measured_and_gets_fewer_samples(world, compare, monkeypatch):
    speed = shares._speed
    monkeypatch.setattr(shares, "_speed", lambda grid: (speed(grid) > 0) * (1 + (world.rank > 0)))
    counts = compare(walks(10 * (2 * world.size - 1), 9), [], "parallel.rank_shares=measured")
    assert counts == [10] + [20] * (world.size - 1)


def test_unequal_series_are_split_by_work_and_resumed(world, compare):
    samples = walks(280, 60)
    samples[:120, 4:] = np.nan
    counts = compare(samples, ["cluster.metric=dtw"], "checkpoint.time_limit=0")
    assert counts[0] > 1.2 * counts[-1]
    assert set(compare(samples[:168], ["cluster.metric=dtw"], "least memory")) == {168 // world.size}
