"""An answer without a chat model: the few passages of a walk that cover the question."""

import re
from collections.abc import Iterator, Sequence

from wiki_build.answering.query import embed
from wiki_build.answering.quotes import Quote
from wiki_build.embeddings.vectors import in_context
from wiki_build.text.language import fold, size
from wiki_build.text.markup import backticks_around
from wiki_build.walking.compass import Option
from wiki_build.walking.evidence import Evidence, Reader, terms_of
from wiki_build.walking.expedition import Expedition
from wiki_build.walking.findings import Finding, Statement
from wiki_build.walking.forms import asks_how, parts_of
from wiki_build.walking.rows import narrowed
from wiki_build.walking.widening import widen

_MOST_QUOTES = 4
# The least share of a question that is worth another quote.
_NEW_SHARE = 0.1
# What a further quote must score, as a share of the first one's score. Least is asked of one that
# adds something from a page that the walk was sure of: a second step shares few words with the
# question.
_IF_SURE, _IF_NEW, _OTHERWISE = 0.15, 0.6, 0.9
_SURE_CHANCE, _SURE_ODDS = 0.25, 3
# For the first page of the walk, and less for the next ones.
_HEAD_START = 0.12
# Instructions are quoted on until they have this size, or this many passages.
_STEPS_SIZE, _MOST_STEPS = 400, 4
_GOES_BACK = re.compile(
    r"(However|But|Yet|Instead|Otherwise|Therefore|Thus|So|Then|This|That|These|It|They)\b"
    r"|但|不过|然而|否则|因此|所以|这|它"
)
_LOOSE_MATCH = "These passages are near in meaning, but have few of the question's words."
_BY_FEEDBACK = "Earlier feedback led to these passages, which have few of the question's words."


def quote_an_answer(expedition: Expedition, reader: Reader) -> Finding:
    walked, quotes, missing = expedition.ranked, list[Quote](), []
    parts = _readers_of_parts(reader)
    for own in parts or [reader]:
        chosen = _choose(own, walked, quotes, is_part=bool(parts))
        is_answered = own.answers(chosen)
        if led := _by_feedback(expedition, own, chosen if is_answered else [], bool(parts)):
            chosen = led
        elif not is_answered:
            if expedition.trail[-1].action != "widen":
                expedition.note_wider_search()
            chosen = [
                evidence for evidence in widen(own, expedition.read) if own.answers([evidence])
            ][:2]
        if chosen:
            if not led:
                _warn_of_doubts(expedition, own, chosen)
            quotes += narrowed(_with_sequels(own, chosen), own.terms)
        else:
            missing.append(own.question.strip())
    statements = tuple(Statement(_shown(quote), (quote,)) for quote in dict.fromkeys(quotes))
    return Finding(statements, missing=tuple(missing)) if quotes else Finding()


def _by_feedback(
    expedition: Expedition, reader: Reader, found: list[Evidence], is_part: bool
) -> list[Evidence]:
    """What is quoted in place of `found`, if people have said which pages answer the question."""
    led, quoted = reader.led, [evidence.quote.page for evidence in found]
    if found and (is_part or set(led.corrected) <= set(quoted[: len(led.corrected)])):
        return []
    pages = [page for page in (led.corrected if found else led.aliases) if page in expedition.read]
    best = reader.best_on(pages)[: 1 if is_part else _MOST_QUOTES]
    if best and not reader.answers(best):
        expedition.warn(expedition.say(_BY_FEEDBACK))
    return best and [*best, *(each for each in found if each not in best)][:_MOST_QUOTES]


def _readers_of_parts(reader: Reader) -> list[Reader]:
    if not (parts := parts_of(reader.question)):
        return []
    # One part may say "it" for what another names.
    vectors = (in_context(reader.query.vector, own) for own in embed(reader.edition, parts))
    return [Reader(reader.edition, reader.query, pair) for pair in zip(parts, vectors, strict=True)]


def _choose(
    reader: Reader, walked: Sequence[Option], taken: Sequence[Quote], *, is_part: bool
) -> list[Evidence]:
    """The best pages come first in `walked`, but for the whole question and not for a part."""
    places = {option.page: place for place, option in enumerate(walked, 1)}
    candidates = [evidence for page in places for evidence in reader.evidence_on(page)]
    if not candidates:
        return []
    start = 0 if is_part else _HEAD_START
    best = max(candidates, key=lambda e: e.score + start / places[e.quote.page])
    fresh = [e for e in candidates if e.quote not in taken and e.score >= best.score * _OTHERWISE]
    chosen = [best if best.quote not in taken else max(fresh, key=_score, default=best)]
    while len(chosen) < _MOST_QUOTES and (
        more := _next(reader, chosen, candidates, walked, is_part)
    ):
        chosen += more
    return chosen


