import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH (apt install chromium)")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page of the test's folder. A console message, an error or a request fails the test."""
    context, events = browser.new_context(viewport={"width": 1280, "height": 900}), []
    context.set_default_timeout(20_000)

    def open_page(name):
        page, address = context.new_page(), (tmp_path / name).as_uri()
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error.stack))
        page.on("request", lambda request: request.url == address or events.append(request.url))
        page.goto(address)
        assert not events
        return page

    yield open_page
    context.close()
    assert not events
