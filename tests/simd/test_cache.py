"""The kernel cache on shared file systems."""

import errno
import fcntl
import os
import time
import tomllib

import numba
import pytest
from packaging.requirements import Requirement

from tsclust.simd import cache
from tsclust.simd.jit import kernel

from jobs import PROJECT


def doubled(number):
    return 2 * number


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)
    return tmp_path


@pytest.mark.parametrize("number", [524, errno.ENOLCK, errno.ENOSYS])
def test_without_locks_nobody_waits_for_a_dead_jobs_marker(folder, monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    assert kernel(doubled)(2) == 4
    (compiled,) = folder.glob("*.nbc")
    compiled.unlink()
    compiled.with_suffix(".lock").write_text("4321\nanother-node\n")
    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("it waited"))
    assert kernel(doubled)(3) == 6
    assert compiled.exists()


def test_a_warm_cache_is_only_read(folder):
    kernel(doubled)(2)
    (lock,) = folder.glob("*.lock")
    lock.unlink()
    os.utime(folder, ns=(0, 0))
    assert kernel(doubled)(3) == 6
    assert folder.stat().st_mtime_ns == 0


def test_no_later_numba_is_allowed_than_its_private_names_were_tested_with():
    listed = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    (allowed,) = (entry.specifier for entry in map(Requirement, listed) if entry.name == "numba")
    assert numba.__version__ in allowed
    assert "0.99" not in allowed
