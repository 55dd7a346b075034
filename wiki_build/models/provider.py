"""The adapter for litellm, which takes seconds to import."""

import gc
import json
import logging
import os
import re
import threading
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from wiki_build.models.channel import (
    Answer,
    Channel,
    Fault,
    Kind,
    Prices,
    asked_wait,
    public_address,
    until_reset,
)
from wiki_build.models.prompt import Prompt, tokens_in
from wiki_build.settings.models import ModelSettings
from wiki_build.text.language import size

_NAMES_LIMIT = re.compile(r"max_completion_tokens", re.IGNORECASE)
_NAMES_THINKING = re.compile(r"reasoning|think|effort", re.IGNORECASE)
_NAMES_FORMAT = re.compile(r"(response|output)[_ .](format|config)|json|schema|grammar", re.I)
_UNKNOWN_WINDOW = 16384
_OLLAMA = "ollama_chat"
# Clients insist on a key, even for a local server that wants none.
_PLACEHOLDER_KEY = "none"
# Of the providers whose address litellm does not give.
_OWN_DOMAINS = {
    "anthropic": ("anthropic.com",),
    "azure": ("openai.azure.com", "cognitiveservices.azure.com", "ai.azure.com"),
    "azure_ai": ("openai.azure.com", "cognitiveservices.azure.com", "ai.azure.com"),
    "bedrock": ("amazonaws.com",),
    "gemini": ("googleapis.com",),
    _OLLAMA: ("ollama.com",),
    "openai": ("openai.com",),
    "openrouter": ("openrouter.ai",),
    "vertex_ai": ("googleapis.com",),
}
# In tokens, by effort: the budgets that litellm gives to the providers that take one.
_USUAL_THINKING = {"low": 1024, "medium": 2048, "high": 4096}
# Where litellm puts the cost that a provider, or a litellm proxy, has reported.
_REPORTED_COST = "llm_provider-x-litellm-response-cost"
_IMPORT_LOCK = threading.Lock()

# A status says most. These are the codes that overrule it, and words where a provider has no code.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credit|funds)|credit balance is too low|arrearage"
)
# DashScope and OpenRouter word these throttles as a lack of credit.
_ONLY_A_THROTTLE = re.compile(r"#token-limit|allocated quota|throttling\.|in_flight_budget")
_SPEND_LIMIT = re.compile(r"(spend|hard)[_ ]limit|api usage limits|key limit exceeded")
_DAILY_QUOTA = re.compile(r'"quotaid":\s*"\w*perday')
_REGION = re.compile(r"unsupported_country|location is not supported")
_BAD_KEY = re.compile(r"api.key.(not valid|invalid)|(incorrect|invalid|missing) .{0,20}api.key")
_NO_MODEL = re.compile(r"model_not_found|invalid model|model not exist|not a valid model")
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window|limit)|(prompt|input) is too long|request too large"
    r"|input token count.{0,40}exceeds"
)
_FILTERED = re.compile(
    r"content[_ ](policy|filter|management|exists risk)|data_?inspection_?failed"
    r'|"flagged_input"|"invalid_prompt"'
)
_SCHEMA = re.compile(r"response_format|json[_ ]schema|grammar")
# Anthropic's for being overloaded, and a local server's while it loads its model.
_BUSY = (529, 503)
_LITELLM_PREFIX = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)\s*[:-]\s*)+")


