"""Kill builds at random moments, with edits between, and compare the wiki with a full rebuild.

python -m benchmarks.kills [--kills N] [--seed S] [--each N]

Seeds are taken in turn from S, and each gets its own project. A seed fixes the edits and the dice;
where a kill lands also depends on the machine. The vectors are made up: see `benchmarks.trials`.
"""

import argparse
import gc
import json
import os
import shutil
import signal
import sys
import threading
import time
import traceback
import warnings
from collections import Counter
from itertools import pairwise

from tqdm import tqdm

from assets.run import run_build
from benchmarks.kill_payments import repeated_requests
from benchmarks.trials import Trial, scratch_folder, take_shortcuts
from checks.acceptance import AcceptanceChecks
from checks.suite import load_great_expectations
from tests.endpoint import Endpoint
from wiki_build.models.gateway import Gateway
from wiki_build.pipeline.report import NoProgress
from wiki_build.pipeline.steps import plan_build, run_pipeline
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project
from wiki_build.search.table import load_lancedb
from wiki_build.store.ledger import open_ledger
from wiki_build.store.lock import writer_lock

PARALLEL = 2
_KEY_VARIABLE = "WIKI_KILLS_KEY"
_WRITER = {"parallel": PARALLEL, "key_variable": _KEY_VARIABLE}
_MOST_SOURCES = 10
# A run of Dagster takes several times as long as the build in it.
_DAGSTER_EVERY = 8
_PATIENCE = 300
_START, _PUBLISHING, _DONE = "Starting", "Publishing", "Done"


def _directly(project, progress):
    with writer_lock(project.state), open_ledger(project.ledger_file, write=True) as ledger:
        return run_pipeline(project, ledger, Request(), AcceptanceChecks(), progress)


_ROUTES = {
    "direct": _directly,
    "dagster": lambda project, progress: run_build(project, Request(), progress),
}


class Killer:
    def __init__(self, endpoint):
        self._endpoint = endpoint
        self.kills, self.stages, self.counts = Counter(), Counter(), Counter()
        # By route: how long each stage took when it last came to its end.
        self._spans = {route: {_START: 0.02, _PUBLISHING: 0.1} for route in _ROUTES}
        # By build of this seed, whose name is the key that it sends: how many calls it stored,
        # and the sources that it found.
        self._stored, self._sources, self._remade = {}, {}, {}

    def run_seed(self, trial, kills):
        self._stored, wanted = {}, self.kills.total() + kills
        while self.kills.total() < wanted:
            if not self._build_and_kill(trial):
                self.counts["builds that ended before their kill"] += 1
                self.counts["decisions in review"] += bool(trial.decide())
            edits = trial.dice.choice([0, 1, 1, 2])
            trial.edit(edits)
            self.counts["edits"] += edits

        def finish(project, progress):
            report = _directly(project, progress)
            trial.verify()
            trial.compare()
            return report

        self._fork(trial, finish)
        self.counts["comparisons with a full rebuild"] += 1
        self._check_payments()

    def _build_and_kill(self, trial):
        """By the clock alone, few kills would land in the short stages that write the most."""
        route = "dagster" if self.kills.total() % _DAGSTER_EVERY == 3 else "direct"
        spans, dice = self._spans[route], trial.dice
        stages = sorted(name for name in spans if trial.mode or not _asks(name))
        stages += [_PUBLISHING] * 3 + [name for name in stages if _asks(name)]
        stage = stages[int(dice.random() * len(stages))]
        seen = self._fork(trial, _ROUTES[route], stage, dice.random() * spans[stage])
        spans |= {name: end - start for (name, start), (_, end) in pairwise(seen)}
        last = seen[-1][0]
        trial.steps.append(f"build {route}" + f", killed in {last}" * (last != _DONE))
        if last != _DONE:
            self.kills[route] += 1
            self.stages[last] += 1
        return last != _DONE

    def _fork(self, trial, work, stage=None, seconds=0):
        """Kills it so long after that stage begins. Returns its stages, with their times."""
        name, (reading, writing) = f"build-{len(self._stored)}", os.pipe()
        self._sources[name], self._remade[name] = trial.editor.entries(), trial.editor.remade.copy()
        if not (child := os.fork()):
            _work_and_exit(work, trial.project, name, writing)
        os.close(writing)
        killer, seen = threading.Timer(seconds, os.kill, (child, signal.SIGKILL)), []
        with os.fdopen(reading) as lines:
            for line in lines:
                said = json.loads(line)
                seen.append((said, time.monotonic()))
                if said == stage and killer.ident is None:
                    killer.start()
        killer.cancel()
        if killer.ident:
            killer.join()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL), f"{name} ended with {status}: {seen[-1][0]}"
        assert not seen[-1][0].startswith("Traceback"), seen[-1][0]
        self._stored[name] = _calls_in_ledger(trial.root) - sum(self._stored.values())
        return seen

    def _check_payments(self):
        sent = Counter(self._endpoint.keys)
        repeated = repeated_requests(
            self._endpoint.requests, self._endpoint.keys, self._sources, self._remade
        )
        for name, stored in self._stored.items():
            lost, again = sent[name] - stored, repeated[name]
            assert len(again) <= lost <= PARALLEL, f"{name} lost {lost} calls; asked again: {again}"
            self.counts["calls"] += sent[name]
            self.counts["calls in flight at a kill"] += lost
            self.counts["calls that were made again"] += len(again)


