"""Kill builds at random moments, with edits between, and compare the wiki with a full rebuild.

python -m benchmarks.kills [KILLS [SEED]]

The seed fixes the edits and the dice. Where a kill lands also depends on the machine.
"""

import gc
import json
import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
import threading
import time
import traceback
import warnings
from collections import Counter
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from tqdm import tqdm

from assets.run import run_build
from benchmarks.kill_edits import Editor
from benchmarks.kill_payments import repeated_requests
from checks.gate import Rules
from checks.verify import verify
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel, settings_for
from wiki_build.build.pipeline import build_directly, plan_build
from wiki_build.build.progress import NoProgress
from wiki_build.build.survey import Request
from wiki_build.embeddings.choice import ENGLISH_MODEL
from wiki_build.embeddings.encoder import load_model
from wiki_build.ledger.store import open_ledger
from wiki_build.models.gateway import Gateway
from wiki_build.project import Project
from wiki_build.search.table import load_lancedb

PARALLEL = 2
_KEY_VARIABLE = "WIKI_KILLS_KEY"
_COMPARE_EVERY = 25
_PATIENCE = 300
_START, _PUBLISHING, _ENDS = "Starting", "Publishing", ("Done", "Failed")
_ROUTES = {
    "direct": lambda project: build_directly(project, Request(), Rules()),
    "dagster": lambda project: run_build(project, Request()),
}


class Trial:
    def __init__(self, root, endpoint, seed):
        self.root, self.endpoint = root, endpoint
        self.dice, self.editor = random.Random(seed), Editor(root, random.Random(seed))
        settings = settings_for(endpoint.url, parallel=PARALLEL, key_variable=_KEY_VARIABLE)
        (root / "wiki.toml").write_text(f'{settings}[embedding]\nmodel = "{ENGLISH_MODEL}"\n')
        # By build, whose name is the key that it sends: how many of its calls the ledger has.
        self.stored = {}
        self.kills, self.stages, self.faults = Counter(), Counter(), []
        self.finished = self.comparisons = 0
        # By route: how long each stage took when it last came to its end.
        self._spans = {route: {_START: 0.2, _PUBLISHING: 0.2} for route in _ROUTES}

    def build_and_kill(self):
        """By the clock alone, few kills would land in the short stages that write the most."""
        route = self.dice.choice(list(_ROUTES))
        spans = self._spans[route]
        stage = _PUBLISHING if self.dice.random() < 1 / 3 else self.dice.choice(sorted(spans))
        seen = self._fork(_ROUTES[route], stage, self.dice.uniform(0, spans[stage]))
        spans |= {name: end - start for (name, start), (_, end) in pairwise(seen)}
        if (last := seen[-1][0]) in _ENDS:
            self.finished += 1
        else:
            self.kills[route] += 1
            self.stages[last] += 1

    def finish_and_compare(self):
        self._fork(self._compared)
        self.comparisons += 1

    def _compared(self, project):
        report = run_build(project, Request())
        assert verify(project).reasons == {}, verify(project).reasons
        with tempfile.TemporaryDirectory() as folder:
            full = _rebuilt(self.root, Path(folder, "full"))
        found = _wiki_files(self.root)
        differing = [path for path in found | full if found.get(path) != full.get(path)]
        assert not differing, f"a full rebuild differs in {differing}"
        notes = "".join(f.read_text("utf-8") for f in self.root.glob("notes/edits/**/*.md"))
        lost = [remark for remark in self.editor.remarks if remark not in notes]
        assert not lost, f"hand edits were lost: {lost}"
        lines = Counter("\n".join(found.values()).splitlines())
        twice = [remark for remark in self.editor.remarks if lines[remark] > 1]
        assert not twice, f"hand edits stand twice: {twice}"
        return report

    def _fork(self, work, stage=None, seconds=0):
        """Kills it so long after that stage begins. Returns its stages, with their times."""
        name, (reading, writing) = f"build-{len(self.stored)}", os.pipe()
        if not (child := os.fork()):
            _work_and_exit(work, self.root, name, writing)
        os.close(writing)
        killer, seen = threading.Timer(seconds, os.kill, (child, signal.SIGKILL)), []
        with os.fdopen(reading) as lines:
            for line in lines:
                seen.append((line.strip(), time.monotonic()))
                if line.strip() == stage and killer.ident is None:
                    killer.start()
        killer.cancel()
        if killer.ident:
            killer.join()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        self.stored[name] = _calls_in_ledger(self.root) - sum(self.stored.values())
        if status not in (0, -signal.SIGKILL) or seen[-1][0] == "Failed":
            self.faults.append(f"{name} failed, crashed or hung")
        return seen

    def figures(self):
        sent = Counter(self.endpoint.keys)
        lost = {name: sent[name] - stored for name, stored in self.stored.items()}
        repeated = repeated_requests(self.endpoint.requests, self.endpoint.keys)
        for name, count in lost.items():
            if not len(repeated[name]) <= count <= PARALLEL:
                self.faults.append(f"{name} lost {count} calls; asked again: {repeated[name]}")
        return {
            "kills": dict(self.kills),
            "killed in": dict(self.stages.most_common()),
            "ended before the kill": self.finished,
            "changes": dict(self.editor.changes),
            "comparisons with a full rebuild": self.comparisons,
            "calls": sent.total(),
            "calls in flight at a kill": sum(lost.values()),
            "most in flight at one kill": max(lost.values()),
            "calls that were made again": sum(map(len, repeated.values())),
            "faults": self.faults,
        }


