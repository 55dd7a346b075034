"""One evaluation, from the questions to the verdict. It writes nothing."""

import math
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from statistics import fmean, median
from typing import NamedTuple, get_args

from wiki_build.answering.results import Answer, Question, Spent, Turn
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError, WikiError
from wiki_build.models.budget import spent_building
from wiki_build.models.channel import ModelRefusesError, ThinkingError
from wiki_build.models.gateway import Gateway
from wiki_build.models.prompt import tokens_in
from wiki_build.pipeline.report import NoProgress, Progress
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.store.records import Usage
from wiki_build.text.language import size
from wiki_build.text.phrases import counted
from wiki_build.tools.evaluation.cases import (
    Case,
    QuestionLine,
    cases_of,
    holds_answer,
    is_yes_or_no,
    judge,
    reliability,
)
from wiki_build.tools.evaluation.results import (
    BASELINES,
    METHODS,
    NAMES,
    Comparison,
    Evaluation,
    Figures,
    Judged,
    Measure,
    Method,
    Miss,
    Outcome,
    Payback,
    Resource,
    Row,
    Trial,
    verdict,
)
from wiki_build.tools.evaluation.retrieval import ChunkReader, Retriever, chunks_of

Walk = Callable[[Question], Answer]
_REBUILT = "The wiki was rebuilt meanwhile, so the methods saw different text. Evaluate it again."
_SIGNIFICANCE = 0.05


# Putting one question to each method.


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


# Putting all of them, and comparing the methods.


def evaluate(
    snapshot: Snapshot,
    lines: Sequence[QuestionLine],
    walk: Walk,
    *,
    k: int = 5,
    explorers: int = 1,
    local: bool = False,
    progress: Progress | None = None,
) -> Evaluation:
    progress = progress or NoProgress()
    if not lines:
        raise UsageError('There are no questions. Write one a line, as {"question": "Why?"}.')
    cases, chunks = cases_of(lines, snapshot), chunks_of(snapshot)
    if not chunks or not snapshot.pages:
        raise UsageError("The wiki has no pages from sources. Add some, and run `wiki build`.")
    model = None if local else snapshot.project.settings.models.navigator
    reader = ChunkReader(snapshot, model) if model else None
    trials = Trials(snapshot, walk, Retriever(snapshot, chunks, progress), reader, k, explorers)
    progress.stage("Loading the embedding model")
    trials.warm_up(cases[0].question)
    progress.stage("Asking", len(cases))
    rows = []
    for case in cases:
        rows.append(trials.run(case))
        progress.advance()

    scored = [row for row in rows if not row.error]
    methods = {method: _figures(scored, method) for method in METHODS}
    compared = _comparisons(scored)
    baseline = compared[0].baseline if compared else BASELINES[0]
    found = Evaluation(
        generation=snapshot.generation.number,
        k=k,
        explorers=explorers,
        model=reader.label if reader else None,
        chunks=len(chunks),
        scored=len(scored),
        failed=len(rows) - len(scored),
        reliability=reliability([row.judged for row in scored if row.judged]),
        methods=methods,
        comparisons=compared,
        baseline=baseline,
        payback=_paybacks(snapshot, methods["walk"], methods[baseline]),
        spent=reader.spent if reader else Spent(),
        missed=_misses(scored),
        questions=rows,
        warnings=_warnings(scored, k),
    )
    return replace(found, verdict=verdict(found))


def _figures(rows: Sequence[Row], method: Method) -> Figures:
    def overall(name: str) -> float | None:
        values = _values(rows, method, name)
        return (median(values) if name == "seconds" else fmean(values)) if values else None

    return Figures(*(overall(figure.name) for figure in fields(Figures)))


def _comparisons(rows: Sequence[Row]) -> list[Comparison]:
    """For each measure that the baselines have too."""
    measures = (name for name in get_args(Measure) if _values(rows, BASELINES[0], name))
    return [_compare(rows, measure) for measure in measures]


def _misses(rows: Sequence[Row]) -> list[Miss]:
    return [
        Miss(
            row.id,
            row.question,
            [source for source in row.gold if source not in row.methods["walk"].sources],
            [method for method in BASELINES if _has_all(row.methods[method])],
        )
        for row in rows
        if _has_all(row.methods["walk"]) is False or row.methods["walk"].answer_given == 0
    ]


def _has_all(trial: Trial) -> bool | None:
    """By the gold sources; for a question that has none, by the answer."""
    known = (trial.all_gold, trial.answer_read, trial.answer_given)
    return next((bool(value) for value in known if value is not None), None)


def _compare(rows: Sequence[Row], measure: Measure) -> Comparison:
    baseline = max(BASELINES, key=lambda method: math.fsum(_values(rows, method, measure)))
    pairs = zip(_values(rows, "walk", measure), _values(rows, baseline, measure), strict=True)
    gains = [walk - plain for walk, plain in pairs]
    better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    lead = round(sum(gains), 9)
    outcome: Outcome = "more" if lead > 0 else "less" if lead < 0 else "same"
    is_clear = lead * (better - worse) > 0 and _sign_test(better, worse) < _SIGNIFICANCE
    return Comparison(measure, baseline, outcome, len(gains), better, worse, not is_clear)


def _sign_test(better: int, worse: int) -> float:
    """The chance of a split this uneven, if each method were as likely to win a question."""
    tail = sum(math.comb(better + worse, n) for n in range(min(better, worse) + 1))
    return 2 * tail / (1 << (better + worse))


def _values(rows: Sequence[Row], method: Method, name: str) -> list[float]:
    values = (getattr(row.methods[method], name) for row in rows)
    return [value for value in values if value is not None]


def _paybacks(snapshot: Snapshot, walk: Figures, baseline: Figures) -> dict[Resource, Payback]:
    spent = spent_building(snapshot.ledger)
    cost = spent.cost if _is_priced(snapshot, spent) else None
    return {
        "tokens": payback(spent.tokens, walk.tokens, baseline.tokens),
        "cost": payback(cost, walk.cost, baseline.cost),
        "seconds": payback(snapshot.generation.seconds, walk.seconds, baseline.seconds),
    }


def payback(build: float | None, walk: float | None, baseline: float | None) -> Payback:
    """When building is earned back. `walk` and `baseline` are what one question takes."""
    amounts = (build, walk, baseline)
    if walk is None or baseline is None:
        return Payback("unknown", None, *amounts)
    # Even a free build does not pay if each question then costs more.
    if walk >= baseline:
        return Payback("never", None, *amounts)
    if build is None:
        return Payback("unknown", None, *amounts)
    if not build:
        return Payback("at_once", 0, *amounts)
    # Rounded first, or the last digit of a price could add a question.
    return Payback("after", math.ceil(round(build / (baseline - walk), 6)) or 1, *amounts)


def _is_priced(snapshot: Snapshot, spent: Usage) -> bool:
    """The ledger has 0 both for a model that is free and for one whose price is not known."""
    if not spent.tokens:
        return True
    models = snapshot.project.settings.models
    prices = [Gateway("writer", m).cost(1, 1) for m in (models.writer, models.chat_judge) if m]
    return None not in prices and (spent.cost > 0 or set(prices) == {0})


def _warnings(rows: Sequence[Row], k: int) -> list[str]:
    walks = [row.methods["walk"] for row in rows]
    given = Counter(warning for walk in walks for warning in walk.warnings)
    warnings = [f"On {counted(n, 'question')}: {warning}" for warning, n in given.most_common()]
    if any(walk.recall is not None and len(walk.sources) > k for walk in walks):
        warnings.append(
            "A page can have several sources and a chunk has one, so recall favours the walk."
        )
    return warnings
