"""What a column's name suggests about its role. A name counts only where the column's content agrees."""

import re
from collections.abc import Sequence

from tsclust.io.input.naming import MONTHS, TIME_WORDS, words_of
from tsclust.io.input.tables.table import UNNAMED

_THINGS = (
    "patient|subject|participant|customer|client|user|account|household|meter|sensor|device|station|site|host"
    "|series|sample|product|item|store|sku|kunde|paciente|cliente|患者|病人|客户|用户"
)
_EXPLICIT_ID = (
    rf"(.* )?(id|uuid|guid|identifier)|id .*|.*编号|mrn|({_THINGS})n? ?(id|no|nr|num|number|nummer|name)"
)
_SURE_ID = rf"{_EXPLICIT_ID}|({_THINGS})n?"
_ID = rf"{_SURE_ID}|(.* )?(key|code|no|nr|number)|name"
_PLACE = r"(.* )?(lat|latitude|lon|lng|longitude|easting|northing|zip|zipcode|postcode|plz|phone)"
_OUTCOME = "class|label|cluster|target|total"
_QUANTITY = r".*\b(income|salary|revenue|price|amount|sales|spend|cost|value|count|balance|total|kwh|age)\b.*"
_CALENDAR = (
    "(is |iso )?(week ?day|week ?end|work(ing)? ?day|holiday|dow|doy|wday|yday|dst|season|wochentag|feiertag"
    "|(day|week|hour) ?of ?(day|week|month|year)|week ?(num|number))"
)
_DATE_PARTS = {
    "year": "year|yyyy|yr|jahr|année|año|年",
    "month": "month|mm|mo|mon|monat|mois|mes|月",
    "day": "day|dd|dy|tag|jour|dia|día|日",
}
_CALENDAR_RANGES = {
    "(iso)?(weekday|dow|wday|dayofweek|wochentag|season|quarter)": (0, 7),
    _DATE_PARTS["month"]: (0, 12),
    "hour|stunde|heure|hora|hourofday": (0, 25),
    _DATE_PARTS["day"] + "|dayofmonth": (0, 31),
    "(iso)?week(no|nr|num|number|ofyear|ofmonth)?|woche|semaine|semana": (0, 53),
    "minute|second": (0, 60),
    "doy|yday|dayofyear|hourofweek": (0, 366),
    _DATE_PARTS["year"]: (1000, 2999),
}
SHORT_TIME_NAMES = ("t", "ts", "dt", "ds")
TOTAL = r"(?i)^\W*(?:(?:grand |sub ?)?totals?|sum|summe|gesamt|totale|合计|总计)\W*$"
_MEAN = r"(?i)^\W*(?:(?:grand )?average|mean|avg|mittelwert|durchschnitt|moyenne|promedio|平均值?)\W*$"

_has_digit = re.compile(r"\d").search


def _matches(pattern: str, name: str) -> bool:
    """Return whether a name's words match. A name with a digit never does: meter1 is one of a sequence."""
    return not _has_digit(name) and bool(re.fullmatch(pattern, " ".join(words_of(name))))


def is_unnamed(name: str) -> bool:
    return name.startswith(UNNAMED) and name[len(UNNAMED) :].isdecimal()


def is_id_name(name: str) -> bool:
    """Return whether a name may be that of an id, as `code` and `order_no` may."""
    return _matches(_ID, name) and not is_time_name(name)


def is_sure_id(name: str) -> bool:
    """Return whether a name is nearly always that of an id, as `patient` and `meter_id` are."""
    return _matches(_SURE_ID, name) and not is_time_name(name)


def is_explicit_id(name: str) -> bool:
    """Return whether a name says that it is an id, as `user_id` does and `user` does not."""
    return _matches(_EXPLICIT_ID, name) and not is_time_name(name)


def is_bare_key(name: str) -> bool:
    """Return whether a name is a word for an id that does not say of what."""
    return name.lower() in ("no", "nr", "number", "key", "code")


def is_also_a_measurement(name: str) -> bool:
    """Return whether a thing's name is as usual for a reading, as `user` is for a share of CPU time."""
    return name.lower() in ("user", "sensor", "meter")


def is_short_code(name: str) -> bool:
    """Return whether a name is written as the codes of countries and states, and short tickers, are."""
    return len(name) <= 3 and name.isupper() and name.isalpha()


def is_time_name(name: str) -> bool:
    """Return whether a name has nothing but words for a time, as `Date` and `study day` have."""
    if _has_digit(name):
        return False
    if name.lower() in (*SHORT_TIME_NAMES, "yyyy"):
        return True
    fillers = {"no", "nr", "number", "index", "id", "of", "study", "utc", "local"}
    return mentions_time(name) and set(words_of(name)) <= TIME_WORDS | fillers


def mentions_time(name: str) -> bool:
    """Return whether a name has a word for a time. Short forms such as w, kw and min mean too much else."""
    words = () if _has_digit(name) else words_of(name)
    return any(word in TIME_WORDS and len(word.encode()) > 2 and word != "min" for word in words)


def is_calendar_name(name: str) -> bool:
    """Return whether a name is that of something that follows from the date, such as the weekday."""
    return _matches(_CALENDAR, name)


def calendar_range(name: str) -> tuple[int, int]:
    """Return the least and the greatest number that a part of the date with this name can have."""
    letters = "".join(words_of(name))
    return next(
        (ends for pattern, ends in _CALENDAR_RANGES.items() if re.fullmatch(pattern, letters)), (0, 1)
    )


def date_part(name: str) -> str | None:
    """Return `year`, `month` or `day`, if the name stands for one of them."""
    return next((part for part, pattern in _DATE_PARTS.items() if _matches(pattern, name)), None)


def are_months(names: Sequence[str]) -> bool:
    """Return whether these are January to December, in English or a language that spells some alike."""
    alike = sum(name[:3].lower() == month[:3] for name, month in zip(names, MONTHS, strict=False))
    return len(names) == len(MONTHS) and alike >= 4


def is_place_name(name: str) -> bool:
    return _matches(_PLACE, name)


def is_outcome_name(name: str) -> bool:
    return _matches(_OUTCOME, name)


def is_quantity(name: str) -> bool:
    return _matches(_QUANTITY, name)


def is_total(text: str) -> bool:
    return bool(re.match(TOTAL, text))


def is_mean(text: str) -> bool:
    return bool(re.match(_MEAN, text))


def is_summary(text: str) -> bool:
    return is_total(text) or is_mean(text)


def is_remark(text: str) -> bool:
    """Return whether a row that starts with this text is a remark below a table."""
    return bool(re.match(r"(?i)```|\(\d+ rows?|(source|notes?|quelle) ?: ", text))
