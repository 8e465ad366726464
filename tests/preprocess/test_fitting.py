import math
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from preparations import SCALES, place, plainly, prepared, prepared_block, ragged
from sklearn import preprocessing

from tsclust.errors import UserError
from tsclust.parallel import block as blocks
from tsclust.parallel import threads
from tsclust.parallel.grid import Grid
from tsclust.parallel.group import Group
from tsclust.parallel.mapped_rows import MappedRows
from tsclust.parallel.memory import Allowance
from tsclust.preprocess import InputNames, Preprocessing
from tsclust.preprocess.fitting import after_steps
from tsclust.preprocess.measuring import Passes, SamplesAfter
from tsclust.preprocess.scaling import Scale
from tsclust.preprocess.step import Step

from jobs import block_of


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("missing", ["interpolate", "mean", "median", "drop"])
@pytest.mark.parametrize("transform", ["none", "log1p", "asinh", "derivative"])
def test_every_combination_of_steps_matches_a_plain_reference(scale, missing, transform):
    for seed, (warps, length, channels) in enumerate(
        [(False, None, 1), (True, None, 2), (False, 9, 3), (True, 40, 1)]
    ):
        samples = ragged(seed, channels=channels, shorter=warps or bool(length))
        keys = {"missing": missing, "length": length, "transform": transform, "scale": scale}
        if scale == "zscore" and transform == "derivative" and length:
            # The reference scales up the rounding noise in the slopes of a line.
            samples = samples[~np.isnan(samples[:, 4]).all(axis=1)]
        expected = plainly(samples, warps, **keys)
        found = prepared(samples, warps, **keys).block.values
        np.testing.assert_allclose(found, expected.reshape(len(expected), -1), rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust"])
def test_scalings_match_scikit_learn_and_a_constant_attribute_divides_by_one(scale):
    samples = np.random.default_rng(0).normal(size=(101, 4)) * [1e4, 1, 0, 1e-3] + [5e4, 3, 0.1, 0]
    peer = {"standard": "StandardScaler", "minmax": "MinMaxScaler", "robust": "RobustScaler"}[scale]
    done = prepared(samples, scale=scale)
    np.testing.assert_allclose(
        done.block.values, getattr(preprocessing, peer)().fit_transform(samples), atol=1e-12
    )
    assert done.preprocessing.spreads[2] == 1 and not done.block.values[:, 2].any()
    np.testing.assert_allclose(done.preprocessing.restored(done.block.values), samples, rtol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 1000, 20_001])
def test_medians_and_quartiles_are_those_of_numpy_to_the_bit(dtype, count):
    random = np.random.default_rng(count)
    columns = [random.normal(size=count), random.integers(-1, 2, count) * 1.0, -random.lognormal(0, 9, count)]
    samples = np.array([*columns, 1e6 + random.random(count), np.full(count, -0.0)], dtype).T
    fitted, exact = prepared(samples, scale="robust").preprocessing, samples.astype(float)
    ranges = np.subtract(*np.quantile(exact, [0.75, 0.25], axis=0))
    assert fitted.offsets.tolist() == np.median(exact, axis=0).tolist()
    assert fitted.spreads.tolist() == np.where(ranges > 0, ranges, 1).tolist()


def test_moments_survive_a_large_offset_a_far_outlier_and_extreme_magnitudes():
    samples = np.random.default_rng(1).normal(size=(5000, 4)) * [1e-3, 1, 1e-80, 1e80] + [1e9, 0, 0, 0]
    samples[4321, 1] = 1e12
    fitted = prepared(samples, scale="standard").preprocessing
    means = np.array([math.fsum(column) / len(column) for column in samples.T])
    np.testing.assert_allclose(fitted.offsets, means, rtol=1e-13)
    np.testing.assert_allclose(fitted.spreads, (samples - means).std(axis=0), rtol=1e-13)


@pytest.mark.parametrize("scale", SCALES)
def test_threads_and_pieces_change_no_bit(scale, monkeypatch):
    samples = ragged(5, count=300).astype(np.float32)
    samples[250, 0] *= 1e20  # raises the top place of the sums late
    for keys in ({"missing": "drop", "length": 7}, {"missing": "mean", "transform": "log1p"}):
        whole = prepared(samples, True, scale=scale, **keys)
        with monkeypatch.context() as patch:
            patch.setattr(blocks, "PIECE_VALUES", 100)
            patch.setattr(blocks, "BATCH_VALUES", 3000)
            patch.setattr(threads, "SMALLEST_PIECE", 100)
            block = replace(block_of(samples, grid=Grid(Group(), threads=3)), owns_values=True)
            pieces = prepared_block(block, True, scale=scale, **keys)
        np.testing.assert_array_equal(pieces.block.values, whole.block.values)
        assert (pieces.digest(), pieces.gap_counts) == (whole.digest(), whole.gap_counts)


def test_a_flat_series_has_zero_scores():
    values = prepared([[0.1] * 37, [1e9 + 0.3] * 37, range(37)], scale="zscore").block.values
    assert not values[:2].any() and values[2].std() == pytest.approx(1)


