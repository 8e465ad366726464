"""An input that changes while it is read gives one error, and no result."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from tsclust.commands import run
from tsclust.io.input.changes import FileWatch, InputChanged
from tsclust.io.input.divided_sample_file import DividedWriter
from tsclust.io.input.source import Source

VALUES = np.random.default_rng(0).random((40, 6))


def edit_keeping_the_time(path):
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(path.read_bytes()[::-1])
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_by_a_copy(path):
    path.with_name("copy").write_bytes(path.read_bytes())
    path.with_name("copy").replace(path)


@pytest.mark.parametrize(
    "change", [edit_keeping_the_time, replace_by_a_copy, Path.unlink, lambda path: os.truncate(path, 1)]
)
def test_any_change_of_a_file_is_seen(tmp_path, change):
    path = tmp_path / "a"
    path.write_text("abc")
    watch = FileWatch([path])
    watch.check()
    change(path)
    with pytest.raises(InputChanged, match="input changed"):
        watch.check()


def test_reading_linking_and_new_permissions_are_no_change(tmp_path):
    path = tmp_path / "a"
    path.write_text("abc")
    watch = FileWatch([path])
    path.chmod(0o400)
    (tmp_path / "b").hardlink_to(path)
    with pytest.raises(ZeroDivisionError), watch.explaining_failures():
        assert len(path.read_text()) / 0


def before(monkeypatch, owner, name, action):
    """Do something just before the first call of a function."""
    function = getattr(owner, name)

    def wrapper(*arguments, **keywords):
        monkeypatch.setattr(owner, name, function)
        action()
        return function(*arguments, **keywords)

    monkeypatch.setattr(owner, name, wrapper)


def assert_refused(outcome):
    status, _, error = outcome
    assert (status, error.count("\n")) == (2, 1) and "The input changed" in error
    made = [path.name for path in Path().rglob("*") if path.suffix in (".h5", ".json", ".tsclust-partial")]
    assert set(made) <= {"data.h5"}


@pytest.mark.parametrize("words", ["run cluster.k=2", "inspect", "convert out.h5"])
@pytest.mark.parametrize("path", ["part1.csv", "part*.csv"])
def test_a_table_that_is_rewritten_as_it_converts(command, monkeypatch, words, path):
    for number in (0, 1):
        Path(f"part{number}.csv").write_text(f"id,a,b\np{number},1,2\nq{number},3,5\n")
    before(monkeypatch, DividedWriter, "add", lambda: Path("part1.csv").write_text("id,a,b\nr,7,8\n"))
    assert_refused(command(*words.split(), f"input.path={path}"))


@pytest.mark.parametrize("shape", [(40, 6), (3, 2)])
def test_an_array_that_is_replaced_before_the_report_reads_it_again(command, monkeypatch, shape):
    np.save("data.npy", VALUES)
    before(monkeypatch, run.Checkpoints, "steps", lambda: np.save("data.npy", np.ones(shape)))
    assert_refused(command("input.path=data.npy", "cluster.k=2"))


@pytest.mark.parametrize("words", ["run cluster.k=2", "inspect", "convert out.h5"])
@pytest.mark.parametrize("size", [None, 3000])
def test_an_hdf5_file_that_is_edited_or_cut(command, monkeypatch, words, size):
    with h5py.File("data.h5", "w") as file:
        offset = file.create_dataset("samples", data=VALUES).id.get_offset()

    def change():
        with Path("data.h5").open("r+b") as stream:
            stream.seek(offset)
            stream.write(np.float64(np.nan).tobytes())
            if size:
                stream.truncate(size)

    os.utime("data.h5", (0, 0))
    before(monkeypatch, Source, "read", change)
    assert_refused(command(*words.split(), "input.path=data.h5"))


CUT_WHILE_MAPPED = """
import os, numpy as np
from pathlib import Path
from tsclust.io.atomic import staged
from tsclust.io.input.source import Source
from tsclust.parallel.mapped_rows import MappedRows
from tsclust.settings import InputSettings
source = Source(InputSettings(path="a.npy"))
path, offset = source.bytes_at(0)
with source.watched(), staged(Path("result")) as (aside,):
    aside.touch()
    rows = MappedRows(path.open("rb"), offset, (1000, 100), source.dtype, 1000)
    for _, values in rows.windows(0, 1000):
        os.truncate(path, 1000)
        print(values.sum())
"""


def test_a_streamed_file_that_is_cut_under_its_memory_map(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((1000, 100)))
    job = subprocess.run(
        [sys.executable, "-c", CUT_WHILE_MAPPED], cwd=tmp_path, capture_output=True, text=True
    )
    assert (job.returncode, job.stdout, job.stderr.count("\n")) == (2, "", 1)
    assert "The input changed" in job.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]
