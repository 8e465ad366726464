from contextlib import closing

import h5py
import numpy as np
import pytest

import tsclust
from tsclust.errors import UserError
from tsclust.io import hdf5
from tsclust.io.input import tiles
from tsclust.io.input.source import Source
from tsclust.parallel import threads
from tsclust.settings import InputSettings

from inputs import opened


@pytest.mark.parametrize(
    "options", [{}, {"mode": "r+"}, {"locking": True}, {"locking": "best-effort"}, {"swmr": True}]
)
def test_an_input_that_is_open_elsewhere_in_the_process_is_read(tmp_path, options):
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        file["samples"] = [[1.0, 2.0]]
    with h5py.File(tmp_path / "a.h5", **options) as file:
        if file.mode == "r+":
            file["samples"][0, 0] = 5  # which HDF5 may hold back in its cache
        opened(tmp_path / "a.h5").holds({"0": file["samples"][0]})


def test_a_result_that_is_open_elsewhere_in_the_process_loads(command):
    np.save("a.npy", [[0.0, 0], [0, 2], [9, 9], [9, 11]])
    assert command("input.path=a.npy", "cluster.k=2")[0] == 0
    with h5py.File("results/result.h5"):
        assert sorted(tsclust.load("results/result.h5").cluster_centers_.tolist()) == [[0, 1], [9, 10]]


@pytest.mark.parametrize("fill", [None, 7.0])
def test_a_rank_that_leaves_the_check_to_another_counts_no_chunks(tmp_path, monkeypatch, fill):
    expected = np.random.default_rng(0).normal(size=(8, 2048))
    expected[4:6] = fill or 0
    with h5py.File(tmp_path / "a.h5", "w") as file:
        options = {"chunks": (2, 2048), "compression": "gzip", "fillvalue": fill}
        dataset = file.create_dataset("samples", expected.shape, expected.dtype, **options)
        dataset[:4], dataset[6:] = expected[:4], expected[6:]
    settings = InputSettings(path=str(tmp_path / "a.h5"))
    if fill is None:
        with pytest.raises(UserError, match="1 of the 4 chunks"):
            Source(settings)
    monkeypatch.setattr(hdf5, "_missing_chunks", lambda _: pytest.fail("it read the index"))
    source = Source(settings, checks_whole=fill is not None)
    assert np.array_equal(source.read(range(8), range(2048)), expected)


def test_plain_bytes_are_read_in_bounded_calls_on_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "LONGEST_READ", 1_000_003)
    monkeypatch.setattr(threads, "SMALLEST_PIECE", 500)
    values = np.arange(10**6)
    values.tofile(tmp_path / "a.bin")
    with closing(threads.ThreadPool(3)) as pool:
        assert np.array_equal(tiles.read_bytes(tmp_path / "a.bin", 80, values[10:] * 0, pool), values[10:])
        with pytest.raises(OSError, match="cut short"):
            tiles.read_bytes(tmp_path / "a.bin", 80, values * 0, pool)
