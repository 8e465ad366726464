"""Encodes ids as the files store them, labels times, and tells what attribute names say about time."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import ForFiles, Key, Remedy, UserError

LONGEST_ID = 256  # bytes of UTF-8: ids are stored at one width, so a single long one costs every sample
TIME_WORDS = frozenset({
    "t", "time", "timestamp", "ts", "datetime", "date", "dt", "ds", "step", "period", "lag", "visit", "ms",
    "s", "sec", "second", "seconds", "min", "minute", "minutes", "h", "hh", "hr", "hour", "hours", "d", "day",
    "days", "w", "wk", "week", "weeks", "m", "mo", "month", "months", "quarter", "y", "yr", "year", "years",
    "zeit", "datum", "stunde", "tag", "woche", "kw", "monat", "jahr", "heure", "jour", "semaine", "mois",
    "année", "fecha", "hora", "dia", "día", "semana", "mes", "año", "giorno",
    "时间", "日期", "天", "天数", "日", "周", "月", "年",
})  # fmt: skip
MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
CALENDAR = {
    spelling: number
    for names in (MONTHS, WEEKDAYS)
    for number, name in enumerate(names, 1)
    for spelling in (name, name[:3])
}


def words_of(name: str) -> list[str]:
    """Return the words of a name in lower case: visit and date for `VisitDate_2`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@lru_cache(2**17)  # asked many times of each column
def stem_of(name: str) -> str:
    """Return what the names of a sequence share: wk# for wk1 and wk2, and # for numbers, dates and months."""
    marked = re.sub(r"[^\W\d_]+", lambda word: "0" if word[0] in CALENDAR else word[0], name.lower())
    return re.sub(r"(?:(?<!\w)-)?[0-9](?:[-+:/., t_]{0,2}[0-9])*(?:z$| ?[ap]m$)?", "#", marked)


def is_time_stem(stem: str) -> bool:
    words = words_of(stem)
    return "#" in stem and (not words or stem in ("#q#", "# q#", "#-q#") or not TIME_WORDS.isdisjoint(words))


def names_tell_time(names: Sequence[str]) -> bool:
    stems = {stem_of(name) for name in names}
    return len(stems) == 1 and is_time_stem(stems.pop())


def time_labels(times: Array) -> list[str]:
    """Return numbers without needless digits, or dates to the coarsest unit that loses nothing."""
    if times.dtype.kind != "M":
        return [f"{time:.15g}" for time in times.tolist()]
    unit = next(
        (unit for unit in ("D", "m", "s", "ms") if (times == times.astype(f"M8[{unit}]")).all()), "us"
    )
    return [label.replace("T", " ") for label in times.astype(f"M8[{unit}]").astype(str).tolist()]


def as_ids(names: Array, where: object) -> Array:
    """Return UTF-8 bytes of the least fixed width. A whole number loses its `.0`."""
    if names.dtype.kind == "f" and (np.abs(names) < 2**53).all():
        whole = names.astype(np.int64)
        is_whole = names % 1 == 0
        names = whole if is_whole.all() else np.where(is_whole, whole.astype("S"), names.astype("S"))
    if names.dtype.kind in "iu" and names.min(initial=0) >= 0:
        names = digits_of(names, len(str(names.max(initial=0))))
    if names.dtype.kind in "OU":
        texts = names.tolist()
        if set(map(type, texts)) != {bytes}:
            texts = [name if isinstance(name, bytes) else str(name).encode() for name in texts]
        names = np.array(texts, f"S{min(max(map(len, texts), default=0), LONGEST_ID) + 1}")
    names = names.astype("S", copy=False)
    lengths = np.strings.str_len(names)
    if (width := lengths.max(initial=1)) > LONGEST_ID:
        raise long_id(names[lengths.argmax()].decode(errors="replace"), where)
    return names.astype(f"S{width}", copy=False)


def digits_of(numbers: Array, width: int) -> Array:
    """Return whole numbers from 0 as bytes of that width, several times as fast as `astype`."""
    if len(numbers) < 10_000:
        return numbers.astype(f"S{width}")
    fours = np.strings.zfill(np.arange(10_000).astype("S4"), 4).view(np.uint32)
    padded = np.empty((len(numbers), -(-width // 4)), np.uint32)
    rest = numbers.astype(np.uint64)
    for place in reversed(range(padded.shape[1])):
        higher = rest // 10_000
        padded[:, place] = fours.take((rest - higher * 10_000).view(np.int64))
        rest = higher
    digits = np.strings.lstrip(padded.view(f"S{4 * padded.shape[1]}").ravel(), b"0")
    digits[numbers == 0] = b"0"
    return digits.astype(f"S{width}")


def long_id(name: str, where: object) -> UserError:
    return UserError(
        f"{where}: the id {name[:40]}... is over {LONGEST_ID} bytes long. Use shorter ids.",
        ForFiles(
            " Name others with ",
            Key("input.id"),
            ", or number the samples with ",
            Remedy({"input.id": []}),
            ".",
        ),
    )


def decoded(names: Array, where: object) -> list[str]:
    return [name.decode(errors="replace") for name in as_ids(names, where).tolist()]
