"""From unread exchanges to candidates: topics that came up often enough, less what is known."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from wiki_build.ingest.parsing.passages import PASSAGE_SIZE
from wiki_build.models.prompt import batches
from wiki_build.pipeline.report import Progress
from wiki_build.project import Project
from wiki_build.store.ledger import Ledger
from wiki_build.store.records import Candidate, ChatRecord, Exchange, Topic
from wiki_build.text.language import detect_language, one_line, shorten, size
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import commonness, stem, words
from wiki_build.tools.mining.excerpts import (
    Embedder,
    Knowledge,
    is_courtesy,
    model_for,
    sections_of,
)

_PLACEHOLDER = re.compile(
    r"(?:untitled|new)(?: (?:chat|conversation|session|thread))?(?: \d+)?"
    r"|新(?:对话|聊天|会话)|未命名.{0,2}|无标题",
    re.IGNORECASE,
)
_CODE = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
# Of each message, only so many characters say what it is about.
_OPENING = 2000
_LEAST_CUE = 24
_MOST_CUES, _MOST_TERMS, _MOST_OPEN = 16, 60, 20
# On the Zipf scale.
_TERM = 4.8
# Within a conversation, an exchange that is less like each topic so far starts another.
_FOLLOWS = 0.25
# Between conversations: the least likeness of one topic; what that and their share of rare words
# must add up to; and the same between languages, which share few words.
_NEAR, _ALIKE, _TRANSLATED = 0.4, 0.72, 0.68
_ROWS_AT_ONCE, _MOST_TRIED = 256, 100


# What each conversation is about, and in which others that has come up.


def is_placeholder(title: str) -> bool:
    return not title or _PLACEHOLDER.fullmatch(title) is not None


def cues_of(exchange: Exchange) -> list[str]:
    """The openings of the question and of its longest answer: two vectors, however long it is."""
    texts = (exchange.question, max(exchange.answers, key=len, default=""))
    cues = (shorten(_prose(text), PASSAGE_SIZE) for text in texts)
    return [cue for cue in cues if size(cue) >= _LEAST_CUE]


def title_cues(record: ChatRecord) -> list[str]:
    return [] if is_placeholder(record.title) else [record.title]


def add_exchanges(record: ChatRecord, exchanges: Sequence[Exchange], embedder: Embedder) -> None:
    """Each goes to the conversation's topic that it is most like. Their cues must be stored."""
    if not record.topics:
        record.topics.append(Topic(title_cues(record), dict(_terms(title_cues(record)))))
    topic = record.topics[-1]
    for exchange in exchanges:
        cues, terms = cues_of(exchange), _terms([exchange.question, *exchange.answers])
        # The first exchange is what the title stands for.
        if cues and len(topic.cues) > 1:
            vector = embedder.mean(cues)
            recent = record.topics[-_MOST_OPEN:]
            scores = [embedder.mean(t.cues) @ vector + _share(terms, t.terms) for t in recent]
            topic = recent[int(np.argmax(scores))]
            # A question that names little leans on what came before it.
            stands_alone = len(_terms([exchange.question])) > 1
            if stands_alone and max(scores) < embedder.cosine_for(_FOLLOWS):
                record.topics.append(topic := Topic())
        topic.cues = [*topic.cues, *cues][:_MOST_CUES]
        topic.terms = dict((Counter(topic.terms) + terms).most_common(_MOST_TERMS))
        topic.exchanges.append(exchange)


