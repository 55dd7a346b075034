"""Stage 7: the rules and the judge read what is staged, and the build's verdict."""

import re
from collections import defaultdict

from msgspec.structs import replace

from wiki_build.build.adopting import adopt_remaining_edits
from wiki_build.build.changes import file_changes
from wiki_build.build.edited_copies import adopt_copies
from wiki_build.build.gate import Gate
from wiki_build.build.holding import hold_pages, is_overruled, judge_says, statement_hash
from wiki_build.build.keeping_edits import follow_passages
from wiki_build.build.log_entry import stage_log
from wiki_build.build.state import Build
from wiki_build.build.straying import move_strayed_edits, repin_edits
from wiki_build.build.targets import PAGE
from wiki_build.editing.pieces import parts_of
from wiki_build.judging.hearing import Brief, Opinion, StagedPage
from wiki_build.ledger.records import CheckResult, Failure, Problem
from wiki_build.publishing.disk import LOG, is_page
from wiki_build.text.language import one_line, shorten

_GENERAL_FIX = "Look into it, and then accept it with `wiki review`."
_LOG_SIZE, _FINDING_SIZE = 120, 160
_DATED = re.compile(r" — \S+ \d{4}-\d\d-\d\d$")


def must_compose_again(build: Build, gate: Gate | None) -> bool:
    """A plan has no gate, and presumes that the rules will pass."""
    steps = (adopt_remaining_edits, adopt_copies, repin_edits, move_strayed_edits, follow_passages)
    if any(step(build) for step in steps):
        return True
    changes = file_changes(build)
    stage_log(build, changes)
    staged = [path for path in changes.write if is_page(path)]
    build.checks = gate.inspect(build, staged) if gate else []
    judge = build.judge
    if judge and judge.docket and judge.hear(build.in_scope, _brief(build)):
        return True
    return hold_pages(build)


def verdict(build: Build, confirmed: list[CheckResult]) -> list[CheckResult]:
    """The judge can fail what the rules passed, and never the reverse."""
    failures: dict[int, list[Failure]] = defaultdict(list)
    for check in (*build.checks, *confirmed):
        failures[check.number] += [f for f in check.failures if not is_overruled(build, f.path)]
    for hold in build.holds.values():
        for number, failure in () if hold.is_confirmed else hold.failures:
            failures[number].append(failure)
    opinions: dict[int, Opinion] = {}
    for opinion in sorted(build.judge.opinions if build.judge else (), key=lambda o: o.ok):
        opinions.setdefault(opinion.check, opinion)
        if opinion.is_general:
            reason = judge_says(opinion.reason)
            failures[opinion.check].append(Failure(LOG, 1, reason, _GENERAL_FIX))
    return [
        replace(
            check,
            passed=not failures[check.number],
            failures=tuple(dict.fromkeys(failures[check.number])),
            judge=opinions[check.number].reason if check.number in opinions else "",
        )
        for check in build.checks
    ]


def rejections(build: Build) -> list[Problem]:
    rejected = build.judge.rejected.values() if build.judge else ()
    return sorted(
        Problem(build.paths[case.page], f"the judge rejected {_with_article(case.kind)}: {reason}")
        for case, reason in rejected
    )


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def _brief(build: Build) -> Brief:
    assert build.judge
    pages = {case.page for case in build.judge.docket.values() if case.kind != "link reason"}
    failed = {
        check.number: shorten(f"{first.path}: {first.reason}", _FINDING_SIZE)
        for check in build.checks
        for first in check.failures[:1]
    }
    # Without its time, so that the same build asks the same question.
    entry = "".join(build.log_entries.values()).partition("\n")[2]
    log = shorten(one_line(entry.replace("*", "").replace("`", "")), _LOG_SIZE)
    return Brief({page: _staged(build, page) for page in pages}, failed, log)


def _staged(build: Build, page: str) -> StagedPage:
    record = build.pages[page]
    text = build.rebuilder.value(PAGE, page)
    front_matter, pieces = parts_of(text.built or text.text)
    fields = re.findall(r"(?m)^(\w+):", front_matter or "")[:6]
    sections = [piece.text[3:] for piece in pieces if piece.level == 2]
    name = record.wanted_path if page in build.notes else record.path
    dated = sum(
        piece.text.startswith("- [") and bool(_DATED.search(piece.text)) for piece in pieces
    )
    outline = (
        f"{name}; {build.placements[page].topic.type}; {' '.join(fields)}; {', '.join(sections)}; "
        f"{dated} of {len(record.sources)} sources dated"
    )
    return StagedPage(statement_hash(build, page), record.sources, outline)
