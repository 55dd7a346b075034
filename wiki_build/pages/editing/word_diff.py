"""Within a changed passage: which words a person typed, and which are still the source's."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from wiki_build.text.language import UNSPACED
from wiki_build.text.secrets import MASK
from wiki_build.text.words import is_content_word

# Spans of the source's passage, and between them what was typed.
Patch = tuple[tuple[int, int] | str, ...]
# A word or a sign, and the space after it.
Token = re.Match[str]
_TOKEN = re.compile(rf"({MASK}|[^\W_{UNSPACED}]+|\S|\A(?=\s))(\s*)")
# So many words in a row are no coincidence.
_RUN = 3
_MOST_COMPARED_EXACTLY = 2000


def typed_words(was: str, text: str) -> str:
    """With "…" where the source's words stood between them."""
    runs = groupby(_origins(was, text), key=lambda pair: pair[1] is None)
    typed = ("".join(token[0] for token, _ in run).strip() for is_typed, run in runs if is_typed)
    return " … ".join(words for words in typed if re.search(r"[^\W_]", words))


def patch_of(was: str, text: str) -> Patch:
    """It gives `text` again from `was`, and holds none of the words of `was`."""
    parts: list[tuple[int, int] | str] = []
    for token, origin in _origins(was, text):
        new: list[tuple[int, int] | str] = [token[0]]
        if origin:
            new = [origin.span()] if origin[0] == token[0] else [origin.span(1), token[2]]
        for part in new:
            last = parts[-1] if parts else None
            if isinstance(part, str) and isinstance(last, str):
                parts[-1] = last + part
            elif isinstance(part, tuple) and isinstance(last, tuple) and last[1] == part[0]:
                parts[-1] = last[0], part[1]
            else:
                parts.append(part)
    return tuple(parts)


def patched(was: str, patch: Patch) -> str:
    return "".join(part if isinstance(part, str) else was[slice(*part)] for part in patch)


def carried_over(was: str, text: str, now: str) -> str | None:
    """The source's new passage with the person's changes, unless their place in it is gone."""
    base, ours, theirs = (list(_TOKEN.finditer(each)) for each in (was, text, now))
    own = _hunks(base, ours)
    hunks = list(own)
    for start, end, tokens in _hunks(base, theirs):
        met = [(a, b) for a, b, _ in own if (a < end and start < b) or (a, b) == (start, end)]
        if not met:
            hunks.append((start, end, tokens))
        elif not met[0][0] <= start <= end <= met[0][1] or MASK in _words(tokens):
            return None
    # The words that both have are spaced as the source now has them.
    for start, first, size in _matcher(base, theirs).get_matching_blocks():
        base[start : start + size] = theirs[first : first + size]
    merged, at = [], 0
    for start, end, tokens in sorted(hunks, key=lambda hunk: hunk[:2]):
        merged += [*base[at:start], *tokens]
        at = end
    merged += base[at:]
    # No word may stay that the source has lost.
    if set(_words(merged)) & set(filter(str.isalnum, _words(base))) - set(_words(theirs)):
        return None
    return "".join(map(_spaced, merged, [*merged[1:], None])).rstrip()


def _spaced(token: Token, following: Token | None) -> str:
    """Where two texts meet, the space is the one that stood before the second."""
    if following is None or not following.start() or following.string is token.string:
        return token[0]
    before = following.string[: following.start()]
    return token[1] + before[len(before.rstrip()) :]


def _hunks(base: list[Token], other: list[Token]) -> list[tuple[int, int, list[Token]]]:
    """Each span of `base` that differs, with what `other` has in its place."""
    steps = _matcher(base, other).get_opcodes()
    return [(start, end, other[a:b]) for step, start, end, a, b in steps if step != "equal"]


def _origins(was: str, text: str) -> Iterator[tuple[Token, Token | None]]:
    """Each token of `text`, with the one in `was` that it comes from."""
    old, new = list(_TOKEN.finditer(was)), list(_TOKEN.finditer(text))
    old_words, new_words = _words(old), _words(new)
    origins: dict[int, int] = {}
    for start, first, size in _matcher(old, new).get_matching_blocks():
        words = old_words[start : start + size]
        if size >= _RUN or start == first == 0 or any(map(_is_content, words)):
            origins |= {first + step: start + step for step in range(size)}
    # Words may also have been moved or repeated.
    kept = set(origins.values())
    left = {word: n for n, word in enumerate(old_words) if n not in kept and _is_content(word)}
    runs = {tuple(old_words[n : n + _RUN]): n for n in range(len(old) - _RUN + 1)}
    for number, word in enumerate(new_words):
        run = tuple(new_words[number : number + _RUN])
        if run in runs and sum(map(_is_content, run)) > 1:
            for step in range(_RUN):
                origins.setdefault(number + step, runs[run] + step)
        elif word in left:
            origins.setdefault(number, left[word])
    for number, token in enumerate(new):
        yield token, old[origins[number]] if number in origins else None


def _matcher(one: list[Token], other: list[Token]) -> SequenceMatcher[str]:
    is_long = len(other) > _MOST_COMPARED_EXACTLY
    return SequenceMatcher(None, _words(one), _words(other), autojunk=is_long)


def _is_content(word: str) -> bool:
    return word.isalnum() and (not word.isascii() or is_content_word(word))


def _words(tokens: list[Token]) -> list[str]:
    return [token[1] for token in tokens]
