"""Each chat format gives the visible words of its conversations, and nothing else."""

import io
import json
import sqlite3
import zipfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import chats
from tests.chats import BIG_TABLE, BLOAT, VACUUM, code_line, codex_item, insert, node, save
from wiki_build.store.records import Problem
from wiki_build.tools.mining.formats import chatgpt, claude, claude_code, codex, interface
from wiki_build.tools.mining.formats.interface import Chat, Message, Record, Skipped
from wiki_build.tools.mining.places import Place, chats_in
from wiki_build.tools.mining.run import mark_of, unread_exchanges


def read(path):
    skipped = Skipped()
    found = list(chats_in(Place(path), skipped))
    problems = {
        each.path.rpartition("/")[2]: each.reason for each in found if isinstance(each, Problem)
    }
    return [each for each in found if isinstance(each, Chat)], problems, +skipped


def read_as(format, content, *more):
    records = Record(content) if isinstance(content, dict) else map(Record, content)
    return format.read(records, *more)


def said(chat):
    return [message.text for message in chat.messages]


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return data.getvalue()


def test_every_kind_is_told_by_its_content_and_one_bad_file_stops_no_other(tmp_path):
    def talk(name):
        return BIG_TABLE.but(id=name)

    parts = {f"conversations-00{n}.json": [chats.chatgpt(talk(f"part{n}"))] for n in (0, 1)}
    save(tmp_path / "a.ZIP", zipped(**parts, **{"user.json": {}, "export_manifest.json": {}}))
    inner = zipped(
        **{"conversations.json": [chats.claude(talk("nested"))], "users.json": [{"uuid": "u"}]}
    )
    save(tmp_path / "b.zip", zipped(**{"inner.zip": inner}))
    save(
        tmp_path / "c.json",
        "\ufeff" + json.dumps([chats.claude(talk("bom"))], indent=1, ensure_ascii=False),
    )
    save(
        tmp_path / ".claude/projects/-x/1.jsonl",
        chats.as_lines(chats.claude_code(talk("torn"))) + '{"type": "us',
    )
    save(
        tmp_path / ".claude/projects/-x/1/subagents/agent-1.jsonl", chats.claude_code(talk("agent"))
    )
    save(tmp_path / ".claude/history.jsonl", [{"display": "Why?"}])
    packed = zstandard.compress(chats.as_lines(chats.codex(talk("zst"))).encode())
    save(tmp_path / ".codex/archived_sessions/rollout-1.jsonl.zst", packed)
    save(
        tmp_path / ".codex/session_index.jsonl",
        [{"id": "zst", "thread_name": n} for n in ("Old", BIG_TABLE.title)],
    )
    chats.hermes(tmp_path / "odd #name?/state.db", talk("db")).close()
    save(
        tmp_path / "cut/conversations.json",
        json.dumps([chats.chatgpt(talk(n)) for n in ("cut", "lost")])[:-90],
    )
    save(tmp_path / "broken.zip", zipped(**parts)[:-60])
    save(tmp_path / "broken.db", b"SQLite format 3\0" + b"\1" * 200)
    save(tmp_path / "tsconfig.json", "[1, oops")
    before = sorted(tmp_path.rglob("*"))

    found, problems, skipped = read(tmp_path)
    assert {chat.id: chat.tool for chat in found} == {
        **dict.fromkeys(("part0", "part1", "cut"), "ChatGPT"),
        **dict.fromkeys(("nested", "bom"), "Claude"),
        **{"torn": "Claude Code", "zst": "Codex", "db": "Hermes"},
    }
    last = max(time for *_, time in BIG_TABLE.turns())
    assert {(c.title, *said(c), c.last_active) for c in found} == {
        (BIG_TABLE.title, *BIG_TABLE.texts, last)
    }
    assert set(problems) == {"conversations.json", "broken.zip", "broken.db"} and not skipped
    assert "is cut off" in problems["conversations.json"]
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("manifest-1.json", '{"files": []}', "Download the one with the conversations"),
        ("users.json", [{"uuid": "u"}], "holds no conversations"),
        ("photos.zip", zipped(**{"a.png": b""}), "holds no conversations"),
        ("empty.json", "", "holds no conversations"),
        ("wide.json", "[]".encode("utf-16"), "UTF-16"),
        (
            "long.json",
            [{"mapping": {}, "title": "a " * 200_000}],
            "has a conversation of more than",
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_named_file_is_refused_with_the_cause(tmp_path, monkeypatch, name, content, reason):
    monkeypatch.setattr(interface, "MAX_RECORD_BYTES", 2**17)
    assert reason in read(save(tmp_path / name, content))[1][name]


def test_half_an_emoji_and_a_bad_byte_spoil_nothing_else(tmp_path):
    texts = ("cut \ud83d", "\ude00 whole 😀 \\ud83d", "BYTE", " 窑😀" * 30_000)
    data = json.dumps([chats.chatgpt(BLOAT.but(texts=texts))]).encode().replace(b"BYTE", b"a\xffb")
    (chat,), _, _ = read(save(tmp_path / "c.json", data))
    assert said(chat) == ["cut \ufffd", "\ufffd whole 😀 \\ud83d", "a\ufffdb", texts[3]]


def test_no_escape_is_cut_in_two_wherever_the_reader_pauses(tmp_path):
    text = "窑😀\\" * 12_000
    for shift in range(20):
        content = json.dumps([chats.chatgpt(BLOAT.but(texts=("a" * shift + text, "So.")))])
        (chat,), _, _ = read(save(tmp_path / "c.json", content))
        assert said(chat) == ["a" * shift + text, "So."]


def test_chatgpt_gives_the_visible_branch():
    cite = "\ue200cite\ue202turn0search1\ue201"
    marked = f'\ue200entity\ue202["city","Stoke","in England"]\ue201 has \ue200url\ue202a museum\ue202https://example.org/m\ue201.{cite}\ue200cite\ue202x\ue201'
    references = [{"matched_text": cite, "items": [{"url": "https://example.org/k"}]}]
    speech = [
        {"content_type": "image_asset_pointer"},
        {"content_type": "audio_transcription", "text": "Which kiln?"},
    ]
    rows = [
        ("system", "Be brief.", {}),
        ("user", {"content_type": "user_editable_context"}, {}),
        ("user", {"content_type": "multimodal_text", "parts": speech}, {}),
        ("assistant", {"content_type": "thoughts"}, {}),
        ("assistant", "Hm.", {"metadata": {"is_thinking_preamble_message": True}}),
        ("assistant", "Unseen.", {"metadata": {"is_visually_hidden_from_conversation": True}}),
        ("assistant", {"content_type": "code", "text": "search()"}, {"recipient": "web"}),
        ("tool", "Results.", {}),
        ("assistant", {"content_type": "hologram"}, {}),
        ("assistant", marked, {"metadata": {"content_references": references}}),
        ("assistant", {"content_type": "code", "language": "sh", "text": "ls"}, {}),
        ("assistant", ':::writing{id="1"}\nA draft.\n:::', {}),
    ]
    mapping = node("old", "2", "assistant", "Regenerated.", 5)
    for number, (role, content, more) in enumerate(rows):
        mapping |= node(
            str(number), str(number - 1), role, content, 9 if number == 10 else None, **more
        )
    expected = [
        "Which kiln?",
        "Stoke has [a museum](<https://example.org/m>).([example.org](<https://example.org/k>))",
        "```sh\nls\n```",
        "A draft.",
    ]
    for leaf in ("11", "dangling", None):
        skipped = Skipped()
        chat = read_as(
            chatgpt, {"conversation_id": "c", "mapping": mapping, "current_node": leaf}, skipped
        )
        assert (said(chat), chat.id, skipped.total()) == (expected, "c", 1)
    circle = node("a", "b", "user", "One") | node("b", "a", "assistant", "Two")
    assert said(read_as(chatgpt, {"mapping": circle}, skipped)) == ["One", "Two"]


def test_claude_gives_the_newest_branch_from_its_blocks():
    record = chats.claude(BLOAT.but(texts=("Why?", "First try.", "Edited?", "Flat")))
    edited, reply = record["chat_messages"][2:]
    edited |= {
        "parent_message_uuid": chats.NO_PARENT,
        "content": [],
        "attachments": [{"extracted_content": "Upload"}],
    }
    edited["text"] += "\n```\nThis block is not supported on your current device yet.\n```"
    reply["content"] = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "text", "text": "Cone 6."},
        {
            "type": "tool_use",
            "name": "artifacts",
            "input": {"type": "text/markdown", "content": "A plan."},
        },
        {
            "type": "tool_use",
            "name": "create_file",
            "input": {"path": "a.py", "file_text": "x = 1"},
        },
        {"type": "tool_use", "name": "str_replace", "input": {"new_str": "x = 2"}},
        {"type": "tool_result", "text": "Done"},
    ]
    assert said(read_as(claude, record, Skipped())) == [
        "Edited?",
        "Cone 6.\n\nA plan.\n\n```py\nx = 1\n```",
    ]
    assert said(read_as(claude, record | {"current_leaf_message_uuid": "m1"}, Skipped())) == [
        "Why?",
        "First try.",
    ]
    for message in record["chat_messages"]:
        del message["parent_message_uuid"]
    assert len(said(read_as(claude, record, Skipped()))) == 4


