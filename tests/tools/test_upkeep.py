"""The ledger when it is damaged, missing or newer; its backups; and collecting garbage."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress

import click
import pytest
from msgspec.structs import replace

from tests.notes import THREE, note
from tests.store.test_crashes import PAGE, cut_short, empty, overwrite, recorded
from wiki_build.store.ledger import generation_key, open_ledger
from wiki_build.store.lock import keeper_lock
from wiki_cli.main import cli


def change(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)


def peoples_files(folder):
    files = [*(folder.root / "notes").rglob("*"), *(folder.root / "wiki").rglob("*")]
    return {file: file.read_bytes() for file in files if file.is_file()}


def test_a_damaged_ledger_is_named_and_nothing_is_touched(folder):
    folder.write(THREE).build()
    folder.type(PAGE, "## Related", "Mine.\n\n## Related")
    file, before = folder.project.ledger_file, peoples_files(folder)
    sound, backup = file.read_bytes(), folder.project.backup_file.read_bytes()
    for harm in (
        overwrite,
        cut_short,
        lambda file: overwrite(file, start=8192),
        lambda file: change(file, "DROP TABLE pages"),
        lambda file: change(file, "PRAGMA user_version = -2"),
        lambda file: change(file, "UPDATE pages SET value = '{junk'"),
        lambda file: change(file, "UPDATE pages SET value = 7"),
        lambda file: change(file, "UPDATE files SET value = x'22ff22'"),
        lambda file: change(file, "UPDATE pages SET key = CAST(x'ff' || key AS TEXT)"),
    ):
        file.write_bytes(sound)
        harm(file)
        damaged = file.read_bytes()
        for command in ("status", "backup", "gc"):
            assert "is damaged" in folder.json(command, status=1)["error"]
        assert file.read_bytes() == damaged
    assert "`wiki restore`" in folder.json("build", status=1)["error"]
    assert (peoples_files(folder), folder.project.backup_file.read_bytes()) == (before, backup)


def test_an_older_backup_pays_only_for_what_came_later_and_loses_no_edit(written, tmp_path):
    written.write(THREE).build()
    assert written.json("backup", str(tmp_path / "copy.db"))["generation"] == 1
    written.next_day()
    written.type(PAGE, "\n\n## ", "\n\nAdopted.\n\n## ")
    written.write({"loom.md": note("Loom", "The loom weaves linen.")}).build()
    written.next_day()
    written.type("concepts/bicycle.md", "\n\n## ", "\n\nNot yet.\n\n## ")
    overwrite(written.project.ledger_file)
    damaged, before = written.project.ledger_file.read_bytes(), written.wiki_files()
    replaced = written.json("restore", str(tmp_path / "copy.db"))["replaced"]
    assert (written.root / replaced).read_bytes() == damaged and written.wiki_files() == before
    assert written.build().ok and written.differences() == {}
    assert ["linen" in str(data) for data in written.asked("notes")] == [True]
    assert written.text(PAGE) == before[PAGE] and "Not yet." in written.text("concepts/bicycle.md")
    assert written.text("concepts/loom.md") == before["concepts/loom.md"]
    assert before["log.md"].partition("\n## ")[2].partition("<!--")[0] in written.text("log.md")


@pytest.mark.parametrize("harm", [os.unlink, empty])
def test_a_missing_ledger_is_not_paid_for_again_while_it_has_a_backup(written, harm):
    written.write(THREE).build()
    harm(written.project.ledger_file)
    assert "`wiki restore` brings back" in written.json("plan", status=1)["error"]
    assert "wiki restore" in written.json("backup", status=2)["error"]
    written.json("restore")
    report = written.build()
    assert (report.embedded, report.pages.written, written.endpoint.requests) == (0, [], [])


def test_a_missing_ledger_is_a_warning_and_costs_no_edit_and_no_note(folder):
    assert not folder.write(THREE).build().warnings
    folder.json("capture", "We fire on Fridays, because gas is cheap then.", "--no-build")
    folder.type(PAGE, "## Related", "Adopted.\n\n## Related")
    folder.build()
    decisions = peoples_files(folder).keys() & set(folder.root.glob("notes/decisions/*"))
    folder.type(PAGE, "Adopted.", "Adopted.\n\nNot yet.")
    shutil.rmtree(folder.project.state)
    (warning,) = folder.build().warnings
    assert (warning.path, "was missing" in warning.reason) == (".wiki/ledger.db", True)
    assert "Adopted.\n\nNot yet." in folder.text(PAGE) and "Fridays" in folder.everything()
    assert [file.exists() for file in decisions] == [True]


def test_backup_and_restore_write_over_nothing_of_value(folder, tmp_path):
    assert "no backup" in folder.json("restore", status=2)["error"]
    folder.write(THREE).build()
    ledger, mine, copy = folder.project.ledger_file, folder.root / "raw/tea.md", tmp_path / "a.db"
    before = ledger.read_bytes()
    for file in (mine, ledger, tmp_path):
        assert "Name another file" in folder.json("backup", str(file), status=2)["error"]
    assert "could not be written" in folder.json("backup", f"{mine}/a.db", status=1)["error"]
    assert "no ledger" in folder.json("restore", str(mine), status=1)["error"]
    for script, message in (
        ("UPDATE pages SET value = 'junk'", "is damaged"),
        ("PRAGMA user_version = 999", "upgrade"),
    ):
        folder.json("backup", str(copy))
        change(copy, script)
        assert message in folder.json("restore", str(copy), status=1)["error"]
    with keeper_lock(folder.project.state, "watch"):
        assert "Stop it first" in folder.json("restore", status=2)["error"]
    assert (ledger.read_bytes(), mine.read_text()) == (before, THREE["tea.md"])


def test_a_small_edit_makes_no_backup_and_growth_does(harbour):
    def generation():
        with open_ledger(harbour.project.backup_file) as backup:
            return backup.published().number

    harbour.edit("kiln.md", "nine", "ten")
    harbour.build()
    assert generation() == 1
    harbour.write({f"{n}.md": note(f"Buoy {n}", f"It is {n} miles out.") for n in range(9)}).build()
    assert generation() == 3


def test_forgetting_reaches_the_backups(folder):
    folder.write(THREE).build()
    folder.json("restore")
    folder.json("forget", "raw/kiln.md")
    (backup,) = folder.project.backup_file.parent.iterdir()
    assert b"propane" not in backup.read_bytes() and b"sealed tin" in backup.read_bytes()


@pytest.mark.parametrize(("version", "advice"), [(999, "upgrade wiki-build"), (4, "Move it away")])
def test_every_command_refuses_a_ledger_of_another_format_untouched(harbour, version, advice):
    change(harbour.project.ledger_file, f"PRAGMA user_version = {version}")
    before, content = harbour.snapshot(), harbour.project.ledger_file.read_bytes()
    names = cli.list_commands(click.Context(cli))
    assert {"build", "gc", "restore", "up"} <= set(names)
    for name in names:
        result = harbour.run(name)
        assert (result.exit_code, advice in result.stderr) == (1, True), name
    assert advice in harbour.json("build", status=1)["error"]
    assert (harbour.snapshot(), harbour.project.ledger_file.read_bytes()) == (before, content)


def rows_in(home):
    """Dagster's runs, events and results of the ten checks."""
    total = 0
    for file in home.rglob("*.db"):
        with closing(sqlite3.connect(file)) as database:
            for rows in ("runs", "event_logs", "asset_check_executions WHERE check_name < 'a'"):
                with suppress(sqlite3.OperationalError):
                    total += database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]
    return total


