"""Reads tables in CSV, TSV and similar text."""

import contextlib
import copy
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

from tsclust.errors import Key, UserError
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.aligned import SpacedColumns, has_short_lines, single_spaced
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.decoding import LONGEST_ROW, TextFile
from tsclust.io.input.tables.header import TOP_ROWS, find_header, tidy, trimmed, without_footer
from tsclust.io.input.tables.row_survey import RowSurvey, survey_rows
from tsclust.io.input.tables.table import ROW, Indivisible, Table, ahead, numbered, unnumbered
from tsclust.settings import InputSettings

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}  # least ambiguous first
BEYOND = "\0beyond"  # catches a cell past the last column
LEAD = b"-\n"  # starts each block, or Polars could take its first bytes for those of compressed data
# Polars takes 20 microseconds and 4 kB for each column of a block. Python's reader is quicker on so few rows.
MANY_COLUMNS, FEW_ROWS = 2**12, 64
PYTHON_CELLS = 2**16  # are held as Python's strings at a time
REMARKS_NOTE = "remarks after the last column left out"


class TextTable(Table):
    """A table of delimited text. Polars parses its blocks, and the csv module those that Polars cannot."""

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
        self._spaced = SpacedColumns(lines[:TOP_ROWS]) if separator == "space" else None
        top = list(itertools.islice(self._split(lines, 1, strict=False), TOP_ROWS))
        rows = [row for row, _ in top]
        if self._spaced:
            rows = self._spaced.for_header(rows)
        header = find_header(rows, self)
        self._columns = header.names
        self.first_row = header.rows + 1
        lines_above = [0, *(count for _, count in top)]  # by row, since a quoted cell may span lines
        self.title_lines = lines_above[header.titles]
        end = lines_above[header.rows]
        self.header_text = "".join(lines[self.title_lines : end]).encode()
        self._skipped_bytes = len("".join(lines[:end]).encode())
        first = self._as_text(self._without_comments(LEAD + block[self._skipped_bytes :]), self.first_row)
        self.head = unnumbered(trimmed(first, self))

    def settle(self) -> None:
        super().settle()
        _ = self._gap_mark

    def cuts(self) -> range:
        return self._file.cuts()

    def survey(self, start: int, stop: int | None) -> RowSurvey:
        """Return what the bytes between two cuts show about the rows and the encoding."""
        file = copy.copy(self._file)
        survey = survey_rows((piece for piece, _ in file.pieces(start, stop)), start)
        survey.encoding = file.encoding
        return survey

    def adopt_encoding(self, encoding: str | None) -> None:
        """Take the encoding that the first bytes beyond ASCII have shown, on whichever rank."""
        self._file.encoding = encoding or self._file.encoding

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        frames = self._frames(columns, numeric)
        yield from frames if self.span.stop else without_footer(frames, self)
        if self._file.encoding and self._file.encoding not in self.notes:
            self.notes.insert(0, self._file.encoding)

    def _frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        span = self.span
        row = span.first_row or self.first_row
        csv.field_size_limit(LONGEST_ROW)
        for count, block in enumerate(ahead(self._file.blocks(LEAD, span.start, span.stop))):
            block = block if count or span.start else LEAD + block[len(LEAD) + self._skipped_bytes :]
            block = self._without_comments(block)
            frame = self.as_numbers(block, numeric, columns)
            if frame is not None:
                yield numbered(frame, row)
                row += frame.height
                continue
            whole = self._as_text(block, row)
            filled = tidy(whole)
            if filled.height < whole.height:
                self._record_empty_rows(block, whole[ROW], filled[ROW])
            yield filled
            row += whole.height
        if span.next_row not in (None, row):
            raise Indivisible

    def _without_comments(self, block: bytes) -> bytes:
        """Return a block with blank lines for those that start with `# ` and have no cell with a number."""
        if self._spaced:
            block = self._spaced.without_closing_remark(block)
        if b"#" not in block:
            return block
        has_number = re.compile(re.escape(self._separator).encode() + rb" *[-+]?[0-9]").search
        return re.sub(
            rb'\n# [^\n"]*(?![^\n])',
            lambda line: line[0] if has_number(line[0]) and not self._spaced else b"\n",
            block,
        )

    def _record_empty_rows(self, block: bytes, rows: pl.Series, filled: pl.Series) -> None:
        """Add the rows that have nothing but separators to `empty_rows`. A blank line is no row."""
        if self._spaced:
            return
        lines = block[len(LEAD) :].removesuffix(b"\n").split(b"\n")
        blank = (~rows.is_in(filled.implode())).arg_true().to_list()
        if len(lines) == len(rows):
            positions = [at for at in blank if self._separator.encode() in lines[at]]
        else:
            widths = [len(row) for row in self._rows_of(block, rows[0])]
            positions = [at for at in blank if at < len(widths) and widths[at] > 1]
        self.empty_rows.update(rows.gather(positions))

    @cached_property
    def _gap_mark(self) -> str | None:
        """The commonest spelling of a gap, which Polars is told."""
        written = self.written_numbers
        gaps = written.filter(written.str.to_lowercase().is_in([*cells.GAP_MARKS, *self.settings.gap_words]))
        return next(iter(gaps.mode().sort()), None)

    def as_numbers(
        self, block: bytes, numeric: Sequence[str], columns: Sequence[str] = ()
    ) -> pl.DataFrame | None:
        """Parse a block the fast way, or return None if it has odd numbers, or blank or overlong rows.

        Given `columns`, the frame may lack the others.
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
        may_be_blank = cells.as_text(frame.to_series()).is_null()
        if numeric:
            may_be_blank &= frame[numeric[-1]].is_null()
        return None if may_be_blank.any() else frame

    def _parse(self, block: bytes, numeric: Sequence[str] = (), **options: Any) -> pl.DataFrame | None:
        if len(self._columns) > MANY_COLUMNS and block.count(b"\n") < FEW_ROWS:
            return None
        if b'"' in block and f'{self._separator} "'.encode() in block:  # Polars would keep those quotes
            return None
        if self._separator == " " and (b"  " in block or b"\n " in block):  # and see empty cells here
            if b'"' in block:
                return None
            block = single_spaced(block)
            if self._spaced and self._spaced.is_aligned and has_short_lines(block, len(self._columns)):
                return None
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
        """Return all rows of a block as text, with their numbers."""
        frame = self._parse(block)
        if frame is None:  # Python's reader bears stray quotes and rows of any length
            frame = _frame_of(self._rows_of(block, first_row), self._columns)
        beyond = frame.drop_in_place(BEYOND)
        if len(overlong := (beyond.str.strip_chars() != "").arg_true()):
            self._check_remarks(frame, beyond, overlong, first_row)
        return numbered(frame, first_row)

    def _check_remarks(
        self, frame: pl.DataFrame, beyond: pl.Series, overlong: pl.Series, first_row: int
    ) -> None:
        """Refuse rows with a cell `beyond` the last column, unless that is a remark after the numbers.

        A separator within a cell would push a number out, so a word there shows that no cell has moved.
        """
        last = cells.kinds_of(frame.to_series(-1), self.settings.gap_words)
        is_remark = cells.kinds_of(beyond.gather(overlong), self.settings.gap_words) == Kind.TEXT
        is_remark &= last[overlong.to_numpy()] != Kind.TEXT
        if cells.column_kinds(last[:, None])[0] != Kind.NUMBER:
            is_remark[:] = False
        if not is_remark.all():
            raise UserError(
                f"{self.name}, row {first_row + overlong[int(is_remark.argmin())]} has more than the table's "
                f"{frame.width} cells. Put quotes around a cell that holds a {self._separator!r}, or check ",
                Key("input.separator"),
                " and ",
                Key("input.header"),
                ".",
            )
        if REMARKS_NOTE not in self.notes:
            self.notes.append(REMARKS_NOTE)

    def _rows_of(self, block: bytes, first_row: int) -> Iterator[list[str]]:
        lines = io.StringIO(self._decoded(block[len(LEAD) :]))
        return (row for row, _ in self._split(lines, first_row, strict=True))

    def _split(self, lines: Iterable[str], first_row: int, strict: bool) -> Iterator[tuple[list[str], int]]:
        """Yield each row's cells, with the count of lines read up to its end."""
        if self._spaced:
            lines = map(self._spaced.with_blanks, lines)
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


