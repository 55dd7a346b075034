"""Questions with their right answers, and the sources that hold those."""

import difflib
import posixpath
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.scan import folder_of
from wiki_build.text.language import fold
from wiki_build.tools.evaluation.grading import Lines

STANDARD_INPUT = "-"
_FORM = 'Write one object a line, such as {"question": "Why?"}.'
_MOST_NAMED = 5
# A year or a numeric id may lack its quotes.
_TEXTS = (str, int, float)
_GOLD_FORM = 'Write "gold": ["a.md"], or "gold": [{"source": "a.md", "lines": [3, 5]}].'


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
        return UsageError(f"{self.file}, line {self.number}: {cause_and_fix}")


def read_questions(file: Path | str, project: Path = Path()) -> list[QuestionLine]:
    """From JSON Lines. All are checked before any is used, so a slip at the end wastes no run.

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


def _parse(file: str, number: int, text: str) -> QuestionLine:
    try:
        fields = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        fault = "it is not valid JSON: " + str(error).removeprefix("JSON is malformed: ").lower()
    else:
        if not isinstance(fields, dict):
            fault = "it is not a JSON object"
        elif isinstance(question := fields.get("question"), str) and question.strip():
            return QuestionLine(file, number, question, fields)
        else:
            fault = "`question` is missing" if question is None else "`question` holds no text"
    raise UsageError(f"{file}, line {number}: {fault}. {_FORM}")


@dataclass(frozen=True)
class Case:
    # As given, or else the line's number.
    id: Any
    question: str
    answers: tuple[str, ...]
    # Paths from the project.
    gold: tuple[str, ...]
    # Those that answer: none if the sources do not, and None if that is not given.
    lines: tuple[Lines, ...] | None
    # The questions before it in its conversation.
    earlier: tuple[str, ...]


def cases_of(lines: Sequence[QuestionLine], snapshot: Snapshot) -> list[Case]:
    sources = _SourceNames(snapshot)
    return [_case(line, sources) for line in lines]


def _case(line: QuestionLine, sources: "_SourceNames") -> Case:
    gold, spans = [], []
    for entry in _values(line, "gold"):
        fields = entry if isinstance(entry, dict) else {"source": entry}
        if type(name := fields.get("source")) not in _TEXTS:
            raise line.error(f"`gold` holds something other than a source. {_GOLD_FORM}")
        if name := str(name).strip():
            gold.append(sources.find(name, line))
            spans += [Lines(gold[-1], *_span(fields["lines"], line))] if "lines" in fields else []
    return Case(
        line.number if line.id is None else line.id,
        line.question,
        (*_texts(line, "answers"), *_texts(line, "answer")),
        tuple(dict.fromkeys(gold)),
        tuple(spans) if spans or line.fields.get("gold") == [] else None,
        tuple(_texts(line, "earlier")),
    )


def _span(given: Any, line: QuestionLine) -> tuple[int, int]:
    ends = given if isinstance(given, list) else [given]
    if len(ends) in (1, 2) and all(type(end) is int for end in ends) and 0 < ends[0] <= ends[-1]:
        return ends[0], ends[-1]
    raise line.error(f"`lines` is not a first and a last line, counted from 1. {_GOLD_FORM}")


def _values(line: QuestionLine, key: str) -> list[Any]:
    """One may stand for a list of one."""
    given = line.fields.get(key)
    return [] if given is None else given if isinstance(given, list) else [given]


def _texts(line: QuestionLine, key: str) -> list[str]:
    values = _values(line, key)
    if any(type(value) not in _TEXTS for value in values):
        raise line.error(f'`{key}` holds something other than text. Write it as ["one", "other"].')
    return [text for value in values if (text := str(value).strip())]


class _SourceNames:
    def __init__(self, snapshot: Snapshot) -> None:
        self._project = snapshot.project
        self._paths = snapshot.source_ids.keys()
        # From the most exact form of a name to the least; the first form that fits decides.
        self._forms: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(6)]
        for path in sorted(self._paths):
            folder = folder_of(path, snapshot.generation.source_folders)
            names = (path, path.removeprefix(f"{folder}/"), posixpath.basename(path))
            bare = (posixpath.splitext(name)[0] for name in names)
            for form, name in zip(self._forms, (*names, *bare), strict=True):
                form[fold(name)].append(path)

    def find(self, name: str, line: QuestionLine) -> str:
        path = posixpath.normpath(name.replace("\\", "/"))
        path = self._project.relative(path) if posixpath.isabs(path) else path
        if path in self._paths:
            return path
        found = next((form[fold(path)] for form in self._forms if fold(path) in form), [])
        if len(found) > 1:
            choices = ", ".join(found[:_MOST_NAMED])
            raise line.error(f"several sources are called {name}. Give a path, such as: {choices}.")
        if not found:
            known = {key: paths[0] for form in self._forms for key, paths in form.items()}
            near = difflib.get_close_matches(fold(path), known, n=1, cutoff=0.75)
            example = known[near[0]] if near else min(self._paths, default="raw/a.md")
            raise line.error(
                f"no source of this wiki is called {name}. Give a source's path, such as "
                f"{example}, or run `wiki build` if the file is new."
            )
        return found[0]
