"""Fetches a PostgreSQL query as CSV through COPY, several times as fast as a Python object for each cell."""

from collections.abc import Collection, Iterator
from typing import Any

import polars as pl
import sqlalchemy as sql

from tsclust.io.input.tables.table import column_names

BLOCK_BYTES = 2**24
NUMBER_TYPES = {20, 21, 23, 700, 701, 1700}  # the server's codes for its integers, floats and numeric
BOOLEAN_TYPE = 16


def describe(connection: sql.Connection, query: str) -> list[tuple[str, Any]] | None:
    """Return the name and type of each column, or None if the query cannot be copied."""
    if connection.dialect.driver != "psycopg":
        return None
    try:
        with connection.exec_driver_sql(f"SELECT * FROM ({query}\n) AS chosen LIMIT 0") as result:
            return [(column[0], column[1]) for column in result.cursor.description]
    except sql.exc.DBAPIError:
        connection.rollback()
        return None


def copy_frames(
    connection: sql.Connection,
    query: str,
    columns: list[tuple[str, Any]],
    numeric: Collection[str],
    where: str,
) -> Iterator[pl.DataFrame]:
    """Yield the rows of the query in at least one frame.

    Only the number columns among `numeric` become floats. The rest is text, so that long ids keep their
    digits. The caller may add to `numeric` between frames.
    """
    types = dict(
        zip(column_names([name for name, _ in columns], where), (code for _, code in columns), strict=True)
    )
    flags = [name for name, code in types.items() if code == BOOLEAN_TYPE]

    def frame(rows: bytearray) -> pl.DataFrame:
        schema = {
            name: pl.Float64 if name in numeric and code in NUMBER_TYPES else pl.String
            for name, code in types.items()
        }
        lead = b"," * (len(types) - 1) + b"\n"  # an empty row, so that no block looks compressed or is empty
        return pl.read_csv(lead + rows, has_header=False, schema=schema)[1:].with_columns(
            pl.col(flags) == "t"
        )

    connection.exec_driver_sql(
        "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; SET LOCAL client_encoding = UTF8"
    )
    driver: Any = connection.connection
    with driver.cursor() as cursor, cursor.copy(f"COPY ({query}\n) TO STDOUT (FORMAT csv)") as copy:
        rows = bytearray()
        for row in copy:
            rows += row
            if len(rows) >= BLOCK_BYTES:
                yield frame(rows)
                rows = bytearray()
    yield frame(rows)
