"""What a build has kept out of the wiki, or taken out of it."""

import re
from collections import Counter

from wiki_build.build.draft import Draft
from wiki_build.build.rules.reading import document_of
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


def left_out(draft: Draft) -> dict[str, int]:
    sources = draft.sources
    found = (each["what"] for t in sources.new_texts.values() for each in PLACEHOLDER.finditer(t))
    counts = Counter(_KINDS[what] for what in found if what in _KINDS)
    for source in sources.new_texts:
        for warning in filter(_WITHHELD.match, sources.records[source].warnings):
            for count, noun in re.findall(r"(\d[\d,]*) (\w+)", warning):
                kind = "comments" if noun.startswith("comment") else "hidden"
                counts[kind] += int(count.replace(",", ""))
    return dict(sorted(counts.items()))


def taken_out(draft: Draft) -> list[Problem]:
    build, sources = draft.build, draft.sources
    scan = build.survey.scan
    # In a clone, only the pages tell what was published.
    on_pages = (source for source, _ in build.recovered.pages)
    gone = filter(scan.is_private, {*sources.changes.removed, *on_pages})
    found = [Problem(path, "it is private or ignored") for path in gone]
    for source, text in sources.new_texts.items():
        before, now = build.sources_before.get(source), sources.records[source]
        if not before or before.digest != now.digest or before.reader == now.reader:
            continue
        # Another converter gives other words, so those alone prove nothing.
        may_withhold = not is_converted(now.path) or _withheld(now) > _withheld(before)
        if may_withhold and _shown_words(draft, source) - _words(text):
            found.append(Problem(now.path, "text that is hidden in it, or a key or password"))
    return sorted(found)


def drop_private_conversions(draft: Draft) -> None:
    """As with the ledger's text of a source that has become private or ignored."""
    build = draft.build
    gone = set(filter(build.survey.scan.is_private, draft.sources.changes.removed))
    if any(map(is_converted, gone)):
        drop_conversions_except(build.project, set(build.survey.scan.documents.values()))


def _withheld(record: SourceRecord) -> int:
    """How many things its warnings say were left out or masked."""
    counts = (re.findall(r"(\d[\d,]*) \w", w) for w in filter(_WITHHELD.match, record.warnings))
    masked = any("was masked" in warning for warning in record.warnings)
    return masked + sum(int(count.replace(",", "")) for each in counts for count in each)


def _shown_words(draft: Draft, source: str) -> set[str]:
    document = draft.db.published(document_of, source)
    quotes = (p.quote for block in document.blocks for p in block.passages) if document else ()
    return _words(" ".join(quotes))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))