def test_weights_scale_squared_differences_and_a_zero_weight_cannot_be_undone():
    done = prepared([[1.0, 1, 1], [2, 3, 4]], weights=[4, 0, 0.25])
    assert done.block.values.tolist() == [[2, 0, 0.5], [4, 0, 2]]
    np.testing.assert_array_equal(done.preprocessing.restored(done.block.values)[1], [2, np.nan, 4])
    assert prepared(np.ones((1, 3, 2)), True, [1, 9]).block.values.tolist() == [[1, 3] * 3]


def test_statistics_ignore_sample_weights_and_dropped_rows_take_theirs_along():
    block = block_of([[0.0], [np.nan], [2], [4]], weights=[100, 5, 1, 2])
    done = prepared_block(block, missing="drop", scale="standard")
    assert done.preprocessing.offsets.tolist() == [2] and done.block.weights.tolist() == [100, 1, 2]
    assert (done.block.rows, done.kept.tolist()) == (range(3), [True, False, True, True])


def test_a_callers_array_is_left_alone_and_an_owned_one_is_changed_in_place(monkeypatch):
    monkeypatch.setattr(blocks, "BATCH_VALUES", 2**19)
    block = block_of(np.random.default_rng(0).random((50_000, 100), np.float32))
    block.values[5, 5] = np.nan
    keys = {"missing": "drop", "length": 90, "scale": "standard"}
    before = block.values.copy()
    copied = prepared_block(block, **keys)
    np.testing.assert_array_equal(block.values, before)
    tracemalloc.start()
    owned = prepared_block(replace(block, owns_values=True), **keys)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.shares_memory(owned.block.values, block.values) and peak < before.nbytes * 0.6
    np.testing.assert_array_equal(owned.block.values, copied.block.values)


def test_clean_data_without_settings_is_not_touched():
    block = block_of(np.eye(3))
    assert prepared_block(block).block is block


def test_the_fitted_preprocessing_pickles_and_repeats_itself():
    samples = ragged(2)
    done = prepared(samples, True, [2, 1], missing="mean", transform="log1p", scale="robust")
    again = pickle.loads(pickle.dumps(done.preprocessing)).apply(samples.reshape(len(samples), -1))
    np.testing.assert_array_equal(again, done.block.values)


def test_mixed_scales_ask_for_a_choice():
    samples, names = [[50_000.0, 3, 1], [61_000, 4, 1], [38_000, 2, 1]], ["income", "rooms", "active"]
    with pytest.raises(UserError, match=r"income has a .* 9393 and rooms .* preprocess.scale=standard"):
        prepared(samples, names=names)
    assert prepared(samples, names=names, scale="none").block.values.tolist() == samples
    assert prepared(samples, names=names, transform="log1p").block.sample_count == 3  # now alike in spread
    assert prepared(samples).block.values.tolist() == samples  # a time axis


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("count", "clip", "tail"), [(9, "10%", 0.1), (20_001, "1%", 0.01), (9000, 1e-4, 1e-4)]
)
def test_clipping_is_at_numpys_percentiles_and_comes_before_the_scaling(count, clip, tail, dtype):
    samples = np.random.default_rng(0).standard_cauchy((count, 3)).astype(dtype)
    done = prepared(samples, clip=clip, scale="minmax")
    floors, ceilings = np.quantile(samples.astype(float), [tail, 1 - tail], axis=0)
    assert done.preprocessing.floors.tolist() == floors.tolist()
    assert done.preprocessing.ceilings.tolist() == ceilings.tolist()
    expected = (samples.clip(floors, ceilings) - floors) / (ceilings - floors)
    np.testing.assert_allclose(done.block.values, expected, atol=1e-6)
    assert not done.preprocessing.is_lossless


class Extremes(Step):
    """Replaces a series of any channels by its least and its greatest value."""

    def apply(self, values):
        return np.column_stack([values.min(axis=1), values.max(axis=1)])

    def shape_after(self, length, channels):
        return 2, 1


def test_a_step_may_change_the_number_of_attributes():
    samples = np.random.default_rng(0).normal(size=(50, 7, 3))
    block = block_of(samples)
    passes = Passes(block, Preprocessing(channels=3), InputNames(place))
    scaling = Scale("standard").fit(SamplesAfter(passes, (Extremes(),)))
    found = after_steps(block, [Extremes(), scaling])
    expected = np.column_stack([samples.min(axis=(1, 2)), samples.max(axis=(1, 2))])
    assert (found.length, found.channels) == (2, 1)
    np.testing.assert_allclose(found.values, preprocessing.scale(expected), atol=1e-12)


@pytest.mark.parametrize("scale", ["zscore", "robust"])
def test_streamed_samples_have_the_bits_of_those_in_memory(scale, tmp_path):
    block = block_of(ragged(6, count=400))
    mapped = MappedRows.scratch(tmp_path, block.values.shape, block.dtype, 37)
    mapped[0 : block.count] = block.values
    streamed = replace(block, values=mapped, allowance=Allowance(copy_bytes=20_000, folder=tmp_path))
    keys = {"missing": "median", "max_missing": "8%", "transform": "asinh", "clip": "2%", "scale": scale}
    done = prepared_block(streamed, True, **keys)
    assert isinstance(done.block.values, MappedRows) and done.gap_counts.dropped_samples
    assert done.digest() == prepared_block(block, True, **keys).digest()
