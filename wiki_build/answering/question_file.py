"""Reading a file of questions: JSON Lines, with a `question` on each line."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from wiki_build.errors import UsageError
from wiki_build.sources.decode import NotTextError, decode

STANDARD_INPUT = "-"
_FORM = 'Write one object a line, such as {"question": "Why?"}.'


@dataclass(frozen=True)
class QuestionLine:
    file: str
    number: int
    question: str
    # The whole object, for the keys that only some commands read.
    fields: dict[str, Any]

    @property
    def id(self) -> Any:
        """Of any JSON type; None if the line has none."""
        return self.fields.get("id")

    def error(self, cause_and_fix: str) -> UsageError:
        return _error(self.file, self.number, cause_and_fix)


def read_questions(file: Path | str, project: Path = Path()) -> list[QuestionLine]:
    """All lines are checked before any is used, so that a slip at the end wastes no run.

    A path starts at the current folder or, if there is no such file, at the project.
    """
    is_piped = str(file) == STANDARD_INPUT
    name = "Standard input" if is_piped else str(file)
    try:
        path = Path(file) if Path(file).exists() else project / file
        text, _ = decode(sys.stdin.buffer.read() if is_piped else path.read_bytes())
    except OSError as error:
        raise UsageError(
            f"{name} cannot be read: {error.strerror}. Give the path of a JSON Lines file, "
            "from the current folder or the project."
        ) from error
    except NotTextError as error:
        raise UsageError(f"{name} {error}") from error
    # Not `splitlines`: JSON allows U+2028 inside a string. Joined files have a mark in mid-text.
    lines = (line.lstrip("\ufeff").strip() for line in text.split("\n"))
    return [_parse(name, number, line) for number, line in enumerate(lines, start=1) if line]


def _parse(file: str, number: int, line: str) -> QuestionLine:
    try:
        fields = msgspec.json.decode(line)
    except (msgspec.DecodeError, RecursionError) as error:
        cause = str(error).removeprefix("JSON is malformed: ").lower()
        raise _error(file, number, f"it is not valid JSON: {cause}. {_FORM}") from error
    if not isinstance(fields, dict):
        raise _error(file, number, f"it is not a JSON object. {_FORM}")
    question = fields.get("question")
    if not isinstance(question, str) or not question.strip():
        cause = "is missing" if question is None else "holds no text"
        raise _error(file, number, f"`question` {cause}. {_FORM}")
    return QuestionLine(file, number, question, fields)


def _error(file: str, number: int, cause_and_fix: str) -> UsageError:
    return UsageError(f"{file}, line {number}: {cause_and_fix}")
