import re
from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.lessons import CHINESE, LOCKED, NAME, SCANS, Agent
from wiki_build.errors import NotFoundError, UsageError, WikiError
from wiki_build.learning.experience import notes
from wiki_build.learning.experience.keeping import cleaned
from wiki_build.learning.experience.notes import parse_note
from wiki_build.learning.experience.outcomes import archive, chance_of
from wiki_build.learning.experience.results import Lesson
from wiki_build.pipeline.notes.markup import unescaped

BY_HAND = """\
---
# Ask before you change this.
task_type: PDF to Markdown
tags: #pdf #ocr
environment: {os: linux, ocrmypdf: 16.10}
reviewed: no
---
# My notes on scans

Scanned invoices in a batch come out empty, and their tables are lost. %%Between us.%%

## Steps

```sh
## Not a heading
ocrmypdf in.pdf out.pdf
```"""


@pytest.fixture
def agent(folder):
    return Agent(folder)


def test_a_refusal_names_all_that_is_lacking_and_saves_nothing(agent):
    before = agent.folder.snapshot()
    lacks = agent.learn(Lesson()).lacks
    wanted = "task_type tags scenario environment steps verification cause owner"
    assert [re.search(r"`(\w+)`", lack)[1] for lack in lacks] == wanted.split()
    assert agent.folder.snapshot() == before


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"steps": ("I fixed it.", " ")}, "`steps`"),
        ({"steps": ("我已经解决了",)}, "`steps`"),
        ({"verification": "Not tested yet"}, "`verification`"),
        ({"verification": "执行成功。"}, "`verification`"),
        ({"cause": "n/a", "parameters": {}}, "Adds nothing"),
        ({"task_type": "???"}, "`task_type`"),
        ({"tags": ("#", ",")}, "`tags`"),
        ({"environment": {"": ""}}, "`environment`"),
        ({"skill": "pdf", "skill_step": "Run it."}, "`corrected_step`"),
        ({"skill": "pdf", "skill_step": "Run it.", "corrected_step": "Run it."}, "differs"),
    ],
)
def test_filler_is_as_nothing(agent, change, word):
    (lack,) = agent.learn(**change).lacks
    assert word in lack


def test_short_but_real_words_are_admitted(agent):
    assert agent.learn(steps=("`make`",), verification="CI passed").action == "created"


@pytest.mark.parametrize(
    ("change", "new"),
    [
        ({"parameters": {"dpi": 400}}, "dpi=400"),
        ({"environment": {"os": "linux", "ocrmypdf": "16.5"}}, "ocrmypdf=16.5"),
        ({"steps": ("Do not run `ocrmypdf --skip-text` on each file.", SCANS.steps[1])}, "Do not"),
        ({"steps": ("Run `ocrmypdf --Skip-text` on each file.", SCANS.steps[1])}, "--Skip"),
        ({"steps": SCANS.steps[::-1]}, "1. Extract"),
        ({"cause": SCANS.cause.replace("no text", "a text")}, "has a text layer"),
        ({"tags": ("fax",)}, "fax"),
        ({"scenario": "Tables are lost in a batch of scanned invoices."}, "Tables are lost"),
    ],
)
def test_a_near_duplicate_is_appended_once_and_nothing_is_written_over(agent, change, new):
    agent.learn()
    before = agent.note()
    result = agent.learn(**change)
    assert (result.action, result.entry.name) == ("appended", NAME)
    assert agent.note().startswith(before) and new in agent.note()[len(before) :]
    assert new in agent.recall().matches[0].text
    after = agent.note()
    assert agent.learn(**change).action == agent.learn().action == "refused"
    assert agent.note() == after


def test_what_is_said_already_is_refused_and_points_to_the_entry(agent):
    agent.learn()
    steps = ("1. Run  `ocrmypdf --skip-text` on each file", "2. Extract the text of the result")
    result = agent.learn(steps=steps, tags=("PDFs",), environment={"os": "Linux"}, owner="other")
    assert (result.action, result.entry.name) == ("refused", NAME)


