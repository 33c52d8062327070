"""The manual's links, and the pages that the code names, lead somewhere."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def links(page):
    spans = (span for block in blocks(page) for span in block.children or ())
    return [link for span in spans if (link := span.attrGet("href") or span.attrGet("src"))]


def anchors(page):
    """Those that GitHub gives to the headings."""
    tokens = blocks(page)
    headings = (tokens[i + 1] for i, each in enumerate(tokens) if each.type == "heading_open")
    texts = ("".join(span.content for span in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


def is_broken(page, link):
    url = urlsplit(link)
    if url.scheme:
        return False
    target = page.parent / unquote(url.path) if url.path else page
    return not target.exists() or (bool(url.fragment) and url.fragment not in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_exists(page):
    assert [link for link in links(page) if is_broken(page, link)] == []


def test_a_missing_page_picture_or_heading_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# `/ok` to test\n\n```sh\n# comment\n```\n\n"
        "[a](#ok-to-test) [b](a.md#comment) ![c](c.png)\n\n| d |\n|---|\n| [d](d.md) |\n"
    )
    broken = [link for link in links(page) if is_broken(page, link)]
    assert broken == ["a.md#comment", "c.png", "d.md"]


def test_the_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {ROOT / urlsplit(link).path for link in links(readme)} == {readme}


def test_the_pages_that_the_code_names_exist():
    patterns = ["reviewbot/**/*.py", "benchmarks/**/*.py", "workflows/*.yml", "action.yml"]
    text = "\n".join(file.read_text("utf-8") for each in patterns for file in ROOT.glob(each))
    named = set(re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", text))
    assert named
    assert [link for link in named if is_broken(ROOT / "README.md", link)] == []
