import json
import os
import random
import socket
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import formatdate
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Struct

from tests.endpoint import SPOILED, Endpoint, schema_of
from wiki_build.models import gateway as pacing
from wiki_build.models.channel import (
    BadReplyError,
    DeclinedError,
    ModelDownError,
    ModelRefusesError,
    ThinkingError,
    TooLongError,
)
from wiki_build.models.discovery import PROVIDERS
from wiki_build.models.gateway import Gateway
from wiki_build.models.parsing import parse_reply
from wiki_build.models.prompt import Prompt
from wiki_build.models.provider import Provider
from wiki_build.settings.models import ModelSettings
from wiki_build.store.records import Usage


class Claim(Struct):
    text: str
    line: int = 0
    tags: tuple[str, ...] = ()


class Claims(Struct):
    claims: list[Claim] = []


GOOD = Claims([Claim("水深 4 m", 3)])
GOOD_TEXT = msgspec.json.encode(GOOD).decode()
PROMPT = Prompt("List the claims.", {"text": "水深 4 m"}, Claims)
NAMES = ["openai/fake", "ollama_chat/fake", "anthropic/claude-haiku-4-5"]
KEY = "open-sesame-1234"
# pytest undoes the adapter's own filter after each test.


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in [*PROVIDERS, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "GOOGLE_API_KEY"]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def endpoint():
    with Endpoint(lambda request: GOOD_TEXT) as server:
        yield server


def gateway_to(endpoint, name="openai/fake", **settings):
    base = endpoint.url.removesuffix("/v1") if name.startswith("anthropic") else endpoint.url
    return Gateway("writer", ModelSettings(name=name, **{"api_base": base} | settings))


def ask(gateway):
    return gateway.ask(PROMPT, lambda usage: None)


def failure(gateway, kind, used=None):
    with pytest.raises(kind) as caught:
        gateway.ask(PROMPT, ([] if used is None else used).append)
    error = caught.value
    assert type(error) is kind
    assert error.__cause__ is None and error.__context__ is None
    return error


@pytest.mark.parametrize("name", NAMES)
def test_a_typed_reply_and_its_usage(endpoint, name):
    used = []
    assert (
        gateway_to(endpoint, name, input_price=2, output_price=10).ask(PROMPT, used.append) == GOOD
    )
    (usage,), (request,) = used, endpoint.requests
    assert (usage.calls, usage.prompt_chars) == (1, PROMPT.chars)
    assert usage.cost == (2 * usage.prompt_tokens + 10 * usage.reply_tokens) / 1e6 > 0
    assert schema_of(request)


def test_what_is_sent(endpoint):
    used = []
    gateway_to(endpoint).ask(PROMPT, used.append, 500)
    (request,) = endpoint.requests
    assert request["messages"] == [
        {"role": "system", "content": PROMPT.instructions},
        {"role": "user", "content": PROMPT.data_text},
    ]
    assert (request["response_format"], request["max_tokens"]) == (PROMPT.response_format, 500)
    assert (endpoint.chars, used[0].prompt_tokens) == (PROMPT.chars, PROMPT.tokens)


def test_ollama_is_told_the_window(endpoint):
    ask(gateway_to(endpoint, "ollama/fake", window=6000))
    assert endpoint.requests[0]["options"] == {"num_ctx": 6000, "num_predict": 3000}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("fault", ["fenced", "think", "chatty"])
