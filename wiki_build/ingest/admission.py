"""Keeping back the files that wait, and following those that `wiki inbox` has admitted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wiki_build.ingest.decode import NotTextError, decode
from wiki_build.ingest.formats import format_of, is_converted
from wiki_build.ingest.scan import Scan, is_within, lies_in, read_source
from wiki_build.ingest.stamp import BrokenFrontMatterError, top_fields, without_stamp
from wiki_build.ingest.tracking import edited_moves
from wiki_build.project import SAVED_SOURCE_FOLDERS, Project
from wiki_build.settings import GateSettings
from wiki_build.store.ledger import Ledger
from wiki_build.text.front_matter import FRONT_MATTER, OPENS_WITH_KEY
from wiki_build.text.language import fold
from wiki_build.text.markup import code_span

# The switches in a Markdown source's front matter, and its marker. Every survey reads them all.


State = Literal["on", "off", "unset", "unclear"]

_WORDS: dict[State, str] = {
    "on": "true yes y on 1 x ✓ ✔ ✅ ☑ 是 是的 真 对 對 开 開",
    "off": "false no n off 0 ✗ ✘ ❌ ☐ 否 不 不是 假 关 關",
    "unset": "null ~",
}
_STATES = {word: state for state, words in _WORDS.items() for word in words.split()}
# A fence may open an item of a list, or stand in a quotation.
_FENCE = re.compile(r"(?:[\s>]|[-*+] |\d+[.)] )*(`{3,}(?!.*`)|~{3,})(.*)")
_INDENTED_CODE = ("    ", "\t")


def read_switches(text: str, names: Sequence[str]) -> dict[str, State]:
    written = {fold(key.strip()): value for key, value in _fields(text).items()}
    return {name: _state(written.get(fold(name.strip()), "")) for name in names}


def _state(value: str | None) -> State:
    if value is None:
        return "unclear"
    # An emoji may come with a selector for its style.
    word = fold(value).strip().removesuffix("\ufe0f")
    return _STATES.get(word, "unclear") if word else "unset"


def _fields(text: str) -> dict[str, str | None]:
    if front := FRONT_MATTER.match(text):
        return top_fields(front)
    opening, _, rest = text.lstrip().partition("\n")
    if opening.strip() == "---" and OPENS_WITH_KEY.match(rest):
        fault = "is never closed by `---`" if text.startswith("---") else "is not on line 1"
        raise BrokenFrontMatterError(fault)
    return {}


# The marker: a line of the user's choosing that admits its file, and is no part of the text.


def has_marker(text: str, marker: str, source_format: str | None) -> bool:
    return any(True for _ in _marker_rows(text, marker, source_format))


def without_marker(text: str, marker: str, source_format: str | None) -> str:
    """With spaces in its place, so that every line and offset stays where it is."""
    if not (rows := set(_marker_rows(text, marker, source_format))):
        return text
    lines = enumerate(text.split("\n"))
    return "\n".join(" " * len(line) if row in rows else line for row, line in lines)


def _marker_rows(text: str, marker: str, source_format: str | None) -> Iterator[int]:
    wanted = fold(marker.strip())
    if not wanted or wanted not in (folded := fold(text)):
        return
    opened = ""
    for row, line in enumerate(folded.split("\n")):
        fence = _FENCE.match(line)
        if opened:
            is_closed = fence and fence[1].startswith(opened) and not fence[2].strip()
            opened = "" if is_closed else opened
        elif line.strip() == wanted:
            if not (source_format == "markdown" and line.startswith(_INDENTED_CODE)):
                yield row
        elif fence and not _is_ornament(fence, source_format):
            opened = fence[1]


def _is_ornament(fence: re.Match[str], source_format: str | None) -> bool:
    """In plain text, a long row of tildes underlines a heading."""
    return source_format != "markdown" and fence[1].startswith("~~~~")


# Keeping back the files that wait, and following those that `wiki inbox` has admitted.


_WORDING: dict[State, str] = {"off": "off", "unset": "not set", "unclear": "neither on nor off"}
# What stands in the place of an admission that has ended. A clone cannot see a deleted row.
WITHDRAWN, LAPSED = "withdrawn", ""


# What a file itself says about being compiled, under `[gate]`.
@dataclass(frozen=True)
class Signals:
    # What it lacks and what to do, or "" if it admits itself.
    lack: str = ""
    # Empty where they cannot be read.
    switches: dict[str, State] = field(default_factory=dict)


def read_signals(gate: GateSettings, path: str, data: bytes) -> Signals | None:
    """None if it is not text. The build then reports that, and keeps its pages."""
    if lies_in(path, SAVED_SOURCE_FOLDERS):
        return Signals()
    # Before decoding, which fails for a PDF and would let it through.
    if is_converted(path):
        return Signals("its format has no switches and no marker. Use `wiki inbox --admit`.")
    try:
        text, source_format = decode(data)[0], format_of(path)
    except NotTextError:
        return None
    if has_marker(text, gate.marker, source_format):
        return Signals()
    line = f"the line {code_span(gate.marker.strip())}"
    if not gate.switches or (gate.marker and source_format != "markdown"):
        return Signals(f"it has no marker. Add {line}, on its own and outside code.")
    if source_format != "markdown":
        return Signals("plain text has no switches. Use `wiki inbox --admit`, or `gate.marker`.")
    instead = f", or add {line}" if gate.marker else ""
    try:
        switches = read_switches(text, gate.switches)
    except BrokenFrontMatterError as error:
        return Signals(f"its front matter {error}. Correct it{instead}.")
    lacks = [f"{code_span(n)} is {_WORDING[s]}" for n, s in switches.items() if s != "on"]
    if not lacks:
        return Signals()
    fix = f"Set {'it' if len(lacks) == 1 else 'them'} to true in the front matter{instead}."
    return Signals(f"{' and '.join(lacks)}. {fix}", switches)


class Admission(Struct, frozen=True, omit_defaults=True):
    # Of the file when it was admitted.
    digest: str
    # As they were last seen, by which a later change to them shows.
    switches: dict[str, State] = {}
    # A build has missed the file. Another that takes its name is not admitted.
    is_gone: bool = False

    @property
    def row(self) -> str:
        return msgspec.json.encode(self, order="deterministic").decode()

    def gives_way_to(self, switches: Mapping[str, State]) -> bool:
        """Many a clipping is saved with its switches off, so only a change is the user's word."""
        changes = ((self.switches.get(name, now), now) for name, now in switches.items())
        return any(was != now and (was == "on" or now == "off") for was, now in changes)


