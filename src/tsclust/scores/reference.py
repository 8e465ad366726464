"""Draws reference data: samples that resemble given ones, but come from one cloud without groups.

Both kinds keep the samples' covariance, and the skew and tails of some marginals, but give each marginal a
single mode. One does so for the attributes (a Gaussian copula, as in Helgeson, Vock and Bair, 2021), and the
other for the principal components (Tibshirani, Walther and Hastie, 2001, have uniform ones).
"""

from abc import ABC, abstractmethod
from functools import cache, lru_cache
from itertools import combinations
from statistics import NormalDist

import numpy as np

from tsclust.arrays import Array

LEVELS = 1024  # of the table of quantile functions
REACH = 3.2  # of that table, in standard normal deviations to each side
MOST_TERMS = 3  # of one marginal's quantile function
FITTED_COLUMNS = 512  # at a time
SHAPED_COMPONENTS = 16  # The later principal components are taken to be normal.
SPHERE_ROUNDS = 4
SCALED_COMPONENTS = 64  # At most so many show how the samples differ in scale.


@cache
def _quantile_functions() -> Array:
    """Return the quantile functions of some distributions at `LEVELS` normal scores, as (8, LEVELS).

    They are the uniform, the normal, and to each side the exponential and two log-normals. Each has a convex
    derivative, and so has any sum with positive coefficients. Its density therefore has one mode.
    """
    scores = np.linspace(-REACH, REACH, LEVELS)
    shares = np.array([NormalDist().cdf(score) for score in scores])
    skewed = np.array([-np.log1p(-shares), np.exp(scores), np.exp(2 * scores)])
    return np.vstack([shares, scores, skewed, -skewed[:, ::-1]])


def _levels(scores: Array) -> Array:
    """Return the places of normal scores in the table of quantile functions."""
    return ((scores.clip(-REACH, REACH) + REACH) * ((LEVELS - 1) / (2 * REACH)) + 0.5).astype(np.intp)


@lru_cache(1)
def _normal_scores(count: int) -> Array:
    """Return about the expected values of so many sorted standard normal draws (Blom, 1958)."""
    return np.array([NormalDist().inv_cdf((rank + 0.625) / (count + 0.25)) for rank in range(count)])


def _standardised(columns: Array) -> Array:
    centred = columns - columns.mean(axis=0)
    deviations = centred.std(axis=0)
    return centred / np.where(deviations > 0, deviations, 1)


class OneMode:
    """For each column of (samples, columns) values, the nearest distribution of a family with one mode.

    Its quantile function is the least-squares sum of a few `_quantile_functions`, with positive coefficients.
    """

    def __init__(self, values: Array) -> None:
        functions = _quantile_functions()
        terms = functions[:, _levels(_normal_scores(len(values)))]
        terms = terms - terms.mean(axis=1, keepdims=True)
        norms = np.linalg.norm(terms, axis=1, keepdims=True)
        terms /= norms
        self._functions = functions / norms
        numbers = np.arange(len(terms))
        subsets = [each for size in range(MOST_TERMS) for each in combinations(numbers.tolist(), size + 1)]
        is_used = np.array([[number in subset for number in range(len(terms))] for subset in subsets])
        are_used = is_used[:, :, None] & is_used[:, None, :]
        inverses = np.linalg.inv(terms @ terms.T * are_used + 1e-9 * np.eye(len(terms))) * are_used
        moments = terms @ np.sort(_standardised(values), axis=0)
        self._coefficients = np.empty_like(moments)
        for start in range(0, values.shape[1], FITTED_COLUMNS):
            part = slice(start, start + FITTED_COLUMNS)
            fits = inverses @ moments[:, part]  # (subsets, terms, columns)
            explained = np.where((fits >= 0).all(axis=1), (fits * moments[:, part]).sum(axis=1), -1)
            self._coefficients[:, part] = np.take_along_axis(fits, explained.argmax(axis=0)[None, None], 0)[0]

    def at(self, scores: Array) -> Array:
        """Turn (samples, columns) normal scores into values, of mean 0 and variance 1 in each column."""
        levels = _levels(scores)
        values = np.zeros(scores.shape)
        for function, coefficients in zip(self._functions, self._coefficients, strict=True):
            if coefficients.any():
                values += function[levels] * coefficients
        return _standardised(values)


def _components(centred: Array) -> tuple[Array, Array]:
    """Return the principal scores, (samples, rank), of variance 1, and their loadings, (rank, columns)."""
    count, width = centred.shape
    if width < count:
        variances, axes = np.linalg.eigh(centred.T @ centred)
        scores = centred @ axes
    else:
        variances, scores = np.linalg.eigh(centred @ centred.T)
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1][: count - 1]
    scores = _standardised(scores[:, kept])
    return scores, scores.T @ centred / count


def _uncorrelated(columns: Array) -> Array:
    """Return the columns with mean 0 and variance 1, each less its regression on the earlier ones."""
    orthonormal, triangle = np.linalg.qr(columns - columns.mean(axis=0))
    return orthonormal * np.copysign(np.sqrt(len(columns)), triangle.diagonal())


class Cloud(ABC):
    """A distribution without groups that is fitted to (samples, width) values without NaN."""

    @abstractmethod
    def __init__(self, values: Array) -> None: ...

    @abstractmethod
    def draw(self, random: np.random.Generator) -> Array:
        """Return as many new samples as were fitted."""


