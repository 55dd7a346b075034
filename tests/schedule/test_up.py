"""`wiki up` with the real daemon, web server and browser. It is slow to start, so it does so once.

It runs from an installed wheel, and none of its processes may try to reach another host.
"""

import re
import socket
from contextlib import contextmanager
from datetime import datetime

import httpx
from playwright.sync_api import expect

from assets.recording import asset_key
from tests.hook import Hook
from tests.night import failing_on
from tests.notes import BICYCLE, KILN, TEA
from tests.running import PATIENCE, free_port, graphql, is_listening, running, runs_of, until
from tests.schedule.test_ladder import queue
from tests.schedule.test_schedules import jobs

SHORT = '[retry]\nquick_retries = 1\nquick_wait = "1s"\nslow_wait = "2s"\n[watch]\nquiet = "1s"\n'
PAGE = "concepts/kiln.md"


def test_a_dropped_file_climbs_the_ladder_and_lands_and_is_rebuilt_from_the_ui(
    written, browser, installed
):
    port, ui_port = free_port(), free_port()
    written.now = datetime.now()
    with Hook() as hook, installed.offline() as variables:
        tables = f'{SHORT}[notify]\nurl = "{hook.url}"\n'
        written.write({"bicycle.md": BICYCLE}).use(tables=tables, input_price=1, output_price=2)
        written.build()
        written.endpoint.fault = failing_on("propane", "server_error")
        where = {"program": [installed.wiki], "env": variables, "cwd": written.root}
        with running(written.root, "up", "--port", port, "--ui-port", ui_port, **where) as up:
            up.says("Watching")
            written.write({"kiln.md": KILN, "tea.md": TEA})
            until(lambda: "raw/kiln.md" in (now := queue(written)) and now["raw/kiln.md"].tries)
            assert written.titles() == ["Bicycle", "Green tea"]
            until(lambda: queue(written)["raw/kiln.md"].tries > 1)
            written.recover()
            assert "had an error" in queue(written)["raw/kiln.md"].reason and hook.bodies == []

            # A schedule that is added meanwhile.
            tables += '[schedules.often]\ncron = "* * * * *"\n'
            written.use(tables=tables, input_price=1, output_price=2)
            (message,) = until(lambda: hook.bodies)
            assert message["changes"]["added"] == ["raw/kiln.md", "raw/tea.md"]
            assert queue(written) == {}
            sensors = [run["tags"].get("dagster/sensor_name") for run in runs_of(ui_port)]
            assert sensors.count("work_is_due") >= 2
            question = {"question": "What does the kiln burn?"}
            answer = httpx.post(f"http://127.0.0.1:{port}/api/ask", json=question, timeout=PATIENCE)
            assert "propane" in answer.json()["answer"]

            with own_page(browser) as page:
                page.goto(f"http://127.0.0.1:{port}")
                page.get_by_text("Green tea").first.wait_for()

            before = jobs(written)["often"].last_tick
            builds = [run["jobName"] for run in runs_of(ui_port)].count("build")
            rebuild_from_the_ui(written, browser, ui_port)
            until(lambda: jobs(written)["often"].last_tick != before, pause=0.5)
            assert len(hook.bodies) == 1
            assert [run["jobName"] for run in runs_of(ui_port)].count("build") == builds
            assert up.stop() == 0
    assert not is_listening(port) and not is_listening(ui_port)


def rebuild_from_the_ui(folder, browser, port):
    """The page is newer than the web server."""
    key = asset_key("page", PAGE).path
    nodes = "{ assetNodes { assetKey { path } staleStatus } }"
    until(
        lambda: key in [n["assetKey"]["path"] for n in graphql(port, nodes)["assetNodes"]], pause=1
    )
    text, generation = folder.text(PAGE), folder.json("status")["generation"]
    folder.endpoint.reset()
    with own_page(browser) as page:
        page.goto(f"http://127.0.0.1:{port}/assets/{'/'.join(key)}")
        page.get_by_text("the writer said of raw/kiln.md").first.wait_for()
        cost = page.get_by_role("row").filter(has_text="model cost").inner_text()
        assert re.search(r"0\.00\d*[1-9]", cost)
        # The UI renders Markdown a moment after the rest.
        preview = page.get_by_role("row").filter(has_text="preview")
        expect(preview).to_contain_text(re.compile("burns propane|Show Markdown"), timeout=30_000)
        page.locator("button", has_text="Materialize").first.click()
        until(lambda: rebuilds(port), pause=0.5)
    until(lambda: rebuilds(port)[0]["status"] in ("SUCCESS", "FAILURE"), pause=1)
    assert [run["status"] for run in rebuilds(port)] == ["SUCCESS"]
    explained = folder.json("explain", PAGE)
    assert explained["generation"] > generation and "forced" in explained["why"]
    assert folder.text(PAGE) == text and folder.endpoint.requests == []
    assert "STALE" not in str(graphql(port, nodes))


@contextmanager
def own_page(browser):
    """A page that may ask no other host for anything."""
    page, foreign = browser.new_page(), []
    page.set_default_timeout(PATIENCE * 500)

    def refuse(route):
        foreign.append(route.request.url)
        route.abort()

    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)
    yield page
    page.wait_for_timeout(1)  # Requests are handled only while a call waits.
    page.close()
    assert foreign == []


def rebuilds(port):
    return [run for run in runs_of(port) if run["jobName"] not in ("build", "record")]


def test_a_port_that_is_taken_is_named_before_anything_starts(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for option in ("--port", "--ui-port"):
            result = folder.run("up", "--port", "0", "--ui-port", str(free_port()), option, port)
            assert result.exit_code == 2 and f"with {option}" in result.stderr
    assert not folder.project.dagster_home.exists()


def test_the_service_file_runs_this_project_with_these_ports(folder):
    result = folder.run("up", "--service", "--port", "8123")
    assert all(words in result.stdout for words in (str(folder.root), "8123", "wiki_cli"))
    assert "--service" not in result.stdout
