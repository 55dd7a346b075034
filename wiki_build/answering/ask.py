"""Answering with quotes: enter by search, follow the links, and cite what covers the question."""

from collections.abc import Callable
from typing import Literal

from wiki_build.answering.browsing import find_page
from wiki_build.answering.edition import Edition
from wiki_build.answering.evidence import NEW_SHARE, Evidence, Reader, terms_of
from wiki_build.answering.published import Published
from wiki_build.answering.results import Answer, Citation, PageLink, PageRead, Question, Step
from wiki_build.answering.search import best_per_page, make_query, match_passages
from wiki_build.build.targets import CARD, CLAIMS, LINKS, WORDING
from wiki_build.text.language import detect_language
from wiki_build.text.phrases import listed, phrase

ENTRY_PAGES = 3
MOST_PAGES = 6
_FOUND = 0.5
_SAME_MEANING = 0.58


def links_of(edition: Edition, name: str, question: str) -> list[PageLink]:
    page, found = find_page(edition, name), []
    for origin in edition.cards:
        for link in edition.value(LINKS, origin).links:
            if page in (origin, link.to):
                card = edition.cards[link.to if origin == page else origin]
                reason = link.reason if origin == page else link.reason_back
                way: Literal["out", "in"] = "out" if origin == page else "in"
                found.append(
                    PageLink(
                        card.path,
                        card.title,
                        way,
                        link.kind,
                        link.relation,
                        reason,
                        link.confidence,
                    )
                )
    return found[:8] if question else found


def ask(published: Edition, asked: Question, on_step: Callable[[Step], None] | None) -> Answer:
    question = asked.question
    query = make_query(published, question)
    if query is None:
        return Answer(False, phrase("Nothing found.", detect_language(question)), [], [], [])
    reader = Reader(published, query)
    entries = best_per_page(match_passages(published, query))[:ENTRY_PAGES]
    trail = {
        m.page: Step("search", published.pages[m.page].path, "among the best search hits")
        for m in entries
    }
    _follow_links(published, reader, trail)
    for step in trail.values() if on_step else ():
        on_step(step)  # type: ignore[misc]
    quotes = reader.quotes_from(list(trail))

    best = {p: max((e.score for e in reader.evidence_on(p)), default=0.0) for p in trail}
    order = dict.fromkeys([*(q.page for q in quotes), *sorted(trail, key=lambda p: -best[p])])
    cards = [published.value(CARD, page) for page in order]
    pages = [PageRead(card.path, card.title, card.sources) for card in cards]
    if not _is_answered(reader, quotes):
        return Answer(False, _not_found(question, pages), [], pages, list(trail.values()))
    citations, paragraphs = [], []
    for page, position in dict.fromkeys(p for q in quotes for p in _with_sequel(published, q)):
        claim, passage = published.value(CLAIMS, page).passages[position]
        source, path = published.source_path(claim.source), published.pages[page].path
        citations.append(Citation(source, (passage.first, passage.last), passage.quote, path))
        text = f"```\n{passage.text}\n```\n" if passage.is_code else f"{passage.text} "
        paragraphs.append(f"{text}[{len(citations)}]")
    return Answer(True, "\n\n".join(paragraphs), citations, pages, list(trail.values()))


def _with_sequel(published: Published, quote: Evidence) -> list[tuple[str, int]]:
    """A passage that ends in a colon only announces the answer, so what follows comes too."""
    passages = published.value(WORDING, quote.page).passages
    positions = [quote.position]
    if passages[quote.position][1].endswith((":", "：")):
        later = range(quote.position + 1, len(passages))
        positions += [p for p in later if passages[p][0] in ("prose", "code")][:1]
    return [(quote.page, position) for position in positions]


def _follow_links(published: Published, reader: Reader, trail: dict[str, Step]) -> None:
    """While part of the question is open, take the link whose page best covers that part."""
    while len(trail) < MOST_PAGES:
        quotes = reader.quotes_from(list(trail))
        covered = terms_of(quotes)
        options = [
            (reader.worth(evidence, covered), link, origin)
            for origin in dict.fromkeys(quote.page for quote in quotes)
            for link in published.value(LINKS, origin).links
            if link.to not in trail
            for evidence in reader.evidence_on(link.to)
            if reader.terms.share(evidence.terms - covered) >= NEW_SHARE
        ]
        if not options:
            return
        _, link, origin = max(options, key=lambda option: option[0])
        reason = f"from {published.pages[origin].path}: {link.reason}"
        trail[link.to] = Step("navigate", published.pages[link.to].path, reason)


def _is_answered(reader: Reader, quotes: list[Evidence]) -> bool:
    if not quotes or not reader.terms.weights:
        return False
    share = reader.terms.share(terms_of(quotes))
    cosine = max(quote.cosine for quote in quotes)
    # Meaning alone can suffice: a question in another language shares no words with its answer.
    return (share + cosine) / 2 >= _FOUND or cosine >= _SAME_MEANING


def _not_found(question: str, pages: list[PageRead]) -> str:
    language = detect_language(question)
    nearest = listed([f"“{page.title}”" for page in pages[:ENTRY_PAGES]], language)
    return phrase("Nothing found.", language) + (
        phrase(" The nearest pages are {words}.", language, words=nearest) if pages else ""
    )
