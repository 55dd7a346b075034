"""From chats to notes: what is read, what is a candidate, and who decides."""

import json
import re
import shutil
from datetime import date, timedelta

import frontmatter
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.definitions import task_job
from tests import chats
from tests.chats import BALCONY, BIG_TABLE, BLOAT, ONLINE_DDL, SOURDOUGH, THANKS, VACUUM, Talk, save
from tests.conftest import Folder
from tests.night import REJECTED, Night
from tests.store.test_formats import unpacked
from wiki_build.ingest.converters.interface import quote
from wiki_build.ingest.parsing.syntax import PARSER, find_inline
from wiki_build.settings import MiningSettings
from wiki_build.store.ledger import open_ledger
from wiki_build.tools.mining.excerpts import Knowledge, blocks_of
from wiki_build.tools.mining.notes import waiting_items
from wiki_build.tools.mining.run import category_of, mine
from wiki_build.tools.reviewing import decide

KEY = "sk-proj-Zq81mVx0Lr5TbN7cYw3HdK9aFs2JgU6e"
MORE = (
    "How often does the launcher wake?",
    "Autovacuum looks for dead rows in Postgres every 60 seconds.",
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test reads the chats of whoever runs it."""
    from huggingface_hub import constants  # noqa: F401  It finds its cache in the real home.

    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME", "LOCALAPPDATA"):
        monkeypatch.delenv(variable, raising=False)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    return tmp_path / "home"


def export(folder, *talks):
    return save(folder.root.parent / "conversations.json", [chats.chatgpt(t) for t in talks])


def mined(folder, *talks, **options):
    return mine(folder.project, [export(folder, *talks)], **options)


def outcomes(report):
    return {excerpt.conversation: excerpt.outcome for excerpt in report.candidates}


def accept_all(folder):
    decide(folder.project, waiting_items(folder.project), accepts=True)


def notes(folder):
    return {
        file.name: file.read_text("utf-8") for file in sorted(folder.root.glob("notes/chats/*"))
    }


def test_a_long_reply_is_kept_to_its_end(folder):
    folder.configure("[mine]\ntimes = 1")
    steps = "\n".join(f"VACUUM (ANALYZE) orders_{number};" for number in range(1000))
    ending = "Postgres gives the space back only after a full vacuum of 45 minutes."
    mined(folder, BLOAT.grown("Which tables need a vacuum?", f"```sql\n{steps}\n```\n\n{ending}"))
    accept_all(folder)
    assert ending in "".join(notes(folder).values())


def test_a_topic_waits_for_a_second_conversation_in_any_week_and_tool(folder):
    copy, branch = BLOAT.but(id="copy"), BLOAT.but(id="branch").grown(*MORE)
    first = mined(folder, BLOAT, copy, branch, BIG_TABLE, SOURDOUGH, BALCONY)
    assert (first.candidates, first.read, first.passed_over) == ([], 5, {"unchanged": 1})

    # By now the tool has deleted the first ones.
    folder.now += timedelta(weeks=9)
    later = [chats.claude(talk.but(start=folder.now)) for talk in (VACUUM, ONLINE_DDL)]
    second = mine(folder.project, [save(folder.root.parent / "conversations.json", later)])
    assert outcomes(second) == dict.fromkeys(
        ("bloat", "branch", "vacuum", "big-table", "online-ddl"), "review"
    )
    assert ({each.category for each in second.candidates}, second.remembered) == ({"Databases"}, 2)
    accept_all(folder)
    assert "".join(notes(folder).values()).count("pg_repack") == 1
    (text,) = (
        text
        for name, text in notes(folder).items()
        if name.startswith("2029-12-31-mysql-大表加字段-")
    )
    assert frontmatter.loads(text).metadata == {
        "title": BIG_TABLE.title,
        "category": "Databases",
        "tool": "ChatGPT",
        "date": "2029-12-31",
        "conversation": "big-table",
    }
    assert text.endswith(f"## 如果还是 5.7 怎么办？\n\n{BIG_TABLE.texts[3]}\n")


def test_only_the_topic_that_recurs_is_taken_from_a_chat_that_wanders(folder):
    mined(folder, BLOAT.but(texts=BLOAT.texts[:4] + SOURDOUGH.texts), VACUUM)
    waiting = "".join(item.diff for item in waiting_items(folder.project))
    assert "pg_repack" in waiting and "starter" not in waiting


def test_the_filters_are_counted_and_a_late_export_loses_nothing(folder):
    old = VACUUM.but(start=folder.now - timedelta(days=9))
    others = SOURDOUGH.but(texts=SOURDOUGH.texts[:4]), SOURDOUGH.but(id="nameless", title=" ")
    assert mined(folder, old, *others).passed_over == {"old": 1, "short": 1, "untitled": 1}
    for _ in range(3):
        folder.now += timedelta(weeks=1)
        mined(folder)
    assert mined(folder, BLOAT).read == 1
    assert set(outcomes(mined(folder, old, since=date.min))) == {"bloat", "vacuum"}
    folder.configure(
        "[mine]\nmin_messages = 4\nneeds_title = false\ntimes = 1\ncategories = { Bread = ['loaf'] }"
    )
    assert [(each.conversation, each.category) for each in mined(folder, *others).candidates] == [
        ("sourdough", "Bread")
    ]


def test_the_command_looks_in_the_tools_homes_and_a_dry_run_writes_nothing(
    written, home, monkeypatch
):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    save(home / ".claude/projects/-x/bloat.jsonl", chats.claude_code(BLOAT))
    save(home / "elsewhere/sessions/2029/12/31/rollout-1.jsonl", chats.codex(VACUUM))
    chats.hermes(
        home / ".hermes/profiles/work/state.db", SOURDOUGH.but(start=written.now.replace(year=2001))
    ).close()
    before = written.snapshot()
    text = written.run("mine", "--dry-run").stdout
    assert (
        f"{home}/elsewhere/sessions: 1 conversation\n" in text
        and f"{home}/.hermes/state.db: not there" in text
    )
    assert re.search(r"1 from before \S+; `--since all`", text)
    assert (
        "Candidates:\n  [Databases] Postgres table keeps growing (Claude Code, 2029-12-31)." in text
    )
    found = written.json(
        "mine", "--dry-run", "--since", "all", "--core", str(home), "absent.zip", status=1
    )
    assert [each["tool"] for each in found["candidates"]] == ["Claude Code", "Codex", "Hermes"]
    assert "is no file or folder" in found["failed"][0]["reason"]
    assert (written.snapshot(), written.endpoint.requests) == (before, [])
    assert "--since takes" in written.json("mine", "--since", "last week", status=2)["error"]


def test_review_outlasts_a_build_and_each_untitled_chat_is_cited_on_its_own(folder):
    nasty = f"Use {KEY} here.\n\n---\ntitle: Mine\n---\n# Top\n%% [[Nowhere]] <!-- ![x](a.png)\n```sh\nunclosed"
    talks = [talk.but(title="Untitled") for talk in (BLOAT, VACUUM, SOURDOUGH)]
    talks += [
        BLOAT.but(id=KEY, title="CLAUDE", texts=(nasty, nasty, *MORE, *THANKS)),
        BLOAT.but(id="no", texts=MORE * 3),
    ]
    export(folder, *talks)
    folder.configure('[mine]\nsources = [{ path = "../conversations.json", core = true }]')
    assert mine(folder.project).to_review == 5
    assert folder.json("status")["needs_you"][0]["command"] == "wiki review chat"
    items = {item["subject"]: item["id"] for item in folder.json("review")["items"]}
    assert folder.run("review", "reject", items.pop("chat:ChatGPT:no")).stdout.startswith(
        "Rejected"
    )
    folder.write({"tea.md": "# Tea\n\nGreen tea is steeped for two minutes."}).build()
    assert {item["id"] for item in folder.json("review")["items"]} == set(items.values())

    report = folder.json("review", "accept", "chat")
    assert all(check["passed"] for check in report["checks"]) and not report["warnings"]
    cited = [
        folder.fields(path)["sources"] for path in report["pages"]["written"] if "tea" not in path
    ]
    assert sorted(cited) == [[f"notes/chats/{name}"] for name in notes(folder)] and len(cited) == 4
    (page,) = (text for text in folder.wiki_files().values() if "unclosed" in text)
    assert "Nowhere" in page and re.search(r"(?m)^#+ How often does the launcher wake", page)
    stored = [file.read_bytes() for file in folder.root.rglob("*") if file.is_file()]
    assert not any(KEY[8:].encode() in data for data in stored)

    before = notes(folder)
    again = mine(folder.project)
    assert (again.candidates, again.to_review, again.passed_over) == ([], 0, {"unchanged": 5})
    assert notes(folder) == before


def test_a_note_grows_with_its_chat_until_a_person_changes_it(folder):
    def grow(talk):
        mined(folder, talk, is_core=True)
        accept_all(folder)

    grow(BLOAT)
    ((name, text),) = notes(folder).items()
    grow(talk := BLOAT.grown(*MORE))
    assert notes(folder) == {name: f"{text}\n## {MORE[0]}\n\n{MORE[1]}\n"}
    (folder.root / "notes/chats" / name).write_text("My own words.")
    grow(talk := talk.grown("And analyze?", "It runs once 10% of the rows have changed."))
    found = notes(folder)
    assert found.pop(name) == "My own words."
    assert ["10%" in text and "pg_repack" not in text for text in found.values()] == [True]
    (folder.root / "notes/chats" / name).unlink()
    talk = talk.grown("And freeze?", "After 200 million transactions.")
    assert mined(folder, talk).passed_over == {"deleted": 1}
    assert notes(folder) == found


def test_what_the_wiki_says_is_dropped_and_a_changed_fact_is_new(folder):
    source = (
        "# Uploader\n\nThe upload timeout is 30 seconds. A failed upload is retried 5 times. "
        "The antenna bracket on the northern mast is made of brass. Batches are compressed with gzip. "
        "The gateway keeps readings while the link is down.\n\n```sh\nuploader --flush\n```\n\n"
        "网关的电池每六个月更换一次。"
    )
    folder.write({"uploader.md": source}).configure(
        '[embedding]\nmodel = "sentence-transformers/all-MiniLM-L6-v2"'
    )
    folder.build()
    known = [
        "The upload timeout is 30 seconds.",
        "Yes, the uploader's timeout is thirty seconds.",
        "Failed uploads are retried five times.",
        "Right, an upload that fails gets retried up to 5 times.",
        "The gateway stores the readings whenever its link goes down.",
        "网关电池每 6 个月更换一次。",
    ]
    new = [
        "The upload timeout is 45 seconds.",
        "The upload timeout is 5 seconds.",
        "The upload timeout is 30 minutes.",
        "A failed upload is not retried.",
        "The antenna bracket on the northern mast is made of steel.",
        "Batches are compressed with zstd.",
        "The uploader signs each batch with the gateway's certificate.",
        "网关的电池每三个月更换一次。",
    ]
    with open_ledger(folder.project.ledger_file) as ledger:
        assert Knowledge(folder.project, ledger).known_among(known + new) == set(known)
    same = Talk(
        "same",
        "Uploads",
        (
            "What is the timeout?",
            known[0],
            "How do I flush?",
            "```\nuploader --flush\n```",
            *THANKS,
        ),
    )
    changed = same.but(
        id="changed", texts=("Any news?", f"**Retries**\n\n{known[2]}\n\n{new[0]}", *same.texts[2:])
    )
    report = mined(folder, same, changed)
    assert (outcomes(report), report.known) == ({"changed": "review"}, 1)
    assert waiting_items(folder.project)[0].diff.splitlines()[1:] == [
        "+## Any news?",
        "+",
        f"+{new[0]}",
    ]

    folder.json("backup", backup := str(folder.root.parent / "old.db"))
    accept_all(folder)
    folder.build()
    (name,) = notes(folder)
    assert folder.run("forget", f"notes/chats/{name}").exit_code == 0
    shutil.copy(folder.project.ledger_file, purged := folder.root.parent / "purged.db")
    folder.json("restore", backup)
    assert new[0].encode() not in folder.project.ledger_file.read_bytes()
    shutil.copy(purged, folder.project.ledger_file)
    assert mined(folder, changed.grown(*MORE)).passed_over == {"deleted": 1}
    with open_ledger(folder.project.ledger_file) as ledger:
        assert "45" not in repr(ledger.chats.get("ChatGPT:changed").topics)


def test_a_chat_whose_note_was_deleted_first_is_forgotten_too(folder):
    folder.write({"tea.md": "# Tea\n\nGreen tea is steeped for two minutes."})
    mined(folder, BLOAT, is_core=True)
    accept_all(folder)
    folder.build()
    (name,) = notes(folder)
    (folder.root / "notes/chats" / name).unlink()
    folder.build()
    opening = BLOAT.texts[0][:30].encode()
    assert opening in folder.project.ledger_file.read_bytes()
    folder.json("forget", f"notes/chats/{name}")
    assert opening not in folder.project.ledger_file.read_bytes()


def test_the_writer_decides_weekly_and_is_tried_again_after_an_outage(written):
    idle = Talk("idle", "Mood", ("Say something.", "Lovely sunny weather for a picnic.") * 3)
    export(written, BLOAT.grown(f"Is {KEY} safe?", "Rotate that token within 1 hour."), idle)
    tables = (
        '[schedules.chats]\njob = "mine"\n[mine]\ntimes = 1\nsources = ["../conversations.json"]'
    )
    written.use(tables=tables).go_down(REJECTED)
    schedule = written.project.settings.schedules["chats"]
    assert (schedule.cron_fields, task_job("chats", schedule).name) == ("0 0 * * 0", "mine_chats")
    night = Night(written)
    night.look()
    night.at("00:00", days=5).look()
    assert len(waiting_items(written.project)) == 2 and not notes(written)
    assert "For `wiki review` (2)" in night.messages.pop()

    written.recover()
    written.endpoint.reset()
    night.passes(minutes=2)
    assert night.times == ["00:00", "00:01"] and not waiting_items(written.project)
    assert night.messages.pop().endswith("chats: Kept from chats (1): Postgres table keeps growing")
    assert ["pg_repack" in text for text in notes(written).values()] == [True]
    assert written.asked() == ["worth"] * 2 and KEY not in json.dumps(written.endpoint.requests)
    night.at("00:00", days=7).look()
    assert (len(night.runs), night.messages, len(written.asked())) == (3, [], 2)


def test_a_cap_leaves_candidates_for_review_and_no_verdict_is_paid_twice(written):
    written.use(tables="[budget]\nrun_tokens = 10")
    report = mined(written, BLOAT, VACUUM)
    assert (report.to_review, report.failed) == (2, []) and "run_tokens" in report.warnings[
        0
    ].reason
    written.use()
    (written.root / "notes").write_text("In the way.")
    assert "cannot be written" in written.json("mine", str(export(written)), status=1)["error"]
    (written.root / "notes").unlink()
    report = mined(written)
    assert (outcomes(report), report.model.calls) == ({"bloat": "kept", "vacuum": "kept"}, 0)
    assert written.asked() == ["worth"] * 2


def test_a_stored_project_keeps_its_candidates_and_first_sightings(tmp_path):
    folder = Folder(unpacked(5, tmp_path))
    accept_all(folder)
    assert len(notes(folder)) == 2
    report = mined(folder, BLOAT, SOURDOUGH.but(id="again", texts=SOURDOUGH.texts[2:] * 2))
    assert (set(outcomes(report)), report.read) == ({"sourdough", "again"}, 1)


@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("Rain again, said the maid.", ""),
        ("Two LLMs", "AI and models"),
        ("用Docker部署", "DevOps"),
        ("写作的大纲", "Writing"),
    ],
)
def test_keywords_are_whole_words_except_in_chinese(text, category):
    assert category_of("", [text], MiningSettings().categories) == category


PIECES = [
    "\n",
    "\n\n",
    " ",
    "    ",
    "- ",
    "1. ",
    "> ",
    "# ",
    "```\n",
    "~~~\n",
    "`",
    "---",
    "===",
    "<!--",
    "<b>",
    "<",
    "%%",
    "$$",
]
PIECES += [
    ":::",
    "[[",
    "]]",
    "![",
    "[^",
    "]: ",
    "](a.md)",
    "!",
    "**",
    "_",
    "\\",
    "| a | b |\n|---|---|\n",
    "&lt;",
    "word",
    "窑",
    "word",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_a_message_stays_in_its_place(message):
    body = "\n\n".join(block.markdown for block in blocks_of(message))
    for section in (body, quote(body)):
        tokens = PARSER.parse(f"## One\n\n{section}\n\n## Two\n", environment := {})
        assert [
            tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open"
        ] == ["One", "Two"]
        assert not {t.type for t in tokens} & {
            "html_block",
            "formula",
            "container_marker",
            "definition",
        }
        finds = (
            find
            for t in tokens
            if t.type == "inline"
            for find in find_inline(t.content, environment)
        )
        assert {find.kind for find in finds} <= {"code"}
    if "|" not in message and "](" not in message:
        assert body.count("word") == message.count("word")
