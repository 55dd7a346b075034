"""What a search finds, and the table that it reads."""

import subprocess
import sys

import pytest

from serve import Scope, Wiki
from tests.conftest import Folder
from tests.notes import THREE

NOTES = {
    "uploader.md": "# Uploader\n\nSet `max_size` to bound a batch, and pass `--force` to send it again.",
    "sizes.md": "# Max size\n\nThe max size of a batch is a size that we force on all. Max chose the size.",
    "old.md": "# Old firmware\n\nFirmware 1.2 drops packets in the cold.",
    "patch.md": "# Patched firmware\n\nFirmware 1.2.3 mends the clock, as firmware 2.1 does.",
    "new.md": "# New firmware\n\nFirmware 1.25 has 1 radio and 2 batteries.",
    "policy.md": "# Bucket policy\n\nThe role may call s3:PutObject and KilnController on the bucket.",
    "leave.md": "# Days away\n\nEveryone will receive twenty days of annual leave.",
    "money.md": "---\nkeywords: [per diem]\n---\n# Expenses\n\nReimbursement takes a week.",
    "door.md": "# Door\n\nThe door has the key AKIAQWERTYUIOPASDFGH. %% The porcupine knows. %%",
    "diary.md": "---\nprivate: true\n---\n# Diary\n\nI met the xylophonist.",
    "board/merger.md": "# Merger\n\nWe will buy Quillonware in the spring.",
    "team/lunch.md": "# Lunch\n\nLunch is at noon.",
    "adr-3.md": "---\nsuperseded_by: adr-9.md\n---\n# Session store\n\nSessions are stored in Memcached.",
    "adr-9.md": "# New store\n\nSessions are now stored in Redis.",
}


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    built = Folder(tmp_path_factory.mktemp("search")).write(NOTES)
    built.configure('[synonyms]\nfurlough = ["annual leave"]')
    assert built.build().ok
    return built


def sources(hits):
    return [hit.source.removeprefix("raw/") for hit in hits]


@pytest.mark.parametrize(
    ("query", "first", "corrected"),
    [
        ("max_size", "uploader.md", ""),
        ("--force", "uploader.md", ""),
        ("max size", "sizes.md", ""),
        ("firmware 1.2", "old.md", ""),
        ("v1.2", "old.md", ""),
        ("1.25", "new.md", ""),
        ("1.2.3", "patch.md", ""),
        ('"size that we force"', "sizes.md", ""),
        ("s3:PutObject", "policy.md", ""),
        ("reimb", "money.md", "reimbursement"),
        ("max_si", "uploader.md", "max_size"),
        ("KilnContr", "policy.md", "KilnController"),
        ("reimbursmnet", "money.md", "reimbursement"),
        ("recieve", "leave.md", "receive"),
        ("anual leave", "leave.md", "annual leave"),
        ("per diem", "money.md", ""),
        ("furlough", "leave.md", ""),
    ],
)
def test_what_was_meant_comes_first(notes, query, first, corrected):
    hits = notes.reader().search(query)
    assert (sources(hits)[:1], hits[0].corrected) == ([first], corrected)


def test_one_version_or_identifier_is_no_other(notes):
    wiki = notes.reader()
    assert sources(wiki.search("1.2")) == ["old.md", "patch.md"]
    for query in ("s3:GetObject", "GetObject"):
        assert not any(hit.corrected for hit in wiki.search(query))


@pytest.mark.parametrize(
    "query", ["xqzjv wkkp", "asdf qwer", "foo_size_baz", "9.1.2", '"size of force"', "?!"]
)
def test_nonsense_finds_nothing(notes, query):
    assert notes.reader().search(query) == []


