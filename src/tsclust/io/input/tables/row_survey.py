"""Finds where rows start in a text file that several ranks divide, and the numbers of those rows.

A line end closes a row if an even number of quotes comes before it. Each rank counts the line ends of its own
bytes under both assumptions, and the counts of quotes then tell which one holds (Ge et al., 2019,
"Speculative distributed CSV data parsing for big data analytics", there the two-pass approach).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tsclust.io.input.tables.table import Indivisible


@dataclass
class RowSurvey:
    """Describes some bytes. Each list has an entry for an even and an odd count of quotes among them."""

    quotes: int = 0
    line_ends: list[int] = field(default_factory=lambda: [0, 0])  # how many follow such a count
    last_ends: list[int] = field(default_factory=lambda: [0, 0])  # the offset after the last of those, or 0
    encoding: str | None = None


def survey_rows(pieces: Iterable[bytes], offset: int) -> RowSurvey:
    """Return the survey of consecutive pieces of a file, of which the first starts at `offset`."""
    survey = RowSurvey()
    for piece in pieces:
        letters = np.frombuffer(piece, np.uint8)
        ends = np.flatnonzero(letters == ord("\n"))
        quotes = np.flatnonzero(letters == ord('"')) if b'"' in piece else ends[:0]
        parities = (survey.quotes + np.searchsorted(quotes, ends)) % 2
        for parity in (0, 1):
            if len(own := ends[parities == parity]):
                survey.line_ends[parity] += len(own)
                survey.last_ends[parity] = offset + int(own[-1]) + 1
        survey.quotes += len(quotes)
        offset += len(piece)
    return survey


def row_starts(surveys: Sequence[RowSurvey]) -> list[tuple[int, int]]:
    """Return the offset and the number of the last row that starts in each of a file's consecutive parts."""
    starts = []
    quotes = rows = 0
    for survey in surveys:
        parity = quotes % 2
        if not survey.line_ends[parity]:
            raise Indivisible
        rows += survey.line_ends[parity]
        quotes += survey.quotes
        starts.append((survey.last_ends[parity], rows + 1))
    return starts
