import json
import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.endpoint import Endpoint
from wiki_build.errors import UsageError
from wiki_build.models.discovery import COMMANDS, PROVIDERS
from wiki_build.models.gateway import Gateway
from wiki_build.settings import load_settings
from wiki_build.settings.models import ModelSettings
from wiki_cli.setup import doctor, init

KEY = "open-sesame-1234"
# pytest undoes the adapter's own filter after each test.


@pytest.fixture(autouse=True)
def programs(monkeypatch, tmp_path_factory):
    """The only folder on PATH, in an environment without keys."""
    for name in PROVIDERS:
        monkeypatch.delenv(name, raising=False)
    folder = tmp_path_factory.mktemp("programs")
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def root(tmp_path):
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw" / "note.md").write_text("# Note\n")
    return tmp_path


@pytest.fixture
def endpoint():
    with Endpoint(lambda request: request["messages"][-1]["content"]) as server:
        yield server


def run(command, root, *arguments):
    return CliRunner().invoke(command, arguments, obj=root, catch_exceptions=False)


def examine(root, settings=None):
    if settings is not None:
        (root / "wiki.toml").write_text(settings)
    result = run(doctor, root, "--json")
    report = json.loads(result.stdout)
    assert report["ok"] == all(check["ok"] for check in report["checks"]) == (not result.exit_code)
    details = {check["name"]: check["detail"] for check in report["checks"]}
    return [check["name"] for check in report["checks"] if not check["ok"]], details


def model(role, endpoint):
    return f'[models.{role}]\nname = "openai/fake"\napi_base = "{endpoint.url}"\n'


def test_verbatim_needs_no_model(root, monkeypatch):
    failed, details = examine(root)
    assert not failed and details["sources"] == "1 document in raw/"
    assert "needs no chat model. No provider's key" in details["models"]
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    assert "could use the key in GEMINI_API_KEY" in run(doctor, root).stdout
    assert list(root.iterdir()) == [root / "raw"]


@pytest.mark.parametrize(
    ("settings", "name", "words"),
    [
        ("flavour = 1", "settings", "flavour"),
        ('mode = "distill"', "settings", "[models.writer]"),
        ('sources = ["gone"]', "sources", "no folder gone/"),
        ('[models.writer]\nname = "openai/gpt-5.4-mini"', "writer", "OPENAI_API_KEY"),
        ('[models.judge]\ncommand = ["agent"]', "judge", "no program agent"),
    ],
)
def test_what_is_missing_is_named(root, settings, name, words):
    failed, details = examine(root, settings)
    assert failed == [name] and words in details[name]
    assert f"FAILED {name}: " in run(doctor, root).stdout


def test_each_role_is_tried_once(root, endpoint):
    roles = model("writer", endpoint) + "window = 4096\n" + model("navigator", endpoint)
    failed, details = examine(root, roles)
    assert not failed and len(endpoint.requests) == 2
    assert "typed reply" in details["writer"] and "typed reply" in details["navigator"]
    assert details["writer window"].startswith("4,096 tokens")
    assert details["writer price"].startswith("Not known")


@pytest.mark.parametrize(("fault", "words"), [("bad_key", "the key"), ("not_json", "too weak")])
def test_a_failed_trial(root, endpoint, monkeypatch, fault, words):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    endpoint.play(fault)
    failed, details = examine(root, model("writer", endpoint))
    assert failed == ["writer"] and words in details["writer"] and KEY not in str(details)


def test_thinking_a_lost_schema_and_the_age_of_prices_are_told(root, endpoint):
    endpoint.thinking, endpoint.fault = 100, lambda request: "no_schema"
    _, details = examine(root, model("writer", endpoint).replace("fake", "gpt-4o"))
    assert "thought for 100 tokens" in details["writer"] and "no schema" in details["writer"]
    assert re.search(r"litellm [\d.]+, and no newer than \d{4}-", details["writer price"])


def test_the_wrong_word(root, endpoint):
    endpoint.reply = lambda request: '{"word": "..."}'
    assert examine(root, model("writer", endpoint))[0] == ["writer"]


def test_a_cap_on_cost_needs_a_price(root, endpoint):
    settings = "[budget]\nday_cost = 0\n" + model("writer", endpoint)
    assert examine(root, settings)[0] == ["writer price"]
    assert not examine(root, settings + "input_price = 1\noutput_price = 2")[0]


def test_init_with_nothing_to_offer(root):
    with pytest.raises(UsageError, match="found no chat model"):
        run(init, root, "--distill")
    started = json.loads(run(init, root, "--json").stdout)
    assert (started["sources"], started["mode"], started["offer"]) == (["raw"], "verbatim", None)


def test_without_a_terminal_the_offer_is_left_in_comments(root, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert "uncomment" in run(init, root).stdout
    file = root / "wiki.toml"
    assert load_settings(file).mode == "verbatim" and KEY not in file.read_text()
    file.write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", file.read_text()))
    settings = load_settings(file)
    assert (settings.mode, settings.models.writer.name) == ("distill", PROVIDERS["OPENAI_API_KEY"])
    assert settings.models.navigator == settings.models.writer


@pytest.mark.parametrize(("variable", "name"), PROVIDERS.items())
def test_each_offered_model_has_a_known_window_and_price(root, monkeypatch, variable, name):
    monkeypatch.setenv(variable, KEY)
    started = json.loads(run(init, root, "--distill", "--json").stdout)
    assert (started["mode"], started["offer"]["model"]) == ("distill", name)
    gateway = Gateway("writer", load_settings(root / "wiki.toml").models.writer)
    gateway.check()
    assert gateway.window > 100_000 and 0 < gateway.cost(10**6, 10**6) < 3
    assert "latest" not in name


@pytest.mark.skipif(sys.platform == "win32", reason="needs a script that runs by its #! line")
def test_an_agent_command_is_offered_and_works(root, programs):
    script = programs / "claude"
    script.write_text(f"#!{sys.executable}\nimport sys\nprint(sys.stdin.readlines()[-1])")
    script.chmod(0o755)
    assert "sends them to claude" in run(init, root, "--distill").stdout
    models = load_settings(root / "wiki.toml").models
    assert models.writer == models.navigator == ModelSettings(command=COMMANDS[0])
    failed, details = examine(root)
    assert not failed and details["writer price"] == "Calls count as free."


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("flags", "typed", "mode"),
    [([], b"y\n", "distill"), ([], b"\n", "verbatim"), (["--no-distill"], b"y\n", "verbatim")],
)
def test_a_terminal_is_asked(root, monkeypatch, flags, typed, mode):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    script = "import sys, pathlib; from wiki_cli.setup import init; init(obj=pathlib.Path(sys.argv.pop()))"
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    subprocess.run([sys.executable, "-c", script, *flags, root], **streams, check=True, timeout=60)
    shown = b""
    while b"wiki.toml" not in shown:
        shown += os.read(keyboard, 4096)
    os.close(terminal)
    os.close(keyboard)
    assert (b"your sources and questions are sent" in shown) == (not flags)
    assert load_settings(root / "wiki.toml").mode == mode
