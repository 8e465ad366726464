"""The SIMD features against a plain convolution in float64."""

import numpy as np
import pytest

from tsclust.metrics.features import counting
from tsclust.metrics.features.components import COMPONENTS, principal_directions
from tsclust.metrics.features.embedding import FeatureMap, features_of
from tsclust.metrics.features.filters import draw_filters
from tsclust.preprocess.validation import validate

from jobs import block_of, random_walks


def plain_bounds(series, filters):
    """Return the least and the greatest features of one series that its rounding to int16 allows."""
    series = series[~np.isnan(series[:, 0])].astype(np.float64)
    bounds = np.zeros((2, *filters.thresholds.shape))
    for bank, (channel, lag, dilation, margin) in enumerate(zip(*filters[:4], strict=True)):
        values = series[:, channel]
        signal = values[lag:] - values[:-lag] if lag else values - values.mean()
        if not len(signal):
            continue
        margin = min(margin, (len(signal) - 1) // 2)
        taps = np.pad(signal, 4 * dilation)[
            np.arange(margin, len(signal) - margin)[:, None] + np.arange(9) * dilation
        ]
        slack = 11 * np.abs(signal).max() / counting.PEAK
        for index, peaks in enumerate(filters.peaks[bank]):
            outputs = (taps @ np.where(np.isin(np.arange(9), peaks), 2, -1))[:, None]
            thresholds = filters.thresholds[bank, index] - filters.sees_level[bank] * values.mean()
            bounds[:, bank, index] = (
                (outputs > thresholds + slack).mean(0),
                (outputs >= thresholds - slack).mean(0),
            )
    return bounds.reshape(2, -1)


def filters_for(samples):
    return draw_filters(samples.astype(np.float64), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("length", "channels", "shortest"), [(2, 1, None), (9, 2, None), (70, 1, None), (50, 3, 1)]
)
def test_features_are_those_of_a_plain_convolution(length, channels, shortest):
    samples = random_walks(35, length, channels, shortest)
    filters = filters_for(samples)
    features = features_of(block_of(samples), filters)
    for row in (0, 17, 34):
        least, greatest = plain_bounds(samples[row], filters)
        assert ((least - 1e-6 <= features[row]) & (features[row] <= greatest + 1e-6)).all()
        assert (greatest - least).mean() < (0.02 if length > 2 else 0.25)
    assert 0.35 < features.mean() < 0.65  # The thresholds are quantiles.


def test_counts_pass_the_range_of_int16():
    samples = np.random.default_rng(0).normal(size=(1, 40_000, 1)).astype(np.float32)
    filters = filters_for(samples)
    filters = filters._replace(thresholds=np.full_like(filters.thresholds, -1e9))
    assert (features_of(block_of(samples), filters) == 1).all()


def test_a_series_has_the_same_features_whatever_is_beside_it_and_however_it_is_padded():
    samples = random_walks(40, 30, 2, shortest=5)
    samples[3] *= 1e6
    filters = filters_for(samples)
    together = features_of(block_of(samples), filters)
    for row in (0, 4, 39):
        alone = samples[row][~np.isnan(samples[row, :, 0])]
        assert features_of(block_of(alone[None]), filters).tobytes() == together[row].tobytes()


def test_the_units_of_channels_do_not_count():
    samples = random_walks(20, 40, 2)
    changed = samples * np.float32([2**-30, 2**20])
    first, second = (features_of(block_of(each), filters_for(each)) for each in (samples, changed))
    assert np.array_equal(first, second)


def test_the_directions_give_half_whitened_principal_components():
    random = np.random.default_rng(0)
    shares = random.normal(size=(200, 5)) @ random.normal(size=(5, 60)) * random.uniform(0.1, 2, 60)
    centre, directions = principal_directions(shares.astype(np.float32), random)
    left, sizes, _ = np.linalg.svd(
        (shares - shares.mean(0)) / shares.std(0) / np.sqrt(200), full_matrices=False
    )
    points = (shares - centre) @ directions
    assert np.allclose(np.abs(points[:, :5]), np.abs(left[:, :5]) * np.sqrt(sizes[:5]), atol=1e-3)
    assert not points[:, 5:].any()


def test_a_point_is_the_projection_of_the_features_at_length_1():
    block = block_of(random_walks(37, 24))
    fitted = FeatureMap.fit(block, validate(block, str).hashes, seed=0)
    expected = (features_of(block, fitted.filters) - fitted.centre).astype(np.float64) @ fitted.directions
    points = fitted.points_of(block).values
    assert points.shape == (37, COMPONENTS)
    assert np.allclose(points, expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-5)
