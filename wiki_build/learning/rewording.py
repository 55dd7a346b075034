"""Telling a failed question that is asked again in other words from one that moves on.

A wrong alias gives wrong answers, and a missed one only leaves a gap, so doubt means no.
"""

import re

from wiki_build.answering.edition import Edition
from wiki_build.answering.query import embed
from wiki_build.answering.results import Turn
from wiki_build.answering.terms import telling_words
from wiki_build.text.phrases import phrase
from wiki_build.walking.follow_ups import refers_back
from wiki_build.walking.forms import differ_in_particulars

_SAYS_SO = re.compile(
    r"^\W*(?:(?:no|sorry|oh|不是?|抱歉)\W+)?"
    r"(?:I meant?\b|in other words|(?:let me|to) rephrase|put (?:another way|differently)"
    r"|我是说|我是想问|我的意思是|我指的是|换句话说|换个说法|也就是说)",
    re.IGNORECASE,
)
# Cosines: of the two questions, and of the words that went and those that came in their place.
_SAME_QUESTION, _SAME_WORDS = 0.6, 0.5


def is_rewording(edition: Edition, before: Turn, question: str) -> bool:
    failures = phrase("Nothing found.", "en"), phrase("Nothing found.", "zh")
    if before.pages or not before.answer.startswith(failures) or refers_back(before.question):
        return False
    if _SAYS_SO.match(question):
        return True
    if refers_back(question) or differ_in_particulars(before.question, question):
        return False
    old, new = telling_words(before.question), telling_words(question)
    went, came = (" ".join(a[t] for t in a if t not in b) for a, b in ((old, new), (new, old)))
    if went and not came:
        return False  # It asks for less.
    vectors = embed(edition, [before.question, question, went, came])
    is_alike = vectors[0] @ vectors[1] >= _SAME_QUESTION
    return bool(is_alike and (not went or vectors[2] @ vectors[3] >= _SAME_WORDS))