def _asks(stage):
    return stage.startswith(("Asking", "Judging"))


def _rehearse(endpoint):
    """Loads what builds need, but starts no threads of LanceDB, which a fork would lack."""
    os.environ |= {"OMP_NUM_THREADS": "1", _KEY_VARIABLE: "-"}
    warnings.filterwarnings("ignore", "lancedb fork support")
    # Its own lock is shared between processes, and would stay with one that is killed.
    tqdm.set_lock(threading.RLock())
    load_lancedb()
    load_great_expectations()
    with scratch_folder() as folder:
        (folder / "empty/raw").mkdir(parents=True)
        run_build(Project.open(folder / "empty"), Request())
        project = Trial(folder / "full", 2, endpoint, **_WRITER).project
        Gateway("writer", project.settings.models.writer).check()
        plan_build(project, Request())
    gc.freeze()


def _work_and_exit(work, project, name, pipe):
    class Telling(NoProgress):
        def stage(self, description, total=None):
            os.write(pipe, f"{json.dumps(description)}\n".encode())

    progress = Telling()
    try:
        signal.alarm(_PATIENCE)
        progress.stage(_START)
        os.environ[_KEY_VARIABLE] = name
        report = work(project, progress)
        assert not report.sources.failed, report.sources.failed
        progress.stage(_DONE)
    except BaseException:
        progress.stage(traceback.format_exc())
    finally:
        os._exit(0)


def _calls_in_ledger(root):
    """From a copy, so that taking back a half-written commit is left to the next build."""
    with scratch_folder() as folder:
        for file in root.glob(".wiki/ledger.db*"):
            shutil.copy(file, folder)
        with open_ledger(folder / "ledger.db") as ledger:
            return sum(usage.calls for usage in ledger.spending.all().values())


def run(kills, first_seed, each):
    projects, failed = Counter(), []
    with Endpoint(None, delay=0.05) as endpoint:
        _rehearse(endpoint)
        killer = Killer(endpoint)
        for seed, done in enumerate(range(0, kills, each), start=first_seed):
            with scratch_folder() as folder:
                root = folder / "project"
                trial = Trial(root, seed, endpoint, most_sources=_MOST_SOURCES, **_WRITER)
                try:
                    killer.run_seed(trial, min(each, kills - done))
                except Exception:
                    failed.append(seed)
                    print(trial.tell_of(traceback.format_exc()), file=sys.stderr)
            projects[trial.kind] += 1
    return {
        "kills": dict(killer.kills),
        "killed in": dict(killer.stages.most_common()),
        "seeds": dict(sorted(projects.items())),
        **killer.counts,
        "failed seeds": failed,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--each", type=int, default=20, help="kills for each seed")
    options = parser.parse_args()
    take_shortcuts(real_vectors=False)
    figures = run(options.kills, options.seed, options.each)
    print(json.dumps(figures | {"CPU seconds": round(sum(os.times()[:4]))}, indent=2))
    return bool(figures["failed seeds"])


if __name__ == "__main__":
    sys.exit(main())
