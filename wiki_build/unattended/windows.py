"""A schedule's window: it opens with a tick, and closes once its work is done or given up."""

from msgspec.structs import replace

from wiki_build import ladder
from wiki_build.hashing import digest_value
from wiki_build.ledger.records import JobRecord, QueueEntry, Usage
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project
from wiki_build.slots import latest_slot, timing_of, zone_of
from wiki_build.unattended.changes import changed_state

_ACTIVE = ("due", "running", "retrying", "settling")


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
        if ladder.JOB + name not in queue:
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
    entry = ledger.queue.get(ladder.JOB + name)
    if entry and entry.state in _ACTIVE:
        return "Its last run has not ended, or waits for its next try."
    inputs = inputs_of(project, ledger, name)
    if schedule.job == "build":
        has_work = _has_waiting_sources(ledger, now) or bool(changed_state(project, ledger))
    else:
        has_work = schedule.job in ("script", "mine", "refresh") or inputs != record.inputs
    if not has_work:
        if not record.is_open:
            ledger.queue.delete([ladder.JOB + name])
            is_new = inputs != record.inputs
            output = "" if is_new else record.output
            ledger.jobs.put({name: replace(record, last_success=now, inputs=inputs, output=output)})
            # Other builds have done this one's work.
            if is_new:
                _start_followers(project, ledger, name)
        return "There is nothing to do."
    guard = ladder.guard_after(slot, project.settings.retry, zone_of(schedule))
    if now - slot >= min(ladder.SLEPT_AFTER, guard - slot):
        guard += now - slot
    output = "" if schedule.job == "build" and not record.is_open else record.output
    window = replace(record, opened=now, guard=guard, is_open=True, spent=Usage(), output=output)
    ledger.jobs.put({name: window})
    due = QueueEntry("due", "", now + head_start, opened=now, guard=guard, job=name)
    ledger.queue.put({ladder.JOB + name: replace(due, told=entry.told if entry else "")})
    return ""


def _has_waiting_sources(ledger: Ledger, now: float) -> bool:
    """A file that cannot be read waits for no tick, and a tick hurries no ladder."""
    entries = ladder.of_kind(ledger.queue.all(), ladder.SOURCE).values()
    return any(e.is_due(now) or (e.needs_model and e.next_try is None) for e in entries)
