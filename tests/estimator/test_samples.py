import tracemalloc

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from tsclust import KMeans, UserError

from jobs import random_walks, write_samples

VALUES = np.round(10 * random_walks(50, 6, dtype=np.float64)[:, :, 0])
NAMES = ["age", "income", "rooms", "cars", "pets", "debt"]
FRAME = pd.DataFrame(VALUES, columns=NAMES)


def centroids(samples, **parameters):
    return KMeans(n_init=1, **parameters).fit(samples).cluster_centers_.tobytes()


def test_every_container_gives_the_same_fit(tmp_path):
    np.save(tmp_path / "values.npy", VALUES)
    unaligned = np.frombuffer(b"\0" + VALUES.tobytes(), offset=1).reshape(VALUES.shape)
    with h5py.File(write_samples(tmp_path / "values.h5", VALUES)) as file:
        for samples in (
            *(
                VALUES.astype(dtype)
                for dtype in (">f8", np.int64, np.int16, np.float16, np.longdouble, object)
            ),
            *(np.asfortranarray(VALUES), VALUES.repeat(2, axis=1)[:, ::2], unaligned, VALUES[:, :, None]),
            *(np.load(tmp_path / "values.npy", "r"), file["samples"]),
            *(VALUES.tolist(), list(VALUES), pd.Series(list(VALUES))),
            *(FRAME, FRAME.astype("Int64"), pl.DataFrame(VALUES, NAMES)),
        ):
            assert centroids(samples) == centroids(VALUES)


def test_masked_and_missing_entries_are_gaps():
    gappy = np.where(VALUES == 7, np.nan, VALUES)
    masked = np.ma.masked_equal(VALUES.astype(int), 7)
    assert masked.mask.any()
    for samples in (
        masked,
        list(masked),
        pd.DataFrame(gappy).astype("Int64"),
        pl.DataFrame(gappy).fill_nan(None),
    ):
        assert centroids(samples, missing="mean") == centroids(gappy, missing="mean")


def test_a_list_of_unequal_series_is_an_array_padded_with_nan():
    padded = random_walks(30, 16, channels=2, shortest=5)
    series = [each[~np.isnan(each[:, 0])] for each in padded]
    for parameters in ({"metric": "dtw"}, {"length": 8}):
        assert centroids(series, **parameters) == centroids(padded, **parameters)
        model = KMeans(**parameters).fit(series)
        assert [model.predict([each])[0] for each in series] == model.labels_.tolist()


@pytest.mark.parametrize("order", "CF")
def test_the_callers_values_are_never_changed(order):
    values = np.array(VALUES, order=order)
    KMeans(scale="standard").fit(values).transform(values)
    np.testing.assert_array_equal(values, VALUES)


@pytest.mark.parametrize(
    ("order", "scale", "copies"), [("C", None, 0), ("C", "zscore", 1), ("F", "zscore", 1)]
)
def test_no_needless_copy_is_made(order, scale, copies):
    values = np.asarray(np.random.default_rng(0).random((20_000, 500), np.float32), order=order)
    model = KMeans(max_iter=1, scale=scale, threads=1).fit(values)
    tracemalloc.start()
    model.fit(values).predict(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (copies + 0.4) * values.nbytes


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_columns_are_weighted_and_matched_by_name(kind):
    columns = dict(zip(NAMES, VALUES.T, strict=True))
    model = KMeans(n_init=1, attribute_weights={"income": 9}).fit(kind(columns))
    assert (model.feature_names_in_.tolist(), model.n_features_in_) == (NAMES, 6)
    assert model.cluster_centers_.tobytes() == centroids(VALUES, attribute_weights={1: 9})
    shuffled = kind({"customer": ["a"] * 50} | dict(reversed(columns.items())))
    np.testing.assert_array_equal(model.transform(shuffled), model.transform(VALUES))
    with pytest.raises(UserError, match="lacks the attributes debt"):
        model.predict(kind(dict(zip([*NAMES[:5], "loans"], VALUES.T, strict=True))))
    assert not hasattr(model.set_params(attribute_weights=None).fit(VALUES), "feature_names_in_")


def test_a_later_period_is_taken_step_by_step():
    january, february = (
        pd.DataFrame(VALUES, columns=[f"2024-0{month}-0{day + 1}" for day in range(6)]) for month in (1, 2)
    )
    model = KMeans().fit(january)
    np.testing.assert_array_equal(model.predict(february), model.labels_)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (FRAME.assign(customer="a"), "columns that hold no numbers: customer"),
        (FRAME.assign(day=pd.Timestamp(0)), "columns that hold no numbers: day"),
        (pl.DataFrame({"customer": ["a", "b"], "age": [1, 2]}), "columns that hold no numbers: customer"),
        (FRAME.assign(income=VALUES[:, 1] * 1e4), "Set scale='standard'"),
        (FRAME.assign(cars=np.inf), r"X\[0, 3\] \(cars\) is inf"),
        (VALUES[0], r"has shape \(6,\)"),
        (VALUES.astype(int).astype("M8[D]"), "holds datetime64"),
        (sparse.csr_array(VALUES), "Sparse data"),
        ([np.ones((4, 2)), np.ones((4, 3))], r"X\[1\] has shape \(4, 3\)"),
        ("samples.h5", "not str. tsclust.read takes a path"),
        ([], "has no samples"),
    ],
)
def test_bad_samples_are_named(samples, message):
    with pytest.raises(UserError, match=message):
        KMeans().fit(samples)
