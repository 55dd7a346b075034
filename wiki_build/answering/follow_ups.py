"""What a question takes over from the conversation before it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wiki_build.answering.query import cleaned, telling_words
from wiki_build.answering.results import Turn
from wiki_build.answering.snapshot import Snapshot
from wiki_build.text.language import fold, shorten

_TURNS_KEPT = 4
# The size that a turn's question or answer is remembered at.
_REMEMBERED = 1000
_REFERS_BACK = re.compile(
    r"\b(it|its|they|them|their|he|him|his|she|her|this|these|those|there(?! (is|are)))\b"
    r"|\bthat\W*$|\b(is|was|does|did|do|of|about|for|with|why) that\b"
    r"|^\W*(and|but|so|also|then|(what|how) about)\b"
    r"|[它他她那]|这[个些样种么是]|其中|呢\W*$",
    re.IGNORECASE,
)
# How much the last question counts beside one that leans on it, and one that stands alone.
_LEANING, _STANDING = 0.7, 0.15
_PAGE_BONUS = 2.5


class Context(NamedTuple):
    # Texts, each with how much it counts beside the question.
    texts: dict[str, float]
    # Page ids, each with what is added to its score.
    favoured: dict[str, float]
    # Other ways to put the question, for the reranker.
    wordings: list[str]
    # The last answer, which another question should not get again.
    said: str = ""


def remembered(history: Sequence[Turn]) -> tuple[Turn, ...]:
    """The last few turns, tidy and short."""
    turns = (
        Turn(
            shorten(cleaned(turn.question)[:_REMEMBERED], _REMEMBERED),
            shorten(cleaned(turn.answer)[:_REMEMBERED], _REMEMBERED),
            tuple(map(cleaned, turn.pages)),
        )
        for turn in history[-_TURNS_KEPT:]
    )
    return tuple(turn for turn in turns if turn.question)


def context_of(
    snapshot: Snapshot, question: str, history: Sequence[Turn], synonyms: Sequence[str]
) -> Context:
    """`synonyms` are the question with other names for what it names."""
    is_new = bool(history) and fold(history[-1].question) != fold(question)
    said = history[-1].answer.replace("**", "") if is_new and history[-1].pages else ""
    context, stress = Context(dict.fromkeys(synonyms, 1), {}, [*synonyms], said), 1.0
    if is_new and leans(question):
        context.wordings.append(f"{_subject_of(history)} {question}")
    for turn in reversed(history):
        stress *= _LEANING if leans(question) else _STANDING
        if stress < _STANDING:
            break
        # A page may have gone since.
        pages = [snapshot.ids[path] for path in turn.pages if path in snapshot.ids]
        titles = [snapshot.cards[page].title for page in pages[:1]]
        context.texts.setdefault(" ".join((turn.question, *titles)), stress)
        for page in pages:
            context.favoured.setdefault(page, stress * _PAGE_BONUS)
        question = turn.question
    return context


def _subject_of(history: Sequence[Turn]) -> str:
    """The last question, and the one that it leant on."""
    return " ".join(turn.question for turn in history[-1 - leans(history[-1].question) :])


def leans(question: str) -> bool:
    """On the one before it, if there is one."""
    return len(telling_words(question)) < 2 or refers_back(question)


def refers_back(question: str) -> bool:
    return bool(_REFERS_BACK.search(question))
