"""A project in each released ledger format opens whole. The folders in formats/ never change."""

import re
import shutil
from pathlib import Path

import pytest

from serve import Scope, Wiki
from tests.conftest import Folder, WrittenFolder
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel
from tests.notes import BICYCLE
from wiki_build.store.ledger import FORMAT_VERSION, OLDEST_FORMAT


def unpacked(version, tmp_path):
    root = shutil.copytree(
        Path(__file__).parents[1] / "formats" / str(version), tmp_path / "project"
    )
    (root / ".wiki").mkdir()
    (root / "ledger.db").rename(root / ".wiki/ledger.db")
    return root


@pytest.mark.parametrize("version", range(OLDEST_FORMAT, FORMAT_VERSION + 1))
def test_a_stored_project_keeps_its_vectors_dates_and_log(tmp_path, version):
    folder = Folder(unpacked(version, tmp_path))
    old_entries = folder.text("log.md").removeprefix("# Log\n").partition("<!--")[0]
    shutil.rmtree(folder.root / "wiki")
    folder.now = folder.now.replace(year=2040)

    report = folder.write({"bicycle.md": BICYCLE}).build()
    assert (report.sources.added, report.embedded) == (["raw/bicycle.md"], 0)
    assert {str(folder.fields(path)["created"]) for path in folder.cards()} == {"2030-01-01"}
    assert old_entries in folder.text("log.md")
    assert folder.differences() == {}


def test_stored_replies_decisions_and_spending_are_kept(tmp_path):
    with Endpoint(FakeModel()) as endpoint:
        folder = WrittenFolder(unpacked("5-distilled", tmp_path), endpoint)
        wording = re.findall(r"\([a-z]{6}\), [^(]+(?<! )", folder.body("concepts/our-kiln.md"))
        shutil.rmtree(folder.root / "wiki")
        # The prompts may have changed since.
        assert folder.build(outdated="keep").ok
        assert not {"notes", "merge", "review"} & set(folder.asked())
        assert wording and all(words in folder.body("concepts/our-kiln.md") for words in wording)
        assert folder.fields("concepts/our-kiln.md")["sources"] == [
            "raw/kiln.md",
            "raw/kilns.md",
            "raw/oven.md",
        ]
        assert folder.titles() == ["Green tea", "Our kiln"]
        assert folder.json("status")["spent"]["total"]["calls"] > 5
        assert folder.differences() == {}


def test_stored_hand_edits_and_their_conflicts_are_kept(tmp_path):
    folder = Folder(unpacked("5-edited", tmp_path))
    (item,) = folder.json("review")["items"]
    shutil.rmtree(folder.root / "wiki")
    assert folder.build().ok and folder.json("review")["items"] == [item]
    page = folder.text("concepts/kiln.md")
    assert all(
        words in page for words in ("eleven hours", "My own remark.", "pottery", "shelf: B2")
    )


def test_new_readers_keep_hand_edits_and_their_changed_text_is_priced_first(tmp_path):
    """The first release built it with a writer. Its PDF's page was edited after the last build."""
    with Endpoint(FakeModel()) as endpoint:
        folder = WrittenFolder(unpacked("5-converted", tmp_path), endpoint).use("verbatim")
        planned = folder.json("plan", "--keep")
        assert planned["model"]["calls"] and not endpoint.requests
        report = folder.build(outdated="keep")
        assert report.ok and not (report.to_review or report.taken_out)
        assert set(report.pages.written) == set(planned["pages"]["written"])
        assert "eighty" not in str(folder.asked("review") + folder.asked("boundaries"))
        pages = "\n".join(map(folder.body, folder.cards()))
        assert all(
            words in pages for words in ("chamois", "blue drawer", "plastic", "eleven hours")
        )
        assert not any(words in pages for words in ("sponge", "Crazing", "silica", "nine hours"))
        # A copy that came out the same stays as it was typed into.
        files = [*folder.root.glob("notes/edits/copies*"), *folder.root.glob("wiki/sources/raw/*")]
        typed = "".join(file.read_text("utf-8") for file in files)
        assert "cobalt" in typed and "thermocouple" in typed
        assert set(folder.differences().values()) <= {"was edited by hand"}


def test_a_scope_reads_a_stored_project_before_its_next_build(tmp_path):
    root = unpacked("5-edited", tmp_path)
    page = Wiki(root, scope=Scope(["raw"])).page("concepts/kiln.md")
    assert "eleven hours" in page.text and page == Wiki(root).page("concepts/kiln.md")
