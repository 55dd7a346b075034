"""Which files a scan takes."""

import random
import re
import subprocess
import unicodedata
from queue import SimpleQueue

import pytest

from tests.conftest import Folder
from tests.ingest.test_gate import idle_report
from wiki_build.ingest.listing import DEEPEST
from wiki_build.ingest.scan import scan_sources
from wiki_build.schedule.watcher import SaveListener

FILES = ["a.md", "b.txt", "c.pdf", "build/a.md", "sub/a.md", "sub/b.txt", "sub/build/a.md"]


def scanned(folder, *folders):
    return scan_sources(folder.project, folders or ("raw",))


def reasons(scan):
    return {problem.path: problem.reason for problem in scan.skipped}


@pytest.mark.parametrize(
    ("ignore_files", "left_out"),
    [
        ({".gitignore": "# Output\nbuild/\n"}, "build/a.md sub/build/a.md"),
        ({".gitignore": "/build\n[oops\n!\n"}, "build/a.md"),
        ({".gitignore": "*.txt", "sub/.gitignore": "!b.txt"}, "b.txt"),
        ({".gitignore": "sub/**\n!sub/a.md"}, "sub/b.txt sub/build/a.md"),
        ({".gitignore": "*\n!*/\n!*.md"}, "b.txt c.pdf sub/b.txt"),
        ({"sub/.gitignore": "*"}, "sub/a.md sub/b.txt sub/build/a.md"),
        ({".wikiignore": "\ufeff*.pdf\r\nsub/*.md\r\n".encode("utf-16-le")}, "c.pdf sub/a.md"),
        ({"../.wikiignore": "raw/build\n*.txt\n!/raw/b.txt"}, "build/a.md sub/b.txt"),
        ({".gitignore": "build/", "../.wikiignore": "!raw/build/"}, "sub/build/a.md"),
        # What only keeps the sources out of git.
        ({"../.gitignore": "raw/"}, ""),
        ({"../.gitignore": "/raw/*\n!/raw/.gitkeep\n!src/a.py"}, ""),
        ({"../.gitignore": "*\n!*.py"}, ""),
        ({"../.gitignore": "*\n!*/\n!*.py\n!*.png\n!Makefile"}, ""),
        ({"../.gitignore": "*\n!*/\n!*.py", "sub/a.py": "a = 1"}, " ".join(FILES)),
        ({"../.gitignore": "*\n!*/\n!*.rst"}, " ".join(FILES)),
        ({".gitignore": "*\n!.gitignore"}, ""),
        ({"../.gitignore": "raw/\n*.txt\nraw/build"}, "b.txt build/a.md sub/b.txt"),
        ({"../.gitignore": "raw/*\n!raw/sub"}, "a.md b.txt c.pdf build/a.md"),
        ({".gitignore": "*.pdf\n*.txt"}, "b.txt c.pdf sub/b.txt"),
        # An exception in a .wikiignore.
        ({"../.gitignore": "sub/", "../.wikiignore": "!raw/sub/build/a.md"}, "sub/a.md sub/b.txt"),
        ({"../.gitignore": "sub/", ".wikiignore": "!b.txt"}, "sub/a.md sub/build/a.md"),
        ({"../.gitignore": "sub/", ".wikiignore": "!sub/*.txt"}, "sub/a.md sub/build/a.md"),
        ({".gitignore": "sub/*\n*.txt", ".wikiignore": "!sub/"}, "b.txt sub/b.txt"),
        (
            {".gitignore": "sub\n*.txt", ".wikiignore": "!*.txt"},
            "sub/a.md sub/b.txt sub/build/a.md",
        ),
    ],
)
def test_ignore_files(folder, ignore_files, left_out):
    scan = scanned(folder.write(dict.fromkeys(FILES, "Text.") | ignore_files))
    assert [name for name in FILES if f"raw/{name}" not in scan.documents] == left_out.split()
    assert bool(scan.skipped) == bool(left_out) and not scan.unreachable


def test_a_project_that_is_its_own_source_keeps_only_its_own_notes_against_git(folder):
    files = {
        "a.md": "A",
        "../c.pdf": "C",
        "../dist/a.md": "A",
        "../.gitignore": "notes/\n*.pdf\ndist",
        "../notes/mine.md": "M",
        "../notes/added/b.pdf": "B",
    }
    assert set(scanned(folder.write(files), ".").documents) == {"raw/a.md", "notes/added/b.pdf"}


def test_a_folder_of_the_users_called_notes_is_compiled_only_if_named(folder):
    folder.write({"a.md": "A", "../notes/mine.md": "M", "../notes/chats/c.md": "C"})
    assert set(scanned(folder).documents) == {"raw/a.md", "notes/chats/c.md"}
    assert 'add "notes" to `sources`' in reasons(scanned(folder))["notes/mine.md"]
    scan = scanned(folder, "raw", "notes")
    assert set(scan.documents) == {"raw/a.md", "notes/chats/c.md", "notes/mine.md"}
    assert not scan.skipped


