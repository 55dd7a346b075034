"""The work of each kind of scheduled job, and what it has to say."""

import os
import shlex
import subprocess

from msgspec.structs import replace

from wiki_build.answering.ask import ask
from wiki_build.answering.results import Answer, Question
from wiki_build.answering.snapshot import Snapshots
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_text
from wiki_build.messages import some
from wiki_build.pipeline.report import Report
from wiki_build.processes import run_in_group
from wiki_build.project import SETTINGS_FILE, Project
from wiki_build.schedule.news import changes_in_words
from wiki_build.schedule.turns import Outcome, Turn, add_news
from wiki_build.settings.table import seconds
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import NewsItem
from wiki_build.tools.mining.run import mine
from wiki_build.tools.refreshing import refresh_sources

_MOST_OUTPUT = 2**20
_MOST_CAUSE = 300
_MOST_NAMED = 10


def build_outcome(project: Project, turn: Turn, report: Report, *, tells: bool = True) -> Outcome:
    sources, pages = report.sources, report.pages
    found = {
        "added": sources.added,
        "changed": sources.changed,
        "moved": sources.moved,
        "removed": sources.removed,
        "pages_written": pages.written,
        "pages_removed": pages.removed,
        "pages_held": [path for path in pages.held if path not in turn.before.gist],
    }
    changes = {what: tuple(paths) for what, paths in found.items() if paths}
    news = NewsItem(project.clock().timestamp(), turn.name, "", changes, report.model.cost)
    output = "\n".join(changes_in_words(changes, most=None))
    return Outcome(output, news if changes and tells else None, tuple(pages.held))


def ask_standing_question(project: Project, turn: Turn) -> Outcome:
    """A model words it anew each time, so the answer has changed if the cited passages have."""
    settings, schedule = project.settings, project.settings.schedules[turn.name]
    models = replace(settings.models, navigator=schedule.model or settings.models.navigator)
    own = replace(settings, models=models, budget=settings.budget.overruled_by(schedule.budget))
    question = schedule.question_after(turn.handed_on)
    answer = ask(Snapshots().newest(project), Question(question), own, None)
    # The local walk's quotes would pass for another answer.
    for step in answer.trail:
        if step.action == "failed" and answer.policy == "local":
            raise WikiError(step.reason.removeprefix("Answered without the model. "))
    quotes = (" ".join(citation.quote.split()) for citation in answer.citations)
    gist = (digest_text(question), *sorted({digest_text(quote) for quote in quotes}))
    text = _with_citations(answer)
    news = NewsItem(project.clock().timestamp(), turn.name, f"{question}\n{text}")
    return Outcome(text, news if gist != turn.before.gist else None, gist)


def _with_citations(answer: Answer) -> str:
    cited = enumerate(answer.citations, 1)
    places = [f"[{n}] {c.source}:{c.lines[0]}-{c.lines[1]}" for n, c in cited]
    return "\n".join([answer.answer, *places])


def run_script(project: Project, turn: Turn) -> Outcome:
    """In the project's folder. It reads the output of the job that it follows."""
    schedule = project.settings.schedules[turn.name]
    command = [os.path.expanduser(schedule.command[0]), *schedule.command[1:]]  # noqa: PTH111
    shown, fix = shlex.join(command[:1]), f"under [schedules.{turn.name}] in {SETTINGS_FILE}"
    given, timeout = turn.handed_on.encode(), seconds(schedule.timeout)
    try:
        done = run_in_group(command, given, timeout, _MOST_OUTPUT, cwd=project.root)
    except subprocess.TimeoutExpired:
        message = f"{shown} did not end in {schedule.timeout}. Raise `timeout` {fix}."
        raise WikiError(message) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise WikiError(f"{shown} cannot be started: {cause}. Correct `command` {fix}.") from None
    output, errors = (raw.decode(errors="replace").strip() for raw in (done.stdout, done.stderr))
    if done.returncode:
        cause = " ".join((errors or output)[-_MOST_CAUSE:].split()) or "it said nothing"
        raise WikiError(f"{shown} ended with status {done.returncode}: {cause}")
    news = NewsItem(project.clock().timestamp(), turn.name, output)
    return Outcome(output, news if output else None)


def mine_on_schedule(project: Project, turn: Turn) -> Outcome:
    mined, lines = mine(project, schedule=turn.name), []
    for outcome, label in (("kept", "Kept from chats"), ("review", "For `wiki review`")):
        if titles := [excerpt.title for excerpt in mined.having(outcome)]:
            lines.append(f"{label} ({len(titles)}): {some(titles, _MOST_NAMED, '; ')}")
    text, now = "\n".join(lines), project.clock().timestamp()
    news = NewsItem(now, turn.name, text, cost=mined.model.cost) if lines else None
    if not mined.failed:
        return Outcome(text, news)
    # The next try will not find again what this one did.
    if news and project.settings.schedules[turn.name].tell:
        with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
            add_news(ledger, news)
    first, more = mined.failed[0], len(mined.failed) - 1
    raise WikiError(f"{first.path} {first.reason}" + f" And {more} more failed." * bool(more))


def refresh_on_schedule(project: Project, turn: Turn) -> Outcome:
    """One dead page must not hold up the build that follows, nor be news every day."""
    result = refresh_sources(project, ())
    if result.unreachable and not (result.changed or result.unchanged):
        raise WikiError(f"No page could be fetched: {result.kept[0].path} {result.kept[0].reason}")
    changed = [f"Fetched anew: {path}" for path in result.changed]
    kept = {
        problem.path: f"Kept as it was: {problem.path} {problem.reason}" for problem in result.kept
    }
    told = "\n".join([*changed, *(kept[path] for path in kept if path not in turn.before.gist)])
    news = NewsItem(project.clock().timestamp(), turn.name, told) if told else None
    return Outcome("\n".join([*changed, *kept.values()]), news, tuple(kept))
