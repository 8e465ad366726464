"""Reads tables in Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import polars as pl

from tsclust.errors import UserError, listing
from tsclust.io.input.tables.table import BATCH_CELLS, Span, Table, column_names, numbered
from tsclust.settings import InputSettings

MANY_COLUMNS = 32
FEW_ROWS = 2**12  # Shorter batches lose time on each column.


class ParquetTable(Table):
    """A Parquet file, without its columns of lists or bytes."""

    def __init__(self, path: Path, settings: InputSettings) -> None:
        super().__init__(str(path), settings)
        with self._reading():
            scan = pl.scan_parquet(path.resolve(), glob=False)
            schema = scan.collect_schema()
            unread = {dtype for dtype in set(schema.values()) if dtype.is_nested() or dtype == pl.Binary}
            if odd := [name for name, dtype in schema.items() if dtype in unread]:
                if len(odd) == len(schema):
                    raise UserError(f"{path} has only lists or bytes. Give each number a column or a row.")
                self.notes.append(f"lists and bytes left out: {listing(odd)}")
            names = column_names(schema.names(), self.name)
            if odd or names != schema.names():
                kept = (position for position, dtype in enumerate(schema.values()) if dtype not in unread)
                scan = scan.select(pl.nth(position).alias(names[position]) for position in kept)
            self._scan = scan
            most = BATCH_CELLS // len(names)
            # Half-size batches divide more evenly among the ranks.
            self._batch_rows = max(most // 2, min(most, FEW_ROWS), 1)
            # A narrow table needs many rows to show that its ids repeat.
            self._head_rows = most if len(names) < MANY_COLUMNS else max(most // 4, min(most, FEW_ROWS))
            self.head = scan.head(self._head_rows).collect()

    def cuts(self) -> range:
        return range(self._batch_rows, self._height, self._batch_rows)

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        start, stop = self.span.start, self.span.stop
        if self.span == Span() and self.head.height < self._head_rows:
            for first in range(0, self.head.height, self._batch_rows):
                yield numbered(self.head.slice(first, self._batch_rows), first + 1)
            return
        with self._reading():
            chosen = self._scan.select(pl.selectors.by_name(columns))
            if self.span != Span():
                chosen = chosen.slice(start, (stop or self._height) - start)
            for frame in chosen.collect_batches(chunk_size=self._batch_rows):
                yield numbered(frame, start + 1)
                start += frame.height

    @cached_property
    def _height(self) -> int:
        with self._reading():
            return self._scan.select(pl.len()).collect().item()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"{self.name} cannot be read as Parquet ({cause}). Export it again.") from None
