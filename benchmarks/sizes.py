"""Times fits under size limits beside the same fits without them, and beside `k-means-constrained`.

    python benchmarks/sizes.py [CASE ...] [--repeats 3] [--peers-python PATH]

Every fit starts from the first k rows. Each figure is a median, on all cores, without compiling.
`peer` needs a Python that has `k-means-constrained`.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tsclust import KMeans
from tsclust.workloads import generate

# The kind, samples, length, k, most iterations and metric.
CASES = {
    "E1": ("profiles", 300_000, 300, 100, 100, "euclidean"),
    "peer": ("profiles", 20_000, 50, 20, 100, "euclidean"),
    "two": ("profiles", 1_000_000, 24, 2, 100, "euclidean"),
    "thousand": ("profiles", 1_000_000, 24, 1000, 10, "euclidean"),
    "dtw": ("warped", 20_000, 128, 20, 20, "dtw"),
    "shape": ("warped", 20_000, 128, 20, 20, "shape"),
}
PEER_SCRIPT = """
import sys, time, numpy as np
from k_means_constrained import KMeansConstrained
samples, k, iterations = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
size, started = len(samples) // k, time.perf_counter()
model = KMeansConstrained(k, size, size, init=samples[:k], n_init=1, max_iter=iterations, tol=0).fit(samples)
print(f"{time.perf_counter() - started:8.2f} s  {model.n_iter_:3} iterations  inertia {model.inertia_:.6g}")
"""


def timed(samples: np.ndarray, k: int, repeats: int, **settings: object) -> str:
    KMeans(3, init=samples[:3], **settings).fit(samples[:500])
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        model = KMeans(k, init=samples[:k], **settings).fit(samples)
        seconds.append(time.perf_counter() - started)
    return f"{statistics.median(seconds):8.2f} s  {model.n_iter_:3} iterations  inertia {model.inertia_:.6g}"


def peer_timed(python: str, samples: np.ndarray, k: int, iterations: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "samples.npy"), samples)
        words = [python, "-c", PEER_SCRIPT, str(path), str(k), str(iterations)]
        return subprocess.check_output(words, text=True).rstrip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peers-python", default=sys.executable)
    arguments = parser.parse_args()
    for name in arguments.cases:
        kind, count, length, k, iterations, metric = CASES[name]
        samples = np.concatenate([values for values, _ in generate(kind, count, length)])
        print(f"{name}: {kind} {count:,} x {length}, k={k}, {metric}")
        for title, limits in ("free", {}), ("shares: equal", {"shares": "equal"}):
            figures = timed(samples, k, arguments.repeats, max_iter=iterations, metric=metric, **limits)
            print(f"  {title:<20}{figures}", flush=True)
        if name == "peer":
            print(
                f"  {'k-means-constrained':<20}{peer_timed(arguments.peers_python, samples, k, iterations)}"
            )


if __name__ == "__main__":
    main()
