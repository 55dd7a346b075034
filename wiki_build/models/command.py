"""A headless agent command as a model: the prompt goes to stdin, the reply comes from stdout."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from wiki_build.models.channel import Answer, Channel, Fault, Kind, Prices, until_reset
from wiki_build.models.prompt import Prompt
from wiki_build.settings.models import ModelSettings

_WINDOW = 100_000
# An agent that finds one of these bills it, and not its subscription.
_KEY = re.compile(r".*_API_KEY|ANTHROPIC_AUTH_TOKEN")
# These send Claude's calls to a paid service. They stay, since they say where the text may go.
_PAID_ROUTE = re.compile(r"ANTHROPIC_BASE_URL|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)")
_DECLINED = re.compile(r"usage policy|safeguards flagged|content filter|can't help with this", re.I)
_THROTTLED = re.compile(
    r"temporarily limiting|too many requests|overloaded|(error:? |\()(429|529)\b", re.IGNORECASE
)
_LIMIT = re.compile(
    r"(usage|rate)[ _-]?limit|limit (reached|exceeded)|(hit|reached) your .{0,30}(limit|budget)"
    r"|quota|out of (\w+ )?(usage|credits)|credit balance",
    re.IGNORECASE,
)
_LOGGED_OUT = re.compile(
    r"not logged in|/login|please (log|sign) ?in|invalid api key|authenticat", re.IGNORECASE
)
_TOO_LONG = re.compile(r"(prompt|input) is too long|context (window|length|limit)", re.IGNORECASE)
_HOLDS_JSON = re.compile(r'\{\s*"|^\s*\[\s*["\d\]]', re.MULTILINE)
_OPENS_WITH_ERROR = re.compile(r"\s*(API )?Error\b", re.IGNORECASE)
_LONGEST_NOTICE, _LAST_LINES = 600, 5


class Command(Channel):
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings

    def window(self) -> int:
        return _WINDOW

    def prices(self) -> Prices:
        return (None, None) if self._is_billed() else (0.0, 0.0)

    def check(self) -> None:
        self._program()

    def send(self, prompt: Prompt[Any], max_tokens: int, window: int) -> Answer:
        done = self._run(f"{prompt.instructions}\n\n{prompt.data_text}\n")
        out, err = (raw.decode(errors="replace").strip() for raw in (done.stdout, done.stderr))
        if done.returncode:
            # The reason comes last, after any banner or echo of the prompt.
            lines = (*out.splitlines()[-_LAST_LINES:], *err.splitlines()[-_LAST_LINES:])
            notice = "\n".join(line for line in lines if line != prompt.data_text)
            fix = "Try the `command` under [models] in wiki.toml; any path in it must be absolute."
            what = f"failed with exit status {done.returncode}"
            raise _known_fault(notice) or Fault(Kind.TRANSIENT, what, notice, fix)
        if _may_be_notice(out) and (fault := _known_fault(out or err)):
            raise fault
        return Answer(out)

    def _is_billed(self) -> bool:
        routes = (value for name, value in os.environ.items() if _PAID_ROUTE.fullmatch(name))
        return bool(self._settings.key_variable) or any(v not in ("", "0") for v in routes)

    def _environment(self) -> dict[str, str]:
        """Variables and not arguments, so that they reach every `command`, and change no recipe."""
        keeps_keys, thinking = self._is_billed(), self._settings.thinking
        variables = {k: v for k, v in os.environ.items() if keeps_keys or not _KEY.fullmatch(k)}
        # Without the user's CLAUDE.md, hooks and plugins, but with the login.
        variables["CLAUDE_CODE_SAFE_MODE"] = "1"
        if thinking == "off":
            variables["MAX_THINKING_TOKENS"] = "0"
        if thinking != "default":
            variables["CLAUDE_CODE_EFFORT_LEVEL"] = "low" if thinking == "off" else thinking
        return variables

    def _program(self) -> Path:
        name = self._settings.command[0]
        if found := shutil.which(str(Path(name).expanduser())):
            return Path(found).absolute()
        fix = "Install it, or give `command` under [models] in wiki.toml its absolute path."
        raise Fault(Kind.REFUSED, "cannot be started", f"no program {name} was found", fix)

    def _run(self, text: str) -> subprocess.CompletedProcess[bytes]:
        timeout = self._settings.timeout
        # In an empty folder, an agent finds no files to read and no project's instructions.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            try:
                return subprocess.run(
                    [self._program(), *self._settings.command[1:]],
                    input=text.encode(errors="replace"),
                    capture_output=True,
                    cwd=folder,
                    env=self._environment(),
                    timeout=timeout,
                )
            except subprocess.TimeoutExpired:
                fix = "Raise `timeout` under [models] in wiki.toml."
                raise Fault(Kind.TIMEOUT, f"gave no answer in {timeout:g} s", "", fix) from None
            except OSError as error:
                fix = "Correct `command` under [models] in wiki.toml."
                raise Fault(Kind.REFUSED, "cannot be started", str(error), fix) from None


def _may_be_notice(out: str) -> bool:
    """A proper reply may well be about usage limits."""
    is_reply = _HOLDS_JSON.search(out) and not _OPENS_WITH_ERROR.match(out)
    return len(out) <= _LONGEST_NOTICE and not is_reply


def _known_fault(notice: str) -> Fault | None:
    if _TOO_LONG.search(notice):
        return Fault.too_long(notice)
    if _DECLINED.search(notice):
        return Fault.declined(notice)
    wait = until_reset(notice)
    if _THROTTLED.search(notice) and wait is None:
        return Fault(Kind.THROTTLED, "has reached a rate limit", notice)
    if _LIMIT.search(notice):
        fix = "Try again when the limit is reset."
        return Fault(Kind.REFUSED, "has reached its usage limit", notice, fix, wait)
    if _LOGGED_OUT.search(notice):
        return Fault(Kind.REFUSED, "is not logged in", notice, "Run it by hand and log in.")
    return None
