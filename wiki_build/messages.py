"""What `wiki build`, `plan`, `status`, `explain` and `coverage` print, and an agent is told.

A build with nothing to do imports this, so it must stay light.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from wiki_build.ingest.scan import waits
from wiki_build.text.language import CONTROL
from wiki_build.text.phrases import counted, listed

if TYPE_CHECKING:
    from wiki_build.answering.coverage import Coverage, SourceCoverage
    from wiki_build.answering.explain import Explanation
    from wiki_build.answering.status import Job, Need, Status, Waiting
    from wiki_build.pipeline.report import ModelUse, Report
    from wiki_build.store.records import Problem

T = TypeVar("T")
Key = TypeVar("Key")
CHECKS_MEAN = "The checks test form and citations, not whether the pages are true or useful."
_SHORT_LIST = 8
_EXAMPLES = 2
_ALL_IN_STATUS = "`wiki status` lists them all"
# What differs between two warnings of one kind: quotes, paths, and numbers or lists of them.
_PARTICULARS = r"“.*”|`[^`]*`|\S*[/.]\w\S*|(lines? )?\d[\d,– ]*(and \d+( more)?)?"
# One and several of each kind that `wiki health` finds, in the order in which they are shown.
FINDINGS = {
    "broken_link": ("broken link or citation", "broken links and citations"),
    "missing_field": ("missing or wrong field", "missing or wrong fields"),
    "format_drift": ("departure from the format", "departures from the format"),
    "wrong_date": ("wrong date", "wrong dates"),
    "not_in_index": ("fault in the index", "faults in the index"),
    "drift": ("mention of what the code has lost", "mentions of what the code has lost"),
    "contradiction": ("contradiction", "contradictions"),
    "stale_page": ("stale page", "stale pages"),
    "stale_answer": ("stale answer", "stale answers"),
    "duplicate": ("likely duplicate", "likely duplicates"),
    "undescribed": ("page that is linked to but missing", "pages that are linked to but missing"),
    "orphan": ("page that no other links to", "pages that no other links to"),
    "missing_link": ("link that could be added", "links that could be added"),
}
_LEFT_OUT = {"comments": "comment", "hidden": "hidden element"}
_TAKEN_OUT = "Taken out of the wiki, though its earlier copies and commits still have it"
_NEWLY_READ = "Read for the first time, as their formats are new (.wikiignore keeps one out)"
_NEW_RECIPE = "A model or its prompts have changed; `wiki build --keep` would keep its replies."


def printable(text: str) -> str:
    """A source's control characters must not drive the terminal."""
    return CONTROL.sub("\ufffd", text)


def built(report: Report) -> str:
    total = counted(report.pages.total, "page")
    if not report.pages.total:
        is_empty = report.ok and not any(map(waits, report.sources.skipped))
        advice = ": put your documents in the source folder" * is_empty
        ending = f"The wiki has no pages{advice}."
    elif report.has_changes:
        ending = f"The wiki has {total}; start at wiki/overview.md."
    else:
        ending = f"Nothing changed; the wiki has {total}."
    lines = [*_done(report), *[report.prices] * bool(report.prices)]
    lines += _by_kind("Warnings", report.warnings)
    lines += _by_kind("Rejected by the judge, and replaced", report.rejected)
    lines += [*_skipped(report.sources.skipped, is_short=True), *_quality(report)]
    return "\n".join([*lines, *_needs_you(report, _SHORT_LIST), ending])


def watched(report: Report) -> str:
    # The other skipped files are the same at every save.
    waiting = _skipped([*filter(waits, report.sources.skipped)])
    lines = [*_done(report), *_by_kind("Warnings", report.warnings), *waiting]
    return "\n".join([*lines, *_needs_you(report, _SHORT_LIST)])


