"""Whether the published wiki says a thing already. In doubt it does not, so no fact is lost."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wiki_build.answering.published import Published
from wiki_build.build.progress import NoProgress
from wiki_build.build.rules.composing import wording_of
from wiki_build.embeddings.vectors import Vector, stored_vector
from wiki_build.ledger.store import Ledger
from wiki_build.mining.meaning import Meaning
from wiki_build.project import Project
from wiki_build.text.language import fold
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import commonness, held_by, stem, words

_NEAREST = 6
_AT_ONCE = 256
# A restatement in other words is at least so alike, and has no more than this share of new words.
_RESTATED, _NEW_WORDS = 0.8, 0.5
# On the Zipf scale: a more common word says nothing, and a rarer one is a term and no synonym.
_IDLE, _TERM = 5.6, 3.7
_NEGATION = re.compile(r"\b(?:not|never|no|cannot|without)\b|n['’]t\b|[不没未无别]", re.IGNORECASE)
_OPENER = re.compile(
    r"^(?:yes|no|right|correct|exactly|sure|indeed|remember|是的?|对的?|没错|不是?)[,，:：]\s*",
    re.IGNORECASE,
)


class _Passage(NamedTuple):
    text: str
    # Its page's title and headings, whose words a sentence may leave out.
    context: str


class Knowledge:
    def __init__(self, project: Project, ledger: Ledger) -> None:
        self._project, self._ledger = project, ledger
        self._model = ledger.published().model
        self._meaning = Meaning(project, ledger, self._model, NoProgress())

    def has_code(self, lines: Iterable[str]) -> bool:
        return all(line.strip() in self._contents[2] for line in lines if line.strip())

    def known_among(self, statements: Iterable[str]) -> set[str]:
        passages, vectors, _ = self._contents
        asked, known = list(dict.fromkeys(statements)) if passages else [], set()
        for start in range(0, len(asked), _AT_ONCE):
            batch = asked[start : start + _AT_ONCE]
            own, doubtful = self._meaning.passing(batch), []
            for statement, vector in zip(batch, own, strict=True):
                nearest = [passages[n] for n in np.argsort(-(vectors @ vector))[:_NEAREST]]
                for sentence, is_certain in _sayings(statement, nearest):
                    if is_certain:
                        known.add(statement)
                    else:
                        doubtful.append((statement, vector, sentence))
            doubtful = [each for each in doubtful if each[0] not in known]
            theirs = self._meaning.passing([each[2] for each in doubtful]) if doubtful else ()
            for (statement, vector, _), other in zip(doubtful, theirs, strict=True):
                if vector @ other >= self._meaning.cosine_for(_RESTATED):
                    known.add(statement)
        return known

    @cached_property
    def _contents(self) -> tuple[list[_Passage], Vector, set[str]]:
        """The passages with the vectors that the build stored, and every line of code."""
        passages, vectors, code = [], [], set[str]()
        with self._ledger.transaction():
            is_built = self._ledger.published().number
            published = Published(self._project, self._ledger) if is_built else None
            for page in published.pages if published else ():
                assert published
                wording = published.value(wording_of, page)
                context = " ".join([wording.context, *wording.aliases, *wording.texts("heading")])
                code |= {
                    line.strip() for text in wording.texts("code") for line in text.split("\n")
                }
                for text in wording.texts("prose"):
                    if (vector := stored_vector(self._ledger, self._model, text)) is not None:
                        passages.append(_Passage(text, f"{wording.title} {context}"))
                        vectors.append(vector)
        return passages, np.array(vectors, np.float32), code


def _sayings(statement: str, passages: Sequence[_Passage]) -> Iterable[tuple[str, bool]]:
    """The sentences that may say it, each with whether its words alone prove that."""
    statement = _OPENER.sub("", statement)
    own, numbers = _telling_words(statement), _numbers(statement)
    for passage in passages:
        # Short list items share a passage, with semicolons between them.
        sentences = [part for s in split_sentences(passage.text) for part in s.split("; ")]
        holds = [held_by(sentence, own) for sentence in sentences]
        if not any(holds):
            continue
        best = max(
            range(len(holds)), key=lambda n: (len(holds[n]), numbers <= numbers_in(sentences[n]))
        )
        # A statement may join a sentence with its neighbour.
        near = range(max(0, best - 1), min(len(holds), best + 2))
        sentence = " ".join(sentences[n] for n in near if n == best or holds[n] - holds[best])
        is_denied = bool(_NEGATION.search(statement)) != bool(_NEGATION.search(sentence))
        if is_denied or not numbers <= numbers_in(sentence):
            continue
        new = own.keys() - held_by(f"{sentence} {passage.context}", own)
        if not new:
            yield sentence, True
        elif _may_be_rewording(statement, sentence, [own[each] for each in new], len(own)):
            yield sentence, False


def _may_be_rewording(statement: str, sentence: str, new: list[str], count: int) -> bool:
    if len(new) > _NEW_WORDS * count:
        return False
    if any(commonness(w) < _TERM or (w != fold(w) and not statement.startswith(w)) for w in new):
        return False
    # One word in another's place, as "steel" for "brass", barely moves a vector.
    theirs = _telling_words(sentence)
    return not (len(new) == 1 and len(theirs) - len(held_by(statement, theirs)) == 1)


def _telling_words(text: str) -> dict[str, str]:
    """By stem. Numbers are compared apart, however they are spelt."""
    found = (word for word in words(text) if commonness(word) < _IDLE and not _is_number(word))
    return {stem(word): word for word in found}


def _is_number(word: str) -> bool:
    return word.isdigit() or (bool(numbers_in(word)) and not figures_in(word))


def _numbers(text: str) -> set[object]:
    """A spelt "one" is more often an article."""
    return {number for number in numbers_in(text) if number != 1} | set(figures_in(text))
