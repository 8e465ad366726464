"""Steps that are unevenly spaced: the observed times, and interpolation over real time."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import tsclust
from tsclust.preprocess.uneven import InterpolateInTime, ResampleInTime, uneven_times


@pytest.mark.parametrize("channels", [1, 2])
def test_interpolation_and_resampling_agree_with_numpy(channels):
    random = np.random.default_rng(0)
    times = uneven_times(np.array([2.0, 3, 5, 9, 30, 92, 93]))
    values = np.where(random.random((40, 7, channels)) < 0.4, np.nan, random.normal(size=(40, 7, channels)))
    lengths = random.integers(1, 8, 40)
    for series, length in zip(values, lengths, strict=True):
        series[length - 1], series[length:] = random.normal(), np.nan
    filled = InterpolateInTime(channels, True, times).apply(values.reshape(40, -1))
    resampled = ResampleInTime(channels, 5, times).apply(filled).reshape(40, 5, channels)
    for (row, channel), _ in np.ndenumerate(values[:, 0]):
        series, own = values[row, :, channel], times[: lengths[row]]
        known = times[~np.isnan(series)], series[~np.isnan(series)]
        assert np.allclose(filled[row, channel::channels][: len(own)], np.interp(own, *known))
        assert np.isnan(filled[row, len(own) * channels :]).all()
        assert np.allclose(resampled[row, :, channel], np.interp(np.linspace(0, own[-1], 5), *known))


def test_months_count_as_even():
    assert uneven_times(np.arange("2023-01", "2024-01", dtype="M8[M]").astype("M8[us]")) is None


def test_a_missed_visit_is_interpolated_by_its_day_in_fit_and_predict():
    visits = pl.DataFrame({"patient": ["a"], "Day 0": 0.0, "Day 1": np.nan, "Day 10": 20.0})
    model = tsclust.KMeans(1, missing="interpolate").fit(tsclust.read(visits))
    assert model.cluster_centers_.tolist() == [[0, 2, 20]]
    later = pl.DataFrame({"patient": ["b"], "Day 20": 0.0, "Day 25": np.nan, "Day 30": 20.0})
    assert model.transform(tsclust.read(later)).item() == 8


def test_skipped_weekdays_are_asked_about_and_both_answers_work():
    dates = pl.date_range(date(2024, 1, 1), date(2024, 1, 26), eager=True)
    price = pl.Series(np.where(dates.dt.weekday() < 6, np.arange(26.0), np.nan), nan_to_null=True)
    prices = pl.DataFrame({"date": dates, "north": price, "south": 50 - price})
    for table in (prices, prices.drop_nulls()):
        with pytest.raises(tsclust.UserError, match="Saturday, Sunday") as caught:
            tsclust.read(table)
        assert caught.value.remedies == [{"input.step": "observed"}, {"input.step": "1d"}]
        observed = tsclust.read(table, step="observed")
        assert observed.attribute_names == list(map(str, prices.drop_nulls()["date"]))
        assert observed.values[0].tolist() == price.drop_nulls().to_list()
    assert np.isnan(tsclust.read(prices, step="1d").values).sum() == 12


def test_observed_times_can_count_from_each_first_reading():
    days = [date(2024, 1, 1), date(2024, 1, 8), date(2024, 2, 1), date(2024, 2, 2), date(2024, 2, 8)]
    table = pl.DataFrame({"patient": list("aabbb"), "date": days, "count": [1.0, 2, 3, 4, 5]})
    samples = tsclust.read(table, step="observed", align="first")
    assert samples.attribute_names == ["0d", "1d", "7d"] and samples.times.tolist() == [0, 1, 7]
    assert np.array_equal(samples.values, [[1, np.nan, 2], [3, 4, 5]], equal_nan=True)
