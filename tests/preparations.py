"""Preprocesses arrays through the engine, and in a plain way that shares no code with it."""

import numpy as np

from tsclust.preprocess import prepare
from tsclust.settings import PreprocessSettings

from jobs import block_of

SCALES = ("none", "zscore", "standard", "minmax", "robust", "global")


def place(row, column=None):
    return f"row {row}" + ("" if column is None else f", column {column}")


def prepared(samples, warps=False, weights=None, names=None, grid=None, **keys):
    weights = None if weights is None else np.array(weights, float)
    return prepare(block_of(samples, grid=grid), PreprocessSettings(**keys), place, warps, weights, names)


def ragged(seed, count=40, length=23, channels=2, shorter=True):
    """Series of mixed scale with gaps inside, and of unequal length."""
    random = np.random.default_rng(seed)
    samples = random.lognormal(size=(count, length, channels)) * 10.0 ** np.arange(channels)
    for row, sample in enumerate(samples):
        end = random.integers(1, length + 1) if shorter and row else length
        sample[end:] = np.nan
        inside = sample[1 : end - 1]
        inside[(random.random(inside.shape) < 0.05) & (row % 2 == 1)] = np.nan
    return samples


def plainly(samples, warps=False, missing="error", length=None, transform="none", scale="none"):
    """(sample, time, channel) to the same, less the dropped samples."""
    means, rows = np.nanmean(samples, axis=0), []
    for sample in samples:
        if warps or length:
            sample = sample[: np.flatnonzero(~np.isnan(sample).all(axis=1))[-1] + 1]
        steps = np.arange(len(sample))
        if missing == "drop" and np.isnan(sample).any():
            continue
        if missing == "mean":
            sample = np.where(np.isnan(sample), means[steps], sample)
        points = np.linspace(0, steps[-1], length) if length else steps
        sample = np.array([np.interp(points, steps[each == each], each[each == each]) for each in sample.T]).T
        if transform == "log1p":
            sample = np.log(1 + sample)
        if transform == "derivative" and len(sample) > 2:
            slopes = (sample[1:-1] - sample[:-2] + (sample[2:] - sample[:-2]) / 2) / 2
            sample = np.pad(slopes, ((1, 1), (0, 0)), "edge")
        elif transform == "derivative":
            sample = np.tile(sample[-1] - sample[0], (len(sample), 1))
        if scale == "zscore":
            sample = (sample - sample.mean(axis=0)) / np.where(np.ptp(sample, axis=0), sample.std(axis=0), 1)
        rows.append(
            np.pad(sample, ((0, (length or samples.shape[1]) - len(sample)), (0, 0)), constant_values=np.nan)
        )
    values, axis = np.array(rows), None if scale == "global" else (0, 1) if warps else 0
    least, lower, median, upper, greatest = np.nanquantile(values, [0, 0.25, 0.5, 0.75, 1], axis=axis)
    offset, spread = {
        "standard": (np.nanmean(values, axis=axis), np.nanstd(values, axis=axis)),
        "minmax": (least, greatest - least),
        "global": (least, greatest - least),
        "robust": (median, upper - lower),
    }.get(scale, (0, 1))
    return (values - offset) / np.where(spread == 0, 1, spread)