def test_harmless_wrapping_costs_no_second_call(endpoint, name, fault):
    endpoint.play(fault)
    assert ask(gateway_to(endpoint, name)) == GOOD
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("fault", "kind", "words", "paid"),
    [
        ("cut_off", TooLongError, "cut off", 1),
        ("empty", BadReplyError, "empty", 1),
        ("reasoning_only", ThinkingError, "thinking only", 1),
        ("thinks_on", ThinkingError, "`reply_limit`", 1),
        ("not_json", BadReplyError, "no JSON", 1),
        ("wrong_shape", BadReplyError, "wrong shape", 1),
        ("too_long", TooLongError, "`window` under [models.writer]", 0),
        ((400, "exceed_context_size_error", "the request exceeds the available context size", {}), TooLongError, "so long", 0),
        ((400, "content_policy_violation", "Not allowed.", {}), DeclinedError, "declined", 0),
        ("no_credit", ModelRefusesError, "no credit", 0),
        ((402, "payment", "Pay up.", {}), ModelRefusesError, "no credit", 0),
        ((404, "not_found", "model 'fake' not found", {}), ModelRefusesError, "Correct `name`", 0),
        ("bad_key", ModelRefusesError, "does not accept the key", 0),
        ("long_rate_limit", ModelRefusesError, "60 minutes", 0),
    ],
)  # fmt: skip
def test_what_is_not_asked_again(endpoint, name, fault, kind, words, paid):
    endpoint.play(fault)
    used = []
    message = str(failure(gateway_to(endpoint, name), kind, used))
    assert message.startswith(f"The writer ({name}) ") and words in message
    assert (len(endpoint.requests), len(used)) == (1, paid)


@pytest.mark.parametrize(
    "words",
    ["Current length is 9000 while limit is 8192", "Input tokens exceed the configured limit"],
)
def test_an_overflow_in_words_that_litellm_knows_asks_for_a_smaller_question(endpoint, words):
    endpoint.fault = lambda request: (400, "invalid_request_error", words, {})
    assert "`window`" in str(failure(gateway_to(endpoint), TooLongError))
    assert len(endpoint.requests) == 1


def test_a_small_limit_cuts_the_reply_off(endpoint):
    with pytest.raises(TooLongError):
        gateway_to(endpoint).ask(PROMPT, lambda usage: None, 4)


def test_a_rejected_schema_is_not_sent_again(endpoint):
    endpoint.fault = lambda request: "no_schema"
    gateway = gateway_to(endpoint)
    assert ask(gateway) == ask(gateway) == GOOD
    formats = [(schema_of(request) or {}).get("type") for request in endpoint.requests]
    assert formats == ["json_schema", "json_object", None, None]


def test_another_rejection_does_not_cost_the_schema(endpoint):
    endpoint.play(*[(400, "invalid", "Something else.", {})] * 3)
    gateway = gateway_to(endpoint)
    assert "Something else" in str(failure(gateway, ModelDownError))
    assert ask(gateway) == GOOD and schema_of(endpoint.requests[-1])


def test_a_server_error_is_tried_three_times(endpoint):
    endpoint.play(*["server_error"] * 4)
    gateway = gateway_to(endpoint)
    failure(gateway, ModelDownError)
    assert len(endpoint.requests) == 3
    assert ask(gateway) == GOOD


def test_a_timeout_is_tried_twice(endpoint):
    gateway = gateway_to(endpoint, timeout=0.3)
    endpoint.fault = lambda request: "hang"
    assert "`timeout`" in str(failure(gateway, ModelDownError))
    assert len(endpoint.requests) == 2


def test_a_server_that_is_not_running():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unheard.getsockname()[1]}/v1"
        settings = ModelSettings(name="openai/fake", api_base=f"http://me:hunter2@{place}")
        message = str(failure(Gateway("judge", settings), ModelDownError))
    assert f"The judge (openai/fake) cannot be reached at http://{place}: " in message
    assert "hunter2" not in message


def test_retry_after_pauses_every_thread(endpoint):
    gateway = gateway_to(endpoint)
    ask(gateway)
    endpoint.reset()
    endpoint.play((429, "rate", "Slow down.", {"Retry-After": "2"}))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(ask, gateway)
        while not endpoint.spans:
            time.sleep(0.01)
        time.sleep(1)
        assert ask(gateway) == first.result() == GOOD
    (_, limited), *later = endpoint.spans
    assert len(later) == 2 and all(start - limited >= 2 for start, _ in later)