class ByAttributes(Cloud):
    """Keeps each attribute's mean, variance, skew and tails, and the correlations of the ranks."""

    def __init__(self, values: Array) -> None:
        count = len(values)
        order = values.argsort(axis=0, kind="stable")
        ordered = np.take_along_axis(values, order, axis=0)
        is_new = np.diff(ordered, axis=0, prepend=-np.inf) > 0
        # Equal values share the mean of their normal scores.
        runs = is_new.T.cumsum() - 1
        means = np.bincount(runs, np.tile(_normal_scores(count), values.shape[1])) / np.bincount(runs)
        scores = np.empty_like(values)
        np.put_along_axis(scores, order, means[runs].reshape(-1, count).T, axis=0)
        self._shape = values.shape
        self._loadings = _components(_standardised(scores * (ordered[0] < ordered[-1])))[1]
        self._marginals = OneMode(ordered)
        self._means = values.mean(axis=0)
        self._deviations = values.std(axis=0)

    def draw(self, random: np.random.Generator) -> Array:
        scores = _uncorrelated(random.standard_normal((self._shape[0], len(self._loadings))))
        return self._means + self._deviations * self._marginals.at(scores @ self._loadings)


class ByComponents(Cloud):
    """Keeps the covariance, and the skew and tails of the principal components, which are uncorrelated.

    If some samples are far out in all components at once, as when customers differ in size, then each drawn
    sample has a scale that its components share. That scale keeps its rank correlation with the first
    component, since small customers lie closer together than large ones.
    """

    def __init__(self, values: Array) -> None:
        self._means = values.mean(axis=0)
        scores, self._loadings = _components(values - self._means)
        self._shape = scores.shape
        self._marginals = OneMode(scores[:, :SHAPED_COMPONENTS])
        # With as many components as samples, all samples would have the same radius.
        squares = scores[:, : min(SCALED_COMPONENTS, len(scores) // 4 + 1)] ** 2
        radii = np.sqrt(squares.mean(axis=1, keepdims=True))
        excess = radii.var() - 1 / (2 * squares.shape[1])  # over that of independent normal components
        self._scale_deviation = np.sqrt(max(0.0, excess)) / radii.mean()
        self._scales = OneMode(radii) if excess > 0 and squares.shape[1] > 2 else None
        self._correlation = 0.0
        if self._scales is not None:
            ranks = np.argsort([scores[:, 0], squares[:, 1:].sum(axis=1)], kind="stable").argsort()
            self._correlation = np.corrcoef(_normal_scores(len(scores))[ranks])[0, 1]

    def draw(self, random: np.random.Generator) -> Array:
        scores = random.standard_normal(self._shape)
        shaped = scores[:, :SHAPED_COMPONENTS]
        if self._scales is not None:
            normal = shaped.copy()
            own_share = 1 - self._correlation**2
            own = np.sqrt(own_share) * random.standard_normal((len(scores), 1))
            draws = self._scales.at(self._correlation * normal[:, :1] + own)
            scales = np.maximum(1 + self._scale_deviation * draws, 0.05)
            scores[:, :1] *= scales**own_share
            scores[:, 1:] *= scales
            # The marginals hold the scale's tails already, so they get normal scores in the same order.
            np.put_along_axis(shaped, shaped.argsort(axis=0), np.sort(normal, axis=0), axis=0)
        shaped[:] = self._marginals.at(shaped)
        return self._means + _uncorrelated(scores) @ self._loadings


class Reference:
    """Draws data like some (samples, steps x channels) values, of which two at least are distinct.

    Shorter series are stretched for the cloud, and the drawn series get the given ones' lengths. If the
    samples all have one norm, as z-scores do, then so have the drawn ones: that alone makes the first
    principal component of random walks bimodal.
    """

    def __init__(self, values: Array, channels: int, kind: type[Cloud]) -> None:
        series = values.reshape(len(values), -1, channels)
        self._shape = series.shape
        self._lengths = np.count_nonzero(~np.isnan(series[:, :, 0]), axis=1)[:, None]
        steps = np.arange(series.shape[1])
        stretched = self._at_steps(series, (2 * steps + 1) * self._lengths // (2 * len(steps)))
        self._unit = np.abs(stretched).max()  # Squares of values in this unit stay in range.
        stretched /= self._unit
        norms = np.sqrt(np.nanmean((values / self._unit) ** 2, axis=1))
        norms = norms[norms > 0]  # The z-scores of a flat series are zeros.
        is_on_sphere = values.shape[1] > 2 and np.ptp(norms) < 1e-3 * norms[0]
        self._norm = norms[0] if is_on_sphere else None
        self._means = stretched.mean(axis=0)
        self._loadings = _components(stretched - self._means)[1] if is_on_sphere else None
        self._cloud = kind(stretched)

    def draw(self, random: np.random.Generator) -> Array:
        """Return new values of the same shape."""
        values = self._cloud.draw(random)
        if self._loadings is not None:
            values = self._on_sphere(values, self._loadings)
        steps = np.arange(self._shape[1])
        places = np.minimum((2 * steps + 1) * len(steps) // (2 * self._lengths), steps[-1])
        values = self._at_steps(values.reshape(self._shape), places) * self._unit
        values[np.repeat(steps >= self._lengths, self._shape[2], axis=1)] = np.nan
        return values

    def _on_sphere(self, values: Array, loadings: Array) -> Array:
        """Restore, by turns, the principal components' variances and the samples' norm."""
        for _ in range(SPHERE_ROUNDS):
            values = self._means + _standardised(values @ loadings.T) @ loadings
            values *= self._norm / np.sqrt((values**2).mean(axis=1, keepdims=True)).clip(1e-30)
        return values

    @staticmethod
    def _at_steps(series: Array, places: Array) -> Array:
        return series[np.arange(len(series))[:, None], places].reshape(len(series), -1)
