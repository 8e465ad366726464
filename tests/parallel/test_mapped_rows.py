import os
import signal

import numpy as np
import pytest

from tsclust.parallel.mapped_rows import MappedRows

from jobs import python

VALUES = np.arange(80_000.0).reshape(-1, 8)
OPEN_ROWS = """
import os, signal, numpy as np
from tsclust.parallel.mapped_rows import MappedRows
rows = MappedRows(open("rows.bin", "rb"), 0, (10_000, 8), np.dtype(float), 4000)
"""


@pytest.fixture
def path(tmp_path):
    VALUES.tofile(tmp_path / "rows.bin")
    return tmp_path / "rows.bin"


@pytest.mark.parametrize(
    "read",
    [
        lambda rows: list(rows.windows(0, len(VALUES))),
        lambda rows: rows[np.array([9998, 9999])],
        lambda rows: rows[np.array([0, 9999])],
    ],
)
def test_a_file_that_was_cut_is_named(path, read):
    rows = MappedRows(path.open("rb"), 0, VALUES.shape, VALUES.dtype, 4000)
    os.truncate(path, VALUES.nbytes - 8)
    with pytest.raises(OSError, match=r"rows\.bin was cut short"):
        read(rows)


def test_a_cut_within_the_last_page_of_a_window_in_use_is_noticed(path):
    rows = MappedRows(path.open("rb"), 0, VALUES.shape, VALUES.dtype, len(VALUES))
    with pytest.raises(OSError, match="cut short"):
        for _ in rows.windows(0, len(VALUES)):
            os.truncate(path, VALUES.nbytes - 8)


def test_a_file_that_is_cut_under_the_threads_ends_the_process_with_one_message(path):
    script = """
from concurrent.futures import ThreadPoolExecutor
for _, values in rows.windows(0, 10_000):
    os.truncate("rows.bin", 0)
    list(ThreadPoolExecutor(3).map(np.sum, [values] * 3))
"""
    job = python("-c", OPEN_ROWS + script, cwd=path.parent, timeout=60)
    assert job.returncode == 1
    assert job.stderr.count("tsclust: error: rows.bin was cut short") == 1


def test_other_bus_errors_keep_their_default_action(path):
    script = "del rows; signal.raise_signal(signal.SIGBUS)"
    job = python("-c", OPEN_ROWS + script, cwd=path.parent, timeout=60)
    assert (job.returncode, job.stderr) == (-signal.SIGBUS, "")