def test_another_trouble_or_task_type_gets_its_own_entry_unless_one_is_named(agent):
    agent.learn()
    assert agent.learn(task_type="markdown-to-pdf").entry.name == f"{NAME}-2"
    assert agent.learn(LOCKED).action == "created"
    assert agent.learn(LOCKED, entry=NAME).entry.name == NAME
    assert "qpdf" in agent.note()
    with pytest.raises(NotFoundError, match=f"Did you mean {NAME}"):
        agent.learn(entry="scans-come-empty")


def test_secrets_are_masked_and_a_title_makes_no_path(agent):
    key = "Zq8xT3vB7nK2mW9pL4sD6fH1"
    result = agent.learn(
        title="../../CLAUDE",
        parameters={"api_key": key},
        environment={"API_TOKEN": key},
        cause=f"It was run with password={key} by mistake.",
    )
    assert result.entry.path == "notes/experience/claude-page.md"
    agent.did(f"Upload with token={key}", entry=result.entry.name, note=f"secret: {key}")
    saved = "".join(f.read_text("utf-8") for f in agent.folder.root.glob("notes/*/*"))
    assert key not in saved and saved.count("‹masked›") == 5


PIECES = [
    *[
        "a",
        "中",
        "\\",
        "`",
        "*",
        "_",
        "[x](y)",
        "<b>",
        "%%",
        "$x",
        "#tag",
        "-",
        "1.",
        ">",
        "|",
        "&amp;",
        "![[p]]",
        "---",
        "===",
        "~~~",
        "```",
    ],
    *(" ", "\n", "\n\n", "\n  ", "## Steps", "## Added on 2031-01-01", "- Environment: os=x"),
    *("> **Status: verified.**", "\n```sh\n# x\n```\n"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=10).map(lambda parts: f"a{''.join(parts)}a")


@settings(max_examples=300)
@given(TEXTS, TEXTS)
@example("rm *.tmp \\\n&& echo $HOME\\_x", "a `b\\*` c*")
def test_any_words_stay_in_their_place_and_come_back_as_they_were(one, other):
    lesson = cleaned(replace(SCANS, scenario=one, cause=other, steps=(one, other), owner=other))
    raw = notes.new_note(lesson, NAME, date(2030, 1, 1), "en")
    note = parse_note(raw)
    (part,) = note.parts
    assert note.status_line.startswith("> **Status: draft.**")
    assert part.environment == SCANS.environment
    assert unescaped(part.sections[notes.VERIFICATION]) == SCANS.verification
    tokens = MarkdownIt().parse(raw.partition("\n---\n")[2])
    assert sum(token.type == "heading_open" for token in tokens) == 5
    inner = {child.type for token in tokens for child in token.children or ()}
    assert not inner & {"html_inline", "link_open", "image", "em_open"}
    if not re.search(r"```|~~~|\n\s|\s\n", other):
        assert unescaped(part.sections[notes.CAUSE]) == other


def test_recall_goes_by_type_then_tags_and_gives_two_at_most(agent):
    agent.learn()
    agent.learn(LOCKED)
    columns = "Journal articles in two columns are interleaved."
    agent.learn(title="Columns", tags=("pdf",), scenario=columns, cause="Reading order is guessed.")
    agent.learn(title="Elsewhere", task_type="markdown-to-pdf", tags=("encryption",))
    assert len(agent.names()) == 2
    assert agent.names("PDFs to Markdown", ("Encryption",)) == ["locked-contracts"]
    assert agent.names(SCANS.task_type, ("pdf", "ocr"))[0] == NAME
    assert agent.names("convert pdf to markdown", ("qpdf",)) == ["locked-contracts"]
    assert agent.names(SCANS.task_type, ("pdf",), "Convert this journal article")[0] == "columns"
    for missed in (agent.recall("sql"), agent.recall(""), agent.recall(tags=("excel",))):
        assert not missed.matches and missed.reason
        assert list(missed.task_types) == ["markdown-to-pdf", "pdf-to-markdown"]
        assert missed.task_types["pdf-to-markdown"][0] == "pdf"


def test_recall_goes_by_environment_and_versions(agent):
    agent.learn(environment={"os": "linux", "python": "3.12.1"})
    agent.learn(LOCKED, environment={"os": "linux", "python": "3.1"})
    assert agent.names(python="3.12") == [NAME, "locked-contracts"]
    assert agent.names(Python="v3.1.5") == ["locked-contracts", NAME]
    assert [match.differences for match in agent.recall(python="3.12").matches] == [
        (),
        ("python is 3.1 there, and 3.12 here",),
    ]
    assert agent.names(python="2.7") == agent.names(os="windows") == []
    assert "os is linux there, and windows here" in agent.recall(os="windows").reason
    agent.learn(environment={"os": "windows"})
    assert agent.names(os="windows") == [NAME]


def test_of_many_additions_the_newest_are_recalled(agent):
    for number in range(12):
        agent.learn(steps=(f"Try the way numbered {number}. {'Then wait. ' * 60}",))
    text = agent.recall().matches[0].text
    assert "numbered 0." in text and "numbered 11." in text and "numbered 1." not in text
    assert f"They are in notes/experience/{NAME}.md" in text


def test_a_chinese_entry_goes_round_the_loop(agent):
    name = agent.learn(CHINESE).entry.name
    assert name == "汇总查询超时" and "## 失败原因" in agent.note(name)
    assert agent.learn(CHINESE, scenario="汇总订单时查询超时，月报生成失败。").action == "appended"
    assert agent.names("汇总", ("分区",), mysql="8.0.36") == [name]
    assert agent.statuses("三月订单", "四月订单", entry=name) == ["draft", "verified"]
    assert "> **状态：已验证** " in agent.note(name) and agent.note(name).count("状态") == 1


def test_only_two_different_tasks_verify(agent):
    agent.learn()
    runs = ("Convert report 1.12", "convert  report 1.12!", "-Other", "Convert report 11.2")
    assert agent.statuses(*runs) == ["draft", "draft", "draft", "verified"]
    assert "status: verified\n" in agent.note() and "> **Status: verified.**" in agent.note()


def test_a_claim_of_verified_is_not_believed(agent):
    agent.learn()
    agent.write(NAME, agent.note().replace("status: draft", "status: verified"))
    assert agent.recall().matches[0].entry.status == "draft"
    assert "status: draft" in agent.note()


def test_new_steps_must_be_proven_again_but_new_tags_need_not(agent):
    agent.learn()
    agent.statuses("a", "b")
    assert agent.learn(tags=("fax",), verification="Read ten more.").entry.status == "verified"
    agent.recall(task="under way")
    assert agent.learn(parameters={"dpi": 400}).entry.status == "draft"
    late = agent.did("under way")
    assert late.entries[0].tasks == 0 and "have changed" in late.remarks[0]
    assert agent.statuses("under way", "a") == ["draft", "verified"]
    agent.write(NAME, agent.note().replace("five scans", "six scans"))
    assert agent.recall().matches[0].entry.status == "verified"
    agent.write(NAME, agent.note().replace("--skip-text", "--force-ocr"))
    assert agent.recall().matches[0].entry.status == "draft"


def test_an_unused_entry_goes_stale_and_ranks_lower_until_it_works_again(agent):
    agent.folder.configure("[experience]\nstale_after = 30")
    agent.learn()
    agent.statuses("a", "b")
    agent.folder.now += timedelta(days=29)
    agent.learn(LOCKED)
    assert agent.names() == [NAME, "locked-contracts"]
    agent.folder.next_day()
    assert agent.names() == ["locked-contracts", NAME]
    assert "**Status: stale.** It has not been known to work since 2030-01-01." in agent.note()
    assert agent.statuses("a") == ["verified"]


def test_a_failing_entry_goes_stale_and_then_is_archived_with_its_reason(agent):
    agent.learn()
    agent.statuses("a", "b")
    assert agent.statuses("-c", "-c", "a", "b") == ["verified", "stale", "draft", "verified"]
    assert agent.statuses("-c", "-d", "-d", "-e") == ["verified", "stale", "stale", "stale"]
    entry = agent.did("f", False, note="The flag: *gone* in 17").entries[0]
    reason = "It failed on 4 different tasks in a row. The flag: *gone* in 17"
    assert (entry.status, entry.reason, entry.failed) == ("archived", reason, 7)
    assert agent.names() == [] and agent.recall().task_types == {}
    assert reason in agent.learn().lacks[0]
    assert agent.learn(steps=("Run `ocrmypdf --mode skip`.",)).entry.name == f"{NAME}-2"
    archive(agent.folder.project, NAME, undo=True)
    assert "reason" not in agent.note() and agent.statuses("-g") == ["draft"]


def test_a_person_archives_by_command_or_by_hand(agent):
    agent.learn()
    agent.learn(LOCKED)
    with pytest.raises(UsageError, match="reason"):
        archive(agent.folder.project, NAME)
    archive(agent.folder.project, f"notes/experience/{NAME}.md", "No scans any more.")
    assert "> **Status: archived.** No scans any more." in agent.note()
    other = agent.note("locked-contracts")
    agent.write("locked-contracts", other.replace("status: draft", "status: Archived"))
    assert agent.names() == []
    assert agent.statuses("a", "b") == ["archived"] * 2


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])  # fmt: skip
def test_a_note_by_hand_is_recalled_and_keeps_every_word(agent, encoding, end):
    written = BY_HAND.replace("\n", end).encode(encoding)
    agent.write("mine", written)
    (match,) = agent.recall(tags=("ocr",), ocrmypdf="16.1").matches
    assert match.differences == ("ocrmypdf is 16.10 there, and 16.1 here",)
    assert "## Not a heading" in match.text and "Between us" not in match.text
    assert agent.file("mine").read_bytes() == written
    assert agent.statuses("a", "b", entry="mine") == ["draft", "verified"]
    status = "> **Status: verified.** Its steps have worked on two different tasks.\n\n"
    marked = BY_HAND.replace("no\n---", "no\nstatus: verified\n---")
    marked = marked.replace("## Steps", f"{status}## Steps").replace("\n", end)
    assert agent.note("mine").removeprefix("\ufeff") == marked
    assert agent.learn().action == "appended"
    assert not re.search(r"[\r\n]", agent.note("mine").replace(end, ""))
    assert f"```{end}{end}## Added on" in agent.note("mine")


