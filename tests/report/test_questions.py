"""What a reader can find out from the report, by mouse, touch and keyboard, and take from it."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import polars as pl
import pytest

from tsclust import KMeans
from tsclust.estimator.showing import Report
from tsclust.report import results

from jobs import PROJECT, read_result

INCOME = "<i>income</i>"
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def labelled(folder, name="customers.parquet", output="results"):
    return pl.read_parquet(folder / name).with_columns(cluster=read_result(folder / output)["labels"])


def cells(table):
    return table.locator("tbody tr").evaluate_all(
        "all => all.map(row => [...row.cells].map(c => c.innerText))"
    )


def shows(text, value):
    """Return whether a text is a value, rounded to the digits that it has."""
    decimals = len(text.partition(".")[2])
    return float(text.replace(",", "").replace("\N{MINUS SIGN}", "-").replace("+", "")) == pytest.approx(
        round(value, decimals)
    )


def order(page):
    return [int(name.split()[1]) for name in page.locator("#clusters h3").all_text_contents()]


def page_of(result, tmp_path):
    (tmp_path / "page.html").write_bytes(results.report_page(Path(result)))
    return tmp_path / "page.html"


def test_every_number_on_a_profile_is_the_whole_tables(customers, visit):
    page, table = visit(customers / "results/report.html"), labelled(customers)
    for cluster in (0, 13):
        members = table.filter(cluster=cluster)
        page.get_by_label(f"Enlarge Cluster {cluster}", exact=True).click()
        rows = cells(page.locator("dialog .profile"))
        for name, _, mean, deviation, overall in rows:
            assert shows(mean, members[name].mean()) and shows(overall, table[name].mean())
            assert shows(deviation, members[name].std(ddof=0))
        departures = [abs(members[name].mean() - table[name].mean()) / table[name].std() for name, *_ in rows]
        assert len(rows) == 29 and departures == sorted(departures, reverse=True)
        (level,) = (row for row in rows if row[0] == "level")
        assert level[2] != level[4]
        page.keyboard.press("Escape")
    assert page.locator("#clusters td i:not(.departure i)").count() == 0


def test_a_prediction_shows_its_values_and_shares_beside_the_fits(customers, visit):
    page = visit(customers / "predictions/report.html")
    before, now = labelled(customers), labelled(customers, "later.parquet", "predictions")
    page.select_option("[name=order]", label=INCOME)
    card, cluster = page.locator("#clusters .cluster").first, order(page)[0]
    assert card.locator("th").all_text_contents()[2:] == ["Now", "At the fit"]
    name, _, new, fitted = cells(card)[0]
    assert name == INCOME and shows(new, now.filter(cluster=cluster)[INCOME].mean())
    assert shows(fitted, before.filter(cluster=cluster)[INCOME].mean())
    changes = cells(page.locator("#change"))
    assert len(changes) == 14
    for label, _, _, growth, *_ in changes:
        assert shows(
            growth, 100 * ((now["cluster"] == int(label)).mean() - (before["cluster"] == int(label)).mean())
        )


def test_clusters_are_sorted_filtered_and_compared(customers, visit):
    page = visit(customers / "results/report.html")
    incomes = labelled(customers).group_by("cluster").agg(pl.col(INCOME).mean()).sort(INCOME, descending=True)
    page.select_option("[name=order]", label=INCOME)
    assert order(page) == incomes["cluster"].to_list()
    page.fill("[name=least]", "150")
    page.keyboard.press("Enter")
    assert order(page) == incomes.filter(pl.col(INCOME) >= 150)["cluster"].to_list()
    page.get_by_label("Find an attribute").first.fill("ITEM Z")
    assert [row[0][-6:] for row in cells(page.locator(".map").first)] == ["item z"]

    page.select_option("[name=order]", "tree")
    assert order(page) == list(map(int, page.locator(".leaf").all_text_contents()))
    page.locator(".leaf[aria-checked=false]").first.press("Enter")
    chosen = [f"Cluster {label}" for label in page.locator(".leaf[aria-checked=true]").all_text_contents()]
    assert len(chosen) == 3 and sorted(page.locator("#overlay th").all_text_contents()[1:]) == sorted(chosen)


def test_any_id_is_found_and_a_clusters_ids_are_copied(customers, device):
    page = device(customers / "results/report.html", permissions=["clipboard-read", "clipboard-write"])
    table = labelled(customers)
    with h5py.File(customers / "results/result.h5") as file:
        drawn = file["report/samples/rows"][...]
    for row in (np.setdiff1d(range(6000), drawn)[-1], drawn[-1]):
        page.keyboard.press("Escape")
        page.get_by_label("Find an id").fill(f" C{row:04}")
        page.keyboard.press("Enter")
        page.wait_for_selector(f"dialog[open] .held strong:text-is('c{row:04}')")
        assert page.inner_text("dialog h3") == f"Cluster {table['cluster'][int(row)]}"
    values = cells(page.locator("dialog .held"))
    assert len(values) == 29
    for name, value, _ in values:
        assert float(value) == pytest.approx(table[name][int(row)], rel=1e-4)
    page.locator("dialog").get_by_text("Copy ").click()
    members = table.filter(cluster=table["cluster"][int(row)])["id"].to_list()
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == members
    listed = page.locator("dialog .ids").last
    listed.select_text()
    assert (
        page.evaluate("`${getSelection()}`").strip().splitlines() == listed.locator(".id").all_text_contents()
    )


def test_beyond_the_limit_the_search_points_to_the_labels(customers, visit, monkeypatch, tmp_path):
    monkeypatch.setattr(results, "MOST_INDEXED", 5999)
    page = visit(page_of(customers / "results/result.h5", tmp_path))
    page.get_by_label("Find an id").fill("c00")
    assert page.locator("#found li").count() and "labels.csv" in page.inner_text("#found")


def test_the_chosen_k_outlasts_reload_and_back(sensors, visit):
    page = visit(sensors / "results/report.html")
    assert page.inner_text("#reason").startswith("k = 3 ") and "Stability" in page.inner_text("#clusters")
    page.select_option("[name=k]", "4")
    page.locator(".sweep tbody tr").first.press("Enter")
    page.reload()
    assert page.inner_text("h1") == "60 series in 2 clusters"
    for k in (4, 3):
        page.go_back()
        page.wait_for_selector(f"h1:text-is('60 series in {k} clusters')")
        assert page.input_value("[name=k]") == str(k)


@pytest.mark.parametrize("reason", [{"reason": "finer_and_separated", "highest_silhouette_k": 2}, {}])
def test_a_k_that_won_by_separation_says_so(sensors, visit, tmp_path, reason):
    with h5py.File(shutil.copy(sensors / "results/result.h5", tmp_path), "r+") as file:
        summary = json.loads(file["report/summary"][()])
        summary["sweep"] = {"chosen_by": "separation", "has_clear_groups": True, **reason}
        file["report/summary"][()] = json.dumps(summary)
    page = visit(page_of(tmp_path / "result.h5", tmp_path))
    assert page.inner_text("#reason").startswith("k = 3 wins by separation")
    assert ("although k = 2" in page.inner_text("#reason")) == bool(reason)
    assert "separation" in page.locator("#diagnostics text.title").all_text_contents()


def test_a_fault_is_left_out_of_the_means_until_it_is_asked_for(command, visit, tmp_path):
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {"bill": random.normal(50 + 40 * (np.arange(400) < 100), 3), "age": random.random(400)}
    )
    table[399, "bill"] = 1e7
    table.write_parquet(tmp_path / "bills.parquet")
    assert command("input.path=bills.parquet", "cluster.k=2", "preprocess.scale=standard")[0] == 0
    page = visit("results/report.html")
    assert "leave the outliers out" in page.inner_text("#notes")
    for kind, bills in (("inliers", table["bill"][:399]), ("all", table["bill"])):
        page.select_option("[name=profile]", kind)
        overall = {row[0]: row[-1] for row in cells(page.locator(".profile").first)}
        assert shows(overall["bill"], bills.mean())


def test_a_fit_in_python_gets_exact_means_in_its_report_and_its_figure(customers, visit, tmp_path):
    table = pl.read_parquet(customers / "customers.parquet").select(INCOME, "level")
    model = KMeans(2, random_state=0, transformation="log1p", scale="standard").fit(table)
    means = [table[INCOME].filter(model.labels_ == cluster).mean() for cluster in range(2)]
    model.report().save(tmp_path / "report.html")
    (row,) = (row for row in cells(visit("report.html").locator(".map")) if row[0] == INCOME)
    assert all(map(shows, row[1:], means))
    assert all(map(shows, (text.get_text() for text in model.plot().axes[0].texts), means))


def test_categories_and_described_columns_are_tabulated(command, visit):
    random, is_large = np.random.default_rng(0), np.arange(200) < 60
    columns = {
        "id": [f"c{row}" for row in range(200)],
        "bill": random.normal(50 + 400 * is_large, 3),
        "tariff": np.where(random.random(200) < 0.1 + 0.85 * is_large, "<b>night</b>", "flat"),
        "sex": random.choice(["f", "m"], 200),
        "age": random.integers(20, 60, 200) + 10 * is_large,
    }
    pl.DataFrame(columns).write_parquet("homes.parquet")
    roles = "input.categories=[tariff]", "output.describe=[sex,age]"
    status, _, error = command("input.path=homes.parquet", "cluster.k=2", "preprocess.scale=standard", *roles)
    assert status == 0, error
    page, members = visit("results/report.html"), labelled(Path(), "homes.parquet").filter(cluster=1)
    for name in ("tariff", "sex"):
        panel = page.locator(f"section:has(h3:text-is('{name}'))")
        for level, share in zip(
            panel.locator("th").all_text_contents()[1:], cells(panel)[2][1:], strict=True
        ):
            assert shows(share.removesuffix("%"), 100 * (members[name] == level).mean())
    assert shows(cells(page.locator(".described").last)[2][1], members["age"].mean())
    profile = {row[0]: row[2] for row in cells(page.locator(".profile").nth(1))}
    assert shows(profile["tariff=flat"].removesuffix("%"), 100 * (members["tariff"] == "flat").mean())
    page.select_option("[name=order]", label="age")
    assert order(page) == [1, 0] and page.locator("b").count() == 0


def test_all_channels_are_drawn_unless_one_is_chosen(sensors, visit):
    page = visit(sensors / "results/report.html")
    assert page.locator("#overlay .sized svg").count() == 5
    page.select_option("[name=channel]", "4")
    assert page.locator(".cluster text.title").all_text_contents() == ["channel 4"] * 3
    lines = page.locator("#overlay .sized path.bold").all()
    assert len({line.get_attribute("stroke-dasharray") for line in lines}) == 3


def test_an_outlier_is_listed_and_drawn_whole_when_held(sensors, visit):
    page = visit(sensors / "results/report.html")
    assert "1 outlier beyond this scale" in page.inner_text("#clusters")
    page.locator("#outliers .id").first.click()
    assert page.inner_text("dialog .held strong") == "7"
    assert cells(page.locator("dialog .held"))[10][-1] == "5,000"
    line = page.locator("dialog path.focus").last.bounding_box()
    chart = page.locator("dialog .sized svg").last.bounding_box()
    assert chart["y"] < line["y"] < line["y"] + line["height"] < chart["y"] + chart["height"]


def test_arrow_keys_step_through_the_members(sensors, visit):
    page = visit(sensors / "results/report.html")
    card = page.locator(".cluster").first
    card.locator(".figure").press("ArrowRight")
    assert card.locator(".held strong").inner_text() == card.locator(".id").first.inner_text()
    page.keyboard.press("ArrowLeft")
    page.mouse.move(5, 5)
    assert card.locator(".held strong").inner_text() == card.locator(".id").nth(1).inner_text()
    assert card.locator("path.focus").count() == 5
    page.keyboard.press("Escape")
    assert card.locator("path.focus, .held *").count() == 0


def test_a_dark_phone_gets_legible_charts_and_a_tap_holds_a_curve(sensors, device):
    page = device(sensors / "results/report.html", color_scheme="dark", **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    heights = page.locator(".sized text").evaluate_all(
        "all => all.map(t => t.getBoundingClientRect().height)"
    )
    assert min(heights) >= 11
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 50
    card = page.locator(".cluster").first
    line = card.locator("path.member").nth(5)
    line.scroll_into_view_if_needed()
    place = line.evaluate(
        """line => DOMPoint.fromPoint(line.getPointAtLength(line.getTotalLength() / 3))
            .matrixTransform(line.getScreenCTM()).toJSON()"""
    )
    page.touchscreen.tap(place["x"], place["y"])
    name = card.locator(".held strong").inner_text()
    values = np.array(cells(card.locator(".held")))[:, 1]
    expected = np.load(sensors / "sensors.npy")[int(name), :, 0]
    np.testing.assert_allclose(
        np.char.replace(values, "\N{MINUS SIGN}", "-").astype(float), expected, rtol=1e-4
    )


def test_a_download_is_a_plain_svg_with_its_legend_in_light_colours(sensors, device):
    page = device(sensors / "results/report.html", color_scheme="dark")
    with page.expect_download() as download:
        page.get_by_label("Download Cluster 1 as SVG").click()
    text = Path(download.value.path()).read_text()
    words = [node.text for node in ElementTree.fromstring(text).iterfind(".//{*}text")]
    assert {"Cluster 1", "centroid", "channel 4"} <= set(words) and "SVG" not in words
    assert "rgb(255,255,255)" in text and "var(" not in text and "foreignObject" not in text


def test_a_print_fills_the_sheet_and_is_not_covered_by_an_enlarged_card(sensors, device):
    page = device(sensors / "results/report.html", viewport={"width": 700, "height": 1000})
    sheets = page.pdf(format="A4").count(b"/Type /Page\n")
    page.get_by_label("Enlarge Cluster 0").click()
    assert 0 < page.pdf(format="A4").count(b"/Type /Page\n") == sheets <= 4
    page.emulate_media(media="print")
    first, second = (card.bounding_box() for card in page.locator("#clusters .cluster").all()[:2])
    assert first["y"] == second["y"] and not page.locator("dialog").is_visible()


def test_the_calendar_and_the_map_show_the_labels_in_their_places(grid, visit):
    page = visit(grid / "results/report.html")
    labels = read_result(grid / "results")["labels"].reshape(4, 5, 21)
    calendar, chart = (page.locator(f"section:has(h3:text-is('{name}'))") for name in ("Calendar", "Map"))
    # Cells come by weekday, and the first Monday is the sixth day.
    days = sorted(range(21), key=lambda day: (day + 2) % 7)
    assert calendar.locator(".cell").all_text_contents() == [str(labels[2, 2, day]) for day in days]
    calendar.locator(".cell").first.hover()
    assert "2026-03-09" in page.inner_text("#tooltip")
    calendar.locator("select").select_option(index=1)
    assert set(calendar.locator(".cell").all_text_contents()) == {str(labels[0, 0, 0])}
    northmost_first = labels[::-1, :, 0]
    assert chart.locator(".cell").all_text_contents() == list(map(str, northmost_first[northmost_first >= 0]))
    chart.locator(".cell").first.hover()
    assert "lat 43, lon 6" in page.inner_text("#tooltip")


def test_the_page_works_in_a_notebooks_frame(sensors, device, tmp_path):
    frame = Report((sensors / "results/report.html").read_bytes())._repr_html_()
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{frame}', encoding="utf-8")
    page = device(tmp_path / "notebook.html")
    inner = page.frame_locator("iframe")
    inner.locator("[name=k]").select_option("2")
    inner.get_by_text("Copy ").first.click()
    assert inner.get_by_text("Copied").count() == 1 and inner.locator("#clusters .cluster").count() == 2
    with page.expect_download():
        inner.get_by_label("Download Cluster 1 as SVG").click()


@pytest.mark.parametrize("name", ["consensus", "scaled-sweep"])
def test_results_of_the_release_are_drawn(name, visit, tmp_path):
    folder = PROJECT / "tests/io/output/version1" / name
    page = visit(page_of(folder / "result.h5", tmp_path))
    assert page.locator(".cluster").count() == len(read_result(folder)["counts"])
    assert not re.search("NaN|undefined", page.inner_text("body"))


def test_a_model_shows_exact_means_and_a_result_without_them_says_so(customers, visit, tmp_path):
    exact = cells(visit(customers / "results/report.html").locator("#clusters"))
    assert cells(visit(page_of(customers / "results/model.h5", tmp_path)).locator("#clusters")) == exact
    with h5py.File(shutil.copy(customers / "results/result.h5", tmp_path), "r+") as file:
        del file["profiles"]
    page = visit(page_of(tmp_path / "result.h5", tmp_path))
    assert "estimates" in page.inner_text("#notes")
    assert cells(page.locator("#clusters"))[0] == exact[0]


def test_firefox_draws_and_answers(sensors):
    firefox, driver = shutil.which("firefox") or shutil.which("firefox-esr"), shutil.which("geckodriver")
    if not (firefox and driver):
        pytest.skip("Firefox and geckodriver are not both on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = firefox
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as page:
        page.implicitly_wait(20)
        page.get(f"{(sensors / 'results/report.html').as_uri()}#k=2")
        assert len(page.find_elements("css selector", ".cluster path.bold")) == 10
        page.find_element("id", "wanted").send_keys("7", webdriver.Keys.ENTER)
        assert "5,000" in page.find_element("css selector", "dialog .held table").get_attribute("textContent")
        selected = "getSelection().selectAllChildren(arguments[0]); return `${getSelection()}`"
        listed = page.find_elements("css selector", "dialog .ids")[-1]
        assert len(page.execute_script(selected, listed).strip().splitlines()) == len(listed.text.split())
