"""Gives the columns their roles in the layouts where each row has a time: long, columns and files."""

from tsclust.errors import Key, UserError, listing
from tsclust.io.input.tables import cells
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.columns import Choice, Columns, one_or_list
from tsclust.io.input.tables.vocabulary import is_explicit_id, is_id_name

MOST_CHOICES = 4  # columns that a message offers for one role


def assign_timed(columns: Columns) -> None:
    """Fill in the time, the id and the values of `columns.roles`."""
    roles = columns.roles
    given = columns.settings.values or []
    columns.reserve(given, "values")
    roles.time = roles.time or _time(columns)
    if roles.layout == "long":
        _assign_id(columns)
    if given:
        roles.values = columns.readings(columns.named(given, "values"))
    elif roles.layout == "columns":
        roles.values = columns.of(Kind.NUMBER, Kind.EMPTY)
        columns.leave_out({name: _why_no_series(name, columns) for name in roles.values})
        _doubt_parts_of_the_date(columns)
    elif columns.wanted.channels and all(map(columns.has, columns.wanted.channels)):
        roles.values = columns.named(columns.wanted.channels, "values")
    else:
        roles.values = columns.of(Kind.NUMBER)
        if len(roles.values) > 1:
            columns.leave_out({name: _why_no_value(name, columns) for name in roles.values})
        if len(roles.values) > 1:
            raise _which_values(columns)


def _why_no_series(name: str, columns: Columns) -> str | None:
    if columns.evidence.is_index(name) and columns.content.is_ordered(name):
        return "row numbers"
    return "times or parts of the date" if columns.evidence.is_calendar(name) else None


def _doubt_parts_of_the_date(columns: Columns) -> None:
    """Ask about columns that are left out as parts of the date, but jump about while the time runs evenly."""
    roles = columns.roles
    erratic = [
        name
        for name in roles.reasons
        if columns.evidence.is_calendar(name) and not columns.content.moves_evenly(name)
    ]
    if erratic and columns.evidence.has_regular_times:
        kept = {*roles.values, *erratic}
        names = [name for name in columns.all if name in kept]
        raise columns.ask(
            f"the numbers in {listing(erratic)} may be parts of the date, or series",
            (columns.excluding(erratic), "leave out"),
            ({"values": ":" if len(erratic) == len(roles.reasons) else names}, "read as series"),
        )


def _why_no_value(name: str, columns: Columns) -> str | None:
    """Return why a column is no value. A count named `user` is one if it varies within each sample."""
    reason = columns.why_no_reading(name)
    if (
        reason == "ids"
        and not is_explicit_id(name)
        and not columns.content.follows_from(name, columns.roles.id)
    ):
        return reason if columns.content.is_ordered(name) else None
    return reason


def _which_values(columns: Columns) -> UserError:
    roles, settings = columns.roles, columns.settings
    choices: list[Choice] = [
        ({"values": roles.values[-1]}, "one reading"),
        ({"values": roles.values if len(roles.values) <= MOST_CHOICES else roles.values[-2:]}, "channels"),
    ]
    if settings.layout == "auto" and not settings.time:
        choices.append(({"layout": "wide"}, "a row a sample"))
    if settings.layout == "auto" and roles.id and not settings.id and columns.content.is_unique(*roles.time):
        choices.append(({"layout": "columns"}, "a column a sample"))
    return columns.ask(f"{listing(roles.values, 20)} all hold numbers", *choices)


def _which_column(columns: Columns, key: str, doubt: str) -> UserError:
    """Return the question for a role that no column clearly has. It offers columns whose cells repeat."""
    free = columns.of(*Kind)
    names = [name for name in free if not columns.content.is_unique(name)] or free
    if not names:
        return UserError(f"{columns.table.name} has no column left for ", Key(f"input.{key}"), ". Add one.")
    choices: list[Choice] = [({key: name}, f"if {name} is") for name in names[:MOST_CHOICES]]
    return columns.ask(f"none of {listing(columns.all)} is clearly {doubt}", *choices)


def _time(columns: Columns) -> list[str]:
    """Return one column, or several that make up one time."""
    times = columns.times()
    if not times and columns.roles.layout == "long":
        raise _which_column(columns, "time", "the time")
    if times == columns.evidence.date_parts:
        return times
    first_cells = {name: cells.as_text(columns.table.head[name][:9]) for name in times}
    clocks = [name for name in times if first_cells[name].str.contains(r"^\d\d?:").all()]
    dates = [name for name in times if name not in clocks]
    is_one_date = len(times) == len(dates) == 1 and columns.kinds[dates[0]] == Kind.TIME
    if is_one_date and not first_cells[dates[0]].str.contains(":").any():
        clocks = [name for name in columns.of(Kind.NUMBER) if name.lower() == "hour"]
    if max(len(dates), len(clocks)) > 1:
        choices: list[Choice] = [({"time": name}, f"if {name} is") for name in times[:MOST_CHOICES]]
        raise columns.ask(f"{listing(times)} may each be the time", *choices)
    return dates + clocks


def _assign_id(columns: Columns) -> None:
    roles, content = columns.roles, columns.content
    keys = columns.keys()
    if not roles.id:
        keys = [key for key in keys if not content.is_unique(key)] or keys  # not the number of the reading
        keys = [key for key in keys if not _is_measured(key, keys, columns)]
        if not keys:
            raise _which_column(columns, "id", "the id")
        # A few repeats under an id are mistakes. If most readings repeat, another column tells them apart.
        named = list(filter(is_id_name, keys))
        is_enough = named and content.distinct(*named, *roles.time) > 0.6 * content.height
        roles.id = columns.fewest(named if is_enough else keys, roles.time)
        if len(roles.id) > max(len(named), 1) and not content.is_unique(*roles.id, *roles.time):
            raise columns.ask(
                f"{listing(roles.id)} may each name the samples",
                ({"id": roles.id[0]}, "the first alone"),
                ({"id": one_or_list(roles.id)}, "all together"),
            )
    roles.spare_keys = [key for key in keys if key not in roles.id]


def _is_measured(key: str, keys: list[str], columns: Columns) -> bool:
    """Return whether numbers that are named like an id vary within samples that text already tells apart."""
    if columns.kinds[key] != Kind.NUMBER or is_explicit_id(key) or key in columns.codes:
        return False
    content, time = columns.content, columns.roles.time
    texts = [other for other in keys if columns.kinds[other] == Kind.TEXT]
    if not texts or not content.is_unique(*texts, *time):
        return False
    comes_later = columns.all.index(key) > columns.all.index(texts[0])
    has_few_rows_each = 2 * content.distinct(key) > content.height
    return (comes_later and has_few_rows_each) or not all(content.follows_from(text, [key]) for text in texts)