def _rehearse(root):
    """Loads what builds need, but starts no threads of PyTorch or LanceDB, which a fork lacks."""
    os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false", _KEY_VARIABLE: "-"}
    warnings.filterwarnings("ignore", "lancedb fork support")
    # Its own lock is shared between processes, and would stay with one that is killed.
    tqdm.set_lock(threading.RLock())
    load_model(ENGLISH_MODEL)
    load_lancedb()
    Gateway("writer", Project.open(root).settings.models.writer).check()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "raw").mkdir()
        run_build(project := Project.open(folder), Request())
        shutil.copytree(root / "raw", project.root / "raw", dirs_exist_ok=True)
        plan_build(project, Request())
    gc.freeze()


def _work_and_exit(work, root, name, pipe):
    def tell(stage):
        os.write(pipe, f"{stage}\n".encode())

    try:
        signal.alarm(_PATIENCE)
        tell(_START)
        os.environ[_KEY_VARIABLE] = name
        NoProgress.stage = lambda _, description, total=None: tell(description)
        report = work(Project.open(root))
        assert report.ok, report
        tell("Done")
    except BaseException:
        traceback.print_exc()
        tell("Failed")
    finally:
        os._exit(0)


def _calls_in_ledger(root):
    """From a copy, so that taking back a half-written commit is left to the next build."""
    with tempfile.TemporaryDirectory() as folder:
        for file in root.glob(".wiki/ledger.db*"):
            shutil.copy(file, folder)
        with open_ledger(Path(folder, "ledger.db")) as ledger:
            return sum(usage.calls for usage in ledger.spending.all().values())


def _rebuilt(root, copy):
    """From nothing but what cannot be derived: ids, names, dates, vectors, replies and notes."""
    shutil.copytree(root, copy, ignore=shutil.ignore_patterns("wiki", "cache", "dagster"))
    with closing(sqlite3.connect(copy / ".wiki/ledger.db")) as ledger:
        ledger.executescript("DELETE FROM traces; DELETE FROM results; DELETE FROM files;")
    report = build_directly(Project.open(copy), Request(), Rules())
    assert not (report.model.calls or report.embedded), "a full rebuild paid for something"
    return _wiki_files(copy)


def _wiki_files(root):
    """But for the log, which tells of the builds themselves."""
    files = (f for f in (root / "wiki").rglob("*") if f.is_file() and f.name != "log.md")
    return {str(file.relative_to(root)): file.read_text("utf-8") for file in files}


def main(kills=200, seed=0):
    gc.set_threshold(200_000, 20, 20)  # As the `wiki` command does.
    # No two replies have the same words, so a summary is never taken for the claim that it repeats.
    model = FakeModel(vary=True)
    with tempfile.TemporaryDirectory() as folder, Endpoint(model, delay=0.1) as endpoint:
        trial = Trial(Path(folder), endpoint, seed)
        _rehearse(trial.root)
        while trial.kills.total() < kills:
            trial.build_and_kill()
            if trial.kills.total() >= min(kills, _COMPARE_EVERY * (trial.comparisons + 1)):
                trial.finish_and_compare()
            trial.editor.change()
        print(json.dumps(figures := trial.figures(), indent=2))
    return bool(figures["faults"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
