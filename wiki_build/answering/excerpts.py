"""Laying out a quote so that it can be read: whole, under its context, with its answer marked."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from msgspec import structs

from wiki_build.answering.findings import Statement
from wiki_build.answering.forms import asks_how, has_the_form
from wiki_build.answering.query import QuestionTerms
from wiki_build.answering.quotes import STATUS_LABELS, Quote, quotes_on, referred_to
from wiki_build.answering.ranking import Ranking
from wiki_build.answering.results import CONTEXT_MARK
from wiki_build.ingest.parsing.model import Item, Passage
from wiki_build.ingest.parsing.passages import is_question
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.text.language import Language, detect_language, one_line, size
from wiki_build.text.markup import backticks_around
from wiki_build.text.phrases import phrase
from wiki_build.text.sentences import split_sentences

_ENDS_SENTENCE = re.compile(r"[.!?。！？:：][\"'”’）)\]]*\Z")
_GOES_BACK = re.compile(
    r"(However|But|Yet|Instead|Otherwise|Therefore|Thus|So|Then|This|That|Th[eo]se|It|They)\b"
    r"|(He|She)\b|但|不过|然而|否则|因此|所以|这|它"
)
# The size up to which a quote goes on with the steps of a list.
_STEPS_SIZE = 900
# So many of a passage's sentences are put to the reranker.
_SENTENCES_READ = 4
# What a sentence's share of the question's words, and its form, count beside its relevance.
_WORDS, _FORM = 4, 3
_CLEAR_LEAD = 1
_FEW_ROWS = 4


def excerpts(ranking: Ranking, quotes: Sequence[Quote], *, is_answer: bool) -> list[Statement]:
    """Only an answer has marks."""
    question = ranking.query.text
    language, runs = detect_language(question), list[list[Quote]]()
    quotes = [each for quote in quotes for each in (quote, *referred_to(quote))]
    for quote in quotes:
        if not any(quote in run for run in runs):
            run = _run(quote, is_answer and not runs and asks_how(question))
            runs.append([each for each in run if not any(each in other for other in runs)])
    statements: list[Statement] = []
    for run in runs:
        own = next(quote for quote in quotes if quote in run)
        answer = _answering(ranking, own) if is_answer and not statements else ""
        if answer and (row := _only_row(own, answer, ranking.query.terms)):
            own, run = row, [row]
        context = run[0].context or [run[0].source]
        label = STATUS_LABELS.get(own.status)
        heading = f"({phrase(label, language)}) " if label else ""
        body = _body([quote.passage for quote in run], answer, language)
        text = f"{CONTEXT_MARK}{heading}{one_line(' › '.join(context))}\n{body}"
        statements.append(Statement(text, (own, *(quote for quote in run if quote != own))))
    return statements


def as_read(quote: Quote) -> str:
    """In the source's own words, also where its page has a model's."""
    on_page = quote.snapshot.value(claims_of, quote.page).passages if quote.page else ()
    quoted = next((claim.quoted for claim, passage in on_page if passage == quote.passage), "")
    return quoted or _body([quote.passage], "", "en").rstrip("\n")


def rows_of(passage: Passage) -> str:
    return _body([passage], "", "en").rstrip("\n") if len(passage.items) > 1 else ""


def _run(quote: Quote, wants_steps: bool) -> list[Quote]:
    """With the rest of its sentence, what it goes back to, and what it announces."""
    on_page = quotes_on(quote.snapshot, quote.page) if quote.page else [quote]
    first = last = on_page.index(quote)

    def are_joined(place: int, *, forwards: bool) -> bool:
        one, other = on_page[place].passage, on_page[place + 1].passage
        if on_page[place].source != on_page[place + 1].source:
            return False
        is_prose = not (one.is_code or other.is_code or other.header or _opens_item(other))
        if is_prose and 0 <= other.first - one.last <= 1 and one.text not in other.context:
            is_cut = not _ENDS_SENTENCE.search(one.text) and size(one.text + other.text) > 400
            goes_back = place + 1 == first == last and _GOES_BACK.match(other.text)
            if is_cut or (goes_back and not forwards):
                return True
        is_announced = one.text.endswith((":", "：")) or is_question(one.text) or wants_steps
        filled = sum(size(each.text) for each in on_page[first : place + 1])
        is_step = wants_steps and _opens_item(other) and other.first - one.last <= 2
        goes_on = (is_announced and introduces(one, other)) or is_step
        return forwards and goes_on and filled < _STEPS_SIZE

    while first and are_joined(first - 1, forwards=False):
        first -= 1
    while last + 1 < len(on_page) and are_joined(last, forwards=True):
        last += 1
    return on_page[first : last + 1]


def introduces(passage: Passage, following: Passage) -> bool:
    return any(passage.text.endswith(above.lstrip("…")) for above in following.context[-2:])


def _only_row(quote: Quote, answer: str, terms: QuestionTerms) -> Quote | None:
    """Of a long table: the row that answers, if no other has as much of the question."""
    passage, lines = quote.passage, quote.passage.quote.split("\n")
    rows = [item for item in passage.items if item.cells]
    if len(rows) <= _FEW_ROWS or len(lines) != passage.last - passage.first + 1:
        return None
    rival, row = sorted(rows, key=lambda row: terms.share_in(row.text))[-2:]
    if row.text != answer or terms.held_by(row.text) <= terms.held_by(rival.text):
        return None
    line = lines[row.first - passage.first]
    narrow = structs.replace(
        passage, first=row.first, last=row.last, quote=line, text=answer, items=(row,)
    )
    return replace(quote, passage=narrow)


def _opens_item(passage: Passage) -> bool:
    return bool(passage.items and passage.items[0].marker)


def _answering(ranking: Ranking, quote: Quote) -> str:
    """The sentence, item or row that answers best."""
    passage, query, terms = quote.passage, ranking.query, ranking.query.terms
    pieces = [item.text for item in passage.items] or split_sentences(passage.text)
    if passage.is_code or len(pieces) < 2:
        return "" if passage.is_code else passage.text
    # A question in a FAQ is not its own answer.
    shares = {text: terms.share_in(text) for text in pieces if not is_question(text)}
    for question, answer in pairwise(pieces):
        if is_question(question) and answer in shares:
            shares[answer] = terms.share_in(f"{question} {answer}")
    worth = {t: _WORDS * s + _FORM * has_the_form(query.text, t) for t, s in shares.items()}
    likely = sorted(worth, key=lambda text: -worth[text])[:_SENTENCES_READ]
    for text, score in zip(likely, ranking.relevance(quote, likely), strict=False):
        worth[text] += score
    likely.sort(key=lambda text: -worth[text])
    # A list is read whole, and a mark on a doubtful item would lead away from the right one.
    is_doubtful = len(likely) > 1 and worth[likely[0]] - worth[likely[1]] < _CLEAR_LEAD
    return "" if is_doubtful and _opens_item(passage) else "".join(likely[:1])


def _body(run: Sequence[Passage], answer: str, language: Language) -> str:
    lines: list[str] = []
    header: tuple[str, ...] = ()
    for is_prose, group in groupby(run, key=lambda passage: not (passage.is_code or passage.items)):
        passages = list(group)
        if is_prose:
            text = one_line("\n".join(passage.text for passage in passages))
            lines.append(_prose(text, answer, language, may_reorder=len(passages) == len(run)))
            continue
        for passage in passages:
            if passage.is_code:
                fence = backticks_around(passage.text, 3)
                lines.append(f"{fence}\n{passage.text}\n{fence}")
                continue
            if passage.header and passage.header != header:
                lines += [_row(passage.header), _row(["---"] * len(passage.header))]
            header = passage.header
            shown = (item for item in passage.items if not item.cells or item.cells != header)
            lines += (_item(item, item.text == answer) for item in shown)
    # The marks of its citations would become part of a fence or a row.
    return "\n".join(lines) + "\n" * (run[-1].is_code or bool(run[-1].header))


def _prose(text: str, answer: str, language: Language, *, may_reorder: bool) -> str:
    sentences = split_sentences(text)
    at = next((n for n, each in enumerate(sentences) if answer and answer[:200] in each), None)
    if at is None:
        return text
    start = at if may_reorder else 0
    while start and (_GOES_BACK.match(sentences[start]) or is_question(sentences[start - 1])):
        start -= 1
    sentences[at] = f"**{sentences[at]}**"
    joint = "" if detect_language(text) == "zh" else " "
    before = phrase("Before it: {words}", language, words=joint.join(sentences[:start]))
    return joint.join(sentences[start:]) + f"\n{before}" * bool(start)


def _item(item: Item, is_marked: bool) -> str:
    if item.cells:
        return _row([f"**{cell}**" if is_marked and cell else cell for cell in item.cells])
    return item.marker + (f"**{item.text}**" if is_marked else item.text)


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
