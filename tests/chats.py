"""Writers of each tool's export or log, and model-written conversations to put in them."""

import json
import sqlite3
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import cycle

YESTERDAY = datetime(2029, 12, 31, 9)
NO_PARENT = "00000000-0000-4000-8000-000000000000"


@dataclass(frozen=True)
class Talk:
    id: str
    title: str
    # The person's and the assistant's, by turns.
    texts: tuple[str, ...]
    start: datetime = YESTERDAY

    def but(self, **changes):
        return replace(self, **changes)

    def grown(self, *texts):
        return self.but(texts=(*self.texts, *texts))

    def turns(self):
        for number, (role, text) in enumerate(zip(cycle(("user", "assistant")), self.texts)):
            yield number, role, text, (self.start + timedelta(minutes=number)).timestamp()


def iso(time):
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def node(name, parent, role, content, time=None, **more):
    content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
    message = {"id": name, "author": {"role": role}, "create_time": time, "content": content}
    return {name: {"id": name, "parent": parent, "message": message | {"recipient": "all"} | more}}


def chatgpt(talk):
    mapping = {"n-1": {"id": "n-1", "parent": None, "message": None}}
    for number, role, text, time in talk.turns():
        mapping |= node(f"n{number}", f"n{number - 1}", role, text, time)
    times = {"create_time": talk.start.timestamp(), "update_time": time}
    return {
        "id": talk.id,
        "title": talk.title,
        **times,
        "current_node": f"n{number}",
        "mapping": mapping,
    }


def claude(talk):
    messages = [
        {
            "uuid": f"m{number}",
            "parent_message_uuid": f"m{number - 1}" if number else NO_PARENT,
            "sender": "human" if role == "user" else role,
            "created_at": iso(time),
            "text": text,
            "content": [{"type": "text", "text": text}],
        }
        for number, role, text, time in talk.turns()
    ]
    return {
        "uuid": talk.id,
        "name": talk.title,
        "updated_at": messages[-1]["created_at"],
        "chat_messages": messages,
    }


def code_line(name, parent, role, content, reply=None, **more):
    message = {"role": role, "content": content, "id": reply or f"msg-{name}"}
    return {"type": role, "uuid": name, "parentUuid": parent, "message": message} | more


def claude_code(talk):
    lines = [{"type": "custom-title", "customTitle": talk.title}]
    for number, role, text, time in talk.turns():
        content = text if role == "user" else [{"type": "text", "text": text}]
        about = {"timestamp": iso(time), "sessionId": talk.id, "cwd": "/home/potter/kiln-app"}
        lines.append(
            code_line(f"u{number}", f"u{number - 1}" if number else None, role, content, **about)
        )
    return lines


def codex_item(role, *texts):
    content = [
        {"type": "output_text" if role == "assistant" else "input_text", "text": t} for t in texts
    ]
    return {
        "type": "response_item",
        "payload": {"type": "message", "role": role, "content": content},
    }


def codex(talk, **meta):
    lines = [{"type": "session_meta", "payload": {"id": talk.id, "cwd": "/srv/kiln", **meta}}]
    for _, role, text, time in talk.turns():
        event = {"type": "user_message" if role == "user" else "agent_message", "message": text}
        for line in (codex_item(role, text), {"type": "event_msg", "payload": event}):
            lines.append({"timestamp": iso(time), **line})
    return lines


def hermes(file, *talks):
    """The connection is left open, so that its rows are only in the write-ahead log."""
    file.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(file, isolation_level=None)
    database.executescript("""
        PRAGMA journal_mode = WAL;
        CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, model_config TEXT, title TEXT,
            parent_session_id TEXT, started_at REAL, end_reason TEXT);
        CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT,
            content TEXT, timestamp REAL, active DEFAULT 1, compacted DEFAULT 0,
            _compressed_summary DEFAULT 0, codex_message_items TEXT);
    """)
    for talk in talks:
        insert(
            database,
            "sessions",
            id=talk.id,
            source="cli",
            title=talk.title,
            started_at=talk.start.timestamp(),
        )
        for _, role, text, time in talk.turns():
            insert(
                database, "messages", session_id=talk.id, role=role, content=text, timestamp=time
            )
    return database


