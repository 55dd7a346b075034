"""Where the kinds of source meet the gate, masking, `wiki add` and `wiki forget`."""

import io
import random
import tarfile
from types import SimpleNamespace

import httpx
import pytest

from checks.acceptance import AcceptanceChecks
from tests.tools.test_adding import add, sources, zipped
from wiki_build.errors import UsageError
from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.parsing.hidden import without_hidden
from wiki_build.ingest.parsing.syntax import HASHTAG
from wiki_build.ingest.private import is_named_for_credentials
from wiki_build.store.decisions import Decisions
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import Candidate, ChatRecord, Exchange, Topic
from wiki_build.text.secrets import masked
from wiki_build.tools import inbox
from wiki_build.tools.adding import files_in_archive
from wiki_build.tools.download import download
from wiki_build.tools.forgetting import forget, remember
from wiki_build.tools.mining.excerpts import sections_of
from wiki_build.tools.mining.notes import note_text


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
        forget(harbour.project, f"wiki/{next(iter(harbour.cards()))}", AcceptanceChecks())

    forget(harbour.project, "wiki/sources/raw/tax.csv.md", AcceptanceChecks())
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
    assert without_hidden(body, in_vault=True).text.count("left out") == 1  # The legend.
    assert not (HASHTAG.search(body) or " ^n" in body)
    assert all(words in body for words in ("todo", "读书", "dv.list", stars))


@pytest.mark.parametrize("label", ["Password:\xa0", "密码：\u3000", "*password*: ", "*Password:* "])
def test_a_password_is_masked_however_its_label_is_set(label):
    assert masked(f"{label}Hunter22x")[0] == f"{label}‹masked›"


def test_a_second_copy_of_credentials_is_not_read_either():
    names = "passwords 2.txt", "credentials (1).txt", "secrets - Copy (2).py", "id_rsa copy"
    assert all(map(is_named_for_credentials, names))
    assert not is_named_for_credentials("secrets of 2.txt")


def test_adding_refuses_passwords_but_not_a_repository_with_a_sample_chat(folder):
    said = add(folder, "Chrome.csv", b"name,url,username,password\na,b,c,d\n", status=1)
    assert "credentials" in said["refused"][0]["reason"]
    add(folder, "bot.zip", zipped({"README.md": "# Bot", "samples/conversations.json": "[]"}))
    assert sources(folder) == ["bot/README.md", "bot/samples/conversations.json"]


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz"])
def test_a_damaged_tar_archive_is_refused(packing):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=f"w:{packing}") as archive:
        for name in ("a.md", "b.md"):
            (member := tarfile.TarInfo(name)).size = 30_000
            archive.addfile(member, io.BytesIO(random.Random(name).randbytes(member.size)))
    data = buffer.getvalue()
    assert list(files_in_archive("a.tar", data)) == ["a.md", "b.md"]
    with pytest.raises(UnreadableError, match="damaged"):
        files_in_archive("a.tar", data[:45_000] + bytes(20) + data[45_020:])


@pytest.mark.parametrize(
    ("query", "name"), [("id=7", "doc id-7"), ("token=Zq81mVx0Lr5TbN7cYw3HdK9a", "doc")]
)
def test_a_key_in_an_address_does_not_name_the_file(monkeypatch, query, name):
    site = httpx.MockTransport(lambda _: httpx.Response(200, html="<p>Tea</p>"))
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", site.handle_request)
    assert download(f"https://tea.test/doc?{query}", 1000).name == f"{name} (tea.test).html"
