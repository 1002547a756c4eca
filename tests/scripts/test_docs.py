"""The docs agree with each other and with the source."""

import functools
import os
import re
from pathlib import Path

import pytest
from node import ROOT

INDEX = ROOT / "docs/README.md"


def files(*suffixes):
    """The repository's own files: none of git's, of a build or of an installed package."""
    for folder, subfolders, names in os.walk(ROOT):
        is_build = "meson-private" in subfolders or Path(folder) == ROOT / "build"
        subfolders[:] = [] if is_build else sorted({*subfolders} - {".git", "node_modules"})
        if not is_build:
            yield from (Path(folder, name) for name in sorted(names) if name.endswith(suffixes))


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them: a heading that is repeated gets a number."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    repeats = [names[:index].count(name) for index, name in enumerate(names)]
    return {f"{name}-{repeat}" if repeat else name for name, repeat in zip(names, repeats)}


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", files(".md"), ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for target, anchor in links(page):
        assert target.exists() and target.is_relative_to(ROOT), target
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"


def test_the_index_links_to_every_page():
    pages = {*INDEX.parent.rglob("*.md")} - {INDEX}
    assert pages - {target for target, _ in links(INDEX)} == set()


@functools.cache
def product_source():
    """Each file's text without its comment lines, and with adjacent string literals joined."""
    texts = {}
    for file in files(".cc", ".h", ".py", ".capnp"):
        if not file.is_relative_to(ROOT / "tests"):
            code = re.sub(r"^ *(//|# ).*", "", file.read_text(), flags=re.MULTILINE)
            texts[file] = re.sub(r'"\s*\n\s*f?"', "", code)
    return texts


def test_every_message_in_troubleshooting_is_in_the_source():
    tables = (ROOT / "docs/troubleshooting.md").read_text().split("\n## ", 1)[1]
    rows = re.findall(r"^\| (?!Message )(.*?) \|", tables, re.MULTILINE)
    assert rows

    def is_written(row):
        # An ellipsis stands for what varies. A part may end where two strings are added.
        parts = [part.strip(" .,:") for part in re.fullmatch("`(.*)`", row)[1].split("…")]
        return any(all(part in text for part in parts) for text in product_source().values())

    assert [row for row in rows if not is_written(row)] == []


def test_every_page_that_the_source_names_exists():
    named = {
        (str(file.relative_to(ROOT)), page)
        for file in product_source()
        for page in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", file.read_text())
    }
    assert named
    assert {(file, page) for file, page in named if not (ROOT / page).exists()} == set()


def test_every_security_promise_names_tests_that_exist():
    promises = re.split(r"^\d+\. ", (ROOT / "docs/security.md").read_text(), flags=re.MULTILINE)[1:]
    assert promises
    for promise in promises:
        cited = re.findall(r"\[`(\w+)`\]\(\.\./(tests/[^)]+)\)", promise)
        assert cited, promise
        for name, path in cited:
            assert re.search(rf"(def |, ){name}[()]", (ROOT / path).read_text()), name
