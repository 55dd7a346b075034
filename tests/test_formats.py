"""A project in each ledger format opens whole. The folders in formats/ never change."""

import shutil
from pathlib import Path

import pytest

from tests.conftest import Folder
from tests.notes import BICYCLE
from wiki_build.ledger.store import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_project_keeps_its_vectors_dates_and_log(tmp_path, version):
    stored = Path(__file__).parent / "formats" / str(version)
    folder = Folder(shutil.copytree(stored, tmp_path / "project"))
    folder.project.state.mkdir()
    (folder.root / "ledger.db").rename(folder.project.ledger_file)
    old_entries = folder.text("log.md").removeprefix("# Log\n").partition("<!--")[0]
    shutil.rmtree(folder.root / "wiki")
    folder.now = folder.now.replace(year=2040)

    report = folder.write({"bicycle.md": BICYCLE}).build()
    assert (report.sources.added, report.embedded) == (["raw/bicycle.md"], 0)
    assert {str(folder.fields(path)["created"]) for path in folder.cards()} == {"2030-01-01"}
    assert old_entries in folder.text("log.md")
    assert folder.differences() == {}
