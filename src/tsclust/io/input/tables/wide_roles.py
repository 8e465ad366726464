"""Tells the ids of a wide table from its attributes, and both from the columns that are neither."""

import re
from collections.abc import Sequence

import numpy as np

from tsclust.io.input.naming import is_time_stem, names_tell_time, stem_of
from tsclust.io.input.tables import vocabulary
from tsclust.io.input.tables.categories import take_likely_categories
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.columns import Columns
from tsclust.io.input.tables.content import numbers_in
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.vocabulary import is_id_name

ARCHIVE_NAME = r"_(TRAIN|TEST)\.(\w+)(\.gz)?$"  # as the UCR archive names its files


def assign_wide(columns: Columns) -> None:
    """Fill in the id, the classes and the values of `columns.roles`."""
    settings, roles, table = columns.settings, columns.roles, columns.table
    for name in columns.chosen(roles.excluded_steps, "exclude"):
        columns.kinds.pop(name, None)
    roles.excluded_steps = []
    entries = settings.attributes or settings.values or _wanted(columns)
    columns.reserve(entries, "attributes")
    if _starts_with_classes(columns):
        roles.classes = columns.all[0]
    take_likely_categories(columns)
    if settings.id is None:
        roles.id = _id(columns)
        if not entries:
            _doubt_the_id(columns)
    roles.spare_keys = columns.keys()
    roles.spare_times = columns.times()
    roles.values = columns.readings(columns.chosen(entries or [":"], "attributes"))
    if not entries:
        _leave_out_or_doubt(columns)
    if roles.levels:
        roles.is_time_axis = False
    elif table.has_header and roles.values:
        is_named = names_tell_time(roles.values) or vocabulary.are_months(roles.values)
        roles.is_time_axis = is_named or _are_alike(roles.values, table)


def _wanted(columns: Columns) -> list[str]:
    """Return a fitted model's attributes, unless they are the times of another period."""
    wanted = columns.wanted.attributes
    present = list(filter(columns.has, wanted))
    return [] if len(present) < len(wanted) and names_tell_time(wanted) else present


def _starts_with_classes(columns: Columns) -> bool:
    """Return whether a file is named as in the UCR archive, and its first column looks like classes."""
    table, first = columns.table, columns.all[0]
    named = re.search(ARCHIVE_NAME, table.name, re.IGNORECASE)
    if table.has_header or not named or first not in columns.of(*Kind):
        return False
    if columns.kinds[first] != Kind.NUMBER:
        return named[1].isupper() or not columns.content.is_unique(first)
    if not columns.content.is_whole(first):
        return False
    is_archive_format = named[2].lower() in ("tsv", "txt")
    classes = np.unique(columns.content.numbers(first))
    are_numbered = len(classes) > 0 and classes[0] in (-1, 0, 1) and classes[-1] <= len(classes)
    return (named[1].isupper() and is_archive_format) or (
        bool(are_numbered) and (named[1].isupper() or is_archive_format)
    )


def _id(columns: Columns) -> list[str]:
    """Return the columns that name the samples. Row numbers do so only if no names tell the rows apart."""
    content, first = columns.content, columns.all[0]
    numbers = columns.of(Kind.NUMBER)
    keys = columns.keys() + columns.of(Kind.TIME) + _periods(columns)
    index = (
        [first]
        if first in numbers and vocabulary.is_unnamed(first) and columns.evidence.is_index(first)
        else []
    )
    for candidates in (keys, _with_partly_blank(keys, columns), keys + index):
        if found := _telling_rows_apart(candidates, columns):
            return found
    # An id that repeats is reported with its rows. A category such as the region is no id.
    if keys and is_id_name(keys[0]):
        return keys[:1]
    has_one_value = len(set(numbers) - set(keys)) < 2
    if first in keys and (has_one_value or content.distinct(first) > content.height / 2):
        return [first]
    return []


def _doubt_the_id(columns: Columns) -> None:
    """Ask if text names the rows, and the numbers under `ID` or `no` scatter as the attributes do."""
    content, first, found = columns.content, columns.all[0], columns.roles.id
    if len(found) != 1 or columns.kinds[found[0]] != Kind.NUMBER or columns.kinds.get(first) != Kind.TEXT:
        return
    name, others = found[0], columns.of(Kind.NUMBER)
    is_plainly_id = vocabulary.is_explicit_id(name) and not vocabulary.is_short_code(name)
    if is_plainly_id or not is_id_name(name) or name in columns.codes or is_time_stem(columns.sequence()[0]):
        return
    is_numbering = content.is_evenly_spaced(name) and content.height > 2
    is_sorted = content.is_ordered(name) and content.height > 7  # Fewer may be in order by chance.
    if not (is_numbering or is_sorted) and content.is_unique(first) and content.lies_among(name, others):
        raise columns.ask(
            f"{first} and {name} may each name the samples",
            ({"id": name}, f"if {name} does"),
            ({"id": first, "attributes": ":"}, f"if {name} is an attribute"),
        )


def _telling_rows_apart(keys: list[str], columns: Columns) -> list[str]:
    """Return the fewest of these keys that give each row its own id, or none."""
    content = columns.content
    single = [key for key in keys[:1] + list(filter(is_id_name, keys)) if content.is_unique(key)]
    found = single[:1] or columns.fewest(keys)
    if not found or not content.is_unique(*found):
        return []
    if not any(map(is_id_name, found)) and all(map(content.has_blanks, found)):
        found += [key for key in keys if not content.has_blanks(key)][:1]
    has_one_value = len(set(columns.of(Kind.NUMBER)) - set(found)) < 2  # as a long table has
    return [] if len(found) > 1 and has_one_value else found


