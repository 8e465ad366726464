"""The serial path, with what macOS and Windows lack hidden from it."""

from jobs import python

SCRIPT = """
import mmap, os, signal, sys
from pathlib import Path
import numpy as np, psutil

psutil.virtual_memory()  # Its Linux back end may use what is hidden below.
sys.modules["resource"] = sys.modules["mpi4py"] = None
for name in "sysconf pread pwrite preadv sched_getaffinity".split():
    delattr(os, name)
for name in [name for name in vars(mmap) if name.startswith("MADV_")]:
    delattr(mmap, name)
del signal.SIGBUS, psutil.Process.rlimit, psutil.RLIMIT_AS, psutil.RLIMIT_DATA, psutil.RLIM_INFINITY

class WindowsMap(mmap.mmap):
    def __getattribute__(self, name):
        if name == "madvise":
            raise AttributeError(name)
        return super().__getattribute__(name)

mmap.mmap = WindowsMap

from tsclust.parallel import block, grid, group, mapped_rows, memory, stopwatch

alone = grid.Grid(group.Group())
assert alone.pool.size >= 1
assert memory.automatic_budget(alone.node, Path("nowhere")) >= memory.LEAST_BUDGET
values = np.random.default_rng(0).normal(size=(3000, 7))
values.tofile("rows.bin")
scratch = mapped_rows.MappedRows.scratch(Path(), values.shape, values.dtype, 500)
scratch[1000:3000] = values[1000:]
scratch[0:1000] = values[:1000]
for rows in scratch, mapped_rows.MappedRows(open("rows.bin", "rb"), 0, values.shape, values.dtype, 500):
    streamed = block.Block.whole(alone, rows)
    assert np.array_equal(np.concatenate([part for _, part in streamed.chunks()]), values)
    assert np.array_equal(streamed.take(np.array([2999, 3])), values[[2999, 3]])
"""


def test_rows_are_streamed_without_the_calls_of_linux(tmp_path):
    job = python("-c", SCRIPT, cwd=tmp_path)
    assert (job.returncode, job.stderr) == (0, "")
