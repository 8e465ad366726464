import numpy as np
import pytest
from preparations import prepared

from tsclust.errors import UserError
from tsclust.preprocess import GapCounts

NAN = np.nan
UNEQUAL = [[0, 0, 1, 1, 0], [0, 1, 0, NAN, NAN], [9, 8, NAN, NAN, NAN], [9, 9, 8, 8, NAN]]
CHANNELS = [[[1, 1], [2, 2], [3, 3]], [[1, 1], [2, 2], [3, NAN]]]


@pytest.mark.parametrize(
    ("samples", "keys", "message"),
    [
        (UNEQUAL, {}, "row 1, column 3 .* length 3, not 5.*metric=dtw.*preprocess.length.*mean.*drop"),
        (UNEQUAL, {"missing": "interpolate"}, "row 1, column 3 .* length 3, not 5"),
        (CHANNELS, {"warps": True}, "row 1, column 5 is NaN, a gap at the end of one channel"),
        (CHANNELS, {"warps": True, "missing": "interpolate"}, "row 1, column 5"),
        (
            [[1, 2, 3], [1, NAN, 3]],
            {"warps": True},
            "row 1, column 1 is NaN, a gap. .*interpolate.*mean.*drop",
        ),
        ([[1, 2], [NAN, 2]], {"missing": "interpolate", "length": 4}, "column 0 .*hold.*mean.*drop"),
        ([[1, 2], [NAN, NAN]], {"missing": "mean"}, "row 1 has no value at all.*drop"),
        ([[1, 2], [NAN, NAN]], {"missing": "interpolate", "warps": True}, "row 1 has no value at all"),
        ([[1, NAN, 2], [3, NAN, 4]], {"missing": "mean"}, "time step 1 has no value in any sample"),
        ([[1, NAN], [NAN, 4]], {"missing": "drop"}, "leaves none"),
        ([[1, 2], [NAN, -np.inf]], {"missing": "drop"}, "row 1, column 1 is -inf"),
        ([[1, np.inf], [NAN, 2]], {"missing": "mean", "scale": "robust"}, "row 0, column 1 is inf"),
        ([[1, 2], [1e300, 2]], {"missing": "mean"}, "row 1, column 0 is 1e.300"),
        ([[1, 2], [-0.5, -1]], {"transform": "log1p"}, "row 1, column 1 is -1, but .* above -1"),
        (
            np.float32([[0], [0], [0], [1e-30], [1e30]]),
            {"scale": "robust"},
            "After preprocessing, a value of .* is inf",
        ),
    ],
)
@pytest.mark.filterwarnings("error")
def test_what_cannot_be_mended_is_named(samples, keys, message):
    with pytest.raises(UserError, match=message):
        prepared(samples, **keys)


def test_shorter_series_pass_under_warping():
    done = prepared(UNEQUAL, warps=True)
    np.testing.assert_array_equal(done.block.values, UNEQUAL)
    assert done.gap_counts == GapCounts(shorter_series=3)


@pytest.mark.parametrize(
    ("missing", "values", "tally"),
    [
        ("interpolate", [[0, 1, 2, 3, NAN], [4, 4, 5, 5, 5]], GapCounts(2, 1, 0, 1)),
        ("mean", [[0, 4, 5, 3, NAN], [4, 4, 5, 5, 5]], GapCounts(2, 1, 0, 1)),
        ("drop", [[4, 4, 5, 5, 5]], GapCounts(0, 0, 1, 0)),
    ],
)
def test_gaps_are_counted_and_nothing_is_invented_past_the_end(missing, values, tally):
    done = prepared([[0, NAN, NAN, 3, NAN], [4, 4, 5, 5, 5]], warps=True, missing=missing)
    np.testing.assert_array_equal(done.block.values, values)
    assert done.gap_counts == tally


def test_without_warping_an_early_end_is_a_gap_and_an_empty_sample_can_be_dropped():
    assert prepared([[1, 2], [3, NAN]], missing="mean").block.values.tolist() == [[1, 2], [3, 2]]
    assert prepared([[1, 2], [3, NAN], [NAN, NAN]], missing="drop").kept.tolist() == [True, False, False]
