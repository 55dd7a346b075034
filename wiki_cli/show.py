"""Results as text for a person."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from wiki_build.publishing.log import verdict_line
from wiki_build.sources.scan import waits
from wiki_build.text.language import CONTROL
from wiki_build.text.phrases import counted, listed
from wiki_cli import show_timetable

if TYPE_CHECKING:
    from checks.verify import Verdict
    from wiki_build.answering.attention import Need
    from wiki_build.answering.explain import Explanation
    from wiki_build.answering.status import Status
    from wiki_build.build.report import ModelUse, Report
    from wiki_build.ledger.records import Problem

_SHORT_LIST = 8
_LEFT_OUT = {"comments": "comment", "hidden": "hidden element"}
_TAKEN_OUT = "Taken out of the wiki, though its earlier copies and commits still have it"
_NEWLY_READ = "Read for the first time, as their formats are new (.wikiignore keeps one out)"
_NEW_RECIPE = "A model or its prompts have changed; `wiki build --keep` would keep its replies."


def printable(text: str) -> str:
    """A source's control characters must not drive the terminal."""
    return CONTROL.sub("\ufffd", text)


def started(project: Mapping[str, Any]) -> str:
    folders = ", ".join(f"{folder}/" for folder in project["sources"])
    return (
        f"Wrote wiki.toml in {project['root']}, with {project['flavor']} links.\n"
        f"`wiki build` compiles the documents in {folders}"
    )


def built(report: Report) -> str:
    total = counted(report.pages.total, "page")
    if not report.pages.total:
        is_empty = report.ok and not any(map(waits, report.sources.skipped))
        advice = ": put your documents in the source folder" * is_empty
        ending = f"The wiki has no pages{advice}."
    elif report.has_changes:
        ending = f"The wiki has {total}; start at wiki/index.md."
    else:
        ending = f"Nothing changed; the wiki has {total}."
    lines = _changes(report, "written", "removed", "embedded", _SHORT_LIST)
    lines += [f"Models: {model_use(report.model)}"] * bool(report.model.calls)
    lines += [report.prices] * bool(report.prices)
    lines += _problems("Warnings", report.warnings, _SHORT_LIST)
    lines += _problems("Rejected by the judge, and replaced", report.rejected, _SHORT_LIST)
    return "\n".join([*lines, *_attention(report, _SHORT_LIST), *_verdict(report), ending])


def watched(report: Report) -> str:
    lines = _changes(report, "written", "removed", "embedded", _SHORT_LIST)
    lines += [f"Models: {model_use(report.model)}"] * bool(report.model.calls)
    lines += _problems("Warnings", report.warnings, _SHORT_LIST)
    # The other skipped files are the same at every save.
    gated = replace(report.sources, skipped=[*filter(waits, report.sources.skipped)])
    attention = _attention(replace(report, sources=gated), _SHORT_LIST)
    return "\n".join([*lines, *attention, *([] if report.ok else _verdict(report))])


def planned(report: Report) -> str:
    lines = _changes(report, "to write", "to remove", "to embed", None)
    if report.model.calls:
        lines.append(f"Models: about {model_use(report.model)}")
        lines += [report.prices] * bool(report.prices)
        lines.append(
            _NEW_RECIPE if report.new_recipe else "Their replies decide which pages change."
        )
    elif not lines:
        lines.append("Nothing to do.")
    elif report.embedded:
        lines.append("New text can change other pages' links, so the pages are an estimate.")
    return "\n".join([*lines, *_attention(report, None)])


def forgotten(report: Report) -> str:
    lines = _changes(report, "written", "removed", "embedded", _SHORT_LIST)
    held = _listing(
        "Held", [f"wiki/{p} {report.pages.reasons[p]}" for p in report.pages.held], None
    )
    ending = [
        "Its text is purged from the ledger and the search index. The file was not touched.",
        *["The held pages still show what it said."] * bool(held),
        "What was typed by hand stays, also where it has the source's words.",
        "If a summary rested on it, the next `wiki build` asks the writer for another.",
    ]
    return "\n".join([*lines, *held, *_problems("Warnings", report.warnings, None), *ending])


def model_use(use: ModelUse) -> str:
    cost = f"cost {use.cost:.{2 if use.cost >= 1 else 4}f}" if use.priced else "no known cost"
    return f"{counted(use.calls, 'call')}, {use.tokens:,} tokens, {cost}"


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
    if state.spent.total.calls:
        spent = state.spent
        periods = {"last build": spent.last_build, "today": spent.today, "in all": spent.total}
        lines += _listing("Spent", [f"{k}: {model_use(use)}" for k, use in periods.items()], None)
    lines += _problems("Warnings", state.warnings, None)
    lines += _problems("Rejected by the judge, and replaced", state.rejected, None)
    lines += _skipped(state.pending.sources.skipped, None)
    schedules = "Schedules" + " (`wiki up` is not running)" * (state.kept_by != "wiki up")
    lines += _listing(schedules, [*map(show_timetable.job, state.jobs)], None)
    said_below = {need.reason for need in state.needs_you}
    lines += _listing("Queue", show_timetable.queue(state.queue, said_below), None)
    lines += _listing("Needs you", _needs(state.needs_you), None)
    pending = _changes(state.pending, "to write", "to remove", "to embed", _SHORT_LIST)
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
            *_listing("Rests on", [f"{d.path}: {d.how}" for d in found.rests_on], None),
            *_listing("Used by", [f"{d.path}: {d.how}" for d in found.used_by], None),
            *_listing("Left out", found.left_out, None),
            *_listing("Warnings", found.warnings, None),
            *_listing("Steps", runs, None),
        ]
    )


