"""Every rank writes its own rows, and the files equal those of one rank."""

import argparse
import errno
from pathlib import Path

import h5py
import numpy as np
import pytest

from tsclust.commands import run
from tsclust.io.output import models, row_files
from tsclust.parallel.group import Group

from jobs import read_result, world, write_samples

pytestmark = pytest.mark.mpi


@pytest.mark.parametrize("is_split", [False, True])
@pytest.mark.parametrize("count", [5, 203])
def test_the_files_equal_those_of_one_rank(tmp_path, monkeypatch, is_split, count):
    ranks = world()
    folder = ranks.broadcast_object(tmp_path)
    samples = np.random.default_rng(0).normal(size=(count, 8))
    samples[[0, -1], 1] = samples[60:130, 2] = np.nan
    ids = [f'=row, "{row}"' if row % 50 == 3 else "é" * (row // 20) + str(row) for row in range(count)]
    ranks.on_root(lambda: write_samples(folder / "data.h5", samples, ids=[name.encode() for name in ids]))

    def run_on(group, name, *more):
        words = f"input.path={folder}/data.h5", "cluster.k=2", "preprocess.missing=drop", *more
        return run.main(
            argparse.Namespace(settings=[*words, "output.all_distances=true", f"output.dir={folder / name}"]),
            group,
        )

    ranks.on_root(lambda: run_on(Group(), "one"))
    for name, value in {"PIECE_ROWS": 7, "KEPT_TEXT_BYTES": 500, "DENSE_ENTRIES": 10}.items():
        monkeypatch.setattr(row_files, name, value)
    run_on(ranks, "all", f"parallel.attribute_split={ranks.size if is_split else 1}")
    ranks.barrier()
    for name in ("labels.csv", "centroids.csv", "representatives.csv"):
        assert (folder / "all" / name).read_bytes() == (folder / "one" / name).read_bytes()
    found, expected = read_result(folder / "all"), read_result(folder / "one")
    assert [name.decode() for name in found["ids"]] == ids
    for name in ("labels", "distances", "all_distances"):
        assert found[name].tobytes() == expected[name].tobytes()


def sweep_in(path):
    found = {}

    def note(name, item):
        found.update({(name, key): repr(value) for key, value in item.attrs.items()})
        if isinstance(item, h5py.Dataset):
            found[name] = item.shape, item.dtype, item[...].tobytes()

    with h5py.File(path) as file:
        file["sweep"].visititems(note)
    return found


def test_a_sweep_that_the_ranks_divide_equals_that_of_one_rank(tmp_path, monkeypatch):
    ranks = world()
    folder = ranks.broadcast_object(tmp_path)
    ranks.on_root(lambda: write_samples(folder / "data.h5", np.random.default_rng(0).normal(size=(60, 8))))
    monkeypatch.setattr(models, "MOST_IMAGE_BYTES", 4 * 8 * 8)  # The root writes k=5 itself.

    def run_on(group, name):
        words = [
            f"input.path={folder}/data.h5",
            "cluster.k=2..5",
            "cluster.restarts=1",
            "cluster.refine=false",
        ]
        return run.main(argparse.Namespace(settings=[*words, f"output.dir={folder / name}"]), group)

    ranks.on_root(lambda: run_on(Group(), "one"))
    run_on(ranks, "all")
    ranks.barrier()
    expected = sweep_in(folder / "one/result.h5")
    assert {"2/centroids", "5/centroids", ("3/scores", "silhouette")} <= set(expected)
    assert sweep_in(folder / "all/result.h5") == sweep_in(folder / "all/model.h5") == expected


def test_a_full_disk_on_the_last_rank_is_raised_on_the_root():
    ranks, failure = world(), None
    try:
        with row_files.shared_file(Path("/dev/full"), ranks) as file:
            file.write(0, np.ones(10_000 if ranks.rank == ranks.size - 1 else 0))
    except OSError as error:
        failure = error.errno
    assert failure == (errno.ENOSPC if ranks.is_root else None)
