"""Part of stage 3: which of the writer's claims and summaries a page may show."""

from functools import cache, partial

from msgspec.structs import replace

from wiki_build.build.page_plan import Admitted
from wiki_build.build.state import Build
from wiki_build.judging.cases import Case, claim_case, summary_case, summary_key
from wiki_build.pages.titles import file_title
from wiki_build.writing.findings import Finding
from wiki_build.writing.reviews import Summary
from wiki_build.writing.units import Unit, units_of


def admit(build: Build) -> dict[str, Admitted]:
    """By page."""
    if (judge := build.judge) is None:
        return dict.fromkeys(build.pages, Admitted())

    @cache
    def units(source: str) -> list[Unit]:
        return units_of(build.document(source))

    def case(finding: Finding, page: str) -> Case:
        source = finding.claim.source
        return claim_case(finding, units(source), _title(build, source), page)

    admitted = {}
    for page, placement in build.placements.items():
        findings, refused = [], []
        for finding in placement.plan.findings:
            if not finding.case or judge.admits(finding.case, partial(case, finding, page)):
                findings.append(finding)
            else:
                refused.append(finding.id)
                findings += [replace(finding, claim=finding.stand_in)] if finding.stand_in else []
        if summary := placement.plan.standing.summary:
            headings, passages = _grounds(build, page, summary)
            offer = partial(summary_case, summary, passages, headings, placement.plan.sources, page)
            summary = summary if judge.admits(summary_key(summary, passages), offer) else None
        admitted[page] = Admitted(tuple(findings), tuple(refused), summary)
    return admitted


def _title(build: Build, source: str) -> str:
    document = build.document(source)
    has_heading = any(block.kind == "heading" for block in document.blocks[:1])
    return document.metadata.title or ("" if has_heading else file_title(build.paths[source]))


def _grounds(build: Build, page: str, summary: Summary) -> tuple[str, list[str]]:
    """The headings and the sources' own words that a summary rests on."""
    plan = build.placements[page].plan
    lines = {line.id: line for line in plan.lines}
    own_words = {f.id: _own_words(f) for f in plan.findings}
    chosen = summary.grounds(lines)
    under = {f.id: f.claim.under for f in plan.findings}
    headings = (plan.topic.title, *(under.get(c, lines[c].heading) for c in chosen))
    passages = [text for claim in chosen for text in own_words.get(claim, [lines[claim].text])]
    return " / ".join(filter(None, dict.fromkeys(headings))), list(dict.fromkeys(passages))


def _own_words(finding: Finding) -> list[str]:
    claim = finding.stand_in or finding.claim
    return [*(place.quoted for place in claim.context), claim.quoted or claim.block.text]
