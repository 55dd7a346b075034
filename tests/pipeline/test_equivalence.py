"""After any edits and kills, the wiki equals a full rebuild, and `verify` can tell."""

import json
import shutil
import sqlite3
import subprocess
import sys

import pytest

from benchmarks import edits
from benchmarks.kill_payments import repeated_requests
from benchmarks.trials import made_up_vectors
from tests.conftest import REPOSITORY
from tests.notes import THREE
from wiki_build.hashing import digest_bytes
from wiki_build.pipeline.indexing import SearchState


@pytest.mark.parametrize(
    ("seed", "kind"),
    [
        (5, "no writer"),
        (10, "no writer, review"),
        (6, "verbatim, a rejecting judge"),
        (7, "distill, a rejecting judge"),
    ],
)
def test_random_edits_end_equal_to_a_full_rebuild(monkeypatch, seed, kind):
    monkeypatch.setattr("wiki_build.pipeline.embedding.encode", made_up_vectors)
    figures = edits.run(20, seed)
    assert (figures["failed seeds"], figures["edits"], figures["seeds"]) == ([], 20, {kind: 1})


def test_builds_that_are_really_killed_end_equal_to_a_full_rebuild():
    """In a new process, since this one has threads that a fork would lack."""
    command = [sys.executable, "-m", "benchmarks.kills", "--kills", "8", "--seed", "2"]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    figures = json.loads(result.stdout)
    assert figures["kills"] == {"direct": 7, "dagster": 1}
    assert figures["comparisons with a full rebuild"] == 1 and figures["calls"] > 5


def test_a_made_up_vector_varies_a_little_with_its_batch():
    one, other = (made_up_vectors("", ["The kiln is hot.", more])[0] for more in ("Tea", "绿茶"))
    assert 0.99 < one @ other < 0.9999


def test_a_question_is_known_again_in_another_batch():
    def asking(*entries):
        data = {"room": 1, "blocks": [[n, "text", f"By entry {n}."] for n in entries]}
        return {"messages": [{"content": json.dumps(data)}]}

    requests, sources = [asking(1, 2), asking(3), asking(4, 2)], dict.fromkeys("1234", "all")
    assert repeated_requests(requests, "xyz", dict.fromkeys("xyz", sources)) == {
        "x": ["notes ('2', 'all'), by z"]
    }


@pytest.mark.parametrize("hides_it", [False, True])
def test_verify_finds_a_corrupted_link_set(folder, hides_it):
    folder.write(THREE | {"studio.md": "# Studio\n\nThe [kiln](kiln.md) is ours."}).build()
    with sqlite3.connect(folder.root / ".wiki/ledger.db") as ledger:
        query = "SELECT key, value FROM results WHERE key LIKE 'links:%' AND instr(value, ?)"
        ((key, value),) = ledger.execute(query, (b"The kiln is ours.",))
        corrupted = value.replace(b"The kiln is ours.", b"a planted reason")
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
    stale = SearchState("1", folder.reader().snapshot().generation.search_version)
    monkeypatch.setattr("wiki_build.pipeline.publish.sync_search_table", lambda _: stale)
    folder.build()
    assert folder.differences() == {"concepts/kiln.md": "search does not have its present text"}
