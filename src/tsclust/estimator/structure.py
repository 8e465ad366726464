"""Refuses frames and labelled arrays whose rows are no samples, and shows how to pass them."""

from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.input.naming import TIME_WORDS, words_of

JUDGED_ROWS = 50_000
MOST_ID_COLUMNS = 20  # The id of a long frame is looked for among this many columns.
ID_WORDS = frozenset({"id", "unit", "series", "patient", "subject", "sensor", "station", "meter", "name"})


def check_rows_are_samples(given: Any, where: str) -> None:
    """Raise if the labels of a DataArray or a data frame show that its first axis is not the samples'."""
    if hasattr(given, "dims") and hasattr(given, "coords"):
        _check_dimensions(given, where)
    elif hasattr(given, "columns") and len(given):
        _check_index(given, where)
        _check_not_long(given, where)


def _is_named_time(name: object) -> bool:
    words = words_of(str(name))
    return bool(words) and (words[-1] in TIME_WORDS or words[0].startswith("timepoint"))


def _check_dimensions(array: Any, where: str) -> None:
    dimensions = list(array.dims)
    dated = [name for name in dimensions if name in array.coords and array.coords[name].dtype.kind in "Mm"]
    # The axes of a map are often called x and y.
    times = dated or [name for name in dimensions if name != "y" and _is_named_time(name)]
    if not times or len(dimensions) < 2 or dimensions[1] in times:
        return
    time = times[0]
    others = [name for name in dimensions if name != time]
    if len(others) == 1:
        advice = f"Pass {where}.transpose({others[0]!r}, {time!r})."
    else:
        advice = (
            f"For a series at each point, pass {where}.stack(sample={others}).transpose('sample', {time!r})."
        )
    if len(others) == 2:
        advice += f" If {others[1]} holds channels, pass {where}.transpose({others[0]!r}, {time!r}, ...)."
    raise UserError(
        f"{where} has the dimensions {tuple(dimensions)}, but the samples must come first and {time} second. "
        f"{advice} To take the axes as they are, pass {where}.to_numpy()."
    )


def _check_index(frame: Any, where: str) -> None:
    """Refuse a panel: a frame that is indexed by series and time."""
    index: Any = getattr(frame, "index", None)
    if getattr(index, "nlevels", 1) < 2:
        return
    for level in reversed(range(index.nlevels)):
        name, entries = index.names[level], index.levels[level]
        is_dated = entries.dtype.kind in "Mm" or hasattr(entries, "freqstr")
        is_count = name is None and entries.dtype.kind in "iuf" and level == index.nlevels - 1
        if is_dated or is_count or _is_named_time(name):
            others = [each for each in range(index.nlevels) if each != level]
            if index.droplevel(level).is_unique:
                return
            levels = others[0] if len(others) == 1 else others
            raise UserError(
                f"{where} is indexed by series and time, so its rows are readings, not samples. Pass a "
                "series "
                f"for each: [rows for _, rows in {where}.sort_index().groupby(level={levels})]. "
                f"To cluster the rows themselves, pass {where}.reset_index(drop=True)."
            )


def _check_not_long(frame: Any, where: str) -> None:
    """Refuse a long table: a frame with a row for each pair of an id and a time."""
    is_pandas = hasattr(frame, "index")
    names = list(frame.columns)
    dated = [name for name, kind in zip(names, frame.dtypes, strict=True) if "date" in str(kind).lower()]
    times = dated or [name for name in names if isinstance(name, str) and _is_bare_time(name)]
    is_dated_index = is_pandas and frame.index.dtype.kind == "M" and not frame.index.is_unique
    if not (times or is_dated_index) or len(set(names)) < len(names):
        return
    head, source = frame.head(JUDGED_ROWS), where
    if is_pandas and frame.index.nlevels == 1 and not head.index.is_unique and head.index.name not in names:
        head, source = head.reset_index(), f"{where}.reset_index()"
        times = [head.columns[0]] if is_dated_index else times
    for time in times[:3]:
        for series in (name for name in list(head.columns)[:MOST_ID_COLUMNS] if name != time):
            if _are_readings(np.asarray(head[series]), np.asarray(head[time]), str(series)):
                values = [name for name in head.columns if name not in (series, time)]
                shown = values[0] if len(values) == 1 else "VALUE_COLUMN"
                keywords = f"index={series!r}, {'columns' if is_pandas else 'on'}={time!r}, values={shown!r}"
                tail = "" if is_pandas else f".drop({series!r})"
                source = source if is_pandas else f"{source}.sort({time!r})"
                raise UserError(
                    f"{where} is a long table: it has a row for each {series} and {time}. Give each "
                    f"{series} a "
                    f"row with {source}.pivot({keywords}){tail}. To cluster the rows themselves, pass their "
                    "numbers as an array."
                )


def _is_bare_time(name: str) -> bool:
    """Whether a name is that of a time column, and not of one step such as `day3`."""
    return _is_named_time(name) and name != "y" and not any(letter.isdigit() for letter in name)


def _are_readings(ids: Array, times: Array, id_name: str) -> bool:
    """Whether ids repeat, each with times of its own, as in a long table and hardly by chance."""
    if ids.dtype.kind == "f" and (ids % 1 != 0).any():
        return False
    id_codes, time_codes = (np.unique(each.astype(str), return_inverse=True)[1] for each in (ids, times))
    id_count, time_count = id_codes.max() + 1, time_codes.max() + 1
    pairs = len(np.unique(id_codes * time_count + time_codes))
    if id_count < 2 or pairs < 2 * id_count or pairs < 0.95 * len(ids):
        return False
    is_nearly_full = time_count < len(ids) and pairs >= 0.7 * id_count * time_count
    return is_nearly_full or not ID_WORDS.isdisjoint(words_of(id_name))
