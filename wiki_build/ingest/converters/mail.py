"""Mail: one message, a mailbox of them, or Outlook's file. A thread stands under its subject.

`Bcc` and pictures from the web are left out. Spam and deleted messages count as hidden.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any

from wiki_build.ingest.converters import interface
from wiki_build.ingest.converters.hidden import Findings
from wiki_build.ingest.converters.interface import Converted, UnreadableError
from wiki_build.ingest.converters.web.writing import convert_html
from wiki_build.ingest.decode import decode
from wiki_build.ingest.parsing.model import place_mark
from wiki_build.text.language import size
from wiki_build.text.markup import loose_key

# Not Bcc, which the other recipients were not shown.
_HEADERS = ("From", "To", "Cc", "Date")
_RECIPIENTS = {"To": 0x0E04, "Cc": 0x0E03}
_NEXT = re.compile(rb"(?m)^From \S+.* \d\d?:\d\d.*\r?\n(?=[\w-]+:)")
_REPLY = re.compile(r"(?i)^(?:\s*(?:re|fwd?|aw|回复|答复|转发)\s*[:：])+\s*")
# A part whose own parts cannot be told apart is read as text.
_TEXT = re.compile("text/(?:plain|html)|multipart/")
_LISTED = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")


def convert(data: bytes, findings: Findings) -> Converted:
    parts = [data.removeprefix(b"\xef\xbb\xbf").lstrip()]
    if parts[0].startswith(b"From "):
        parts = [re.sub(rb"(?m)^>(?=>*From )", b"", part) for part in _NEXT.split(data)[1:]]
    mails = [message_from_bytes(part, policy=policy.default) for part in parts]
    if not any(name in mail for mail in mails for name in (*_HEADERS, "Subject")):
        raise UnreadableError("has no mail's headers. Save it again from your mail program.")
    return _written(mails, findings)


def convert_outlook(data: bytes, findings: Findings) -> Converted:
    import oxmsg

    if not data.startswith(b"\xd0\xcf\x11\xe0"):  # Programs keep their messages under this name.
        return Converted("", why_empty="is not a mail that Outlook saved.")
    given, mail = oxmsg.Message.load(data), EmailMessage()
    fields = {"Subject": given.subject, "From": given.sender, "Date": given.sent_date}
    fields |= {name: given.properties.str_prop_value(key) for name, key in _RECIPIENTS.items()}
    for name, value in fields.items():
        mail.set_raw(name, " ".join(str(value or "").replace("\0", "").split()))
    mail.set_content(given.html_body or given.body or "", "html" if given.html_body else "plain")
    for file in given.attachments:
        mail.add_attachment(b"", "application", "octet-stream", filename=file.file_name or "mail")
    return _written([mail], findings)


def _written(mails: list[EmailMessage], findings: Findings) -> Converted:
    threads: dict[str, list[str]] = defaultdict(list)
    figures, own, seen = dict[str, bytes](), [], set[str]()
    for number, mail in enumerate(mails, 1):
        is_binned = re.search(r"(?:^|,)(?:Spam|Trash)\b", _header(mail, "X-Gmail-Labels"))
        is_deleted = re.search("(?i)[89a-f]$", _header(mail, "X-Mozilla-Status"))
        if len(mails) > 1 and (is_binned or is_deleted) and findings.withholds("deleted message"):
            continue
        subject = _header(mail, "Subject")
        blocks = threads[_REPLY.sub("", subject) if len(mails) > 1 else subject]
        blocks += [place_mark(f"message {number}")] * (len(mails) > 1)
        for part in _message(mail, findings):
            # What a reply quotes of an earlier message is there already.
            lines = part.markdown.split("\n")
            new = (line for line in lines if not (line[:1] == ">" and loose_key(line) in seen))
            blocks.append(re.sub(r"(?m)(?:^[> ]+$\n?){2,}|^>[> ]*\Z", "\n", "\n".join(new)))
            seen.update(filter(None, map(loose_key, lines)))
            figures |= part.figures
            own.append(part.own_text)
    titled = [
        b for subject, blocks in threads.items() for b in (interface.heading(1, subject), *blocks)
    ]
    own_lines = dict.fromkeys(line.strip("> ") for line in "\n".join(own).split("\n"))
    return Converted(interface.document(titled), own_text="\n".join(own_lines), figures=figures)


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
            lowered = re.sub(
                r"(?ms)^(`{3,}).*?^\1|^(?=#{1,5} )", lambda m: m[0] or "#", page.markdown
            )
            yield Converted(lowered, own_text=page.own_text, figures=page.figures)
        else:
            yield Converted(_plain(text := _text(part)), own_text=text)
    fields = {name: _header(mail, name) for name in _HEADERS} | {"Attachments": ", ".join(files)}
    yield Converted(
        "\n".join(f"- **{k}:** {interface.paragraph(v)}" for k, v in fields.items() if v)
    )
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
    return bool(_TEXT.match(part.get_content_type()) and re.sub(r"<[^<>]*>|\s", "", _text(part)))


def _header(mail: Any, name: str) -> str:
    """As text, since real addresses and dates often follow no grammar."""
    raw = ", ".join(str(value) for key, value in mail.raw_items() if key.lower() == name.lower())
    raw = decode(raw.encode(errors="surrogateescape"))[0] if not raw.isascii() else raw
    raw = re.sub(r"(?i)=\?gb(?:2312|k)\?", "=?gb18030?", " ".join(raw.split()))
    return str(policy.default.header_factory("Subject", raw))


def _text(part: Any) -> str:
    data, charset = part.get_payload(decode=True) or b"", part.get_content_charset() or "utf-8"
    # Senders name the smaller encoding that theirs grew from.
    wider = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252"}
    with suppress(LookupError, UnicodeError):
        return str(data.decode(wider.get(charset, charset)).replace("\r\n", "\n"))
    return decode(data)[0]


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
