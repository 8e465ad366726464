"""Reading into memory, and showing a fit."""

import csv
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tsclust

from jobs import random_walks, read_result

SERIES = random_walks(15, 8, dtype=np.float64)[:, :, 0].round(3)
IDS = [f"{number:03}" for number in range(15)]
DAYS = pd.date_range("2024-03-28", periods=8)
LONG = pd.DataFrame({"unit": np.repeat(IDS, 8), "day": np.tile(DAYS, 15), "load": SERIES.ravel()})


@pytest.mark.parametrize(
    "given",
    [
        LONG.sample(frac=1, random_state=0),
        LONG.astype({"unit": "category", "load": "Float64"}),
        LONG.assign(day=LONG["day"].dt.tz_localize("Europe/Berlin")),
        LONG.assign(day=LONG["day"].dt.to_period("D")),
        LONG.set_index(["unit", "day"]),
        LONG.pivot(index="day", columns="unit", values="load"),
        LONG.pivot(index="unit", columns="day", values="load"),
        xr.DataArray(SERIES.T, {"time": DAYS, "unit": IDS}),
        "long.csv",
    ],
)
def test_every_form_reads_as_the_same_samples(command, given):
    LONG.to_csv("long.csv", index=False)
    samples = tsclust.read(given)
    np.testing.assert_array_equal(samples, SERIES)
    assert samples.ids.tolist() == IDS
    assert samples.attribute_names[-1].startswith("2024-04-04")


def test_a_mistake_names_the_keyword():
    with pytest.raises(tsclust.UserError, match="duplicates='mean'"):
        tsclust.read(pd.concat([LONG, LONG[:1].assign(load=7)]), id="unit", time="day", values="load")
    with pytest.raises(tsclust.UserError, match="Did you mean values"):
        tsclust.read(LONG, value="load")


def test_the_frame_and_the_representatives_are_those_of_the_command(command):
    LONG.to_csv("long.csv", index=False)
    assert command("input.path=long.csv", "cluster.k=3")[0] == 0
    written = pd.read_csv("results/labels.csv", dtype={"id": str}, index_col="id")
    for model in (tsclust.KMeans(3).fit(tsclust.read("long.csv")), tsclust.load("results")):
        pd.testing.assert_frame_equal(model.to_frame(), written, check_dtype=False, check_index_type=False)
    with Path("results/representatives.csv").open() as file:
        header, *rows = csv.reader(file)
    assert header[:4] == ["cluster", "id", "size", "2024-03-28"]
    assert [row[1] for row in rows] == written.groupby("cluster")["distance"].idxmin().tolist()
    assert [int(row[2]) for row in rows] == read_result("results")["counts"].tolist()
    np.testing.assert_array_equal(
        np.array([row[3:] for row in rows], float), SERIES[[int(row[1]) for row in rows]]
    )


@pytest.mark.parametrize(
    "index", [pd.Index(IDS, name="unit"), pd.Index(np.arange(15) * 7), pd.RangeIndex(15)]
)
def test_the_index_joins_the_labels_to_the_frame(tmp_path, index):
    frame = pd.DataFrame(SERIES, index)
    model = tsclust.KMeans(3).fit(frame)
    assert frame.join(model.to_frame())["cluster"].tolist() == model.labels_.tolist()
    model.save(tmp_path / "model.h5")
    assert (
        tsclust.load(tmp_path / "model.h5").ids_.tolist()
        == list(map(str, model.ids_))
        == list(map(str, index))
    )


def test_the_plot_and_the_report_show_the_members_and_a_pickle_holds_none(tmp_path, capsys):
    model = tsclust.KMeans([2, 3], verbose=True).fit(tsclust.read(LONG.replace({"unit": {"007": "<b>$7$"}})))
    assert "inertia" in capsys.readouterr().out
    panels = model.plot().axes
    assert [len(panel.lines) - 1 for panel in panels] == model.counts_.tolist()
    np.testing.assert_allclose(panels[0].lines[-1].get_ydata(), model.restored_centers_[0], rtol=1e-6)
    model.report().save(tmp_path / "report.html")
    assert "\\u003cb>$7$" in (tmp_path / "report.html").read_text()
    assert "<script" not in model.report()._repr_html_()
    assert SERIES[0].tobytes() not in (pickled := pickle.dumps(model))
    assert len(pickle.loads(pickled).plot().axes[0].lines) == 1


@pytest.mark.parametrize(("kind", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_a_figure_of_a_table_keeps_its_names_as_text(command, kind, start):
    pd.DataFrame(SERIES[:, :3], pd.Index(IDS, name="id"), ["$a_^$", "rooms", "cars"]).to_csv("table.csv")
    assert command("input.path=table.csv", "cluster.k=3")[0] == 0
    assert command("report", "results", "--figure", f"figure.{kind}")[0] == 0
    content = Path(f"figure.{kind}").read_bytes()
    assert content.startswith(start) and (kind != "svg" or b"$a_^$" in content)
    assert command("report", "results", "--figure", "table.csv")[0] == 2


def test_a_pickled_model_holds_no_password(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        pd.DataFrame(SERIES, columns=list("abcdefgh")).to_sql("loads", database, index=False)
    samples = tsclust.read(tmp_path / "a.db", query="SELECT * FROM loads WHERE a != 'password=s3cret'")
    np.testing.assert_array_equal(samples.values, SERIES)
    assert b"s3cret" not in pickle.dumps((samples, tsclust.KMeans(2, n_init=1).fit(samples)))
