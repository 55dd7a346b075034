"""One document, saved as Markdown, as a web page, as a PDF that Chromium printed, and as docx."""

import re
import shutil

import pypdfium2
import pytest
from markdown_it import MarkdownIt

from tests.conftest import Folder
from tests.ingest.test_docx import docx, item, p, table
from tests.notes import filler
from wiki_build.answering.snapshot import Published
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.store.ledger import open_ledger

TITLE = "Studio kiln handbook"
ROWS = [("Glaze", "Cone", "Hours"), ("Celadon", "10", "9"), ("Tenmoku", "9", "11")]
STEPS = ["Open the damper halfway.", "Light the left burner first.", "Log the time and the gas."]
LAST = "The spare key of the gas cage is in drawer 19."
SECTIONS = {
    "Loading the gas kiln shelves": [*filler("shelves", 22).split("\n\n"), STEPS],
    "Glaze firing schedules and cones": [*filler("cones", 22).split("\n\n"), ROWS, "Wait 24 h."],
    "Locking the propane cage overnight": [*filler("cage", 22).split("\n\n"), LAST],
}
OPENING = "This handbook covers the 300-litre kiln & its burners; firings reach 1,240 °C. " * 5


def as_markdown():
    def block(content):
        if content is ROWS:
            rows = [f"| {' | '.join(row)} |" for row in ROWS]
            return "\n".join([rows[0], "|---|---|---|", *rows[1:]])
        return "\n".join(f"1. {step}" for step in STEPS) if content is STEPS else content

    sections = [b for name, own in SECTIONS.items() for b in (f"## {name}", *map(block, own))]
    return "\n\n".join([f"# {TITLE}", OPENING.strip(), *sections]) + "\n"


def as_html():
    article = MarkdownIt().enable("table").render(as_markdown())
    return f"""<!doctype html><meta charset="utf-8"><title>{TITLE} | Clay Works</title>
<style>@media print {{ nav, footer {{ display: none }} }} td, th {{ padding: 0 2em; text-align: left }}</style>
<nav><a href="/">Home</a> <a href="/shop">Shop</a></nav><main>{article}</main><footer>© Clay Works</footer>"""


def as_docx():
    def block(content):
        if content is STEPS:
            return "".join(item(step, 1) for step in STEPS)
        return table(*ROWS) if content is ROWS else p(content)

    sections = [b for name, own in SECTIONS.items() for b in (p(name, "1"), *map(block, own))]
    return docx(p(TITLE, "a3"), p(OPENING.replace("&", "&amp;")), *sections)


@pytest.fixture(scope="module")
def wiki(tmp_path_factory, browser):
    page = browser.new_page()
    page.set_content(as_html())
    margin = dict.fromkeys(["top", "bottom", "left", "right"], "2cm")
    pdf = page.pdf(display_header_footer=True, margin=margin)
    folder = Folder(tmp_path_factory.mktemp("formats"))
    files = {"a.md": as_markdown(), "b.html": as_html(), "c.pdf": pdf, "d.docx": as_docx()}
    assert folder.write(files).build().ok
    return folder


def facts(folder, source):
    """By page title, each passage with its lines."""
    with open_ledger(folder.project.ledger_file) as ledger:
        published = Published(folder.project, ledger)
        own = (i for i, p in published.pages.items() if published.source_path(p.source) == source)
        return {
            c.title: [p for _, p in c.passages]
            for i in own
            for c in [published.value(claims_of, i)]
        }


@pytest.mark.parametrize("source", ["raw/b.html", "raw/c.pdf", "raw/d.docx"])
def test_each_format_gives_the_same_pages_and_facts(wiki, source):
    found, wanted = (
        {title: [passage.text for passage in own] for title, own in facts(wiki, each).items()}
        for each in (source, "raw/a.md")
    )
    assert sorted(wanted) == sorted([TITLE, *SECTIONS])
    assert found == wanted
    lines = wiki.text(f"sources/{source}.md").split("\n")
    for passage in (passage for own in facts(wiki, source).values() for passage in own):
        assert passage.quote in "\n".join(lines[passage.first - 1 : passage.last])


def test_each_citation_of_the_pdf_names_the_page_that_has_its_words(wiki):
    with pypdfium2.PdfDocument(wiki.root / "raw/c.pdf") as pdf:
        pages = [" ".join(page.get_textpage().get_text_bounded().split()) for page in pdf]
    cited = re.findall(r"(?m)^(\w.*) \(\[p\. (\d+) L\d+\]", wiki.everything())
    assert len(cited) > 60 and len({page for _, page in cited}) == len(pages) > 2
    assert all(words in pages[int(page) - 1] for words, page in cited)


def test_a_clone_passes_the_checks(wiki, tmp_path):
    clone = Folder(shutil.copytree(wiki.root, tmp_path / "clone", ignore=lambda *_: [".wiki"]))
    assert clone.json("check")["ok"]


def test_a_hit_names_its_page(wiki):
    hits = wiki.reader().search("spare key drawer", 4)
    [hit] = [hit for hit in hits if hit.original == "raw/c.pdf"]
    assert hit.quote == LAST and re.fullmatch(r"p\. [3-9]", hit.place)
