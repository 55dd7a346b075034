"""Proper names in running text. Capitals show them in English, and the segmenter in Chinese."""

import re
from collections.abc import Iterator
from functools import lru_cache

from wiki_build.text.language import has_unspaced_script, size
from wiki_build.text.words import commonness, is_content_word, words

_CAPITALISED = re.compile(
    r"\b[A-ZÀ-Þ][\w’'-]*(?: (?:(?:of|de|van|von|the|of the) )?[A-ZÀ-Þ][\w’'-]*)*"
)
_SENTENCE_START = re.compile(r"(^|[.!?:]\s*|\n)[“\"(]?$")
_OPENER = re.compile(r"(?:^|[.!?:] )([A-ZÀ-Þ]\w+)\b(?! [A-ZÀ-Þ])", re.MULTILINE)
_NEVER_FIRST = re.compile(
    "A|After|All|Also|Although|An|And|As|At|Because|Before|Both|But|By|Despite|During|Each|Every"
    "|For|From|However|If|In|Its|Like|On|Once|See|Since|So|Some|That|The|Then|These|This|Those"
    "|Though|To|Under|Unlike|Until|Use|Using|When|Where|While|With|Mr|Mrs|Ms|Dr"
)
_COMMAND = re.compile("Add|Choose|Click|Create|Install|Open|Press|Run|Select|Type")
_JOINT = re.compile(r" (?:of the|of|the) ")
_CHINESE_NAMES = {"nr", "nrt", "nrfg", "ns", "nt", "nz"}
_QUALIFIER = re.compile(r"\s*[(（][^()（）]*[)）]$")
_LONGEST = 72
# On the Zipf scale, whose table ends at 3. "Iowa" is 4.2, "Boston" 4.6 and "English" 5.2.
_LISTED, _RARE, _UNCOMMON, _EVERYDAY = 3.0, 4.0, 4.5, 5.2


def proper_names(text: str, tagged: list[tuple[str, str, int]]) -> set[str]:
    """`tagged` are the text's words. "Battle of Ayacucho" also gives "Ayacucho"."""
    found = {part for name in _capitalised(text) for part in (name, *_JOINT.split(name))}
    # What is also written in lower case only began a sentence.
    found -= {word.capitalize() for word, _, _ in tagged if word.islower()}
    found |= {word for word, tag, _ in tagged if tag in _CHINESE_NAMES and len(word) > 2}
    found.update(re.findall(r"《([^《》\n]{2,20})》", text))
    return {name for name in found if _is_name(name, _EVERYDAY)}


def openers(text: str) -> set[str]:
    """Words that begin a sentence, and are names only if another text shows them to be."""
    return {word for word in _OPENER.findall(text) if _is_name(word, _EVERYDAY)}


def is_distinctive(name: str) -> bool:
    """Whether two pages that hold it are likely to mean the same thing by it."""
    return _is_name(name, _RARE)


@lru_cache(maxsize=50_000)
def is_full_name(name: str) -> bool:
    """Such as a person's or a firm's, which is a reason for a link all by itself."""
    parts = name.split()
    return len(parts) > 1 and name[0].isupper() and min(map(commonness, parts)) < _UNCOMMON


def bare_title(title: str) -> str:
    """What a text calls "Mercury (planet)"."""
    return _QUALIFIER.sub("", title) or title


def _capitalised(text: str) -> Iterator[str]:
    for match in _CAPITALISED.finditer(text):
        name = re.sub(r"['’]s$", "", match[0]).rstrip("-'’")
        first, _, rest = name.partition(" ")
        starts = _SENTENCE_START.search(text[max(0, match.start() - 3) : match.start()])
        # There a capital proves nothing, so a word alone must be unusual in itself.
        is_ordinary = _COMMAND.fullmatch(first) if rest else commonness(first) >= _LISTED
        if _NEVER_FIRST.fullmatch(first) or (starts and is_ordinary):
            name = rest
        if name[:1].isupper() and not has_unspaced_script(name):
            yield name


@lru_cache(maxsize=200_000)
def _is_name(name: str, commonest: float) -> bool:
    parts = words(name)
    if len(parts) > 1:
        return size(name) <= _LONGEST and any(map(is_content_word, parts))
    return bool(parts) and size(parts[0]) > 2 and commonness(parts[0]) < commonest
