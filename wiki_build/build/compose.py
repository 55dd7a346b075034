"""Stage 3: each page's claims and descriptions."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from wiki_build.build.admitting import admit
from wiki_build.build.filing import rulings_on
from wiki_build.build.focus import carry_pages, changed_in_lookup, pages_among, pages_of
from wiki_build.build.naming import settle_pages
from wiki_build.build.own_pages import own_claims
from wiki_build.build.state import Build
from wiki_build.build.targets import CARD, CLAIMS, FILING, FINDINGS, OUTLINE, PROFILE, WORDING
from wiki_build.build.withholding import was_accepted
from wiki_build.documents.passages import plain_text
from wiki_build.editing.authorship import with_edits
from wiki_build.editing.fields import edited_list
from wiki_build.editing.notes import Note
from wiki_build.editing.standing import renamed_headings
from wiki_build.hashing import digest_text, digest_value
from wiki_build.pages.categories import categories
from wiki_build.pages.claims import PageClaims, verbatim_claims
from wiki_build.pages.filed import Ruling, answer_page, with_answer
from wiki_build.pages.naming import as_tag, slug
from wiki_build.pages.profile import profile_of
from wiki_build.pages.wording import wording_of
from wiki_build.publishing.page import Card
from wiki_build.text.markup import loose_key
from wiki_build.text.phrases import GENERAL, phrase
from wiki_build.writing.articles import article_of
from wiki_build.writing.reviews import Summary

_MOST_TAGS = 8


def compose_pages(build: Build) -> None:
    settle_pages(build)
    carry_pages(build)
    found = _categories(build)
    stirred = pages_of(build, build.touched) | changed_in_lookup(build, "categories", found)
    by_people = (page for page, record in build.pages.items() if record.origin != "sources")
    build.composed = pages_among(build, stirred.union(by_people, build.answers))
    build.progress.stage("Composing pages", len(build.composed))
    build.admitted = admit(build)
    for page in build.composed:
        _claims(build, page)
        _describe(build, page, found[page])
        build.progress.advance()
    build.renamed = {page for page in build.rebuilder.all_changed(CARD) if _is_renamed(build, page)}


def _is_renamed(build: Build, page: str) -> bool:
    """Or new."""
    before = build.rebuilder.published(CARD, page) if page in build.pages_before else None
    now = build.rebuilder.value(CARD, page)
    return before is None or (before.path, before.title) != (now.path, now.title)


def _categories(build: Build) -> dict[str, str]:
    """By page: what its source's author or place says, or else the writer."""
    by_id = build.rebuilder.values(OUTLINE, build.live_sources)
    outlines = {build.paths[source]: outline for source, outline in by_id.items()}
    given = [(path, o.category, [t.title for t in o.topics[:2]]) for path, o in outlines.items()]
    by_source = build.memory.whole("categories", given, lambda: categories(outlines))
    said = {page: each.plan.standing.labels.category for page, each in build.placements.items()}
    # Separate replies spell one category in different ways.
    spellings = {loose_key(name): name for name in sorted({*said.values()}, reverse=True)}
    found: dict[str, str] = {}
    for page, record in build.pages.items():
        if record.origin != "sources":
            found[page] = said[page]
            continue
        path, parent = build.paths[record.source], build.placements[page].parent
        # For want of anything better, the rules make a source's title its category.
        is_makeshift = said[page] and by_source[path] == outlines[path].topics[0].title
        own = outlines[path].category if record.is_distilled or is_makeshift else by_source[path]
        found[page] = own or (found[parent] if parent else spellings[loose_key(said[page])])
    return found


def _claims(build: Build, page: str) -> None:
    made, record, placement = build.rebuilder, build.pages[page], build.placements[page]
    plan, topic = placement.plan, placement.topic
    within = build.placements[placement.parent].topic.title if placement.parent else ""
    admitted, note = build.admitted[page], build.notes.get(page)
    if not record.sources:
        is_own = record.origin == "person"
        inputs = {f"edits:{page}": build.survey.wiki_files[record.path] if is_own else ""}
    elif record.is_distilled:
        inputs = {k: v for source in plan.sources for k, v in made.input(FINDINGS, source).items()}
        inputs |= build.setting("types")
        keywords = [made.value(OUTLINE, source).keywords for source in plan.sources]
        inputs[f"choice:{page}"] = digest_value([topic.type, topic.context, plan.lines, keywords])
    else:
        inputs = build.document_input(record.source) | made.input(OUTLINE, record.source)
        inputs["its place in the outline"] = str(record.number)
    answers = {
        note: rulings_on(build, build.filings[note], page) for note in build.answers.get(page, ())
    }
    for source, rulings in answers.items():
        inputs |= made.input(FILING, source) | {f"rulings:{source}": digest_value(rulings)}
    if answers:
        inputs |= build.setting("types")
    inputs[f"titles:{page}"] = digest_value([topic.title, topic.aliases, within])
    inputs[f"review:{page}"] = digest_value([plan.standing.summary, plan.standing.arrangement])
    if admitted.refused or admitted.summary != plan.standing.summary:
        inputs[f"rulings:{page}"] = digest_value([admitted.refused, admitted.summary])
    if page in build.holds:
        inputs[f"hold:{page}"] = digest_value(made.published(CLAIMS, page))
    if note:
        inputs[f"edits:{page}"] = digest_value(note)
    if renames := renamed_headings(_notes_above(build, page)):
        inputs["the edited headings above it"] = digest_value(renames)

    def make() -> PageClaims:
        body, summary = _with_answers(build, page, answers), _summary(build, page)
        description = body.description or (plain_text(summary.markdown) if summary else "")
        body = replace(
            body, title=topic.title, within=within, aliases=topic.aliases, description=description
        )
        return with_edits(body, note or Note(""), renames) if note or renames else body

    made.ensure(CLAIMS, page, inputs, make)


