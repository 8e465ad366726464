"""The commands and the estimator, without what macOS and Windows lack, and under Windows' rules."""

import sys

import numpy as np
import pytest

from jobs import python, write_samples

AS_ON_WINDOWS = """
import os, select, signal, socket, sys, warnings
import filelock, psutil, subprocess, sklearn.base  # They choose their system's calls as they load.

for name in "fcntl resource pwd grp termios mpi4py".split():
    sys.modules[name] = None
for name in "sysconf pread pwrite preadv posix_fadvise sched_getaffinity sched_setaffinity getpgid".split():
    delattr(os, name)
for name in "SIGUSR1 SIGUSR2 SIGHUP SIGALRM SIGBUS SIGPIPE".split():
    delattr(signal, name)

def only_sockets(readers, *rest, select=select.select):
    assert all(isinstance(reader, socket.socket) for reader in readers)
    return select(readers, *rest)
select.select = only_sockets

def refuse_open_files(event, arguments):
    if event in ("os.rename", "os.remove") and arguments[-1] in (-1, None):
        paths = {os.path.realpath(path) for path in arguments[: 2 if event == "os.rename" else 1]}
    elif event == "os.remove":
        paths = {os.path.join(os.readlink(f"/proc/self/fd/{arguments[1]}"), arguments[0])}
    else:
        return
    if held := paths & {file.path for file in psutil.Process().open_files()}:
        print("in use:", held, file=sys.stderr)
sys.addaudithook(refuse_open_files)

# Only Linux has the files that these two modules read.
warnings.simplefilter("ignore", EncodingWarning)
others = r"tsclust\\.(?!parallel\\.(memory|threads))"
warnings.filterwarnings("always", category=EncodingWarning, module=others)

import tsclust
from tsclust.cli import main

for line in sys.argv[1:]:
    print(main(line.split()), end=" ", file=sys.stderr)
tsclust.KMeans(2).fit([[0.0, 1], [0, 2], [9, 9]]).save("model.h5")
model = tsclust.load("model.h5")
model.save("model.h5")
print(*model.predict([[0.0, 0], [9, 8]]), file=sys.stderr)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it finds open files through /proc")
def test_commands_and_the_estimator_run_as_on_windows(tmp_path):
    samples = np.random.default_rng(0).normal(size=(40, 3))
    write_samples(tmp_path / "a.h5", samples)
    lines = [f"é{row},{a},{b},{c}\n" for row, (a, b, c) in enumerate(samples)]
    (tmp_path / "a.csv").write_text("".join(["id,x,y,z\n", *lines]), encoding="utf-8")
    commands = [
        "input.path=a.h5 cluster.k=2 checkpoint.time_limit=0",
        "input.path=a.h5 cluster.k=2",
        "input.path=a.h5 cluster.k=2 cluster.init=results/result.h5 output.dir=again",
        "predict results input.path=a.h5 output.dir=predicted",
        "report results",
        "input.path=a.csv input.exclude=z cluster.k=2 output.overwrite=true",
        "convert b.h5 input.path=a.csv",
        "inspect input.path=a.csv",
    ]
    job = python("-X", "warn_default_encoding", "-c", AS_ON_WINDOWS, *commands, cwd=tmp_path)
    assert job.stderr == "75 0 0 0 0 0 0 0 0 1\n"
