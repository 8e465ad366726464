"""Writes a pandas or Polars frame as Parquet, for the reader of tables. It needs no PyArrow."""

from pathlib import Path
from typing import Any

import polars as pl

from tsclust.errors import UserError, listing


def write_frame(frame: Any, path: Path) -> None:
    """Write a frame's columns, without its index."""
    if not isinstance(frame, pl.DataFrame):
        names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
        if len(set(names)) < len(names):
            repeated = {name for name in names if names.count(name) > 1}
            raise UserError(f"The frame has several columns named {listing(sorted(repeated))}. Rename them.")
        frame = pl.DataFrame([_column(name, frame.iloc[:, place]) for place, name in enumerate(names)])
    frame.write_parquet(path, compression="uncompressed", statistics=False)


def _column(name: str, column: Any) -> pl.Series:
    """Convert a pandas column. What is neither a number nor a date becomes text."""
    if column.dtype.name.startswith("period"):
        column = column.dt.to_timestamp()
    if zone := getattr(column.dtype, "tz", None):
        if not (key := getattr(zone, "key", None) or getattr(zone, "zone", None)):  # a fixed offset
            return pl.Series(name, column.dt.tz_localize(None).to_numpy("M8[us]"))
        instants = pl.Series(name, column.dt.tz_convert(None).to_numpy("M8[us]"))
        return instants.dt.replace_time_zone("UTC").dt.convert_time_zone(key)
    if column.dtype.kind in "Mm":
        return pl.Series(name, column.to_numpy(f"{column.dtype.kind}8[us]"))
    if column.dtype.kind in "biuf":
        has_gaps = column.dtype.kind != "f" and column.hasnans
        values = column.to_numpy(float, na_value=float("nan")) if has_gaps else column.to_numpy()
        return pl.Series(name, values, nan_to_null=True)
    codes, entries = column.factorize()
    texts = pl.Series(name, [*map(str, entries), None], pl.String)
    return texts.gather(codes % len(texts))
