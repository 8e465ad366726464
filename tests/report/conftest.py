"""A few results that the tests of the report share, and a way to open their pages."""

import contextlib
import io
from string import ascii_lowercase

import netCDF4
import numpy as np
import polars as pl
import pytest

from tsclust.cli import main

from browsers import browser, visit  # noqa: F401

LONG_NAMES = [
    f"share of the household's yearly spending that goes on item {item}" for item in ascii_lowercase
]


def run(folder, *words):
    """Run a command in a folder."""
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
        assert main(list(words)) == 0


@pytest.fixture(scope="session")
def customers(tmp_path_factory):
    """A folder with 6,000 customers in 14 clusters, and a prediction for them with 15% higher incomes."""
    folder, random = tmp_path_factory.mktemp("customers"), np.random.default_rng(0)
    groups = random.integers(0, 14, 6000)
    shares = random.normal(0, 2, (14, 26))[groups] + random.normal(20, 1, (6000, 26))
    columns = {
        "id": [f"c{row:04}" for row in range(6000)],
        "<i>income</i>": random.lognormal(4 + groups / 8, 0.3),
        "level": 52.4 + groups / 1000 + random.normal(0, 0.001, 6000),
        "flag": (random.random(6000) < 0.002) * 1.0,
    }
    table = pl.DataFrame(columns | dict(zip(LONG_NAMES, shares.T, strict=True)))
    table.write_parquet(folder / "customers.parquet")
    table.with_columns(pl.col("<i>income</i>") * 1.15)[:5000].write_parquet(folder / "later.parquet")
    steps = "preprocess.scale=standard", "preprocess.transform={<i>income</i>: log1p}"
    steps += ("preprocess.attribute_weights={flag: 0}",)
    run(folder, "input.path=customers.parquet", "cluster.k=14", "cluster.restarts=1", *steps)
    run(folder, "predict", "results/model.h5", "input.path=later.parquet")
    return folder


@pytest.fixture(scope="session")
def sensors(tmp_path_factory):
    """A folder with a sweep of 60 series of five channels. Only the last differs, and series 7 is faulty."""
    folder, random = tmp_path_factory.mktemp("sensors"), np.random.default_rng(0)
    series = random.normal(0, 0.1, (60, 24, 5))
    series[:, :, 4] += 3 * np.sin(np.arange(24) / 4 + 2 * (np.arange(60) % 3)[:, None])
    series[7, 10, 4] = 5000
    np.save(folder / "sensors.npy", series)
    run(folder, "input.path=sensors.npy", "cluster.k=2..4", "cluster.restarts=2", "cluster.stability=5")
    return folder


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    """A folder with the days of a 4 x 5 grid. In the north, weekends differ. One point has no values."""
    folder, hours = tmp_path_factory.mktemp("grid"), np.arange(21 * 24)
    is_weekend = (hours // 24 + 2) % 7 >= 5  # The first day is a Wednesday.
    is_north = np.arange(4)[:, None].repeat(5, 1) >= 1
    phases = np.where(is_north, 2.0 * is_weekend[:, None, None], 4)
    load = (
        np.sin(hours[:, None, None] * np.pi / 12 + phases) + np.random.default_rng(0).random(phases.shape) / 9
    )
    load[:, 3, 0] = np.nan
    with netCDF4.Dataset(folder / "grid.nc", "w") as file:
        for name, values in {"time": hours, "lat": [40, 41, 42, 43], "lon": [5, 6, 7, 8, 9]}.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", (name,))[:] = values
        file["time"].units = "hours since 2026-03-04"
        file.createVariable("load", "f4", ("time", "lat", "lon"))[:] = load
    run(folder, "input.path=grid.nc", "input.period=1d", "cluster.k=3", "cluster.restarts=2")
    return folder


@pytest.fixture
def device(browser):  # noqa: F811
    """Opens a page with the options of a browser context. An error in its scripts fails the test."""
    contexts, errors = [], []

    def open_page(path, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.goto(path.as_uri())
        assert not errors
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
