import csv

import numpy as np

from tsclust.io.output import csv_files
from tsclust.io.output.result import Piece

NAMES = ["a", "", "=1+1", "-5", "-5\n", "-x", " @b", "\tc", 'say "d"', "e,f", "g\rh", "Zoë", "i j"]


def test_labels_read_back_as_text_and_exact_numbers(tmp_path):
    ids = np.array([name.encode() for name in NAMES] * 10 + [b"\xff"])
    labels = np.arange(len(ids), dtype=np.int32) - 1
    distances = np.random.default_rng(0).random(len(ids)) * 10.0 ** np.arange(-65, 66)
    distances[:4] = np.nan, np.inf, 0, 3
    with (tmp_path / "labels.csv").open("wb") as file:
        for part in (slice(1), slice(1, 1), slice(1, None)):
            csv_files.append_labels(file, Piece(ids[part], labels[part], distances[part], None))
    with (tmp_path / "labels.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "cluster", "distance"]
    guarded = ["a", "", "'=1+1", "-5", "'-5\n", "'-x", "' @b", "'\tc", *NAMES[8:]]
    assert [row[0] for row in rows] == guarded * 10 + ["\\xff"]
    assert [int(row[1]) for row in rows] == labels.tolist()
    np.testing.assert_array_equal([float(row[2] or "nan") for row in rows], distances)
