"""Putting a claim, a heading or one of the build's phrases into the language of its page."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from wiki_build.distill import instructions
from wiki_build.distill.findings import Finding, restated
from wiki_build.distill.quotes import markdown_of, without_controls
from wiki_build.distill.replies import ReplyKind
from wiki_build.distill.units import Unit
from wiki_build.hashing import digest_value
from wiki_build.ingest.parsing.draft import Draft, merged
from wiki_build.ingest.parsing.model import Block, Parts, Ref, refs_in, without_refs
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.models.prompt import Prompt, Question, Reading, batches
from wiki_build.text.language import (
    detect_language,
    has_unspaced_script,
    is_unspaced,
    one_line,
    primary,
    size,
)
from wiki_build.text.phrases import fault_in

# What the build's phrases stand under. They belong to no source.
LABELS = (
    'the headings, labels and link descriptions that a program adds to pages. "ingested" stands '
    'before a date, "edited from" before line numbers, and "filed" for a saved answer'
)
_MARKER = r"(?:[-*+]|\d{1,9}[.)])[ \t]+"
# A fenced block; or a paragraph or an item, after its marks.
_PROSE = re.compile(
    r"^[ \t>]*(?:" + _MARKER + r")?(`{3,}|~{3,})(?s:.*?)\n[ \t>]*\1"
    rf"|^(?P<lead>[ \t>]*(?:{_MARKER}(?:\[.\] )?)?)"
    rf"(?P<text>[^\s>|].*(?:\n(?![ \t>]*(?:{_MARKER}|```|~~~|\||$)).*)*)",
    re.MULTILINE,
)
_LINK = re.compile(r"⟦(\d{1,4}) ?([^⟦⟧]*)⟧")
_NOT_WORDS = re.compile(r"`[^`]*`|\$[^$]+\$|\S+://\S+")
# Fewer words in Latin letters may well be a name or a term of a Chinese text.
_LEAST_WORDS = 6
_MOST_GROWTH, _ROW_SIZE, _BATCH_SIZE = 3, 20, 6000


class Translations(Struct, frozen=True):
    # "" for the build's phrases.
    source: str
    # By the key of the original. Empty where no usable one came.
    texts: dict[str, str]


TRANSLATIONS = ReplyKind(instructions.TRANSLATE, Translations, lambda each: [each.source])


class Original(Struct, frozen=True, array_like=True):
    source: str
    into: str
    text: str
    about: str

    @property
    def key(self) -> str:
        return digest_value([self.owner, self.into, self.text])[:16]

    @property
    def owner(self) -> str:
        return "" if self.about == LABELS else self.source

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)


def is_foreign(text: str, presumed: str, language: str) -> bool:
    """So short a text shows no more than its script. Otherwise it is in the `presumed` language."""
    words = _NOT_WORDS.sub("", text)
    if not (count := len(re.findall(r"[^\W\d_]+", words))):
        return False
    if is_unspaced(language):
        has_other_script = count >= _LEAST_WORDS and not has_unspaced_script(words)
    else:
        has_other_script = not words.isascii() and detect_language(words) == "zh"
    return has_other_script or primary(presumed) != primary(language)


def is_translatable(block: Block) -> bool:
    """Code, tables and what is struck out are shown as their source has them."""
    has_words = any(not passage.is_code for passage in block.passages)
    return (
        block.kind in ("paragraph", "list", "quote") and has_words and "~~" not in block.own_words
    )


def translated_parts(parts: Parts, translate: Callable[[str], str]) -> Parts | None:
    """Item by item, with its marks, its links and its code. None unless it has them all."""
    refs = [part for part in parts if isinstance(part, Ref)]
    numbers, lacking = iter(range(1, len(refs) + 1)), []

    def marked(ref: Ref) -> str:
        label = "" if _is_picture(ref) else without_refs(ref.label)
        return f"⟦{next(numbers)} {label}".rstrip() + "⟧"

    def put(match: re.Match[str]) -> str:
        text = one_line(re.sub(r"\n[ \t>]+", "\n", match["text"] or ""))
        if not re.search(r"[^\W\d_]", _NOT_WORDS.sub("", text)):
            return match[0]
        if not (said := translate(text)):
            lacking.append(text)
        return match["lead"] + markdown_of(said, is_escaped=True)

    markdown = _PROSE.sub(put, "".join(p if isinstance(p, str) else marked(p) for p in parts))
    first, *rest = _LINK.split(markdown)
    found: list[str | Ref] = [first]
    for number, label, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        ref = refs[int(number) - 1] if 0 < int(number) <= len(refs) else None
        if ref and label and not _is_picture(ref):
            ref = replace(ref, label=(label,))
        found += [ref or label, after]
    return None if lacking else merged(found)


def _is_picture(ref: Ref) -> bool:
    return ref.is_image or bool(refs_in(ref.label))


def in_translation(finding: Finding, parts: Parts, unit: Unit, draft: Draft) -> Finding:
    """It is judged like any restatement. The source's words stand in, and can still be searched."""
    claim, own = finding.claim, finding.stand_in or finding.claim
    block, marked = claim.block, list[str]()
    text = plain_text(without_refs(parts), marked)
    place = claim
    if not claim.is_restated:
        place = restated(claim, unit, without_refs(parts), (0, len(unit.text)), draft)
    passage = replace(place.block.passages[0], text=text)
    claim = replace(
        claim,
        block=replace(block, parts=parts, passages=(passage,), marked=tuple(marked)),
        quoted=place.quoted or one_line(block.text),
        context=(*claim.context, replace(own, quoted="", context=())),
    )
    grounds = finding.case, own.source, own.under, own.block.text
    case = digest_value(["translation", text, grounds])[:20]
    return replace(finding, claim=claim, case=case, stand_in=replace(own, is_foreign=True))


