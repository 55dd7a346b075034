"""Putting the passages that were nominated in order, with a reranker if there is one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from wiki_build.answering.evidence import RANKING, Evidence, Reader, weighed
from wiki_build.answering.quotes import Quote, status_of, successors, verified
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError, WikiError
from wiki_build.models import local
from wiki_build.models.local import locate_model
from wiki_build.models.reranker import relevance
from wiki_build.text.language import fold, shorten
from wiki_build.text.words import is_english

_NOMINATED = 60
# The reranker reads so many, and then up to so many if none of those clearly answers.
_FIRST_ROUND, RERANKED = 12, 28
_CLEAR = 6.0
# In log odds. An old passage comes first only if nothing current is near.
BEHIND = {"": 0, "stale": 1.0, "superseded": 2.5}
_REPEATED = 1.5
# What a passage's place among the nominees costs for each better one on its page.
_CROWDED = 0.7
# That model's logits are so much lower than the English one's for passages as often right.
_MULTILINGUAL_OFFSET = 2.5
_LONGEST_CONTEXT, _LONGEST_PASSAGE = 240, 700


class Reranker:
    """For one question."""

    def __init__(self, snapshot: Snapshot, setting: str, question: str) -> None:
        name = snapshot.derived(_suited) if setting == "auto" else setting
        self._offset = _MULTILINGUAL_OFFSET * (name == local.MULTILINGUAL_RERANKER)
        is_lost = name == local.ENGLISH_RERANKER and not is_english(question)
        self.model = "" if is_lost or name == "none" else locate_model(name, snapshot.project.root)
        self._embedder = snapshot.generation.model
        # Why it is done without, if that was not meant.
        self.failure = ""

    def scores(self, question: str, texts: Sequence[str]) -> list[float]:
        """None at all if there is no model."""
        try:
            logits = relevance(self.model, question, texts, self._embedder) if self.model else []
            return [logit + self._offset for logit in logits]
        except UsageError:
            raise
        except WikiError as error:
            self.model, self.failure = "", str(error).partition("\n")[0]
            return []


class Ranking:
    def __init__(
        self, reader: Reader, reranker: Reranker, wordings: Sequence[str], said_before: str = ""
    ) -> None:
        """A passage is as relevant as it is to the best of the question's `wordings`."""
        self.reader, self.reranker = reader, reranker
        self._wordings, self._said_before = wordings, fold(said_before)
        self._found: dict[Quote, Evidence] = {}

    def nominate(self, read: Sequence[str], share: float = 1) -> None:
        """From the whole wiki and the pages `read`, in that `share` of the usual time."""
        reader = self.reader
        nominees = sorted(reader.nominees(_NOMINATED), key=reader.worth, reverse=True)
        firsts = {_words(each): each for each in reversed(nominees)}
        distinct = _spread([each for each in nominees if firsts[_words(each)] is each], reader)
        share /= len(self._wordings) ** 0.7
        first, most = round(_FIRST_ROUND * share), round(RERANKED * share)
        self.add([*distinct[:first], *reader.best_on(read)])
        room = max(0, most - len(self._found))
        if all(each.features.get("relevance", 0) < _CLEAR for each in self._found.values()):
            self.add([e for e in distinct if e.quote not in self._found][:room])

    def add(self, nominees: Sequence[Evidence]) -> None:
        new = [each for each in nominees if each.quote not in self._found]
        texts = [self.as_read(each.quote) for each in new]
        scores = [self.reranker.scores(wording, texts) for wording in self._wordings]
        for place, each in enumerate(new):
            if self.reranker.model:
                own = [by_wording[place] for by_wording in scores]
                each = replace(
                    each, features=each.features | {"relevance": max(own), "alone": own[0]}
                )
            self._found[each.quote] = each

    def best(self) -> list[Evidence]:
        snapshot, found = self.reader.snapshot, list(self._found.values())
        if self.reranker.model:
            found = [replace(each, score=weighed(RANKING, each.features)) for each in found]
        statuses = {each.quote.source: "" for each in found}
        statuses = {source: status_of(snapshot, source) for source in statuses}
        ranked = []
        for each in found:
            is_repeat = fold(each.quote.passage.text[:60]) in self._said_before
            behind = BEHIND[statuses[each.quote.source]] + _REPEATED * is_repeat
            ranked.append(replace(each, score=self.reader.worth(each) - behind))
        return _below_successors(snapshot, ranked)

    def relevance(self, texts: Sequence[str]) -> list[float]:
        return self.reranker.scores(self._wordings[0], texts)

    def as_read(self, quote: Quote, text: str = "") -> str:
        """A passage, or a `text` from it, as the reranker is given it."""
        context = ". ".join(quote.context(self.reader.snapshot))[-_LONGEST_CONTEXT:]
        return f"{context}\n{shorten(text or quote.passage.text, _LONGEST_PASSAGE)}"


def is_old(snapshot: Snapshot, quote: Quote) -> bool:
    """A passage still holds if its source has changed only elsewhere."""
    if (status := status_of(snapshot, quote.source)) == "stale":
        return verified(snapshot, quote.citation(snapshot)).state in ("changed", "missing")
    return bool(status)


def _below_successors(snapshot: Snapshot, ranked: list[Evidence]) -> list[Evidence]:
    """The best first, but what a source's successor says on the point comes before it."""
    replaced, best = snapshot.whole.derived(successors), dict[str, float]()
    for each in ranked:
        best[each.quote.source] = max(each.score, best.get(each.quote.source, each.score))

    def score(each: Evidence) -> float:
        newer = best.get(replaced.get(each.quote.source, ""), each.score + 1)
        return min(each.score, newer - 0.001) if newer > each.score - 3 else each.score

    return sorted((replace(each, score=score(each)) for each in ranked), key=lambda e: -e.score)


def _spread(nominees: list[Evidence], reader: Reader) -> list[Evidence]:
    """One long page on the subject must not take all of the reranker's time."""
    before, worth = Counter[str](), dict[Quote, float]()
    for each in nominees:
        worth[each.quote] = reader.worth(each) - _CROWDED * before[each.quote.page]
        before[each.quote.page] += 1
    return sorted(nominees, key=lambda each: -worth[each.quote])


def _words(evidence: Evidence) -> tuple[str, ...]:
    """Copies of a passage would fill the reranker's time."""
    return evidence.quote.passage.text, *evidence.quote.passage.context


def _suited(snapshot: Snapshot) -> str:
    model = snapshot.generation.model
    if model not in (local.ENGLISH_MODEL, local.MULTILINGUAL_MODEL):
        model = local.choose_model([card.summary for card in snapshot.whole.cards.values()])
    is_english_only = model == local.ENGLISH_MODEL
    return local.ENGLISH_RERANKER if is_english_only else local.MULTILINGUAL_RERANKER
