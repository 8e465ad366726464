"""Places the time steps of a series in consecutive periods, such as the half hours of each day."""

import re
from dataclasses import dataclass

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.io.input.naming import WEEKDAYS, time_labels
from tsclust.io.input.source import Source
from tsclust.settings.input import PERIOD_PATTERN

MINUTE = 60 * 10**6  # Times are counted in microseconds.
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
SPANS = {"min": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
MONDAY = 4 * DAY  # the first after 1970-01-01
SPARSEST = 100  # cells to a step of the series
USUAL_STEP_COUNTS = (24, 12, 7, 4, 2)  # from which a message takes its example of a period


@dataclass(frozen=True, kw_only=True)
class Placement:
    """A table of (periods, slots), whose cells hold steps of a series. A slot is a step of every period.

    `steps` has each cell's step, or -1 for a gap. Where the clocks go back, a cell has a second step, which
    `second_steps` holds in the same way; it is None if no cell has one. `starts` are the periods' first
    times, if the series has dates.
    """

    steps: Array
    second_steps: Array | None = None
    slot_names: list[str]
    slot_times: Array
    time_name: str
    period_names: list[str]
    starts: Array | None


def cut_into_periods(series: Source, period: int | str) -> Placement:
    """Return the placement for a value of `input.period`."""
    if isinstance(period, int):
        return _cut_by_count(series, period)
    if (times := _microseconds(series)) is None:
        problem = f" is {period}, but the steps of {series.label} have no dates. Give a number of steps"
        raise _unsuited(series, problem)
    ((number, unit),) = re.findall(PERIOD_PATTERN, period)
    span, step = int(number) * SPANS[unit], _usual_step(times)
    if not step or span % step or span == step:
        problem = f" is {period}, which is not two or more whole steps of {series.label}. Choose another"
        raise _unsuited(series, problem)
    earliest = int(times.min())
    origin = earliest - ((earliest - MONDAY) % WEEK if span % WEEK == 0 else earliest % DAY)
    phase = int(np.sort((times - origin) % step)[len(times) // 2])
    periods, slots = np.divmod((times - origin - phase + step // 2) // step, span // step)
    present_periods, periods = np.unique(periods, return_inverse=True)
    present_slots, slots = np.unique(slots, return_inverse=True)
    offsets = phase + present_slots * step
    starts = (origin + present_periods * span).astype("M8[us]")
    steps, second_steps = _fill(series, periods, slots)
    return Placement(
        steps=steps,
        second_steps=second_steps,
        slot_names=_slot_names(offsets, span, step),
        slot_times=offsets / (HOUR if span <= DAY else DAY),
        time_name="hour" if span <= DAY else "day",
        period_names=time_labels(starts),
        starts=starts,
    )


def around_clock_changes(series: Source) -> Placement | None:
    """Return one period that holds the whole series on an even grid of its local times.

    Returns None if the times need no placing: they are even, a day or more apart, or uneven all along.
    """
    times = _microseconds(series)
    if times is None or not 0 < (step := _usual_step(times)) < DAY:
        return None
    spacings = np.diff(times)
    if (spacings == step).all() or np.abs(spacings - step).max() > HOUR:
        return None
    slots = (times - times.min() + step // 2) // step
    steps, second_steps = _fill(series, np.zeros_like(slots), slots)
    slot_times = (times.min() + np.arange(steps.shape[1]) * step).astype("M8[us]")
    return Placement(
        steps=steps,
        second_steps=second_steps,
        slot_names=time_labels(slot_times),
        slot_times=slot_times,
        time_name=series.time_name,
        period_names=[""],
        starts=None,
    )


def likely_period(series: Source, least_periods: int = 2) -> int | str | None:
    """Return a value of `input.period` that cuts a series into that many periods or more, if one does."""
    times = _microseconds(series)
    if times is not None and (step := _usual_step(times)):
        for period, span in (("1d", DAY), ("1w", WEEK), ("1h", HOUR)):
            if span % step == 0 and 4 * step <= span <= series.length * step / least_periods:
                return period
        if 28 * DAY <= step <= 31 * DAY and series.length >= 12 * least_periods:
            return 12
    return next((count for count in USUAL_STEP_COUNTS if series.length >= count * least_periods), None)


def _cut_by_count(series: Source, count: int) -> Placement:
    if count > series.length:
        problem = (
            f" is {count:,} steps, but the series of {series.label} have {series.length:,}. Choose fewer"
        )
        raise _unsuited(series, problem)
    periods, slots = np.divmod(np.arange(series.length), count)
    firsts = range(0, series.length, count)
    names = series.attribute_names
    times = _microseconds(series)
    starts = None if times is None else times[::count].astype("M8[us]")
    return Placement(
        steps=_fill(series, periods, slots)[0],
        slot_names=[f"step {slot}" for slot in range(count)],
        slot_times=np.arange(count, dtype=np.float64),
        time_name="step",
        period_names=[names[first] if names else str(series.steps[first]) for first in firsts],
        starts=starts,
    )


def _microseconds(series: Source) -> Array | None:
    """Return the series' times as int64, or None if they are no dates."""
    times = series.times
    return None if times is None or times.dtype.kind != "M" else times.astype("M8[us]").view(np.int64)


def _usual_step(times: Array) -> int:
    """Return the most common spacing, to the second if it is a minute or more. One time alone gives 0."""
    spacings = np.diff(np.unique(times))
    if not len(spacings):
        return 0
    # Times that a file stores as fractions of a day are a little off.
    spacings = np.where(spacings >= MINUTE, spacings.round(-6), spacings)
    distinct, counts = np.unique(spacings, return_counts=True)
    return int(distinct[counts.argmax()])


def _fill(series: Source, periods: Array, slots: Array) -> tuple[Array, Array | None]:
    """Return `steps` and `second_steps` of a placement, from the period and the slot of each step."""
    shape = (int(periods.max()) + 1, int(slots.max()) + 1)
    cells = periods * shape[1] + slots
    if shape[0] * shape[1] > SPARSEST * len(cells) or np.bincount(cells).max() > 2:
        raise UserError(
            f"The times of {series.label} are unevenly spaced. Resample them, or cut by a number of steps, "
            "as with ",
            Remedy({"input.period": 2, "input.timezone": None}),
            ".",
        )
    steps, second_steps = np.full(shape, -1), np.full(shape, -1)
    distinct, firsts = np.unique(cells, return_index=True)
    steps.flat[distinct] = firsts
    if len(distinct) == len(cells):
        return steps, None
    seconds = np.setdiff1d(np.arange(len(cells)), firsts)
    second_steps.flat[cells[seconds]] = seconds
    return steps, second_steps


def _slot_names(offsets: Array, span: int, step: int) -> list[str]:
    """Return names such as `08:30`, `Mon 08:30` or `day 2` for the times since a period's start."""
    clocks = [label.partition(" ")[2] or "00:00" for label in time_labels(offsets.astype("M8[us]"))]
    if span <= DAY:
        return clocks
    days = [
        WEEKDAYS[day][:3].title() if span == WEEK else f"day {day + 1}" for day in (offsets // DAY).tolist()
    ]
    return days if step % DAY == 0 else [f"{day} {clock}" for day, clock in zip(days, clocks, strict=True)]


def _unsuited(series: Source, problem: str) -> UserError:
    if (period := likely_period(series)) is None:
        return UserError(Key("input.period"), problem, ", or set ", Remedy({"input.period": None}), ".")
    return UserError(Key("input.period"), problem, ", as in ", Remedy({"input.period": period}), ".")
