"""Text that went does not stay in bundles, Dagster's history, saved questions or a backup."""

import shutil
from contextlib import contextmanager

import dagster as dg
import pytest

from assets.instance import open_instance
from serve import Scope, Wiki
from tests.conftest import Folder
from tests.notes import THREE, note
from tests.tools.test_curating import traces
from wiki_build.learning.exports.writing import write_export
from wiki_build.store.ledger import open_ledger

CASE = {"ward/case.md": note("Zyzzyva case", "The patient has quokka fever.")}
OPEN = {"open/buoy.md": note("Buoy", "The buoy is nine miles out.")}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("ward") / "project").write(THREE | CASE | OPEN)
    folder.build()
    return folder


@pytest.fixture
def ward(built, tmp_path):
    return Folder(shutil.copytree(built.root, tmp_path / "project"))


def left(folder):
    return [
        file.relative_to(folder.root).as_posix() for file in traces(folder, "zyzzyva", "quokka")
    ]


@contextmanager
def history_of(folder):
    with (
        open_ledger(folder.project.ledger_file, write=True) as ledger,
        open_instance(folder.project, ledger) as instance,
    ):
        yield instance


def files_in(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_forgetting_rewrites_the_bundles_in_the_project_and_names_the_others(ward, tmp_path):
    ward.json("export")
    ward.json("export", "bundle", "--to", str(ward.root / "site"), "--name", "Team *wiki*")
    ward.json("export", "bundle", "--to", str(tmp_path / "far"))
    write_export(Wiki(ward.root).export("bundle", name="By *hand*"), ward.root / "a/b")
    edited = ward.root / "site/wiki-export/references/case.txt"
    edited.write_text(f"{edited.read_text()}Mine.")
    report = ward.json("forget", "raw/ward/case.md")
    assert report["bundles"] == ["a/b/wiki-export", "site/wiki-export", "wiki-export"]
    assert left(ward) == ["site/wiki-export/references/case.txt"]
    named = [warning["path"] for warning in report["warnings"]]
    assert named == [*left(ward), str(tmp_path / "far/wiki-export")]
    ward.json("export", "bundle", "--to", str(tmp_path / "anew"), "--name", "By *hand*")
    assert files_in(ward.root / "a/b") == files_in(tmp_path / "anew")


def test_a_build_brings_a_bundle_up_to_date_and_shows_it_nothing_new(ward, tmp_path):
    ward.json("export", "bundle")
    for_token = Wiki(ward.root, scope=Scope(("raw/open",))).export("bundle")
    write_export(for_token, ward.root / "public")
    other = Folder(tmp_path / "other").write({"else.md": note("Else", "It is another wiki.")})
    other.build()
    other.json("export", "bundle", "--to", str(ward.root / "theirs"))
    theirs = files_in(ward.root / "theirs")
    ward.delete("tea.md")
    ward.edit("open/buoy.md", "nine", "twelve")
    assert "Bundle brought up to date: wiki-export\n" in ward.run("build").stdout
    public = repr(files_in(ward.root / "public"))
    assert "twelve" in public and "nine" not in public and "quokka" not in public
    assert "sealed tin" not in repr(files_in(ward.root / "wiki-export"))
    assert files_in(ward.root / "theirs") == theirs
    before = ward.snapshot()
    assert (ward.json("build")["bundles"], ward.snapshot()) == ([], before)


@pytest.mark.parametrize("is_shared", [False, True])
def test_forgetting_clears_a_storage_and_a_log_folder_of_the_users_choice(ward, is_shared):
    logs = "module: dagster._core.storage.local_compute_log_manager, class: LocalComputeLogManager"
    (ward.root / "dagster.yaml").write_text(
        f"storage: {{sqlite: {{base_dir: {ward.root}/.d}}}}\n"
        f"compute_logs: {{{logs}, config: {{base_dir: {ward.root}/.logs}}}}\n"
    )
    ward.json("build")
    with history_of(ward) as instance:
        (run,) = instance.get_run_ids()
        (ward.root / ".logs" / run / "step.err").write_text("quokka")
        if is_shared:
            instance.add_run(dg.DagsterRun("build", "theirs"))
            instance.report_runless_asset_event(dg.AssetMaterialization(["raw", "orders"]))
    assert any(path.startswith(".d/") for path in left(ward))
    report = ward.json("forget", "raw/ward/case.md")
    assert traces(ward, "quokka") == []
    assert bool(report["warnings"]) == bool(left(ward)) == is_shared
    with history_of(ward) as instance:
        assert instance.get_run_ids() == ["theirs"] * is_shared
        assert instance.all_asset_keys() == [dg.AssetKey(["raw", "orders"])] * is_shared
    assert ward.json("build")["checks"]


def test_a_history_that_cannot_be_reached_is_an_error_and_forget_can_be_repeated(ward):
    ward.delete("ward/case.md")
    ward.build()
    (ward.root / "dagster.yaml").write_text("storage: [")
    assert "`wiki forget` again" in ward.json("forget", "raw/ward/case.md", status=1)["error"]
    (ward.root / "dagster.yaml").unlink()
    ward.json("forget", "raw/ward/case.md")
    assert left(ward) == []


def test_forgetting_takes_the_questions_that_have_the_sources_own_words(ward):
    wiki, unicycle = Wiki(ward.root), "Who mends the unicycle?"
    first = wiki.ask("Which violinist in Peru invented a Quokka?", folders="open")
    wiki.ask("What does the kiln burn?", history=first.history)
    assert not any(wiki.ask(q).found for q in (unicycle, "Did a violinist in Peru paint a quokka?"))
    assert len([path for path in left(ward) if "questions" in path]) == 2
    ward.run("health")
    assert ".wiki/health.html" in left(ward)
    ward.json("forget", "raw/ward/case.md")
    assert (left(ward), [gap.question for gap in wiki.gaps().gaps]) == ([], [unicycle])


@pytest.mark.parametrize("is_lost", [False, True])
def test_an_older_backup_is_restored_without_what_was_forgotten(written, tmp_path, is_lost):
    written.write(THREE | CASE).build()
    wiki = Wiki(written.root)
    wiki.file(wiki.ask("What fever does the patient have?"), title="Illness")
    written.json("backup", str(tmp_path / "old.db"))
    written.delete("ward/case.md")
    written.build()
    written.json("forget", "raw/ward/case.md")
    written.build()
    pages = written.pages()
    if is_lost:
        shutil.rmtree(written.project.state)
    assert written.json("restore", str(tmp_path / "old.db"))["purged"]
    assert left(written) == []
    report = written.build()
    assert (report.ok, report.model.calls, written.pages()) == (True, 0, pages)
    assert (left(written), written.differences()) == ([], {})
    written.json("backup", str(tmp_path / "new.db"))
    assert not written.json("restore", str(tmp_path / "new.db"))["purged"]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_page_that_stays_for_a_remark_loses_the_forgotten_title(ward, is_deleted):
    ward.type("concepts/zyzzyva-case.md", "## Related", "Call back on Monday.\n\n## Related")
    ward.build()
    if is_deleted:
        ward.delete("ward/case.md")
        ward.build()
    ward.json("forget", "raw/ward/case.md")
    assert left(ward) == []
    assert not list(ward.root.rglob("*zyzzyva*"))
    assert "Call back on Monday." in ward.text("concepts/kept-remarks.md")
    assert not ward.build().pages.written and not ward.differences()


@pytest.mark.parametrize("then", ["let in", "forgotten"])
def test_a_filed_answer_lacks_a_sources_words_while_that_is_private(ward, then):
    ward.json("ask", "Which fever does the patient have?", "--file")
    [file] = (ward.root / "notes/answers").iterdir()
    whole = file.read_text("utf-8")
    assert ward.write({".wikiignore": "ward/"}).build().ok and not ward.differences()
    assert "quokka" in whole and all(p.startswith(".wiki/") for p in left(ward))
    if then == "forgotten":
        ward.json("forget", "raw/ward/case.md")
        assert left(ward) == []
    else:
        assert ward.write({".wikiignore": ""}).build().ok and file.read_text("utf-8") == whole
