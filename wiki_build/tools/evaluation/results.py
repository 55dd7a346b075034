"""What an evaluation finds. None stands for a figure that does not apply, or is not known."""

from dataclasses import dataclass, field
from typing import Any, Literal

from wiki_build.answering.results import Spent
from wiki_build.text.phrases import counted

Method = Literal["walk", "bm25", "hybrid"]
Measure = Literal["recall", "answer_read", "answer_given"]
Outcome = Literal["more", "less", "same"]
Resource = Literal["tokens", "cost", "seconds"]
BASELINES: tuple[Method, ...] = ("bm25", "hybrid")
METHODS: tuple[Method, ...] = ("walk", *BASELINES)
NAMES: dict[Method, str] = {"walk": "the walk", "bm25": "BM25", "hybrid": "hybrid search"}
_RESOURCES: dict[Resource, str] = {"tokens": "Tokens", "cost": "Money", "seconds": "Time"}
_DEGREES = {
    "more": ("more than", "more often than"),
    "less": ("less than", "less often than"),
    "same": ("as much as", "as often as"),
}


@dataclass(frozen=True)
class Judged:
    answerable: bool
    found: bool
    right: bool
    first: bool


@dataclass(frozen=True)
class Reliability:
    """Shares from 0 to 1, or None where there is no question to take one of."""

    right: float | None
    first: float | None
    answered: float | None
    precision: float | None
    declined: float | None
    # Numbers of questions.
    answerable: int
    unanswerable: int
    found: int


@dataclass(frozen=True)
class Figures:
    """Of one question; or over all, as the median of the seconds and the means of the rest."""

    recall: float | None
    all_gold: float | None
    # Whether a right answer stands in the first k pages or chunks, and in the answer.
    answer_read: float | None
    answer_given: float | None
    seconds: float | None
    tokens: float | None
    cost: float | None
    # An estimate of the size of the first k pages or chunks.
    tokens_read: float | None


@dataclass(frozen=True)
class Trial(Figures):
    """One method on one question."""

    # Of the first k pages or chunks, the best first.
    sources: list[str]
    found: bool | None
    answer: str | None
    warnings: list[str]


@dataclass(frozen=True)
class Row:
    id: Any
    question: str
    answers: tuple[str, ...]
    gold: tuple[str, ...]
    methods: dict[Method, Trial] = field(default_factory=dict)
    # A question that failed counts for no method, so that all are scored on the same ones.
    error: str = ""
    # The walk's answer, if the question has gold lines or is said to have no answer.
    judged: Judged | None = None


@dataclass(frozen=True)
class Comparison:
    """The walk against the baseline that does best by one measure."""

    measure: Measure
    baseline: Method
    outcome: Outcome
    questions: int
    # On how many of them the walk did better, and worse.
    better: int
    worse: int
    may_be_noise: bool


@dataclass(frozen=True)
class Payback:
    outcome: Literal["after", "at_once", "never", "unknown"]
    questions: int | None
    build: float | None
    # For one question.
    walk: float | None
    baseline: float | None


@dataclass(frozen=True)
class Miss:
    id: Any
    question: str
    # Gold sources. With none, it is the answer that the walk missed.
    lacks: list[str]
    # The baselines that missed nothing.
    found_by: list[Method]


@dataclass(frozen=True)
class Evaluation:
    generation: int
    k: int
    explorers: int
    # The chat model. With none, tokens estimate the text that a reader would be handed.
    model: str | None
    chunks: int
    scored: int
    failed: int
    reliability: Reliability
    methods: dict[Method, Figures]
    comparisons: list[Comparison]
    # The baseline that `payback` is reckoned against.
    baseline: Method
    payback: dict[Resource, Payback]
    # By the evaluation itself.
    spent: Spent
    missed: list[Miss]
    questions: list[Row]
    warnings: list[str]
    verdict: list[str] = field(default_factory=list)


# An evaluation's findings in sentences.


def verdict(found: Evaluation) -> list[str]:
    if not found.scored:
        return ["No question could be scored."]
    sentences = [_on_finding(found, comparison) for comparison in found.comparisons]
    if not sentences:
        sentences.append(
            "What the methods found was not compared. Give the questions `gold` sources, or "
            "`answers` other than yes and no."
        )
    sentences += [_on_payback(found, name, back) for name, back in found.payback.items()]
    if not found.model and found.payback["tokens"].outcome in ("after", "at_once"):
        sentences += _on_brevity(found)
    if found.failed:
        sentences.append(
            f"These figures leave out {counted(found.failed, 'question')} that failed."
        )
    return sentences


def amount(resource: Resource, value: float) -> str:
    if resource == "tokens":
        return f"{value:,.0f}"
    if resource == "cost":
        return f"{value:,.2f}" if value >= 1 else f"{value:.6f}".rstrip("0").rstrip(".")
    return f"{value:,.1f} s" if value >= 1 else f"{value * 1000:.1f} ms"


def _on_finding(found: Evaluation, comparison: Comparison) -> str:
    measure, rival = comparison.measure, NAMES[comparison.baseline]
    much, often = _DEGREES[comparison.outcome]
    claim = {
        "recall": f"The walk found {much} {rival}: recall@{found.k} of",
        "answer_read": f"The walk read a right answer {often} {rival}:",
        "answer_given": f"The walk gave a right answer {often} {rival}:",
    }[measure]
    walk, plain = (getattr(found.methods[m], measure) for m in ("walk", comparison.baseline))
    sentence = (
        f"{claim} {walk:.1%} against {plain:.1%}, better on {comparison.better} and worse on "
        f"{comparison.worse} of {counted(comparison.questions, 'question')}."
    )
    if comparison.outcome != "same" and comparison.may_be_noise:
        sentence += " With so few questions, that may be noise."
    return sentence


def _on_payback(found: Evaluation, resource: Resource, back: Payback) -> str:
    label = _RESOURCES[resource] + (
        " (estimated)" if resource == "tokens" and not found.model else ""
    )
    built = "" if back.build is None else amount(resource, back.build) if back.build else "none"
    build = f"Building took {built}" if built else "What building took is not known"
    if back.walk is None or back.baseline is None:
        why = "the navigator's price is not set" if found.model else "no chat model was asked"
        return f"{label}: not compared, since {why}. {build}."
    outcome = {
        "after": f"earned back after {counted(back.questions or 0, 'question')}",
        "at_once": "earned back at once",
        "never": "never earned back",
        "unknown": "unknown",
    }[back.outcome]
    return (
        f"{label}: {outcome}. {build}; a question takes {amount(resource, back.walk)} by the walk "
        f"and {amount(resource, back.baseline)} by {NAMES[found.baseline]}."
    )


def _on_brevity(found: Evaluation) -> list[str]:
    """A short answer saves tokens even when it is wrong."""
    rows = (row.methods for row in found.questions if not row.error)
    both = [row for row in rows if row[found.baseline].answer_read is not None]
    given = sum(bool(row["walk"].answer_given) for row in both)
    read = sum(bool(row[found.baseline].answer_read) for row in both)
    price = (
        f"The tokens saved have a price: of {counted(len(both), 'question')}, the walk's answer "
        f"was right for {given}, and the chunks of {NAMES[found.baseline]} held the answer for "
        f"{read}."
    )
    return [price] if given < read else []