def _frame_of(rows: Iterator[list[str]], names: list[str]) -> pl.DataFrame:
    """Return rows of any length as these columns, and `BEYOND` with the first filled cell after them."""
    width = len(names)
    parts = [pl.Series(dtype=pl.String)]
    while some := list(itertools.islice(rows, PYTHON_CELLS // width + 1)):
        flat: list[str] = []
        for row in some:
            flat += [*row[:width], *[""] * (width - len(row)), next(filter(str.strip, row[width:]), "")]
        parts.append(pl.Series(flat, dtype=pl.String))
    by_row = pl.concat(parts, rechunk=True)
    height = len(by_row) // (width + 1)
    by_column = by_row.gather(np.arange(len(by_row)).reshape(height, width + 1).T.ravel())
    return pl.DataFrame(
        [by_column.slice(at * height, height).alias(name) for at, name in enumerate([*names, BEYOND])]
    )


def _find_separator(lines: list[str]) -> str:
    """Return the first separator that nearly all the later lines have, outside quotes."""
    bare = [line for line in re.sub(r'"[^"]*"', '""', "".join(lines)).split("\n") if line.strip()]
    later = bare[len(bare) // 2 :]
    shares = {name: sum(mark in line.strip(" ") for line in later) for name, mark in SEPARATORS.items()}
    return next((name for name, count in shares.items() if count > 0.6 * len(later)), "comma")
