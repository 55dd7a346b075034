"""Where the kinds of source meet the gate, masking, `wiki add` and `wiki forget`."""

from types import SimpleNamespace

import pytest

from checks.gate import Rules
from wiki_build.curating import inbox
from wiki_build.curating.forgetting import forget, remember
from wiki_build.documents.comments import private_parts
from wiki_build.documents.tags import HASHTAG
from wiki_build.errors import UsageError
from wiki_build.ledger.chats import Candidate, ChatRecord, Exchange, Topic
from wiki_build.ledger.decisions import Decisions
from wiki_build.ledger.store import open_ledger
from wiki_build.mining.excerpts import sections_of
from wiki_build.mining.notes import note_text
from wiki_build.sources.credentials import is_named_for_credentials
from wiki_build.text.secrets import masked


@pytest.mark.parametrize("gate", ['switches = ["keep"]', 'marker = "#wiki"'])
def test_a_file_that_is_not_text_waits_at_the_gate(folder, gate):
    folder.write({"tax.pdf": b"%PDF-1.7\n\0\xff\x81", "will.docx": b"PK\3\4\0\0"})
    folder.configure(f"[gate]\n{gate}")
    waiting = inbox.list_inbox(folder.project).waiting
    assert [each.path for each in waiting if "--admit" in each.reason] == [
        "raw/tax.pdf",
        "raw/will.docx",
    ]
    inbox.admit(folder.project, ["raw/tax.pdf"])
    assert inbox.list_inbox(folder.project).admitted == ["raw/tax.pdf"]


def test_forgetting_reaches_the_chat_behind_a_note_and_the_source_behind_a_copy(harbour):
    def chat(name, *notes):
        topic = Topic([name], {name: 1}, [Exchange(name, (name,), 1)])
        return ChatRecord("Claude", "id", name, topics=[topic], notes=dict.fromkeys(notes, ""))

    harbour.write({"tax.csv": "year,paid\n2029,12\n"})
    with open_ledger(harbour.project.ledger_file, write=True) as ledger, ledger.transaction():
        ledger.chats.put({"moved": chat("zebrafinch", "notes/chats/a.md"), "other": chat("owl")})
        waiting = Candidate("Its topic also came up in “zebrafinch”.", 1, ("## Owls",))
        ledger.candidates.put({"moved": waiting, "other": waiting})
    with pytest.raises(UsageError, match="not a source"):
        forget(harbour.project, f"wiki/{next(iter(harbour.cards()))}", Rules())

    forget(harbour.project, "wiki/sources/raw/tax.csv.md", Rules())
    assert not any(b"zebrafinch" in f.read_bytes() for f in harbour.root.glob(".wiki/ledger*"))
    with open_ledger(harbour.project.ledger_file) as ledger, ledger.transaction():
        assert list(Decisions.load(ledger).forgotten) == ["raw/tax.csv"]
        assert ledger.chats.get("other") == chat("owl")
        assert list(ledger.candidates.keys()) == ["other"]
    remember(harbour.project, "wiki/sources/raw/tax.csv.md")


def test_a_chat_makes_no_tag_query_or_block_id_in_its_note():
    nothing = SimpleNamespace(known_among=lambda _: set(), has_code=lambda _: False)
    query = "标签写成，#读书 即可。\n\n```dataviewjs\ndv.list(dv.pages())\n```"
    stars = f"{'*' * 3000}banner{'*' * 3000}"
    sections = sections_of([Exchange("Is #todo like x ^n", (query, stars), 1)], nothing)
    record = ChatRecord("Claude", "id", "My #books")
    body = note_text(record, Candidate("", 1e9, tuple(sections))).partition("\n---\n")[2]
    assert not (HASHTAG.search(body) or private_parts(body) or " ^n" in body)
    assert all(words in body for words in ("todo", "读书", "dv.list", stars))


@pytest.mark.parametrize("label", ["Password:\xa0", "密码：\u3000", "*password*: ", "*Password:* "])
def test_a_password_is_masked_however_its_label_is_set(label):
    assert masked(f"{label}Hunter22x")[0] == f"{label}‹masked›"


def test_a_second_copy_of_credentials_is_not_read_either():
    names = "passwords 2.txt", "credentials (1).txt", "secrets - Copy (2).py", "id_rsa copy"
    assert all(map(is_named_for_credentials, names))
    assert not is_named_for_credentials("secrets of 2.txt")
