"""Making and revoking tokens, and who a server or `wiki mcp` then lets in."""

import asyncio
import json
import stat
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client as Agent

from serve import Client, Scope, Wiki, connect
from serve.http.server import check_address
from serve.mcp.server import create_server
from serve.tokens import TOKENS_FILE, Tokens
from tests.serve.test_http import error_of, web
from tests.serving import serving
from wiki_build.errors import UsageError
from wiki_build.schedule.handover import call


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def pages_for(url, token):
    with Client(url, token) as client:
        return client.health().pages


def test_a_token_is_shown_once_and_only_its_hash_is_kept(folder):
    (folder.root / "raw/手册").mkdir()
    made = folder.run("token", "add", "support", "--folder", "./raw/手册/", "--read-only")
    (token,) = made.stdout.split()
    assert "support reads within raw/手册/" in made.stderr and "refuse callers" in made.stderr
    (folder.root / TOKENS_FILE).chmod(0o644)
    other = folder.json("token", "add", "agent")
    assert other.pop("token") != token
    assert (other["folders"], other["read_only"]) == (None, False)

    file = folder.root / TOKENS_FILE
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not any(token in f.read_text() for f in folder.root.rglob("*") if f.is_file())
    assert Tokens(folder.root).scope_of(token) == Scope(["raw/手册"], is_read_only=True)
    assert Tokens(folder.root).scope_of(next(iter(json.loads(file.read_text())))) is None
    assert "agent (made" in folder.run("token", "list").stdout
    assert folder.json("token", "revoke", "support") == {"revoked": "support"}
    assert folder.json("token", "list") == {"tokens": [other]}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["add", "a", "--folder", "raw/pubilc"], "Did you mean raw/public?"),
        (["add", "a", "--folder", "raw/Public"], "Did you mean raw/public?"),
        (["add", "a", "--folder", "notes/decision"], "There is no folder notes/decision"),
        (["add", "a", "--folder", "raw/public/a.md"], "There is no folder"),
        (["add", "a", "--folder", "raw/public/../../.wiki"], "holds no sources"),
        (["add", "a", "--folder", ".."], "holds no sources"),
        (["add", "a", "--folder", ""], "is empty"),
        (["add", "two words"], "cannot name a token"),
        (["add", "taken"], "wiki token revoke taken"),
        (["revoke", "a"], "No token is called a"),
    ],
)
def test_a_mistake_makes_no_token(folder, arguments, words):
    folder.write({"public/a.md": "A."}).run("token", "add", "taken")
    result = folder.run("token", *arguments)
    assert result.exit_code == 2 and words in result.stderr
    assert [grant.name for grant in Tokens(folder.root).grants()] == ["taken"]


def test_a_folder_is_kept_as_the_disk_spells_it(folder):
    decomposed = unicodedata.normalize("NFD", "café")
    folder.write({f"{decomposed}/a.md": "A."})
    scope = Wiki(folder.root, scope=Scope(["raw/café", "notes/decisions/"])).scope
    assert scope.folders == (f"raw/{decomposed}", "notes/decisions")
    with pytest.raises(UsageError, match="no folder raw/cafe"):
        Wiki(folder.root, scope=Scope(["raw/cafe"]))


def test_tokens_made_at_once_are_all_kept(folder):
    with ThreadPoolExecutor(8) as threads:
        made = list(threads.map(lambda n: Tokens(folder.root).add(f"t{n}", Scope())[0], range(8)))
    assert all(map(Tokens(folder.root).scope_of, made))


def test_a_running_server_follows_the_tokens_and_never_opens_again(harbour):
    tokens = Tokens(harbour.root)
    with serving(harbour.root, announce=True) as url, web(url) as http:
        assert pages_for(url, None) == 13
        token, _ = tokens.add("fares", Scope(["raw/fares"]))
        assert pages_for(url, token) == 2
        assert "missing" in error_of(http.get("/api/index"), 401)
        assert http.get("/api/health").json() == {"ok": True}
        assert call(harbour.project, "read", "health", {}).pages == 13

        harbour.write({"fares/dogs.md": "# Dogs\n\nA dog needs a lead.\n"}).build()
        assert pages_for(url, token) == 3
        tokens.revoke("fares")
        for step in (lambda: None, (harbour.root / TOKENS_FILE).unlink):
            step()
            for headers in ({}, bearing(token), bearing("guess"), bearing("")):
                error_of(http.get("/api/index", headers={k: v.strip() for k, v in headers.items()}), 401)  # fmt: skip


