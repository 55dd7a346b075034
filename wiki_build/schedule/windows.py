"""What gives a job work: a change in the project, or the window of a schedule.

A window opens with a tick, and closes once its work is done or given up.
"""

from typing import NamedTuple

from msgspec.structs import replace

from wiki_build.answering.timetable import last_served, latest_slot, slot_after, timing_of, zone_of
from wiki_build.errors import WikiError
from wiki_build.hashing import digest_text, digest_value
from wiki_build.pipeline.survey import Request, Survey, has_changed, inputs_fingerprint, take_survey
from wiki_build.project import Project
from wiki_build.store import retries
from wiki_build.store.ledger import Ledger, open_ledger
from wiki_build.store.records import JobRecord, QueueEntry, Usage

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
