"""A small change has a build look at few pages, and still gives what a full build would."""

import json
import os
import time
from collections import Counter
from dataclasses import replace
from signal import SIGINT, raise_signal

import pytest

from benchmarks.trials import made_up_vectors
from tests.conftest import REPOSITORY, Folder, WrittenFolder
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel
from tests.notes import THREE
from wiki_build import file_hashes
from wiki_build.engine.database import Database
from wiki_build.file_hashes import FileHashes
from wiki_build.pages.rendering import disk
from wiki_build.pipeline import survey
from wiki_build.pipeline.changes import file_changes
from wiki_build.pipeline.rules import composing, rendering
from wiki_build.pipeline.rules.inputs import RULES
from wiki_build.pipeline.state import remembering
from wiki_build.pipeline.survey import Request
from wiki_build.store.ledger import open_ledger
from wiki_cli.__main__ import main


@pytest.fixture
def runs(monkeypatch):
    """By rule, also those that no report shows."""
    counts, call = Counter(), Database._call
    monkeypatch.setattr(
        Database, "_call", lambda db, r, i: counts.update([r.name]) or call(db, r, i)
    )
    return counts


def test_the_one_function_in_the_docs_is_a_kind_of_target(folder, monkeypatch):
    monkeypatch.setattr(RULES, "rules", dict(RULES.rules))
    manual = (REPOSITORY / "docs/architecture.md").read_text("utf-8")
    exec(manual.partition("```python\n")[2].partition("```")[0], dict(vars(composing)))
    assert sum(key.startswith("minutes:") for key in folder.write(THREE).build().ran) == 3
    folder.edit("kiln.md", "nine", "ten")
    assert [key for key in folder.build().ran if "minutes" in key] == ["minutes:concepts/kiln.md"]
    folder.edit("kiln.md", "\n\n", "\n\n\n")
    assert not any("minutes" in key for key in folder.build().ran) and not folder.differences()


@pytest.mark.parametrize("mode", ["", "verbatim", "distill"])
def test_an_edit_runs_as_many_targets_in_a_larger_wiki(tmp_path, runs, monkeypatch, mode):
    monkeypatch.setattr("wiki_build.pipeline.embedding.encode", made_up_vectors)
    counted = []
    for size in (20, 60):
        notes = {f"{n}.md": f"# Kiln {n}\n\nIt holds {n} pots." for n in range(100, 100 + size)}
        with Endpoint(FakeModel()) as endpoint, remembering(tmp_path / str(size)):
            root = tmp_path / str(size)
            folder = WrittenFolder(root, endpoint).use(mode) if mode else Folder(root)
            folder.write(notes).build()
            runs.clear()
            folder.edit("110.md", "\n\n", "\n\n\n")
            assert len(folder.build().pages.written) == 1
        counted.append(dict(runs))
    assert counted[0] == counted[1] and max(counted[0].values()) <= 2


def test_a_file_that_comes_or_goes_reaches_only_links_that_could_mean_it(folder, runs, monkeypatch):
    monkeypatch.setattr("wiki_build.pipeline.embedding.encode", made_up_vectors)
    notes = {f"{n}.md": f"# Kiln {n}\n\nSee [[{n + 1}]] and [it](/a/b{n}/)." for n in range(6)}
    folder.write(notes).build()
    for change in (lambda: folder.write({"6.md": "# Oven\n\nHot."}), lambda: folder.delete("6.md")):
        change()
        runs.clear()
        folder.build()
        assert 1 <= runs["destinations"] <= 4
        is_linked = "(oven.md) and it" in folder.text("concepts/kiln-5.md")
        assert is_linked == (folder.root / "raw/6.md").exists() and folder.differences() == {}


@pytest.mark.parametrize("kind", ["links", "profile", "incoming", "linkable"])
def test_a_damaged_result_is_not_taken_for_one_that_said_nothing(folder, kind):
    folder.write(THREE | {"studio.md": "# Studio\n\nThe [kiln](kiln.md) is ours."}).build()
    with open_ledger(folder.project.ledger_file, write=True) as ledger:
        (page,) = (p for p in ledger.pages.all().values() if p.path == "concepts/studio.md")
        ledger.results.put({f"{kind}:{page.source if kind == 'linkable' else page.id}": b"{}"})
    folder.delete("studio.md")
    assert folder.build().ok and folder.differences() == {}
    assert "Studio" not in folder.text("concepts/kiln.md")


