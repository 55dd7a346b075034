"""The background process, which is a real one throughout.

Loading the libraries is slow, so one test does all that needs them. The others use `wiki gaps`,
which starts the process and, with no gap to ask about, loads no model.
"""

import json
import os
import pty
import shutil
import signal
import socket
import stat
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client

import psutil
import pytest

from tests.conftest import REPOSITORY, Folder
from tests.installing import PACKAGES
from tests.notes import BICYCLE, KILN, TEA
from tests.running import PATIENCE, running, until
from wiki_build import ENVIRONMENT
from wiki_build.errors import INTERRUPTED
from wiki_build.running import background_of
from wiki_build.store.ledger import open_ledger
from wiki_build.store.lock import is_building

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It has no background process.")
QUESTION = "What does the kiln burn?"


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def pid_of(folder):
    return (record := background_of(folder.root)) and record.pid


def start(folder, *arguments, variables=(), **options):
    command = [sys.executable, "-P", "-m", "wiki_cli", "-C", folder.root, *arguments]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=ENVIRONMENT | dict(variables), text=True, **pipes | options)  # fmt: skip


def ended(process):
    """Only if no process is left with its pipes."""
    out, errors = process.communicate(timeout=PATIENCE)
    return process.returncode, out, errors


def wiki(folder, *arguments, **options):
    return ended(start(folder, *arguments, **options))


def served(folder, **options):
    """The process that is there after a command."""
    status, _, errors = wiki(folder, "gaps", **options)
    assert (status, errors) == (0, "")
    return pid_of(folder)


@pytest.fixture(autouse=True)
def allowed(tmp_path, monkeypatch):
    """Commands in this process and in others are then given the same environment."""
    models = os.environ.get("HF_HOME") or f"{os.environ.get('XDG_CACHE_HOME', '~/.cache')}/huggingface"  # fmt: skip
    own = {"WIKI_DAEMON": "1", "CI": "", "PYTHONPATH": str(REPOSITORY), "KILN": "first"}
    own |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HF_HOME": models}
    for name, value in (os.environ | own).items():
        monkeypatch.setitem(ENVIRONMENT, name, value)
    for name in ("WIKI_DAEMON", "CI", "KILN"):
        monkeypatch.setenv(name, own[name])
    yield
    for root in tmp_path.iterdir():
        if pid := pid_of(Folder(root)) if (root / ".wiki").is_dir() else None:
            os.kill(pid, signal.SIGKILL)


