"""Reads many small text files as one table: one by one, each would cost milliseconds."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.io.input.tables.decoding import BLOCK, TextFile
from tsclust.io.input.tables.table import FILE, ROW, Table
from tsclust.io.input.tables.text import LEAD, TextTable
from tsclust.io.input.tables.vocabulary import is_footer


class JoinedTable(Table):
    """Files with the very header of the `first`, and nothing but plain rows below it."""

    def __init__(self, first: TextTable, paths: list[Path], frame: pl.DataFrame) -> None:
        super().__init__(str(paths[0]), first.settings)
        self.files, self._frame = list(map(str, paths)), frame
        self.head, self.has_header, self.names = first.head, first.has_header, first.names

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        yield self._frame


def later_tables(first: TextTable, paths: list[Path], numeric: Sequence[str]) -> Iterator[Table]:
    """The files after the first, in order. Any that is large or unlike the first is read on its own."""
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
    """The rows below the header."""
    if path.stat().st_size > BLOCK or not (first.has_header or first.head.width == 1):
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
    frame, ends = first.as_numbers(b"".join([LEAD, *texts]), numeric), counts.cumsum()
    if frame is not None and frame.height == ends[-1] and not _has_footer(frame, ends):
        rows = np.arange(frame.height) - np.repeat(ends - counts - first.first_row, counts)
        files = np.repeat(np.arange(len(paths), dtype=np.uint32), counts)
        yield JoinedTable(first, paths, frame.hstack([pl.Series(ROW, rows), pl.Series(FILE, files)]))
    elif len(bodies) == 1:
        yield TextTable(paths[0], first.settings)
    else:
        for half in (bodies[: len(bodies) // 2], bodies[len(bodies) // 2 :]):
            yield from _joined(first, half, numeric)


def _has_footer(frame: pl.DataFrame, ends: Array) -> bool:
    """Whether the last row of any file may be one."""
    starts = frame.to_series().gather(ends - 1).unique()
    return any(cell in (None, "") or (isinstance(cell, str) and is_footer(cell)) for cell in starts)
