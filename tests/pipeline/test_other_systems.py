"""What Windows, macOS, GitHub and Obsidian do differently, as far as Linux can stand in for them."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import REPOSITORY
from wiki_build.ingest.scan import scan_sources, unreadable
from wiki_build.pages.rendering.disk import WikiFolder
from wiki_build.text.markup import heading_slug


def test_a_service_leaves_the_pipe_of_its_parent_to_no_library_and_ends_with_it(tmp_path):
    (tmp_path / "waits.py").write_text(
        "import os, time\nprint(os.path.samestat(os.fstat(0), os.stat(os.devnull)), flush=True)\ntime.sleep(300)"
    )
    with subprocess.Popen(
        [sys.executable, "-m", "assets.tethered", "waits"],
        env=os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{REPOSITORY}"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        assert process.stdout.readline() == b"True\n"
        process.stdin.close()
        assert process.wait(100) != 0


def test_a_users_notes_folder_is_not_the_products_where_case_is_ignored(folder):
    for path in ("raw/a.md", "Notes/diary.md", "Notes/edits/a.md", "Notes/chats/b.md"):
        (folder.root / path).parent.mkdir(parents=True, exist_ok=True)
        (folder.root / path).write_text("Text.")
    (folder.root / "notes").symlink_to("Notes")
    assert {*scan_sources(folder.project, ("raw",)).documents} == {"raw/a.md", "notes/chats/b.md"}
    whole = {path.lower() for path in scan_sources(folder.project, (".",)).documents}
    assert whole == {"raw/a.md", "notes/diary.md", "notes/chats/b.md"}


def test_a_file_that_windows_holds_for_a_moment_is_replaced(tmp_path, monkeypatch):
    held = PermissionError(errno.EACCES, "in use")
    held.winerror = 32
    refusals, replace = [held, held], Path.replace

    def refusing(new, file):
        if refusals:
            raise refusals.pop()
        return replace(new, file)

    monkeypatch.setattr(Path, "replace", refusing)
    WikiFolder(tmp_path).write("a.md", "New")
    assert (tmp_path / "a.md").read_text() == "New"


@pytest.mark.parametrize(
    ("system", "number", "fix"),
    [("win32", errno.ENOENT, "LongPathsEnabled"), ("darwin", errno.EPERM, "Privacy & Security")],
)
def test_a_refusal_by_the_system_gets_its_own_fix(monkeypatch, system, number, fix):
    error = OSError(number, "refused", "a" * 270)
    assert fix not in unreadable("a", error).reason
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        reason = unreadable("a", error).reason
    assert fix in reason


def test_an_anchor_keeps_vowel_marks():
    assert heading_slug("हिन्दी भाषा?") == "हिन्दी-भाषा"
    assert heading_slug(" What's new_in 2.0 (茶)? ") == "whats-new_in-20-茶"


def test_a_folder_named_for_a_year_gives_a_tag_that_obsidian_takes(folder):
    folder.write({"2024/kiln.md": "# Kiln\n\nThe kiln reached cone six after nine hours."}).build()
    (card,) = folder.cards().values()
    assert (card["category"], card["tags"]) == ("2024", ["_2024"])
