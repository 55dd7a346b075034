"""Something that the writer wrote, beside the passages that it must rest on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wiki_build.documents.passages import plain_text
from wiki_build.hashing import digest_value
from wiki_build.judging.instructions import ON_INFERENCES
from wiki_build.pages.filed import Filing, Statement
from wiki_build.text.language import one_line, size
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import content_stems, held_by
from wiki_build.writing.findings import Finding
from wiki_build.writing.reviews import Summary
from wiki_build.writing.units import Unit, heading_words

# Of a longer passage, a summary is shown only the sentences that it shares most words with.
_PASSAGE_SIZE = 500


@dataclass(frozen=True)
class Case:
    # A hash of its words and of those that they rest on, with no path, line or date.
    key: str
    kind: Literal["claim", "summary", "link reason", "inference"]
    text: str
    evidence: tuple[str, ...]
    # The first is not done until it is judged.
    drawn_from: tuple[str, ...]
    page: str

    @property
    def sources(self) -> tuple[str, ...]:
        return self.drawn_from if self.kind == "summary" else self.drawn_from[:1]


def claim_case(finding: Finding, units: Sequence[Unit], title: str, page: str) -> Case:
    """The whole block is evidence: a quote may stop short of the "not"."""
    unit = units[finding.unit]
    headings = dict.fromkeys(filter(None, heading_words(units, unit, title).split("\n")))
    evidence = (
        " / ".join(headings),
        *(units[n].text for n in sorted({unit.number, *finding.leans})),
    )
    text, source = finding.claim.block.text, finding.claim.source
    return Case(finding.case, "claim", text, tuple(filter(None, evidence)), (source,), page)


def filed_case(
    kind: Literal["claim", "inference"], filing: Filing, statement: Statement, page: str
) -> Case:
    """Each premise is read under its heading."""
    grounds = statement.grounds
    evidence = tuple(": ".join(filter(None, (g.under, g.passage.text))) for g in grounds)
    rules = ON_INFERENCES if kind == "inference" else ""
    key = digest_value(["filed", rules, statement.text, evidence])[:20]
    drawn_from = tuple(dict.fromkeys((filing.note, *(ground.source for ground in grounds))))
    return Case(key, kind, statement.text, evidence, drawn_from, page)


def summary_key(summary: Summary, passages: Sequence[str]) -> str:
    return digest_value(["summary", summary.markdown, [one_line(p) for p in passages]])[:20]


def summary_case(
    summary: Summary, passages: Sequence[str], headings: str, sources: tuple[str, ...], page: str
) -> Case:
    text = plain_text(summary.markdown)
    evidence = (headings, *(_relevant(passage, content_stems(text)) for passage in passages))
    return Case(summary_key(summary, passages), "summary", text, evidence, sources, page)


def reason_key(reason: str, target: str, origin: str) -> str:
    return digest_value(["link reason", reason, target, origin])[:20]


def _relevant(passage: str, stems: set[str]) -> str:
    if size(passage) <= _PASSAGE_SIZE:
        return passage
    sentences = split_sentences(passage)
    held = [held_by(sentence, stems) for sentence in sentences]
    chosen: set[int] = set()
    while len(chosen) < len(sentences):
        best = max(set(range(len(sentences))) - chosen, key=lambda n: (len(held[n] & stems), -n))
        if chosen and not held[best] & stems:
            break
        chosen.add(best)
        stems = stems - held[best]
    return " … ".join(sentences[number] for number in sorted(chosen))