def _notes_above(build: Build, page: str) -> Iterator[Note]:
    if parent := build.placements[page].parent:
        yield from _notes_above(build, parent)
        if parent in build.notes:
            yield build.notes[parent]


def _summary(build: Build, page: str) -> Summary | None:
    """A held page has lost claims that a summary may rest on."""
    return None if page in build.holds else build.admitted[page].summary


def _with_answers(build: Build, page: str, answers: Mapping[str, Sequence[Ruling]]) -> PageClaims:
    if not answers:
        return _body(build, page)
    own = build.pages[page].source
    if own in answers:
        kind = build.settings.page_types[build.placements[page].topic.type]
        body = answer_page(build.filings[own], answers[own], kind.main_section)
    else:
        body = _body(build, page)
    for note in (note for note in answers if note != own):
        body = with_answer(body, build.filings[note], answers[note])
    is_shown = was_accepted(build, page)
    return replace(body, claims=tuple(c for c in body.claims if not c.filed or is_shown(c)))


def _body(build: Build, page: str) -> PageClaims:
    record = build.pages[page]
    if not record.sources:
        return own_claims(build, page)
    if record.is_distilled:
        return _article(build, page)
    outline = build.rebuilder.value(OUTLINE, record.source)
    excerpt = verbatim_claims(record.source, build.document(record.source), outline, record.number)
    return replace(excerpt, claims=tuple(filter(was_accepted(build, page), excerpt.claims)))


def _article(build: Build, page: str) -> PageClaims:
    plan, admitted, summary = (
        build.placements[page].plan,
        build.admitted[page],
        _summary(build, page),
    )
    is_shown = was_accepted(build, page)
    findings = [finding for finding in admitted.findings if is_shown(finding.claim)]
    absent = {finding.id for finding in plan.findings} - {finding.id for finding in findings}
    # A false claim must neither stand for a true one nor dispute it.
    arrangement = plan.standing.arrangement.without({*admitted.refused, *absent})
    article = article_of(findings, build.settings.page_types[plan.topic.type], arrangement)
    by_id = {finding.id: finding.claim for finding in (*plan.findings, *findings)}
    return PageClaims(
        context=plan.topic.context,
        keywords=tuple(k for s in plan.sources for k in build.rebuilder.value(OUTLINE, s).keywords),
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
        found = build.recovered.pages.get(
            (build.paths.get(record.source, ""), placement.topic.title)
        )
        updated = found.updated if found and found.says == says else build.today
        build.pages[page] = replace(record, says=says, updated=updated)
    inputs = {
        **made.input(WORDING, page),
        **(made.input(OUTLINE, record.source) if record.sources else {}),
        **build.name_of(page),
        **{f"place:{source}": digest_text(build.paths[source]) for source in record.sources},
        f"labels:{page}": digest_value(
            [category, placement.topic.type, placement.plan.standing.labels]
        ),
    }
    if note := build.notes.get(page):
        inputs[f"edits:{page}"] = digest_value(note)
    if renames := renamed_headings(_notes_above(build, page)):
        inputs["the edited headings above it"] = digest_value(renames)
    made.ensure(CARD, page, inputs, lambda: _card(build, page, category))


def _card(build: Build, page: str, category: str) -> Card:
    record, placement = build.pages[page], build.placements[page]
    own_tags = build.rebuilder.value(OUTLINE, record.source).tags if record.sources else ()
    wording = build.rebuilder.value(WORDING, page)
    more = placement.plan.standing.labels.tags[: max(0, _MOST_TAGS - len(own_tags))]
    tags = tuple(dict.fromkeys((*own_tags, *map(as_tag, more))))
    tags = tags or ((as_tag(slug(category)),) if category else ())
    note = build.notes.get(page) or Note("")
    return Card(
        path=build.paths[page],
        title=placement.topic.title,
        type=placement.topic.type,
        aliases=placement.topic.aliases,
        summary=note.summary or wording.summary,
        tags=edited_list(note, "tags", tags),
        category=note.category or category or phrase(GENERAL, wording.language),
        sources=tuple(sorted(build.paths[source] for source in record.sources)),
    )
