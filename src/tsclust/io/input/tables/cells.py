"""What the cells of a table hold, and the numbers in them as people write them."""

from enum import IntEnum

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.io.input.naming import MONTHS

GAP_MARKS = ("", "na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "\\n", "?", "-", "--", "\u2013", ".")

_MONTH = rf"(?:{'|'.join(name[:3] for name in MONTHS)})[a-z]*\.?"
_TIME = (
    r"(?i)^(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)\b|\d\d?:\d\d|\d{4}[-/]W?\d\d?$|\d\d?/\d{4}$"
    rf"|\d{{4}}[- ]?Q[1-4]$|Q[1-4][- ]\d{{4}}$|(?:\d+\.?[- ])?{_MONTH}[- ]\d|\d{{4}}[- ]{_MONTH}$)"
)
# Also what is meant as a number but cannot be read as one, such as <0.5, $12 or 5 kg.
_NUMBER_LIKE = (
    r"(?i)^(?:[-+\u{2212}(<>~\p{Sc} ]*\d[\d.,'\s]*(?:e[-+]?\d+)?[-)%\p{Sc} ]*"
    r"(?: [\p{L}/]{1,6})?|[.,]\d+|true|false)$"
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


def stacked(frame: pl.DataFrame) -> pl.Series:
    """The columns end to end, so that a table of any width costs one operation."""
    return pl.concat(frame.get_columns(), rechunk=True) if frame.width else pl.Series(dtype=pl.String)


def kinds_of(cells: pl.Series) -> Array:
    """The `Kind` of each cell of text."""
    kinds = np.full(len(cells), Kind.NUMBER.value)
    others = cells.cast(pl.Float64, strict=False).is_nan().fill_null(True).arg_true()
    cell = pl.first().str.strip_chars()
    kind = (
        pl.when(cell.is_null() | cell.str.to_lowercase().is_in(GAP_MARKS))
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
    """Each column's `Kind`. Some text among numbers leaves them numbers, so that it gets reported."""
    numbers, times, texts = ((kinds == kind).sum(axis=0) for kind in (Kind.NUMBER, Kind.TIME, Kind.TEXT))
    return np.select(
        [numbers + times + texts == 0, times > numbers + texts, 2 * numbers >= times + texts],
        [Kind.EMPTY, Kind.TIME, Kind.NUMBER],
        Kind.TEXT,
    )


def as_text(column: pl.Series) -> pl.Series:
    """Any column as trimmed text, null where it is blank. A whole number loses its `.0`."""
    text = column.cast(pl.String)
    if column.dtype.is_float():
        return text.str.strip_suffix(".0")
    if column.dtype == pl.Datetime:
        return text.str.replace(r"( 00:00:00)?\.0+$", "")
    text = text.str.strip_chars()
    return text.replace("", None) if text.str.len_bytes().min() == 0 else text


def same_spelling(ids: pl.Series) -> pl.Series:
    """Ids that look the same become the same: accents are composed, and odd spaces made plain."""
    letters = ids.str.join("").item()
    if letters.isascii() and "\0" not in letters:
        return ids
    return ids.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True).str.strip_chars("\0 ")


def decimal_mark(cells: pl.Series) -> str | None:
    """`point` or `comma`, whichever more cells can only mean; None if no cell tells."""
    cells = cells.str.strip_chars()
    point, comma = cells.str.contains(_WITH_POINT), cells.str.contains(_WITH_COMMA)
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return None if points == commas else "point" if points > commas else "comma"


def parse_numbers(cells: pl.Series, point: str, comma: str) -> tuple[Array, Array]:
    """The numbers, NaN at gaps, and the positions of the cells that are neither.

    Only 1.234 and 1,234 can be read in two ways. `point` and `comma` say what those marks
    then are: `decimal`, `thousands` or `unknown`.
    """
    plain = cells.cast(pl.Float64, strict=False)
    is_unread = plain.is_null() & cells.is_not_null()
    if point != "decimal":
        is_unread |= cells.str.contains(_TWO_WAYS.replace("MARK", r"\.")).fill_null(False)
    numbers, unread = plain.to_numpy(writable=True), is_unread.arg_true().to_numpy()
    if not len(unread):
        return numbers, unread
    if "thousands" in (point, comma):  # the usual spelling first: the rules below cost far more
        group, mark = (".", ",") if point == "thousands" else (",", ".")
        written = cells.gather(unread)
        is_usual = written.str.contains(
            rf"^-?(?:[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+|[0-9]+)(?:[{mark}][0-9]+)?$"
        )
        usual = written.filter(is_usual).str.replace_many([group, mark], ["", "."]).cast(pl.Float64)
        numbers[unread[is_usual.to_numpy()]], unread = usual.to_numpy(), unread[~is_usual.to_numpy()]
    cell = pl.first()
    tidy = cell.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace("\u2212", "-")
    tidy = tidy.str.replace(_TRAILING_MINUS, "-$1")
    readings = {
        "decimal": cell.str.replace(",", "."),
        "thousands": cell.str.replace("[.,]", ""),
        "unknown": pl.lit(None),
    }
    text = (
        pl.when(cell.is_in(GAP_MARKS))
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
    read = (
        cells.gather(unread).to_frame().select(tidy).select(text.cast(pl.Float64, strict=False)).to_series()
    )
    numbers[unread] = read.to_numpy()
    return numbers, unread[read.is_null().to_numpy()]


def reads_two_ways(cells: pl.Series) -> Array:
    return (
        cells.str.strip_chars()
        .str.strip_suffix("-")
        .str.contains(_TWO_WAYS.replace("MARK", "[.,]"))
        .to_numpy()
    )
