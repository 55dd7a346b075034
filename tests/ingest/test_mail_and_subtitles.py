"""Mail and subtitles, written here as their programs write them."""

import mailbox
import struct
from email.message import EmailMessage

import pytest

from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.converters.loading import converted

BODY = "The kiln reached cone six after nine hours."


def mail(subject="Kiln report", body=BODY, **headers):
    message = EmailMessage()
    usual = {"From": "Studio <studio@example.org>", "To": "shop@example.org", "Subject": subject}
    for name, value in (usual | headers).items():
        message[name.replace("_", "-")] = value
    message.set_content(body)
    return message


def read(source_format, data, *include):
    return converted(source_format, data.encode() if isinstance(data, str) else data, include)


def outlook_file(texts, numbers=(), attached=""):
    """A compound file with one stream for each text, each too long for the mini stream."""
    kinds = {key: 0x1F if isinstance(text, str) else 0x1E for key, text in texts.items()}
    entries = b"".join(struct.pack("<HHIII", kinds[key], key, 6, 4098, 0) for key in texts)
    entries += b"".join(struct.pack("<HHIQ", 0x40 if n >> 32 else 3, key, 6, n) for key, n in numbers)  # fmt: skip
    padded = {key: t.ljust(2048).encode("utf-16-le") if isinstance(t, str) else t.ljust(4096) for key, t in texts.items()}  # fmt: skip
    streams = {f"__substg1.0_{key:04X}{kinds[key]:04X}": padded[key] for key in texts}
    streams["__properties_version1.0"] = (bytes(32) + entries).ljust(4096, b"\0")
    end, none, count = 0xFFFFFFFE, 0xFFFFFFFF, len(streams)

    def entry(name, kind, right, child, start, size):
        named = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", named, len(named), kind, 1, none, right, child, start, size)  # fmt: skip

    directory = entry("Root Entry", 5, none, 1, end, 0)
    table = [0xFFFFFFFD, 2, end]
    for number, name in enumerate(streams, 1):
        following = number + 1 if number < count or attached else none
        directory += entry(name, 2, following, none, len(table), 4096)
        table += [*range(len(table) + 1, len(table) + 8), end]
    if attached:
        directory += entry("__attach_version1.0_#00000000", 1, none, count + 2, 0, 0)
        directory += entry("__substg1.0_3707001F", 2, none, none, len(table), 4096)
        table += [*range(len(table) + 1, len(table) + 8), end]
        streams[attached] = attached.ljust(2048).encode("utf-16-le")
    header = struct.pack("<8s16x5H6x10I", bytes.fromhex("d0cf11e0a1b11ae1"), 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0)  # fmt: skip
    sectors = struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + directory.ljust(1024, b"\0")  # fmt: skip
    return header.ljust(512, b"\xff") + sectors + b"".join(streams.values())


def test_a_mail_has_its_subject_its_headers_its_body_once_and_the_names_of_its_files():
    message = mail("窑炉 *report*", Cc="a@example.org", Bcc="unseen@example.org")
    page = f"<div style='display:none'>Unseen preview</div><img src='https://example.org/unseen.png'><h1>Result</h1><p>{BODY}</p>"
    message.add_alternative(page, subtype="html")
    message.add_attachment(b"%PDF", "application", "pdf", filename="曲线.pdf")
    message.add_attachment("Unseen notes", filename="notes.txt")
    message.add_attachment(mail("Glaze", "The celadon crazed."))
    copy = read("mail", message.as_bytes())
    assert copy.text.startswith(f"# 窑炉 \\*report\\*\n\n## Result\n\n{BODY}\n\n- **From:** Studio")
    assert "- **Cc:** a@example.org\n- **Attachments:** 曲线.pdf, notes.txt\n" in copy.text
    assert "## Attached: Glaze\n\nThe celadon crazed." in copy.text
    assert copy.text.count("cone six") == 1 and "unseen" not in copy.text.lower()
    assert copy.warnings == ("was read without 1 hidden passage. `reading.include` lets it in.",)


def test_plain_text_stays_text_in_whatever_encoding_it_really_has():
    head = b"Subject: =?gb2312?B?6UbPyMn6?=\r\nFrom: <<odd\r\nContent-Type: text/plain; charset=gb2312\r\n\r\n"
    copy = read("mail", head + "# 镕 [a](b)\r\n1. 二\r\n> 旧话\r\n好".encode("gbk"))
    assert copy.text.startswith("# 镕先生\n\n\\# 镕 \\[a\\](b)\\\n1\\. 二\n\n> 旧话\n\n好\n")
    with pytest.raises(UnreadableError, match="no mail's headers"):
        read("mail", "Only words.")


def test_a_mailbox_has_each_thread_once_under_its_subject(tmp_path):
    box = mailbox.mbox(tmp_path / "a.mbox")
    box.add(mail())
    box.add(mail("Tea", "From now on we buy sencha."))
    box.add(mail("Re: Kiln report", f"Hold it longer.\n\n> {BODY}\n>\n> Said elsewhere."))
    box.add(mail("Prize", "You have won.", X_Gmail_Labels="Spam,Unread"))
    box.close()
    copy = read("mail", (tmp_path / "a.mbox").read_bytes())
    said = [line for line in copy.text.split("\n") if line.strip("> ") and line[0] != "-"]
    assert said == [
        *("# Kiln report", "<!-- at: message 1 -->", BODY),
        *("<!-- at: message 3 -->", "Hold it longer.", "> Said elsewhere."),
        *("# Tea", "<!-- at: message 2 -->", "From now on we buy sencha."),
    ]
    assert copy.warnings == ("was read without 1 deleted message. `reading.include` lets it in.",)


