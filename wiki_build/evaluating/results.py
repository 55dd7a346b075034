"""What an evaluation finds. None stands for a figure that does not apply, or is not known."""

from dataclasses import dataclass, field
from typing import Any, Literal

from wiki_build.answering.results import Spent
from wiki_build.evaluating.reliability import Judged, Reliability

Method = Literal["walk", "bm25", "hybrid"]
Measure = Literal["recall", "answer_read", "answer_given"]
Outcome = Literal["more", "less", "same"]
Resource = Literal["tokens", "cost", "seconds"]
BASELINES: tuple[Method, ...] = ("bm25", "hybrid")
METHODS: tuple[Method, ...] = ("walk", *BASELINES)
NAMES: dict[Method, str] = {"walk": "the walk", "bm25": "BM25", "hybrid": "hybrid search"}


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