def test_a_long_limit_is_kept_without_another_request(endpoint):
    date = formatdate(time.time() + 900, usegmt=True)
    endpoint.play((429, "rate", "Slow down.", {"Retry-After": date}))
    gateway = gateway_to(endpoint)
    for _ in range(2):
        assert 600 < failure(gateway, ModelRefusesError).retry_after <= 900
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", "HOUSE"])
def test_an_echoed_key_is_hidden(endpoint, monkeypatch, variable):
    monkeypatch.setenv(variable, KEY)
    endpoint.play("bad_key")
    gateway = gateway_to(endpoint, key_variable=variable)
    assert "provided: [hidden]" in str(failure(gateway, ModelRefusesError))
    assert endpoint.keys == [KEY]


@pytest.mark.parametrize("header", [{"x-api-key": KEY}, {"Authorization": f"Bearer {KEY}"}])
def test_an_echoed_key_from_the_parameters_is_hidden(endpoint, header):
    endpoint.play((401, "invalid_key", f"Unknown: {KEY}", {}))
    gateway = gateway_to(endpoint, parameters={"extra_headers": header})
    assert "Unknown: [hidden]" in str(failure(gateway, ModelRefusesError))


@pytest.mark.parametrize("name", ["openai/fake", "anthropic/fake", "deepseek/fake"])
def test_a_providers_key_is_not_sent_to_another_server(endpoint, monkeypatch, name):
    for variable in (*PROVIDERS, "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, KEY)
    endpoint.play("bad_key")
    assert "key_variable = " in str(failure(gateway_to(endpoint, name), ModelRefusesError))
    assert endpoint.keys == ["none"]


@pytest.mark.parametrize(
    ("name", "base", "is_own"),
    [
        ("openai/x", "https://eu.api.openai.com/v1", True),
        ("deepseek/x", "https://api.deepseek.com", True),
        ("openai/x", "https://api.deepseek.com", False),
        ("openai/x", "http://api.openai.com/v1", False),
        ("openai/x", "https://api.openai.com.example.test/v1", False),
        ("openai/x", "https://api.openai.com:1@example.test/v1", False),
    ],
)
def test_which_addresses_get_the_usual_key(monkeypatch, name, base, is_own):
    """Nothing is sent: the request is only put together."""
    for variable in PROVIDERS:
        monkeypatch.setenv(variable, KEY)
    key = Provider(ModelSettings(name, api_base=base))._connection()["api_key"]
    assert key == (None if is_own else "none")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"name": "openai/gpt-5.4-mini"}, "Set OPENAI_API_KEY"),
        ({"name": "claude-haiku-4-5"}, "Set ANTHROPIC_API_KEY"),
        ({"name": "openai/x", "key_variable": "NO_SUCH_KEY"}, "Set NO_SUCH_KEY"),
        ({"name": "openai/x", "key_variable": KEY}, "Set the variable that `key_variable` names"),
        ({"name": "nobody/x"}, "no known provider"),
        ({"name": "openai/x", "api_base": "localhost:8080"}, "http://"),
        ({"command": ("no-such-agent",)}, "no program no-such-agent"),
    ],
)
def test_what_shows_without_a_call(settings, words):
    with pytest.raises(ModelRefusesError, match=words):
        Gateway("writer", ModelSettings(**settings)).check()


@pytest.mark.parametrize(
    ("settings", "window", "reply_limit", "cost"),
    [
        ({"name": "anthropic/claude-haiku-4-5"}, 200_000, 16384, 6),
        ({"name": "anthropic/claude-haiku-4-5", "window": 4096, "input_price": 0}, 4096, 2048, 5),
        ({"name": "openai/fake"}, 16384, 8192, None),
        ({"name": "ollama_chat/fake"}, 16384, 8192, 0),
        ({"command": ("agent",)}, 100_000, 16384, 0),
    ],
)
def test_limits_and_prices(settings, window, reply_limit, cost):
    gateway = Gateway("writer", ModelSettings(**settings))
    assert (gateway.window, gateway.reply_limit) == (window, reply_limit)
    assert gateway.cost(10**6, 10**6) == pytest.approx(cost)


