"""Follows the tutorials as they are written, on the practice data that they make."""

import json
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import xarray as xr
from sklearn.metrics import adjusted_rand_score

import tsclust

from jobs import PROJECT


def follow(command, name):
    """Make the practice data, and take each step. Return the variables of the Python code."""
    text = (PROJECT / f"docs/tutorial-{name}.md").read_text(encoding="utf-8")
    *steps, (_, script) = re.findall(r"```(python|yaml|sh)\n(.*?)```", text, re.S)
    variables = {}
    exec(script, variables)
    for language, code in steps:
        if language == "python":
            exec(code, variables)
        elif language == "yaml":
            Path(re.search(r"Save this as `(.*?)`", text)[1]).write_text(code)
        else:
            for line in code.replace("\\\n", " ").splitlines():
                status, _, error = command(*shlex.split(line)[1:])
                assert (status, error) == (0, ""), line
    return variables


def in_two_tries(command, line):
    """Run a command that stops, and run it again with the first setting that its message offers."""
    status, _, error = command(*shlex.split(line))
    assert status == 2
    pasted = re.search(r"\w+\.\w+=[\w/]+", error)[0]
    status, output, error = command(*shlex.split(line), pasted)
    assert (status, error) == (0, "")
    return output


def labels(folder):
    return dict(
        pl.read_csv(f"{folder}/labels.csv", schema_overrides={"id": pl.String})["id", "cluster"].rows()
    )


def test_patients_are_grouped_by_their_kind_of_curve(command):
    follow(command, "patients")
    found = labels("groups") | labels("new-groups")
    assert sorted(found) == [f"{number:03}" for number in range(54)]
    assert (
        len({(int(patient) % 3, cluster) for patient, cluster in found.items()})
        == len(set(found.values()))
        == 3
    )
    assert json.loads(Path("groups/summary.json").read_text())["preprocess"]["filled_values"] > 100


def test_customers_keep_their_segments_next_month_and_after_a_refit(command):
    follow(command, "customers")
    january = labels("january")
    assert len({(int(customer) % 100, segment) for customer, segment in january.items()}) == 100
    assert len(set(january.values())) == 100 and "0000000007" in january
    assert january == labels("february") == labels("refit")


def test_meters_give_typical_days_households_and_representative_days(command):
    planted = follow(command, "meters")["planted"]
    for folder, least in (("days", 5700), ("january", 380)):
        days = {name: cluster for name, cluster in labels(folder).items() if cluster >= 0}
        assert len(days) > least
        assert adjusted_rand_score([planted[name] for name in days], list(days.values())) > 0.99
    days = labels("days")
    assert days.keys() == {name for name in planted if "/ 2023" in name}
    assert min(days["0000 / 2023-03-26"], days["0000 / 2023-10-29"]) >= 0
    readings = pl.read_csv("meters.csv", schema_overrides={"meter": pl.String})
    by_day = readings.group_by(id=pl.col("meter") + " / " + pl.col("time").str.head(10))
    usable = by_day.agg(pl.col("time").n_unique(), pl.col("kwh").abs().max()).filter(
        pl.col("time") >= 44, pl.col("kwh") > 0
    )
    assert set(usable["id"]) == {name for name, cluster in days.items() if cluster >= 0}
    assert days["0003 / 2023-04-12"] == days["0004 / 2023-08-20"] == days["0005 / 2023-06-01"] == -1

    for folder, dead in (("households", {5}), ("january-households", {4, 5})):
        groups = labels(folder)
        assert list(groups) == [f"{number:04}" for number in range(18) if number not in dead]
        assert adjusted_rand_score([int(meter) % 3 for meter in groups], list(groups.values())) == 1

    assert not tsclust.read("days/mixes.csv").is_time_axis

    chosen = pl.read_csv("days/representatives.csv")
    assert sorted(planted[name] for name in chosen["id"]) == [0, 1, 2, 3]
    assert chosen["size"].sum() == sum(cluster >= 0 for cluster in days.values())
    meter, date = chosen["id"][0].split(" / ")
    assert chosen["12:00"][0] == readings.filter(meter=meter, time=f"{date} 12:00")["kwh"].item()

    output = in_two_tries(
        command, "run input.path=meters.csv input.period=1d preprocess.scale=zscore cluster.k=4"
    )
    assert labels("results") == days
    assert "of only zeros" in output and "1 series (0005)" in output


def test_a_grid_gives_a_map_of_its_climates(command):
    plt.switch_backend("agg")
    planted = follow(command, "maps")["planted"]
    plt.close("all")
    in_two_tries(command, "run input.path=temperature.nc cluster.k=3")
    for folder, path in (
        ("regions", "temperature.nc"),
        ("results", "temperature.nc"),
        ("finer-regions", "finer.nc"),
    ):
        found, grid = xr.load_dataset(f"{folder}/labels.nc"), xr.load_dataset(path)
        assert found["lat"].identical(grid["lat"]) and found["lon"].identical(grid["lon"])
        is_land = ~np.isnan(planted[path])
        assert np.array_equal(found["cluster"].notnull(), is_land)
        assert np.array_equal(found["distance"].notnull(), is_land)
        assert adjusted_rand_score(planted[path][is_land], found["cluster"].values[is_land]) == 1
