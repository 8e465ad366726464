"""Runs one tool on one job, in a process of its own: the peers need other library versions than tsclust.

    python contenders.py TOOL JOB_AS_JSON

Each tool first warms up with a few iterations. It prints each run's seconds, and saves its outcome.
"""

import json
import sys
import time
from functools import partial
from importlib import import_module

import h5py
import numpy as np


def options_of(job, start, seed):
    """Those that tsclust and scikit-learn share."""
    init = job.get("init", "k-means++") if start is None else start
    return {"init": init, "n_init": job.get("restarts", 1), "max_iter": job["max_iter"], "random_state": seed}


def tsclust(samples, job, start, seed, prune=True, comm=None):
    from tsclust import KMeans

    own = {"refine": False, "outliers": "none"}  # A peer's fit has neither.
    own |= {key: job[key] for key in ("metric", "window", "centroid", "threads", *own) if key in job}
    model = KMeans(job.get("sweep", job["k"]), prune=prune, **own, **options_of(job, start, seed))
    return model.fit(samples, comm=comm).cluster_centers_


def scikit_learn(algorithm, samples, job, start, seed):
    from sklearn.cluster import KMeans

    def fit(k):
        return KMeans(k, tol=0, algorithm=algorithm, **options_of(job, start, seed)).fit(samples)

    def silhouette(model):
        from sklearn.metrics import silhouette_score

        return silhouette_score(samples, model.labels_, sample_size=2000, random_state=seed)

    return (max(map(fit, job["sweep"]), key=silhouette) if "sweep" in job else fit(job["k"])).cluster_centers_


MODELS = {}


def applying(module, samples, job, start, seed):
    """`predict` or `transform`, by a model that was fitted in the warm-up."""
    if module not in MODELS:
        MODELS[module] = import_module(module).KMeans(job["k"], init=start, n_init=1, max_iter=1).fit(samples)
    return getattr(MODELS[module], job["method"])(samples)[:1]


def faiss(samples, job, start, seed):
    import faiss

    model = faiss.Kmeans(
        samples.shape[1], job["k"], niter=job["max_iter"], seed=seed, max_points_per_centroid=2**30
    )
    model.train(np.asarray(samples, np.float32), init_centroids=None if start is None else np.float32(start))
    return model.centroids


def plain_numpy(samples, job, start, seed):
    """k-means++ and Lloyd, as a textbook would write them with matrix products."""
    random, squares = np.random.default_rng(seed), (samples**2).sum(axis=1)

    def costs(centroids):
        return np.maximum(squares[:, None] - 2 * samples @ centroids.T + (centroids**2).sum(axis=1), 0)

    centroids, nearest = [samples[random.integers(len(samples))]], np.inf
    while len(centroids) < job["k"]:
        nearest = np.minimum(nearest, costs(centroids[-1][None])[:, 0])
        centroids.append(samples[random.choice(len(samples), p=nearest / nearest.sum())])
    centroids, labels = np.array(centroids), None
    for _ in range(job["max_iter"]):
        before, labels = labels, costs(centroids).argmin(axis=1)
        if np.array_equal(before, labels):
            break
        for cluster in np.unique(labels):
            centroids[cluster] = samples[labels == cluster].mean(axis=0)
    return centroids


def dtaidistance(samples, job, start, seed):
    from dtaidistance.clustering.kmeans import KMeans

    np.random.seed(seed)
    options = {"window": job["window"] + 1, "use_c": True}
    model = KMeans(job["k"], max_it=50, max_dba_it=10, dists_options=options, show_progress=False)
    model.fit(np.asarray(samples, np.float64), use_parallel=True)
    return np.array(model.means)


def tslearn(samples, job, start, seed):
    from tslearn.clustering import KShape, TimeSeriesKMeans

    if job["metric"] == "shape":
        scaled = (samples - samples.mean(axis=1, keepdims=True)) / samples.std(axis=1, keepdims=True)
        return KShape(job["k"], random_state=seed).fit(scaled).cluster_centers_[:, :, 0]
    band = {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": job["window"]}
    model = TimeSeriesKMeans(job["k"], metric="dtw", metric_params=band, n_jobs=-1, random_state=seed)
    return model.fit(samples).cluster_centers_[:, :, 0]


def aeon_band(samples, job):
    return {"window": (job["window"] + 0.5) / samples.shape[1]}


def aeon(samples, job, start, seed):
    from aeon.clustering import KASBA, TimeSeriesKMeans

    band = aeon_band(samples, job)
    if job["metric"] == "msm":
        model = KASBA(job["k"], distance_params={"c": 1.0, **band}, random_state=seed)
    else:
        options = {"distance_params": band, "average_params": band, "n_init": 1, "n_jobs": -1}
        model = TimeSeriesKMeans(job["k"], init="kmeans++", distance="dtw", random_state=seed, **options)
    return model.fit(np.asarray(samples, np.float64)).cluster_centers_[:, 0]


def tsclust_matrix(samples, job, start, seed):
    from tsclust import pairwise

    return pairwise(samples, start, metric=job["metric"], window=job["window"])


def aeon_matrix(samples, job, start, seed):
    from aeon import distances

    series = np.asarray(samples, np.float64), np.asarray(start, np.float64)
    if job["metric"] == "shape":
        return distances.sbd_pairwise_distance(*series, n_jobs=-1)
    found = distances.pairwise_distance(*series, method=job["metric"], n_jobs=-1, **aeon_band(samples, job))
    return np.sqrt(found) if job["metric"] == "dtw" else found


def dtaidistance_matrix(samples, job, start, seed):
    from dtaidistance import dtw

    series, count = np.vstack([samples, start], dtype=np.float64), len(samples)
    block = (0, count), (count, len(series))
    found = dtw.distance_matrix_fast(
        series, block=block, compact=True, window=job["window"] + 1, use_pruning=False
    )
    return np.reshape(found, (count, -1))


TOOLS = {
    "tsclust": tsclust,
    "tsclust mpirun": tsclust,
    "tsclust unpruned": partial(tsclust, prune=False),
    "scikit-learn lloyd": partial(scikit_learn, "lloyd"),
    "scikit-learn elkan": partial(scikit_learn, "elkan"),
    "tsclust applying": partial(applying, "tsclust"),
    "scikit-learn applying": partial(applying, "sklearn.cluster"),
    "faiss": faiss,
    "plain NumPy": plain_numpy,
    "dtaidistance": dtaidistance,
    "tslearn": tslearn,
    "aeon": aeon,
    "tsclust matrix": tsclust_matrix,
    "aeon matrix": aeon_matrix,
    "dtaidistance matrix": dtaidistance_matrix,
}


def main(name, job):
    tool, rank, ranks = TOOLS[name], 0, 1
    if name == "tsclust mpirun":
        from mpi4py import MPI

        tool, rank, ranks = partial(tool, comm=MPI.COMM_WORLD), MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
    with h5py.File(job["path"]) as file:
        count = len(file["samples"])
        samples = file["samples"][count * rank // ranks : count * (rank + 1) // ranks]
        start = file.get("starts", file["samples"])[: job["k"]] if job["is_started"] else None
    if job["warms_up"]:
        tool(samples[: job.get("warming_rows")], job | {"max_iter": 4}, start, 0)
    deadline = time.perf_counter() + job.get("seconds", float("inf"))
    for seed in job["seeds"]:
        if (began := time.perf_counter()) > deadline:
            break
        outcome = tool(samples, job, start, seed)
        if rank == 0:
            print("seconds", time.perf_counter() - began, flush=True)
            np.save(f"{job['outcome']}-{seed}.npy", outcome)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
