"""Frames and labelled arrays whose rows are no samples."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import tsclust
from tsclust import KMeans, UserError, pairwise

from jobs import random_walks

SERIES = random_walks(12, 9, dtype=np.float64)[:, :, 0]
LABELS = KMeans(3).fit(SERIES).labels_.tolist()
DAYS = pd.date_range("2024-01-01", periods=9)


def long_frame(ids, times, id_name, time_name):
    return pd.DataFrame({id_name: np.repeat(ids, 9), time_name: np.tile(times, 12), "load": SERIES.ravel()})


@pytest.mark.parametrize(
    "given",
    [
        long_frame(range(12), range(9), "unit", "step"),
        long_frame(np.arange(12) + 5000, DAYS, "q", "when"),
        long_frame(list("abcdefghijkl"), range(2001, 2010), "country", "Year").sample(frac=1, random_state=0),
        long_frame(range(12), DAYS, "meter", "at").set_index("at"),
        long_frame(range(12), range(9), "meter", "hour").set_index("meter"),
        pl.DataFrame(long_frame(range(12), range(9), "unit", "step").to_dict("list")),
    ],
)
def test_a_long_frame_is_refused_with_the_call_that_reads_it(given):
    with pytest.raises(UserError) as caught:
        KMeans(3).fit(given)
    code = re.search(r"tsclust\.read\(.*\)", str(caught.value))[0]
    assert KMeans(3).fit(eval(code, {"X": given, "tsclust": tsclust})).labels_.tolist() == LABELS


@pytest.mark.parametrize(
    "given",
    [
        long_frame(range(12), range(9), "instances", "timepoints").set_index(["instances", "timepoints"]),
        long_frame(range(12), DAYS, "a", "b").set_index(["b", "a"]),
        long_frame(range(12), range(9), "a", "b").set_index(["a", "b"]).rename_axis([None, None]),
        xr.DataArray(SERIES.T, dims=("time", "station")),
        xr.DataArray(SERIES.T.reshape(9, 3, 4), dims=("time", "lat", "lon")),
        xr.DataArray(SERIES.reshape(3, 4, 9), dims=("y", "x", "valid"), coords={"valid": DAYS}),
    ],
)
def test_labels_of_time_give_the_right_samples(given):
    model = KMeans(3).fit(given)
    assert model.labels_.tolist() == model.predict(given).tolist() == LABELS


@pytest.mark.parametrize(
    "given",
    [
        pd.DataFrame(SERIES, index=pd.date_range("2024-01-01", periods=12)),
        pd.DataFrame(SERIES, index=pd.MultiIndex.from_product([list("abc"), list("wxyz")])),
        pd.DataFrame(SERIES, columns=[f"day{day}" for day in range(9)]),
        xr.DataArray(SERIES, dims=("station", "time")),
    ],
)
def test_rows_that_are_samples_are_taken(given):
    assert KMeans(3).fit(given).labels_.tolist() == LABELS


def test_a_year_among_the_attributes_is_no_time():
    random = np.random.default_rng(0)
    cars = pd.DataFrame({"doors": random.integers(2, 6, 200), "year": random.integers(1990, 2020, 200)})
    assert len(KMeans(3).fit(cars).labels_) == 200


@pytest.mark.parametrize("metric", ["dtw", "msm", "shape"])
@pytest.mark.parametrize("channels", [1, 3])
def test_time_on_the_channel_axis_is_refused(metric, channels):
    swapped = random_walks(12, 30, channels).transpose(0, 2, 1)
    for call in (KMeans(metric=metric).fit, lambda given: pairwise(given, metric=metric)):
        with pytest.raises(UserError, match=r"X\.transpose\(0, 2, 1\)"):
            call(swapped)


def test_channels_and_attributes_match_by_name():
    frames = [pd.DataFrame(each, columns=["p", "q"]) for each in random_walks(12, 9, 2)]
    swapped = [frame[["q", "p"]] for frame in frames]
    assert not pairwise([frames[0], swapped[0]], metric="dtw").any()
    assert not pairwise(frames, swapped, metric="dtw").diagonal().any()
    assert not pairwise(frames[0], swapped[0]).diagonal().any()
    model = KMeans(metric="dtw").fit(frames)
    np.testing.assert_array_equal(model.transform(swapped), model.transform(frames))
    with pytest.raises(UserError, match=r"X\[1\] lacks the channels q"):
        KMeans(1).fit([frames[0], frames[1].rename(columns={"q": "r"})])


def test_the_account_of_a_frame_names_no_temporary_file():
    samples = tsclust.read(pl.DataFrame({"shop": ["a", "b"], "wk1": [1.5, 2], "wk2": [4.5, 3]}))
    assert samples.notes[0] == "Read the DataFrame"
