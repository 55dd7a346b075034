"""The table of operations, and what comes from it: methods, routes, the client and tools."""

import asyncio
import inspect
import json
import pydoc
import subprocess
import sys
from dataclasses import dataclass

import click
import mcp
import pytest
from click.testing import CliRunner

from serve import Client, Scope, Wiki, WikiReader, connect
from serve.declaring import Operation, Several, as_tuple
from serve.mcp.server import create_server
from serve.operations import operations
from serve.tokens import Tokens
from tests.conftest import REPOSITORY
from tests.notes import KILN, TEA
from tests.serve.test_http import error_of, web
from tests.serving import agent_at, serving
from wiki_build.errors import ForbiddenError, NotFoundError
from wiki_cli.output import command, print_result

READING = {"ask", "search", "index", "read", "follow", "grep", "recall"}
SAVING = {"capture", "file", "feedback", "learn", "outcome"}
RARE = {"explain", "coverage", "gaps", "export", "experience_report", "archive_experience", "skill_diff"}  # fmt: skip
LISTING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


def use(agent, *calls):
    """The tools that are listed, by name, and then the result of each call."""

    async def session():
        async with agent as client:
            listed = {tool.name: tool for tool in (await client.list_tools()).tools}
            return [listed, *[await client.call_tool(*call) for call in calls]]

    return asyncio.run(session())


def said(result, *, fails=False):
    assert result.is_error == fails, result.content
    return result.content[0].text


@dataclass(frozen=True)
class Count:
    path: str
    times: int


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_new_reading_operation_takes_one_declaration_and_one_command(harbour, monkeypatch, method):  # fmt: skip
    @Operation(method=method)
    def count(self, name: str, *, words: Several = "the") -> Count:
        """Count words on a page.

        Args:
            name: Its title, or
                its path.
        """
        page = self.page(name)
        return Count(page.path, sum(map(page.text.count, as_tuple(words))))

    @command
    @click.argument("name")
    def count_(root, name):
        print_result(connect(root).count(name, words=["kiln", "propane"]), repr)

    monkeypatch.setattr(WikiReader, "count", count, raising=False)
    given, text = {"name": "Kiln", "words": ["kiln", "propane"]}, Wiki(harbour.root).page("Kiln").text  # fmt: skip
    expected = Count("concepts/kiln.md", text.count("kiln") + text.count("propane"))
    assert expected.times > 1 and Wiki(harbour.root).count(**given) == expected
    scoped, _ = Tokens(harbour.root).add("fares", Scope(["raw/fares"]))
    with serving(harbour.root, "open-sesame", announce=True) as url, web(url) as http:
        http.headers["Authorization"] = "Bearer open-sesame"
        place = "params" if method == "GET" else "json"
        assert http.request(method, "/api/count", **{place: given}).json() == vars(expected)
        assert "`name` is missing" in error_of(http.request(method, "/api/count"), 422)
        described = http.get("/openapi.json").json()["paths"]["/api/count"][method.lower()]
        assert described["description"] == "Count words on a page."
        with Client(url, "open-sesame") as client:
            assert client.count(**given) == expected
            assert client.count("Kiln", words="propane").times == text.count("propane")
        with Client(url, scoped) as client, pytest.raises(NotFoundError):
            client.count("Kiln")
        for agent in (mcp.Client(create_server(harbour.root)), agent_at(f"{url}/mcp", "open-sesame")):  # fmt: skip
            tools, result = use(agent, ("count", given))
            assert json.loads(said(result)) == vars(expected)
            assert tools["count"].annotations.read_only_hint
            assert tools["count"].input_schema["properties"]["name"]["description"] == "Its title, or its path."  # fmt: skip
        printed = CliRunner().invoke(count_, ["Kiln", "--json"], obj=harbour.root).stdout
        assert json.loads(printed) == vars(expected)


def test_a_method_keeps_its_signature_and_its_help(folder):
    assert list(inspect.signature(Client.search).parameters)[:3] == ["self", "query", "limit"]
    text = pydoc.render_doc(Wiki.grep, renderer=pydoc.plaintext)
    assert "pattern: str, *, regex: bool = False" in text and "An exact string" in text
    with pytest.raises(TypeError, match="patern"):
        Wiki(folder.root).grep("a", patern="b")


def test_each_operation_is_described_and_its_declaration_names_only_its_fields():
    for each in operations():
        names = {field.name for field in each.fields}
        documented = inspect.getdoc(each.run).partition("Args:\n")[2].splitlines()
        assert each.description, each.name
        assert {line.split(":")[0].strip() for line in documented} - {"on_step"} <= names
        named = {*each.query_names, *((*each.tool.omit, *each.tool.single) if each.tool else ())}
        assert named <= names, each.name


