"""The checks and the judge read a draft, and give the build's verdict."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Protocol

from msgspec.structs import replace

from wiki_build.distill.judge import Brief, Case, Opinion, StagedPage
from wiki_build.engine.database import Database
from wiki_build.pages.editing.pieces import parts_of
from wiki_build.pages.rendering.disk import LOG
from wiki_build.pipeline.changes import file_changes, with_log
from wiki_build.pipeline.draft import Draft
from wiki_build.pipeline.holding import is_overruled, judge_says, statement_hash
from wiki_build.pipeline.providing import presume
from wiki_build.pipeline.rules.composing import claims_of
from wiki_build.pipeline.rules.families import family_of
from wiki_build.pipeline.rules.linking import candidate_of, docket_of, links_of
from wiki_build.pipeline.rules.overview import guides
from wiki_build.pipeline.rules.placing import in_reading_order, placement_of
from wiki_build.pipeline.rules.rendering import page_of
from wiki_build.store.records import CheckResult, Failure, Problem
from wiki_build.text.language import one_line, shorten

_GENERAL_FIX = "Look into it, and then accept it with `wiki review`."
_LOG_SIZE, _FINDING_SIZE = 120, 160
_DATED = re.compile(r" — .+ \d{4}-\d\d-\d\d$")


# What publishing needs of the acceptance checks, which `checks/` supplies.
class Checker(Protocol):
    def inspect(self, draft: Draft, pages: Collection[str]) -> list[CheckResult]:
        """All ten. Of the pages, only those with these paths are read whole."""

    def confirm(self, draft: Draft) -> list[CheckResult]:
        """Checks 7 to 9, on the disk, before the generation is committed."""


def inspected(draft: Draft, checker: Checker | None) -> Draft:
    changes = file_changes(draft)
    draft, pages = with_log(draft, changes), list(filter(draft.is_page, changes.write))
    return dataclasses.replace(draft, checks=checker.inspect(draft, pages) if checker else [])


def hear_judge(draft: Draft) -> bool:
    """True if the draft presumed another outcome."""
    db, judge = draft.db, draft.build.judge
    if judge is None or not (cases := _unheard(db)):
        return False
    # In this order, since nothing after the families may be read until their pages are named.
    before = {rule: db.changes(rule) for rule in (family_of, claims_of, candidate_of, links_of)}
    texts = [guide.digest for guide in guides(db)]
    judge.hear(list(cases.values()), draft.sources.in_scope, _brief(draft, cases.values()))
    if judge.chat.approach == "price":
        return False
    verdicts = judge.verdicts
    if not all(verdicts.on(key).is_current for key in cases):
        presume(draft.build, False)
    has_changed = any(db.changes(rule) != count for rule, count in before.items())
    has_changed = has_changed or texts != [guide.digest for guide in guides(db)]
    return has_changed or bool(_unheard(db).keys() - cases.keys())


def _unheard(db: Database) -> dict[str, Case]:
    """By key, and the reasons for links last."""
    dockets = db.all(docket_of)
    due = in_reading_order(db, (page for page, docket in dockets.items() if docket.unheard))
    cases, found = (case for page in due for case in dockets[page].unheard), dict[str, Case]()
    for case in sorted(cases, key=lambda case: case.kind == "link reason"):
        found.setdefault(case.key, case)
    return found | {case.key: case for guide in guides(db) for case in guide.unheard}


def verdict(draft: Draft, confirmed: list[CheckResult]) -> list[CheckResult]:
    """The judge can fail what the checks passed, and never the reverse."""
    failures: dict[int, list[Failure]] = defaultdict(list)
    for check in (*draft.checks, *confirmed):
        failures[check.number] += [f for f in check.failures if not is_overruled(draft, f.path)]
    for hold in draft.holds.values():
        for number, failure in () if hold.is_confirmed else hold.failures:
            failures[number].append(failure)
    opinions: dict[int, Opinion] = {}
    for opinion in sorted(
        draft.build.judge.opinions if draft.build.judge else (), key=lambda o: o.ok
    ):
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
        for check in draft.checks
    ]


def rejections(draft: Draft) -> list[Problem]:
    dockets = draft.db.all(docket_of)
    listed = (
        each for page in in_reading_order(draft.db, dockets) for each in dockets[page].rejected
    )
    above = (each for guide in guides(draft.db) for each in guide.rejected)
    rejected = {case.key: (case, reason) for case, reason in (*listed, *above)}.values()
    return sorted(
        Problem(
            draft.build.path_of(case.page),
            f"the judge rejected {_with_article(case.kind)}: {reason}",
        )
        for case, reason in rejected
    )


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def _brief(draft: Draft, cases: Iterable[Case]) -> Brief:
    pages = {case.page for case in cases if case.kind != "link reason"}
    failed = {
        check.number: shorten(f"{first.path}: {first.reason}", _FINDING_SIZE)
        for check in draft.checks
        for first in check.failures[:1]
    }
    # Without its time, so that the same build asks the same question.
    entry = "".join(draft.log_entries.values()).partition("\n")[2]
    log = shorten(one_line(entry.replace("*", "").replace("`", "")), _LOG_SIZE)
    return Brief({page: _staged(draft, page) for page in pages}, failed, log)


def _staged(draft: Draft, page: str) -> StagedPage:
    record = draft.pages[page]
    text = draft.db.get(page_of, page)
    front_matter, pieces = parts_of(text.built or text.text)
    fields = re.findall(r"(?m)^(\w+):", front_matter or "")[:6]
    sections = [piece.text[3:] for piece in pieces if piece.level == 2]
    name = record.wanted_path if page in draft.edits.notes else record.path
    dated = sum(
        piece.text.startswith("- [") and bool(_DATED.search(piece.text)) for piece in pieces
    )
    kind = draft.db.get(placement_of, page).topic.type
    outline = (
        f"{name}; {kind}; {' '.join(fields)}; {', '.join(sections)}; "
        f"{dated} of {len(record.sources)} sources dated"
    )
    return StagedPage(statement_hash(draft, page), record.sources, outline)
