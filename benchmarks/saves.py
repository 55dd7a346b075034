"""How long `wiki build` and `wiki watch` take over an edit with a writer and a judge.

python -m benchmarks.saves [--mode distill|verbatim] [--keep FOLDER] [SIZE]...

The chat model is the fake. To save time, the first build's vectors are made up; the edits
are encoded by the real model. `--keep` leaves the projects there, and the next run takes them up.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import pytest

from benchmarks.corpus import Note, make_notes, write_notes
from benchmarks.scale import Trial, family_of, megabytes, watching
from benchmarks.trials import made_up_vectors
from checks.acceptance import AcceptanceChecks
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel, settings_for
from wiki_build.models.local import ENGLISH_MODEL
from wiki_build.pipeline.assets import mark_recorded, unrecorded
from wiki_build.pipeline.steps import build_directly
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project
from wiki_build.store.ledger import open_ledger
from wiki_cli.__main__ import collect_garbage_rarely

_SAVES, _WIDTH, _OWN_NOTES = 9, 384, 20
_SETTINGS = f'embedding.model = "{ENGLISH_MODEL}"\nwatch.quiet = "0s"\n'
# The same in every project, so that the same edit can be made at each size.
_OWN_NOTE = """# Lighthouse {0}

The lamp of lighthouse {0} burns rapeseed oil, and its keeper trims the wick towards midnight.
"""
_ADDED = "\nThe fog bell of lighthouse {0} was rung {1} times in the winter of the storm.\n"


def build_first(root, size):
    """And count the targets of one edit. In a process of its own, which gives its memory back."""
    collect_garbage_rarely()
    made_up = partial(made_up_vectors, width=_WIDTH, noise=0)
    pytest.MonkeyPatch().setattr("wiki_build.pipeline.embedding.encode", made_up)
    if not (root / "raw").exists():
        write_notes(make_notes(size), root)
    own = [Note(f"lighthouses/{n}.md", _OWN_NOTE.format(n), "") for n in range(_OWN_NOTES)]
    write_notes(own, root)
    build = partial(build_directly, Project.open(root), Request(), AcceptanceChecks())
    build()
    (root / "raw" / own[0].path).write_text(own[0].text + _ADDED.format(0, 7), encoding="utf-8")
    print(size, "targets", dict(Counter(key.partition(":")[0] for key in build().ran)), flush=True)
    # Or else the first save would be followed by minutes of records for Dagster.
    with open_ledger(Project.open(root).ledger_file, write=True) as ledger:
        mark_recorded(ledger, unrecorded(ledger))


def timed_save(root, endpoint, file):
    """Seconds to the first generation and to the one with the replies; the model's; the calls."""
    ledger_file, first = Project.open(root).ledger_file, None
    with open_ledger(ledger_file) as ledger:
        before = ledger.published().number
    endpoint.reset()
    with file.open("a", encoding="utf-8") as text:
        start = time.monotonic()
        text.write(_ADDED.format(file.stem, before))
    while time.monotonic() - start < 300:
        time.sleep(0.02)
        with open_ledger(ledger_file) as ledger:
            published = ledger.published()
        if published.number > before:
            first = first or time.monotonic() - start
            if published.inputs:
                spans = endpoint.spans
                return first, time.monotonic() - start, sum(b - a for a, b in spans), len(spans)
    sys.exit("The watcher published no page with the writer's replies.")


def measure(root, size, mode, endpoint):
    root.mkdir(parents=True, exist_ok=True)
    (root / "wiki.toml").write_text(settings_for(endpoint.url, mode, _SETTINGS), encoding="utf-8")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(build_first, root, size).result()
    Trial(root).commands()
    sources = sorted((root / "raw").rglob("*.md"))
    with watching(root) as process:
        saves = []
        for file in sources[:: len(sources) // _SAVES][:_SAVES]:
            time.sleep(3 + size / 2000)
            saves.append(timed_save(root, endpoint, file))
        peak = megabytes(family_of(process))
    first, whole = [s[0] for s in saves], [s[1] - s[2] for s in saves]
    return {
        "until published": round(statistics.median(first), 2),
        "until the replies are, less the model's time": round(statistics.median(whole), 2),
        "worst": round(max(whole), 2),
        "calls": statistics.median(s[3] for s in saves),
        "MB": round(peak),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sizes", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--mode", choices=["distill", "verbatim"], default="distill")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Endpoint(FakeModel()) as endpoint:
        for size in options.sizes:
            root = Path(options.keep or folder, f"{options.mode}-{size}")
            print(size, json.dumps(measure(root, size, options.mode, endpoint)), flush=True)


if __name__ == "__main__":
    main()
