import csv

import numpy as np

from tsclust.storage import csv_files
from tsclust.storage.result import Piece

NAMES = ["a", "", "=1+1", "-5", "-5\n", "-x", " @b", "\tc", 'say "d"', "e,f", "g\rh", "Zoë", "i j"]


def test_few_labels_are_written_as_many_are(tmp_path, monkeypatch):
    ids = np.array([name.encode() for name in NAMES] * 10 + [b"\xff"])
    distances = np.random.default_rng(0).random(len(ids)) * 10.0 ** np.arange(-65, 66)
    distances[:4] = np.nan, np.inf, 0, 3
    for few in (0, 1000):
        monkeypatch.setattr(csv_files, "FEW_LABELS", few)
        with (tmp_path / str(few)).open("wb") as file:
            csv_files.append_labels(file, Piece(ids, np.arange(len(ids)) - 1, distances, None))
    assert (tmp_path / "0").read_bytes() == (tmp_path / "1000").read_bytes()
    with (tmp_path / "0").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "cluster", "distance"]
    assert [row[0] for row in rows[:8]] == ["a", "", "'=1+1", "-5", "'-5\n", "'-x", "' @b", "'\tc"]
    np.testing.assert_array_equal([float(row[2] or "nan") for row in rows], distances)
