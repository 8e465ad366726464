import h5py
import numpy as np
from preparations import prepared, ragged

from tsclust.io.output.preprocessing_group import read_preprocessing, write_preprocessing


def test_a_stored_preprocessing_repeats_itself(tmp_path):
    samples = ragged(3)
    done = prepared(samples, True, [2, 1], missing="median", transform="asinh", clip="5%", scale="zscore")
    with h5py.File(tmp_path / "result.h5", "w") as file:
        write_preprocessing(file, done.preprocessing)
        stored = read_preprocessing(file)
    np.testing.assert_array_equal(stored.apply(samples.reshape(len(samples), -1)), done.block.values)


def test_means_that_are_not_marked_as_zscores_fill_gaps_before_the_scaling(tmp_path):
    with h5py.File(tmp_path / "result.h5", "w") as file:
        file.attrs.update(channels=1, warps=False, missing="mean", transform="none", scale="zscore")
        file["means"] = [10.0, 20, 30]
        stored = read_preprocessing(file)
    filled = np.array([[1.0, 20, 3]])
    np.testing.assert_allclose(stored.apply(np.array([[1, np.nan, 3]])), (filled - 8) / filled.std())
