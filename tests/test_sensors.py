"""The schedules, sensors and jobs as Dagster evaluates and runs them, without its daemon."""

import dagster as dg
import pytest

from assets import PROJECT_VARIABLE
from assets.definitions import defs
from assets.instance import open_instance
from assets.keys import asset_key, plain_name
from tests.notes import KILN, TEA
from tests.test_ladder import NIGHTLY, queue
from tests.test_schedules import jobs, script
from wiki_build.ledger.store import open_ledger


class Daemon:
    def __init__(self, instance):
        self.instance, self.defs, self.cursors = instance, defs(), {}

    def sense(self, name):
        context = dg.build_sensor_context(
            self.instance, self.cursors.get(name), definitions=self.defs
        )
        sensor = self.defs.resolve_sensor_def(name)
        tick = sensor.evaluate_tick(context)
        self.cursors[name] = tick.cursor
        return [self._run(r.job_name or sensor.job_name, r) for r in tick.run_requests]

    def tick(self, name):
        schedule = self.defs.resolve_schedule_def(name)
        tick = schedule.evaluate_tick(dg.build_schedule_context(self.instance))
        return [self._run(schedule.job_name, request) for request in tick.run_requests]

    def _run(self, job, request):
        result = self.defs.resolve_job_def(job).execute_in_process(
            request.run_config, self.instance, tags=request.tags, raise_on_error=False
        )
        return job, result.success


@pytest.fixture
def start(folder, monkeypatch):
    monkeypatch.setenv(PROJECT_VARIABLE, str(folder.root))
    with (
        open_ledger(folder.project.ledger_file, write=True) as ledger,
        open_instance(folder.project, ledger) as instance,
    ):
        yield lambda: Daemon(instance)


def test_a_schedule_builds_and_the_sensor_starts_its_follower(folder, start):
    follower = script("copy", "import sys; sys.exit(sys.stdin.read())", 'after = "night"')
    folder.write({"kiln.md": KILN}).configure(NIGHTLY + follower)
    daemon = start()
    assert daemon.tick("night") == [("build", True)] and folder.titles() == ["Kiln"]
    assert daemon.tick("night") == [] and jobs(folder)["night"].last_success
    assert daemon.sense("work_is_due") == [("script_copy", False)]
    assert daemon.sense("work_is_due") == []
    assert "Sources added (1): raw/kiln.md" in queue(folder)["schedule copy"].reason


def test_a_change_is_built_once_it_stands_and_a_failed_run_keeps_its_cause(folder, start):
    folder.write({"kiln.md": KILN}).build()
    daemon = start()
    assert [daemon.sense("builds_unrecorded") for _ in "12"] == [[("record", True)], []]
    assert daemon.instance.has_asset_key(asset_key("raw", "raw/kiln.md"))
    assert daemon.sense("sources_changed") == []

    folder.write({"tea.md": TEA}).configure('sources = ["raw", "usb"]\n[watch]\nquiet = "0s"')
    assert [daemon.sense("sources_changed") for _ in "1234"] == [[], [("build", False)], [], []]
    assert queue(folder)["the build"].reason.startswith("There is no folder usb/")
    folder.configure('[watch]\nquiet = "1h"')
    assert [daemon.sense("sources_changed") for _ in "12"] == [[], []]
    folder.configure('[watch]\nquiet = "0s"')
    assert [daemon.sense("sources_changed") for _ in "12"] == [[("build", True)], []]
    assert folder.titles() == ["Green tea", "Kiln"] and queue(folder) == {}


def test_dagster_takes_any_name_and_cron_line_that_the_settings_take(folder, start):
    names = ["build", "health", "input", "夜间", "早间", "a-b", "a_b", "work_is_due"]
    crons = ["@daily", "0 1 * * MON-FRI", "*/15 * * * 7", "0 0 L * *", "0  3 1,15 jan *"]
    folder.configure(
        "".join(script(n, "pass", f'cron = "{crons[i % 5]}"') for i, n in enumerate(names))
    )
    own = start().defs
    dg.Definitions.validate_loadable(own)
    assert len({schedule.name for schedule in own.schedules}) == len(names)
    assert plain_name("nightly") == "nightly"
