"""The tools that are more than one call of an operation, which names them in its declaration."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, TypeVar
from urllib.parse import unquote

from pydantic import Field

from serve import texts
from serve.operations import WikiReader
from wiki_build.answering.results import Answer, Excerpts, Hit, Page, SourceText, Step
from wiki_build.errors import NotFoundError, UsageError, WikiError
from wiki_build.learning.exports.results import BUNDLE_FOLDER, Format
from wiki_build.learning.requests import Cited, Vote, saved_text
from wiki_build.project import WIKI_FOLDER

T = TypeVar("T")
Part = Annotated[int, Field(ge=1, description="A long result comes in parts.")]
Names = tuple[str, ...]
_SPAN = re.compile(r"L?(\d{1,9})(?:\s*[-–]\s*L?(\d{1,9}))?")
_TARGET = (
    "A page's path or title, a source's path, a link's target just as a page gives it, such as "
    "../../raw/a.md#L9-L12, or a symbol, such as Kiln.fire or raw/kiln.py::fire."
)
_ANSWER = (
    "Yours, in short paragraphs that each end in the numbers of their citations, as in [1][2]. "
    "Leave it out to file what `ask` answers."
)


@dataclass(frozen=True)
class Session:
    wiki: WikiReader
    # By path, each source's text when the agent was last shown something of it.
    shown: dict[str, str] | None

    def showing(self, result: object) -> None:
        """An agent cites by lines alone, so only this tells that they have changed since."""
        if self.shown is None:
            return
        if isinstance(result, SourceText):
            self.shown[result.path] = result.text
        for path in _sources_of(result):
            with suppress(WikiError):
                self.showing(self.wiki.source(path))


def _sources_of(result: object) -> set[str]:
    match result:
        case Page():
            return set(result.sources)
        case Answer():
            return {citation.source for citation in result.citations}
        case Excerpts():
            return {excerpt.source for excerpt in result.excerpts}
        case list():
            return {hit.source for hit in result if isinstance(hit, Hit)}
    return set()


def read(
    session: Session,
    name: Annotated[str, Field(description=_TARGET)],
    lines: Annotated[str, Field(description="Of a source, such as 9-12.")] = "",
    part: Part = 1,
) -> str:
    """Read a wiki page as Markdown, or a source or a symbol's code with line numbers."""
    name, span = _split_lines(name, lines)
    if span is None:
        with suppress(NotFoundError):
            session.showing(page := _look_up(session.wiki.page, name))
            return texts.in_parts(texts.page(page), part)
    try:
        session.showing(source := _look_up(session.wiki.source, name))
        return texts.in_parts(texts.source(source, span), part)
    except NotFoundError:
        if span:
            raise
    with suppress(NotFoundError):
        session.showing(found := session.wiki.symbol(name))
        return texts.in_parts(texts.definitions(found), part)
    raise NotFoundError(
        f"No page or source is called {name}, and no symbol. Use search, grep or index to find it."
    )


def follow(
    session: Session,
    page: Annotated[str, Field(description="The path or title of a page that you have read.")],
    question: Annotated[str, Field(description="What you still need to find out.")] = "",
    part: Part = 1,
) -> str:
    """List a page's links with their reasons: all, or the eight that best fit a question."""
    links = _look_up(lambda name: session.wiki.links(name, question), page)
    return texts.in_parts(texts.links(links), part)


def file(
    session: Session,
    question: Annotated[str, Field(description="It must make sense on its own.")],
    answer: Annotated[str, Field(description=_ANSWER)] = "",
    citations: Annotated[Names, Field(description="Lines of sources, as in raw/a.md#L9-L12.")] = (),
    page: Annotated[str, Field(description="To add it to. By default, one that fits.")] = "",
    title: Annotated[str, Field(description="Of a new page for it.")] = "",
) -> str:
    """Keep a good answer in the wiki, so that nobody has to work it out again.

    What no source states is labelled as an inference. If a cited passage changes, the answer is
    marked stale; filing the same question again replaces it.
    """
    if answer:
        cited = [_cited(session, name) for name in citations]
        done = session.wiki.file_answer(question, answer, cited, page, title)
    else:
        done = session.wiki.file(session.wiki.ask(question), page=page, title=title)
    return texts.kept(done, f"Labelled as inferences: {done.inferences}." * bool(done.inferences))


