"""Times DTW medoids beside dtaidistance's full matrix and `kmedoids.fasterpam`, and compares the losses.

    python benchmarks/medoids.py [--samples 2000] [--seed 0] [--rounds 3]

Both sides make one fit on one thread, and are timed by the CPU's clock. It needs dtaidistance and kmedoids.
"""

import argparse
import statistics
import time

import kmedoids
import numpy as np
from dtaidistance import dtw

from tsclust import KMeans
from tsclust.workloads import generate

LENGTH = 128
CLUSTERS = 10
RADIUS = 12


def ours(samples):
    options = {"metric": "dtw", "window": RADIUS, "centroid": "medoid", "outliers": "none"}
    return KMeans(CLUSTERS, n_init=1, threads=1, **options).fit(samples).inertia_


def peer(samples):
    matrix = dtw.distance_matrix_fast(samples.astype(np.float64), window=RADIUS + 1, parallel=False)
    return kmedoids.fasterpam(matrix, CLUSTERS, random_state=0, n_cpu=1).loss


def timed(fit, samples, rounds):
    """Return the median seconds, and the loss."""
    fit(samples[:200])  # compiles
    seconds = []
    for _ in range(rounds):
        start = time.process_time()
        loss = fit(samples)
        seconds.append(time.process_time() - start)
    return statistics.median(seconds), loss


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    samples = np.vstack([part for part, _ in generate("warped", arguments.samples, LENGTH, arguments.seed)])
    seconds, loss = timed(ours, samples, arguments.rounds)
    print(f"tsclust: {seconds:.3f} s, loss {loss:.6g}", flush=True)
    peer_seconds, peer_loss = timed(peer, samples, arguments.rounds)
    print(f"peer: {peer_seconds:.3f} s, loss {peer_loss:.6g}")
    print(f"{peer_seconds / seconds:.0f}x as fast, with a loss that differs by {loss / peer_loss - 1:+.2%}")


if __name__ == "__main__":
    main()
