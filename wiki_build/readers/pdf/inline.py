"""Joining lines into one, as words or as Markdown with code spans, links and footnote marks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from urllib.parse import quote

from wiki_build.readers.markup import shifted
from wiki_build.readers.pdf.model import WIDE, WIDE_STOP, Span, text_of
from wiki_build.text.markup import code_span, escape
from wiki_build.text.words import commonness

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LEADER = re.compile(r" ?(?:\. ?){6,}")
_LISTED = 2.6
_SUFFIX = re.compile(r"ing|ed|ers?|ly|able|ment|ness|less|tions?|ity|ize[ds]?|ate[ds]?|ant|ally")
_PREFIX = re.compile(r"re|un|de|in|pre|dis|con|com|sub|mis|pro|per|inter|over|under|meta|auto")


class Spelling:
    """How a document writes its words, which tells a real hyphen from one that breaks a line."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._seen = Counter(word for line in lines for word in _WORD.findall(line.lower()))
        for word in [word for word in self._seen if word.count("-") > 1]:
            parts = word.split("-")
            self._seen.update(map("-".join, pairwise(parts)))

    def is_one_word(self, start: str, end: str) -> bool:
        if end[0].isupper() and not (start + end).isupper():
            return self._seen[(start + end).lower()] > self._seen[f"{start}-{end}".lower()]
        start, end = start.lower(), end.lower()
        whole, hyphenated = self._seen[start + end], self._seen[f"{start}-{end}"]
        if whole or hyphenated:
            return whole >= hyphenated
        if commonness(start + end) > _LISTED or _SUFFIX.fullmatch(end) or _PREFIX.fullmatch(start):
            return True
        # Each half was counted once, at this very break.
        return not all(self._seen[p] > 2 or commonness(p) > 3.3 for p in (start, end))


def unwrapped(lines: Iterable[Sequence[Span]], spelling: Spelling) -> list[Span]:
    spans: list[Span] = []
    for line in filter(None, lines):
        if spans:
            last = spans[-1]
            spans[-1] = replace(last, text=_line_end(last, text_of(spans[-3:]), line, spelling))
        spans += line
    return spans


def _line_end(last: Span, before: str, line: Sequence[Span], spelling: Spelling) -> str:
    after = text_of(line)
    if not (before and after):
        return last.text
    if before.endswith("-") and before[-2:-1].strip():
        start = re.search(r"[^\W\d_]+(?=-$)", before[-40:])
        end = re.match(r"[^\W\d_]+", after)
        if start and end and end[0] in ("and", "or") and commonness(start[0] + end[0]) < _LISTED:
            return f"{last.text} "
        is_address = re.search(r"(://|www\.)\S*$", before[-200:])
        is_break = start and end and not is_address and spelling.is_one_word(start[0], end[0])
        return last.text[:-1] if is_break else last.text
    ends = before[-1] + after[0]
    if WIDE_STOP.search(ends) or len(WIDE.findall(ends)) == 2:
        return last.text
    if WIDE.search(ends) and re.search("[“”‘’]", ends):
        return last.text
    if re.search(r"://\S*[/._=?&#]$|https?:$", before[-200:]):
        is_one_link = last.link and last.link == line[0].link
        goes_on = bool(is_one_link or re.match(r"\S*[/_=]|[a-z]+\.[a-z]", after))
    elif last.font.is_mono:
        goes_on = bool(line[0].font.is_mono and re.search(r"\S[/_][^/]$", before[-2:] + after[0]))
    else:
        goes_on = bool(re.fullmatch(r"\w[—–/]", before[-2:]))
    return last.text if goes_on else f"{last.text} "


def markdown_of(spans: Sequence[Span]) -> str:
    parts: list[str] = []
    for link, run in groupby(spans, key=lambda span: "" if span.footnote else span.link):
        text = "".join(_styled(list(run)))
        if link and text.strip():
            target = quote(link, safe="/:?#@!&+,;=%~")
            if parts and parts[-1].endswith("!") and not text.startswith(" "):
                parts[-1] = parts[-1][:-1] + "\\!"
            text = _around(text, f"[{text.strip()}]({target})")
        parts.append(text)
    # After a footnote's mark, a bracket would make a link of it.
    return re.sub(r"(\[\^\d+-n?\d+\])\(", r"\1\\(", " ".join("".join(parts).split()))


def plain_text_of(spans: Iterable[Span]) -> str:
    runs = groupby(spans, lambda span: "sup" if span.is_raised else "sub" * span.is_lowered)
    text = "".join(_shifted(text_of(run), tag) for tag, run in runs)
    return _LEADER.sub(" … ", text)


def _styled(spans: Sequence[Span]) -> Iterator[str]:
    for (footnote, is_mono), run in groupby(spans, lambda s: (s.footnote, s.font.is_mono)):
        text = plain_text_of(run)
        if footnote:
            yield f"[^{footnote}]" + " " * text.endswith(" ")
        elif is_mono and text.strip():
            yield _around(text, code_span(text.strip()))
        else:
            yield escape(text)


def _around(text: str, core: str) -> str:
    return " " * text.startswith(" ") + core + " " * text.endswith(" ")


def _shifted(text: str, tag: str) -> str:
    # The raised A and the lowered E are those of LaTeX's logo.
    return shifted(text, tag) if tag and text.strip() not in ("A", "E") else text
