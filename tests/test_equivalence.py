"""After any sequence of changes, the incremental wiki equals a full rebuild."""

import random
import shutil
import sqlite3
from contextlib import nullcontext

import pytest

from benchmarks.audit import broken_links
from tests.conftest import Folder
from tests.notes import THREE
from wiki_build.build.indexing import SearchState
from wiki_build.build.memory import remembering
from wiki_build.hashing import digest_bytes
from wiki_build.ledger.store import open_ledger

SUBJECTS = ["Kiln", "Glaze", "Harbour Office", "Tide table", "Bee hive", "绿茶", "龙井", "Summary"]
VERBS = ["is kept near", "was moved behind", "costs more than", "depends on", "不同于"]
NAMES = [
    f"{folder}{name}.md"
    for folder in ("", "north/", "south/")
    for name in ("log", "kiln", "茶", "plan")
]


def sentence(dice):
    one, other = dice.sample(SUBJECTS, 2)
    name = dice.choice(NAMES)
    link = dice.choice(
        ["", "", f" See [[{one}]].", f" See [it](/{name}#{other}).", f" See `tool_{len(one)}`."]
    )
    return f"The {one} {dice.choice(VERBS)} the {other}, by note {dice.randrange(30)}.{link}"


def block(dice):
    if dice.random() < 0.3:
        return f"{'#' * dice.choice([2, 2, 3])} {dice.choice(SUBJECTS)}"
    return dice.choice(["{}", "{}", "- {}", "> {}", "```\n{}\n```"]).format(sentence(dice))


def document(dice):
    title = [f"# {dice.choice(SUBJECTS)}"] * (dice.random() < 0.8)
    return "\n\n".join(title + [block(dice) for _ in range(dice.randrange(6, 22))])


def change(folder, dice):
    present = [name for name in NAMES if (folder.root / "raw" / name).exists()]
    free = [name for name in NAMES if name not in present]
    action = dice.choice(["add", "edit", "edit", "edit", "move", "move and edit", "delete", "page"])
    name = dice.choice(present)
    if action == "add" and free:
        folder.write({dice.choice(free): document(dice)})
    elif action == "delete" and len(present) > 3:
        folder.delete(name)
    elif action == "page":
        folder.file(dice.choice(sorted(folder.cards()))).unlink(missing_ok=True)
    elif action.startswith("move") and free:
        old, name = name, dice.choice(free)
        folder.move(old, name)
    if action.endswith("edit"):
        blocks = (folder.root / "raw" / name).read_text("utf-8").split("\n\n")
        at = dice.randrange(len(blocks))
        blocks[at : at + dice.randrange(2)] = dice.choice([[], [""], [block(dice)], [block(dice)]])
        folder.write({name: "\n\n".join(blocks)})


def rebuilt_from_nothing(folder, where, keeping=None):
    """A copy that keeps only what cannot be derived: ids, names, dates, vectors and the log."""
    shutil.copytree(folder.root, where, ignore=shutil.ignore_patterns("wiki", "cache"))
    with sqlite3.connect(where / ".wiki/ledger.db") as ledger:
        ledger.executescript("DELETE FROM traces; DELETE FROM results; DELETE FROM files;")
    copy = Folder(where)
    if keeping and folder.file(keeping).exists():
        copy.write({f"../wiki/{keeping}": folder.text(keeping)})
    copy.now = folder.now
    copy.build()
    return copy


@pytest.fixture
def remembers(folder, seed):
    """Every other seed builds as the watcher does."""
    with remembering(folder.root) if seed % 2 else nullcontext():
        yield


def traces(folder):
    with open_ledger(folder.project.ledger_file) as ledger:
        return {key: (trace.inputs, trace.digest) for key, trace in ledger.traces.all().items()}


def assets(folder):
    with open_ledger(folder.project.ledger_file) as ledger:
        current = (asset for asset in ledger.assets.all().values() if asset.kind != "log")
        return {asset.key: (asset.version, asset.rests_on) for asset in current if asset.version}


@pytest.mark.parametrize("seed", range(4))
def test_random_changes(folder, tmp_path, seed, remembers):
    dice = random.Random(seed)
    # Small pages, so that there are more of them than fit in a list of neighbours.
    folder.configure("[pages]\nmin_size = 50\nsplit_size = 100\n[links]\nlimit = 3")
    folder.write({name: document(dice) for name in dice.sample(NAMES, 10)})
    assert folder.build().pages.total > 17
    for step in range(16):
        folder.next_day()
        for _ in range(dice.choice([1, 1, 3])):
            change(folder, dice)
        before = folder.wiki_files()
        report = folder.build()
        after = folder.wiki_files()
        assert report.pages.written == [
            p for p in sorted(folder.cards()) if after[p] != before.get(p)
        ]
        assert folder.differences() == {}
        if step % 4 == 3:
            full = rebuilt_from_nothing(folder, tmp_path / str(step))
            assert after | {"log.md": ""} == full.wiki_files() | {"log.md": ""}
            assert (traces(folder), assets(folder)) == (traces(full), assets(full))
            assert broken_links(folder.root) == []


@pytest.mark.parametrize("hides_it", [False, True])
def test_verify_finds_a_corrupted_link_set(folder, hides_it):
    folder.write(THREE | {"studio.md": "# Studio\n\nThe [kiln](kiln.md) is ours."}).build()
    with sqlite3.connect(folder.root / ".wiki/ledger.db") as ledger:
        query = "SELECT key, value FROM results WHERE key LIKE 'links:%' AND instr(value, ?)"
        ((key, value),) = ledger.execute(query, (b"the author points here",))
        corrupted = value.replace(b"the author points here", b"a planted reason")
        ledger.execute("UPDATE results SET value = ? WHERE key = ?", (corrupted, key))
        if hides_it:
            (trace,) = ledger.execute("SELECT value FROM traces WHERE key = ?", (key,)).fetchone()
            trace = trace.replace(digest_bytes(value).encode(), digest_bytes(corrupted).encode())
            ledger.execute("UPDATE traces SET value = ? WHERE key = ?", (trace, key))
    verdict = folder.json("verify", status=1)
    assert (verdict["ok"], verdict["differences"]) == (False, ["concepts/studio.md"])
    folder.build(force=True)
    assert folder.json("verify") == {"ok": True, "differences": [], "reasons": {}, "left_alone": []}


def test_verify_finds_stale_missing_and_edited_files_and_writes_nothing(folder):
    folder.write(THREE).build()
    folder.edit("kiln.md", "nine", "ten")
    folder.file("concepts/bicycle.md").unlink()
    folder.file("index.md").write_text("mine")
    shutil.rmtree(folder.root / ".wiki/cache")
    before = folder.snapshot()
    found = folder.differences()
    assert found["concepts/kiln.md"] == "differs from a fresh build"
    assert found["concepts/bicycle.md"] == "is missing"
    assert found["index.md"] == "was edited by hand"
    assert found[".wiki/cache/search"] == "is missing or damaged"
    assert folder.snapshot() == before


def test_verify_finds_a_search_table_that_was_not_updated(folder, monkeypatch):
    folder.write(THREE).build()
    folder.edit("kiln.md", "nine", "ten")
    stale = SearchState("1", folder.reader().edition().generation.search_version)
    monkeypatch.setattr("wiki_build.build.publish.sync_search_table", lambda _: stale)
    folder.build()
    assert folder.differences() == {"concepts/kiln.md": "its search rows are not the derived ones"}
