"""Finds the evenly spaced steps on which a table's readings lie."""

import re

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.io.input.naming import time_labels, words_of
from tsclust.io.input.tables.readings import Part, Readings
from tsclust.io.input.tables.times import DAY, Unit
from tsclust.settings import InputSettings
from tsclust.settings.input import STEP_PATTERN

SPANS = {"d": DAY, "h": 3600e6, "min": 60e6, "s": 1e6, "ms": 1e3, "w": 7 * DAY, "m": 60e6}
MONTHS = {"mo": 1, "q": 3, "y": 12}
MOST_STEPS = 10_000_000
SPARSEST = 100  # steps to a reading, on a grid of over 100,000
STUDIED_READINGS = 2**20  # whose spacing suggests the step
SLACK = 0.25  # of a step: a reading this near to one belongs to it
MONDAY = 4 * DAY  # the first after 1970-01-01


class TimeGrid:
    """`length` steps, `step` apart: in the times' own unit, or in calendar months."""

    def __init__(
        self, readings: Readings, count: int, unit: Unit, column: str, settings: InputSettings
    ) -> None:
        self._readings, self._unit, self._where = readings, unit, settings.path
        self._is_aligned = settings.align == "first"
        self._in_months = False
        firsts, self._earliest, self._latest, pairs = self._survey(count)
        if settings.step:
            self.step = self._given_step(settings.step, column)
        else:
            self._in_months = unit == "date" and _are_monthly(*pairs)
        # Each sample's origin: the time of its step 0.
        self._origins = self._scaled(firsts if self._is_aligned else np.full(count, self._earliest))
        self._rounding = 0.5
        if not settings.step:
            self.step = self._found_step(self._scaled(pairs[1]) - self._scaled(pairs[0]))
        elif any(_are_off(self._offsets(part), self.step).any() for part in readings) or self._in_months:
            # Readings between the steps belong to the hour, day or month in which they fall.
            phase = MONDAY if self.step == SPANS["w"] and unit == "date" else 0
            if unit != "number":
                self._origins = self._origins - (self._origins - phase) % self.step
            self._rounding = 1e-9
        last = max(float((self._offsets(part) / self.step).max()) for part in readings) + self._rounding
        if last >= MOST_STEPS or last * count > max(SPARSEST * readings.count, 100_000):
            raise UserError(
                f"{self._where}: from {self.label(self._earliest)} to {self.label(self._latest)} there are "
                f"{last + 1:,.0f} steps of {self.spacing}, too many for {readings.count:,} readings. "
                "Check those two times, set a longer input.step, or start each series at its own first "
                "reading with input.align=first."
            )
        self.length = int(last) + 1

    def steps_of(self, part: Part) -> Array:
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
        """The steps' names and times. Aligned ones are in the step's unit."""
        offsets = np.arange(self.length) * self.step
        if self._is_aligned:
            name, size = self._step_unit()
            return [label + name for label in time_labels(offsets / size)], offsets / size
        times = self._origins[0] + offsets
        if self._in_months:
            times = times.astype(np.int64).astype("M8[M]").astype("M8[us]").astype(np.float64)
        elif self._unit == "date" and not self.step % DAY:
            times = times // DAY * DAY
        return self._labels(times), real_times(times, self._unit)

    def _labels(self, times: Array) -> list[str]:
        if self._unit != "clock":
            return time_labels(real_times(times, self._unit))
        whole_minutes = not (times % 60e6).any()
        return [
            f"{time // 3600e6:02.0f}:{time // 60e6 % 60:02.0f}"
            + f":{time % 60e6 / 1e6:02g}" * (not whole_minutes)
            for time in times.tolist()
        ]

    def _step_unit(self) -> tuple[str, float]:
        if self._in_months or self._unit == "number":
            return "mo" * self._in_months, 1
        return next(((name, size) for name, size in SPANS.items() if self.step % size == 0), ("s", 1e6))

    def _scaled(self, times: Array) -> Array:
        return _dates(times).astype("M8[M]").astype(np.float64) if self._in_months else times

    def _offsets(self, part: Part) -> Array:
        """Of each reading if the samples are aligned, and else of each of the part's times."""
        times = self._scaled(part.times)
        return (
            part.by_reading(times) - self._origins[part.samples]
            if self._is_aligned
            else times - self._origins[0]
        )

    def _survey(self, count: int) -> tuple[Array, float, float, tuple[Array, Array]]:
        """Each sample's first time with a value; the earliest and latest time; some successive times."""
        firsts, earliest, latest = np.full(count, np.inf), np.inf, -np.inf
        is_studied = np.arange(count) % (1 + self._readings.count // STUDIED_READINGS) == 0
        if self._readings.renumbering is not None:
            is_studied = is_studied[self._readings.renumbering]
        studied, room = [], 2 * STUDIED_READINGS
        for part in self._readings:
            earliest, latest = min(earliest, part.times.min()), max(latest, part.times.max())
            if self._is_aligned:
                times = np.where(np.isnan(part.values).all(axis=-1), np.inf, part.by_reading(part.times))
                np.minimum.at(firsts, np.broadcast_to(part.samples, part.shape).ravel(), times.ravel())
            if room > 0:
                chosen = np.flatnonzero(np.broadcast_to(is_studied.take(part.numbers), part.shape))
                studied.append(part[chosen])
                room -= len(chosen)
        return np.minimum(firsts, latest), earliest, latest, _successive(studied)

    def _given_step(self, text: str, column: str) -> float:
        ((number, name),) = re.findall(STEP_PATTERN, text)
        if self._unit == "number":
            # 1d suits a column of numbers that is called day.
            fits, size = not name or any(word[0] == name[0] for word in words_of(column)), 1.0
        else:
            self._in_months = name in MONTHS
            fits, size = (
                name in SPANS or (self._in_months and self._unit == "date"),
                {**SPANS, **MONTHS}.get(name, 0),
            )
        if not fits or not float(number) or (self._in_months and float(number) * size % 1):
            kind, example = {
                "number": ("plain numbers", "1"),
                "date": ("dates", "1d"),
                "clock": ("times of day", "15min"),
            }[self._unit]
            raise UserError(
                f"input.step: {text} does not suit the times, which are {kind}. Write, say, {example}."
            )
        return float(number) * size

    def _found_step(self, spacings: Array) -> float:
        exact = self._common_divisor()
        is_counted = self._unit == "number" and max(-self._earliest, self._latest) < 1e6
        if exact and (is_counted or self._in_months or exact % DAY == 0 or not len(spacings)):
            return exact  # whole days and counts never drift, so no reading is moved
        if not len(spacings):
            return (self._latest - self._earliest) or 1.0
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
            f"{self._where}: the times are unevenly spaced. Choose their grid with input.step, "
            "and what becomes of several readings at one step with input.duplicates."
        )

    def _common_divisor(self) -> float | None:
        """The longest step on which all readings lie, if their times are whole."""
        divisor = 0
        for part in self._readings:
            offsets = self._offsets(part)
            if divisor and np.array_equal(np.rint(offsets / divisor) * divisor, offsets):
                continue
            if (np.rint(offsets) != offsets).any() or np.abs(offsets).max() >= 2**63:
                return None
            divisor = int(np.gcd.reduce(offsets.astype(np.int64), axis=None, initial=divisor))
        return float(divisor or (DAY if self._unit == "date" and not self._in_months else 1))


