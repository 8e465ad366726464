"""Several ranks convert a table into the file, or to the error, that one rank does."""

import argparse
import datetime
import gzip

import h5py
import numpy as np
import polars as pl
import pytest

from tsclust.commands import convert
from tsclust.errors import UserError
from tsclust.io.input import divided_sample_file, opening
from tsclust.io.input.tables import (
    conversion,
    decoding,
    division,
    parquet,
    placing,
    spill_buffer,
    time_extent,
)
from tsclust.parallel.group import Group

from jobs import world, write_samples

pytestmark = pytest.mark.mpi


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for module, name, value in [
        (opening, "LEAST_DIVIDED_BYTES", 0),
        (decoding, "FIRST_BLOCK", 900),
        (decoding, "BLOCK", 600),
        (division, "RUN_BYTES", 1000),
        (division, "OPENING_BYTES", 100),
        (parquet, "BATCH_CELLS", 200),
        (placing, "WINDOW_VALUES", 100),
        (spill_buffer, "HELD_BYTES", 1000),
        (time_extent, "STUDIED_READINGS", 40),
    ]:
        monkeypatch.setattr(module, name, value)


def outcome(group, target, words):
    """Return the message of the error, or all that the sample file holds."""
    try:
        convert.main(argparse.Namespace(out=str(target), settings=words, overwrite=False), group)
    except UserError as error:
        return str(error)
    with h5py.File(target, locking=False) as file:
        datasets = {name: (data.dtype, data.shape, data[:].tobytes()) for name, data in file.items()}
        return datasets | dict(file.attrs)


def compare(tmp_path, write):
    """Convert what `write(folder)` saves on one rank and on all, and return the common outcome."""
    ranks = world()
    folder = ranks.broadcast_object(tmp_path)
    words = ranks.on_root(lambda: write(folder))
    expected = ranks.on_root(lambda: outcome(Group(), folder / "one.h5", words))
    assert outcome(ranks, folder / "all.h5", words) == expected
    return expected


def wide_rows(random, happens):
    values = random.integers(1, 500, (130, 5)) / 4
    rows = [[f"site {row}", *map(str, own)] for row, own in enumerate(values)]
    words = []
    if happens(0.25):
        rows.append([random.choice(["Total", "all"]), *map(str, values.sum(axis=0))])
    elif happens(0.15):
        rows.insert(random.integers(130), ["Total", *map(str, values.sum(axis=0))])
    for _ in range(2 * happens(0.15)):
        rows[random.integers(130)][0] = rows[random.integers(130)][0]
    if happens(0.15):
        for row in rows[: random.choice([100, 200])]:
            row[-1] = ""
    if happens(0.3):
        words.append(random.choice(["input.id=[]", "input.rows=20:90", "input.weight=wk1", "input.step=2"]))
    return ["name", *(f"wk{step}" for step in range(1, 6))], rows, [*words, "input.duplicates=mean"]


def times_of(random, count):
    dates = [datetime.date(2024, 1, 1) + datetime.timedelta(day) for day in range(count)]
    spellings = [
        [str(3 * day) for day in range(count)],
        [f"{date}" for date in dates],
        [f"{date:%d/%m/%Y}" for date in dates],
        [f"{2001 + month // 12}-{month % 12 + 1:02}-15" for month in range(count)],
        [f"2024-01-{hour // 24 + 1:02}T{hour % 24:02}:00:00+01:00" for hour in range(count)],
    ]
    return spellings[random.integers(len(spellings))]


