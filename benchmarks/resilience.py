"""Measures what a cluster asks of a run: kills, checkpoints, memory caps and uneven ranks.

    python benchmarks/resilience.py FOLDER CASE ... [--repeats 3] [--seed 0]

The data is written to FOLDER once (about 11 GB for all). Times are medians, and every result is compared
with an undisturbed run's. `cap` and the `slow` cases need Linux; the `slow` cases, two idle cores.
"""

import argparse
import hashlib
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

TSCLUST = [sys.executable, "-m", "tsclust"]
MPIRUN = shutil.which("mpirun", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
TWO_PINNED_RANKS = [MPIRUN, "-n", "2", "--bind-to", "core"]
CAP = 2_000_000_000


def data(kind: str, samples: int, length: int) -> str:
    path = f"{kind}-{samples}x{length}.h5"
    if not Path(path).exists():
        subprocess.run(
            [*TSCLUST, "generate", kind, path, f"--samples={samples}", f"--length={length}"], check=True
        )
    return f"input.path={path}"


def e1(samples: int = 300_000) -> list[str]:
    return [data("profiles", samples, 300), "cluster.k=100", "cluster.max_iter=100"]


def run(job: list[str], launcher: list[str] | None = None, **options: object) -> dict:
    """The summary, with the `process` seconds and a hash of the result's `bits`."""
    started = time.perf_counter()
    command = [*(launcher or []), *TSCLUST, *job, "output.overwrite=true"]
    said = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout
    seconds = time.perf_counter() - started
    summary = json.loads(Path("results/summary.json").read_text())
    with h5py.File("results/result.h5") as file:
        bits = b"".join(file[name][...].tobytes() for name in ("labels", "distances", "centroids", "history"))
    summary["seconds"]["process"] = seconds
    return summary | {"bits": hashlib.sha256(bits).hexdigest(), "said": said}


def medians(name: str, runs: list[dict]) -> dict[str, float]:
    times = {
        key: statistics.median(each["seconds"][key] for each in runs)
        for key in ("iterate", "total", "process")
    }
    balance = runs[-1]["balance"]
    shown = ", ".join(f"{key} {seconds:.2f} s" for key, seconds in times.items())
    print(f"{name}: {shown}; samples {balance['samples']}, imbalance {balance['imbalance']:.0%}", flush=True)
    return times


def same_bits(*series: list[dict]) -> None:
    assert len({each["bits"] for runs in series for each in runs}) == 1, "the results differ"


def kills(repeats: int) -> None:
    """Kills a run at a random moment, from its seeding to its end, and resumes it."""
    job = [data("profiles", 20_000, 48), "cluster.k=20", "cluster.restarts=3", "checkpoint.every=10ms"]
    expected, outcomes = run(job), Counter()
    span = expected["seconds"]["total"]
    while outcomes.total() < repeats:
        shutil.rmtree("results")
        with subprocess.Popen([*TSCLUST, *job], stdout=subprocess.PIPE) as victim:
            victim.stdout.readline()
            started = time.perf_counter()
            with suppress(subprocess.TimeoutExpired):
                victim.wait(random.uniform(0, span))
            victim.kill()
        if Path("results/result.h5").exists() and not Path("results/checkpoint.h5").exists():  # too late
            span = time.perf_counter() - started
            continue
        ranks = random.choice([1, 1, 2, 3])
        resumed = run(job, [MPIRUN, "-n", str(ranks)])
        same_bits([expected, resumed])
        assert not list(Path("results").glob(".*partial")), "a partial file was left"
        outcomes["resumed" if "Resuming" in resumed["said"] else "started again"] += 1
    print(f"{repeats} kills, all to the same bits: {dict(outcomes)}")


def checkpoints(repeats: int) -> None:
    """The default period is longer than E1, so the cost of one checkpoint comes from saving at every step."""
    pairs = [
        [run([*e1(), f"checkpoint.every={every}"]) for every in ("off", "60s", "0s")] for _ in range(repeats)
    ]
    same_bits(*pairs)
    off, _, always = map(medians, ("off", "every 60 s", "every step"), zip(*pairs, strict=True))
    each = (always["iterate"] - off["iterate"]) / (pairs[0][0]["iterations"] + 1)
    print(f"A checkpoint takes {each * 1e3:.1f} ms: {each / 60:.4%} of the default period")


def streaming(repeats: int) -> None:
    """With a budget of a quarter of the data."""
    pairs = [(run(e1()), run([*e1(), "parallel.memory=90MB"])) for _ in range(repeats)]
    same_bits(*pairs)
    resident, streamed = map(medians, ("resident", "streamed"), zip(*pairs, strict=True))
    print("Ratios:", ", ".join(f"{key} {streamed[key] / resident[key]:.2f}" for key in resident))


def cap(_: int) -> None:
    """The kernel refuses the process more address space than a quarter of the file, mapped pages included."""
    job = [data("profiles", 4 * CAP // 1200 + 1, 300), "cluster.k=20", "cluster.max_iter=5"]
    capped = run(job, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)))
    print(f"Peak resident set: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3:.0f} MB")
    medians(f"{4 * CAP / 1e9:g} GB under a cap of {CAP / 1e9:g} GB", [capped])
    same_bits([capped, run(job)])


def slowed(job: list[str], repeats: int) -> None:
    """A spinning process takes half of the second rank's core."""
    runs = [[run(job, TWO_PINNED_RANKS) for _ in range(repeats)]]
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            os.sched_setaffinity(spinner.pid, {sorted(os.sched_getaffinity(0))[1]})
            for shares in ("even", "measured"):
                runs.append(
                    [run([*job, f"parallel.rank_shares={shares}"], TWO_PINNED_RANKS) for _ in range(repeats)]
                )
        finally:
            spinner.kill()
    same_bits(*runs)
    normal, even, measured = map(medians, ("full speed", "slowed, even", "slowed, measured"), runs)
    print(
        "Won back:",
        ", ".join(f"{key} {(even[key] - measured[key]) / (even[key] - normal[key]):.0%}" for key in even),
    )


def lengths(repeats: int) -> None:
    """Series sorted by length, from an eighth of the longest: the worst case for a split by count."""
    with h5py.File(data("warped", 10_000, 256).partition("=")[2]) as file:
        series = file["samples"][...]
    series[np.arange(256) >= np.linspace(32, 256, len(series))[:, None]] = np.nan
    np.save("sorted.npy", series)
    job = ["input.path=sorted.npy", "cluster.metric=dtw", "cluster.k=10", "cluster.max_iter=10"]
    medians("split by work", [run(job, TWO_PINNED_RANKS) for _ in range(repeats)])


CASES = {
    "kills": kills,
    "checkpoints": checkpoints,
    "streaming": streaming,
    "cap": cap,
    "slow-euclidean": lambda repeats: slowed(e1(), repeats),
    "slow-large": lambda repeats: slowed(e1(1_500_000), repeats),
    "slow-dtw": lambda repeats: slowed(
        [data("warped", 20_000, 256), "cluster.metric=dtw", "cluster.k=20", "cluster.max_iter=10"], repeats
    ),
    "lengths": lengths,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    random.seed(arguments.seed)
    for case in arguments.cases:
        CASES[case](arguments.repeats)
