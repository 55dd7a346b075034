"""The order of the index."""

import re

import pytest

from wiki_build.pages.rendering.listings import IndexEntry, render_index
from wiki_build.pages.rendering.page import Card

ROWS = [
    ("A / B / C", "raw/a/b/c/deep.md", 0),
    ("A / B", "raw/a/b/faq.md", 0),
    ("A / B", "raw/a/b/README.md", 0),
    ("A / B", "raw/a/b/part.md", 1),
    ("A", "raw/a/zoo.md", 0),
    ("General", "raw/loose.md", 0),
]


@pytest.mark.parametrize(
    ("last", "order"),
    [
        ("plan", "zoo README part faq deep loose plan"),
        ("overview", "overview loose zoo README part faq deep"),
    ],
)
def test_front_pages_and_parents_come_first(last, order):
    entries = [
        IndexEntry(Card(source, source, "concept", (), "", (), category, (source,)), depth)
        for category, source, depth in [*ROWS, ("General", f"raw/{last}.md", 0)]
    ]
    text = render_index(entries, "en", "markdown", 100)["index.md"]
    assert re.findall(r"- \[.*/(\w+)\.md\]", text) == order.split()
