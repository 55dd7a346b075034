"""Part of the report: what a build has kept out of the wiki, or taken out of it."""

import re
from collections import Counter

from wiki_build.build.state import Build
from wiki_build.build.targets import DOCUMENT
from wiki_build.documents.hidden import COMMENT, HIDDEN_TEXT
from wiki_build.documents.omissions import PLACEHOLDER
from wiki_build.ledger.records import Problem
from wiki_build.text.language import UNSPACED

_KINDS = {COMMENT: "comments", HIDDEN_TEXT: "hidden"}
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")


def left_out(build: Build) -> dict[str, int]:
    found = (each["what"] for t in build.new_texts.values() for each in PLACEHOLDER.finditer(t))
    return dict(sorted(Counter(_KINDS[what] for what in found if what in _KINDS).items()))


def taken_out(build: Build) -> list[Problem]:
    scan = build.survey.scan
    # In a clone, only the pages tell what was published.
    on_pages = (source for source, _ in build.recovered.pages)
    gone = filter(scan.is_private, {*build.changes.removed, *on_pages})
    found = [Problem(path, "it is private or ignored") for path in gone]
    for source, text in build.new_texts.items():
        before, now = build.sources_before.get(source), build.sources[source]
        is_read_anew = before and before.digest == now.digest and before.reader != now.reader
        if is_read_anew and _shown_words(build, source) - _words(text):
            found.append(Problem(now.path, "text that is hidden in it, or a key or password"))
    return sorted(found)


def _shown_words(build: Build, source: str) -> set[str]:
    document = build.rebuilder.published(DOCUMENT, source)
    quotes = (p.quote for block in document.blocks for p in block.passages) if document else ()
    return _words(" ".join(quotes))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))
