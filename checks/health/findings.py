"""The kinds of finding, and what each finding holds. Field names are the keys of `--json`."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from wiki_build.ingest.paths import cited_path
from wiki_build.messages import FINDINGS
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import CheckResult, Failure
from wiki_build.text.phrases import counted


class Kind(NamedTuple):
    one: str
    several: str
    # A fault is the build's own output gone wrong. The rest is advice.
    is_fault: bool = False

    @property
    def heading(self) -> str:
        return self.several[0].upper() + self.several[1:]


_FAULTS = ("broken_link", "missing_field", "format_drift", "wrong_date", "not_in_index")
KINDS = {kind: Kind(*words, is_fault=kind in _FAULTS) for kind, words in FINDINGS.items()}
_KIND_BY_CHECK = {
    2: "missing_field",
    3: "format_drift",
    4: "format_drift",
    5: "format_drift",
    6: "broken_link",
    8: "not_in_index",
}


class Place(Struct, frozen=True, order=True):
    # A page from wiki/, or a source from the project.
    path: str
    # Either, from the project.
    file: str
    line: int | None = None

    @classmethod
    def in_page(cls, path: str, line: int | None = None) -> "Place":
        return cls(path, f"{WIKI_FOLDER}/{path}", line or None)

    @classmethod
    def in_source(cls, path: str, line: int | None = None) -> "Place":
        return cls(path, cited_path(path) if line else path, line or None)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Finding(Struct, frozen=True):
    # One of `KINDS`.
    kind: str
    path: str
    file: str
    line: int | None
    reason: str
    fix: str
    # The other page of a pair, or further places with the same trouble.
    others: tuple[Place, ...] = ()

    @classmethod
    def at(cls, place: Place, kind: str, reason: str, fix: str, *others: Place) -> "Finding":
        return cls(kind, place.path, place.file, place.line, reason, fix, others)

    @property
    def place(self) -> Place:
        return Place(self.path, self.file, self.line)


class Health(Struct):
    # False if there is a fault, or with `--strict` drift. Other advice leaves it true.
    ok: bool
    # 0 in a clone that has not been built.
    generation: int
    examined: str
    pages: int
    counts: dict[str, int]
    findings: list[Finding]
    # The faults that `--fix` put right.
    fixed: list[Finding]
    # The HTML file, from the project.
    report: str

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if KINDS[finding.kind].is_fault]

    @property
    def verdict(self) -> str:
        if not self.findings:
            return "Nothing is wrong, and there is nothing to suggest."
        faults, advice = len(self.faults), len(self.findings) - len(self.faults)
        told = counted(faults, "fault") if faults else "No faults"
        return told + f", and {counted(advice, 'suggestion')}" * bool(advice) + "."


def count_by_kind(findings: Iterable[Finding]) -> dict[str, int]:
    counts: Counter[str] = Counter(finding.kind for finding in findings)
    return {kind: counts[kind] for kind in KINDS if counts[kind]}


def by_kind(findings: Sequence[Finding]) -> list[tuple[str, Kind, list[Finding]]]:
    return [
        (kind, KINDS[kind], [finding for finding in findings if finding.kind == kind])
        for kind in count_by_kind(findings)
    ]


def faults_in(results: Iterable[CheckResult], excused: Container[Failure]) -> Iterator[Finding]:
    """What the acceptance checks found."""
    for result in results:
        if kind := _KIND_BY_CHECK.get(result.number):
            for failure in (f for f in result.failures if f not in excused):
                place = Place.in_page(failure.path, failure.line)
                yield Finding.at(place, kind, failure.reason, failure.fix)
