"""A real server, and a real browser to visit it."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.serving import serving

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def site(sample):
    with serving(sample.root) as url:
        yield url


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(serving(*arguments))


@pytest.fixture
def visit(browser, serve):
    """Any test fails on a script's error, a breach of the policy, or a request to elsewhere."""
    faults = []
    with ExitStack() as contexts:

        def open_page(url, address="", **options):
            context = contexts.enter_context(browser.new_context(base_url=url, **options))

            def refuse(route):
                faults.append(route.request.url)
                route.abort()

            context.route(re.compile(f"^(?!{re.escape(url)}/)"), refuse)
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(error.message))
            page.on("console", lambda m: m.type == "error" and faults.append(m.text))
            page.goto(f"/{address}")
            return page

        yield open_page
    assert [fault for fault in faults if "responded with a status of 4" not in fault] == []
