"""What is due now."""

from msgspec.structs import replace

from wiki_build.answering.timetable import last_served, latest_slot, slot_after, timing_of
from wiki_build.pipeline.consulting import has_new_recipe
from wiki_build.pipeline.survey import Occasion, Request
from wiki_build.project import Project
from wiki_build.schedule.turns import ON_CHANGE, close_windows, note_cut_short
from wiki_build.store import retries
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import JobRecord

_FEW_SAVES = 20


def due_jobs(project: Project) -> list[str]:
    """By name. It also gives up what is past its guard, and closes the windows that are done."""
    note_cut_short(project)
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
    # While a whole build fails, its own ladder says when its sources are tried.
    return sorted({name for name in jobs if jobs[name].is_due(now)} | (for_sources - jobs.keys()))


def follows_few_saves(project: Project) -> bool:
    """Whether all that is due is to ask about a few files that have come to rest."""
    now = project.clock().timestamp()
    with open_ledger(project.ledger_file) as ledger:
        states = [entry.state for entry in ledger.queue.all().values() if entry.is_due(now)]
    return len(states) <= _FEW_SAVES and set(states) == {"settling"}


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


def request_for(project: Project, name: str, *, after_save: bool = False) -> Request:
    """The build of that job. Nobody is there to agree to paying again for a new model or prompt."""
    with open_ledger(project.ledger_file) as ledger:
        entry = ledger.queue.get(retries.JOB + name)
    occasion: Occasion = "save" if after_save else "window" if name and entry else "due"
    outdated = has_new_recipe(project)
    return Request(outdated="keep" if outdated else None, occasion=occasion, schedule=name)
