"""What a scope hides. tests/serve/test_tokens.py has how a caller comes by one."""

import asyncio
import json
import re
import shutil
from dataclasses import dataclass

import pytest
from fastapi.routing import iter_route_contexts
from mcp import Client as Agent

from serve import Scope, Wiki
from serve.http.app import create_app
from serve.mcp.server import create_server
from serve.operations import operations
from serve.tokens import Tokens
from tests import canaries
from tests.canaries import FERRY, PAID, PAY, ROUTES, TEAM, TOOLS, WORDLESS, canaries_in
from tests.conftest import Folder
from tests.notes import filler, note
from tests.serve.test_http import web
from tests.serving import agent_at, serving
from wiki_build.answering import query
from wiki_build.answering.browsing import read_image
from wiki_build.errors import ForbiddenError, NotFoundError, UsageError
from wiki_build.pipeline.rules.composing import card_of
from wiki_build.pipeline.rules.inputs import DATES, PAGES, RULES
from wiki_build.pipeline.rules.rendering import listing_of

MASTER = "open-sesame"
# With the prefixes of the canaries that each must never see.
CALLERS = {
    "reader": (Scope([TEAM], is_read_only=True), ("zqx", "甪", "zqn")),
    "without-notes": (Scope([TEAM]), ("zqx", "甪", "zqn")),
    "with-notes": (Scope([TEAM, "notes"]), ("zqx", "甪")),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Tests must not change it."""
    return canaries.build(Folder(tmp_path_factory.mktemp("scopes") / "project"))


@pytest.fixture(scope="module")
def team(built):
    return Wiki(built.root, scope=Scope([TEAM], is_read_only=True))


def placed(method, path, given):
    return {"json" if method == "POST" and path != "/api/upload" else "params": given}


@dataclass
class Served:
    folder: Folder
    url: str
    tokens: dict

    def routes(self, caller):
        """By route, each request with its reply."""
        with web(self.url) as http:
            http.headers["Authorization"] = f"Bearer {self.tokens[caller]}"

            def send(route, given):
                method, path = route.replace("{name:path}", "index.html").split()
                reply = http.request(method, path, **placed(method, path, given))
                assert reply.status_code in (200, 400, 403, 404), (route, given, reply.text)
                return f"{reply.headers}\n{reply.text}"

            return {r: [(each, send(r, each)) for each in given] for r, given in ROUTES.items()}

    def tools(self, *, over_http=False, **options):
        async def session():
            async with (
                agent_at(f"{self.url}/mcp?tools=all", **options)
                if over_http
                else Agent(create_server(self.folder.root, all_tools=True, **options))
            ) as agent:

                async def use(tool, given):
                    said = (await agent.call_tool(tool, given)).content[0].text
                    assert "validation error" not in said and not said.endswith(f"tool {tool}")
                    return said

                listed = [tool.name for tool in (await agent.list_tools()).tools]
                return {t: [(each, await use(t, each)) for each in TOOLS[t]] for t in listed}

        return asyncio.run(session())


@pytest.fixture(scope="module")
def served(built, tmp_path_factory):
    root = shutil.copytree(built.root, tmp_path_factory.mktemp("served") / "project", symlinks=True)
    tokens = {name: Tokens(root).add(name, scope)[0] for name, (scope, _) in CALLERS.items()}
    with serving(root, MASTER, announce=True) as url:
        yield Served(Folder(root), url, tokens | {"master": MASTER})


def learnt(replies):
    """By route or tool, the canaries in replies that were not in their requests."""
    return {
        name: {
            word
            for request, reply in exchanges
            for word in canaries_in(reply) - canaries_in(json.dumps(request, ensure_ascii=False))
        }
        for name, exchanges in replies.items()
    }


def leaks(replies, caller):
    hidden = CALLERS[caller][1]
    found = learnt(replies).items()
    return [(name, word) for name, words in found for word in words if word.startswith(hidden)]


def test_every_route_and_operation_has_example_requests(built):
    routes = iter_route_contexts(create_app(Wiki(built.root), MASTER).routes)
    served = {f"{method} {r.path}" for r in routes for method in r.methods - {"HEAD"}}
    # MCP has its requests in TOOLS.
    assert served - {"POST /mcp"} == ROUTES.keys() >= {f"{o.method} {o.path}" for o in operations()}
    assert all([*ROUTES.values(), *TOOLS.values()])


@pytest.mark.parametrize("caller", CALLERS)
def test_no_route_or_tool_shows_a_trace_of_what_is_hidden(served, caller):
    routes = served.routes(caller)
    assert leaks(routes, caller) == []
    assert "built by Quillon" in routes["GET /api/page"][0][1]
    for way in ({"url": served.url}, {"over_http": True}):
        tools = served.tools(token=served.tokens[caller], **way)
        assert leaks(tools, caller) == []
        assert "built by Quillon" in tools["read"][0][1]


def test_an_agent_with_a_scope_does_not_borrow_the_running_servers_key(served):
    before = served.folder.snapshot()
    for options in ({"scope": CALLERS["reader"][0]}, {"token": served.tokens["reader"]}):
        tools = served.tools(**options)
        assert leaks(tools, "reader") == []
        assert "built by Quillon" in tools["read"][0][1] and "feedback" not in tools
    assert served.folder.snapshot() == before


def test_the_same_requests_show_the_canaries_to_the_servers_own_token(served):
    found = learnt(served.routes("master") | served.tools(url=served.url, token=MASTER))
    assert found.keys() == ROUTES.keys() | TOOLS.keys()
    assert {name for name, words in found.items() if not words} == WORDLESS
    planted = canaries_in(
        f"{canaries.SOURCES} {canaries.UNANSWERED} {canaries.FILED} {canaries.SECRET_LESSON}"
    )
    planted |= {"zqxedit", "zqxmine", "zqndecision", "zqxwage", "zqxraise"}
    # Nothing is left of text that went, also in a stale answer, and an export has images in base64.
    unseen = {"zqxbuyer", "zqxtenant", "zqxold", "zqxface"}
    assert planted - set().union(*found.values()) == unseen


def test_a_read_only_token_writes_nothing(served):
    token, _ = Tokens(served.folder.root).add("all", Scope(is_read_only=True))
    before = served.folder.snapshot()
    with web(served.url) as http:
        http.headers["Authorization"] = f"Bearer {token}"
        assert not http.post("/api/ask", json={"question": "Who feeds the owl?"}).json()["found"]
        for operation in operations():
            for request in ROUTES[f"{operation.method} {operation.path}"]:
                given = placed(operation.method, operation.path, request)
                reply = http.request(operation.method, operation.path, **given)
                assert ("only read" in reply.text) == operation.writes, operation.name
    assert served.folder.snapshot() == before


def test_other_sites_reach_no_operation(served):
    before = served.folder.snapshot()
    with web(served.url) as http:
        http.headers["Authorization"] = f"Bearer {MASTER}"
        for route in (operation.path for operation in operations() if operation.method == "POST"):
            # As a form on another site would send it.
            body = json.dumps(ROUTES[f"POST {route}"][0])
            for foreign in ({"Origin": "https://evil.example"}, {"Sec-Fetch-Site": "cross-site"}):
                headers = foreign | {"Content-Type": "text/plain"}
                assert "other sites" in http.post(route, content=body, headers=headers).text
    assert served.folder.snapshot() == before


@pytest.mark.parametrize(
    ("call", "hidden", "missing"),
    [
        (Wiki.page, PAY, "entities/nothing.md"),
        (Wiki.page, "Zqxtitle pay", "Nothing at all"),
        (Wiki.links, PAY, "entities/nothing.md"),
        (Wiki.source, "raw/team-private/pay.md", "raw/team-private/nothing.md"),
        (Wiki.source, f"notes/edits/{PAY}", "notes/edits/nothing.md"),
        (lambda wiki, tag: wiki.index(tags=tag), "zqxtag", "nothing"),
        (lambda wiki, kind: wiki.index(types=kind), "entity", "nothing"),
        (lambda wiki, name: wiki.search("pay", folders=name), "raw/team-private", "raw/nothing"),
    ],
)
def test_what_is_hidden_gets_the_reply_of_what_is_missing(built, team, call, hidden, missing):
    def refusal(name):
        with pytest.raises(UsageError) as error:
            call(team, name)
        return repr(error.value).replace(name, "NAME")

    assert call(Wiki(built.root), hidden)
    assert refusal(hidden) == refusal(missing)


def test_a_scope_shows_its_own_pages_whole(built, team):
    paths = [entry.path for entry in team.index()]
    assert paths == [
        f"concepts/{name}.md" for name in ("fares", "fuel-depot", "kiln", "night-ferry")
    ]
    assert team.health().pages == len(team.graph().pages) == len(paths) == 4
    assert team.page("Kiln").sources == ("raw/team/kiln.md",)
    assert "diesel" in team.ask("What does the depot sell?").answer
    assert "Fuel depot" in [link.title for link in team.links(FERRY)]
    assert "return" in team.source("wiki/sources/raw/team/fares.csv.md").text
    assert "Pages: 4 · Sources: 5" in team.page("index.md").text
    assert "- **Ingest**: 4 sources\n  - `raw/team/depot.md`" in team.page("log.md").text
    with pytest.raises(ForbiddenError):
        team.explain(FERRY)


def test_a_scope_that_hides_nothing_changes_no_page(sample):
    whole, scoped = Wiki(sample.root), Wiki(sample.root, scope=Scope(["raw"]))
    assert scoped.index() == whole.index()
    for name in ("index.md", *(entry.path for entry in whole.index())):
        assert scoped.page(name) == whole.page(name)
    question = "What is the upload timeout, and why was it not raised?"
    assert scoped.ask(question, record=False) == whole.ask(question, record=False)


def test_no_result_of_a_scoped_edition_names_what_is_hidden(built, team):
    snapshot = team.snapshot()
    hidden = Wiki(built.root).snapshot().pages.keys() - snapshot.pages.keys()
    kinds = [rule for rule in RULES.described if rule.over in (PAGES, DATES)]
    values = [snapshot.value(kind, page) for page in snapshot.pages for kind in kinds]
    values += [snapshot.value(listing_of, f"meta/{name}.json") for name in ("pages", "links")]
    searched = snapshot.derived(query.Passages).pages
    said = repr([values, snapshot.generation, snapshot.ledger.sources.all(), searched])
    assert {word for word in canaries_in(said) if not word.startswith("zqn")} == set()
    assert hidden and not any(page in said for page in hidden)
    with pytest.raises(NotFoundError):
        snapshot.value(card_of, min(hidden))


def test_a_hand_edit_is_part_of_its_page_and_keeps_its_lines(built, team):
    (hit,) = team.search("closes at six", 1)
    assert (hit.source, hit.quote) == ("notes/edits/concepts/fuel-depot.md", "It closes at six.")
    assert team.source(hit.source).text.split("\n")[hit.lines[0] - 1] == hit.quote
    assert "Zqxtitle" in (built.root / hit.source).read_text("utf-8")
    assert "Zqxtitle" not in team.source(hit.source).text


def test_a_filed_answer_shows_on_its_page_and_its_note_needs_its_folder_too(built, team):
    def notes_of(wiki):
        paths = wiki.snapshot().source_ids
        return [path for path in paths if path.startswith("notes/answers/")]

    assert "Who built the ferry, for the record?" in team.page(FERRY).text
    assert (len(notes_of(Wiki(built.root))), notes_of(team)) == (3, [])
    # Of the other two, one cites what is private, and one did until that changed.
    wider = Wiki(built.root, scope=Scope([TEAM, "notes/answers"]))
    (path,) = notes_of(wider)
    assert "for the record" in wider.source(path).text
    with pytest.raises(NotFoundError):
        team.source(path)


def test_a_decision_is_hidden_with_what_it_concerns_or_reverses(built):
    def decided(*folders):
        entries = Wiki(built.root, scope=Scope(["notes/decisions", *folders])).index()
        return canaries_in(" ".join(entry.title for entry in entries if entry.type == "decision"))

    assert decided(TEAM) == {"zqndecision"}
    assert decided("raw/team-private") == {"zqndecision", "zqxwage", "zqxraise"}


def test_a_persons_own_page_goes_by_its_folder_in_the_wiki(built):
    wiki = Wiki(built.root, scope=Scope(["wiki"]))
    assert [entry.path for entry in wiki.index()] == ["concepts/zqxown.md"]
    with pytest.raises(NotFoundError):
        wiki.source("wiki/sources/raw/team-private/rates.csv.md")


def test_a_scope_with_no_pages_finds_nothing(built):
    wiki = Wiki(built.root, scope=Scope(["notes/chats"], is_read_only=True))
    assert (wiki.index(), wiki.search("ferry"), wiki.ask(PAID).found) == ([], [], False)
    assert wiki.health().pages == 0 and "Pages: 0" in wiki.page("index.md").text


def test_hidden_passages_do_not_crowd_out_the_others(built, monkeypatch):
    def hits():
        return Wiki(built.root, scope=Scope([TEAM])).search("crew paid crowns zqxtext week", 1)

    assert Wiki(built.root).search("crew paid crowns zqxtext week", 1)[0].path == PAY
    (best,) = hits()
    monkeypatch.setattr(query, "_NEAREST", 1)
    assert [hit.text for hit in hits()] == [best.text]


@pytest.mark.parametrize("flavor", ["markdown", "obsidian"])
def test_a_link_to_what_is_hidden_reads_like_a_link_to_nothing(folder, flavor):
    def body(wiki):
        return wiki.page(FERRY).text.partition("## Related")[0]

    names = [f"team-private/{name}" for name in ("pay.md", "rates.csv", "roster.svg")]
    own = ["team/ferry.md", "team/depot.md", "team/route.svg"]
    folder.configure(f'flavor = "{flavor}"')
    folder.write({name: canaries.SOURCES[name] for name in own}).build()
    without = body(Wiki(folder.root))
    folder.write({name: canaries.SOURCES[name] for name in names}).build()
    assert "zqxtitle" in body(Wiki(folder.root))
    scoped = Wiki(folder.root, scope=Scope([TEAM]))
    assert body(scoped) == without
    assert not canaries_in(scoped.page(FERRY).text + scoped.page("index.md").text)


@pytest.mark.parametrize("flavor", ["markdown", "obsidian"])
def test_hand_edits_hold_in_a_scope_and_bring_no_hidden_link_along(folder, flavor):
    def line(words):
        return next(row for row in folder.text(FERRY).splitlines() if words in row)

    names = [f"team-private/{name}" for name in ("pay.md", "rates.csv", "roster.svg")]
    names += ["team/ferry.md", "team/depot.md", "team/route.svg"]
    folder.configure(f'flavor = "{flavor}"')
    folder.write({name: canaries.SOURCES[name] for name in names}).build()
    row, pictures = line("Zqxtitle pay"), line("The roster")
    hidden = "../entities/zqxtitle-pay.md"
    typed = f'Ask [[1]]({hidden}), <a href="{hidden}">here</a> or at a stray ` [desk]({hidden}) `.'
    folder.type(FERRY, f"{pictures}\n\n", "")
    folder.type(FERRY, "Its crew is paid", "Its whole crew is paid")
    folder.type(FERRY, "| cook |", "| baker |")
    folder.type(FERRY, row, f"{row}, I think")
    folder.type(FERRY, "## Related", f"{typed}\n\n{row}, pasted\n\n## Related")
    assert folder.build().ok
    assert all(words in folder.text(FERRY) for words in (", I think", ", pasted", typed))

    text = Wiki(folder.root, scope=Scope([TEAM])).page(FERRY).text
    assert not canaries_in(text) and "team-private" not in text
    assert "Its whole crew is paid by the *agreed* scale, as the office says." in text
    assert "| baker | the scale |" in text and "Fuel depot" in text
    assert "Ask [1], <a>here</a> or at a stray ` desk `." in text
    assert not any(words in text for words in ("Its crew", "cook", "The roster", "I think"))


def test_a_category_does_not_come_from_a_hidden_chapter(folder):
    folder.configure('sources = ["raw/team", "raw/private"]')
    files = {"private/ch04-00.md": note("Zqxchapter", "It is secret."), "team/ch04-01.md": note("Kiln", "It burns propane.")}  # fmt: skip
    folder.write(files).build()
    assert Wiki(folder.root).page("Kiln").category == "Zqxchapter"
    wiki = Wiki(folder.root, scope=Scope([TEAM]))
    assert not canaries_in(repr([wiki.index(), wiki.page("index.md")]))


def test_a_distilled_page_needs_all_its_sources_and_the_navigator_sees_no_other(written):
    navigator = f'[models.navigator]\nname = "openai/fake"\napi_base = "{written.endpoint.url}"\n'
    written.use(tables=f"{navigator}[pages]\nmin_size = 200\nmax_size = 1000\n")
    long = f"# Crane\n\nThe crane lifts nine tonnes.\n\n## Cables\n\n{filler('cables', 20)}\n"
    written.write(
        {
            "team/kiln.md": note("Kiln", "A glaze firing in the kiln reaches 1240 degrees."),
            "private/kiln.md": note("Kiln", "The kiln was bought from a zqxseller."),
            "team/tea.md": note("Green tea", "Green tea is dried beside the [kiln](kiln.md)."),
            "team/crane.md": long,
            "private/crane.md": note("Crane", "The crane is leased from a zqxowner."),
        }
    ).build()
    cards = written.cards().values()
    assert any("Crane" in c["title"] and c["sources"] == ["raw/team/crane.md"] for c in cards)
    wiki = Wiki(written.root, scope=Scope([TEAM], is_read_only=True))
    assert [entry.title for entry in wiki.index()] == ["Green tea"]
    assert "kiln.md" in Wiki(written.root).page("Green tea").text
    assert "kiln.md" not in wiki.page("Green tea").text

    recording = Wiki(written.root, scope=Scope([TEAM]))
    assert recording.ask("How hot is a glaze firing in degrees?", local=True).found
    assert not (written.root / "notes/write-back").exists()

    written.endpoint.reset()
    for local in (True, False):
        answer = wiki.ask("How many degrees does a glaze firing reach?", local=local)
        assert [(c.source, c.page) for c in answer.citations] == [("raw/team/kiln.md", "")]
        assert not canaries_in(repr(wiki.ask("Who was the kiln bought from?", local=local)))
    assert written.endpoint.requests and not canaries_in(repr(written.endpoint.requests))


@pytest.mark.parametrize(
    ("folders", "sources", "is_shown"),
    [
        ([TEAM], ["raw/team/a.md", "raw/team/deep/b.md"], True),
        ([TEAM], ["raw/team/a.md", "raw/hr/b.md"], False),
        ([TEAM], ["raw/team/a.md", "notes/answers/q.md"], True),
        ([TEAM], ["raw/team/a.md", "notes/answers-old/q.md"], False),
        ([TEAM], ["raw/team/a.md", "notes/decisions/d.md"], False),
        ([TEAM], ["notes/answers/q.md"], False),
        ([TEAM], [], False),
        (["notes/answers"], ["notes/answers/q.md"], True),
        (["notes/answers"], ["raw/team/a.md", "notes/answers/q.md"], False),
        (None, [], True),
    ],
)
def test_a_page_is_judged_by_its_sources_other_than_filed_answers(folders, sources, is_shown):
    assert Scope(folders).allows_page(sources) == is_shown


@pytest.mark.parametrize(
    ("folder", "inside", "outside"),
    [
        ("raw/hr", ["raw/hr", "raw/hr/a.md", "raw/x/../hr/a.md"], ["raw", "raw/hr-public/a.md", "raw/HR/a.md", "raw/hr/../a.md", "raw/hr.md", "/raw/hr/a.md", ""]),
        (".", ["a.md", "raw/a.md"], ["..", "../a.md", "raw/../../a.md", "/etc/a.md"]),
        ("..", ["../docs/a.md"], ["../../a.md"]),
    ],
)  # fmt: skip
def test_a_folder_holds_only_what_lies_in_it(folder, inside, outside):
    assert [path for path in inside + outside if Scope(folder).allows(path)] == inside


def test_a_narrower_wiki_is_never_wider(built, team):
    assert team.within(Scope()).scope == team.within(Scope(["raw"])).scope == team.scope
    assert team.within(Scope(["raw/team-private"])).index() == []
    assert re.search("zqx", repr(Wiki(built.root).within(Scope(["raw"])).index()))


def test_a_scope_does_not_open_an_ignored_image(folder):
    files = {"team/kiln.md": note("Kiln", "It burns propane."), "team/.gitignore": "plan.png"}
    folder.write(files | {"team/plan.png": "A", "team/door.png": "B"}).build()
    snapshot = Wiki(folder.root, scope=Scope(["raw/team"])).snapshot()
    assert read_image(snapshot, "raw/team/door.png").content == b"B"
    with pytest.raises(NotFoundError):
        read_image(snapshot, "raw/team/plan.png")
