"""What a page is about, in a few terms: the material for links and their reasons."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from wiki_build.pages.code_pages import CodeKind
from wiki_build.pages.titles import is_generic, tidy
from wiki_build.pages.wording import Wording
from wiki_build.text.language import Language, size
from wiki_build.text.names import bare_title, is_distinctive, openers, proper_names
from wiki_build.text.words import commonness, is_content_word, rarity, stem, tagged_words, words

_MOST_TERMS = 12
_TERM_SIZE = 36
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


class Profile(Struct, frozen=True):
    title: str
    within: str
    aliases: tuple[str, ...]
    language: Language
    headings: tuple[str, ...]
    # The most telling first. Code keeps its backticks.
    terms: tuple[str, ...]
    # Those of them that say something alone: phrases, code, and what the author stressed.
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
    return Profile(
        title=page.title,
        within=page.within,
        aliases=page.aliases,
        language=page.language,
        headings=tuple(
            tidy(text)
            for text in page.texts("heading")
            if not (text.startswith("_") if page.code else _is_frame(text))
        ),
        terms=tuple(terms),
        highlights=tuple(
            t
            for t in terms
            if t in code or t in stressed or (len(words(t)) > 1 and counts[term_key(t)] > 2)
        ),
        names=tuple(sorted({*filter(is_distinctive, code), *proper})),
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
