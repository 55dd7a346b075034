"""Looking for the files that links name, and asking the writer which pages to link."""

from collections.abc import Iterable

from wiki_build.distill import instructions
from wiki_build.links.judging import Pair, link_questions
from wiki_build.pipeline.consulting import Consultation
from wiki_build.pipeline.draft import Sources
from wiki_build.pipeline.estimates import Outlook
from wiki_build.pipeline.rules import inputs
from wiki_build.pipeline.rules.linking import (
    links_of,
    nearest_of,
    unjudged_pairs_of,
    unsummarised_of,
)
from wiki_build.pipeline.rules.placing import in_reading_order
from wiki_build.pipeline.rules.resolving import linked_files_of
from wiki_build.pipeline.state import Build
from wiki_build.pipeline.survey import is_file
from wiki_build.store.records import Problem

_UNLINKED = "not in a format that is read, and no source links to it"


def link_pages(build: Build, sources: Sources) -> tuple[dict[str, bool], list[Problem]]:
    """Returns the paths that links probed, and the attachments that none leads to."""
    db, scan, probes = build.db, build.survey.scan, None
    wanted = _probed(build, build.survey.published.probes)
    while probes != wanted:
        probes = wanted
        db.provide(inputs.OUTSIDE, {path: True for path, is_there in probes.items() if is_there})
        wanted = _probed(build, (p for _, paths in db.all(linked_files_of).values() for p in paths))
    if build.writer:
        _ask_for_links(build, build.writer, sources)
    db.update(links_of)
    linked = {path for paths, _ in db.all(linked_files_of).values() for path in paths}
    return wanted, [Problem(p, scan.not_read.get(p, _UNLINKED)) for p in scan.attachments - linked]


def _probed(build: Build, paths: Iterable[str]) -> dict[str, bool]:
    public = (path for path in sorted(set(paths)) if not build.survey.scan.is_private(path))
    return {path: is_file(build.project, path) for path in public}


def _ask_for_links(build: Build, writer: Consultation, sources: Sources) -> None:
    def missing() -> list[Pair]:
        due, found = build.db.all(unjudged_pairs_of), dict[str, Pair]()
        for pair in (pair for page in in_reading_order(build.db, due) for pair in due[page]):
            if sources.in_scope.intersection(pair.one.sources):
                found.setdefault(pair.key, pair)
        return list(found.values())

    if writer.approach == "price":
        _expect_summaries(build, writer, sources)
    # While quotes stand in, pages have neighbours that they will not keep.
    if not (build.judge and build.judge.waiting):
        writer.settle(instructions.LINK, "links", missing, link_questions)


def _expect_summaries(build: Build, writer: Consultation, sources: Sources) -> None:
    """For a plan. The pairs of a page that has a vector are counted, and the others estimated."""
    db, count = build.db, len(build.db.all(inputs.PAGES))
    due = {
        page
        for page, own in db.all(unsummarised_of).items()
        if sources.in_scope.intersection(own) and not any(map(writer.bar, own))
    }
    placed = {page: True for page in due if db.get(nearest_of, page)}
    db.provide(inputs.EXPECTED, placed)
    outlook = writer.outlook + Outlook(linked=len(due) - len(placed))
    writer.expected["outlook"] = outlook.usage(writer.instructions, count - len(due) + len(placed))
    if build.judge:
        following = outlook + Outlook(linked=len(placed))
        build.judge.chat.expected["outlook"] = following.judging(count - len(due))
