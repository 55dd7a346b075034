"""Each page's claims, and its descriptions."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from msgspec.structs import replace

from wiki_build.distill.articles import article_of
from wiki_build.distill.findings import Finding
from wiki_build.distill.history import in_force, with_history
from wiki_build.distill.judge import Case, claim_case, summary_case, summary_key
from wiki_build.distill.prose import Meeting, loss_of, may_be_in, rows_of, runs_of, tell
from wiki_build.distill.replies import in_order
from wiki_build.distill.reviews import Summary
from wiki_build.distill.units import Unit, units_of
from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE
from wiki_build.ingest.parsing.model import Document, without_refs
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.pages.claims import (
    Claim,
    PageClaims,
    Ruling,
    Sentence,
    answer_page,
    verbatim_claims,
    with_answer,
)
from wiki_build.pages.editing.authorship import renamed_headings, with_edits
from wiki_build.pages.editing.notes import Note, edited_list
from wiki_build.pages.naming import as_tag, slug
from wiki_build.pages.outline import Heading, categories
from wiki_build.pages.rendering.page import Card
from wiki_build.pages.titles import file_title
from wiki_build.pages.wording import Profile, Wording, make_profile, make_wording
from wiki_build.pipeline.notes.decisions import is_superseded
from wiki_build.pipeline.notes.feedback import Lessons
from wiki_build.pipeline.rules.filing import filing_of, ruling_on
from wiki_build.pipeline.rules.inputs import (
    ANSWERS,
    COMPOSITIONS,
    EDITS,
    FEEDBACK,
    HELD,
    OWN,
    PAGES,
    PLACED,
    SOURCES,
    WRITTEN,
    Admitted,
    PagePlan,
    index,
    rule,
    settings,
    source_path,
)
from wiki_build.pipeline.rules.languages import third_language_of, with_words
from wiki_build.pipeline.rules.placing import placement_of
from wiki_build.pipeline.rules.reading import divided, edition_name, outline_of, successor_of
from wiki_build.pipeline.rules.verdicts import Cases, stems_not_in, verdict_on
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.language import Language, detect_language
from wiki_build.text.markup import loose_key
from wiki_build.text.phrases import EARLIER, GENERAL, phrase

_MOST_TAGS = 8


@rule(WRITTEN, keeps="hash")
def admitted_of(db: Database, page: str) -> Admitted:
    return admit(db, Cases(db), page)


@rule(WRITTEN, keeps="hash")
def plain_article_of(db: Database, page: str) -> PageClaims | None:
    """Before any sentence stands for its claims."""
    record = db.get(PLACED, page)
    return _article(db, page) if record.sources and record.is_distilled else None


@rule(WRITTEN)
def untold_of(db: Database, page: str) -> list[Meeting] | None:
    body = db.maybe(plain_article_of, page)
    return (body and told(db, Cases(db), page, body)[1]) or None


@rule(PAGES, "the cited text of {}")
def claims_of(db: Database, page: str) -> PageClaims:
    placement, note = db.get(placement_of, page), db.maybe(EDITS, page)
    within = db.get(placement_of, placement.parent).topic.title if placement.parent else ""
    body, summary, topic = _with_answers(db, page), _summary(db, page), placement.topic
    description = body.description or (plain_text(summary.markdown) if summary else "")
    body = replace(
        body, title=topic.title, within=within, aliases=topic.aliases, description=description
    )
    renames = renamed_headings(_notes_above(db, page))
    return with_edits(body, note or Note(""), renames) if note or renames else body


@rule(PAGES, "the wording of {}")
def wording_of(db: Database, page: str) -> Wording:
    return make_wording(db.get(claims_of, page), settings(db).language)


@rule(PAGES, "the list of terms of {}")
def profile_of(db: Database, page: str) -> Profile:
    profile = make_profile(db.get(wording_of, page))
    return profile if db.get(replaced_by_of, page) is None else replace(profile, is_superseded=True)


@rule(PAGES)
def replaced_by_of(db: Database, page: str) -> tuple[str, ...] | None:
    """Its sources' known successors. None if one is in force, or is a decision, which says so."""
    sources = db.get(placement_of, page).plan.sources
    newer = [db.entry(successor_of, source) for source in sources]
    if not newer or None in newer:
        return None
    if is_superseded(source_path(db, sources[0]), db.get(outline_of, sources[0]).tags):
        return None
    return tuple(dict.fromkeys(each for each in newer if each and each not in sources))


