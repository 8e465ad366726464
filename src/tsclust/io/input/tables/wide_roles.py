"""Tells the ids of a wide table from its attributes, and both from the columns that are neither."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.io.input.naming import is_time_stem, names_tell_time, stem_of
from tsclust.io.input.tables import cells, vocabulary
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.columns import Columns, override
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.vocabulary import is_id_name, may_be_no_reading


def assign_wide(columns: Columns) -> None:
    settings, roles, table = columns.settings, columns.roles, columns.table
    for name in columns.chosen(roles.excluded_steps, "exclude"):
        columns.kinds.pop(name, None)
    roles.excluded_steps = []
    entries = settings.attributes or settings.values or _wanted(columns)
    columns.reserve(entries, "attributes")
    is_archive = not table.has_header and re.search(r"(?i)_(TRAIN|TEST)\.\w+(\.gz)?$", table.name)
    if is_archive and columns.all[0] in columns.of(*Kind):
        roles.classes = columns.all[0]  # as the UCR archive has it
    if settings.id is None:
        roles.id = _id(columns)
    roles.values = columns.readings(columns.chosen(entries or [":"], "attributes"))
    if not entries:
        _leave_out_or_doubt(columns)
    if table.has_header and roles.values:
        roles.is_time_axis = names_tell_time(roles.values) or _are_alike(roles.values, table)


def _wanted(columns: Columns) -> list[str]:
    """A fitted model's attributes, unless they are the times of another period."""
    wanted = columns.wanted.attributes
    present = list(filter(columns.has, wanted))
    return [] if len(present) < len(wanted) and names_tell_time(wanted) else present


def _id(columns: Columns) -> list[str]:
    first, numbers = columns.all[0], columns.of(Kind.NUMBER)
    keys = columns.keys() + columns.of(Kind.TIME) + [first] * (first in numbers and columns.is_index(first))
    if single := [key for key in keys[:1] + list(filter(is_id_name, keys)) if columns.is_unique(key)]:
        return single[:1]
    fewest = columns.fewest(keys)
    has_one_value = len(set(numbers) - set(fewest)) < 2  # as a long table has
    if fewest and columns.is_unique(*fewest) and not (len(fewest) > 1 and has_one_value):
        return fewest
    # An id that repeats is reported with its rows. A category such as the region is no id.
    if keys and is_id_name(keys[0]):
        return keys[:1]
    if first in keys and (has_one_value or columns.distinct([first]) > columns.head.height / 2):
        return [first]
    return []


def _leave_out_or_doubt(columns: Columns) -> None:
    """Beside a run of times, codes and constants are no readings. Other doubtful numbers need a word."""
    roles = columns.roles
    stem, _ = columns.sequence()
    roles.values = [name for name in roles.values if not columns.is_index(name)]
    doubtful = [name for name in roles.values if may_be_no_reading(name) or name in columns.codes]
    if is_time_stem(stem):
        others = [name for name in roles.values if "#" not in stem_of(name)]
        plain = {*doubtful, *(name for name in others if columns.distinct([name]) == 1)} & set(others)
        roles.values = [name for name in roles.values if name not in plain]
        doubtful = [name for name in others if name not in plain]
    elif columns.settings.id is None and not (roles.id or roles.classes) and len(roles.values) > 1:
        _doubt_the_layout(columns)
        if roles.values[0] not in doubtful and _looks_like_a_label(roles.values[0], columns):
            doubtful.insert(0, roles.values[0])
    columns.doubt(doubtful, "attributes")


def _doubt_the_layout(columns: Columns) -> None:
    """Stop if the first two columns pair up as the ids and times of a long table do."""
    first, second = columns.all[:2]
    sizes = columns.distinct([first]), columns.distinct([second])
    is_grid = (
        min(sizes) > 1
        and sizes[0] * sizes[1] <= 1.25 * columns.head.height
        and columns.is_unique(first, second)
    )
    is_telling = columns.table.kinds[first] == Kind.TEXT or columns.head.height >= 20
    if is_grid and is_telling and second in columns.roles.values and columns.settings.layout == "auto":
        raise columns.ask(
            f"each {first} has a row for each {second}",
            f"{override('id', [first])} {override('time', [second])} (a row a reading)",
            "input.layout=wide (a row a sample)",
        )


def _numbers(names: Sequence[str], table: Table) -> Array:
    text = cells.stacked(table.glance[list(names)].cast(pl.String))
    return cells.parse_numbers(text, "decimal", "decimal")[0].reshape(len(names), -1)


def _looks_like_a_label(name: str, columns: Columns) -> bool:
    """Whether the whole numbers in a first column may be ids or, without a header, classes."""
    first, second = _numbers(columns.roles.values[:2], columns.table)
    if (first != np.floor(first)).any() or len(first) < 3 or vocabulary.is_quantity(name):
        return False
    first = np.nan_to_num(first, posinf=0, neginf=0)
    distinct, table = len(set(first)), columns.table
    if distinct == len(first) and ((np.diff(first) == 1).all() or first.min() > 100 * np.abs(second).max()):
        return True
    if table.has_header:
        is_word = len(name) > 1 and stem_of(name) != stem_of(columns.roles.values[1])
        return is_word and distinct == len(first)
    is_class = table.name.lower().endswith(".tsv") and 1 < distinct <= len(first) / 2
    return is_class or bool((second > np.floor(second)).any())


def _are_alike(names: Sequence[str], table: Table) -> bool:
    """Whether columns are numbered and of one scale, as the steps of a series are."""
    if len(names) < 3 or len(set(map(stem_of, names))) > 1:
        return False
    spreads = np.ma.masked_invalid(_numbers(names, table)).std(axis=1).compressed()
    spreads = spreads[spreads > 0]
    return bool(len(spreads) and spreads.max() <= 10 * spreads.min())
