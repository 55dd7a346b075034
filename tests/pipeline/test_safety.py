"""People's text is safe, bad input stops nothing else, and a failed build leaves no harm."""

import os
import shutil
import threading

import pytest

from tests.notes import KILN, TEA, THREE
from wiki_build.store.lock import writer_lock

PAGE = "concepts/kiln.md"


@pytest.fixture
def built(folder):
    folder.write(THREE).build()
    return folder


def type_into(folder, path):
    folder.file(path).write_text(
        folder.text(path).replace("\n\n## ", "\n\nMy remark.\n\n## ", 1), "utf-8"
    )
    return folder.text(path)


def reasons(problems):
    return {problem.path: problem.reason for problem in problems}


def test_an_edit_made_while_the_build_runs_is_kept(built, monkeypatch):
    built.edit("kiln.md", "nine", "ten")
    monkeypatch.setattr("wiki_build.pipeline.publish.save_notes", lambda _: type_into(built, PAGE))
    assert built.build().pages.held == [PAGE]
    assert "My remark." in built.text(PAGE)
    monkeypatch.undo()
    report = built.build()
    assert (report.ok, report.to_review) == (True, 0)
    assert "My remark." in built.text(PAGE) and "nine" not in built.text(PAGE)


def test_windows_line_ends_are_no_edit(built):
    built.file(PAGE).write_bytes(built.text(PAGE).replace("\n", "\r\n").encode())
    built.edit("kiln.md", "nine", "ten")
    assert built.build().pages.written == [PAGE]


def test_own_files_and_copies_of_pages_are_never_touched(folder):
    own = {
        "concepts/Kiln.md": "My kiln.",
        "index.md": "My index.",
        "meta/pages.json": '{"mine": 1}',
    }
    for path, text in own.items():
        folder.file(path).parent.mkdir(parents=True, exist_ok=True)
        folder.file(path).write_text(text)
    report = folder.write(THREE).build()
    assert report.pages.held == ["index.md", "meta/pages.json"]
    assert "concepts/kiln-2.md" in reasons(report.warnings)["wiki/concepts/Kiln.md"]
    own["concepts/copy.md"] = folder.text("concepts/green-tea.md")
    folder.file("concepts/copy.md").write_text(own["concepts/copy.md"], "utf-8")
    folder.delete("tea.md")
    folder.delete("kiln.md")
    folder.build()
    assert {path: folder.text(path) for path in own} == own


def test_bad_files_are_named_and_the_rest_is_built(folder):
    files = {
        "kiln.md": KILN,
        "photo.md": b"\x89PNG\r\n\x1a\n\0\0\0",
        "noise.txt": bytes(range(256)) * 3,
        "Volcanoes.md": "",
        "todo.md": "---\ntitle: Later\n---\n",
        "bare.md": "# Only a heading\n",
        "report.odg": b"%PDF",
        "odd.md": "---\ntitle: [oops\n---\nThe body counts.",
        "node_modules/left/readme.md": "Not ours.",
    }
    folder.write(files)
    (folder.root / "raw/gone.md").symlink_to("nowhere.md")
    (folder.root / "raw/loop").symlink_to(".")
    os.mkfifo(folder.root / "raw/pipe.md")
    report = folder.build()
    assert {path: why.split(".")[0] for path, why in reasons(report.sources.failed).items()} == {
        "raw/gone.md": "cannot be found, so nothing built from it was changed",
        "raw/noise.txt": "is binary, not text",
        "raw/photo.md": "is binary, not text",
    }
    assert {path: why.split(".")[0] for path, why in reasons(report.sources.skipped).items()} == {
        "raw/Volcanoes.md": "empty",
        "raw/bare.md": "no text besides headings",
        "raw/loop": "a link to a folder",
        "raw/node_modules": "a folder of installed or generated code",
        "raw/pipe.md": "not a regular file",
        "raw/report.odg": "not in a format that is read, and no source links to it",
        "raw/todo.md": "no text besides front matter",
    }
    assert "not valid YAML" in reasons(report.warnings)["raw/odd.md"]
    assert folder.titles() == ["Kiln", "Odd"]
    assert (folder.root / "raw/odd.md").read_text() == files["odd.md"]
    assert len(folder.json("build", status=1)["sources"]["failed"]) == 3


