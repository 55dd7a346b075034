"""Mail: one message, a mailbox of them, or Outlook's file. A thread stands under its subject.

`Bcc` and pictures from the web are left out. Spam and deleted messages count as hidden.
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, message_from_string, policy
from email.message import EmailMessage
from typing import Any

import olefile

from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.interface import Converted, Findings, UnreadableError
from wiki_build.ingest.converters.web import convert_html
from wiki_build.ingest.decode import decode
from wiki_build.ingest.parsing.model import place_mark
from wiki_build.text.language import one_line, size
from wiki_build.text.markup import loose_key

# Not Bcc, which the other recipients were not shown.
_HEADERS = ("From", "To", "Cc", "Date")
_NEXT = re.compile(rb"(?m)^From \S+.* \d\d?:\d\d.*\r?\n(?=[\w-]+:)")
_REPLY = re.compile(r"(?i)^(?:\s*(?:re|fwd?|aw|回复|答复|转发)\s*[:：])+\s*")
# A part whose own parts cannot be told apart is read as text.
_TEXT = re.compile("text/(?:plain|html)|multipart/")
_NO_WORDS = re.compile(r"(?is)<(style|title)\b.*?(?:</\1>|\Z)|<[^<>]*>|&nbsp;|\s")
_CODE_OR_HEADING = re.compile(r"(?ms)^(`{3,}).*?^\1|^(?=#{1,5} )")
_LISTED = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")
# Senders name the smaller encoding that theirs grew from, and Outlook names each by a number.
_CODECS = {
    "gb18030": "gb2312 gbk cp936 cp54936",
    "cp950": "big5",
    "cp932": "shift_jis",
    "cp949": "euc-kr ks_c_5601-1987 cp51949",
    "cp1252": "iso-8859-1 cp28591",
    "euc-jp": "cp20932 cp51932",
    "iso2022_jp_ext": "cp50220 cp50221 cp50222",
    "koi8-u": "cp20866 cp21866",
} | {f"iso-8859-{part}": f"cp{28590 + part}" for part in range(2, 16)}
_CODEC_OF = {name: codec for codec, names in _CODECS.items() for name in names.split()}
# Outlook's properties, by their numbers in [MS-OXPROPS].
_FIELDS = {"Subject": 0x0037, "To": 0x0E04, "Cc": 0x0E03}
_SENT, _TRANSPORT_HEADERS, _BODY, _HTML, _FILE_NAME = 0x0039, 0x007D, 0x1000, 0x1013, 0x3707
_SENDER, _ADDRESS, _SMTP_ADDRESS, _ON_BEHALF_OF = 0x0C1A, 0x0C1F, 0x5D01, 0x0042
_CODE_PAGE, _BODY_CODE_PAGE = 0x3FFD, 0x3FDE


def convert(data: bytes, findings: Findings) -> Converted:
    parts = [data := data.removeprefix(b"\xef\xbb\xbf").lstrip()]
    if data.startswith(b"From "):
        parts = [re.sub(rb"(?m)^>(?=>*From )", b"", part) for part in _NEXT.split(data) if part]
    mails = [message_from_bytes(part, policy=policy.default) for part in parts]
    if not any(name in mail for mail in mails for name in (*_HEADERS, "Subject")):
        raise UnreadableError("has no mail's headers. Save it again from your mail program.")
    return _written(mails, findings)


def convert_outlook(data: bytes, findings: Findings) -> Converted:
    if not data.startswith(olefile.MAGIC):  # Programs keep their messages under this name.
        return Converted("", why_empty="is not a mail that Outlook saved.")
    file, mail = _OutlookFile(data), EmailMessage()
    fields = {name: file.text(key) for name, key in _FIELDS.items()}
    for name, value in (fields | {"From": file.sender(), "Date": file.sent()}).items():
        mail.set_raw(name, one_line(value))
    page = file.text(_HTML)
    mail.set_content(page or file.text(_BODY), "html" if page else "plain")
    for folder in file.attachments:
        name = file.text(_FILE_NAME, f"{folder}/") or "mail"
        mail.add_attachment(b"", "application", "octet-stream", filename=name)
    return _written([mail], findings)


class _OutlookFile:
    """A message as [MS-OXMSG] saves it: a table of numbers, and a stream for each text."""

    def __init__(self, data: bytes) -> None:
        self._file = olefile.OleFileIO(io.BytesIO(data))
        folders = self._file.listdir(streams=False, storages=True)
        self.attachments = [f[0] for f in folders if len(f) == 1 and f[0].startswith("__attach")]
        table = self._file.openstream("__properties_version1.0").read()
        self._values = {
            int.from_bytes(table[at + 2 : at + 4], "little"): table[at + 8 : at + 16]
            for at in range(32, len(table) - 15, 16)
        }

    def text(self, key: int, folder: str = "") -> str:
        if wide := self._stream(key, "001F", folder):
            return wide.decode("utf-16-le", "replace").replace("\0", "").strip()
        narrow, body = self._narrow(key, folder), self._narrow(_BODY)
        order = _CODE_PAGE, _BODY_CODE_PAGE
        said = (self._values.get(k) for k in (order[::-1] if key in (_BODY, _HTML) else order))
        names = [f"cp{int.from_bytes(page[:4], 'little')}" for page in said if page]
        # A subject or a name is too short to tell its encoding by.
        return _decoded(narrow, [*names, "utf-8"], sample=narrow + b" " + body).strip()

    def sender(self) -> str:
        name, address = self.text(_SENDER), self.text(_ADDRESS) or self.text(_SMTP_ADDRESS)
        own = f'"{name}" <{address}>'.removeprefix('"" ') if address else self.text(_ON_BEHALF_OF)
        return str(message_from_string(self.text(_TRANSPORT_HEADERS))["From"] or own)

    def sent(self) -> str:
        seconds = int.from_bytes(self._values.get(_SENT, b""), "little") // 10**7
        return str(datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)) if seconds else ""

    def _narrow(self, key: int, folder: str = "") -> bytes:
        data = self._stream(key, "001E", folder) or self._stream(key, "0102", folder)
        return data.replace(b"\0", b"")

    def _stream(self, key: int, kind: str, folder: str) -> bytes:
        name = f"{folder}__substg1.0_{key:04X}{kind}"
        return bytes(self._file.openstream(name).read() if self._file.exists(name) else b"")


def _written(mails: list[EmailMessage], findings: Findings) -> Converted:
    threads: dict[str, list[str]] = defaultdict(list)
    own, seen, is_mailbox = list[str](), set[str](), len(mails) > 1
    for number, mail in enumerate(mails, 1):
        is_binned = re.search(r"(?:^|,)(?:Spam|Trash)\b", _header(mail, "X-Gmail-Labels"))
        is_deleted = re.search("(?i)[89a-f]$", _header(mail, "X-Mozilla-Status"))
        if is_mailbox and (is_binned or is_deleted) and findings.withholds("deleted message"):
            continue
        subject = _header(mail, "Subject")
        blocks = threads[_REPLY.sub("", subject) if is_mailbox else subject]
        blocks.append(place_mark(f"message {number}") if is_mailbox else "")
        for part in _message(mail, findings):
            # What a reply quotes of an earlier message is there already.
            lines = part.markdown.split("\n")
            new = (line for line in lines if not (line[:1] == ">" and loose_key(line) in seen))
            blocks.append(re.sub(r"(?m)(?:^[> ]+$\n?){2,}|^>[> ]*\Z", "\n", "\n".join(new)))
            seen.update(filter(None, map(loose_key, lines)))
            own += (line.strip("> ") for line in part.own_text.split("\n"))
    titled = (b for name, blocks in threads.items() for b in (interface.heading(1, name), *blocks))
    return Converted(interface.document(titled), own_text="\n".join(dict.fromkeys(own)))


def _message(mail: Any, findings: Findings) -> Iterator[Converted]:
    """The body comes first, since a page's summary is taken from its opening."""
    named = (part for part in mail.walk() if "Content-ID" in part)
    pictures = {f"cid:{_header(p, 'Content-ID')[1:-1]}": p.get_payload(decode=True) for p in named}
    files, forwarded = [], []
    for part in _shown(mail):
        if part.get_content_type() == "message/rfc822":
            forwarded += part.get_payload()
        elif part.is_attachment() or not _TEXT.match(part.get_content_type()):
            files.append(part.get_filename() or part.get_content_type())
        elif part.get_content_subtype() == "html":
            # No picture from the web, whose address would tell the sender of each reader.
            page = convert_html(_text(part), findings, lambda name: pictures.get(name) or b"")
            lowered = _CODE_OR_HEADING.sub(lambda code: code[0] or "#", page.markdown)
            yield Converted(lowered, own_text=page.own_text)
        else:
            yield Converted(_plain(text := _text(part)), own_text=text)
    fields = {name: _header(mail, name) for name in _HEADERS} | {"Attachments": ", ".join(files)}
    items = (f"- **{name}:** {interface.paragraph(text)}" for name, text in fields.items() if text)
    yield Converted("\n".join(items))
    for inner in forwarded:
        yield Converted(interface.heading(2, f"Attached: {_header(inner, 'Subject')}"))
        yield from _message(inner, findings)