def test_a_server_stays_closed_after_a_restart_and_an_open_one_refuses_a_lost_token(folder):
    token, _ = Tokens(folder.root).add("a", Scope(["raw"]))
    Tokens(folder.root).revoke("a")
    with serving(folder.root) as url, web(url) as http:
        error_of(http.get("/api/index"), 401)
    (folder.root / TOKENS_FILE).unlink()
    with serving(folder.root) as url, web(url) as http:
        assert http.get("/api/health").json()["generation"] == 0
        error_of(http.get("/api/health", headers=bearing(token)), 401)


@pytest.mark.parametrize("damage", [("{", "["), ('"folders"', '"folder"'), ('"read_only": true,', "")])  # fmt: skip
def test_a_damaged_file_lets_no_scoped_token_in(folder, damage):
    token, _ = Tokens(folder.root).add("a", Scope(["raw"], is_read_only=True))
    file = folder.root / TOKENS_FILE
    file.write_text(damaged := file.read_text().replace(*damage))
    with serving(folder.root, "open-sesame") as url, web(url) as http:
        assert TOKENS_FILE in error_of(http.get("/api/health", headers=bearing(token)), 503)
        assert pages_for(url, "open-sesame") == 0
    assert folder.run("token", "add", "b").exit_code == 1 and file.read_text() == damaged


def test_other_addresses_need_some_token_and_a_scoped_one_is_never_the_servers_own(folder, monkeypatch):  # fmt: skip
    class Listened(Exception):
        pass

    def listen(*_, **__):
        raise Listened

    monkeypatch.setattr("socket.create_server", listen)
    with pytest.raises(UsageError, match="wiki token add"):
        check_address(folder.root, "0.0.0.0", 0, None)
    token, _ = Tokens(folder.root).add("a", Scope(["raw"]))
    with pytest.raises(Listened):
        check_address(folder.root, "0.0.0.0", 0, None)
    monkeypatch.setenv("WIKI_TOKEN", token)
    result = folder.run("serve")
    assert result.exit_code == 2 and "would let it do everything" in result.stderr


def test_a_server_of_a_scoped_wiki_widens_it_for_nobody(harbour):
    token, _ = Tokens(harbour.root).add("all", Scope())
    wiki = Wiki(harbour.root, scope=Scope(["raw/fares"]))
    with serving(wiki, "open-sesame", announce=True) as url:
        assert pages_for(url, token) == pages_for(url, "open-sesame") == 2
        assert connect(harbour.root).health().pages == 13


def test_revoking_its_token_ends_an_agents_session(harbour):
    token, _ = Tokens(harbour.root).add("fares", Scope(["raw/fares"]))

    async def session():
        async with Agent(create_server(harbour.root, token=token)) as agent:
            before = await agent.call_tool("index", {})
            Tokens(harbour.root).revoke("fares")
            return before.content[0].text, (await agent.call_tool("index", {})).content[0].text

    before, after = asyncio.run(session())
    assert "Fare board" in before and "Kiln" not in before
    assert "was revoked" in after


@pytest.mark.parametrize(
    ("arguments", "token", "words"),
    [
        (["--folder", "raw/nothing"], "", "no folder raw/nothing"),
        (["--url", "http://127.0.0.1:8700", "--read-only"], "", "the token decides"),
        (["--url", "nowhere"], "", "not a server's address"),
        ([], "wikitok_unknown", "was revoked"),
    ],
)
def test_mcp_does_not_start_with_a_scope_that_it_cannot_keep(folder, monkeypatch, arguments, token, words):  # fmt: skip
    monkeypatch.setenv("WIKI_TOKEN", token)
    result = folder.run("mcp", *arguments)
    assert result.exit_code == 2 and words in result.stderr
