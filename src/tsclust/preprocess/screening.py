"""One pass that finds the gaps and bad values, and refuses those that the preprocessing cannot mend."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.errors import UserError
from tsclust.parallel.block import Block
from tsclust.preprocess.apart import own_block
from tsclust.preprocess.fitted import Preprocessing
from tsclust.preprocess.gaps import gaps_in, glance
from tsclust.preprocess.validation import LARGEST, Place

FILL_OR_DROP = "mean (the attribute's mean) or drop (the sample gets the label -1)"
AT_EDGE = f"where nothing can be interpolated. Set preprocess.missing={FILL_OR_DROP}"


class Tally(NamedTuple):
    """What the preprocessing does about NaN. It adds across ranks."""

    filled_values: int = 0
    filled_samples: int = 0
    dropped_samples: int = 0
    shorter_series: int = 0


class _Fault(NamedTuple):
    row: int
    column: int | None
    words: str


def screen(
    block: Block, rules: Preprocessing, place: Place, also: Callable[[int, Array], None] | None = None
) -> tuple[Array | None, Tally]:
    """A mask of the local rows to keep, or None if no rank drops any, and the tally of all. Collective.

    `also(worker, values)` is shown the kept rows in passing.
    """
    kept = np.ones(block.count, bool)
    tallies = np.zeros((block.grid.pool.size, len(Tally._fields)), np.int64)
    faults: list[_Fault] = []
    lowest = -1 if rules.transform == "log1p" else -LARGEST
    if block.grid.attribute_group.size > 1 and not also and _is_clean(block, lowest):
        return None, Tally()

    def work(worker: int, rows: slice, values: Array) -> None:
        gappy, least, greatest = glance(values)
        found = [_bad_value(values, lowest)] if least <= lowest or greatest > LARGEST else []
        if len(gappy):
            gap, kept[rows.start + gappy], tally = _gaps(values, gappy, rules)
            tallies[worker] += tally
            found += [gap] if gap else []
        faults.extend(fault._replace(row=block.rows.start + rows.start + fault.row) for fault in found)
        if also and not found:
            also(worker, kept_of(values, kept[rows]))

    block.visit(work, rules.length if also else None)
    with block.grid.world.agreed():
        if faults:
            row, column, words = min(faults, key=lambda fault: fault.row)
            raise UserError(f"{place(row, column)} {words}.")
    tally = Tally(*block.grid.sample_group.allreduce(tallies.sum(axis=0)).tolist())
    return kept if tally.dropped_samples else None, tally


def _is_clean(block: Block, lowest: float) -> bool:
    """Of NaN and bad values, which each rank can tell from its own columns. Collective."""
    verdicts = []

    def work(_: int, __: slice, values: Array) -> None:
        gappy, least, greatest = glance(values)
        verdicts.append(not len(gappy) and lowest < least and greatest <= LARGEST)

    own_block(block).visit(work)
    return all(block.grid.world.allgather(all(verdicts)))


def kept_of(values: Array, kept: Array) -> Array:
    return values if kept.all() else values.compress(kept, axis=0)


def with_dropped(entries: Array, kept: Array | None, filler: float) -> Array:
    """The entries of the kept rows, among a filler for each of the others."""
    if kept is None:
        return entries
    every = np.full((len(kept), *entries.shape[1:]), filler, entries.dtype)
    every[kept] = entries
    return every


def _bad_value(values: Array, lowest: float) -> _Fault:
    is_bad = (values <= np.float64(lowest)) | (values > np.float64(LARGEST))
    row, column = divmod(int(is_bad.argmax()), values.shape[1])
    if abs(value := float(values[row, column])) >= LARGEST:
        return _Fault(row, column, f"is {value:g}. Values must be finite and within ±{LARGEST:g}")
    words = "preprocess.transform=log1p needs values above -1. Correct it, or choose another transform"
    return _Fault(row, column, f"is {value:g}, but {words}")


def _gaps(values: Array, rows: Array, rules: Preprocessing) -> tuple[_Fault | None, Array, Tally]:
    """The first fault among the rows that hold NaN, which of them to keep, and their tally."""
    channels, steps = rules.channels, values.shape[1] // rules.channels
    lengths, counts, at_edges = gaps_in(values, rows, channels)
    ends = lengths if rules.takes_any_length else np.full(len(rows), steps)
    counts -= (steps - ends) * channels
    is_empty, is_shorter = lengths == 0, ends < steps
    has_gap = is_empty | (counts > 0)
    if rules.missing == "drop":
        return None, ~has_gap, Tally(0, 0, int(has_gap.sum()), int(is_shorter[~has_gap].sum()))
    refused = is_empty if rules.missing == "mean" else has_gap
    if rules.missing == "interpolate":
        refused = (at_edges > 0) | (lengths < ends)
    fault, first = None, int(refused.argmax())
    if refused[first]:
        missing = np.isnan(values[rows[first]]).reshape(steps, channels)
        fault = _Fault(int(rows[first]), *_explain(missing, lengths[first], ends[first]))
    return fault, ~refused, Tally(counts.sum(), int(has_gap.sum()), 0, int(is_shorter.sum()))


def _explain(missing: Array, length: int, end: int) -> tuple[int | None, str]:
    """The column at fault in a refused sample, (steps, channels), and what to say about it."""
    steps, channels = missing.shape
    if length == 0:
        return None, "has no value at all. Remove it, or set preprocess.missing=drop to give it the label -1"
    if missing[0].any():
        return int(missing[0].argmax()), (
            f"is NaN, a gap at the start, {AT_EDGE}. If the series of a table begin at different times, set "
            "input.align=first, with preprocess.length=N or cluster.metric=dtw if their lengths then differ"
        )
    if length < end:
        return length * channels, (
            f"is NaN, like all after it: the series has length {length:,}, not {steps:,}. Set "
            f"cluster.metric=dtw, or preprocess.length=N to resample every series, or "
            f"preprocess.missing={FILL_OR_DROP}. If the series of a table begin at different times, "
            "add input.align=first"
        )
    if missing[end - 1].any():
        column = (end - 1) * channels + int(missing[end - 1].argmax())
        return column, f"is NaN, a gap at the end of one channel, {AT_EDGE}"
    return int(missing.argmax()), (
        f"is NaN, a gap. Set preprocess.missing=interpolate (a line between its neighbours), {FILL_OR_DROP}"
    )