def planned(report: Report) -> str:
    lines = _changes(report, None, is_done=False)
    if report.model.calls:
        lines.append(f"Chat models: about {model_use(report.model)}")
        lines += [report.prices] * bool(report.prices)
        lines.append(
            _NEW_RECIPE if report.new_recipe else "Their replies decide which pages change."
        )
    elif not lines:
        lines.append("Nothing to do.")
    elif report.embedded:
        lines.append("New text can change other pages' links, so the pages are an estimate.")
    return "\n".join([*lines, *_skipped(report.sources.skipped), *_needs_you(report, None)])


def forgotten(report: Report) -> str:
    lines = _changes(report, _SHORT_LIST, is_done=True)
    held = listing("Pages held back", _held(report))
    ending = [
        "Its text is purged from the ledger and the search index. The file was not touched.",
        *["The held pages still show what it said."] * bool(held),
        "What was typed by hand stays, also where it has the source's words.",
        "If a summary rested on it, the next `wiki build` asks the writer for another.",
    ]
    return "\n".join([*lines, *held, *_problems("Warnings", report.warnings), *ending])


def model_use(use: ModelUse) -> str:
    cost = f"cost {use.cost:.{2 if use.cost >= 1 else 4}f}" if use.priced else "no known cost"
    return f"{counted(use.calls, 'call')}, {use.tokens:,} tokens, {cost}"


def spending(use: ModelUse) -> list[str]:
    return [f"Chat models: {model_use(use)}"] if use.calls else []


def status(state: Status) -> str:
    lines = ["Nothing has been built yet."]
    if state.built:
        lines = [
            f"{counted(state.pages, 'page')} from {counted(state.sources, 'source')}, built "
            f"{state.built.replace('T', ' ')} (build {state.generation}).",
            f"Embedding model: {state.embedding_model or 'none chosen yet'}",
        ]
    if state.writer:
        kept = " (with earlier replies kept; `wiki build --redo` asks again)"
        lines += [f"Writer: {state.writer}{kept * state.keeps_outdated}", f"Judge: {state.judge}"]
    if state.background:
        lines.append(f"Background process: {state.background} (`wiki stop` ends it)")
    if state.spent.total.calls:
        spent = state.spent
        periods = {"last build": spent.last_build, "today": spent.today, "in all": spent.total}
        lines += listing("Spent", [f"{k}: {model_use(use)}" for k, use in periods.items()])
    lines += _problems("Warnings", state.warnings)
    lines += _problems("Rejected by the judge, and replaced", state.rejected)
    lines += _skipped(state.pending.sources.skipped)
    schedules = "Schedules" + " (`wiki up` is not running)" * (state.kept_by != "wiki up")
    lines += listing(schedules, [*map(_job, state.jobs)])
    said_below = {need.reason for need in state.needs_you}
    lines += listing("Queue", queue(state.queue, said_below))
    lines += listing("Needs you", _needs(state.needs_you))
    pending = _changes(state.pending, _SHORT_LIST, is_done=False)
    pending += [f"To ask: about {model_use(state.pending.model)}"] * bool(state.pending.model.calls)
    pending += [_NEW_RECIPE] * state.pending.new_recipe
    ending = "Up to date." if state.up_to_date else "Run `wiki build` to bring it up to date."
    if state.kept_by and not state.up_to_date:
        ending = f"`{state.kept_by}` is running. `wiki build` would try all of this now."
    if state.up_to_date and state.needs_you:
        ending = "Up to date, but for what needs you."
    return "\n".join([*lines, *pending, ending])


def explanation(found: Explanation) -> str:
    runs = [f"{run.target}, in build {run.generation}: {run.reason}" for run in found.targets]
    return "\n".join(
        [
            f"{found.path} ({found.kind})",
            f"Last rebuilt in build {found.generation}: {found.why}" if runs else found.why,
            *listing("Rests on", [f"{d.path}: {d.how}" for d in found.rests_on]),
            *listing("Used by", [f"{d.path}: {d.how}" for d in found.used_by]),
            *listing("Left out", found.left_out),
            *listing("Warnings", found.warnings),
            *listing("Steps", runs),
        ]
    )


