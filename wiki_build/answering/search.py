"""Hybrid search: words and meaning, each scored against the whole wiki at query time."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from wiki_build.answering.aliases import Aliases
from wiki_build.answering.browsing import matching
from wiki_build.answering.evidence import Reader
from wiki_build.answering.query import Mask, Passages, Query, checked, highest
from wiki_build.answering.quotes import Quote, quote_at
from wiki_build.answering.results import Filters, Hit
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.models.vectors import Vector
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.text.language import fold, has_unspaced_script, one_line
from wiki_build.text.markup import loose_key
from wiki_build.text.words import commonness, is_known_word, stem, words

_WORDS_WEIGHT = 0.55
# A hit is so near in meaning, or has this share of the words.
_MIN_COSINE, _MIN_SHARE = 0.38, 0.3
# What is quoted, and a word with a sign or a digit in it, such as max_size, v1.2 or --force.
_LITERAL = re.compile(
    r'"([^"]+)"|“([^”]+)”|`([^`]+)`|(--?[a-z][\w-]*|\w+(?:(?:[._/@-]|::)\w+)+|\w*(?:_|\d)\w*'
    r"|[a-z]+[A-Z]\w*|\w+(?:\+\+|#))",
    re.ASCII,
)
_HYPHENATED = re.compile(r"[A-Za-z]+(?:[-/][A-Za-z]+)+")
# So many of the best passages are read for an exact string; for one in a longer query, a tenth.
_READ = 1000
# What it is worth in a heading or a lead-in, and as the start of a longer version.
_ABOVE, _WITHIN = 0.9, 0.3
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
# What the score of a hit that no longer holds is multiplied by.
_WORTH = {"": 1, "stale": 0.75, "superseded": 0.45}
# So many more are looked at, which may come before those.
_SPARE = 5


class Match(NamedTuple):
    page: str
    position: int
    score: float


def best_matches(query: Query, limit: int) -> list[Match]:
    """Each page's best passage. Scores are added and not ranks, so that one rare word can win."""
    passages, weight = query.passages, _WORDS_WEIGHT * query.word_trust
    is_allowed = query.allowed[passages.page_of]
    by_words = query.word_scores / (query.word_scores[is_allowed].max(initial=0) or 1)
    scores = weight * by_words + (1 - weight) * query.cosines
    covered = query.coverage_of(query.shares)
    # Gibberish has a vector too, which is near to something.
    has_sense = any(map(is_known_word, query.terms.spellings.values()))
    is_near = (query.cosines >= _MIN_COSINE) & (has_sense or bool(query.word_scores.any()))
    # A word that no page has weighs most, and must not hide those that have several others.
    count = query.coverage_of(np.ones_like(query.shares))
    is_hit = is_near | (covered >= _MIN_SHARE) | (count >= max(2, _MIN_SHARE * len(query.stems)))
    exact = _exactness(query, covered * is_allowed)
    if (found := _LITERAL.fullmatch(query.text)) and not _HYPHENATED.fullmatch(query.text):
        # A part of an identifier is not it, and one version is no other.
        is_strict = not found[4] or re.search(r"\d\.\d", query.text)
        is_hit = (covered > 0.99) & (not is_strict)
    scores = np.where(_is_titled(query), (scores + 2) / 3, scores)
    scores = ((scores + exact) / 2 if exact.any() else scores).round(4)
    hits = np.flatnonzero(is_allowed & (is_hit | (exact > 0)))
    hits = hits[np.argsort(-scores[hits], kind="stable")]
    _, firsts = np.unique(passages.page_of[hits], return_index=True)
    return [
        Match(
            passages.pages[passages.page_of[hit]],
            int(passages.position_of[hit]),
            round(float(scores[hit]), 4),
        )
        for hit in hits[np.sort(firsts)[:limit]]
    ]


def literals_in(text: str) -> list[str]:
    return [next(filter(None, found)) for found in _LITERAL.findall(text)]


def has_literally(text: str, literal: str) -> bool:
    """Version 1.2 is in neither 1.25 nor 1.2.3."""
    edge = "A-Za-z0-9_"
    pattern = rf"(?<![{edge}.])v?{re.escape(fold(literal))}(?![{edge}]|\.\d)"
    dotted = rf"(?<=[a-z)]\.){re.escape(fold(literal))}(?![{edge}])"
    return re.search(f"{pattern}|{dotted}", fold(one_line(text))) is not None


