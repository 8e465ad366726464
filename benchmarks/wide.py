"""Times every kind of fit on awkward data, through Python, the command and mpirun, beside the fastest peer.

    python benchmarks/wide.py [CASE ...]

It prints Markdown tables, in about a quarter of an hour on two cores. The options are those of compare.py.
"""

import shutil
import statistics
import subprocess
import sys
import time
import timeit
from typing import NamedTuple

import h5py
import numpy as np
from compare import CORES, Bench, parse

SETTINGS = ("k", "max_iter", "metric", "window", "centroid", "init", "restarts")


def sorted_rows(samples, random):
    return samples[np.argsort(samples[:, 0])]


def heavy_tails(samples, random):
    return samples * np.abs(random.standard_t(1.5, (len(samples), 1))).astype(samples.dtype)


def duplicates(samples, random):
    """Two rows in five are one of two. The first hundred, which may start a fit, all differ."""
    rows = random.zipf(1.3, len(samples)) % (len(samples) // 10)
    rows[:100] = np.arange(100)
    return samples[rows]


def gzipped(samples, random):
    return samples


class Case(NamedTuple):
    title: str
    data: tuple  # kind, samples, length, and a function that changes them
    job: dict
    peers: tuple

    @property
    def size(self):
        return f"{self.data[1]:,} x {self.data[2]:,}, k={self.job['k']:,}"


def table(title, samples, length, k, change=None, **job):
    """From the same start unless `init` is given, for at most 30 iterations."""
    job = {"k": k, "max_iter": 30, "is_started": "init" not in job} | job
    peers = ("scikit-learn applying" if "method" in job else "scikit-learn lloyd",)
    return Case(title, ("profiles", samples, length, change), job, peers)


def series(title, samples, length, k, peers, change=None, **job):
    """With each tool's own seeding and way of stopping, and a window of a tenth."""
    job = {"k": k, "max_iter": 50, "is_started": False, "metric": "dtw", "window": length // 10} | job
    return Case(title, ("warped", samples, length, change), job, peers)


OWN = {"init": "k-means++"}
DTAI = ("dtaidistance",)
CASES = {
    "tiny": table("tiny", 100, 50, 3, **OWN),
    "small": table("small", 2000, 50, 8),
    "usual": table("usual", 60_000, 96, 16),
    "tenfold": table("ten times usual", 600_000, 96, 16),
    "narrow": table("2 attributes", 1_000_000, 2, 20),
    "narrow-k2": table("2 attributes", 1_000_000, 2, 2),
    "narrow-k2000": table("2 attributes", 100_000, 2, 2000),
    "wide-k2": table("20,000 attributes", 2000, 20_000, 2),
    "wide-k200": table("20,000 attributes", 2000, 20_000, 200),
    "k2": table("few clusters", 500_000, 100, 2),
    "k2000": table("many clusters", 40_000, 64, 2000),
    "sorted": table("sorted rows", 200_000, 64, 30, sorted_rows),
    "heavy": table("heavy tails", 200_000, 64, 30, heavy_tails),
    "duplicates": table("many duplicates", 200_000, 64, 30, duplicates),
    "gzip": table("gzipped file", 200_000, 64, 30, gzipped),
    "seeding": table("k-means++ and one update", 200_000, 64, 30, max_iter=1, **OWN),
    "seeding-k2000": table("k-means++ and one update", 40_000, 64, 2000, max_iter=1, **OWN),
    "random": table("random seeding", 200_000, 64, 30, init="random"),
    "restarts": table("ten restarts", 20_000, 48, 12, restarts=10, **OWN),
    "sweep": table("sweep from 2, with silhouettes", 20_000, 48, 12, sweep=list(range(2, 13)), **OWN),
    "predict-tiny": table("`predict`", 100, 50, 3, method="predict"),
    "predict": table("`predict`", 600_000, 96, 16, method="predict"),
    "predict-narrow": table("`predict`", 1_000_000, 2, 20, method="predict"),
    "predict-wide": table("`predict`", 2000, 20_000, 200, method="predict"),
    "transform": table("`transform`", 60_000, 96, 16, method="transform"),
    "transform-k2000": table("`transform`", 10_000, 64, 2000, method="transform"),
    "dtw-tiny": series("DTW, tiny", 45, 30, 3, ("dtaidistance", "tslearn", "aeon")),
    "dtw": series("DTW, usual", 1000, 96, 6, DTAI),
    "dtw-tenfold": series("DTW, ten times usual", 10_000, 96, 6, DTAI),
    "dtw-short": series("DTW, short", 5000, 8, 2, DTAI, window=1),
    "dtw-long": series("DTW, long", 40, 2000, 2, DTAI),
    "dtw-k100": series("DTW, many clusters", 1000, 48, 100, DTAI),
    "dtw-heavy": series("DTW, heavy tails", 1000, 96, 6, DTAI, heavy_tails),
    "dtw-duplicates": series("DTW, many duplicates", 1000, 96, 6, DTAI, duplicates),
    "dtw-mean": series("DTW with the plain mean", 10_000, 96, 6, (), centroid="mean"),
    "msm": series("MSM, usual", 1000, 96, 6, ("aeon",), metric="msm"),
    "msm-tenfold": series("MSM, ten times usual", 10_000, 96, 6, ("aeon",), metric="msm"),
    "shape": series("shape, usual", 1000, 96, 6, ("tslearn",), metric="shape"),
    "shape-tenfold": series("shape, ten times usual", 10_000, 96, 6, (), metric="shape"),
    "consensus": series("consensus, usual", 1000, 96, 6, (), metric="consensus"),
    "consensus-tenfold": series("consensus, ten times usual", 10_000, 96, 6, (), metric="consensus"),
}
PARTS = ("tiny", "usual", "tenfold", "narrow", "wide-k200", "k2000")


def shown(seconds, peer=None):
    if seconds is None:
        return ""
    text = f"{seconds * 1000:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"
    return text if peer is None else f"{text}, {peer / seconds:.{1 if peer < 10 * seconds else 0}f}x"


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


class Wide(Bench):
    def changed_data(self, kind, samples, length, change):
        path = self.data(kind, samples, length, "float32")
        if change and not (path := (plain := path).with_suffix(f".{change.__name__}.h5")).exists():
            with h5py.File(plain) as given, h5py.File(path, "w") as file:
                values = change(given["samples"][...], np.random.default_rng(self.seed))
                file.create_dataset("samples", data=values, compression="gzip" if change is gzipped else None)
        return path

    def in_python(self, tool, job):
        """The median seconds of the runs that begin within 1.5 s, and those of a script of one such run."""
        seconds, whole, _ = self.contend(tool, job | {"seeds": list(range(99)), "seconds": 1.5})
        return statistics.median(seconds), whole - sum(seconds) + statistics.median(seconds)

    def commands(self, job):
        """The seconds of a whole process, with threads and with ranks."""
        chosen = {key: job[key] for key in SETTINGS if key in job} | {"restarts": job.get("restarts", 1)}
        if job["is_started"]:
            chosen["init"] = self.folder / "start.npy"
            with h5py.File(job["path"]) as file:
                np.save(chosen["init"], file["samples"][: job["k"]])
        chosen["k"] = job.get("sweep", job["k"])
        words = [f"input.path={job['path']}", *(f"cluster.{key}={value}" for key, value in chosen.items())]
        if "method" in job:
            self.command(*words, repeats=1)
            result = shutil.move(self.folder / "results/result.h5", self.folder / "fitted.h5")
            words = ["predict", result, words[0], f"output.all_distances={job['method'] == 'transform'}"]
        return [self.command(*words, ranks=ranks)[0] for ranks in (None, CORES)]

    def fit(self, case):
        job = case.job | {"path": str(self.changed_data(*case.data))}
        brief = {"warming_rows": max(2 * job["k"], 10)}  # since it counts in a script's time
        peers = {tool.split()[0]: self.in_python(tool, job | brief) for tool in case.peers}
        name = min(peers, key=peers.get, default="")
        fit, script = (min(times) for times in zip(*peers.values(), strict=True)) if peers else (None, None)
        processes = self.commands(job)  # first, since they compile whatever a warm-up would miss
        own = self.in_python("tsclust applying" if "method" in job else "tsclust", job)[0]
        times = shown(fit), shown(own, fit), shown(script), *(shown(each, script) for each in processes)
        print_row(case.title, case.size, name, *times)

    def parts(self):
        """The phases of a job after its fit, beside one pass over the file; and a resume."""
        print_head("Size", "One pass", "Scores", "`result.h5`", "CSV files", "Report", "Process", "Resumed")
        for case in map(CASES.get, PARTS):
            path = self.changed_data(*case.data)
            job = (
                f"input.path={path}",
                f"cluster.k={case.job['k']}",
                "cluster.restarts=1",
                "cluster.max_iter=30",
            )
            bare, csv, report = (
                self.command(*job, f"output.csv={has_csv}", f"output.report={has_report}")[1]["seconds"]
                for has_csv, has_report in ((False, False), (True, False), (False, True))
            )
            with h5py.File(path) as file:
                one_pass = min(timeit.repeat(lambda: file["samples"][...], number=1, repeat=3))
            added = (max(each["write"] - bare["write"], 0) for each in (csv, report))
            times = one_pass, bare["score"], bare["write"], *added, self.command(*job)[0], self.resumed(job)
            print_row(case.size, *map(shown, times))

    def resumed(self, job):
        """The seconds of a process that takes over from one killed at its first checkpoint."""
        checkpoint = self.folder / "results/checkpoint.h5"
        words = (
            sys.executable,
            "-m",
            "tsclust",
            *job,
            f"output.dir={checkpoint.parent}",
            "output.overwrite=true",
        )
        with subprocess.Popen([*words, "checkpoint.every=1ms"], stdout=subprocess.DEVNULL) as first:
            while first.poll() is None and not checkpoint.exists():
                time.sleep(0.001)
            first.kill()
        return self.process(*words)[0] if checkpoint.exists() else None


def main():
    arguments = parse(__doc__, [*CASES, "parts"])
    bench, names = Wide(arguments), arguments.names or [*CASES, "parts"]
    if names != ["parts"]:
        print_head(
            "Work", "Size", "Peer", "Its call", "Python", "Its script", "`tsclust`", f"`mpirun -n {CORES}`"
        )
    for name in names:
        bench.parts() if name == "parts" else bench.fit(CASES[name])


if __name__ == "__main__":
    main()
