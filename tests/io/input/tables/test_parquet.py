import datetime

import numpy as np
import polars as pl
import pytest

from tsclust.errors import UserError
from tsclust.io.input.tables import parquet

from inputs import NAN, opened


def test_a_wide_table_keeps_its_precision_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 100)
    values = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
    frame = pl.DataFrame(values, ["a", "b", "^c.*$"]).with_columns(
        id=pl.int_range(300) + 2**60, tags=pl.lit([1])
    )
    frame.write_parquet(tmp_path / "a [1].parquet", row_group_size=70)
    table = opened(tmp_path / "a [1].parquet")
    table.holds({str(2**60 + row): values[row] for row in range(300)})
    assert table.values.dtype == np.float32


def test_typed_columns_of_a_long_table(tmp_path):
    times = [datetime.datetime(2024, 1, 1, hour, tzinfo=datetime.UTC) for hour in (3, 0, 1, 0)]
    frame = pl.DataFrame({"meter": list("aaab"), "at": times, "kwh": [1.5, 2, None, 4]})
    frame.cast({"meter": pl.Categorical, "kwh": pl.Decimal(9, 2)}).write_parquet(tmp_path / "a.parquet")
    opened(tmp_path / "a.parquet").holds({"a": [2, NAN, NAN, 1.5], "b": [4, NAN, NAN, NAN]})


def test_a_file_that_is_cut_short(tmp_path):
    path = tmp_path / "a.parquet"
    pl.DataFrame({"a": range(100)}).write_parquet(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match="cannot be read as Parquet"):
        opened(path)
