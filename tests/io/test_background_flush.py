"""A converted table is used again only once it is known to be on disk."""

import errno
import sqlite3
import threading
from contextlib import closing

import pytest

from tsclust.io import background_flush
from tsclust.io.background_flush import CacheFolder, is_unflushed
from tsclust.io.input.opening import open_samples
from tsclust.io.input.sample_file import CONVERTED
from tsclust.parallel.group import Group
from tsclust.settings import InputSettings


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("id,a,b\nx,1.5,2.5\ny,3.5,4.5\nz,5.5,7.5\n")
    return InputSettings(path=str(path))


def is_reused(settings, folder):
    lines = []
    source = open_samples(settings, folder, Group(), lines.append)
    assert source.read(range(3), range(2)).tolist() == [[1.5, 2.5], [3.5, 4.5], [5.5, 7.5]]
    return any("unchanged since" in line for line in lines)


def test_the_job_reads_the_file_during_the_flush_and_a_later_one_after_it(tmp_path, table, monkeypatch):
    may_end = threading.Event()
    monkeypatch.setattr(background_flush, "flush", lambda _: may_end.wait(60))
    folder = tmp_path / "out"
    cache = CacheFolder(folder)
    assert not is_reused(table, cache)
    assert is_unflushed(folder / CONVERTED)
    may_end.set()
    cache.wait()
    assert [path.name for path in folder.iterdir()] == [CONVERTED]
    assert is_reused(table, folder)


def test_a_file_whose_flush_never_ended_is_converted_again(tmp_path, table, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(background_flush, "flush", fail)
    folder = tmp_path / "out"
    cache = CacheFolder(folder)
    is_reused(table, cache)
    with pytest.raises(OSError, match="No space"):
        cache.wait()
    assert not is_reused(table, folder)
    assert is_reused(table, folder)


def test_the_rows_of_a_query_are_flushed_before_the_job_goes_on(tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "data.sqlite")) as database:
        database.executescript(
            "create table t (id text, a real, b real);"
            "insert into t values ('x', 1.5, 2.5), ('y', 3.5, 4.5), ('z', 5.5, 7.5);"
        )
    monkeypatch.setattr(CacheFolder, "publish", lambda *_: pytest.fail("The flush was put off."))
    settings = InputSettings(path=str(tmp_path / "data.sqlite"), query="select * from t")
    assert not is_reused(settings, CacheFolder(tmp_path / "out"))
    assert not is_unflushed(tmp_path / "out" / CONVERTED)
