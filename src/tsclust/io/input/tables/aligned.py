"""Handles text whose cells are separated by spaces, and perhaps aligned in columns."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

_WORD = re.compile(r"\S+")
_NUMBER = re.compile(r"[-+]?[.,]?\d\S*|-+")


class SpacedColumns:
    """The columns that the first `lines` of a file show."""

    def __init__(self, lines: Sequence[str]) -> None:
        filled = [line for line in lines if line.strip()]
        body = [list(_WORD.finditer(line)) for line in filled[len(filled) // 2 :]]
        widths = Counter(_count_before_remark([word[0] for word in row]) for row in body)
        self._width = max(widths, default=0)
        spans = np.array(
            [[word.span() for word in row[: self._width]] for row in body if len(row) >= self._width]
        )
        self._starts_with_number = 2 * sum(bool(_NUMBER.fullmatch(row[0][0])) for row in body) > len(body)
        self.is_aligned = False
        if spans.size and any("  " in line for line in filled[len(filled) // 2 :]):
            self._starts, self._ends = spans[:, :, 0].min(axis=0), spans[:, :, 1].max(axis=0)
            self.is_aligned = bool((self._ends[:-1] < self._starts[1:]).all())

    def with_blanks(self, line: str) -> str:
        """Return a line that lacks cells with `""` for each, if its words stand clearly in their columns."""
        words = list(_WORD.finditer(line)) if self.is_aligned and '"' not in line else []
        if not 0 < len(words) < self._width:
            return line.strip()
        row = ['""'] * self._width
        for word in words:
            columns = np.flatnonzero((self._starts < word.end()) & (word.start() < self._ends))
            if len(columns) != 1 or row[columns[0]] != '""':
                return line.strip()
            row[columns[0]] = word[0]
        return " ".join(row)

    def without_closing_remark(self, block: bytes) -> bytes:
        """Return a block with its last line blank, if that has only words where rows start with a number."""
        start = block.rfind(b"\n", 0, len(block.rstrip())) + 1
        if (
            start
            and self._starts_with_number
            and re.fullmatch(rb'[^0-9"]*[A-Za-z]{5}[^0-9"]*', block[start:])
        ):
            return block[:start] + b"\n" * block.count(b"\n", start)
        return block

    def for_header(self, rows: list[list[str]]) -> list[list[str]]:
        """Return the first rows with remarks dropped, and with each title as one cell.

        A title may have any number of words. It is told by a later row of words that fits the columns.
        """
        rows = [self._without_remark(row) for row in rows]
        for position, row in enumerate(rows):
            if len(row) == self._width and all(row):
                is_header = not any(map(_NUMBER.fullmatch, row))
                if is_header and all(len(later) <= self._width for later in rows[position:]):
                    return [[" ".join(title)] for title in rows[:position]] + rows[position:]
        return rows

    def _without_remark(self, row: list[str]) -> list[str]:
        """Return a row of numbers without the words that follow its last column."""
        if len(row) > self._width > 1 and _count_before_remark(row) == self._width:
            is_numeric = 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in row[: self._width]) >= self._width
            return row[: self._width] if is_numeric else row
        return row


def single_spaced(block: bytes) -> bytes:
    """Return a block without the spaces that start a line or follow another space."""
    letters = np.frombuffer(block, np.uint8)
    kept = letters != ord(" ")
    kept[1:] |= kept[:-1] & (letters[:-1] != ord("\n"))
    return letters[kept].tobytes()


def has_short_lines(block: bytes, width: int) -> bool:
    """Return whether a single-spaced block has, after its first line, one of 1 to `width` - 1 cells."""
    letters = np.frombuffer(block, np.uint8)
    is_letter = letters > ord(" ")
    starts_word = is_letter[1:] & ~is_letter[:-1]
    line_ends = np.flatnonzero(letters[:-1] == ord("\n"))
    counts = np.add.reduceat(starts_word, line_ends, dtype=np.uint32)
    return bool(((counts > 0) & (counts < width)).any())


def _count_before_remark(row: list[str]) -> int:
    """Return the count of cells up to the last number, or of all if there is none."""
    return next((count for count in range(len(row), 0, -1) if _NUMBER.fullmatch(row[count - 1])), len(row))
