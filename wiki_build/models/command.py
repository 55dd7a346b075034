"""A headless agent command as a model: the prompt goes to stdin, the reply comes from stdout."""

import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from wiki_build.models.channel import Answer, Fault, Kind
from wiki_build.models.prompt import Prompt
from wiki_build.settings import ModelSettings

WINDOW = 100_000
_LIMIT = re.compile(
    r"(usage|rate)[ _-]?limit|limit (reached|exceeded)|(hit|reached) your .{0,30}limit"
    r"|quota|out of (extra usage|credits)|credit balance|too many requests",
    re.IGNORECASE,
)
_LOGGED_OUT = re.compile(
    r"not logged in|/login|please (log|sign) ?in|invalid api key|authentication", re.IGNORECASE
)
_TOO_LONG = re.compile(r"(prompt|input) is too long|context (window|length|limit)", re.IGNORECASE)
# As in "usage limit reached|1750000000".
_RESET_TIME = re.compile(r"\|(\d{10})\b")
_HOLDS_JSON = re.compile(r'\{\s*"|^\s*\[\s*["\d\]]', re.MULTILINE)
_OPENS_WITH_ERROR = re.compile(r"\s*(API )?Error\b", re.IGNORECASE)
_LONGEST_NOTICE = 600


class Command:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings

    def window(self) -> int:
        return WINDOW

    def output_limit(self) -> None:
        return None

    def prices(self) -> tuple[float, float]:
        return 0.0, 0.0

    def check(self) -> None:
        self._program()

    def send(self, prompt: Prompt[Any], max_tokens: int, window: int) -> Answer:
        done = self._run(f"{prompt.instructions}\n\n{prompt.data_text}\n")
        out, err = (raw.decode(errors="replace").strip() for raw in (done.stdout, done.stderr))
        if done.returncode:
            # The reason comes last, after any banner or echo of the prompt.
            notice = "\n".join(line for text in (out, err) for line in text.splitlines()[-3:])
            notice = "\n".join(line for line in notice.splitlines() if line != prompt.data_text)
            fix = "Try the `command` under [models] in wiki.toml; any path in it must be absolute."
            what = f"failed with exit status {done.returncode}"
            raise _known_fault(notice) or Fault(Kind.TRANSIENT, what, notice, fix)
        if _may_be_notice(out) and (fault := _known_fault(out or err)):
            raise fault
        return Answer(out)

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
        fix = "Lower `window` under [models] in wiki.toml."
        return Fault(Kind.TOO_LONG, "cannot take so long a prompt", notice, fix)
    if _LIMIT.search(notice):
        reset = _RESET_TIME.search(notice)
        left = max(int(reset[1]) - time.time(), 0) if reset else None
        fix = "Try again when the limit is reset."
        return Fault(Kind.REFUSED, "has reached its usage limit", notice, fix, left)
    if _LOGGED_OUT.search(notice):
        return Fault(Kind.REFUSED, "is not logged in", notice, "Run it by hand and log in.")
    return None
