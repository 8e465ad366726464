"""Times tsclust beside its peers, on the same cores and data.

    python benchmarks/compare.py [E1 E3 ...] [--all-peers] [--real FOLDER]

Without names it runs every workload, in about half an hour on two cores. The first run installs the peers
in an environment of their own. Data is generated under benchmarks/data. R1 to R3 need --real, the folder that
real_data.py describes. Beside a peer's single fit, tsclust neither refines nor looks for outliers.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from real_data import SETS, UCR_SETS, write_set

import tsclust

HERE = Path(__file__).parent
MPIRUN = shutil.which("mpirun", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
CORES = len(os.sched_getaffinity(0))
# A pinned BLAS kernel would slow the peers.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}


class Workload(NamedTuple):
    """With `is_started`, every tool starts from the same k rows, and the median of three runs counts (of
    nine, for a matrix). Otherwise each seeds itself, and the mean over five seeds counts."""

    data: tuple
    job: dict
    peers: tuple
    slow_peers: tuple = ()
    ours: tuple = ("tsclust", "tsclust mpirun")
    is_started: bool = True


def euclidean(kind, samples, length, k, dtype="float32", **more):
    peers = {"peers": ("scikit-learn lloyd",), "slow_peers": ("scikit-learn elkan", "faiss")}
    return Workload((kind, samples, length, dtype), {"k": k, "max_iter": 100}, **peers | more)


def matrix(dtype, metric="dtw", samples=4096, peers=("aeon matrix", "dtaidistance matrix")):
    job = {"k": 20, "metric": metric, "window": 25, "is_matrix": True}
    return Workload(("warped", samples, 256, dtype), job, peers, ours=("tsclust matrix",))


def series(metric, peer, *slow_peers):
    job = {"k": 10, "metric": metric, "window": 12, "max_iter": 300}
    return Workload(("warped", 2000, 128, "float32"), job, (peer,), slow_peers, is_started=False)


def real(name, k):
    return Workload((name,), {"k": k, "max_iter": 100}, BOTH)


BOTH = ("scikit-learn lloyd", "scikit-learn elkan")
SINGLE_FIT = ("cluster.refine=false", "cluster.outliers=none")
WORKLOADS = {
    "R1": real("device-windows", 8),
    "R2": real("devices", 100),
    "R3": real("engine-windows", 100),
    "R4-k24": real("seasons", 24),
    "R4-k3": real("loads", 3),
    "E1": euclidean("profiles", 300_000, 300, 100),
    "E3": euclidean("noise", 100_000, 300, 100),
    "E4": euclidean(
        "sines", 10_000, 500, 100, "float64", peers=(*BOTH, "plain NumPy"), slow_peers=(), is_started=False
    ),
    "E5-k10": euclidean("profiles", 1_000_000, 24, 10),
    "E5-k1000": euclidean("profiles", 1_000_000, 24, 1000, slow_peers=("faiss",)),
    "E5-wide": euclidean("profiles", 5000, 20_000, 20, peers=BOTH, slow_peers=("faiss",)),
    "E5-float64": euclidean("profiles", 300_000, 300, 100, "float64", slow_peers=BOTH[1:]),
    "D1": matrix("float32"),
    "D1-float64": matrix("float64"),
    "D2": series("dtw", "dtaidistance", "tslearn", "aeon"),
    "D3": Workload(
        ("warped", 100_000, 256, "float32"),
        {"k": 50, "metric": "dtw", "window": 25, "max_iter": 20},
        ("tsclust unpruned",),
    ),
    "S1-shape": series("shape", "tslearn"),
    "S1-msm": series("msm", "aeon"),
    "shape-matrix": matrix("float64", "shape", 300, ("aeon matrix",)),
    "msm-matrix": matrix("float64", "msm", 300, ("aeon matrix",)),
}


class Bench:
    def __init__(self, arguments):
        self.folder, self.seed, self.repeats = arguments.folder, arguments.seed, arguments.repeats
        self.all_peers, self.peers = arguments.all_peers, arguments.peers / "bin" / "python"
        self.real = arguments.real
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.peers.exists():
            subprocess.run([sys.executable, "-m", "venv", arguments.peers], check=True)
            subprocess.run([self.peers, "-m", "pip", "install", "-qr", HERE / "peers.txt"], check=True)

    def data(self, kind, samples, length, dtype):
        path = self.folder / f"{kind}-{samples}x{length}-{dtype}-{self.seed}.h5"
        if not path.exists():
            sizes = "--samples", samples, "--length", length, "--dtype", dtype, "--seed", self.seed
            self.process(sys.executable, "-m", "tsclust", "generate", kind, path, *sizes)
        return path

    def real_data(self, name):
        path = self.folder / f"{name}-{self.seed}.h5"
        if not path.exists():
            write_set(path, name, self.real, self.seed)
        return path

    def process(self, *words):
        """Its wall seconds and its output."""
        began = time.perf_counter()
        done = subprocess.run(
            list(map(str, words)), env=ENVIRONMENT, stdout=subprocess.PIPE, text=True, check=True
        )
        return time.perf_counter() - began, done.stdout

    def contend(self, tool, job, ranks=CORES):
        """The seconds of each run, those of the whole process, and each run's outcome."""
        python = [sys.executable] if tool.startswith("tsclust") else [self.peers]
        launcher = [MPIRUN, "-n", ranks] if tool == "tsclust mpirun" else []
        job = {"warms_up": True, "outcome": str(self.folder / "outcome")} | job
        whole, output = self.process(*launcher, *python, HERE / "contenders.py", tool, json.dumps(job))
        seconds = [float(line.split()[1]) for line in output.splitlines() if line.startswith("seconds ")]
        return (
            seconds,
            whole,
            [np.load(f"{job['outcome']}-{seed}.npy") for seed in job["seeds"][: len(seconds)]],
        )

    def job_of(self, workload):
        runs = self.repeats or (9 if workload.job.get("is_matrix") else 3 if workload.is_started else 5)
        path = str((self.real_data if workload.data[0] in SETS else self.data)(*workload.data))
        return workload.job | {"path": path, "is_started": workload.is_started, "seeds": list(range(runs))}

    def compare(self, name):
        workload, times, notes = WORKLOADS[name], {}, {}
        if workload.data[0] in UCR_SETS and not self.real:
            print(f"{name} is skipped: give --real, the folder of the UCR sets.")
            return
        job = self.job_of(workload)
        slow = workload.slow_peers if self.all_peers else ()
        for tool in (*workload.ours, *workload.peers, *slow):
            seconds, _, outcomes = self.contend(tool, job | {"seeds": [0]} if tool in slow else job)
            times[tool] = (statistics.median if workload.is_started else statistics.mean)(seconds)
            if not job.get("is_matrix"):
                counted = outcomes[:1] if workload.is_started else outcomes
                notes[tool] = f"inertia {np.mean([inertia(job, centroids) for centroids in counted]):.7g}"
            elif tool in workload.ours:
                ours = outcomes[0]
            else:
                notes[tool] = f"differs by {np.abs(outcomes[0] - ours).max() / ours.max():.0e} at most"
        fastest = min(seconds for tool, seconds in times.items() if tool not in workload.ours)
        for tool, seconds in times.items():
            report(name, tool, seconds, fastest, notes.get(tool, ""))

    def command(self, *settings, ranks=None, repeats=None):
        """The median seconds of a whole `tsclust run`, and its summary."""
        launcher, folder = [MPIRUN, "-n", ranks] if ranks else [], self.folder / "results"
        words = (
            *launcher,
            sys.executable,
            "-m",
            "tsclust",
            *settings,
            f"output.dir={folder}",
            "output.overwrite=true",
        )
        seconds = statistics.median(self.process(*words)[0] for _ in range(repeats or self.repeats or 3))
        return seconds, json.loads((folder / "summary.json").read_text())

    def whole_processes(self, name, workload):
        """From file to file, beside a scikit-learn script that reads, fits and saves the centroids."""
        job = self.job_of(workload) | {"is_started": False, "warms_up": False}
        peer = [
            self.contend("scikit-learn lloyd", job | {"seeds": [seed]}) for seed in range(self.repeats or 3)
        ]
        theirs = statistics.median(whole for _, whole, _ in peer)
        settings = f"input.path={job['path']}", f"cluster.k={job['k']}", "cluster.max_iter=100"
        for tool, ranks in (("tsclust command", None), ("tsclust mpirun", CORES)):
            seconds, summary = self.command(*settings, *SINGLE_FIT, ranks=ranks)
            report(name, tool, seconds, theirs, f"inertia {summary['inertia']:.7g}")
        report(name, "scikit-learn script", theirs, theirs, f"inertia {inertia(job, peer[0][2][0]):.7g}")

    def scaling(self):
        for name in ("E1", "D3"):
            job = self.job_of(WORKLOADS[name]) | {"threads": 1}
            one, many = (
                statistics.median(self.contend("tsclust mpirun", job, ranks)[0]) for ranks in (1, CORES)
            )
            report(name, f"{CORES} ranks of 1 thread", many, one, f"1 rank takes {one:.3f} s")

    def cells(self):
        """DTW's rate of cells with unequal lengths and with channels, beside the plain case."""
        random, radius = np.random.default_rng(self.seed), 25
        cases = {"plain": (256, 1, 256), "lengths 128 to 256": (128, 1, 192), "three channels": (256, 3, 256)}
        for name, (shortest, channels, steps) in cases.items():
            lengths = random.integers(shortest, 257, 4096)
            samples = random.standard_normal((4096, 256, channels), np.float32)
            samples[np.arange(256) >= lengths[:, None]] = np.nan
            centroids = random.standard_normal((20, steps, channels), np.float32)
            rows, excess = np.arange(steps)[:, None], lengths - steps
            first, last = rows - radius + excess.clip(None, 0), rows + radius + excess.clip(0)
            count = 20 * (np.minimum(last, lengths - 1) - first.clip(0) + 1).sum()
            seconds = timeit.repeat(
                lambda: tsclust.pairwise(samples, centroids, metric="dtw", window=radius), number=1, repeat=6
            )
            print(f"D1 cells, {name}: {count / statistics.median(seconds[1:]) / 1e9:.1f} Gcell/s")

    def memory(self):
        path = self.data(*E2.data)
        measured = (
            "import resource, tsclust.cli; tsclust.cli.main(); "
            "print('peak', resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
        )
        settings = (
            f"input.path={path}",
            "cluster.k=100",
            "cluster.max_iter=100",
            f"output.dir={self.folder}/memory",
        )
        output = self.process(
            MPIRUN, "-n", CORES, sys.executable, "-c", measured, *settings, "output.overwrite=true"
        )[1]
        peak = sum(int(line.split()[1]) for line in output.splitlines() if line.startswith("peak")) * 1024
        size = path.stat().st_size
        print(f"E2 on {CORES} ranks peaks at {peak / 1e9:.2f} GB in all, for {size / 1e9:.2f} GB of data")

    def start_up(self):
        ENVIRONMENT["TSCLUST_CACHE_DIR"] = cache = str(self.folder / "cache")
        for config in ("run.yaml", "dtw.yaml"):
            shutil.rmtree(cache, ignore_errors=True)
            words = (
                HERE.parent / "configs" / config,
                f"output.dir={self.folder}/results",
                "output.overwrite=true",
            )
            first = self.process(sys.executable, "-m", "tsclust", *words)[0]
            print(f"configs/{config}: {self.command(words[0])[0]:.2f} s, and {first:.1f} s the first time")
        del ENVIRONMENT["TSCLUST_CACHE_DIR"]


