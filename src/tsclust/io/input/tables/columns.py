"""The roles that a table's columns can have, and the evidence on which they are given out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from tsclust.errors import UserError, listing
from tsclust.io.input.naming import stem_of
from tsclust.io.input.selection import position_range
from tsclust.io.input.tables import cells, vocabulary
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.vocabulary import is_id_name, is_sure_id, is_time_name, is_unnamed

MOST_KEYS = 8  # columns that are tried together as the id


@dataclass(frozen=True)
class Wanted:
    """The names that a fitted model has. They tell the readings from a table's other columns."""

    attributes: Sequence[str] = ()
    channels: Sequence[str] = ()


@dataclass
class Roles:
    layout: str = "auto"
    id: list[str] = field(default_factory=list)
    time: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    weight: str | None = None
    flag: str | None = None  # chooses rows
    classes: str | None = None
    excluded_steps: list[int | str] = field(default_factory=list)
    spare_keys: list[str] = field(default_factory=list)  # might tell samples apart that the id does not
    is_time_axis: bool = True

    @property
    def taken(self) -> set[str | None]:
        return {*self.id, *self.time, self.weight, self.flag, self.classes}


def override(key: str, names: Sequence[str]) -> str:
    """An override as a shell takes it."""
    quoted = [name if re.fullmatch(r"[^\W\d][\w .]*", name) else f'"{name}"' for name in names[:12]]
    text = f"input.{key}={quoted[0]}" if len(quoted) == 1 else f"input.{key}=[{','.join(quoted)}]"
    return text if re.fullmatch(r"[\w.=]+", text) else f"'{text}'"