def test_a_source_that_turns_unreadable_keeps_its_pages(built):
    before = built.wiki_files()
    built.write({"kiln.md": b"\0\0"})
    assert list(reasons(built.build(force=True).sources.failed)) == ["raw/kiln.md"]
    assert built.wiki_files() == before
    assert built.write({"kiln.md": KILN}).build().ok


@pytest.mark.parametrize("leaves_empty_folder", [False, True])
def test_vanished_sources_change_nothing(built, leaves_empty_folder):
    before = built.wiki_files()
    shutil.rmtree(built.root / "raw")
    if leaves_empty_folder:
        (built.root / "raw").mkdir()
    assert [p["path"] for p in built.json("build", status=1)["sources"]["failed"]] == ["raw"]
    assert built.wiki_files() == before
    (built.root / "raw").mkdir(exist_ok=True)
    assert len(built.json("build", "--allow-empty")["pages"]["removed"]) == 3
    assert built.json("build")["sources"]["failed"] == []


def test_a_clone_without_sources_changes_nothing(built):
    before = built.wiki_files()
    shutil.rmtree(built.root / ".wiki")
    for name in THREE:
        built.delete(name)
    assert "Nothing was changed" in built.json("build", status=1)["error"]
    assert built.wiki_files() == before


def test_a_file_evicted_to_the_cloud_is_not_gone(built):
    built.move("tea.md", ".tea.md.icloud")
    report = built.build()
    assert (report.pages.removed, list(reasons(report.sources.failed))) == ([], ["raw/tea.md"])


def test_a_second_build_refuses_or_waits(folder):
    folder.write({"tea.md": TEA})
    second = threading.Thread(target=folder.build)
    with writer_lock(folder.project.state):
        assert "Another build is running" in folder.json("build", "--no-wait", status=1)["error"]
        second.start()
        second.join(0.3)
        assert not folder.file("index.md").exists()
    second.join()
    assert folder.titles() == ["Green tea"]


def test_a_wiki_that_cannot_be_written_is_a_clear_error(folder):
    (folder.root / "wiki").write_text("A file of mine.")
    assert "could not be written" in folder.write(THREE).json("build", status=1)["error"]
    assert (folder.root / "wiki").read_text() == "A file of mine."


def crash_before_commit(folder, monkeypatch, **options):
    with monkeypatch.context() as patch:
        patch.setattr("wiki_build.engine.database.Database.commit", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            folder.build(**options)


@pytest.mark.parametrize("force", [False, True])
def test_the_published_search_table_outlives_a_failed_build(built, monkeypatch, force):
    built.write({"gas.md": "# Propane\n\nPropane comes in bottles."})
    crash_before_commit(built, monkeypatch, force=force)
    assert [hit.path for hit in built.reader().search("propane")] == [PAGE]


def test_a_stray_page_goes_although_another_source_fails(built, monkeypatch):
    built.write({"bad.md": b"\0", "secret.md": "The code is 1234."})
    crash_before_commit(built, monkeypatch)
    built.delete("secret.md")
    assert built.build().pages.removed == ["concepts/secret.md"]


def test_without_a_ledger_the_page_of_an_unreadable_source_keeps_its_file(built):
    before = built.text(PAGE)
    shutil.rmtree(built.root / ".wiki")
    built.write({"kiln.md": b"\0", "a.md": "# Kiln\n\nAnother."}).build()
    assert built.text(PAGE) == before


def test_a_passing_read_error_is_tried_again(built, monkeypatch):
    built.edit("kiln.md", "nine", "ten")
    with monkeypatch.context() as patch:
        patch.setattr("wiki_build.pipeline.reading.read_source", lambda *_: os.stat("/absent/file"))  # noqa: PTH116
        built.json("build", status=1)
    assert built.json("build")["pages"]["written"] == [PAGE]


def test_a_restored_source_finds_its_edited_page_and_not_a_copy(built):
    built.file("concepts/kiln-notes.md").write_text(type_into(built, PAGE), "utf-8")
    built.delete("kiln.md")
    built.build()
    built.next_day()
    assert built.write(THREE).build().ok
    assert built.cards()[PAGE]["sources"] == ["raw/kiln.md"]


def test_a_linked_page_folder_is_followed(folder, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    folder.file("").mkdir()
    folder.file("concepts").symlink_to(tmp_path / "elsewhere")
    folder.write(THREE).build()
    folder.delete("kiln.md")
    assert (folder.build().pages.removed, folder.differences()) == ([PAGE], {})
