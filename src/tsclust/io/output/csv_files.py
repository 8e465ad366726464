"""Writes the CSV files of a result. Text that a spreadsheet would run gets a leading quote."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pydantic_core

from tsclust.arrays import Array
from tsclust.clustering.model import Clustering
from tsclust.io.input.table_columns import level_positions
from tsclust.io.output.result import Description
from tsclust.parallel.grid import even_part
from tsclust.parallel.group import Group
from tsclust.simd.jit import kernel

# The columns of `labels.csv`, by their datasets in a result.
HEADINGS = {
    "ids": "id",
    "labels": "cluster",
    "distances": "distance",
    "outliers": "outlier",
    "series": "series",
    "period": "period",
    "second": "second",
    "margin": "margin",
}
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
# A sign alone, a signed number and a telephone number hold no operation, so a spreadsheet runs nothing.
HARMLESS = re.compile(r"[+-](?:[0-9.][0-9., ]*(?:[eE][+-]?[0-9]+)?)?")
COMMA, LINE_END = b",\n"
# By byte: an id without these, and with none of those at its start, is a cell as it stands.
_IS_ODD = np.array([byte in b',"\r\n' or byte > 127 for byte in range(256)])
_IS_ODD_FIRST = np.array([byte in b"=+-@'" or byte <= ord(" ") for byte in range(256)])


class Representatives(NamedTuple):
    """The most central sample of each of some `clusters`, with its raw (clusters, width) values."""

    clusters: Array
    ids: Array
    sizes: Array
    weights: Array | None  # of the whole clusters, if the samples have weights
    values: Array


def labels_header(columns: Mapping[str, Array]) -> bytes:
    return ",".join(heading for name, heading in HEADINGS.items() if name in columns).encode() + b"\n"


def lines_of(columns: Mapping[str, Array]) -> Array:
    """Return the bytes of some samples' lines of `labels.csv`, from their entries in a result."""
    return spell_lines([columns[name] for name in HEADINGS if name in columns])


def spell_lines(columns: Sequence[Array]) -> Array:
    """Return the bytes of CSV lines, from columns of UTF-8 text, floats or labels.

    Polars is not used: its threads take more address space than a job under `ulimit -v` has left.
    """
    cells = list(map(_spelled, columns))
    widths = np.array([each.shape[1] if each.ndim == 2 else 0 for each in cells])
    starts = np.cumsum([0, *(each.size for each in cells)])
    count = len(columns[0])
    text = np.empty(starts[-1] + count * len(cells), np.uint8)
    return text[: _interleave(np.concatenate(cells, axis=None), widths, starts, count, text)]


def _spelled(column: Array) -> Array:
    """Return a column's cells as bytes: (rows, width) padded with zeros, or flat with a comma after each."""
    if column.dtype.kind == "f":
        return np.frombuffer(_numbers(column) + b",", np.uint8)
    if column.dtype.kind == "S":
        return _letters(_id_cells(column))
    spellings = np.array([b"%d" % number for number in range(-1, int(column.max(initial=0)) + 1)])
    return _letters(spellings[column.astype(np.int64) + 1])


@kernel
def _interleave(cells: Array, widths: Array, cursors: Array, count: int, text: Array) -> int:
    """Fill `text` with `count` lines, and return its length.

    Each column's cells follow one another from its cursor on. Those of a column of width 0 end in commas.
    """
    end = 0
    for _ in range(count):
        for column, width in enumerate(widths):
            place, first = cursors[column], end
            for index in range(width):
                text[np.uint64(first + index)] = letter = cells[np.uint64(place + index)]
                end = first + index + 1 if letter else end
            while width == 0 and cells[np.uint64(place)] != COMMA:
                text[np.uint64(end)] = cells[np.uint64(place)]
                end, place = end + 1, place + 1
            cursors[column] = place + max(width, 1)
            text[np.uint64(end)] = COMMA
            end += 1
        text[np.uint64(end - 1)] = LINE_END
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


def write_centroids(path: Path, clustering: Clustering, description: Description, world: Group) -> None:
    """Write the centroids in the input's units, as far as that can be done. Collective.

    An unknown value is left blank.
    """
    parameters, preprocessing, attributes = (
        clustering.model.parameters,
        description.preprocessing,
        description.attributes,
    )
    if preprocessing.length is not None:
        attributes = replace(attributes, names=None)
    centroids = clustering.model.restored(preprocessing)
    names = attributes.column_names(centroids.shape[1] // parameters.channels, parameters.channels)
    write_centroid_table(path, names, clustering.counts, centroids, world)


def write_centroid_table(
    path: Path, names: Sequence[str], counts: Array, centroids: Array, world: Group | None = None
) -> None:
    """Write a row for each centroid. The ranks divide the spelling, and the root writes. Collective."""
    world = world or Group()
    lines = (
        b"%d,%d,%b\n" % (cluster, counts[cluster], _numbers(centroids[cluster].ravel()))
        for cluster in even_part(len(counts), world)
    )
    text = world.gatherv(np.frombuffer(b"".join(lines), np.uint8))
    if text is not None:
        with path.open("wb") as file:
            file.write(b",".join(map(_cell, ["cluster", "size", *names])) + b"\n")
            file.write(text.data)


def write_representatives(
    path: Path, found: Representatives, names: Sequence[str], categories: Sequence[str], world: Group
) -> None:
    """Write a row for each cluster: its representative's id, its size and any weight, and the raw values.

    A category is one column, with the text of the sample's level. Each rank spells the representatives that
    it has `found`, and the root writes. Collective.
    """
    levels = level_positions(names, categories)
    are_numbers = np.ones(len(names), bool)
    are_numbers[[position for own in levels.values() for position in own.values()]] = False
    texts = [
        [next((_cell(level) for level, at in own.items() if row[at]), b"") for own in levels.values()]
        for row in found.values
    ]
    names = [*compress(names, are_numbers), *categories]
    headings = ["cluster", "id", "size", *([] if found.weights is None else ["weight"]), *names]
    values = found.values[:, are_numbers]
    if found.weights is not None:
        values = np.column_stack([found.weights, values])
    lines = {}
    for cluster, name, size, row, own_texts in zip(
        found.clusters.tolist(), found.ids.tolist(), found.sizes, values, texts, strict=True
    ):
        shown = _cell(name.decode(errors="backslashreplace"))
        cells = [_numbers(row), *own_texts] if len(row) else own_texts
        lines[cluster] = b"%d,%b,%d,%b\n" % (cluster, shown, size, b",".join(cells))
    if parts := world.gather(lines):
        lines = {cluster: line for part in parts for cluster, line in part.items()}
        with path.open("wb") as file:
            file.write(b",".join(map(_cell, headings)) + b"\n")
            file.writelines(lines[cluster] for cluster in sorted(lines))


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
