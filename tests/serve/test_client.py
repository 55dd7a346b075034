"""The client, finding a server, and the command that runs one."""

import json
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Listener

import pytest

from serve import Client, Scope, Wiki, connect
from serve.local import build_here
from tests.conftest import REPOSITORY, Folder
from tests.serving import WIKI, serving, stranger
from wiki_build.answering.results import Answer, Step
from wiki_build.errors import UsageError, WikiError
from wiki_build.running import Record, announcing, live_records

QUESTION = "What is the upload timeout, and why was it not raised?"


@pytest.fixture(scope="module")
def client(sample):
    with serving(sample.root) as url, Client(url) as client:
        yield client


def records(folder):
    return sorted((folder.root / ".wiki/running").glob("*.json"))


def test_a_client_and_a_wiki_give_equal_results(client, sample):
    def results(wiki):
        steps = []
        first = wiki.ask(QUESTION, verify=True, on_step=steps.append)
        return [
            first,
            steps,
            wiki.ask("Who agreed?", history=first.history, folders="raw/decisions"),
            wiki.ask("台风季要做什么准备？"),
            wiki.ask("tide \udcff gauge").citations,
            wiki.search("battery & panel #1", 3, tags=["hardware", "software"]),
            wiki.index(types="decision"),
            wiki.page("台风季准备"),
            wiki.links("Uploader"),
            wiki.links("Gateway", "Where are readings stored?"),
            wiki.source("raw/software/uploader.md"),
            wiki.graph(),
            wiki.health(),
            wiki.index(category=wiki.page("Uploader").category),
            wiki.explain("Uploader"),
            wiki.coverage(["raw/software", "raw/overview.md"]),
        ]

    local = results(Wiki(sample.root))
    assert all(local)
    assert results(client) == local
    with serving(sample.root, announce=True):
        assert results(connect(sample.root)) == local


@pytest.mark.parametrize(
    "call",
    [
        lambda wiki: wiki.page("Nowhere"),
        lambda wiki: wiki.source("wiki.toml"),
        lambda wiki: wiki.index(tags="nothing"),
        lambda wiki: wiki.ask(" "),
    ],
)
def test_a_client_and_a_wiki_raise_equal_errors(client, sample, call):
    with pytest.raises(WikiError) as local:
        call(Wiki(sample.root))
    with pytest.raises(WikiError) as remote:
        call(client)
    with serving(sample.root, announce=True), pytest.raises(WikiError) as handed:
        call(connect(sample.root))
    assert repr(remote.value) == repr(handed.value) == repr(local.value)


def test_unusual_line_breaks_survive_the_stream(folder, monkeypatch):
    text = "a\u2028b\x85c\r\n\ndata: d" * 20_000
    answer = Answer(True, text, [], [], [Step("answer", "", text)])
    monkeypatch.setattr(Wiki, "answer", lambda *_: answer)
    with serving(folder.root) as url, Client(url) as client:
        assert client.ask("Why?") == answer


def test_loopback_is_reached_without_the_proxy(client, monkeypatch):
    with stranger() as (port, heard):
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with Client(client.url) as direct:
            assert direct.health().pages == 21
    assert heard == []


@pytest.mark.parametrize(
    ("status", "words"), [(200, "cannot be read|without an answer"), (404, "not as a wiki does")]
)
def test_another_programs_reply_is_a_clear_error(status, words):
    with stranger(status) as (port, _), Client(f"http://127.0.0.1:{port}") as client:
        for call in (client.health, lambda: client.ask("Why?")):
            with pytest.raises(WikiError, match=words):
                call()


def test_a_bad_address_or_token_is_a_usage_error():
    with pytest.raises(UsageError, match="not a server's address"):
        Client("localhost:8700")
    with pytest.raises(UsageError, match="ASCII"):
        Client("http://localhost:8700", "芝麻")


class Marked(Wiki):
    """Its replies show that they come from a server."""

    def gaps(self, limit=50):
        return "served"


def is_served(folder):
    with suppress(UsageError):
        return connect(folder.root).gaps() == "served"
    return False


def test_the_quick_path_imports_nothing_heavy(folder):
    program = (
        "import sys, serve; wiki = serve.connect(sys.argv[1]); wiki.health(); "
        "assert wiki.gaps() == 'served'; print(*sys.modules)"
    )
    with serving(Marked(folder.root), announce=True):
        command = [sys.executable, "-c", program, folder.root]
        imported = subprocess.check_output(command, cwd=REPOSITORY, text=True).split()
    assert not {"numpy", "lancedb", "fastapi", "pydantic", "wiki_build.pipeline"} & set(imported)


