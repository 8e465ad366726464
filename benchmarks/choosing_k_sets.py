"""Generates data sets of choosing_k.py, with and without planted groups, on which the rules were tuned."""

from typing import NamedTuple

import numpy as np

from tsclust.workloads import generate


class Case(NamedTuple):
    samples: np.ndarray
    options: dict
    truth: np.ndarray | None = None


def table_shape(random):
    return random.choice([45, 120, 400, 3000]), random.choice([1, 2, 3, 6, 20, 100])


def series_shape(random):
    return random.choice([45, 120, 300]), random.choice([24, 48])


def centres(random, k, width, gap):
    """Return random centres, of which the nearest two are `gap` apart."""
    points = random.normal(size=(k, width))
    if width < 4:  # Random points in few dimensions have very uneven gaps.
        points = np.array(np.unravel_index(random.choice(12, k, replace=False), (4, 3, 1)[:width])).T
        points = points + random.uniform(-0.15, 0.15, points.shape)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return points * gap / distances[np.triu_indices(k, 1)].min()


def planted_shape(random):
    count = random.choice([45, 120, 400, 3000])
    return count, random.choice([2, 3, 6, 20, 60]), random.integers(2, 4 if count == 45 else 9)


def mixed(random, samples):
    return samples @ random.normal(size=(samples.shape[1],) * 2)