def inertia(job, centroids):
    """Recomputed from any tool's centroids, in the same way."""
    metric, total = job.get("metric", "euclidean"), 0.0
    with h5py.File(job["path"]) as file:
        for start in range(0, len(file["samples"]), 20_000):
            samples = file["samples"][start : start + 20_000].astype(np.float64)
            if metric == "euclidean":
                costs = (centroids.astype(np.float64) ** 2).sum(axis=1) - 2 * samples @ centroids.T
                total += costs.min(axis=1).sum() + (samples**2).sum()
            else:
                nearest = tsclust.pairwise(samples, centroids, metric=metric, window=job["window"]).min(
                    axis=1
                )
                total += (nearest ** (2 if metric == "dtw" else 1)).sum()
    return total


def report(name, tool, seconds, fastest_peer, note):
    print(f"{name:<13}{tool:<22}{seconds:>9.3f} s{fastest_peer / seconds:>8.2f}x  {note}", flush=True)


E2 = euclidean("profiles", 3_000_000, 300, 100)
OTHERS = {
    "E2": lambda bench: bench.whole_processes("E2", E2),
    "E4-process": lambda bench: bench.whole_processes("E4-process", WORKLOADS["E4"]),
    "scaling": Bench.scaling,
    "cells": Bench.cells,
    "memory": Bench.memory,
    "start-up": Bench.start_up,
}


def parse(description, names):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=" ".join(names))
    parser.add_argument("--all-peers", action="store_true", help="also run the slower peers, once each")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--seed", type=int, default=1, help="of the data")
    parser.add_argument("--folder", type=Path, default=HERE / "data")
    parser.add_argument("--real", type=Path, help="the folder of ElectricDevices.h5 and FordA.h5")
    parser.add_argument("--peers", type=Path, default=HERE.parent / ".venv-peers", help="their environment")
    return parser.parse_args()


def main():
    arguments = parse(__doc__, [*WORKLOADS, *OTHERS])
    bench = Bench(arguments)
    for name in arguments.names or [*WORKLOADS, *OTHERS]:
        OTHERS.get(name, lambda bench: bench.compare(name))(bench)


if __name__ == "__main__":
    main()