@pytest.mark.parametrize("seed", range(12))
def test_what_git_ignores_stays_out(tmp_path, monkeypatch, seed):
    """Git itself is asked, about a project deep in a worktree."""
    dice, top = random.Random(seed), tmp_path / "tree"
    (tmp_path / "config").write_text(f"[core]\nexcludesFile = {tmp_path}/global\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))

    def git(folder, *arguments):
        command = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.org"]
        return subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)

    git(tmp_path, "init", "main")
    git(tmp_path / "main", "commit", "--allow-empty", "-m", "first")
    git(tmp_path / "main", "worktree", "add", top)
    folder = Folder(top / "team" / "project").write(dict.fromkeys(FILES, "Text."))
    patterns = "*.txt !b.txt build/ /a.md sub/*.md !a.md c.* **/raw/a.md project/raw/sub raw/build /team/**/b.txt"
    places = [top, top / "team", folder.root, folder.root / "raw", folder.root / "raw/sub"]
    files = [tmp_path / "global", tmp_path / "main/.git/info/exclude"]
    for file in (*files, *(place / ".gitignore" for place in places)):
        file.write_text("\n".join(dice.sample(patterns.split(), dice.randrange(3))))
    listed = git(folder.root, "ls-files", "--others", "--exclude-standard").stdout.split()
    assert set(scanned(folder).documents) == {path for path in listed if ".gitignore" not in path}


@pytest.mark.parametrize("pattern", ["raw/sub/build/", "*.txt", "/raw/a.md"])
def test_the_advice_lets_it_in(folder, pattern):
    folder.write(dict.fromkeys(FILES, "Text.") | {"../.gitignore": pattern})
    [advice] = re.findall("`(!.*)`", *reasons(scanned(folder)).values())
    assert len(scanned(folder.write({"../.wikiignore": advice})).documents) == len(FILES)


def test_each_pattern_is_reported_once(folder):
    files = dict.fromkeys([*FILES, unicodedata.normalize("NFD", "café.md")], "Text.")
    found = reasons(scanned(folder.write(files | {".gitignore": "*.txt\nbuild/\ncafé.md"})))
    assert len(found) == 3
    assert found["raw/b.txt"].startswith("ignored, with 1 more, by `*.txt` in raw/.gitignore. To")


def test_several_folders_give_each_file_once(folder):
    files = {f"../../{name}": "Text." for name in ("vault/a.md", "vault/b.md", "vault/old/c.md")}
    folder.write(files | dict.fromkeys(["a.md", "sub/a.md", "sub/b.txt"], "Text."))
    folder.write({".gitignore": "sub/\n*.txt", "../.wikiignore": "old/\n../vault/b.md"})
    (folder.root / "again").symlink_to("raw")
    seen = []
    folders = ("again", "raw/sub", "raw", "../vault")
    scan = scan_sources(folder.project, folders, lambda path, _: seen.append(path))
    assert sorted(seen) == ["../vault/a.md", "raw/a.md", "raw/sub/a.md"]
    assert reasons(scan)["again"] == "the same folder as raw"


def test_links_neither_loop_nor_repeat_nor_lead_outside(folder):
    folder.write({"a.md": "A", "a.png": "A", "../out/b.md": "B", "../out/b.png": "B"})
    links = {"loop": ".", "up": "../out", "same.md": "a.md", "same.png": "a.png"}
    for name, target in (links | {"b.md": "../out/b.md", "b.png": "../out/b.png"}).items():
        (folder.root / "raw" / name).symlink_to(target)
    scan = scanned(folder)
    assert (set(scan.documents), scan.attachments) == ({"raw/a.md"}, {"raw/a.png", "raw/same.png"})
    assert set(reasons(scan)) == {"raw/loop", "raw/up", "raw/same.md", "raw/b.md", "raw/b.png"}
    assert "outside the source folders. Copy the file here" in reasons(scan)["raw/b.md"]


def test_what_programs_leave_is_skipped_with_a_reason(folder):
    names = "py/pyvenv.cfg py/a.txt Page.html Page_files/ad.html My_files/a.md __MACOSX/a.md a.ZIP"
    deepest = "d/" * DEEPEST
    files = dict.fromkeys([*names.split(), f"{deepest}a.md", f"{deepest}d/a.md"], "Text.")
    scan = scanned(folder.write(files))
    assert set(scan.documents) == {"raw/Page.html", "raw/My_files/a.md", f"raw/{deepest}a.md"}
    assert set(reasons(scan)) == {"raw/py", "raw/Page_files", "raw/__MACOSX", "raw/a.ZIP"}
    assert "`wiki add raw/a.ZIP`" in reasons(scan)["raw/a.ZIP"]
    [refusal] = scan.unreachable
    assert refusal.path == f"raw/{deepest}d" and f"more than {DEEPEST} folders" in refusal.reason


def test_a_build_follows_the_ignore_file_and_tells_namesakes_apart(folder):
    folder.configure('sources = ["raw", "more"]')
    files = {
        "log.md": "Depth 4 m.",
        "../more/log.md": "Depth 9 m.",
        "../more/x/a.md": "See [[log]].",
    }
    assert not folder.write(files).build().warnings
    pages = {card["sources"][0]: path for path, card in folder.cards().items()}
    assert f"[log]({pages['more/log.md'].removeprefix('concepts/')})" in folder.text(
        "concepts/a.md"
    )
    assert idle_report(folder)
    folder.write({"../.wikiignore": "more/log.md"})
    assert idle_report(folder) is None
    assert folder.build().sources.removed == ["more/log.md"]
    assert "Depth 4" in folder.everything() and "Depth 9" not in folder.everything()


def test_the_watcher_notices_an_ignore_file(folder):
    saves = SimpleQueue()
    listener = SaveListener(folder.root, ["raw"], saves.put)
    try:
        folder.write({".gitignore": "a.md"})
        assert not saves.get(timeout=30).is_in_wiki
        assert listener.covers(folder.root, ["raw"])
        folder.write({"../.wikiignore": "a.md"})
        assert not listener.covers(folder.root, ["raw"])
    finally:
        listener.close()
