"""Reading the overview and the hubs, and answering from them what the wiki is about."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.answering.findings import Finding, Statement
from wiki_build.answering.quotes import Quote, quote_at
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.walk import Walk
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.links.topics import arrange
from wiki_build.pages.rendering import overview
from wiki_build.pages.rendering.disk import is_guides_place
from wiki_build.pages.rendering.overview import Hub, Member, Named, Sentence
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.overview import (
    hub_guide_of,
    hub_of,
    language_among,
    overview_of,
)
from wiki_build.pipeline.rules.rendering import related_of
from wiki_build.pipeline.rules.similarity import embedding_of
from wiki_build.text.language import Language, fold
from wiki_build.text.phrases import listed, phrase

# A question about the whole has no word but these. Any other would be its subject.
_WHOLE = (
    r"wiki|knowledge base|corpus|collection|vault|documentation|docs|documents|notes|sources"
    r"|pages|dataset|知识库|维基|文档|资料|笔记"
)
_THEMES = r"themes|topics|subjects|areas|ideas|主题|话题|议题|内容|方面|领域"
_MAIN = (
    r"main|key|major|central|top|big|biggest|overall|recurring|common|broad|important"
    r"|主要|核心|大致|整体|总体|重要"
)
_COVERS = (
    r"about|cover(?:s|ed)?|contains?|discuss(?:ed|es)?|(?:is|s) in"
    r"|涵盖|覆盖|包含|包括|涉及|讨论|关于|介绍|记录|讲|有哪些|有什么"
)
_SUMS_UP = (
    r"overview|summary|summari[sz]e|big picture|gist|(?:start|begin)(?: reading)?"
    r"|总结|概括|概述|概览|总览|从哪[里儿]?(?:开始|读起|看起)"
)
_ASIDES = (
    r"what|which|where|are|is|s|does|do|can|could|should|you|i|me|my|our|we|us|the|this|these|an?"
    r"|of|in|on|to|across|all|whole|entire|here|there|give|tell|list|show|please|most|high level"
    r"|kinds?|short|brief|[这那][个些份套]?|整个|所有|全部|什么|哪些|哪几个|一下|我们?|应该|帮|给|请问?"
    r"|[本该的是有了都里中些吗呢啥读看最]"
)
_KINDS = {"whole": _WHOLE, "themes": _THEMES, "main": _MAIN, "covers": _COVERS, "sums": _SUMS_UP}
_KNOWN = re.compile(
    "(?a)"
    + "|".join(
        rf"(?P<{kind}>(?:\b|(?![a-z]))(?:{words})(?:(?<![a-z])|\b))"
        for kind, words in (_KINDS | {"aside": _ASIDES}).items()
    )
)
_MOST_TOPICS, _MOST_NAMED = 12, 3


class View(NamedTuple):
    hubs: list[Hub]
    # The overview's sentences, and the files by path.
    prose: tuple[Sentence, ...]
    texts: dict[str, str]


def view_of(snapshot: Snapshot) -> View:
    """A ledger of an earlier release has none until its next build."""
    if snapshot.whole is not snapshot:
        return _view_among(snapshot, snapshot.pages)
    if not (paths := snapshot.items_with(hub_of)):
        return View([], (), {})
    hubs, top = snapshot.values(hub_of, paths), snapshot.value(overview_of, "")
    below = snapshot.values(hub_guide_of, paths if len(paths) > 1 else ())
    texts = {guide.path: guide.text for guide in (top, *below.values()) if guide}
    return View(overview.in_order(hubs.values()), top.prose if top else (), texts)


def guide_text(snapshot: Snapshot, path: str) -> str | None:
    return snapshot.derived(view_of).texts.get(path) if is_guides_place(path) else None


def _view_among(snapshot: Snapshot, pages: Collection[str]) -> View:
    """Made anew from these pages alone. The writer saw others too, so its sentences stay out."""

    def shown(names: tuple[Named, ...]) -> tuple[Named, ...]:
        return tuple(name for name in names if name.page in pages)

    def cut(member: Member) -> Member:
        card = snapshot.cards[member.page]
        shelf = member.shelf if card.category == member.card.category else ""
        is_old = member.is_superseded and snapshot.value(related_of, member.page).successors
        own = replace(member, card=card, shelf=shelf, is_superseded=is_old not in (False, None))
        return replace(own, parts=shown(member.parts), links=shown(member.links))

    def language(members: Sequence[Member]) -> Language:
        return snapshot.whole.with_words(language_among(members))

    whole = (member for hub in snapshot.whole.derived(view_of).hubs for member in hub.members)
    if not (members := [cut(member) for member in whole if member.page in pages]):
        return View([], (), {})
    # A topic's name lasts only if these pages' titles have its words.
    known = {member.page: snapshot.pages[member.page].topic for member in members}
    topics = arrange(members, known, lambda page: snapshot.value(embedding_of, page).point)
    top, places = overview.places(topics.values(), filter(is_guides_place, snapshot.ids))
    placed = {name.page: places[topics[each.page]] for each in members for name in each.names}
    grouped: dict[overview.Place, list[Member]] = {place: [] for place in places.values()}
    for member in members:
        links = tuple(link for link in member.links if link.page in placed)
        grouped[placed[member.page]].append(replace(member, links=links))
    hubs = overview.in_order(overview.make_hub(*g, placed.__getitem__) for g in grouped.items())
    flavor = snapshot.project.settings.flavor
    texts = {
        hub.place.path: overview.render_hub(hub, top, (), language(hub.members), flavor)
        for hub in hubs
    }
    texts[top] = overview.render_overview(top, hubs, (), language(members), flavor)
    return View(hubs, (), texts)


def asks_for_themes(question: str) -> bool:
    text = " ".join(re.findall(r"\w+", fold(question)))
    if _KNOWN.sub("", text).strip():
        return False
    has = {match.lastgroup for match in _KNOWN.finditer(text)}
    # "What are topics?" and "Where do I start?" may be about something in the wiki.
    if "themes" in has:
        return bool(has & {"main", "whole", "covers", "sums"})
    return "whole" in has and bool(has & {"covers", "sums"})


def themes(walk: Walk, question: str, allowed: Collection[str] | None) -> Finding | None:
    """None unless the question is about the wiki as a whole."""
    if not asks_for_themes(question):
        return None
    snapshot = walk.snapshot
    view = snapshot.derived(view_of) if allowed is None else _view_among(snapshot, allowed)
    statements = [s for s in _statements(snapshot, view, walk.language) if s.quotes]
    if (count := sum(bool(hub.place.title) for hub in view.hubs)) > _MOST_TOPICS:
        walk.warn(walk.say("These are the largest of {count} topics in the overview.", count=count))
    return Finding(tuple(statements)) if statements else None


def _statements(snapshot: Snapshot, view: View, language: Language) -> Iterator[Statement]:
    def opening(*members: Member) -> tuple[Quote, ...]:
        return tuple(
            quote_at(snapshot, each.page, position)
            for each in members
            for position in overview.opening_of(
                snapshot.value(claims_of, each.page), each.card.summary
            )[: None if view.prose else 1]
        )

    def quoted(member: Member) -> Statement:
        quotes = opening(member)
        return Statement(f"{member.card.title}: {' '.join(q.text for q in quotes)}", quotes)

    yield from (Statement(plain_text(s.markdown), opening(*s.cites)) for s in view.prose)
    if len(view.hubs) == 1:
        yield from map(quoted, () if view.prose else view.hubs[0].ranked[:_MOST_TOPICS])
        return
    if not view.prose and (front := overview.front_page(view.hubs)):
        yield quoted(front)
    named = sorted((hub for hub in view.hubs if hub.place.title), key=lambda hub: -hub.size)
    for hub in overview.in_order(named[:_MOST_TOPICS]):
        best = hub.ranked[:_MOST_NAMED]
        titles = listed([f"“{member.card.title}”" for member in best], language)
        words = "{name}, with pages such as {words}."
        text = phrase(words, language, name=f"**{hub.place.title}**", words=titles)
        yield Statement(text, tuple(quote for each in best for quote in opening(each)[:1]))
