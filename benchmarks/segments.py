"""Times the segmenting of a mixed table, and its peak memory, beside a pandas and scikit-learn script.

python benchmarks/segments.py FOLDER [--rows 3e6] [--numbers 40] [--format csv] [--memory 2GB]

A table of customers with skewed amounts, categories and gaps is written to FOLDER once. Each contender reads
it, fits once, and writes the table back with its labels, in a process of its own. The peak is that process's
resident memory, which counts the pages of mapped files too.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

K = 8
CATEGORIES = {"region": 6, "plan": 4, "paperless": 2}  # by name, the number of levels
PIECE_ROWS = 100_000


def write_customers(path: Path, rows: int, numbers: int) -> None:
    """Write the table. The column `planted` has each customer's true segment."""
    import polars as pl

    random = np.random.default_rng(0)
    centres, names = random.uniform(2, 7, (K, numbers)), [f"amount_{number}" for number in range(numbers)]
    parts = path.with_suffix(".parts")
    parts.mkdir(exist_ok=True)
    for first in range(0, rows, PIECE_ROWS):
        kinds = random.integers(K, size=min(PIECE_ROWS, rows - first))
        amounts = random.lognormal(centres[kinds], 0.6).round(2)
        amounts[random.random(amounts.shape) < 0.01] = np.nan
        table = pl.DataFrame(amounts, names, nan_to_null=True).with_columns(planted=kinds)
        for name, count in CATEGORIES.items():
            codes = np.where(
                random.random(len(kinds)) < 0.3, random.integers(count, size=len(kinds)), kinds % count
            )
            table = table.with_columns(pl.Series(name, list("ABCDEF")).gather(codes))
        ids = pl.Series("customer_id", first + np.arange(len(kinds))).cast(pl.String).str.zfill(10)
        table.insert_column(0, ids).write_parquet(parts / f"{first:012}.parquet")
    whole = pl.scan_parquet(sorted(parts.iterdir()))
    (whole.sink_csv if path.suffix == ".csv" else whole.sink_parquet)(path)
    shutil.rmtree(parts)


def script(path: Path, target: Path) -> None:
    """Do the job as a practised user of pandas would."""
    import pandas as pd
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import scale

    is_csv = path.suffix == ".csv"
    types = {"customer_id": str} | dict.fromkeys(CATEGORIES, "category")
    table = pd.read_csv(path, dtype=types) if is_csv else pd.read_parquet(path)
    amounts, levels = table.filter(like="amount_"), pd.get_dummies(table[list(CATEGORIES)])
    values = np.hstack([scale(np.log1p(amounts.fillna(amounts.median()))), np.sqrt(2) * levels])
    model = KMeans(K, n_init=1, random_state=0).fit(values)
    table["cluster"], table["distance"] = model.labels_, model.transform(values).min(axis=1)
    pd.concat([amounts, levels], axis=1).groupby(model.labels_).mean().to_csv(
        target.with_name("profiles.csv")
    )
    (table.to_csv if is_csv else table.to_parquet)(target, index=False)


def measured(*words: object) -> tuple[float, float]:
    """Return the seconds of a command, and its peak memory in GB."""
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, words)), stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{words} failed")
    return time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def compare(path: Path, memory: str) -> None:
    """Print a Markdown table of the two contenders."""
    results = path.parent / "segments"
    shutil.rmtree(results, ignore_errors=True)
    tables = {name: results / f"{name}{path.suffix}" for name in ("tsclust", "script")}
    reading = f"input.path={path}", "input.categories=auto", "output.describe=planted"
    preparing = "preprocess.missing=median", "preprocess.transform=log1p", "preprocess.scale=standard"
    job = f"cluster.k={K}", "cluster.restarts=1", f"parallel.memory={memory}", f"output.dir={results}"
    command = sys.executable, "-m", "tsclust", *reading, *preparing, *job, f"output.table={tables['tsclust']}"
    found = {
        "tsclust": measured(*command),
        "script": measured(sys.executable, __file__, path.parent, "--script", path, tables["script"]),
    }
    import polars as pl
    from sklearn.metrics import adjusted_rand_score

    print("| Contender | Seconds | Peak GB | ARI |\n|---|---|---|---|")
    for name, (seconds, peak) in found.items():
        table = (pl.scan_csv if path.suffix == ".csv" else pl.scan_parquet)(tables[name])
        agreement = adjusted_rand_score(*table.select("planted", "cluster").collect())
        print(f"| {name} | {seconds:.2f} | {peak:.2f} | {agreement:.3f} |")
    print(f"\ntsclust is {found['script'][0] / found['tsclust'][0]:.1f} times as fast as the script.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=float, default=3e6)
    parser.add_argument("--numbers", type=int, default=40)
    parser.add_argument(
        "--format", choices=("csv", "parquet"), default="csv", help="pandas needs PyArrow for Parquet"
    )
    parser.add_argument("--memory", default="auto", help="the budget of tsclust")
    parser.add_argument(
        "--script", type=Path, nargs=2, metavar=("IN", "OUT"), help="run only the pandas script"
    )
    parser.add_argument("--write", action="store_true", help="only write the table")
    arguments = parser.parse_args()
    path = arguments.folder / f"customers-{arguments.rows:.0f}x{arguments.numbers}.{arguments.format}"
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if arguments.script:
        script(*arguments.script)
    elif arguments.write:
        write_customers(path, int(arguments.rows), arguments.numbers)
    else:
        if not path.exists():  # In this process, its memory would count in the peaks of the contenders.
            measured(sys.executable, *sys.argv, "--write")
        compare(path, arguments.memory)


if __name__ == "__main__":
    main()
