"""Saving an answer as a note, with the passages that it cites."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile

import msgspec

from wiki_build.answering.browsing import find_page
from wiki_build.answering.excerpts import introduces
from wiki_build.answering.results import CONTEXT_MARK
from wiki_build.answering.snapshot import Snapshot
from wiki_build.distill.quotes import literal_markdown, markdown_of
from wiki_build.errors import NotFoundError, UsageError
from wiki_build.ingest.parsing.model import Passage
from wiki_build.ingest.parsing.passages import last_sentence
from wiki_build.ingest.paths import is_filed_answer, original_path
from wiki_build.learning.access import UNPUBLISHED, Access, free_note_path, publish
from wiki_build.learning.requests import Cited, Filed, ToFile
from wiki_build.pages.claims import is_quotation
from wiki_build.pages.titles import is_comparison
from wiki_build.pipeline.notes import answers
from wiki_build.pipeline.notes.answers import FiledAnswer, Premise, Said
from wiki_build.pipeline.notes.decisions import is_superseded
from wiki_build.pipeline.notes.records import changing_notes, save_note
from wiki_build.pipeline.private_answers import filed_answers
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.reading import document_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.project import ANSWERS_FOLDER
from wiki_build.text.language import UNSPACED, one_line, shorten
from wiki_build.text.markup import fenced, loose_key
from wiki_build.text.phrases import EARLIER, FILED_INFERENCE, NOT_FOUND, openings_of
from wiki_build.text.secrets import fit_to_keep
from wiki_build.text.sentences import split_sentences

_MOST_PREMISES, _LONGEST_QUESTION = 40, 300
# In letters. A shorter one may have stood on a page by chance.
_SHORTEST_SENTENCE = 12
_LETTER = rf"[^\W{UNSPACED}]"
# Within neither a word nor a figure.
_BORDER = rf"(?!(?<={_LETTER}){_LETTER}|(?<=\d)[.,:]\d|(?<=\d[.,:])\d)"
_LABELLED = re.compile(r"\*\*[^*]+\*\*[:：]")
_CODE_OR_MARK = re.compile(r"(`+).*?\1|\s*\[(\d{1,4})\]", re.DOTALL)
_WEIGHS_UP = re.compile(
    r"\b(?:differ(?:s|ences?)?|compar\w+)\b|^(?:which|who)\b.*\bor\b|区别|不同|差别|哪个更|相比",
    re.I,
)


@dataclass(frozen=True)
class _Found:
    source: str
    path: str
    passage: Passage


def file_answer(access: Access, request: ToFile) -> Filed:
    access.scope.require(ANSWERS_FOLDER)
    project, snapshot = access.project, access.snapshot()
    question = one_line(fit_to_keep(request.question, "The question"))
    if not loose_key(question) or len(question) > _LONGEST_QUESTION:
        raise UsageError(f"Give the question, in at most {_LONGEST_QUESTION} characters.")
    if request.page and request.title:
        raise UsageError("Give either a page to add the answer to, or the title of a new one.")
    said = list(_statements(snapshot, request))
    premises = list(dict.fromkeys(found for _, own in said for found in own))
    if not premises:
        raise UsageError("The answer cites nothing, so it cannot be filed. Ask in other words.")
    if len(premises) > _MOST_PREMISES:
        raise UsageError(f"The answer cites over {_MOST_PREMISES} passages. Cite fewer lines.")
    title = one_line(fit_to_keep(request.title, "The title"))
    weighs_up = any(is_comparison(text) or _WEIGHS_UP.search(text) for text in (question, title))
    statements = (Said(text, tuple(premises.index(each) + 1 for each in own)) for text, own in said)
    today = project.clock().date().isoformat()
    with changing_notes(project):
        path = _earlier_note(access, question)
        path = path or free_note_path(project, ANSWERS_FOLDER, today, title or question)
        host = "" if title else _host(snapshot, request.page, premises, path)
        answer = FiledAnswer(
            question=question,
            statements=tuple(statements),
            filed=today,
            title=title,
            type="comparison" if weighs_up else "synthesis",
            page=snapshot.pages[host].path if host else "",
            page_id=host,
            premises=tuple(_premise(snapshot, each) for each in premises),
        )
        as_read = answers.read_answer(answers.answer_note(answer))
        answer = msgspec.structs.replace(answer, hash=as_read.content_hash)
        save_note(project, path, answers.answer_note(answer))
    result = Filed(path, title=title or question, is_founded=not host)
    return _published(access, result) if request.build else result


def _statements(snapshot: Snapshot, request: ToFile) -> Iterator[tuple[str, list[_Found]]]:
    """Each as Markdown, with its premises."""
    # What an answer says of itself, or of another, is not filed with it.
    asides = openings_of(NOT_FOUND, FILED_INFERENCE, EARLIER)
    paragraphs = [
        (re.sub(r" ?((?:\[\d{1,4}\])+)([.。])\Z", r"\2\1", text), lines)
        for text, lines in answers.paragraphs(fit_to_keep(request.answer, "The answer"))
        if not text.startswith(asides)
    ]
    for said in answers.statements(paragraphs):
        text, own = said.markdown, _cited(snapshot, request.citations, said.premises)
        label = ""
        if text.startswith(CONTEXT_MARK) and own:
            context, _, body = text.partition("\n")
            if _is_excerpt(text, own, leads := _lead_in(snapshot, own)):
                for each in (*leads, *sorted(own, key=lambda each: each.passage.first)):
                    words = each.passage.text
                    yield fenced(words) if each.passage.is_code else literal_markdown(words), [each]
                continue
            if row := _quoted_row(body, own):
                yield literal_markdown(row), own
                continue
            text, lead = body.replace("**", ""), context.rpartition(" › ")[2]
            if not _is_restated(snapshot, text, own):
                raise _outdated(text, own)
            label = f"{literal_markdown(lead)} " * (" › " in context and lead.endswith((":", "：")))
        if is_quotation(text, [each.passage for each in own]):
            yield text if text.startswith("```") else label + literal_markdown(text), own
            continue
        inner = [int(match[2]) for match in _CODE_OR_MARK.finditer(text) if match[2]]
        own = list(dict.fromkeys([*own, *_cited(snapshot, request.citations, inner)]))
        text = _CODE_OR_MARK.sub(lambda match: "" if match[2] else match[0], text)
        if not own:
            raise UsageError(
                f"“{shorten(one_line(text), 60)}” cites nothing. End it with the number of a "
                "citation, such as [1], or leave it out."
            )
        if _is_cut_quote(text, request.citations, own) or _repeats_old_text(snapshot, text, own):
            raise _outdated(text, own)
        yield label + markdown_of(text), own


def _quoted_row(body: str, own: Sequence[_Found]) -> str:
    """The words of the one row that was quoted from a table, if it still stands there."""
    passage, shown = own[0].passage, loose_key(body)
    rows = (item for item in passage.items if item.cells)
    same = (row for row in rows if loose_key("".join((*passage.header, *row.cells))) == shown)
    return next((row.text for row in same), "")


def _outdated(text: str, own: Sequence[_Found]) -> UsageError:
    return UsageError(
        f"“{shorten(one_line(text), 60)}” is not what {own[0].path} says now. If that has changed "
        "since the answer was given, ask again. A passage that was edited by hand cannot be filed."
    )


def _is_excerpt(text: str, own: Sequence[_Found], leads: Sequence[_Found]) -> bool:
    """Whether a quote, as `ask` lays it out, still has all that those passages say."""
    pieces = [last_sentence(each.passage.text) for each in leads]
    for passage in (each.passage for each in own):
        items = (piece for item in passage.items for piece in item.cells or [item.text])
        pieces += items if passage.items else split_sentences(passage.text)
    shown = loose_key(text)
    return all(loose_key(piece) in shown for piece in pieces)


def _lead_in(snapshot: Snapshot, own: Sequence[_Found]) -> list[_Found]:
    """Without its "Do not:", a list would be filed as advice."""
    first = min(own, key=lambda each: each.passage.first)
    blocks = snapshot.value(document_of, first.source).blocks
    before = [p for b in blocks if b.kind != "heading" for p in b.passages]
    before = list(takewhile(lambda passage: passage != first.passage, before))
    return [replace(first, passage=each) for each in before if introduces(each, first.passage)][-1:]


def _is_restated(snapshot: Snapshot, text: str, own: Sequence[_Found]) -> bool:
    """Whether it has a distilled page's own words for those sources."""
    pages, shown = _pages_citing(snapshot, own), loose_key(text)
    claims = (claim for page in pages for claim in snapshot.value(claims_of, page).compiled)
    said = (s for claim in claims if claim.is_restated for s in split_sentences(claim.block.text))
    return any(loose_key(sentence) in shown for sentence in said)