def test_a_server_is_found_while_it_runs_and_its_token_is_not_written_down(folder):
    assert not is_served(folder)
    with serving(Marked(folder.root), "open-sesame", announce=True):
        (record,) = records(folder)
        assert stat.S_IMODE(record.stat().st_mode) == 0o600
        assert "open-sesame" not in record.read_text()
        assert is_served(folder) and connect(folder.root).health().generation == 0
        # It has the whole wiki, which a narrower one must not be shown.
        with pytest.raises(UsageError):
            connect(folder.root).within(Scope(["raw"], is_read_only=True)).gaps()
    assert list(record.parent.iterdir()) == []
    assert not is_served(folder)


def test_a_programs_build_is_made_by_the_server_which_has_the_keys(harbour):
    built = []

    def build(project, request):
        built.append(request.targets)
        return build_here(project, request)

    program = "import sys, serve; assert serve.connect(sys.argv[1]).build('raw/kiln.md').ok"
    with serving(Wiki(harbour.root, build=build), announce=True):
        subprocess.run([sys.executable, "-c", program, harbour.root], cwd=REPOSITORY, check=True)
    assert built == [("raw/kiln.md",)]


def test_two_servers_share_a_project(folder):
    with serving(Marked(folder.root), announce=True):
        with serving(Marked(folder.root), announce=True):
            assert len(records(folder)) == 2 and is_served(folder)
        assert is_served(folder)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have one loopback address.")
def test_a_server_at_another_address_is_found_too(folder):
    with serving(Marked(folder.root), announce=True, host="127.0.0.2") as url:
        assert url.startswith("http://127.0.0.2:") and is_served(folder)


def test_another_projects_server_is_not_used(folder, tmp_path):
    copy = Folder(tmp_path / "copy")
    with serving(Marked(folder.root), announce=True):
        shutil.copytree(folder.root / ".wiki", copy.root / ".wiki")
        assert not is_served(copy)
        # Even with the right key, and a lock that is held.
        with announcing(copy.root, Record(**json.loads(records(folder)[0].read_text()))):
            assert not is_served(copy)


def test_a_program_that_took_the_port_learns_nothing(folder):
    def pose():
        """It accepts any proof, and then has none of its own."""
        with listener.accept() as line, suppress(EOFError):
            for said in (b"#CHALLENGE#" + bytes(20), b"#WELCOME#", b"a guess"):
                line.send_bytes(said)
            while True:
                heard.append(line.recv_bytes())

    heard = []
    with Listener(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        record = Record(listener.address[1], ("read",))
        with announcing(folder.root, record) as file:
            left, posing = file.read_text(), thread.submit(pose)
            assert not is_served(folder)
            posing.exception()
            assert heard[2:] == [b"#FAILURE#"] and record.key.encode() not in b"".join(heard)
            for damaged in ("", "[]", '{"port": 99999, "kinds": ["read"]}'):
                file.write_text(damaged)
                assert list(live_records(folder.root)) == []
        file.write_text(left)
        assert list(live_records(folder.root)) == []


@contextmanager
def serve_command(folder):
    """On a project that is not built, so that no model is loaded."""
    with subprocess.Popen(
        [*WIKI, "-C", folder.root, "serve", "--port", "0"],
        cwd=REPOSITORY,
        env=os.environ | {"WIKI_TOKEN": "open-sesame"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process, re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        finally:
            process.kill()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_the_command_serves_until_a_signal_and_ends_cleanly(folder, ending):
    with serve_command(folder) as (process, url), Client(url, "open-sesame") as client:
        assert client.health().ok and records(folder)
        with Client(url, "guess") as guesser, pytest.raises(UsageError, match="wrong"):
            guesser.health()
        process.send_signal(ending)
        assert process.wait() == 0
        assert process.stderr.read() == ""
        with pytest.raises(WikiError, match="Check that `wiki serve` is running"):
            client.health()
    assert records(folder) == []


def test_a_killed_servers_record_is_ignored_and_then_cleared(folder):
    with serve_command(folder):
        (left,) = records(folder)
    assert left.exists() and list(live_records(folder.root)) == []
    with serving(folder.root, announce=True):
        assert not left.exists()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "wiki.example"])
def test_other_addresses_are_refused_without_a_token(folder, monkeypatch, host):
    monkeypatch.setenv("WIKI_TOKEN", " ")
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("It listened."))
    result = folder.run("serve", "--host", host)
    assert result.exit_code == 2 and "WIKI_TOKEN" in result.stderr


def test_a_taken_port_is_a_clear_error(folder):
    with stranger() as (port, _):
        result = folder.run("serve", "--port", str(port))
    assert result.exit_code == 2
    assert f"Port {port} of 127.0.0.1 cannot be used: Address already in use." in result.stderr