@dataclass(frozen=True)
class Dialect:
    """The parts of a request that servers differ on.

    Of each list, the first is sent and the rest are left to try. Then nothing is sent.
    """

    efforts: tuple[str, ...]
    formats: tuple[str, ...]
    limit_name: str = "max_tokens"

    @classmethod
    def of(cls, provider: str, entry: Mapping[str, Any], thinking: str) -> "Dialect":
        """`entry` is the model's in litellm's table."""
        efforts: tuple[str, ...] = () if thinking == "default" else (thinking,)
        if thinking == "off":
            # litellm leaves out "none" where it cannot be had, and the model then thinks fully.
            must_think = (
                entry.get("thinking_always_on")
                or entry.get("supports_none_reasoning_effort") is False
                or "none" not in entry.get("reasoning_effort_levels", ["none"])
            )
            efforts = ("low",) if must_think else ("none", "low")
        # litellm gives Anthropic the schema under a name that is being retired.
        second = "output_config" if provider == "anthropic" else "json_object"
        return cls(efforts, ("json_schema", second))

    @property
    def has_schema(self) -> bool:
        return self.formats[:1] not in ((), ("json_object",))

    def parameters(self, response_format: Mapping[str, Any], limit: int) -> dict[str, Any]:
        effort, shape = (next(iter(left), "") for left in (self.efforts, self.formats))
        sent: dict[str, Any] = {self.limit_name: limit}
        if effort:
            sent["reasoning_effort"] = effort
        if shape == "output_config":
            schema = {"type": "json_schema", "schema": response_format["json_schema"]["schema"]}
            # It takes the place of litellm's own, which would have held the effort.
            sent[shape] = {"format": schema}
            if effort not in ("", "none"):
                sent[shape]["effort"] = effort
        elif shape:
            sent["response_format"] = response_format if self.has_schema else {"type": shape}
        return sent

    def after(self, objection: str) -> "Dialect | None":
        """What to try next, if anything."""
        if _NAMES_LIMIT.search(objection) and self.limit_name == "max_tokens":
            return replace(self, limit_name="max_completion_tokens")
        if _NAMES_THINKING.search(objection) and self.efforts:
            return replace(self, efforts=self.efforts[1:])
        # Servers word their objections in many ways, and an answer without the part is proof.
        if self.formats:
            left = self.formats[1:] if _NAMES_FORMAT.search(objection) else ()
            return replace(self, formats=left)
        return replace(self, efforts=()) if self.efforts else None


def _litellm() -> Any:
    with _IMPORT_LOCK:
        return _import_quietly()


@cache
def _import_quietly() -> Any:
    # Or it would fetch its tables from the web, and load any .env nearby.
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).disabled = True
    # Pydantic finds fault with litellm's types, on stderr.
    warnings.filterwarnings("ignore", module="pydantic|litellm")
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    # Much of it loads only in the first call, for which all threads would then wait in turn.
    litellm.completion(model="openai/none", messages=[{"role": "user"}], mock_response="none")
    # Its objects live as long as the process, and walking them stalls every thread for a second.
    gc.freeze()
    return litellm


def _host(address: str) -> str:
    """Empty unless a key would travel there encrypted."""
    found = re.match(r"https://([\w.-]+)(?::\d+)?(?:/|$)", address.lower())
    return found[1] if found else ""


class _Route(NamedTuple):
    # Empty if litellm knows none by that name.
    provider: str = ""
    model: str = ""
    usual_base: str = ""


