"""One try of a job. It is in the queue while it runs, so that even a kill counts as a failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import filelock
from msgspec.structs import replace

from wiki_build import ladder
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_text
from wiki_build.ledger.records import JobRecord, NewsItem, QueueEntry
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project
from wiki_build.state_folder import make_state_folder
from wiki_build.unattended.changes import ON_CHANGE, changed_state
from wiki_build.unattended.windows import close_windows, inputs_of

_CUT_SHORT = "was cut short, by a kill or by a lack of memory."
_CANCELLED = "was stopped in Dagster's UI."


class Outcome(NamedTuple):
    # For a follower, and for `wiki status --json`.
    output: str
    news: NewsItem | None = None
    # What the next outcome is compared with.
    gist: tuple[str, ...] = ()


@dataclass
class Turn:
    name: str
    # As its last success left it, and what the job that it follows gave.
    before: JobRecord
    handed_on: str
    # One of these is set by whoever does the work.
    outcome: Outcome | None = None
    failure: str = _CUT_SHORT
    # A person has stopped it, who wants no retry and needs no message.
    is_cancelled: bool = False


@contextmanager
def taking_turn(project: Project, name: str) -> Iterator[Turn]:
    """An error goes on the ladder, and is raised again. An interrupt leaves the try to be made."""
    key, schedule = ladder.JOB + name, project.settings.schedules.get(name)
    with _lock(project, name):
        with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
            entry, record = ledger.queue.get(key), ledger.jobs.get(name) or JobRecord()
            leader = ledger.jobs.get(schedule.after) if schedule and schedule.after else None
            inputs = inputs_of(project, ledger, name) if schedule else ""
            running = _running(name, entry, record)
            ledger.queue.put({key: running})
            if schedule and running.is_made_up:
                ledger.jobs.put({name: replace(record, guard=running.guard or 0)})
        turn = Turn(name, record, leader.output if leader else "")
        try:
            yield turn
        except Exception as error:
            turn.failure = reason_of(error)
            _fail(project, name, turn.failure)
            raise
        except BaseException:
            if turn.is_cancelled:
                _fail(project, name, _CANCELLED)
                raise
            with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
                ledger.queue.replace({key: running}, {key: entry} if entry else {})
            raise
        if turn.outcome:
            _succeed(project, name, turn.outcome, inputs)
        else:
            _fail(project, name, _CANCELLED if turn.is_cancelled else turn.failure)


def reason_of(error: BaseException) -> str:
    if isinstance(error, WikiError):
        return str(error)
    return f"failed unexpectedly: {type(error).__name__}: {error}. Please report this."


def note_cut_short(project: Project) -> None:
    """The system frees a job's lock when its process dies."""
    with open_ledger(project.ledger_file) as ledger:
        jobs = ladder.of_kind(ledger.queue.all(), ladder.JOB)
    for name in (name for name, entry in jobs.items() if entry.state == "running"):
        try:
            with _lock(project, name).acquire(blocking=False):
                _fail(project, name, _CUT_SHORT)
        except filelock.Timeout:
            continue


def _lock(project: Project, name: str) -> filelock.BaseFileLock:
    make_state_folder(project.state)
    folder = project.state / "locks"
    folder.mkdir(exist_ok=True)
    return filelock.FileLock(folder / f"{digest_text(name)[:16]}.lock")


def _running(name: str, entry: QueueEntry | None, record: JobRecord) -> QueueEntry:
    if entry is None or entry.state == "given up":
        entry = QueueEntry(job=name, told=entry.told if entry else "")
        if record.is_open:
            entry = replace(entry, opened=record.opened, guard=record.guard)
    return replace(entry, state="running", next_try=None)


def _fail(project: Project, name: str, reason: str) -> None:
    key, now = ladder.JOB + name, project.clock().timestamp()
    with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
        # It may have ended well since it was seen to run.
        if (entry := ledger.queue.get(key)) and entry.state == "running":
            version = changed_state(project, ledger) if name == ON_CHANGE else ""
            if entry.version != version:
                entry = QueueEntry(version=version, told=entry.told)
            entry = ladder.failed(entry, reason, now, project.settings.retry)
            if reason == _CANCELLED:
                entry = replace(ladder.given_up(entry), told=ladder.gist_of(reason))
            ledger.queue.put({key: entry})
            close_windows(project, ledger)


def _succeed(project: Project, name: str, outcome: Outcome, inputs: str) -> None:
    schedule, now = project.settings.schedules.get(name), project.clock().timestamp()
    with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
        ledger.queue.delete([ladder.JOB + name])
        if outcome.news and (schedule is None or schedule.tell):
            add_news(ledger, outcome.news)
        record = replace(ledger.jobs.get(name) or JobRecord(), gist=outcome.gist)
        if schedule is None:
            record = replace(record, last_success=now)
        elif schedule.job == "build":
            # Its tries add up to one output.
            output = f"{record.output if record.is_open else ''}\n{outcome.output}".strip()
            record = replace(record, output=output, inputs=inputs_of(project, ledger, name))
        else:
            record = replace(record, output=outcome.output, inputs=inputs)
        # A run from Dagster's UI has no tick, and still counts.
        ledger.jobs.put({name: replace(record, is_open=bool(schedule))})
        close_windows(project, ledger)


def add_news(ledger: Ledger, item: NewsItem) -> None:
    ledger.news.put({f"{item.time:020.6f} {digest_text(repr(item))[:8]}": item})
