"""The roles that a table's columns can have, and the candidates for each role."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tsclust.errors import Part, Remedy, UserError, listing
from tsclust.io.input.naming import stem_of
from tsclust.io.input.selection import position_range
from tsclust.io.input.table_columns import Wanted
from tsclust.io.input.tables import vocabulary
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.content import Content
from tsclust.io.input.tables.evidence import Evidence
from tsclust.io.input.tables.late_numbers import hidden_number_columns
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.vocabulary import is_id_name, is_sure_id, is_time_name, is_unnamed

MOST_KEYS = 8  # columns that are tried together as the id

Choice = tuple[Mapping[str, Any], str]  # values of `input` settings, and the reading that they stand for


@dataclass
class Roles:
    """All that must be known to read any batch of a table's rows."""

    layout: str = "auto"
    id: list[str] = field(default_factory=list)
    time: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    weight: str | None = None
    flag: str | None = None  # chooses rows
    classes: str | None = None
    excluded_steps: list[int | str] = field(default_factory=list)
    spare_keys: list[str] = field(default_factory=list)  # might tell samples apart that the id does not
    spare_times: list[str] = field(default_factory=list)  # might be the time, if a wide table's ids repeat
    is_time_axis: bool = True
    levels: dict[str, list[str]] = field(default_factory=dict)  # of each category
    level_source: str = "head"  # or `table`, if later rows have further levels, or a fitted `model`
    spare_categories: list[str] = field(default_factory=list)
    described: dict[str, bool] = field(default_factory=dict)  # whether each such column holds numbers
    reasons: dict[str, str] = field(default_factory=dict)  # why each column of numbers is left out
    # Columns that are left out for what the head holds, and how many different numbers would disprove that.
    watched: dict[str, int] = field(default_factory=dict)

    @property
    def taken(self) -> set[str | None]:
        return {*self.id, *self.time, self.weight, self.flag, self.classes, *self.levels}


def one_or_list(names: Sequence[str]) -> str | list[str]:
    """Return names as a user would write them in a setting."""
    return names[0] if len(names) == 1 else list(names)


def offer(choices: Sequence[Choice]) -> list[Part]:
    """Return the parts of a message that list alternative settings."""
    parts: list[Part] = []
    for values, meaning in choices:
        remedy = Remedy({f"input.{key}": value for key, value in values.items()})
        parts += [", or ", remedy, f" ({meaning})"]
    return parts[1:]


