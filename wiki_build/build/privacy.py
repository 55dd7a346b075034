"""Part of the report: what a build has kept out of the wiki, or taken out of it."""

import re
from collections import Counter

from wiki_build.build.state import Build
from wiki_build.build.targets import DOCUMENT
from wiki_build.documents.hidden import COMMENT, HIDDEN_TEXT
from wiki_build.documents.omissions import PLACEHOLDER
from wiki_build.ledger.records import Problem, SourceRecord
from wiki_build.readers.keeping import drop_conversions_except
from wiki_build.sources.formats import is_converted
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
        if not before or before.digest != now.digest or before.reader == now.reader:
            continue
        # Another converter gives other words, so those alone prove nothing.
        may_withhold = not is_converted(now.path) or _withheld(now) > _withheld(before)
        if may_withhold and _shown_words(build, source) - _words(text):
            found.append(Problem(now.path, "text that is hidden in it, or a key or password"))
    return sorted(found)


def drop_private_conversions(build: Build) -> None:
    """As with the ledger's text of a source that has become private or ignored."""
    gone = set(filter(build.survey.scan.is_private, build.changes.removed))
    if any(map(is_converted, gone)):
        drop_conversions_except(build.project, set(build.survey.scan.documents.values()))


def _withheld(record: SourceRecord) -> int:
    """How many things its warnings say were left out or masked."""
    counts = (re.findall(r"(\d[\d,]*) \w", w) for w in filter(_WITHHELD.match, record.warnings))
    masked = any("was masked" in warning for warning in record.warnings)
    return masked + sum(int(count.replace(",", "")) for each in counts for count in each)


def _shown_words(build: Build, source: str) -> set[str]:
    document = build.rebuilder.published(DOCUMENT, source)
    quotes = (p.quote for block in document.blocks for p in block.passages) if document else ()
    return _words(" ".join(quotes))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))