def test_a_note_without_headings_is_proven_as_a_whole(agent):
    agent.write("plain", "---\ntask_type: backup\n---\nStop the database before copying it.")
    assert agent.statuses("a", "b", "c", entry="plain") == ["draft", "verified", "verified"]
    agent.write("plain", agent.note("plain").replace("Stop", "Lock"))
    assert agent.recall("backup").matches[0].entry.status == "draft"


@pytest.mark.parametrize("ending", ["\n%% to do", "\n```sh\nls"])
def test_nothing_is_appended_where_it_would_be_swallowed(agent, ending):
    agent.learn()
    agent.write(NAME, agent.note() + ending)
    before = agent.note()
    assert agent.learn(parameters={"dpi": 400}).action == "created"
    assert agent.note() == before


def test_records_follow_a_renamed_note_and_pass_to_no_other(agent):
    agent.learn()
    agent.statuses("a", "b")
    agent.write("a-copy", agent.note())
    assert {e.name: e.status for e in agent.report().entries} == {
        NAME: "verified",
        "a-copy.md": "draft",
    }
    agent.file().unlink()
    assert [(e.name, e.status) for e in agent.report().entries] == [(NAME, "verified")]
    agent.file("a-copy").unlink()
    assert agent.learn().entry.status == "draft"


