"""One evaluation, from the questions to the verdict. It writes nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from wiki_build.answering.question_file import QuestionLine
from wiki_build.answering.results import Spent
from wiki_build.answering.snapshot import Snapshot
from wiki_build.build.progress import NoProgress, Progress
from wiki_build.errors import UsageError
from wiki_build.evaluating import scoring
from wiki_build.evaluating.cases import cases_of
from wiki_build.evaluating.chunks import chunks_of
from wiki_build.evaluating.payback import paybacks
from wiki_build.evaluating.reader import Reader
from wiki_build.evaluating.reliability import reliability
from wiki_build.evaluating.results import BASELINES, METHODS, Evaluation, Row
from wiki_build.evaluating.retrieval import Retriever
from wiki_build.evaluating.trials import Bench, Walk
from wiki_build.evaluating.verdict import verdict
from wiki_build.text.phrases import counted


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
    reader = Reader(snapshot, model) if model else None
    bench = Bench(snapshot, walk, Retriever(snapshot, chunks, progress), reader, k, explorers)
    progress.stage("Loading the embedding model")
    bench.warm_up(cases[0].question)
    progress.stage("Asking", len(cases))
    rows = []
    for case in cases:
        rows.append(bench.run(case))
        progress.advance()

    scored = [row for row in rows if not row.error]
    methods = {method: scoring.figures(scored, method) for method in METHODS}
    comparisons = scoring.comparisons(scored)
    baseline = comparisons[0].baseline if comparisons else BASELINES[0]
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
        comparisons=comparisons,
        baseline=baseline,
        payback=paybacks(snapshot, methods["walk"], methods[baseline]),
        spent=reader.spent if reader else Spent(),
        missed=scoring.misses(scored),
        questions=rows,
        warnings=_warnings(scored, k),
    )
    return replace(found, verdict=verdict(found))


def _warnings(rows: Sequence[Row], k: int) -> list[str]:
    walks = [row.methods["walk"] for row in rows]
    given = Counter(warning for walk in walks for warning in walk.warnings)
    warnings = [f"On {counted(n, 'question')}: {warning}" for warning, n in given.most_common()]
    if any(walk.recall is not None and len(walk.sources) > k for walk in walks):
        warnings.append(
            "A page can have several sources and a chunk has one, so recall favours the walk."
        )
    return warnings
