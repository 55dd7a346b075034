"""A wiki too large to encode on a small machine: the no-op, an edit, search and memory.

python -m benchmarks.large FOLDER [SIZE]

The first build's vectors are made up; edits and queries use the real model. The project stays in
FOLDER, and the next run takes it up. 100,000 notes need 18 GB of memory, 25 GB of disk and an hour.
"""

import json
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from benchmarks import floors
from benchmarks.corpus import make_notes, write_notes
from benchmarks.measuring import WIKI, measure, own_megabytes, wiki
from benchmarks.scale import family_of, megabytes, watching
from benchmarks.trials import made_up_vectors
from checks.acceptance import AcceptanceChecks
from serve import Wiki
from tests.running import until
from wiki_build.models.local import ENGLISH_MODEL
from wiki_build.pipeline.steps import build_directly
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project
from wiki_build.store.ledger import open_ledger
from wiki_cli.__main__ import collect_garbage_rarely

_WIDTH, _TRIES, _QUERIES = 384, 3, 20


def build_first(root):
    collect_garbage_rarely()
    made_up = partial(made_up_vectors, width=_WIDTH, noise=0)
    pytest.MonkeyPatch().setattr("wiki_build.pipeline.embedding.encode", made_up)
    project = Project.open(root)
    print(build_directly(project, Request(), AcceptanceChecks()).pages.total)


def search(root, *queries):
    with Wiki(root) as reader:
        print(json.dumps([seconds_for(reader.search, query) for query in queries]))


def seconds_for(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def apart(function, *arguments):
    """In a process of its own, whose peak is then its own."""
    program = f"import sys, benchmarks.large as m; m.{function.__name__}(*sys.argv[1:])"
    run = measure(sys.executable, "-c", program, *map(str, arguments))
    return run if not run.status else sys.exit(f"{function.__name__} ended with {run.status}")


def show(name, seconds, peak):
    print(f"{name:<24}{statistics.median(seconds):9.3f} s{peak:8,.0f} MB", flush=True)


def main(root, size):
    notes = make_notes(size)
    if not (root / "raw").exists():
        write_notes(notes, root)
        (root / "wiki.toml").write_text(f'embedding.model = "{ENGLISH_MODEL}"\n', encoding="utf-8")
        run = apart(build_first, root)
        show(f"build of {int(run.output):,} pages", [run.seconds], run.megabytes)

    # The first of these tells Dagster of all the pages.
    runs = [wiki(root, "build")[0] for _ in range(1 + _TRIES)][1:]
    show("no-op", [run.seconds for run in runs], own_megabytes(WIKI, "-C", str(root), "build"))
    show("its floor", [floors.hashing(root) for _ in range(_TRIES)], 0)

    edited = iter(notes[:: size // (2 * _TRIES + 1)])

    def generation():
        with open_ledger(Project.open(root).ledger_file) as ledger:
            return ledger.published().number

    def edit():
        with (root / "raw" / next(edited).path).open("a", encoding="utf-8") as file:
            file.write(f"\nThis sentence was added after build {generation()}.\n")

    def save():
        before = generation()
        edit()
        until(lambda: generation() > before)

    runs = [edit() or wiki(root, "build")[0] for _ in range(_TRIES)]
    show("one edit, new process", [r.seconds for r in runs], max(r.megabytes for r in runs))
    with watching(root) as process:
        saves = [time.sleep(5) or seconds_for(save) for _ in range(1 + _TRIES)][1:]
        show("one edit, watched", saves, megabytes(family_of(process)))
    run = apart(search, root, *(note.question for note in notes[:: size // _QUERIES]))
    first, *later = json.loads(run.output)
    show("the first search", [first], run.megabytes)
    show("a later search", later, run.megabytes)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 100_000)
