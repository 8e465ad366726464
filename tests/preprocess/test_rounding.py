import numpy as np
import pytest
from preparations import prepared

TYPES = [np.float32, np.float64]


def noisy(level, count, dtype):
    """Return a level and the numbers next to it, in random order."""
    level = dtype(level)
    neighbours = [np.nextafter(level, dtype(-np.inf)), level, np.nextafter(level, dtype(np.inf))]
    return np.random.default_rng(0).choice(neighbours, count)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("scale", ["standard", "minmax", "robust", "global"])
@pytest.mark.parametrize("level", [0.3, -7e-9, 3e20])
def test_rounding_noise_in_an_attribute_is_not_scaled_up(level, scale, dtype):
    assert np.abs(prepared(noisy(level, 60, dtype), scale=scale).block.values).max() < 1e-6


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust"])
def test_three_tenths_and_a_sum_of_shares_are_constant(scale):
    shares = np.random.default_rng(0).dirichlet(np.ones(30), 40).cumsum(axis=1)[:, -1]
    samples = np.column_stack([[0.3, 0.1 + 0.2] * 20, shares])
    assert np.ptp(samples, axis=0).all()
    np.testing.assert_allclose(prepared(samples, scale=scale).preprocessing.spreads, 1)


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust", "zscore"])
@pytest.mark.parametrize(("offset", "dtype"), [(1e9, np.float64), (1e13, np.float64), (1e6, np.float32)])
def test_small_variation_on_a_large_offset_is_kept(offset, dtype, scale):
    units = np.random.default_rng(1).integers(4, size=(30, 12)).astype(dtype)
    found = prepared(units + dtype(offset), scale=scale).block.values
    np.testing.assert_allclose(found, prepared(units, scale=scale).block.values, atol=5e-3)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("missing", ["interpolate", "mean"])
def test_a_series_of_rounding_noise_has_zero_scores(missing, dtype):
    samples = np.stack([noisy(0.3, (3, 40), dtype), np.tile(np.arange(40, dtype=dtype), (3, 1))], axis=2)
    samples[1, 7] = samples[2, 30:] = np.nan
    scores = prepared(samples, True, missing=missing, scale="zscore").block.values.reshape(samples.shape)
    assert not np.nan_to_num(scores[..., 0]).any() and np.isnan(scores[2, 30:]).all()
    np.testing.assert_allclose(np.nanstd(scores[..., 1], axis=1), 1, rtol=1e-6)


@pytest.mark.parametrize("dtype", TYPES)
def test_the_slopes_of_a_line_have_zero_scores(dtype):
    steps = np.arange(200)
    samples = np.array([1000 + 0.1 * steps, noisy(0.3, 200, dtype), 0.001 * steps**2], dtype)
    scores = prepared(samples, transform="derivative", scale="zscore").block.values
    assert not scores[:2].any() and scores[2].std() == pytest.approx(1)


@pytest.mark.parametrize("dtype", TYPES)
def test_rounding_noise_is_no_mixed_scale(dtype):
    samples = np.column_stack([noisy(0.3, 20, dtype), np.arange(20, dtype=dtype)])
    np.testing.assert_array_equal(prepared(samples, names=["rate", "age"]).block.values, samples)