def test_the_gate_finds_an_unchanged_page_that_the_build_removed(folder, monkeypatch):
    def faulty(build):
        return replace(file_changes(build), remove=["concepts/bicycle.md"])

    folder.write(THREE).build()
    folder.edit("kiln.md", "nine", "ten")
    monkeypatch.setattr("wiki_build.pipeline.publish.file_changes", faulty)
    assert [check.number for check in folder.build().checks if not check.passed] == [8]


@pytest.mark.parametrize("writer", ["render_index", "render_pages_json"])
def test_the_gate_finds_a_wrong_title_of_an_unchanged_page(folder, monkeypatch, writer):
    def faulty(*given):
        return json.loads(json.dumps(render(*given)).replace("Bicycle", "Tricycle"))

    render = getattr(rendering, writer)
    folder.write(THREE).build()
    folder.edit("kiln.md", "# Kiln", "# Oven")
    monkeypatch.setattr(rendering, writer, faulty)
    assert [check.number for check in folder.build().checks if not check.passed] == [8]


def test_ctrl_c_in_the_first_look_gives_no_traceback(folder, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["wiki", "-C", str(folder.root), "build"])
    monkeypatch.setattr("wiki_build.pipeline.survey.take_survey", lambda *_: raise_signal(SIGINT))
    monkeypatch.setattr("gc.freeze", lambda: None)
    with pytest.raises(SystemExit, match="130"):
        main()
    assert capsys.readouterr().err.startswith("Interrupted.")


@pytest.fixture
def look(tmp_path, monkeypatch):
    """A look at one file by a new process, some seconds from now. True if the file was read."""

    def look(seconds):
        monkeypatch.setattr(file_hashes, "_FOUND", {})
        monkeypatch.setattr(time, "time_ns", lambda: file.stat().st_ctime_ns + seconds * 10**9)
        hashes, read = FileHashes(tmp_path / "hashes"), []
        found = hashes.digest("note", file.stat(), lambda _: read.append(1) or file.read_text())
        hashes.save()
        assert found == file.read_text()
        return bool(read)

    (file := tmp_path / "note").write_text("one")
    return look


def test_a_file_is_read_until_it_has_lain_still(look):
    assert [look(seconds) for seconds in (0, 2, 60, 61)] == [True, True, True, False]


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of the last change")
def test_an_edit_that_keeps_size_and_time_is_seen_in_a_remembered_file(look, tmp_path):
    look(60)
    before = (tmp_path / "note").stat()
    while (tmp_path / "note").stat().st_ctime_ns == before.st_ctime_ns:
        (tmp_path / "note").write_text("two")
        os.utime(tmp_path / "note", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert look(60)


def test_damaged_hashes_are_not_believed(look, tmp_path):
    look(60)
    (tmp_path / "hashes").write_bytes((tmp_path / "hashes").read_bytes().replace(b"one", b"two"))
    assert look(61)


def test_the_look_after_a_large_build_reads_only_pages_that_changed(folder, monkeypatch):
    monkeypatch.setattr(survey, "_MANY_PAGES", 3)
    monkeypatch.setattr(file_hashes, "_STILL_NANOSECONDS", 0)
    folder.write(THREE).json("build")
    # As in a new process.
    monkeypatch.setattr(file_hashes, "_FOUND", {})
    read, plain_bytes = [], disk._plain_bytes
    monkeypatch.setattr(disk, "_plain_bytes", lambda name: read.append(name) or plain_bytes(name))
    assert survey.report_if_idle(folder.project, Request())
    assert read == []

    page = folder.project.wiki / "concepts/kiln.md"
    page.write_bytes(page.read_bytes() + b"\nMine.\n")
    assert survey.report_if_idle(folder.project, Request()) is None
    assert read == [str(page)]
