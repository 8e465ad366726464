import re

import pytest

from jobs import PROJECT, python

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def test_the_settings_page_is_current():
    written = python(PROJECT / "docs" / "write_settings.py").stdout
    assert written == (PROJECT / "docs" / "settings.md").read_text(), "run docs/write_settings.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()
