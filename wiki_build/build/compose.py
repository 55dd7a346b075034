"""Stage 2: from documents to pages, with their claims and descriptions."""

import posixpath
from functools import partial

from msgspec.structs import replace

from wiki_build.build.naming import settle_pages
from wiki_build.build.state import Build
from wiki_build.build.targets import CARD, CLAIMS, DOCUMENT, OUTLINE, PROFILE, WORDING
from wiki_build.hashing import digest_text, digest_value
from wiki_build.ledger.records import Problem, SourceRecord
from wiki_build.pages.categories import categories
from wiki_build.pages.claims import verbatim_claims
from wiki_build.pages.naming import slug
from wiki_build.pages.outline import make_outline
from wiki_build.pages.profile import profile_of
from wiki_build.pages.wording import wording_of
from wiki_build.publishing.page import Card
from wiki_build.sources.scan import folder_of
from wiki_build.text.phrases import GENERAL, phrase


def compose_pages(build: Build) -> None:
    for source in build.live_sources.values():
        _outline(build, source)
    settle_pages(build)
    build.progress.stage("Composing pages", len(build.pages))
    outlines = {s.path: build.rebuilder.value(OUTLINE, s.id) for s in build.live_sources.values()}
    category_of = categories(outlines)
    for page, record in build.pages.items():
        _compose(build, page, category_of[build.paths[record.source]])
        build.progress.advance()


def _outline(build: Build, source: SourceRecord) -> None:
    made = build.rebuilder
    place = posixpath.relpath(source.path, folder_of(source.path, build.survey.scan.folders))
    inputs = {
        **made.input(DOCUMENT, source.id),
        f"place:{source.id}": digest_text(place),
        **build.setting("pages"),
        "setting:types": digest_value(sorted(build.settings.page_types)),
    }
    make = partial(
        make_outline, place=place, sizes=build.settings.pages, types=set(build.settings.page_types)
    )
    made.ensure(OUTLINE, source.id, inputs, lambda: make(made.value(DOCUMENT, source.id)))

    outline = made.value(OUTLINE, source.id)
    build.warnings += [Problem(source.path, warning) for warning in outline.warnings]
    if source.encoding:
        advice = (
            f"is not UTF-8, and was read as {source.encoding}. If that is wrong, save it as UTF-8."
        )
        build.warnings.append(Problem(source.path, advice))
    if not outline.topics:
        document = made.value(DOCUMENT, source.id)
        holds = sorted(
            {remark.text for remark in document.left_out}
            | {"headings" for b in document.blocks if b.level}
        )
        build.skipped.append(
            Problem(source.path, f"no text besides {' and '.join(holds)}" if holds else "empty")
        )


def _compose(build: Build, page: str, category: str) -> None:
    made, record = build.rebuilder, build.pages[page]
    source, number = record.source, record.number
    position = {"its place in the outline": str(number)}
    made.ensure(
        CLAIMS,
        page,
        made.input(DOCUMENT, source) | made.input(OUTLINE, source) | position,
        lambda: verbatim_claims(
            source, made.value(DOCUMENT, source), made.value(OUTLINE, source), number
        ),
    )
    made.ensure(
        WORDING,
        page,
        made.input(CLAIMS, page) | build.setting("language"),
        lambda: wording_of(made.value(CLAIMS, page), build.settings.language),
    )
    made.ensure(
        PROFILE, page, made.input(WORDING, page), lambda: profile_of(made.value(WORDING, page))
    )
    if made.changed(WORDING, page) and (says := made.value(WORDING, page).says) != record.says:
        # Another clone may have built this very text, on an earlier day.
        found = build.recovered.pages.get((build.paths[source], build.placements[page].topic.title))
        updated = found.updated if found and found.says == says else build.today
        build.pages[page] = replace(record, says=says, updated=updated)
    inputs = {
        **made.input(WORDING, page),
        **made.input(OUTLINE, source),
        **build.name_of(page),
        f"place:{source}": digest_text(build.paths[source]),
        **position,
        "its category": digest_text(category),
    }
    made.ensure(CARD, page, inputs, lambda: _card(build, page, category))


def _card(build: Build, page: str, category: str) -> Card:
    source, topic = build.pages[page].source, build.placements[page].topic
    outline, wording = build.rebuilder.value(OUTLINE, source), build.rebuilder.value(WORDING, page)
    return Card(
        path=build.paths[page],
        title=topic.title,
        type=topic.type,
        aliases=topic.aliases,
        summary=wording.summary,
        tags=outline.tags or ((slug(category),) if category else ()),
        category=category or phrase(GENERAL, wording.language),
        sources=(build.paths[source],),
    )