def coverage(found: Coverage) -> str:
    lacking = [source for source in found.sources if source.omissions or source.share != 1]
    lines = [line for source in lacking for line in _omissions(source)]
    whole = len(found.sources) - len(lacking)
    lines.append(f"Sources with all their text on pages: {whole} of {len(found.sources)}.")
    if any(omission.block for source in lacking for omission in source.omissions):
        lines.append("`wiki coverage --ask` asks the writer again about what it left out.")
    return "\n".join(lines)


def queue(entries: Sequence[Waiting], said_elsewhere: Container[str] = ()) -> list[str]:
    """Those that have one cause and one next try share their lines."""
    lines = []
    for (standing, reason), own in grouped(entries, lambda e: (_standing(e), e.reason)).items():
        lines.append(f"{some([entry.path for entry in own], _SHORT_LIST)}: {standing}")
        lines += [f"  {reason}"] * bool(reason and reason not in said_elsewhere)
    return lines


def _done(report: Report) -> list[str]:
    return _changes(report, _SHORT_LIST, is_done=True) + spending(report.model)


def _changes(report: Report, limit: int | None, *, is_done: bool) -> list[str]:
    written, removed, indexed = (
        ("written", "removed", "indexed") if is_done else ("to write", "to remove", "to index")
    )
    sources, pages = report.sources, report.pages
    lines = []
    for verb in ("added", "changed", "moved", "removed"):
        lines += _summary(f"Sources {verb}", getattr(sources, verb), limit)
    lines += listing(_NEWLY_READ, sources.newly_read)
    lines += _summary("Hand edits", pages.adopted, limit)
    lines += _summary("Feedback on", pages.feedback, limit)
    lines += _summary(
        f"Pages {written}", [f"{p} ({pages.reasons[p]})" for p in pages.written], limit
    )
    lines += _summary(f"Pages {removed}", pages.removed, limit)
    lines += [f"Passages {indexed} for search: {report.embedded}"] * bool(report.embedded)
    lines += [f"Bundle brought up to date: {folder}" for folder in report.bundles]
    lines += [f"Site brought up to date: {folder}" for folder in report.sites]
    if report.left_out:
        counts = listed([counted(n, _LEFT_OUT[kind]) for kind, n in report.left_out.items()], "en")
        lines.append(f"Left out: {counts}; `wiki explain SOURCE` says more")
    return lines + _problems(_TAKEN_OUT, report.taken_out)


def _skipped(problems: Sequence[Problem], *, is_short: bool = False) -> list[str]:
    """A backlog would bury the rest."""
    others = [problem for problem in problems if not waits(problem)]
    count = len(problems) - len(others)
    waiting = f"Waiting: {counted(count, 'file')}; `wiki inbox` says why"
    return (_by_kind if is_short else _problems)("Skipped", others) + [waiting] * bool(count)


def _quality(report: Report) -> list[str]:
    lines = []
    if report.has_changes and report.checks and all(check.passed for check in report.checks):
        lines.append(f"No page failed a check. {CHECKS_MEAN}")
        if report.judged_by:
            lines.append(f"{report.judged_by} compared what the writer wrote with the sources.")
    if report.health:
        lines.append(f"Worth a look: {findings(report.health)}; `wiki health` says where")
    return lines