def _next(
    reader: Reader,
    chosen: list[Evidence],
    candidates: list[Evidence],
    walked: Sequence[Option],
    is_part: bool,
) -> list[Evidence]:
    terms, covered, best = reader.terms, terms_of(chosen), chosen[0].score
    quoted = {evidence.quote.page for evidence in chosen}
    said = {fold(evidence.quote.passage.text) for evidence in chosen}
    rest = [e for e in candidates if fold(e.quote.passage.text) not in said]

    def adds(evidence: Evidence) -> bool:
        return terms.share(evidence.terms - covered) >= _NEW_SHARE

    def worth(evidence: Evidence) -> float:
        return evidence.score + 0.5 * terms.share(evidence.terms - covered)

    is_open = 1 - terms.share(covered) >= _NEW_SHARE / 2
    for option in (o for o in walked if o.page not in quoted and o.chance >= _SURE_CHANCE):
        own = [e for e in rest if e.quote.page == option.page and e.score >= best * _IF_SURE]
        if option.origin in quoted and option.odds >= _SURE_ODDS and is_open and own:
            return [*_bridging(reader, option, chosen), max(own, key=worth)]
        if not is_part and (adding := [*filter(adds, own)]):
            return [max(adding, key=worth)]
    useful = [e for e in rest if e.score >= best * _IF_NEW and adds(e)]
    useful = useful or [e for e in rest if e.score >= best * _OTHERWISE and len(chosen) < 3]
    return [max(useful, key=worth)] if useful and not is_part else []


def _bridging(reader: Reader, option: Option, chosen: list[Evidence]) -> list[Evidence]:
    """The passage that shows why the next page has to do with it, unless one is quoted."""
    name = fold(option.bridge.strip("`"))
    naming = [e for e in reader.evidence_on(option.origin) if name in fold(e.quote.passage.text)]
    if not naming or any(evidence in chosen for evidence in naming):
        return []
    return [max(naming, key=_score)]


def _with_sequels(reader: Reader, chosen: Sequence[Evidence]) -> list[Quote]:
    wants_steps = asks_how(reader.question)
    runs = [
        [*_prequel(reader, each), each, *_sequels(reader, each, wants_steps and not place)]
        for place, each in enumerate(chosen)
    ]
    # One that was chosen for itself too still belongs after what announces it.
    later = {evidence.quote for run in runs for evidence in run[1:]}
    return [evidence.quote for run in runs if run[0].quote not in later for evidence in run]


def _prequel(reader: Reader, evidence: Evidence) -> list[Evidence]:
    """The part of its paragraph that an opening "However" or "This" goes back to."""
    if not (evidence.quote.page and _GOES_BACK.match(evidence.quote.passage.text)):
        return []
    on_page, line = reader.evidence_on(evidence.quote.page), evidence.quote.passage.first
    before = [e for e in on_page[: on_page.index(evidence)][-1:] if e.section == evidence.section]
    return [each for each in before if 0 <= line - each.quote.passage.last <= 1]


def _sequels(reader: Reader, evidence: Evidence, wants_steps: bool) -> Iterator[Evidence]:
    """What matches a question often only announces the answer, with a colon or without."""
    on_page = reader.evidence_on(evidence.quote.page) if evidence.quote.page else [evidence]
    last, filled = evidence, size(evidence.quote.passage.text)
    for later in on_page[on_page.index(evidence) + 1 :][:_MOST_STEPS]:
        is_step = wants_steps and (filled < _STEPS_SIZE or later.quote.passage.is_code)
        # An opening sentence may stand above the heading of the steps.
        is_opening = is_step and last is on_page[0] and later.section[0] == last.section[0]
        if not ((later.section == last.section and (last.announces or is_step)) or is_opening):
            return
        yield later
        last, filled = later, filled + size(later.quote.passage.text)


def _warn_of_doubts(expedition: Expedition, reader: Reader, chosen: Sequence[Evidence]) -> None:
    held = terms_of(chosen)
    unknown = [f"“{word}”" for term, word in reader.unknown_words.items() if term not in held]
    if not reader.is_close(chosen):
        expedition.warn(expedition.say(_LOOSE_MATCH))
    elif unknown:
        expedition.warn(expedition.say("No page has {words}.", words=", ".join(unknown)))


def _score(evidence: Evidence) -> float:
    return evidence.score


def _shown(quote: Quote) -> str:
    text = quote.passage.text
    if not quote.passage.is_code:
        return text
    fence = backticks_around(text, 3)
    return f"{fence}\n{text}\n{fence}\n"
