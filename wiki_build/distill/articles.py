"""From a subject's claims to pages that read as articles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from msgspec.structs import replace

from wiki_build.distill.findings import Finding
from wiki_build.distill.groups import Group
from wiki_build.distill.notes import section_named
from wiki_build.distill.reviews import Arrangement
from wiki_build.ingest.parsing.model import Block, Passage, refs_in, without_refs
from wiki_build.pages.claims import Claim, Layout, caption
from wiki_build.pages.titles import is_generic
from wiki_build.settings import PageType
from wiki_build.text.language import size
from wiki_build.text.markup import escape, escape_heading, loose_key
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.sentences import Piece, local_cuts

# Claims from different blocks share a paragraph until it is this long.
_PARAGRAPH_SIZE = 320
_RESTATED, _DISPUTED = 0.8, 0.4
_LABELS = ("heading", "caption")


@dataclass(frozen=True)
class Article:
    claims: tuple[Claim, ...]
    # The section that begins at a claim, by position.
    sections: dict[int, str]
    confidence: float


def parts_of(group: Group, page_type: PageType, most: int) -> list[list[Finding]]:
    """The subject's claims in reading order, in several parts if they would outgrow a reader."""
    names = {loose_key(name) for member in group.members for name in member.subject.names}
    found = []
    for member in group.members:
        for finding in member.findings:
            section, topic = finding.section, finding.topic
            if section not in page_type.sections:
                section = page_type.main_section
            is_idle = loose_key(topic) in names or section_named(topic, page_type) is not None
            if is_idle or (section == page_type.sections[0] and is_generic(topic)):
                topic = ""
            found.append(replace(finding, section=section, topic=topic))
    found = _in_order(found, page_type)
    pieces = [
        Piece(after.id, size(after.claim.block.text), _cut_penalty(before, after))
        for before, after in pairwise([found[0], *found])
    ]
    return [found[run.start : run.stop] for run in local_cuts(pieces, most)]


def article_of(findings: Sequence[Finding], page_type: PageType, said: Arrangement) -> Article:
    findings = _in_order(list(_moved(findings, page_type, said)), page_type, said.order)
    conflicts = _conflicts(findings, said)
    repeats = _repeats(findings, said, {c.id for group in conflicts.values() for c in group})
    elsewhere = {f.id for group in (*repeats.values(), *conflicts.values()) for f in group[1:]}
    shown = [finding for finding in findings if finding.id not in elsewhere]

    def claim_of(finding: Finding, layout: Layout) -> Claim:
        others = repeats.get(finding.id, [])[1:]
        return replace(finding.claim, layout=layout, repeats=tuple(f.claim for f in others))

    claims: list[Claim] = []
    sections: dict[int, str] = {}
    for (section, topic), members in groupby(shown, key=lambda f: (f.section, loose_key(f.topic))):
        run = list(members)
        if section not in sections.values():
            sections[len(claims)] = section
        if run[0].topic:
            claims.append(_topic_heading(run[0]))
        for finding, layout in zip(run, _layouts(run, set(conflicts)), strict=True):
            first, *rivals = conflicts.get(finding.id, [finding])
            # Right under a heading, it needs no other.
            if finding is not run[0] and loose_key(first.caption) not in ("", topic):
                claims.append(label(first, escape(first.caption.rstrip(":："))))
            claims.append(claim_of(first, "dispute" if rivals else layout))
            claims += [claim_of(rival, "disputed") for rival in rivals]
    return Article(tuple(claims), sections, _confidence(claims))


def _in_order(
    findings: list[Finding], page_type: PageType, order: Sequence[str] = ()
) -> list[Finding]:
    """By section, and then by topic. What has no topic opens its section.

    A topic that the writer's `order` lacks stays behind the one that came up before it.
    """
    leads, joined = lead_ins(findings), []
    bound = {lead.id for lead in leads.values()}
    for finding in (finding for finding in findings if finding.id not in bound):
        if lead := leads.get(finding.id):
            joined.append(replace(lead, section=finding.section, topic=finding.topic))
        joined.append(finding)
    places, rank = {"": (-2, 0)}, -1
    for key in dict.fromkeys(loose_key(finding.topic) for finding in joined):
        rank = order.index(key) if key in order else rank
        places.setdefault(key, (rank, len(places)))
    return sorted(
        joined, key=lambda f: (page_type.sections.index(f.section), places[loose_key(f.topic)])
    )


def lead_ins(findings: Sequence[Finding]) -> dict[str, Finding]:
    """By the id of a figure, the claim that announces it. The two are never parted."""
    leads = {(f.claim.source, f.unit + 1): f for f in findings if f.is_lead_in}
    figures = (f for f in findings if not (f.is_restated or f.is_lead_in))
    return {f.id: lead for f in figures if (lead := leads.pop((f.claim.source, f.unit), None))}


def _cut_penalty(before: Finding, after: Finding) -> int:
    if (before.section, loose_key(before.topic)) != (after.section, loose_key(after.topic)):
        return 0
    return 1 if before.unit != after.unit and after.is_restated else 3


