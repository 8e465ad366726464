import numpy as np
import pytest
from preparations import prepared

from tsclust.errors import UserError
from tsclust.preprocess import GapCounts

NAN = np.nan


def test_a_gap_takes_the_mean_zscore_in_the_units_of_its_series():
    samples = np.array([[0, 2, 0, 2, 1], [0, 2000, 0, 2000, 1000], [7, 9, 7, 9, NAN], [5, 5, NAN, 5, 5]])
    fitted = prepared(samples, missing="mean", scale="zscore").preprocessing
    np.testing.assert_allclose(fitted.filled(samples)[2:], [[7, 9, 7, 9, 8], [5] * 5])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_medians_leave_out_gaps_and_the_steps_after_every_series(dtype):
    samples = np.random.default_rng(0).lognormal(size=(4000, 9)).astype(dtype)
    samples[::7, 3] = samples[:, 7:] = NAN
    fitted = prepared(samples, True, missing="median").preprocessing
    assert fitted.medians.tolist() == np.nanmedian(samples[:, :7].astype(float), axis=0).tolist()


def with_gaps_at_ends(before, after):
    samples = np.tile(np.arange(20.0), (2, 1))
    samples[1, :before] = samples[1, 20 - after :] = NAN
    return samples


@pytest.mark.parametrize(("edges", "before", "after"), [("auto", 2, 2), ("hold", 11, 3), ("hold", 0, 19)])
def test_a_gap_at_an_end_holds_the_nearest_value(edges, before, after):
    done = prepared(with_gaps_at_ends(before, after), missing="interpolate", edges=edges)
    assert done.block.values[1].tolist() == np.arange(20).clip(before, 19 - after).tolist()
    assert done.gap_counts == GapCounts(filled_values=before + after, filled_samples=1)


@pytest.mark.parametrize(
    ("edges", "before", "after", "message"),
    [
        ("auto", 3, 0, "column 0 is NaN, a gap at the start of more than 2 of the 20 steps"),
        ("auto", 2, 3, "column 17 .* length 17, not 20"),
        ("error", 1, 0, "column 0 is NaN, a gap at the start"),
    ],
)
def test_a_long_gap_at_an_end_names_the_choices(edges, before, after, message):
    with pytest.raises(UserError, match=f"{message}.*edges=hold"):
        prepared(with_gaps_at_ends(before, after), missing="interpolate", edges=edges)


def test_holding_fills_each_channel_but_not_a_shorter_series():
    sample = [[NAN, 1], [2, 2], [3, NAN], [NAN, NAN]]
    done = prepared([sample], True, missing="interpolate", edges="hold")
    np.testing.assert_array_equal(done.block.values, [[2, 1, 2, 2, 3, 2, NAN, NAN]])
    with pytest.raises(UserError, match="column 1 is NaN"):
        prepared([[[1, 1], [2, 2]], [[1, NAN], [2, NAN]]], missing="interpolate", edges="hold")


@pytest.mark.parametrize("limit", ["25%", 0.25])
def test_samples_with_too_many_gaps_are_dropped_and_fill_nothing(limit):
    samples = [[1, 2, 3, 4], [1, NAN, 3, 4], [NAN, 900, NAN, 4], [NAN] * 4]
    done = prepared(samples, missing="mean", max_missing=limit)
    assert done.kept.tolist() == [True, True, False, False]
    assert done.block.values.tolist() == [[1, 2, 3, 4]] * 2
    assert done.gap_counts == GapCounts(filled_values=1, filled_samples=1, dropped_samples=2)


def test_the_end_of_a_shorter_series_is_not_missing():
    done = prepared([[1, 2, NAN, NAN], [1, NAN, 3, 4]], True, max_missing="10%")
    assert done.kept.tolist() == [True, False]
