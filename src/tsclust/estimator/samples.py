"""Reads samples as Python holds them: arrays, data frames, h5py datasets and lists of series."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_array

from tsclust.arrays import Array
from tsclust.errors import UserError, listing
from tsclust.estimator.reading import SampleSet, read
from tsclust.estimator.structure import check_not_long, is_labelled_by_time
from tsclust.io.input.naming import names_tell_time
from tsclust.io.input.packing import float_type
from tsclust.io.input.selection import NameIndex
from tsclust.io.input.table_columns import level_positions
from tsclust.io.output.result import Attributes
from tsclust.parallel.block import Block
from tsclust.parallel.grid import Grid
from tsclust.pipeline.matching import match, positions_of

REAL = "biuf"  # the kinds of NumPy's types


class NotNumbers(UserError, TypeError):
    """scikit-learn expects a TypeError for some such input, and a ValueError for other."""


@dataclass(eq=False, kw_only=True)
class ArraySamples:
    """One rank's samples in memory, as the pipeline's `Samples` and as the `Pieces` of a prediction.

    `values` is (rows, length[, channels]), and may be the caller's own memory. `where` is the argument's
    name. `starts` holds each rank's first global row, and then the number of all samples; it is empty for one
    rank.
    """

    where: str
    values: Array
    attribute_names: list[str] | None = None
    channel_names: list[str] | None = None
    sample_weights: Array | None = None
    times: Array | None = None
    time_name: str = ""
    index: Any = None  # the caller's labels of the rows
    sample_set: SampleSet | None = None  # what `tsclust.read` returned, if the samples come from there
    rank: int = 0
    starts: Sequence[int] = ()

    def __post_init__(self) -> None:
        starts = self.starts or (0, len(self.values))
        self.sample_count = starts[-1]
        self.rows = range(starts[self.rank], starts[self.rank + 1])
        self.length, self.channels = (*self.values.shape, 1)[1:3]
        self.has_channel_axis = self.values.ndim == 3
        self.is_time_axis = not self.attribute_names or names_tell_time(self.attribute_names)
        self.categories = [] if self.sample_set is None else self.sample_set.categories
        if self.sample_set is not None:
            self.is_time_axis = self.sample_set.is_time_axis
        self.least_rows = max(len(self.values), 1)  # They are in memory already, so they are one piece.

    @property
    def samples(self) -> "ArraySamples":
        return self

    def weights(self) -> Array | None:
        return self.sample_weights

    def place(self, row: int, column: int | None = None) -> str:
        """Say where a sample or a value is, as the caller would index it."""
        starts = self.starts or (0, len(self.values))
        rank = int(np.searchsorted(starts[:-1], row, "right")) - 1
        index = [int(row) - starts[rank]]
        if column is not None:
            index += divmod(int(column), self.channels)[: self.values.ndim - 1]
        text = f"{self.where}{index}"
        if self.sample_set is not None and rank == self.rank:
            text += f", id {self.sample_set.ids[index[0]]}"
        if column is not None and self.attribute_names:
            text += f" ({self.attribute_names[index[1]]})"
        return f"{text} on rank {rank}" if len(starts) > 2 else text

    def take(self, rows: Array) -> Array:
        values = self.values[rows - self.rows.start].astype(float_type(self.values.dtype))
        return values.reshape(len(rows), self.length * self.channels)

    def block(self, rows: range, grid: Grid) -> Block:
        """Return some of this rank's rows, without weights.

        They are copied only if kernels cannot read them.
        """
        given = self.values[rows.start - self.rows.start : rows.stop - self.rows.start]
        values = np.require(given, float_type(given.dtype), ["C", "A"])
        flat = values.reshape(len(values), self.length * self.channels)
        return Block.whole(
            grid, flat, channels=self.channels, owns_values=not np.may_share_memory(values, given)
        )

    def own_block(self, grid: Grid) -> Block:
        """Return this rank's rows, with their weights and their place among all samples."""
        block = self.block(self.rows, grid)
        return replace(block, sample_count=self.sample_count, rows=self.rows, weights=self.sample_weights)


