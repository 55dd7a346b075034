"""A build that stops anywhere, a full disk, a damaged cache and a move cost nothing."""

import itertools
import os
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import dagster as dg
import pytest

from assets.instance import DATABASES, EVENTS, RUNS, is_sound
from assets.recording import asset_key
from tests.conftest import WrittenFolder
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel
from tests.notes import THREE, note
from wiki_build.errors import FullDiskError
from wiki_build.pipeline.survey import Request, report_if_idle
from wiki_build.store.ledger import open_ledger

PAGE = "concepts/kiln.md"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with Endpoint(FakeModel()) as endpoint:
        built = WrittenFolder(tmp_path_factory.mktemp("crashes"), endpoint).write(THREE)
        built.json("build")
        yield built


def copy_of(folder, where, **options):
    shutil.copytree(folder.root, where, **options)
    folder.endpoint.reset()
    return WrittenFolder(where, folder.endpoint)


@pytest.fixture
def built(original, tmp_path):
    return copy_of(original, tmp_path / "project")


def change_much(folder):
    folder.edit("kiln.md", "nine", "ten")
    folder.type(PAGE, "\n\n## ", "\n\nMy remark.\n\n## ")
    folder.delete("tea.md")
    folder.write({"loom.md": note("Loom", "The loom weaves linen.")})


