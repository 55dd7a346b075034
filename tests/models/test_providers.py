"""Each service's own kinds of reply, from a local server and through litellm."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest

from assets.workers import tasks
from tests.endpoint import schema_of
from tests.models.test_gateway import (  # noqa: F401 (two are fixtures)
    GOOD,
    GOOD_TEXT,
    KEY,
    PROMPT,
    agent,
    ask,
    endpoint,
    failure,
    gateway_to,
    no_keys,
)
from wiki_build.errors import UsageError
from wiki_build.models import gateway as pacing
from wiki_build.models.channel import (
    Answer,
    DeclinedError,
    ModelDownError,
    ModelRefusesError,
    ThinkingError,
    until_reset,
)
from wiki_build.models.discovery import PROVIDERS
from wiki_build.models.gateway import Gateway
from wiki_build.settings import load_settings
from wiki_build.settings.models import ModelSettings

# ruff: noqa: F811
CLAUDE, GEMINI = PROVIDERS["ANTHROPIC_API_KEY"], PROVIDERS["GEMINI_API_KEY"]
ROUTED, QWEN = "openrouter/anthropic/claude-haiku-4.5", "dashscope/qwen-flash"
DAY = 24 * 3600


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(pacing, "SHORTEST_PAUSE", 0.01)


def error(status, message, headers=None, /, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def quota(name):
    violations = {"violations": [{"quotaId": f"GenerateRequests{name}PerProjectPerModel-FreeTier"}]}
    details = [violations, {"retryDelay": "0.01s"}]
    return error(429, "You exceeded your quota.", status="RESOURCE_EXHAUSTED", details=details)


def usage_of(gateway):
    used = []
    assert gateway.ask(PROMPT, used.append) == GOOD
    return used[0]


@pytest.mark.parametrize(
    ("name", "thinking", "sent"),
    [
        (CLAUDE, "off", {"thinking": {"type": "disabled"}}),
        (PROVIDERS["OPENAI_API_KEY"], "off", {"reasoning_effort": "none"}),
        (PROVIDERS["MISTRAL_API_KEY"], "off", {"reasoning_effort": "none"}),
        (PROVIDERS["DEEPSEEK_API_KEY"], "off", {"thinking": {"type": "disabled"}}),
        ("ollama_chat/qwen3", "off", {"think": False}),
        ("lm_studio/qwen3", "off", {"reasoning_effort": "none"}),
        ("azure/mine", "off", {"reasoning_effort": "none"}),
        ("anthropic/claude-haiku-4-5", "off", {"thinking": None}),
        ("openai/gpt-4o", "off", {"reasoning_effort": None}),
        # These two cannot stop thinking.
        ("anthropic/claude-opus-5-5", "off", {"output_config": {"effort": "low"}}),
        ("openai/gpt-5-mini", "off", {"reasoning_effort": "low"}),
        (CLAUDE, "high", {"output_config": {"effort": "high"}}),
        (CLAUDE, "default", {"thinking": None, "output_config": None}),
    ],
)
def test_thinking_is_set_in_each_providers_words(endpoint, name, thinking, sent):
    assert ask(gateway_to(endpoint, name, thinking=thinking)) == GOOD
    (request,) = endpoint.requests
    assert {key: request.get(key) for key in sent} == sent


def test_gemini_thinks_as_little_as_it_can(endpoint):
    assert ask(gateway_to(endpoint, GEMINI)) == GOOD
    assert endpoint.requests[0]["generationConfig"]["thinkingConfig"]["thinkingLevel"] == "minimal"


def test_other_parameters_and_a_longer_reply_are_passed_on(endpoint, tmp_path):
    file = tmp_path / "wiki.toml"
    table = f'[models.judge]\nname = "{QWEN}"\napi_base = "{endpoint.url}"\nreply_limit = 30000\n'
    file.write_text(table + "parameters = {top_p = 0.5, extra_body = {enable_thinking = false}}")
    settings = load_settings(file).models.judge
    assert ask(Gateway("judge", settings)) == GOOD and settings in {settings}
    sent = [endpoint.requests[0][key] for key in ("top_p", "enable_thinking", "max_tokens")]
    assert sent == [0.5, False, 30000]
    file.write_text(table + 'parameters = {api_key = "sesame"}')
    with pytest.raises(UsageError, match="use `key_variable`"):
        load_settings(file)


@pytest.mark.parametrize("name", ["openai/fake", "ollama_chat/fake", CLAUDE, GEMINI])
def test_thinking_is_counted(endpoint, name):
    endpoint.thinking = 1000
    usage = usage_of(gateway_to(endpoint, name))
    assert 400 < usage.thinking_tokens <= usage.reply_tokens < 1030
    endpoint.play("thinks_on")
    message = str(failure(gateway_to(endpoint, name, thinking="low"), ThinkingError))
    assert 'Set `thinking = "off"` under [models.writer]' in message


def test_thinking_that_never_ends_inside_the_text(endpoint):
    endpoint.reply = lambda request: "<think>" + "Hmm. " * 10_000
    assert failure(gateway_to(endpoint), ThinkingError).cut_off


def test_a_reply_that_is_filed_as_reasoning_is_read(endpoint):
    endpoint.play("reply_in_reasoning", "reply_in_reasoning")
    assert usage_of(gateway_to(endpoint, "lm_studio/qwen3.5")).thinking_tokens == 0
    endpoint.reply = lambda request: f"Perhaps {GOOD_TEXT}? No."
    failure(gateway_to(endpoint, "lm_studio/qwen3.5"), ThinkingError)


@pytest.mark.parametrize("name", ["azure/mine", "openai/unheard-of"])
def test_a_reasoning_model_that_litellm_does_not_know(endpoint, name):
    def strict(request):
        if "max_tokens" in request:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if request["reasoning_effort"] == "none":
            return error(400, "'reasoning_effort' does not support 'none' with this model.")
        return None

    endpoint.fault, gateway = strict, gateway_to(endpoint, name)
    assert ask(gateway) == ask(gateway) == GOOD
    *tries, last = endpoint.requests
    assert len(tries) == 3 and last["reasoning_effort"] == "low" and gateway.takes_schema


def test_a_server_that_knows_nothing_of_thinking_keeps_its_schema(endpoint):
    unknown = error(400, "Unrecognized request argument supplied: reasoning_effort")
    endpoint.fault = lambda request: unknown if "reasoning_effort" in request else None
    assert ask(gateway_to(endpoint)) == GOOD and schema_of(endpoint.requests[-1])


def test_deepseek_is_held_to_json(endpoint):
    endpoint.play(error(400, "This response_format type is unavailable now"))
    gateway = gateway_to(endpoint, "deepseek/deepseek-flash")
    assert ask(gateway) == ask(gateway) == GOOD and not gateway.takes_schema
    assert [*map(schema_of, endpoint.requests[1:])] == [{"type": "json_object"}] * 2


@pytest.mark.parametrize("thinking", ["off", "low"])
def test_anthropic_still_gets_the_schema_when_its_old_name_is_retired(endpoint, thinking):
    retired = error(400, "output_format: This field is deprecated. Use 'output_config.format'.")
    endpoint.fault = lambda request: retired if "output_format" in request else None
    assert ask(gateway_to(endpoint, CLAUDE, thinking=thinking)) == GOOD
    config = endpoint.requests[-1]["output_config"]
    assert config["format"]["schema"] == PROMPT.response_format["json_schema"]["schema"]
    assert config.get("effort", "off") == thinking


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        (QWEN, error(429, "Allocated quota exceeded.", code="insufficient_quota")),
        (QWEN, error(429, "Check your plan. See error-code#token-limit", code="insufficient_quota")),
        (ROUTED, error(402, "Wait.", {"Retry-After": "0.01"}, metadata={"reason": "in_flight_budget_exhausted"})),
        (CLAUDE, error(529, "Overloaded", type="overloaded_error")),
        (GEMINI, quota("PerMinute")),
        ("openai/fake", error(503, "Loading model", type="unavailable_error")),
        ("openai/fake", error(429, "Slow down.")),
    ],
)  # fmt: skip
def test_a_throttle_is_waited_out(endpoint, name, reply):
    endpoint.play(*[reply] * 4)
    assert ask(gateway_to(endpoint, name)) == GOOD and len(endpoint.requests) == 5


def test_a_throttle_that_never_ends_is_given_up(endpoint, monkeypatch):
    monkeypatch.setattr(pacing, "PATIENCE", 0.2)
    endpoint.fault = lambda request: error(429, "Slow down.")
    assert "`parallel`" in str(failure(gateway_to(endpoint), ModelRefusesError))


@pytest.mark.parametrize("excess", [error(429, "One at a time."), "hang"])
def test_a_server_that_takes_one_call_at_a_time(endpoint, excess):
    serving, turned_away = threading.Lock(), []

    def one_at_a_time(request):
        if not serving.acquire(blocking=False):
            turned_away.append(request)
            return excess
        time.sleep(0.05)
        serving.release()
        return None

    gateway = gateway_to(endpoint, "ollama_chat/fake", timeout=1.5)
    ask(gateway)
    endpoint.fault = one_at_a_time
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, [gateway] * 4)) == [GOOD] * 4
    assert len(turned_away) <= 4


@pytest.mark.parametrize(
    ("name", "reply", "words", "has_reset"),
    [
        (CLAUDE, error(400, "You have reached your specified API usage limits. You will regain access on 2099-01-01 at 00:00 UTC."), "spend limit", True),
        (CLAUDE, error(429, "Threshold crossed.", details={"error_code": "enforced_spend_limit_reached"}), "spend limit", False),
        (ROUTED, error(403, "Key limit exceeded"), "spend limit", False),
        (ROUTED, error(402, "Insufficient credits"), "no credit", False),
        (ROUTED, error(429, "Daily limit.", metadata={"headers": {"X-RateLimit-Reset": "4070908800000"}}), "rate limit", True),
        (QWEN, error(400, "Access denied.", code="Arrearage"), "no credit", False),
        ("openai/fake", error(403, "Not here.", code="unsupported_country_region_territory"), "this country", False),
        (GEMINI, quota("PerDay"), "quota for the day", True),
    ],
)  # fmt: skip
def test_what_ends_a_run_is_named_and_sent_once(endpoint, name, reply, words, has_reset):
    endpoint.play(reply)
    refusal = failure(gateway_to(endpoint, name), ModelRefusesError)
    assert words in str(refusal) and len(endpoint.requests) == 1
    assert (refusal.retry_after is not None) == has_reset


def openai_refusal():
    message = {"role": "assistant", "content": None, "refusal": "I cannot help with that."}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}, {}


@pytest.mark.parametrize(
    ("name", "reply", "paid"),
    [
        (ROUTED, error(403, "Flagged.", metadata={"reasons": ["x"], "flagged_input": "Insufficient funds"}), 0),
        (QWEN, error(400, "Input data may be inappropriate.", code="data_inspection_failed"), 0),
        ("deepseek/deepseek-flash", error(400, "Content Exists Risk"), 0),
        (CLAUDE, "declined", 1),
        (GEMINI, "declined", 1),
        (GEMINI, (200, {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 9}}, {}), 1),
        ("openai/fake", "declined", 1),
        ("openai/fake", openai_refusal(), 1),
    ],
)  # fmt: skip
def test_a_text_that_is_declined(endpoint, name, reply, paid):
    endpoint.play(reply)
    used = []
    assert "declined the text: " in str(failure(gateway_to(endpoint, name), DeclinedError, used))
    assert (len(endpoint.requests), len(used)) == (1, paid)


def test_a_reported_cost_counts_unless_the_user_has_set_prices(endpoint):
    endpoint.usage = {"cost": 0.125}
    gateway = gateway_to(endpoint, ROUTED)
    assert usage_of(gateway).cost == 0.125
    assert (gateway.window, gateway.cost(10**6, 10**6)) == (200_000, pytest.approx(6))
    assert usage_of(gateway_to(endpoint, ROUTED, input_price=0, output_price=0)).cost == 0


def test_a_call_is_charged_by_its_tier(endpoint):
    gateway = gateway_to(endpoint, QWEN)
    assert gateway.cost(10**6, 10**6) == pytest.approx(0.45)
    endpoint.usage = {"prompt_tokens": 300_000, "completion_tokens": 1000}
    assert usage_of(gateway).cost == pytest.approx(0.077)


@pytest.mark.parametrize("name", ["ollama_chat/gpt-oss:120b-cloud", "ollama/glm-5:cloud"])
def test_ollamas_hosted_models_are_not_free(name):
    assert Gateway("writer", ModelSettings(name=name)).cost(1, 1) is None


def test_the_instructions_are_marked_for_caching_where_that_is_needed(endpoint):
    endpoint.usage = {"input_tokens": 0, "output_tokens": 0, "cache_read_input_tokens": 10_000}
    gateway = gateway_to(endpoint, CLAUDE)
    assert usage_of(gateway).cost == pytest.approx(gateway.cost(10_000, 0) / 10)
    assert endpoint.requests[0]["system"][0]["cache_control"] == {"type": "ephemeral"}
    endpoint.usage = {}
    ask(gateway_to(endpoint, "openai/claude-by-proxy"))
    assert "cache_control" not in str(endpoint.requests[1])


def test_it_all_holds_when_a_worker_sends_the_call(endpoint):
    def send(prompt, limit, window):
        parts = limit, window, prompt.instructions, prompt.data_text, prompt.response_format
        task = json.loads(msgspec.json.encode(tasks.Ask(settings, *parts)))
        outcome = tasks.perform(tasks.version_for(task), task)
        return tasks.value_of(json.loads(json.dumps(outcome)), Answer)

    settings = ModelSettings(ROUTED, api_base=endpoint.url, thinking="low", parameters={"seed": 7})
    gateway = Gateway("judge", settings, lambda *_: send)
    gateway.expect([PROMPT])
    endpoint.thinking, endpoint.usage = 100, {"cost": 0.125}
    endpoint.play("declined", "thinks_on", *[error(429, "Slow down.")] * 4)
    failure(gateway, DeclinedError)
    failure(gateway, ThinkingError)
    usage = usage_of(gateway)
    assert (usage.cost, usage.thinking_tokens) == (0.125, 100)
    assert (endpoint.requests[-1]["seed"], endpoint.requests[-1]["reasoning_effort"]) == (7, "low")


def test_an_agent_gets_no_key_and_no_personal_instructions(monkeypatch):
    def variables(gateway):
        return set(ask(gateway).claims[0].tags)

    for name in [name for name in os.environ if name.startswith("CLAUDE_CODE")]:
        monkeypatch.delenv(name)
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    script = "print(json.dumps([{'text': '', 'tags': list(os.environ)}]))"
    seen = variables(agent(script))
    assert {"CLAUDE_CODE_SAFE_MODE", "MAX_THINKING_TOKENS", "CLAUDE_CODE_OAUTH_TOKEN"} <= seen
    assert not {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} & seen
    billed = agent(script, key_variable="ANTHROPIC_API_KEY")
    assert "ANTHROPIC_API_KEY" in variables(billed) and billed.cost(1, 1) is None
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    assert agent(script).cost(1, 1) is None


@pytest.mark.parametrize(
    ("notice", "kind", "words"),
    [
        ("You're out of usage credits", ModelRefusesError, "usage limit"),
        ("You've hit your team's shared budget", ModelRefusesError, "usage limit"),
        ("Failed to authenticate: OAuth session expired", ModelRefusesError, "not logged in"),
        ("API Error: it appears to violate our Usage Policy.\n\nRephrase.\n\nRequest ID: 1", DeclinedError, "declined"),
        ("Segmentation fault", ModelDownError, "exit status 1"),
    ],
)  # fmt: skip
def test_an_agents_notices(notice, kind, words):
    assert words in str(failure(agent(f"print({notice!r}); sys.exit(1)"), kind))


def test_an_agents_throttle_is_not_its_usage_limit(tmp_path):
    notice = "API Error: Server is temporarily limiting requests (not your usage limit)"
    script = (
        f"from pathlib import Path; mark = Path({str(tmp_path / 'mark')!r}); "
        f"print({GOOD_TEXT!r} if mark.exists() else {notice!r}); mark.touch()"
    )
    assert ask(agent(script)) == GOOD


def test_an_agents_weekly_limit_says_when_it_ends():
    gateway = agent('print("You\'ve hit your weekly limit · resets Mon 12:00am"); sys.exit(1)')
    assert 0 < failure(gateway, ModelRefusesError).retry_after <= 7 * DAY + 3600


@pytest.mark.parametrize(
    ("words", "hours"),
    [
        ("resets 3:45pm (Europe/Oslo)", 0.75),
        ("resets 1pm (Europe/Oslo)", 22),
        ("resets Mon 12:00am (Europe/Oslo)", 6 * 24 + 9),
        ("resets Jul 15, 1pm (Europe/Oslo)", 46),
        ("resets Jul 15 at 1pm (America/New_York)", 52),
        ("You will regain access on 2026-07-14 at 00:00 UTC.", 11),
        ("resets soon", None),
        ("resets Never 13:99", None),
    ],
)
def test_the_time_of_a_reset(monkeypatch, words, hours):
    monday = datetime(2026, 7, 13, 15, tzinfo=ZoneInfo("Europe/Oslo"))
    monkeypatch.setattr(time, "time", monday.timestamp)
    assert until_reset(words) == (hours and hours * 3600)