def samples_of(
    given: Any,
    where: str = "X",
    weights: Any = None,
    like: Attributes | None = None,
    any_length: bool = False,
) -> ArraySamples:
    """Read anything that `KMeans.fit` takes. Shorter series are padded with NaN, as in a file.

    The columns of a frame, or of a list of frames, are put in the order of the names in `like`.
    `any_length` says that times need not match those names.
    """
    if isinstance(given, str | os.PathLike | Iterator | None):
        raise NotNumbers(
            f"{where} takes an array, a data frame or a list of series, not {type(given).__name__}. "
            "tsclust.read takes a path, and returns samples to pass here."
        )
    like = like or Attributes()
    if is_labelled_by_time(given):
        given = read(given)
    if isinstance(given, SampleSet):
        return _of_sample_set(given, where, weights, like, any_length)
    if hasattr(given, "columns") and len(given):
        check_not_long(given, where)
    index = _index_of(given)
    channel_names = None
    with _as_mistake(where, given):
        is_list = _is_list(given)
    if is_list:
        given, channel_names = _same_channels(list(given), like.channel_names, where)
    elif names := _column_names(given):
        found = Attributes(names=names, is_time_axis=names_tell_time(names))
        given = _columns_at(given, match(like, found, where, any_length).steps)
    with _as_mistake(where, given):
        values = _stacked(given, where) if is_list else _numbers(given)
    if values.ndim not in (2, 3):
        raise UserError(
            f"{where} has shape {values.shape}, not (samples, time) or (samples, time, channels). "
            f"Reshape your data: [{where}] is one series, and {where}.reshape(-1, 1) one value a sample."
        )
    if len(values) and not values.size:
        raise UserError(f"{where} has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required.")
    return ArraySamples(
        where=where,
        values=values,
        attribute_names=_column_names(given),
        channel_names=channel_names,
        sample_weights=_weights(weights, len(values)),
        index=index,
    )


def _of_sample_set(
    given: SampleSet, where: str, weights: Any, like: Attributes, any_length: bool
) -> ArraySamples:
    given = _with_fitted_levels(given, like)
    found = Attributes(
        names=given.attribute_names, channel_names=given.channel_names, is_time_axis=given.is_time_axis
    )
    steps, channels = match(like, found, where, any_length)
    values, names, times = given.values, given.attribute_names, given.times
    if steps is not None:
        values, names, times = values[:, steps], like.names, None if times is None else times[steps]
    if channels is not None and values.ndim == 3:
        values = values[:, :, channels]
    return ArraySamples(
        where=where,
        values=values,
        attribute_names=names,
        channel_names=given.channel_names if channels is None else like.channel_names,
        times=times,
        time_name=given.time_name,
        sample_weights=given.weights if weights is None else _weights(weights, len(values)),
        index=given.ids,
        sample_set=given,
    )


def _with_fitted_levels(given: SampleSet, like: Attributes) -> SampleSet:
    """Add an attribute of zeros for each level that a fit has, and none of these samples."""
    if not (given.categories and like.categories and like.names and given.attribute_names):
        return given
    present = NameIndex(given.attribute_names)
    shared = [name for name in like.categories if NameIndex(given.categories).find(name) is not None]
    fitted = [
        like.names[at] for levels in level_positions(like.names, shared).values() for at in levels.values()
    ]
    absent = [name for name in fitted if present.find(name) is None]
    values = np.pad(given.values, ((0, 0), (0, len(absent))))
    return replace(given, values=values, attribute_names=[*given.attribute_names, *absent])


def _index_of(given: Any) -> Any:
    """Return the labels of the rows of a pandas object or a DataArray, or None."""
    if hasattr(given, "iloc"):
        return given.index
    return given.indexes.get(given.dims[0]) if hasattr(given, "indexes") and given.dims else None


def _column_names(given: Any) -> list[str] | None:
    names = list(getattr(given, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def _columns_at(frame: Any, positions: list[int] | None) -> Any:
    names = list(getattr(frame, "columns", ()))
    return frame if positions is None else frame[[names[position] for position in positions]]


def _same_channels(
    series: list[Any], wanted: list[str] | None, where: str
) -> tuple[list[Any], list[str] | None]:
    """Order the columns of the frames among some series as `wanted`, or as in the first.

    Return the names too.
    """
    names = [_column_names(each) for each in series]
    if not (first := next(filter(None, names), None)):
        return series, None
    if len(wanted or first) == 1 and all(len(each) == 1 for each in names if each):
        return series, wanted or first
    ordered = []
    for row, (each, own) in enumerate(zip(series, names, strict=True)):
        if not wanted and own and len(own) > len(first):
            raise UserError(
                f"{where}[{row}] has more channels than {where}[0]. Give all series the same ones."
            )
        ordered.append(_columns_at(each, positions_of(wanted or first, own, f"{where}[{row}]", "channel")))
    return ordered, wanted or first


def padded_to(values: Array, length: int, dtype: np.dtype) -> Array:
    """Pad (rows, steps[, channels]) values with NaN up to `length` steps."""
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
    """Return whether it is a list of series. An array or a pandas column of objects counts as one too."""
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
