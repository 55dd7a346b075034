"""A page's words without their lines, so that a shifted line number goes no further."""

import re
from typing import Literal

from msgspec import Struct

from wiki_build.documents.model import Block, Passage, without_refs
from wiki_build.documents.passages import cells_of, plain_text
from wiki_build.hashing import digest_value
from wiki_build.pages.claims import PageClaims
from wiki_build.pages.code_pages import CodeKind
from wiki_build.text.language import Language, detect_language, shorten, size
from wiki_build.text.markup import loose_key
from wiki_build.text.sentences import split_sentences

SUMMARY_SIZE = 200
_DESCRIPTION_SIZE = 360
_SHORT_SUMMARY = 60
_OPENS_PAGE = re.compile(
    r"\W*(?:overview|intro(?:duction)?|summary|abstract|about|description|background|context"
    r"|概述|简介|介绍|摘要|背景)\W*",
    re.IGNORECASE,
)
Role = Literal["prose", "heading", "caption", "code", "gist"]


class Wording(Struct, frozen=True):
    title: str
    context: str
    within: str
    aliases: tuple[str, ...]
    language: Language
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


def make_wording(page: PageClaims, language: Language | Literal["auto"]) -> Wording:
    prose = " ".join(passage.text for _, passage in page.passages if not passage.is_code)
    blocks = [claim.block for claim in (*page.claims, *page.own)]
    said = [without_refs(block.parts) for block in blocks]
    opening = list(page.lead) or blocks
    if page.code:  # What follows its first paragraph is about a detail.
        opening = [block for block in opening if block.kind == "paragraph"][:1]
    return Wording(
        title=page.title,
        context=page.context,
        within=page.within,
        aliases=page.aliases,
        language=detect_language(f"{page.context} {prose}") if language == "auto" else language,
        summary=shortened(page.description or page.gloss) or _summary(opening, page) or page.title,
        passages=tuple((_role(claim.block, p), p.gist or p.text) for claim, p in page.passages),
        marked=tuple(phrase for block in blocks for phrase in block.marked),
        says=digest_value([page.title, *said, *filter(None, [page.opening])])[:16],
        code=page.code,
        under=tuple(_within_page(passage, page.title) for _, passage in page.passages),
        keywords=page.keywords,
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
        return shorten(" · ".join(p.text for b in prose for p in b.passages), SUMMARY_SIZE)
    if best is None and len(headings) > 1:
        return shorten(" · ".join(headings), SUMMARY_SIZE)
    best = best or next(iter(prose), None)
    if best and best.kind == "table" and (columns := _columns(best)):
        return shorten(columns, SUMMARY_SIZE)
    summary = ""
    for sentence in split_sentences(best.text[:1000]) if best else ():
        joined = f"{summary}{' ' if summary[-1:].isascii() else ''}{sentence}".strip()
        if summary and (size(summary) >= _SHORT_SUMMARY or size(joined) > SUMMARY_SIZE):
            break
        summary = joined
    # Under "Myths" or "Do not:", it is no statement of the page's own.
    under = _within_page(best.passages[0], page.title) if best and not page.code else ()
    labels = [shorten(above, _SHORT_SUMMARY).rstrip(":：.。") for above in under[-2:]]
    shown = (label for label in labels if not _OPENS_PAGE.fullmatch(label))
    return shorten(": ".join([*shown, summary]), SUMMARY_SIZE).rstrip(":：")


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
        return own_size >= 2 * SUMMARY_SIZE
    return block.kind == "paragraph" and own_size >= 25 and bool(is_sentence)
