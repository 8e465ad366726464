"""Mixes and maps equal those of one rank, wherever the ranks' rows begin within a series."""

import argparse

import numpy as np
import pytest
import xarray as xr

from tsclust.commands import run
from tsclust.io.output import row_files
from tsclust.parallel.group import Group

from jobs import world

pytestmark = pytest.mark.mpi


@pytest.mark.parametrize("shape, is_split", [((1, 1), False), ((5, 1), False), ((5, 1), True)])
def test_mixes_and_maps_equal_those_of_one_rank(tmp_path, monkeypatch, shape, is_split):
    ranks = world()
    folder = ranks.broadcast_object(tmp_path)
    values = np.random.default_rng(0).normal(size=(*shape, 11 * 8))
    values[1:2] = values[2:3, :, :60] = 0
    ranks.on_root(lambda: np.save(folder / "grid.npy", values))

    def run_on(group, name, *more):
        words = f"input.path={folder}/grid.npy", "input.axes=[sample,sample,time]", "input.period=8", *more
        run.main(argparse.Namespace(settings=[*words, "cluster.k=3", f"output.dir={folder / name}"]), group)

    ranks.on_root(lambda: run_on(Group(), "one"))
    monkeypatch.setattr(row_files, "PIECE_ROWS", 7)
    run_on(ranks, "all", f"parallel.attribute_split={ranks.size if is_split else 1}")
    ranks.barrier()
    for name in ("labels.csv", "mixes.csv", "representatives.csv"):
        assert (folder / "all" / name).read_bytes() == (folder / "one" / name).read_bytes()
    assert xr.load_dataset(folder / "all/labels.nc").identical(xr.load_dataset(folder / "one/labels.nc"))
