"""Notes into which the wiki itself has put words of other files. They are hidden with those."""

from collections.abc import Mapping
from contextlib import suppress

from wiki_build.answering.scope import Scope
from wiki_build.notes.answers import FiledAnswer, NotAnAnswerError, read_answer
from wiki_build.notes.decisions import CONCERNS, SUPERSEDED_ON, SUPERSEDES
from wiki_build.text.links import file_links, path_from
from wiki_build.text.phrases import openings_of

_POINTERS = openings_of(CONCERNS, SUPERSEDES, SUPERSEDED_ON)


def hidden_decisions(notes: Mapping[str, str], scope: Scope) -> set[str]:
    """Of texts by path. Each has the titles of what it concerns, reverses or is reversed by."""
    named = {path: _named_by(path, text) for path, text in notes.items()}
    hidden = {path for path in notes if not all(map(scope.allows, (path, *named[path])))}
    while more := {path for path in notes.keys() - hidden if named[path] & hidden}:
        hidden |= more
    return hidden


def filed_answer(text: str) -> FiledAnswer:
    """One that cannot be read is on no page."""
    with suppress(NotAnAnswerError):
        return read_answer(text)
    return FiledAnswer()


def _named_by(path: str, text: str) -> set[str]:
    lines = (line for line in text.splitlines() if line.startswith(_POINTERS))
    links = (link for line in lines for link in file_links(line, in_code_too=True))
    return {path_from(path, link.name) for link in links if not link.is_wikilink}