class Columns:
    """What the head of a table shows about the columns that the settings leave open."""

    def __init__(self, table: Table, wanted: Wanted) -> None:
        self.table, self.settings, self.head, self.wanted = table, table.settings, table.head, wanted
        self.reserved: set[str] = set()
        self.all, settings = table.head.columns, table.settings
        self.roles = Roles(settings.layout, self.named(settings.id, "id"), self.named(settings.time, "time"))
        if settings.weight not in (None, "none"):
            self.roles.weight = self.all[table.names.position(str(settings.weight), "input.weight")]
        if settings.rows and not position_range(settings.rows):
            self.roles.flag = self.all[table.names.position(settings.rows, "input.rows")]
        excluded = [entry for entry in settings.exclude if self.has(entry)]
        self.roles.excluded_steps = [entry for entry in settings.exclude if entry not in excluded]
        closed = self.roles.taken | set(self.chosen(excluded, "exclude"))
        self.kinds = {
            name: kind
            for name, kind in table.kinds.items()
            if name not in closed and not (kind == Kind.EMPTY and is_unnamed(name) and table.has_header)
        }
        # Leading zeros suggest a code, except in a sequence of columns or a time.
        stems = Counter(map(stem_of, self.kinds))
        self.codes = [
            name
            for name in self.of(Kind.NUMBER)
            if (stems[stem_of(name)] == 1 or name == self.all[0]) and not is_time_name(name)
            if table.glance[name].cast(pl.String).str.contains(r"^ *0[0-9]+ *$").any()
        ]

    def has(self, entry: int | str) -> bool:
        """Whether an entry names columns."""
        return isinstance(entry, str) and self.table.names.find(entry.split("..")[0]) is not None

    def named(self, names: Sequence[str] | None, key: str) -> list[str]:
        """Names, or positions where no column has such a name."""
        is_position = re.compile("[0-9]{1,9}").fullmatch
        entries = [int(name) if is_position(name) and not self.has(name) else name for name in names or ()]
        return self.chosen(entries, key)

    def reserve(self, entries: Sequence[int | str], key: str) -> None:
        """Columns that are named one by one are readings, whatever they hold."""
        self.reserved = set(
            self.chosen([entry for entry in entries if self.table.names.find(str(entry)) is not None], key)
        )

    def readings(self, chosen: list[str]) -> list[str]:
        """Of the chosen columns: those reserved, and the numbers without another role."""
        allowed = {*self.of(Kind.NUMBER, Kind.EMPTY), *(self.reserved & self.kinds.keys())}
        return [name for name in chosen if name in allowed]

    def chosen(self, entries: Sequence[int | str], key: str) -> list[str]:
        return [self.all[position] for position in self.table.names.choose(entries, f"input.{key}")]

    def of(self, *kinds: Kind) -> list[str]:
        """The columns of these kinds that have no role yet."""
        taken = self.roles.taken | self.reserved
        return [name for name, kind in self.kinds.items() if kind in kinds and name not in taken]

    def distinct(self, names: Sequence[str]) -> int:
        return self.head[list(names)].n_unique() if names else 1

    def is_unique(self, *names: str) -> bool:
        return self.distinct(names) == self.head.height

    def keys(self) -> list[str]:
        """The columns that may name the samples, the likeliest first."""
        free = self.of(Kind.TEXT, Kind.NUMBER, Kind.EMPTY)  # NA may be an id
        labels = [name for name in free if self.kinds[name] == Kind.TEXT or name in self.codes]
        sure = list(filter(is_sure_id, free))
        named = sure + [name for name in (labels if sure else free) if is_id_name(name) and name not in sure]
        others = [name for name in labels if name not in named and not is_time_name(name)]
        filled = [
            name for name in others if name == self.all[0] or not cells.as_text(self.head[name]).has_nulls()
        ]
        return named + filled

    def fewest(self, keys: list[str], beside: Sequence[str] = ()) -> list[str]:
        """The first keys that tell the rows apart (with `beside`), less those that the others imply."""
        keys = keys[:MOST_KEYS]
        enough = next(
            (count for count in range(1, len(keys)) if self.is_unique(*keys[:count], *beside)), len(keys)
        )
        kept = keys[:enough]
        for name in reversed([key for key in kept if not is_sure_id(key)]):
            if (rest := [key for key in kept if key != name]) and self.distinct(rest) == self.distinct(kept):
                kept = rest
        return kept

    def times(self) -> list[str]:
        """The columns that may hold the time of a reading."""
        if self.roles.time:
            return self.roles.time
        found = self.of(Kind.TIME) or [name for name in self.of(Kind.NUMBER, Kind.TEXT) if is_time_name(name)]
        keys = self.roles.id or self.keys()
        if not found and keys and not self.is_unique(*keys):
            found = [name for name in self.of(Kind.NUMBER) if vocabulary.mentions_time(name)]
        return [name for name in found if self.distinct([name]) > 1] or found

    def sequence(self) -> tuple[str, list[str]]:
        """The longest run of names such as wk1, wk2, with its stem."""
        names = self.of(Kind.NUMBER, Kind.EMPTY)
        stem, count = next(iter(Counter(map(stem_of, names)).most_common(1)), ("", 0))
        is_run = count > 1 and 2 * count >= len(names)
        return (stem, [name for name in names if stem_of(name) == stem]) if is_run else ("", [])

    def ask(self, doubt: str, *choices: str) -> UserError:
        return UserError(f"{self.table.name}: {doubt}. Decide with {', or '.join(choices)}.")

    def doubt(self, names: list[str], key: str) -> None:
        """Stop if any of these columns would be clustered. `input.KEY` is the setting that insists on it."""
        if names:
            may_be_id = key == "attributes" and not self.roles.id
            raise self.ask(
                f"the numbers in {listing(names)} may be no readings",
                *[f"{override('id', names[:1])} (it names the samples)"] * may_be_id,
                f"{override('exclude', [*map(str, self.settings.exclude), *names])} (leave out)",
                f"{override(key, [':'])} (read all numbers)",
            )

    def is_index(self, name: str) -> bool:
        """Whether a column holds the row numbers that pandas and R write under an empty name."""
        is_outer = name in (self.all[0], self.all[-1])
        return self.table.has_header and is_unnamed(name) and is_outer and self.is_unique(name)