class Columns:
    """The columns that the settings leave open. `varied` ones are known to hold numbers below the head."""

    def __init__(self, table: Table, wanted: Wanted, varied: Collection[str] = ()) -> None:
        settings = table.settings
        self.table = table
        self.settings = settings
        self.wanted = wanted
        self.varied = varied
        self.content = Content(table)
        self.all = table.head.columns
        self.reserved: set[str] = set()
        self.roles = Roles(
            layout=settings.layout, id=self.named(settings.id, "id"), time=self.named(settings.time, "time")
        )
        if settings.weight not in (None, "none"):
            self.roles.weight = self.all[table.names.position(str(settings.weight), "input.weight")]
        if settings.rows and not position_range(settings.rows):
            self.roles.flag = self.all[table.names.position(settings.rows, "input.rows")]
        excluded = [entry for entry in settings.exclude if self.has(entry)]
        self.roles.excluded_steps = [entry for entry in settings.exclude if entry not in excluded]
        closed = self.roles.taken | set(self.chosen(excluded, "exclude"))
        kinds = table.kinds | dict.fromkeys([*hidden_number_columns(table), *varied], Kind.NUMBER)
        self.kinds = {name: kind for name, kind in kinds.items() if name not in closed}
        self.evidence = Evidence(table, self.content, self.kinds, self.roles.id, self.roles.time)
        # Leading zeros suggest a code, except in a sequence of columns or a time.
        stems = Counter(map(stem_of, self.kinds))
        self.codes = [
            name
            for name in self.of(Kind.NUMBER)
            if (stems[stem_of(name)] == 1 or name == self.all[0]) and not is_time_name(name)
            if name not in self.evidence.date_parts and self.content.has_leading_zeros(name)
        ]

    def has(self, entry: int | str) -> bool:
        """Return whether an entry of a setting names columns."""
        return isinstance(entry, str) and self.table.names.find(entry.split("..")[0]) is not None

    def named(self, names: Sequence[str] | None, key: str) -> list[str]:
        """Return the columns with these names. Digits that are no column's name count as a position."""
        is_position = re.compile("[0-9]{1,9}").fullmatch
        entries = [int(name) if is_position(name) and not self.has(name) else name for name in names or ()]
        return self.chosen(entries, key)

    def chosen(self, entries: Sequence[int | str], key: str) -> list[str]:
        return [self.all[position] for position in self.table.names.choose(entries, f"input.{key}")]

    def reserve(self, entries: Sequence[int | str], key: str) -> None:
        """Make readings of the columns that are named one by one, whatever they hold."""
        single = [entry for entry in entries if self.table.names.find(str(entry)) is not None]
        self.reserved = set(self.chosen(single, key))

    def readings(self, chosen: list[str]) -> list[str]:
        """Return those of the chosen columns that are reserved, or hold numbers and have no other role."""
        allowed = {*self.of(Kind.NUMBER, Kind.EMPTY), *(self.reserved & self.kinds.keys())}
        return [name for name in chosen if name in allowed]

    def of(self, *kinds: Kind) -> list[str]:
        """Return the columns of these kinds that have no role yet, but for those with no name and no cell."""
        taken = self.roles.taken | self.reserved
        return [
            name
            for name, kind in self.kinds.items()
            if kind in kinds and name not in taken
            if not (kind == Kind.EMPTY and self.table.has_header and is_unnamed(name))
        ]

    def sequence(self) -> tuple[str, list[str]]:
        """Return the stem and names of a run such as wk1, wk2, if it has half the columns of numbers."""
        names = self.of(Kind.NUMBER, Kind.EMPTY)
        stem, count = next(iter(Counter(map(stem_of, names)).most_common(1)), ("", 0))
        if count < 2 or 2 * count < len(names):
            return "", []
        return stem, [name for name in names if stem_of(name) == stem]

    def keys(self) -> list[str]:
        """Return the columns that may name the samples, the likeliest first."""
        free = self.of(Kind.TEXT, Kind.NUMBER, Kind.EMPTY)  # NA may be an id
        labels = [name for name in free if self.kinds[name] == Kind.TEXT or name in self.codes]
        proposed = [
            name for name in free if is_id_name(name) and (name in labels or self.evidence.holds_ids(name))
        ]
        named = list(filter(is_sure_id, proposed))
        named += [name for name in proposed if name not in named and (name in labels or not named)]
        others = [name for name in labels if name not in named and not self.evidence.holds_times(name)]
        return named + [name for name in others if name == self.all[0] or not self.content.has_blanks(name)]

    def fewest(self, keys: list[str], beside: Sequence[str] = ()) -> list[str]:
        """Return the first keys that, with `beside`, tell the rows apart, less those that others imply."""
        keys = keys[:MOST_KEYS]
        counts = (count for count in range(1, len(keys)) if self.content.is_unique(*keys[:count], *beside))
        kept = keys[: next(counts, len(keys))]
        for name in reversed([key for key in kept if not is_sure_id(key)]):
            rest = [key for key in kept if key != name]
            if rest and self.content.follows_from(name, rest):
                kept = rest
        return kept

    def times(self) -> list[str]:
        """Return the columns that may hold the time of a reading."""
        if self.roles.time:
            return self.roles.time
        if not self.of(Kind.TIME) and set(self.evidence.date_parts) <= set(self.of(*Kind)):
            others = [
                name for name in self.of(Kind.NUMBER, Kind.TEXT) if name not in self.evidence.date_parts
            ]
            if self.evidence.date_parts and not any(map(self.evidence.holds_times, others)):
                return self.evidence.date_parts
        found = self.of(Kind.TIME) or list(filter(self.evidence.holds_times, self.of(Kind.NUMBER, Kind.TEXT)))
        keys = self.roles.id or self.keys()
        if not found and keys and not self.content.is_unique(*keys):
            named = (name for name in self.of(Kind.NUMBER) if vocabulary.mentions_time(name))
            found = [name for name in named if is_time_name(name) or self.evidence.runs_like_time(name)]
        return [name for name in found if self.content.distinct(name) > 1] or found

    def why_no_reading(self, name: str) -> str | None:
        """Return what a column of numbers holds instead of readings, if its name and content agree on it."""
        if self.evidence.is_index(name):
            return "row numbers"
        if name in self.codes:
            return "codes with leading zeros"
        if self.evidence.is_calendar(name):
            return "times or parts of the date"
        if self.evidence.holds_places(name):
            return "places"
        return "ids" if is_sure_id(name) and self.evidence.holds_ids(name) else None

    def leave_out(self, reasons: Mapping[str, str | None]) -> None:
        """Take each column that has a reason out of the values, and record the reason."""
        self.roles.reasons |= {name: reason for name, reason in reasons.items() if reason}
        self.roles.values = [name for name in self.roles.values if name not in self.roles.reasons]

    def ask(self, doubt: str, *choices: Choice) -> UserError:
        return UserError(f"{self.table.name}: {doubt}. Decide with ", *offer(choices), ".")

    def excluding(self, names: Sequence[str]) -> dict[str, Any]:
        """Return the setting that leaves these columns out, beside those that are left out already."""
        return {"exclude": [*self.settings.exclude, *names] if self.settings.exclude else one_or_list(names)}

    def doubt(self, names: list[str]) -> None:
        """Ask whether these columns of a wide table are attributes, unless there are none."""
        if not names:
            return
        choices: list[Choice] = [
            (self.excluding(names), "leave out"),
            ({"attributes": ":"}, "read all numbers"),
        ]
        if (not self.roles.id or (is_id_name(names[0]) and not self.settings.id)) and self.content.is_unique(
            names[0]
        ):
            choices.insert(0, ({"id": names[0]}, "it names the samples"))
        raise self.ask(f"the numbers in {listing(names)} may be no readings", *choices)