class Provider(Channel):
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._is_ollama = settings.name.startswith(("ollama/", f"{_OLLAMA}/"))
        self._is_plain_server = settings.name.startswith(("openai/", "azure/", "lm_studio/"))
        self.reports_cost = settings.name.startswith("openrouter/")

    def window(self) -> int:
        return int(self._entry.get("max_input_tokens") or _UNKNOWN_WINDOW)

    def output_limit(self) -> int | None:
        return self._entry.get("max_output_tokens")

    def prices(self) -> Prices:
        if self._is_ollama:
            name, host = self._settings.name, _host(self._settings.api_base)
            is_hosted = name.endswith((":cloud", "-cloud")) or host.endswith("ollama.com")
            return (None, None) if is_hosted else (0.0, 0.0)
        # Prompts are small enough for the first tier. An answer is charged by its own.
        rates = next(iter(self._entry.get("tiered_pricing", ())), {}) | self._entry
        reading, writing = (rates.get(f"{side}_cost_per_token") for side in ("input", "output"))
        return reading and reading * 1e6, writing and writing * 1e6

    def table_age(self) -> str:
        if self.reports_cost or not any(self.prices()):
            return ""
        # The table has no date of its own.
        installed = date.fromtimestamp(Path(_litellm().__file__).stat().st_mtime)
        return (
            f"Prices are from litellm {metadata.version('litellm')}, and no newer than "
            f"{installed}. If they have changed, upgrade litellm or set `input_price` and "
            "`output_price`."
        )

    def usual_thinking(self) -> int:
        if not self._entry.get("supports_reasoning") and self._settings.thinking == "default":
            return 0
        unasked = "none" if self._settings.thinking == "off" else "medium"
        return _USUAL_THINKING.get(next(iter(self._dialect.efforts), unasked), 0)

    def check(self) -> None:
        self._connection()

    def send(self, prompt: Prompt[Any], max_tokens: int, window: int) -> Answer:
        system: dict[str, Any] = {"role": "system", "content": prompt.instructions}
        # Others cache the start of a prompt unasked, and some reject the mark.
        if "claude" in self._settings.name and not self._is_plain_server:
            system["cache_control"] = {"type": "ephemeral"}
        request = self._connection()
        request["messages"] = [system, {"role": "user", "content": prompt.data_text}]
        if self._is_ollama:
            # Its own default is small, and it drops what does not fit without a word.
            request["num_ctx"] = window
        elif self._is_plain_server and not self._entry:
            # litellm would leave it out for a model that it does not know.
            request["allowed_openai_params"] = ["reasoning_effort"]
        dialect = self._dialect
        while True:
            own = dialect.parameters(prompt.response_format, max_tokens)
            try:
                response = self._complete(request | own | self._settings.parameters)
            except Fault as fault:
                following = dialect.after(fault.cause) if fault.kind is Kind.REJECTED else None
                if following is None:
                    raise
                dialect = following
            else:
                self._dialect = dialect
                return _answer(response, had_schema=dialect.has_schema)

    @cached_property
    def _dialect(self) -> Dialect:
        return Dialect.of(self._route.provider, self._entry, self._settings.thinking)

    @cached_property
    def _route(self) -> _Route:
        if self._is_ollama:
            # litellm's plain "ollama" flattens the messages, bypassing the model's chat template.
            return _Route(_OLLAMA, self._settings.name.partition("/")[2])
        litellm = _litellm()
        try:
            model, provider, _, usual_base = litellm.get_llm_provider(self._settings.name)
        except litellm.BadRequestError:
            return _Route()
        return _Route(provider, model, usual_base or "")

    @cached_property
    def _entry(self) -> dict[str, Any]:
        """Read from the table itself, since `get_model_info` may ask a server."""
        if not self._route.provider:
            return {}
        table, model = _litellm().model_cost, self._route.model
        provider = self._route.provider.removesuffix("_chat")
        if self.reports_cost and f"{provider}/{model}" not in table:
            # OpenRouter's "maker/model" costs about what its maker asks.
            own = model.partition("/")[2]
            names = (model, own, own.replace(".", "-"))
            return dict(next((table[name] for name in names if name in table), {}))
        bare = table.get(model, {})
        is_ours = bare.get("litellm_provider", "").startswith(provider)
        return dict(table.get(f"{provider}/{model}") or (bare if is_ours else {}))

    def _connection(self) -> dict[str, Any]:
        base = self._settings.api_base
        if not self._route.provider:
            fix = (
                "Begin `name` under [models] in wiki.toml with one, such as anthropic/ or "
                "ollama_chat/; openai/ suits any server that is compatible with OpenAI."
            )
            raise Fault(Kind.REFUSED, "names no known provider", "", fix)
        if base and not base.lower().startswith(("http://", "https://")):
            fix = "Begin `api_base` under [models] in wiki.toml with http:// or https://."
            raise Fault(Kind.REFUSED, "has no valid address", public_address(base), fix)
        name = f"{self._route.provider}/{self._route.model}"
        if self._is_ollama:
            base = base.rstrip("/").removesuffix("/v1")
            # For a model that is not in the table, litellm asks a server on the default port.
            _litellm().model_cost.setdefault(name, {"litellm_provider": _OLLAMA, "mode": "chat"})
        return {"model": name, "api_base": base or None, "api_key": self._key(name)}

    def _key(self, name: str) -> str | None:
        """None leaves it to litellm to read the provider's usual variable."""
        if variable := self._settings.key_variable:
            if key := os.environ.get(variable, "").strip():
                return key
            # The mistake of putting the key itself there must not spread it.
            is_name = variable.isidentifier() and variable.isupper()
            missing = [variable if is_name else "the variable that `key_variable` names"]
        elif self._settings.api_base and not self._is_providers_own(self._settings.api_base):
            return _PLACEHOLDER_KEY
        elif self._is_ollama:
            return None
        else:
            wanted = _litellm().validate_environment(name)["missing_keys"]
            # Cloud providers have other ways to log in, which only a call can try.
            missing = [v for v in wanted if v.endswith("_API_KEY") and not os.environ.get(v)]
            if not missing:
                return None
        fix = f"Set {' or '.join(missing)} in the environment."
        raise Fault(Kind.REFUSED, "has no key", "", fix)

    def _is_providers_own(self, base: str) -> bool:
        domains = (*_OWN_DOMAINS.get(self._route.provider, ()), _host(self._route.usual_base))
        return any(f".{_host(base)}".endswith(f".{domain}") for domain in domains if domain)

    def _complete(self, request: dict[str, Any]) -> Any:
        fixed = {"timeout": self._settings.timeout, "max_retries": 0, "stream": False}
        try:
            response = _litellm().completion(**{"drop_params": True} | request | fixed)
        except Exception as error:  # Not all that litellm lets through are of its own classes.
            raise _diagnose(error, self._settings) from None
        if not response.choices:
            raise Fault(Kind.TRANSIENT, "sent no reply", "")
        return response