def test_claude_code_gives_the_live_thread_through_a_compaction(tmp_path):
    def text(words):
        return {"type": "text", "text": words}

    def queued(words):
        return {"type": "queue-operation", "operation": "enqueue", "content": words}

    injected = [
        "<command-name>/clear</command-name>",
        "<local-command-stdout>x",
        "<session-start-hook>x",
        "[Request interrupted by user]",
    ]
    lines = [
        {"type": "file-history-snapshot"},
        code_line(
            "1",
            None,
            "user",
            [
                text("<ide_selection>a</ide_selection>"),
                text("Why?<system-reminder>Hush</system-reminder>"),
            ],
            cwd="/a/b",
        ),
        code_line("undone", "1", "assistant", [text("Rewound.")]),
        code_line("2", "1", "assistant", [{"type": "thinking"}, text("One.")], "r"),
        code_line("3", "2", "assistant", [{"type": "tool_use"}], "r"),
        code_line("aside", "3", "assistant", [text("Two.")], "r"),
        queued("And the lid?"),
        queued("Go on."),
        code_line(
            "4", "3", "user", [{"type": "tool_result", "content": "Output"}, *map(text, injected)]
        ),
        code_line("5", "4", "user", "Caveat", isMeta=True),
        {
            "type": "system",
            "subtype": "compact_boundary",
            "uuid": "6",
            "parentUuid": None,
            "logicalParentUuid": "5",
        },
        code_line("7", "6", "user", "So far", isCompactSummary=True),
        {"type": "progress", "uuid": "8", "parentUuid": "7"},
        code_line("9", "8", "user", "Go on."),
        code_line("side", "9", "assistant", [text("A subagent.")], isSidechain=True),
        code_line("team", "9", "user", "A teammate.", teamName="t"),
    ]
    file = save(tmp_path / "s1.jsonl", "not json\n" + chats.as_lines(lines))
    (chat,), _, skipped = read(file)
    assert said(chat) == ["Why?", "One.\n\nTwo.", "And the lid?", "Go on."]
    assert (chat.id, chat.title, chat.folder, skipped.total()) == ("s1", "Why?", "/a/b", 1)
    for field in ("summary", "lastPrompt", "aiTitle", "customTitle"):
        lines = [{field: "Earlier"}, {field: field}, *lines]
        assert read_as(claude_code, lines, file, skipped).title == field