def test_edits_builds_and_gc_stay_bounded(folder):
    folder.write(THREE).json("build")
    states = []
    for before, hours in zip(("nine", 10, 11), (10, 11, 12), strict=True):
        folder.edit("kiln.md", f"{before} hours", f"{hours} hours")
        for old in folder.root.glob("raw/day-*"):
            old.unlink()
        folder.write({f"day-{hours}.md": note(f"Day {hours}", f"{'Wet ' * hours}weather.")})
        # Forced, so that the search index is written anew.
        folder.json("build", "--force")
        done = folder.json("gc", "--keep-runs", "1")
        assert done["vectors"] and done["search_versions"] == 1
        files = [file for file in folder.project.state.rglob("*") if file.is_file()]
        states.append((len(files), rows_in(folder.project.dagster_home), done["bytes_after"]))
    assert done["runs"] == 1
    assert states[-1][:2] == states[1][:2] and states[-1][2] < 1.02 * states[1][2]
    before = folder.snapshot()
    assert folder.json("build")["ran"] == [] and folder.snapshot() == before
    assert recorded(folder) and folder.differences() == {}
    assert "12 hours" in folder.reader().search("glaze firing")[0].text


def test_gc_drops_the_versions_that_small_builds_leave_in_the_search_table(folder):
    def size():
        return sum(file.is_file() for file in folder.project.search_folder.rglob("*"))

    folder.write(THREE).build()
    fresh, wiki = size(), folder.reader()
    for before, hours in (("nine", 10), (10, 11)):
        folder.edit("kiln.md", f"{before} hours", f"{hours} hours")
        folder.build()
    assert size() > fresh and wiki.search("glaze firing")
    assert [folder.json("gc")["search_versions"] for _ in range(2)] == [1, 0]
    assert size() == fresh and "11 hours" in wiki.search("glaze firing hours")[0].text
    assert folder.json("status")["up_to_date"] and folder.differences() == {}


def test_a_search_table_without_its_recent_pages_is_not_searched_until_a_build(folder):
    folder.write(THREE).build()
    with open_ledger(folder.project.ledger_file, write=True) as ledger, ledger.transaction():
        recent = tuple(ledger.pages.keys())[:1]
        old = replace(ledger.published(), inputs="", search_recent=recent, search_has_recent=False)
        ledger.generations.put({generation_key(old.number): old})
    for command in ("ask", "search"):
        assert "from an earlier release" in folder.run(command, "glaze firing").output
    folder.edit("kiln.md", "nine", "ten")
    folder.build()
    assert "ten hours" in folder.reader().search("glaze firing")[0].text


def test_gc_keeps_replies_aliases_and_what_a_pending_build_needs(written):
    written.write(THREE).build()
    written.run("ask", "--local", "Where are the pots baked?")
    written.json("feedback", "down", "--page", "Kiln")
    written.edit("kiln.md", "nine", "ten")
    written.build()
    strays = [written.file(".wiki-build.tmp"), written.file("concepts/.wiki-build.tmp")]
    for stray in strays:
        stray.touch()
    os.utime(strays[0], (0, 0))
    written.edit("tea.md", "two", "three")
    assert written.json("gc", "--dry-run")["vectors"] == 0
    written.edit("tea.md", "three", "two")
    before = written.snapshot()
    planned = written.json("gc", "--dry-run")
    assert {
        f: t for f, t in written.snapshot().items() if f.is_file() and f.suffix != ".lock"
    }.items() <= before.items()
    assert written.json("gc") | {"dry_run": True, "bytes_after": None} == planned
    assert planned["vectors"] and [stray.exists() for stray in strays] == [False, True]
    assert written.build(force=True).embedded == 0
    written.edit("kiln.md", "ten", "nine")
    assert written.build().embedded and not written.endpoint.requests
