"""Stage 3: each page's claims and descriptions."""

from msgspec.structs import replace

from wiki_build.build.naming import settle_pages
from wiki_build.build.state import Build
from wiki_build.build.targets import CARD, CLAIMS, FINDINGS, OUTLINE, PROFILE, WORDING
from wiki_build.documents.passages import plain_text
from wiki_build.hashing import digest_text, digest_value
from wiki_build.pages.categories import categories
from wiki_build.pages.claims import PageClaims, verbatim_claims
from wiki_build.pages.naming import slug
from wiki_build.pages.profile import profile_of
from wiki_build.pages.wording import wording_of
from wiki_build.publishing.page import Card
from wiki_build.text.markup import loose_key
from wiki_build.text.phrases import GENERAL, phrase
from wiki_build.writing.articles import article_of

_MOST_TAGS = 8


def compose_pages(build: Build) -> None:
    settle_pages(build)
    build.progress.stage("Composing pages", len(build.pages))
    for page, category in _categories(build).items():
        _claims(build, page)
        _describe(build, page, category)
        build.progress.advance()


def _categories(build: Build) -> dict[str, str]:
    """By page: what its source's author or place says, or else the writer."""
    outlines = {s.path: build.rebuilder.value(OUTLINE, s.id) for s in build.live_sources.values()}
    by_source = categories(outlines)
    said = {page: each.plan.standing.labels.category for page, each in build.placements.items()}
    # Separate replies spell one category in different ways.
    spellings = {loose_key(name): name for name in sorted(said.values(), reverse=True)}
    found: dict[str, str] = {}
    for page, record in build.pages.items():
        path, parent = build.paths[record.source], build.placements[page].parent
        # For want of anything better, the rules make a source's title its category.
        is_makeshift = by_source[path] == outlines[path].topics[0].title and said[page]
        own = outlines[path].category if record.is_distilled or is_makeshift else by_source[path]
        found[page] = own or (found[parent] if parent else spellings[loose_key(said[page])])
    return found


def _claims(build: Build, page: str) -> None:
    made, record, placement = build.rebuilder, build.pages[page], build.placements[page]
    plan, topic = placement.plan, placement.topic
    within = build.placements[placement.parent].topic.title if placement.parent else ""
    if record.is_distilled:
        inputs = {k: v for source in plan.sources for k, v in made.input(FINDINGS, source).items()}
        inputs |= build.setting("types")
        inputs[f"choice:{page}"] = digest_value([topic.type, topic.context, plan.lines])
    else:
        inputs = build.document_input(record.source) | made.input(OUTLINE, record.source)
        inputs["its place in the outline"] = str(record.number)
    inputs[f"titles:{page}"] = digest_value([topic.title, topic.aliases, within])
    inputs[f"review:{page}"] = digest_value([plan.standing.summary, plan.standing.arrangement])

    def make() -> PageClaims:
        body = _article(build, page) if record.is_distilled else _excerpt(build, page)
        summary = plan.standing.summary
        description = body.description or (plain_text(summary.markdown) if summary else "")
        return replace(
            body, title=topic.title, within=within, aliases=topic.aliases, description=description
        )

    made.ensure(CLAIMS, page, inputs, make)


def _excerpt(build: Build, page: str) -> PageClaims:
    record = build.pages[page]
    outline = build.rebuilder.value(OUTLINE, record.source)
    return verbatim_claims(record.source, build.document(record.source), outline, record.number)


def _article(build: Build, page: str) -> PageClaims:
    plan = build.placements[page].plan
    page_type, summary = build.settings.page_types[plan.topic.type], plan.standing.summary
    article = article_of(plan.findings, page_type, plan.standing.arrangement)
    by_id = {finding.id: finding.claim for finding in reversed(plan.findings)}
    return PageClaims(
        context=plan.topic.context,
        claims=article.claims,
        sections=tuple(article.sections.items()),
        opening=summary.markdown if summary else "",
        opening_cites=tuple(by_id[claim] for claim in summary.cites) if summary else (),
        confidence=article.confidence,
    )


def _describe(build: Build, page: str, category: str) -> None:
    made, record, placement = build.rebuilder, build.pages[page], build.placements[page]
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
        found = build.recovered.pages.get((build.paths[record.source], placement.topic.title))
        updated = found.updated if found and found.says == says else build.today
        build.pages[page] = replace(record, says=says, updated=updated)
    inputs = {
        **made.input(WORDING, page),
        **made.input(OUTLINE, record.source),
        **build.name_of(page),
        **{f"place:{source}": digest_text(build.paths[source]) for source in record.sources},
        f"labels:{page}": digest_value(
            [category, placement.topic.type, placement.plan.standing.labels]
        ),
    }
    made.ensure(CARD, page, inputs, lambda: _card(build, page, category))


def _card(build: Build, page: str, category: str) -> Card:
    record, placement = build.pages[page], build.placements[page]
    own_tags = build.rebuilder.value(OUTLINE, record.source).tags
    wording = build.rebuilder.value(WORDING, page)
    more = placement.plan.standing.labels.tags[: max(0, _MOST_TAGS - len(own_tags))]
    return Card(
        path=build.paths[page],
        title=placement.topic.title,
        type=placement.topic.type,
        aliases=placement.topic.aliases,
        summary=wording.summary,
        tags=tuple(dict.fromkeys((*own_tags, *more))) or ((slug(category),) if category else ()),
        category=category or phrase(GENERAL, wording.language),
        sources=tuple(sorted(build.paths[source] for source in record.sources)),
    )
