"""The least that each kind of work could take. Each runs in a process of its own."""

import json
import statistics
import sys

from benchmarks.measuring import measure
from wiki_build.answering.snapshot import open_published
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.project import Project

_HASHING = """
import hashlib, os, sys
for top in sys.argv[1:]:
    for folder, _, names in os.walk(top):
        for name in names:
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                hashlib.sha256(file.readall()).digest()
"""
# With the build's own encoder, and with no time spent on collecting garbage or on exiting.
_ENCODING = """
import gc, json, os, sys
gc.disable()
from wiki_build.models.encoder import encode
with open(sys.argv[1], encoding="utf-8") as job:
    encode(*json.load(job))
os._exit(0)
"""


def starting():
    return _python("")


def hashing(project):
    """Starting Python, and hashing the sources and the wiki."""
    return _python(_HASHING, project / "raw", project / "wiki")


def encoding(project, texts, times=1):
    """Starting Python, loading the model and encoding the texts."""
    with open_published(Project.open(project)) as published:
        job = project / ".floor.json"
        job.write_text(json.dumps([published.generation.model, texts]), encoding="utf-8")
    return statistics.median(_python(_ENCODING, job) for _ in range(times))


def passages_of(project):
    with open_published(Project.open(project)) as published:
        wordings = [published.value(wording_of, page) for page in published.pages]
    return sorted({text for wording in wordings for text in wording.model_input})


def _python(program, *arguments):
    run = measure(sys.executable, "-c", program, *map(str, arguments))
    if run.status:
        sys.exit(f"A floor could not be measured:{program}")
    return run.seconds