@rule(FEEDBACK, "the feedback on {}")
def lessons_of(db: Database, page: str) -> Lessons:
    return db.get(FEEDBACK, page)


@rule(SOURCES)
def heading_of(db: Database, source: str) -> Heading:
    return Heading.of(source_path(db, source), db.get(outline_of, source))


@index(ONCE)
def source_categories_of(db: Database, _: str) -> dict[str, str]:
    return categories(db.all(heading_of))


@rule(PAGES)
def said_category_of(db: Database, page: str) -> str | None:
    return db.get(placement_of, page).plan.standing.labels.category or None


@index(ONCE)
def spellings_of(db: Database, _: str) -> dict[str, str]:
    """Separate replies spell one category in different ways."""
    names = sorted(set(db.all(said_category_of).values()), reverse=True)
    return {loose_key(name): name for name in names}


@rule(PAGES, "the description of {}")
def card_of(db: Database, page: str) -> Card:
    record, placement = db.get(PLACED, page), db.get(placement_of, page)
    own_tags = db.get(outline_of, record.source).tags if record.sources else ()
    wording, category = db.get(wording_of, page), _category(db, page)
    more = placement.plan.standing.labels.tags[: max(0, _MOST_TAGS - len(own_tags))]
    tags = tuple(dict.fromkeys((*own_tags, *map(as_tag, more))))
    tags = tags or ((as_tag(slug(category)),) if category else ())
    note, summary = db.maybe(EDITS, page) or Note(""), wording.summary
    if db.get(replaced_by_of, page) is not None:
        summary = phrase(EARLIER, with_words(db, wording.language), words=summary)
    return Card(
        path=record.path,
        title=placement.topic.title,
        type=placement.topic.type,
        aliases=placement.topic.aliases,
        summary=note.summary or summary,
        tags=edited_list(note, "tags", tags),
        category=note.category or category or phrase(GENERAL, with_words(db, wording.language)),
        sources=tuple(sorted(source_path(db, source) for source in record.sources)),
    )


def admit(db: Database, cases: Cases, page: str) -> Admitted:
    @cache
    def units(source: str) -> list[Unit]:
        return units_of(divided(db, source))

    def case(finding: Finding) -> Case:
        source = finding.claim.source
        return claim_case(finding, units(source), _title(db, source), page)

    plan, findings, refused = db.get(placement_of, page).plan, [], []
    for finding in plan.findings:
        if not finding.case or cases.admits(finding.case, partial(case, finding)):
            findings.append(finding)
        else:
            refused.append(finding.id)
            findings += [replace(finding, claim=finding.stand_in)] if finding.stand_in else []
    if summary := plan.standing.summary:
        key = summary_key(summary, plan.grounds_of(summary)[1])
        summary = summary if cases.admits(key, partial(_offer, db, page, plan, summary)) else None
    return Admitted(tuple(findings), tuple(refused), summary)


def answers_on(db: Database, cases: Cases, page: str) -> dict[str, Sequence[Ruling]]:
    """By note."""
    filings = (db.get(filing_of, note) for note in db.maybe(ANSWERS, page) or ())
    return {f.note: [ruling_on(db, cases, f, said, page) for said in f.statements] for f in filings}


def claim_key(claim: Claim) -> str:
    return f"{claim.source} {without_refs(claim.block.parts)}"


