"""What a page or a source rests on, what rests on it, and why it was last rebuilt."""

from bisect import bisect_left, bisect_right
from typing import Literal

from msgspec import Struct

from wiki_build.answering.snapshot import Published
from wiki_build.errors import UsageError
from wiki_build.pages.rendering.disk import INDEX
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.inputs import RULES
from wiki_build.pipeline.rules.reading import document_of, findings_of
from wiki_build.pipeline.rules.rendering import page_of, related_of
from wiki_build.project import WIKI_FOLDER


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
    if source := published.source_ids.get(path):
        return _explain_source(published, source)
    if page := published.page_named(name):
        return _explain_page(published, page)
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


def _explain_source(published: Published, source: str) -> Explanation:
    path, runs = published.source_path(source), _runs(published, source)
    pages = [page for page, record in published.pages.items() if source in record.sources]
    spans = {page: _spans(published, page, source) for page in pages}
    used_by = [
        Dependency(published.pages[page].path, _lines(spans[page]))
        for page in sorted(pages, key=spans.__getitem__)
    ]
    left_out = published.value(document_of, source).left_out
    if any(run.target == findings_of.name for run in runs):
        left_out += published.value(findings_of, source).left_out
    generation, latest = published.generation, max(runs, key=lambda run: run.generation)
    problems = (*generation.failed, *generation.skipped, *generation.warnings)
    return Explanation(
        "source",
        path,
        "; ".join(latest.causes),
        latest.generation,
        [],
        used_by,
        [f"line {remark.line}: {remark.text}" for remark in sorted(left_out, key=lambda r: r.line)],
        [problem.reason for problem in problems if problem.path == path],
        runs,
    )


def _explain_page(published: Published, page: str) -> Explanation:
    record, runs = published.pages[page], _runs(published, page)
    related = published.value(related_of, page)
    rests_on = [
        *(
            Dependency(published.source_path(source), _lines(_spans(published, page, source)))
            for source in record.sources
        ),
        *(Dependency(other.path, "listed under Related") for other in related.links),
        *(Dependency(other.path, "listed as linking here") for other in related.linked_from),
    ]
    used_by = [Dependency(INDEX, "lists it")]
    for other, theirs in published.values(related_of, published.cards).items():
        if any(shown.path == record.path for shown in (*theirs.links, *theirs.linked_from)):
            used_by.append(Dependency(published.pages[other].path, "links to it"))
    warnings = [
        problem.reason for problem in published.generation.held if problem.path == record.path
    ]
    if record.origin != "person":
        text = published.value(page_of, page)
        warnings += [warning.reason for warning in text.warnings]
        rests_on += [Dependency(text.note.file, "hand edits")] if text.note else []
    warnings += [p.reason for p in published.generation.rejected if p.path == record.path]
    why = "; ".join(runs[-1].causes)
    return Explanation(
        "page", record.path, why, runs[-1].generation, rests_on, used_by, [], warnings, runs
    )


def _runs(published: Published, item: str) -> list[Run]:
    return [
        Run(kind.name, trace.generation, trace.reason, trace.causes, trace.digest)
        for kind in RULES.described
        if (trace := published.ledger.traces.get(kind.key(item)))
    ]


def _spans(published: Published, page: str, source: str) -> list[tuple[int, int]]:
    """The source's lines that a page holds. Spans with no block between them are joined."""
    claims = published.value(claims_of, page).cited
    starts = [block.first for block in published.value(document_of, source).blocks]
    spans: list[tuple[int, int]] = []
    for first, last in sorted((c.block.first, c.block.last) for c in claims if c.source == source):
        if spans and bisect_right(starts, spans[-1][1]) >= bisect_left(starts, first):
            spans[-1] = spans[-1][0], max(last, spans[-1][1])
        else:
            spans.append((first, last))
    return spans


def _lines(spans: list[tuple[int, int]]) -> str:
    return "lines " + ", ".join(f"{first}–{last}" for first, last in spans)