def _periods(columns: Columns) -> list[str]:
    """Return the columns of numbers that say which period a row covers, such as the year beside months."""
    numbers = columns.of(Kind.NUMBER)
    stem, _ = columns.sequence()
    periods = [
        name for name in numbers if name in columns.evidence.date_parts or columns.evidence.holds_times(name)
    ]
    others = [name for name in numbers if name not in periods]
    if is_time_stem(stem) or stem == "q#" or vocabulary.are_months(others[:12]):
        return periods
    is_asked_for = columns.settings.layout == "wide"
    return [name for name in periods if is_asked_for and name == columns.all[0] and not name.endswith("s")]


def _with_partly_blank(keys: list[str], columns: Columns) -> list[str]:
    """Return the keys and the text beside them that some rows lack, such as a province beside a country."""
    values = (
        name for name in columns.of(Kind.NUMBER) if name not in keys and not columns.evidence.is_index(name)
    )
    leading = columns.all[: columns.all.index(next(values, columns.all[-1]))]
    texts = columns.of(Kind.TEXT)
    return [name for name in leading if name in keys or name in texts] if keys else []


def _why_doubtful(name: str, columns: Columns) -> str | None:
    """Return what a column of numbers may hold instead of an attribute. Yes and no are an attribute."""
    if vocabulary.is_outcome_name(name):
        return "classes or totals"
    if vocabulary.is_calendar_name(name):
        return None
    reason = columns.why_no_reading(name)
    if not reason and is_id_name(name) and columns.content.is_whole(name):
        reason = "codes"
    if reason and columns.content.is_flag(name) and not vocabulary.is_sure_id(name):
        return None
    return reason


def _leave_out_or_doubt(columns: Columns) -> None:
    """Leave out codes and constants beside a run of times. Ask about other doubtful numbers."""
    roles = columns.roles
    stem, _ = columns.sequence()
    columns.leave_out({name: "row numbers" for name in roles.values if columns.evidence.is_index(name)})
    if is_time_stem(stem):
        others = [name for name in roles.values if "#" not in stem_of(name)]
        if vocabulary.are_months(roles.values):
            return
        columns.leave_out({name: _why_doubtful(name, columns) for name in others})
        columns.leave_out(
            {name: "parts of the date" for name in others if columns.evidence.is_calendar(name)}
        )
        _leave_out_constants([name for name in others if name not in roles.reasons], columns)
        columns.doubt([name for name in others if name not in roles.reasons])
        return
    doubtful = [name for name in roles.values if _why_doubtful(name, columns)]
    columns.leave_out({name: "no cell is filled" for name in doubtful if columns.kinds[name] == Kind.EMPTY})
    doubtful = [name for name in doubtful if name not in roles.reasons]
    if columns.settings.id is None and not (roles.id or roles.classes) and len(roles.values) > 1:
        _doubt_the_layout(columns)
        if roles.values[0] not in doubtful and _looks_like_a_label(roles.values[0], columns):
            doubtful.insert(0, roles.values[0])
    columns.doubt(doubtful)


def _leave_out_constants(names: list[str], columns: Columns) -> None:
    for name in names:
        if columns.content.distinct(name) == 1 and name not in columns.varied:
            columns.leave_out({name: "the same in every row"})
            columns.roles.watched[name] = 2


def _doubt_the_layout(columns: Columns) -> None:
    """Ask if the first two columns pair up as the ids and times of a long table do."""
    content = columns.content
    first, second = columns.all[:2]
    if second not in columns.roles.values or columns.settings.layout != "auto":
        return
    sizes = content.distinct(first), content.distinct(second)
    is_grid = min(sizes) > 1 and sizes[0] * sizes[1] <= 1.25 * content.height
    is_telling = columns.table.kinds[first] == Kind.TEXT or content.height >= 20
    if is_grid and is_telling and content.is_unique(first, second):
        raise columns.ask(
            f"each {first} has a row for each {second}",
            ({"id": first, "time": second}, "a row a reading"),
            ({"layout": "wide"}, "a row a sample"),
        )


def _looks_like_a_label(name: str, columns: Columns) -> bool:
    """Return whether the whole numbers in a first column may be ids or, without a header, classes."""
    table = columns.table
    first, second = numbers_in(table.glance[columns.roles.values[:2]], table).T
    if (first != np.floor(first)).any() or len(first) < 3 or vocabulary.is_quantity(name):
        return False
    first = np.nan_to_num(first, posinf=0, neginf=0)
    distinct = len(set(first))
    if distinct == len(first) and ((np.diff(first) == 1).all() or first.min() > 100 * np.abs(second).max()):
        return True
    if table.has_header:
        is_word = len(name) > 1 and stem_of(name) != stem_of(columns.roles.values[1])
        return is_word and distinct == len(first)
    may_be_archive = table.name.lower().endswith(".tsv") or re.search(ARCHIVE_NAME, table.name, re.IGNORECASE)
    is_class = bool(may_be_archive) and 1 < distinct <= len(first) / 2
    return is_class or bool((second > np.floor(second)).any())


def _are_alike(names: Sequence[str], table: Table) -> bool:
    """Return whether columns are numbered and of one scale, as the steps of a series are."""
    stems = set(map(stem_of, names))
    if len(names) < 3 or len(stems) > 1 or stems == {"share_#"}:  # `mixes.csv` numbers clusters, not steps
        return False
    spreads = np.ma.masked_invalid(numbers_in(table.glance[list(names)], table)).std(axis=0).compressed()
    spreads = spreads[spreads > 0]
    return bool(len(spreads) and spreads.max() <= 10 * spreads.min())
