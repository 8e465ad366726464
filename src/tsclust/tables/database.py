"""Tables that a query returns, from any database that SQLAlchemy has a driver for."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl
import sqlalchemy as sql

from tsclust.errors import UserError, listing, without_passwords
from tsclust.settings import InputSettings
from tsclust.tables.table import Table, column_names, numbered

FETCH_CELLS = 2**19  # few, because each is a Python object on its way
VARIABLE = r"\$\{(\w+)\}"


class DatabaseTable(Table):
    """The query runs in a transaction that is never committed; on SQLite and PostgreSQL, a read-only one."""

    def __init__(self, file: Path | None, settings: InputSettings) -> None:
        super().__init__(without_passwords(settings.path), settings)
        self._secrets: list[str] = []
        self._open = ExitStack()
        with self._reading():
            self._engine = sql.create_engine(self._url(file), poolclass=sql.NullPool)
            self._query = self._statement()
        self._started: Iterator[pl.DataFrame] | None = self._fetch()
        self.head = next(self._started)

    def frames(self, columns: Sequence[str], numeric: Sequence[str]) -> Iterator[pl.DataFrame]:
        # The query that gave the head goes on, so it normally runs once.
        started, self._started = self._started, None
        row = 1
        for part in ([self.head], started) if started else (self._fetch(),):
            for frame in part:
                yield numbered(frame, row)
                row += frame.height

    def close(self) -> None:
        with self._reading():
            self._open.close()

    def _url(self, file: Path | None) -> sql.URL:
        if file:
            options = {"mode": "ro", "uri": "true"}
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
        query = (self.settings.query or "").strip()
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

    def _fetch(self) -> Iterator[pl.DataFrame]:
        """At least one frame."""
        with self._reading():
            connection = self._open.enter_context(self._engine.connect())
            connection.execution_options(stream_results=True, no_parameters=True, postgresql_readonly=True)
            result = connection.exec_driver_sql(self._query)
            if not result.returns_rows:
                raise UserError("input.query returns no rows. Write a SELECT, or the name of a table.")
            names = column_names(list(result.keys()), self.name)
            size = max(FETCH_CELLS // len(names), 100)
            while True:
                rows = result.fetchmany(size)
                columns = zip(*rows, strict=True) if rows else [()] * len(names)
                yield pl.DataFrame([_column(*named) for named in zip(names, columns, strict=True)])
                if not rows:
                    return

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise UserError(f"{self.name} needs a driver ({error}). Install it with pip.") from None
        except sql.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            for secret in self._secrets:
                cause = cause.replace(secret, "***")
            raise UserError(
                f"{self.name} cannot be read: {cause}. Check input.path and input.query."
            ) from None


def _column(name: str, values: Sequence[Any]) -> pl.Series:
    """Numbers stay numbers. All else becomes text, and is then read as a file's cells are."""
    types = set(map(type, values)) - {type(None)}
    if types == {int} or (float in types and types <= {int, float}):
        return pl.Series(name, values, pl.Float64 if float in types else pl.Int128)
    return pl.Series(name, [value if value is None else str(value) for value in values], pl.String)
