"""Turns the numbers of `input.gap_values` into gaps, and asks about sentinels such as -9999."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Key, Remedy, UserError
from tsclust.settings import InputSettings

_NINES = [float("9" * digits + fraction) for digits in range(3, 11) for fraction in ("", ".9", ".99", ".999")]
_NEGATIVE = [-99, -99.9, -99.99, -999.25, -888, -8888, -88888, -7777, -6999, -32767, -32768, -(2**31)]
SENTINELS = np.array(sorted([*_NINES, *(-nines for nines in _NINES), *_NEGATIVE]))
# A sentinel lies this many times as far from zero as any other value on its side. A high one must stand
# out more, since prices and counts of 999 are common.
LOW_MARGIN, HIGH_MARGIN = 2, 8
CACHED_VALUES = 2**15


class Sentinels:
    """Follows the value columns of a table through all its batches.

    With `is_pooled`, the columns are the steps of one series, so a number is compared with all of them.
    """

    def __init__(self, settings: InputSettings, columns: Sequence[str], is_pooled: bool) -> None:
        self._settings, self._columns, self._is_pooled = settings, columns, is_pooled
        # The least and greatest value of each column, leaving out those that may be sentinels.
        self._lowest = np.full(len(columns), np.nan)
        self._highest = np.full(len(columns), np.nan)
        self._overall = np.nan, np.nan  # the same over all columns
        self._places: dict[tuple[float, int], tuple[str, int]] = {}  # file and row, by number and column

    def screen(self, values: Array, place: Callable[[int], tuple[str, int]]) -> Array:
        """Return `values` (rows, columns) with NaN at the gap values. `place` says where a row is."""
        if numbers := self._settings.gap_numbers:
            with np.errstate(over="ignore"):
                return np.where(np.isin(values, np.array(numbers).astype(values.dtype)), np.nan, values)
        if self._settings.gap_values != []:  # Words alone say nothing about numbers.
            self._observe(values, place)
        return values

    def followed_by(self, later: "Sentinels") -> "Sentinels":
        """Return what these batches and the next ones show together."""
        both = copy.copy(self)
        both._places = self._places | later._places | self._places
        both._widen(later._lowest, later._highest)
        return both

    def check(self) -> None:
        """After the last batch, raise a `UserError` if a usual sentinel lies far from all other values."""
        found = [key for key in self._places if self._stands_out(*key)]
        if not found:
            return
        number, column = found[0]
        name, row = self._places[number, column]
        lowest, highest = self._others(column)
        numbers = [int(each) if each.is_integer() else each for each in sorted({each for each, _ in found})]
        words = self._settings.gap_values or []
        raise UserError(
            f"{name}, row {row}, column {self._columns[column]}: {number:.15g} may stand for a gap, "
            f"since the others lie between {lowest:.6g} and {highest:.6g}. Decide with ",
            Key("input.gap_values"),
            ": ",
            Remedy({"input.gap_values": [*words, *numbers]}),
            " reads gaps there, and ",
            Remedy({"input.gap_values": [*words, "nan"] if words else []}),
            " keeps every number.",
        )

    def _observe(self, values: Array, place: Callable[[int], tuple[str, int]]) -> None:
        lowest, highest = _extremes(values)
        sentinels = SENTINELS.astype(values.dtype)
        suspects = np.flatnonzero(np.isin(lowest, sentinels) | np.isin(highest, sentinels))
        if len(suspects):
            others = values[:, suspects]
            rows, columns = np.nonzero(np.isin(others, sentinels))
            which = np.searchsorted(sentinels, others[rows, columns])
            for at in np.sort(np.unique(columns * len(sentinels) + which, return_index=True)[1]):
                key = float(SENTINELS[which[at]]), int(suspects[columns[at]])
                self._places.setdefault(key, place(int(rows[at])))
            others[rows, columns] = np.nan
            lowest[suspects], highest[suspects] = _extremes(others)
        self._widen(lowest, highest)

    def _widen(self, lowest: Array, highest: Array) -> None:
        self._lowest = np.fmin(self._lowest, lowest)
        self._highest = np.fmax(self._highest, highest)
        self._overall = float(np.fmin.reduce(self._lowest)), float(np.fmax.reduce(self._highest))

    def _others(self, column: int) -> tuple[float, float]:
        """Return the range of the values with which a number in this column is compared."""
        if self._is_pooled or np.isnan(self._lowest[column]):
            return self._overall
        return self._lowest[column], self._highest[column]

    def _stands_out(self, number: float, column: int) -> bool:
        lowest, highest = self._others(column)
        if number < 0:
            return LOW_MARGIN * lowest > number
        return HIGH_MARGIN * max(highest, -lowest) < number


def _extremes(values: Array) -> tuple[Array, Array]:
    """Return the least and the greatest value of each column, or NaN for a column of gaps."""
    height, width = values.shape
    # NumPy reduces long rows far faster than short ones, so runs of rows are compared as one.
    run = max(CACHED_VALUES // width, 1)
    lowest = np.full((min(run, height), width), np.nan, values.dtype)
    highest = lowest.copy()
    for start in range(0, height, run):
        rows = values[start : start + run]
        np.fmin(lowest[: len(rows)], rows, out=lowest[: len(rows)])
        np.fmax(highest[: len(rows)], rows, out=highest[: len(rows)])
    return np.fmin.reduce(lowest, initial=np.nan), np.fmax.reduce(highest, initial=np.nan)
