"""A page's words and terms without their lines, so that a shifted line number goes no further."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from wiki_build.hashing import digest_value
from wiki_build.ingest.parsing.model import Block, Passage, Ref, without_refs
from wiki_build.ingest.parsing.passages import cells_of, plain_text
from wiki_build.pages.claims import PageClaims
from wiki_build.pages.code_pages import CodeKind
from wiki_build.pages.outline import Target
from wiki_build.pages.titles import is_generic, tidy
from wiki_build.text.language import Language, detect_language, one_line, shorten, size
from wiki_build.text.markup import loose_key
from wiki_build.text.sentences import split_sentences, whole_sentences
from wiki_build.text.words import (
    bare_title,
    commonness,
    is_content_word,
    is_distinctive,
    openers,
    proper_names,
    rarity,
    stem,
    tagged_words,
    words,
)

_SUMMARY_SIZE = 200
_DESCRIPTION_SIZE = 360
_SHORT_SUMMARY = 60
_OPENS_PAGE = re.compile(
    r"\W*(?:overview|intro(?:duction)?|summary|abstract|about|description|background|context"
    r"|概述|简介|介绍|摘要|背景)\W*",
    re.IGNORECASE,
)
Role = Literal["prose", "heading", "caption", "code", "gist"]
_MOST_TERMS = 12
_TERM_SIZE = 36
_SHORT_PAGE = 600
_CODE_NAME = re.compile(r"`[<@#$]?[A-Za-z_][\w:.!/-]{1,30}(\(\)|<\w+>|>)?`")
_NOT_A_NOUN = re.compile(r"(ed|ly|ing|ful|ous|ive|able)$")
# Every record of a decision or of experience has these sections, whatever it is about.
_FRAME = re.compile(
    r"decision|status|reasons?|reasoning|rationale|consequences|alternatives( considered)?"
    r"|rejected options|exact words|scenario|cause of failure|verification|correction to a skill"
    r"|决定|状态|原因|理由|后果|否决的方案|原话|适用场景|失败原因|参数|验证方法|对技能的修正"
    r"|(added on|补充于) [\d-]+",
    re.IGNORECASE,
)
# The notice that a reversal puts first on the old decision.
_SUPERSEDED = re.compile(r"Superseded on [\d-]{10} by |已于 [\d-]{10} 被.+取代。")


class Wording(Struct, frozen=True):
    title: str
    context: str
    within: str
    aliases: tuple[str, ...]
    language: str
    summary: str
    # In the order of `PageClaims.passages`.
    passages: tuple[tuple[Role, str], ...]
    marked: tuple[str, ...]
    # A hash of all that the page says.
    says: str
    code: CodeKind = ""
    # For each passage, what it stands under within the page.
    under: tuple[tuple[str, ...], ...] = ()
    keywords: tuple[str, ...] = ()
    # The author's links, each with the sentence that has it.
    pointers: tuple[tuple[Target, str], ...] = ()

    def texts(self, *roles: Role) -> list[str]:
        return [text for role, text in self.passages if role in roles]

    @property
    def embedded(self) -> list[str]:
        """Sentence models make little of code, so full-text search alone finds it.

        A program's own code has a gist in words to stand for it.
        """
        return self.texts("prose", "heading", "gist") or self.texts("caption", "code")

    @property
    def model_input(self) -> list[str]:
        """Every text that needs a vector."""
        return list(filter(None, (self.context, *self.embedded)))


def make_wording(page: PageClaims, language: str) -> Wording:
    prose = " ".join(passage.text for _, passage in page.passages if not passage.is_code)
    blocks = [claim.block for claim in (*page.claims, *page.own)]
    said = [without_refs(block.parts) for block in blocks]
    current = (b for b in page.lead or blocks if not any(p.text in page.past for p in b.passages))
    opening = list(current)
    if page.code:  # What follows its first paragraph is about a detail.
        opening = [block for block in opening if block.kind == "paragraph"][:1]
    if language == "auto":
        language = page.language or detect_language(f"{page.context} {prose}")
    return Wording(
        title=page.title,
        context=page.context,
        within=page.within,
        aliases=page.aliases,
        language=language,
        summary=shortened(page.description or page.gloss) or _summary(opening, page) or page.title,
        passages=tuple((_role(claim.block, p), p.gist or p.text) for claim, p in page.passages),
        marked=tuple(phrase for block in blocks for phrase in block.marked),
        says=digest_value([page.title, *said, *filter(None, [page.opening, *page.composed])])[:16],
        code=page.code,
        under=tuple(_within_page(passage, page.title) for _, passage in page.passages),
        keywords=page.keywords,
        pointers=pointers_in(blocks),
    )


def shortened(description: str) -> str:
    return shorten(description, _DESCRIPTION_SIZE)


def _within_page(passage: Passage, title: str) -> tuple[str, ...]:
    """Without the headings that the page's title stands for."""
    context, key = passage.context, loose_key(title)
    titled = (n + 1 for n, above in enumerate(context) if loose_key(above) in key)
    return context[max(titled, default=0) :]


