"""The Hermes agent's `state.db`. Hermes may be writing to it, and its columns vary by version."""

import json
import re
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tenacity import retry, retry_if_exception, stop_after_attempt, wait_fixed

from wiki_build.tools.mining.formats.interface import (
    Chat,
    Message,
    NotChatsError,
    Record,
    Skipped,
    UnreadableChatsError,
    joined,
    words_in,
)

SIGNATURE = b"SQLite format 3\0"
_NEEDED = {"id", "session_id", "role", "content"}
_MESSAGES = "SELECT * FROM messages WHERE rowid IN (SELECT value FROM json_each(?)) ORDER BY id"
_ENCODED = "\0json:"
_NEW_STARTS = ("_branched_from", "_reset_from", "_delegate_from")
_NOT_PEOPLE = ("cron", "subagent", "tool", "kanban")
# Any other kind of row in the user's role is a notice.
_TYPED_KINDS = (None, "", "steer", "skill_invocation")
# A summary is a message of its own, or stands after or before the words of one.
_SUMMARY = re.compile(
    r"(?s)\[PRIOR CONTEXT[^\]]*\](.*?)\[[^\]\n]*COMPACTION SUMMARY[^\]\n]*\].*"
    r"|\[CONTEXT (?:COMPACTION|SUMMARY)\b.*?(?:--- END OF CONTEXT SUMMARY[^\n]*(.*)|\Z)"
)
# Each finds the user's words in one of Hermes's frames. A frame without any leaves nothing.
_FRAMES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r".*?\n\n\[New message\]\n(.*)",
        r"(?:\[(?:System note:|Note: model was|Replying to:|The user sent an? (?!voice))"
        r".*?\]\s*\n)+(.*)",
        r"\[OUT-OF-BAND USER MESSAGE[^\]]*\](.*?)(?:\[/OUT-OF-BAND USER MESSAGE\]|\Z)",
        r'\[IMPORTANT: The "[^"]*" skill is auto-loaded(?:.*using the absolute path\.(.*))?',
        r"\[(?:IMPORTANT|SYSTEM): The user has invoked the (?:[^\n]* skill bundle,"
        r".*?\nUser instruction: (.*?)\n\n\[Loaded as part"
        r"|.*alongside the skill invocation: (.*?)(?:\n\n\[Runtime note:|\Z))?",
        r"\[(?:System(?: note)?:|SYSTEM:|IMPORTANT: (?:Background|Watch|MCP)|ASYNC "
        r"|Your active task list)",
    )
]


def read(file: Path, skipped: Skipped) -> Iterator[Chat]:
    try:
        with _readable(file.resolve()) as path, closing(_connect(path)) as database:
            yield from _chats(database, skipped)
    except sqlite3.Error as error:
        raise UnreadableChatsError(
            f"cannot be read as a database: {error}. Try again when Hermes has stopped."
        ) from error


@contextmanager
def _readable(file: Path) -> Iterator[Path]:
    """The file, or a copy if it has no log: even a reader would leave two files beside it."""

    def state() -> tuple[bool, int, int]:
        has_log = any(Path(f"{file}-{kind}").exists() for kind in ("wal", "journal"))
        return has_log, file.stat().st_size, file.stat().st_mtime_ns

    before = state()
    with tempfile.TemporaryDirectory() as folder:
        copy = None if before[0] else shutil.copyfile(file, Path(folder, "state.db"))
        yield copy if copy and state() == before else file


@retry(
    retry=retry_if_exception(lambda error: "disk I/O error" in str(error)),
    stop=stop_after_attempt(4),
    wait=wait_fixed(0.2),
    reraise=True,
)
def _connect(file: Path) -> sqlite3.Connection:
    """In one transaction, which sees the rows that are only in the write-ahead log too."""
    database = sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, isolation_level=None)
    database.row_factory = sqlite3.Row
    database.text_factory = lambda data: data.decode(errors="replace")
    try:
        database.execute("BEGIN")
        database.execute("SELECT count(*) FROM sqlite_master").fetchone()
    except sqlite3.Error:
        database.close()
        raise
    return database


def _chats(database: sqlite3.Connection, skipped: Skipped) -> Iterator[Chat]:
    def columns(table: str) -> set[str]:
        return {row["name"] for row in database.execute(f"PRAGMA table_info({table})")}

    if not (columns("messages") >= _NEEDED and "id" in columns("sessions")):
        raise NotChatsError("is a database, but not that of Hermes. Name its state.db.")
    # The prompts are long, and of no use here.
    found = (Record(row, system_prompt="") for row in database.execute("SELECT * FROM sessions"))
    sessions = {str(session["id"]): session for session in found}
    rows_of, parts_of = defaultdict(list), defaultdict(list)
    for row, session in database.execute("SELECT rowid, session_id FROM messages"):
        rows_of[str(session)].append(row)
    for name in sorted(sessions, key=lambda name: sessions[name].time("started_at")):
        parts_of[_beginning(name, sessions)].append(name)
    for name, parts in parts_of.items():
        first, own = sessions[name], json.dumps([row for part in parts for row in rows_of[part]])
        rows = filter(_is_visible, map(Record, database.execute(_MESSAGES, [own])))
        # Compaction inserts the messages that it keeps once more.
        messages = {each[:3]: each for each in (_message(row, skipped) for row in rows)}
        yield Chat(
            "Hermes",
            name,
            next(filter(None, (sessions[part].text("title") for part in parts)), ""),
            [message for message in messages.values() if message.text],
            sessions[parts[-1]].time("started_at"),
            origin=_configuration(first).text("_branched_from"),
            folder=first.text("cwd"),
            is_automatic=_is_automatic(first),
        )


def _beginning(name: str, sessions: dict[str, Record]) -> str:
    """A chat that was compressed goes on in a child session."""
    passed = set()
    while name not in passed:
        passed.add(name)
        parent, marks = str(sessions[name].get("parent_session_id")), _configuration(sessions[name])
        is_apart = any(map(marks.get, _NEW_STARTS)) or sessions[name].get("source") == "subagent"
        if not is_apart and sessions.get(parent, Record()).get("end_reason") == "compression":
            name = parent
    return name


def _is_automatic(session: Record) -> bool:
    is_delegated = _configuration(session).get("_delegate_from")
    return bool(session.get("source") in _NOT_PEOPLE or is_delegated or session.get("hidden"))


def _is_visible(row: Record) -> bool:
    is_undone = row.get("active") == 0 and not row.get("compacted")
    kind = row.get("display_kind")
    is_said = kind in _TYPED_KINDS if row["role"] == "user" else kind != "hidden"
    is_left_out = is_undone or row.get("_compressed_summary")
    return row["role"] in ("user", "assistant") and is_said and not is_left_out


def _message(row: Record, skipped: Skipped) -> Message:
    content = row["content"]
    text = content.decode(errors="replace") if isinstance(content, bytes) else row.text("content")
    if text.startswith(_ENCODED):
        parts = _decoded(text.removeprefix(_ENCODED))
        skipped["Hermes messages that are not JSON"] += parts is None
        text = words_in(parts)
    if not text.strip():
        items = Record(items=_decoded(row.text("codex_message_items"))).records("items")
        text = joined([words_in(item.get("content")) for item in items])
    is_person, said = row["role"] == "user", text
    for frame in (_SUMMARY, *_FRAMES) if is_person else (_SUMMARY,):
        if found := frame.match(said.lstrip()):
            said = "".join(found.groups("")).strip()
    return Message(is_person, said, row.time("timestamp"), text)


def _configuration(session: Record) -> Record:
    return Record.of(_decoded(session.text("model_config")))


def _decoded(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
