"""Times `features` beside aeon's MiniRocket, followed by scikit-learn's PCA and k-means.

    python benchmarks/features.py [F1 million] [--peers ENVIRONMENT]

F1 fits 20,000 x 256 once, on all cores, and counts the median of three runs after a warm-up. MiniRocket
makes 1,008 features, and tsclust 2,048. `million` runs the command on 1,000,000 x 256, in memory and
streamed, and prints its time and peak memory.
"""

import json
import statistics
import sys
import time

import h5py

K = 10
PEAK = (
    "import resource, tsclust.cli; tsclust.cli.main(); "
    "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)"
)


def ours(samples, seed, method):
    from tsclust import KMeans

    return KMeans(K, metric="features", method=method, n_init=1, random_state=seed).fit_predict(samples)


def minirocket(samples, seed):
    from aeon.transformations.collection.convolution_based import MiniRocket
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    features = MiniRocket(n_kernels=1008, n_jobs=-1, random_state=seed).fit_transform(samples[:, None])
    points = PCA(32, random_state=seed).fit_transform(features)
    return KMeans(K, n_init=1, random_state=seed).fit_predict(points)


TOOLS = {
    "aeon MiniRocket": minirocket,
    "tsclust": lambda samples, seed: ours(samples, seed, "auto"),
    "tsclust kmeans": lambda samples, seed: ours(samples, seed, "kmeans"),
}


def contend(tool, path, repeats):
    """Print the seconds of each run. This runs in the tool's own environment."""
    with h5py.File(path) as file:
        samples = file["samples"][...]
    seconds = []
    for seed in range(1 + int(repeats)):
        began = time.perf_counter()
        TOOLS[tool](samples, seed)
        seconds.append(time.perf_counter() - began)
    print(json.dumps(seconds[1:]))


def compare(bench):
    from compare import report

    path, times = bench.data("warped", 20_000, 256, "float32"), {}
    for tool in TOOLS:
        python = sys.executable if tool.startswith("tsclust") else bench.peers
        _, output = bench.process(python, __file__, "contend", tool, path, bench.repeats or 3)
        times[tool] = statistics.median(json.loads(output))
        report("F1", tool, times[tool], times["aeon MiniRocket"], "")


def million(bench):
    job = (
        f"input.path={bench.data('warped', 1_000_000, 256, 'float32')}",
        f"cluster.k={K}",
        "cluster.metric=features",
        f"output.dir={bench.folder}/results",
        "output.overwrite=true",
    )
    for memory in ("auto", "300MB"):
        seconds, output = bench.process(sys.executable, "-c", PEAK, *job, f"parallel.memory={memory}")
        print(f"parallel.memory={memory}: {seconds:.1f} s, at most {int(output.split()[-1]) / 1e9:.2f} GB")


def main():
    from compare import Bench, parse

    workloads = {"F1": compare, "million": million}
    arguments = parse(__doc__, workloads)
    bench = Bench(arguments)
    for name in arguments.names or workloads:
        workloads[name](bench)


if __name__ == "__main__":
    if sys.argv[1:2] == ["contend"]:
        contend(*sys.argv[2:])
    else:
        main()
