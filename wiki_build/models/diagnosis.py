"""What a provider's error means.

litellm files the same fault under different classes for different providers, so this goes by the
HTTP response or the network error at the root of it.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from wiki_build.models.channel import Fault, Kind, asked_wait, public_address, until_reset
from wiki_build.settings.models import ModelSettings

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


def diagnose(error: BaseException, settings: ModelSettings) -> Fault:
    chain = _chain(error)
    # By name, as each client library has classes of its own.
    named: dict[str, Any] = {type(link).__name__: link for link in chain}
    at = f" at {public_address(settings.api_base)}" if settings.api_base else ""
    # litellm makes up a response for its own errors; the true one is on the innermost.
    if "HTTPStatusError" in named:
        response = named["HTTPStatusError"].response
        return _of_status(response.status_code, response.text, response.headers, at)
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
        return Fault(Kind.FILTERED, "declined the text", cause, "")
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
        fix = "Lower `window` under [models] in wiki.toml."
        return Fault(Kind.TOO_LONG, "cannot take so long a prompt", cause, fix)
    if (status >= 500 or status in (408, 409)) and not _SCHEMA.search(text):
        return Fault(Kind.TRANSIENT, f"failed{at}", cause, "Try again later.")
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
        return Fault(Kind.THROTTLED, "is busy", cause, "Try again later.", wait)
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
