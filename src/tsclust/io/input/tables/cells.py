"""Tells what the cells of a table hold, and reads the numbers in them as people write them."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.io.input.naming import MONTHS

# The flags that Eurostat writes after a value, in its own order: p is provisional, e estimated, and so on.
_FLAGS = "b?c?d?e?f?i?n?p?u?|[rsz]"
GAP_MARKS = (
    *("", "na", "n/a", "#n/a", "n.a.", "nan", "<na>", "null", "none", "\\n", "?"),
    *("-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "\u2026", ":"),
)
_FLAGGED_GAP = r"^: ?@?[a-z]{1,3}$"

_CURRENCY = (
    r"(?:US|[ACRS]|AU|CA|HK|NZ)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
)
_UNIT = rf"{_CURRENCY}|%"
_DIGITS = r"[0-9.,](?:[0-9.,'\s]*[0-9])?(?:[eE][-+]?[0-9]+)?"
_SIGN = r"[-+\u{2212}]?"
_ACCOUNTING_ZERO = r"^(?:\p{Sc}\s*-|-\s*\p{Sc})$"
# Each rewriting takes one mark off a number.
_UNMARKINGS = (
    (_ACCOUNTING_ZERO, "0"),
    (rf"([0-9%)])(?:\s+(?:{_FLAGS})|\s*(?:\*+|#|†|\([eprs]\)))$", "${1}"),
    (rf"^({_SIGN}\(?)\s*(?:{_UNIT})\s*(\(?{_SIGN}{_DIGITS}[-)]?)$", "${1}${2}"),
    (rf"^(\(?{_SIGN}{_DIGITS}[-)]?)\s*(?:{_UNIT})(\)?)$", "${1}${2}"),
    (rf"^\(\s*({_DIGITS})\s*\)$", "-${1}"),
)
_MAY_BE_MARKED = r"[^0-9.,' -].*[0-9-]|[0-9-].*[^0-9.,' -]"
_DOLLARS_OR_POUNDS = r"^[-(]?[$£]\s*[-(]?[0-9]{1,3},[0-9]{3}\)?$"  # their comma separates thousands

_MONTH = rf"(?:{'|'.join(name[:3] for name in MONTHS)})[a-z]*\.?"
WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? "  # before a date
_TIME = (
    rf"(?i)^(?:(?:{WEEKDAY})?(?:\d{{4}}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)\b"
    rf"|\d\d?\. \d\d?\. \d{{4}}|(?:\d+(?:\.|st|nd|rd|th)?[- ])?{_MONTH}[- ]\d|\d\d?{_MONTH}\d{{4}}\b)"
    r"|\d\d?:\d\d|\d{4}[-/]W?\d\d?$|\d\d?/\d{4}$|(?:19|20)\d\dM(?:0?[1-9]|1[0-2])$"
    rf"|\d{{4}}[- ]?Q[1-4]$|Q[1-4][- ]\d{{4}}$|\d{{4}}[- ]{_MONTH}$)"
)
# This also matches what is meant as a number but cannot be read as one, such as <0.5 or 5 kg.
# EUR 5 needs its space, since EUR5 may be a name.
_NUMBER_LIKE = (
    rf"^(?:[-+\u{{2212}}(<>~%\p{{Sc}}\s]*(?:[A-Z]{{1,2}}\$\s?|(?:{_CURRENCY})\s)?-?\d[\d.,'\s]*(?:[eE][-+]?\d+)?"
    r"[-)%*#†\p{Sc}\s]*(?:\s[\p{L}/]{1,6}|\([eprs]\))?|[.,]\d+%?|\p{Sc}\s*-|-\s*\p{Sc}|(?i:true|false))$"
)
_TRAILING_MINUS = r"^([0-9][0-9.,' ]*)-$"  # as SAP writes it
_TWO_WAYS = r"^[-+]?[1-9][0-9]{0,2}MARK[0-9]{3}$"  # 1.234 and 1,234
_WITH_POINT = r"^[-+]?(?:[1-9][0-9]{0,2}(?:[, '][0-9]{3})+|[0-9]*)(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?$"
_WITH_COMMA = r"^[-+]?(?:[1-9][0-9]{0,2}(?:[. '][0-9]{3})+|[0-9]*)(?:,[0-9]*)?(?:e[-+]?[0-9]+)?$"


class Kind(IntEnum):
    EMPTY = 0
    NUMBER = 1
    TIME = 2
    TEXT = 3


class Parsed(NamedTuple):
    numbers: Array  # NaN at the gaps
    unread: Array  # the positions of the cells that are neither a number nor a gap
    has_units: bool  # whether any cell has a currency or a percent sign


def stacked(frame: pl.DataFrame) -> pl.Series:
    """Return the columns end to end, so that a table of any width costs one operation."""
    return pl.concat(frame.get_columns(), rechunk=True) if frame.width else pl.Series(dtype=pl.String)


def as_type(frame: pl.DataFrame, dtype: type[pl.DataType]) -> pl.DataFrame:
    """Return a frame with all columns of one type. A needless cast would take kilobytes a column."""
    if set(frame.dtypes) == {dtype}:
        return frame
    return frame.cast(dtype)


def kinds_of(cells: pl.Series, gap_words: Sequence[str] = ()) -> Array:
    """Return the `Kind` of each cell of text. `gap_words` are the user's own, in lower case."""
    kinds = np.full(len(cells), Kind.NUMBER.value)
    others = cells.cast(pl.Float64, strict=False).is_nan().fill_null(True).arg_true()
    cell = pl.first().str.strip_chars()
    kind = (
        pl.when(cell.is_null() | _is_gap(cell.str.to_lowercase(), gap_words))
        .then(Kind.EMPTY.value)
        .when(cell.cast(pl.Float64, strict=False).is_not_null())
        .then(Kind.NUMBER.value)
        .when(cell.str.contains(_TIME))
        .then(Kind.TIME.value)
        .when(cell.str.contains(_NUMBER_LIKE))
        .then(Kind.NUMBER.value)
        .otherwise(Kind.TEXT.value)
    )
    kinds[others.to_numpy()] = cells.gather(others).to_frame().select(kind).to_series().to_numpy()
    return kinds