def insert(database, table, **row):
    marks = ", ".join("?" * len(row))
    database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()])


def as_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def save(file, content):
    """A list is an export, unless the file is a log."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = as_lines(content) if file.suffix == ".jsonl" else json.dumps(content)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


THANKS = ("Thanks, that helps!", "You're welcome! Let me know if you need anything else.")
BLOAT = Talk("bloat", "Postgres table keeps growing", (
    "Our orders table in Postgres keeps growing although we delete old rows. Why?",
    "Deleted rows stay behind as dead tuples until vacuum reclaims them. Autovacuum starts only when 20% of a table is dead, which on a large table is very late.\n\nLower the threshold for that table alone:\n\n```sql\nALTER TABLE orders SET (autovacuum_vacuum_scale_factor = 0.01);\n```\n\nWould you like a query that shows the dead tuples?",
    "Will that give the disk space back?",
    "No. Plain vacuum only marks the space as reusable. To shrink the file without a long lock, use **pg_repack**, which needs free space of twice the table's size.",
    *THANKS,
))  # fmt: skip
VACUUM = Talk("vacuum", "Autovacuum never catches up", (
    "The database is full of bloat and autovacuum seems to run forever without cleaning anything.",
    "An old open transaction keeps vacuum from removing any row version that it might still see. Look for sessions that are idle in transaction in `pg_stat_activity`.",
    "Found one from a reporting job. How do I prevent this?",
    "Set `idle_in_transaction_session_timeout` to 10 minutes, so that PostgreSQL ends such sessions and vacuum can remove the dead rows.",
    *THANKS,
))  # fmt: skip
SOURDOUGH = Talk("sourdough", "Dense sourdough", (
    "My sourdough loaf comes out dense and gummy. What went wrong?",
    "That is the mark of an underproofed dough. At 21 °C the bulk fermentation takes about 9 hours, and the dough should rise by half.",
    "How do I know that the starter is ready?",
    "A ripe starter doubles within 6 hours of feeding, and smells of yoghurt rather than acetone.",
    *THANKS,
))  # fmt: skip
BIG_TABLE = Talk("big-table", "MySQL 大表加字段", (
    "线上订单表有两亿行，想加一个字段，会不会锁表？",
    "MySQL 8.0 支持 `ALGORITHM=INSTANT`，加字段只修改元数据，几秒就能完成。\n\n**注意：**一张表最多只能做 64 次即时变更，之后必须重建。",
    "如果还是 5.7 怎么办？",
    "可以用 gh-ost。它先建一张影子表，通过 binlog 同步增量数据，最后原子切换表名，不需要触发器。",
    "明白了，谢谢！",
    "不客气，有问题随时问我。",
))  # fmt: skip
ONLINE_DDL = Talk("online-ddl", "改表结构导致主从延迟", (
    "昨晚给用户表改字段类型，从库延迟了四十分钟，是什么原因？",
    "DDL 在主库执行完才写入 binlog，从库要把整张表再重建一遍，这期间后面的事务都得排队。",
    "下次变更表结构该怎么避免？",
    "用 gh-ost 分批拷贝数据，并把 `--max-lag-millis` 设为 1500，延迟超过这个值它会自动暂停。",
    "好的，多谢。",
    "不客气！",
))  # fmt: skip
BALCONY = Talk("balcony", "阳台种番茄", (
    "阳台上的番茄只开花不结果，是怎么回事？",
    "封闭阳台没有风和昆虫，授粉不足。上午轻轻弹一下花梗，就能帮它授粉。",
    "多久浇一次水比较合适？",
    "表土干了再浇透，夏天大约每天一次。忽干忽湿容易造成裂果。",
    "谢谢！",
    "不客气，祝你丰收。",
))  # fmt: skip
