"""Decides what becomes of each sample that holds NaN: it is filled, dropped, refused, or just shorter."""

from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.preprocess.fitted import Preprocessing
from tsclust.preprocess.gaps import Gaps

HELD_ONE_IN = 10  # under `edges: auto`, a gap at an end may take up one step in this many


class Verdicts(NamedTuple):
    """Each field has an entry for each of some rows."""

    gap_counts: Array  # NaN after the end of a shorter series are no gaps
    is_shorter: Array
    is_dropped: Array
    is_refused: Array


def judge(gaps: Gaps, steps: int, rules: Preprocessing) -> Verdicts:
    """Return what the `rules` do with rows of `steps` time steps that have these gaps."""
    is_empty = gaps.lengths == 0
    ends = np.where(is_empty | (not rules.takes_any_length), steps, gaps.lengths)
    gap_counts = gaps.counts - (steps - ends) * rules.channels
    is_dropped = (gap_counts > 0) & (rules.missing == "drop")
    if rules.max_missing is not None:
        lacking, length = (gaps.counts, steps) if rules.counts_ends else (gap_counts, ends)
        is_dropped |= is_empty | (lacking / (length * rules.channels) > rules.max_missing)
    if rules.missing == "interpolate":
        longest_at_end = np.maximum(gaps.leading, gaps.trailing + ends - gaps.lengths)
        is_refused = longest_at_end > longest_held(ends, rules.edges)
    elif rules.missing in ("mean", "median"):
        is_refused = is_empty
    else:
        is_refused = gap_counts > 0
    return Verdicts(
        gap_counts=gap_counts,
        is_shorter=ends < steps,
        is_dropped=is_dropped,
        is_refused=is_refused & ~is_dropped,
    )


def longest_held(lengths: Array, edges: str) -> Array:
    """Return the longest gap at an end that interpolation fills, for series of these lengths."""
    if edges == "hold":
        return lengths - 1
    return lengths // HELD_ONE_IN if edges == "auto" else np.zeros_like(lengths)


def describe_refusal(sample: Array, rules: Preprocessing) -> tuple[int | None, str]:
    """Return the column at fault in a refused flat sample, and the rest of a sentence about it."""
    is_nan = np.isnan(sample).reshape(-1, rules.channels)
    if is_nan.all():
        return None, "has no value at all"
    length = int(np.flatnonzero(~is_nan.all(axis=1))[-1]) + 1
    steps = length if rules.takes_any_length else len(is_nan)
    is_nan = is_nan[:steps]
    held = int(longest_held(np.array(steps), rules.edges)) if rules.missing == "interpolate" else 0
    too_long = f" of more than {held:,} of the {steps:,} steps" if held else ""
    if (starts_late := is_nan[: held + 1].all(axis=0)).any():
        return int(starts_late.argmax()), f"is NaN, a gap at the start{too_long}"
    if steps - length > held:
        words = f"is NaN, like all after it: the series has length {length:,}, not {steps:,}"
        return length * rules.channels, words
    if (ends_early := is_nan[-held - 1 :].all(axis=0)).any():
        column = (steps - 1) * rules.channels + int(ends_early.argmax())
        return column, f"is NaN, a gap at the end of one channel{too_long}"
    return int(is_nan.argmax()), "is NaN, a gap"
