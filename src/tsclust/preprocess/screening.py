"""One pass that finds gaps and bad values, and refuses those that the preprocessing cannot mend."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import Part, Remedy, UserError
from tsclust.parallel.block import Block
from tsclust.preprocess.advice import InputNames, fit_refusal, prediction_refusal
from tsclust.preprocess.attribute_split import own_columns_of
from tsclust.preprocess.fitted import Preprocessing
from tsclust.preprocess.gap_rules import describe_refusal, judge
from tsclust.preprocess.gaps import gaps_in, nan_rows_and_extremes
from tsclust.preprocess.transforms import LOG1P
from tsclust.preprocess.validation import LARGEST, VALUE_LIMITS, Place

Visitor = Callable[[int, Array], None]  # takes a thread's number and some (rows, width) values


class GapCounts(NamedTuple):
    """Counts what the preprocessing does about NaN. The counts of several blocks add up."""

    filled_values: int = 0
    filled_samples: int = 0
    dropped_samples: int = 0
    shorter_series: int = 0


class Screened(NamedTuple):
    """`kept` masks the local rows, and is None if no rank drops any. `gap_counts` are those of all ranks."""

    kept: Array | None
    gap_counts: GapCounts


class _Fault(NamedTuple):
    """A reason to refuse a sample. `kind` is `gap`, `logarithm` or `magnitude`."""

    row: int
    column: int | None
    kind: str
    words: str


def screen_for_fit(
    block: Block, rules: Preprocessing, names: InputNames, visitor: Visitor | None = None
) -> Screened:
    """Screen the samples of a fit. The `visitor` is shown the kept rows in passing. Collective."""
    screened, fault = _scan(block, rules, names.place, visitor)
    if fault is None and screened.gap_counts.dropped_samples < block.sample_count:
        return screened
    if fault is None or fault.kind == "gap":
        raise fit_refusal(block, rules, names, fault.words if fault else None)
    if fault.kind == "logarithm":
        remedy = Remedy({"preprocess.transform": "asinh"})
        raise UserError(f"{fault.words}. Correct it, or set ", remedy, ", which takes any value.")
    raise UserError(f"{fault.words}.")


def screen(block: Block, rules: Preprocessing, place: Place) -> Screened:
    """Screen new samples for a fitted preprocessing. Collective."""
    screened, fault = _scan(block, rules, place, None)
    if fault is None:
        return screened
    if fault.kind == "gap":
        raise prediction_refusal(block, rules, fault.words)
    raise UserError(f"{fault.words}. Correct it.")


def require_values(block: Block, warps: bool, place: Place, *advice: Part) -> None:
    """Refuse any gap or bad value, with the caller's own `advice`. Collective.

    If the metric `warps` time, a series may end early.
    """
    _, fault = _scan(block, Preprocessing(channels=block.channels, warps=warps), place, None)
    if fault is not None:
        raise UserError(f"{fault.words}. ", *advice)


def _scan(
    block: Block, rules: Preprocessing, place: Place, visitor: Visitor | None
) -> tuple[Screened, _Fault | None]:
    """Return the outcome, and the first fault of any rank with its place in its words. Collective."""
    is_logarithmic = rules.function_codes(block.width) == LOG1P
    if block.grid.attribute_group.size > 1 and visitor is None and _is_clean(block, is_logarithmic):
        return Screened(None, GapCounts()), None
    kept = np.ones(block.count, bool)
    counts = np.zeros((block.grid.pool.size, len(GapCounts._fields)), np.int64)
    faults: list[_Fault] = []

    def work(worker: int, rows: slice, values: Array) -> None:
        nan_rows, least, greatest = nan_rows_and_extremes(values)
        found = _bad_values(values, least, greatest, is_logarithmic)
        if len(nan_rows):
            is_dropped, own_counts, refusals = _apply_gap_rules(values, nan_rows, rules)
            kept[rows.start + nan_rows] = ~is_dropped
            counts[worker] += own_counts
            found += refusals
        faults.extend(fault._replace(row=block.rows.start + rows.start + fault.row) for fault in found)
        if visitor is not None and not found:
            visitor(worker, kept_of(values, kept[rows]))

    block.visit(work, None if visitor is None else rules.length)
    first = min(faults, key=lambda fault: fault.row, default=None)
    if first is not None:
        first = first._replace(words=f"{place(first.row, first.column)} {first.words}")
    first = block.grid.world.allreduce_object(first, lambda earlier, later: earlier or later)
    gap_counts = GapCounts._make(block.grid.sample_group.allreduce(counts.sum(axis=0)).tolist())
    return Screened(kept if gap_counts.dropped_samples else None, gap_counts), first


def _is_clean(block: Block, is_logarithmic: Array) -> bool:
    """Return whether there is no NaN or bad value, which takes no exchange of rows. Collective."""
    verdicts = []

    def work(_: int, __: slice, values: Array) -> None:
        nan_rows, least, greatest = nan_rows_and_extremes(values)
        faults = _bad_values(values, least, greatest, is_logarithmic[block.own_columns])
        verdicts.append(not len(nan_rows) and not faults)

    own_columns_of(block).visit(work)
    return not block.grid.world.any(not all(verdicts))


def _bad_values(values: Array, least: float, greatest: float, is_logarithmic: Array) -> list[_Fault]:
    """Return the first value that is too large, or has no logarithm, if the extremes allow for one."""
    if max(-least, greatest) < LARGEST and (least > -1 or not is_logarithmic.any()):
        return []
    is_bad = (np.abs(values) > np.float64(LARGEST)) | ((values <= -1) & is_logarithmic)
    if not is_bad.any():
        return []
    row, column = divmod(int(is_bad.argmax()), values.shape[1])
    value = float(values[row, column])
    if abs(value) > LARGEST:
        return [_Fault(row, column, "magnitude", f"is {value:g}. {VALUE_LIMITS}")]
    return [_Fault(row, column, "logarithm", f"is {value:g}, but log1p needs values above -1")]


def _apply_gap_rules(
    values: Array, rows: Array, rules: Preprocessing
) -> tuple[Array, GapCounts, list[_Fault]]:
    """Return which of some rows with NaN are dropped, their counts, and the first refusal if there is one."""
    verdicts = judge(gaps_in(values, rows, rules.channels), values.shape[1] // rules.channels, rules)
    filled = verdicts.gap_counts[~verdicts.is_dropped]
    counts = GapCounts(
        filled_values=int(filled.sum()),
        filled_samples=int(np.count_nonzero(filled)),
        dropped_samples=int(verdicts.is_dropped.sum()),
        shorter_series=int(verdicts.is_shorter[~verdicts.is_dropped].sum()),
    )
    faults = []
    for row in rows[verdicts.is_refused][:1].tolist():
        column, words = describe_refusal(values[row], rules)
        faults.append(_Fault(row, column, "gap", words))
    return verdicts.is_dropped, counts, faults


def kept_of(values: Array, kept: Array) -> Array:
    """Return the rows that a mask keeps, with no copy if it keeps all."""
    return values if kept.all() else values.compress(kept, axis=0)


def with_dropped(entries: Array, kept: Array | None, filler: float) -> Array:
    """Return the entries of the kept rows, with a filler in the place of each dropped row."""
    if kept is None:
        return entries
    every = np.full((len(kept), *entries.shape[1:]), filler, entries.dtype)
    every[kept] = entries
    return every
