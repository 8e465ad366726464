"""Times `tsclust convert` on large tables against the reading library alone, and notes its peak memory.

    python benchmarks/reading.py FOLDER [CASE ...] [--scale 0.1] [--repeats 3]

The tables are written to FOLDER once (about 15 GB for all). Each figure is the median of whole processes.
"""

import argparse
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

ATTRIBUTES = 300
DAYS = 1000
# The file, its rows, and what the library alone does with it.
CASES = {
    "wide-csv": ("wide.csv", 930_000, "pl.read_csv(path)"),
    "long-csv": ("long.csv", 50_000_000, "pl.read_csv(path, try_parse_dates=True)"),
    "customers-parquet": ("customers.parquet", 3_000_000, "pl.read_parquet(path)"),
    "customers-csv": ("customers.csv", 3_000_000, "pl.read_csv(path)"),
    "customers-sqlite": ("customers.db", 300_000, "sum(1 for _ in sqlite3.connect(path).execute(QUERY))"),
}


def customers(count: int) -> Iterator[pl.DataFrame]:
    """Attributes of mixed scale, with three decimals."""
    random = np.random.default_rng(0)
    scales = 10.0 ** random.integers(0, 5, ATTRIBUTES)
    names = [f"attribute_{number}" for number in range(ATTRIBUTES)]
    for start in range(0, count, 50_000):
        values = (random.random((min(50_000, count - start), ATTRIBUTES)) * scales).round(3)
        ids = pl.int_range(start, start + len(values), eager=True).cast(pl.String).str.zfill(10)
        yield pl.DataFrame(values, names).insert_column(0, ids.alias("customer_id"))


def readings(count: int) -> Iterator[pl.DataFrame]:
    """Daily readings of many meters, in shuffled order."""
    random = np.random.default_rng(0)
    for part in np.array_split(random.permutation(count), 1 + count // 2_000_000):
        meters, days = np.divmod(part, DAYS)
        yield pl.DataFrame(
            {
                "meter": "M" + pl.Series(meters).cast(pl.String).str.zfill(7),
                "date": np.datetime64("2020-01-01") + days,
                "kwh": (random.random(len(part)) * 100).round(3),
            }
        )


def write(path: Path, frames: Iterator[pl.DataFrame]) -> None:
    if path.suffix == ".parquet":
        pl.concat(frame.cast({pl.Float64: pl.Float32}) for frame in frames).write_parquet(path)
    elif path.suffix == ".csv":
        with path.open("wb") as file:
            for frame in frames:
                frame.write_csv(file, include_header=not file.tell())
    else:
        with closing(sqlite3.connect(path)) as database, database:
            for frame in frames:
                database.execute(f"CREATE TABLE IF NOT EXISTS customers ({', '.join(frame.columns)})")
                database.executemany(
                    f"INSERT INTO customers VALUES ({', '.join('?' * frame.width)})", frame.iter_rows()
                )


def measure(*words: str) -> tuple[float, float]:
    """Seconds and peak GB of one Python process."""
    os.sync()
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(words)} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; by default all")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the rows")
    parser.add_argument("--repeats", type=int, default=3, help="0 only writes the tables")
    parser.add_argument("--write", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for case in arguments.cases or CASES:
        name, rows, alone = CASES[case]
        rows = int(rows * arguments.scale)
        path, out = arguments.folder / f"{rows}-{name}", arguments.folder / "out.h5"
        if arguments.write:
            write(path, readings(rows) if case == "long-csv" else customers(rows))
            continue
        if not path.exists():  # in a process of its own, since children inherit this one's peak memory
            measure(__file__, str(arguments.folder), case, f"--scale={arguments.scale}", "--write")
        script = (
            f"import sqlite3, polars as pl; path, QUERY = {str(path)!r}, 'SELECT * FROM customers'; {alone}"
        )
        runs = []
        for _ in range(arguments.repeats):
            runs.append(
                (*measure("-c", script), *measure("-m", "tsclust", "convert", str(out), f"input.path={path}"))
            )
            out.unlink()
        if runs:
            library, library_peak, own, own_peak = map(statistics.median, zip(*runs, strict=True))
            print(
                f"{case}: {rows:,} rows, {path.stat().st_size / 1e9:.2f} GB. Library alone {library:.1f} s, "
                f"{library_peak:.2f} GB; convert {own:.1f} s, {own_peak:.2f} GB; ratio {own / library:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
