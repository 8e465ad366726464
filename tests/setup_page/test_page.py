"""The set-up page in a browser, from the command to the report."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from jobs import random_walks, read_result

ODD_NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture
def visit(browser, command):
    """Starts `tsclust setup`, and opens its page.

    An error, or a request to another address, fails the test.
    """
    servers, contexts, events = [], [], []

    def open_page(*words, **options):
        words = [sys.executable, "-m", "tsclust", "setup", *words, "--no-browser"]
        servers.append(subprocess.Popen(words, stdout=subprocess.PIPE, text=True))
        address = re.search(r"(http://127\.0\.0\.1:\d+/)\S+", servers[-1].stdout.readline())
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: events.append(error.stack))
        page.on("dialog", lambda dialog: events.append(dialog.message))
        page.on("request", lambda request: request.url.startswith(address[1]) or events.append(request.url))
        page.goto(address[0])
        return settled(page)

    yield open_page
    for context, server in zip(contexts, servers, strict=True):
        context.close()
        server.terminate()
        server.communicate()
    assert not events


def settled(page):
    page.wait_for_selector("main[aria-busy=false]")
    return page


def test_an_ambiguous_table_is_settled_by_touch_and_keyboard_and_ends_on_the_report(visit):
    walks = random_walks(12, 6, 2)
    rows = [f"p{row},{day},{a:.3f},{b:.3f}" for row in range(12) for day, (a, b) in enumerate(walks[row])]
    Path("long.csv").write_text("\n".join([f"patient,day,count,{ODD_NAME}", *rows]))
    page = visit("input.path=long.csv", viewport={"width": 390, "height": 800}, has_touch=True)
    assert page.locator("#run").is_disabled() and ODD_NAME in page.inner_text("#table")
    page.get_by_label("Role of count").select_option("values")
    assert "12 samples x 6 time steps" in settled(page).inner_text("#account")
    page.get_by_label("Use 5").tap()
    settled(page).get_by_label("Number of clusters").fill("30")
    page.keyboard.press("Enter")
    assert "only 12 distinct" in settled(page).inner_text("#status")
    page.get_by_label("Number of clusters").fill("3")
    page.keyboard.press("Tab")
    settled(page).get_by_label("Least size").fill("4")
    page.keyboard.press("Enter")
    settled(page).locator("#save").tap()
    command = settled(page).inner_text("#command")
    page.get_by_label("Least size").fill("")
    page.keyboard.press("Enter")
    settled(page).locator("#open").tap()
    assert settled(page).inner_text("#command") == command
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.locator("#run").tap()
    page.wait_for_url("**/report?token=*")
    assert "Cluster 2" in page.inner_text("body")
    result = read_result("results")
    assert (result["counts"].tolist(), result["centroids"].shape) == ([4, 4, 4], (3, 5))


def test_a_run_shows_its_progress_and_stops_with_a_checkpoint(visit):
    np.save("noise.npy", np.random.default_rng(0).random((3000, 6)))
    page = visit("input.path=noise.npy", "cluster.k=9", "cluster.restarts=100000")
    page.click("#run")
    page.wait_for_selector("#log:has-text('iteration')")
    page.click("#stop")
    page.wait_for_selector("#status:has-text('Stopped')")
    assert Path("results/checkpoint.h5").exists() and page.locator("#run").is_enabled()
