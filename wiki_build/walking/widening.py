"""The last resort before "not found": passages beyond the walk, and text that no page holds."""

from collections import defaultdict
from collections.abc import Collection

from wiki_build.answering.edition import Edition
from wiki_build.answering.query import Query, embed
from wiki_build.answering.quotes import Quote, quote_at
from wiki_build.answering.search import best_matches
from wiki_build.build.targets import CLAIMS, DOCUMENT, PAGE
from wiki_build.text.language import fold
from wiki_build.walking.evidence import Evidence, Reader

_FURTHER_PAGES = 6
# Each must be embedded first.
_FROM_SOURCES = 8
_SIFTED = 60


def widen(edition: Edition, query: Query, reader: Reader, read: Collection[str]) -> list[Evidence]:
    """The best first."""
    matches = [m for m in best_matches(query, len(read) + _FURTHER_PAGES) if m.page not in read]
    hits = {quote_at(edition, page, position) for page, position, _ in matches[:_FURTHER_PAGES]}
    pages = dict.fromkeys(match.page for match in matches[:_FURTHER_PAGES])
    found = [e for page in pages for e in reader.evidence_on(page) if e.quote in hits]
    if quotes := _from_sources(edition, query):
        cosines = embed(edition, [quote.passage.text for quote in quotes]) @ query.vector
        found += [
            reader.weigh(quote, round(float(cosine), 3), frozenset())
            for quote, cosine in zip(quotes, cosines, strict=True)
        ]
    return sorted(found, key=lambda evidence: -evidence.score)


def _from_sources(edition: Edition, query: Query) -> list[Quote]:
    """Found by their words, since they have no vectors."""
    terms, passages = query.terms, query.passages
    allowed = {
        source
        for page, is_allowed in zip(passages.pages, query.allowed, strict=True)
        if is_allowed and edition.pages[page].is_distilled
        for source in edition.pages[page].sources
    }
    left_out = edition.derived(_left_out) if allowed else {}
    texts = [entry for source in sorted(allowed) for entry in left_out.get(source, ())]
    # A stem is nearly always the start of its word, which is far quicker to look for.
    starts = {term: term[:-1] if term.endswith("i") else term for term in terms.weights}
    texts.sort(key=lambda e: -sum(terms.weights[t] for t, start in starts.items() if start in e[0]))
    shares = {quote: terms.share(terms.held_by(text)) for text, quote in texts[:_SIFTED]}
    return sorted(filter(shares.get, shares), key=lambda quote: -shares[quote])[:_FROM_SOURCES]


def _left_out(edition: Edition) -> dict[str, list[tuple[str, Quote]]]:
    """By source, the folded text of each passage that distilled pages do not show as it is."""
    shown = defaultdict(set)
    distilled = {page: record for page, record in edition.pages.items() if record.is_distilled}
    for page in edition.pages:
        for claim, passage in edition.value(CLAIMS, page).passages:
            shown[claim.source].add(passage.text)
    # What a person took off a page, or corrected there, must not come back this way.
    edited = {s for p, r in distilled.items() if edition.value(PAGE, p).note for s in r.sources}
    found = {}
    for source in {source for record in distilled.values() for source in record.sources} - edited:
        path, blocks = edition.source_path(source), edition.value(DOCUMENT, source).blocks
        passages = (p for block in blocks if block.kind != "heading" for p in block.passages)
        found[source] = [
            (fold(p.text), Quote(path, p)) for p in passages if p.text not in shown[source]
        ]
    return found
