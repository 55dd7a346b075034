"""The watcher, in a thread, with real file events."""

import json
import shutil
import threading
import time
from contextlib import contextmanager

import pytest

from assets.run import run_build
from checks.acceptance import AcceptanceChecks
from serve import Wiki
from tests.conftest import Folder
from tests.notes import KILN, TEA
from tests.running import until
from wiki_build.pipeline.report import NoProgress
from wiki_build.pipeline.survey import Request
from wiki_build.running import Record, announcing
from wiki_build.schedule.handover import hand_over
from wiki_build.schedule.watcher import Watcher, warm_up
from wiki_build.store.lock import keeper_lock
from wiki_cli.resident import serving_commands

PAGE = "concepts/kiln.md"


@contextmanager
def watching(folder):
    reports, errors, stop, ready = [], [], threading.Event(), threading.Event()

    def report(built, _):
        reports.append(built)

    watcher = Watcher(folder.root, AcceptanceChecks(), run_build, report, errors.append, True)
    watcher.reports, watcher.errors = reports, errors
    thread = threading.Thread(target=watcher.run, args=(stop, ready.set))
    calls = serving_commands(Wiki(folder.root), "price", "build", on_built=report)
    with keeper_lock(folder.project.state, "watch"), calls:
        thread.start()
        try:
            until(ready.is_set)
            yield watcher
        finally:
            stop.set()
            thread.join()


def test_saves_are_built_however_an_editor_makes_them(folder):
    folder.write({"kiln.md": KILN}).build()
    raw, before = folder.root / "raw", folder.snapshot()
    warm_up(folder.project, AcceptanceChecks())
    assert folder.snapshot() == before
    with watching(folder) as watcher:
        folder.edit("kiln.md", "nine", "ten")
        until(lambda: watcher.reports)
        assert "ten hours" in folder.text(PAGE)

        # The old file is moved aside, and the new one is slow to come.
        folder.write({"4913": "", ".kiln.md.swp": "x", "#kiln.md#": KILN})
        (raw / "kiln.md").rename(raw / "kiln.md~")
        time.sleep(0.2)
        folder.write({"kiln.md.tmp": KILN.replace("nine", "six")})
        (raw / "kiln.md.tmp").rename(raw / "kiln.md")
        until(lambda: "six hours" in folder.text(PAGE))

        folder.write({f"new/{n}.md": f"# Shelf {n}\n\nIt holds {n} pots.\n" for n in range(20)})
        until(lambda: len(folder.cards()) == 21)
    assert len(watcher.reports) <= 4 and watcher.errors == []
    assert not any(r.sources.removed or r.sources.skipped for r in watcher.reports)
    assert folder.differences() == {}


def test_it_outlives_a_bad_setting_and_follows_new_folders_and_hand_edits(folder):
    folder.write({"kiln.md": KILN}).configure('[watch]\nquiet = "0.2s"')
    folder.build()
    with watching(folder) as watcher:
        folder.configure("sources = [")
        folder.edit("kiln.md", "nine", "ten")
        until(lambda: watcher.errors)
        folder.configure('[watch]\nquiet = "0.2s"')
        until(lambda: watcher.reports)
        assert "ten hours" in folder.text(PAGE) and folder.json("status")["kept_by"] == "wiki watch"
        watcher.reports.clear()
        (folder.root / "more").mkdir()
        folder.configure('sources = ["raw", "more"]\n[watch]\nquiet = "0.2s"')
        until(lambda: watcher.reports)
        (folder.root / "more/tea.md").write_text(TEA)
        until(lambda: len(watcher.reports) > 1)
        folder.type(PAGE, "ten hours", "ten hours, or so")
        until(lambda: watcher.reports[-1].pages.adopted)
    assert len(watcher.errors) == 1 and "wiki.toml is not valid TOML" in watcher.errors[0]
    assert folder.titles() == ["Green tea", "Kiln"]


def test_alone_it_asks_the_model_once_the_file_lies_unchanged(written):
    written.write({"kiln.md": KILN}).use(tables='[watch]\nquiet = "0.5s"').build()
    with watching(written) as watcher:
        written.edit("kiln.md", "nine", "ten")
        until(lambda: any(report.model.calls for report in watcher.reports))
    assert not watcher.reports[0].model.calls and "ten hours" in written.text(PAGE)


def test_a_build_is_handed_to_it(folder, tmp_path):
    folder.write({"kiln.md": KILN}).configure('[watch]\nbuilds = "none"')
    with watching(folder) as watcher:
        assert folder.json("build")["pages"]["written"] == [PAGE]
        assert until(lambda: watcher.reports)[0].pages.written == [PAGE]
        assert "neither a source nor a page" in folder.json("build", "no.md", status=2)["error"]
        second = folder.run("watch")
        assert second.exit_code == 2 and "already running" in second.stderr

        # Ctrl-C at the caller's end stops the build, and not the watcher.
        class Impatient(NoProgress):
            def stage(self, description, total=None):
                raise KeyboardInterrupt

        folder.write({"tea.md": TEA})
        with pytest.raises(KeyboardInterrupt):
            hand_over(folder.project, Request(), Impatient())
        assert folder.json("build")["sources"]["added"] == ["raw/tea.md"]

        copy = Folder(shutil.copytree(folder.root, tmp_path / "copy"))
        assert hand_over(copy.project, Request(), NoProgress()) is None
        (file,) = folder.project.state.glob("running/*.json")
        record = file.read_bytes()
        # Even with the right key, and a lock that is held.
        with announcing(copy.root, Record(**json.loads(record))):
            assert hand_over(copy.project, Request(), NoProgress()) is None
    # As a killed watcher leaves it.
    file.write_bytes(record)
    assert hand_over(folder.project, Request(), NoProgress()) is None and watcher.errors == []


def test_a_save_takes_deleted_text_out_of_the_bundle(folder):
    folder.write({"kiln.md": KILN}).build()
    folder.json("export", "bundle")
    with watching(folder) as watcher:
        folder.edit("kiln.md", "propane", "logs")
        until(lambda: watcher.reports)
    assert watcher.reports[0].bundles == ["wiki-export"]
    assert "propane" not in (folder.root / "wiki-export/references/kiln.txt").read_text()
