"""Turns the categories of a wide table into attributes of 0 and 1, one for each level (one-hot encoding)."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.naming import LONGEST_ID
from tsclust.io.input.table_columns import MOST_LEVELS, TableColumns, level_name, level_positions
from tsclust.io.input.tables.batch import Batch, batches
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.columns import Columns, Roles
from tsclust.io.input.tables.findings import first_failure
from tsclust.io.input.tables.job import Job
from tsclust.io.input.tables.late_numbers import LateNumbers
from tsclust.io.input.tables.vocabulary import is_sure_id
from tsclust.settings import InputSettings

AUTO_LEVELS = 30  # `auto` takes the columns that have at most so many in the head
KEY = "input.categories"


def spelled(cell: str) -> str:
    """Return a cell with plain spaces and composed accents. A whole number loses its `.0`."""
    words = unicodedata.normalize("NFC", cell).strip("\0").split()
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", " ".join(words))


def _key_of(cell: str) -> str:
    """Return what all spellings of a level share. Letter case, width and a closing period do not count."""
    return re.sub(r"(?<=[^\W\d])\.$", "", spelled(unicodedata.normalize("NFKC", cell)).casefold())


def levels_of(counts: Mapping[str, int], gap_values: Collection[object] | None = None) -> list[str]:
    """Return the levels, in order, of cells with these counts. Each has its commonest spelling."""
    spellings: Counter[str] = Counter()
    for cell, count in counts.items():
        spellings[spelled(cell)] += count
    commonest = {_key_of(text): text for text in sorted(spellings, key=lambda text: (spellings[text], text))}
    keys = commonest.keys() - _gap_keys(gap_values)
    padded = {key: re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), key) for key in keys}
    return [commonest[key] for key in sorted(keys, key=lambda key: (padded[key], key))]


def cell_counts(column: pl.Series) -> Counter[str]:
    """Return how often each cell occurs. Of very many different ones, it returns enough to pass the limit."""
    return Counter(
        dict(_as_text(column).drop_nulls().rename("cell").value_counts().head(100 * MOST_LEVELS).rows())
    )


def codes_of(column: pl.Series, levels: list[str], gap_values: Collection[object] | None = None) -> Array:
    """Return the position of each cell's level as int8: -1 for a gap, and -2 for any other cell."""
    known = dict.fromkeys(_gap_keys(gap_values), -1) | {_key_of(level): at for at, level in enumerate(levels)}
    # A stored model may have several levels of one key.
    exact = {level.casefold(): at for at, level in enumerate(levels)}
    text = _as_text(column).fill_null("")
    codes = {
        cell: exact.get(spelled(cell).casefold(), known.get(_key_of(cell), -2)) for cell in text.unique()
    }
    return text.replace_strict(codes, return_dtype=pl.Int8).to_numpy() if codes else np.empty(0, np.int8)


def _as_text(column: pl.Series) -> pl.Series:
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)


def _gap_keys(gap_values: Collection[object] | None) -> set[str]:
    return {"", *(_key_of(str(value)) for value in gap_values or ())}


def take_named_categories(columns: Columns) -> None:
    """Give their role to the columns that `input.categories` names."""
    if isinstance(names := columns.settings.categories, list):
        _take(columns.named(names, "categories"), columns)