def killed_build(folder):
    """It has written the notes and the pages."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("wiki_build.pipeline.publish.commit_generation", lambda *_: 1 / 0)
        folder.build()


@pytest.mark.parametrize("then", ["retitled", "moved"])
def test_a_page_of_a_killed_build_is_no_copy_once_it_is_edited(folder, then):
    folder.write(THREE).build()
    folder.write({"loom.md": note("Loom", "The loom weaves linen.")})
    killed_build(folder)
    path = "concepts/loom.md"
    folder.type(path, "\n\n## ", "\n\nMy remark.\n\n## ")
    if then == "moved":
        (folder.root / "wiki" / path).rename(folder.root / "wiki" / (path := "concepts/mine.md"))
    else:
        folder.write({"loom.md": note("Spindle", "It spins wool.")})
    assert folder.build().ok and not (folder.root / "wiki/concepts/mine.md").exists()
    assert ("weaves linen" in folder.text("concepts/loom.md")) == (then == "moved")
    assert any(
        "My remark." in f.read_text("utf-8") for f in folder.root.glob("notes/edits/**/*.md")
    )
    assert "My remark." in folder.text("concepts/loom.md")
    assert not folder.differences() and not folder.project.unfinished_seals.exists()


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("title", ["Kiln", "Big kiln", "Old kiln"])
def test_a_page_that_a_killed_build_renamed_ends_with_one_note(folder, title, is_moved):
    folder.write(THREE).build()
    folder.type(PAGE, "## Related", "First remark.\n\n## Related")
    folder.build()
    folder.edit("kiln.md", "# Kiln", "# Big kiln")
    killed_build(folder)
    folder.type("concepts/big-kiln.md", "## Related", "Second remark.\n\n## Related")
    if is_moved:
        folder.file("concepts/big-kiln.md").rename(folder.file("concepts/mine.md"))
    folder.edit("kiln.md", "# Big kiln", f"# {title}")
    report = folder.build()
    assert (report.ok, report.to_review, report.warnings) == (True, 0, [])
    (path,) = (path for path, text in folder.wiki_files().items() if "First remark." in text)
    assert folder.cards()[path]["title"] == title and len(folder.cards()) == 3
    assert folder.text(path).count("remark.") == 2 and "Second remark." in folder.text(path)
    assert len(list(folder.root.glob("notes/edits/**/*.md"))) == 1 and not folder.differences()


def test_a_copy_of_a_page_of_a_killed_build_is_left_alone(folder):
    folder.write(THREE).build()
    folder.edit("kiln.md", "nine", "ten")
    killed_build(folder)
    folder.file("Mine.md").write_text(copy := f"{folder.text(PAGE)}Mine.\n", "utf-8")
    assert "is a copy" in folder.build().warnings[0].reason and folder.text("Mine.md") == copy


def test_a_link_that_a_killed_build_wrote_is_no_edit_once_its_page_is_moved(folder):
    folder.write(THREE | {"studio.md": note("Studio", "The [kiln](kiln.md) is ours.")}).build()
    folder.edit("studio.md", "ours.", "ours.\n\nIt is warm.")
    killed_build(folder)
    folder.type("concepts/studio.md", "## Related", "Mine.\n\n## Related")
    folder.file(PAGE).rename(folder.file("concepts/Oven.md"))
    assert folder.build().ok and "[kiln](Oven.md) is ours. ([L3]" in folder.text(
        "concepts/studio.md"
    )


@contextmanager
def before_each_step(act):
    """A step syncs, renames or removes a file, or begins or commits a change to a database."""
    connect, is_acting = sqlite3.connect, []

    def step(name):
        if not is_acting:
            is_acting.append(True)
            act(name)
            is_acting.pop()

    def stepping(function):
        return lambda *a, **k: (step(f"{function.__name__} {a[-1]}"), function(*a, **k))[1]

    def connecting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(
            lambda sql: sql in ("BEGIN IMMEDIATE", "COMMIT") and step(sql)
        )
        return connection

    with pytest.MonkeyPatch.context() as patch:
        for name in ("fsync", "replace", "unlink"):
            patch.setattr(os, name, stepping(getattr(os, name)))
        patch.setattr(sqlite3, "connect", connecting)
        yield


def contents(root):
    files = (file for file in sorted(root.rglob("*")) if file.is_file())
    return [(file.relative_to(root), file.read_bytes()) for file in files]


def calls_paid(folder):
    with open_ledger(folder.project.ledger_file) as ledger:
        return sum(usage.calls for usage in ledger.spending.all().values())


def test_a_build_that_stops_at_any_step_is_made_up_for(built, tmp_path):
    """A copy of the folder in the middle of a build is what a kill would leave."""
    built.use(parallel=1)
    change_much(built)
    stops, seen = [], []

    def keep_a_copy(step):
        if (now := contents(built.root)) not in seen:
            seen.append(now)
            stops.append((step, shutil.copytree(built.root, tmp_path / str(len(stops)))))

    with before_each_step(keep_a_copy):
        assert built.build().ok
    steps = " ".join(step for step, _ in stops)
    assert all(part in steps for part in ("COMMIT", "fsync", "unlink")) and len(stops) > 15
    for step, root in stops:
        stopped = WrittenFolder(root, built.endpoint).use(parallel=1)
        assert "My remark." in stopped.text(PAGE), step
        assert stopped.reader().search("propane")[0].path == PAGE, step
        report = stopped.build()
        assert (report.ok, report.to_review, stopped.differences()) == (True, 0, {}), step
        assert stopped.pages() == built.pages(), step
        assert calls_paid(stopped) == calls_paid(built), step
        assert 1 <= stopped.text("log.md").count("**Update**") <= 2, step


@contextmanager
def disk_full_from(number):
    """From that step on, the system itself refuses every write: Python's, SQLite's and Lance's."""
    limits, steps, was_reached = resource.getrlimit(resource.RLIMIT_FSIZE), itertools.count(), []

    def fill(step):
        if next(steps) == number:
            was_reached.append(step)
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))

    try:
        with before_each_step(fill):
            yield was_reached
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_disk_that_fills_at_any_step_is_named_and_loses_nothing(folder, tmp_path):
    folder.write(THREE).build()
    change_much(folder)
    failures = []
    for number in itertools.count():
        full = type(folder)(shutil.copytree(folder.root, tmp_path / str(number)))
        try:
            with disk_full_from(number) as was_reached:
                full.build()
        except FullDiskError as error:
            assert "Free some space" in str(error)
            failures.append(full)
        assert "My remark." in full.text(PAGE) and not list(full.root.rglob("*.tmp"))
        assert full.reader().search("propane")[0].path == PAGE
        if not was_reached:
            break
    assert len(failures) > 10
    for failed in failures[::-4]:
        assert failed.build().ok and failed.differences() == {}
        assert failed.wiki_files() | {"log.md": ""} == full.wiki_files() | {"log.md": ""}


def test_a_full_disk_is_named_also_where_dagster_meets_it(built):
    built.edit("kiln.md", "nine", "ten")
    with disk_full_from(3):
        result = built.run("build")
    assert result.exit_code == 1 and "There is no room" in result.stderr
    built.json("build")
    assert "ten hours" in built.text(PAGE) and recorded(built)


def overwrite(file, start=0):
    size = file.stat().st_size
    with file.open("r+b") as stream:
        stream.seek(start)
        stream.write((b"junk" * size)[: max(0, size - start)])


