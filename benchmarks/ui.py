"""How long Dagster's UI takes for what a person does in it, on a project that is built.

python -m benchmarks.ui PROJECT [FOLDER_FOR_SCREENSHOTS]

It adds a source to the project, and takes it out again.
"""

import json
import shutil
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import sync_playwright

from assets.recording import asset_key
from benchmarks.measuring import wiki
from tests.running import free_port, graphql, running, runs_of, until

NEW_SOURCE = "raw/a-note-for-the-benchmark.md"


@contextmanager
def timed(what):
    start = time.perf_counter()
    yield
    print(f"{what:<44}{time.perf_counter() - start:6.1f} s", flush=True)


def use(project, port, page, shot):
    cards = json.loads((project / "wiki/meta/pages.json").read_text("utf-8"))
    card = cards[len(cards) // 2]
    key = asset_key("page", card["path"]).path
    url = f"http://127.0.0.1:{port}/assets"
    address = f"{url}/{quote('/'.join(key))}"
    with timed("a page's asset, in a new browser"):
        page.goto(address)
        page.get_by_text("content hash").first.wait_for()
    shot("page")
    with timed("its lineage"):
        page.get_by_role("tab", name="Lineage").click()
        page.locator("svg foreignObject").first.wait_for()
    shot("lineage")
    with timed("the catalog"):
        page.goto(url)
        page.get_by_text("Materialized").first.wait_for()
    shot("catalog")
    page.goto(address)
    button = page.locator("button", has_text="Materialize").first
    button.wait_for()
    before = len(runs_of(port))
    with timed("Materialize, until the run has ended"):
        with timed("  of that, until it is launched"):
            button.click()
            until(lambda: len(runs_of(port)) > before, pause=0.5)
        until(lambda: runs_of(port)[0]["status"] in ("SUCCESS", "FAILURE"), pause=1)
    assert runs_of(port)[0]["status"] == "SUCCESS"


def add_a_source(project, port):
    (project / NEW_SOURCE).write_text("# A late note\n\nThe spare key is in drawer 19.\n")
    key = json.dumps(asset_key("raw", NEW_SOURCE).path)
    query = f"{{ assetNodeOrError(assetKey: {{path: {key}}}) {{ __typename }} }}"
    with timed("building a new source, until it is shown"):
        wiki(project, "build")
        until(
            lambda: graphql(port, query)["assetNodeOrError"]["__typename"] == "AssetNode", pause=1
        )


def main():
    project, port = Path(sys.argv[1]).resolve(), free_port()
    print(wiki(project, "build")[1]["pages"]["total"], "pages")
    with sync_playwright() as playwright, running(project, "ui", "--port", port) as ui:
        with timed("start"):
            ui.says("Dagster's UI")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(60_000)

        def shot(name):
            for folder in sys.argv[2:]:
                time.sleep(5)
                page.screenshot(path=f"{folder}/{name}.png")

        try:
            use(project, port, page, shot)
            add_a_source(project, port)
        finally:
            (project / NEW_SOURCE).unlink(missing_ok=True)
    wiki(project, "build")


if __name__ == "__main__":
    main()
