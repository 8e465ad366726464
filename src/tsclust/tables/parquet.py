"""Tables in Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from tsclust.errors import UserError, listing
from tsclust.settings import InputSettings
from tsclust.tables.table import BATCH_CELLS, Table, column_names, numbered


class ParquetTable(Table):
    def __init__(self, path: Path, settings: InputSettings) -> None:
        super().__init__(str(path), settings)
        with self._reading():
            scan = pl.scan_parquet(path.resolve(), glob=False)
            schema = scan.collect_schema()
            if odd := [name for name, dtype in schema.items() if dtype.is_nested() or dtype == pl.Binary]:
                if len(odd) == len(schema):
                    raise UserError(f"{path} has only lists or bytes. Give each number a column or a row.")
                self.notes.append(f"lists and bytes left out: {listing(odd)}")
            names = column_names(schema.names(), self.name)
            kept = (position for position, name in enumerate(schema) if name not in odd)
            self._scan = scan.select(pl.nth(position).alias(names[position]) for position in kept)
            self.head = self._scan.head(BATCH_CELLS // len(names)).collect()

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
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
