"""`labels.csv` and `centroids.csv`. Text that a spreadsheet would run as a formula gets a leading quote."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pydantic_core

from tsclust.arrays import Array
from tsclust.clustering.model import Clustering
from tsclust.storage.result import Description, Piece

FORMULA = r"^[\t\r]|^\s*[=+\-@]"
NUMBER = r"^-[0-9]+(\.[0-9]+)?$"
FEW_LABELS = 2**15  # Python writes them sooner than Polars is imported


def append_labels(file: BinaryIO, piece: Piece) -> None:
    if not file.tell():
        file.write(b"id,cluster,distance\n")
    if len(piece.ids) <= FEW_LABELS:
        rows = zip(
            _decoded(piece.ids), piece.labels.tolist(), _numbers(piece.distances).split(b","), strict=True
        )
        file.writelines(b"%b,%d,%b\n" % (_cell(name), label, distance) for name, label, distance in rows)
        return
    import polars as pl

    try:
        ids = pl.Series(piece.ids).cast(pl.String)
    except pl.exceptions.PolarsError:
        ids = pl.Series(_decoded(piece.ids))
    if (is_formula := ids.str.contains(FORMULA)).any():
        ids = ("'" + ids).zip_with(is_formula & ~ids.str.contains(NUMBER), ids)
    distances = pl.Series(piece.distances, nan_to_null=True)
    table = pl.DataFrame({"id": ids, "cluster": piece.labels, "distance": distances})
    table.write_csv(file, include_header=False)


def write_centroids(path: Path, clustering: Clustering, description: Description) -> None:
    """In the input's units, as far as the preprocessing can be undone. An unknown value is left blank."""
    geometry, preprocessing = clustering.model.geometry, description.preprocessing
    length, channels = geometry.length, geometry.channels
    names, channel_names = description.attributes.names, description.attributes.channel_names
    if not names or len(names) < length or preprocessing.length is not None:
        names = [str(step) for step in range(length)]
    if channels > 1:
        names = [f"{name}:{channel}" for name in names for channel in channel_names or range(channels)]
    centroids = clustering.model.restored(preprocessing)[0]
    write_centroid_table(path, names[: length * channels], clustering.counts, centroids)


def write_centroid_table(path: Path, names: Sequence[str], counts: Array, centroids: Array) -> None:
    with path.open("wb") as file:
        file.write(b",".join(map(_cell, ["cluster", "size", *names])) + b"\n")
        for cluster, (count, centroid) in enumerate(zip(counts, centroids, strict=True)):
            file.write(b"%d,%d,%b\n" % (cluster, count, _numbers(centroid.ravel())))


def _decoded(ids: Array) -> list[str]:
    """An HDF5 file's ids may be in any encoding."""
    return [name.decode(errors="backslashreplace") for name in ids.tolist()]


def _cell(text: str) -> bytes:
    if not text.isalnum():
        if re.match(FORMULA, text) and not re.fullmatch(NUMBER, text):
            text = "'" + text
        if not text or re.search(r'[,"\r\n]', text):
            text = '"' + text.replace('"', '""') + '"'
    return text.encode()


def _numbers(values: Array) -> bytes:
    """With commas between them. JSON spells them as Polars does, and ten times as fast as `repr`."""
    text = pydantic_core.to_json(values.tolist())[1:-1]
    return text if np.isfinite(values).all() else text.replace(b"NaN", b"").replace(b"Infinity", b"inf")