def verdict(result: Verdict) -> str:
    if result.ok:
        return "The wiki is exactly what a full rebuild gives."
    lines = _listing("Differences", [f"{p}: {why}" for p, why in result.reasons.items()], None)
    if result.left_alone:
        lines.append(
            f"No build writes over {listed(result.left_alone, 'en')}. Move your words to a source "
            "or a page, delete what you edited, and run `wiki build`."
        )
    if len(result.left_alone) < len(result.differences):
        lines.append(
            "`wiki build` takes in changed sources and edited pages; `wiki build --force` derives "
            "all again."
        )
    return "\n".join(lines)


def _changes(
    report: Report, written: str, removed: str, embedded: str, limit: int | None
) -> list[str]:
    sources, pages = report.sources, report.pages
    lines = []
    for verb in ("added", "changed", "moved", "removed"):
        lines += _summary(f"Sources {verb}", getattr(sources, verb), limit)
    lines += _listing(_NEWLY_READ, sources.newly_read, None)
    lines += _summary("Hand edits", pages.adopted, limit)
    lines += _summary("Feedback on", pages.feedback, limit)
    lines += _summary(
        f"Pages {written}", [f"{p} ({pages.reasons[p]})" for p in pages.written], limit
    )
    lines += _summary(f"Pages {removed}", pages.removed, limit)
    lines += [f"Passages {embedded}: {report.embedded}"] * bool(report.embedded)
    lines += [f"Bundle brought up to date: {folder}" for folder in report.bundles]
    if report.left_out:
        counts = listed([counted(n, _LEFT_OUT[kind]) for kind, n in report.left_out.items()], "en")
        lines.append(f"Left out: {counts}; `wiki explain SOURCE` says more")
    return lines + _problems(_TAKEN_OUT, report.taken_out, None)


def _attention(report: Report, limit: int | None) -> list[str]:
    held = [f"wiki/{path} {report.pages.reasons[path]}" for path in report.pages.held]
    # One outage or one cap can stop hundreds of sources.
    by_reason = defaultdict(list)
    for problem in report.sources.failed:
        by_reason[problem.reason].append(problem.path)
    rows = []
    for reason, paths in by_reason.items():
        more = f" and {len(paths) - limit} more" if limit and len(paths) > limit else ""
        rows.append(f"{', '.join(paths[:limit])}{more}: {reason}")
    failed = _listing("Failed", rows, None)
    return _skipped(report.sources.skipped, limit) + failed + _listing("Held", held, limit)


def _skipped(problems: Sequence[Problem], limit: int | None) -> list[str]:
    """A backlog would bury the rest."""
    others = [problem for problem in problems if not waits(problem)]
    count = len(problems) - len(others)
    waiting = f"Waiting: {counted(count, 'file')}; `wiki inbox` says why"
    return _problems("Skipped", others, limit) + [waiting] * bool(count)


def _verdict(report: Report) -> list[str]:
    failures = [
        f"{failure.path}:{failure.line}: check {check.number}: {failure.reason} {failure.fix}"
        for check in report.checks
        for failure in check.failures
    ]
    lines = _listing("Checks failed", failures, _SHORT_LIST)
    if report.checks and report.has_changes:
        lines = lines or [f"Checks: {verdict_line(report.checks, report.judged_by, 0)}"]
    if report.health:
        from checks.health.summary import summary_line

        lines.append(f"Health: {summary_line(report.health)}")
    advice = f"To review: {counted(report.to_review, 'item')}; `wiki review` shows the choices"
    return lines + [advice] * bool(report.to_review)


def _needs(needs: Sequence[Need]) -> list[str]:
    """Those that have one cause and one command share a line."""
    paths = defaultdict(list)
    for need in needs:
        paths[need.reason, need.command].append(need.path)
    return [f"{', '.join(own)}: {reason} → {command}" for (reason, command), own in paths.items()]


def _problems(heading: str, problems: Sequence[Problem], limit: int | None) -> list[str]:
    return _listing(heading, [f"{problem.path}: {problem.reason}" for problem in problems], limit)


def _summary(heading: str, items: Sequence[str], limit: int | None) -> list[str]:
    return (
        [f"{heading}: {len(items)}"]
        if limit and len(items) > limit
        else _listing(heading, items, None)
    )


def _listing(heading: str, items: Sequence[str], limit: int | None) -> list[str]:
    lines = [f"  {item}" for item in items[:limit]]
    if len(lines) < len(items):
        lines.append(f"  and {len(items) - len(lines)} more; `wiki status` lists them all")
    return [f"{heading}:", *lines] if items else []
