"""Past a limit, a job is refused before it takes memory or time; just below, it works."""

import re
import tracemalloc

import numpy as np
import pytest

from jobs import MPIRUN, python, random_walks, read_result

# Lets a process map 1 GB beyond the libraries, whose size differs from machine to machine.
CAP = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import tsclust.commands.run, tsclust.commands.inspect, tsclust.cli, numpy as np
def cap():
    mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + 10**9,) * 2)
"""
COMMANDS = """
from tsclust.parallel.launch import run_job
def job(world):
    cap()
    for line in sys.argv[1:]:
        try:
            tsclust.cli._dispatch([*line.split(), "parallel.threads=1"], world)
        except tsclust.UserError as error:
            line = error
        if world.is_root:
            print(">", line)
    return 0
sys.exit(run_job(job))
"""
ESTIMATORS = """
tsclust.KMeans, cap()
for line in sys.argv[1:]:
    try:
        eval(f"tsclust.{line}")
    except tsclust.UserError as error:
        line = error
    print(">", line)
"""
SHAPES = {"tall": (200_000, 1), "wide": (2000, 2000), "long": (2, 1_000_001)}
ALIASES = "cluster:\n  k:\n  - &a0 [1]\n" + "".join(f"  - &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20))
FILES = {"aliases": ALIASES, "nested": "[" * 500_000, "large": "#" * 1_000_001}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, shape in SHAPES.items():
        np.save(folder / name, np.random.default_rng(0).random(shape, np.float32))
    for name, text in FILES.items():
        (folder / f"{name}.yaml").write_text(text)
    return folder


def check_refusals(script, refusals, **options):
    done = python("-c", CAP + script, *refusals, timeout=120, **options)
    assert (done.returncode, done.stderr) == (0, "")
    for (job, expected), said in zip(refusals.items(), re.findall("^> (.*)", done.stdout, re.M), strict=True):
        assert re.search(expected, said), f"{job}: {said}"


@pytest.mark.parametrize(
    "ranks", [None, pytest.param(2, marks=pytest.mark.skipif(not MPIRUN, reason="there is no mpirun"))]
)
def test_the_command_refuses_within_a_cap(folder, ranks):
    refusals = {
        "aliases.yaml": "aliases stand for over 1 MB",
        "inspect aliases.yaml": "aliases stand for over 1 MB",
        "nested.yaml": "nests more than 8 deep",
        "large.yaml": "over 1 MB",
        "input.path=tall.npy cluster.k=100001": "k takes .* 100,000",
        "input.path=tall.npy cluster.k=2..202": "k takes .* 200 numbers",
        "input.path=tall.npy cluster.k=[2,2001]": "k takes .* up to 2,000",
        "input.path=tall.npy cluster.k=2 cluster.restarts=100001": "restarts takes .* 100,000",
        "input.path=tall.npy cluster.k=2 preprocess.length=10000001": "length takes .* 10,000,000",
        "input.path=long.npy cluster.k=2 cluster.metric=dtw parallel.memory=9GB": "takes up to 1,000,000",
        "input.path=long.npy cluster.k=2 cluster.metric=dtw preprocess.length=999999": "it needs [0-9.]+GB",
        "input.path=wide.npy cluster.k=2000 preprocess.length=20000": "it needs [0-9.]+GB.*fewer clusters",
        "input.path=wide.npy cluster.k=1801..2000": "it needs [0-9.]+GB",
        "input.path=tall.npy cluster.k=5000 cluster.metric=consensus": "it needs [0-9.]+GB",
    }
    check_refusals(COMMANDS, refusals, cwd=folder, ranks=ranks)


def test_python_refuses_within_a_cap(folder):
    tall, wide = (f"fit(np.load('{name}.npy'))" for name in ("tall", "wide"))
    refusals = {
        f"KMeans(100_001).{tall}": "n_clusters takes",
        f"KMeans(range(2, 10**12)).{tall}": "n_clusters takes",
        f"KMeans(2, n_init=10**9).{tall}": "n_init takes",
        f"KMeans(2, length=100_000).{tall}": "this fit needs [0-9.]+GB",
        f"KMeans(range(1801, 2001)).{wide}": "this fit needs [0-9.]+GB",
        f"KMeans(5000, metric='consensus').{tall}": "this fit needs [0-9.]+GB",
        "pairwise(np.load('long.npy'), metric='msm', threads=1)": "takes up to 1,000,000",
    }
    check_refusals(ESTIMATORS, refusals, cwd=folder)


def test_stretched_series_are_made_a_few_at_a_time(command):
    """The short rows would be one piece, of 160 MB once they are resampled."""
    np.save("a.npy", random_walks(2000, 5, dtype=np.float64))
    job = "input.path=a.npy", "cluster.k=1", "cluster.max_iter=0", "preprocess.scale=global"
    assert command(*job, "preprocess.length=9", "output.dir=compiled")[0] == 0
    tracemalloc.start()
    status = command(*job, "preprocess.length=10000", "parallel.memory=20MB", "parallel.threads=1")[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == 0 and peak < 100e6


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("output.all_distances=true", "all_distances takes 2.4MB .* 1.0kB free"),
        ("preprocess.length=1000", "preprocess.length takes a scratch copy of 400MB .* 1.0kB free"),
    ],
)
def test_what_the_disk_cannot_hold_is_refused_before_the_work(command, monkeypatch, setting, message):
    np.save("a.npy", random_walks(100_000, 2))
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 1000}))
    status, output, error = command("input.path=a.npy", "cluster.k=3", "parallel.memory=99MB", setting)
    assert (status, output) == (2, "") and re.search(message, error)


def test_the_longest_sweep_works(command):
    np.save("a.npy", random_walks(250, 2))
    assert command("input.path=a.npy", "cluster.k=2..201", "cluster.restarts=1", "cluster.max_iter=1")[0] == 0
    assert len(read_result("results")["labels"]) == 250


def test_the_largest_settings_file_works(command, tmp_path):
    np.save("a.npy", random_walks(20, 2))
    (tmp_path / "job.yaml").write_text("input.path: a.npy\ncluster.k: 2\n".ljust(1_000_000, "#"))
    assert command("job.yaml")[0] == 0
