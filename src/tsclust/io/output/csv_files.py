"""Writes `labels.csv` and `centroids.csv`. Text that a spreadsheet would run gets a leading quote."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pydantic_core

from tsclust.arrays import Array
from tsclust.clustering.model import Clustering
from tsclust.io.output.result import Description, Piece
from tsclust.simd.jit import kernel

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
# A sign alone, a signed number and a telephone number hold no operation, so a spreadsheet runs nothing.
HARMLESS = re.compile(r"[+-](?:[0-9.][0-9., ]*(?:[eE][+-]?[0-9]+)?)?")
COMMA, LINE_END = b",\n"
# By byte: an id without these, and with none of those at its start, is a cell as it stands.
_IS_ODD = np.array([byte in b',"\r\n' or byte > 127 for byte in range(256)])
_IS_ODD_FIRST = np.array([byte in b"=+-@'" or byte <= ord(" ") for byte in range(256)])


def append_labels(file: BinaryIO, piece: Piece) -> None:
    """Append a run of samples to `labels.csv`.

    Polars is not used: its threads take more address space than a job under `ulimit -v` has left.
    """
    if not file.tell():
        file.write(b"id,cluster,distance\n")
    ids = _letters(_id_cells(piece.ids))
    middles = _letters(np.array([b",%d," % label for label in range(-1, piece.labels.max(initial=0) + 1)]))
    distances = np.frombuffer(_numbers(piece.distances) + b",", np.uint8)
    text = np.empty(len(ids) * (ids.shape[1] + middles.shape[1]) + len(distances), np.uint8)
    file.write(text[: _join_rows(ids, middles, piece.labels, distances, text)].data)


@kernel
def _join_rows(ids: Array, middles: Array, labels: Array, distances: Array, text: Array) -> int:
    """Fill `text` with a line for each row, and return its length.

    `ids` and `middles` are padded with zeros, and each distance ends in a comma.
    """
    end = place = 0
    for row, label in enumerate(labels):
        for cell in (ids[row], middles[label + 1]):
            first = end
            for index, letter in enumerate(cell):
                text[np.uint64(first + index)] = letter
                end = first + index + 1 if letter else end
        while distances[np.uint64(place)] != COMMA:
            text[np.uint64(end)] = distances[np.uint64(place)]
            end, place = end + 1, place + 1
        text[end], end, place = LINE_END, end + 1, place + 1
    return end


def _letters(cells: Array) -> Array:
    return np.array(cells).view(np.uint8).reshape(len(cells), cells.itemsize)


def _id_cells(ids: Array) -> Array:
    """Return the ids as CSV cells in UTF-8. Those of an HDF5 file may be in any encoding."""
    letters = _letters(ids)
    is_odd = _IS_ODD_FIRST[letters[:, 0]]
    is_odd[np.flatnonzero(_IS_ODD.take(letters)) // ids.itemsize] = True
    if not is_odd.any():
        return ids
    cells = np.array([_cell(name.decode(errors="backslashreplace")) for name in ids[is_odd].tolist()])
    ids = ids.astype(np.result_type(ids, cells))
    ids[is_odd] = cells
    return ids


def write_centroids(path: Path, clustering: Clustering, description: Description) -> None:
    """Write the centroids in the input's units, as far as that can be done.

    An unknown value is left blank.
    """
    parameters, preprocessing = clustering.model.parameters, description.preprocessing
    length, channels = parameters.length, parameters.channels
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


def _cell(text: str) -> bytes:
    """Return text as a CSV cell.

    Text that looks escaped already is escaped too, so no two texts become one.
    """
    if not text.isalnum():
        bare = text.lstrip("'")
        if FORMULA.match(bare) and not HARMLESS.fullmatch(bare):
            text = "'" + text
        if not text or re.search(r'[,"\r\n]', text):
            text = '"' + text.replace('"', '""') + '"'
    return text.encode()


def _numbers(values: Array) -> bytes:
    """Spell numbers with commas between them. A JSON encoder does so ten times as fast as `repr`."""
    text = pydantic_core.to_json(values.tolist())[1:-1]
    return text if np.isfinite(values).all() else text.replace(b"NaN", b"").replace(b"Infinity", b"inf")
