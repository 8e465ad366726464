"""Says which columns of a table a sample file holds beside the numbers: categories and described columns."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

MARK = "table_columns"  # the attribute of a sample file that holds `TableColumns`
ORIGINS = "origins"  # the dataset that tells each sample's file and row
MOST_LEVELS = 100  # of a category, and of a column of text that is tabulated


@dataclass(frozen=True)
class Wanted:
    """The names that a fitted model has, which tell the readings from a table's other columns.

    The job's outputs need the `described` columns. If it `has_table`, they need the ids' columns too, or each
    sample's row if it `rereads_rows`.
    """

    attributes: Sequence[str] = ()
    channels: Sequence[str] = ()
    described: Sequence[str] = ()
    has_table: bool = False
    rereads_rows: bool = False


@dataclass(frozen=True, kw_only=True)
class TableColumns:
    """Each category and each `carried` column has a dataset with an entry for each sample.

    A category's dataset has the position of the sample's level among its `levels`, or -1. The `described`
    columns are among the carried ones. `versions` are those of the table's files, if the sample file has
    `ORIGINS`. `numbers` are the columns of a wide table that were read as numbers, if a job
    writes `output.table`.
    """

    levels: dict[str, list[str]] = field(default_factory=dict)
    carried: list[str] = field(default_factory=list)
    described: list[str] = field(default_factory=list)
    id: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)

    @classmethod
    def from_mark(cls, mark: str | None) -> Self:
        """Return the record that `as_marks` has spelled, or an empty one."""
        return cls(**json.loads(mark or "{}"))

    def as_marks(self) -> dict[str, str]:
        """Return the attributes that store this record. An empty one needs none."""
        return {} if self == TableColumns() else {MARK: json.dumps(asdict(self))}

    @property
    def datasets(self) -> list[str]:
        """The names of all the datasets."""
        origins = [ORIGINS] if self.versions else []
        return [*map(self.category_dataset, self.levels), *map(self.carried_dataset, self.carried), *origins]

    def described_datasets(self, names: Sequence[str] | None) -> dict[str, str]:
        """Return the dataset of each column that `output.describe` names. In an array, it names datasets."""
        if names and self.described:
            return {name: self.carried_dataset(name) for name in self.described}
        return {name: name for name in names or ()}

    def category_dataset(self, name: str) -> str:
        """Return the name of a category's dataset."""
        return f"category_{list(self.levels).index(name)}"

    def carried_dataset(self, name: str) -> str:
        """Return the name of a carried column's dataset."""
        return f"carried_{self.carried.index(name)}"


def level_name(category: str, level: str) -> str:
    """Return the name of the attribute that is 1 for the samples of one level, and 0 for the others."""
    return f"{category}={level}"


def level_positions(names: Sequence[str] | None, categories: Sequence[str]) -> dict[str, dict[str, int]]:
    """Return for each category the position among the attribute `names` of each of its levels."""
    prefixes = {category: level_name(category, "") for category in categories}
    return {
        category: {name[len(prefix) :]: at for at, name in enumerate(names or ()) if name.startswith(prefix)}
        for category, prefix in prefixes.items()
    }


def versions_of(files: Sequence[Path]) -> list[str]:
    """Return a text for each file that changes when the file does."""
    return [f"{status.st_size} {status.st_mtime_ns}" for status in map(Path.stat, files)]
