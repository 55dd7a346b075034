"""Questions with their right answers and sources, and grading an answer by those."""

import difflib
import posixpath
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import msgspec

from wiki_build.answering.results import Answer
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.scan import folder_of
from wiki_build.text.language import UNSPACED, fold
from wiki_build.tools.evaluation.results import Judged, Reliability

STANDARD_INPUT = "-"
_FORM = 'Write one object a line, such as {"question": "Why?"}.'
_MOST_NAMED = 5
# A year or a numeric id may lack its quotes.
_TEXTS = (str, int, float)
_GOLD_FORM = 'Write "gold": ["a.md"], or "gold": [{"source": "a.md", "lines": [3, 5]}].'
# Nobody reads on, so quotes count up to so many characters. A first quote may be twice as long.
READABLE = 1200
# Thai has no spaces either, and Korean joins its particles to the noun.
_BY_CHARACTER = f"{UNSPACED}\u0e00-\u0e7f\uac00-\ud7a3"
# A decimal point, and the signs of C++ and C#, are part of their word.
_WORD = re.compile(
    rf"(?=\w)[{_BY_CHARACTER}]|(?:[^\W_{_BY_CHARACTER}]|(?<=\d)\.(?=\d))+(?:\+\+|#(?![a-z\d]))?"
)
_THOUSANDS = re.compile(r"(?<!\d)\d{1,3}(?:,\d{3})+(?!\d)")
# The A that ends "vitamin A" is none.
_ARTICLE = re.compile(r"(?<![\w.])(?:a|an|the)\s+(?=\W*\w)")
_YES_OR_NO = (["yes"], ["no"])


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


class Lines(NamedTuple):
    source: str
    first: int
    last: int

    def is_among(self, gold: "Sequence[Lines]") -> bool:
        """One line in common is enough."""
        return any(
            source == self.source and first <= self.last and self.first <= last
            for source, first, last in gold
        )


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


# Whether an answer is right: by the lines that it quotes, and by the words that it has.


def judge(answer: Answer, gold: Sequence[Lines]) -> Judged:
    """With no gold lines, the sources do not answer the question."""
    sizes = accumulate(len(citation.quote) for citation in answer.citations)
    hits = [
        Lines(citation.original or citation.source, *citation.lines).is_among(gold)
        for number, (citation, size) in enumerate(zip(answer.citations, sizes, strict=True))
        if size <= READABLE * (1 if number else 2)
    ]
    return Judged(bool(gold), answer.found, any(hits), any(hits[:1]))


def reliability(answers: Sequence[Judged]) -> Reliability:
    answerable = [each for each in answers if each.answerable]
    others = [each for each in answers if not each.answerable]
    found = [each for each in answers if each.found]
    return Reliability(
        right=_share([each.right for each in answerable]),
        first=_share([each.first for each in answerable]),
        answered=_share([each.right and each.found for each in answerable]),
        precision=_share([each.right for each in found]) if answerable else None,
        declined=_share([not each.found for each in others]),
        answerable=len(answerable),
        unanswerable=len(others),
        found=len(found),
    )


def _share(outcomes: Sequence[bool]) -> float | None:
    return fmean(outcomes) if outcomes else None


def holds_answer(text: str, answers: Iterable[str]) -> bool:
    """Whatever its case, punctuation, articles and width."""
    text = _plain(text)
    whole, bare = _words(text), _words(_ARTICLE.sub(" ", text))
    for answer in map(_plain, answers):
        wanted = _words(answer)
        if not wanted:  # An operator, say.
            is_held = bool(answer) and answer in text
        elif wanted in _YES_OR_NO:  # Any long text has a "no" somewhere.
            is_held = whole[:1] == wanted
        else:
            is_held = _spells(whole, wanted) or _spells(bare, _words(_ARTICLE.sub(" ", answer)))
        if is_held:
            return True
    return False


def is_yes_or_no(answer: str) -> bool:
    return _words(_plain(answer)) in _YES_OR_NO


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    return _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)


def _words(text: str) -> list[str]:
    return _WORD.findall(text)


def _spells(words: list[str], wanted: list[str]) -> bool:
    """Whether a run of whole words does, however it is divided: "U.S." is "US"."""
    if not wanted:
        return False
    (text, starts, ends), (sought, _, _) = _joined(words), _joined(wanted)
    return any(text.startswith(sought, at) and at + len(sought) in ends for at in starts)


def _joined(words: list[str]) -> tuple[str, list[int], set[int]]:
    text, starts, ends = "", [], set()
    for word in words:
        if text[-1:].isdigit() and word[0].isdigit():  # "1, 2" is not "12".
            text += " "
        starts.append(len(text))
        text += word
        ends.add(len(text))
    return text, starts, ends