def admissions_in(rows: Mapping[str, str]) -> dict[str, Admission]:
    """Those in force, by path."""
    found = {}
    for path, row in rows.items():
        with suppress(msgspec.DecodeError):
            found[path] = msgspec.json.decode(row, type=Admission)
    return found


class InboxFilter:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.signals: dict[str, Signals] = {}

    def look_at(self, path: str, data: bytes) -> None:
        """For the scan to call, which has the bytes at hand."""
        if signals := read_signals(self._project.settings.gate, path, data):
            self.signals[path] = signals

    def keep_back(self, scan: Scan, rows: dict[str, str], ledger: Ledger) -> None:
        """Also brings `rows`, the decisions, up to date with the files. A build saves them."""
        if admissions := admissions_in(rows):
            self._follow_moves(scan, admissions, rows, ledger)
        admissions = admissions_in(rows)
        for path, signals in self.signals.items():
            if path not in scan.documents:
                continue
            admission = admissions.get(path)
            if not signals.lack:
                # From here on its own switches decide, also when they are cleared.
                if path in rows:
                    rows[path] = LAPSED
            elif admission is None or admission.is_gone:
                scan.keep_back(path, signals.lack)
            elif admission.gives_way_to(signals.switches):
                rows[path] = WITHDRAWN
                scan.keep_back(path, signals.lack)
            else:
                rows[path] = replace(admission, switches=admission.switches | signals.switches).row

    def _follow_moves(
        self, scan: Scan, admissions: dict[str, Admission], rows: dict[str, str], ledger: Ledger
    ) -> None:
        unseen = [problem.path for problem in (*scan.unreachable, *scan.skipped)]
        missing = {
            path: admission
            for path, admission in admissions.items()
            if admission.is_gone or path not in scan.documents
            if not any(is_within(path, other) for other in unseen)
        }
        if not missing:
            return
        known = sorted(ledger.sources.all().values(), key=lambda record: not record.removed)
        records = {record.path: record for record in known}
        taken = {record.path for record in known if not record.removed}
        taken |= admissions.keys() - missing.keys()
        arrived = {
            path: digest
            for path, digest in sorted(scan.documents.items())
            if path not in taken and rows.get(path) != WITHDRAWN
        }
        by_digest = {digest: path for path, digest in arrived.items()}
        moves, texts = {}, {}
        for old, admission in sorted(missing.items()):
            record = records.get(old)
            digests = [record.digest, admission.digest] if record else [admission.digest]
            if found := next((digest for digest in digests if digest in by_digest), None):
                moves[old if arrived.get(old) == found else by_digest[found]] = old
                del by_digest[found]
            elif record and not admission.is_gone and (text := ledger.texts.get(record.id)):
                texts[old] = without_stamp(text)
        if texts:
            new = {path: self._text(path) for path in arrived if path not in moves}
            # Files that wait show a template as well as those that were admitted.
            moves |= edited_moves(texts, new, scan.documents.keys() - new.keys(), self._text)
        rows |= {path: replace(admission, is_gone=True).row for path, admission in missing.items()}
        rows |= dict.fromkeys(moves.values(), LAPSED)
        rows |= {new: replace(missing[old], is_gone=False).row for new, old in moves.items()}

    def _text(self, path: str) -> str:
        try:
            return without_stamp(decode(read_source(self._project, path))[0])
        except (OSError, NotTextError):
            return ""