def test_bad_files_are_named_and_stop_nothing(agent, tmp_path):
    agent.learn()
    agent.did("a")
    agent.write("bare", "Just words.")
    agent.write("binary", b"\0\1")
    agent.write("broken", "---\ntask_type: [\n---\n")
    (tmp_path / "outside.md").write_text(agent.note("bare"))
    agent.file("link").symlink_to(tmp_path / "outside.md")
    with (agent.folder.root / "notes/uses/2030-01.jsonl").open("a") as records:
        records.write('{"event": "outco')
    found = agent.recall()
    assert [match.entry.name for match in found.matches] == [NAME]
    stems = sorted(problem.path.split("/")[-1].split(".")[0] for problem in found.problems)
    assert stems == ["2030-01", "bare", "binary", "broken", "link"]
    assert agent.statuses("b") == ["verified"]


def test_the_words_of_a_recall_are_not_saved(agent):
    agent.learn()
    assert agent.recall(task="the dismissal letter of zorblax").matches
    (file,) = (agent.folder.root / "notes/uses").iterdir()
    assert '"recall"' in file.read_text() and "zorblax" not in file.read_text()


def test_recall_does_without_its_record_where_none_can_be_written(agent):
    agent.learn()
    (agent.folder.root / "notes/uses").write_text("In the way.")
    found = agent.recall()
    assert found.matches and "cannot be written" in found.problems[0].reason
    with pytest.raises(WikiError, match="Make notes/uses/ a writable folder"):
        agent.did("a")