def test_outlooks_file_reads_as_any_mail():
    copy = read("outlook", outlook_file({0x37: "窑炉 report", 0xE04: "Shop", 0x1000: BODY}))
    assert copy.text == f"# 窑炉 report\n\n{BODY}\n\n- **To:** Shop\n"
    assert read("outlook", "int32 count").why_empty == "is not a mail that Outlook saved."


def test_outlooks_file_names_its_sender_its_time_and_its_files():
    texts = {0x37: "Kiln", 0x1013: f"<p>{BODY}", 0xC1A: "Studio", 0xC1F: "studio@example.org"}
    sent = [(0x39, 132223104000000000)]
    fields = '- **From:** "Studio" \\<studio@example.org>\n- **Date:** 2020-01-01 00:00:00+00:00\n'
    assert read("outlook", outlook_file(texts, sent)).text == f"# Kiln\n\n{BODY}\n\n{fields}"
    assert (
        "**Attachments:** 曲线.pdf\n" in read("outlook", outlook_file(texts, (), "曲线.pdf")).text
    )
    texts[0x7D] = "Received: by example.org\r\nFrom: shop@example.org\r\n"
    assert "**From:** shop@example.org\n" in read("outlook", outlook_file(texts)).text


TRADITIONAL = "窯爐在九個小時以後達到了預定的溫度，我們明天早上開窯，請大家準時來工作室幫忙。"


@pytest.mark.parametrize(
    ("body", "encoding", "code_pages"),
    [
        (TRADITIONAL, "big5", [(0x3FFD, 950)]),
        (TRADITIONAL, "big5", [(0x3FDE, 950)]),
        (TRADITIONAL, "big5", [(0x3FDE, 20127)]),
        (TRADITIONAL, "big5", []),
        ("镕炉已经点火。", "gbk", [(0x3FFD, 936)]),
        ("①窯は六番に達した。", "cp932", [(0x3FFD, 932), (0x3FDE, 50220)]),
        ("Печь остыла.", "koi8-r", [(0x3FDE, 20866)]),
    ],
    ids=range(7),
)
def test_an_older_outlook_file_is_read_in_its_code_page(body, encoding, code_pages):
    texts = {0x37: body[:2].encode(encoding), 0x1000: body.encode(encoding)}
    assert read("outlook", outlook_file(texts, code_pages)).text == f"# {body[:2]}\n\n{body}\n"


@pytest.mark.parametrize("opening", ["\ufeffFrom - Mon Jan 1 09:00:00 2024", "From studio"])
def test_a_mailbox_keeps_its_first_message_however_it_opens(opening):
    text = f"{opening}\n{mail()}\nFrom - Mon Jan 1 10:00:00 2024\n{mail('Tea', 'Sencha.')}"
    assert BODY in read("mail", text).text and "Sencha." in read("mail", text).text


@pytest.mark.parametrize(
    ("text", "paragraphs"),
    [
        (
            "1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>Note: the kiln</i>\r\nis hot,\r\n \r\n2\r\n00:00:02,000 --> 00:00:03,000\r\n1200\r\n\r\n"
            "3\r\n01:02:03,000 --> 01:02:04,000\r\n{\\an8}- Is 2 < 3?\r\n- POTTER: *Yes*.",
            ["(00:01) Note: the kiln is hot, 1200", "(1:02:03) Is 2 < 3?", "**POTTER** (1:02:03) \\*Yes\\*."],
        ),
        (
            "WEBVTT\n\nNOTE Unseen\n\na-1\n00:01.000 --> 00:02.000 align:start\n<v Host>Tea &amp;</v>\n\n"
            "00:02.000 --> 00:03.000\n<v Host>cake.\n\n00:03.000 --> 00:04.000\n<v.loud Guest>No.\n\n00:04.000 --> 00:05.000\n<v Guest>No.",
            ["**Host** (00:01) Tea & cake.", "**Guest** (00:03) No. No."],
        ),
        (
            "WEBVTT\n\n1\n00:01.000 --> 00:02.000\n主持人：绿茶\n\n2\n00:02.000 --> 00:03.000\n主持人：要冷藏。\n\n3\n00:03.000 --> 00:04.000\nguest 2: Why?",
            ["**主持人** (00:01) 绿茶 要冷藏。", "**guest 2** (00:03) Why?"],
        ),
        (
            "WEBVTT\n\n00:01.000 --> 00:02.000\n \nthe<00:01.500><c> kiln</c>\n\n00:02.000 --> 00:02.010\nthe kiln\n \n\n"
            "00:02.010 --> 00:03.000\nthe kiln\nis<c> hot</c>\n\n00:03.000 --> 00:03.010\nis hot\n \n\n00:03.010 --> 00:04.000\nis hot\ntoday",
            ["(00:01) the kiln is hot today"],
        ),
    ],
    ids=["film", "voices", "meeting", "rolling"],
)  # fmt: skip
def test_subtitles_become_paragraphs_with_speakers_and_times(text, paragraphs):
    copy = read("subtitles", text)
    assert ([p for p in copy.text.split("\n") if p and p[0] != "<"], copy.warnings) == (
        paragraphs,
        (),
    )


def test_pages_are_named_for_the_subject_and_cite_the_time(folder):
    talk = "WEBVTT\n\n12:05.000 --> 12:09.000\n<v Host>Green tea keeps for a year in the cold."
    message = mail(body=f"Hello,\n\n{BODY}\nIt held.\n\n> Did it?\n\nPassword: Tr0ub4dor")
    assert folder.write({"0001.eml": message.as_string(), "Tea talk.vtt": talk}).build().ok
    assert set(folder.titles()) == {"Kiln report", "Tea talk"}
    assert "[12:05 L3]" in folder.text("concepts/tea-talk.md")
    assert "Tr0ub4dor" not in folder.text("concepts/kiln-report.md")
