"""Decides a table's layout and the role of each column, or asks for the settings that would."""

from collections.abc import Collection

import numpy as np
import polars as pl

from tsclust.errors import Key, Remedy, UserError, listing
from tsclust.io.input.naming import CALENDAR, is_time_stem, words_of
from tsclust.io.input.table_columns import Wanted
from tsclust.io.input.tables import cells, vocabulary
from tsclust.io.input.tables.carrying import check_described_apply, take_described
from tsclust.io.input.tables.categories import check_categories_apply, take_named_categories
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.columns import Choice, Columns, Roles
from tsclust.io.input.tables.late_numbers import placeholder_columns
from tsclust.io.input.tables.sums import head_without_sums
from tsclust.io.input.tables.table import Table, repeated_names
from tsclust.io.input.tables.timed_roles import assign_timed
from tsclust.io.input.tables.vocabulary import is_id_name
from tsclust.io.input.tables.wide_roles import assign_wide

UNUSED_SETTINGS = {"wide": ("time",), "long": (), "columns": ("id", "weight"), "files": ("id",)}
PARTS_OF_A_YEAR = {"q#": (4,), "m#": (12,), "w#": (52, 53)}  # by stem, how many columns make a year


def find_roles(table: Table, several_files: bool, wanted: Wanted, varied: Collection[str] = ()) -> Roles:
    """Return the roles that the head shows. The `varied` columns are known to hold numbers further down."""
    if not table.head.height:
        raise UserError(f"{table.name} has no rows of data. Export it again.")
    if table.may_have_footer:
        table.head = head_without_sums(table.head)
    columns = Columns(table, wanted, varied)
    roles = columns.roles
    take_described(columns)
    take_named_categories(columns)
    if roles.layout == "auto":
        roles.layout = _layout(columns, several_files)
    check_categories_apply(roles, table.settings)
    check_described_apply(roles)
    if unused := table.settings.given(*UNUSED_SETTINGS[roles.layout]):
        raise UserError(
            Key(f"input.{unused[0]}"),
            f" does not apply to the {roles.layout} layout. Leave it out (",
            Remedy({f"input.{unused[0]}": None}),
            "), or set ",
            Remedy({"input.layout": "long"}),
            ".",
        )
    if roles.layout == "wide":
        assign_wide(columns)
    else:
        assign_timed(columns)
    _check_values(columns)
    _watch_left_out(columns)
    return roles


def _layout(columns: Columns, several_files: bool) -> str:
    roles = columns.roles
    times = columns.times()
    keys = roles.id or columns.keys()
    if not roles.time and _header_names_attributes(columns, times, bool(keys)):
        return "wide"
    if not times:
        return "files" if several_files and len(columns.all) == 1 else "wide"
    numbers = [name for name in columns.of(Kind.NUMBER) if name not in (*keys, *times)]
    if layout := _layout_with_times(columns, times, keys, numbers, several_files):
        return layout
    choices: list[Choice] = [
        ({"layout": "long", "id": name}, "a row a reading") for name in [*keys, *numbers[:-1]][:1]
    ]
    if not roles.id:
        choices.append(({"layout": "columns"}, "a column a sample"))
    if not roles.time:
        choices.append(({"layout": "wide"}, "a row a sample"))
    raise columns.ask(f"its layout is unclear, with the times in {listing(times)}", *choices)


def _layout_with_times(
    columns: Columns, times: list[str], keys: list[str], numbers: list[str], several_files: bool
) -> str | None:
    """Return the layout of a table that has a column of times, or None if two layouts fit."""
    roles, content = columns.roles, columns.content
    has_id = bool(roles.id) or any(map(is_id_name, keys))
    is_one_series = content.distinct(*times) > 0.9 * content.height
    if several_files and is_one_series and not has_id:
        return "files"
    has_several = len(columns.settings.values or numbers) > 1
    is_led_by_time = is_one_series and (bool(roles.time) or _is_time_axis(columns, times))
    keys_name_rows = any(map(content.is_unique, keys))
    if is_led_by_time and not has_id and not keys_name_rows and (has_several or not keys):
        return None if not roles.time and _may_be_hours(numbers) else "columns"
    if keys_name_rows and not roles.time and (has_several or content.distinct(*times) > 1):
        return "wide" if (has_id or not is_led_by_time) and not _may_be_a_series(keys, columns) else None
    return "long" if keys else None


def _may_be_a_series(keys: list[str], columns: Columns) -> bool:
    """Return whether the only key is a column ID of scattered numbers, beside an even time axis."""
    if keys != ["ID"] or columns.settings.id or columns.kinds["ID"] != Kind.NUMBER:
        return False
    return not columns.content.counts_rows("ID") and columns.evidence.has_regular_times