def _pages_citing(snapshot: Snapshot, found: Sequence[_Found]) -> list[str]:
    sources = {each.source for each in found}
    return [page for page in snapshot.cards if sources.intersection(snapshot.pages[page].sources)]


def _cited(snapshot: Snapshot, citations: Sequence[Cited], numbers: Sequence[int]) -> list[_Found]:
    if unknown := [number for number in numbers if not 1 <= number <= len(citations)]:
        raise UsageError(f"The answer has [{unknown[0]}], but no such citation. Give it one.")
    found = (each for number in numbers for each in _passages(snapshot, citations[number - 1]))
    return list(dict.fromkeys(found))


def _passages(snapshot: Snapshot, cited: Cited) -> list[_Found]:
    path, (first, last) = original_path(cited.source), cited.lines
    source = snapshot.source_ids.get(path)
    if source is None or is_filed_answer(path):
        raise NotFoundError(
            f"{path} is not a source of this wiki, and neither a page, a hand edit nor a filed "
            "answer can be a premise. Cite lines of a source."
        )
    blocks = snapshot.value(document_of, source).blocks
    there = [(b, p) for b in blocks for p in b.passages if p.first <= last and first <= p.last]
    passages = [p for block, p in there if block.kind != "heading"] or [p for _, p in there]
    if cited.quote.strip():
        passages = _holding(cited.quote, passages)
    if not passages:
        raise UsageError(
            f"{path} does not have that text in lines {first}-{last}. If the wiki was built since "
            "the answer was given, ask again."
        )
    return [_Found(source, path, passage) for passage in passages]


