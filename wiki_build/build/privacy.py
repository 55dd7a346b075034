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
# A converted file has no placeholders, only this warning.
_WITHHELD = re.compile(r"was read without .*`reading\.include`")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")


def left_out(build: Build) -> dict[str, int]:
    found = (each["what"] for t in build.new_texts.values() for each in PLACEHOLDER.finditer(t))
    counts = Counter(_KINDS[what] for what in found if what in _KINDS)
    for source in build.new_texts:
        for warning in filter(_WITHHELD.match, build.sources[source].warnings):
            for count, noun in re.findall(r"(\d[\d,]*) (\w+)", warning):
                kind = "comments" if noun.startswith("comment") else "hidden"
                counts[kind] += int(count.replace(",", ""))
    return dict(sorted(counts.items()))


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
