"""Exact search, reading by symbol, and the file that an agent is told to edit."""

import shutil

import pytest

from serve import Client, Scope
from tests.conftest import Folder
from tests.serve.test_mcp import call
from tests.serving import serving
from wiki_build.errors import NotFoundError, UsageError

KILN = """\
MAX_HEAT = 1300


def fire(load):
    return load.heat(MAX_HEAT)


class KilnController:
    def fire(self):
        \"""Lights the burner.\"""
        return fire(self)

    def cool(self):
        return 0
"""
OVEN = """\
package oven

type Oven struct {
\theat int
}

func other() {
}

func (o *Oven) Bake() {
\to.heat++
}
"""
GUIDE = """\
Glazing
=======

.. A comment about the walrus.

.. note::

   Stir first.

Dip each pot in the ``celadon`` glaze for three seconds.
"""
SOURCES = {
    "code/kiln.py": KILN,
    "code/oven.go": OVEN,
    "guide.rst": GUIDE,
    "door.md": "---\nowner: walrus\n---\n# Door\n\nThe key is AKIAQWERTYUIOPASDFGH. <!-- walrus -->\n\n"
    "The lock (a.k.a. the latch) sticks. The code is under the mat.\n\nThe bell is loud.\n",
    "diary.md": "---\nprivate: true\n---\n# Diary\n\nI met the walrus.",
    "docs/long.md": f"# Long\n\n{'a' * 40} and {'more words ' * 80}needle.",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("grep")).write(SOURCES)
    assert folder.build().ok
    return folder


def places(found):
    return [(each.original.removeprefix("raw/"), *each.lines) for each in found.excerpts]


def test_a_string_is_taken_as_it_stands_unless_it_is_a_regex(built):
    wiki = built.reader()
    assert places(wiki.grep("MAX_HEAT")) == [("code/kiln.py", 1, 1), ("code/kiln.py", 5, 5)]
    assert places(wiki.grep("(a.k.a.")) == [("door.md", 8, 8)]
    assert places(wiki.grep("max_heat")) == places(wiki.grep("MAX.HEAT")) == []
    assert places(wiki.grep(r"^max.heat = \d{4}$", regex=True, ignore_case=True)) == [
        ("code/kiln.py", 1, 1)
    ]
    few = wiki.grep("heat", folders="code/oven.go", limit=1)
    assert places(few) == [("code/oven.go", 4, 4)] and few.has_more
    assert wiki.grep("needle").excerpts[0].text.endswith("needle.")


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("(open", "not a valid regular expression"),
        ("(?R)", "not a valid regular expression"),
        ("((a{999}){999}){999}", "too large"),
        (r"(a|aa|a?)+\1\d", "takes too long"),
        ("", "Give a pattern"),
    ],
)
def test_a_bad_pattern_gets_a_clear_error(built, monkeypatch, pattern, said):
    monkeypatch.setattr("wiki_build.answering.grep._SECONDS", 0.2)
    with pytest.raises(UsageError, match=said):
        built.reader().grep(pattern, regex=True)


def test_only_masked_and_published_text_in_the_scope_is_searched(built, tmp_path):
    folder = Folder(shutil.copytree(built.root, tmp_path / "copy"))
    wiki = folder.reader()
    assert places(wiki.grep("walrus|AKIAQWERTYUIOP", regex=True)) == []
    coder = wiki.within(Scope(["raw/code"]))
    assert coder.grep("MAX_HEAT").excerpts and not coder.grep("bell").excerpts
    with pytest.raises(NotFoundError):
        wiki.within(Scope(["raw/docs"])).symbol("fire")

    assert wiki.grep("under the mat").excerpts
    folder.type(wiki.page("Door").path, " The code is under the mat. (", " (")
    folder.build()
    assert places(wiki.grep("under the mat")) == []
    assert places(wiki.grep("The bell")) == [("door.md", 10, 10)]

    folder.configure("review = true")
    folder.write({"plan.md": "# Plan\n\nWe will paint the gate."}).build()
    assert places(wiki.grep("paint")) == []
    folder.edit("door.md", "loud", "quiet")
    assert "door.md:10 [STALE" in folder.run("grep", "bell").stdout


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("fire", [("code/kiln.py", 4, 5), ("code/kiln.py", 9, 11)]),
        ("KilnController.fire()", [("code/kiln.py", 9, 11)]),
        ("raw/code/kiln.py::cool", [("code/kiln.py", 13, 14)]),
        ("kiln.KilnController", [("code/kiln.py", 8, 14)]),
        ("Oven", [("code/oven.go", 3, 5), ("code/oven.go", 10, 12)]),
    ],
)
def test_a_symbol_is_read_whole(built, name, expected):
    assert places(built.reader().symbol(name)) == expected


def test_every_interface_gives_the_same(built):
    wiki = built.reader()
    with serving(built.root) as url, Client(url) as client:
        assert client.grep("he.t", regex=True) == wiki.grep("he.t", regex=True)
        assert client.symbol("Bake") == wiki.symbol("Bake")
        with pytest.raises(UsageError, match="not a valid"):
            client.grep("[", regex=True)
    assert built.run("grep", "-E", "^MAX").stdout == "raw/code/kiln.py:1: MAX_HEAT = 1300\n"
    assert built.run("symbol", "cool").stdout.startswith("raw/code/kiln.py:13-14\n    def cool")
    assert call(built, "grep", pattern="= 1300") == "raw/code/kiln.py#L1-L1: MAX_HEAT = 1300"
    assert call(built, "read", name="KilnController.cool").endswith("14\t        return 0")


def test_what_comes_from_a_copy_names_the_file_and_the_line_to_edit(built):
    question = "How long is each pot dipped in the glaze?"
    for tool, given in (("ask", "question"), ("search", "query")):
        assert "line 10 of raw/guide.rst" in call(built, tool, **{given: question})
        assert "raw/guide.rst, line 10" in built.run(tool, question).stdout
    assert call(built, "grep", pattern="celadon").startswith("line 10 of raw/guide.rst")


def test_a_pattern_sees_one_line_at_a_time(folder):
    folder.write({"list.md": "# List\n\nBuy clay\n\nFire the kiln.\n"}).build()
    for pattern in (r"\ABuy", r"clay\Z", r"clay(?!\s)", r"(?<!\s)Buy", r"clay\s*+$"):
        found = folder.reader().grep(pattern, regex=True).excerpts
        assert [each.text for each in found] == ["Buy clay"], pattern
