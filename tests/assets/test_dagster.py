"""Builds as Dagster sees them."""

import shutil
import socket

import dagster as dg
import pytest

from assets.catalog import catalog
from assets.recording import WIKI, asset_key
from assets.run import IN_PROCESS_TAG
from tests.notes import KILN, THREE
from tests.running import graphql, is_listening, running, runs_of, until
from wiki_build.hashing import digest_bytes
from wiki_build.store.records import AssetRecord

PAGE = "concepts/kiln.md"


def instance_of(folder):
    return dg.DagsterInstance.from_config(str(folder.project.dagster_home))


def last_run(folder):
    """The data version of each item that the newest run recorded."""
    with instance_of(folder) as instance:
        run = instance.get_runs()[0]
        assert (run.job_name, run.is_success) == ("build", True)
        events = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION)
    found = [event.asset_materialization for event in events]
    return {
        (item.asset_key.path[0], item.metadata["path"].value): item.tags["dagster/data_version"]
        for item in found
        if item.asset_key.path != ["wiki"]
    }


def test_each_changed_item_is_recorded_with_its_hash(folder):
    folder.write(THREE).json("build")
    first = last_run(folder)
    assert len(first) == 3 * 4 + 2
    for (kind, path), version in first.items():
        if kind not in ("embedding", "links"):
            file = folder.root / path if kind == "raw" else folder.file(path)
            assert version == digest_bytes(file.read_bytes())

    folder.edit("kiln.md", "nine", "ten")
    folder.json("build")
    second = last_run(folder)
    assert set(second) == {
        ("raw", "raw/kiln.md"),
        ("page", PAGE),
        ("embedding", PAGE),
        ("log", "log.md"),
    }
    assert all(first[item] != version for item, version in second.items())
    with instance_of(folder) as instance:
        for (kind, path), version in (first | second).items():
            key = asset_key(kind, path)
            history = instance.fetch_materializations(key, limit=9).records
            assert len(history) == 1 + ((kind, path) in second)
            (record,) = instance.get_asset_records([key])
            assert record.asset_entry.last_materialization_record == history[0]
            tags = instance.get_event_tags_for_asset(key, filter_event_id=history[0].storage_id)
            assert tags[0]["dagster/data_version"] == version

    folder.delete("kiln.md")
    folder.json("build")
    folder.json("build")
    with instance_of(folder) as instance:
        assert instance.get_runs_count() == 3
        assert asset_key("page", PAGE) not in instance.get_asset_keys()
        folder.write(THREE).json("build")
        assert asset_key("page", PAGE) in instance.get_asset_keys()


def test_a_storage_of_the_users_choice_is_given_the_same_records(folder):
    (folder.root / "dagster.yaml").write_text(
        f"storage:\n  sqlite:\n    base_dir: {folder.root}/.d"
    )
    folder.write({"kiln.md": KILN}).json("build")
    assert len(last_run(folder)) == 6
    assert (folder.root / ".d/history/runs/index.db").exists()


def test_a_later_run_makes_up_what_was_not_recorded(folder):
    folder.write({"kiln.md": KILN}).build()
    assert folder.json("build")["ran"] == []
    assert len(last_run(folder)) == 6
    shutil.rmtree(folder.project.dagster_home)
    folder.edit("kiln.md", "nine", "ten")
    folder.json("build")
    assert len(last_run(folder)) == 6


def test_the_ten_checks_are_asset_checks_that_name_their_pages(folder):
    folder.write({"kiln.md": KILN}).json("build")
    folder.type("index.md", "# Index", "# My index")
    folder.write(THREE).json("build", status=1)
    with instance_of(folder) as instance:
        run, kind = instance.get_runs()[0], dg.DagsterEventType.ASSET_CHECK_EVALUATION
        events = instance.all_logs(run.run_id, of_type=kind)
    checks = [event.dagster_event.event_specific_data for event in events]
    checks = [check for check in checks if check.asset_key == WIKI]
    assert run.is_failure
    assert [check.passed for check in checks] == [number != 8 for number in range(1, 11)]
    assert "concepts/bicycle.md" in str(checks[7].metadata["failures"])


