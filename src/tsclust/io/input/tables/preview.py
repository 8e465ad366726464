"""Shows a table's first rows as they are written, even if the roles of its columns are still open."""

from contextlib import closing, suppress
from typing import NamedTuple

from tsclust.errors import UserError
from tsclust.io.input.formats import Location
from tsclust.io.input.table_columns import Wanted
from tsclust.io.input.tables.division import open_table
from tsclust.io.input.tables.roles import find_roles
from tsclust.settings import InputSettings

ROWS, COLUMNS, LETTERS = 8, 200, 60


class TablePreview(NamedTuple):
    """`roles` gives the columns that the reader takes, by `input` key.

    It is empty if the reader would ask.
    """

    columns: list[str]
    rows: list[list[str]]
    column_count: int
    roles: dict[str, list[str]]


def preview_table(settings: InputSettings, location: Location) -> TablePreview:
    with closing(open_table(location, 0, settings)) as table:
        head = table.head[:ROWS, :COLUMNS]
        roles: dict[str, list[str]] = {}
        with suppress(UserError):
            found = find_roles(table, len(location.files) > 1, Wanted(), set())
            roles = {"id": list(found.id), "time": list(found.time), "values": list(found.values)}
            roles["weight"] = [found.weight] if found.weight else []
        return TablePreview(
            columns=head.columns,
            rows=[["" if cell is None else str(cell)[:LETTERS] for cell in row] for row in head.rows()],
            column_count=table.head.width,
            roles=roles,
        )