def _role(block: Block, passage: Passage) -> Role:
    if passage.is_code:
        return "gist" if passage.gist else "code"
    return block.kind if block.kind == "heading" or block.kind == "caption" else "prose"


def _summary(blocks: list[Block], page: PageClaims) -> str:
    """The opening of the first real paragraph; else the headings; else whatever comes first."""
    prose = [b for b in blocks if b.text and b.kind != "heading" and not b.passages[0].is_code]
    prose.sort(key=lambda block: block.kind == "properties")
    best = next((block for block in prose[:8] if _is_statement(block)), None)
    headings = [block.text for block in blocks if block.kind == "heading"]
    if prose and prose[0].kind == "properties":
        return shorten(" · ".join(p.text for b in prose for p in b.passages), _SUMMARY_SIZE)
    if best is None and len(headings) > 1:
        return shorten(" · ".join(headings), _SUMMARY_SIZE)
    best = best or next(iter(prose), None)
    if best and best.kind == "table" and (columns := _columns(best)):
        return shorten(columns, _SUMMARY_SIZE)
    summary = ""
    for sentence in split_sentences(best.text[:1000]) if best else ():
        joined = f"{summary}{' ' if summary[-1:].isascii() else ''}{sentence}".strip()
        if summary and (size(summary) >= _SHORT_SUMMARY or size(joined) > _SUMMARY_SIZE):
            break
        summary = joined
    # Under "Myths" or "Do not:", it is no statement of the page's own.
    under = _within_page(best.passages[0], page.title) if best and not page.code else ()
    labels = [shorten(above, _SHORT_SUMMARY).rstrip(":：.。") for above in under[-2:]]
    shown = (label for label in labels if not _OPENS_PAGE.fullmatch(label))
    return shorten(": ".join([*shown, summary]), _SUMMARY_SIZE).rstrip(":：")


def _columns(table: Block) -> str:
    header = without_refs(table.parts).partition("\n")[0]
    names = map(plain_text, cells_of(header)) if header.startswith("|") else ()
    return " · ".join(filter(None, names))


def _is_statement(block: Block) -> bool:
    own_size = size(block.own_words)
    is_sentence = re.search(r"[.!?。！？]|[:：]$", block.text) or own_size >= 60
    if re.match(r"1[.、] ?\D[^.。]*?\s2[.、]", block.text):
        # A numbered list, in plain text.
        return False
    if block.kind == "list":
        # A long list is the page's substance, and a paragraph after it only an afterthought.
        return own_size >= 2 * _SUMMARY_SIZE
    return block.kind == "paragraph" and own_size >= 25 and bool(is_sentence)


# What a page is about, in a few terms: the material for links and their reasons.


class Profile(Struct, frozen=True):
    title: str
    within: str
    aliases: tuple[str, ...]
    # As it is stored, a tag.
    language: Language
    headings: tuple[str, ...]
    # The most telling first. Code keeps its backticks.
    terms: tuple[str, ...]
    # The names that it does not just drop in passing.
    highlights: tuple[str, ...]
    # Identifiers and proper names.
    names: tuple[str, ...]
    # Words that may be names, but only begin a sentence here.
    openers: tuple[str, ...] = ()
    code: CodeKind = ""
    is_superseded: bool = False


@lru_cache(maxsize=50_000)
def term_key(term: str) -> str:
    """Equal for the singular and the plural, and in any case."""
    return term if term.startswith("`") else " ".join(map(stem, words(term)))


def make_profile(page: Wording) -> Profile:
    prose = "\n".join(page.texts("prose"))
    tagged = tagged_words(prose)
    code = Counter(phrase for phrase in page.marked if _CODE_NAME.fullmatch(phrase))
    in_code = {word.lower() for phrase in code for word in words(phrase)}
    # A section's heading is in title case whatever it says, and a document's is often a name.
    named = prose if page.within else f"on {bare_title(page.title)}\n{prose}"
    proper = {name for name in proper_names(named, tagged) if name.lower() not in in_code}
    stressed = [p for p in page.marked if re.fullmatch(r"\w[\w ]*", p) and len(words(p)) <= 3]
    stressed = [phrase for phrase in stressed if any(map(is_content_word, words(phrase)))]
    repeated = Counter(t for t in _noun_phrases(prose, tagged) if t.lower() not in in_code)

    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for term, count in (*code.most_common(), *repeated.most_common(), *Counter(stressed).items()):
        if size(term) <= _TERM_SIZE and not is_generic(term):
            counts[term_key(term)] += count
            spellings.setdefault(term_key(term), term)
    scores = {term: _score(term, counts[key]) for key, term in spellings.items() if counts[key] > 1}
    terms: list[str] = []
    for term in sorted(scores, key=lambda term: (-scores[term], term)):
        own = set(map(stem, words(term)))
        if len(terms) < _MOST_TERMS and not any(own & set(map(stem, words(t))) for t in terms):
            terms.append(term)
    headings = [
        h for h in page.texts("heading") if not (h[:1] == "_" if page.code else _is_frame(h))
    ]
    names = sorted({*filter(is_distinctive, code), *proper})
    whole = (name for name in names if name in code or " " in name)
    repeated_names = [name for name in whole if prose.count(name.strip("`")) > 2]
    return Profile(
        title=page.title,
        within=page.within,
        aliases=page.aliases,
        language=page.language,
        headings=tuple(map(tidy, headings)),
        terms=tuple(terms),
        highlights=tuple(names if size(prose) <= _SHORT_PAGE else repeated_names),
        names=tuple(names),
        openers=tuple(sorted(openers(prose) - proper)),
        code=page.code,
        is_superseded=bool(_SUPERSEDED.match(prose)),
    )