def test_keys_are_distinct_and_hold_the_names_that_people_search_for():
    paths = ["raw/a-b.md", "raw/a_b.md", "raw/a/b.md", "raw/台风 (2).md", "a/b.md", "../a/b.md"]
    graph = catalog([AssetRecord("raw", path, "1") for path in paths]).resolve_asset_graph()
    assert len(graph.materializable_asset_keys - {WIKI}) == len(paths)
    assert all(asset_key("raw", path).path[-1] == path.split("/")[-1] for path in paths)
    assert "%" not in asset_key("raw", "raw/50%.md").to_user_string()


@pytest.mark.parametrize("count", [3, 2001])
def test_the_catalog_takes_any_lineage_and_can_materialize_it_all(count):
    names = [f"页 {number}.md" for number in range(count)]
    items = [AssetRecord("index", "index.md", "1", rests_on=(("page", "*"),))]
    for name, other in zip(names, reversed(names), strict=True):
        items.append(AssetRecord("links", name, "1", rests_on=(("raw", "raw/gone.md"),)))
        items.append(AssetRecord("page", name, "1", rests_on=(("links", name), ("links", other))))
    definitions = catalog(items)
    graph = definitions.resolve_implicit_global_asset_job_def().asset_layer.asset_graph
    assert len(graph.materializable_asset_keys) == len(graph.get_all_asset_keys()) == len(items) + 1
    pages = [asset_key("page", name) for name in names]
    assert graph.get(dg.AssetKey("index")).parent_keys == ({*pages} if count == 3 else {WIKI})
    assert graph.get(pages[0]).parent_keys == {asset_key("links", names[n]) for n in (0, -1)}


@pytest.mark.parametrize("text", ["telemetry: [", "no_such_setting: 1", "- a list"])
def test_a_bad_dagster_yaml_is_named(folder, text):
    (folder.root / "dagster.yaml").write_text(text)
    assert "dagster.yaml" in folder.write({"kiln.md": KILN}).json("build", status=2)["error"]


def test_the_ui_shows_lineage_and_starts_a_build_and_ends_with_its_parent(folder):
    folder.write({"kiln.md": KILN}).build()
    folder.edit("kiln.md", "The kiln", "\nThe kiln")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Choose another with --port" in folder.run("ui", "--port", str(port)).output

    with running(folder.root, "ui", "--port", port) as ui:
        ui.says(f"http://127.0.0.1:{port}")
        nodes = graphql(port, "{ assetNodes { assetKey { path } dependencyKeys { path } } }")
        key = {"path": asset_key("page", PAGE).path}
        (page,) = (node for node in nodes["assetNodes"] if node["assetKey"] == key)
        assert {"path": ["raw", "kiln.md"]} in page["dependencyKeys"]
        selector = (
            'repositoryLocationName: "build", repositoryName: "__repository__", jobName: "build"'
        )
        graphql(
            port,
            f"mutation {{ launchRun(executionParams: {{selector: {{{selector}}}}}) {{ __typename }} }}",
        )
        until(lambda: runs_of(port)[0]["status"] in ("SUCCESS", "FAILURE"), pause=0.5)
        assert [run["status"] for run in runs_of(port)] == ["SUCCESS"]
        ui.process.kill()
        until(lambda: not is_listening(port))
    assert "#L4" in folder.text(PAGE)


def test_a_killed_build_does_not_stay_running(folder):
    folder.write({"kiln.md": KILN}).json("build")
    with instance_of(folder) as instance:
        killed = dg.DagsterRun(
            "build", status=dg.DagsterRunStatus.STARTED, tags={IN_PROCESS_TAG: "true"}
        )
        instance.add_run(killed)
        folder.write(THREE).json("build")
        assert instance.get_run_by_id(killed.run_id).is_failure