def _offer(db: Database, page: str, plan: PagePlan, summary: Summary) -> Case:
    headings, passages = plan.grounds_of(summary)
    # The title may be the writer's too, and is then no evidence.
    stems = stems_not_in(db, plan.sources, plan.topic.title)
    own_title = db.get(outline_of, plan.sources[0]).topics[0].title
    above = dict.fromkeys(filter(None, (own_title if stems else plan.topic.title, *headings)))
    return summary_case(summary, passages, " / ".join(above), plan.sources, page)


def _title(db: Database, source: str) -> str:
    document = divided(db, source)
    has_heading = any(block.kind == "heading" for block in document.blocks[:1])
    return document.metadata.title or ("" if has_heading else file_title(source_path(db, source)))


def _category(db: Database, page: str) -> str:
    """What its source's author or place says, or else the writer."""
    record, said = db.get(PLACED, page), db.maybe(said_category_of, page) or ""
    if record.origin != "sources":
        return said
    heading = db.get(heading_of, record.source)
    by_rule = db.entry(source_categories_of, record.source)
    # For want of anything better, the rules make a source's title its category.
    is_makeshift = said and by_rule == heading.title
    if own := heading.category if record.is_distilled or is_makeshift else by_rule:
        return own
    if parent := db.get(placement_of, page).parent:
        return _category(db, parent)
    return (said and db.entry(spellings_of, loose_key(said))) or ""


def _notes_above(db: Database, page: str) -> Iterator[Note]:
    if parent := db.get(placement_of, page).parent:
        yield from _notes_above(db, parent)
        if note := db.maybe(EDITS, parent):
            yield note


def _summary(db: Database, page: str) -> Summary | None:
    """A held page has lost claims that a summary may rest on."""
    admitted = db.maybe(admitted_of, page)
    return admitted.summary if admitted and db.maybe(HELD, page) is None else None


def _is_shown(db: Database, page: str) -> Callable[[Claim], bool]:
    """A held page shows a claim only if it did before. What its sources have lost goes anyway."""
    accepted = db.maybe(HELD, page)
    return lambda claim: accepted is None or claim_key(claim) in accepted


def _with_answers(db: Database, page: str) -> PageClaims:
    if not (answers := answers_on(db, Cases(db), page)):
        return _body(db, page)
    own, chosen = db.get(PLACED, page).source, settings(db).language

    def language(tag: str) -> Language:
        return with_words(db, tag if chosen == "auto" else chosen)

    if own in answers:
        kind = settings(db).page_types[db.get(placement_of, page).topic.type]
        filing = db.get(filing_of, own)
        tag = db.maybe(third_language_of, own) or detect_language(filing.question)
        body = answer_page(filing, answers[own], kind.main_section, language(tag))
        body = replace(body, language=tag)
    else:
        body = _body(db, page)
    for note in (note for note in answers if note != own):
        filing = db.get(filing_of, note)
        tag = body.language or detect_language(filing.question)
        body = with_answer(body, filing, answers[note], language(tag))
    is_shown = _is_shown(db, page)
    return replace(body, claims=tuple(c for c in body.claims if not c.filed or is_shown(c)))


def _body(db: Database, page: str) -> PageClaims:
    record = db.get(PLACED, page)
    if not record.sources:
        own = db.get(OWN, page)
        document = own.document or Document()
        typed = tuple(Claim(f"{WIKI_FOLDER}/{record.path}", "", block) for block in document.blocks)
        description = document.metadata.description
        return PageClaims(context=own.topic.title, description=description, claims=(), own=typed)
    if article := db.maybe(plain_article_of, page):
        return told(db, Cases(db), page, article)[0]
    outline = db.get(outline_of, record.source)
    excerpt = verbatim_claims(record.source, divided(db, record.source), outline, record.number)
    claims = tuple(filter(_is_shown(db, page), excerpt.claims))
    language = db.maybe(third_language_of, record.source) or ""
    return replace(excerpt, claims=claims, language=language)