def _is_frame(heading: str) -> bool:
    return is_generic(heading) or bool(_FRAME.fullmatch(tidy(heading)))


def _score(term: str, count: int) -> float:
    parts = words(term)
    is_phrase = len(parts) > 1 or term.startswith("`")
    return math.log(1 + count) * (min(3.0, max(map(rarity, parts), default=0)) + 1.5 * is_phrase)


def _noun_phrases(prose: str, tagged: list[tuple[str, str, int]]) -> Iterator[str]:
    """Single words that are uncommon, and pairs of neighbours such as "trait bound"."""
    for word, tag, _ in tagged:
        if _could_be_noun(word, tag) and commonness(word) < 4.6:
            yield word
    for (first, first_tag, start), (second, tag, offset) in pairwise(tagged):
        gap = prose[start + len(first) : offset]
        if first_tag:
            modifies = len(first) > 1 and first_tag[0] in "nvb" and not gap and bool(tag)
        else:
            modifies = _could_be_noun(first, "") and gap == " "
        if modifies and is_content_word(first) and _could_be_noun(second, tag):
            yield first + gap + second


@lru_cache(maxsize=50_000)
def _could_be_noun(word: str, tag: str) -> bool:
    if tag:
        return len(word) > 1 and (tag.startswith("n") or tag == "vn") and is_content_word(word)
    is_inflected = _NOT_A_NOUN.search(word) and stem(word) != word.lower()
    return len(word) > 2 and word.isalpha() and commonness(word) < 5.4 and not is_inflected


# The sentences in which an author links to something.


_LONGEST, _LEAD_IN = 240, 140
# With less beside the link, as in "See there", a sentence needs what it stands under.
FEWEST_LETTERS = 24


def pointers_in(blocks: Iterable[Block]) -> tuple[tuple[Target, str], ...]:
    """For each target that may be a page, the first sentence that links there."""
    found: dict[Target, str] = {}
    for block in blocks:
        if block.kind in ("paragraph", "list", "quote", "table", "footnote"):
            for target, sentence in _pointers(block):
                found.setdefault(target, sentence)
    return tuple(found.items())


def _pointers(block: Block) -> Iterator[tuple[Target, str]]:
    markdown, end = without_refs(block.parts), 0
    for part in block.parts:
        start, end = end, end + len(without_refs((part,)))
        if not isinstance(part, Ref) or part.is_image or "://" in part.target:
            continue
        label = plain_text(markdown[start:end])
        passages = [p for p in block.passages if p.first <= part.line <= p.last]
        if block.kind == "table":
            rows = (i for p in passages for i in p.items if i.first <= part.line <= i.last)
            sentence = next((row.text for row in rows), "")
        else:
            first, last = whole_sentences(markdown, (start, end))
            # A quotation or an item can have several paragraphs.
            before = re.split(r"\n[\s>]*\n", markdown[first:start])[-1]
            after = re.split(r"\n[\s>]*\n", markdown[end:last])[0]
            sentence = plain_text(re.sub(r"(?m)^[\s>]+", "", before + markdown[start:end] + after))
        # What a person has struck out is in no passage.
        if not (passages and (key := loose_key(sentence)) and key in loose_key(block.text)):
            continue
        sentence = around(label, one_line(sentence))
        above = [text for text in passages[0].context if loose_key(text) not in key]
        if above and size(key) - size(loose_key(label)) < FEWEST_LETTERS:
            sentence = f"{shorten(above[-1], _LEAD_IN).rstrip(':：.。')}: {sentence}"
        yield Target.of(part), sentence


def around(label: str, sentence: str) -> str:
    """A long one loses its end, and as many clauses of its start as keep the link in view."""
    while label in sentence and label not in shorten(sentence, _LONGEST):
        if not (clause := re.search(r"[,;:] |[，；：]", sentence[: sentence.index(label)])):
            break
        sentence = f"…{sentence[clause.end() :]}"
    return shorten(sentence, _LONGEST).rstrip(":：,;，；")