def test_a_cold_start_is_lazy_parallel_silent_and_stays_at_the_endpoint(endpoint, tmp_path):
    (tmp_path / ".env").write_text("FROM_DOTENV=1")
    script = """
        import os, sys
        from concurrent.futures import ThreadPoolExecutor
        from urllib.parse import urlsplit
        from msgspec import Struct
        from wiki_build.models.gateway import BadReplyError, Gateway, ModelSettings, Prompt

        def stay_home(event, arguments):
            place = {"socket.getaddrinfo": arguments[:2], "socket.connect": arguments[-1:]}.get(event)
            if place and str(urlsplit(sys.argv[1]).port) not in str(place):
                print(event, place)
                raise OSError("not the endpoint")

        class Word(Struct):
            word: str = ""

        def ask(gateway):
            try:
                gateway.ask(Prompt("Say a word.", {}, Word), lambda usage: None)
            except BadReplyError:
                pass

        sys.addaudithook(stay_home)
        url = sys.argv[1]
        bases = {"openai/llama-3-fake": url, "ollama_chat/llama-3-fake": url, "claude-haiku-4-5": url[:-3]}
        gateways = [Gateway("writer", ModelSettings(name=n, api_base=b, window=4096)) for n, b in bases.items()]
        assert gateways[0].window and "litellm" not in sys.modules
        list(ThreadPoolExecutor(8).map(ask, gateways * 4))
        assert "FROM_DOTENV" not in os.environ
    """
    endpoint.delay = 0.3
    endpoint.play("too_long", "no_schema", "server_error")
    environment = {name: value for name, value in os.environ.items() if "LITELLM" not in name}
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), endpoint.url],
        cwd=tmp_path,
        env=environment | {"PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr, done.returncode) == ("", "", 0)
    assert len(endpoint.requests) == 14 and endpoint.most_at_once >= 4


def agent(script, **settings):
    command = (sys.executable, "-X", "utf8", "-c", f"import json, os, sys, time; {script}")
    return Gateway("writer", ModelSettings(command=command, **settings))


def test_a_command_reads_the_prompt_in_an_empty_folder():
    script = "print(json.dumps([{'text': sys.stdin.read(), 'tags': os.listdir()}]))"
    used = []
    sent = f"{PROMPT.instructions}\n\n{PROMPT.data_text}\n"
    assert agent(script).ask(PROMPT, used.append) == Claims([Claim(sent)])
    assert used == [Usage(1, PROMPT.chars, PROMPT.tokens, used[0].reply_tokens)]
    assert used[0].reply_tokens > 0


@pytest.mark.parametrize(
    ("script", "kind", "words"),
    [
        ("print('You have hit your weekly limit, resets 3pm')", ModelRefusesError, "usage limit"),
        ("sys.exit('ERROR: usage limit reached')", ModelRefusesError, "usage limit"),
        ("print('API Error: 429', json.dumps({'type': 'rate_limit_error'}))", ModelRefusesError, "rate limit"),
        ("print('Not logged in'); sys.exit(1)", ModelRefusesError, "log in"),
        ("print('Prompt is too long'); sys.exit(1)", TooLongError, "`window`"),
        ("sys.exit('Crashed with ' + os.environ['SOME_TOKEN'])", ModelDownError, "status 1: Crashed with [hidden]"),
        ("pass", BadReplyError, "empty"),
    ],
)  # fmt: skip
def test_a_command_that_fails(monkeypatch, script, kind, words):
    monkeypatch.setattr(pacing, "SHORTEST_PAUSE", 0.01)
    monkeypatch.setattr(pacing, "PATIENCE", 0.02)
    monkeypatch.setenv("SOME_TOKEN", KEY)
    assert words in str(failure(agent(script), kind))


def test_a_command_says_when_its_limit_ends():
    gateway = agent("print(f'Usage limit reached|{time.time() + 900:.0f}')")
    assert 600 < failure(gateway, ModelRefusesError).retry_after < 902


def test_a_reply_may_be_about_usage_limits():
    reply = ask(
        agent("print('On the usage limit:', json.dumps([{'text': 'Usage limit reached'}]))")
    )
    assert reply == Claims([Claim("Usage limit reached")])


def test_a_command_that_hangs():
    assert "0.2 s" in str(failure(agent("time.sleep(60)", timeout=0.2), ModelDownError))


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ('{"claims": [{"text": "a,]", "tags": ["b",],},],}', Claim("a,]", tags=("b",))),
        ('{"claims": [{"text": "a\nb\tc"}]}', Claim("a\nb\tc")),
        (r'{"claims": [{"text": "\[ \frac{a}{b} \]\nC:\users \\ it\'s"}]}', Claim("\\[ \\frac{a}{b} \\]\nC:\\users \\ it's")),
        ('{"claims": [{"text": 7, "line": "12", "tags": null, "more": 1}]}', Claim("7", 12)),
        (r'{"claims": [{"text": "a\ud83d \ud83d\ude00"}]}', Claim("a\ufffd \U0001f600")),
        ('Here: [{"text": "a"}] Done.', Claim("a")),
        ('Like {"claims": []}, so :-{\n{"claims": [{"text": "a"}]}', Claim("a")),
        ('Perhaps {"claims": [{"text": "a long draft"}]}</think>{"claims": [{"text": "a"}]}', Claim("a")),
        ('Perhaps {"claims": [ and so on\n</think>\n{"claims": [{"text": "a"}]}', Claim("a")),
    ],
)  # fmt: skip
def test_repairs(text, claim):
    assert parse_reply(text, Claims) == Claims([claim])


