"""`report.html` as a browser shows it."""

import csv
import json
import re

import numpy as np
import polars as pl
import pytest

from tsclust import KMeans

from jobs import random_walks, read_result, write_samples

MARKUP = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "<!-- $script &amp;",
    "患者甲",
]
PATIENTS = "input.path=patients.csv", "preprocess.missing=interpolate"


@pytest.fixture
def patients(tmp_path):
    """45 x 30 in two groups, with three gaps. The first patient lies far above the others."""
    days, random = np.arange(1, 31), np.random.default_rng(0)
    shapes = [70 - 50 * np.exp(-(((days - 12) / 3) ** 2)), 60 + days]
    counts = np.array([shapes[number % 3 == 1] for number in range(45)]) + random.normal(0, 1, (45, 30))
    counts[0] += 12
    counts[[0, 1, 1], [24, 5, 6]] = np.nan
    ids = [*MARKUP, *(f"{number:03}" for number in range(4, 45))]
    table = {"patient": np.repeat(ids, 30), "day": np.tile(days, 45), "<b>count</b>": counts.ravel()}
    pl.DataFrame(table).drop_nans().write_csv(tmp_path / "patients.csv")
    return counts


@pytest.fixture
def report(command, visit):
    def run(*settings):
        status, _, error = command(*settings)
        assert status == 0, error
        page = visit("results/report.html")
        assert not re.search(
            "NaN|undefined|Infinity|null", page.inner_html("header") + page.inner_html("#clusters")
        )
        return page

    return run


def listed(card, title):
    return card.locator(f"dt:text-is('{title}') + dd .id").all_text_contents()


def drawn(chart, selector):
    """A line's values, read off its chart by the first and last grid line."""
    path = chart.locator(selector).first.get_attribute("d")
    heights = np.array(re.findall(r",(-?[\d.]+)", path), float)
    levels = chart.locator(".grid").evaluate_all(
        "all => all.map(line => [line.getBBox().y, +line.nextSibling.textContent.replace('\\u2212', '-')])"
    )
    return np.polyval(np.polyfit(*np.transpose(levels), 1), heights)


def test_small_data_shows_every_member_in_its_units(patients, report, tmp_path):
    page = report(*PATIENTS, "cluster.k=2")
    with (tmp_path / "results/labels.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    summary, result = json.loads((tmp_path / "results/summary.json").read_text()), read_result("results")
    assert page.inner_text("h1") == "45 series in 2 clusters"
    for cluster, card in enumerate(page.locator(".cluster").all()):
        members = [row["id"] for row in rows if row["cluster"] == str(cluster)]
        assert sorted(listed(card, "Members")) == sorted(members)
        assert listed(card, "Typical") == [summary["clusters"][cluster]["typical"]]
        assert listed(card, "Outlying") == summary["clusters"][cluster]["farthest"]
        assert card.locator("path.member").count() == len(members)
        assert card.locator("circle.gap").count() == cluster + 1
        assert {"day", "<b>count</b>", "30"} <= set(card.locator("svg text").all_text_contents())
        np.testing.assert_allclose(drawn(card, "path.bold"), result["centroids"][cluster], atol=0.05)
    assert set(MARKUP) <= set(page.locator(".id").all_text_contents())
    assert page.locator("img, b").count() == 0 and page.locator("script").count() == 2
    assert page.locator("#diagnostics h3").all_text_contents() == ["Convergence", "Time by phase"]
    assert "interpolate" in page.inner_text("#settings")


def test_hovering_names_a_series_and_its_filled_gap(patients, report):
    page = report(*PATIENTS, "cluster.k=2")
    page.locator(".cluster circle.gap").first.hover(force=True)
    name, reading, _ = page.locator("#tooltip div").all_text_contents()
    assert name == MARKUP[0]
    assert reading == f"day 25: {patients[0, [23, 25]].mean():.5g} (a filled gap)"


def test_z_scores_are_shown_in_the_inputs_units_and_as_clustered(patients, report):
    page = report(*PATIENTS, "cluster.k=2", "preprocess.scale=zscore")
    result, card = read_result("results"), page.locator(".cluster").nth(1)
    np.testing.assert_allclose(drawn(card, "path.bold"), np.nanmean(patients[1::3], axis=0), atol=0.3)
    page.select_option("[name=isAsRead]", "false")
    np.testing.assert_allclose(drawn(card, "path.bold"), result["centroids"][1], atol=0.01)
    assert abs(drawn(card, "path.member").std() - 1) < 0.01


def test_any_k_of_a_sweep_can_be_shown(patients, report):
    page = report(*PATIENTS, "cluster.k=1..5")
    assert page.locator(".cluster").count() == len(read_result("results")["counts"])
    assert "Score against k" in page.inner_text("#diagnostics")
    for k in (5, 1):
        page.select_option("[name=k]", str(k))
        cards = page.locator(".cluster").all()
        assert len(cards) == k and sum(len(listed(card, "Members")) for card in cards) == 45
    page.locator(".sweep tbody tr").nth(3).click()
    assert page.inner_text("h1") == "45 series in 4 clusters"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["cluster.metric=dtw"], "Dynamic time warping"),
        (["cluster.metric=msm", "preprocess.transform=derivative"], "Move-split-merge"),
        (["cluster.metric=shape", "preprocess.length=16"], "Shape-based"),
        (["cluster.metric=consensus", "preprocess.length=16", "cluster.restarts=1"], "voters agree"),
        (["cluster.metric=features"], "Convolution features"),
        (["cluster.metric=dtw", "cluster.centroid=medoid"], "medoid, a real member"),
        (["cluster.method=spectral", "preprocess.length=16"], "Euclidean"),
        (["preprocess.missing=drop", "input.attributes=0:16"], "Left out for gaps"),
        (["preprocess.missing=mean", "input.weight=weights"], "of the weight"),
    ],
)
def test_unequal_series_with_channels(report, settings, words):
    walks = random_walks(30, 20, channels=2, shortest=12, dtype=np.float64)
    write_samples("walks.h5", walks, weights=np.arange(30.0))
    page = report("input.path=walks.h5", "cluster.k=3", *settings)
    assert words in page.inner_text("body")
    assert page.locator(".cluster path.bold").count() == 6
    assert page.locator(".cluster path.member").count() == 2 * read_result("results")["counts"].sum()
    for menu in page.locator("[name=isAsRead]").all():
        menu.select_option("false")
        assert "NaN" not in page.inner_html("#clusters")


