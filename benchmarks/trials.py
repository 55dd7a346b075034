"""What `benchmarks.edits` and `benchmarks.kills` share: a seed's project, and what must hold of it.

The vectors are made up: hashed bags of words, with noise that depends on the batch. A real
encoder's vectors vary in that way too, though less, and it would take most of the time.
"""

import os
import random
import re
import shutil
import sqlite3
import tempfile
import zlib
from collections import Counter
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

from benchmarks.audit import broken_links
from benchmarks.random_edits import ENTRY, Editor
from checks.acceptance import AcceptanceChecks
from checks.verify import verify
from tests import shortcuts
from tests.fake_model import FakeModel, settings_for, unworded
from wiki_build.models.local import ENGLISH_MODEL
from wiki_build.pipeline.steps import build_directly
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project
from wiki_build.store.ledger import open_ledger
from wiki_build.tools.reviewing import decide
from wiki_cli.__main__ import collect_garbage_rarely

_WRITERS = ["", "verbatim", "distill", "", "distill"]
_DERIVED_TABLES = {"traces", "results", "files", "edges"}
_WIDTH, _NOISE = 64, 0.01


def made_up_vectors(model, texts, width=_WIDTH, noise=_NOISE):
    chance = np.random.default_rng(zlib.crc32("\0".join(texts).encode()))
    vectors = chance.normal(0, noise, (len(texts), width)).astype(np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in re.findall(r"[a-z]+|\w", text.lower()):
            vector[zlib.crc32(word.encode()) % width] += 1
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def take_shortcuts(*, real_vectors):
    """For the rest of this process."""
    patch = pytest.MonkeyPatch()
    collect_garbage_rarely()
    if not real_vectors:
        patch.setattr("wiki_build.pipeline.embedding.encode", made_up_vectors)


@contextmanager
def scratch_folder():
    in_memory = "TMPDIR" not in os.environ and os.access(shortcuts.MEMORY, os.W_OK)
    with tempfile.TemporaryDirectory(dir=shortcuts.MEMORY if in_memory else None) as folder:
        yield Path(folder)


class RejectingModel(FakeModel):
    """No two of its replies have the same words, and as a judge it rejects a seeded share."""

    def __init__(self, seed, share):
        super().__init__(vary=True)
        self._random.seed(seed)
        self._seed, self._share = seed, share

    def judge(self, data):
        reply = super().judge(data)
        for number, text, *_ in (*data["statements"], *data["blurbs"]):
            luck = random.Random(f"{self._seed} {unworded(text)}").random()
            if number in reply["ok"] and luck < self._share:
                reply["ok"].remove(number)
                reply["refused"].append({"n": number, "why": "the source does not say so"})
        return reply


class Trial:
    """One seed's project. The seed decides on its writer, its judge, its size and its edits."""

    def __init__(self, root, seed, endpoint, *, most_sources=25, **writer):
        self.root, self.seed, self.dice = root, seed, random.Random(seed)
        self.mode, self.steps = _WRITERS[seed % len(_WRITERS)], []
        self._now = datetime(2030, 1, 1, 9)
        share = self.dice.choice([0, 0.1, 0.3]) if self.mode else 0
        self._has_review = has_review = seed % 7 == 3
        endpoint.reply = RejectingModel(seed, share)
        endpoint.reset()
        settings = f'embedding.model = "{ENGLISH_MODEL}"\nreview = {str(has_review).lower()}\n'
        if self.mode:
            settings = settings_for(endpoint.url, self.mode, settings, **writer)
        sources = self.dice.choice([6, 6, 8, 10, 14, 25])
        self.editor = Editor(root, self.dice, min(sources, most_sources), settings)
        self.kind = self.mode or "no writer"
        self.kind += ", a rejecting judge" * bool(share) + ", review" * has_review

    @property
    def project(self):
        return Project.open(self.root, lambda: self._now)

    def edit(self, count):
        self._now += timedelta(hours=self.dice.choice([0, 1, 24]))
        self.steps += [self.editor.change() for _ in range(count)]

    def decide(self):
        """On some of what waits for review. Returns the request that publishes it, if any."""
        with open_ledger(self.project.ledger_file) as ledger:
            waiting = sorted(ledger.review.all().values(), key=lambda i: (i.path, i.kind, i.diff))
        accepts = self.dice.random() < 0.75
        items = [item for item in waiting if self.dice.random() < (0.8 if accepts else 0.2)]
        if not items:
            return None
        names = ", ".join(f"{item.kind} {item.path}" for item in items)
        self.steps.append(f"{'accept' if accepts else 'reject'} {names}")
        return decide(self.project, items, accepts=accepts)

    def verify(self):
        reasons = verify(self.project).reasons
        assert not reasons, f"verify finds {reasons}"

    def compare(self):
        """After a whole build: with a rebuild from nothing, and with what was written and typed."""
        # Links that were approved with their pages are recorded in no other place.
        kept = self.editor.own_pages() + ["wiki/meta/links.json"] * self._has_review
        differing = differences_from_a_rebuild(self.project, kept)
        assert not differing, f"a full rebuild differs in {differing}"
        text = "\n".join(_wiki_files(self.root).values())
        gone = set(ENTRY.findall(text)) - self.editor.entries().keys() - self.editor.reworded
        assert not gone, f"entries that no source has any more are shown: {gone}"
        notes = "".join(f.read_text("utf-8") for f in self.root.glob("notes/edits/**/*.md"))
        lost = [remark for remark in self.editor.remarks if remark not in notes]
        assert not lost, f"hand edits were lost: {lost}"
        lines = Counter(text.splitlines())
        twice = [remark for remark in self.editor.remarks if lines[remark] > 1]
        assert not twice, f"hand edits stand twice: {twice}"
        # Authors' links may lead nowhere: in a source's copy, to its headings, and in typed words.
        broken = [
            link
            for link in broken_links(self.root)
            if not re.search(r"^wiki/sources/|/raw/.*#(?!L\d)", link)
            and unquote(f"{re.split('[/ ]', link)[-1]})") not in unquote(notes)
        ]
        assert not broken, f"links are broken: {broken}"

    def tell_of(self, fault):
        """With a copy of the project, and of its rebuild if it came to that."""
        kept = tempfile.mkdtemp(prefix=f"wiki-seed-{self.seed}-")
        shutil.copytree(self.root.parent, kept, dirs_exist_ok=True)
        steps = "".join(f"  {step}\n" for step in self.steps)
        return f"Seed {self.seed} ({self.kind}) failed, and is kept in {kept}:\n{steps}{fault}"


def differences_from_a_rebuild(project, kept=()):
    """It is made beside the project, from ids, names, dates, vectors, replies and notes alone."""
    root, copy = project.root, project.root.with_name(f"{project.root.name}-rebuilt")
    ignored = shutil.ignore_patterns("wiki", "cache", "dagster", "backups")
    shutil.copytree(root, copy, ignore=ignored)
    for path in kept:
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / path, copy / path)
    with closing(sqlite3.connect(copy / ".wiki/ledger.db")) as ledger, ledger:
        tables = {name for (name,) in ledger.execute("SELECT name FROM sqlite_master")}
        for table in tables & _DERIVED_TABLES:
            ledger.execute(f"DELETE FROM {table}")
    report = build_directly(Project.open(copy, project.clock), Request(), AcceptanceChecks())
    assert not (report.model.calls or report.embedded), "a full rebuild paid for something"
    found, full = _wiki_files(root), _wiki_files(copy)
    return [path for path in found | full if found.get(path) != full.get(path)]


def _wiki_files(root):
    """But for the log, which tells of the builds themselves."""
    files = (f for f in (root / "wiki").rglob("*") if f.is_file() and f != root / "wiki/log.md")
    return {str(file.relative_to(root)): file.read_text("utf-8") for file in files}
