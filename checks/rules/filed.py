"""Part of check 1: a filed statement cites premises, and is labelled unless they state it."""

import re

from checks.reading.citations import Place
from checks.reading.page import Passage, Statement
from checks.reading.source import SourceWords
from wiki_build.sources.note_kinds import is_filed_answer
from wiki_build.text.phrases import INFERENCE, STALE, STALE_NOTICE, UNJUDGED, labelled, phrase

_LABELS = "|".join(
    re.escape(phrase(e, each)) for e in (INFERENCE, UNJUDGED) for each in ("en", "zh")
)
_LABEL = re.compile(rf"\*\*(?:{_LABELS})\*\*[:：]\s*")
_NOTICES = {labelled(STALE, phrase(STALE_NOTICE, each), each) for each in ("en", "zh")}


def is_filed(statement: Statement) -> bool:
    return any(is_filed_answer(place.source) for place in statement.places)


def filed_fault(
    passage: Passage,
    places: tuple[Place, ...],
    words: SourceWords,
    built: SourceWords,
    has_judge: bool,
) -> str:
    """What is wrong with it, if anything. `built` has the sources as the last build read them."""
    if passage.text.strip() in _NOTICES:
        return ""
    notes = [place for place in places if is_filed_answer(place.source)]
    premises = [place for place in places if place not in notes]
    if not premises:
        return "cites only a filed answer, which is no evidence"
    if changed := [p for p in premises if built.text(p) not in (None, words.text(p))]:
        return f"rests on {changed[0]}, which has changed"
    label = _LABEL.match(passage.text)
    start = label.end() if label else 0
    said = Passage(passage.row, passage.text[start:], passage.without_code[start:])
    is_in_note = words.has_each_word(said, notes)
    if label:
        return "" if is_in_note else f"is not what {notes[0]} says"
    # A table's rows are read with its header.
    read = [words.whole(p.source) if "|" in (words.text(p) or "") else p for p in premises]
    # Only a judge can tell that other words say the same.
    if words.has_each_word(said, read) or (is_in_note and has_judge):
        return ""
    return "is not in its premises, and is not labelled as an inference"
