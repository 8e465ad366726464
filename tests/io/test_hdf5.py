import h5py
import numpy as np
import pytest

import tsclust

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
