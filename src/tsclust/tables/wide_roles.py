"""Tells the ids of a wide table from its attributes, and both from the columns that are neither."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.storage.naming import is_time_stem, names_tell_time, stem_of
from tsclust.tables import cells, vocabulary
from tsclust.tables.cells import Kind
from tsclust.tables.columns import Columns
from tsclust.tables.table import Table
from tsclust.tables.vocabulary import is_id_name, is_no_reading


def assign_wide(columns: Columns) -> None:
    settings, roles, table = columns.settings, columns.roles, columns.table
    for name in columns.chosen(roles.excluded_steps, "exclude"):
        columns.kinds.pop(name, None)
    roles.excluded_steps = []
    entries = settings.attributes or settings.values or _wanted(columns)
    spelled_out = set(
        columns.chosen([entry for entry in entries if table.names.find(str(entry)) is not None], "attributes")
    )
    columns.kinds |= {name: Kind.NUMBER for name in spelled_out if name in columns.kinds}
    first = columns.all[0]
    if (
        not table.has_header
        and first in columns.kinds
        and re.search(r"(?i)_(TRAIN|TEST)\.\w+(\.gz)?$", table.name)
    ):
        roles.classes = first  # as in the UCR archive
    if settings.id is None:
        _wide_id(columns, spelled_out)
    roles.values = columns.of(Kind.NUMBER, Kind.EMPTY)
    if entries:
        numbers = set(roles.values)
        roles.values = [name for name in columns.chosen(entries, "attributes") if name in numbers]
    else:
        _leave_out_or_doubt(columns)
    if table.has_header and roles.values:
        roles.is_time_axis = names_tell_time(roles.values) or _are_alike(roles.values, table)


def _wanted(columns: Columns) -> list[str]:
    present = [name for name in columns.wanted.attributes if columns.has(name)]
    is_other_period = len(present) < len(columns.wanted.attributes) and names_tell_time(
        columns.wanted.attributes
    )
    return [] if is_other_period else present


def _wide_id(columns: Columns, readings: set[str]) -> None:
    roles = columns.roles
    keys = [key for key in columns.keys() + columns.of(Kind.TIME) if key not in readings]
    if columns.is_index(columns.all[0]) and columns.all[0] in columns.of(Kind.NUMBER):
        keys.append(columns.all[0])
    single = [key for key in keys[:1] + list(filter(is_id_name, keys)) if columns.is_unique(key)]
    fewest = single[:1] or columns.fewest(keys)
    is_lone = len(set(columns.of(Kind.NUMBER)) - set(fewest)) < 2
    if fewest and columns.is_unique(*fewest) and not (len(fewest) > 1 and is_lone):
        roles.id = fewest
    elif keys:
        is_varied = is_lone or columns.distinct(keys[:1]) > columns.head.height / 2
        if is_id_name(keys[0]) or (keys[0] == columns.all[0] and is_varied):
            roles.id = keys[:1]  # its repeats are reported with their rows


def _leave_out_or_doubt(columns: Columns) -> None:
    """Beside a run of times, codes and constants are no readings. Other doubtful numbers need a word."""
    roles = columns.roles
    stem, sequence = columns.sequence()
    roles.values = [name for name in roles.values if not columns.is_index(name)]
    if is_time_stem(stem):
        others = set(roles.values) - set(sequence)
        plain = {name for name in others if is_no_reading(name) or columns.distinct([name]) == 1}
        roles.values = [name for name in roles.values if name not in plain]
        doubtful = [name for name in roles.values if name in others]
    else:
        doubtful = [name for name in roles.values if is_no_reading(name)]
        if columns.settings.id is None and not roles.id and not roles.classes and len(roles.values) > 1:
            doubtful += [
                name
                for name in roles.values[:1]
                if name not in doubtful and _looks_like_a_label(name, columns)
            ]
    columns.doubt(doubtful, "attributes")


def _numbers(names: Sequence[str], table: Table) -> Array:
    text = cells.stacked(table.glance[list(names)].cast(pl.String))
    return cells.parse_numbers(text, "decimal", "decimal")[0].reshape(len(names), -1)


def _looks_like_a_label(name: str, columns: Columns) -> bool:
    """Whether the whole numbers in a first column may be ids or, without a header, classes."""
    first, second = _numbers(columns.roles.values[:2], columns.table)
    if (first != np.floor(first)).any() or len(first) < 3 or vocabulary.is_quantity(name):
        return False
    first = np.nan_to_num(first, posinf=0, neginf=0)
    is_distinct = len(set(first)) == len(first)
    if columns.table.has_header and stem_of(name) != stem_of(columns.roles.values[1]):
        return is_distinct
    is_counter = is_distinct and bool(
        (np.diff(first) == np.diff(first)[0]).all() or first.min() > 100 * np.abs(second).max()
    )
    is_class = columns.table.name.lower().endswith(".tsv") and 1 < len(set(first)) <= len(first) / 2
    return is_counter or (
        not columns.table.has_header and (is_class or bool((second > np.floor(second)).any()))
    )


def _are_alike(names: Sequence[str], table: Table) -> bool:
    """Whether columns are numbered and of one scale, as the steps of a series are."""
    if len(names) < 3 or len(set(map(stem_of, names))) > 1:
        return False
    spreads = np.ma.masked_invalid(_numbers(names, table)).std(axis=1).compressed()
    spreads = spreads[spreads > 0]
    return bool(len(spreads) and spreads.max() <= 10 * spreads.min())