def test_an_agent_gets_few_tools_and_only_those_that_its_scope_allows(folder):
    def listed(**options):
        return set(use(mcp.Client(create_server(folder.root, **options)))[0])

    assert listed() == READING | SAVING | {"status", "build"}
    assert listed(all_tools=True) == listed() | RARE
    assert listed(scope=Scope(is_read_only=True)) == READING | {"status"}
    assert listed(scope=Scope(["raw"])) == READING | SAVING


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_agent_builds_over_http_and_no_limited_caller_does(written, mode):
    written.write({"kiln.md": KILN}).build()
    written.write({"tea.md": TEA}).endpoint.reset()
    scopes = {"reader": Scope(is_read_only=True), "scoped": Scope(["raw", "notes"]), "whole": Scope()}  # fmt: skip
    tokens = {name: Tokens(written.root).add(name, scope)[0] for name, scope in scopes.items()}
    with serving(written.root) as url:
        for name in ("reader", "scoped"):
            tools, result = use(agent_at(f"{url}/mcp", tokens[name], mode=mode), ("build", {}))
            assert "build" not in tools and "Unknown tool" in said(result, fails=True)
            with Client(url, tokens[name]) as client, pytest.raises(ForbiddenError):
                client.build()
        with Client(url, tokens["reader"]) as client:
            assert client.status().pending.model.calls
        assert written.endpoint.requests == [] and written.titles() == ["Kiln"]

        calls = [("status", {}), ("build", {}), ("status", {}), ("read", {"name": "Green tea"})]
        _, *results = use(agent_at(f"{url}/mcp", tokens["whole"], mode=mode), *calls)
        before, built, after, page = map(said, results)
        assert "raw/tea.md" in before and "To ask: about" in before
        assert "concepts/green-tea.md" in built and after.endswith("Up to date.")
        assert "raw/tea.md" in page
        with Client(url, tokens["whole"]) as client:
            assert client.build().pages.total == 2


def test_a_build_for_a_program_does_not_pay_again_for_a_new_model(written):
    written.write({"kiln.md": KILN}).build()
    written.use(name="openai/other").endpoint.reset()
    wiki = Wiki(written.root)
    assert wiki.status().pending.new_recipe
    assert wiki.build().ok and written.endpoint.requests == []


def test_a_reader_is_not_told_the_names_of_private_files(folder):
    folder.write({"kiln.md": KILN, "diary.md": "---\nprivate: true\n---\nDear diary."}).build()
    owner = Wiki(folder.root)
    for call in (Wiki.status, Wiki.coverage):
        assert "diary" in repr(call(owner))
        assert "diary" not in repr(call(owner.within(Scope(is_read_only=True))))
        with pytest.raises(ForbiddenError):
            call(owner.within(Scope(["raw"])))


@pytest.mark.parametrize("call", [Wiki.explain, Wiki.coverage])
def test_to_a_reader_a_private_file_is_the_same_as_a_missing_one(folder, call):
    folder.write({"kiln.md": KILN, "diary.md": "---\nprivate: true\n---\nDear diary."}).build()
    owner = Wiki(folder.root)
    reader = owner.within(Scope(is_read_only=True))
    assert "diary" in repr(call(owner, "raw/diary.md"))
    assert call(reader, "raw/kiln.md") == call(owner, "raw/kiln.md")
    for name in ("raw/diary.md", "raw/absent.md"):
        with pytest.raises(NotFoundError, match=f"nothing called {name}"):
            call(reader, name)
    assert reader.explain("Kiln").kind == "page" and len(reader.coverage("raw").sources) == 1


def test_mcp_over_http_stands_behind_the_guard(folder):
    with serving(folder.root) as url, web(url) as http:

        def listing(**headers):
            return http.post("/mcp", json=LISTING, headers=ACCEPT | headers)

        assert '"name":"search"' in listing().text
        assert listing().headers["x-frame-options"] == "DENY"
        for foreign in ({"Host": "evil.example"}, {"Origin": "https://evil.example"}):
            error_of(listing(**foreign), 403)
        assert http.post("/mcp", json=LISTING | {"x": " " * 2**20}, headers=ACCEPT).status_code == 413  # fmt: skip
        token, _ = Tokens(folder.root).add("a", Scope())
        error_of(listing(), 401)
        assert listing(Authorization=f"Bearer {token}", Host="wiki.example").status_code == 200
        Tokens(folder.root).revoke("a")
        error_of(listing(Authorization=f"Bearer {token}"), 401)


def test_over_http_an_agent_cannot_cite_lines_that_changed_since_it_read_them(folder):
    folder.write({"kiln.md": KILN}).build()
    filed = {"question": "How long?", "answer": "Nine hours. [1]", "citations": ["raw/kiln.md#L5"]}
    with serving(folder.root) as url:
        assert "nine" in said(use(agent_at(f"{url}/mcp"), ("read", {"name": "Kiln"}))[1])
        folder.edit("kiln.md", "nine", "ten")
        folder.build()
        assert "has changed" in said(use(agent_at(f"{url}/mcp"), ("file", filed))[1], fails=True)


def test_the_commands_of_experience_load_nothing_heavy(folder):
    program = "import sys, wiki_cli.main as m; m.cli(standalone_mode=False); print(*sys.modules)"
    arguments = [sys.executable, "-c", program, "-C", folder.root, "recall"]
    printed = subprocess.check_output(arguments, cwd=REPOSITORY, text=True)
    assert "Nothing has been learnt" in printed
    assert not {"numpy", "pydantic", "httpx"} & set(printed.split())
