"""Jobs on periods and on maps: their defaults, `mixes.csv`, `labels.nc`, and what a result keeps."""

import json
import re
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tsclust
from tsclust.io.output import map_file, row_files

from jobs import read_result, write_samples

HOURS = np.arange(24)


def planted_days(count, days, seed=0):
    """Return (count, days x 24) readings with two shapes of a day, and each day's shape."""
    random = np.random.default_rng(seed)
    kinds = random.integers(2, size=(count, days))
    shapes = np.array([2 + np.sin(HOURS / 4), 2 + np.cos(HOURS / 2)])
    return (shapes[kinds] + random.normal(0, 0.05, (count, days, 24))).reshape(count, -1), kinds


def run(command, *words):
    status, output, error = command(*words)
    assert (status, error) == (0, "")
    return output


def test_mixes_are_the_shares_of_the_clustered_periods(command, monkeypatch):
    monkeypatch.setattr(row_files, "PIECE_ROWS", 25)
    series, _ = planted_days(6, 10)
    series[1] = 0
    series[2, :60] = series[3, 30] = np.nan
    write_samples("a.h5", series, ids=[b"a", b"dead", b"=c", b"d,e", b"f", b"007"])
    words = "input.path=a.h5", "input.period=24", "cluster.k=2", "output.confidence=true"
    output = run(command, "run", *words)
    assert "2 without a reading, 10 of only zeros, 1 with too many gaps" in output and "(dead)" in output
    labels = pd.read_csv("results/labels.csv", dtype={"series": str})
    assert list(labels) == ["id", "cluster", "distance", "outlier", "series", "period", "second", "margin"]
    assert labels["period"].tolist() == list(range(0, 240, 24)) * 6
    used = labels[labels["cluster"] >= 0]
    expected = pd.crosstab(used["series"], used["cluster"], normalize="index")
    mixes = pd.read_csv("results/mixes.csv", dtype={"id": str}, index_col="id")
    assert list(mixes.index) == ["a", "'=c", "d,e", "f", "007"]
    np.testing.assert_allclose(mixes, expected.loc[mixes.index])

    run(command, "predict", "results/model.h5", "input.path=a.h5")
    assert Path("predictions/mixes.csv").read_bytes() == Path("results/mixes.csv").read_bytes()
    run(command, "run", *words, "input.zero_periods=keep", "output.dir=kept")
    assert (read_result("kept")["labels"][10:20] >= 0).all()
    status, _, error = command("run", *words, "preprocess.missing=error", "output.dir=strict")
    assert status == 2 and "period 24" in error


@pytest.mark.parametrize("setting", ["cluster.metric=dtw", "preprocess.length=12"])
def test_a_partial_period_is_no_shorter_series(command, setting):
    np.save("a.npy", planted_days(1, 10)[0][0, :-15])
    run(command, "run", "input.path=a.npy", "input.period=24", "cluster.k=2", setting)
    assert (read_result("results")["labels"] >= 0).tolist() == [True] * 9 + [False]


def test_a_rare_cluster_does_not_make_the_mixes_need_a_scale(command):
    shares = np.random.default_rng(0).uniform(0, 0.99, 200)
    rare = np.r_[0.003, np.zeros(199)]
    table = pd.DataFrame({"share_0": shares, "share_1": 1 - shares - rare, "share_2": rare, "share_3": 0.0})
    table.to_csv("mixes.csv", index_label="id")
    run(command, "run", "input.path=mixes.csv", "cluster.k=2")
    assert read_result("results")["centroids"].shape == (2, 4)


def test_streamed_periods_give_the_same_bits(command, monkeypatch):
    write_samples("a.h5", planted_days(4, 30)[0])
    words = "run", "input.path=a.h5", "input.period=24", "cluster.k=2"
    run(command, *words)
    monkeypatch.setattr("tsclust.parallel.memory.MemoryEstimate.fit_in", lambda *_: False)
    run(command, *words, "output.dir=streamed")
    assert Path("streamed/labels.csv").read_bytes() == Path("results/labels.csv").read_bytes()


