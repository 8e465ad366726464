"""Times each reader and writer beside its library alone and beside pandas, and prints a Markdown table.

    python benchmarks/reading.py FOLDER [CASE ...] [--scale 0.1] [--repeats 3]

The inputs are written to FOLDER once. Each contender runs in a process of its own, and is timed after its
imports; pandas runs once, and the others' figure is a median. A table is converted to a sample file, which
is flushed to disk, while its peers only fill memory: with an array or, for a long CSV table in Polars, with
its three columns. An array is read into memory. The cases named `huge-` run only when named.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

IMPORTS = {
    "pl": "import polars as pl",
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "h5py": "import h5py",
    "netCDF4": "import netCDF4",
    "sqlite3": "import sqlite3",
    "psycopg": "import psycopg",
    "calamine": "import python_calamine as calamine",
}


class Case(NamedTuple):
    """`make`, `library` and `pandas` are Python, which sees `path`, `rows` and `reading_inputs` as `made`."""

    words: str
    rows: int
    file: str
    make: str
    library: str
    pandas: str = ""
    settings: dict[str, Any] | None = None


def table(words: str, rows: int, file: str, frames: str, library: str, pandas: str) -> Case:
    return Case(words, rows, file, f"made.table(path, made.{frames})", library, pandas)


def wide(words: str, rows: int, width: int, file: str = "csv") -> Case:
    peers = "pl.read_csv(path)[:, 1:].to_numpy(order='c')", "pd.read_csv(path, index_col=0).to_numpy()"
    return table(f"{words}, {{}} x {width:,}", rows, f"{width}.{file}", f"customers(rows, {width})", *peers)


def long(order: str, rows: int) -> Case:
    peers = "pl.read_csv(path, try_parse_dates=True)", f"pd.read_csv(path, parse_dates=['date']){PIVOT}"
    frames = f"readings(rows, {order == 'shuffled'})"
    return table(f"CSV, {{}} {order} readings", rows, f"{order}.csv", frames, *peers)


def array(words: str, file: str, options: str, library: str, **settings: Any) -> Case:
    make = f"made.array(path, rows, {options})"
    return Case(f"{words}, {{}} x 300", 100_000, file, make, library, "", settings)


def written(words: str, rows: int, file: str, library: str, pandas: str = "") -> Case:
    return Case(f"Writing {words}", rows, file, "", library, pandas)


PIVOT = ".pivot(index='meter', columns='date', values='kwh').to_numpy()"
QUERY = "'SELECT * FROM customers'"
SAMPLES = "h5py.File(path)['samples'][:]"
GZIP = "compression='gzip', compression_opts=1, chunks="
LABELS = "DataFrame({'id': names, 'cluster': labels, 'distance': distances})"
CASES = {
    "tiny-csv": wide("CSV", 45, 28),
    "wide-csv": wide("CSV", 60_000, 300),
    "narrow-csv": wide("CSV", 2_000_000, 2),
    "widest-csv": wide("CSV", 500, 20_000),
    "gzip-csv": wide("Gzipped CSV", 30_000, 300, "csv.gz"),
    "sorted-csv": long("sorted", 4_000_000),
    "shuffled-csv": long("shuffled", 4_000_000),
    "columns-csv": table(
        "CSV, {} times x 100 series", 100_000, "hosts.csv", "hosts(rows)",
        "pl.read_csv(path, try_parse_dates=True)[:, 1:].to_numpy()",
        "pd.read_csv(path, index_col=0, parse_dates=True).to_numpy()",
    ),
    "glob": Case(
        "{} CSV files of 365 days", 1000, "files", "made.files(path, rows)",
        "[pl.read_csv(file, try_parse_dates=True) for file in path.iterdir()]",
        "pd.concat([pd.read_csv(file, index_col=0, parse_dates=True) for file in path.iterdir()], axis=1)",
    ),
    "ucr-tsv": Case(
        "UCR `.tsv`, {} x 300", 30_000, "set_TRAIN.tsv", "made.archive(path, rows)",
        "pl.read_csv(path, separator='\\t', has_header=False)[:, 1:].to_numpy(order='c')",
        "pd.read_csv(path, sep='\\t', header=None, index_col=0).to_numpy()",
    ),
    "ucr-ts": Case(
        "UCR `.ts`, {} x 300", 30_000, "set.ts", "made.archive(path, rows)",
        "np.loadtxt((line.replace(':', ',') for line in path.open()), delimiter=',', skiprows=2)",
    ),
    "excel": table(
        "Excel, {} x 50", 10_000, "50.xlsx", "customers(rows, 50)",
        "calamine.CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()",
        "pd.read_excel(path, index_col=0, engine='calamine').to_numpy()",
    ),
    "parquet": table(
        "Parquet, {} x 300", 200_000, "300.parquet", "customers(rows)",
        "pl.read_parquet(path)[:, 1:].to_numpy(order='c')", "",
    ),
    "widest-parquet": table(
        "Parquet, {} x 20,000", 1000, "20000.parquet", "customers(rows, 20_000)",
        "pl.read_parquet(path)[:, 1:].to_numpy(order='c')", "",
    ),
    "long-parquet": table(
        "Parquet, {} shuffled readings", 4_000_000, "long.parquet", "readings(rows)",
        "pl.read_parquet(path).pivot('date', index='meter')[:, 1:].to_numpy(order='c')", "",
    ),
    "sqlite": table(
        "SQLite, {} x 300", 20_000, "300.db", "customers(rows)",
        f"sqlite3.connect(path).execute({QUERY}).fetchall()",
        f"pd.read_sql({QUERY}, sqlite3.connect(path), index_col='customer_id').to_numpy()",
    ),
    "postgresql": Case(
        "PostgreSQL, {} x 300", 10_000, "", "", f"psycopg.connect(path).execute({QUERY}).fetchall()",
        f"pd.read_sql({QUERY}, path, index_col='customer_id').to_numpy()",
    ),
    "hdf5": array("HDF5", "plain.h5", "", SAMPLES),
    "hdf5-rows": array(
        "HDF5, half the rows", "plain.h5", "", f"{SAMPLES}[h5py.File(path)['active'][:]]", rows="active"
    ),
    "hdf5-attributes": array(
        "HDF5, a third of the attributes", "plain.h5", "", f"{SAMPLES}[:, ::3].copy()",
        attributes=list(range(0, 300, 3)),
    ),
    "hdf5-transposed": array(
        "HDF5, time first", "transposed.h5", "True", f"{SAMPLES}.T.copy()", axes=["time", "sample"]
    ),
    "hdf5-gzip": array("HDF5, gzip", "gzip.h5", f"{GZIP}(1000, 70), shuffle=True", SAMPLES),
    "hdf5-gzip-columns": array(
        "HDF5, gzip, time first, a chunk a time", "columns.h5", f"True, {GZIP}(1, rows)",
        f"{SAMPLES}.T.copy()", axes=["time", "sample"],
    ),
    "hdf5-lzf": array("HDF5, lzf, small chunks", "lzf.h5", "compression='lzf', chunks=(37, 41)", SAMPLES),
    "npy": array("`.npy`", "plain.npy", "", "np.load(path)"),
    "npy-fortran": array("`.npy` in Fortran order", "fortran.npy", "True", "np.load(path).copy('C')"),
    "matlab": array("MATLAB 7.3, gzip", "array.mat", f"True, {GZIP}(300, 54)", f"{SAMPLES}.T.copy()"),
    "netcdf": Case(
        "netCDF, packed, 300 times x {} points", 100_000, "climate.nc", "made.climate(path, rows)",
        "netCDF4.Dataset(path)['heat'][:].filled(np.nan).reshape(300, -1).T.copy()", "",
        {"axes": ["time", "sample", "sample"]},
    ),
    "labels": written(
        "`labels.csv`, {} rows", 2_000_000, "labels.csv",
        f"pl.{LABELS}.write_csv(path)", f"pd.{LABELS}.to_csv(path)",
    ),
    "centroids": written(
        "`centroids.csv`, {} x 2,000", 1000, "centroids.csv",
        "pl.DataFrame(centroids).write_csv(path)", "pd.DataFrame(centroids).to_csv(path)",
    ),
    "result": written(
        "`result.h5`, {} rows with `all_distances` to 50", 500_000, "result.h5",
        "h5py.File(path, 'w').update(ids=ids, labels=labels, distances=distances, all_distances=matrix)",
    ),
    "huge-wide-csv": wide("CSV of 2 GB", 930_000, 300)._replace(library="pl.read_csv(path)", pandas=""),
    "huge-long-csv": long("shuffled", 50_000_000)._replace(pandas=""),
}  # fmt: skip


def own_reader(case: Case, path: Path | str, folder: Path) -> Callable[[], object]:
    from tsclust.io.input.formats import locate
    from tsclust.io.input.opening import write_converted
    from tsclust.io.input.source import Source
    from tsclust.parallel.group import Group
    from tsclust.parallel.threads import ThreadPool, usable_cores
    from tsclust.settings import InputSettings

    settings = InputSettings(path=f"{path}{'/*' * (case.file == 'files')}", **case.settings or {})
    if case.settings is not None:
        pool = ThreadPool(len(usable_cores()))
        return lambda: (source := Source(settings)).read(
            range(source.sample_count), range(source.length), pool
        )
    from tsclust.io.input.tables import conversion, database, excel  # noqa: F401

    return lambda: write_converted(settings, locate(settings), folder / "out.h5", Group())


def own_writer(path: Path, given: dict[str, Any]) -> Callable[[], object]:
    import numpy as np
    import polars  # noqa: F401

    from tsclust.io.output import csv_files, row_files
    from tsclust.parallel.group import Group

    columns, rows = {name: given[name] for name in ("ids", "labels", "distances")}, given["rows"]

    def spell(run: slice) -> np.ndarray:
        return csv_files.lines_of({name: column[run] for name, column in columns.items()})

    def write() -> None:
        if path.name.endswith("centroids.csv"):
            names = [str(step) for step in range(2000)]
            csv_files.write_centroid_table(path, names, np.arange(rows), given["centroids"])
        elif path.name.endswith("labels.csv"):
            row_files.write_text(path, csv_files.labels_header(columns), rows, spell, Group())
        else:
            path.touch()
            with row_files.shared_file(path, Group()) as file:
                offsets = {name: 32 * rows * place for place, name in enumerate(columns)}
                row_files.write_columns(file, offsets, columns, 0)
                row_files.write_tables(file, 96 * rows, [(np.arange(rows), given["matrix"])], range(rows), 50)

    return write


def results(file: str, rows: int) -> dict[str, Any]:
    import numpy as np

    random, names = np.random.default_rng(0), [f"C{row:010}" for row in range(rows)]
    return {
        "names": names,
        "ids": np.array(names, "S"),
        "labels": random.integers(0, 50, rows, np.int32),
        "distances": random.random(rows),
        "centroids": random.random((rows * (file == "centroids.csv"), 2000)),
        "matrix": random.random((rows * (file == "result.h5"), 50)),
    }


def contend(name: str, role: str, place: str, rows: int, repeats: int, folder: str) -> None:
    """Print the seconds and the peak GB of one contender."""
    case, path = CASES[name], place if "://" in place else Path(place)
    is_writer = case.words.startswith("Writing")
    given = {"path": path, "rows": rows} | (results(case.file, rows) if is_writer else {})
    if role == "own":
        work = own_writer(Path(path), given) if is_writer else own_reader(case, path, Path(folder))
    else:
        code = getattr(case, role)
        lines = [line for word, line in IMPORTS.items() if re.search(rf"\b{word}\.", code)]
        exec("\n".join(lines + ["import reading_inputs as made"] * (role == "make")), given)
        work = lambda: exec(code, given)  # noqa: E731
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
        (Path(path) if is_writer else Path(folder, "out.h5")).unlink(missing_ok=True)
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(statistics.median(seconds), int(peak) * 1024 / 1e9)


def measure(*arguments: object) -> list[float]:
    command = [sys.executable, __file__, "--contend", json.dumps(arguments, default=str)]
    return list(map(float, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()))


def compare(name: str, folder: Path, scale: float, repeats: int) -> str:
    import reading_inputs

    case = CASES[name]
    rows = max(int(case.rows * scale), 3)
    path = folder / f"{rows}-{case.file}"
    if case.make and not path.exists():
        measure(name, "make", path, rows, 1, folder)
    if not repeats:
        return ""
    with nullcontext(path) if case.file else reading_inputs.postgres(rows) as place:
        library, _ = measure(name, "library", place, rows, repeats, folder)
        pandas = f"{measure(name, 'pandas', place, rows, 1, folder)[0]:.3f}" if case.pandas else ""
        own, peak = measure(name, "own", place, rows, repeats, folder)
    peer = re.findall("|".join(rf"\b{word}(?=\.)" for word in IMPORTS), case.library)[0]
    peer = {"pl": "Polars", "np": "NumPy"}.get(peer, peer)
    words = case.words.format(f"{rows:,}")
    return f"| {words} | {peer} {library:.3f} | {pandas} | {own:.3f} | {own / library:.2f} | {peak:.2f} |\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the rows")
    parser.add_argument("--repeats", type=int, default=3, help="0 only writes the inputs")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print(
        "| Input | Library, s | pandas, s | tsclust, s | tsclust / library | Peak GB |" + "\n|" + "---|" * 6
    )
    for name in arguments.cases or [name for name in CASES if not name.startswith("huge-")]:
        if name != "postgresql" or any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
            print(compare(name, arguments.folder, arguments.scale, arguments.repeats), end="", flush=True)


if __name__ == "__main__":
    contend(*json.loads(sys.argv[2])) if sys.argv[1:2] == ["--contend"] else main()
