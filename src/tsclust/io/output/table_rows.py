"""Yields the rows of `output.table` in batches: the input's own columns, then those of `labels.csv`."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import h5py
import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Key, UserError
from tsclust.io.input.formats import Location, locate
from tsclust.io.input.selection import NameIndex
from tsclust.io.input.source import Source
from tsclust.io.input.table_columns import ORIGINS, level_name, versions_of
from tsclust.io.input.tables.batch import batches
from tsclust.io.input.tables.carrying import origin_keys
from tsclust.io.input.tables.division import open_table
from tsclust.io.output.csv_files import HEADINGS
from tsclust.settings import Settings

PIECE_VALUES = 2**22


def text_series(cells: Array) -> pl.Series:
    """Return texts, or their bytes in UTF-8, as a column in which an empty one is null."""
    texts = [
        cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell for cell in cells.tolist()
    ]
    return pl.Series(texts, dtype=pl.String).replace("", None)


class TableRows:
    """The rows of a job whose `result` is open for reading. All batches have the same columns and types.

    If `keeps_text`, numbers that the input spells plainly stay as they are spelled. `plain_columns` are then
    those that hold only such numbers.
    """

    def __init__(self, source: Source, settings: Settings, result: h5py.File, keeps_text: bool) -> None:
        self._source = source
        self._settings = settings
        self._result = result
        self._keeps_text = keeps_text and settings.input.text_cells == "error"
        self.plain_columns: set[str] = set()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        location = locate(self._settings.input)
        has_own_rows = self._source.table_columns.versions and not location.is_array
        return self._own_rows(location) if has_own_rows else self._sample_rows()

    def _sample_rows(self) -> Iterator[pl.DataFrame]:
        """Yield each sample's ids and described columns, and the attributes of a wide table."""
        source, columns = self._source, self._source.table_columns
        parts = {name: columns.carried_dataset(name) for name in columns.id if name in columns.carried}
        datasets = parts | columns.described_datasets(self._settings.output.describe)
        id_name = columns.id[0] if len(columns.id) == 1 and not self._settings.input.period else "id"
        has_attributes = bool(columns.numbers or columns.levels) and not self._settings.input.period
        size = max(PIECE_VALUES // max(source.length if has_attributes else 1, 32), 1)
        for start in range(0, source.sample_count, size):
            rows = range(start, min(start + size, source.sample_count))
            own = {} if parts else {id_name: _series(self._result["ids"][rows.start : rows.stop])}
            own |= {name: _series(source.entries(dataset, rows)) for name, dataset in datasets.items()}
            own |= self._attributes(rows) if has_attributes else {}
            yield self._with_labels(pl.DataFrame(own), rows, has_id=True)

    def _attributes(self, rows: range) -> dict[str, pl.Series]:
        """Return the numbers and the categories as the sample file has them."""
        source, columns = self._source, self._source.table_columns
        values = source.read(rows, range(source.length))
        indicators = {level_name(name, level) for name, levels in columns.levels.items() for level in levels}
        names = enumerate(source.attribute_names or ())
        own = {name: _series(values[:, at]) for at, name in names if name not in indicators}
        for name, levels in columns.levels.items():
            codes = source.entries(columns.category_dataset(name), rows)
            own[name] = pl.Series([None, *levels], dtype=pl.String).gather(codes.astype(np.int64) + 1)
        return own

    def _own_rows(self, location: Location) -> Iterator[pl.DataFrame]:
        """Read a wide table again, and yield those of its rows that are samples."""
        source, reading = self._source, self._settings.input
        self._check_unchanged(location, True)
        first = open_table(location, 0, reading)
        later = range(1, len(location.files))
        heads = [
            first.head.clear(),
            *(open_table(location, number, reading).head.clear() for number in later),
        ]
        empty = pl.concat(heads, how="diagonal_relaxed")
        known = NameIndex(source.table_columns.numbers)
        numbers = [name for name in empty.columns if known.find(name) is not None]
        parsed = [name for name in numbers if empty[name].dtype == pl.String]
        if self._keeps_text and location.format == "text" and first.marks[0] == "decimal":
            self.plain_columns, parsed = set(parsed), []
        schema = dict(empty.schema) | dict.fromkeys(parsed, pl.Float64())
        done = 0
        for number in range(len(location.files)):
            with closing(open_table(location, number, reading) if number else first) as table:
                own_parsed = [name for name in parsed if name in table.head.columns]
                texts = [name for name in table.head.columns if name not in own_parsed]
                for whole in batches(table, texts, own_parsed):
                    coming = source.entries(ORIGINS, range(done, min(done + len(whole), source.sample_count)))
                    if len(batch := whole.only(np.isin(origin_keys(whole.origin), coming))):
                        frame = batch.frame
                        if unread := [name for name in own_parsed if frame[name].dtype != pl.Float64]:
                            frame = frame.with_columns(
                                pl.DataFrame(batch.numbers(unread), unread, orient="row")
                            )
                            frame = frame.with_columns(pl.selectors.by_name(unread).fill_nan(None))
                        rows = range(done, done + len(batch))
                        yield self._with_labels(_as_typed(frame, schema), rows, bool(source.table_columns.id))
                        done = rows.stop
                    if done == source.sample_count:
                        break
        self._check_unchanged(location, done == source.sample_count)

    def _check_unchanged(self, location: Location, has_all_rows: bool) -> None:
        if not has_all_rows or versions_of(location.files) != self._source.table_columns.versions:
            raise UserError(
                "The input changed during the job, so its rows no longer match the labels in ",
                Key("output.table"),
                ". Run the job again.",
            )

    def _with_labels(self, own: pl.DataFrame, rows: range, has_id: bool) -> pl.DataFrame:
        """Append the columns of `labels.csv`. One whose name the input has already gets a number."""
        parts = self._source.id_parts(rows)
        for dataset, heading in HEADINGS.items():
            if (dataset in self._result or dataset in parts) and not (dataset == "ids" and has_id):
                cells = parts[dataset] if dataset in parts else self._result[dataset][rows.start : rows.stop]
                own = own.hstack([_series(cells).alias(_free_name(heading, own.columns))])
        return own


def _series(cells: Array) -> pl.Series:
    return pl.Series(cells, nan_to_null=True) if cells.dtype.kind in "biuf" else text_series(cells)


def _as_typed(frame: pl.DataFrame, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    """Return the columns of the schema. Those that only other files have are empty."""
    present = {column.name: column for column in frame}
    blank = pl.Series([None]).new_from_index(0, frame.height)
    columns = {name: present.get(name, blank) for name in schema}
    return pl.DataFrame(
        {name: own if own.dtype == schema[name] else own.cast(schema[name]) for name, own in columns.items()}
    )


def _free_name(heading: str, taken: Sequence[str]) -> str:
    folded = {name.casefold() for name in taken}
    names = [heading, *(f"{heading}_{number}" for number in range(2, len(taken) + 3))]
    return next(name for name in names if name not in folded)
