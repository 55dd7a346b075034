"""Which passages of the sources reached no page, and why."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec import Struct

from wiki_build.answering.snapshot import Published
from wiki_build.distill.findings import Findings
from wiki_build.distill.quotes import span_in_source
from wiki_build.distill.units import Unit, block_span, is_only_links, units_of
from wiki_build.errors import UsageError
from wiki_build.ingest.parsing.draft import Draft, Span
from wiki_build.ingest.parsing.model import Block
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.ingest.paths import is_filed_answer
from wiki_build.ingest.scan import is_within
from wiki_build.pages.claims import Claim
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.reading import document_of, findings_of
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.sentences import split_sentences

_OPENING_SIZE = 70
_WORD = re.compile(r"[^\W_]+")
_UNPUBLISHED = "its page waits for review, or was rejected"
_UNQUOTED = "no claim rests on it"
_WAITING = "waiting for the writer"


class Omission(Struct, frozen=True):
    lines: tuple[int, int]
    opening: str
    reason: str
    # The key of its block, if the writer can be asked about that again.
    block: str = ""


class SourceCoverage(Struct, frozen=True):
    path: str
    # Of its text, headings aside, the share that is on pages. None if it has no text that was read.
    share: float | None
    omissions: list[Omission]
    # Why the whole of it was skipped, or has failed.
    problems: list[str]
    # How many comments and the like it has, which its own readers do not see either.
    unseen: int = 0


class Coverage(Struct, frozen=True):
    generation: int
    sources: list[SourceCoverage]


@dataclass(frozen=True)
class _Sentence:
    unit: Unit
    span: Span
    # Empty if it is on a page.
    why_missing: str
    can_be_asked: bool = False


class _Marks:
    """The characters of a source that some claims rest on."""

    def __init__(self, draft: Draft, claims: Iterable[Claim]) -> None:
        self._text, self._marked = draft.text, bytearray(len(draft.text))
        for claim in claims:
            # A distilled page's headings borrow the place of the claim below them.
            if claim.block.kind != "heading":
                start, end = block_span(claim.block, draft)
                if claim.quoted and not claim.block.passages:
                    # Of its context, a claim keeps only the lines, and the words as they are seen.
                    raw = draft.text[start:end]
                    _, (first, last) = span_in_source((0, len(claim.quoted)), claim.quoted, raw)
                    start, end = start + first, start + last
                self._marked[start:end] = b"\1" * (end - start)

    def touch(self, span: Span) -> bool:
        """A quote is often just the heart of its sentence, so one word of it is enough."""
        words = [word.span() for word in _WORD.finditer(self._text, *span)] or [span]
        return any(1 in self._marked[start:end] for start, end in words)


def coverage(published: Published, names: Sequence[str] = ()) -> Coverage:
    """`names` are sources, or folders of them. With none, all."""
    generation = published.generation
    ids = published.source_ids
    # A filed answer has no text of its own to cover.
    ids = {path: source for path, source in ids.items() if not is_filed_answer(path)}
    problems = defaultdict(list)
    for word, listed in (("failed", generation.failed), ("skipped", generation.skipped)):
        for problem in listed:
            problems[problem.path].append(f"{word}: {problem.reason}")
    cited = defaultdict(list)
    compiled = (page for page, record in published.pages.items() if record.sources)
    for claims in published.values(claims_of, compiled).values():
        for claim in claims.compiled:
            cited[claim.source].append(claim)
    return Coverage(
        generation.number,
        [
            _of_source(published, ids[path], cited[ids[path]], problems[path])
            if path in ids
            else SourceCoverage(path, None, [], problems[path])
            for path in _chosen(published, names, sorted({*ids, *problems}))
        ],
    )


def has_unpublished_claims(published: Published, source: str, cited: list[Claim]) -> bool:
    """`cited` are those of its claims that are on pages."""
    return any(o.reason == _UNPUBLISHED for o in _of_source(published, source, cited, []).omissions)


def _chosen(published: Published, names: Sequence[str], paths: list[str]) -> list[str]:
    chosen: set[str] = set()
    for name in names:
        folder = published.project.relative(name)
        if not (found := {path for path in paths if is_within(path, folder)}):
            raise UsageError(
                f"{name} is not a source of the last build, nor a folder of them. Give a path from "
                "the project's root, such as raw/notes.md; if it is new, run `wiki build` first."
            )
        chosen |= found
    return sorted(chosen) if names else paths


def _of_source(
    published: Published, source: str, cited: list[Claim], problems: list[str]
) -> SourceCoverage:
    draft = Draft(published.ledger.texts.get(source) or "")
    sentences = list(_sentences(published, source, draft, _Marks(draft, cited)))
    sizes = [size(draft.text[slice(*sentence.span)]) for sentence in sentences]
    shown = sum(n for n, sentence in zip(sizes, sentences, strict=True) if not sentence.why_missing)
    runs = groupby(sentences, key=lambda sentence: (sentence.unit.number, sentence.why_missing))
    return SourceCoverage(
        published.source_path(source),
        # Rounded down, so that 1 means all.
        1000 * shown // sum(sizes) / 1000 if any(sizes) else None,
        [_omission(list(run), draft) for (_, why_missing), run in runs if why_missing],
        problems,
        len(published.value(document_of, source).left_out),
    )


def _sentences(
    published: Published, source: str, draft: Draft, on_pages: _Marks
) -> Iterator[_Sentence]:
    document = published.value(document_of, source)
    is_distilled = findings_of.key(source) in published.ledger.traces
    found = published.value(findings_of, source) if is_distilled else Findings()
    claimed = _Marks(draft, (place for each in found.findings for place in each.claim.places))
    with_claims = {finding.unit for finding in found.findings}
    skipped = {remark.line: remark.text for remark in found.left_out}
    is_links = is_distilled and is_only_links(document)
    for unit in units_of(document):
        for span in _sentence_spans(unit.block, draft) if unit.role != "heading" else ():
            if on_pages.touch(span):
                yield _Sentence(unit, span, "")
            elif not is_distilled or claimed.touch(span):
                yield _Sentence(unit, span, _UNPUBLISHED)
            elif is_links:
                yield _Sentence(unit, span, found.why_none)
            elif unit.number not in with_claims and unit.block.first in skipped:
                why = f"skipped by the writer: {skipped[unit.block.first]}"
                yield _Sentence(unit, span, why, can_be_asked=True)
            elif unit.number in with_claims or found.is_complete:
                yield _Sentence(unit, span, _UNQUOTED, can_be_asked=True)
            else:
                yield _Sentence(unit, span, _WAITING)


def _sentence_spans(block: Block, draft: Draft) -> Iterator[Span]:
    """Where its sentences stand in the source. Code and images count as one."""
    position, end = block_span(block, draft)
    if not block.passages:
        yield position, end
    for passage in block.passages:
        for sentence in [passage.quote] if passage.is_code else split_sentences(passage.quote):
            if (start := draft.text.find(sentence, position, end)) >= 0:
                position = start + len(sentence)
                # The number of a list's item is no sentence.
                if not re.fullmatch(r"[\s>]*\d+\.", sentence):
                    yield start, position


def _omission(run: Sequence[_Sentence], draft: Draft) -> Omission:
    first = run[0]
    start, end = first.span[0], run[-1].span[1]
    written = draft.text[start : min(end, start + 10 * _OPENING_SIZE)]
    return Omission(
        draft.lines_of((start, end)),
        shorten(one_line(plain_text(written) or written), _OPENING_SIZE),
        first.why_missing,
        first.unit.key if first.can_be_asked else "",
    )