def column_kinds(kinds: Array) -> Array:
    """Return each column's `Kind`, given those of the cells (rows, columns).

    A column of numbers with some text counts as numbers, so that the text gets reported.
    """
    numbers, times, texts = ((kinds == kind).sum(axis=0) for kind in (Kind.NUMBER, Kind.TIME, Kind.TEXT))
    return np.select(
        [numbers + times + texts == 0, times > numbers + texts, 2 * numbers >= times + texts],
        [Kind.EMPTY, Kind.TIME, Kind.NUMBER],
        Kind.TEXT,
    )


def as_text(column: pl.Series) -> pl.Series:
    """Return any column as trimmed text, null where it is blank. A whole number loses its `.0`."""
    text = column.cast(pl.String)
    if column.dtype.is_float():
        return text.str.strip_suffix(".0")
    if column.dtype == pl.Datetime:
        return text.str.replace(r"( 00:00:00)?\.0+$", "")
    text = text.str.strip_chars()
    return text.replace("", None) if text.str.len_bytes().min() == 0 else text


def same_spelling(ids: pl.Series) -> pl.Series:
    """Make ids that look the same equal: accents are composed, and odd spaces are made plain."""
    letters = ids.str.join("").item()
    if letters.isascii() and "\0" not in letters:
        return ids
    return ids.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True).str.strip_chars("\0 ")


def decimal_mark(cells: pl.Series) -> str | None:
    """Return `point` or `comma`, whichever more cells can only mean, or None if no cell tells."""
    bare = _unmarked(cells.str.strip_chars())
    point, comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    if points == commas:
        return "point" if cells.str.strip_chars().str.contains(_DOLLARS_OR_POUNDS).any() else None
    return "point" if points > commas else "comma"


def parse_numbers(
    cells: pl.Series, point: str, comma: str, gap_words: Sequence[str] = ()
) -> tuple[Array, Array]:
    """Return the `numbers` and the `unread` positions that `parse` finds."""
    parsed = parse(cells, point, comma, gap_words)
    return parsed.numbers, parsed.unread


def parse(cells: pl.Series, point: str, comma: str, gap_words: Sequence[str] = ()) -> Parsed:
    """Read the numbers in cells of text.

    Only 1.234 and 1,234 can be read in two ways. `point` and `comma` say what those marks
    then are: `decimal`, `thousands` or `unknown`. Each stage below reads what the cheaper ones left.
    """
    plain = cells.cast(pl.Float64, strict=False)
    is_unread = plain.is_null() & cells.is_not_null()
    if point != "decimal":
        is_unread |= cells.str.contains(_TWO_WAYS.replace("MARK", r"\.")).fill_null(False)
    numbers, unread = plain.to_numpy(writable=True), is_unread.arg_true().to_numpy()
    if gap_words and len(unread):
        is_word = cells.gather(unread).str.strip_chars().str.to_lowercase().is_in(gap_words).to_numpy()
        numbers[unread[is_word]] = np.nan
        unread = unread[~is_word]
    if len(unread) and "thousands" in (point, comma):
        is_grouped, grouped = _grouped_numbers(cells.gather(unread), point)
        numbers[unread[is_grouped]] = grouped
        unread = unread[~is_grouped]
    if not len(unread):
        return Parsed(numbers=numbers, unread=unread, has_units=False)
    others = cells.gather(unread)
    read = _other_numbers(others, point, comma)
    numbers[unread] = read.to_numpy()
    has_units = others.str.contains(_UNIT).any()
    return Parsed(numbers=numbers, unread=unread[read.is_null().to_numpy()], has_units=has_units)


