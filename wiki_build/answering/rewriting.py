"""Reading a query as it was meant: its misspellings, its synonyms, and what it refers back to."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from wiki_build.answering.query import Context, Passages, cleaned, telling_words
from wiki_build.answering.results import Turn
from wiki_build.answering.snapshot import Snapshot
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.text.language import fold, has_unspaced_script, shorten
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


def with_synonyms(text: str, synonyms: Mapping[str, Sequence[str]]) -> list[str]:
    """The text as it would be with each other name for a thing that it names."""
    found = []
    for names in ([name, *others] for name, others in synonyms.items()):
        for name in names:
            if len(pieces := _around(text, name)) > 1:
                found += [other.join(pieces) for other in names if other != name]
                break
    return found


def _around(text: str, name: str) -> list[str]:
    """The text, split where it has that name in any inflection."""
    if has_unspaced_script(name):
        return text.split(name)
    wanted, own = [*map(stem, words(name))], list(re.finditer(r"[^\W_]+", text))
    for first in range(len(own) - len(wanted) + 1) if wanted else ():
        run = own[first : first + len(wanted)]
        if [stem(word[0]) for word in run] == wanted:
            return [text[: run[0].start()], text[run[-1].end() :]]
    return [text]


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