@pytest.mark.parametrize(
    "query", ["porcupin", "porcupnie", "xylophon", "xylophonsit", "AKIAQWERTY", "Quillonw", "quillonwere"]
)  # fmt: skip
def test_no_correction_comes_from_what_the_caller_may_not_read(notes, query):
    is_published = query.lower().startswith("quillon")
    assert any(hit.corrected for hit in notes.reader().search(query)) == is_published
    assert Wiki(notes.root, scope=Scope(["raw/team"])).search(query) == []


def test_the_command_shows_the_correction_and_what_is_superseded(notes):
    assert notes.run("search", "reimb").stdout.startswith("Showing results for “reimbursement”.")
    first, second, *_ = notes.run("search", "sessions stored").stdout.split("\n\n")
    assert "Redis" in first and "SUPERSEDED" not in first
    assert "Memcached" in second and "[SUPERSEDED]" in second


@pytest.fixture
def edited(folder, monkeypatch):
    """As in a large wiki, where a build replaces only the rows of changed pages."""
    monkeypatch.setattr("wiki_build.pipeline.indexing._MOST_RECENT", 3)
    others = {f"{name}.md": f"# {name}\n\nThe {name} is blue." for name in ("van", "shed")}
    folder.write(THREE | others).build()
    for hours in ("ten", "eleven"):
        text = f"# Kiln\n\nThe kiln burns for {hours} hours.\n\nDon't open the kiln. 谢谢，绿茶。"
        folder.write({"kiln.md": text}).build()
    folder.delete("tea.md")
    folder.write({"gas.md": "# Gas\n\nThe propane for the kiln comes in bottles. 红茶。"}).build()
    return folder


def test_a_table_with_replaced_rows_finds_what_a_fresh_one_does(edited):
    def found():
        queries = ("What does the kiln burn?", "propane", "绿茶", "eleven", "ten", "green tea")
        return [{(hit.path, hit.text) for hit in wiki.search(query)} for query in queries]

    wiki = edited.reader()
    assert len(wiki.snapshot().generation.search_recent) == 3
    before = found()
    edited.build(force=True)
    assert wiki.snapshot().generation.search_recent == ()
    assert all(before[:4]) and found() == before


def test_a_reader_that_followed_the_builds_says_what_a_new_one_does(edited):
    def said(wiki):
        return wiki.ask("What does the kiln burn?", record=False), wiki.graph(), wiki.links("Kiln")

    wiki = edited.reader()
    before = said(wiki)
    edited.delete("gas.md")
    edited.write({"wood.md": "# Wood\n\nThe [kiln](kiln.md) now burns oak."}).build()
    assert before != said(wiki) == said(edited.reader())


def test_the_table_is_renewed_once_many_pages_have_changed(edited, monkeypatch):
    def fail(folder, rows):
        (folder / "part").mkdir(parents=True)
        raise OSError

    wiki = edited.reader()
    with monkeypatch.context() as patch:
        patch.setattr("wiki_build.pipeline.indexing.write_table", fail)
        edited.edit("van.md", "blue", "green")
        assert edited.build().ok
    assert len([*edited.project.search_folder.iterdir()]) == 1
    earlier = wiki.snapshot()
    assert len(earlier.generation.search_recent) == 4 and wiki.search("propane")

    edited.edit("gas.md", "bottles", "tanks")
    edited.build()
    assert wiki.snapshot().generation.search_recent == ()
    assert "tanks" in wiki.search("propane")[0].text
    assert any("bottles" in row.text for row in earlier.table.rows())
    assert edited.differences() == {}

    edited.edit("gas.md", "tanks", "flasks")
    edited.build()
    assert len([*edited.project.search_folder.iterdir()]) == 1
    assert len(wiki.snapshot().generation.search_recent) == 1


def test_the_client_for_remote_catalogs_is_loaded_only_for_a_program_that_uses_it():
    program = """
import sys
from wiki_build.search.table import load_lancedb
load_lancedb()
assert "lance_namespace_urllib3_client.api" not in sys.modules
from lance_namespace_urllib3_client import TableApi
"""
    subprocess.run([sys.executable, "-c", program], check=True)