def real_times(times: Array, unit: Unit) -> Array:
    """Dates as datetime64, and times of day in hours."""
    return _dates(times) if unit == "date" else times / SPANS["h"] if unit == "clock" else times


def _successive(parts: list[Part]) -> tuple[Array, Array]:
    """The pairs of times that follow each other within a sample."""
    times, ranks = np.unique(np.concatenate([part.times for part in parts]), return_inverse=True)
    by_part = np.split(ranks, np.cumsum([len(part.times) for part in parts[:-1]], dtype=int))
    # Sample and time in one integer sort many times as fast as the two apart.
    keys = np.concatenate(
        [
            part.samples.astype(np.int64) << 32 | part.by_reading(own)
            for part, own in zip(parts, by_part, strict=True)
        ]
    )
    keys.sort()
    samples, ranks = keys >> 32, keys & (2**32 - 1)
    follows = (samples[1:] == samples[:-1]) & (ranks[1:] > ranks[:-1])
    return times.take(ranks[:-1][follows]), times.take(ranks[1:][follows])


def _dates(times: Array) -> Array:
    return np.rint(times).astype(np.int64).astype("M8[us]")


def _are_off(offsets: Array, step: float) -> Array:
    return np.abs(offsets / step - np.rint(offsets / step)) > SLACK


def _are_monthly(earlier: Array, later: Array) -> bool:
    """Whether times that follow each other are on one day of their months, or near their starts or ends."""
    if not len(earlier) or (later - earlier).min() < 25 * DAY:
        return False
    first, second = (
        (_dates(times) - _dates(times).astype("M8[M]")).astype("m8[D]").astype(int) + 1
        for times in (earlier, later)
    )
    return bool(
        ((first == second) | (np.minimum(first, second) >= 26) | (np.maximum(first, second) <= 4)).all()
    )
