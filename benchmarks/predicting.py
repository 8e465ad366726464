"""Times `predict` against scikit-learn's.

    python benchmarks/predicting.py FOLDER [--samples 1000000] [--repeats 3]

The samples, profiles of 300 float32 values, are written to FOLDER. Each figure is a median, on all cores.
"""

import argparse
import pickle
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

from tsclust.clustering.prediction import labels_of
from tsclust.clustering.preprocess import Preprocessing
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.storage.result import read_fit

LENGTH = 300
# From file to file, as a user of scikit-learn would write it.
PEER_SCRIPT = """
import pickle, sys, h5py, numpy as np
scaler, model = pickle.load(open(sys.argv[1] + "/peer.pickle", "rb"))
samples = h5py.File(sys.argv[1] + "/samples.h5")["samples"][...]
np.save(sys.argv[1] + "/peer.npy", model.predict(scaler.transform(samples)))
"""


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    """The first call, which compiles, is not counted."""
    seconds = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:])


def python(*words: object) -> None:
    subprocess.run([sys.executable, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def block_of(values: np.ndarray) -> Block:
    return Block(Grid(Group()), len(values), LENGTH, 1, range(len(values)), range(LENGTH), values, None, True)


def time_predict(samples: np.ndarray, folder: Path, k: int, repeats: int) -> None:
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import StandardScaler

    data, same = f"input.path={folder}/samples.h5", "output.overwrite=true"
    fitting = f"cluster.k={k}", "cluster.max_iter=10", "preprocess.scale=standard", "input.rows=':50000'"
    python("-m", "tsclust", data, *fitting, same, f"output.dir={folder}/fit")
    model = read_fit(folder / "fit/result.h5", "").clustering.model
    scaler = StandardScaler(copy=False).fit(samples[:50_000])
    peer = KMeans(k, max_iter=1, n_init=1, init="random").fit(samples[:1000])
    peer.cluster_centers_ = model.centroids.astype(np.float32)
    (folder / "peer.pickle").write_bytes(pickle.dumps((scaler, peer)))
    scaled = block_of(scaler.transform(samples, copy=True))
    command = "-m", "tsclust", "predict", folder / "fit", data, same, f"output.dir={folder}/new"
    for name, actions in {
        "labels in memory": (
            lambda: labels_of(model, Preprocessing(), scaled, str),
            lambda: peer.predict(scaled.values),
        ),
        "whole process": (lambda: python(*command), lambda: python("-c", PEER_SCRIPT, folder)),
    }.items():
        own, other = (median_seconds(action, repeats) for action in actions)
        print(
            f"predict, k={k}, {name}: {own:.3f} s, scikit-learn {other:.3f} s, {other / own:.2f}x", flush=True
        )
    with h5py.File(folder / "new/result.h5") as file:
        print(f"labels agree on {np.mean(file['labels'][...] == np.load(folder / 'peer.npy')):.4%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    path = arguments.folder / "samples.h5"
    shape = "--samples", arguments.samples, "--length", LENGTH
    python("-m", "tsclust", "generate", "profiles", path, *shape, "--overwrite")
    with h5py.File(path) as file:
        samples = file["samples"][...]
    for k in (10, 100):
        time_predict(samples, arguments.folder, k, arguments.repeats)


if __name__ == "__main__":
    main()