def cut_short(file):
    os.truncate(file, file.stat().st_size // 2)


def empty(file):
    file.write_bytes(b"")


def caches(folder):
    return [file for file in (folder.root / ".wiki/cache").rglob("*") if file.is_file()]


@pytest.mark.parametrize("harm", [Path.unlink, empty, cut_short, overwrite])
def test_damaged_caches_are_made_again_for_free(built, harm):
    built.run("ask", "--local", "What does the kiln burn?")
    for file in caches(built):
        harm(file)
    assert "Run `wiki build`" in built.json("search", "propane", status=1)["error"]
    report = built.build()
    assert (report.embedded, report.pages.written, built.endpoint.requests) == (0, [], [])
    assert built.json("ask", "--local", "What does the kiln burn?")["found"]
    assert built.differences() == {}


def test_rot_in_the_search_index_is_found_by_verify_and_repaired_by_force(built):
    for file in caches(built):
        status = file.stat()
        overwrite(file)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert list(built.differences()) == [".wiki/cache/search"]
    assert built.build(force=True).embedded == 0 and built.differences() == {}


def recorded(folder):
    """Whether Dagster has the present version of each page."""
    with (
        dg.DagsterInstance.from_config(str(folder.project.dagster_home)) as instance,
        open_ledger(folder.project.ledger_file) as ledger,
    ):
        events = {
            p: instance.get_latest_materialization_event(asset_key("page", p))
            for p in folder.cards()
        }
        return all(
            event
            and event.asset_materialization.tags["dagster/data_version"] == ledger.files.get(path)
            for path, event in events.items()
        )


def garble_records(file):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE runs SET status = 'STARTED', run_body = '{junk'")


def overwrite_tables(file):
    """The header and the list of tables stay, so that it looks sound at a glance."""
    with closing(sqlite3.connect(file)) as database:
        query = "SELECT rootpage FROM sqlite_master WHERE tbl_name = 'asset_check_executions'"
        pages, (size,) = database.execute(query).fetchall(), *database.execute("PRAGMA page_size")
    with file.open("r+b") as stream:
        for (page,) in pages:
            stream.seek((page - 1) * size)
            stream.write(b"junk" * (size // 4))


@pytest.mark.parametrize("harm", [Path.unlink, empty, cut_short, overwrite])
def test_a_glance_finds_damage_to_each_of_dagsters_databases(original, tmp_path, harm):
    for number, name in enumerate(DATABASES):
        home = shutil.copytree(original.project.dagster_home, tmp_path / str(number))
        assert is_sound(home)
        harm(home / name)
        assert not is_sound(home)


@pytest.mark.parametrize(
    ("name", "harm"), [(EVENTS, cut_short), (EVENTS, overwrite_tables), (RUNS, garble_records)]
)
def test_damaged_dagster_storage_is_replaced_for_free(built, name, harm):
    harm(built.project.dagster_home / name)
    built.edit("kiln.md", "# Kiln\n", "# Kiln\n\n")
    report = built.json("build")
    assert (report["pages"]["written"], report["embedded"]) == ([PAGE], 0)
    assert recorded(built) and not built.endpoint.requests


def test_a_clone_with_only_the_ledger_rewrites_no_page_and_pays_for_nothing(original, tmp_path):
    ignored = shutil.ignore_patterns("cache", "dagster", "backups")
    clone = copy_of(original, tmp_path / "clone", ignore=ignored, copy_function=shutil.copyfile)
    before = {file: time for file, time in clone.snapshot().items() if ".wiki" not in file.parts}
    report = clone.json("build")
    assert (report["ran"], report["embedded"], report["warnings"]) == ([], 0, [])
    assert before.items() <= clone.snapshot().items() and not clone.endpoint.requests
    assert recorded(clone) and clone.differences() == {}
    shutil.rmtree(clone.project.dagster_home)
    assert report_if_idle(clone.project, Request()) is None


def test_a_moved_project_has_nothing_to_do_and_keeps_its_history(built, tmp_path):
    built.edit("kiln.md", "nine", "ten")
    built.json("build")
    old, built.root = built.root, built.root.rename(tmp_path / "新 place")
    before = built.snapshot()
    assert built.json("build")["ran"] == [] and built.snapshot() == before
    built.endpoint.reset()
    built.edit("kiln.md", "ten", "nine")
    assert built.json("build")["embedded"] == 0 and not built.endpoint.requests
    with dg.DagsterInstance.from_config(str(built.project.dagster_home)) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True] * 3
    assert recorded(built) and not old.exists()
    assert built.json("search", "propane")["hits"][0]["path"] == PAGE