def ragged(random, series):
    ends = random.integers(series.shape[1] * 3 // 4, series.shape[1] + 1, (len(series), 1))
    return np.where(np.arange(series.shape[1]) < ends, series, np.nan)


def series_options(random):
    options = [
        {},
        {"metric": "dtw"},
        {"metric": "dtw", "scale": "zscore"},
        {"metric": "msm"},
        {"metric": "shape"},
    ]
    return options[random.integers(len(options))]


def uniform(random):
    return Case(random.random(table_shape(random)), {})


def gaussian(random):
    return Case(random.normal(size=table_shape(random)), {})


def correlated(random):
    return Case(mixed(random, random.normal(size=table_shape(random))), {})


def log_normal(random):
    count, width = table_shape(random)
    logs = random.normal(size=(count, width)) + random.choice([0, 1]) * random.normal(size=(count, 1))
    return Case(np.exp(random.uniform(0.5, 1) * logs), {})


def walks(random):
    return Case(random.normal(size=series_shape(random)).cumsum(axis=1), series_options(random))


def blobs(random):
    count, width, k = planted_shape(random)
    truth = np.arange(count) % k
    noise = random.normal(size=(count, width))
    return Case(centres(random, k, width, random.uniform(4.5, 8))[truth] + noise, {}, truth)


def warped(random):
    k = random.integers(2, 7)
    ((samples, truth),) = generate("warped", 30 * k, 48, seed=random.integers(2**30), groups=k)
    noise = random.normal(0, random.uniform(0, 0.4), samples.shape)
    return Case(samples + noise, {"metric": random.choice(["dtw", "msm"]), "window": "10%"}, truth)


def patients(random):
    """Return the tutorial's three kinds of curve, with up to ten times its noise."""
    days = np.arange(1, 31)
    truth = np.arange(45) % 3
    dips = np.exp(-(((days - random.integers(9, 14, (45, 1))) / 3) ** 2))
    counts = np.choose(truth[:, None], [7 - 5 * dips, 7 + 5 * dips, 7 - days / 6])
    counts += random.normal(0, random.uniform(0.2, 2), counts.shape)
    return Case(ragged(random, counts), {"metric": "dtw", "scale": random.choice(["none", "zscore"])}, truth)


def sheared_uniform(random):
    return Case(mixed(random, random.random(table_shape(random))), {})


def gamma(random):
    count, width = table_shape(random)
    own = random.gamma(random.uniform(0.7, 3), size=(count, width))
    return Case(own + random.exponential(size=(count, 1)), {"scale": random.choice(["none", "standard"])})


def heavy_tailed(random):
    count, width = table_shape(random)
    return Case(random.normal(size=(count, width)) / np.sqrt(random.chisquare(5, (count, 1)) / 5), {})


def spread_spectrum(random):
    count, width = table_shape(random)
    return Case(random.normal(size=(count, width)) / np.arange(1, width + 1), {})


def drifting_walks(random):
    count, length = series_shape(random)
    samples = (random.laplace(size=(count, length)) + random.normal(0, 0.1, (count, 1))).cumsum(axis=1)
    options = series_options(random)
    return Case(ragged(random, samples) if options.get("metric") in ("dtw", "msm") else samples, options)


def smoothed_noise(random):
    count, length = series_shape(random)
    sums = random.normal(size=(count, length + 6)).cumsum(axis=1)
    return Case(sums[:, 6:] - sums[:, :-6], series_options(random))


def uneven_ellipses(random):
    count, width, k = planted_shape(random)
    truth = random.choice(k, count, p=random.dirichlet(np.full(k, 6)))
    noise = random.normal(size=(count, width)) * random.uniform(0.5, 1.3, (k, width))[truth]
    return Case(centres(random, k, width, random.uniform(5, 9))[truth] + noise, {}, truth)


def skewed_groups(random):
    count, width, k = planted_shape(random)
    truth = random.integers(k, size=count)
    noise = random.gamma(4, 0.5, (count, width))
    return Case(centres(random, k, width, random.uniform(5, 9))[truth] + noise, {}, truth)


def profiles(random):
    k = random.integers(3, 9)
    ((samples, truth),) = generate("profiles", 1500, 48, seed=random.integers(2**30), groups=k)
    return Case(samples, {}, truth)


def shifted_events(random):
    """Return series with a plateau, a ramp, a pair of spikes or a burst, at some shift."""
    k = random.integers(2, 5)
    truth = np.arange(k * random.choice([15, 50])) % k
    times = (np.arange(48) - random.integers(12, 20, (len(truth), 1))) / 16
    events = [1 + 0 * times, 3 * times - 1.5, 1.5 * (np.abs(times - 0.5) > 0.35), np.sin(8 * np.pi * times)]
    samples = np.choose(truth[:, None], events) * ((times >= 0) & (times < 1))
    samples += random.normal(0, random.uniform(0.1, 0.3), samples.shape)
    return Case(samples, {"metric": random.choice(["dtw", "msm", "shape"])}, truth)


def operations(random):
    """Return fast cycles, slow cycles, noise and spikes.

    The cycles differ in phase and a little in period.
    """
    truth = np.arange(4 * random.choice([20, 50])) % 4
    shape = len(truth), 96
    turns = np.arange(96) * random.uniform(0.85, 1.15, (len(truth), 1))
    phases = random.uniform(0, 2 * np.pi, (len(truth), 1))
    cycles = [np.sin(2 * np.pi * turns / period + phases) for period in (8, 40)]
    kinds = [*cycles, random.normal(size=shape), 6 * (random.random(shape) < 0.04)]
    samples = np.choose(truth[:, None], kinds) + random.normal(0, random.uniform(0.1, 0.3), shape)
    metric = random.choice(["features", "features", "shape", "msm"])
    return Case(samples, {"metric": metric, "scale": "zscore"}, truth)


def ball(random):
    count, width = table_shape(random)
    directions = random.normal(size=(count, width))
    radii = random.random((count, 1)) ** (1 / width)
    return Case(directions / np.linalg.norm(directions, axis=1, keepdims=True) * radii, {})


def factors(random):
    count, width = table_shape(random)
    common = random.normal(size=(count, 2)) @ random.normal(size=(2, width))
    return Case(common + random.normal(size=(count, width)), {"scale": random.choice(["none", "standard"])})


def weibull(random):
    count, width = table_shape(random)
    units = random.uniform(0.5, 2, width)
    return Case(units * random.weibull(random.uniform(0.8, 2, width), (count, width)), {})


def spending(random):
    """Return customers who differ in size, and spend it at random."""
    count, width = table_shape(random)
    return Case(random.lognormal(0, 0.5, (count, 1)) * random.chisquare(4, (count, width)), {})


def prices(random):
    return Case(np.exp(random.normal(0, 0.05, series_shape(random)).cumsum(axis=1)), series_options(random))


def autoregressive(random):
    samples = random.normal(size=series_shape(random))
    memory = random.uniform(0.5, 1)
    for step in range(1, samples.shape[1]):
        samples[:, step] += memory * samples[:, step - 1]
    return Case(samples, {"metric": "features"} if random.random() < 0.4 else series_options(random))


def larger_shape(random):
    return random.choice([150, 400, 2000]), random.choice([2, 4, 10, 40]), random.integers(2, 9)


def boxes(random):
    count, width, k = larger_shape(random)
    truth = random.choice(k, count, p=random.dirichlet(np.full(k, 10)))
    noise = random.uniform(-1.7, 1.7, (count, width))
    return Case(centres(random, k, width, random.uniform(5, 9))[truth] + noise, {}, truth)


def long_tailed_groups(random):
    count, width, k = larger_shape(random)
    truth = random.integers(k, size=count)
    noise = random.standard_t(6, (count, width)) * random.uniform(0.6, 1, (k, 1))[truth]
    return Case(centres(random, k, width, random.uniform(5, 9))[truth] + noise, {}, truth)


def daily_peaks(random):
    """Return days with a peak at one of several hours, give or take half an hour."""
    k = random.integers(2, 6)
    truth = np.arange(120) % k
    hours = (3 + 18 * truth / (k - 1) + random.uniform(-0.5, 0.5, 120))[:, None]
    samples = random.uniform(0.8, 1.2, (120, 1)) * np.exp(-(((np.arange(24) - hours) / 2) ** 2))
    samples += random.normal(0, random.uniform(0.05, 0.2), samples.shape)
    options = [{}, {"metric": "cosine"}, {"metric": "dtw", "window": "5%"}]
    return Case(samples, options[random.integers(3)], truth)


def machines(random):
    """Return sawteeth, square waves, walks and chirps, each at some phase and speed."""
    truth = np.arange(120) % random.integers(3, 5)
    times = np.arange(80) / 80 * random.uniform(0.9, 1.1, (120, 1))
    phases = random.random((120, 1))
    walks = random.normal(0, 0.2, times.shape).cumsum(axis=1)
    chirps = np.sin(2 * np.pi * (12 * times**2 + phases))
    kinds = [2 * ((7 * times + phases) % 1), np.sign((3 * times + phases) % 1 - 0.5), chirps, walks]
    samples = np.choose(truth[:, None], kinds) + random.normal(0, random.uniform(0.05, 0.25), times.shape)
    metric = random.choice(["features", "features", "shape", "msm"])
    return Case(samples, {"metric": metric, "scale": "zscore"}, truth)


STRUCTURELESS = [
    *(uniform, gaussian, correlated, log_normal, walks, sheared_uniform, gamma, heavy_tailed),
    *(spread_spectrum, drifting_walks, smoothed_noise, ball, factors, weibull, spending, prices),
    autoregressive,
]
PLANTED = [
    *(blobs, warped, patients, uneven_ellipses, skewed_groups, profiles, shifted_events, operations),
    *(boxes, long_tailed_groups, daily_peaks, machines),
]
