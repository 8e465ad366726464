"""Samples as Python holds them: arrays, data frames, h5py datasets and lists of series."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array

from tsclust.arrays import Array
from tsclust.errors import UserError, listing
from tsclust.io.input.array_file import float_type
from tsclust.io.input.naming import names_tell_time
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid

REAL = "biuf"  # the kinds of NumPy's types


class NotNumbers(UserError, TypeError):
    """scikit-learn expects a TypeError for some such input, and a ValueError for other."""


@dataclass(eq=False)
class Samples:
    """One rank's. `values` is (rows, length[, channels]), and may be the caller's own memory.

    `where` is the argument's name. `starts` are the ranks' first global rows.
    """

    where: str
    values: Array
    attribute_names: list[str] | None = None
    weights: Array | None = None
    starts: Sequence[int] = (0,)

    def __post_init__(self) -> None:
        self.length, self.channels = (*self.values.shape, 1)[1:3]
        self.has_channel_axis = self.values.ndim == 3
        self.is_time_axis = not self.attribute_names or names_tell_time(self.attribute_names)
        self.channel_names: list[str] | None = None
        self.times: Array | None = None
        self.time_name = ""

    def place(self, row: int, column: int | None = None) -> str:
        """As the caller would index it."""
        rank = int(np.searchsorted(self.starts, row, "right")) - 1
        index, name = [int(row) - self.starts[rank]], ""
        if column is not None:
            index += divmod(int(column), self.channels)[: self.values.ndim - 1]
            name = f" ({self.attribute_names[index[1]]})" if self.attribute_names else ""
        return f"{self.where}{index}{name}" + f" on rank {rank}" * (len(self.starts) > 1)

    def block(self, grid: Grid, total: int | None = None) -> Block:
        """`total` counts the rows of all ranks. Values are copied only if the kernels cannot read them."""
        values = np.require(self.values, float_type(self.values.dtype), ["C", "A"])
        first, count, width = self.starts[grid.world.rank], len(values), self.length * self.channels
        extent = total or count, self.length, self.channels, range(first, first + count), range(width)
        is_copy = not np.may_share_memory(values, self.values)
        return Block(grid, *extent, values.reshape(count, width), self.weights, is_copy)


def samples_of(given: Any, where: str = "X", weights: Any = None) -> Samples:
    """Shorter series are padded with NaN, as in a file."""
    if isinstance(given, str | os.PathLike | Iterator | None):
        raise NotNumbers(
            f"{where} takes an array, a data frame or a list of series, not {type(given).__name__}. "
            "JobShape the samples into one of those; the command reads files."
        )
    names = list(getattr(given, "columns", ()))
    with _as_mistake(where, given):
        values = _stacked(given, where) if _is_list(given) else _numbers(given)
    if values.ndim not in (2, 3):
        raise UserError(
            f"{where} has shape {values.shape}, not (samples, time) or (samples, time, channels). "
            f"Reshape your data: [{where}] is one series, and {where}.reshape(-1, 1) one value a sample."
        )
    if len(values) and not values.size:
        raise UserError(f"{where} has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required.")
    is_named = names and all(isinstance(name, str) for name in names)
    return Samples(where, values, names if is_named else None, _weights(weights, len(values)))


def padded_to(values: Array, length: int, dtype: np.dtype) -> Array:
    """(rows, steps[, channels]) with NaN up to `length` steps."""
    if values.shape[1] == length:
        return values if float_type(values.dtype) == dtype else values.astype(dtype, order="C")
    longer = np.full((len(values), length, *values.shape[2:]), np.nan, dtype)
    longer[:, : values.shape[1]] = values
    return longer


@contextmanager
def _as_mistake(where: str, given: Any) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (TypeError, ValueError, OSError) as error:
        columns = getattr(given, "columns", ())
        if others := [name for name in columns if np.asarray(given[name]).dtype.kind not in REAL]:
            problem = (
                f"has columns that hold no numbers: {listing(others)}. Drop them, or make them the index."
            )
        else:
            problem = f"cannot be read as real numbers: {error}"
        raise NotNumbers(f"{where} {problem}") from None


def _is_list(given: Any) -> bool:
    """Of series. Arrays and pandas columns of objects count, too."""
    if isinstance(given, list | tuple):
        return not given or np.ndim(given[0]) > 0
    return getattr(given, "ndim", 0) == 1 and given.dtype == object and _is_list(list(given))


def _numbers(given: Any) -> Array:
    if isinstance(given, np.ma.MaskedArray):
        return np.ma.filled(given.astype(float_type(given.dtype)), np.nan)
    if not (isinstance(given, np.ndarray) and given.dtype.kind in REAL):
        given = check_array(
            given,
            ensure_all_finite=False,
            ensure_2d=False,
            allow_nd=True,
            ensure_min_samples=0,
            ensure_min_features=0,
        )
    if given.dtype.kind not in REAL:
        raise TypeError(f"it holds {given.dtype}.")
    return np.asarray(given)


def _stacked(given: Any, where: str) -> Array:
    series = [_numbers(np.asanyarray(each)) for each in given]
    if not series:
        return np.empty((0, 0))
    if odd := [
        row for row, each in enumerate(series) if not each.ndim or each.shape[1:] != series[0].shape[1:]
    ]:
        raise UserError(
            f"{where}[{odd[0]}] has shape {series[odd[0]].shape}, and {where}[0] {series[0].shape}. "
            "Give each series as (time,) or (time, channels), with the same channels."
        )
    dtype = float_type(np.result_type(*{each.dtype for each in series}))
    values = np.full((len(series), max(map(len, series)), *series[0].shape[1:]), np.nan, dtype)
    for row, each in zip(values, series, strict=True):
        row[: len(each)] = each
    return values


def _weights(given: Any, count: int) -> Array | None:
    if given is None:
        return None
    with _as_mistake("sample_weight", given):
        weights = np.array(given, np.float64)
    if weights.shape not in ((), (count,)):
        raise UserError(
            f"sample_weight has shape {weights.shape}. Give one weight to each of {count:,} samples."
        )
    return weights if weights.ndim else np.full(count, weights)
