"""Experience from the command line, from Python, over HTTP and over MCP."""

import asyncio
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from threading import Barrier

import httpx
import mcp
import pytest

from serve import Client, Wiki
from tests.conftest import REPOSITORY
from tests.lessons import NAME, SCANS, Agent
from tests.serving import WIKI, serving
from wiki_build.answering.scope import Scope
from wiki_build.errors import ForbiddenError, NotFoundError

WRITERS = 20
SKILL = "---\nname: pdf\n---\n1. Extract the text.\n"
CORRECTION = {"skill": "pdf", "skill_step": "Extract the text.", "corrected_step": "Run OCR first."}


@pytest.fixture
def served(folder):
    with serving(folder.root) as url:
        yield url


def test_an_mcp_client_goes_round_the_whole_loop(folder):
    # None of it may load the embedding model.
    program = f"import sys; sys.modules['sentence_transformers'] = None; {WIKI[-1]}"
    arguments = ["-c", program, "-C", str(folder.root), "mcp"]
    command = mcp.StdioServerParameters(command=WIKI[0], args=arguments, cwd=REPOSITORY)
    need = {"task_type": SCANS.task_type, "tags": ["ocr"], "environment": {"os": "linux"}}

    async def loop():
        async with mcp.Client(command) as client:

            async def use(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result.content
                return result.content[0].text

            assert "Nothing has been learnt" in await use("recall", **need, task="March invoices")
            failed = await use("outcome", task="March invoices", worked=False, skill="pdf")
            assert "`learn`" in failed
            refusal = await use("learn", fails=True, **need, scenario=SCANS.scenario)
            assert re.findall(r"(?m)^- .*?`(\w+)`", refusal) == [
                *("steps", "verification", "cause", "owner")
            ]
            assert "Status: draft" in await use("learn", **asdict(SCANS) | CORRECTION)
            assert "+1." not in await use("skill_diff", text=SKILL)
            for task, status in (("March invoices", "draft"), ("April receipts", "verified")):
                found = await use("recall", **need, task=task)
                assert SCANS.steps[0] in found and "Status: draft" in found
                entries = json.loads(re.search(r"entries=(\[.*\])", found)[1])
                said = await use("outcome", task=task, worked=True, entries=entries, skill="pdf")
                assert f"{NAME}: {status}" in said
            assert "`skill_diff`" in said
            assert "Status: verified" in await use("recall", **need)
            assert "+1. Run OCR first.\n" in await use("skill_diff", text=SKILL)
            report = await use("experience_report")
            assert re.search(r"a skill alone +0 of 1 .*\na skill with the wiki +2 of 2", report)
            await use("archive_experience", entry=NAME, reason="No scans any more.")
            assert SCANS.steps[0] not in await use("recall", **need)

    asyncio.run(loop())


def lessons(kind):
    """Each has a mark of its own. Distinct ones all want the same file name."""
    for n in range(WRITERS):
        lesson = replace(SCANS, parameters={"mark": f"writer-{n}-was-here"})
        yield replace(lesson, task_type=f"task-{n}") if kind == "distinct" else lesson


def at_once(work, items):
    barrier = Barrier(WRITERS)

    def start(item):
        barrier.wait()
        return work(item)

    with ThreadPoolExecutor(WRITERS) as threads:
        return list(threads.map(start, items))


def assert_none_lost(folder, kind, actions):
    notes = [file.read_text("utf-8") for file in folder.root.glob("notes/experience/*")]
    count = WRITERS if kind == "distinct" else 1
    assert sorted(actions) == ["appended"] * (WRITERS - count) + ["created"] * count
    assert len(notes) == len(Agent(folder).report().entries) == count
    marks = re.findall(r"writer-(\d+)-was-here", "".join(notes))
    assert sorted(map(int, marks)) == list(range(WRITERS))


@pytest.mark.parametrize("kind", ["distinct", "alike"])
@pytest.mark.parametrize("way", ["threads", "http"])
def test_twenty_writers_lose_no_entry_and_no_use(folder, request, way, kind):
    wiki = Client(request.getfixturevalue("served")) if way == "http" else Wiki(folder.root)
    with wiki:
        results = at_once(lambda lesson: wiki.learn(**asdict(lesson)), lessons(kind))
        assert_none_lost(folder, kind, [result.action for result in results])

        def use(number):
            wiki.recall(results[0].entry.task_type, task=f"Task {number}")
            wiki.outcome(f"Task {number}", True, entries=results[0].entry.name)

        at_once(use, range(WRITERS))
        used = [e for e in wiki.experience_report().entries if e.reads]
    assert [(e.reads, e.tasks, e.status) for e in used] == [(WRITERS, WRITERS, "verified")]


@pytest.mark.parametrize("kind", ["distinct", "alike"])
def test_twenty_processes_lose_no_entry(folder, kind):
    # Each has loaded all that it needs before any gets its lesson, so that they truly collide.
    ready = "import filelock, wiki_build.learning.experience.keeping as k; k.content_stems('x')"
    program = f"import wiki_cli.main; {ready}; print(flush=True); {WIKI[-1]}"
    command = [WIKI[0], "-c", program, "-C", str(folder.root), "learn", "--json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": REPOSITORY}
    writers = [subprocess.Popen(command, **pipes) for _ in range(WRITERS)]
    for writer in writers:
        writer.stdout.readline()
    replies = at_once(
        lambda pair: pair[0].communicate(json.dumps(asdict(pair[1])).encode())[0],
        zip(writers, lessons(kind), strict=True),
    )
    assert_none_lost(folder, kind, [json.loads(reply)["action"] for reply in replies])


def test_http_takes_plain_json_and_gives_what_python_gets(folder, served):
    def post(route, **body):
        return httpx.post(f"{served}/api/{route}", json=body, trust_env=False)

    assert len(post("learn").json()["lacks"]) == 8
    assert post("learn", **asdict(SCANS) | {"environment": {"python": 3.10}}).status_code == 422
    figures = {"parameters": {"dpi": 300, "ocr": True, "scale": 0.5, "gap": "a  b"}}
    assert post("learn", **asdict(SCANS) | CORRECTION | figures).json()["action"] == "created"
    text = post("recall", task_type=SCANS.task_type).json()["matches"][0]["text"]
    assert '- `dpi=300`\n- `ocr=true`\n- `scale=0.5`\n- `gap="a  b"`' in text
    with Client(served) as client:
        for task in "ab":
            client.outcome(task, True, entries=NAME, seconds=3)
        for ask in (lambda w: w.experience_report(), lambda w: w.skill_diff(SKILL), Wiki.recall):
            assert ask(client) == ask(Wiki(folder.root))
        with pytest.raises(NotFoundError):
            client.archive_experience("no-such-entry", "Gone.")


def test_a_scope_must_reach_the_notes_and_a_reader_leaves_no_trace(folder):
    Agent(folder).learn()
    before = folder.snapshot()
    outside, reader = (Wiki(folder.root, scope=s) for s in (Scope(("raw",)), Scope(None, True)))
    writes = [Wiki.learn, lambda w: w.outcome("a", True), lambda w: w.archive_experience(NAME, "x")]
    reads = [Wiki.recall, Wiki.experience_report, lambda w: w.skill_diff(SKILL)]
    for wiki, calls in ((outside, writes + reads), (reader, writes)):
        for call in calls:
            with pytest.raises(ForbiddenError):
                call(wiki)
    assert reader.recall(SCANS.task_type).matches
    assert folder.snapshot() == before
    inside = Wiki(folder.root, scope=Scope(("notes/experience",)))
    assert inside.outcome("a", True, entries=NAME).entries[0].tasks == 1


def test_the_commands(folder):
    assert len(folder.json("learn", "--tag", "pdf", status=1)["lacks"]) == 7
    given = json.dumps(asdict(replace(SCANS, owner="")))
    assert folder.run("learn", typed=given).exit_code == 1
    assert f"Saved as {NAME}" in folder.run("learn", "-", "--owner", "x", typed=given).stdout
    flags = ["--task-type", "sql", "--tag", "a,b", "--env", "pg 16", "--param", "x=a=b"]
    words = ["--scenario", "Totals time out.", "--step", "Add an index.", "--owner", "data team"]
    assert folder.run("learn", *flags, *words, "--verification", "Timed it twice.").exit_code == 0
    text = folder.run("recall", "sql", "--tag", "b", "--env", "pg=16.2").stdout
    assert "`pg=16`" in text and "`x=a=b`" in text and "--entry totals-time-out --worked" in text
    assert "- sql: a, b\n" in folder.run("recall").stdout
    assert folder.run("outcome", "a", "--entry", NAME).exit_code == 2
    failed = folder.run("outcome", "a", "--failed", "--entry", NAME, "--note", "Out of memory.")
    assert f"wiki learn --entry {NAME}" in failed.stdout
    report = folder.run("experience", "report").stdout
    assert f"- {NAME}: failed in 1 of 1 runs. Last failure: Out of memory." in report
    assert folder.json("experience", "archive", NAME, "Too", "old")["entries"][0]["reason"] == "Too old"  # fmt: skip
    assert "draft" in folder.run("experience", "archive", NAME, "--undo").stdout


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("{", "not an entry in JSON"),
        ("[]", "Expected `object`"),
        ('{"step": []}', "no field is called `step`"),
        ('{"tags": "pdf"}', "`tags`"),
        (json.dumps({"scenario": "x" * 30_000}), "`scenario` is too long"),
    ],
    ids=range(5),
)
def test_bad_json_is_explained(folder, typed, said):
    result = folder.run("learn", typed=typed)
    assert result.exit_code == 2 and said in result.stderr
