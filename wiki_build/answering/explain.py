"""What a page or a source rests on, what rests on it, and why it was last rebuilt."""

from typing import Any, Literal

from msgspec import Struct

from wiki_build.answering.published import Published
from wiki_build.build import targets
from wiki_build.errors import UsageError
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.disk import INDEX
from wiki_build.rebuilder import Kind
from wiki_build.text.language import fold


class Dependency(Struct, frozen=True):
    path: str
    how: str


class Run(Struct, frozen=True):
    """The last time that one target ran."""

    target: str
    generation: int
    reason: str
    causes: tuple[str, ...]
    version: str


class Explanation(Struct, frozen=True):
    kind: Literal["page", "source"]
    path: str
    why: str
    generation: int
    rests_on: list[Dependency]
    used_by: list[Dependency]
    # For a source: lines that are on no page, each with the reason.
    left_out: list[str]
    warnings: list[str]
    targets: list[Run]


def explain(published: Published, name: str) -> Explanation:
    """`name` is the path of a source or a page, or a page's title or file name."""
    path = published.project.relative(name)
    for source in published.ledger.sources.all().values():
        if not source.removed and source.path == path:
            return _explain_source(published, source.id)
    pages = published.pages
    found = [
        page
        for page, record in pages.items()
        if record.path == path.removeprefix(f"{WIKI_FOLDER}/")
    ]
    found = found or [page for page in pages if fold(name) in _short_names(published, page)]
    if len(found) == 1:
        return _explain_page(published, found[0])
    if found:
        choices = ", ".join(sorted(pages[page].path for page in found))
        raise UsageError(f"Several pages are called {name}. Name one of: {choices}.")
    generation = published.generation
    for problem in (*generation.skipped, *generation.failed):
        if problem.path == path:
            why = f"not compiled: {problem.reason}"
            return Explanation("source", path, why, generation.number, [], [], [], [], [])
    if path.removeprefix(f"{WIKI_FOLDER}/") in published.ledger.files:
        raise UsageError(f"{name} covers the whole wiki, and rests on all its pages. Name one.")
    raise UsageError(
        f"{name} is neither a source nor a page of the last build. `wiki search` finds pages."
    )


def _short_names(published: Published, page: str) -> set[str]:
    card = published.value(targets.CARD, page)
    file = card.path.rpartition("/")[2]
    return {
        fold(n) for n in (card.title, file, file.removesuffix(".md"), card.path.removesuffix(".md"))
    }


def _explain_source(published: Published, source: str) -> Explanation:
    path, runs = published.source_path(source), _runs(published, source, targets.SOURCE_KINDS)
    pages = [page for page, record in published.pages.items() if record.source == source]
    pages.sort(key=lambda page: published.value(targets.CLAIMS, page).claims[0].block.first)
    used_by = [Dependency(published.pages[page].path, _lines(published, page)) for page in pages]
    left_out = published.value(targets.DOCUMENT, source).left_out
    generation, latest = published.generation, max(runs, key=lambda run: run.generation)
    problems = (*generation.failed, *generation.skipped, *generation.warnings)
    return Explanation(
        "source",
        path,
        "; ".join(latest.causes),
        latest.generation,
        [],
        used_by,
        [f"line {remark.line}: {remark.text}" for remark in left_out],
        [problem.reason for problem in problems if problem.path == path],
        runs,
    )


def _explain_page(published: Published, page: str) -> Explanation:
    record, runs = published.pages[page], _runs(published, page, targets.PAGE_KINDS)
    related = published.value(targets.RELATED, page)
    rests_on = [
        Dependency(published.source_path(record.source), _lines(published, page)),
        *(Dependency(other.path, "listed under Related") for other in related.links),
        *(Dependency(other.path, "listed as linking here") for other in related.linked_from),
    ]
    used_by = [Dependency(INDEX, "lists it")]
    for other, other_record in sorted(published.pages.items(), key=lambda item: item[1].path):
        theirs = published.value(targets.RELATED, other)
        if any(shown.path == record.path for shown in (*theirs.links, *theirs.linked_from)):
            used_by.append(Dependency(other_record.path, "links to it"))
    warnings = [
        problem.reason for problem in published.generation.held if problem.path == record.path
    ]
    warnings += [warning.reason for warning in published.value(targets.PAGE, page).warnings]
    why = "; ".join(runs[-1].causes)
    return Explanation(
        "page", record.path, why, runs[-1].generation, rests_on, used_by, [], warnings, runs
    )


def _runs(published: Published, item: str, kinds: tuple[Kind[Any], ...]) -> list[Run]:
    return [
        Run(kind.name, trace.generation, trace.reason, trace.causes, trace.digest)
        for kind in kinds
        if (trace := published.ledger.traces.get(kind.key(item)))
    ]


def _lines(published: Published, page: str) -> str:
    """The source lines that a page holds, with neighbouring blocks joined."""
    source = published.pages[page].source
    held = {claim.block.first for claim in published.value(targets.CLAIMS, page).claims}
    spans: list[list[int]] = []
    continues = False
    for block in published.value(targets.DOCUMENT, source).blocks:
        if block.first in held and continues:
            spans[-1][1] = block.last
        elif block.first in held:
            spans.append([block.first, block.last])
        continues = block.first in held
    return "lines " + ", ".join(f"{first}–{last}" for first, last in spans)
