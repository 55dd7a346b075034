"""How long the viewer's index and search take to open in Chromium, in a wiki of 10,000 pages.

python -m benchmarks.viewer PROJECT

If PROJECT does not exist, it is built from short generated notes. Their vectors are made up, so
the results mean nothing; queries are encoded by the real model. Each visit is by a browser with
an empty cache, and is timed from the request for the viewer until the first row is painted.
"""

import shutil
import statistics
import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch
from urllib.parse import quote

from playwright.sync_api import sync_playwright

from benchmarks.corpus import make_notes, write_notes
from benchmarks.serving import server

PAGES, VISITS = 10_000, 7
_PAINTED = """(sign) => new Promise(function look(resolve) {
  const done = () => resolve(performance.now());
  requestAnimationFrame(() => (document.querySelector(sign) ? setTimeout(done) : look(resolve)));
})"""


def build(project, notes):
    from benchmarks.trials import made_up_vectors
    from checks.acceptance import AcceptanceChecks
    from wiki_build.pipeline.steps import build_directly
    from wiki_build.pipeline.survey import Request
    from wiki_build.project import Project
    from wiki_cli.__main__ import collect_garbage_rarely

    collect_garbage_rarely()
    write_notes(notes, project)
    vectors = partial(made_up_vectors, width=384, noise=0)
    with patch("wiki_build.pipeline.embedding.encode", vectors):
        build_directly(Project.open(project), Request(), AcceptanceChecks())


def visit(browser, address, sign):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(address, wait_until="commit")
        return page.evaluate(_PAINTED, sign) / 1000


def main():
    project, notes = Path(sys.argv[1]).resolve(), make_notes(PAGES, long_share=0)
    if not project.exists():
        build(project, notes)
    searches = [f"search?q={quote(note.question)}" for note in notes[:: PAGES // VISITS]]
    views = {"index": (["index"] * VISITS, ".rows li"), "search": (searches[:VISITS], ".hits li")}
    start = time.perf_counter()
    with server(project) as url, sync_playwright() as playwright:
        print(f"the server is ready after {time.perf_counter() - start:.1f} s")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, (addresses, sign) in views.items():
            first, *later = (visit(browser, f"{url.rstrip('/')}/#/{a}", sign) for a in addresses)
            print(
                f"{name:<8}first {first:.2f} s, then median {statistics.median(later):.2f} s, "
                f"slowest {max(later):.2f} s"
            )


if __name__ == "__main__":
    main()
