"""Categories, described columns and `output.table`, checked against pandas and the definitions."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

import tsclust
from tsclust.io.input.tables import parquet
from tsclust.io.output import excel_limits

from jobs import write_samples

QUICK = "cluster.k=2", "cluster.restarts=1", "cluster.stability=0", "output.report=false"
MIXED = *QUICK, "input.categories=[plan,zone]", "preprocess.scale=standard"


def accounts(count=60):
    random = np.random.default_rng(0)
    kind = np.arange(count) % 2
    return pl.DataFrame(
        {
            "customer_id": [f"{number:04}" for number in range(count)],
            "spend": random.normal(100 + 50 * kind, 5).round(2),
            "plan": np.where(np.arange(count) % 10 == 4, "", np.array(["Basic", "=Plus"])[kind]),
            "visits": random.normal(3 + 2 * kind, 0.5).round(2),
            "zone": random.choice([2, 10], count),
            "note": [f"=SUM({number})" for number in range(count)],
        }
    )


def summary(folder="results"):
    return json.loads(Path(folder, "summary.json").read_text())


def succeeds(command, *words):
    status, output, error = command(*words)
    assert (status, error) == (0, "")
    return output


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
def test_a_mismatch_counts_like_two_standard_deviations(scale):
    table = accounts().drop("visits", "note", "zone")
    samples = tsclust.read(table, categories="auto")
    assert samples.attribute_names == ["spend", "plan==Plus", "plan=Basic"]
    model = tsclust.KMeans(1, scale=scale, transformation="log1p", clip="20%", outliers="none").fit(samples)
    logs = np.log1p(table["spend"].to_numpy())
    logs = logs.clip(*np.quantile(logs, [0.2, 0.8]))
    deviation = {"standard": 1, "minmax": logs.std() / np.ptp(logs), "none": logs.std()}[scale]
    assert np.allclose(model.restored_centers_[0, 1:], [0.5, 0.4])
    assert np.allclose(model.cluster_centers_[0, 1:], np.array([0.5, 0.4]) * np.sqrt(2) * deviation)

    new = pl.DataFrame({"customer_id": ["a", "b", "c"], "spend": 120.0, "plan": ["BASIC ", "Gold", None]})
    distances = model.transform(tsclust.read(new, categories="plan"))[:, 0]
    assert distances[0] != distances[1] == distances[2]


def test_late_levels_count_and_spellings_are_merged(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 60)
    plans = ["Basic"] * 48 + [
        "Basic.",
        "\uff22asic",
        "basic ",
        "Plus",
        "2.0",
        "10",
        "2",
        "",
        "lost",
        None,
        "NA",
        "Plus",
    ]
    table = accounts().select("customer_id", plan=pl.Series(plans))
    samples = tsclust.read(table, categories="auto", gap_values=["lost"])
    assert samples.attribute_names == [f"plan={level}" for level in ("2", "10", "Basic", "NA", "Plus")]
    assert samples.values.sum(axis=0).tolist() == [2, 1, 51, 1, 2]


def test_a_rare_level_is_no_outlier():
    table = accounts(400).with_columns(plan=pl.Series(["Rare"] + ["Usual"] * 399)).drop("note", "zone")
    model = tsclust.KMeans(2, scale="standard", n_init=1).fit(tsclust.read(table, categories="plan"))
    assert (model.restored_centers_[:, 2] * model.counts_).sum() == pytest.approx(1)


def test_shares_means_and_representatives_match_the_members(command):
    table = accounts(120).with_columns(
        age=pl.Series([None, *range(-20, 99)]), people=pl.Series([1, 2, 3] * 40)
    )
    table.with_columns(sex=pl.Series(["f", "m", "f", None] * 30)).write_csv("in.csv")
    words = "input.path=in.csv", "input.weight=people", "output.describe=[age,sex,note]"
    succeeds(command, "run", *MIXED, *words, "preprocess.attribute_weights={plan: 4}")
    rows = pd.read_csv("in.csv").assign(cluster=pd.read_csv("results/labels.csv")["cluster"])
    found, centroids = summary(), pd.read_csv("results/centroids.csv")
    assert list(centroids)[2:] == ["spend", "visits", "plan==Plus", "plan=Basic", "zone=2", "zone=10"]
    assert found["described"]["note"]["levels"] is None
    for cluster, members in rows.groupby("cluster"):
        for name, entry in (*found["categories"].items(), ("sex", found["described"]["sex"])):
            cells = members[name].astype(str)
            shares = [np.average(cells == level, weights=members["people"]) for level in entry["levels"]]
            assert np.allclose(entry["shares"][cluster], shares)
        assert centroids["zone=10"][cluster] == pytest.approx(
            found["categories"]["zone"]["shares"][cluster][1]
        )
        aged = members.dropna(subset="age")
        mean = np.average(aged["age"], weights=aged["people"])
        assert found["described"]["age"]["means"][cluster] == pytest.approx(mean)
    for chosen in pd.read_csv("results/representatives.csv").itertuples():
        own = rows.iloc[chosen.id]
        assert (chosen.spend, chosen.zone, chosen.plan.lstrip("'")) == (own.spend, own.zone, own.plan)


def test_the_advice_on_text_columns_works(command):
    accounts(120).drop("zone").write_csv("in.csv")
    assert "'input.categories=[plan]'" in succeeds(command, "inspect", "input.path=in.csv")
    with pytest.raises(tsclust.UserError, match="over 100 different") as caught:
        tsclust.read("in.csv", categories=["plan", "note"])
    keys = {key.removeprefix("input."): value for key, value in caught.value.remedies[0].items()}
    samples = tsclust.read("in.csv", **keys)
    with pytest.raises(tsclust.UserError, match="categories") as caught:
        tsclust.KMeans(2, metric="dtw", scale="zscore").fit(samples)
    assert caught.value.remedies == [{"preprocess.scale": "standard", "cluster.metric": "euclidean"}]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_the_table_has_the_own_columns_of_each_sample_and_text_stays_text(command, suffix):
    table = accounts().with_columns(distance=pl.lit("far away"), use=pl.Series([True, True, False] * 20))
    table[:25].write_csv("part-1.csv")
    table[25:].select(reversed(table.columns)).write_csv("part-2.csv")
    words = "input.path=part-*.csv", "input.rows=use", f"output.table=out/table.{suffix}"
    succeeds(command, "run", *MIXED, *words)
    if suffix == "xlsx":
        book = CalamineWorkbook.from_path("out/table.xlsx")
        header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
        found = pl.DataFrame(rows, header, orient="row")
        assert b"<f>" not in zipfile.ZipFile("out/table.xlsx").read("xl/worksheets/sheet1.xml")
    elif suffix == "csv":
        found = pl.read_csv("out/table.csv", schema_overrides={"customer_id": pl.String})
    else:
        found = pl.read_parquet("out/table.parquet")
    expected, labels = table.filter("use"), pl.read_csv("results/labels.csv")
    assert found.columns == [*table.columns, "cluster", "distance_2", "outlier"]
    assert found["customer_id", "spend"].equals(expected["customer_id", "spend"])
    assert found["note"].equals(("'" if suffix == "csv" else "") + expected["note"])
    assert np.allclose(found["cluster", "distance_2"], labels["cluster", "distance"])
    assert [path.name for path in Path("out").iterdir()] == [f"table.{suffix}"]


def test_the_table_replaces_only_what_the_job_wrote(command, monkeypatch):
    accounts().write_csv("in.csv")
    before = Path("in.csv").read_bytes()
    words = "run", *MIXED, "input.path=in.csv"
    for target in ("./in.csv", "results/labels.csv"):
        assert command(*words, f"output.table={target}", "output.overwrite=true")[0] == 2
    for _ in range(2):
        succeeds(command, *words, "output.table=out.csv")
    Path("out.csv").write_text("edited")
    assert "output.overwrite=true" in command(*words, "output.table=out.csv")[2]
    assert (Path("out.csv").read_text(), Path("in.csv").read_bytes()) == ("edited", before)
    monkeypatch.setattr(excel_limits, "EXCEL_ROWS", 59)
    _, output, error = command(*words, "output.table=out.xlsx")
    assert "output.table=out.csv" in error and "iteration" not in output


def test_a_long_table_gives_a_row_for_each_sample_with_its_earliest_cells(command):
    rows = [
        (
            site,
            f"{number:03}",
            day,
            number + day / 10,
            None if day == 0 else 50 + number + day,
            "ab"[number % 2],
        )
        for day in (2, 0, 1)
        for site in ("X", "Y")
        for number in range(3)
    ]
    pl.DataFrame(rows, ["site", "patient", "day", "count", "age", "arm"], orient="row").write_parquet(
        "in.parquet"
    )
    words = (
        "input.path=in.parquet",
        "input.id=[site,patient]",
        "output.describe=[age,arm]",
        "input.exclude=[2]",
    )
    succeeds(command, "run", *QUICK, *words, "output.table=out.parquet")
    found = pl.read_parquet("out.parquet")
    assert found.columns == ["site", "patient", "age", "arm", "cluster", "distance", "outlier"]
    expected = [(site, f"{number:03}", 51 + number, "ab"[number % 2]) for site in "XY" for number in range(3)]
    assert found[:, :4].rows() == expected


def test_the_table_of_a_query_has_the_columns_that_were_read(command):
    table = accounts().drop("note").with_columns(pl.col("plan").replace("", None))
    with closing(sqlite3.connect("in.db")) as database:
        pd.DataFrame(table.to_dict(as_series=False)).to_sql("accounts", database, index=False)
    succeeds(command, "run", *MIXED, "input.path=in.db", "output.table=out.parquet")
    assert pl.read_parquet("out.parquet")[table.columns].equals(table.cast({"zone": pl.String}))


def test_parquet_columns_of_any_type_go_into_a_sheet(command):
    seen = pl.datetime(2024, 1, 31, 12, time_zone="Europe/Berlin")
    types = {"plan": pl.Categorical, "spend": pl.Decimal(9, 2)}
    table = (
        accounts().cast(types).with_columns(seen=seen, since=pl.date(2020, 2, 29), card=pl.lit(10**17 + 1))
    )
    table.write_parquet("in.parquet")
    succeeds(command, "run", *MIXED, "input.path=in.parquet", "input.exclude=card", "output.table=out.xlsx")
    sheet = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    first = dict(zip(*sheet.to_python()[:2], strict=True))
    assert (first["spend"], first["plan"]) == (accounts()["spend"][0], "Basic")
    assert (str(first["since"]), first["card"]) == ("2020-02-29", str(10**17 + 1))
    assert first["seen"].startswith("2024-01-31 12:00")


def test_a_described_column_may_hold_the_largest_floats(command):
    least = np.finfo(np.float64).min
    pl.DataFrame({"x": [0.0, 1, 2, 10, 11], "height": [least, least, least, 4, 6]}).write_parquet(
        "in.parquet"
    )
    succeeds(command, "run", *QUICK, "input.path=in.parquet", "output.describe=height")
    found = summary()["described"]["height"]
    assert [*found["means"], found["overall"]] == pytest.approx([least, 5, 0.6 * least])


def test_an_array_is_described_by_its_datasets(command):
    write_samples("in.h5", np.repeat([[0.0, 1], [5, 6], [5, 7]], [4, 1, 1], axis=0), age=np.arange(6))
    succeeds(command, "run", *QUICK, "input.path=in.h5", "output.describe=age", "output.table=out.csv")
    assert summary()["described"]["age"] == {"kind": "number", "means": [1.5, 4.5], "overall": 2.5}
    assert pl.read_csv("out.csv").columns[:3] == ["id", "age", "cluster"]
