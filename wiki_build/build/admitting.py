"""Part of stage 3: which of the writer's claims and summaries a page may show."""

from collections.abc import Iterable
from functools import cache, partial

from msgspec.structs import replace

from wiki_build.build.page_plan import Admitted, PagePlan
from wiki_build.build.state import Build
from wiki_build.build.targets import OUTLINE
from wiki_build.judging.cases import Case, claim_case, summary_case, summary_key
from wiki_build.pages.titles import file_title
from wiki_build.text.words import content_stems, held_by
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
            key = summary_key(summary, grounds_of(placement.plan, summary)[1])
            summary = summary if judge.admits(key, partial(_offer, build, page, summary)) else None
        admitted[page] = Admitted(tuple(findings), tuple(refused), summary)
    return admitted


def _offer(build: Build, page: str, summary: Summary) -> Case:
    plan = build.placements[page].plan
    headings, passages = grounds_of(plan, summary)
    # The title may be the writer's too, and is then no evidence.
    stems = stems_not_in(build, plan.sources, plan.topic.title)
    own_title = build.rebuilder.value(OUTLINE, plan.sources[0]).topics[0].title
    above = dict.fromkeys(filter(None, (own_title if stems else plan.topic.title, *headings)))
    return summary_case(summary, passages, " / ".join(above), plan.sources, page)


def stems_not_in(build: Build, sources: Iterable[str], text: str) -> set[str]:
    """Those of the text that none of the sources has, in its words or its path."""
    stems = content_stems(text)
    for source in sources if stems else ():
        stems -= held_by(f"{build.paths[source]} {build.text_of(source)}", stems)
    return stems


def _title(build: Build, source: str) -> str:
    document = build.document(source)
    has_heading = any(block.kind == "heading" for block in document.blocks[:1])
    return document.metadata.title or ("" if has_heading else file_title(build.paths[source]))


def grounds_of(plan: PagePlan, summary: Summary) -> tuple[list[str], list[str]]:
    """The headings and the sources' own words that a summary rests on."""
    lines = {line.id: line for line in plan.lines}
    own_words = {f.id: _own_words(f) for f in plan.findings}
    chosen = summary.grounds(lines)
    under = {f.id: f.claim.under for f in plan.findings}
    headings = [under.get(claim, lines[claim].heading) for claim in chosen]
    passages = [text for claim in chosen for text in own_words.get(claim, [lines[claim].text])]
    return headings, list(dict.fromkeys(passages))


def _own_words(finding: Finding) -> list[str]:
    claim = finding.stand_in or finding.claim
    return [*(place.quoted for place in claim.context), claim.quoted or claim.block.text]
