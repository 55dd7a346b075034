"""Builds and answers at several sizes, each beside its floor. No chat model is used.

python -m benchmarks.scale [SIZE | FOLDER]...

A size is a number of generated notes, by default 100, 1,000 and 10,000. A folder holds Markdown.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil

from benchmarks import floors
from benchmarks.corpus import make_notes, write_notes
from benchmarks.measuring import WIKI, measure, own_megabytes, project_from, wiki
from tests.running import until
from wiki_build.project import Project
from wiki_build.running import background_of
from wiki_build.store.ledger import open_ledger

_NO_OPS, _COLD_EDITS, _SAVES, _DELETES, _QUESTIONS = 15, 3, 9, 3, 60
_ANSWERING = """
import json, sys, time
from functools import partial
from serve import Wiki
from wiki_build.models.encoder import encode
from wiki_build.answering.snapshot import open_published
from wiki_build.project import Project
wiki, questions = Wiki(sys.argv[1]), json.loads(sys.argv[2])
with open_published(Project.open(wiki.root)) as published:
    model = published.generation.model
def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start
ask = partial(wiki.ask, record=False)
encode(model, questions[-1:])
# Apart from the answers, whose threads could slow it.
floors = [seconds(encode, model, [question]) for question in questions[:-1]]
ask(questions.pop())
print(json.dumps([[seconds(ask, question) for question in questions], floors]))
"""


class Trial:
    def __init__(self, project):
        self.project, self._ledger = project, Project.open(project).ledger_file
        sources = sorted((project / "raw").rglob("*.md"))
        count = 2 * (_COLD_EDITS + _DELETES + _SAVES) + 1
        # Each change is to another file, from all over the folder.
        self._victims = iter(sources[:: max(1, len(sources) // count)])
        self._sentences = (f"This sentence was added in trial {n}." for n in range(count))

    def run(self, questions):
        published, whole, peak = self._build()
        passages = floors.passages_of(self.project)
        floor = floors.encoding(self.project, passages)
        pages = wiki(self.project, "build")[1]["pages"]["total"]
        print(f"  {pages:,} pages, {len(passages):,} passages")
        _show("cold build, until published", [published], floor, peak)
        _show("cold build, whole", [whole], floor, peak)

        pairs = [
            (wiki(self.project, "build")[0], floors.hashing(self.project)) for _ in range(_NO_OPS)
        ]
        hashing = statistics.median(floor for _, floor in pairs)
        peak = own_megabytes(WIKI, "-C", str(self.project), "build")
        _show("no-op", [run.seconds for run, _ in pairs], hashing, peak)

        self.commands(questions)
        self._cold("one delete, new process", self._delete, _DELETES, hashing)
        with watching(self.project) as process:
            for name, change, times in (
                ("edit", self._edit, _SAVES),
                ("delete", self._delete, _DELETES),
            ):
                seconds = [self._watched(change) for _ in range(times)]
                _show(f"one {name}, watched", seconds, hashing, megabytes(family_of(process)))
        if questions:
            self._answer(questions)

    def commands(self, questions=()):
        """Edits and questions: each in a new process, and then in the one that stays."""
        floor = floors.encoding(self.project, ["This is one sentence."], _COLD_EDITS)
        self._cold("one edit, new process", self._edit, _COLD_EDITS, floor)
        if runs := [wiki(self.project, "ask", each)[0] for each in questions[:_COLD_EDITS]]:
            peak = max(run.megabytes for run in runs)
            _show("a question, new process", [run.seconds for run in runs], floor, peak)

        def build_an_edit():
            self._edit()
            return wiki(self.project, "build")[0].seconds

        with _in_background(self.project) as memory:
            first, *later = (build_an_edit() for _ in range(1 + _SAVES))
            _show("one edit, starting background", [first], floor, memory())
            _show("one edit, background, whole", later, floors.hashing(self.project), memory())
            asked = [wiki(self.project, "ask", each)[0].seconds for each in questions[:_NO_OPS]]
            if asked[1:]:
                _show("a question, background", asked[1:], floors.starting(), memory())

    def _cold(self, name, change, times, floor):
        runs = []
        for _ in range(times):
            change()
            runs.append(self._build())
        published, whole, peaks = zip(*runs, strict=True)
        _show(name, published, floor, max(peaks))
        _show(f"{name}, whole", whole, floor, max(peaks))

    def _build(self):
        """Seconds until it had published, and until it ended; and its processes' peak together."""
        before, start, published, peak = self._generation(), time.perf_counter(), None, 0
        command = [WIKI, "-C", self.project, "build"]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        family, written = [process], None
        for look in itertools.takewhile(lambda _: process.poll() is None, itertools.count()):
            # The slow looks are rare, since they would take the build's time, and not the floor's.
            family = family_of(process) if look % 20 == 5 else family
            peak = max(peak, megabytes(family))
            if published is None and written != (written := self._written()):
                is_new = self._generation() > before
                published = time.perf_counter() - start if is_new else None
            time.sleep(0.1)
        whole = time.perf_counter() - start
        if process.returncode or self._generation() == before:
            sys.exit(f"A build of {self.project} failed, or published nothing.")
        return published or whole, whole, peak

    def _watched(self, change):
        time.sleep(2)
        before, start = self._generation(), time.perf_counter()
        change()
        while self._generation() == before:
            time.sleep(0.02)
            if time.perf_counter() - start > 120:
                sys.exit("The watcher published nothing.")
        return time.perf_counter() - start

    def _answer(self, questions):
        run = measure(sys.executable, "-c", _ANSWERING, str(self.project), json.dumps(questions))
        answers, encodings = json.loads(run.output)
        _show("warm answer", answers, statistics.median(encodings), run.megabytes)

    def _edit(self):
        with next(self._victims).open("a", encoding="utf-8") as file:
            file.write(f"\n{next(self._sentences)}\n")

    def _delete(self):
        next(self._victims).unlink()

    def _written(self):
        return self._ledger.exists() and self._ledger.stat().st_mtime_ns

    def _generation(self):
        """What readers get. A page is on the disk a little earlier."""
        with open_ledger(self._ledger) as ledger:
            return ledger.published().number


@contextmanager
def watching(project):
    command = [WIKI, "-C", project, "watch"]
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(command, stdout=output, stderr=output)
        try:
            until(lambda: b"Watching" in os.pread(output.fileno(), 10_000, 0))
            yield process
        finally:
            process.terminate()
            process.wait()


@contextmanager
def _in_background(project):
    """Commands leave a process behind, as they do for a person. Gives a gauge of its memory."""

    def memory():
        if not (record := background_of(Project.open(project).root)):
            sys.exit("No background process stayed.")
        return megabytes(family_of(psutil.Process(record.pid)))

    with mock.patch.dict(os.environ, WIKI_DAEMON="1", CI=""):
        try:
            yield memory
        finally:
            wiki(project, "stop")


def family_of(process):
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def megabytes(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 2**20


def _show(name, seconds, floor, peak):
    median = statistics.median(seconds)
    print(
        f"  {name:<32}{median:8.3f} s  worst {max(seconds):8.3f} s  floor {floor:8.3f} s"
        f"{median / floor:8.2f} x{peak:7,.0f} MB",
        flush=True,
    )


def main():
    for what in sys.argv[1:] or ("100", "1000", "10000"):
        print(what, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            notes = make_notes(int(what)) if what.isdigit() else []
            write_notes(notes, folder)
            project = Path(folder) if notes else project_from(what, folder)
            asked = notes[:: max(1, len(notes) // _QUESTIONS)]
            Trial(project).run([note.question for note in asked])


if __name__ == "__main__":
    main()
