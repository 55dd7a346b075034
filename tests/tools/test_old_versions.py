"""A source that is written over keeps its old version, until it is forgotten."""

import subprocess

import pytest

from serve import Client, Scope, Wiki
from serve.tokens import Tokens
from tests.notes import KILN, TEA
from tests.serving import serving
from tests.tools.test_adding import add, zipped
from wiki_build.errors import NotFoundError

FIRST = b"# Kiln\r\n\r\nThe zorblax kiln is fired on Fridays, by caf\xe9 light.\r\n"


def holding(folder, word=b"zorblax"):
    files = (file for file in folder.root.rglob("*") if file.is_file())
    return [file for file in files if word in file.read_bytes()]


def test_each_old_version_is_kept_byte_for_byte_and_out_of_git(folder):
    assert add(folder, "kiln.md", FIRST)["old_versions"] == {}
    versions, kept = [FIRST, KILN.encode(), TEA.encode(), KILN.encode()], []
    for new in versions[1:]:
        kept.append(add(folder, "kiln.md", new, "--replace")["old_versions"]["raw/kiln.md"])
    assert [(folder.root / path).read_bytes() for path in kept] == versions[:-1]
    assert add(folder, "kiln.md", KILN.encode(), "--replace")["old_versions"] == {}

    add(folder, "pots.zip", zipped({"a.md": FIRST, "b.md": TEA}))
    said = add(folder, "pots.zip", zipped({"a.md": KILN, "b.md": TEA}), "--replace")
    ((source, old),) = said["old_versions"].items()
    assert source == "raw/pots/a.md" and (folder.root / old).read_bytes() == FIRST

    subprocess.run(["git", "init", "-q"], cwd=folder.root, check=True)
    listed = subprocess.check_output(["git", "status", "-s", "-uall"], cwd=folder.root, text=True)
    assert "raw/kiln.md" in listed and ".wiki" not in listed


def test_a_source_stays_if_its_old_version_cannot_be_kept(folder):
    add(folder, "kiln.md", FIRST)
    (folder.root / ".wiki").mkdir(exist_ok=True)
    (folder.root / ".wiki/old-versions").write_text("A file is in the way.")
    (refusal,) = add(folder, "kiln.md", TEA.encode(), "--replace", status=1)["refused"]
    assert "old-versions" in refusal["reason"]
    assert (folder.root / "raw/kiln.md").read_bytes() == FIRST


@pytest.mark.parametrize("is_seen", [True, False], ids=["built", "moved before any build"])
def test_no_reader_gets_an_old_version_and_forgetting_removes_it(folder, is_seen):
    add(folder, "kiln.md", FIRST)
    add(folder, "tea.md", b"# Tea\n\nThe quuxley tea is kept cold.")
    token = Tokens(folder.root).add("editor", Scope())[0]
    with serving(folder.root) as url, Client(url, token) as editor:
        old = editor.upload("new.md", KILN.encode(), replaces="raw/kiln.md").old_versions
        other = editor.upload("tea.md", TEA.encode(), replaces="raw/tea.md").old_versions
    if is_seen:
        folder.build()
        folder.write({"kiln.md": f"{KILN}\nIt has a new door.\n"})
    folder.move("kiln.md", "oven.md")
    folder.build()
    kept = folder.root / old["raw/kiln.md"]
    assert kept in holding(folder) and not any("wiki" in file.parts for file in holding(folder))
    with pytest.raises(NotFoundError):
        Wiki(folder.root).source(old["raw/kiln.md"])

    folder.json("forget", "raw/oven.md")
    assert holding(folder) == []
    assert b"quuxley" in (folder.root / other["raw/tea.md"]).read_bytes()
