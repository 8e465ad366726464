"""The seeded inputs of `reading.py`. Each writer takes a path and a number of rows."""

import gzip
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import h5py
import numpy as np
import polars as pl

DAYS = 1000
WIDTH = 300


def numbers(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).random(shape, np.float32).round(3)


def customers(count: int, width: int = WIDTH) -> Iterator[pl.DataFrame]:
    """A text id, and attributes of mixed scale with three decimals."""
    random, size = np.random.default_rng(0), 15_000_000 // width
    scales = 10.0 ** random.integers(0, 5, width)
    names = [f"attribute_{number}" for number in range(width)]
    for start in range(0, count, size):
        values = (random.random((min(size, count - start), width)) * scales).round(3)
        ids = pl.int_range(start, start + len(values), eager=True).cast(pl.String).str.zfill(10)
        yield pl.DataFrame(values, names, orient="row").insert_column(0, ("C" + ids).alias("customer_id"))


def readings(count: int, shuffled: bool = True) -> Iterator[pl.DataFrame]:
    """Daily readings of many meters."""
    random = np.random.default_rng(0)
    order = random.permutation(count) if shuffled else np.arange(count)
    for part in np.array_split(order, 1 + count // 2_000_000):
        meters, days = np.divmod(part, DAYS)
        yield pl.DataFrame(
            {
                "meter": "M" + pl.Series(meters).cast(pl.String).str.zfill(7),
                "date": np.datetime64("2020-01-01") + days,
                "kwh": (random.random(len(part)) * 100).round(3),
            }
        )


def hosts(count: int) -> Iterator[pl.DataFrame]:
    """A row a minute, and a column a host."""
    times = np.datetime64("2024-01-01", "ms") + np.arange(count) * 60_000
    frame = pl.DataFrame(numbers(count, 100), [f"host{number}" for number in range(100)], orient="row")
    yield frame.insert_column(0, pl.Series("time", times))


def table(path: Path, frames: Iterator[pl.DataFrame]) -> None:
    if path.suffix == ".parquet":
        pl.concat(frame.cast({pl.Float64: pl.Float32}) for frame in frames).write_parquet(path)
    elif path.suffix == ".xlsx":
        pl.concat(frames).write_excel(path)
    elif path.suffix == ".db":
        with closing(sqlite3.connect(path)) as database, database:
            for frame in frames:
                database.execute(f"CREATE TABLE IF NOT EXISTS customers ({', '.join(frame.columns)})")
                marks = ", ".join("?" * frame.width)
                database.executemany(f"INSERT INTO customers VALUES ({marks})", frame.iter_rows())
    else:
        with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
            for number, frame in enumerate(frames):
                file.write(frame.write_csv(include_header=not number).encode())


def files(folder: Path, count: int) -> None:
    folder.mkdir()
    days = np.datetime64("2020-01-01") + np.arange(365)
    for number, values in enumerate(numbers(count, 365)):
        pl.DataFrame({"date": days, "value": values}).write_csv(folder / f"meter{number}.csv")


def archive(path: Path, count: int) -> None:
    frame = pl.DataFrame(numbers(count, WIDTH), orient="row")
    classes = pl.Series("class", np.arange(count) % 3)
    if path.suffix == ".tsv":
        frame.insert_column(0, classes).write_csv(path, separator="\t", include_header=False)
    else:
        lines = zip(frame.write_csv(include_header=False).splitlines(), classes, strict=True)
        path.write_text("@classLabel true 0 1 2\n@data\n" + "".join(f"{a}:{b}\n" for a, b in lines))


def array(path: Path, count: int, transposed: bool = False, **options: object) -> None:
    values = numbers(count, WIDTH)
    if path.suffix == ".npy":
        np.save(path, np.asfortranarray(values) if transposed else values)
        return
    with h5py.File(path, "w") as file:
        samples = file.create_dataset("samples", data=values.T if transposed else values, **options)
        file["active"] = np.random.default_rng(1).random(count) < 0.5
        if path.suffix == ".mat":
            samples.attrs["MATLAB_class"] = np.bytes_("single")


def climate(path: Path, count: int) -> None:
    """Packed as int16, with a chunk for each time."""
    import netCDF4

    with netCDF4.Dataset(path, "w") as file:
        for name, size in {"time": WIDTH, "lat": count // 400, "lon": 400}.items():
            file.createDimension(name, None if name == "time" else size)
            file.createVariable(name, "f8", (name,))[:] = np.arange(size) / 4
        heat = file.createVariable("heat", "i2", ("time", "lat", "lon"), fill_value=-32767)
        heat.scale_factor, heat.add_offset = np.float32(0.001), np.float32(280)
        heat[:] = 280 + numbers(WIDTH, count // 400, 400)


@contextmanager
def postgres(count: int) -> Iterator[str]:
    """The URL of a server of its own, on loopback, with a table of customers."""
    import psycopg

    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *words: str) -> None:
            command = [programs / program, "-D", "data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

        run("initdb", "--no-sync", "-U", "analyst", "-A", "trust")
        run("pg_ctl", "-w", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''", "start")
        try:
            url, frame = f"postgresql://analyst@127.0.0.1:{port}/postgres", pl.concat(customers(count))
            with psycopg.connect(url) as connection:
                columns = ", ".join(f"{name} float8" for name in frame.columns[1:])
                connection.execute(f"CREATE TABLE customers (customer_id text, {columns})")
                with connection.cursor().copy("COPY customers FROM STDIN (FORMAT csv)") as copy:
                    copy.write(frame.write_csv(include_header=False))
            yield url
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")