def test_the_range_of_sizes_covers_the_clusters_that_are_not_drawn(report):
    write_samples("walks.h5", random_walks(4000, 4)[:, :, 0])
    page = report("input.path=walks.h5", "cluster.k=600", "cluster.max_iter=1", "cluster.restarts=1")
    counts = read_result("results")["counts"]
    assert counts.min() < counts[:500].min()
    assert f"From {counts.min()} to {counts.max()} series. These are the first 500" in page.inner_text("body")


def test_a_hundred_clusters_get_bands_and_can_be_enlarged(report, tmp_path):
    write_samples("walks.h5", random_walks(20_000, 40, dtype=np.float64)[:, :, 0])
    page = report("input.path=walks.h5", "cluster.k=100", "cluster.max_iter=2", "cluster.restarts=1")
    assert page.locator(".cluster.small").count() == page.locator(".columns i").count() == 100
    assert page.locator(".cluster .band").count() == (read_result("results")["counts"] > 15).sum()
    page.get_by_label("Enlarge Cluster 7", exact=True).click()
    expected = json.loads((tmp_path / "results/summary.json").read_text())["clusters"][7]
    assert listed(page.locator("dialog"), "Typical") == [expected["typical"]]
    assert listed(page.locator("dialog"), "Outlying") == expected["farthest"]
    page.locator("dialog .id").first.hover()
    page.keyboard.press("Escape")
    page.locator(".columns i").first.click()
    page.locator("dialog .id").first.hover()
    assert page.locator("#tooltip div").first.inner_text() == listed(page.locator("dialog"), "Typical")[0]


def test_an_attribute_table_gets_profiles_by_name(report):
    random, is_rich = np.random.default_rng(0), np.arange(200) < 50
    income = random.normal(4000, 50, 200) + 3000 * is_rich
    columns = {"rooms": random.normal(4, 1, 200), "<i>收入</i>": income, "floors": np.ones(200)}
    pl.DataFrame({"id": [f"c{row}" for row in range(200)], **columns}).write_csv("homes.csv")
    settings = "cluster.k=2", "preprocess.scale=standard", "preprocess.attribute_weights={rooms: 0}"
    page = report("input.path=homes.csv", *settings)
    cells = page.locator(".cluster").nth(1).locator("tbody td").all_text_contents()
    assert cells[:4] == ["<i>收入</i>", "", f"{income[:50].mean():,.0f}", f"{income.mean():,.0f}"]
    assert (cells[4], float(cells[6])) == ("rooms", round(columns["rooms"][:50].mean(), 2))
    assert page.locator(".cluster svg").count() == 0


@pytest.mark.parametrize(
    ("unit", "length", "tick"), [("h", 48, "3 Mar"), ("D", 300, "Jul 2026"), ("m", 3000, "12:00")]
)
def test_dates_make_a_calendar_axis(report, unit, length, tick):
    times = (np.datetime64("2026-03-02", unit) + np.arange(length)).astype("M8[ms]")
    walks = random_walks(4, length, dtype=np.float64)[:, :, 0]
    pl.DataFrame(
        {"id": np.repeat([*"abcd"], length), "time": np.tile(times, 4), "load": walks.ravel()}
    ).write_parquet("a.parquet")
    page = report("input.path=a.parquet", "cluster.k=2")
    assert tick in page.locator(".cluster text").all_text_contents()
    assert ("the mean of 5 time steps" in page.inner_text("#notes")) == (length == 3000)


def test_a_prediction_has_a_report_even_with_an_empty_cluster(patients, command, visit):
    assert command(*PATIENTS, "cluster.k=2", "preprocess.scale=zscore")[0] == 0
    np.save("new.npy", patients[4::3])
    assert command("predict", "results", "input.path=new.npy")[0] == 0
    page = visit("predictions/report.html")
    assert page.inner_text("h1") == "14 series assigned to 2 clusters"
    assert [card.locator("path.member").count() for card in page.locator(".cluster").all()] == [0, 14]


def test_one_cluster_wins_where_there_are_no_groups(report):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(80, 6)))
    page = report("input.path=noise.npy", "cluster.k=1..3")
    assert page.inner_text("h1") == "80 series in 1 cluster"
    assert "There are no groups" in page.inner_text("#notes")


def test_samples_of_one_value_are_dots(report):
    np.save("a.npy", np.array([[1.0], [1], [5]]))
    assert report("input.path=a.npy", "cluster.k=2").locator(".cluster circle.dot").count() == 5


def test_a_model_saved_from_python_shows_its_centroids(command, visit):
    KMeans(3, random_state=0).fit(random_walks(30, 20, dtype=np.float64)).save("model.h5")
    assert command("report", "model.h5")[0] == 0
    assert visit("report.html").locator(".cluster path.bold").count() == 3
