"""Tables that a query returns, from any database that SQLAlchemy has a driver for."""

import itertools
import os
import re
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import polars as pl
import sqlalchemy as sql

from tsclust.arrays import Array
from tsclust.errors import UserError, listing
from tsclust.io.input.tables import postgres
from tsclust.io.input.tables.table import Table, column_names, numbered
from tsclust.passwords import without_passwords
from tsclust.settings import InputSettings

HEAD_CELLS = 2**19
FETCH_CELLS = 2**15  # few, because each is a Python object on its way, and those should stay in the cache
PIECES = 16  # fetches to a frame
VARIABLE = r"\$\{(\w+)\}"

Rows = Sequence[Sequence[Any]]


class DatabaseTable(Table):
    """The query runs in a transaction that is never committed; on SQLite and PostgreSQL, a read-only one."""

    def __init__(self, file: Path | None, settings: InputSettings) -> None:
        super().__init__(without_passwords(settings.path), settings)
        self._secrets: list[str] = []
        self._numeric: set[str] = set()
        self._faults: tuple[type[Exception], ...] = (sql.exc.SQLAlchemyError,)
        with self._reading():
            self._engine = sql.create_engine(self._url(file), poolclass=sql.NullPool)
            self._faults += (self._engine.dialect.loaded_dbapi.Error,)
            self._query = self._statement()
        self._frames, self._is_fresh = self._fetch(), True
        self.head = next(self._frames)

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        self._numeric.update(numeric)
        if not self._is_fresh:  # normally the query that gave the head goes on, and so runs once
            self.close()
            self._frames = self._fetch()
        first, self._is_fresh = [self.head] * self._is_fresh, False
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
        for name in re.findall(VARIABLE, self.settings.path):
            if name not in os.environ:
                raise UserError(f"input.path: the environment variable {name} is not set. Export it.")
        text = re.sub(VARIABLE, lambda name: quote(os.environ[name[1]], safe=""), self.settings.path)
        try:
            url = sql.make_url(re.sub("^postgres://", "postgresql://", text))
        except (ValueError, sql.exc.ArgumentError):
            url = None
        if url is None or "@" in f"{url.host}{url.database}":  # either would show a part of the password
            raise UserError(
                "input.path is no database URL of the form postgresql://user:${VARIABLE}@host:5432/name. "
                "A password with special characters is best given through such a variable."
            )
        self._secrets = [str(word) for word in (url.password, url.query.get("password")) if word]
        return url

    def _statement(self) -> str:
        query = (self.settings.query or "").strip().rstrip(";")
        if not query:
            inspector = sql.inspect(self._engine)
            tables = inspector.get_table_names() + inspector.get_view_names()
            if len(tables) != 1:
                raise UserError(
                    f"input.query is needed: a SELECT, or the name of a table. "
                    f"{self.name} has: {listing(tables) or 'none'}."
                )
            self.notes.append(f"table {tables[0]}")
            return f"SELECT * FROM {self._engine.dialect.identifier_preparer.quote(tables[0])}"
        return f"SELECT * FROM {query}" if re.fullmatch(r"[\w.]+", query) else query

    def _fetch(self) -> Generator[pl.DataFrame, None, None]:
        """At least one frame."""
        with self._reading(), self._engine.connect() as connection:
            connection.execution_options(no_parameters=True, postgresql_readonly=True)
            if columns := postgres.describe(connection, self._query):
                yield from postgres.copied(connection, self._query, columns, self._numeric, self.name)
                return
            result = connection.execution_options(stream_results=True).exec_driver_sql(self._query)
            if not result.returns_rows:
                raise UserError("input.query returns no rows. Write a SELECT, or the name of a table.")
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
                cause = cause.replace(secret, "***")
            raise UserError(
                f"{self.name} cannot be read: {cause}. Check input.path and input.query."
            ) from None


def _typed_frames(
    pieces: Iterator[Rows], names: list[str], numeric: Collection[str]
) -> Iterator[pl.DataFrame]:
    """The cells of all `numeric` columns go through Polars as one list, unless one of them is no number."""
    numbers = [name for name in names if name in numeric]
    others = [name for name in names if name not in numeric]
    is_number = [name in numeric for name in names]
    places = [at for at, name in enumerate(names) if name not in numeric]

    def parted(rows: Rows) -> tuple[Rows, Array | None]:
        every = list(itertools.chain.from_iterable(rows))
        labels = [every[at :: len(names)] for at in places]
        cells = list(itertools.compress(every, is_number * len(rows)))
        try:
            return labels, pl.Series(cells, dtype=pl.Float64).to_numpy().reshape(-1, len(numbers))
        except (TypeError, ValueError):
            return rows, None

    while parts := list(map(parted, itertools.islice(pieces, PIECES))):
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
    """Numbers stay numbers. All else becomes text, and is then read as a file's cells are."""
    types = set(map(type, values)) - {type(None)}
    if types == {int} or (float in types and types <= {int, float}):
        return pl.Series(name, values, pl.Float64 if float in types else pl.Int128)
    return pl.Series(name, [value if value is None else str(value) for value in values], pl.String)
