"""Divides the files of a table among the ranks: whole files, or spans of one file.

The ranks' shares follow each other in the order of the rows. They end only where one rank would end a batch
too, so the batches, and all that is found in them, are the same on any number of ranks.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from tsclust.errors import UserError
from tsclust.io.input.formats import Location
from tsclust.io.input.tables.columns import Roles
from tsclust.io.input.tables.joining import later_tables
from tsclust.io.input.tables.parquet import ParquetTable
from tsclust.io.input.tables.row_survey import row_starts
from tsclust.io.input.tables.table import Indivisible, Span, Table
from tsclust.io.input.tables.text import TextTable
from tsclust.parallel.group import Group
from tsclust.settings import InputSettings

RUN_BYTES = 2**22  # Smaller files are read in runs of about this size.
OPENING_BYTES = 2**14  # Opening a file takes about as long as reading this much.


def open_table(location: Location, number: int, settings: InputSettings) -> Table:
    """Open one of the tables. Each reader's library is imported only for its own files."""
    if location.format == "database":
        from tsclust.io.input.tables.database import DatabaseTable

        return DatabaseTable(next(iter(location.files), None), settings)
    if location.format == "excel":
        from tsclust.io.input.tables.excel import ExcelTable

        return ExcelTable(location.files[number], settings)
    if location.format == "parquet":
        return ParquetTable(location.files[number], settings)
    return TextTable(location.files[number], settings)


class Share:
    """What this rank reads. Creating it is collective, and raises `Indivisible` on all ranks or on none.

    `files` are the numbers of the files whose first rows it reads. `split_file` is the number of the file
    that it shares with other ranks, if it does.
    """

    def __init__(self, location: Location, first: Table, roles: Roles, world: Group) -> None:
        self._location = location
        self._first = first
        self._numeric = [name for name in roles.values if name not in roles.taken]
        self._part: Table | None = None
        self.split_file: int | None = None
        runs, sizes = world.on_root(lambda: _runs(location.files, joins=isinstance(first, TextTable)))
        if len(runs) >= world.size:
            middles = np.cumsum(sizes) - sizes / 2
            owners = (middles * world.size / sizes.sum()).astype(int)
            owners[0] = 0  # The root has the first table open.
            self._runs = [runs[index] for index in np.flatnonzero(owners == world.rank)]
        else:
            # Without times, readings are placed by their distance from a file's first row.
            may_split = roles.layout == "wide" or bool(roles.time)
            ends = np.cumsum(_apportion(sizes, world.size))
            index = int(np.searchsorted(ends, world.rank, side="right"))
            team = range(ends[index - 1] if index else 0, ends[index])
            self._runs = [runs[index]] if world.rank == team.start else []
            self._split(runs[index], team if may_split and len(runs[index]) == 1 else team[:1], world)
        self.files = range(self._runs[0].start, self._runs[-1].stop) if self._runs else range(0)

    @property
    def first_file(self) -> int:
        """The number of the file from which this rank's first rows come."""
        return self.files.start if self.split_file is None else self.split_file

    def tables(self) -> Iterator[Table]:
        """Yield this rank's tables in order."""
        if self._part:
            yield self._part
            return
        for run in self._runs:
            if len(run) > 1:
                assert isinstance(self._first, TextTable)
                yield from later_tables(
                    self._first, self._location.files[run.start : run.stop], self._numeric
                )
            else:
                yield self._open(run.start)

    def _open(self, number: int) -> Table:
        return open_table(self._location, number, self._first.settings) if number else self._first

    def _split(self, run: range, team: range, world: Group) -> None:
        """Take a span of the file that the ranks of `team` share, if it has enough batches. Collective."""
        table, survey, index = None, None, world.rank - team.start
        cuts: list[int] = []
        is_readable = False
        with suppress(UserError):  # One rank will report it, unless earlier rows have a fault too.
            if len(team) > 1 and world.rank in team:
                table = self._open(run.start)
                cuts = _spread(table.cuts(), len(team))
                if isinstance(table, TextTable) and cuts and index <= len(cuts):
                    survey = table.survey([0, *cuts][index], cuts[index] if index < len(cuts) else None)
            is_readable = True
        surveys = world.allgather(survey)[team.start : team.start + len(cuts) + 1]
        starts = [(cut, cut + 1) for cut in cuts]
        if isinstance(table, TextTable) and cuts:
            try:
                starts = row_starts([each for each in surveys[:-1] if each])
            except Indivisible:
                is_readable = False
        if world.any(not is_readable):
            raise Indivisible
        if table and cuts and index <= len(cuts):
            start, first_row = starts[index - 1] if index else (0, None)
            stop, next_row = starts[index] if index < len(cuts) else (None, None)
            table.span = Span(start=start, stop=stop, first_row=first_row, next_row=next_row)
            if isinstance(table, TextTable):
                table.adopt_encoding(
                    next((each.encoding for each in surveys if each and each.encoding), None)
                )
            self._part = table
            self.split_file = run.start


def _runs(files: Sequence[Path], joins: bool) -> tuple[list[range], np.ndarray]:
    """Return runs of the files' numbers, and the work in each.

    Only small files after the first are joined.
    """
    runs: list[range] = [range(1)]
    sizes = [OPENING_BYTES + _size(files[0]) if files else 1]
    for number in range(1, len(files)):
        size = OPENING_BYTES + _size(files[number])
        if joins and number > 1 and sizes[-1] + size <= RUN_BYTES:
            runs[-1] = range(runs[-1].start, number + 1)
            sizes[-1] += size
        else:
            runs.append(range(number, number + 1))
            sizes.append(size)
    return runs, np.array(sizes, float)


def _size(path: Path) -> int:
    with suppress(OSError):  # The rank that reads the file reports it.
        return path.stat().st_size
    return 0


def _apportion(sizes: np.ndarray, ranks: int) -> np.ndarray:
    """Return how many ranks each run gets: one, and each further rank to the run with most work a rank."""
    counts = np.ones(len(sizes), int)
    for _ in range(ranks - len(sizes)):
        counts[np.argmax(sizes / counts)] += 1
    return counts


def _spread(cuts: range, ranks: int) -> list[int]:
    """Return those of the cuts that make the most even spans, at most one for each rank."""
    spans = min(ranks, len(cuts) + 1)
    return [cuts[-(-(len(cuts) + 1) * index // spans) - 1] for index in range(1, spans)]
