"""Reads tables in Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from tsclust.errors import UserError, listing
from tsclust.io.input.tables.table import BATCH_CELLS, Table, column_names, numbered
from tsclust.settings import InputSettings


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
            self._head_rows = BATCH_CELLS // len(names)
            self.head = scan.head(self._head_rows).collect()

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        if self.head.height < self._head_rows:
            yield numbered(self.head, 1)
            return
        row = 1
        with self._reading():
            chosen = self._scan.select(pl.selectors.by_name(columns))
            for frame in chosen.collect_batches(chunk_size=BATCH_CELLS // len(columns)):
                yield numbered(frame, row)
                row += frame.height

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"{self.name} cannot be read as Parquet ({cause}). Export it again.") from None