def test_codex_gives_each_turn_once_without_what_was_injected_or_undone(tmp_path):
    meta, *turns = chats.codex(
        BLOAT.but(texts=("Why?", "Because.", "Oops", "Undone.")), forked_from_id="vacuum"
    )
    lines = [
        meta,
        {"type": "session_meta", "payload": {"id": "vacuum"}},
        codex_item("developer", "Rules"),
        codex_item("user", "# AGENTS.md instructions for x", "<environment_context>x", "<skill>x"),
        *turns,
        {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
        codex_item("user", "# Context from my IDE\n## My request for Codex:\nAnd then?"),
        {
            "type": "event_msg",
            "payload": {"type": "item_completed", "item": {"type": "UserMessage"}},
        },
        {"type": "response_item", "payload": {"type": "function_call_output", "output": "x"}},
    ]
    file = tmp_path / "rollout-2029-12-31T09-00-00-thread_again.jsonl"
    chat = read_as(codex, lines, file, Skipped())
    assert (said(chat), chat.id, chat.title, chat.origin) == (
        ["Why?", "Because.", "And then?"],
        "bloat",
        "Why?",
        "vacuum",
    )
    (early,), _, _ = read(save(file, [codex_item("user", "Bare")["payload"]]))
    assert (said(early), early.id) == (["Bare"], "thread")
    assert read_as(
        codex, chats.codex(BLOAT, source={"subagent": "review"}), file, Skipped()
    ).is_automatic


def test_hermes_is_read_through_its_log_and_its_compressions(tmp_path):
    file = tmp_path / "state.db"
    database = chats.hermes(file, BLOAT.but(texts=("Why?", "Because.")))
    database.execute("UPDATE sessions SET end_reason = 'compression'")
    database.execute("UPDATE messages SET active = 0, compacted = 1")
    child = {"parent_session_id": "bloat", "started_at": 2e9}
    insert(database, "sessions", id="next", **child)
    insert(database, "sessions", id="branch", model_config='{"_branched_from": "bloat"}', **child)
    insert(database, "sessions", id="helper", model_config='{"_delegate_from": "bloat"}', **child)
    insert(database, "sessions", id="nightly", source="cron")
    for row in (
        {"role": "user", "content": "So far", "_compressed_summary": 1},
        {"role": "user", "content": "Why?", "timestamp": BLOAT.start.timestamp()},
        {"role": "user", "content": "Undone", "active": 0},
        {"role": "tool", "content": "Output"},
        {
            "role": "user",
            "content": '\0json:[{"type": "text", "text": "Look."}, {"type": "image_url"}]',
        },
        {"role": "assistant", "codex_message_items": '[{"content": [{"text": "I see."}]}]'},
    ):
        insert(database, "messages", session_id="next", **row)
    before = file.read_bytes(), file.with_name("state.db-wal").read_bytes()
    found = {chat.id: chat for chat in read(file)[0]}
    assert said(found["bloat"]) == ["Why?", "Because.", "Look.", "I see."]
    assert {name: (chat.origin, chat.is_automatic) for name, chat in found.items()} == {
        "bloat": ("", False),
        "branch": ("bloat", False),
        "helper": ("", True),
        "nightly": ("", True),
    }
    assert (file.read_bytes(), file.with_name("state.db-wal").read_bytes()) == before
    database.close()

    early = sqlite3.connect(tmp_path / "early.db")
    early.executescript("""CREATE TABLE sessions (id); CREATE TABLE messages (id, session_id, role, content);
        INSERT INTO sessions VALUES (1); INSERT INTO messages VALUES (2, 1, 'user', 'B'), (1, 1, 'user', 'A');""")
    early.close()
    assert said(read(tmp_path / "early.db")[0][0]) == ["A", "B"]


ANYTHING = st.sampled_from(
    [None, True, 0, -1, 1e400, 10**400, "", "n1", "user", "nan", [], [[]], [{}], {}, {"text": 1}]
)


@settings(max_examples=80)
@given(st.data())
def test_a_field_of_any_type_crashes_no_reader(tmp_path_factory, data):
    def spoiled(value):
        if not (value and isinstance(value, dict | list)) or data.draw(st.integers(0, 4)) == 4:
            return data.draw(ANYTHING)
        key = data.draw(
            st.sampled_from(list(value) if isinstance(value, dict) else range(len(value)))
        )
        value[key] = spoiled(value[key])
        return value

    file, skipped = tmp_path_factory.getbasetemp() / "log.jsonl", Skipped()
    for module, write in (
        (chatgpt, chats.chatgpt),
        (claude, chats.claude),
        (claude_code, chats.claude_code),
        (codex, chats.codex),
    ):
        content = write(VACUUM)
        spoiled(content)
        if isinstance(content, dict):
            chat = read_as(module, content, skipped)
        else:
            chat = read_as(
                module, [line for line in content if isinstance(line, dict)], file, skipped
            )
        assert all(isinstance(text, str) for text in (chat.id, chat.title, *said(chat)))
        assert 0 <= chat.last_active < 1e11


PASTED = [
    "<project>\n  <version>2</version>\n</project>",
    '<div class="a">Hello <b>you</b></div>',
    "<order_item>\n  <sku>7</sku>\n</order_item>",
    "<my-widget>Hello there</my-widget>\nWhy is this blank?",
    "<skill><level>3</level></skill> Is this valid?",
    "What does <system-reminder> mean in my log? It comes twice.",
    "# Background\nThe kiln is slow.\n\n## My request:\nSay why.",
    "[IMPORTANT: read all] the kiln is slow.",
]


def codex_chat(*lines):
    return read_as(codex, [*lines, codex_item("assistant", "So.")], Path("a.jsonl"), Skipped())


def code_chat(*contents, **labels):
    lines = [code_line(str(n), None, "user", each, **labels) for n, each in enumerate(contents)]
    return read_as(claude_code, lines, Path("a.jsonl"), Skipped())


def hermes_chat(tmp_path, *rows):
    database = chats.hermes(tmp_path / "state.db")
    database.execute("ALTER TABLE messages ADD display_kind")
    insert(database, "sessions", id="a", source="cli")
    for time, row in enumerate(rows, 1):
        row = {"content": row} if isinstance(row, str) else row
        insert(database, "messages", **{"session_id": "a", "role": "user", "timestamp": time} | row)
    for source in ("tool", "kanban"):
        insert(database, "sessions", id=source, source=source)
    database.close()
    chat, *others = read(tmp_path / "state.db")[0]
    assert [each.is_automatic for each in (chat, *others)] == [False, True, True]
    return chat


def test_what_a_person_pasted_stays_in_every_tool(tmp_path):
    assert said(codex_chat(*(codex_item("user", text) for text in PASTED)))[:-1] == PASTED
    assert said(code_chat(*PASTED)) == said(hermes_chat(tmp_path, *PASTED)) == PASTED


def test_a_log_that_says_who_wrote_a_block_is_believed_whatever_its_shape():
    mine, tools = "<my_prompt>Be very brief</my_prompt>", "<state><cwd>/a</cwd></state>"
    event = {"type": "event_msg", "payload": {"type": "user_message", "message": mine}}
    labelled = codex_item("user", "Plain words of the app.", mine)
    kinds = {"content_item_kinds": ["plugins.hint", "user.text"]}
    labelled["payload"]["internal_chat_message_metadata_passthrough"] = kinds
    chat = codex_chat(codex_item("user", tools), codex_item("user", mine), event)
    assert said(chat) == said(codex_chat(labelled)) == [mine, "So."]
    assert said(code_chat(mine, promptSource="typed")) == [mine]
    assert said(code_chat("A timer fired.", promptSource="system")) == []
    assert said(code_chat("Done.", origin={"kind": "peer"})) == []


def test_codex_context_is_neither_a_question_nor_the_title():
    notes = [
        "<recommended_plugins>\nHere are some.\n</recommended_plugins>",
        '<codex_internal_context source="goal">\n<aim>Go</aim>\n</codex_internal_context>',
        "<heartbeat>\n<automation_id>1</automation_id>\n</heartbeat>",
        "<not-yet-invented a='1'>Some words.</not-yet-invented>\n<nor_this>More.</nor_this>",
    ]
    wrapped = [
        "# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request:\nWhy?",
        '<in-app-browser-context source="ui">\nA tab\n</in-app-browser-context>\n## My request:\nHow?',
        "\n# Diff comments:\n\n## Comment 1\nFile: a.py\nComment:\nToo slow.\n\n## My request:\nMend.",
        "<realtime_delegation>\n<input>A &amp; B</input>\n<transcript_delta>x</transcript_delta>\n</realtime_delegation>",
    ]
    chat = codex_chat(
        *(codex_item("user", text) for text in (*notes, *wrapped)),
        codex_item("user", "<state><cwd>/a</cwd></state>", "<image name=[1]>", "</image>", "See?"),
        codex_item("assistant", "Yes.\n\n<oai-mem-citation>\nMEMORY.md:1\n</oai-mem-citation>"),
    )
    assert said(chat) == ["Why?", "How?", "Too slow.\n\nMend.", "A & B", "See?", "Yes.", "So."]
    assert chat.title == "Why?"


def test_claude_code_notices_are_left_out_and_a_paste_loses_only_its_marks():
    paste = '<pasted_content id="a1">\nIt failed.\n</pasted_content id="a1">'
    notices = ["<tick>09:00</tick>", "<new-kind>Some words.</new-kind>", "Another Claude session sent a message:\nDone."]  # fmt: skip
    chat = code_chat(*notices, paste, f"{paste}\nWhy?")
    assert (said(chat), chat.title) == (["It failed.", "It failed.\nWhy?"], "It failed.")
    lines = [
        code_line("1", None, "user", "Why?"),
        {"type": "queue-operation", "operation": "enqueue", "content": "A timer fired."},
        code_line("2", "1", "user", "A timer fired.", promptSource="system"),
        {"type": "last-prompt", "lastPrompt": paste},
    ]
    chat = read_as(claude_code, lines, Path("a.jsonl"), Skipped())
    assert (said(chat), chat.title) == (["Why?"], "It failed.")


def test_claude_warns_of_no_injected_block():
    record, skipped = chats.claude(BLOAT), Skipped()
    record["chat_messages"][0]["content"].append({"type": "injected_prompt_block", "text": "Hush"})
    assert (said(read_as(claude, record, skipped)), skipped) == ([*BLOAT.texts], {})


def test_hermes_gives_the_words_inside_its_frames(tmp_path):
    invoked = '[IMPORTANT: The user has invoked the "glaze" skill. The full skill content is loaded below.]\n\n# Glaze\nSteps.'
    summary = "[CONTEXT COMPACTION — REFERENCE ONLY] So far."
    chat = hermes_chat(
        tmp_path,
        {"content": "Scaffold", "display_kind": "hidden"},
        {"content": "It ended", "display_kind": "process_complete"},
        {"content": "Scaffold", "display_kind": "hidden", "role": "assistant"},
        {"content": summary, "role": "assistant"},
        "[CONTEXT SUMMARY]: So far.",
        "[System: The model has changed.]",
        invoked,
        f"{invoked}\n\nThe user has provided the following instruction alongside the skill invocation: One\n\n[Runtime note: x]",
        '[IMPORTANT: The user has invoked the "a" skill bundle, with 2.]\nUser instruction: Two\n\n[Loaded as part of the "a"]\nSteps.',
        "[Recent channel messages]\n[a] Lunch?\n\n[New message]\nThree",
        f"{summary}\n\n--- END OF CONTEXT SUMMARY — go on ---\n\nFour",
        f"[PRIOR CONTEXT — old]\nFive\n\n[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]\n\n{summary}",
        "[System note: The last turn was cut off.]\n\nSix",
        '[IMPORTANT: The "a" skill is auto-loaded.]\nRun them using the absolute path.\n\nSeven',
    )
    assert said(chat) == ["One", "Two", "Three", "Four", "Five", "Six", "Seven"]


def test_what_was_mined_with_the_tools_text_in_it_is_not_mined_again():
    texts = (
        "# Context:\nA file\n## My request:\nWhy?",
        "So.\n<oai-mem-citation>a</oai-mem-citation>",
    )
    chat = read_as(codex, chats.codex(BLOAT.but(texts=texts)), Path("a.jsonl"), Skipped())
    seen = {mark_of(Message(True, texts[0])), mark_of(Message(False, texts[1]))}
    assert said(chat) == ["Why?", "So."]
    assert unread_exchanges(chat, seen, 0, 0) == [] != unread_exchanges(chat, set(), 0, 0)
