"""The `input` section: where the samples are and how to read them."""

import re
import zoneinfo
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictFloat, StrictInt, field_serializer

from tsclust.passwords import query_without_passwords, without_passwords
from tsclust.settings.fields import Positive, Section, Text, Whole, setting

STEP_PATTERN = r"^([0-9]{1,15}(?:\.[0-9]{1,15})?(?:e-?[0-9]{1,2})?) ?(ms|s|min|m|h|d|w|mo|q|y)?$"
PERIOD_PATTERN = r"^([1-9][0-9]{0,3}) ?(min|h|d|w)$"
# The names of a period's own steps: `step 3` if it is a number of steps, and else `08:30`, `Mon 08:30` or
# `day 2`.
_CLOCK = r"[0-9]{2}:[0-9]{2}(?::[0-9.]+)?"
_COUNTED_STEP = "step [0-9]+"
_TIMED_STEP = rf"{_CLOCK}|(?:mon|tue|wed|thu|fri|sat|sun|day [0-9]+)(?: {_CLOCK})?"


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _text_codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(name) from None
    return name


@cache
def _zone_name(name: str) -> str:
    """Return the IANA spelling of a time zone that is written in any letter case."""
    zones = zoneinfo.available_timezones() - {"localtime", "Factory"}
    for zone in zones:
        if zone.lower() == name.lower():
            return zone
    raise ValueError(name)


def _as_number(value: float | str) -> float | None:
    try:
        return float(value)
    except ValueError:
        return None


Names = Annotated[list[Text], BeforeValidator(_listed)]
Period = Annotated[int, Field(strict=True, ge=2)] | Annotated[str, Field(pattern=PERIOD_PATTERN)]
Choice = Annotated[list[Whole | Text], BeforeValidator(_listed)]
GapValues = Annotated[list[StrictInt | StrictFloat | Text], BeforeValidator(_listed)]
NAMES = "a name, or a list such as `[a,b]`"
CHOICE = "names, positions from 0, and ranges (`wk1..wk52`, `0:52`), in a list such as `[a,b]`"


