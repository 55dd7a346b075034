"""Telling a failed question that is asked again in other words from one that moves on.

A wrong alias gives wrong answers, and a missed one only leaves a gap, so a doubt goes to review.
"""

import re

from wiki_build.answering.query import embed
from wiki_build.answering.results import Turn
from wiki_build.answering.snapshot import Snapshot
from wiki_build.answering.terms import telling_words
from wiki_build.notes.feedback import RecordKind
from wiki_build.text.phrases import UNSURE, openings_of
from wiki_build.walking.aliases import is_understood
from wiki_build.walking.follow_ups import refers_back
from wiki_build.walking.forms import differ_in_particulars

_SAYS_SO = re.compile(
    r"^\W*(?:(?:no|sorry|oh|不是?|抱歉)\W+)?"
    r"(?:I meant?\b|in other words|(?:let me|to) rephrase|put (?:another way|differently)"
    r"|我是说|我是想问|我的意思是|我指的是|换句话说|换个说法|也就是说)",
    re.IGNORECASE,
)
# Cosines: of the two questions, and of the words that went and those that came in their place.
# Opposites, such as "upload" and "download", are nearly as close as these.
_SAME_QUESTION, _SAME_WORDS = 0.75, 0.65
_RELATED_QUESTION = 0.45


def kind_of_follow_up(snapshot: Snapshot, before: Turn, question: str) -> RecordKind:
    """For one that was answered."""
    failures = openings_of("Nothing found.", UNSURE)
    if before.pages or not before.answer.startswith(failures):
        return "follow-up"
    if _SAYS_SO.match(question):
        return "rewording"
    if refers_back(question) or differ_in_particulars(before.question, question):
        return "follow-up"
    old, new = telling_words(before.question), telling_words(question)
    went, came = (" ".join(a[t] for t in a if t not in b) for a, b in ((old, new), (new, old)))
    vectors = embed(snapshot, [before.question, question, went, came])
    # One that only leaves words out asks for less.
    has_same_words = not went or (came and vectors[2] @ vectors[3] >= _SAME_WORDS)
    cosine = vectors[0] @ vectors[1]
    if has_same_words and cosine >= _SAME_QUESTION and is_understood(snapshot, question):
        return "rewording"
    return "possible rewording" if cosine >= _RELATED_QUESTION else "follow-up"
