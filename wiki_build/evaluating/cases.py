"""Questions with their right answers, and the sources that hold those."""

import difflib
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wiki_build.answering.edition import Edition
from wiki_build.answering.question_file import QuestionLine
from wiki_build.sources.scan import folder_of
from wiki_build.text.language import fold

_MOST_NAMED = 5


@dataclass(frozen=True)
class Case:
    # As given, or else the line's number.
    id: Any
    question: str
    answers: tuple[str, ...]
    # Paths from the project.
    gold: tuple[str, ...]


def cases_of(lines: Sequence[QuestionLine], edition: Edition) -> list[Case]:
    sources = _SourceNames(edition)
    return [
        Case(
            line.number if line.id is None else line.id,
            line.question,
            (*_texts(line, "answers"), *_texts(line, "answer")),
            tuple(dict.fromkeys(sources.find(name, line) for name in _texts(line, "gold"))),
        )
        for line in lines
    ]


def _texts(line: QuestionLine, key: str) -> list[str]:
    """One may stand for a list of one, and a year or a numeric id may lack its quotes."""
    given = line.fields.get(key)
    values = [] if given is None else given if isinstance(given, list) else [given]
    if any(type(value) not in (str, int, float) for value in values):
        raise line.error(f'`{key}` holds something other than text. Write it as ["one", "other"].')
    return [text for value in values if (text := str(value).strip())]


class _SourceNames:
    def __init__(self, edition: Edition) -> None:
        self._project = edition.project
        self._paths = edition.source_ids.keys()
        # From the most exact form of a name to the least; the first form that fits decides.
        self._forms: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(6)]
        for path in sorted(self._paths):
            folder = folder_of(path, edition.generation.source_folders)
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