def alone(folder, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WIKI_DAEMON", "0")
        result = folder.run(*arguments)
    return result.exit_code, result.stdout, result.stderr


def test_commands_are_the_same_through_it_whatever_becomes_of_it(written, tmp_path, caplog):
    endpoint = written.endpoint
    settings = {"key_variable": "KILN", "parallel": 1}
    written.write({"kiln.md": KILN, "tea.md": TEA}).use(**settings)
    twin = Folder(shutil.copytree(written.root, tmp_path / "twin"))
    assert alone(twin, "build") == wiki(written, "build")
    first = pid_of(written)
    # It keeps its second process for the next build, replaces a dead one, and settles when idle.
    (killed,) = psutil.Process(first).children()
    killed.kill()
    until(lambda: not is_alive(killed.pid))
    for each in (written, twin):
        each.edit("tea.md", "\n\n", "\n\nIt is drunk hot.\n\n")
    assert alone(twin, "build") == wiki(written, "build") and psutil.Process(first).children()
    until(lambda: not psutil.Process(first).children())
    assert f"Background process: {first} " in written.run("status").stdout
    for arguments in (("ask", "--local", QUESTION), ("build", "no.md"), ("search", "--tag=x", "a")):
        assert wiki(written, *arguments) == alone(twin, *arguments)

    written.use(top='asking.reranker = "no such name!"', **settings)
    for _ in range(2):
        assert "Downloading the reranking model" in wiki(written, "ask", QUESTION)[2]

    # A model that is a command is found from each caller's folder, and has its variables.
    written.use(tables='[models.navigator]\ncommand = ["bin/model"]', **settings)
    for name, variables in (("one", {"WHO": "me"}), ("two", {})):
        (model := tmp_path / name / "bin/model").parent.mkdir(parents=True)
        model.write_text(f'#!/bin/sh\necho "{name} $WHO" > {tmp_path}/called\nexit 1\n')
        model.chmod(0o755)
        assert (
            "propane" in wiki(written, "ask", QUESTION, variables=variables, cwd=tmp_path / name)[1]
        )
        assert (tmp_path / "called").read_text().split() == [name, *variables.values()]

    # A prompt, and a progress bar, in a terminal that it must not keep.
    endpoint.reset()
    written.use(name="openai/other", **settings)
    near, far = pty.openpty()
    asking = start(written, "build", stdin=far, stderr=far, variables={"TERM": "xterm"})
    os.close(far)
    os.write(near, b"n\n")
    shown = b""
    with os.fdopen(near, "rb", buffering=0) as terminal, suppress(OSError):
        while part := terminal.read(4096):
            shown += part
    assert b"Ask it again?" in shown and b"\x1b[" in shown
    assert ended(asking)[0] == 0 and endpoint.requests == []

    # Two at once: the second waits, and finds its work done.
    written.use(**settings).edit("kiln.md", "nine", "ten")
    may_reply = threading.Event()
    endpoint.fault = lambda request: may_reply.wait(PATIENCE) and None
    one = start(written, "build", "--json")
    until(lambda: endpoint.requests)
    assert "leave out --no-wait" in wiki(written, "build", "--no-wait")[2]
    other = start(written, "build", "--json")
    assert "waiting for it" in other.stderr.readline()
    may_reply.set()
    changed = [json.loads(ended(each)[1])["sources"]["changed"] for each in (one, other)]
    assert changed == [["raw/kiln.md"], []] and pid_of(written) == first

    # It is killed during its second call. Only that one is made again.
    def signal_at(count, number):
        endpoint.reset()
        endpoint.fault = lambda _: (len(endpoint.requests) == count and os.kill(pid_of(written), number)) or None  # fmt: skip

    written.write({"bicycle.md": BICYCLE})
    signal_at(2, signal.SIGKILL)
    assert written.json("build")["sources"]["added"] == ["raw/bicycle.md"]
    assert [endpoint.requests.count(each) for each in endpoint.requests[:2]] == [1, 2]
    assert "has ended" in caplog.text and not is_alive(first)
    assert written.differences() == {}

    # It hangs during a question, which is then answered without paying again.
    navigator = f'[models.navigator]\nname = "openai/fake"\napi_base = "{endpoint.url}"'
    written.use(tables=f'{navigator}\nkey_variable = "KILN"', **settings)
    written.recover()
    endpoint.reset()
    # The pause that one command was asked for does not hold up the next.
    endpoint.play("long_rate_limit")
    for policy in ("local", "model"):
        assert json.loads(wiki(written, "ask", QUESTION, "--json")[1])["policy"] == policy
    second = pid_of(written)
    assert set(endpoint.keys) == {"first"}
    signal_at(1, signal.SIGSTOP)
    assert "propane" in written.json("ask", QUESTION)["answer"]
    assert len(endpoint.requests) == 1 and not is_alive(second)

    # With another key, and then Ctrl-C.
    third = served(written)
    endpoint.reset()
    written.go_down("hang")
    written.edit("kiln.md", "ten", "six")
    building = start(written, "build", variables={"KILN": "second"})
    until(lambda: endpoint.requests)
    fourth = pid_of(written)
    building.send_signal(signal.SIGINT)
    status, out, errors = ended(building)
    assert (status, out, errors.splitlines()[-1]) == (130, "", INTERRUPTED)
    assert endpoint.keys == ["second"]
    assert not (is_alive(third) or is_alive(fourth) or is_building(written.project.state))


def test_it_is_replaced_when_it_could_differ_from_a_new_one(harbour, tmp_path):
    code = tmp_path / "code"
    for name in PACKAGES:
        shutil.copytree(REPOSITORY / name, code / name)
    ENVIRONMENT["PYTHONPATH"] = str(code)
    # Of two that start at once, one stays.
    both = [start(harbour, "gaps") for _ in range(2)]
    assert [ended(each)[0] for each in both] == [0, 0]
    pid = served(harbour, variables={"WINDOWPATH": "2", "SHELL_SESSION_KEY": "2"}, cwd=tmp_path)
    assert len(list(harbour.project.state.glob("running/*.json"))) == 1

    def upgrade():
        file = code / "serve/resident.py"
        file.write_text(file.read_text("utf-8") + "\n", "utf-8")

    for change in (
        upgrade,
        (code / "library-2.0.dist-info").mkdir,
        lambda: ENVIRONMENT.update(OPENAI_API_KEY="another"),
        lambda: os.kill(pid_of(harbour), signal.SIGSTOP),
        lambda: shutil.rmtree(harbour.project.state / "running"),
    ):
        assert served(harbour) == pid
        change()
        before, pid = pid, served(harbour)
        assert pid not in (None, before)
        until(lambda: not is_alive(before))  # noqa: B023


def test_only_its_owner_reaches_it_and_it_ends_when_told_or_not_needed(harbour, tmp_path):
    for variables in ({"WIKI_DAEMON": "0"}, {"CI": "true"}):
        assert served(harbour, variables=variables) is None
    harbour.configure("background.enabled = false")
    assert harbour.run("gaps").exit_code == 0 and pid_of(harbour) is None
    harbour.configure("")
    assert harbour.run("grep", "kiln").exit_code == 0 and pid_of(harbour) is None

    pid, record = served(harbour), background_of(harbour.root)
    (file,) = harbour.project.state.glob("running/*.json")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    (listener,) = psutil.Process(pid).net_connections()[:1]
    assert (listener.family, listener.laddr.ip) == (socket.AF_INET, "127.0.0.1")
    with pytest.raises(AuthenticationError):
        Client(("127.0.0.1", record.port), authkey=b"a guess")
    assert harbour.json("stop") == {"stopped": True} and not is_alive(pid)
    assert harbour.json("stop") == {"stopped": False}

    pid = served(harbour)
    for harmless in (("gc", "--help"), ("gc", "--dry-run"), ("forget", "raw/mistyped.md")):
        harbour.run(*harmless)
        assert is_alive(pid), harmless
    assert harbour.run("forget", "raw/kiln.md").exit_code == 0
    assert not is_alive(pid) and pid_of(harbour) is None

    # A third project's takes the place of the one that was used longest ago.
    others = [Folder(shutil.copytree(harbour.root, tmp_path / name)) for name in "ab"]
    others[1].configure('background.idle = "3s"')
    oldest, deleted, idle = map(served, (harbour, *others))
    until(lambda: not is_alive(oldest) and not is_alive(idle))
    assert is_alive(deleted)
    shutil.rmtree(others[0].root)
    until(lambda: not is_alive(deleted))
    assert not others[0].root.exists()


def test_a_server_answers_in_its_place_but_makes_no_typed_build(folder):
    program = (sys.executable, "-P", "-m", "wiki_cli")
    folder.write({"kiln.md": KILN})
    with running(folder.root, "serve", "--port", 0, program=program, env=ENVIRONMENT) as server:
        server.says("The wiki is at")
        with open_ledger(folder.project.ledger_file, write=True):
            pass  # With a ledger, a question would start the process.
        assert "Nothing has been built" in wiki(folder, "ask", QUESTION)[2]
        assert pid_of(folder) is None
        assert "neither a source nor a page" in wiki(folder, "build", "no.md")[2]
        assert pid_of(folder)
