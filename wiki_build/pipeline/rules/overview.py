"""The overview and the hubs. An edit reaches its own topic's hub, and no other."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile

from msgspec import Struct

from wiki_build.distill import introductions
from wiki_build.distill.introductions import Subject
from wiki_build.distill.judge import Case
from wiki_build.distill.replies import in_order
from wiki_build.engine.database import Database
from wiki_build.engine.rules import ONCE
from wiki_build.hashing import digest_text, digest_value
from wiki_build.pages.rendering import overview
from wiki_build.pages.rendering.overview import Hub, Member, Named, Opening, Sentence
from wiki_build.pipeline.rules.composing import card_of, claims_of
from wiki_build.pipeline.rules.inputs import (
    INTRODUCTIONS,
    OVERVIEW_PATH,
    PAGES,
    PLACED,
    TOPIC,
    WRITTEN,
    has_writer,
    index,
    rule,
    settings,
    source_path,
)
from wiki_build.pipeline.rules.languages import with_words
from wiki_build.pipeline.rules.linking import links_of
from wiki_build.pipeline.rules.placing import name_of, tree_of
from wiki_build.pipeline.rules.rendering import language_of, related_of
from wiki_build.pipeline.rules.verdicts import Cases
from wiki_build.text.language import commonest, one_line, shorten
from wiki_build.text.phrases import GENERAL, phrase

_OPENING_SIZE = 280


class Guide(Struct, frozen=True):
    """The overview or a hub, as it is published."""

    path: str
    text: str
    digest: str
    prose: tuple[Sentence, ...]
    # The writer's sentences that have no verdict, and those that the judge has rejected.
    unheard: list[Case]
    rejected: list[tuple[Case, str]]


@rule(PAGES)
def member_of(db: Database, page: str) -> Member | None:
    """None for a page that is part of another."""
    record, parts = db.get(PLACED, page), list[str]()
    if record.sources:
        own, *rest = dropwhile(lambda b: b.page != page, db.get(tree_of, record.family).branches)
        if own.depth:
            return None
        parts = [branch.page for branch in takewhile(lambda branch: branch.depth, rest)]
    links = [link for each in (page, *parts) for link in db.get(links_of, each).links]
    chosen = dict.fromkeys(link.to for link in links if link.label is not None)
    chosen = chosen or dict.fromkeys(sorted(link.to for link in links if link.kind == "entity"))
    card, language = db.get(card_of, page), db.get(language_of, page)
    general = phrase(GENERAL, with_words(db, language))
    is_superseded = db.get(related_of, page).successors is not None
    is_cited = record.sources and not is_superseded and bool(db.maybe(WRITTEN, page))

    def named(pages: Sequence[str]) -> tuple[Named, ...]:
        return tuple(Named(each, *db.get(name_of, each)) for each in pages)

    return Member(
        page=page,
        card=card,
        shelf="" if card.category == general else card.category,
        language=language,
        parts=named(parts),
        links=named([other for other in chosen if other != page and other not in parts]),
        is_superseded=is_superseded,
        opening=_opening(db, page) if is_cited else None,
    )


@index(TOPIC)
def members_in_of(db: Database, page: str) -> dict[str, bool]:
    return {db.get(TOPIC, page).path: True}


@rule(members_in_of)
def hub_of(db: Database, path: str) -> Hub:
    pages = db.find(members_in_of, path)
    members = filter(None, (db.maybe(member_of, page) for page in pages))
    return overview.make_hub(db.get(TOPIC, min(pages)), members, lambda page: db.get(TOPIC, page))


@rule(members_in_of)
def hub_guide_of(db: Database, path: str) -> Guide | None:
    if path == (top := db.get(OVERVIEW_PATH)):
        return None
    hub, cases = db.get(hub_of, path), Cases(db, is_listing=True)
    prose = _prose(db, cases, hub.members, is_wiki=False)
    language = with_words(db, language_among(hub.members))
    text = overview.render_hub(hub, top, prose, language, settings(db).flavor)
    return _guide(path, text, prose, cases)


@rule(ONCE)
def overview_of(db: Database, _: str) -> Guide | None:
    if not (hubs := overview.in_order(db.all(hub_of).values())):
        return None
    members, cases = [member for hub in hubs for member in hub.members], Cases(db, is_listing=True)
    path, prose = db.get(OVERVIEW_PATH), _prose(db, cases, members, is_wiki=True)
    language = with_words(db, language_among(members))
    text = overview.render_overview(path, hubs, prose, language, settings(db).flavor)
    return _guide(path, text, prose, cases)


@rule(ONCE)
def unintroduced_of(db: Database, _: str) -> list[Subject]:
    hubs = overview.in_order(db.all(hub_of).values()) if has_writer(db) else []
    return introductions.unintroduced(in_order(db.maybe(INTRODUCTIONS)), hubs)


def guides(db: Database) -> list[Guide]:
    """The overview comes last, since it links to the others."""
    hubs = sorted(db.all(hub_guide_of).values(), key=lambda guide: guide.path)
    return [*hubs, *filter(None, [db.maybe(overview_of)])]


def language_among(members: Sequence[Member]) -> str:
    return commonest(member.language for member in members)


def _opening(db: Database, page: str) -> Opening | None:
    claims, card = db.get(claims_of, page), db.get(card_of, page)
    chosen = [claims.passages[n] for n in overview.opening_of(claims, card.summary)]
    if not (chosen := [(claim, passage) for claim, passage in chosen if claim not in claims.own]):
        return None
    # What a passage stands under may turn its meaning, as "Myths" does.
    above = (text for text in chosen[0][1].context[-1:] if text not in card.title)
    text = one_line(": ".join([*above, " ".join(passage.text for _, passage in chosen)]))
    spans = ((source_path(db, c.source), p.first, p.last, c.under) for c, p in chosen)
    return Opening(
        shorten(text, _OPENING_SIZE),
        digest_text(text)[:12],
        digest_value([card.title, text])[:12],
        tuple(dict.fromkeys(claim.source for claim, _ in chosen)),
        tuple(dict.fromkeys(spans)),
    )


def _prose(
    db: Database, cases: Cases, members: Sequence[Member], *, is_wiki: bool
) -> tuple[Sentence, ...]:
    def is_admitted(case: Case) -> bool:
        return cases.admits(case.key, lambda: case)

    said = introductions.offered(in_order(db.maybe(INTRODUCTIONS)), members, is_wiki=is_wiki)
    return tuple(sentence for sentence, case in said if is_admitted(case))


def _guide(path: str, text: str, prose: tuple[Sentence, ...], cases: Cases) -> Guide:
    unheard, rejected = list(cases.unheard.values()), list(cases.rejected.values())
    return Guide(path, text, digest_text(text), prose, unheard, rejected)
