"""Tells from the labels of a data frame or a DataArray whether its rows are samples."""

from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.input.naming import TIME_WORDS, words_of

JUDGED_ROWS = 50_000
MOST_ID_COLUMNS = 20  # The id of a long frame is looked for among this many columns.
ID_WORDS = frozenset({"id", "unit", "series", "patient", "subject", "sensor", "station", "meter", "name"})


def is_labelled_by_time(given: Any) -> bool:
    """Return whether it is a frame indexed by series and time, or a DataArray with a dimension of time."""
    if hasattr(given, "dims") and hasattr(given, "coords"):
        return len(given.dims) > 1 and time_dimension(given) is not None
    return hasattr(given, "columns") and panel_time_level(given) is not None


def _is_named_time(name: object) -> bool:
    words = words_of(str(name))
    return bool(words) and (words[-1] in TIME_WORDS or words[0].startswith("timepoint"))


def time_dimension(array: Any) -> Any:
    """Return the name of a DataArray's dimension of time, or None."""
    dated = [name for name in array.dims if name in array.coords and array.coords[name].dtype.kind in "Mm"]
    # The axes of a map are often called x and y.
    times = dated or [name for name in array.dims if name != "y" and _is_named_time(name)]
    return next((name for name in times if name == "time"), times[0] if times else None)


def panel_time_level(frame: Any) -> int | None:
    """Return the level of time in the index of a frame that is indexed by series and time, or None."""
    index: Any = getattr(frame, "index", None)
    if getattr(index, "nlevels", 1) < 2:
        return None
    for level in reversed(range(index.nlevels)):
        name, entries = index.names[level], index.levels[level]
        is_dated = entries.dtype.kind in "Mm" or hasattr(entries, "freqstr")
        is_count = name is None and entries.dtype.kind in "iuf" and level == index.nlevels - 1
        if is_dated or is_count or _is_named_time(name):
            return None if index.droplevel(level).is_unique else level
    return None


def check_not_long(frame: Any, where: str) -> None:
    """Refuse a long table: a frame with a row for each pair of an id and a time."""
    is_pandas = hasattr(frame, "index")
    names = list(frame.columns)
    dated = [name for name, kind in zip(names, frame.dtypes, strict=True) if "date" in str(kind).lower()]
    times = dated or [name for name in names if isinstance(name, str) and _is_bare_time(name)]
    is_dated_index = is_pandas and frame.index.dtype.kind == "M" and not frame.index.is_unique
    if not (times or is_dated_index) or len(set(names)) < len(names):
        return
    head = frame.head(JUDGED_ROWS)
    if is_pandas and frame.index.nlevels == 1 and not head.index.is_unique and head.index.name not in names:
        head = head.reset_index(names=head.index.name or "level_0")
        times = [head.columns[0]] if is_dated_index else times
    for time in times[:3]:
        for series in (name for name in list(head.columns)[:MOST_ID_COLUMNS] if name != time):
            if _are_readings(np.asarray(head[series]), np.asarray(head[time]), str(series)):
                others = [name for name in head.columns if name not in (series, time)]
                values = [str(name) for name in others if np.asarray(head[name]).dtype.kind in "biuf"]
                raise UserError(
                    f"{where} is a long table: it has a row for each {series} and {time}. Pass "
                    f"tsclust.read({where}, id={str(series)!r}, time={str(time)!r}, values={values[:8]}). "
                    "To cluster the rows themselves, pass their numbers as an array."
                )


def _is_bare_time(name: str) -> bool:
    """Return whether a name is that of a time column, and not of one step such as `day3`."""
    return _is_named_time(name) and name != "y" and not any(letter.isdigit() for letter in name)


def _are_readings(ids: Array, times: Array, id_name: str) -> bool:
    """Return whether ids repeat, each with times of its own, as in a long table and hardly by chance."""
    if ids.dtype.kind == "f" and (ids % 1 != 0).any():
        return False
    id_codes, time_codes = (np.unique(each.astype(str), return_inverse=True)[1] for each in (ids, times))
    id_count, time_count = id_codes.max() + 1, time_codes.max() + 1
    pairs = len(np.unique(id_codes * time_count + time_codes))
    if id_count < 2 or pairs < 2 * id_count or pairs < 0.95 * len(ids):
        return False
    is_nearly_full = time_count < len(ids) and pairs >= 0.7 * id_count * time_count
    return is_nearly_full or not ID_WORDS.isdisjoint(words_of(id_name))
