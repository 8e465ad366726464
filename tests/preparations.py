"""Preprocesses arrays through the engine, and in a plain way that shares no code with it."""

from dataclasses import replace

import numpy as np

from tsclust.preprocess import InputNames, Preprocessing, prepare
from tsclust.settings import PreprocessSettings

from jobs import block_of

SCALES = ("none", "zscore", "standard", "minmax", "robust", "global")
FUNCTIONS = {
    "log1p": (lambda x: np.log(1 + x), lambda y: np.exp(y) - 1),
    "asinh": (lambda x: np.log(x + np.sqrt(x * x + 1)), lambda y: (np.exp(y) - np.exp(-y)) / 2),
}


def place(row, column=None):
    return f"row {row}" + ("" if column is None else f", column {column}")


def prepared(samples, warps=False, weights=None, names=None, grid=None, **keys):
    return prepared_block(block_of(samples, grid=grid), warps, weights, names, **keys)


def prepared_block(block, warps=False, weights=None, names=None, **keys):
    plan = Preprocessing.planned(PreprocessSettings(**keys), block.channels, warps=warps)
    plan = replace(plan, weights=None if weights is None else np.array(weights, float))
    return prepare(block, plan, InputNames(place, names), checks_spreads="scale" not in keys)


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


def zscores(sample):
    """Return the z-scores of a (time, channel) sample, its means and its standard deviations."""
    mean, spread = np.nanmean(sample, axis=0), np.nanstd(sample, axis=0)
    is_flat = spread <= 1e-13 * np.abs(mean)
    return (sample - mean) / np.where(is_flat, np.inf, spread), mean, spread


def filled(samples, missing, transform, scale):
    """Fill every NaN, even past the end of a shorter series."""
    average = np.nanmean if missing == "mean" else np.nanmedian
    if scale != "zscore":
        return np.where(np.isnan(samples), average(samples, axis=0), samples)
    forward, back = FUNCTIONS.get(transform, (np.array, np.array))
    scored = [zscores(forward(sample)) for sample in samples]
    typical = average([scores for scores, _, _ in scored], axis=0)
    return np.where(np.isnan(samples), [back(mean + spread * typical) for _, mean, spread in scored], samples)


def transformed(sample, transform):
    if transform in FUNCTIONS:
        return FUNCTIONS[transform][0](sample)
    if transform == "derivative" and len(sample) > 2:
        slopes = (sample[1:-1] - sample[:-2] + (sample[2:] - sample[:-2]) / 2) / 2
        return np.pad(slopes, ((1, 1), (0, 0)), "edge")
    return np.tile(sample[-1] - sample[0], (len(sample), 1)) if transform == "derivative" else sample


def plainly(samples, warps=False, missing="error", length=None, transform="none", scale="none"):
    """(sample, time, channel) to the same, less the dropped samples."""
    rows = []
    wholes = filled(samples, missing, transform, scale) if missing in ("mean", "median") else samples
    for given, sample in zip(samples, wholes, strict=True):
        if warps or length:
            sample = sample[: np.flatnonzero(~np.isnan(given).all(axis=1))[-1] + 1]
        steps = np.arange(len(sample))
        if missing == "drop" and np.isnan(sample).any():
            continue
        points = np.linspace(0, steps[-1], length) if length else steps
        sample = np.array([np.interp(points, steps[each == each], each[each == each]) for each in sample.T]).T
        sample = transformed(sample, transform)
        if scale == "zscore":
            sample = zscores(sample)[0]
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