@pytest.mark.parametrize(
    "text",
    [
        '<think>I will say {"claims": []}',
        '<think>I will say {"claims": []}</think>',
        "{}",
        "{'claims': []}",
        "I found [] of them.",
        '{"error": {"claims": []}}',
        '{"claims": [{"text": null}]}',
        '{"claims": [{"text": "a", "line": "many"}]}',
        'Like {"claims": []}: {"claims": [{"text": "a" "tags": []}]}',
        'Like {"claims": []}: {"claims": [{"text": "a"}, {"te',
        pytest.param("[" * 50_000, id="a loop"),
        pytest.param("[" * 5000 + "]" * 5000, id="deep"),
    ],
)
def test_nothing_is_made_up(text):
    with pytest.raises(BadReplyError):
        parse_reply(text, Claims)


TRICKY = st.sampled_from(["<think>", "</think>", "```", "\n", '"', "\\", "{", "}", "[", ",]", "\f"])
TEXTS = st.lists(TRICKY | st.text(max_size=4), max_size=6).map("".join)
REPLIES = st.builds(Claims, st.lists(st.builds(Claim, TEXTS, st.integers(0, 99)), max_size=3))


@given(
    REPLIES, st.sampled_from(["fenced", "think", "chatty"]), st.sampled_from([None, 2]), st.data()
)
def test_wrapping_changes_nothing_and_a_cut_is_never_mended(reply, wrapping, indent, data):
    text = json.dumps(msgspec.to_builtins(reply), indent=indent, ensure_ascii=bool(indent))
    assert parse_reply(text, Claims) == parse_reply(SPOILED[wrapping](text), Claims) == reply
    with pytest.raises(TooLongError):
        parse_reply(text[: data.draw(st.integers(1, len(text) - 1))], Claims)


@pytest.mark.parametrize("seed", range(12))
def test_no_prefix_of_a_reply_passes_for_a_whole_one(seed):
    dice = random.Random(seed)
    bits = [*'"\\{}[],\n窑', "</think>", "```", '{"claims": []}', "glaze "]
    claims = [Claim("".join(dice.choices(bits, k=5)), n, ("a",) * n) for n in range(3)]
    value = msgspec.to_builtins(dice.choice([claims, Claims(claims)]))
    text = json.dumps(value, indent=dice.choice([None, 1]), ensure_ascii=False)
    for before in ("", "```json\n", "<think>[1]</think>\n", 'In the form {"claims": []}:\n'):
        for whole in (text, f"{text[:-1]},{text[-1]}"):
            assert parse_reply(before + whole, Claims) == Claims(claims)
            for end in range(1, len(whole)):
                with pytest.raises(TooLongError):
                    parse_reply(before + whole[:end], Claims)


@given(TEXTS)
def test_any_text_gives_a_reply_or_a_bad_reply_error(text):
    with suppress(BadReplyError):
        assert isinstance(parse_reply(text, Claims), Claims)