def sightings(
    records: Mapping[str, ChatRecord], embedder: Embedder, enough: int
) -> Iterator[tuple[str, Topic, list[str]]]:
    """Each topic that holds exchanges, its conversation, and up to `enough` others that had it."""
    placed = [(key, topic) for key, r in records.items() for topic in r.topics if topic.cues]
    waiting = [number for number, (_, topic) in enumerate(placed) if topic.exchanges]
    for key, record in records.items():
        yield from ((key, t, []) for t in record.topics if t.exchanges and not t.cues)
    if not waiting:
        return
    vectors = np.array([embedder.mean(topic.cues) for _, topic in placed])
    for rows in batches(waiting, lambda _: 1, _ROWS_AT_ONCE):
        for row, cosines in zip(rows, vectors[[*rows]] @ vectors.T, strict=True):
            key, topic = placed[row]
            near = np.flatnonzero(cosines >= embedder.cosine_for(_NEAR))
            counted, others = set(records[key].kin), list[str]()
            for other in near[np.argsort(-cosines[near], kind="stable")][: enough * _MOST_TRIED]:
                if len(others) >= enough:
                    break
                name, theirs = placed[other]
                is_further = counted.isdisjoint(records[name].kin)
                if is_further and _is_same(topic, theirs, float(cosines[other]), embedder):
                    counted.update(records[name].kin)
                    others.append(name)
            yield key, topic, others


def _is_same(one: Topic, other: Topic, cosine: float, embedder: Embedder) -> bool:
    languages = {detect_language(topic.cues[0]) for topic in (one, other)}
    needed = (_TRANSLATED if len(languages) > 1 else _ALIKE) - _share(one.terms, other.terms)
    return cosine >= embedder.cosine_for(needed)


def _share(one: Mapping[str, int], other: Mapping[str, int]) -> float:
    """The cosine of two counts."""
    common = sum(count * other.get(term, 0) for term, count in one.items())
    return common and common / math.hypot(*one.values()) / math.hypot(*other.values())


def _terms(texts: Sequence[str]) -> Counter[str]:
    found = (word for text in texts for word in words(_prose(text)))
    return Counter(stem(w) for w in found if not w.isdigit() and commonness(w) < _TERM)


def _prose(markdown: str) -> str:
    text = re.sub(r"https?://\S+|[*`#|>]", " ", _CODE.sub("", markdown)[:_OPENING])
    sentences = (each for line in text.split("\n") for each in split_sentences(line))
    return one_line(" ".join(sentence for sentence in sentences if not is_courtesy(sentence)))


# The candidates.


def find_candidates(
    project: Project,
    ledger: Ledger,
    records: Mapping[str, ChatRecord],
    unread: Mapping[str, list[Exchange]],
    progress: Progress,
) -> tuple[dict[str, Candidate], int]:
    """Also returns how many more had nothing new. The records hold the rest for a later run."""
    cues = {key: [cue for t in record.topics for cue in t.cues] for key, record in records.items()}
    for key, exchanges in unread.items():
        cues[key] += [*title_cues(records[key]), *(c for e in exchanges for c in cues_of(e))]
    model = model_for(project, ledger, (" ".join(own) for own in cues.values()))
    embedder = Embedder(project, ledger, model, progress)
    embedder.store(cue for own in cues.values() for cue in own)
    for key, exchanges in unread.items():
        add_exchanges(records[key], exchanges, embedder)

    recurring: dict[str, list[Exchange]] = defaultdict(list)
    reasons, enough = {}, project.settings.mine.times - 1
    for key, topic, others in sightings(records, embedder, enough):
        if records[key].is_core or len(others) >= enough:
            recurring[key] += topic.exchanges
            reasons[key] = _reason(records[key], [records[other] for other in others])
            topic.exchanges = []

    if not recurring:
        return {}, 0
    knowledge, candidates = Knowledge(project, ledger), {}
    progress.stage("Comparing with the wiki", len(recurring))
    for key, exchanges in recurring.items():
        exchanges.sort(key=lambda exchange: exchange.number)
        if sections := sections_of(exchanges, knowledge):
            time = max(exchange.time for exchange in exchanges)
            candidates[key] = Candidate(reasons[key], time, tuple(sections))
        progress.advance()
    return candidates, len(recurring) - len(candidates)


def _reason(record: ChatRecord, others: list[ChatRecord]) -> str:
    if record.is_core:
        return "It is from a core source."
    if not others:
        return "Its topic came up once."
    other = f"“{others[0].title}”" if others[0].title else "another conversation"
    return f"Its topic also came up in {other}."