class InputSettings(Section):
    path: Text = setting(
        ...,
        "a path, a glob or a database URL",
        "HDF5, netCDF, MATLAB 7.3, `.npy`, CSV/TSV, Excel, Parquet, UCR `.ts`/`.tsv`, ARFF, `.tsf`, "
        "or a database. "
        "In a URL, `${NAME}` stands for an environment variable.",
    )
    values: Annotated[Names, Field(min_length=1)] | None = setting(
        None,
        NAMES,
        "The dataset with the samples (by default `samples`, else the only candidate), "
        "or the value columns of a long table; several are channels.",
    )
    id: Names | None = setting(
        None,
        NAMES,
        "The dataset or columns that name the samples; by default `ids`, or found in the table. "
        "`[]` numbers the samples instead.",
    )
    time: Annotated[Names, Field(min_length=1)] | None = setting(
        None, NAMES, "The time column (or date and clock columns), or the dataset of times; found in tables."
    )
    weight: Text | None = setting(
        None,
        "a name or `none`",
        "The dataset or column of sample weights. Weights that `convert` stored apply unless this is `none`.",
    )
    axes: list[Literal["sample", "time", "channel"]] | None = setting(
        None,
        "a list of `sample`, `time` and `channel`",
        "The role of each axis of an array; by default `[sample, time, channel]`, unless the file's own "
        "names tell.",
    )
    layout: Literal["auto", "wide", "long", "columns", "files"] = setting(
        "auto",
        "`auto`, `wide`, `long`, `columns` or `files`",
        "A row a sample (`wide`), a row a reading (`long`), a column a sample, or a file a sample.",
    )
    sheet: Text | None = setting(None, "a name", "The Excel sheet; by default the first.")
    query: Text | None = setting(None, "SQL or a table's name", "What to read from a database.")
    categories: Literal["auto"] | Annotated[Names, Field(min_length=1)] | None = setting(
        None,
        "`auto`, a name, or a list such as `[a,b]`",
        "Columns of text or codes in a wide table to cluster as categories. `auto` takes those with few "
        "different texts. A mismatch in one counts like two standard deviations in a number.",
    )
    step: Annotated[str, Field(pattern=STEP_PATTERN)] | Literal["observed"] | None = setting(
        None,
        "a number, with `ms`, `s`, `min`, `h`, `d`, `w`, `mo`, `q` or `y` for dates and clock times; "
        "or `observed`",
        "The spacing of the time grid; by default found from the times. `observed` keeps only the times "
        "at which some sample has a reading.",
    )
    timezone: Annotated[Text, AfterValidator(_zone_name)] | None = setting(
        None,
        "an IANA time zone such as `Europe/Berlin`",
        "The zone in which times are placed and shown; by default the file's own offset, if it has one. "
        "The short day of a clock change has a gap, and the long day's repeated hour is averaged.",
    )
    period: Period | None = setting(
        None,
        "`1d`, `1w`, another number of `min`, `h`, `d` or `w`, or a number of steps from 2",
        "Cuts each series into consecutive periods, each a sample. Days start at midnight and weeks on "
        "Monday. "
        "By default a period with gaps in over a tenth of its steps gets the label -1, and fewer are "
        "interpolated.",
    )
    zero_periods: Literal["drop", "keep"] = setting(
        "drop",
        "`drop` or `keep`",
        "Whether a period that holds only zeros gets the label -1, or is clustered.",
    )
    align: Literal["time", "first"] = setting(
        "time", "`time` or `first`", "`first` counts each series from its own first reading."
    )
    duplicates: Literal["error", "mean", "sum", "first", "last"] = setting(
        "error", "`error`, `mean`, `sum`, `first` or `last`", "What several readings at one step become."
    )
    text_cells: Literal["error", "gap"] = setting(
        "error", "`error` or `gap`", "What text in a column of numbers becomes."
    )
    gap_values: GapValues | None = setting(
        None,
        "numbers or words, in a list such as `[-9999,missing]`",
        "Further numbers or words that mean that there is no value. `[]` says that every number is real.",
    )
    encoding: Annotated[Text, AfterValidator(_text_codec)] | None = setting(
        None, "an encoding such as `utf-8`, `cp1252` or `gbk`", "The encoding of text; by default detected."
    )
    separator: Literal["comma", "semicolon", "tab", "bar", "space"] | None = setting(
        None, "`comma`, `semicolon`, `tab`, `bar` or `space`", "What separates the cells; by default found."
    )
    header: Positive | Literal["none"] | None = setting(
        None, "a row number from 1, or `none`", "The row with the column names; by default found."
    )
    decimal: Literal["point", "comma"] | None = setting(
        None, "`point` or `comma`", "The decimal mark; needed only if no number shows it."
    )
    dates: Literal["day-first", "month-first"] | None = setting(
        None, "`day-first` or `month-first`", "How to read 01/02/2024; needed only if no date shows it."
    )
    rows: Text | None = setting(
        None,
        "`start:stop` or a name",
        "The samples to read: positions from 0, or a true/false dataset or column; by default all.",
    )
    attributes: Annotated[Choice, Field(min_length=1)] | None = setting(
        None, CHOICE, "The attributes or time steps to read; by default all."
    )
    exclude: Choice = setting([], CHOICE, "Attributes, time steps or columns to leave out.")
    dtype: Literal["float32", "float64"] | None = setting(
        None, "`float32` or `float64`", "The precision in memory; by default as stored."
    )

    @field_serializer("path")
    def _path_as_shown(self, path: str) -> str:
        return without_passwords(path)

    @field_serializer("query")
    def _query_as_shown(self, query: str | None) -> str | None:
        return query and query_without_passwords(query)

    @property
    def gap_numbers(self) -> list[float]:
        """The numbers among `gap_values`, whether or not they were written in quotes."""
        numbers = map(_as_number, self.gap_values or ())
        return [number for number in numbers if number is not None]

    @property
    def gap_words(self) -> list[str]:
        """The other `gap_values`, trimmed and in lower case."""
        return [str(value).strip().lower() for value in self.gap_values or () if _as_number(value) is None]

    @property
    def of_series(self) -> "InputSettings":
        """These settings without the entries of `attributes` and `exclude` that name a period's own steps."""
        if self.period is None:
            return self
        attributes, exclude = (
            [entry for entry in entries if not self.names_period_steps(entry)]
            for entries in (self.attributes or [], self.exclude)
        )
        return self.model_copy(update={"attributes": attributes or None, "exclude": exclude})

    def names_period_steps(self, entry: int | str) -> bool:
        """Return whether an entry of `attributes` or `exclude`, such as `08:00`, is of every period."""
        step = _COUNTED_STEP if isinstance(self.period, int) else _TIMED_STEP
        return bool(re.fullmatch(rf"(?:{step})(?: *\.\. *(?:{step}))?", str(entry), re.IGNORECASE))

    def given(self, *keys: str) -> list[str]:
        """Return those of these keys that differ from their defaults."""
        return [key for key in keys if getattr(self, key) != InputSettings.model_fields[key].default]
