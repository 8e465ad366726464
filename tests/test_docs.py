import re

import pytest

from jobs import PROJECT, python

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def test_the_settings_page_is_current():
    written = python(PROJECT / "docs" / "write_settings.py").stdout
    assert written == (PROJECT / "docs" / "settings.md").read_text(), "run docs/write_settings.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        assert (target := page.parent / (name or page.name)).exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()
