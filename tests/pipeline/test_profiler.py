"""The means and standard deviations that a result stores, against those of the whole table."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tsclust.io.output.result import read_fit
from tsclust.pipeline import profiler

from jobs import MPIRUN, read_result, tsclust

RUN = "input.path=homes.parquet", "input.weight=weight", "cluster.restarts=1", "preprocess.scale=standard"


def write_homes(path="homes.parquet", fault=None, factor=1.0):
    """Return 900 homes with gaps, a rare flag and values that differ in their ninth digit; and weights."""
    random = np.random.default_rng(1)
    columns = {
        "income": random.lognormal(4 + np.arange(900) % 3, 0.3) * factor,
        "flag": (np.arange(900) % 400 == 7) * 1.0,
        "level": 1e6 + random.normal(0, 0.01, 900),
        "rooms": np.where(random.random(900) < 0.1, np.nan, random.integers(1, 7, 900)),
    }
    if fault:
        columns["income"][5] = fault
    weights = random.integers(0, 5, 900) / 3
    pl.DataFrame({"id": [f"c{row}" for row in range(900)], **columns, "weight": weights}).write_parquet(path)
    return np.column_stack(list(columns.values())), weights


def stored(path="results/result.h5"):
    return read_fit(Path(path), "The result").description.profiles


def check(profile, table, weights, labels):
    def moments(rows):
        values = np.ma.masked_invalid(table[rows])
        means = np.ma.average(values, 0, weights[rows])
        return means, np.ma.average((values - means) ** 2, 0, weights[rows]) ** 0.5

    means, deviations = zip(*(moments(labels == each) for each in range(len(profile.means))), strict=True)
    np.testing.assert_allclose(profile.means, means, rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(profile.deviations, deviations, rtol=1e-8, atol=1e-9)
    np.testing.assert_allclose(
        [profile.overall_means, profile.overall_deviations], moments(labels >= 0), 1e-8
    )


@pytest.mark.parametrize(
    ("fault", "settings"),
    [
        (None, ["preprocess.missing=drop", "preprocess.transform={income: log1p}", "preprocess.clip=5%"]),
        (1e15, ["preprocess.missing=mean", "preprocess.attribute_weights={level: 0}"]),
    ],
)
def test_profiles_are_those_of_the_whole_table(command, monkeypatch, fault, settings):
    monkeypatch.setattr(profiler, "READ_VALUES", 1000)
    monkeypatch.setattr(profiler, "CACHED_VALUES", 300)
    monkeypatch.setattr(profiler, "MOST_CLUSTERS", 3)
    table, weights = write_homes(fault=fault)
    status, _, error = command(*RUN, "cluster.k=4", *settings)
    assert status == 0, error
    result, profiles = read_result("results"), stored()[4]
    check(profiles["all"], table, weights, result["labels"])
    if fault:
        assert result["outliers"][5]
        check(profiles["inliers"], table, weights, np.where(result["outliers"], -1, result["labels"]))


def test_a_prediction_keeps_the_fits_means_beside_its_own(command):
    write_homes()
    table, weights = write_homes("later.parquet", factor=1.15)
    assert command(*RUN, "cluster.k=2..4", "preprocess.missing=mean")[0] == 0
    assert command("predict", "results/model.h5", "input.path=later.parquet", "input.weight=weight")[0] == 0
    ((k, profiles),) = stored("predictions/result.h5").items()
    check(profiles["all"], table, weights, read_result("predictions")["labels"])
    np.testing.assert_array_equal(profiles["fit_all"].means, stored()[k]["all"].means)
    assert sorted(stored()) == [2, 3, 4] and stored("results/model.h5")[k]["all"].deviations is None


@pytest.mark.skipif(not MPIRUN, reason="there is no mpirun")
def test_profiles_have_the_same_bits_on_any_ranks(command):
    write_homes(fault=1e15)
    words = *RUN, "cluster.k=[2,3]", "preprocess.missing=drop"
    assert command(*words)[0] == 0
    job = tsclust(*words, "output.dir=split", "parallel.attribute_split=2", ranks=4)
    assert job.returncode == 0, job.stderr
    for k, profiles in stored().items():
        for name, profile in profiles.items():
            np.testing.assert_equal(vars(stored("split/result.h5")[k][name]), vars(profile))
