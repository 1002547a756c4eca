import re

import pytest
from node import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_security_promise_names_tests_that_exist():
    promises = re.split(r"^\d+\. ", (ROOT / "docs/security.md").read_text(), flags=re.MULTILINE)[1:]
    assert promises
    for promise in promises:
        cited = re.findall(r"\[`(\w+)`\]\(\.\./(tests/[^)]+)\)", promise)
        assert cited, promise
        for name, path in cited:
            assert re.search(rf"(def |, ){name}[()]", (ROOT / path).read_text()), name
