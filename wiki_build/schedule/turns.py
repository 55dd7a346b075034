"""The tries of jobs: which are due, and how each ends.

A try is in the queue while it runs, so that even a kill counts as a failure.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import filelock
from msgspec.structs import replace

from wiki_build.errors import WikiError
from wiki_build.files import make_state_folder
from wiki_build.hashing import digest_text
from wiki_build.pipeline.consulting import has_new_recipe
from wiki_build.pipeline.survey import Occasion, Request
from wiki_build.project import Project
from wiki_build.schedule.windows import ON_CHANGE, changed_state, close_windows, inputs_of
from wiki_build.store import retries
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.records import JobRecord, NewsItem, QueueEntry

_FEW_SAVES = 20
_CUT_SHORT = "was cut short, by a kill or by a lack of memory."
_CANCELLED = "was stopped in Dagster's UI."


class Outcome(NamedTuple):
    # For a follower, and for Dagster's UI.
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
    # Set by whoever does the work. Without one, the try has failed.
    outcome: Outcome | None = None
    # A person has stopped it, who wants no retry and needs no message.
    is_cancelled: bool = False


def due_jobs(project: Project) -> list[str]:
    """By name. It also gives up what is past its guard, and closes the windows that are done."""
    _note_cut_short(project)
    settings, now = project.settings, project.clock().timestamp()
    with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
        stored, known = ledger.queue.all(), {ON_CHANGE, *settings.schedules}
        unknown = {
            retries.JOB + name for name in retries.of_kind(stored, retries.JOB).keys() - known
        }
        current = {key: retries.as_of(stored[key], now) for key in stored.keys() - unknown}
        if settings.watch.builds == "all":
            left = {key: entry for key, entry in current.items() if entry.state == "scheduled"}
            current |= {k: replace(e, state="settling", next_try=now) for k, e in left.items()}
        ledger.queue.replace(stored, current)
        close_windows(project, ledger)
        queue = ledger.queue.all()
    jobs = retries.of_kind(queue, retries.JOB)
    sources = retries.of_kind(queue, retries.SOURCE).values()
    for_sources = {settings.build_schedule(entry.job) for entry in sources if entry.is_due(now)}
    # While a whole build fails, its own retries say when its sources are tried.
    return sorted({name for name in jobs if jobs[name].is_due(now)} | (for_sources - jobs.keys()))


def follows_few_saves(project: Project) -> bool:
    """Whether all that is due is to ask about a few files that have come to rest."""
    now = project.clock().timestamp()
    with open_ledger(project.ledger_file) as ledger:
        states = [entry.state for entry in ledger.queue.all().values() if entry.is_due(now)]
    return len(states) <= _FEW_SAVES and set(states) == {"settling"}


def request_for(project: Project, name: str, *, after_save: bool = False) -> Request:
    """The build of that job. Nobody is there to agree to paying again for a new model or prompt."""
    with open_ledger(project.ledger_file) as ledger:
        entry = ledger.queue.get(retries.JOB + name)
    occasion: Occasion = "save" if after_save else "window" if name and entry else "due"
    outdated = has_new_recipe(project)
    return Request(outdated="keep" if outdated else None, occasion=occasion, schedule=name)


@contextmanager
def taking_turn(project: Project, name: str) -> Iterator[Turn]:
    """An error is queued for a retry, and raised again. An interrupt leaves the try to be made."""
    key, schedule = retries.JOB + name, project.settings.schedules.get(name)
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
            _fail(project, name, reason_of(error))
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
            _fail(project, name, _CANCELLED if turn.is_cancelled else _CUT_SHORT)


def reason_of(error: BaseException) -> str:
    if isinstance(error, WikiError):
        return str(error)
    return f"failed unexpectedly: {type(error).__name__}: {error}. Please report this."


def _note_cut_short(project: Project) -> None:
    """The system frees a job's lock when its process dies."""
    with open_ledger(project.ledger_file) as ledger:
        jobs = retries.of_kind(ledger.queue.all(), retries.JOB)
    for name in (name for name, entry in jobs.items() if entry.state == "running"):
        with suppress(filelock.Timeout), _lock(project, name).acquire(blocking=False):
            _fail(project, name, _CUT_SHORT)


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
    key, now = retries.JOB + name, project.clock().timestamp()
    with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
        # It may have ended well since it was seen to run.
        if (entry := ledger.queue.get(key)) and entry.state == "running":
            version = changed_state(project, ledger) if name == ON_CHANGE else ""
            if entry.version != version:
                entry = QueueEntry(version=version, told=entry.told)
            entry = retries.failed(entry, reason, now, project.settings.retry)
            if reason == _CANCELLED:
                entry = replace(retries.given_up(entry), told=retries.gist_of(reason))
            ledger.queue.put({key: entry})
            close_windows(project, ledger)


def _succeed(project: Project, name: str, outcome: Outcome, inputs: str) -> None:
    schedule, now = project.settings.schedules.get(name), project.clock().timestamp()
    with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
        ledger.queue.delete([retries.JOB + name])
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
