"""Finds the evenly spaced steps on which a table's readings lie."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.errors import Part as MessagePart
from tsclust.io.input.naming import time_labels, words_of
from tsclust.io.input.tables.clock_changes import DAY
from tsclust.io.input.tables.ids import SampleIds
from tsclust.io.input.tables.readings import Part, Readings
from tsclust.io.input.tables.time_extent import are_monthly, as_dates, days_of_month, extent_of
from tsclust.io.input.tables.time_spellings import Unit
from tsclust.settings import InputSettings
from tsclust.settings.input import STEP_PATTERN

SPANS = {"d": DAY, "h": 3600e6, "min": 60e6, "s": 1e6, "ms": 1e3, "w": 7 * DAY, "m": 60e6}
MONTHS = {"mo": 1, "q": 3, "y": 12}
MOST_STEPS = 10_000_000
SMALL_GRID = 100_000  # values
SPARSEST = 100  # steps to a reading, on a grid that is not small
SLACK = 0.25  # of a step: a reading this near to one belongs to it
MONDAY = 4 * DAY  # the first after 1970-01-01
ROUND_SPANS = {
    "ms": (1, 10, 100),
    "s": (1, 5, 15),
    "min": (1, 5, 15, 30),
    "h": (1, 3, 6, 12),
    "d": (1, 7, 30),
}


class TimeGrid:
    """A grid of `length` steps, `step` apart: in the times' own unit, or in calendar months.

    `readings` are those of this rank's samples, and `column` is the name of the time column.
    Creating the grid and calling `axis` are collective.
    """

    def __init__(
        self, readings: Readings, ids: SampleIds, unit: Unit, column: str, settings: InputSettings
    ) -> None:
        self._readings, self._unit, self._settings = readings, unit, settings
        self._ids = ids
        self._is_aligned = settings.align == "first"
        self._extent = extent = extent_of(readings, ids, self._is_aligned)
        # A grid must have fewer steps than this.
        self._step_limit = min(MOST_STEPS, max(SPARSEST * readings.count, SMALL_GRID) / ids.count)
        self._are_monthly = unit == "date" and are_monthly(extent.earlier, extent.later)
        self._in_months = self._are_monthly
        self._lay_steps(column)

    def _lay_steps(self, column: str) -> None:
        """Find the origins, the step and the length. Collective."""
        readings, ids, unit, settings, extent = (
            self._readings,
            self._ids,
            self._unit,
            self._settings,
            self._extent,
        )
        if settings.step:
            self.step, self._in_months = self._given_step(settings.step, column)
        # An origin is the time of step 0: one for each sample if they are aligned, and else one for all.
        self._origins = self._scaled(extent.firsts if self._is_aligned else np.array([extent.earliest]))
        self._rounding = 0.5
        if not settings.step:
            self.step = self._found_step(self._scaled(extent.later) - self._scaled(extent.earlier))
        elif self._in_months or ids.world.any(self._has_readings_between_steps()):
            # Readings between the steps belong to the hour, day or month in which they fall.
            phase = MONDAY if self.step == SPANS["w"] and unit == "date" else 0
            if unit != "number":
                self._origins = self._origins - (self._origins - phase) % self.step
            self._rounding = 1e-9
        last = self._greatest(self._offsets(part).max() / self.step for part in readings) + self._rounding
        if last >= self._step_limit:
            raise self._too_many_steps(np.floor(last) + 1)
        self.length = int(last) + 1

    def steps_of(self, part: Part) -> Array:
        """Return the step of each reading."""
        steps = np.floor(self._offsets(part) / self.step + self._rounding).astype(np.int64)
        return steps if self._is_aligned else part.by_reading(steps)

    @property
    def spacing(self) -> str:
        """The step, as `input.step` takes it."""
        name, size = self._step_unit()
        return f"{self.step / size:.12g}{name}"

    def label(self, time: float) -> str:
        return self._labels(np.array([time]))[0]

    def axis(self) -> tuple[list[str], Array]:
        """Return the names and the times of the steps. Aligned ones are counted in the step's unit."""
        offsets = np.arange(self.length) * self.step
        if self._is_aligned:
            name, size = self._step_unit()
            return [label + name for label in time_labels(offsets / size)], offsets / size
        times = self._origins[0] + offsets
        if self._in_months:
            return self._monthly_axis(times.astype(np.int64).astype("M8[M]"))
        if self._unit == "date" and not self.step % DAY:
            times = times // DAY * DAY
        return self._labels(times), real_times(times, self._unit)

    def _has_readings_between_steps(self) -> bool:
        return any(_are_off(self._offsets(part), self.step).any() for part in self._readings)

    def _greatest(self, numbers: Iterable[float]) -> float:
        """Return the greatest of all ranks' numbers. Collective."""
        return float(self._ids.world.allreduce(np.array([max(numbers, default=-np.inf)], float), "max")[0])

    def _monthly_axis(self, months: Array) -> tuple[list[str], Array]:
        """Name the steps by the readings' own dates if those follow one rule, and else by month."""
        starts, ends = months.astype("M8[D]"), (months + 1).astype("M8[D]") - 1
        dates = starts
        if self._are_monthly or not self._settings.step:
            own = np.concatenate([np.empty(0), *(np.unique(part.times // DAY) for part in self._readings)])
            days = self._ids.world.allreduce_object(np.unique(own), np.union1d)
            seen = days.astype(np.int64).astype("M8[D]")
            same_day = np.minimum(starts + (days_of_month(days * DAY).max() - 1), ends)
            rule = next((rule for rule in (ends, same_day) if np.isin(seen, rule).all()), None)
            if rule is not None:
                dates = rule
            elif (days_of_month(days * DAY) > 1).any():
                return months.astype(str).tolist(), starts.astype("M8[us]")
        return time_labels(dates), dates.astype("M8[us]")

    def _labels(self, times: Array) -> list[str]:
        if self._unit != "clock":
            return time_labels(real_times(times, self._unit))
        labels = [f"{time // 3600e6:02.0f}:{time // 60e6 % 60:02.0f}" for time in times.tolist()]
        seconds = times % 60e6 / 1e6
        if seconds.any():
            return [f"{label}:{second:02g}" for label, second in zip(labels, seconds.tolist(), strict=True)]
        return labels

    def _step_unit(self) -> tuple[str, float]:
        """Return the name and the size of the longest unit of which the step is a multiple."""
        if self._in_months:
            return "mo", 1
        if self._unit == "number":
            return "", 1
        return next(((name, size) for name, size in SPANS.items() if self.step % size == 0), ("s", 1e6))

    def _scaled(self, times: Array) -> Array:
        """Return times in the unit of `step`."""
        return as_dates(times).astype("M8[M]").astype(np.float64) if self._in_months else times

    def _offsets(self, part: Part) -> Array:
        """Return the time since the origin: of each reading if aligned, and else of each of `part.times`."""
        times = self._scaled(part.times)
        if self._is_aligned:
            return part.by_reading(times) - self._origins[part.samples]
        return times - self._origins[0]

    def _given_step(self, text: str, column: str) -> tuple[float, bool]:
        """Return the size of the step that the user set, and whether it is in months."""
        ((number, name),) = re.findall(STEP_PATTERN, text)
        in_months = self._unit == "date" and name in MONTHS
        if self._unit == "number":
            # 1d suits a column of numbers that is called day.
            is_suited = not name or any(word[0] == name[0] for word in words_of(column))
            step = float(number) if is_suited else 0.0
        else:
            step = float(number) * (MONTHS[name] if in_months else SPANS.get(name, 0))
        if not step or (in_months and step % 1):
            kind = {"number": "plain numbers", "date": "dates", "clock": "times of day"}[self._unit]
            raise UserError(
                Key("input.step"),
                f": {text} does not suit the times, which are {kind}. Write, say, ",
                Remedy({"input.step": self._round_step()}),
                ".",
            )
        return step, in_months

    def _found_step(self, spacings: Array) -> float:
        """Return the step that the spacings between successive readings suggest."""
        exact = self._common_divisor()
        earliest, latest = self._extent.earliest, self._extent.latest
        is_counted = self._unit == "number" and max(-earliest, latest) < 1e6
        if exact and (is_counted or self._in_months or exact % DAY == 0 or not len(spacings)):
            return exact  # whole days and counts never drift, so no reading is moved
        if not len(spacings):
            return (latest - earliest) or 1.0
        shortest = spacings[spacings < 1.6 * np.quantile(spacings, 0.1)]
        usual, mean = float(f"{np.median(shortest):.12g}"), float(shortest.mean())
        candidates = [usual] if np.isclose(shortest, usual, rtol=1e-4, atol=0).mean() > 0.5 else []
        second = 1 if self._unit == "number" else 1e6
        rounded = (
            round(mean / size) * size for size in (86_400 * second, 3600 * second, 60 * second, second)
        )
        candidates += [step for step in rounded if abs(step - mean) < 0.02 * mean] + [mean]
        for step in candidates:
            if _are_off(spacings, step).mean() <= 0.05:
                return step
        if exact and usual <= 12 * exact:
            return exact
        raise UserError(
            f"{self._settings.path}: the times are unevenly spaced. Choose their grid, "
            "and what becomes of several readings at one step, as with ",
            self._coarser_grid(),
            ".",
        )

    def _common_divisor(self) -> float | None:
        """Return the longest step on which all readings lie, if their times are whole. Collective."""
        world = self._ids.world
        own = self._own_divisor()
        if world.any(own is None):
            return None
        divisor = world.allreduce_object(own or 0, math.gcd)
        return float(divisor or (DAY if self._unit == "date" and not self._in_months else 1))

    def _own_divisor(self) -> int | None:
        divisor = 0
        for part in self._readings:
            offsets = self._offsets(part)
            if divisor and np.array_equal(np.rint(offsets / divisor) * divisor, offsets):
                continue
            if (np.rint(offsets) != offsets).any() or np.abs(offsets).max() >= 2**63:
                return None
            divisor = int(np.gcd.reduce(offsets.astype(np.int64), axis=None, initial=divisor))
        return divisor

    def _too_many_steps(self, steps: float) -> UserError:
        aligning: list[MessagePart] = []
        if not self._is_aligned:
            firsts = extent_of(self._readings, self._ids, True).firsts
            if self._longest_span(self._scaled(firsts), self._in_months) / self.step + 2 < self._step_limit:
                aligning = ["start each series at its own first reading with "]
                aligning += [Remedy({"input.align": "first"}), ", or "]
        return UserError(
            f"{self._settings.path}: from {self.label(self._extent.earliest)} to "
            f"{self.label(self._extent.latest)} there are {steps:,.0f} steps of {self.spacing}, too many for "
            f"{self._readings.count:,} readings. If those two times are right, ",
            *aligning,
            "take longer steps, as with ",
            self._coarser_grid(),
            ".",
        )

    def _longest_span(self, firsts: Array, is_scaled: bool = False) -> float:
        """Return the longest time from a sample's first reading to its last. Collective."""
        return self._greatest(
            float(
                (
                    part.by_reading(self._scaled(part.times) if is_scaled else part.times)
                    - firsts[part.samples]
                ).max()
            )
            for part in self._readings
        )

    def _coarser_grid(self) -> Remedy:
        values: dict[str, Any] = {"input.step": self._round_step()}
        if self._settings.duplicates == "error":
            values["input.duplicates"] = "mean"
        return Remedy(values)

    def _round_step(self) -> str | float:
        """Return a round value for `input.step` that is near the usual spacing and keeps within the limit."""
        extent = self._extent
        span = self._longest_span(extent.firsts) if self._is_aligned else extent.latest - extent.earliest
        usual = float(np.quantile(extent.later - extent.earlier, 0.1)) if len(extent.later) else span
        least = max(span / (self._step_limit - 2), usual / 2.5) or (DAY if self._unit == "date" else 1)
        return next(text for text, size in _round_steps(self._unit) if size >= least)


def real_times(times: Array, unit: Unit) -> Array:
    """Return dates as datetime64, times of day in hours, and numbers as they are."""
    if unit == "date":
        return as_dates(times)
    return times / SPANS["h"] if unit == "clock" else times


def _round_steps(unit: Unit) -> Iterator[tuple[str | float, float]]:
    """Yield ever longer round steps, each as `input.step` takes it and in the times' unit."""
    if unit == "number":
        for power, digit in itertools.product(range(-30, 32), (1, 2, 5)):
            size = float(f"{digit}e{power}")
            if -4 <= power < 15:
                yield int(size) if power >= 0 else size, size
            else:
                yield f"{digit}e{power}", size
        return
    for name, counts in ROUND_SPANS.items():
        yield from ((f"{count}{name}", count * SPANS[name]) for count in counts)
    yield from ((f"{10**power}d", 10**power * DAY) for power in range(2, 15))


def _are_off(offsets: Array, step: float) -> Array:
    """Return whether each offset lies between the steps."""
    return np.abs(offsets / step - np.rint(offsets / step)) > SLACK
