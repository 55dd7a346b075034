"""The search table, and the pages that have changed since it was written."""

import subprocess
import sys

import pytest

from tests.notes import THREE
from wiki_build.search.rows import searchable

WORDS = ("kiln", "the", "propane", "burning", "茶", "绿茶", "谢谢", "don't", "nowhere")


@pytest.fixture
def edited(folder):
    folder.write(THREE).build()
    folder.table_files = files_of(folder)
    for hours in ("ten", "eleven"):
        text = f"# Kiln\n\nThe kiln burns for {hours} hours.\n\nDon't open the kiln. 谢谢，绿茶。"
        folder.write({"kiln.md": text}).build()
    folder.delete("tea.md")
    folder.write({"gas.md": "# Gas\n\nThe propane for the kiln comes in bottles. 红茶。"}).build()
    return folder


def files_of(folder):
    return {file: file.stat().st_mtime_ns for file in folder.project.search_folder.rglob("*")}


def scores_by_lancedb(table, word):
    from lancedb.query import FullTextOperator, MatchQuery

    query = MatchQuery(searchable(word), "text", operator=FullTextOperator.AND)
    rows = table._table.search(query).limit(1000).to_list()
    return {(row["page"], row["position"]): row["_score"] for row in rows}


def test_edits_leave_the_table_alone_and_score_as_in_a_fresh_one(edited):
    assert files_of(edited) == edited.table_files
    wiki, question = edited.reader(), "What does the kiln burn?"
    index, hits = wiki.edition().search_index, wiki.search(question)
    edited.build(force=True)
    assert files_of(edited) != edited.table_files
    assert hits and wiki.search(question) == hits
    for word in WORDS:
        found = zip(*index.holding(word), strict=True)
        scores = {(index.pages[row], index.positions[row]): score for row, score in found}
        assert scores == pytest.approx(scores_by_lancedb(wiki.edition().table, word), rel=1e-5)
        assert bool(scores) == (word != "nowhere")


def test_a_reader_that_followed_the_builds_says_what_a_new_one_does(edited):
    def said(wiki):
        return wiki.ask("What does the kiln burn?", record=False), wiki.graph(), wiki.links("Kiln")

    wiki = edited.reader()
    before, table = said(wiki), wiki.edition().table
    edited.delete("gas.md")
    edited.write({"wood.md": "# Wood\n\nThe [kiln](kiln.md) now burns oak."}).build()
    assert before != said(wiki) == said(edited.reader())
    assert wiki.edition().table is table


def test_the_table_is_renewed_once_many_pages_have_changed(edited, monkeypatch):
    def fail(folder, rows):
        (folder / "part").mkdir(parents=True)
        raise OSError

    monkeypatch.setattr("wiki_build.build.indexing._MOST_RECENT", 2)
    wiki = edited.reader()
    with monkeypatch.context() as patch:
        patch.setattr("wiki_build.build.indexing.create_table", fail)
        edited.edit("gas.md", "bottles", "barrels")
        assert edited.build().ok
    assert files_of(edited) == edited.table_files
    earlier = wiki.edition()
    assert len(earlier.generation.search_recent) == 3

    edited.edit("gas.md", "barrels", "tanks")
    edited.build()
    assert wiki.edition().generation.search_recent == ()
    assert "tanks" in wiki.search("propane")[0].text
    assert any("barrels" in row.text for row in earlier.search_index.rows())
    assert edited.differences() == {}

    edited.edit("gas.md", "tanks", "flasks")
    edited.build()
    assert len([*edited.project.search_folder.iterdir()]) == 1
    assert len(wiki.edition().generation.search_recent) == 1


def test_the_client_for_remote_catalogs_is_loaded_only_for_a_program_that_uses_it():
    program = """
import sys
from wiki_build.search.table import load_lancedb
load_lancedb()
assert "lance_namespace_urllib3_client.api" not in sys.modules
from lance_namespace_urllib3_client import TableApi
"""
    subprocess.run([sys.executable, "-c", program], check=True)
