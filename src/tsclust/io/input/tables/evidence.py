"""Weighs a column's name against its content: may it hold ids, times, or other numbers that are no readings?

A name only proposes a role. Tickers such as T, countries such as NO and measurements such as `user` have
the names of times and ids, so the content must agree.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

from tsclust.io.input.naming import CALENDAR, is_time_stem, stem_of
from tsclust.io.input.tables import cells, vocabulary
from tsclust.io.input.tables.cells import Kind
from tsclust.io.input.tables.content import Content
from tsclust.io.input.tables.table import Table
from tsclust.io.input.tables.vocabulary import is_id_name, is_sure_id, is_time_name, is_unnamed


class Evidence:
    """`kinds` has the columns that the settings leave open. `ids` and `times` are those that they name."""

    def __init__(
        self,
        table: Table,
        content: Content,
        kinds: Mapping[str, Kind],
        ids: Sequence[str],
        times: Sequence[str],
    ) -> None:
        self._table = table
        self._content = content
        self._kinds = kinds
        self._given_ids = list(ids)
        self._given_times = list(times)
        self._all = table.head.columns
        self._numbers = [name for name, kind in kinds.items() if kind <= Kind.NUMBER]

    def is_index(self, name: str) -> bool:
        """Return whether a column holds the row numbers that pandas and R write."""
        content = self._content
        if name.lower() == "index":
            is_first = name == self._all[0] and content.is_whole(name) and content.is_unique(name)
            return is_first or (content.height > 2 and content.counts_rows(name))
        if not (self._table.has_header and is_unnamed(name) and content.is_unique(name)):
            return False
        return name == self._all[0] or (name == self._all[-1] and content.is_whole(name))

    def holds_places(self, name: str) -> bool:
        if name.lower() == "long":
            return any(other.lower() in ("lat", "latitude") for other in self._all)
        return vocabulary.is_place_name(name) and not self._content.is_flag(name)

    def holds_ids(self, name: str) -> bool:
        """Return whether the numbers under a name such as `NO` or `user` may be ids and not measurements."""
        content = self._content
        if name != self._all[0] and self._is_needed_as_values(name):
            return False
        if not content.is_whole(name):
            is_meant = (
                is_sure_id(name)
                if name == self._all[0]
                else vocabulary.is_explicit_id(name) and len(name) > 2
            )
            return is_meant or (self._repeats(name) and is_sure_id(name) and not self.is_led_by_time)
        if content.is_flag(name) and not is_sure_id(name):  # two samples, or yes and no
            times = self._plain_times
            return bool(times) and content.is_unique(name, *times) and not content.is_unique(*times)
        if content.height > 3 and content.counts_rows(name):
            return True
        if self.is_led_by_time:
            return not self._is_a_series(name)
        return not self._stands_among_attributes(name)

    def _is_needed_as_values(self, name: str) -> bool:
        """Return whether a column has the only numbers beside the times, or a short name and gaps."""
        if self._plain_times and all(other in (name, *self._plain_times) for other in self._numbers):
            return True
        has_gaps = len(self._content.numbers(name)) < self._content.height
        return has_gaps and self._kinds.get(self._all[0]) == Kind.TEXT and len(name) <= 4

    def _repeats(self, name: str) -> bool:
        """Return whether a column's numbers come twice each or more, on average, as a long table's ids do."""
        numbers = self._content.numbers(name)
        return len(numbers) == self._content.height and 2 * self._content.distinct(name) <= len(numbers)

    def _is_a_series(self, name: str) -> bool:
        """Return whether whole numbers beside a time axis are readings, though they are named like ids."""
        others = [other for other in self._numbers if other != name and other not in self._plain_times]
        if not others or len(self._content.numbers(name)) < self._content.height:
            return True
        if len(others) > 1 and all(vocabulary.is_short_code(other) for other in [name, *others]):
            return True
        if vocabulary.is_bare_key(name):
            return not (self._repeats(name) and len(others) == 1)
        is_noun = is_sure_id(name) and not vocabulary.is_explicit_id(name)
        is_in_blocks = self._content.is_ordered(name) and not self._content.is_unique(name)
        return is_noun and not (self._repeats(name) or is_in_blocks) and self.has_regular_times

    def _stands_among_attributes(self, name: str) -> bool:
        """Return whether text in the first column names the rows better than these numbers would."""
        first = self._all[0]
        if self._kinds.get(first) != Kind.TEXT or not self._content.is_unique(first):
            return False
        is_code = vocabulary.is_short_code(name) and not first.isupper()
        is_noun = is_sure_id(name) and not vocabulary.is_explicit_id(name)
        has_peers = sum(vocabulary.is_short_code(other) and len(other) == 2 for other in self._numbers) > 2
        if name == self._numbers[0]:
            is_weak_code = is_code and (has_peers or not vocabulary.is_explicit_id(name))
            return is_weak_code or vocabulary.is_also_a_measurement(name)
        return (
            is_noun or vocabulary.is_bare_key(name) or (is_code and (has_peers or name != self._numbers[-1]))
        )

    def holds_times(self, name: str) -> bool:
        """Return whether a column of numbers or text is named like a time, and its content agrees."""
        if not is_time_name(name):
            return False
        if name in self._plain_times:
            return True
        if self._kinds[name] == Kind.TEXT or self._is_count_of_time(name):
            return False
        # What remains has fractions, or a name such as T, which may be a temperature or a ticker.
        if not self._plain_times:
            return self.runs_like_time(name)
        if len(self._content.numbers(name)) < self._content.height:
            return False
        has_enough_rows = self._content.height >= 5 * self._content.distinct(*self._labels)
        is_telling = has_enough_rows or (self._content.height > 2 and self._content.is_evenly_spaced(name))
        return is_telling and not name.isupper() and self._content.is_ordered(name, self._labels)

    def runs_like_time(self, name: str) -> bool:
        """Return whether a column's numbers are in order within each sample, or shared by the samples."""
        content, labels = self._content, self._labels
        if len(content.numbers(name)) < 0.95 * content.height:  # a few bad cells are reported later
            return False
        if content.is_ordered(name, labels):
            return True
        if not labels:
            return content.is_evenly_spaced(name) and (content.is_unique(name) or not name.isupper())
        is_shared = content.distinct(name) <= 0.75 * content.height and not content.is_unique(*labels)
        return is_shared and content.distinct(name, *labels) > 0.95 * content.height

    def is_calendar(self, name: str) -> bool:
        """Return whether a column of numbers tells when, as a year or a weekday does."""
        if vocabulary.is_calendar_name(name):
            return self._is_in_calendar_range(name)
        is_duration = name.lower().endswith("s") and name.lower() not in vocabulary.SHORT_TIME_NAMES
        return name in self.date_parts or (not is_duration and self.holds_times(name))

    def _is_in_calendar_range(self, name: str) -> bool:
        numbers = self._content.numbers(name)
        if len(numbers) < self._content.height or not self._content.is_whole(name):
            return False
        least, most = vocabulary.calendar_range(name)
        return bool(least <= numbers.min() and numbers.max() <= most)

    @cached_property
    def date_parts(self) -> list[str]:
        """The columns of the year, the month and perhaps the day, if the table has the first two."""
        parts = {vocabulary.date_part(name): name for name in self._kinds if len(name) <= 5}
        found = []
        for part, most in (("year", 9999), ("month", 12), ("day", 31)):
            if part not in parts or not self._content.is_whole(parts[part]):
                break
            if self._content.numbers(parts[part]).max(initial=0) > most:
                break
            found.append(parts[part])
        return found if len(found) > 1 else []

    @cached_property
    def is_led_by_time(self) -> bool:
        """Whether the first column has a different time in each row."""
        first = self._first
        is_time = first in self._plain_times or (is_time_name(first) and first in self._numbers)
        return is_time and self._content.height > 1 and self._content.is_unique(first)

    @cached_property
    def has_regular_times(self) -> bool:
        """Whether the first column is a time axis with a step of its own, and no list of events."""
        return self.is_led_by_time and self._content.has_regular_times(self._first)

    @cached_property
    def _first(self) -> str:
        return next(
            (name for name in self._all if not (self.is_index(name) and name in self._numbers)), self._all[0]
        )

    @cached_property
    def _labels(self) -> list[str]:
        """The columns that probably tell the samples apart, as far as is known before the time is."""
        texts = [name for name, kind in self._kinds.items() if kind == Kind.TEXT and not is_time_name(name)]
        named = [name for name in self._numbers if is_id_name(name) and self._repeats(name)]
        filled = [name for name in [*texts, *named] if not self._content.has_blanks(name)]
        return self._given_ids or [name for name in filled if not self._content.is_unique(name)] or filled

    @cached_property
    def _plain_times(self) -> list[str]:
        """The columns of dates, and those of whole numbers or labels that are named like a time.

        Beside another time, whole numbers count only if they fit the calendar or run like a time.
        """
        dated = [
            name for name, kind in self._kinds.items() if kind == Kind.TIME or self._holds_time_labels(name)
        ]
        counts = list(filter(self._is_count_of_time, self._numbers))
        if dated or self._given_times or len(counts) > 1:
            fitting = [
                name for name in counts if self._is_in_calendar_range(name) or self.runs_like_time(name)
            ]
            counts = fitting if fitting or dated or self._given_times else counts
        return [*self._given_times, *dated, *counts]

    def _is_count_of_time(self, name: str) -> bool:
        is_symbol = name.isupper() and name.lower() in vocabulary.SHORT_TIME_NAMES
        return is_time_name(name) and not is_symbol and self._content.is_whole(name)

    def _holds_time_labels(self, name: str) -> bool:
        """Return whether text under the name of a time is like `Day 3`, repeats, or numbers the rows."""
        if self._kinds[name] != Kind.TEXT or not is_time_name(name):
            return False
        if not self._content.is_unique(name):
            return True
        labels = cells.as_text(self._table.glance[name][:50]).drop_nulls()
        stems = [stem_of(label) for label in labels]
        calendar_labels = sum(label[:3].lower() in CALENDAR for label in labels)
        if 2 * max(sum(map(is_time_stem, stems)), calendar_labels) > len(labels):
            return True
        named_by_time = sum(is_time_stem(stem_of(other)) for other in self._numbers)
        are_numbered = len(set(stems)) == 1 and stems[0].endswith("#")
        return are_numbered and 2 * named_by_time <= len(self._numbers)