def _answer(response: Any, *, had_schema: bool) -> Answer:
    choice, usage = response.choices[0], getattr(response, "usage", None)
    message, cut_off = choice.message, choice.finish_reason == "length"
    text, thought = message.content or "", getattr(message, "reasoning_content", None) or ""
    # Under a schema, LM Studio files the reply as reasoning. A draft amid thoughts is no reply.
    if not (text.strip() or cut_off) and _is_json_object(thought):
        text, thought = thought, ""
    # litellm takes thinking out of the text only if it was closed.
    elif text.lstrip().startswith("<think>") and "</think>" not in text:
        text, thought = "", text
    written = getattr(usage, "completion_tokens", 0) or 0
    counted = getattr(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", 0)
    thinking = counted or tokens_in(size(thought))
    fields = getattr(message, "provider_specific_fields", None) or {}
    refusal = getattr(message, "refusal", None) or fields.get("refusal")
    is_filtered = choice.finish_reason == "content_filter"
    notes = response._hidden_params
    # litellm gives 0 for some models whose price it does not know.
    by_table = notes.get("response_cost") or None
    cost = notes.get("additional_headers", {}).get(_REPORTED_COST, by_table)
    return Answer(
        text,
        cut_off,
        refusal=str(refusal or ("its content filter stopped the reply" if is_filtered else "")),
        prompt_tokens=getattr(usage, "prompt_tokens", 0) or 0,
        reply_tokens=written,
        thinking_tokens=min(thinking, written or thinking),
        cost=None if cost is None else float(cost),
        had_schema=had_schema,
    )


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text, strict=False), dict)
    except (ValueError, RecursionError):
        return False


# What an error means. litellm files the same fault under different classes for different providers,
# so this goes by the HTTP response or the network error at the root of it.