def long_rows(random, happens):
    ids = [f"P{number}" for number in range(random.choice([2, 13]))] + ["p1", "é"] * happens(0.3)
    times = times_of(random, 200 // len(ids))
    rows = [[name, time, str(random.normal()), str(len(name))] for name in ids for time in times]
    rows = [row for row in rows if not happens(0.1)]
    for _ in range(6 * happens(0.5)):
        name, time, _, weight = rows[random.integers(3)]
        rows.insert(random.integers(len(rows)), [name, time, str(random.normal()), weight])
    if happens(0.6):
        rows = list(random.permutation(np.array(rows, object)).tolist())
    words = ["input.layout=long", "input.id=name", "input.time=when", "input.values=[level,size]"]
    if happens(0.4):
        words[-1:] = ["input.values=level", "input.weight=size"]
        rows[-1][-1] = "7" if happens(0.2) else rows[-1][-1]
    words.append(f"input.duplicates={random.choice(['error', 'mean', 'sum', 'first', 'last'])}")
    if happens(0.4):
        words.append(random.choice(["input.align=first", "input.rows=1:", "input.attributes=2:6"]))
    return ["name", "when", "level", "size"], rows, words


def timed_rows(random, happens):
    rows = [[time, *map(str, random.normal(size=3).round(3))] for time in times_of(random, 140)]
    return (
        ["when", "north", "south", "east"],
        rows,
        ["input.time=when"] + ["input.layout=columns"] * happens(0.5),
    )


def spoil(rows, random, happens):
    """Change some cells as real files have them, and return the settings that go with that."""
    for cell, chance in (("lost", 0.2), ("-9999", 0.1), ("NA", 0.3)):
        for _ in range(2 * happens(chance)):
            rows[random.integers(len(rows))][2] = cell
    if rows[0][0].startswith("site"):
        for cell, chance in (('"two\nlines, ""{}"""', 0.3), ("Müller Straße {}", 0.3), ('5" disk {}', 0.1)):
            for row in random.integers(50, len(rows) - 1, random.choice([1, 40]) * happens(chance)):
                rows[row][0] = cell.format(row)
    return ["input.text_cells=gap"] * happens(0.5)


def save_text(path, header, rows, random, happens):
    lines = [",".join(row) for row in [header, *rows]]
    for _ in range(5 * happens(0.3)):
        lines.insert(random.integers(2, len(lines) + 1), random.choice(["", "," * (len(header) - 1)]))
    lines = ["Readings of 2024", ""] * happens(0.2) + lines + ["", "Source: made up"] * happens(0.3)
    text = random.choice(["\n", "\r\n"]).join(lines) + "\n" * happens(0.8)
    content = text.encode(random.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"], p=[0.5, 0.1, 0.3, 0.1]))
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def save_parquet(path, header, rows, random, happens):
    frame = pl.DataFrame(rows, header, orient="row")
    if happens(0.7):
        frame = frame.with_columns(pl.col(header[2:]).cast(pl.Float64, strict=False))
    frame.write_parquet(path, row_group_size=random.choice([17, 1000]))


@pytest.mark.parametrize("seed", range(26, 36))
@pytest.mark.parametrize("make", [wide_rows, long_rows, timed_rows])
def test_awkward_tables_are_converted_as_on_one_rank(tmp_path, make, seed):
    random = np.random.default_rng([seed, len(make.__name__), ord(make.__name__[0])])

    def happens(chance):
        return bool(random.random() < chance)

    def write(folder):
        header, rows, words = make(random, happens)
        words += spoil(rows, random, happens)
        suffix = random.choice([".csv", ".csv.gz", ".parquet"], p=[0.7, 0.05, 0.25])
        save = save_parquet if suffix == ".parquet" else save_text
        files = random.choice([1, 2, 9], p=[0.6, 0.2, 0.2])
        for number in range(files):
            own = rows[len(rows) * number // files : len(rows) * (number + 1) // files]
            save(folder / f"part{number}{suffix}", header, own, random, happens)
        if make is timed_rows and files > 1 and "input.layout=columns" not in words:
            words += ["input.layout=files", "input.values=south"]
        return [f"input.path={folder}/part*", *map(str, words)]

    compare(tmp_path, write)


@pytest.mark.parametrize("is_spoiled", [False, True])
def test_each_rank_reads_its_rows_and_a_bad_cell_is_named_by_its_row(tmp_path, monkeypatch, is_spoiled):
    values = np.random.default_rng(0).normal(size=(400, 20)).round(2)
    rows = [[f'"row\r\n{row}"', *map(str, own)] for row, own in enumerate(values)]
    rows[300][5] = rows[380][1] = "5 kg" if is_spoiled else "NA"
    values[300, 4] = values[380, 0] = np.nan
    shares = []
    finish = divided_sample_file.DividedWriter.finish
    monkeypatch.setattr(
        conversion.DividedWriter, "finish", lambda own: (shares.append(own.count), finish(own))
    )

    def write(folder):
        header = ["name", *(f"wk{step}" for step in range(20))]
        (folder / "a.csv").write_bytes("\r\n".join(map(",".join, [header, *rows])).encode())
        return [f"input.path={folder}/a.csv"]

    found = compare(tmp_path, write)
    if is_spoiled:
        assert "a.csv, row 302, column wk4: '5 kg' is not a number" in found
    else:
        np.testing.assert_array_equal(np.frombuffer(found["samples"][2]).reshape(values.shape), values)
        assert shares[-1] == pytest.approx(400 / world().size, abs=15)


def test_the_ranks_copy_an_array(tmp_path):
    values = np.random.default_rng(0).normal(size=(900, 12))

    def write(folder):
        write_samples(folder / "a.h5", values, ids=[b"s%d" % row for row in range(900)])
        return [f"input.path={folder}/a.h5", "input.rows=5:", "input.attributes=1:"]

    assert compare(tmp_path, write)["samples"][2] == values[5:, 1:].tobytes()
