"""What gives a job work, which tries are due, and how each ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import filelock
from msgspec.structs import replace

from wiki_build.answering.timetable import last_served, latest_slot, slot_after, timing_of, zone_of
from wiki_build.errors import WikiError
from wiki_build.files import make_state_folder
from wiki_build.hashing import digest_text, digest_value
from wiki_build.pipeline.consulting import has_new_recipe
from wiki_build.pipeline.survey import (
    Occasion,
    Request,
    Survey,
    has_changed,
    inputs_fingerprint,
    take_survey,
)
from wiki_build.project import Project
from wiki_build.store import retries
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.records import JobRecord, NewsItem, QueueEntry, Usage

# The tries of jobs: which are due, and how each ends.
#
# A try is in the queue while it runs, so that even a kill counts as a failure.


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


# What gives a job work: a change in the project, or the window of a schedule.
#
# A window opens with a tick, and closes once its work is done or given up.


# The name of the job that builds on changes, and tries again what no schedule began.
ON_CHANGE = ""
_ACTIVE = ("due", "running", "retrying", "settling")


class Change(NamedTuple):
    # A hash of the project as it is.
    state: str
    # None if the project cannot be looked at.
    survey: Survey | None = None


def changed_state(project: Project, ledger: Ledger) -> str:
    """Or "" if the last build saw it so."""
    change = _change(project, ledger)
    return change.state if change else ""


def change_to_build(project: Project) -> Change | None:
    """None also if changes set off no build, or a build has failed on this one."""
    if project.settings.watch.builds == "none":
        return None
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        change, entry = _change(project, ledger), ledger.queue.get(retries.JOB + ON_CHANGE)
    has_failed = change and entry and entry.is_failure and entry.version == change.state
    return None if has_failed else change


def _change(project: Project, ledger: Ledger) -> Change | None:
    try:
        survey = take_survey(project, ledger, Request())
    except WikiError as error:
        # A build will meet it too, and be tried again later.
        return Change(digest_text(str(error)))
    if not has_changed(project, survey):
        return None
    return Change(digest_value([inputs_fingerprint(project, survey), survey.wiki_files]), survey)


def missed_schedules(project: Project, *, by: float = 0) -> list[str]:
    """Those with a time that passed unserved at least `by` seconds ago."""
    now, missed = project.clock().timestamp(), []
    with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
        for name, schedule in project.settings.schedules.items():
            record = ledger.jobs.get(name) or JobRecord()
            if (served := last_served(schedule, record)) is not None:
                missed += [name] * (slot_after(schedule, served) + by <= now)
            elif schedule.cron:
                # Its times count from now.
                slot = latest_slot(schedule, now)
                ledger.jobs.put({name: replace(record, slot=slot, cron=timing_of(schedule))})
    return missed


def tick(project: Project, name: str, *, head_start: float = 0) -> str:
    """Serve the schedule's latest time, however many were missed. Returns why not to run, or "".

    A caller that starts the run itself takes a `head_start` on whoever looks for what is due.
    """
    schedule, now = project.settings.schedules[name], project.clock().timestamp()
    slot = latest_slot(schedule, now)
    with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
        record = ledger.jobs.get(name) or JobRecord()
        if (record.slot, record.cron) == (slot, timing_of(schedule)):
            return "This time has been served already."
        ledger.jobs.put({name: replace(record, slot=slot, cron=timing_of(schedule))})
        return _open(project, ledger, name, slot, head_start)


def close_windows(project: Project, ledger: Ledger) -> None:
    """And open those of their followers. The caller holds a transaction."""
    now = project.clock().timestamp()
    for name in project.settings.schedules:
        record = ledger.jobs.get(name)
        if not (record and record.is_open):
            continue
        queue = ledger.queue.all()
        own = [e for e in queue.values() if e.job == name]
        if any(entry.state in _ACTIVE for entry in own):
            continue
        # A bad file that an earlier window gave up is not this one's failure.
        has_failed = any(e.is_failure and (e.guard or e.opened) >= record.opened for e in own)
        success = record.last_success if has_failed else now
        ledger.jobs.put({name: replace(record, is_open=False, last_success=success)})
        # One bad source stops no other, and so no follower either.
        if retries.JOB + name not in queue:
            _start_followers(project, ledger, name)


def inputs_of(project: Project, ledger: Ledger, name: str) -> str:
    """While this stays the same, a question or an examination would come out as it did."""
    schedule, settings = project.settings.schedules[name], project.settings
    made_from: list[object] = [ledger.published().outputs]
    if schedule.job == "ask":
        leader = ledger.jobs.get(schedule.after) or JobRecord()
        made_from += [schedule.question_after(leader.output), schedule.model, settings.models]
    elif schedule.job == "health":
        # Pages age.
        made_from.append(project.clock().date())
    return digest_value(made_from)


def _start_followers(project: Project, ledger: Ledger, leader: str) -> None:
    now = project.clock().timestamp()
    for name, schedule in project.settings.schedules.items():
        if schedule.after == leader:
            _open(project, ledger, name, now)


def _open(project: Project, ledger: Ledger, name: str, slot: float, head_start: float = 0) -> str:
    schedule, now = project.settings.schedules[name], project.clock().timestamp()
    record = replace(ledger.jobs.get(name) or JobRecord(), last_tick=now)
    ledger.jobs.put({name: record})
    entry = ledger.queue.get(retries.JOB + name)
    if entry and entry.state in _ACTIVE:
        return "Its last run has not ended, or waits for its next try."
    inputs = inputs_of(project, ledger, name)
    if schedule.job == "build":
        has_work = _has_waiting_sources(ledger, now) or bool(changed_state(project, ledger))
    else:
        has_work = schedule.job in ("script", "mine", "refresh") or inputs != record.inputs
    if not has_work:
        if not record.is_open:
            ledger.queue.delete([retries.JOB + name])
            is_new = inputs != record.inputs
            output = "" if is_new else record.output
            ledger.jobs.put({name: replace(record, last_success=now, inputs=inputs, output=output)})
            # Other builds have done this one's work.
            if is_new:
                _start_followers(project, ledger, name)
        return "There is nothing to do."
    guard = retries.guard_after(slot, project.settings.retry, zone_of(schedule))
    if now - slot >= min(retries.SLEPT_AFTER, guard - slot):
        guard += now - slot
    output = "" if schedule.job == "build" and not record.is_open else record.output
    window = replace(record, opened=now, guard=guard, is_open=True, spent=Usage(), output=output)
    ledger.jobs.put({name: window})
    due = QueueEntry("due", "", now + head_start, opened=now, guard=guard, job=name)
    ledger.queue.put({retries.JOB + name: replace(due, told=entry.told if entry else "")})
    return ""


def _has_waiting_sources(ledger: Ledger, now: float) -> bool:
    """A file that cannot be read waits for no tick, and a tick hurries no retry."""
    entries = retries.of_kind(ledger.queue.all(), retries.SOURCE).values()
    return any(e.is_due(now) or (e.needs_model and e.next_try is None) for e in entries)
