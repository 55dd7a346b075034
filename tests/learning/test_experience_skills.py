import subprocess

import pytest

from tests.lessons import LOCKED, NAME, Agent
from wiki_build.errors import UsageError
from wiki_build.learning.experience.outcomes import skill_diff

SKILL = """\
---
name: pdf
description: Convert: PDF files
---

1. List the files.\f
2. Run `pdftotext` on
   each file.
3. Scan at dpi 300, or check.
4. Check."""
CORRECTED = SKILL.replace("`pdftotext` on\n   each file.", "`ocrmypdf`,\n   then `pdftotext`.")


@pytest.fixture
def agent(folder):
    return Agent(folder)


def correct(
    agent, step="2. Run `pdftotext` on each file.", to="Run `ocrmypdf`,\nthen `pdftotext`."
):
    agent.learn(skill="PDF", skill_step=step, corrected_step=to)
    agent.statuses("a", "b")


def diff(agent, text=SKILL, path="SKILL.md"):
    return skill_diff(agent.folder.project, text, path)


@pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "--binary", "-p1"]])
@pytest.mark.parametrize(("start", "end", "last"), [("", "\n", ""), ("\ufeff", "\r\n", "\r\n")])
def test_the_diff_applies_and_is_never_applied(agent, monkeypatch, tool, start, end, last):
    correct(agent)
    file = agent.folder.root / "my skills/技能/SKILL.md"
    file.parent.mkdir(parents=True)
    before, after = ((start + t.replace("\n", end) + last).encode() for t in (SKILL, CORRECTED))
    file.write_bytes(before)
    monkeypatch.chdir(agent.folder.root)
    result = agent.folder.run("experience", "diff", "my skills/技能")
    assert NAME in result.stderr and file.read_bytes() == before
    subprocess.run(tool, input=result.stdout_bytes, check=True, capture_output=True)
    assert file.read_bytes() == after
    again = agent.folder.json("experience", "diff", str(file))
    assert not again["diff"] and "already" in again["left_out"][0]["reason"]


def test_only_a_verified_correction_to_this_skill_is_offered(agent):
    correct(agent)
    assert diff(agent).entries == (NAME,)
    assert diff(agent, SKILL.replace("name: pdf", "name: sql")).diff == ""
    agent.learn(skill="pdf", skill_step="Run `pdftotext` on each file.", corrected_step="Run `x`.")
    assert diff(agent).diff == "" and "draft" in diff(agent).left_out[0].reason
    agent.statuses("a", "b")
    assert "+2. Run `x`.\n" in diff(agent).diff and "ocrmypdf" not in diff(agent).diff


@pytest.mark.parametrize(
    ("step", "to", "why"),
    [
        ("dpi 30", "dpi 60", "no longer has"),
        ("file", "page", ""),
        (".", "!", "4 times"),
        ("Scan at dpi 300", "Scan at dpi 300, or check", "already"),
        ("Scan at dpi 300, or check.", "Scan at dpi 300", ""),
    ],
)
def test_a_step_must_stand_there_once_and_as_whole_words(agent, step, to, why):
    correct(agent, step, to)
    found = diff(agent, SKILL.replace("\n4. Check.", "").replace("1. ", "").replace("2. ", ""))
    assert bool(found.diff) != bool(why)
    assert [why in each.reason for each in found.left_out] == [True] * bool(why)


def test_of_two_entries_on_one_step_one_is_left_out(agent):
    correct(agent)
    agent.learn(LOCKED, skill="pdf", skill_step="on each file.", corrected_step="on open files.")
    agent.statuses("a", "b", entry="locked-contracts")
    found = diff(agent)
    assert len(found.entries) == 1 and "same step" in found.left_out[0].reason


def test_the_path_is_only_a_label(agent):
    correct(agent)
    (agent.folder.root / "pdf").mkdir()
    (agent.folder.root / "pdf/SKILL.md").write_text(SKILL)
    assert diff(agent, "", "pdf/SKILL.md").diff == ""
    for path in (str(agent.folder.root / "pdf/SKILL.md"), "../SKILL.md", "a\n+++ b", ""):
        with pytest.raises(UsageError, match="`path`"):
            diff(agent, path=path)
