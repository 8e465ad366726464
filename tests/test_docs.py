import re

import pytest

from jobs import PROJECT, python

PAGES = [PROJECT / "README.md", PROJECT / "CONTRIBUTING.md", *sorted((PROJECT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


@pytest.mark.parametrize("name", ["settings", "api"])
def test_a_generated_page_is_current(name):
    written = python(PROJECT / "docs" / f"write_{name}.py").stdout
    assert written == (PROJECT / "docs" / f"{name}.md").read_text(), f"run docs/write_{name}.py"


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md", "docs/sources.md"])
def test_the_modules_that_a_page_names_exist(page):
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", (PROJECT / page).read_text())
    roots = PROJECT, PROJECT / "src" / "tsclust"
    assert paths and [path for path in paths if not any((root / path).exists() for root in roots)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        assert (target := page.parent / (name or page.name)).exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    assert page.name == "README.md" or page.relative_to(PROJECT).as_posix() in PAGES[0].read_text()
