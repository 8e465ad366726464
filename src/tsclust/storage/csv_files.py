"""`labels.csv` and `centroids.csv`. Text that a spreadsheet would run as a formula gets a leading quote."""

import csv
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from tsclust.clustering.model import Clustering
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
    distances = pl.Series(piece.distances, nan_to_null=True)
    table = pl.DataFrame({"id": _inert(ids), "cluster": piece.labels, "distance": distances})
    table.write_csv(file, include_header=file.tell() == 0)


def write_centroids(path: Path, clustering: Clustering, description: Description) -> None:
    """In the input's units, as far as the preprocessing can be undone. An unknown value is left blank."""
    geometry, preprocessing = clustering.model.geometry, description.preprocessing
    centroids, counts = clustering.model.restored(preprocessing)[0], clustering.counts
    k, length, channels = len(centroids), geometry.length, geometry.channels
    names, channel_names = description.attributes.names, description.attributes.channel_names
    if not names or len(names) < length or preprocessing.length is not None:
        names = [str(step) for step in range(length)]
    if channels > 1:
        names = [f"{name}:{channel}" for name in names for channel in channel_names or range(channels)]
    header = _inert(pl.Series(["cluster", "size", *names[: length * channels]])).to_list()
    cells = pl.Series(centroids.ravel(), nan_to_null=True).cast(pl.String).fill_null("")
    rows = pl.DataFrame(
        {"cluster": np.arange(k), "size": counts, "centroid": cells.reshape((k, -1)).arr.join(",")}
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(header)
        file.write(rows.write_csv(include_header=False, quote_style="never"))
