"""Telling the sentences of a chat that state something from those that only keep it going."""

import re

from wiki_build.text.language import size
from wiki_build.text.numbers import figures_in
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import commonness, is_content_word, words

_COURTESY = re.compile(
    r"\W*(?:(?:ok(?:ay)?|great|perfect|sure|good|got it|now|next|first)\W+)*"
    r"(?:thanks?\b|you(?:'|’| a)re (?:very )?welcome"
    r"|(?:i(?:'|’| a)m )?(?:glad|happy) (?:to|it|that|i)\b"
    r"|let me\b|let['’]s\b|i(?:'|’| wi)ll (?:now |first )?"
    r"(?:check|look|read|search|start|run|take)\b"
    r"|(?:i )?hope (?:this|that|it)\b|feel free\b|good luck|no problem|any ?time\b|have a\b"
    r"|(?:great|good|excellent) question|(?:if you (?:want|like)|if you['’]d like), i can\b)"
    r"|\W*(?:(?:好的?|明白了?|收到|太好了)\W*)*"
    r"(?:谢谢|多谢|感谢|不客气|不用谢|希望(?:这|对|能|以上)|祝你|让我|我先?来?看|如果还有|如有|有问题|还有问题)",
    re.IGNORECASE,
)
_COURTESY_SIZE = 120
# On the Zipf scale. Small talk has no word that is rarer.
_EVERYDAY = 4.9


def is_question(sentence: str) -> bool:
    return sentence.rstrip("\"'”’)） ").endswith(("?", "？", "吗", "呢"))


def is_courtesy(sentence: str) -> bool:
    """One that runs on may state something too: "Thanks, we set it to 60."."""
    is_brief = size(sentence) <= _COURTESY_SIZE and not figures_in(sentence)
    return is_brief and _COURTESY.match(sentence) is not None


def statements_in(text: str) -> list[str]:
    return [sentence for sentence in split_sentences(text) if _is_statement(sentence)]


def _is_statement(sentence: str) -> bool:
    has_figure = bool(figures_in(sentence))
    # "We raised it to 60, is that safe?" states something, and "Is it 60?" does not.
    if is_courtesy(sentence) or (
        is_question(sentence) and not re.search(r"\d.*(?:, |[，;；])", sentence[:500])
    ):
        return False
    content = [word for word in words(sentence) if is_content_word(word)]
    return has_figure or (len(content) >= 3 and min(map(commonness, content)) < _EVERYDAY)