class TextReply(Struct):
    n: int
    text: str


class TranslateReply(Struct):
    texts: list[TextReply]


@dataclass(frozen=True)
class TranslateQuestion(Question[Original, TranslateReply]):
    def make_prompt(self) -> Prompt[TranslateReply]:
        texts = defaultdict(list)
        for number, item in enumerate(self.items, start=1):
            texts[item.about].append((number, item.text))
        data = {"into": instructions.language_name(self.items[0].into), "texts": texts}
        return Prompt(self.instructions, data, TranslateReply)

    def reply_size(self) -> float:
        return sum(map(_size_of, self.items))

    def read(self, reply: TranslateReply, *, is_retry: bool) -> Reading:
        said = {each.n: one_line(without_controls(each.text)) for each in reply.texts}
        reading, by_owner = Reading(), defaultdict[str, dict[str, str]](dict)
        for number, item in enumerate(self.items, start=1):
            fault = _fault(item, said.get(number, ""))
            if fault and not (is_retry and number in said):
                reading.faults[item.key] = fault
            else:
                by_owner[item.owner][item.key] = "" if fault else said[number]
        reading.records += [
            TRANSLATIONS.record(self.recipe, filter(None, [owner]), Translations(owner, texts))
            for owner, texts in by_owner.items()
        ]
        return reading


def _fault(item: Original, text: str) -> str:
    def links(text: str) -> list[str]:
        return sorted(number for number, _ in _LINK.findall(text))

    if not text or size(text) > _MOST_GROWTH * _size_of(item):
        return "a translation is missing or far too long"
    if not item.owner and (fault := fault_in(item.text, text)):
        return f"a label {fault}"
    return "" if links(text) == links(item.text) else "a translation has other links"


def _size_of(item: Original) -> int:
    return size(item.text) + _ROW_SIZE


def translate_questions(
    items: Sequence[Original], instructions: str, recipe: str, room: int
) -> list[TranslateQuestion]:
    by_language = groupby(sorted(items, key=lambda item: item.into), key=lambda item: item.into)
    return [
        TranslateQuestion(instructions, recipe, part)
        for _, own in by_language
        for part in batches(own, _size_of, min(_BATCH_SIZE, room / 3))
    ]
