"""Runs tsclust as its users do, and through the engine directly."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

from tsclust.clustering.search import Search
from tsclust.metrics import metric_class
from tsclust.metrics.euclidean import sketch
from tsclust.metrics.euclidean.assigner import EuclideanAssigner
from tsclust.parallel import threads
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid, even_part
from tsclust.parallel.group import Group
from tsclust.preprocess.validation import validate
from tsclust.settings import ClusterSettings

PROJECT = Path(__file__).parents[1]
MPIRUN = shutil.which("mpirun", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
LAUNCH_ENVIRONMENT = {
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "64",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def python(*words, ranks=None, cwd=None, env=None, launcher=MPIRUN, timeout=240):
    """A Python process, or `ranks` of them. A hang fails the test."""
    command = [*([launcher, "-n", ranks] if ranks else []), sys.executable, *words]
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | LAUNCH_ENVIRONMENT | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        stdin=subprocess.DEVNULL,
    )


def tsclust(*words, **options):
    return python("-m", "tsclust", *words, **options)


def write_samples(path, samples, **datasets):
    with h5py.File(path, "w") as file:
        file.update(samples=samples, **datasets)
    return path


def read_result(folder):
    """The datasets and attributes at the root of a folder's result.h5."""
    with h5py.File(Path(folder) / "result.h5") as file:
        datasets = {name: item[...] for name, item in file.items() if isinstance(item, h5py.Dataset)}
        return datasets | dict(file.attrs)


def block_of(samples, weights=None, grid=None):
    """This rank's part of (sample[, time[, channel]]) values that every rank has."""
    grid, samples = grid or Grid(Group(), threads=1), np.asarray(samples)
    count, length, channels = (*samples.shape, 1, 1)[:3]
    rows, steps = even_part(count, grid.sample_group), even_part(length, grid.attribute_group)
    own, columns = slice(rows.start, rows.stop), range(steps.start * channels, steps.stop * channels)
    flat = samples.reshape(count, -1)[own, columns.start : columns.stop]
    values = np.array(flat, np.float32 if samples.dtype == np.float32 else np.float64, order="C")
    weights = None if weights is None else np.array(weights, np.float64)[own]
    return Block(grid, count, length, channels, rows, columns, values, weights)


def search_of(samples, k, start=None, weights=None, grid=None, **settings):
    block = block_of(samples, weights, grid)

    def place(row, column=None):
        return f"row {row}, attribute {column}"

    given = None if start is None else np.asarray(start)
    return Search(block, validate(block, place), ClusterSettings(k=k, **settings), given)


def fit(*arguments, **settings):
    """The clustering that `search_of` ends with."""
    search = search_of(*arguments, **settings)
    for _ in search.steps():
        pass
    return search.result()


def random_walks(count, length, channels=1, shortest=None, dtype=np.float32, seed=0):
    """(count, length, channels). With `shortest`, all but the first end at random, padded with NaN."""
    random = np.random.default_rng(seed)
    walks = random.standard_normal((count, length, channels)).cumsum(axis=1).astype(dtype)
    for walk in walks[1:] if shortest else ():
        walk[random.integers(shortest, length + 1) :] = np.nan
    return walks


def treat_as_large(monkeypatch):
    """Small data would else stay on one thread, have every pair computed, and never meet the estimates."""
    monkeypatch.setattr(EuclideanAssigner, "_is_cheap", lambda *_: False)
    monkeypatch.setattr(sketch, "LEAST_CYCLES", 0)
    monkeypatch.setattr(threads, "SMALLEST_PIECE", 500)


def on_gpu():
    return Grid(Group(), threads=1, device="gpu")


def metric_of(samples, length=None, grid=None, **settings):
    block, chosen = block_of(samples, grid=grid), ClusterSettings(k=1, **settings)
    kind = metric_class(chosen.metric, block.grid)
    return kind(block, kind.fit_parameters(block, chosen, validate(block, str).value_range, length))


def same_bits(first, second, rows=slice(None)):
    """Return whether two clusterings agree in all that the promise covers. `first` has these `rows`."""
    return (
        first.model.centroids.tobytes() == second.model.centroids.tobytes()
        and np.array_equal(first.labels, second.labels[rows])
        and np.array_equal(first.distances, second.distances[rows], equal_nan=True)
        and np.array_equal(first.model.typical_curves, second.model.typical_curves)
        and np.array_equal(first.counts, second.counts)
        and (first.inertia, first.iterations) == (second.inertia, second.iterations)
    )


def world():
    """All ranks, for the tests that `mpirun` starts."""
    from mpi4py import MPI

    from tsclust.parallel.mpi import MpiGroup

    return MpiGroup(MPI.COMM_WORLD)
