"""Measures how good the clusters are.

    python benchmarks/quality.py classes FOLDER [METRIC ...]   adjusted Rand index, beside the published one
    python benchmarks/quality.py inertia [FOLDER]              final inertia, beside scikit-learn's
    python benchmarks/quality.py sweep                         whether a sweep finds planted k

FOLDER holds HDF5 files with /samples and /classes, and may hold published_ari.csv, with the columns
dataset, euclidean, kasba and kshape. Series are z-scored, and k is the number of classes. A METRIC may name
a method too, as in features:kmeans or dtw:spectral. With --seeds, each score is a mean over that many.
"""

import argparse
import csv
import time
from pathlib import Path

import h5py
import numpy as np
from sklearn.cluster import KMeans as PeerKMeans
from sklearn.metrics import adjusted_rand_score

from tsclust import KMeans
from tsclust.workloads import generate

METRICS = ["euclidean", "dtw", "msm", "shape", "consensus", "features"]
PUBLISHED = ["euclidean", "kasba", "kshape"]
GENERATED = [
    ("profiles", 40_000, 100, 100),
    ("profiles", 100_000, 24, 10),
    ("noise", 5000, 300, 100),
    ("sines", 10_000, 500, 100),
    ("warped", 2000, 128, 10),
]


def labelled_sets(folder):
    for path in sorted(folder.glob("*.h5")):
        with h5py.File(path) as file:
            yield path.stem, file["samples"][...], file["classes"][...]


def generated(kind, samples, length, seed=0, groups=None):
    return np.concatenate([values for values, _ in generate(kind, samples, length, seed, groups)])


def row(name, cells, form=".3f"):
    print(f"{name:<30}" + "".join(f"{cell:>11{form}}" for cell in cells), flush=True)


def rand_index(samples, truth, choice, seed):
    metric, _, method = choice.partition(":")
    model = KMeans(len(set(truth)), metric=metric, method=method or "auto", scale="zscore", random_state=seed)
    return adjusted_rand_score(truth, model.fit_predict(samples))


def classes(arguments):
    metrics, table, published = arguments.metrics or METRICS, [], {}
    if (path := arguments.folder / "published_ari.csv").exists():
        with path.open() as file:
            published = {
                line["dataset"]: [float(line[name]) for name in PUBLISHED] for line in csv.DictReader(file)
            }
    row("published: in capitals", [*metrics, *map(str.upper, PUBLISHED)], "")
    seconds = np.zeros(len(metrics))
    seeds = range(arguments.seed, arguments.seed + arguments.seeds)
    for name, samples, truth in labelled_sets(arguments.folder):
        scores = []
        for index, choice in enumerate(metrics):
            began = time.process_time()
            scores.append(np.mean([rand_index(samples, truth, choice, seed) for seed in seeds]))
            seconds[index] += (time.process_time() - began) / len(seeds)
        table.append(scores + published.get(name, [np.nan] * len(PUBLISHED)))
        row(name, table[-1])
    row("mean of the 1st, 3rd, ...", np.mean(table[::2], axis=0))
    row("mean of the 2nd, 4th, ...", np.mean(table[1::2], axis=0))
    row("mean", np.mean(table, axis=0))
    row("CPU seconds", seconds, ".1f")


def inertia(arguments):
    cases = [
        (f"{kind} {count} x {length}", generated(kind, count, length), k)
        for kind, count, length, k in GENERATED
    ]
    cases += (
        [(name, samples, len(set(truth))) for name, samples, truth in labelled_sets(arguments.folder)]
        if arguments.folder
        else []
    )
    row("ours over scikit-learn's, %", ["one start", "defaults"], "")
    excess = []
    for name, samples, k in cases:
        models = [
            lambda seed: PeerKMeans(k, random_state=seed),
            lambda seed: KMeans(k, n_init=1, random_state=seed),
            lambda seed: KMeans(k, random_state=seed),
        ]
        theirs, *ours = (np.mean([make(seed).fit(samples).inertia_ for seed in range(10)]) for make in models)
        excess.append(100 * (np.array(ours) / theirs - 1))
        row(name, excess[-1], ".2f")
    row("mean", np.mean(excess, axis=0), ".2f")
    row("worst", np.max(excess, axis=0), ".2f")


def sweep(arguments):
    def blobs(groups):
        random = np.random.default_rng([arguments.seed, groups])
        return random.normal(0, 2, (groups, 20))[random.integers(groups, size=2000)] + random.normal(
            size=(2000, 20)
        )

    planted = {
        "euclidean": blobs,
        "dtw": lambda groups: generated("warped", 400, 128, arguments.seed + groups, groups),
    }
    for metric, make in planted.items():
        options = {"metric": metric, "window": "10%", "random_state": arguments.seed}
        found = {
            groups: KMeans(range(2, 25), **options).fit(make(groups))
            for groups in (3, 4, 5, 6, 8, 10, 12, 15, 18, 20)
        }
        print(
            metric, "planted: found", {groups: len(model.cluster_centers_) for groups, model in found.items()}
        )
        noise = KMeans(range(2, 13), **options).fit(generated("noise", 400, 64, arguments.seed))
        clear = sum(map(shows_groups, found.values()))
        print(f"  clear groups in {clear} of {len(found)}; in noise: {shows_groups(noise)}", flush=True)


def shows_groups(model):
    scores = model.scores_[model.n_clusters_]
    return (scores["separation"] or 0) > scores["separation_by_chance"] or scores["silhouette"] > scores[
        "silhouette_by_chance"
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["classes", "inertia", "sweep"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("metrics", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=1, help="how many seeds `classes` averages")
    arguments = parser.parse_args()
    {"classes": classes, "inertia": inertia, "sweep": sweep}[arguments.what](arguments)


if __name__ == "__main__":
    main()
