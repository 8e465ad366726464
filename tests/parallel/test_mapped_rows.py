import os

import numpy as np
import pytest

from tsclust.parallel.mapped_rows import MappedRows

VALUES = np.arange(80_000.0).reshape(-1, 8)


@pytest.fixture
def path(tmp_path):
    VALUES.tofile(tmp_path / "rows.bin")
    return tmp_path / "rows.bin"


@pytest.mark.parametrize(
    "read",
    [
        lambda rows: list(rows.windows(0, len(VALUES))),
        lambda rows: rows[np.array([9998, 9999])],
        lambda rows: rows[np.array([0, 9999])],
    ],
)
def test_a_file_that_was_cut_is_named(path, read):
    rows = MappedRows(path.open("rb"), 0, VALUES.shape, VALUES.dtype, 4000)
    os.truncate(path, VALUES.nbytes - 8)
    with pytest.raises(OSError, match=r"rows\.bin was cut short"):
        read(rows)


def test_a_cut_within_the_last_page_of_a_window_in_use_is_noticed(path):
    rows = MappedRows(path.open("rb"), 0, VALUES.shape, VALUES.dtype, len(VALUES))
    with pytest.raises(OSError, match="cut short"):
        for _ in rows.windows(0, len(VALUES)):
            os.truncate(path, VALUES.nbytes - 8)
