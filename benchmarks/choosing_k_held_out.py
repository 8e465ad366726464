"""Generates the data sets of choosing_k.py on which no rule was tuned."""

import numpy as np
from choosing_k_sets import Case, centres, series_options, series_shape, table_shape


def bounded(random):
    return Case(random.beta(random.uniform(1, 3), random.uniform(1, 6), table_shape(random)), {})


def shared_volatility(random):
    """Return heavy-tailed rows of many attributes."""
    count, width = random.choice([60, 200, 1000]), random.integers(60, 101)
    return Case(random.laplace(size=(count, width)) * random.lognormal(0, 0.6, (count, 1)), {})


def incomes(random):
    count, width = table_shape(random)
    samples = random.pareto(random.uniform(2.5, 5), (count, width)) * random.gamma(5, 1, (count, 1))
    return Case(samples, {"scale": random.choice(["none", "standard"])})


def banded(random):
    """Return Gaussian attributes, each correlated with its neighbour."""
    count, width = table_shape(random)
    draws = random.normal(size=(count, width + 1))
    return Case((draws[:, 1:] + draws[:, :-1]) * random.uniform(0.3, 3, width), {})


def box(random):
    count, width = table_shape(random)
    return Case(random.random((count, width)) * random.uniform(1, 6, width), {})


def jumpy_walks(random):
    return Case(random.standard_t(4, series_shape(random)).cumsum(axis=1), series_options(random))


def table_groups(random, most):
    """Return the groups of 300 to 3,000 rows, whose sizes differ up to sixfold, with k and a width."""
    k = random.integers(2, most + 1)
    sizes = random.uniform(1, 6, k)
    truth = random.choice(k, random.choice([300, 1000, 3000]), p=sizes / sizes.sum())
    return truth, k, random.choice([2, 3, 4, 8, 25, 50])


def tilted_groups(random):
    """Return groups that each have a random covariance and spread."""
    truth, k, width = table_groups(random, 12)
    shapes = random.normal(size=(k, width, width)) / np.sqrt(width) * random.uniform(0.5, 1.3, (k, 1, 1))
    noise = np.einsum("ni,nij->nj", random.normal(size=(len(truth), width)), shapes[truth])
    return Case(centres(random, k, width, random.uniform(5, 10))[truth] + noise, {}, truth)


def families_of_groups(random):
    """Return groups with Laplace noise, which lie in two or three families far apart."""
    truth, k, width = table_groups(random, 12)
    families = 25 * random.normal(size=(3, width))[random.integers(3, size=k)]
    means = centres(random, k, width, random.uniform(6, 9)) + families
    return Case(means[truth] + random.laplace(0, 0.7, (len(truth), width)), {}, truth)


def accounts(random):
    """Return amounts and counts in mixed units, whose spread grows with their mean."""
    truth, k, width = table_groups(random, 7)
    means = random.uniform(10, 100, (k, width + 4))[truth]
    amounts = random.gamma(40, means / 40) * 10 ** random.uniform(-1, 3, width + 4)
    samples = np.where(np.arange(width + 4) % 3, amounts, random.poisson(means))
    return Case(samples, {"scale": "standard"}, truth)


def shifts(random):
    """Return the hourly load of sites that work for some hours, starting up to half an hour late."""
    truth, k, _ = table_groups(random, 7)
    starts = (24 * np.arange(k) / k + random.uniform(-1, 1, k))[truth] + random.uniform(0, 0.5, len(truth))
    hours = (np.arange(24) - starts[:, None]) % 24
    is_working = np.minimum(hours, random.uniform(5, 12, k)[truth, None] - hours).clip(0, 1)
    samples = random.gamma(25, (0.4 + is_working) / 25) * random.uniform(0.85, 1.15, (len(truth), 1))
    return Case(samples, [{}, {"scale": "zscore"}, {"metric": "cosine"}][random.integers(3)], truth)


def pulses(random):
    """Return series with one to four pulses, at some delay and speed."""
    truth = np.arange(random.choice([100, 140])) % random.integers(2, 5)
    column = len(truth), 1
    times = (np.arange(56) - random.uniform(6, 14, column)) / random.uniform(33, 38, column)
    samples = np.sin(np.pi * (truth[:, None] + 1) * times.clip(0, 1)) ** 2
    samples += random.normal(0, random.uniform(0.05, 0.2), samples.shape)
    return Case(samples, {"metric": random.choice(["shape", "shape", "dtw", "features"])}, truth)


STRUCTURELESS = [bounded, shared_volatility, incomes, banded, box, jumpy_walks]
PLANTED = [tilted_groups, families_of_groups, accounts, shifts, pulses]
