"""Reading a query as it was meant: its misspellings, its unfinished words and its synonyms."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from wiki_build.answering.passages import Passages
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.rules.composing import wording_of
from wiki_build.text.language import fold, has_unspaced_script
from wiki_build.text.words import commonness, is_known_word, stem, words

# Part of an identifier, a version or a quotation is meant as it stands.
_WORD = re.compile(
    r'"[^"]*"|“[^”]*”|`[^`]*`|(?<![\w./@$-])(?<![\w:]:)(?P<word>[A-Za-z][A-Za-z_]{2,59})'
    r"(?![\w-]|[./@:]+\w)",
    re.ASCII,
)
_IDENTIFIER = re.compile(r"_|[a-z][A-Z]")
_UNDERSCORED = re.compile(r"\b[a-z]++_\w+", re.ASCII)
_MOST_CORRECTED = 8
# The least lengths at which one and two letters may be wrong.
_ONE_SLIP, _TWO_SLIPS = 4, 8
# On the Zipf scale. "recieve" is listed as a word, but is rare and far rarer than "receive".
_RARE, _FAR_RARER = 3.5, 1.2


def corrected(snapshot: Snapshot, text: str, *, completes: bool) -> str:
    """Only a word that no page has is changed, and only to one that the caller may read."""
    passages, tried = snapshot.derived(Passages), 0

    def correct(found: re.Match[str]) -> str:
        nonlocal tried
        word = (found["word"] or "").lower()
        is_last = not text[found.end() :].strip(" *")
        could_be_unfinished = completes and (is_last or not is_known_word(word))
        could_be_slip = completes and len(word) > 5 and commonness(word) < _RARE
        if not word or (is_known_word(word) and not (could_be_unfinished or could_be_slip)):
            return found[0]
        if len(passages.holding(word)[0]) or (tried := tried + 1) > _MOST_CORRECTED:
            return found[0]
        vocabulary = snapshot.derived(_vocabulary)
        if could_be_unfinished and (longer := _completed(word, vocabulary)):
            return found[0] + longer[len(word) :]
        # In a question, a capital marks a name, which is no slip for another.
        is_name = not completes and found.start() > 0 and found[0][0].isupper()
        if is_name or _IDENTIFIER.search(found[0]):
            return found[0]
        respelt = _respelt(word, vocabulary)
        is_slip = could_be_slip and commonness(respelt) - commonness(word) >= _FAR_RARER
        is_slip = is_slip and respelt[0] == word[0] and OSA.distance(word, respelt) == 1
        return respelt if respelt and (is_slip or not is_known_word(word)) else found[0]

    return _WORD.sub(correct, text)


def with_synonyms(text: str, synonyms: Mapping[str, Sequence[str]]) -> list[str]:
    """The text as it would be with each other name for a thing that it names."""
    found = []
    for names in ([name, *others] for name, others in synonyms.items()):
        for name in names:
            if replace := _replacer(text, name):
                found += [replace(other) for other in names if other != name]
                break
    return found


def _replacer(text: str, name: str) -> Callable[[str], str] | None:
    if has_unspaced_script(name):
        return (lambda other: text.replace(name, other)) if name in text else None
    wanted, own = [*map(stem, words(name))], list(re.finditer(r"[^\W_]+", text))
    for first in range(len(own) - len(wanted) + 1) if wanted else ():
        run = own[first : first + len(wanted)]
        if [stem(word[0]) for word in run] == wanted:
            before, after = text[: run[0].start()], text[run[-1].end() :]
            return lambda other: f"{before}{other}{after}"
    return None


def _completed(word: str, vocabulary: list[str]) -> str:
    # "car" is a word of its own, and seldom the start of "cardboard".
    least = len(word) + 1 if len(word) > 3 or not is_known_word(word) else 0
    return next((w for w in vocabulary if w.startswith(word) and len(w) >= least > 0), "")


def _respelt(word: str, vocabulary: list[str]) -> str:
    slips = (len(word) >= _ONE_SLIP) + (len(word) >= _TWO_SLIPS)
    # Of equally near words, the first and so the commonest wins.
    found = process.extractOne(word, vocabulary, scorer=OSA.distance, score_cutoff=slips)
    return found[0] if found else ""


def _vocabulary(snapshot: Snapshot) -> list[str]:
    """The commonest first."""
    counts: Counter[str] = Counter()
    for wording in snapshot.values(wording_of, snapshot.cards).values():
        texts = (wording.title, *wording.aliases, *wording.keywords)
        text = fold(" ".join([*texts, *(text for _, text in wording.passages)]))
        counts.update({*re.findall(r"[a-z]{4,60}", text), *_UNDERSCORED.findall(text)})
    return sorted(counts, key=lambda word: (-counts[word], word))
