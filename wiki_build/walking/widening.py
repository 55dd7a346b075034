"""The last resort before "not found": source text that a distilled page left out."""

from collections import defaultdict

from wiki_build.answering.coverage import has_unpublished_claims
from wiki_build.answering.query import embed
from wiki_build.answering.quotes import Quote
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.composing import claims_of
from wiki_build.build.rules.reading import document_of
from wiki_build.build.rules.rendering import page_of
from wiki_build.pages.claims import Claim
from wiki_build.text.language import fold
from wiki_build.walking.evidence import Evidence, Reader

# Each must be embedded first.
_FROM_SOURCES = 6
_SIFTED = 60


def from_sources(reader: Reader) -> list[Evidence]:
    if not (quotes := _by_their_words(reader)):
        return []
    vectors = embed(reader.snapshot, [quote.passage.text for quote in quotes], are_queries=False)
    return list(map(reader.off_page, quotes, (vectors @ reader.query.vector).round(3).tolist()))


def _by_their_words(reader: Reader) -> list[Quote]:
    """They have no vectors."""
    snapshot, terms, allowed = reader.snapshot, reader.query.terms, reader.query.allowed_pages
    # A source's text may be about any of its pages, so the filters must let all of them through.
    hidden = () if allowed is None else snapshot.pages.keys() - allowed
    barred = {source for page in hidden for source in snapshot.pages[page].sources}
    texts = [e for s, own in snapshot.derived(_left_out).items() if s not in barred for e in own]
    # A stem is nearly always the start of its word, which is far quicker to look for.
    starts = {term: term[:-1] if term.endswith("i") else term for term in terms.weights}
    texts.sort(key=lambda e: -sum(terms.weights[t] for t, start in starts.items() if start in e[0]))
    shares = {quote: terms.share(terms.held_by(text)) for text, quote in texts[:_SIFTED]}
    return sorted(filter(shares.get, shares), key=lambda quote: -shares[quote])[:_FROM_SOURCES]


def _left_out(snapshot: Snapshot) -> dict[str, list[tuple[str, Quote]]]:
    """By source, the folded text of each passage that distilled pages do not show as it is.

    What a person took off a page, or what waits for review, must not come back this way, even
    if a scope hides that page. The rest of a hidden page's text is as if no page held it.
    """
    whole, readable = snapshot.whole, set(snapshot.source_ids.values())
    held = {problem.path for problem in whole.generation.held}
    cited: dict[str, list[Claim]] = defaultdict(list)
    shown: dict[str, set[str]] = defaultdict(set)
    guarded: set[str] = set()
    for page, record in whole.pages.items():
        if record.is_distilled and record.sources:
            if record.path in held or whole.value(page_of, page).note:
                guarded.update(record.sources)
            for claim in whole.value(claims_of, page).compiled:
                cited[claim.source].append(claim)
                if page in snapshot.pages:
                    shown[claim.source].update(passage.text for passage in claim.block.passages)
    found = {}
    for source in sorted(cited.keys() & readable - guarded):
        if has_unpublished_claims(whole, source, cited[source]):
            continue
        path, blocks = snapshot.source_path(source), snapshot.value(document_of, source).blocks
        passages = (p for block in blocks if block.kind != "heading" for p in block.passages)
        left = (p for p in passages if p.text not in shown[source])
        found[source] = [(fold(" ".join((*p.context, p.text))), Quote(path, p)) for p in left]
    return found
