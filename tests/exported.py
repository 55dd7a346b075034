"""The rules of the exported formats, read with parsers that the exporter does not use."""

import re
import unicodedata
from datetime import datetime
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml
from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin

PARSER = MarkdownIt("commonmark").enable("table").use(footnote_plugin)
RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d|agents|claude|gemini|skill|readme", re.I)
LLMS_ROW = re.compile(r"- \[([^\]]+)\]\(([^)\s]+)\)(?:: (.+))?")


class Html(HTMLParser):
    """What a reader gets: addresses, the words outside code, and the anchors of headings."""

    def __init__(self, markdown):
        super().__init__()
        self.addresses, self.words, self.anchors, self.tags = [], "", [], set()
        self._code, self._heading = 0, None
        self.feed(PARSER.render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._code += tag == "code"
        self._heading = "" if re.fullmatch(r"h\d", tag) else self._heading
        found = [value for name, value in attributes if name in ("href", "src")]
        self.addresses += [address for address in found if not address.startswith("#fn")]

    def handle_endtag(self, tag):
        self._code -= tag == "code"
        if re.fullmatch(r"h\d", tag):
            slug = re.sub(r"[^\w\- ]", "", self._heading.strip().lower()).replace(" ", "-")
            free = (
                s for n in range(999) if (s := f"{slug}-{n}" if n else slug) not in self.anchors
            )
            self.anchors.append(next(free))
            self._heading = None

    def handle_data(self, data):
        self.words += "" if self._code else data
        self._heading = None if self._heading is None else self._heading + data


def split(text):
    match = re.match(r"---\n(.*?\n)---\n", text, re.DOTALL)
    return (yaml.safe_load(match[1]), text[match.end() :]) if match else (None, text)


def check_skill(folder):
    fields, body = split((folder / "SKILL.md").read_text("utf-8"))
    assert set(fields) == {"name", "description"}
    name, description = fields["name"], fields["description"]
    assert name == folder.name and len(name) <= 64
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) and not re.search("claude|anthropic", name)
    assert 0 < len(description.encode()) <= 1024 and not re.search("[<>]|---", description)
    assert len(body.splitlines()) < 500 and len(body) < 4 * 5000


def check_bundle(root):
    """Returns how many links were followed."""
    files = [f for f in root.rglob("*") if f.is_file() and not f.name.startswith(".")]
    paths = [file.relative_to(root).as_posix() for file in files]
    assert len({unicodedata.normalize("NFC", path).casefold() for path in paths}) == len(paths)
    for name in (name for path in paths for name in path.split("/")):
        assert not RESERVED.fullmatch(name.partition(".")[0]), name
        assert not re.search(r'[<>:"\\|?*#^\[\]\x00-\x1f]|[ .]$', name) and len(name.encode()) < 256
    followed, listed = 0, set()
    for file in (file for file in files if file.suffix == ".md"):
        fields, body = split(file.read_text("utf-8"))
        targets = [_follow(root, file, address) for address in Html(body).addresses]
        followed += len(targets)
        if file.name == "index.md":
            assert fields == ({"okf_version": "0.2"} if file.parent == root else None)
            assert all(re.fullmatch(r"|# .+|\* \[.+\]\(\S+\)( - .+)?", r) for r in body.split("\n"))
            listed.update(targets)
        elif file.name == "log.md":
            days = re.findall(r"(?m)^## (.*)", body)
            assert fields is None and all(re.fullmatch(r"\d{4}-\d\d-\d\d", day) for day in days)
            assert days == sorted(set(days), reverse=True)
        else:
            _check_concept(root, file, fields, body)
    concepts = {f for f in files if f.suffix == ".md" and f.name not in ("index.md", "log.md")}
    assert concepts <= listed
    assert concepts <= llms_targets(root, root / "llms.txt")
    return followed


def llms_rows(text):
    """The links of each section, in the one layout that the format allows."""
    top, *sections = re.split(r"(?m)^## ", text)
    assert re.fullmatch(r"# .+\n\n> .+\n\n[^#].*\n\n", top)
    rows = {}
    for section in sections:
        name, *lines = filter(None, section.split("\n"))
        assert lines and name not in rows
        rows[name] = [LLMS_ROW.fullmatch(line)[2] for line in lines]
    return rows


def llms_targets(root, file):
    rows = llms_rows(file.read_text("utf-8"))
    found = {_follow(root, file, u) for name in rows for u in rows[name] if name != "Optional"}
    return found.union(*(llms_targets(root, each) for each in found if each.suffix == ".txt"))


def _check_concept(root, file, fields, body):
    assert isinstance(fields["type"], str) and fields["type"]
    assert isinstance(fields["title"], str) and isinstance(fields.get("description", ""), str)
    assert all(isinstance(tag, str) for tag in fields.get("tags", []))
    assert fields.get("status", "stable") in ("draft", "stable", "deprecated")
    if generated := fields.get("generated"):
        assert re.fullmatch(r"[\w-]+/[\d.]+", generated["by"])
        assert datetime.fromisoformat(generated["at"]).tzinfo
    ids = [source["id"] for source in fields.get("sources", [])]
    assert len(set(ids)) == len(ids)
    for source in fields.get("sources", []):
        _follow(root, file, source["resource"])
    words = Html(body).words
    assert "[^" not in words and "[[wiki/" not in words and "[[raw/" not in words, file


def _follow(root, file, address):
    parts = urlsplit(address)
    if parts.scheme or parts.netloc:
        return None
    target = Path(file.parent, unquote(parts.path)).resolve() if parts.path else file
    assert target.is_file() and target.is_relative_to(root), (file, address)
    if lines := re.fullmatch(r"L(\d+)-L(\d+)", parts.fragment):
        rows = target.read_text("utf-8").split("\n")
        assert rows[int(lines[1]) - 1].strip() and int(lines[2]) <= len(rows), (file, address)
    elif parts.fragment:
        anchors = Html(split(target.read_text("utf-8"))[1]).anchors
        assert unquote(parts.fragment) in anchors, (file, address)
    return target
