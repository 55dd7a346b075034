"""The command line: its JSON, its exit status and its words."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.conftest import REPOSITORY
from tests.notes import KILN, THREE
from wiki_build.settings import Settings
from wiki_cli.main import cli

HEAVY = {
    "dagster",
    "torch",
    "sentence_transformers",
    "lancedb",
    "numpy",
    "pyarrow",
    "markdown_it",
    "rich",
}


def test_build_and_plan_agree_and_plan_writes_nothing(folder):
    folder.write(THREE)
    before = folder.snapshot()
    plan = folder.json("plan")
    assert folder.snapshot() == before
    report = folder.json("build")
    assert report | {"checks": [], "health": {}} == plan
    assert report["sources"] == {
        "newly_read": [],
        "added": ["raw/bicycle.md", "raw/kiln.md", "raw/tea.md"],
        **{key: [] for key in ("changed", "moved", "removed", "skipped", "failed")},
    }
    assert (report["embedded"], report["model"]) == (
        9,
        {"calls": 0, "prompt_chars": 0, "cost": 0, "tokens": 0, "priced": True},
    )
    folder.edit("kiln.md", "nine", "ten")
    before = folder.snapshot()
    assert "concepts/kiln.md (raw/kiln.md changed)" in folder.run("plan").stdout
    assert not folder.json("status")["up_to_date"]
    assert folder.snapshot() == before


def test_a_build_with_nothing_to_do_writes_and_imports_nothing(folder):
    folder.write(THREE | {"empty.md": ""}).json("build")
    os.utime(folder.root / "raw/kiln.md")
    before = folder.snapshot()
    program = "from wiki_cli.__main__ import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", program, "-C", folder.root, "build"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "wiki_build.pipeline.survey" in imported
    assert not imported & HEAVY
    assert folder.snapshot() == before
    assert (
        result.stdout == "Skipped:\n  raw/empty.md: empty\nNothing changed; the wiki has 3 pages.\n"
    )


def test_a_builds_summary_groups_its_warnings_and_says_what_needs_a_person(folder):
    notes = {f"pot{n}.md": f"# Pot {n}\n\nSee [[Glaze {n}]]." for n in range(12)}
    folder.write(notes | {"wheel.md": "# Wheel\n\nIt turns.\n\n```\nopen", "scan.pdf": "No PDF."})
    result = folder.run("build")
    done, _, needs = result.stdout.partition("Needs you:\n")
    warnings = re.search(r"Warnings:\n((?:  .*\n)+)", done)[1].splitlines()
    assert len(warnings) == 4 and "never closed" in "".join(warnings)
    assert "    and 10 more of this kind, in 10 files; `wiki status` lists them all" in warnings
    assert folder.run("status").stdout.count("the link “Glaze") == 12
    assert "12 pages that are linked to but missing" in done
    assert "not whether the pages are true or useful" in done and "passed" not in done
    assert result.exit_code == 1 and needs.startswith("  Sources that failed:\n    raw/scan.pdf: ")


def test_explain(folder):
    folder.write({"kiln.md": f"{KILN}\n<!-- x -->", "rota.md": "# Rota\n\nSee [[kiln]]."}).build()
    folder.edit("kiln.md", "nine", "ten")
    folder.build()
    page = folder.json("explain", "Kiln")
    assert page == folder.json("explain", "wiki/concepts/kiln.md")
    assert (page["why"], page["generation"]) == ("raw/kiln.md changed", 2)
    assert page["rests_on"][0] == {"path": "raw/kiln.md", "how": "lines 3–5"}
    assert [item["path"] for item in page["used_by"]] == ["index.md", "concepts/rota.md"]
    source = folder.run("explain", "raw/kiln.md").stdout
    assert "Used by:\n  concepts/kiln.md: lines 3–5\nLeft out:\n  line 7: a comment" in source
    assert "neither a source nor a page" in folder.json("explain", "absent", status=2)["error"]


def test_text_output(sample):
    answer = sample.run("ask", "What is the upload timeout?").stdout
    assert re.search(
        r"\[\d\] raw/software/uploader.md:\d+-\d+ \(wiki/concepts/uploader.md\)", answer
    )
    assert sample.run("search", "-n", "1", "uploader").stdout.startswith("Uploader (wiki/")
    assert sample.run("status").stdout.endswith("Up to date.\n")
    assert sample.run("verify").stdout == "The wiki is exactly what a full rebuild gives.\n"


def test_init(folder):
    (folder.root / ".obsidian").mkdir()
    (folder.root / 'my "notes"').mkdir()
    assert folder.json("init", 'my "notes"')["flavor"] == "obsidian"
    assert folder.project.settings.sources == ('my "notes"',)
    assert "already exists" in folder.json("init", status=2)["error"]


@pytest.mark.parametrize("taken", ["new", "new/raw"])
def test_init_says_when_a_file_is_in_the_way(tmp_path, taken):
    (tmp_path / taken).parent.mkdir(exist_ok=True)
    (tmp_path / taken).touch()
    result = CliRunner().invoke(cli, ["-C", str(tmp_path / "new"), "init"])
    assert result.exit_code == 2 and "No project can be started" in result.stderr


def test_no_error_drives_the_terminal(folder):
    result = folder.run("build", "raw/\x1b]0;title\x07.md")
    assert result.exit_code == 2 and "raw/\ufffd]0;title\ufffd.md" in result.stderr


def test_a_plain_folder_of_notes_needs_no_setup(folder):
    (folder.root / "raw").rmdir()
    assert "There is no folder raw/" in folder.json("build", status=2)["error"]
    (folder.root / "kiln.md").write_text(KILN)
    assert folder.json("build")["sources"]["added"] == ["kiln.md"]
    assert "(../../kiln.md#L3-L3)" in folder.text("concepts/kiln.md")
    report = folder.json("build")
    assert report["ran"] == []
    shutil.rmtree(folder.root / ".wiki")
    assert folder.build().pages.written == []
    assert folder.differences() == {}


def test_sources_outside_the_project(folder):
    (folder.root.parent / "vault").mkdir()
    (folder.root.parent / "vault/kiln.md").write_text(KILN)
    folder.configure('sources = ["raw", "../vault"]')
    folder.write({"rota.md": "# Rota\n\nSee [[kiln]]."}).build()
    assert "(../../../vault/kiln.md#L3-L3)" in folder.text("concepts/kiln.md")
    assert "See [kiln](kiln.md)." in folder.text("concepts/rota.md")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("flavour = 'github'", "No setting is called `flavour`"),
        ("flavor = 'word'", "'word' - at `flavor`"),
        ("[links]\nlimit = -1", "`links.limit`"),
        ("sources = [", "not valid TOML"),
        ("sources = ['absent']", "There is no folder absent/"),
        ("sources = ['wiki']", "cannot be a source"),
        ("[types.x]\nfolder = '../up'\nsections = ['A']", "`types.x.folder`"),
        ("[synonyms]\ntea = ['cuppa']\nkiln = 'oven'", "`synonyms.kiln`"),
        ("[links]\nflavor = 'github'", "above the first [table]"),
    ],
)
def test_bad_settings(folder, settings, message):
    folder.configure(settings)
    error = folder.json("build", status=2)["error"]
    assert message in error
    assert "wiki.toml" in error


def test_a_model_that_cannot_be_loaded_is_named_and_nothing_is_published(folder):
    (folder.root / "model").mkdir()
    (folder.root / "model/config.json").write_text("{}")
    folder.configure('[embedding]\nmodel = "model"')
    assert "could not be loaded" in folder.write(THREE).json("build", status=2)["error"]
    assert not folder.file("index.md").exists()


def test_reading_before_any_build(folder):
    assert "Run `wiki build`" in folder.json("ask", "Why?", status=2)["error"]
    assert not folder.json("verify", status=1)["ok"]
    assert folder.json("status")["built"] is None


def test_the_docs_cover_every_command_option_and_setting():
    commands = (REPOSITORY / "docs/commands.md").read_text("utf-8")
    for name, command in cli.commands.items():
        assert f"wiki {name}" in commands
        assert all(p.opts[-1] in commands for p in command.params if p.opts[-1].startswith("--"))
    settings = (REPOSITORY / "docs/settings.md").read_text("utf-8")
    top, *tables = settings.split("\n## `[")
    for name in Settings.__struct_fields__:
        own = "".join(table for table in tables if re.match(rf"{name}\b", table))
        inner = getattr(getattr(Settings(), name), "__struct_fields__", ())
        assert own or f"- `{name}" in top
        assert all(f"- `{key}" in own or f"{name}.{key}]" in own for key in inner)


def test_the_help_leads_with_five_commands_and_names_each_once():
    text = CliRunner().invoke(cli, ["--help"]).stdout
    everyday, more = text.partition("Every day:\n")[2].split("\n\n")
    first = re.findall(r"(?m)^  (\w+)  ", everyday)
    assert first == ["init", "add", "build", "ask", "status"] and "..." not in everyday
    rows = re.findall(r"(?m)^  \S.*?  +(.*)", more)
    assert sorted(first + ", ".join(rows).split(", ")) == sorted(cli.commands)


def test_a_command_in_a_subfolder_finds_its_project(folder, monkeypatch):
    folder.write({"studio/kiln.md": KILN}).build()
    monkeypatch.chdir(folder.root / "raw/studio")
    assert "1 page from 1 source" in CliRunner().invoke(cli, ["status"]).stdout


def test_an_interrupt_is_one_line(folder, monkeypatch):
    def interrupt(*_):
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("wiki_build.pipeline.steps.link_pages", interrupt)
    result = folder.write(THREE).run("build")
    assert result.exit_code == 130
    assert result.stderr.splitlines()[-1].startswith("Interrupted.")


INTERRUPTED_IN_A_FINALISER = """
import signal, time
from wiki_cli.__main__ import repeat_lost_interrupts
class Litter:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
repeat_lost_interrupts()
Litter()
try:
    for _ in range(300):
        time.sleep(0.1)
except KeyboardInterrupt:
    print("stopped")
"""


def test_an_interrupt_that_meets_a_finaliser_still_stops_the_command():
    said = subprocess.check_output([sys.executable, "-c", INTERRUPTED_IN_A_FINALISER], text=True)
    assert said == "stopped\n"


def test_a_small_edit_to_a_large_wiki_goes_without_the_health_counts(folder, monkeypatch):
    monkeypatch.setattr("assets.run._ALWAYS_EXAMINED", 1)
    monkeypatch.setattr("assets.run._MOST_EXAMINED_EACH", 1)
    notes = {"a.md": "# Kiln\n\nIt is hot. See [[Glaze]].", "b.md": "# Tea\n\nSee [[Glaze]]."}
    assert folder.write(notes).json("build")["health"]
    folder.edit("a.md", "hot", "warm")
    assert folder.json("build")["health"] == {} and folder.json("health")["counts"]
