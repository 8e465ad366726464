import re
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest

from tsclust.parallel import mapped_rows
from tsclust.parallel.mapped_rows import MappedRows
from tsclust.settings import declarations

from jobs import read_result, write_samples

METRICS = re.findall("`(\\w+)`", declarations()["cluster.metric"].title)
SAMPLES = np.random.default_rng(0).normal(size=(1500, 64)).cumsum(axis=1).astype(np.float32)


@pytest.fixture
def streams_alike(command, monkeypatch):
    """Checks the least budget against none. Returns whether the input file itself was mapped."""
    mapped, windows = [], MappedRows.windows
    monkeypatch.setattr(MappedRows, "windows", lambda self, *run: mapped.append(self) or windows(self, *run))

    def check(*job):
        job = (
            *job,
            "cluster.restarts=1",
            "cluster.max_iter=6",
            "output.all_distances=true",
            "output.csv=false",
        )
        assert command(*job, "output.dir=resident")[0] == 0 and not mapped
        status, _, error = command(*job, "parallel.memory=1kB")
        needed = re.search(r"allows a rank 1.0kB, .* it needs (\S+),", error)
        assert status == 2 and needed
        assert command(*job, f"parallel.memory={needed[1]}")[0] == 0
        resident, streamed = read_result("resident"), read_result("results")
        for name in ("labels", "distances", "centroids", "history", "all_distances"):
            assert streamed[name].tobytes() == resident[name].tobytes(), name
        assert streamed["fingerprint"] == resident["fingerprint"]
        assert len(list(Path("results").iterdir())) == len(list(Path("resident").iterdir()))
        assert mapped[0].window_rows < mapped[0].shape[0] / 10
        return isinstance(mapped[0]._file.name, str)

    return check


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_streams_to_the_same_bits(streams_alike, metric):
    write_samples("a.h5", SAMPLES, weights=np.arange(len(SAMPLES)) % 3)
    assert streams_alike("input.path=a.h5", "input.weight=weights", "cluster.k=3", f"cluster.metric={metric}")


def test_size_limits_and_a_sweep_stream_too(streams_alike):
    write_samples("a.h5", SAMPLES)
    streams_alike("input.path=a.h5", "cluster.k=2..3", "cluster.min_size=30%")


@pytest.mark.parametrize(
    ("stored", "options", "overrides", "is_mapped"),
    [
        (SAMPLES, {"userblock_size": 512}, ["input.rows=7:1400", "cluster.k=70"], True),
        (SAMPLES.reshape(-1, 32, 2), {}, [], True),
        (SAMPLES, {"compression": "gzip"}, [], False),
        (SAMPLES.astype(">f4"), {}, [], False),
        (SAMPLES.astype(np.int16), {}, [], False),
        (SAMPLES, {}, ["input.dtype=float64"], False),
        (SAMPLES, {}, ["input.exclude=[3]"], False),
        (SAMPLES.T, {}, ["input.axes=[time,sample]"], False),
        (SAMPLES, None, [], True),
        (np.asfortranarray(SAMPLES), None, [], False),
    ],
)
def test_a_file_is_mapped_only_if_it_holds_the_block_as_it_is(
    streams_alike, stored, options, overrides, is_mapped
):
    if options is None:
        np.save(path := "a.npy", stored)
    else:
        with h5py.File(path := "a.h5", "w", userblock_size=options.get("userblock_size")) as file:
            file.create_dataset("samples", data=stored, compression=options.get("compression"))
    k = [] if "cluster.k=70" in overrides else ["cluster.k=4"]
    assert streams_alike(f"input.path={path}", *k, *overrides) == is_mapped


@pytest.mark.parametrize(
    "steps",
    [
        ["preprocess.missing=drop", "preprocess.scale=robust", "preprocess.length=90"],
        ["preprocess.missing=mean", "preprocess.scale=zscore", "cluster.metric=dtw"],
    ],
)
def test_preprocessing_streams_and_leaves_the_input_alone(streams_alike, steps):
    samples = SAMPLES.copy()
    samples[::7, 5], samples[::3, 40:] = np.nan, np.nan
    before = Path(write_samples("a.h5", samples)).read_bytes()
    streams_alike("input.path=a.h5", "cluster.k=3", *steps)
    assert Path("a.h5").read_bytes() == before


def test_a_large_block_stays_within_its_budget(command):
    """Large enough to be seeded on a sample, and for a few moved rows to be read one by one."""
    write_samples("a.h5", np.random.default_rng(0).random((400_000, 2)).repeat(24, axis=1).astype(np.float32))
    job = "input.path=a.h5", "cluster.k=4", "cluster.max_iter=12", "output.csv=false"
    assert command(*job, "output.dir=resident")[0] == 0
    tracemalloc.start()
    status = command(*job, "parallel.memory=48MB")[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == 0 and peak < 48e6 + 16e6  # with the buffers of fixed size; the data alone is 77 MB
    assert read_result("results")["history"].tobytes() == read_result("resident")["history"].tobytes()


@pytest.mark.parametrize("is_cached", [True, False])
def test_windows_are_read_ahead_only_from_disk(tmp_path, monkeypatch, is_cached):
    reads, ahead, loaded = iter(range(100)), [], MappedRows._loaded
    monkeypatch.setattr(mapped_rows, "_disk_reads", lambda: 0 if is_cached else next(reads))
    monkeypatch.setattr(MappedRows, "_loaded", lambda self, *run: ahead.append(run) or loaded(self, *run))
    rows = MappedRows.scratch(tmp_path, SAMPLES.shape, SAMPLES.dtype, window_rows=400)
    rows[0 : len(SAMPLES)] = SAMPLES
    np.testing.assert_array_equal(np.concatenate([part for _, part in rows.windows(3, 999)]), SAMPLES[3:999])
    assert ahead == ([] if is_cached else [(403, 803), (803, 999)])
