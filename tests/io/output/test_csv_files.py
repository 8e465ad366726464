import csv

import numpy as np

from tsclust.io.output import csv_files

NAMES = ["a", "", "=1+1", "-5", "-5\n", "-x", " @b", "\tc", 'say "d"', "e,f", "g\rh", "Zoë", "i j"]


def test_labels_read_back_as_text_and_exact_numbers(tmp_path):
    ids = np.array([name.encode() for name in NAMES] * 10 + [b"\xff"])
    labels = np.arange(len(ids), dtype=np.int32) - 1
    distances = np.random.default_rng(0).random(len(ids)) * 10.0 ** np.arange(-65, 66)
    distances[:4] = np.nan, np.inf, 0, 3
    with (tmp_path / "labels.csv").open("wb") as file:
        columns = {"ids": ids, "labels": labels, "distances": distances}
        file.write(csv_files.labels_header(columns))
        for part in (slice(1), slice(1, 1), slice(1, None)):
            file.write(csv_files.lines_of({name: column[part] for name, column in columns.items()}))
    with (tmp_path / "labels.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "cluster", "distance"]
    guarded = ["a", "", "'=1+1", "-5", "'-5\n", "'-x", "' @b", "'\tc", *NAMES[8:]]
    assert [row[0] for row in rows] == guarded * 10 + ["\\xff"]
    assert [int(row[1]) for row in rows] == labels.tolist()
    np.testing.assert_array_equal([float(row[2] or "nan") for row in rows], distances)


def test_only_formulas_are_escaped_and_no_two_ids_become_one():
    unchanged = ["+49170123450", "+49 170 123450", "-1.5e3", "-", "'quoted", "'+49", "a=b"]
    escaped = ["=1", "'=1", "''=1", "+1+1", "-A1", "'@x", "+cmd|' /C calc'!A0"]
    ids = np.array([name.encode() for name in unchanged + escaped])
    written = csv_files.lines_of({"ids": ids}).tobytes().decode().splitlines()
    assert written == unchanged + [f"'{name}" for name in escaped]