def _holding(quote: str, passages: Sequence[Passage]) -> list[Passage]:
    """None unless all of it is there, in whole words. It may run from one into the next."""
    texts = [one_line(passage.quote) for passage in passages]
    whole, quote = " ".join(texts), one_line(quote)
    # Chinese has no space where one passage ends and the next begins.
    pattern = re.sub("([。！？；])", r"\1 ?", re.escape(quote))
    found = len(quote) <= len(whole) and re.search(f"{_BORDER}{pattern}{_BORDER}", whole)
    ends = accumulate(len(text) + 1 for text in texts)
    return [
        passage
        for passage, text, end in zip(passages, texts, ends, strict=True)
        if found and end - len(text) - 1 < found.end() and found.start() < end - 1
    ]


def _is_cut_quote(text: str, citations: Sequence[Cited], own: Sequence[_Found]) -> bool:
    """A passage may have grown around what was quoted, as by a "never" before it."""
    whole = (part for each in own for part in (each.passage.quote, *each.passage.quote.split("\n")))
    cut = {loose_key(cited.quote) for cited in citations} - {"", *map(loose_key, whole)}
    return loose_key(text) in cut


def _repeats_old_text(snapshot: Snapshot, text: str, own: Sequence[_Found]) -> bool:
    """Whether a page had one of its sentences before its last change, and nothing has it now."""
    pages, was = _pages_citing(snapshot, own), []
    for stored in filter(None, map(snapshot.whole.ledger.earlier.get, pages)):
        # What stands under a label was never a source's, and may be filed again.
        lines = msgspec.json.decode(stored)["text"].split("\n")
        was += [line for line in lines if not _LABELLED.match(line)]
    before = loose_key(" ".join(was))
    keys = map(loose_key, split_sentences(text))
    if not (old := [key for key in keys if len(key) >= _SHORTEST_SENTENCE and key in before]):
        return False
    texts = [snapshot.value(page_of, page).text for page in pages]
    now = loose_key(" ".join([*texts, *(each.passage.text for each in own)]))
    return any(key not in now for key in old)


def _premise(snapshot: Snapshot, found: _Found) -> Premise:
    tags = snapshot.value(document_of, found.source).metadata.tags
    return Premise(found.path, found.passage.text, found.source, is_superseded(found.path, tags))


def _host(snapshot: Snapshot, name: str, premises: Sequence[_Found], note: str) -> str:
    """The page that was named, or the one that cites every premise, if there is one."""
    if name:
        page = find_page(snapshot, name)
        if not (record := snapshot.pages[page]).sources:
            raise UsageError(f"{record.path} is written by hand, so no build adds to it.")
        return "" if snapshot.source_path(record.source) == note else page

    def holds(page: str, found: _Found) -> bool:
        claims, passage = snapshot.value(claims_of, page).compiled, found.passage
        blocks = (claim.block for claim in claims if claim.source == found.source)
        return any(block.first <= passage.last and passage.first <= block.last for block in blocks)

    pages = _pages_citing(snapshot, premises[:1])
    return next((page for page in pages if all(holds(page, each) for each in premises)), "")


def _earlier_note(access: Access, question: str) -> str:
    """Filing a question again redoes its answer."""
    snapshot = access.snapshot()
    hidden = snapshot.whole.source_ids.keys() - snapshot.source_ids.keys()
    for path, _, earlier in filed_answers(access.project):
        is_seen = all(access.scope.allows(premise.source) for premise in earlier.premises)
        if loose_key(earlier.question) == loose_key(question) and is_seen and path not in hidden:
            if earlier.hash != earlier.content_hash:
                raise UsageError(
                    f"{path} answers this question, and was edited by hand. Delete it, or "
                    "change its question, and file the answer again."
                )
            return path
    return ""


def _published(access: Access, result: Filed) -> Filed:
    warnings, snapshot = publish(access, [result.note]), access.snapshot()
    for page, card in snapshot.cards.items():
        if result.note in card.sources:
            claims = snapshot.value(claims_of, page).claims
            own = [c for c in claims if c.filed and snapshot.source_path(c.source) == result.note]
            rejected = (p.reason for p in snapshot.generation.rejected if p.path == card.path)
            return replace(
                result,
                page=card.path,
                title=card.title,
                inferences=sum(claim.filed == "inference" for claim in own),
                warnings=[*warnings, *(r for r in rejected if " an inference: " in r)],
            )
    return replace(result, warnings=warnings or [UNPUBLISHED])