def hit_of(snapshot: Snapshot, quote: Quote, score: float, corrected: str = "") -> Hit:
    card, cited = snapshot.cards[quote.page], quote.citation(snapshot)
    where = cited.source, cited.lines, cited.quote, cited.original, cited.place
    said = cited.context, cited.status, corrected
    return Hit(card.path, card.title, score, quote.passage.text, *where, *said)


def _exactness(query: Query, covered: Vector) -> Vector:
    """For each passage, the share of the query's exact strings that it has as they were typed."""
    literals = literals_in(query.text) or [query.text] * (len(query.stems) > 1)
    passages, exact = query.passages, np.zeros(len(covered), np.float32)
    promise = covered + query.word_scores / (query.word_scores.max(initial=0) * 100 or 1)
    keys = [re.sub(r"^v(?=\d+\.\d)", "", fold(one_line(literal))) for literal in literals]
    for number in highest(promise, _READ // (1 if _LITERAL.fullmatch(query.text) else 10)):
        if not (literals and covered[number]):
            break
        page, position = passages.pages[passages.page_of[number]], passages.position_of[number]
        wording = query.snapshot.value(wording_of, page)
        role, text = wording.passages[position]
        if role == "gist":
            text = quote_at(query.snapshot, page, position).passage.text
        above = " / ".join((wording.title, *wording.keywords, *wording.under[position]))
        for worth, own in ((_ABOVE, above), (1, text)):
            folded = fold(one_line(own))
            count = sum(_likeness(folded, key) for key in keys if key in folded)
            exact[number] = max(exact[number], worth * count / len(keys))
    return exact


def _likeness(text: str, literal: str) -> float:
    """Version 1.2.3 is one of 1.2, though not the one that was asked for."""
    if has_literally(text, literal):
        return 1
    return _WITHIN * bool(re.search(rf"(?<![\d.]){re.escape(literal)}\.\d", text))


def _is_titled(query: Query) -> Mask:
    """Whether a passage's page is called just what was searched for."""
    is_titled = np.zeros(len(query.passages.pages), bool)
    is_titled[query.snapshot.derived(_by_title).get(loose_key(query.text), [])] = True
    return is_titled[query.passages.page_of]


def _by_title(snapshot: Snapshot) -> dict[str, list[int]]:
    found = defaultdict(list)
    for number, card in enumerate(snapshot.cards.values()):
        found[loose_key(card.title)].append(number)
    return {title: pages for title, pages in found.items() if title}


# Reading a query as it was meant: its misspellings, its unfinished words and its synonyms.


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


# Search as a reader gets it: for what was meant, and with what is current first.


def search(
    snapshot: Snapshot,
    text: str,
    limit: int,
    filters: Filters,
    synonyms: Mapping[str, Sequence[str]],
) -> list[Hit]:
    typed, allowed = checked(text), matching(snapshot, filters)
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves no hits. Give 1 or more.")
    if not snapshot.generation.search_version or allowed == frozenset():
        return []
    others = with_synonyms(typed, synonyms)
    text = typed if others else corrected(snapshot, typed, completes=True)
    others = others or with_synonyms(text, synonyms)
    queries = [Query(snapshot, wording, allowed) for wording in (text, *others)]
    matches = (match for query in queries for match in best_matches(query, limit + _SPARE))
    best = {match.page: match for match in sorted(matches, key=lambda match: match.score)}
    found = {page: (quote_at(snapshot, page, m.position), m.score) for page, m in best.items()}
    led, query = snapshot.derived(Aliases).led_by(queries[0]), queries[0]
    shares = {page: query.terms.share(terms) for page, terms in led.terms.items()}
    for page, share in sorted((shares | dict.fromkeys(led.aliases, 1.0)).items()):
        for evidence in Reader(query).best_on([page]):
            own = found[page][1] if page in found else max(0, evidence.features["meaning"]) / 2
            # It goes that share of the way to a perfect score.
            found[page] = evidence.quote, own + share * (1 - own)
    hits = (hit_of(snapshot, *each, text * (text != typed)) for each in found.values())
    weighed = (replace(hit, score=round(hit.score * _WORTH[hit.status], 4)) for hit in hits)
    return sorted(weighed, key=lambda hit: (-hit.score, hit.path))[:limit]