def _shown(part: Any) -> Iterator[Any]:
    """Of several forms of one text, the last that has words, as a mail program chooses."""
    if part.get_content_type() == "multipart/alternative" and part.is_multipart():
        forms = [[*_shown(form)] for form in part.get_payload()]
        yield from next((form for form in forms[::-1] if any(map(_has_words, form))), [])
    elif part.get_content_maintype() == "multipart" and part.is_multipart():
        yield from (leaf for inner in part.get_payload() for leaf in _shown(inner))
    elif not part.get_content_subtype().endswith("-signature"):
        yield part


def _has_words(part: Any) -> bool:
    return bool(_TEXT.match(part.get_content_type()) and _NO_WORDS.sub("", _text(part)))


def _header(mail: Any, name: str) -> str:
    """As text, since real addresses and dates often follow no grammar."""
    raw = ", ".join(str(value) for key, value in mail.raw_items() if key.lower() == name.lower())
    raw = decode(raw.encode(errors="surrogateescape"))[0] if not raw.isascii() else raw
    raw = re.sub(r"(?<==\?)[\w-]+(?=\?[BbQq]\?)", lambda name: _codec(name[0]), one_line(raw))
    return str(policy.default.header_factory("Subject", raw))


def _text(part: Any) -> str:
    data = part.get_payload(decode=True) or b""
    return _decoded(data, [part.get_content_charset() or "utf-8"], data).replace("\r\n", "\n")


def _decoded(data: bytes, encodings: list[str], sample: bytes) -> str:
    """By the first encoding that fits, or else by the one that the sample seems to have."""
    for name in encodings:
        with suppress(LookupError, UnicodeError):
            return data.decode(_codec(name))
    text, guess = decode(sample)
    return text if sample == data else data.decode(guess or "utf-8", "replace")


def _codec(name: str) -> str:
    return _CODEC_OF.get(name.lower(), name)


def _plain(text: str) -> str:
    """A line that the sender's program wrapped runs on, and a shorter one keeps its break."""
    lines: list[str] = []
    last_marks, last = "", ""
    for line in text.split("\n"):
        marks = "> " * line[: len(line) - len(line.lstrip("> "))].count(">")
        words = line.lstrip("> ").strip()
        if words and last and marks == last_marks:
            lines[-1] += "\\" * bool(size(last) < 55 or _LISTED.match(words))
        elif words and last:
            lines.append(min(marks, last_marks).strip())
        lines.append((marks + interface.paragraph(words)).strip())
        last_marks, last = marks, words
    return "\n".join(lines)