def take_likely_categories(columns: Columns) -> None:
    """Find a wide table's columns of few different texts or codes. Under `auto`, they are the categories."""
    table, content = columns.table, columns.content
    most = min(AUTO_LEVELS, content.height // 2)
    likely = [
        name
        for name in columns.of(Kind.TEXT, Kind.NUMBER)
        if name in columns.codes
        or (table.kinds[name] == Kind.TEXT and (columns.kinds[name] == Kind.TEXT or name in columns.varied))
        if not is_sure_id(name) and content.distinct(name) <= MOST_LEVELS
        if 0 < len(levels_of(cell_counts(table.head[name]))) <= most
    ]
    if columns.settings.categories == "auto":
        _take(likely, columns)
    elif not columns.wanted.attributes:
        columns.roles.spare_categories = likely


def _take(names: list[str], columns: Columns) -> None:
    roles, settings = columns.roles, columns.settings
    for name in names:
        columns.kinds.pop(name, None)
    if columns.wanted.attributes and isinstance(settings.categories, list):
        fitted = level_positions(columns.wanted.attributes, settings.categories)
        roles.levels = {name: list(levels) for name, levels in fitted.items()}
        roles.level_source = "model"
    else:
        head = columns.table.head
        roles.levels = {name: levels_of(cell_counts(head[name]), settings.gap_values) for name in names}
        roles.level_source = "head" if set(names).isdisjoint(columns.varied) else "table"
        _check_levels(roles, settings)


def check_categories_apply(roles: Roles, settings: InputSettings) -> None:
    """Refuse categories in a table whose samples are series."""
    if settings.categories and (
        roles.layout != "wide" or settings.given("step", "align", "timezone", "period")
    ):
        raise UserError(
            Key(KEY),
            f" needs a row for each sample, but {settings.path} is read as series over time. Leave it out (",
            Remedy({KEY: None}),
            "); ",
            Key("output.describe"),
            " tabulates such columns by cluster.",
        )


def _check_levels(roles: Roles, settings: InputSettings) -> None:
    for name, levels in roles.levels.items():
        if len(levels) > MOST_LEVELS:
            problem = f"has over {MOST_LEVELS} different values. Merge the rare ones"
        elif any(len(level_name(name, level).encode()) > LONGEST_ID for level in levels):
            problem = f"has a value that, with the column's name, is over {LONGEST_ID} bytes long. Shorten it"
        elif any(other.startswith(level_name(name, "")) for other in (*roles.values, *roles.levels)):
            problem = (
                f"would share its attributes' names with a column {level_name(name, '...')}. Rename that"
            )
        else:
            continue
        others = [other for other in roles.levels if other != name]
        remedy = Remedy({KEY: others or None, "input.exclude": [*settings.exclude, name]})
        raise UserError(Key(KEY), f": the column {name} {problem}, or leave it out with ", remedy, ".")


def categories_hint(roles: Roles) -> list[str]:
    """Return the line that says how to cluster the columns of text that were left out, if there are any."""
    spare = [name for name in roles.spare_categories if name not in (*roles.taken, *roles.values)]
    if not spare or roles.is_time_axis:
        return []
    return [str(UserError("to cluster text as categories, set ", Remedy({KEY: [*roles.levels, *spare]})))]


class Indicators:
    """Encodes this rank's batches. `names` are those of the attributes that it adds.

    Creating it, and `finish`, are collective.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        roles = job.roles
        if roles.level_source == "table":
            roles.levels = _all_levels(job)
        if roles.level_source != "model":
            _check_levels(roles, job.settings)
        self.names = [level_name(name, level) for name, levels in roles.levels.items() for level in levels]
        self._unknown: Counter[str] = Counter()

    def appended(self, values: Array, batch: Batch) -> Array:
        """Return the batch's (rows, columns) values, followed by a column for each level."""
        job, roles = self._job, self._job.roles
        if not roles.levels:
            return values
        start = values.shape[1]
        joined = np.zeros((len(batch), start + len(self.names)), values.dtype)
        joined[:, :start] = values
        for name, levels in roles.levels.items():
            codes = codes_of(batch.joined([name]), levels, job.settings.gap_values)
            if unknown := int(np.count_nonzero(codes == -2)):
                if roles.level_source == "head":
                    raise LateNumbers([name])
                self._unknown[name] += unknown
            rows = np.flatnonzero(codes >= 0)
            joined[rows, start + codes[rows].astype(np.int64)] = 1
            job.writer.add(TableColumns(levels=roles.levels).category_dataset(name), np.maximum(codes, -1))
            start += len(levels)
        return joined

    def finish(self) -> None:
        """Note how many cells have a level that the fitted model lacks."""
        if self._job.roles.level_source == "model":
            for name, count in sorted(
                self._job.world.allreduce_object(self._unknown, Counter.__add__).items()
            ):
                self._job.notes.append(f"{count:,} cells of {name} are new, and count as none of its levels")


def _all_levels(job: Job) -> dict[str, list[str]]:
    """Return the levels in all rows, from a pass over the categories alone. Collective."""
    names, gap_values = list(job.roles.levels), job.settings.gap_values
    own: dict[str, Counter[str]] = {name: Counter() for name in names}
    with first_failure(job.world):
        for batch in (batch for table in job.share.tables() for batch in batches(table, names)):
            for name in names:
                own[name] += cell_counts(batch.joined([name]))
            if any(len(levels_of(counts, gap_values)) > MOST_LEVELS for counts in own.values()):
                break
    counts = job.world.allreduce_object(
        own, lambda one, other: {name: one[name] + other[name] for name in names}
    )
    return {name: levels_of(counts[name], gap_values) for name in names}
