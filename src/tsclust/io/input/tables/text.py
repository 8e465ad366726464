"""Tables in CSV, TSV and similar text."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tsclust.errors import UserError
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.decoding import LONGEST_ROW, TextFile
from tsclust.io.input.tables.header import TOP_ROWS, find_header, tidy, trimmed, without_footer
from tsclust.io.input.tables.table import Table, ahead, numbered, unnumbered
from tsclust.settings import InputSettings

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}  # least ambiguous first
BEYOND = "\0beyond"  # catches a cell past the last column
LEAD = b"-\n"  # starts each block, or Polars could take its first bytes for those of compressed data


class TextTable(Table):
    def __init__(self, path: Path, settings: InputSettings) -> None:
        super().__init__(str(path), settings)
        self._file = TextFile(path, settings.encoding)
        csv.field_size_limit(LONGEST_ROW)
        block = next(self._file.blocks(), b"")
        lines = [self._decoded(line) for line in itertools.islice(io.BytesIO(block), 5 * TOP_ROWS)]
        if sum(line.count("\0") for line in lines) > max(len(lines), 4):
            raise self._file.undecodable()
        separator = settings.separator or _find_separator(lines)
        self._separator = SEPARATORS[separator]
        self.usual_point = "unknown" if separator == "semicolon" else "decimal"
        self.notes.append(f"{separator}-separated")
        top = list(itertools.islice(self._split(lines, 1, strict=False), TOP_ROWS))
        header = find_header([row for row, _ in top], self)
        self._columns, self.first_row = header.names, header.rows + 1
        self.title_lines, end = (top[rows - 1][1] if rows else 0 for rows in (header.titles, header.rows))
        self.header_text = "".join(lines[self.title_lines : end]).encode()
        self._skipped_bytes = len("".join(lines[:end]).encode())
        first = self._as_text(LEAD + block[self._skipped_bytes :], self.first_row)
        self.head = unnumbered(trimmed(first, self))

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        yield from without_footer(self._frames(columns, numeric), self)
        if self._file.encoding and self._file.encoding not in self.notes:
            self.notes.insert(0, self._file.encoding)

    def _frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        row = self.first_row
        for count, block in enumerate(ahead(self._file.blocks(LEAD))):
            block = block if count else LEAD + block[len(LEAD) + self._skipped_bytes :]
            frame = self.as_numbers(block, numeric, columns)
            whole = self._as_text(block, row) if frame is None else numbered(frame, row)
            row += whole.height
            yield tidy(whole) if frame is None else whole

    @cached_property
    def _gap_mark(self) -> str | None:
        """The commonest."""
        written = self.written_numbers
        gaps = written.filter(written.str.to_lowercase().is_in(cells.GAP_MARKS))
        return next(iter(gaps.mode().sort()), None)

    def as_numbers(
        self, block: bytes, numeric: Sequence[str], columns: Sequence[str] = ()
    ) -> pl.DataFrame | None:
        """The fast way, for a block with plain numbers and without blank or overlong rows.

        Given `columns`, it may leave out the others.
        """
        point, comma = self.marks
        if point != "decimal" and re.search(rb"\.[0-9]{3}(?![0-9.])", block):
            return None
        gaps = None if self._gap_mark is None else dict.fromkeys(numeric, self._gap_mark)
        options: dict[str, Any] = {"null_values": gaps, "decimal_comma": comma == "decimal"}
        if 0 < 2 * len(columns) < len(self._columns):
            wanted = {*self._columns[:3], *columns, BEYOND}  # the first ones tell a row of totals
            options["columns"] = [at for at, name in enumerate([*self._columns, BEYOND]) if name in wanted]
        frame = self._parse(block, numeric, **options)
        if frame is None or frame.drop_in_place(BEYOND).count():
            return None
        if numeric and not frame[numeric[-1]].has_nulls():
            return frame
        unnamed = cells.as_text(frame.to_series()).is_null()
        return None if (unnamed & frame[numeric[-1]].is_null() if numeric else unnamed).any() else frame

    def _parse(self, block: bytes, numeric: Sequence[str] = (), **options: Any) -> pl.DataFrame | None:
        if b'"' in block and f'{self._separator} "'.encode() in block:  # Polars would keep those quotes
            return None
        if self._separator == " " and (b"  " in block or b"\n " in block):  # and see empty cells here
            if b'"' in block:
                return None
            block = _single_spaced(block)
        schema = dict.fromkeys([*self._columns, BEYOND], pl.String()) | dict.fromkeys(numeric, pl.Float64())
        with contextlib.suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                block,
                has_header=False,
                skip_lines=1,
                separator=self._separator,
                schema=schema,
                missing_columns="insert",
                **options,
            )
        return None

    def _as_text(self, block: bytes, first_row: int) -> pl.DataFrame:
        frame, width = self._parse(block), len(self._columns)
        if frame is None:  # Python's reader bears stray quotes and rows of any length
            rows = self._split(io.StringIO(self._decoded(block[len(LEAD) :])), first_row, strict=True)
            padded = [[*row[:width], *[""] * (width - len(row)), "".join(row[width:])] for row, _ in rows]
            frame = pl.DataFrame(padded, dict.fromkeys([*self._columns, BEYOND], pl.String), orient="row")
        if len(overlong := (frame.drop_in_place(BEYOND).str.strip_chars() != "").arg_true()):
            raise UserError(
                f"{self.name}, row {first_row + overlong[0]} has more than the table's {width} cells. "
                f"Put quotes around a cell that holds a {self._separator!r}, "
                "or check input.separator and input.header."
            )
        return numbered(frame, first_row)

    def _split(self, lines: Iterable[str], first_row: int, strict: bool) -> Iterator[tuple[list[str], int]]:
        """Each row's cells, and the lines read up to its end."""
        if self._separator == " ":
            lines = (line.strip() for line in lines)
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=strict)
        for row in itertools.count(first_row):
            try:
                yield next(reader), reader.line_num
            except StopIteration:
                return
            except csv.Error as error:
                raise UserError(
                    f"{self.name}, row {row} has a quote or line end out of place ({error}). Correct it."
                ) from None

    def _decoded(self, text: bytes) -> str:
        try:
            return text.decode()
        except UnicodeError:
            raise self._file.undecodable() from None


def _single_spaced(block: bytes) -> bytes:
    """Without the spaces that start a line or follow another."""
    letters = np.frombuffer(block, np.uint8)
    kept = letters != ord(" ")
    kept[1:] |= kept[:-1] & (letters[:-1] != ord("\n"))
    return letters[kept].tobytes()


def _find_separator(lines: list[str]) -> str:
    """The first separator that nearly all the later lines have, outside quotes."""
    bare = [line for line in re.sub(r'"[^"]*"', '""', "".join(lines)).split("\n") if line.strip()]
    later = bare[len(bare) // 2 :]
    shares = {name: sum(mark in line.strip(" ") for line in later) for name, mark in SEPARATORS.items()}
    return next((name for name, count in shares.items() if count > 0.6 * len(later)), "comma")
