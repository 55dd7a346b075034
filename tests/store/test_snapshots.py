"""A reader keeps its generation without a copy of the ledger, and holds nobody up."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.conftest import Folder
from tests.notes import THREE
from tests.store.test_formats import unpacked
from wiki_build.answering.browsing import read_page
from wiki_build.errors import WikiError
from wiki_build.store import ledger as superseded
from wiki_build.store import pinned
from wiki_build.store.ledger import Ledger, generation_key, open_ledger
from wiki_build.store.pinned import pinned_ledger
from wiki_build.store.records import Generation


@pytest.fixture
def file(tmp_path):
    with open_ledger(file := tmp_path / "ledger.db", write=True) as ledger, ledger.transaction():
        ledger.texts.put({"kiln": "first", "tea": "green"})
        ledger.generations.put({generation_key(1): Generation(number=1)})
    return file


def write(file, gone=(), **texts):
    with open_ledger(file, write=True) as ledger, ledger.transaction():
        ledger.texts.delete(gone)
        ledger.texts.put(texts)


def reader(file):
    (ledger := pinned_ledger(file)).published()
    return ledger.texts


def kept(file):
    with closing(sqlite3.connect(file)) as database:
        return [value for (value,) in database.execute("SELECT value FROM superseded") if value]


def test_each_reader_keeps_what_it_found_through_any_changes(file, monkeypatch):
    monkeypatch.setattr(pinned, "_ATTACHED_SECONDS", 0.002)
    dice, readers, now = random.Random(0), [], {"kiln": "first", "tea": "green"}

    def check(texts, then):
        assert (texts.all(), texts.keys(), texts.count()) == (then, sorted(then), len(then))
        assert all(texts.get(key) == then.get(key) for key in "abcde")
        assert texts.last() == then[max(then)]

    with ThreadPoolExecutor(4) as threads:
        checks = []
        for _ in range(30):
            readers.append((reader(file), now))
            checks += [threads.submit(check, *dice.choice(readers)) for _ in range(4)]
            gone, new = dice.sample("abcde", 2), {dice.choice("abcde"): dice.choice("xy")}
            write(file, gone, **new)
            now = {key: text for key, text in now.items() if key not in gone} | new
        for done in checks + [threads.submit(check, *each) for each in readers]:
            done.result()


def test_an_idle_reader_does_not_make_the_ledger_grow(file, monkeypatch):
    clock = SimpleNamespace(time=lambda: 4e9 + 600 * number)
    monkeypatch.setattr(superseded, "time", clock)
    idle, busy = reader(file), reader(file)
    assert kept(file) == []
    for number in range(6):
        write(file, kiln=f"version {number}", tea="green")
        assert busy.get("kiln") == "first"
    assert kept(file) == [b'"version 3"', b'"version 4"']
    with pytest.raises(WikiError, match="no longer has the version"):
        idle.get("kiln")


def test_superseded_rows_are_no_growth_and_reach_no_backup(file, tmp_path):
    write(file, kiln="secret " * 9999)
    write(file, kiln="first")
    with open_ledger(file) as ledger:
        ledger.copy_to(tmp_path / "backup.db")
        with open_ledger(tmp_path / "backup.db") as backup:
            assert ledger.size() == pytest.approx(backup.size(), rel=0.02)
    assert len(kept(file)) == 2 and kept(tmp_path / "backup.db") == []


def test_a_reader_takes_no_other_file_for_its_own(file, monkeypatch):
    monkeypatch.setattr("threading.Timer.start", lambda timer: timers.append(timer))
    timers, backup = [], file.read_bytes()
    write(file, kiln="second")
    texts = reader(file)
    timers.pop().function()
    file.unlink()
    with pytest.raises(WikiError, match="no longer has the version"):
        texts.get("kiln")
    file.write_bytes(backup)
    write(file, kiln="third")
    with pytest.raises(WikiError, match="no longer has the version"):
        texts.get("kiln")


def test_a_request_outlasts_a_build_and_forgetting_reaches_the_disk(folder, monkeypatch):
    monkeypatch.delattr(Ledger, "copy")
    folder.write(THREE).build()
    wiki, before = folder.reader(), folder.snapshot()
    earlier = wiki.snapshot()
    assert folder.snapshot() == before
    folder.edit("kiln.md", "nine hours", "ten hours")
    folder.build()
    assert "nine hours" in str(read_page(earlier, "concepts/kiln.md"))
    assert "ten hours" in str(read_page(wiki.snapshot(), "concepts/kiln.md"))

    folder.json("forget", "raw/kiln.md")
    stored = b"".join(file.read_bytes() for file in folder.root.glob(".wiki/**/ledger.db*"))
    assert b"nine hours" not in stored and b"ten hours" not in stored
    assert "concepts/kiln.md" not in wiki.snapshot().ids


def test_reading_leaves_a_ledger_of_an_old_format_as_it_is(tmp_path):
    folder = Folder(unpacked(5, tmp_path))
    before, wiki = folder.snapshot(), folder.reader()
    snapshot = wiki.snapshot()
    assert snapshot is wiki.snapshot() and folder.snapshot() == before
    paths = set(snapshot.ids)
    folder.write({"loom.md": "# Loom\n\nThe loom weaves linen."}).build()
    assert {page.path for page in snapshot.ledger.pages.all().values()} == paths
    assert "concepts/loom.md" in wiki.snapshot().ids