def feedback(
    session: Session,
    vote: Vote,
    question: Annotated[str, Field(description="In the words in which it was first asked.")],
    cited: Annotated[Names, Field(description="The pages that the answer rested on.")] = (),
    expected: Annotated[Names, Field(description="Pages that should have been found.")] = (),
    trail: Annotated[
        Names, Field(description="The pages read, in order, each by a link of the last.")
    ] = (),
    comment: Annotated[str, Field(description="What was wrong, for a person to read.")] = "",
) -> str:
    """Say whether an answer was right, whether `ask` gave it or you walked by yourself.

    Vote down with `expected` if the answer was on a page that `ask` or `search` missed: after the
    next build, that wording finds it. A down vote sends the cited pages to a person for review.
    """

    def paths(names: Names) -> list[str]:
        return [_look_up(session.wiki.page, name).path for name in names]

    steps = [
        Step("navigate" if origin else "search", page, "", origin=origin)
        for origin, page in pairwise(["", *paths(trail)])
    ]
    saved = session.wiki.vote(vote, question, paths(cited), paths(expected), comment, steps)
    return saved_text(saved)


def export(
    session: Session,
    format: Format,
    file: Annotated[str, Field(description="One that the bundle lists, or llms.txt.")] = "",
    part: Part = 1,
) -> str:
    """Read this wiki's skill, its section for AGENTS.md, or its bundle, and write nothing.

    The bundle is in the Open Knowledge Format; without `file`, you get the list of its files.
    """
    files = session.wiki.export(format).files
    if format != "bundle":
        return texts.in_parts(f"{files[0].path}\n\n{files[0].text}", part)
    by_path = {each.path.removeprefix(f"{BUNDLE_FOLDER}/"): each for each in files}
    if not file:
        return texts.in_parts("\n".join(by_path), part)
    if (found := by_path.get(file.removeprefix(f"{BUNDLE_FOLDER}/"))) is None:
        raise NotFoundError(f"The bundle has no {file}. Call export without a file.")
    return texts.in_parts(found.text or f"An image of {len(found.data):,} bytes.", part)


def _cited(session: Session, name: str) -> Cited:
    path, lines = _split_lines(name, "")
    if lines is None:
        raise UsageError(f"{name} names no lines. Cite as in raw/a.md#L9-L12.")
    source, span = _look_up(session.wiki.source, path), slice(lines[0] - 1, lines[1])
    then = (session.shown or {}).get(source.path, source.text)
    if then.split("\n")[span] != source.text.split("\n")[span]:
        raise UsageError(f"{name} has changed since you were shown it. Read it or ask again.")
    return Cited(source.path, lines)


def _split_lines(name: str, lines: str) -> tuple[str, tuple[int, int] | None]:
    """`lines` goes before a `#L3-L5` in the name."""
    path, _, fragment = name.rpartition("#")
    if path and fragment.startswith("L") and _SPAN.fullmatch(fragment):
        name, lines = path, lines or fragment
    if not lines:
        return name, None
    match = _SPAN.fullmatch(lines.strip())
    first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= first <= last:
        raise UsageError(f"{lines} is not a range of lines. Give one such as 9-12, from 1.")
    return name, (first, last)


def _look_up(read: Callable[[str], T], name: str) -> T:
    """As it is spelt, since a title may hold `#` or `%`; or else as a link from a page."""
    try:
        return read(name)
    except NotFoundError:
        target = unquote(name.removeprefix("[[").removesuffix("]]").split("|")[0].split("#")[0])
        if target.startswith("../"):
            target = posixpath.normpath(f"{WIKI_FOLDER}/pages/{target}")
        if target and target != name:
            with suppress(NotFoundError):
                return read(target)
        raise