def _diagnose(error: BaseException, settings: ModelSettings) -> Fault:
    chain = _chain(error)
    # By name, as each client library has classes of its own.
    named: dict[str, Any] = {type(link).__name__: link for link in chain}
    at = f" at {public_address(settings.api_base)}" if settings.api_base else ""
    # litellm makes up a response for its own errors; the true one is on the innermost.
    if "HTTPStatusError" in named:
        response = named["HTTPStatusError"].response
        fault = _of_status(response.status_code, response.text, response.headers, at)
        # litellm knows how many more servers word this.
        is_too_long = fault.kind is Kind.REJECTED and "ContextWindowExceededError" in named
        return Fault.too_long(fault.cause) if is_too_long else fault
    timed_out = any("Timeout" in name for name in named)
    if timed_out and "ConnectTimeout" not in named:
        fix = "Raise `timeout` or lower `parallel` under [models] in wiki.toml."
        return Fault(Kind.TIMEOUT, f"gave no answer{at} in {settings.timeout:g} s", "", fix)
    if network := [link for link in chain if isinstance(link, OSError)]:
        cause = network[-1].strerror or str(network[-1])
        fix = (
            "Start the server, or correct `api_base` under [models] in wiki.toml."
            if at or settings.name.startswith("ollama")
            else "Check the connection."
        )
        kind = Kind.TIMEOUT if timed_out else Kind.TRANSIENT
        return Fault(kind, f"cannot be reached{at}", cause, fix)
    text = _LITELLM_PREFIX.sub("", str(error)).partition("\n")[0]
    return _of_status(getattr(error, "status_code", 500), text, {}, at)


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _of_status(status: int, body: str, headers: Mapping[str, str], at: str) -> Fault:
    text, cause = body.lower(), _message_in(body) or f"status {status}"
    # First, since such a body may quote the text, whatever that says.
    if _FILTERED.search(text):
        return Fault.declined(cause)
    if fault := _of_limit(status, text, cause, asked_wait(headers.get("retry-after", ""), body)):
        return fault
    if _REGION.search(text):
        fix = "Choose another provider under [models] in wiki.toml."
        return Fault(Kind.REFUSED, "does not serve this country", cause, fix)
    if status in (401, 403) or _BAD_KEY.search(text):
        fix = "Put a valid one in the provider's variable, or in the one `key_variable` names."
        if at:
            fix = (
                "Put a valid one in a variable, and name that under [models] in wiki.toml, as in "
                'key_variable = "MY_KEY". The provider\'s usual key goes only to its own hosts.'
            )
        return Fault(Kind.REFUSED, f"does not accept the key{at}", cause, fix)
    if status == 404 or _NO_MODEL.search(text):
        fix = "Correct `name` or `api_base` under [models] in wiki.toml."
        return Fault(Kind.REFUSED, f"was not found{at}", cause, fix)
    if status == 413 or _TOO_LONG.search(text):
        return Fault.too_long(cause)
    if (status >= 500 or status in (408, 409)) and not _SCHEMA.search(text):
        return Fault(Kind.TRANSIENT, f"failed{at}", cause)
    return Fault(Kind.REJECTED, f"rejected the request{at}", cause, "Check [models] in wiki.toml.")


def _of_limit(status: int, text: str, cause: str, wait: float | None) -> Fault | None:
    """If it is a limit on money or on calls, and not a fault of the request."""
    is_throttle = _ONLY_A_THROTTLE.search(text)
    if _SPEND_LIMIT.search(text):
        fix = "Raise it with the provider, or wait for its reset."
        return Fault(Kind.REFUSED, "has reached its spend limit", cause, fix, wait)
    if _DAILY_QUOTA.search(text):
        # The delay that Gemini gives with it is that of the minute.
        wait = until_reset("resets 00:00 America/Los_Angeles")
        fix = "It is renewed at midnight, Pacific time."
        return Fault(Kind.REFUSED, "has used up its quota for the day", cause, fix, wait)
    if (status == 402 or _NO_CREDIT.search(text)) and not is_throttle:
        return Fault(Kind.REFUSED, "has no credit left", cause, "Add credit with the provider.")
    if is_throttle or (status == 429 and not _TOO_LONG.search(text)):
        fix = "Try again later, or lower `parallel` under [models] in wiki.toml."
        return Fault(Kind.THROTTLED, "has reached a rate limit", cause, fix, wait)
    if status in _BUSY or (status >= 500 and wait is not None):
        return Fault(Kind.THROTTLED, "is busy", cause, retry_after=wait)
    return None


def _message_in(body: str) -> str:
    try:
        found: Any = json.loads(body)
    except ValueError:
        return body
    for key in ("error", "message", "detail"):
        if isinstance(found, dict):
            found = found.get(key, found)
    return found if isinstance(found, str) else body
