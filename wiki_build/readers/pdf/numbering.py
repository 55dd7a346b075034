"""The numbers of headings."""

import re
import unicodedata

from wiki_build.text.markup import loose_key

CHAPTER = re.compile(
    r"(?i:chapter|part|appendix|section|annex) ?(?:\d+|[A-Z]|[IVXLC]+|(?i:one|two|three|four|five"
    r"|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for)ty-?[a-z]{0,5}))\b"
    r"|第 ?[\d一二三四五六七八九十百]+ ?(?:[章节篇]|部分)|附录 ?[A-Z\d]"
)
CHINESE_NUMBER = re.compile("[一二三四五六七八九十]{1,3}、")
_DECIMAL = re.compile(r"(?:\d{1,2}|[A-Z](?=\.))((?:\.\d{1,2})*)\.?(?: |(?=[\u4e00-\u9fff]))")
_ANY = re.compile(rf"(?:{CHAPTER.pattern})[.:]? ?|(?:\d+|[A-Z]|[IVX]+)(?:\.\d+)*\.? ")


def number_depth(heading: str) -> int:
    """2 for "3.1 Tides", and 0 if there is no number."""
    if number := _DECIMAL.match(heading):
        return 1 + number[1].count(".")
    return 1 if CHINESE_NUMBER.match(heading) else 0


def title_key(heading: str) -> str:
    """The same with its number as without."""
    heading = unicodedata.normalize("NFKC", heading)
    number = _ANY.match(heading)
    return loose_key(heading[number.end() :] if number else heading) or loose_key(heading)
