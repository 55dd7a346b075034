"""Which sources and pages a build has to look at.

While the code, the settings and people's decisions are as they were, a build is narrow: each stage
looks only at what the stages before it changed, and the other targets are carried over.
"""

from collections.abc import Iterable

from wiki_build.build.state import Build
from wiki_build.build.targets import DOCUMENT, LOOKUP, OUTLINE, PAGE_KINDS
from wiki_build.documents.site_values import holds_site_values
from wiki_build.hashing import digest_value


def focus_on_sources(build: Build) -> None:
    live, before = build.live_sources, build.sources_before
    # A reply may bear on any source.
    if build.writer or not build.is_narrow:
        build.touched.update(live)
        return
    changed = {source for source, record in build.sources.items() if before.get(source) != record}
    build.touched.update(changed, build.new_texts, build.survey.published.watched)
    records = (table[s] for table in (before, build.sources) for s in changed if s in table)
    if any(holds_site_values(record.path) for record in records):
        build.touched.update(live)
    build.rebuilder.carry((DOCUMENT, OUTLINE), live, changed - live.keys())


def pages_among(build: Build, pages: Iterable[str]) -> list[str]:
    """In reading order. All of them, unless the build is narrow."""
    if not build.is_narrow:
        return list(build.pages)
    wanted = set(pages)
    return [page for page in build.pages if page in wanted]


def pages_of(build: Build, sources: set[str]) -> set[str]:
    return {
        page
        for page, record in (build.pages.items() if sources else ())
        if record.source in sources or not sources.isdisjoint(record.other_sources)
    }


def gone_pages(build: Build) -> set[str]:
    return build.pages_before.keys() - build.pages.keys()


def carry_pages(build: Build) -> None:
    if build.is_narrow:
        build.rebuilder.carry(PAGE_KINDS, build.pages, gone_pages(build))


def changed_in_lookup(build: Build, name: str, outcomes: dict[str, str]) -> set[str]:
    """Stores how a look-up across the wiki came out, and tells a narrow build whose has changed."""
    made = build.rebuilder
    made.ensure(LOOKUP, name, {"its outcome": digest_value(outcomes)}, lambda: outcomes)
    if not (build.is_narrow and made.changed(LOOKUP, name)):
        return set()
    return {item for item, _ in outcomes.items() ^ (made.previous(LOOKUP, name) or {}).items()}


def watched_sources(build: Build) -> set[str]:
    """Those whose pages depend on more than their text. The next build looks at them too."""
    notes = build.notes.values()
    pages = {*build.notes, *build.holds, *build.answers, *build.lessons}
    paths = build.not_ours | build.adopted | {note.page for note in notes}
    tables = (build.pages_before, build.pages, build.withheld) if pages or paths else ()
    records = (r for table in tables for r in table.values() if r.id in pages or r.path in paths)
    named = {note.source for note in notes}
    by_name = (source for source, record in build.sources.items() if record.path in named)
    return {*(record.source for record in records), *(by_name if named else ())}