def _article(db: Database, page: str) -> PageClaims:
    plan, admitted = db.get(placement_of, page).plan, db.get(admitted_of, page)
    summary, is_shown = _summary(db, page), _is_shown(db, page)
    findings = [finding for finding in admitted.findings if is_shown(finding.claim)]
    absent = {finding.id for finding in plan.findings} - {finding.id for finding in findings}
    # A false claim must neither stand for a true one nor dispute it.
    arrangement = plan.standing.arrangement.without({*admitted.refused, *absent})
    kind, current = settings(db).page_types[plan.topic.type], [f for f in findings if not f.fate]
    article = article_of(current, kind, in_force(findings, arrangement))
    by_id = {finding.id: finding.claim for finding in (*plan.findings, *findings)}
    body = PageClaims(
        context=plan.topic.context,
        keywords=tuple(k for s in plan.sources for k in db.get(outline_of, s).keywords),
        claims=article.claims,
        sections=tuple(article.sections.items()),
        opening=summary.markdown if summary else "",
        opening_cites=tuple(by_id[claim] for claim in summary.cites) if summary else (),
        confidence=article.confidence,
        language=plan.language,
    )
    names = {f.claim.source: edition_name(db, f.claim.source) for f in findings if f.fate}
    language = with_words(db, plan.language)
    return with_history(body, findings, arrangement, names, kind.sections[-1], language)


# The sentences that stand for an article's claims: those of its lead, and of composed topics.


def told(
    db: Database, cases: Cases, page: str, body: PageClaims
) -> tuple[PageClaims, list[Meeting]]:
    """The article with them, and the topics that the writer is to be asked about."""
    if db.maybe(HELD, page) is not None:
        return body, []

    def objection(case: Case) -> str:
        return verdict_on(db, case.key).objection

    def admits(case: Case) -> bool:
        return cases.admits(case.key, lambda: case)

    plan, lead = db.get(placement_of, page).plan, plain_text(body.opening)
    in_lead, prose, wanted = [], [], []
    for number, (heading, rows) in enumerate(rows_of(body, plan.topic.title)):
        whole = Meeting(page, plan.topic.title, heading, (), plan.sources)
        # These stay out of their topic whatever the verdict, or that would be composed twice.
        is_opening = not number and body.claims[0].block.kind != "heading"
        like_lead = [row for row in rows if is_opening and may_be_in(lead, row)]
        for row in like_lead:
            fault, case = loss_of(whole, row, body.opening)
            # That a lead leaves something out is no fault to report.
            if not fault and (case is None or (not objection(case) and admits(case))):
                in_lead.append(row.position)
        for run in runs_of([row for row in rows if row not in like_lead]):
            sources = tuple(dict.fromkeys((*(row.source for row in run), plan.sources[0])))
            stored = in_order(*(db.maybe(COMPOSITIONS, source) for source in sources))
            meeting = Meeting(page, plan.topic.title, heading, run, sources)
            sentences, question = tell(meeting, stored, objection, admits)
            places = {row.key: row.position for row in run}
            topic = tuple(
                Sentence(said.markdown, tuple(places[key] for key in said.claims), said.opens)
                for said in sentences
            )
            prose += [topic] if topic else []
            wanted += [question] if question else []
    body = replace(body, in_opening=tuple(in_lead), prose=tuple(prose))
    return replace(body, claims=tuple(_with_quotes(body))), wanted


def _with_quotes(body: PageClaims) -> Iterator[Claim]:
    """A claim that was its own quote needs one once it is told in other words."""
    reworded = {n for topic in body.prose for said in topic if said.markdown for n in said.claims}
    for position, claim in enumerate(body.claims):
        is_due = position in reworded and not claim.quoted
        yield replace(claim, quoted=claim.block.text) if is_due else claim
