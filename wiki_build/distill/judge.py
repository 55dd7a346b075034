"""Asking the judge about some cases, and for its verdict on the ten checks."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from wiki_build.distill.quotes import plain_line
from wiki_build.distill.verdicts import ON_INFERENCES, RULINGS, Case, Objection, Rulings
from wiki_build.models.prompt import Prompt, Question, Reading
from wiki_build.text.language import one_line, shorten, size

BATCH_SIZE = 16_000
_ROW_SIZE, _VERDICT_SIZE, CHECKS_SIZE = 16, 5, 80
_MOST_PAGES, _REASON_SIZE = 8, 240
CHECK_NUMBERS = range(1, 11)
_LISTED_UNDER = {"link reason": "blurbs", "inference": "inferences"}


class RefusalReply(Struct):
    n: int
    why: str = ""


class FaultReply(RefusalReply):
    pages: list[int] = []


class StatementsReply(Struct):
    ok: list[int] = []
    refused: list[RefusalReply] = []

    def reasons(self) -> dict[int, str]:
        """By number, why it is rejected, or else "". Of two verdicts, the refusal counts."""
        return dict.fromkeys(self.ok, "") | {each.n: _reason(each) for each in self.refused}


class JudgeReply(StatementsReply):
    passed: list[int] = []
    faults: list[FaultReply] = []


@dataclass(frozen=True)
class StagedPage:
    """A page as the judge is shown it. Its statements are shown apart."""

    says: str
    sources: tuple[str, ...]
    outline: str


@dataclass(frozen=True)
class Brief:
    """What the judge is told of the build. No verdict on a case is stored under any of it."""

    # By page id.
    pages: Mapping[str, StagedPage]
    # By check number, what the checks found without a model.
    failed: Mapping[int, str]
    log_entry: str


@dataclass(frozen=True)
class Opinion:
    check: int
    ok: bool
    reason: str
    # Whether it names no page, and so holds none back.
    is_general: bool


@dataclass(frozen=True)
class Hearing(Question[Case, JudgeReply]):
    brief: Brief
    on_opinion: Callable[[Opinion], None]

    @cached_property
    def _pages(self) -> list[str]:
        own = (case.page for case in self.items if case.kind != "link reason")
        return [page for page in dict.fromkeys(own) if page in self.brief.pages][:_MOST_PAGES]

    def make_prompt(self) -> Prompt[JudgeReply]:
        data = listed(self.items) | {
            "pages": {n: self.brief.pages[p].outline for n, p in enumerate(self._pages, start=1)},
            "log": self.brief.log_entry,
            "failed": self.brief.failed,
        }
        more = f"\n{ON_INFERENCES}" if "inferences" in data else ""
        return Prompt(self.instructions + more, data, JudgeReply)

    def reply_size(self) -> float:
        return CHECKS_SIZE + _VERDICT_SIZE * len(self.items)

    def read(self, reply: JudgeReply, *, is_retry: bool) -> Reading:
        faults = {fault.n: fault for fault in reply.faults if fault.n in CHECK_NUMBERS}
        passed = [n for n in CHECK_NUMBERS if n in reply.passed and n not in faults]
        if len(passed) + len(faults) < len(CHECK_NUMBERS) and not is_retry:
            return Reading(faults={case.key: "it left out a check" for case in self.items})
        said, reading = reply.reasons(), Reading()
        # By sources, so that forgetting one takes no verdict on the others with it.
        ruled: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
        for number, case in enumerate(self.items, start=1):
            if (reason := said.get(number)) is None:
                reading.faults[case.key] = "it left out a statement"
            else:
                ruled[case.drawn_from][case.key] = reason
        for sources, reasons in ruled.items():
            reading.records.append(RULINGS.record(self.recipe, sources, rulings_of(reasons)))
        for number in passed:
            self.on_opinion(Opinion(number, True, "no fault found", False))
        for check in faults.values():
            # Check 1 is settled statement by statement, and a check that has failed stays failed.
            is_own = check.n != 1 and check.n not in self.brief.failed
            named = [p for n, p in enumerate(self._pages, start=1) if n in check.pages]
            self.on_opinion(Opinion(check.n, False, _reason(check), is_own and not named))
            for page in named if is_own else ():
                staged = self.brief.pages[page]
                objections = (Objection(page, staged.says, check.n, _reason(check)),)
                value = Rulings(objections=objections)
                reading.records.append(RULINGS.record(self.recipe, staged.sources, value))
        return reading


def listed(cases: Sequence[Case]) -> dict[str, object]:
    """As the judge is shown them, numbered from 1."""
    passages = _Passages()
    rows: dict[str, list[object]] = {"statements": [], "blurbs": []}
    for number, case in enumerate(cases, start=1):
        places = list(dict.fromkeys(map(passages.number_of, case.evidence)))
        key = _LISTED_UNDER.get(case.kind, "statements")
        rows.setdefault(key, []).append((number, case.text, places))
    return {"passages": dict(enumerate(passages.texts, start=1)), **rows}


def rulings_of(reasons: Mapping[str, str]) -> Rulings:
    """From each case's key to why it is rejected, or else ""."""
    accepted = tuple(key for key, reason in reasons.items() if not reason)
    return Rulings(accepted, {key: reason for key, reason in reasons.items() if reason})


def hearings(
    cases: Sequence[Case],
    instructions: str,
    recipe: str,
    room: int,
    *,
    brief: Brief,
    on_opinion: Callable[[Opinion], None],
) -> list[Hearing]:
    most = min(BATCH_SIZE, int(room * 0.6))
    return [
        Hearing(instructions, recipe, part, brief, on_opinion) for part in _batches(cases, most)
    ]


class _Passages:
    """Each is listed once, however many statements rest on it or on a part of it."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.size = 0

    def number_of(self, text: str) -> int:
        text = text.strip() if "```" in text or "|" in text else one_line(text)
        is_sentence = size(text) > 60
        for number, known in enumerate(self.texts, start=1):
            if text == known or (is_sentence and text in known):
                return number
        self.texts.append(text)
        self.size += size(text) + _ROW_SIZE
        return len(self.texts)


def _batches(cases: Sequence[Case], most: int) -> Iterator[tuple[Case, ...]]:
    batch: list[Case] = []
    passages, filled = _Passages(), 0
    for case in cases:
        if batch and filled + passages.size + size(case.text + "".join(case.evidence)) > most:
            yield tuple(batch)
            batch, passages, filled = [], _Passages(), 0
        batch.append(case)
        filled += size(case.text) + _ROW_SIZE
        for text in case.evidence:
            passages.number_of(text)
    if batch:
        yield tuple(batch)


def _reason(verdict: RefusalReply) -> str:
    return shorten(plain_line(verdict.why, 10 * _REASON_SIZE), _REASON_SIZE) or "it gave no reason"
