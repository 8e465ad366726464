"""Places readings on steps that need not be evenly spaced: the observed times, or those of a fitted model."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Remedy, UserError, listing
from tsclust.io.input.naming import WEEKDAYS, time_labels
from tsclust.io.input.tables.clock_changes import DAY
from tsclust.io.input.tables.ids import SampleIds
from tsclust.io.input.tables.readings import Part, Readings
from tsclust.io.input.tables.time_grid import MONDAY, SPANS, TimeGrid, real_times
from tsclust.io.input.tables.time_spellings import Unit
from tsclust.settings import InputSettings

FEWEST_DAYS = 11  # from the first reading to the last, as in two working weeks
USUAL_DAYS = 0.8  # the share of the other days that must have a reading, for weekdays to count as skipped


class ObservedGrid(TimeGrid):
    """Has a step for each time at which some sample has a value."""

    def _lay_steps(self, column: str) -> None:
        self._in_months = False
        self._origins = self._extent.firsts if self._is_aligned else np.zeros(1)
        own = np.empty(0)
        for part in self._readings:
            own = np.union1d(own, _with_values(part, self._offsets(part), self._is_aligned))
            if len(own) >= self._step_limit:
                break
        self._times = self._ids.world.allreduce_object(own, np.union1d)
        if not len(self._times):
            raise UserError(f"{self._settings.path} has no value at any time. Export it again.")
        if len(self._times) >= self._step_limit:
            raise UserError(
                f"{self._settings.path}: the samples share too few of their times for each of those to be a "
                "step. Put the readings on a grid, as with ",
                self._coarser_grid(),
                ".",
            )
        self.length = len(self._times)
        sizes = (size for size in (*SPANS.values(), 1.0) if not (self._times % size).any())
        self.step = next(sizes, 1.0)  # the unit in which aligned times are counted

    @property
    def spacing(self) -> str:
        return "the observed times"

    def steps_of(self, part: Part) -> Array:
        """Return the step of each reading. One without a value gets any step."""
        steps = np.searchsorted(self._times, self._offsets(part)).clip(max=self.length - 1)
        return steps if self._is_aligned else part.by_reading(steps)

    def axis(self) -> tuple[list[str], Array]:
        if not self._is_aligned:
            return self._labels(self._times), real_times(self._times, self._unit)
        name, size = self._step_unit()
        return [label + name for label in time_labels(self._times / size)], self._times / size

    def _offsets(self, part: Part) -> Array:
        offsets = super()._offsets(part)
        # A difference of decimal fractions has rounding noise, which must not make two steps of one.
        return offsets.round(9) if self._is_aligned and self._unit == "number" else offsets


class WidenedGrid:
    """Has the steps of a grid, and also those of a fitted model at which no new sample has a reading."""

    def __init__(self, grid: TimeGrid, own: dict[float, str], fitted: dict[float, str]) -> None:
        self._grid = grid
        self._names = dict(sorted((own | fitted).items()))
        self._steps = np.searchsorted(list(self._names), list(own))
        self.length = len(self._names)
        self.spacing = grid.spacing
        self.label = grid.label
        self.unfitted = [name for time, name in own.items() if time not in fitted]

    def steps_of(self, part: Part) -> Array:
        """Return the step of each reading."""
        return self._steps.take(self._grid.steps_of(part), mode="clip")

    def axis(self) -> tuple[list[str], Array]:
        """Return the names and the times of the steps."""
        return list(self._names.values()), np.array(list(self._names))


def grid_of(
    readings: Readings,
    ids: SampleIds,
    unit: Unit,
    column: str,
    settings: InputSettings,
    fitted: Sequence[str],
) -> TimeGrid | WidenedGrid:
    """Return the grid for the readings. `fitted` are a fitted model's steps, if there is one. Collective."""
    is_observed = settings.step == "observed"
    grid = (ObservedGrid if is_observed else TimeGrid)(readings, ids, unit, column, settings)
    is_counted = unit == "number" or settings.align == "first"
    if not (is_counted or fitted or settings.step or settings.period) and unit == "date":
        _check_weekdays(grid, readings, ids, settings)
    has_visits = is_observed or 2 * readings.count < ids.count * grid.length
    return _widened(grid, fitted) if fitted and is_counted and has_visits else grid


def _widened(grid: TimeGrid, fitted: Sequence[str]) -> TimeGrid | WidenedGrid:
    """Add the model's steps to the grid, if they count in one unit and begin at about the same time."""
    names, times = grid.axis()
    unit = re.sub(r"^[-0-9.]+", "", names[0])
    numbers = [name.removesuffix(unit) for name in fitted if name.endswith(unit)]
    if len(numbers) < len(fitted) or not all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) for text in numbers):
        return grid
    theirs = dict(zip(map(float, numbers), fitted, strict=True))
    if abs(times[0] - min(theirs)) > (max(theirs) - min(theirs)) / 2:
        return grid  # It is another period, which is compared step by step.
    return WidenedGrid(grid, dict(zip(map(float, time_labels(times)), names, strict=True)), theirs)


def _with_values(part: Part, times: Array, is_by_reading: bool = False) -> Array:
    """Return those of the `times`, one for each of `part.times` or for each reading, that have a value."""
    has_value = ~np.isnan(part.values).all(axis=-1)
    if has_value.all() and (is_by_reading or part.codes is None):
        return times.ravel()
    if is_by_reading or part.codes is None:
        return np.broadcast_to(times, part.shape)[has_value]
    is_used = np.zeros(len(times), bool)
    is_used[np.broadcast_to(part.codes, part.shape)[has_value]] = True
    return times[is_used]


def _days_with_values(readings: Readings) -> Iterator[Array]:
    """Yield the days, counted from a Monday, on which each part has a value."""
    for part in readings:
        yield np.unique((_with_values(part, part.times) - MONDAY) // DAY).astype(np.int64)


def _check_weekdays(grid: TimeGrid, readings: Readings, ids: SampleIds, settings: InputSettings) -> None:
    """Ask what to do if the grid has weekdays on which no sample ever has a value. Collective."""
    if grid.spacing.endswith("mo") or grid.step > DAY or grid.step * grid.length < FEWEST_DAYS * DAY:
        return
    own = np.empty(0, np.int64)
    for days in _days_with_values(readings):
        own = np.union1d(own, days)
        if len(np.unique(own % 7)) == 7:
            break
    days = ids.world.allreduce_object(own, np.union1d)
    skipped = np.setdiff1d(np.arange(7), days % 7)
    if not 0 < len(skipped) < 7 or days[-1] - days[0] < FEWEST_DAYS:
        return
    usual = np.count_nonzero(~np.isin(np.arange(days[0], days[-1] + 1) % 7, skipped))
    if len(days) >= USUAL_DAYS * usual:
        raise UserError(
            f"{settings.path}: no sample has a reading on any "
            f"{listing(WEEKDAYS[day].title() for day in skipped)}. Keep only the times that have readings "
            "with ",
            Remedy({"input.step": "observed"}),
            ", or make gaps of those days with ",
            Remedy({"input.step": grid.spacing}),
            ".",
        )
