"""Times fits under size limits beside the same fits without them, and beside `k-means-constrained`.

    python benchmarks/sizes.py [CASE ...] [--repeats 3] [--peers-python PATH]

It prints a Markdown table. Both fits start from the same k samples and use all cores. They stop after
different numbers of iterations, so their ratio is that of the time for one assignment. Figures are medians,
without compiling; a fit that takes over two seconds runs once. The peer needs a Python that has it.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tsclust import KMeans
from tsclust.workloads import generate


class Case(NamedTuple):
    count: int
    length: int
    k: int
    iterations: int  # at most
    twist: str = ""
    metric: str = "euclidean"
    limit: tuple[str, str | int] = "shares", "equal"
    has_peer: bool = False


CASES = {
    "tiny": Case(100, 50, 4, 100, has_peer=True),
    "small": Case(20_000, 50, 20, 30, has_peer=True),
    "pairs": Case(2000, 24, 1000, 10, has_peer=True),
    "E1": Case(300_000, 300, 100, 100),
    "tenfold": Case(3_000_000, 24, 100, 20),
    "usual": Case(300_000, 24, 100, 20),
    "max_size": Case(300_000, 24, 100, 20, limit=("max_size", 4000)),
    "min_size": Case(300_000, 24, 100, 20, "heavy tails", limit=("min_size", 1000)),
    "tails": Case(300_000, 24, 100, 20, "heavy tails"),
    "duplicates": Case(300_000, 24, 100, 20, "100 copies of each"),
    "zeros": Case(300_000, 24, 100, 20, "60% all zero"),
    "sorted": Case(300_000, 24, 100, 20, "sorted"),
    "weights": Case(300_000, 24, 100, 20, "weighted"),
    "narrow": Case(300_000, 2, 100, 20),
    "wide": Case(5000, 20_000, 20, 20),
    "k2": Case(1_000_000, 24, 2, 20),
    "k1000": Case(1_000_000, 24, 1000, 10),
    "k2000": Case(100_000, 24, 2000, 10),
    **{metric: Case(20_000, 128, 20, 20, metric=metric) for metric in ("dtw", "msm", "shape")},
    "consensus": Case(3000, 128, 10, 20, metric="consensus"),
}
PEER_SCRIPT = """
import sys, time, numpy as np
from k_means_constrained import KMeansConstrained
with np.load(sys.argv[1]) as file:
    samples, start = file["samples"], file["start"]
size, started = len(samples) // len(start), time.perf_counter()
KMeansConstrained(len(start), size, size, init=start, n_init=1, max_iter=int(sys.argv[2]), tol=0).fit(samples)
print(time.perf_counter() - started)
"""


def inputs_for(case: Case) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The samples, the starting centroids, which are distinct, and the weights."""
    kind, random = "profiles" if case.metric == "euclidean" else "warped", np.random.default_rng(0)
    samples = np.concatenate([values for values, _ in generate(kind, case.count, case.length)])
    if case.twist == "heavy tails":
        samples *= random.lognormal(0, 1.5, (case.count, 1))
    start = samples[: case.k].copy()
    if case.twist == "100 copies of each":
        samples = samples[random.integers(case.count // 100, size=case.count)]
    if case.twist == "60% all zero":
        samples[random.random(case.count) < 0.6] = 0
    if case.twist == "sorted":
        samples = samples[np.argsort(samples[:, 0])]
    return samples, start, random.lognormal(0, 1, case.count) if case.twist == "weighted" else None


def timed(case: Case, inputs: tuple, repeats: int, **limits: str | int) -> tuple[float, int]:
    """The seconds and the iterations."""
    (samples, start, weights), seconds = inputs, []
    seeding = {"n_init": 1} if case.metric == "consensus" else {"init": start}
    while len(seconds) <= repeats and min(seconds[1:], default=0) < 2:
        iterations = case.iterations if seconds else 2  # the first fit compiles
        model = KMeans(case.k, max_iter=iterations, metric=case.metric, **seeding, **limits)
        started = time.perf_counter()
        model.fit(samples, sample_weight=weights)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:]), model.n_iter_


def peer_seconds(python: str, case: Case, inputs: tuple) -> float:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "inputs.npz"), samples=inputs[0], start=inputs[1])
        return float(subprocess.check_output([python, "-c", PEER_SCRIPT, path, str(case.iterations)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peers-python", default=sys.executable)
    arguments = parser.parse_args()
    print("| Work | Limit | Free (iterations) | Limited | Ratio | k-means-constrained |\n" + "|---" * 6 + "|")
    for case in map(CASES.get, arguments.cases):
        inputs, (key, value), beside = inputs_for(case), case.limit, ""
        free, free_steps = timed(case, inputs, arguments.repeats)
        own, steps = timed(case, inputs, arguments.repeats, **{key: value})
        if case.has_peer:
            other = peer_seconds(arguments.peers_python, case, inputs)
            beside = f"{other:.3g} s, {other / own:.1f}x"
        words = f"{case.count:,} x {case.length:,}", f"k={case.k:,}", case.twist, case.metric
        work = ", ".join(word for word in words if word not in ("", "euclidean"))
        # The voters, whom the limits leave free, take nearly all of a consensus's time.
        ratio = own / free * (1 if case.metric == "consensus" else (free_steps + 1) / (steps + 1))
        times = f"{free:.3g} s ({free_steps}) | {own:.3g} s ({steps}) | {ratio:.1f}"
        print(f"| {work} | `{key}: {value}` | {times} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
