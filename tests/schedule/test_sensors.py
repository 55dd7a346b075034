"""The schedules, sensors and jobs as Dagster evaluates and runs them, without its daemon."""

import dagster as dg
import pytest

from assets import PROJECT_VARIABLE, catalog
from assets.definitions import defs
from assets.instance import open_instance
from assets.recording import PAGE_CHECK, WIKI, asset_key, plain_name
from tests.notes import KILN, TEA
from tests.schedule.test_ladder import NIGHTLY, queue
from tests.schedule.test_schedules import jobs, script
from wiki_build.pipeline.assets import mark_recorded, unrecorded
from wiki_build.store.ledger import open_ledger

KILN_FILE, KILN_PAGE = asset_key("raw", "raw/kiln.md"), asset_key("page", "concepts/kiln.md")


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

    def materialize(self, *keys):
        job = catalog.defs().resolve_implicit_global_asset_job_def()
        return job.execute_in_process(
            instance=self.instance, asset_selection=list(keys) or None, raise_on_error=False
        ).success

    def failing(self):
        """As the UI finds them: the last run that was to make each has failed without."""
        found = set()
        for entry in (record.asset_entry for record in self.instance.get_asset_records()):
            made_by = entry.last_materialization and entry.last_materialization.run_id
            if entry.last_run_id != made_by:
                assert self.instance.get_run_by_id(entry.last_run_id).is_failure
                found.add(entry.asset_key)
        return {key for key in found if key.path[0] != "embedding"}

    def problem(self, key):
        (record,) = self.instance.fetch_observations(key, limit=1).records
        return record.asset_observation.metadata["problem"].value

    def passes(self, page):
        check = dg.AssetCheckKey(page, PAGE_CHECK)
        return self.instance.get_latest_asset_check_evaluation_record(check).evaluation.passed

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


def test_a_schedule_builds_and_a_sensor_of_its_name_starts_its_follower(folder, start):
    follower = script("copy", "import sys; sys.exit(sys.stdin.read())", 'after = "night"')
    folder.write({"kiln.md": KILN}).configure(NIGHTLY + follower)
    daemon = start()
    assert daemon.tick("night") == [("build", True)] and folder.titles() == ["Kiln"]
    assert daemon.tick("night") == [] and jobs(folder)["night"].last_success
    assert daemon.sense("work_is_due") == []
    assert [daemon.sense("copy") for _ in "12"] == [[("script_copy", False)], []]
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
    assert daemon.failing() == {WIKI}
    folder.configure('[watch]\nquiet = "1h"')
    assert [daemon.sense("sources_changed") for _ in "12"] == [[], []]
    folder.configure('[watch]\nquiet = "0s"')
    assert [daemon.sense("sources_changed") for _ in "12"] == [[("build", True)], []]
    assert folder.titles() == ["Green tea", "Kiln"] and queue(folder) == {}


def test_a_failed_source_fails_each_kind_of_run_and_its_assets_until_it_is_mended(folder, start):
    folder.write({"kiln.md": KILN, "tea.md": TEA}).configure(NIGHTLY)
    folder.build()
    daemon, unread = start(), asset_key("raw", "raw/台风 2.pdf")
    assert daemon.sense("builds_unrecorded") == [("record", True)]
    (folder.root / "raw/台风 2.pdf").write_bytes(b"%PDF-1.4 and no more")
    folder.build()
    assert [daemon.sense("builds_unrecorded") for _ in "12"] == [[("record", False)], []]
    assert daemon.failing() == {unread} and "raw/台风 2.pdf" in daemon.problem(unread)
    assert not daemon.materialize(unread)

    (folder.root / "raw/kiln.md").write_bytes(b"# Kiln\n\n\x00\xff\x00\x81" * 9)
    assert not daemon.materialize(KILN_PAGE)
    assert daemon.failing() == {unread, KILN_FILE, KILN_PAGE}
    assert daemon.problem(KILN_PAGE).startswith("raw/kiln.md ")
    folder.write({"tea.md": f"{TEA}\nIt keeps for a year.\n"})
    assert daemon.tick("night") == [("build", False)] and "schedule night" not in queue(folder)
    assert not daemon.materialize() and daemon.failing() == {unread, KILN_FILE, KILN_PAGE}

    folder.write({"kiln.md": KILN}).delete("台风 2.pdf")
    folder.build()
    assert [daemon.sense("builds_unrecorded") for _ in "12"] == [[("record", True)], []]
    assert daemon.failing() == set() and unread not in daemon.instance.get_asset_keys()


def test_materialize_all_builds_and_a_failed_check_shows_on_its_page(folder, start):
    folder.write({"kiln.md": KILN}).build()
    daemon, tea = start(), asset_key("page", "concepts/green-tea.md")
    folder.type("index.md", "# Index", "# My index")
    folder.write({"tea.md": TEA})
    assert not daemon.materialize() and folder.titles() == ["Green tea", "Kiln"]
    assert daemon.failing() == {tea, dg.AssetKey("index")} and "check 8" in daemon.problem(tea)
    assert (daemon.passes(KILN_PAGE), daemon.passes(tea)) == (True, False)
    folder.file("index.md").unlink()
    assert daemon.materialize(WIKI) and daemon.failing() == set() and daemon.passes(tea)


def test_the_records_of_an_earlier_release_get_their_new_keys(folder, start):
    folder.write({"kiln.md": KILN}).build()
    daemon, former = start(), dg.AssetKey(["page", "concepts_kiln_0123abcd"])
    with open_ledger(folder.project.ledger_file, write=True) as ledger:
        mark_recorded(ledger, unrecorded(ledger))
    for key in (former, WIKI):
        daemon.instance.report_runless_asset_event(dg.AssetMaterialization(key))
    assert [daemon.sense("builds_unrecorded") for _ in "12"] == [[("record", True)], []]
    assert {KILN_PAGE, former} & {*daemon.instance.get_asset_keys()} == {KILN_PAGE}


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
