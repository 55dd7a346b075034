"""Drift: each line that names what the code has lost is reported, and no other."""

import json
import re
import shutil
from datetime import datetime

import pytest

from checks.evidence import OnDisk
from checks.health.drift import drift
from tests.conftest import Folder
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.store.ledger import open_ledger

KILN = '''\
"""Firing. Start with a FiringPlan."""

import argparse
import json
import os


class FiringPlan:
    def ramp_up(self, top_heat):
        return top_heat

    def close(self):
        pass


class Table:
    def load(self, file):
        return json.load(file)

    def close(self):
        pass


def cool_down(hours):
    return os.environ["KILN_HOME"], hours


parser = argparse.ArgumentParser()
parser.add_argument("--dry-run")
parser.add_argument("--dry")
'''
GUIDE = """\
# Guide

Make a `FiringPlan` first.
A FiringPlan holds the steps, and 先创建FiringPlan对象 says so in Chinese.
A `FiringPlanner` is something else.

```python
plan = FiringPlan()
plan.ramp_up(top_heat=1240)
rows = Table().load(file)
rows = json.load(file)
```

Table of contents: see Table 3, and load the kiln at the table.
A `Table` has the cones.
Each glaze has a Table of its own.
Call `FiringPlan.close` at the end.
Call `Table.close` as well.
Pass `--dry-run` to try it.
Pass `--dry` for greenware.
Set `KILN_HOME`, and call `cool_down`.
The code is in [one file](../pottery/kiln.py).
Import it from `pottery.kiln`.
Yours may be `studio/kiln.py`.
<!-- FiringPlan is to go. -->
The Schedule class was called FiringPlan.

## Changelog

- Added `FiringPlan`, `--dry-run` and `pottery/kiln.py`.

## Afterwards

Throw the FiringPlan away.
"""
API = "API\n===\n\nAll of it.\n\n.. autoclass:: pottery.FiringPlan\n\n.. FiringPlan is to go.\n"
FILES = {
    "pottery/kiln.py": KILN,
    "docs/guide.md": GUIDE,
    "docs/api.rst": API,
    "CHANGELOG.md": "# 1.0\n\nAdded `FiringPlan`, `Table` and `--dry-run`.\n",
    "tests/test_kiln.py": "from pottery.kiln import FiringPlan\n\nassert FiringPlan\n",
}
# The command has the real clock, and finds fault with a date to come.
LONG_AGO = datetime(2020, 1, 1, 9)
CODE = "pottery/kiln.py"
PLAN = [("raw/docs/api.rst", 6), *(("raw/docs/guide.md", n) for n in (3, 4, 8, 17, 34))]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("drift")).write(FILES)
    folder.now = LONG_AGO
    assert folder.build().ok
    return folder


@pytest.fixture
def pottery(built, tmp_path):
    folder = Folder(shutil.copytree(built.root, tmp_path / "pottery"))
    folder.now = LONG_AGO
    return folder


def found(folder):
    with open_ledger(folder.project.ledger_file, snapshot=True) as ledger:
        return list(drift(OnDisk(folder.project, ledger)))


def places(folder):
    return [(finding.file, finding.line) for finding in found(folder)]


def rename(folder, old, new, file=CODE):
    text = (folder.root / "raw" / file).read_text("utf-8")
    assert re.search(old, text)
    folder.write({file: re.sub(old, new, text)})


def losses(folder):
    return [row["lost"] for row in json.loads(folder.text("meta/sources.json")) if "lost" in row]


def test_unchanged_code_has_no_drift(pottery):
    assert found(pottery) == []


@pytest.mark.parametrize(
    ("old", "new", "lines", "became"),
    [
        ("--dry-run", "--rehearse", [19], "--rehearse"),
        ('.*"--dry".*\n', "", [20], ""),
        ("top_heat", "peak", [9], "peak"),
        ("KILN_HOME", "STUDIO_DIR", [21], "STUDIO_DIR"),
        (r"def cool_down.*\n.*\n", "HOME = 'KILN_HOME'\nSPARE = 1\n", [21], ""),
        (r"\bTable\b", "Chart", [10, 15, 16, 18], "Chart"),
        ("def load", "def read", [10], "read"),
        (r"(top_heat\n\n    def )close", r"\1finish", [17], "finish"),
        # It has only moved to a library, or kept its old name too.
        (r"def cool_down.*\n.*\n", "from air import cool_down\n\ncool_down('KILN_HOME')\n", [], ""),
        (r"(?s)cool_down(.*)", r"rest\1\ncool_down = rest\n", [], ""),
    ],
)
def test_a_change_is_found_on_its_lines_alone(pottery, old, new, lines, became):
    rename(pottery, old, new)
    findings = found(pottery)
    assert [(f.file, f.line) for f in findings] == [("raw/docs/guide.md", n) for n in lines]
    for finding in findings:
        assert "".join(re.findall("become `(.*)`", finding.reason)) == became


def test_a_moved_file_is_found_by_its_path_and_its_module(pottery):
    pottery.move(CODE, "pottery/oven.py")
    assert [(f.line, f.reason) for f in found(pottery)] == [
        (22, "`../pottery/kiln.py` is gone, and seems to have become `raw/pottery/oven.py`."),
        (23, "`pottery.kiln` is gone, and seems to have become `pottery.oven`."),
    ]


