"""Decides a table's layout and the role of each column, or asks for the settings that would."""

import re

import polars as pl

from tsclust.errors import UserError, listing
from tsclust.storage.naming import is_time_stem, words_of
from tsclust.tables import cells, vocabulary
from tsclust.tables.cells import Kind
from tsclust.tables.columns import Columns, Roles, Wanted, override
from tsclust.tables.table import Table
from tsclust.tables.vocabulary import is_id_name, is_no_reading, is_time_name
from tsclust.tables.wide_roles import assign_wide


def find_roles(table: Table, several_files: bool, wanted: Wanted) -> Roles:
    if not table.head.height:
        raise UserError(f"{table.name} has no rows of data. Export it again.")
    columns = Columns(table, wanted)
    roles = columns.roles
    if roles.layout == "auto":
        roles.layout = _layout(columns, several_files)
    unheeded = {"wide": ("time",), "long": (), "columns": ("id", "weight"), "files": ("id",)}[roles.layout]
    for key in table.settings.given(*unheeded):
        raise UserError(
            f"input.{key} does not apply to the {roles.layout} layout. Leave it out, or set input.layout."
        )
    (assign_wide if roles.layout == "wide" else _assign_timed)(columns)
    if not roles.values:
        raise UserError(
            f"{table.name} has no column of readings; it has {listing(columns.all)}. If those are not its "
            "columns, check input.header, input.separator or input.sheet; else name them with input.values."
        )
    return roles


def _layout(columns: Columns, several_files: bool) -> str:
    settings, roles = columns.settings, columns.roles
    times, keys = columns.times(), roles.id or columns.keys()
    is_named = bool(roles.id) or any(map(is_id_name, keys))
    stem, sequence = columns.sequence()
    if not roles.time:
        if any(map(columns.has, [*(settings.attributes or ()), *columns.wanted.attributes[:1]])):
            return "wide"
        # m1, m2 and 1001, 1002 may as well be meters; wk1, h1 and dates are times.
        is_dated = bool(sequence) and cells.kinds_of(pl.DataFrame([sequence[:1]]))[0, 0] == Kind.TIME
        if is_time_stem(stem) and (
            is_dated or re.search(r"[^\W\d_]{2}|h|^#$" if keys else r"[^\W\d_]{2}|h", stem)
        ):
            return "wide"
    if not times:
        return "files" if several_files and len(columns.all) == 1 else "wide"
    is_series = columns.distinct(times) > 0.9 * columns.head.height
    if several_files and is_series and not is_named:
        return "files"
    values = settings.values or [name for name in columns.of(Kind.NUMBER) if name not in (*keys, *times)]
    is_first = bool(roles.time) or times[0] in (next(iter(columns.kinds)), columns.all[-1])
    names_rows = any(columns.is_unique(key) for key in keys)
    if is_series and is_first and not is_named and not names_rows and (not keys or len(values) > 1):
        if sequence[:2] not in (["0", "1"], ["1", "2"]):
            return "columns"
    elif names_rows and not roles.time and (len(values) > 1 or columns.distinct(times) > 1):
        if is_named or not (is_series and is_first):
            return "wide"
    elif keys:
        return "long"
    raise columns.ask(
        f"its layout is unclear, with the times in {listing(times)}",
        "input.layout=long and input.id=COLUMN (a row a reading)",
        "input.layout=columns (a column a sample)",
        "input.layout=wide (a row a sample)",
    )


def _assign_timed(columns: Columns) -> None:
    """The layouts with a column of times."""
    settings, roles = columns.settings, columns.roles
    roles.values = columns.named(settings.values, "values")
    columns.kinds = {name: kind for name, kind in columns.kinds.items() if name not in roles.values}
    times = columns.times()
    if len(times) > 1 and not roles.time:
        clocks = [
            name for name in times if cells.as_text(columns.head[name][:9]).str.contains(r"^\d\d?:").all()
        ]
        dates = [name for name in times if name not in clocks]
        if (len(dates), len(clocks)) != (1, 1) and [words_of(name) for name in times] != [
            ["year"],
            ["month"],
            ["day"],
        ][: len(times)]:
            raise columns.ask(
                f"{listing(times)} may each be the time", *(override("time", [name]) for name in times[:3])
            )
        times = dates + clocks
    if not times and roles.layout == "long":
        raise columns.ask(f"none of {listing(columns.all)} is clearly the time", "input.time=COLUMN")
    roles.time = times
    if roles.layout == "long":
        _long_id(columns)
    if roles.values:
        return
    if roles.layout == "columns":
        roles.values = [name for name in columns.of(Kind.NUMBER, Kind.EMPTY) if not is_time_name(name)]
        columns.doubt(
            [name for name in roles.values if columns.is_index(name) or vocabulary.is_total(name)],
            "values",
        )
        return
    numbers = [name for name in columns.of(Kind.NUMBER) if not columns.is_index(name)]
    roles.values = [name for name in numbers if not is_no_reading(name)] or [
        name for name in numbers if vocabulary.is_total(name)
    ]
    if columns.wanted.channels and all(map(columns.has, columns.wanted.channels)):
        roles.values = columns.named(columns.wanted.channels, "values")
    elif len(roles.values) > 1:
        raise columns.ask(
            f"{listing(roles.values, 20)} all hold numbers",
            f"{override('values', roles.values[-1:])} (one reading)",
            f"{override('values', roles.values[-2:])} (channels)",
            "input.layout=wide (a row a sample)",
        )


def _long_id(columns: Columns) -> None:
    roles, keys = columns.roles, columns.keys()
    if not roles.id:
        keys = [key for key in keys if not columns.is_unique(key)] or keys  # not the number of the reading
        if not keys:
            raise columns.ask(f"none of {listing(columns.all)} clearly names the samples", "input.id=COLUMN")
        roles.id = columns.fewest([key for key in keys if is_id_name(key)] or keys, roles.time)
        if len(roles.id) > 1 and not columns.is_unique(*roles.id, *roles.time):
            raise columns.ask(
                f"{listing(roles.id)} may each name the samples",
                override("id", roles.id[:1]),
                override("id", roles.id),
            )
    roles.spare_keys = [key for key in keys if key not in roles.id]
