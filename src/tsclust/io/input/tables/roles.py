"""Decides a table's layout and the role of each column, or asks for the settings that would."""

import polars as pl

from tsclust.errors import UserError, listing
from tsclust.io.input.naming import is_time_stem, words_of
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.columns import Columns, Roles, Wanted, override
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.vocabulary import is_id_name, is_no_reading, is_time_name, is_total
from tsclust.io.input.tables.wide_roles import assign_wide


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
    if not roles.time and _names_attributes(columns, bool(keys)):
        return "wide"
    if not times:
        return "files" if several_files and len(columns.all) == 1 else "wide"
    has_id = bool(roles.id) or any(map(is_id_name, keys))
    is_one_series = columns.distinct(times) > 0.9 * columns.head.height
    if several_files and is_one_series and not has_id:
        return "files"
    numbers = [name for name in columns.of(Kind.NUMBER) if name not in (*keys, *times)]
    has_several = len(settings.values or numbers) > 1
    is_led_by_time = is_one_series and (
        bool(roles.time) or times[0] in (next(iter(columns.kinds)), columns.all[-1])
    )
    keys_name_rows = any(map(columns.is_unique, keys))
    if is_led_by_time and not has_id and not keys_name_rows and (has_several or not keys):
        if numbers[:2] not in (["0", "1"], ["1", "2"]):  # those may be the hours of each day
            return "columns"
    elif keys_name_rows and not roles.time and (has_several or columns.distinct(times) > 1):
        if has_id or not is_led_by_time:
            return "wide"
    elif keys:
        return "long"
    raise columns.ask(
        f"its layout is unclear, with the times in {listing(times)}",
        f"input.layout=long {override('id', [*keys, *numbers, 'COLUMN'][:1])} (a row a reading)",
        "input.layout=columns (a column a sample)",
        "input.layout=wide (a row a sample)",
    )


def _names_attributes(columns: Columns, has_keys: bool) -> bool:
    """Whether the settings or the header show that each column is an attribute or a time step."""
    if any(map(columns.has, [*(columns.settings.attributes or ()), *columns.wanted.attributes[:1]])):
        return True
    stem, sequence = columns.sequence()
    if not is_time_stem(stem):
        return False
    # m1, m2 may as well be meters, and so may 1001, 1002 if no column names the rows.
    is_dated = cells.kinds_of(pl.Series(sequence[:1]))[0] == Kind.TIME
    return (
        is_dated or (stem == "#" and has_keys) or any(len(word) > 1 or word == "h" for word in words_of(stem))
    )


def _assign_timed(columns: Columns) -> None:
    """The layouts with a column of times."""
    roles, given = columns.roles, columns.settings.values or []
    columns.reserve(given, "values")
    roles.time = roles.time or _time(columns)
    if roles.layout == "long":
        _long_id(columns)
    if given:
        roles.values = columns.readings(columns.named(given, "values"))
    elif roles.layout == "columns":
        roles.values = [name for name in columns.of(Kind.NUMBER, Kind.EMPTY) if not is_time_name(name)]
        columns.doubt([name for name in roles.values if columns.is_index(name) or is_total(name)], "values")
    elif columns.wanted.channels and all(map(columns.has, columns.wanted.channels)):
        roles.values = columns.named(columns.wanted.channels, "values")
    else:
        numbers = (name for name in columns.of(Kind.NUMBER) if name not in columns.codes)
        roles.values = [name for name in numbers if not (is_no_reading(name) or columns.is_index(name))]
        if len(roles.values) > 1:
            raise columns.ask(
                f"{listing(roles.values, 20)} all hold numbers",
                f"{override('values', roles.values[-1:])} (one reading)",
                f"{override('values', roles.values[-2:])} (channels)",
                "input.layout=wide (a row a sample)",
            )


def _time(columns: Columns) -> list[str]:
    """One column, or several that make up one time."""
    times = columns.times()
    if not times and columns.roles.layout == "long":
        raise columns.ask(f"none of {listing(columns.all)} is clearly the time", "input.time=COLUMN")
    if [name.lower() for name in times] in (["year", "month"], ["year", "month", "day"]):
        return times
    clocks = [name for name in times if cells.as_text(columns.head[name][:9]).str.contains(r"^\d\d?:").all()]
    dates = [name for name in times if name not in clocks]
    if len(dates) == 1 and columns.kinds[dates[0]] == Kind.TIME and not clocks:
        is_timed = cells.as_text(columns.head[dates[0]][:9]).str.contains(":").any()
        clocks = [name for name in columns.of(Kind.NUMBER) if name.lower() == "hour" and not is_timed]
    if max(len(dates), len(clocks)) > 1:
        choices = (override("time", [name]) for name in times[:3])
        raise columns.ask(f"{listing(times)} may each be the time", *choices)
    return dates + clocks


def _long_id(columns: Columns) -> None:
    roles, keys = columns.roles, columns.keys()
    if not roles.id:
        keys = [key for key in keys if not columns.is_unique(key)] or keys  # not the number of the reading
        if not keys:
            raise columns.ask(f"none of {listing(columns.all)} clearly names the samples", "input.id=COLUMN")
        # A few repeats under an id are mistakes. If most readings repeat, another column tells them apart.
        named = list(filter(is_id_name, keys))
        is_enough = named and columns.distinct([*named, *roles.time]) > 0.6 * columns.head.height
        roles.id = columns.fewest(named if is_enough else keys, roles.time)
        if len(roles.id) > max(len(named), 1) and not columns.is_unique(*roles.id, *roles.time):
            choices = override("id", roles.id[:1]), override("id", roles.id)
            raise columns.ask(f"{listing(roles.id)} may each name the samples", *choices)
    roles.spare_keys = [key for key in keys if key not in roles.id]
