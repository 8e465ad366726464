"""The set-up page as a browser shows it, and the runs that come of it."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

from tsclust.report.setup import portable_path
from tsclust.settings import declarations, load_settings

from jobs import random_walks, read_result

NAMES = ["income", "null", "</script> 收入: {a}, 'b' #c", "2", "rooms"]
AWKWARD = 'it\'s $HOME `id` #1; "a".csv'


@pytest.fixture
def setup(command, visit):
    def open_page(*settings):
        status, _, error = command("inspect", *settings, "--html", "setup.html")
        assert status == 0, error
        return visit("setup.html")

    return open_page


@pytest.fixture
def homes(setup):
    values = np.random.default_rng(0).normal(size=(40, 5)) * [1e4, 1, 1, 1, 1]
    pl.DataFrame(values, NAMES).insert_column(
        0, pl.Series("id", [f"<b>{row}" for row in range(40)])
    ).write_csv(AWKWARD)
    Path("start.yaml").write_text(yaml.dump({"input": {"path": AWKWARD}, "cluster": {"seed": 7}}))
    return setup("start.yaml")


def saved_run(page, command):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("settings.yaml")
    assert Path("settings.yaml").read_text(encoding="utf-8") == page.text_content("#yaml")
    status, _, error = command(*shlex.split(page.inner_text("#run"))[1:])
    assert status == 0, error
    return read_result("results")


def test_the_saved_choices_run(homes, command):
    assert homes.locator(".cells td").first.inner_text() == "<b>0"
    homes.get_by_label("null", exact=True).uncheck()
    homes.get_by_label(f"Weight of {NAMES[2]}").fill("2.5")
    homes.get_by_label("Weight of 2", exact=True).fill("0.5")
    homes.fill("[name='cluster.k']", "4")
    homes.fill("[name='cluster.min_size']", "20%")
    homes.fill("[name='cluster.max_size']", "11")
    homes.select_option("[name='preprocess.scale']", "robust")
    result = saved_run(homes, command)
    config = yaml.safe_load(result["config"])
    assert [name.decode() for name in result["attributes"]] == [NAMES[0], *NAMES[2:]]
    assert len(result["counts"]) == 4 and 8 <= result["counts"].min() <= result["counts"].max() <= 11
    assert config["preprocess"]["attribute_weights"] == {NAMES[2]: 2.5, "2..2": 0.5}
    assert (config["preprocess"]["scale"], config["cluster"]["seed"]) == ("robust", 7)


def test_a_shell_reads_the_command_as_the_same_settings(homes, command):
    homes.get_by_label(NAMES[2], exact=True).uncheck()
    saved_run(homes, command)
    script = "tsclust() { printf '%s\\0' \"$@\"; }\n" + homes.text_content("#command")
    _, *words, _ = subprocess.check_output(["sh", "-c", script], text=True).split("\0")
    assert load_settings(words) == load_settings(["settings.yaml"])


def test_fields_take_what_the_settings_declare(homes):
    declared = declarations()
    metrics = declared["cluster.metric"].annotation.__args__
    assert tuple(homes.locator("[name='cluster.metric'] option").all_text_contents()) == metrics
    for key, refused, taken in [
        ("cluster.k", ["", "0", "2.5", "5..2", "41", "100001", "x"], ["2..4", "2, 5", "3"]),
        ("cluster.min_size", ["-1", "101%", "14"], ["13", "5%", ""]),
        ("cluster.max_size", ["13", "30%"], ["14", ""]),
        ("cluster.shares", ["1, 2", "1, 0, 1"], ["equal", "[2, 1, 1.5]", ""]),
    ]:
        for text in refused + taken:
            homes.fill(f"[name='{key}']", text)
            assert homes.is_enabled("#save") == (text in taken), (key, text)
    homes.get_by_text("Untick all").click()
    assert homes.is_disabled("#save")


def test_the_proposals_for_ragged_series_run(setup, command):
    walks = random_walks(20, 16, channels=2, shortest=10, dtype=np.float64)
    walks[0, 3] = np.nan
    np.save("walks.npy", walks)
    page = setup("input.path=walks.npy")
    assert page.locator("#preview path.member").count() == 40
    page.get_by_label("Weight of channel 1").fill("3")
    config = yaml.safe_load(saved_run(page, command)["config"])
    assert (config["cluster"]["metric"], config["preprocess"]["missing"]) == ("dtw", "interpolate")
    assert config["preprocess"]["attribute_weights"] == {"1": 3}


def test_unnamed_attributes_keep_their_places_among_those_chosen_before(setup, command):
    np.save("a.npy", np.random.default_rng(0).normal(size=(20, 6)) + 100 * np.arange(6))
    page = setup("input.path=a.npy", "input.exclude=1", "cluster.k=1")
    page.get_by_label("3", exact=True).uncheck()
    page.get_by_label("Weight of 4").fill("4")
    assert saved_run(page, command)["centroids"][0] == pytest.approx([0, 200, 800, 500], abs=2)


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("postgresql://ann:s3cr@t@db/x", "postgresql://ann:${DATABASE_PASSWORD}@db/x"),
        ("postgresql://db/x?password=s3cret&a=1", "postgresql://db/x?password=${DATABASE_PASSWORD}&a=1"),
        ("postgresql://ann:s3cret${REST}@db/x", "postgresql://ann:${DATABASE_PASSWORD}@db/x"),
        ("postgresql://${WHO}:${WORD}@db/x", "postgresql://${WHO}:${WORD}@db/x"),
        ("sqlite:///a.db", "sqlite:///HERE/a.db"),
        ("logs/*.csv", "HERE/logs/*.csv"),
        ("~/a.csv", "~/a.csv"),
    ],
)
def test_a_path_holds_anywhere_and_has_no_password(path, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert portable_path(path) == shown.replace("HERE", str(tmp_path))


@pytest.mark.parametrize("target", ["a.csv", "run.yaml", "link.html", "notes.html", "."])
def test_the_page_replaces_only_an_earlier_page(command, target):
    files = {"a.csv": "id,a,b\np,1,2\nq,3,4\n", "run.yaml": "input: {path: a.csv}", "notes.html": "<p>mine"}
    for name, text in files.items():
        Path(name).write_text(text)
    Path("link.html").symlink_to("a.csv")
    assert command("inspect", "run.yaml", "--html", target)[0] == 2
    assert {name: Path(name).read_text() for name in files} == files
    assert [command("inspect", "run.yaml", "--html", "page.html")[0] for _ in range(2)] == [0, 0]
