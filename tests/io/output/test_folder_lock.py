"""The output folder's lock, on file systems whose `flock` fails."""

import errno
import fcntl
import os
import socket

import pytest

from tsclust.errors import UserError
from tsclust.io.output import folder_lock as module
from tsclust.io.output.folder_lock import LEASE, folder_lock

from jobs import python

CRAY_DVS = 524
HOLD_AND_END = """
import fcntl, os, pathlib, socket, sys
def flock(*_):
    raise OSError(38, "no locks")
fcntl.flock, socket.gethostname = flock, lambda: "another-node"
from tsclust.io.atomic import remove_unfinished
from tsclust.io.output import folder_lock
folder_lock.LEASE_SECONDS = 0.5
with folder_lock.folder_lock(pathlib.Path()):
    if sys.argv[1] == "stopped":
        remove_unfinished()
    os._exit(0)
"""


@pytest.fixture
def refuse_locks(monkeypatch):
    monkeypatch.setattr(module, "LEASE_SECONDS", 0.5)
    monkeypatch.setattr(module, "LOCK_WAIT_SECONDS", 0)

    def refuse(number):
        def flock(*_):
            raise OSError(number, os.strerror(number))

        monkeypatch.setattr(fcntl, "flock", flock)

    return refuse


@pytest.mark.parametrize("number", [None, CRAY_DVS, errno.ENOLCK, errno.ENOSYS])
def test_one_job_holds_the_folder_at_a_time(tmp_path, refuse_locks, number):
    if number:
        refuse_locks(number)
    for _ in range(2):
        with folder_lock(tmp_path):
            assert (tmp_path / LEASE).exists() == bool(number)
            with pytest.raises(UserError, match="Another job is writing"), folder_lock(tmp_path):
                pass
    assert not (tmp_path / LEASE).exists()


@pytest.mark.parametrize("end", ["stopped", "killed"])
def test_a_job_that_ended_on_another_node_blocks_nobody(tmp_path, refuse_locks, end):
    assert python("-c", HOLD_AND_END, end, cwd=tmp_path).returncode == 0
    assert (tmp_path / LEASE).exists() == (end == "killed")
    refuse_locks(errno.ENOSYS)
    with folder_lock(tmp_path):
        assert socket.gethostname() in (tmp_path / LEASE).read_text()
