"""Reads the table that a query returns, from any database that SQLAlchemy has a driver for."""

import itertools
import re
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import polars as pl
import sqlalchemy as sql

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError, listing, nearest
from tsclust.io.input.database_url import expanded, malformed_url
from tsclust.io.input.tables import postgres
from tsclust.io.input.tables.table import Table, column_names, numbered
from tsclust.passwords import HIDDEN, passwords_in, without_passwords
from tsclust.settings import InputSettings

HEAD_CELLS = 2**19
FETCH_CELLS = 2**15  # few, because each is a Python object on its way, and those should stay in the cache
PIECES = 16  # fetches to a frame
QUOTED_NAME = r"""(?:\w+|"[^"]+"|`[^`]+`|\[[^]]+\])"""
SQL_START = r"(?is)\s*(?:(?:select|with|values|table|pragma|call|exec|execute|show)\s.*|[(/-].*)"

Rows = Sequence[Sequence[Any]]


class DatabaseTable(Table):
    """The query runs in a transaction that is never committed; on SQLite and PostgreSQL, a read-only one."""

    def __init__(self, file: Path | None, settings: InputSettings) -> None:
        super().__init__(without_passwords(settings.path), settings)
        self._secrets = passwords_in("", settings.query or "")
        self._numeric: set[str] = set()
        self._unlisted_name: str | None = None
        self._faults: tuple[type[Exception], ...] = (sql.exc.SQLAlchemyError,)
        with self._reading():
            self._engine = sql.create_engine(self._url(file), poolclass=sql.NullPool)
            self._faults += (self._engine.dialect.loaded_dbapi.Error,)
            self._query = self._statement()
        self._frames = self._fetch()
        self._is_fresh = True  # no frame after the head has been fetched
        self.head = self._fetch_head()

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        self._numeric.update(numeric)
        if not self._is_fresh:  # normally the query that gave the head goes on, and so runs once
            self.close()
            self._frames = self._fetch()
        first = [self.head] if self._is_fresh else []
        self._is_fresh = False
        row = 1
        for frame in itertools.chain(first, self._frames):
            yield numbered(frame, row)
            row += frame.height

    def close(self) -> None:
        self._frames.close()

    def _url(self, file: Path | None) -> sql.URL:
        if file:
            # Batches are fetched in a thread, one at a time.
            options = {"mode": "ro", "uri": "true", "check_same_thread": "false"}
            return sql.URL.create("sqlite", database=f"file:{quote(str(file.resolve()))}", query=options)
        text = expanded(self.settings.path)
        try:
            url = sql.make_url(re.sub("^postgres://", "postgresql://", text))
        except (ValueError, sql.exc.ArgumentError):
            url = None
        if url is None or "@" in f"{url.host}{url.database}":  # either would show a part of the password
            raise malformed_url()
        self._secrets += map(unquote, passwords_in(text, ""))
        return url

    def _statement(self) -> str:
        """Return the SQL to run: `input.query` itself, or a SELECT of the table that it names."""
        query = (self.settings.query or "").strip().rstrip(";")
        if not query:
            tables = self._table_names(None)
            if len(tables) != 1:
                raise self._table_needed(" is needed: a SELECT, or the name of a table.", tables, tables[:1])
            self.notes.append(f"table {tables[0]}")
            return self._select_all(None, tables[0])
        is_name = re.fullmatch(rf"{QUOTED_NAME}(?:\.{QUOTED_NAME})*", query)
        if (is_name or not re.fullmatch(SQL_START, query)) and (table := self._find_table(query)):
            return self._select_all(*table)
        if not is_name:
            return query
        self._unlisted_name = query  # the server may still know it, as it does a system table
        return f"SELECT * FROM {query}"

    def _table_names(self, schema: str | None) -> list[str]:
        inspector = sql.inspect(self._engine)
        names = inspector.get_table_names(schema) + inspector.get_view_names(schema)
        with suppress(NotImplementedError):
            names += inspector.get_materialized_view_names(schema)
        return names

    def _find_table(self, name: str) -> tuple[str | None, str] | None:
        """Return the schema and table that a name stands for. Letter case counts only to tell two apart."""
        if table := _same_name(name, self._table_names(None)):
            return None, table
        prefix, _, rest = name.partition(".")
        schema = _same_name(prefix, sql.inspect(self._engine).get_schema_names()) if rest else None
        if schema and (table := _same_name(rest, self._table_names(schema))):
            return schema, table
        return None

    def _select_all(self, schema: str | None, table: str) -> str:
        statement = sql.select(sql.text("*")).select_from(sql.table(table, schema=schema))
        text = str(statement.compile(self._engine))
        # The text is run without parameters, so a percent sign must not stay doubled.
        return text.replace("%%", "%") if "format" in self._engine.dialect.paramstyle else text

    def _table_needed(self, problem: str, tables: list[str], likely: list[str]) -> UserError:
        advice = [part for table in likely for part in (" Try ", Remedy({"input.query": table}), ".")]
        return UserError(
            Key("input.query"), f"{problem} {self.name} has: {listing(tables) or 'none'}.", *advice
        )

    def _fetch_head(self) -> pl.DataFrame:
        """Return the first frame. If a table's name is unknown, the error offers the nearest one."""
        try:
            return next(self._frames)
        except UserError as error:
            if self._unlisted_name is None:
                raise
            with self._reading():
                tables = self._table_names(None)
            meant = nearest(self._unlisted_name, tables)
            problem = f" names no table that can be read ({error.args[1].strip(': .')})."
            raise self._table_needed(problem, tables, [meant] if meant else tables[:1]) from None

    def _fetch(self) -> Generator[pl.DataFrame, None, None]:
        """Run the query, and yield its rows in at least one frame."""
        with self._reading(), self._engine.connect() as connection:
            connection.execution_options(no_parameters=True, postgresql_readonly=True)
            if columns := postgres.describe(connection, self._query):
                yield from postgres.copy_frames(connection, self._query, columns, self._numeric, self.name)
                return
            result = connection.execution_options(stream_results=True).exec_driver_sql(self._query)
            if not result.returns_rows:
                raise UserError(
                    Key("input.query"), " returns no rows. Write a SELECT, or the name of a table."
                )
            names = column_names(list(result.keys()), self.name)
            # SQLite's own cursor is as lazy as SQLAlchemy's, and makes no second object of each row.
            cursor: Any = result.cursor if connection.dialect.name == "sqlite" else result
            pieces = iter(lambda: cursor.fetchmany(max(FETCH_CELLS // len(names), 1)), [])
            yield _frame(cursor.fetchmany(max(HEAD_CELLS // len(names), 100)), names)
            yield from _typed_frames(pieces, names, self._numeric)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise UserError(f"{self.name} needs a driver ({error}). Install it with pip.") from None
        except self._faults as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            for secret in self._secrets:
                cause = cause.replace(secret, HIDDEN)
            advice = "Check ", Key("input.path"), " and ", Key("input.query"), "."
            raise UserError(f"{self.name} cannot be read", f": {cause}. ", *advice) from None


def _same_name(name: str, known: list[str]) -> str | None:
    """Return the known name that is spelled exactly so, or else the only one that differs just in case."""
    if name in known:
        return name
    alike = [other for other in known if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def _typed_frames(
    pieces: Iterator[Rows], names: list[str], numeric: Collection[str]
) -> Iterator[pl.DataFrame]:
    """Yield the rows as frames. The `numeric` columns are converted in one call, unless one holds text."""
    numbers = [name for name in names if name in numeric]
    others = [name for name in names if name not in numeric]
    is_number = [name in numeric for name in names]
    places = [at for at, name in enumerate(names) if name not in numeric]

    def split_numbers(rows: Rows) -> tuple[Rows, Array | None]:
        """Return the other columns and the numbers, or else the rows as they are and None."""
        every = list(itertools.chain.from_iterable(rows))
        labels = [every[at :: len(names)] for at in places]
        cells = list(itertools.compress(every, is_number * len(rows)))
        try:
            return labels, pl.Series(cells, dtype=pl.Float64).to_numpy().reshape(-1, len(numbers))
        except (TypeError, ValueError):
            return rows, None

    while parts := list(map(split_numbers, itertools.islice(pieces, PIECES))):
        for is_typed, run in itertools.groupby(parts, lambda part: part[1] is not None):
            cells, values = zip(*run, strict=True)
            if not is_typed:
                yield _frame(list(itertools.chain(*cells)), names)
                continue
            labels = (list(itertools.chain(*column)) for column in zip(*cells, strict=True))
            frame = pl.DataFrame(np.concatenate(values), numbers, orient="row")
            yield frame.hstack(list(map(_column, others, labels)))


def _frame(rows: Rows, names: list[str]) -> pl.DataFrame:
    cells = list(itertools.chain.from_iterable(rows))
    return pl.DataFrame([_column(name, cells[at :: len(names)]) for at, name in enumerate(names)])


def _column(name: str, values: Sequence[Any]) -> pl.Series:
    """Return a column of numbers, or else one of text, which is then read as a file's cells are."""
    types = set(map(type, values)) - {type(None)}
    if types == {int} or (float in types and types <= {int, float}):
        return pl.Series(name, values, pl.Float64 if float in types else pl.Int128)
    return pl.Series(name, [value if value is None else str(value) for value in values], pl.String)
