"""Periods are checked against plain reshaping, and against pandas where the clocks change."""

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tsclust.io.input import periods

from advice import follow_advice, section
from inputs import NAN, opened
from jobs import write_samples


def dated_array(path, times, count=2):
    values = np.random.default_rng(0).uniform(1, 2, (count, len(times)))
    xr.Dataset({"load": (("meter", "time"), values)}, {"time": times}).to_netcdf(path)
    return values


@pytest.mark.parametrize("seed", range(6))
def test_any_hyperslab_of_the_periods_is_that_of_the_reshaped_series(tmp_path, monkeypatch, seed):
    random = np.random.default_rng(seed)
    count, length, channels, period = random.integers((1, 12, 1, 2), (7, 40, 4, 8)).tolist()
    monkeypatch.setattr(periods, "PIECE_VALUES", [1, 30, 300][seed % 3])
    series = random.normal(size=(count, length, channels))
    series[random.random(series.shape) < 0.1] = NAN
    series[0, period : 2 * period] = 0
    path = write_samples(tmp_path / "a.h5", series, mass=np.arange(count) + 1.0)
    source = opened(path, period=period, weight="mass", gap_values=[-99] if seed % 2 else None).source
    expected = np.pad(series, ((0, 0), (0, -length % period), (0, 0)), constant_values=NAN)
    expected = expected.reshape(-1, period * channels)
    expected[1] = NAN
    assert source.sample_count == len(expected)
    for _ in range(20):
        (start, stop), (first, end) = (sorted(random.integers(0, n + 1, 2)) for n in (len(expected), period))
        found = source.read(range(start, stop), range(first, end))
        np.testing.assert_array_equal(found, expected[start:stop, first * channels : end * channels])
        rows = np.flatnonzero(random.random(len(expected)) < 0.3)
        np.testing.assert_array_equal(source.take(rows), expected[rows])
        owners = np.arange(start, stop) // source.period_count
        assert source.weights(range(start, stop)).tolist() == (owners + 1).tolist()
    assert source.count_blank(np.arange(len(expected))).all_zero == 1
    assert source.ids(range(1, 2)).tolist() == [f"0 / {period}".encode()]
    narrowed = source.narrowed([1, 0], [channels - 1]).read(range(len(expected)), range(2))
    np.testing.assert_array_equal(narrowed, expected[:, [2 * channels - 1, channels - 1]])


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Asia/Kolkata"])
def test_an_arrays_days_are_those_of_the_local_clock(tmp_path, zone):
    times = pd.date_range("2023-03-20 05:00", "2023-11-02", freq="h")
    values = dated_array(tmp_path / "a.nc", times)
    local = times.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    readings = pd.Series(values[1], local)
    expected = readings.groupby([local.strftime("%Y-%m-%d"), local.strftime("%H:%M")]).mean().unstack()
    days = opened(tmp_path / "a.nc", period="1d", timezone=zone)
    assert days.source.attribute_names == list(expected.columns)
    assert days.ids[len(expected) :] == [f"1 / {date}" for date in expected.index]
    np.testing.assert_allclose(days.values[len(expected) :], expected, rtol=1e-15)
    rows = np.arange(days.source.sample_count)
    np.testing.assert_array_equal(days.source.take(rows), days.values)

    whole = opened(tmp_path / "a.nc", timezone=zone)
    even = readings.groupby(level=0).mean().asfreq("h")
    assert whole.source.attribute_names == list(even.index.strftime("%Y-%m-%d %H:%M"))
    np.testing.assert_allclose(whole.values[1], even, rtol=1e-15)