def findings(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {FINDINGS[kind][count != 1]}" for kind, count in counts.items())


def _needs_you(report: Report, limit: int | None) -> list[str]:
    faults = [
        f"{failure.path}:{failure.line}: check {check.number}: {failure.reason} {failure.fix}"
        for check in report.checks
        for failure in check.failures
    ]
    review = f"To review: {counted(report.to_review, 'item')}; `wiki review` shows the choices"
    lines = [
        *listing("Sources that failed", by_reason(report.sources.failed, limit)),
        *listing("Pages held back", _held(report), limit),
        *listing("Checks that failed", faults, limit),
        *[review] * bool(report.to_review),
    ]
    return listing("Needs you", lines)


def _held(report: Report) -> list[str]:
    return [f"wiki/{path} {report.pages.reasons[path]}" for path in report.pages.held]


def _by_kind(heading: str, problems: Sequence[Problem]) -> list[str]:
    """Examples of each kind, so that a hundred of one do not hide the only one of another."""
    lines = []
    for alike in grouped(problems, lambda p: re.sub(_PARTICULARS, "", p.reason)).values():
        shown = alike if len(alike) <= _EXAMPLES + 1 else alike[:_EXAMPLES]
        lines += [f"{problem.path}: {problem.reason}" for problem in shown]
        if rest := alike[len(shown) :]:
            files = counted(len({problem.path for problem in rest}), "file")
            lines.append(f"  and {len(rest):,} more of this kind, in {files}; {_ALL_IN_STATUS}")
    return listing(heading, lines)


def _needs(needs: Sequence[Need]) -> list[str]:
    """Those that have one cause and one command share a line."""
    return [
        f"{', '.join(need.path for need in own)}: {reason} → {command}"
        for (reason, command), own in grouped(needs, lambda n: (n.reason, n.command)).items()
    ]


def _omissions(source: SourceCoverage) -> list[str]:
    share = "not compiled" if source.share is None else f"{source.share:.1%} is on pages"
    lines = [f"{source.path}: {share}", *(f"  {problem}" for problem in source.problems)]
    for omission in source.omissions:
        first, last = omission.lines
        place = f"line {first}" if first == last else f"lines {first}–{last}"
        lines.append(f"  {place}: “{omission.opening}” ({omission.reason})")
    return lines


def _job(job: Job) -> str:
    times = f"last due {_time(job.last_tick)}, last success {_time(job.last_success)}"
    if job.overdue:
        times += "; overdue"
    elif job.next_tick:
        times += f", next {_time(job.next_tick)}"
    return f"{job.name} ({job.job}, {job.when}): {times}"


def _standing(entry: Waiting) -> str:
    tries = f"{entry.tries} {'try' if entry.tries == 1 else 'tries'}"
    match entry.state:
        case "retrying":
            until = f"until {_time(entry.guard)}"
            return f"{tries} failed; next try {_time(entry.next_try)}, {until}"
        case "given up":
            return f"given up after {tries}"
        case "settling" | "due":
            return f"{entry.state}, to start {_time(entry.next_try)}"
    return entry.state


def _time(time: str | None) -> str:
    return time[:19].replace("T", " ") if time else "never"


def grouped(items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def by_reason(problems: Iterable[Problem], limit: int | None) -> list[str]:
    """A line for each, since one outage or one cap can stop hundreds of sources."""
    return [
        f"{some([problem.path for problem in own], limit)}: {reason}"
        for reason, own in grouped(problems, lambda problem: problem.reason).items()
    ]


def some(names: Sequence[str], limit: int | None, joint: str = ", ") -> str:
    rest = len(names) - len(names[:limit])
    return joint.join(names[:limit]) + f" and {rest} more" * bool(rest)


def _problems(heading: str, problems: Sequence[Problem]) -> list[str]:
    return listing(heading, [f"{problem.path}: {problem.reason}" for problem in problems])


def _summary(heading: str, items: Sequence[str], limit: int | None) -> list[str]:
    return [f"{heading}: {len(items)}"] if limit and len(items) > limit else listing(heading, items)


def listing(
    heading: str, items: Sequence[str], limit: int | None = None, rest: str = _ALL_IN_STATUS
) -> list[str]:
    """`rest` says where to find those that the limit leaves out."""
    lines = [f"  {item}" for item in items[:limit]]
    if len(lines) < len(items):
        lines.append(f"  and {len(items) - len(lines)} more; {rest}")
    return [f"{heading}:", *lines] if items else []
