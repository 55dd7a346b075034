"""Answering with quotes: enter by search, follow the links, and cite what covers the question."""

from dataclasses import dataclass

from msgspec import Struct

from wiki_build.answering.published import Published
from wiki_build.answering.search import Query, best_per_page, make_query, match_passages
from wiki_build.answering.terms import QuestionTerms
from wiki_build.build.targets import CARD, CLAIMS, LINKS, WORDING
from wiki_build.embeddings.vectors import in_context, unpack, vector_key
from wiki_build.text.language import detect_language, size
from wiki_build.text.phrases import listed, phrase

ENTRY_PAGES = 3
MOST_PAGES = 6
MOST_QUOTES = 3
# A further quote must bring this share of the question, or be nearly as good as the first.
_NEW_SHARE = 0.1
_NEARLY_AS_GOOD = 0.85
_FOUND = 0.5


class Citation(Struct, frozen=True):
    source: str
    lines: tuple[int, int]
    quote: str
    page: str


class PageRead(Struct, frozen=True):
    path: str
    title: str
    sources: tuple[str, ...]


class Step(Struct, frozen=True):
    action: str
    page: str
    reason: str


class Answer(Struct, frozen=True):
    found: bool
    answer: str
    citations: list[Citation]
    pages: list[PageRead]
    trail: list[Step]


@dataclass(frozen=True)
class _Evidence:
    page: str
    position: int
    cosine: float
    terms: frozenset[str]
    score: float


class _Reader:
    """Weighs the passages of any page against one question."""

    def __init__(self, published: Published, query: Query) -> None:
        self._published = published
        self._query = query
        self._pages: dict[str, list[_Evidence]] = {}
        self.terms = QuestionTerms(query.text)

    def evidence_on(self, page: str) -> list[_Evidence]:
        if page not in self._pages:
            self._pages[page] = self._weigh(page)
        return self._pages[page]

    def worth(self, evidence: _Evidence, covered: frozenset[str]) -> float:
        return evidence.score + 0.5 * self.terms.share(evidence.terms - covered)

    def _weigh(self, page: str) -> list[_Evidence]:
        wording = self._published.value(WORDING, page)
        model, vectors = self._published.generation.model, self._published.ledger.vectors
        context = vectors.get(vector_key(model, wording.context))
        in_title = self.terms.held_by(" ".join((wording.title, *wording.aliases)))
        found = []
        for position, (role, text) in enumerate(wording.passages):
            if role == "heading":
                continue
            cosine = 0.0
            if stored := vectors.get(vector_key(model, text)):
                vector = in_context(unpack(stored), unpack(context) if context else None)
                cosine = round(float(vector @ self._query.vector), 3)
            own = self.terms.held_by(text)
            share = self.terms.share(own) + 0.6 * self.terms.share(in_title - own)
            # A few words or a lead-in can match well and say nothing.
            is_slight = size(text) < 40 or text.endswith((":", "："))
            score = (cosine + share) / 2 * (0.85 if is_slight else 1)
            found.append(_Evidence(page, position, cosine, own | in_title, score))
        return found


def ask(published: Published, question: str) -> Answer:
    query = make_query(published, question)
    if query is None:
        return Answer(False, phrase("Nothing found.", detect_language(question)), [], [], [])
    reader = _Reader(published, query)
    entries = best_per_page(match_passages(published, query))[:ENTRY_PAGES]
    trail = {
        m.page: Step("search", published.pages[m.page].path, "matches the question")
        for m in entries
    }
    _follow_links(published, reader, trail)
    quotes = _choose_quotes(reader, list(trail))

    best = {p: max((e.score for e in reader.evidence_on(p)), default=0.0) for p in trail}
    order = dict.fromkeys([*(q.page for q in quotes), *sorted(trail, key=lambda p: -best[p])])
    cards = [published.value(CARD, page) for page in order]
    pages = [PageRead(card.path, card.title, card.sources) for card in cards]
    if not _is_answered(reader, quotes):
        return Answer(False, _not_found(question, pages), [], pages, list(trail.values()))
    citations, paragraphs = [], []
    for number, quote in enumerate(quotes, start=1):
        claim, passage = published.value(CLAIMS, quote.page).passages[quote.position]
        source, path = published.source_path(claim.source), published.pages[quote.page].path
        citations.append(Citation(source, (passage.first, passage.last), passage.quote, path))
        paragraphs.append(f"{passage.text} [{number}]")
    return Answer(True, "\n\n".join(paragraphs), citations, pages, list(trail.values()))


def _follow_links(published: Published, reader: _Reader, trail: dict[str, Step]) -> None:
    """While part of the question is open, take the link whose page best covers that part."""
    while len(trail) < MOST_PAGES:
        quotes = _choose_quotes(reader, list(trail))
        covered = frozenset(term for quote in quotes for term in quote.terms)
        options = [
            (reader.worth(evidence, covered), link, origin)
            for origin in dict.fromkeys(quote.page for quote in quotes)
            for link in published.value(LINKS, origin).links
            if link.to not in trail
            for evidence in reader.evidence_on(link.to)
            if reader.terms.share(evidence.terms - covered) >= _NEW_SHARE
        ]
        if not options:
            return
        _, link, origin = max(options, key=lambda option: option[0])
        reason = f"from {published.pages[origin].path}: {link.reason}"
        trail[link.to] = Step("navigate", published.pages[link.to].path, reason)


def _choose_quotes(reader: _Reader, pages: list[str]) -> list[_Evidence]:
    candidates = [evidence for page in pages for evidence in reader.evidence_on(page)]
    quotes = [max(candidates, key=lambda evidence: evidence.score)] if candidates else []
    while quotes and len(quotes) < MOST_QUOTES:
        covered = frozenset(term for quote in quotes for term in quote.terms)
        useful = [
            evidence
            for evidence in candidates
            if evidence not in quotes
            and (
                evidence.score >= _NEARLY_AS_GOOD * quotes[0].score
                or (
                    evidence.score >= quotes[0].score / 2
                    and reader.terms.share(evidence.terms - covered) >= _NEW_SHARE
                )
            )
        ]
        if not useful:
            break
        quotes.append(max(useful, key=lambda evidence: reader.worth(evidence, covered)))
    return quotes


def _is_answered(reader: _Reader, quotes: list[_Evidence]) -> bool:
    if not quotes:
        return False
    share = reader.terms.share(frozenset(term for quote in quotes for term in quote.terms))
    cosine = max(quote.cosine for quote in quotes)
    # Meaning alone can suffice: a question in another language shares no words with its answer.
    return (share + cosine) / 2 >= _FOUND or cosine >= 0.62


def _not_found(question: str, pages: list[PageRead]) -> str:
    language = detect_language(question)
    nearest = listed([f"“{page.title}”" for page in pages[:ENTRY_PAGES]], language)
    return phrase("Nothing found.", language) + (
        phrase(" The nearest pages are {words}.", language, words=nearest) if pages else ""
    )