@pytest.mark.parametrize("layout", ["long", "wide", "columns"])
def test_weeks_start_on_monday_in_every_layout(tmp_path, layout):
    dates = pd.date_range("2024-01-04", "2024-01-16").strftime("%Y-%m-%d").rename("date")
    table = pd.DataFrame({"a": np.arange(13) + 0.5, "b": 20.5 - np.arange(13)}, dates).rename_axis(
        columns="id"
    )
    {"long": table.stack().rename("sales"), "wide": table.T, "columns": table}[layout].to_csv(
        tmp_path / "a.csv"
    )
    weeks = opened(tmp_path / "a.csv", period="1w")
    assert weeks.source.attribute_names == ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
    assert weeks.ids[:4] == ["a / 2024-01-01", "a / 2024-01-08", "a / 2024-01-15", "b / 2024-01-01"]
    np.testing.assert_array_equal(weeks.values[:3].ravel(), [*[NAN] * 3, *table["a"], *[NAN] * 5])
    chosen = opened(tmp_path / "a.csv", period="1w", attributes=["Mon..Fri", "2024-01-08..2024-01-14"])
    chosen.holds({"a / 2024-01-08": table["a"][4:9], "b / 2024-01-08": table["b"][4:9]})


@pytest.mark.parametrize("zone", ["Europe/London", "America/Chicago"])
def test_times_with_offsets_keep_their_local_days(tmp_path, zone):
    def attempt(given):
        return opened(tmp_path / "a.csv", period="1d", **section(given, "input"))

    def write(first, last):
        times = pd.date_range(first, last, freq="h", tz=zone, inclusive="left")
        table = pd.DataFrame({"time": [time.isoformat() for time in times], "load": times.hour + 0.5})
        table.to_csv(tmp_path / "a.csv", index=False)

    write("2023-03-10", "2023-03-30")
    assert (np.nanmean(attempt({}).values, axis=0) == np.arange(24) + 0.5).all()
    write("2023-10-20", "2023-11-09")
    for days in follow_advice(attempt, match=f"input.timezone={zone}"):
        np.testing.assert_array_equal(days.values, np.tile(np.arange(24) + 0.5, (20, 1)))


def test_times_of_day_choose_within_each_period(tmp_path):
    values = dated_array(tmp_path / "a.nc", pd.date_range("2024-01-01", periods=48, freq="h"))
    days = opened(tmp_path / "a.nc", period="1d", attributes="08:00..11:00", exclude="10:00")
    np.testing.assert_array_equal(days.values, values.reshape(4, 24)[:, [8, 9, 11]])


@pytest.mark.parametrize("key, value", [("period", "90min"), ("period", "1h"), ("period", 500)])
def test_a_period_that_does_not_suit_the_steps_gets_one_that_does(tmp_path, key, value):
    dated_array(tmp_path / "a.nc", pd.date_range("2024-01-01", periods=96, freq="h"))
    (days,) = follow_advice(
        lambda given: opened(tmp_path / "a.nc", **section(given, "input")), {f"input.{key}": value}
    )
    assert days.values.shape == (8, 24)


@pytest.mark.parametrize("given", [{"input.period": "1d"}, {"input.timezone": "Europe/Berlin"}])
def test_days_and_zones_need_dates(tmp_path, given):
    path = write_samples(tmp_path / "a.h5", np.ones((2, 48)))
    follow_advice(lambda given: opened(path, **section(given, "input")), given, match="dates")


def test_convert_stores_each_period_with_its_zeros(command):
    times = pd.date_range("2024-01-01", periods=72, freq="h")
    values = np.r_[np.arange(48) + 0.5, np.zeros(24)]
    pd.DataFrame({"time": times, "load": values}).to_csv("a.csv", index=False)
    assert command("convert", "days.h5", "input.path=a.csv", "input.period=1d")[0] == 0
    with h5py.File("days.h5") as file:
        np.testing.assert_array_equal(file["samples"], values.reshape(3, 24))
        assert (file["ids"][2], file["attributes"][7]) == (b"load / 2024-01-03", b"07:00")
    status, output, _ = command("inspect", "input.path=a.csv", "input.period=1d")
    assert status == 0 and "3 samples x 24 time steps" in output and "only zeros: 1 of 3" in output
