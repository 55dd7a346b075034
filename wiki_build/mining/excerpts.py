"""An exchange as a section of a note, less what the wiki says already and less the courtesies."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from wiki_build.ledger.chats import Exchange
from wiki_build.mining.knowing import Knowledge
from wiki_build.mining.markdown import Block, blocks_of, plain_heading, quoted
from wiki_build.mining.talk import is_courtesy, is_question, statements_in
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.numbers import figures_in
from wiki_build.text.sentences import split_sentences

_HEADING_SIZE = 100
# A shorter one, such as "Why?", makes no heading.
_LEAST_QUESTION = 20
_LABEL = re.compile(r"\*\*[^*]+\*\*|.*[:：]", re.DOTALL)


@dataclass(frozen=True)
class _Part:
    block: Block
    is_person: bool

    @cached_property
    def statements(self) -> list[str]:
        is_prose = not (self.block.is_code or self.block.is_heading)
        return [each for text in self.block.texts for each in statements_in(text) if is_prose]

    @cached_property
    def sentences(self) -> list[str]:
        texts = () if self.block.is_code else self.block.texts
        return [sentence for text in texts for sentence in split_sentences(text)]


def sections_of(exchanges: Sequence[Exchange], knowledge: Knowledge) -> list[str]:
    """Only of those that have something new."""
    parsed = [_parts(exchange) for exchange in exchanges]
    known = knowledge.known_among(s for parts in parsed for p in parts for s in p.statements)

    def is_new(part: _Part) -> bool:
        if part.block.is_code:
            # What a person pastes is the problem, and the reply has the lesson.
            return not (part.is_person or knowledge.has_code(part.block.texts))
        return not known.issuperset(part.statements)

    sections = (_section(parts, known) for parts in parsed if any(map(is_new, parts)))
    return list(dict.fromkeys(sections))


def _parts(exchange: Exchange) -> list[_Part]:
    return [
        *(_Part(block, True) for block in blocks_of(exchange.question)),
        *(_Part(block, False) for answer in exchange.answers for block in blocks_of(answer)),
    ]


def _section(parts: Sequence[_Part], known: set[str]) -> str:
    asked = [part for part in parts if part.is_person]
    sentences = [s for part in asked or parts for s in part.sentences if not is_courtesy(s)]
    whole = one_line("\n".join(sentences))
    # A short message is its own heading. But that is not cited, as a person's figure must be.
    is_short = len(asked) == 1 and 0 < size(whole) <= _HEADING_SIZE
    if is_short and not any(map(figures_in, asked[0].statements)):
        opening = [plain_heading(2, whole)]
    else:
        questions = (s for s in sentences if is_question(s) and size(s) >= _LEAST_QUESTION)
        title = shorten(next(questions, sentences[0] if sentences else "…"), _HEADING_SIZE)
        question = "\n\n".join(part.block.markdown for part in asked)
        opening = [plain_heading(2, title), *[quoted(question)] * bool(asked)]
    return "\n\n".join([*opening, *_replies(parts[len(asked) :], known)])


def _replies(parts: Sequence[_Part], known: Container[str]) -> Iterator[str]:
    waiting = ""
    for part in parts:
        # A label goes with what it introduces, and is left out with it.
        is_label = part.block.is_heading or _LABEL.fullmatch(part.block.markdown)
        if _is_idle(part):
            continue
        if part.statements and all(each in known for each in part.statements) and not is_label:
            waiting = ""
        elif is_label and not any(each not in known for each in part.statements):
            waiting = f"{waiting}{part.block.markdown}\n\n"
        else:
            yield waiting + part.block.markdown
            waiting = ""


def _is_idle(part: _Part) -> bool:
    """Such as "Let me look at that file." or "Shall I go on?"."""
    is_paragraph = len(part.block.texts) == 1 and not (part.block.is_code or part.block.is_heading)
    is_talk = any(is_courtesy(each) or is_question(each) for each in part.sentences)
    return is_paragraph and is_talk and not part.statements