def test_a_class_is_followed_to_another_file_by_its_members(pottery):
    rename(pottery, "class FiringPlan:\n", "class FiringPlan:\n    cones = 6\n")
    pottery.build()
    (whole,) = re.findall(
        r"(?s)class FiringPlan.*?pass\n", (pottery.root / "raw" / CODE).read_text()
    )
    pottery.edit(CODE, whole, "")
    pottery.write({"pottery/steps.py": whole.replace("FiringPlan", "Schedule")})
    assert {f.reason.rpartition(" ")[2] for f in found(pottery)} == {"`Schedule`."}


def test_a_clone_fails_strictly_until_the_prose_is_mended(pottery):
    shutil.rmtree(pottery.root / ".wiki")
    assert pottery.json("health", "--strict")["findings"] == []
    assert (pottery.root / ".wiki/.gitignore").exists()
    rename(pottery, "class FiringPlan", "class Schedule")
    told = pottery.json("health", "--strict", status=1)
    everywhere = [*PLAN, (f"raw/{CODE}", 1)]
    assert [(f["file"], f["line"]) for f in told["findings"]] == everywhere
    assert not told["ok"] and told["counts"] == {"drift": 7}
    result = pottery.run("health")
    said = (
        "raw/docs/guide.md:3: `FiringPlan` is no longer in raw/pottery/kiln.py, and seems to have"
    )
    assert result.exit_code == 0 and f"{said} become `Schedule`." in result.stdout

    assert pottery.build().ok and places(pottery) == everywhere and not pottery.differences()
    rename(pottery, "Schedule", "Programme")
    rename(pottery, "FiringPlan", "Programme")
    assert pottery.build().ok and not pottery.differences()
    shutil.rmtree(pottery.root / "wiki")
    pottery.build()
    shutil.rmtree(pottery.root / ".wiki")
    assert places(pottery) == PLAN and all("`Programme`" in f.reason for f in found(pottery))

    for file in ("docs/guide.md", "docs/api.rst"):
        rename(pottery, "FiringPlan", "Programme", file)
    assert pottery.build().ok and pottery.json("health", "--strict")["ok"]


def test_a_lost_name_is_kept_only_while_a_source_has_it(pottery):
    before = pottery.text("meta/sources.json")
    rename(pottery, "cool_down|hours", r"\g<0>_two")
    pottery.build()
    assert losses(pottery) == ["cool_down"]
    pottery.write({CODE: KILN}).build()
    assert pottery.text("meta/sources.json") == before
    rename(pottery, "cool_down", "rest")
    pottery.build()
    pottery.edit("docs/guide.md", "`cool_down`", "it<!-- cool_down -->")
    pottery.build()
    assert "cool_down" not in pottery.everything()


def test_deleting_its_row_dismisses_a_loss(pottery):
    rename(pottery, "cool_down", "rest")
    pottery.build()
    rows = pottery.text("meta/sources.json").splitlines(keepends=True)
    pottery.file("meta/sources.json").write_text("".join(r for r in rows if '"lost"' not in r))
    assert found(pottery) == []
    assert pottery.build().ok and losses(pottery) == []


@pytest.mark.parametrize("how", ["ignored", "forgotten"])
def test_code_that_is_withheld_is_not_lost_and_leaves_no_name(pottery, how):
    rename(pottery, "cool_down", "rest")
    pottery.build()
    if how == "ignored":
        assert found(pottery.write({"../.gitignore": "kiln.py"})) == []
        pottery.build()
    else:
        pottery.run("forget", f"raw/{CODE}")
    assert found(pottery) == [] and not re.search("/kiln|rest", pottery.text("meta/sources.json"))


NAMES = {
    "python": (
        "import a as alias\nTOP = 1\nclass Kiln:\n  def __init__(self, size: int, heat=1):\n"
        "    local = run(['git', '--depth'], check=True)\n    self.door = local",
        "alias TOP Kiln Kiln.__init__ Kiln.size Kiln.heat Kiln.door",
    ),
    "typescript": (
        "export interface Shelf { width: number }\nenum Cone { Six }\nexport { Shelf as Rack }\n"
        "function fire(heat: number) { const local = opts.soak; cli.option('-q, --quiet') }",
        "Shelf Shelf.width Cone Cone.Six Rack fire fire.heat fire.soak --quiet",
    ),
    "go": (
        'package a\ntype Kiln struct { Size int }\nfunc (k *Kiln) Fire(heat int) { flag.Bool("dry", false, "help") }',
        "Kiln Kiln.Size Kiln.Fire Fire.heat --dry",
    ),
    "rust": (
        "struct Kiln { size: u8 }\nenum Cone { Six }\nimpl Kiln { fn fire(heat: u8) { let local = 1; } }",
        "Kiln Kiln.size Cone Cone.Six Kiln.fire fire.heat",
    ),
    "java": (
        "class Kiln { int size; void fire(int heat) { int local = other.call(); } }",
        "Kiln Kiln.size Kiln.fire fire.heat",
    ),
    "c": ("#define TOP 1\nint *fire(int heat) { int local = 1; }", "TOP fire fire.heat"),
    "ruby": ("class Kiln\n  def fire(heat)\n    local = 1\n  end\nend", "Kiln Kiln.fire fire.heat"),
    "toml": ("[kiln]\nmax-heat = 1240\n", "max-heat"),
    "shell": ('TOP=1\nfire() {\n  case $1 in\n  --dry) git --depth;;\n  esac\n}', "fire TOP --dry"),
}  # fmt: skip


@pytest.mark.parametrize("language", NAMES)
def test_the_names_of_each_language(language):
    code, names = NAMES[language]
    assert " ".join(read_document(code, language).names) == names