def reads_two_ways(cells: pl.Series) -> Array:
    """Return whether each cell is a number such as 1,234, whose mark may be of either kind."""
    bare = _unmarked(cells.str.strip_chars()).str.strip_suffix("-")
    return bare.str.contains(_TWO_WAYS.replace("MARK", "[.,]")).to_numpy()


def unlike_units(cells: pl.Series, numbers: Array, height: int) -> tuple[int, int] | None:
    """Return the positions of two cells of one column whose numbers cannot be compared, if there are any.

    `cells` holds columns of `height` rows end to end, and `numbers` what was read from them. Such cells
    have two currencies, or one is a percentage where all the unmarked numbers look like fractions.
    """
    frame = pl.DataFrame({"unit": cells.str.extract(_UNIT, 0), "size": np.abs(numbers)}).with_row_index("at")
    units = (
        frame.filter(pl.col("size").is_not_nan() & (pl.col("size") > 0))
        .group_by(column=pl.col("at") // height, unit="unit", maintain_order=True)
        .agg(pl.col("at").first(), pl.col("size").max())
    )
    has_percent = (pl.col("unit") == "%").any().over("column")
    units = units.filter(pl.col("unit").is_not_null() | (has_percent & (pl.col("size") < 1)))
    clashes = units.filter(pl.col("column").is_duplicated())["at"]
    return (clashes[0], clashes[1]) if len(clashes) else None


def _is_gap(lower_case: pl.Expr, gap_words: Sequence[str] = ()) -> pl.Expr:
    return lower_case.is_in([*GAP_MARKS, *gap_words]) | lower_case.str.contains(_FLAGGED_GAP)


def _unmarked(cells: pl.Series) -> pl.Series:
    """Return trimmed cells without flags, currency signs and percent signs. (5) becomes -5."""
    marked = cells.str.contains(_MAY_BE_MARKED).arg_true()
    if not len(marked):
        return cells
    bare = cells.gather(marked)
    for pattern, rest in _UNMARKINGS:
        bare = bare.str.replace(pattern, rest)
    return cells.clone().scatter(marked, bare)


def _grouped_numbers(cells: pl.Series, point: str) -> tuple[Array, Array]:
    """Return which cells are written as 1,234.5 is (or 1.234,5), and the numbers in those."""
    group, mark = (".", ",") if point == "thousands" else (",", ".")
    is_grouped = cells.str.contains(
        rf"^-?(?:[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+|[0-9]+)(?:[{mark}][0-9]+)?$"
    )
    numbers = cells.filter(is_grouped).str.replace_many([group, mark], ["", "."]).cast(pl.Float64)
    return is_grouped.to_numpy(), numbers.to_numpy()


def _other_numbers(cells: pl.Series, point: str, comma: str) -> pl.Series:
    """Read numbers in every other spelling. A gap becomes NaN, and what is no number becomes null."""
    tidy = _unmarked(cells.str.normalize("NFKC").str.strip_chars())
    tidy = tidy.str.to_lowercase().str.replace("\u2212", "-").str.replace(_TRAILING_MINUS, "-$1")
    cell = pl.first()
    readings = {
        "decimal": cell.str.replace(",", "."),
        "thousands": cell.str.replace("[.,]", ""),
        "unknown": pl.lit(None),
    }
    text = (
        pl.when(_is_gap(cell))
        .then(pl.lit("nan"))
        .when(cell.str.contains(_TWO_WAYS.replace("MARK", r"\.")))
        .then(readings[point])
        .when(cell.str.contains(_TWO_WAYS.replace("MARK", ",")))
        .then(readings[comma])
        .when(cell.str.contains(_WITH_POINT))
        .then(cell.str.replace_all("[, ']", ""))
        .when(cell.str.contains(_WITH_COMMA))
        .then(cell.str.replace_all("[. ']", "").str.replace(",", "."))
        .otherwise(cell.replace({"true": "1", "false": "0"}))
    )
    return tidy.to_frame().select(text.cast(pl.Float64, strict=False)).to_series()
