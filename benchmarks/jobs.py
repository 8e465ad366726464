"""Times the job of typical days beside its conversion alone, and beside a pandas and scikit-learn script.

    python benchmarks/jobs.py FOLDER [--readings 50e6] [--repeats 3] [--ranks 1]

A year of half-hourly readings in local time is written to FOLDER once, with outages and dead meters. Each
contender runs in a process of its own, and is timed on the wall clock with its start. The script runs once,
and the others' figure is a median. Both fits have one restart and the same k.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

ZONE = "Europe/Berlin"
PEAKS = np.array([2, 7, 10, 13, 17, 20])  # the hour at which each kind of day has its peak
METERS_A_PIECE = 100
FIT_PHASES = ("seed", "iterate")


def write_readings(path: Path, meters: int) -> None:
    """Write a long CSV table. One meter in 50 dies, and each has an outage of a few days."""
    import polars as pl

    random = np.random.default_rng(0)
    times = pd.date_range("2023", "2024", freq="30min", tz=ZONE, inclusive="left").tz_localize(None)
    days, hours = np.array(times.day_of_year - 1), np.array(times.hour + times.minute / 60)
    stamps = pl.Series(times.strftime("%Y-%m-%d %H:%M").tolist())
    steps = np.arange(len(times))
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        for first in range(0, meters, METERS_A_PIECE):
            numbers = np.arange(first, min(first + METERS_A_PIECE, meters))[:, None]
            peaks = random.choice(PEAKS, (len(numbers), 365))[:, days]
            kwh = 0.2 + np.exp(-(((hours - peaks) / 2) ** 2)) + random.normal(0, 0.05, peaks.shape)
            kwh *= random.lognormal(0, 0.7, numbers.shape)
            outages, deaths = random.integers(len(times), size=(2, *numbers.shape))
            kwh[(numbers % 50 == 7) & (steps >= deaths)] = 0
            rows, columns = np.nonzero((steps < outages) | (steps >= outages + 150))
            names = pl.Series([f"M{number:06}" for number in numbers.ravel()])
            table = {"meter": names[rows], "time": stamps[columns], "kwh": kwh[rows, columns].round(3)}
            pl.DataFrame(table).write_csv(file, include_header=first == 0)
    partial.replace(path)


def script(path: Path, folder: Path) -> None:
    """Do the job as a practised user of pandas would, and print the seconds of the fit."""
    from sklearn.cluster import KMeans

    readings = pd.read_csv(path, dtype={"meter": "category"}, parse_dates=["time"], date_format="ISO8601")
    dates = readings["time"].dt.normalize().rename("period")
    days = readings["kwh"].groupby([readings["meter"], dates, readings["time"] - dates]).mean().unstack()
    is_used = (days.isna().mean(axis=1) <= 0.1) & (days.abs().max(axis=1) > 0)
    used = days[is_used].copy()
    has_gap = used.isna().any(axis=1)
    used[has_gap] = used[has_gap].interpolate(axis=1, limit_direction="both")
    values = used.to_numpy()
    shapes = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    started = time.perf_counter()
    model = KMeans(len(PEAKS), n_init=1, random_state=0).fit(shapes)
    print(time.perf_counter() - started)
    distances = np.linalg.norm(shapes - model.cluster_centers_[model.labels_], axis=1)
    labels = pd.DataFrame({"cluster": model.labels_, "distance": distances}, used.index)
    folder.mkdir(exist_ok=True)
    labels.reindex(days.index).fillna({"cluster": -1}).to_csv(folder / "labels.csv")
    labels.groupby("meter")["cluster"].value_counts(normalize=True).unstack(fill_value=0).to_csv(
        folder / "mixes.csv"
    )
    used.loc[labels.groupby("cluster")["distance"].idxmin()].to_csv(folder / "representatives.csv")
    pd.DataFrame(model.cluster_centers_).to_csv(folder / "centroids.csv")


def timed(*words: object) -> tuple[float, str]:
    """Return the seconds and the output of a command."""
    started = time.perf_counter()
    output = subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - started, output


def compare(path: Path, repeats: int, ranks: int) -> None:
    """Print a Markdown table of the three contenders, and the two ratios."""
    tsclust = [*(["mpirun", "-n", ranks] if ranks > 1 else []), sys.executable, "-m", "tsclust"]
    reading = f"input.path={path}", f"input.timezone={ZONE}"
    job = "input.period=1d", "preprocess.scale=zscore", f"cluster.k={len(PEAKS)}", "cluster.restarts=1"
    results = path.parent / "days"
    conversions, totals, fits = [], [], []
    for _ in range(repeats):
        conversions.append(timed(*tsclust, "convert", path.with_suffix(".h5"), *reading, "--overwrite")[0])
        shutil.rmtree(results, ignore_errors=True)
        totals.append(timed(*tsclust, "run", *reading, *job, f"output.dir={results}")[0])
        phases = json.loads((results / "summary.json").read_bytes())["seconds"]
        fits.append(sum(phases[name] for name in FIT_PHASES))
    conversion, total, fit = map(statistics.median, (conversions, totals, fits))
    peer, output = timed(sys.executable, __file__, path.parent, "--script", path)
    print("| Contender | Seconds | Of which the fit |\n|---|---|---|")
    print(f"| `tsclust convert` | {conversion:.2f} | |")
    print(f"| `tsclust run` | {total:.2f} | {fit:.2f} |")
    print(f"| pandas and scikit-learn | {peer:.2f} | {float(output):.2f} |")
    print(
        f"\nBeside its fit, the job takes {(total - fit) / conversion:.2f} times as long as the conversion."
    )
    print(f"It is {peer / total:.1f} times as fast as the script.")
    print("Phases of the last run:", ", ".join(f"{name} {seconds:.2f}" for name, seconds in phases.items()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--readings", type=float, default=50e6)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--script", type=Path, metavar="CSV", help="run only the pandas script on this file")
    arguments = parser.parse_args()
    if arguments.script:
        script(arguments.script, arguments.folder / "script")
        return
    meters = max(round(arguments.readings / (365 * 48)), 1)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if not (path := arguments.folder / f"meters-{meters}.csv").exists():
        write_readings(path, meters)
    compare(path, arguments.repeats, arguments.ranks)


if __name__ == "__main__":
    main()