def test_a_single_long_series_is_led_to_its_days(command):
    series, kinds = planted_days(1, 20)
    times = pd.date_range("2024-02-20", periods=480, freq="h")
    frame = pd.DataFrame({"time": times, "load": series[0]})
    frame.to_csv("a.csv", index=False)
    status, _, error = command("run", "input.path=a.csv", "cluster.k=2")
    assert status == 2
    run(command, "run", "input.path=a.csv", "cluster.k=2", re.search(r"input\.period=\w+", error)[0])
    labels = read_result("results")["labels"]
    assert len(set(zip(labels, kinds[0], strict=True))) == 2
    with h5py.File("results/result.h5") as file:
        assert file["periods/names"][9] == b"2024-02-29"
        assert file["periods/starts"][0] == times[0].timestamp() * 1000

    frame.loc[[5, *range(24, 48)], "load"] = np.nan
    found = tsclust.KMeans(2).fit(tsclust.read(frame, period="1d")).to_frame()
    assert found.loc["load / 2024-02-21", ["cluster", "series", "period"]].tolist() == [
        -1,
        "load",
        "2024-02-21",
    ]
    assert (found["cluster"] >= 0).sum() == 19


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_projected_grid_keeps_its_coordinates(command, monkeypatch, kind):
    monkeypatch.setattr(map_file, "PIECE_ROWS", 5)
    is_north = np.arange(4)[:, None].repeat(3, axis=1) < 2
    is_chosen = np.arange(12).reshape(4, 3) != 7
    with netCDF4.Dataset("a.nc", "w", format=kind) as file:
        for name, size in {"time": 5, "y": 4, "x": 3}.items():
            file.createDimension(name, size)
        file.createVariable("y", "i2", "y").setncatts({"scale_factor": 0.5, "units": "km", "bounds": "edges"})
        file["y"][:] = [1.5, 1, 0.5, 0]
        file.createVariable("lat", "f4", ("y", "x"), fill_value=-999)[:] = np.arange(12).reshape(4, 3)
        file.createVariable("crs", "S1").grid_mapping_name = "lambert_conformal_conic"
        file.createVariable("chosen", "i1", ("y", "x"))[:] = is_chosen
        rain = file.createVariable("rain", "f4", ("time", "y", "x"), fill_value=-1)
        rain.setncatts({"coordinates": "lat time absent", "grid_mapping": "crs"})
        rain[:] = 10 * is_north + np.random.default_rng(0).random((5, 4, 3))
        rain[:, 0, 0] = np.ma.masked
    words = "input.path=a.nc", "input.values=rain", "input.axes=[time,sample,sample]", "input.rows=chosen"
    run(command, "run", *words, "cluster.k=2")
    found, result = xr.load_dataset("results/labels.nc", decode_coords="all"), read_result("results")
    assert found["cluster"].dims == ("y", "x") and found["y"].values.tolist() == [1.5, 1, 0.5, 0]
    assert found["y"].units == "km" and found["cluster"]["lat"][3, 2] == 11
    assert found["cluster"]["crs"].grid_mapping_name == "lambert_conformal_conic"
    np.testing.assert_array_equal(found["cluster"].fillna(-1).values[is_chosen], result["labels"])
    np.testing.assert_array_equal(found["distance"].values[is_chosen], result["distances"])
    assert np.flatnonzero(found["cluster"].isnull()).tolist() == [0, 7]
    with h5py.File("results/result.h5") as file:
        assert file["map"].attrs["shape"].tolist() == [4, 3] and file["map/coordinates/y"][0] == 1.5
        assert file["map/positions"][...].tolist() == np.flatnonzero(is_chosen).tolist()


def test_the_periods_of_a_grid_are_a_last_dimension(command):
    series, kinds = planted_days(6, 4)
    times = pd.date_range("2024-01-01", periods=96, freq="h")
    coordinates = {"time": times, "lat": [1, 2], "lon": [3, 4, 5]}
    xr.DataArray(series.T.reshape(96, 2, 3), coordinates, name="wind").to_netcdf("a.nc")
    run(command, "run", "input.path=a.nc", "input.period=1d", "cluster.k=2")
    found = xr.load_dataset("results/labels.nc")["cluster"]
    assert found.dims == ("lat", "lon", "period") and (found["period"] == times[::24]).all()
    assert len(set(zip(found.values.ravel(), kinds.ravel(), strict=True))) == 2
    assert json.loads(Path("results/summary.json").read_text())["periods"]["series"] == 6

    np.save("plain.npy", series.reshape(2, 3, 96))
    run(
        command,
        "run",
        "input.path=plain.npy",
        "input.axes=[sample,sample,time]",
        "cluster.k=2",
        "output.overwrite=true",
    )
    assert xr.load_dataset("results/labels.nc")["cluster"].shape == (2, 3)
    assert not Path("results/mixes.csv").exists()


def test_a_rerun_keeps_the_users_own_files_of_these_names(command):
    write_samples("a.h5", planted_days(6, 1)[0])
    words = "run", "input.path=a.h5", "cluster.k=2", "output.report=false"
    run(command, *words)
    own_files = Path("results/mixes.csv"), Path("results/labels.nc")
    for path in own_files:
        path.write_text("mine")
    run(command, *words)
    run(command, *words, "cluster.seed=1", "output.overwrite=true")
    assert [path.read_text() for path in own_files] == ["mine", "mine"]


def test_another_runs_mixes_stay_where_the_last_run_wrote_none(command):
    write_samples("a.h5", planted_days(9, 4)[0])
    run(command, "input.path=a.h5", "cluster.k=2", "input.period=24", "output.dir=days")
    run(command, "input.path=a.h5", "cluster.k=2")
    mixes = Path("days/mixes.csv").rename("results/mixes.csv")
    run(command, f"input.path={mixes}", "cluster.k=2", "output.overwrite=true")
    assert len(pd.read_csv(mixes)) == 9
