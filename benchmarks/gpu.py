"""Runs the GPU tests on this machine's card, then times Euclidean and DTW k-means on it.

    python benchmarks/gpu.py [euclidean] [dtw] [--scale 0.1] [--repeats 3] [--no-tests]

Each fit is also made on all of the CPU's cores, and must give the same bits. The Euclidean one is compared
with flash-kmeans, if that is installed. Each figure is a median, with kernels compiled beforehand.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tsclust.clustering.search import Search
from tsclust.errors import UserError
from tsclust.metrics import check_device
from tsclust.metrics.gpu import card_name
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.preprocess.validation import validate
from tsclust.settings import ClusterSettings
from tsclust.workloads import generate


class Workload(NamedTuple):
    kind: str
    samples: int
    length: int
    settings: ClusterSettings


WORKLOADS = {
    "euclidean": Workload("profiles", 3_000_000, 300, ClusterSettings(k=100, max_iter=100)),
    "dtw": Workload("warped", 1_000_000, 256, ClusterSettings(k=50, metric="dtw", window=25, max_iter=20)),
}


def timed(work: Callable[[], int], repeats: int) -> float:
    """Seconds an iteration. `work` returns how many it made, and its first call only warms up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        iterations = work()
        times.append((time.perf_counter() - start) / iterations)
    return statistics.median(times[1:])


def own_fit(values: np.ndarray, settings: ClusterSettings, grid: Grid, repeats: int) -> tuple[float, bytes]:
    """From the first k samples, with the data already on the device. Also returns the result's bits."""
    count, length = values.shape
    block = Block(grid, count, length, 1, range(count), range(length), values)
    search = Search(block, validate(block, str), settings, values[: settings.ks[0]])
    seconds = timed(lambda: list(search.steps())[-1].state.iterations, repeats)
    result = search.result()
    return seconds, result.model.centroids.tobytes() + result.labels.tobytes()


def flash_fit(values: np.ndarray, settings: ClusterSettings, repeats: int) -> float:
    import torch
    from flash_kmeans import batch_kmeans_Euclid

    samples, k = torch.from_numpy(values).cuda()[None], settings.ks[0]

    def work() -> int:
        *_, iterations = batch_kmeans_Euclid(samples, k, settings.max_iter, 0.0, samples[:, :k].clone())
        torch.cuda.synchronize()
        return iterations

    return timed(work, repeats)


def compare(name: str, gpu: Grid, cpu: Grid, scale: float, repeats: int) -> bool:
    kind, count, length, settings = WORKLOADS[name]
    values = np.concatenate([piece for piece, _ in generate(kind, round(count * scale), length)])
    print(f"{name}: {kind} {len(values):,} x {length}, k={settings.ks[0]}", flush=True)
    (seconds, bits), (on_cpu, expected) = (own_fit(values, settings, grid, repeats) for grid in (gpu, cpu))
    print(f"  {card_name(gpu)}: {seconds * 1e3:.2f} ms an iteration")
    others = {f"{cpu.pool.size} CPU threads": on_cpu}
    if name == "euclidean" and find_spec("flash_kmeans"):
        others["flash-kmeans"] = flash_fit(values, settings, repeats)
    elif name == "euclidean":
        print("  flash-kmeans: not installed")
    for other, taken in others.items():
        print(f"  {other}: {taken * 1e3:.2f} ms an iteration, {taken / seconds:.1f} times as long")
    print(f"  labels and centroids {'equal' if bits == expected else 'DIFFER FROM'} the CPU's", flush=True)
    return bits == expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=" or ".join(WORKLOADS))
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the number of samples")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-tests", action="store_true")
    arguments = parser.parse_args()
    if not arguments.no_tests:  # first, so that they have the card to themselves
        tests = [sys.executable, "-m", "pytest", "-m", "gpu"]
        if status := subprocess.run(tests, cwd=Path(__file__).parents[1]).returncode:
            return status
    gpu, cpu = Grid(Group(), device="gpu"), Grid(Group())
    try:
        check_device(gpu)
    except UserError as error:
        parser.error(str(error))
    agreed = [compare(name, gpu, cpu, arguments.scale, arguments.repeats) for name in arguments.workloads]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
