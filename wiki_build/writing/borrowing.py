"""What a model's words took from a text, so that they can go when the text no longer has it."""

import re
from collections.abc import Iterable

from wiki_build.text.language import has_unspaced_script
from wiki_build.text.numbers import figures_in, numbers_in, turns_a_sign
from wiki_build.text.words import is_content_word, stem, words
from wiki_build.writing.quotes import tokens_of

_ADDRESS = re.compile(r"(?:https?://|www\.)[\w.-]*\w", re.ASCII)
_FENCED = re.compile(r"```.*\n((?s:.*?))\n```")


class Text:
    """A phrase is its stems with spaces between them; each Chinese character is one."""

    def __init__(self, text: str) -> None:
        self._stems = f" {_phrase(tokens_of(text))} "

    def has(self, phrase: str) -> bool:
        return f" {phrase} " in self._stems

    def has_all(self, phrases: Iterable[str]) -> bool:
        return all(map(self.has, phrases))


def runs_from(headings: str, said: str) -> set[str]:
    """The longest runs of words that both have. As a run, "Plan A" differs from "Plan B"."""
    theirs, runs = Text(said), set()
    for tokens in map(tokens_of, headings.splitlines()):
        end = 0
        for start in range(len(tokens)):
            reached = end = max(end, start)
            while end < len(tokens) and theirs.has(_phrase(tokens[start : end + 1])):
                end += 1
            if end > reached and _is_telling(tokens[start:end]):
                runs.add(_phrase(tokens[start:end]))
    return runs


def words_from(text: Text, said: str) -> set[str]:
    phrases = (_phrase(tokens_of(word)) for word in words(said) if is_content_word(word))
    return set(filter(text.has, phrases))


def invents(said: str, evidence: str) -> bool:
    """Whether it has a figure, a web address or a block of code that its evidence lacks."""
    literals = (*_ADDRESS.findall(said), *_FENCED.findall(said))
    has_own_figure = not figures_in(said) <= numbers_in(evidence) or turns_a_sign(said, evidence)
    return has_own_figure or any(literal.strip() not in evidence for literal in literals)


def _phrase(tokens: Iterable[str]) -> str:
    return " ".join(map(stem, tokens))


def _is_telling(run: list[str]) -> bool:
    if has_unspaced_script(run[0]):
        return len(run) > 1
    # "Of the" says nothing, and "Plan A" does.
    return any(map(is_content_word, run)) or (len(run) > 1 and len(run[-1]) == 1)
