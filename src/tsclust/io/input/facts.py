"""Gathers in one pass the statistics and gaps that `inspect` shows.

Variances are merged by the pairwise formula of Chan, Golub and LeVeque (1979).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsclust.arrays import Array
from tsclust.io.input.periods import Periods
from tsclust.io.input.source import Source


class Flaw(NamedTuple):
    """A kind of gap or bad value: how many samples have it, and where it first occurs."""

    samples: int
    row: int
    column: int | None


@dataclass(frozen=True)
class Facts:
    """The arrays have an entry for each of `names`: the steps, or steps x channels.

    They describe the finite values, and are NaN where there is none. `spreads` are standard deviations.
    `shortest` and `longest` count the steps up to a series' last value, empty samples aside.
    """

    names: list[str]
    least: Array
    greatest: Array
    means: Array
    spreads: Array
    gaps: Array
    flaws: dict[str, Flaw]
    shortest: int
    longest: int


def gather_facts(source: Source) -> Facts:
    """Read all the samples, and return their statistics."""
    width = source.length * source.channels
    least, greatest = np.full((2, width), np.nan)
    counts, means, squares = np.zeros((3, width))
    gaps = np.zeros(width, np.int64)
    lengths = set()
    flaws: dict[str, Flaw] = {}
    notes_zeros = isinstance(source, Periods) and source.hides_zeros
    stored = source.with_zeros() if isinstance(source, Periods) else source
    for rows in source.pieces():
        values = stored.read(rows, range(source.length))
        if notes_zeros:
            _note(flaws, "only zeros", np.fmax.reduce(np.abs(values), axis=1, keepdims=True) == 0, rows.start)
        finite = np.isfinite(values)
        piece_counts = np.full(width, len(rows))
        if finite.all():
            lengths.add(source.length)
        else:
            missing = np.isnan(values)
            piece_counts = finite.sum(axis=0)
            gaps += missing.sum(axis=0)
            lengths |= _note_flaws(missing, np.isinf(values), source.channels, rows.start, flaws)
            values[~finite] = np.nan
        least = np.fmin(least, np.fmin.reduce(values))
        greatest = np.fmax(greatest, np.fmax.reduce(values))
        # Each piece's squares are taken about its own mean, and then merged, so that nothing cancels.
        with np.errstate(over="ignore", invalid="ignore"):
            values[~finite] = 0
            mean = values.sum(axis=0, dtype=np.float64) / np.maximum(piece_counts, 1)
            deviations = values - mean
            shift = mean - means
            share = piece_counts / np.maximum(counts + piece_counts, 1)
            deviations[~finite] = 0
            squares += np.einsum("ij,ij->j", deviations, deviations) + shift**2 * counts * share
            means += shift * share
        counts += piece_counts
    counts, means = np.where(counts > 0, [counts, means], np.nan)
    return Facts(
        names=_column_names(source),
        least=least,
        greatest=greatest,
        means=means,
        spreads=np.sqrt(squares / counts),
        gaps=gaps,
        flaws=flaws,
        shortest=min(lengths, default=0),
        longest=max(lengths, default=0),
    )


def _column_names(source: Source) -> list[str]:
    steps = source.attribute_names or [str(step) for step in range(source.length)]
    if source.channels == 1:
        return steps
    channels = source.channel_names or range(source.channels)
    return [f"{step} / {channel}" for step in steps for channel in channels]


def _note(flaws: dict[str, Flaw], name: str, cells: Array, start: int) -> None:
    """Add the flawed (rows, columns) from row `start`. With one column, a flaw is that of a whole sample."""
    if len(rows := np.flatnonzero(cells.any(axis=1))):
        column = None if cells.shape[1] == 1 else int(cells[rows[0]].argmax())
        first = flaws.get(name, Flaw(samples=0, row=start + int(rows[0]), column=column))
        flaws[name] = first._replace(samples=first.samples + len(rows))


def _note_flaws(
    missing: Array, infinite: Array, channels: int, start: int, flaws: dict[str, Flaw]
) -> set[int]:
    """Add the flaws of (rows, columns) from row `start`, and return the lengths of the series."""
    has_value = np.logical_or.reduce(~missing.reshape(len(missing), -1, channels), axis=2)
    is_empty = ~np.logical_or.reduce(has_value, axis=1, keepdims=True)
    begun = np.logical_or.accumulate(has_value, axis=1).repeat(channels, axis=1)
    goes_on = np.logical_or.accumulate(has_value[:, ::-1], axis=1)[:, ::-1].repeat(channels, axis=1)
    for name, cells in {
        "no value at all": is_empty,
        "a late start": ~begun & goes_on,
        "a gap inside": missing & begun & goes_on,
        "an early end": begun & ~goes_on,
        "an infinite value": infinite,
    }.items():
        _note(flaws, name, cells, start)
    return set(np.unique(goes_on.sum(axis=1) // channels).tolist()) - {0}
