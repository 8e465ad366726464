"""Reads many small text files as one table: one by one, each would cost milliseconds."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.io.input.tables.decoding import BLOCK, TextFile
from tsclust.io.input.tables.sums import LEAST_TERMS, TOLERANCE
from tsclust.io.input.tables.table import FILE, ROW, Table
from tsclust.io.input.tables.text import LEAD, TextTable
from tsclust.io.input.tables.vocabulary import is_remark, is_total


class JoinedTable(Table):
    """A table made of files that have the very header of the `first`, and only plain rows below it."""

    def __init__(self, first: TextTable, paths: list[Path], frame: pl.DataFrame) -> None:
        super().__init__(str(paths[0]), first.settings)
        self.files = list(map(str, paths))
        self._frame = frame
        self.head = first.head
        self.has_header = first.has_header
        self.names = first.names

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        yield self._frame


def later_tables(first: TextTable, paths: list[Path], numeric: Sequence[str]) -> Iterator[Table]:
    """Yield the files after the first, in order. One that is large or unlike the first comes on its own."""
    bodies: list[tuple[Path, bytes]] = []
    size = 0
    for path in paths:
        body = _body(first, path)
        if body is None or size > BLOCK:
            yield from _joined(first, bodies, numeric)
            bodies, size = [], 0
        if body is None:
            yield TextTable(path, first.settings)
        else:
            bodies.append((path, body))
            size += len(body)
    yield from _joined(first, bodies, numeric)


def _body(first: TextTable, path: Path) -> bytes | None:
    """Return the rows below the header, or None if the file must be read on its own."""
    if not (first.has_header or first.head.width == 1):
        return None
    text = b""
    for block in TextFile(path, first.settings.encoding).blocks():
        if len(text := text + block) > BLOCK:
            return None
    text = text.split(b"\n", first.title_lines)[-1]
    body = text[len(first.header_text) :].rstrip(b"\r\n")
    return body + b"\n" if body and text.startswith(first.header_text) else None


def _joined(first: TextTable, bodies: list[tuple[Path, bytes]], numeric: Sequence[str]) -> Iterator[Table]:
    if not bodies:
        return
    paths, texts = map(list, zip(*bodies, strict=True))
    counts = np.array([text.count(b"\n") for text in texts])
    ends = counts.cumsum()
    frame = first.as_numbers(b"".join([LEAD, *texts]), numeric)
    if frame is not None and frame.height == ends[-1] and not _has_footer(frame, numeric, ends):
        rows = np.arange(frame.height) - np.repeat(ends - counts - first.first_row, counts)
        files = np.repeat(np.arange(len(paths), dtype=np.uint32), counts)
        yield JoinedTable(first, paths, frame.hstack([pl.Series(ROW, rows), pl.Series(FILE, files)]))
    elif len(bodies) == 1:
        yield TextTable(paths[0], first.settings)
    else:
        for half in (bodies[: len(bodies) // 2], bodies[len(bodies) // 2 :]):
            yield from _joined(first, half, numeric)


def _has_footer(frame: pl.DataFrame, numeric: Sequence[str], ends: Array) -> bool:
    """Return whether the last row of any file may be a remark or a row of sums."""
    starts = frame.to_series().gather(ends - 1).unique()
    labels = [cell for cell in starts if isinstance(cell, str)]
    if starts.has_nulls() or any(not label or is_remark(label) or is_total(label) for label in labels):
        return True
    counts = np.diff(ends, prepend=0)
    may_be_sum = counts > LEAST_TERMS
    is_zero = np.ones(len(ends), bool)
    for name in numeric[:4]:
        numbers = frame[name].fill_null(0).to_numpy()
        last = numbers[ends - 1]
        with np.errstate(invalid="ignore", over="ignore"):
            errors = np.abs(np.add.reduceat(numbers, ends - counts) - 2 * last)
        may_be_sum &= (errors <= TOLERANCE * np.abs(last)) | (last == 0)
        is_zero &= last == 0
    return bool((may_be_sum & ~is_zero).any())
