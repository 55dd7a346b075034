"""Whether the wiki stands behind the passages that it would quote."""

import math
import re

from wiki_build.answering.forms import lacks_its_figure, states_it
from wiki_build.answering.freshness import successors
from wiki_build.answering.query import Query
from wiki_build.answering.quotes import Quote
from wiki_build.answering.ranking import BEHIND, Candidate, weighed
from wiki_build.answering.search import has_literally
from wiki_build.ingest.paths import is_decision
from wiki_build.text.language import detect_language, fold, has_unspaced_script
from wiki_build.text.numbers import MONTHS, numbers_in
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import commonness, held_by, stem

# How much each feature counts. `benchmarks.fit_answers` gives these, one set for all wikis.
SURENESS = {
    "base": -1.29,
    "clear relevance": 0.15,
    "meaning": 0.24,
    "quotes' share": 1.45,
    "page's share": 0.67,
    "unknown words": -1.24,
    "states it": 0.47,
}
SURENESS_WITHOUT_RERANKER = {
    "base": -2.58,
    "meaning": 1.05,
    "covered": 0.45,
    "quotes' share": 1.16,
    "page's share": 0.87,
    "unknown words": -1.21,
}
# On the Zipf scale. A word this rare has few synonyms, so a text without it lacks its subject.
_SPECIFIC = 4.3
# "May" is also a verb.
_MONTH = "|".join(MONTHS).replace("May", r"May(?= \d)")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_DATE = re.compile(
    rf"\b(?:{_MONTH})\b(?: {_YEAR.pattern})?|(?:\b(?:in|for|of|since|from|FY|Q\d) ?|^)"
    r"(?:19|20)\d\d\b|(?:19|20)\d\d(?= ?年|-\d\d)|\d{1,2} ?月(?=份|\d|[^，。？\d]*[的有])(?<!个月)",
    re.IGNORECASE,
)
_VERSION = re.compile(r"(?:\bv|\bversion |版本 ?|\b[A-Z][A-Za-z]+ )(\d+(?:\.\d+)*)(?![\w.%-])")
_NAME = re.compile(r"(?<!^)(?<![.?!] )(?<![A-Za-z])[A-Z][A-Za-z]{2,}", re.ASCII)
# Nothing is near if the best passage is further than this, and has less of the question's words.
_NEAR_COSINE, _NEAR_SHARE = 0.25, 0.3
# The score of "none of these". Without it, a small wiki's passage would win for want of rivals.
_NO_ANSWER, _NO_ANSWER_WITHOUT_RERANKER = 2.0, 8.0


def features_of(query: Query, ranked: list[Candidate], quotes: list[Quote]) -> dict[str, float]:
    """`quotes` are those that were chosen of the `ranked`."""
    best, terms = ranked[0], query.terms
    odds = _odds(ranked)
    unanswered = _NO_ANSWER if "relevance" in best.features else _NO_ANSWER_WITHOUT_RERANKER
    whole = sum(odds.values()) + math.exp(unanswered - best.score)
    is_translated = detect_language(best.quote.text) != detect_language(query.text)
    is_translated &= not best.quote.passage.is_code
    unknown = query.unknown - terms.held_by(" ".join(map(_as_shown, quotes)))
    return best.features | {
        "base": 1,
        "clear relevance": max(best.features.get("relevance", 0), 0),
        "quotes' share": sum(odds[quote] for quote in odds if quote in quotes) / whole,
        "page's share": sum(odds[quote] for quote in odds if quote.page == best.quote.page) / whole,
        "states it": states_it(query.text, best.quote.text),
        "unknown words": 0 if is_translated else terms.own_share(unknown),
    }


def _odds(ranked: list[Candidate]) -> dict[Quote, float]:
    """Against the best. A decision is given with the one that it reversed, which is no rival."""
    best, odds = ranked[0], dict[Quote, float]()
    replaced = best.quote.snapshot.whole.derived(successors)
    for each in ranked:
        if is_decision(each.quote.source) and replaced.get(each.quote.source) == best.quote.source:
            odds[best.quote] += math.exp(each.score + BEHIND["superseded"] - best.score)
        else:
            odds[each.quote] = math.exp(each.score - best.score)
    return odds


def is_sure(features: dict[str, float]) -> bool:
    return weighed(SURENESS if "relevance" in features else SURENESS_WITHOUT_RERANKER, features) > 0


def is_near(ranked: list[Candidate]) -> bool:
    return any(
        each.features["meaning"] >= _NEAR_COSINE or each.features["covered"] >= _NEAR_SHARE
        for each in ranked[:3]
    )


def is_vague(query: Query, quotes: list[Quote]) -> bool:
    """Whether no figure that is asked for comes with the question's words, or after them."""
    terms, relevant = query.terms, []
    for passage in (quote.passage for quote in quotes):
        sentences = [passage.text] if passage.items else split_sentences(passage.text)
        in_context = terms.held_by(" ".join(passage.context))
        shares = [terms.own_share(terms.held_by(text) - in_context) for text in sentences]
        relevant += sentences[next((n for n, share in enumerate(shares) if share), 0) :]
    return lacks_its_figure(query.text, " ".join(relevant))


def lacking(query: Query, quotes: list[Quote]) -> list[str]:
    """The dates, versions and names in the question that those passages are not about."""
    sources = list(dict.fromkeys(quote.source for quote in quotes))
    near = " ".join([*sources, *map(_as_shown, quotes)])
    ids = filter(None, map(query.snapshot.source_ids.get, sources))
    texts = [query.snapshot.ledger.texts.get(source) or "" for source in ids]
    whole = " ".join([near, *texts])
    # A document may give its date or version only in its first lines.
    opening = " ".join([near, *(text[:300] for text in texts)])
    dates = [found[0] for found in _DATE.finditer(query.text)]
    missing = [date for date in dates if not _has_date(opening, date)]
    # Any word has a capital at the start.
    versions = (
        found
        for found in _VERSION.finditer(query.text)
        if found.start() or "." in found[1] or commonness(found[0].split()[0]) < _SPECIFIC
    )
    missing += [found[0] for found in versions if not _has_version(opening, found[1])]
    names = (name for name in _NAME.findall(query.text) if commonness(name) < _SPECIFIC)
    is_comparable = has_unspaced_script(query.text) or detect_language(near) == "en"
    absent = (n for n in names if is_comparable and fold(n) not in fold(whole))
    return missing + [name for name in absent if not held_by(whole[:200_000], [stem(name)])]


def _has_date(text: str, date: str) -> bool:
    """A month may be given by its name or its number, but a plain "3" is not March."""
    years, given = (set(_YEAR.findall(each)) for each in (date, text))
    month = next((int(number) for number in numbers_in(date) if 1 <= number <= 12), None)
    if month is None or date[0] in "Qq":
        return years <= given
    if given and not years <= given:
        return False
    name = MONTHS[month - 1]
    spelt = rf"\b{name[:3]}(?:{name[3:]})?\b|\d[-/.]0?{month}\b|\b0?{month}/\d|(?<!\d)0?{month} ?月"
    in_chinese = (numbers_in(han) for han in re.findall("[一二三四五六七八九十]+(?=月)", text))
    return bool(re.search(spelt, text)) or any(month in numbers for numbers in in_chinese)


def _has_version(text: str, version: str) -> bool:
    """Version 2 is also what 2.1 is."""
    later = re.search(rf"(?<![\d.]){re.escape(version)}\.\d", text)
    return bool(later) or has_literally(text, version)


def _as_shown(quote: Quote) -> str:
    return " ".join((*quote.context, quote.text, quote.passage.gist))
