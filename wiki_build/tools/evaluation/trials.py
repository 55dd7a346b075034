"""Putting one question to each method."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from wiki_build.answering.results import Answer, Question, Spent, Turn
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import WikiError
from wiki_build.models.channel import ModelRefusesError, ThinkingError
from wiki_build.models.prompt import tokens_in
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.text.language import size
from wiki_build.tools.evaluation.cases import Case
from wiki_build.tools.evaluation.grading import Judged, holds_answer, is_yes_or_no, judge
from wiki_build.tools.evaluation.results import METHODS, NAMES, Method, Row, Trial
from wiki_build.tools.evaluation.retrieval import ChunkReader, Retriever

Walk = Callable[[Question], Answer]
_REBUILT = "The wiki was rebuilt meanwhile, so the methods saw different text. Evaluate it again."


class _Given(NamedTuple):
    """A method's answer. Without a chat model, plain retrieval gives none."""

    found: bool | None = None
    answer: str | None = None
    citations: int = 0
    spent: Spent = Spent()
    warnings: Sequence[str] = ()


@dataclass
class Trials:
    snapshot: Snapshot
    walk: Walk
    retriever: Retriever
    reader: ChunkReader | None
    k: int
    explorers: int
    # Why no further question is asked.
    stopped: str = ""

    def warm_up(self, question: str) -> None:
        """Loads the models and indexes, with a text that no cache will know again."""
        text = f"{question} (warming up)"
        with suppress(Exception):  # It will fail again, and be reported then.
            self.retriever.hybrid(text, self.k)
            self.walk(Question(text, self.explorers, local=True, record=False))

    def run(self, case: Case) -> Row:
        trials: dict[Method, Trial] = {}
        error, judged = self.stopped, None
        for method in () if error else METHODS:
            try:
                if method == "walk":
                    trials[method], judged = self._walked(case)
                else:
                    trials[method] = self._retrieved(case, method)
            except (ModelRefusesError, ThinkingError) as refusal:
                error = self.stopped = str(refusal)
                break
            except Exception as failure:  # Whatever one question does, the others are kept.
                cause = str(failure) if isinstance(failure, WikiError) else repr(failure)
                error = f"In {NAMES[method]}: {cause}"
                break
        return Row(case.id, case.question, case.answers, case.gold, trials, error, judged)

    def _ask(self, text: str, history: tuple[Turn, ...]) -> tuple[Answer, float]:
        """With the seconds that it took."""
        if self.reader:
            self.reader.allowance()
        asked = Question(text, self.explorers, local=not self.reader, history=history, record=False)
        started = time.perf_counter()
        answer = self.walk(asked)
        seconds = time.perf_counter() - started
        if self.reader:
            self.reader.charge(answer.model)
            # Its tokens would be nought, and pass for a saving.
            if answer.policy != "model":
                raise WikiError(" ".join(("It did without the model.", *answer.warnings)))
        return answer, seconds

    def _walked(self, case: Case) -> tuple[Trial, Judged | None]:
        history: tuple[Turn, ...] = ()
        for question in case.earlier:
            history = self._ask(question, history)[0].history
        answer, seconds = self._ask(case.question, history)
        pages = answer.pages[: self.k]
        texts = [self._text_of(page.path) for page in pages]
        texts += [citation.quote for citation in answer.citations if not citation.page]
        is_rebuilt = answer.generation not in (0, self.snapshot.generation.number)
        warnings = [*answer.warnings, _REBUILT] if is_rebuilt else answer.warnings
        sources = [source for page in pages for source in page.sources]
        given = _Given(answer.found, answer.answer, len(answer.citations), answer.model, warnings)
        trial = self._trial(case, sources, texts, seconds, given)
        return trial, None if case.lines is None else judge(answer, case.lines)

    def _retrieved(self, case: Case, method: Method) -> Trial:
        retrieve = self.retriever.bm25 if method == "bm25" else self.retriever.hybrid
        # A follow-up may not say what it is about.
        question = " ".join((*case.earlier[-1:], case.question))
        started = time.perf_counter()
        chunks = retrieve(question, self.k)
        given = _Given()
        if self.reader:
            reply, spent = self.reader.read(question, chunks)
            given = _Given(reply.found, reply.answer, len(chunks), spent)
        seconds = time.perf_counter() - started
        sources, texts = [chunk.source for chunk in chunks], [chunk.text for chunk in chunks]
        return self._trial(case, sources, texts, seconds, given)

    def _text_of(self, path: str) -> str:
        """What a page says itself, without what its links tell of other pages."""
        if path not in self.snapshot.ids:
            return ""
        wording = self.snapshot.value(wording_of, self.snapshot.ids[path])
        return "\n".join((wording.title, *(text for _, text in wording.passages)))

    def _trial(
        self, case: Case, sources: list[str], texts: list[str], seconds: float, given: _Given
    ) -> Trial:
        found, answer, citations, spent, warnings = given
        hits = sum(source in sources for source in case.gold)
        # A yes or a no is concluded from the text, and does not stand in it.
        stated = [right for right in case.answers if not is_yes_or_no(right)]
        # "Not found" names the nearest pages, and one's title may happen to be the answer.
        said = _without_marks(answer or "", citations) if found else ""
        is_judged = bool(case.answers) and answer is not None
        tokens_read = tokens_in(sum(map(size, texts)))
        handed_on = tokens_read if answer is None else tokens_in(size(answer))
        return Trial(
            recall=hits / len(case.gold) if case.gold else None,
            all_gold=hits == len(case.gold) if case.gold else None,
            answer_read=any(holds_answer(text, stated) for text in texts) if stated else None,
            answer_given=holds_answer(said, case.answers) if is_judged else None,
            seconds=round(seconds, 6),
            tokens=spent.tokens if self.reader else handed_on,
            cost=spent.cost if self.reader and self.reader.is_priced else None,
            tokens_read=tokens_read,
            sources=list(dict.fromkeys(sources)),
            found=found,
            answer=answer,
            warnings=list(warnings),
        )


def _without_marks(answer: str, citations: int) -> str:
    """The mark of the second citation is not the answer "2"."""
    return re.sub(r"\[(\d{1,3})\]", lambda m: " " if 0 < int(m[1]) <= citations else m[0], answer)