@pytest.mark.parametrize(
    "wrong", [{"task": " ?"}, {"entry": "none"}, {"seconds": float("nan")}, {"interventions": -1}]
)
def test_a_wrong_outcome_is_not_recorded(agent, wrong):
    agent.learn()
    with pytest.raises(UsageError):
        agent.did(**{"task": "a"} | wrong)
    assert not (agent.folder.root / "notes/uses").exists()


def test_the_report_names_entries_that_are_read_in_vain(agent):
    agent.learn()
    agent.learn(LOCKED)
    for _ in range(3):
        assert agent.report().unhelpful == ()
        agent.recall()
    assert set(agent.report().unhelpful) == {NAME, "locked-contracts"}
    agent.statuses("a", "b", "-c")
    agent.statuses("a", "-b", entry="locked-contracts")
    assert agent.report().unhelpful == ("locked-contracts",)
    agent.learn(LOCKED, steps=("Decrypt them with `mutool clean` first.",))
    assert agent.report().unhelpful == ()


def test_the_report_compares_runs_and_concludes_only_from_enough(agent):
    agent.learn()
    assert {(group.runs, group.rate) for group in agent.report().groups} == {(0, None)}
    for n in range(8):
        assert all("too few" in line for line in agent.report().findings) == (n < 5)
        agent.did(f"{n}", n < 1, None, task_type=SCANS.task_type, seconds=10 * n, interventions=n)
        agent.did(f"{n}", n < 2, None, task_type="PDF to Markdown", skill="pdf")
        agent.did(f"{n}", skill="pdf")
    agent.did("elsewhere", True, None, task_type="sql")
    found = agent.report(SCANS.task_type)
    assert [(g.runs, g.worked, g.median_seconds, g.mean_interventions) for g in found.groups] == [
        (8, 1, 35, 3.5),
        (8, 2, None, None),
        (8, 8, None, None),
        (0, 0, None, None),
    ]
    assert found.findings == (
        "A skill alone against no skill: no difference that chance would not explain (2 of 8 against 1 of 8).",
        "A skill with the wiki against a skill alone: worked more often (8 of 8 against 2 of 8).",
    )
    assert agent.report().groups[0].runs == 9


def test_the_chance_is_that_of_fishers_test():
    from scipy.stats import fisher_exact

    for a, b, c, d in [(5, 0, 0, 5), (8, 0, 2, 6), (3, 9, 40, 7), (0, 5, 0, 6), (7, 1, 6, 0)]:
        assert chance_of(a, a + b, c, c + d) == pytest.approx(fisher_exact([[a, b], [c, d]])[1])


def test_entries_become_pages_which_a_use_leaves_alone(agent):
    folder = agent.folder
    folder.configure('stamp = true\n[embedding]\nmodel = "sentence-transformers/all-MiniLM-L6-v2"')
    folder.write({"a.md": "# Invoices\n\nInvoices arrive each month."})
    agent.learn(cause="It skips *.pdf in <dir> at 5%% [[load]], see #tag.")
    agent.learn(CHINESE)
    report, page = folder.build(), f"experiences/{NAME}.md"
    assert not (report.warnings or report.pages.held)
    assert folder.fields(page)["category"] == SCANS.task_type
    assert folder.fields(page)["tags"] == list(SCANS.tags)
    assert re.findall("(?m)^## (.*)", folder.text(page))[:2] == ["Situation", "Lessons"]
    assert "Status: draft" in folder.text(page)
    assert "## 经验" in folder.text("experiences/汇总查询超时.md")
    agent.recall()
    agent.did("a")
    assert folder.build().ran == []
    agent.did("b")
    assert folder.build().pages.written == [page]
    assert "Status: verified" in folder.text(page)
    assert folder.differences() == {}
