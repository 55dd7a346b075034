"""A night under `wiki up`, by the test's clock: it calls what the sensors and schedules call."""

import json
from contextlib import suppress
from datetime import timedelta

from checks.acceptance import AcceptanceChecks
from checks.health.examination import examine_on_schedule
from wiki_build.errors import WikiError
from wiki_build.pipeline.steps import build_directly
from wiki_build.schedule.jobs import (
    ask_standing_question,
    build_outcome,
    mine_on_schedule,
    run_script,
)
from wiki_build.schedule.news import Notifier
from wiki_build.schedule.turns import (
    ON_CHANGE,
    change_to_build,
    due_jobs,
    missed_schedules,
    request_for,
    taking_turn,
    tick,
)

WORK = {
    "health": examine_on_schedule,
    "ask": ask_standing_question,
    "script": run_script,
    "mine": mine_on_schedule,
}
# No call is tried again within a run after this one, which keeps the tests quick.
REJECTED = (400, "invalid_request_error", "Not today.", {})


def failing_on(word, fault=REJECTED):
    return lambda request: fault if word in json.dumps(request) else None


class Night:
    """A new one is a restart: all that it knows is in the ledger."""

    def __init__(self, folder):
        self.folder = folder
        # Each run as its clock time and job, and each message.
        self.runs, self.messages = [], []
        self._notifier = Notifier(self.messages.append)

    def at(self, clock_time, days=0):
        """The clock jumps there, as over a sleep."""
        hour, minute = map(int, clock_time.split(":"))
        now = self.folder.now
        self.folder.now = now.replace(hour=hour, minute=minute, second=0) + timedelta(days=days)
        return self

    def passes(self, step=60, **length):
        end = self.folder.now + timedelta(**length)
        while self.folder.now < end:
            self.folder.now += timedelta(seconds=step)
            self.look()
        return self

    def tick(self, name):
        reason = tick(self.folder.project, name)
        self.look()
        return reason

    def look(self):
        project = self.folder.project
        for name in missed_schedules(project):
            tick(project, name)
        while due := due_jobs(project):
            self.run(due[0])
        self._notifier.look(project)

    def save(self):
        """The watcher's part."""
        if change_to_build(self.folder.project):
            self.run(ON_CHANGE, after_save=True)

    def sense(self):
        """The part of the sensor on changes."""
        if change_to_build(self.folder.project):
            self.run(ON_CHANGE)

    def run(self, name, after_save=False):
        project = self.folder.project
        self.runs.append((f"{self.folder.now:%H:%M}", name))
        job = project.settings.schedules[name].job if name else "build"
        request = request_for(project, name, after_save=after_save)
        with suppress(WikiError), taking_turn(project, name) as turn:
            if job in WORK:
                turn.outcome = WORK[job](project, turn)
            else:
                self.report = build_directly(project, request, AcceptanceChecks())
                turn.outcome = build_outcome(project, turn, self.report)

    @property
    def times(self):
        return [time for time, _ in self.runs]
