"""What a column's name suggests about its role."""

import re

from tsclust.io.input.naming import TIME_WORDS, words_of
from tsclust.io.input.tables.table import UNNAMED

_THINGS = (
    "patient|subject|participant|customer|client|user|account|household|meter|sensor|device|station|site|host"
    "|series|sample|product|item|store|sku|kunde|paciente|cliente|患者|病人|客户|用户"
)
_SURE_ID = (
    rf"(.* )?(id|uuid|guid|identifier)|id .*|.*编号|mrn|({_THINGS})n? ?(id|no|nr|num|number|nummer|name)?"
)
_ID = rf"{_SURE_ID}|(.* )?(key|code|no|nr|number)|name"
_PLACE = r"(.* )?(lat|latitude|lon|lng|longitude|easting|northing|zip|zipcode|postcode|plz|phone)|long|index"
_OUTCOME = "class|label|cluster|target|total"
_QUANTITY = r".*\b(income|salary|revenue|price|amount|sales|spend|cost|value|count|balance|total|kwh|age)\b.*"


_has_digit = re.compile(r"\d").search


def _is(pattern: str, name: str) -> bool:
    """A name with a digit is one of a sequence, such as meter1."""
    return not _has_digit(name) and bool(re.fullmatch(pattern, " ".join(words_of(name))))


def is_unnamed(name: str) -> bool:
    return bool(re.fullmatch(rf"{UNNAMED}\d+", name))


def is_id_name(name: str) -> bool:
    return _is(_ID, name) and not is_time_name(name)


def is_sure_id(name: str) -> bool:
    return _is(_SURE_ID, name) and not is_time_name(name)


def is_time_name(name: str) -> bool:
    beside = {"no", "nr", "number", "index", "id", "of", "study", "utc", "local"}
    is_short = name.lower() in ("t", "ts", "dt", "ds")
    return is_short or (mentions_time(name) and set(words_of(name)) <= TIME_WORDS | beside)


def mentions_time(name: str) -> bool:
    """Short forms such as w, kw and min mean too many other things."""
    words = () if _has_digit(name) else words_of(name)
    return any(word in TIME_WORDS and len(word.encode()) > 2 and word != "min" for word in words)


def is_no_reading(name: str) -> bool:
    """Whether the numbers under this name are an id, a place or a time."""
    is_moment = is_time_name(name) and not name.lower().endswith("s")
    return is_sure_id(name) or _is(_PLACE, name) or is_moment


def may_be_no_reading(name: str) -> bool:
    return is_no_reading(name) or is_id_name(name) or _is(_OUTCOME, name)


def is_quantity(name: str) -> bool:
    return _is(_QUANTITY, name)


def is_total(text: str) -> bool:
    return _is("(grand )?totals?|sum|summe|gesamt|totale|合计|总计", text)


def is_footer(text: str) -> bool:
    """Whether a row that starts with this text closes a table."""
    return is_total(text) or bool(re.match(r"(?i)```|\(\d+ rows?|(source|notes?|quelle) ?: ", text))