def _is_time_axis(columns: Columns, times: list[str]) -> bool:
    """Return whether the times are at the table's edge, and are no scattered numbers such as ages."""
    first = next(name for name in columns.kinds if name in times or not columns.evidence.is_index(name))
    if first not in times and times[0] != columns.all[-1]:
        return False
    content = columns.content
    if len(times) > 1 or columns.kinds[times[0]] != Kind.NUMBER or not times[0].lower().endswith("s"):
        return True
    return content.is_ordered(times[0]) or content.is_evenly_spaced(times[0])


def _as_numbers(names: list[str]) -> np.ndarray:
    """Return the numbers that names spell, with NaN for the other names."""
    return pl.Series(names, dtype=pl.String).str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()


def _may_be_hours(names: list[str]) -> bool:
    """Return whether columns that are named by numbers may be the times of each day, as well as samples."""
    numbers = _as_numbers(names)
    if len(numbers) < 2 or np.isnan(numbers[:2]).any():
        return False
    is_even = np.ptp(np.diff(numbers)) < 1e-9
    return bool(
        numbers[:2].tolist() in ([0, 1], [1, 2]) or (is_even and (numbers[0] == 0 or any(numbers % 1)))
    )


def _header_names_attributes(columns: Columns, times: list[str], has_keys: bool) -> bool:
    """Return whether the settings or the header show that each column is an attribute or a time step."""
    if any(map(columns.has, [*(columns.settings.attributes or ()), *columns.wanted.attributes[:1]])):
        return True
    stem, sequence = columns.sequence()
    if _are_parts_of_each_period(columns, times, stem, sequence):
        return True
    if not is_time_stem(stem):
        return False
    # m1, m2 may as well be meters, and so may 1001, 1002 if no column names the rows.
    is_dated = cells.kinds_of(pl.Series(sequence[:1]))[0] == Kind.TIME
    has_time_word = any(len(word) > 1 or word == "h" for word in words_of(stem))
    return is_dated or has_time_word or (stem == "#" and has_keys)


def _are_parts_of_each_period(columns: Columns, times: list[str], stem: str, sequence: list[str]) -> bool:
    """Return whether each row is a period that the columns divide: a year into months, a day into hours."""
    if vocabulary.are_months(
        [name for name in columns.of(Kind.NUMBER, Kind.EMPTY) if name not in times][:12]
    ):
        return True
    parts = [vocabulary.date_part(name) for name in times]
    if parts == ["year"] and len(sequence) in PARTS_OF_A_YEAR.get(stem, ()):
        return True
    if stem == "d#":
        return parts == ["year", "month"] and len(sequence) >= 28
    if stem != "#":
        return False
    if in_calendar := [CALENDAR.get(name.lower(), 0) for name in sequence if name.isalpha()]:
        return len(in_calendar) == len(sequence) and set(np.diff(in_calendar)) <= {1, -6, -11}
    hours = _as_numbers(sequence)
    is_even = np.ptp(np.diff(hours)) < 0.02
    return bool(is_even and any(hours % 1) and (hours[0] == 0 or hours[-1] == 24))


def _check_values(columns: Columns) -> None:
    roles, table = columns.roles, columns.table
    if not (roles.values or any(roles.levels.values())):
        raise UserError(
            f"{table.name} has no column of readings; it has {listing(columns.all)}. "
            "If those are not its columns, check ",
            *(Key("input.header"), ", ", Key("input.separator"), " or ", Key("input.sheet")),
            "; else name them with ",
            Key("input.values"),
            ".",
        )
    used = {*roles.values, *roles.taken}
    repeats = repeated_names(columns.all)
    twins = [name for name, first in repeats.items() if name in used and first in used]
    if twins and not columns.settings.given("attributes", "values"):
        raise columns.ask(
            f"two columns are both named {repeats[twins[0]][:80]}",
            (columns.excluding(twins), "read the first"),
            ({"attributes" if roles.layout == "wide" else "values": ":"}, "read both"),
        )
    if repeats:
        table.notes.append(f"repeated names told apart as {listing(repeats, 4)}")


def _watch_left_out(columns: Columns) -> None:
    """Record the columns that would have been readings, had the head shown numbers in them."""
    roles, settings = columns.roles, columns.settings
    entries = settings.values or (settings.attributes if roles.layout == "wide" else None)
    if roles.layout in ("long", "files") and (entries or columns.wanted.channels):
        return
    limits = placeholder_columns(columns.table)
    limits |= {name: 1 for name, kind in columns.kinds.items() if kind == Kind.EMPTY}
    closed = {*roles.values, *roles.taken, *roles.described, *columns.varied}
    eligible = set(columns.chosen(entries or [":"], "values")) - closed
    roles.watched |= {
        name: limit
        for name, limit in limits.items()
        if name in eligible and columns.kinds.get(name) in (Kind.TEXT, Kind.EMPTY)
    }
