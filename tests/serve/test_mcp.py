import asyncio
import re
import shutil
from dataclasses import replace

import pytest
from mcp import Client, StdioServerParameters

from serve import Wiki
from serve.mcp.server import create_server
from serve.texts import PART_BYTES
from tests.conftest import REPOSITORY
from tests.serving import WIKI, serving
from wiki_build.answering.results import Entry

QUESTION = "What is the upload timeout, and why was it not raised?"


def call(folder, tool, *, fails=False, **arguments):
    async def session():
        async with Client(create_server(folder.root)) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(session())
    assert result.is_error == fails, result.content
    return result.content[0].text


def all_parts(folder, tool, **arguments):
    parts = [call(folder, tool, **arguments)]
    while onward := re.search(r"part=(\d+) for more\.\]$", parts[-1]):
        parts.append(call(folder, tool, **arguments, part=int(onward[1])))
    assert len(parts) > 1
    assert all(len(part.encode()) < PART_BYTES + 100 for part in parts)
    return "".join(part.rpartition("\n[Part ")[0] for part in parts)


def test_an_agent_walks_over_stdio_and_a_running_server_spares_it_the_model(sample, tmp_path):
    root = shutil.copytree(sample.root, tmp_path / "copy")
    # Neither the handshake nor a tool may load the model in this process.
    program = f"import sys; sys.modules['numpy'] = None; {WIKI[-1]}"
    arguments = ["-c", program, "-C", str(root), "mcp"]
    command = StdioServerParameters(command=WIKI[0], args=arguments, cwd=REPOSITORY)

    async def walk():
        async with Client(command) as client:

            async def use(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.content[0].text

            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            for name in ("index", "search", "read", "follow", "grep", "ask"):
                # A question may be noted as a gap.
                assert tools[name].annotations.read_only_hint == (name != "ask")
                assert f"`{name}`" in client.instructions
            assert all(tool.description for tool in tools.values())
            with serving(root, "open-sesame", announce=True):
                hits = await use("search", query="upload timeout", tag="software")
                path = re.match(r"- (\S+):", hits)[1]
                assert "The upload timeout is 20 seconds" in await use("read", name=path)
                links = await use("follow", page=path, question="Why was the timeout not raised?")
                decision = re.search(r"- (decisions/keep\S+):", links)[1]
                assert "battery" in await use("read", name=decision)

    asyncio.run(walk())


def test_ask_cites_lines_that_read_shows(sample):
    answer, text = Wiki(sample.root).ask(QUESTION), call(sample, "ask", question=QUESTION)
    assert text.startswith(answer.answer)
    places = re.findall(r"^\[\d\] (\S+),", text, re.MULTILINE)
    assert places
    for place, citation in zip(places, answer.citations, strict=True):
        lines = call(sample, "read", name=place)
        assert citation.quote in re.sub(r"(?m)^\d+\t", "", lines)


def test_what_is_superseded_stale_or_unsure_says_so(folder):
    old = "---\nstatus: superseded\n---\n# Session store\n\nSessions are stored in Memcached."
    folder.write({"adr.md": old, "dose.md": "# Dose\n\n## Adults\n\nThe daily dose is 1200 mg."})
    folder.build()
    folder.edit("dose.md", "1200", "800")
    for question, label in (("Where are sessions stored?", "SUPERSEDED"), ("What is the daily dose?", "STALE")):  # fmt: skip
        assert f"[{label}" in call(folder, "search", query=question).splitlines()[0]
        said, printed = call(folder, "ask", question=question), folder.run("ask", question).stdout
        assert said.startswith("NOT ANSWERED.") and "Closest, but not an answer:\n[1]" in printed
        assert all(re.search(rf"(?m)^\[1\] .*\[{label}", text) for text in (said, printed))
    assert "§ Dose › Adults" in call(folder, "search", query="daily dose")


def test_read_takes_every_link_as_it_stands_on_a_page(sample):
    page = call(sample, "read", name="Uploader") + call(sample, "read", name="台风季准备")
    targets = set(re.findall(r"\]\(([^)]+)\)", page))
    assert {"../entities/gateway.md", "../../raw/software/uploader.md#L9-L12"} <= targets
    for target in [*targets, "[[Gateway#Storage|the gateway]]", "wiki/entities/gateway.md"]:
        call(sample, "read", name=target)
    lines = call(sample, "read", name="raw/software/uploader.md", lines="29-99").splitlines()
    assert lines[0] == "raw/software/uploader.md, lines 29-29 of 29"
    assert re.fullmatch(r"29\t.*duplicates\.", lines[1])


def test_a_long_page_comes_whole_in_parts(sample, monkeypatch):
    text = "A line.\n" * 2000 + "潮" * 9000 + "\nThe end."
    page = replace(Wiki(sample.root).page("Gateway"), text=text)
    monkeypatch.setattr(Wiki, "page", lambda *_: page)
    assert all_parts(sample, "read", name="Gateway").endswith(f"\n\n{text}")


def test_a_small_index_is_whole_and_a_large_one_goes_by_category(sample, monkeypatch):
    assert re.findall(r"(?m)^- (\S+):", call(sample, "index", type="decision")) == [
        path for path, card in sorted(sample.cards().items()) if card["type"] == "decision"
    ]
    entries = [
        Entry(f"concepts/{n}.md", f"Page {n}", "concept", (), "Words. " * 9, (), f"Shelf {n % 10}", ())
        for n in range(2500)
    ]  # fmt: skip
    monkeypatch.setattr("wiki_build.answering.browsing.index", lambda *_: entries)
    overview = call(sample, "index")
    assert overview.startswith("2500 pages") and len(overview) < 2000
    assert "- Shelf 3 (250)" in overview
    shelf = all_parts(sample, "index", category="shelf 3")
    assert re.findall(r"(?m)^- (\S+):", shelf) == [entry.path for entry in entries[3::10]]


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("read", {"name": "Nowhere"}, "No page or source is called Nowhere"),
        ("read", {"name": "../../.wiki/ledger.db"}, "No page or source"),
        ("read", {"name": "Gateway", "lines": "3"}, "not a source"),
        ("read", {"name": "raw/overview.md", "lines": "9-2"}, "not a range of lines"),
        ("read", {"name": "raw/overview.md", "lines": "999"}, "ends at line 34"),
        ("read", {"name": "Gateway", "part": 2}, "no part 2"),
        ("follow", {"page": "Nowhere"}, "No page is called Nowhere"),
        ("index", {"category": "Cakes"}, "No page is in the category"),
        ("search", {"query": "tide", "tag": "cakes"}, "No page has the tag"),
        ("search", {"query": "tide", "limit": 0}, "limit"),
    ],
)
def test_a_mistake_reaches_the_agent_in_words(sample, tool, arguments, words):
    assert words in call(sample, tool, fails=True, **arguments)


def test_a_project_that_is_not_built_says_so(folder):
    assert "Run `wiki build`" in call(folder, "ask", fails=True, question=QUESTION)
