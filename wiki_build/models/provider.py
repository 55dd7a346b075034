"""The adapter for litellm, which takes seconds to import."""

import gc
import logging
import os
import re
import threading
import warnings
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from wiki_build.models.channel import Answer, Fault, Kind
from wiki_build.models.diagnosis import diagnose
from wiki_build.models.prompt import Prompt
from wiki_build.models.redaction import public_address
from wiki_build.settings import ModelSettings

UNKNOWN_WINDOW = 16384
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
_IMPORT_LOCK = threading.Lock()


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


@dataclass(frozen=True)
class _Route:
    provider: str
    model: str
    usual_base: str = ""


class Provider:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._is_ollama = settings.name.startswith(("ollama/", f"{_OLLAMA}/"))
        self._takes_schema = True

    def window(self) -> int:
        return int(self._entry.get("max_input_tokens") or UNKNOWN_WINDOW)

    def output_limit(self) -> int | None:
        return self._entry.get("max_output_tokens")

    def prices(self) -> tuple[float | None, float | None]:
        if self._is_ollama:
            return 0.0, 0.0
        reading, writing = (self._entry.get(f"{s}_cost_per_token") for s in ("input", "output"))
        return reading and reading * 1e6, writing and writing * 1e6

    def check(self) -> None:
        self._connection()

    def send(self, prompt: Prompt[Any], max_tokens: int, window: int) -> Answer:
        request = self._connection() | {
            "messages": [
                {"role": "system", "content": prompt.instructions},
                {"role": "user", "content": prompt.data_text},
            ],
            "max_tokens": max_tokens,
        }
        if self._is_ollama:
            # Its own default is small, and it drops what does not fit without a word.
            request["num_ctx"] = window
        if self._takes_schema:
            try:
                return self._complete(request | {"response_format": prompt.response_format})
            except Fault as fault:
                if fault.kind is not Kind.REJECTED:
                    raise
        # Servers word their objection to a schema in many ways; an answer without one is proof.
        answer = self._complete(request)
        self._takes_schema = False
        return answer

    @cached_property
    def _route(self) -> _Route | None:
        if self._is_ollama:
            # litellm's plain "ollama" flattens the messages, bypassing the model's chat template.
            return _Route(_OLLAMA, self._settings.name.partition("/")[2])
        litellm = _litellm()
        try:
            model, provider, _, usual_base = litellm.get_llm_provider(self._settings.name)
        except litellm.BadRequestError:
            return None
        return _Route(provider, model, usual_base or "")

    @cached_property
    def _entry(self) -> dict[str, Any]:
        """Read from the table itself, since `get_model_info` may ask a server."""
        if self._route is None:
            return {}
        table, model = _litellm().model_cost, self._route.model
        provider = self._route.provider.removesuffix("_chat")
        bare = table.get(model, {})
        is_ours = bare.get("litellm_provider", "").startswith(provider)
        return dict(table.get(f"{provider}/{model}") or (bare if is_ours else {}))

    def _connection(self) -> dict[str, Any]:
        base = self._settings.api_base
        if self._route is None:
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
        else:
            wanted = (
                [] if self._is_ollama else _litellm().validate_environment(name)["missing_keys"]
            )
            # Cloud providers have other ways to log in, which only a call can try.
            missing = [v for v in wanted if v.endswith("_API_KEY") and not os.environ.get(v)]
            if not missing:
                return None
        fix = f"Set {' or '.join(missing)} in the environment."
        raise Fault(Kind.REFUSED, "has no key", "", fix)

    def _is_providers_own(self, base: str) -> bool:
        assert self._route
        domains = (*_OWN_DOMAINS.get(self._route.provider, ()), _host(self._route.usual_base))
        return any(f".{_host(base)}".endswith(f".{domain}") for domain in domains if domain)

    def _complete(self, request: dict[str, Any]) -> Answer:
        litellm = _litellm()
        try:
            response = litellm.completion(
                **request, timeout=self._settings.timeout, max_retries=0, drop_params=True
            )
            choice, usage = response.choices[0], getattr(response, "usage", None)
        except Exception as error:  # Not all that litellm lets through are of its own classes.
            raise diagnose(error, self._settings) from None
        return Answer(
            choice.message.content or "",
            cut_off=choice.finish_reason == "length",
            reasoned=bool(getattr(choice.message, "reasoning_content", None)),
            prompt_tokens=getattr(usage, "prompt_tokens", 0) or 0,
            reply_tokens=getattr(usage, "completion_tokens", 0) or 0,
        )