def _moved(
    findings: Sequence[Finding], page_type: PageType, said: Arrangement
) -> Iterator[Finding]:
    section_of = {loose_key(f.topic): f.section for f in findings if f.topic}
    for finding in findings:
        if (heading := said.moves.get(finding.id)) is None:
            yield finding
        elif section := section_named(heading, page_type):
            yield replace(finding, section=section, topic="")
        else:
            section = section_of.get(loose_key(heading), page_type.main_section)
            yield replace(finding, section=section, topic=heading)


def _conflicts(findings: Sequence[Finding], said: Arrangement) -> dict[str, list[Finding]]:
    """By the id of the first of each group. Groups that share a claim are shown as one."""
    by_id = {finding.id: finding for finding in findings}
    groups: list[set[str]] = []
    for group in map(set, said.conflicts):
        touching = [other for other in groups if other & group]
        groups = [other for other in groups if other not in touching] + [group.union(*touching)]
    ordered = ([by_id[claim] for claim in by_id if claim in group] for group in groups)
    return {group[0].id: group for group in ordered}


def _repeats(
    findings: Sequence[Finding], said: Arrangement, disputed: set[str]
) -> dict[str, list[Finding]]:
    """Claims that say the same, by the id of the one that is shown, which comes first."""
    by_words: dict[str, str] = {}
    leading = lead_ins(findings)
    # "For example:" repeats another only if its example does.
    announced = {leading[f.id].id: _exact_words(f) for f in findings if f.id in leading}
    leads = {c: other for c, other in said.repeats.items() if c not in announced}
    for finding in findings:
        words = _exact_words(finding)
        if finding.id in announced:
            words = f"before {announced[finding.id]} {words}"
        elif finding.id in leading:
            words = f"after {_exact_words(leading[finding.id])} {words}"
        first = by_words.setdefault(words, finding.id)
        if finding.id not in (first, leads.get(first)):
            leads.setdefault(finding.id, first)

    def way_up(claim: str) -> list[str]:
        way = [claim]
        while way[-1] in leads and way[-1] not in disputed and leads[way[-1]] not in way:
            way.append(leads[way[-1]])
        return way

    by_id, groups = {finding.id: finding for finding in findings}, defaultdict(list)
    for finding in findings:
        way = way_up(finding.id)
        is_circle = way[-1] in leads and way[-1] not in disputed
        groups[min(way[way.index(leads[way[-1]]) :]) if is_circle else way[-1]].append(finding)
    found = {}
    for top, group in groups.items():
        lead = by_id[top]
        said_here = numbers_in(lead.claim.block.text)
        covered = [
            f for f in group if f is not lead and figures_in(f.claim.block.text) <= said_here
        ]
        found[lead.id] = [lead, *covered]
    return found


def _exact_words(finding: Finding) -> str:
    block = finding.claim.block
    if finding.is_restated:
        return without_refs(block.parts)
    # The same command may well stand under two headings, and one target mean two files.
    targets = [(finding.claim.source, ref.target) for ref in refs_in(block.parts)]
    return repr((finding.topic, without_refs(block.parts), targets))


def _layouts(run: Sequence[Finding], disputes: set[str]) -> Iterator[Layout]:
    def block_of(finding: Finding) -> tuple[str, int]:
        return finding.claim.source, finding.unit

    filled = 0
    for _, members in groupby(run, key=block_of):
        same_block = list(members)
        # Two items that stand on their own read better as prose.
        least = 2 if same_block[0].claim.is_led_in else 3
        is_list = same_block[0].is_from_list and sum(f.is_restated for f in same_block) >= least
        if filled + sum(size(f.claim.block.text) for f in same_block) > _PARAGRAPH_SIZE * 1.5:
            filled = 0
        for finding in same_block:
            is_prose = finding.is_restated and "\n" not in finding.claim.block.own_words
            if not is_prose or finding.id in disputes or is_list or finding.claim.is_foreign:
                filled = 0
                yield "bullet" if is_prose and is_list else "apart"
            else:
                yield "runs on" if filled else "apart"
                filled += size(finding.claim.block.text)
        filled = 0 if filled > _PARAGRAPH_SIZE else filled


def _topic_heading(first: Finding) -> Claim:
    """It has no lines of its own, so it is found by the passage under it."""
    under = first.claim.block.passages[:1]
    passages = tuple(Passage(each.first, each.last, each.quote, first.topic) for each in under)
    return subheading(first, first.topic, passages)


def subheading(first: Finding, words: str, passages: tuple[Passage, ...] = ()) -> Claim:
    at = first.claim.block.first
    block = Block("heading", at, at, (escape_heading(words),), passages, level=1)
    return Claim(first.claim.source, first.claim.under, block)


def label(first: Finding, markdown: str) -> Claim:
    return Claim(first.claim.source, first.claim.under, caption(first.claim.block.first, markdown))


def _confidence(claims: Sequence[Claim]) -> float:
    def of(claim: Claim) -> float:
        if claim.layout in ("dispute", "disputed"):
            return _DISPUTED
        is_confirmed = any(other.source != claim.source for other in claim.repeats)
        return _RESTATED if claim.quoted and not is_confirmed else 1

    scores = [of(claim) for claim in claims if claim.block.kind not in _LABELS]
    return round(sum(scores) / len(scores), 2) if scores else 1
