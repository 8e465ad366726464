"""`labels.csv` and `centroids.csv`. Text that a spreadsheet would run as a formula gets a leading quote."""

import csv
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.storage.result import Description, Piece

FORMULA = r"^[\t\r]|^\s*[=+\-@]"
NUMBER = r"^-[0-9]+(\.[0-9]+)?$"


def _inert(text: pl.Series) -> pl.Series:
    is_formula = text.str.contains(FORMULA) & ~text.str.contains(NUMBER)
    return ("'" + text).zip_with(is_formula, text) if is_formula.any() else text


def append_labels(file: BinaryIO, piece: Piece) -> None:
    try:
        ids = pl.Series(piece.ids).cast(pl.String)
    except pl.exceptions.PolarsError:  # an HDF5 file's ids may be in any encoding
        ids = pl.Series(np.strings.decode(piece.ids, "utf-8", "backslashreplace"))
    table = pl.DataFrame({"id": _inert(ids), "cluster": piece.labels, "distance": piece.distances})
    table.write_csv(file, include_header=file.tell() == 0)


def write_centroids(path: Path, centroids: Array, counts: Array, description: Description) -> None:
    """`centroids` is (k, length, channels)."""
    k, length, channels = centroids.shape
    names = description.attribute_names
    if not names or len(names) != length:
        names = [str(step) for step in range(length)]
    if channels > 1:
        names = [
            f"{name}:{channel}" for name in names for channel in description.channel_names or range(channels)
        ]
    header = _inert(pl.Series(["cluster", "size", *names])).to_list()
    cells = pl.Series(centroids.ravel()).cast(pl.String).reshape((k, -1)).arr.join(",")
    rows = pl.DataFrame({"cluster": np.arange(k), "size": counts, "centroid": cells})
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(header)
        file.write(rows.write_csv(include_header=False, quote_style="never"))
