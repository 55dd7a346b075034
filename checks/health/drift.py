"""Prose that names a symbol, an option or a file which the code had and has lost."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from checks.evidence import OnDisk
from checks.health.findings import Finding, Place
from wiki_build.ingest.formats import format_of, is_code
from wiki_build.ingest.parsing.code.languages import LANGUAGES
from wiki_build.ingest.parsing.code.names import comments_and_words
from wiki_build.ingest.paths import is_saved_note
from wiki_build.pages.code_pages import is_test
from wiki_build.pages.rendering.disk import SOURCES_JSON
from wiki_build.pipeline.manifest import Present, bare, row_of, spellings
from wiki_build.store.records import ManifestRow
from wiki_build.text.language import UNSPACED
from wiki_build.text.words import is_known_word, spelled_out

_FIX = (
    "Correct the line. If it is right as it is, run `wiki build`, and delete the row with that "
    f'"lost" name from wiki/{SOURCES_JSON}.'
)
# The name of a file, a folder or a heading under which the past is told.
_HISTORY = re.compile(
    r"(?i)[\W\d_]*(?:change[ _-]?logs?\b.*|(?:breaking[ _-]|api[ _-])?changes|(?:\w+ )?history|news"
    r"|releases|release[ _-]?notes\b.*|what'?s[ _-]?new.*|(?:migrating|upgrading)(?:[\W_].*)?"
    r"|(?:migration|upgrade)(?:[\W_]+(?:guide|notes|from|to|v?\d).*)?|adrs?|decisions|blog|posts"
    r"|更新日志|变更日志|(?:迁移|升级)指南)[\W\d_]*"
)
_TELLS_OF_PAST = re.compile(
    r"(?i)\b(?:renamed|formerly|used to be|(?:previously|was) (?:called|named|known)"
    r"|(?:removed|dropped|replaced|changed) in (?:version )?v?\d|no longer (?:exists|available)"
    r"|(?:was|were|ha(?:s|ve) been) (?:removed|dropped|replaced))|[更改]名|重命名|原名|已[移删]除"
)
_VERSION_NOTE = re.compile(r"(?m)^( *)\.\. (?:version\w+|deprecated)::.*(?:\n(?:\1 +.*)?$)*")
_FENCE_OR_HEADING = re.compile(
    r"(?m)^[ \t]*(`{3,}(?!.*`)|~{3,}(?=\w))(?s:.*?)^[ \t]*\1|^(#{1,6}) +(.*)"
    r"|^(\S.*)\n(?:(=){3,}|-{3,})$"
)
# Each is tried on a line, with \0 in the place of an ordinary word.
_AS_CODE = re.compile(
    r"`[~!]?\0`|<code>\0<|(?:[\w)]\.|::|\bnew |\bimport |[Cc]lass: )\0|(?<![\w/])@\0|:: +\0$"
    r"|\0(?:\((?!s\))|=|::|[.#](?!html|rst|mdx)[A-Za-z_]{3})|^[ \t]*\0 = |\w: \0[,;)=]",
    re.MULTILINE,
)
# A capital says nothing at the start of a sentence, or among others as in a title.
_IS_CAPITAL_ANYWAY = re.compile(
    rf"(?:^[^A-Za-z{UNSPACED}]*|[.!?:|][\s*_]*|[\"'“])\0(?! (?:is|class|objects?|instances?)\b)"
    r"|\0 ?[\dA-Z]|\0[.]\w|\b[A-Z]\w* \0(?! [a-z])"
)


def drift(disk: OnDisk) -> Iterator[Finding]:
    """Against the sources on disk, so a change need not have been built."""
    if not any(is_code(row.path) for row in disk.manifest):
        return
    sources = _Sources(disk)
    found: dict[tuple[str, int, str], str] = {}
    # Of two losses of one name, the one that has a successor is told.
    for loss in sorted(sources.present.losses(disk.manifest), key=lambda loss: bool(loss.became)):
        for form, successor in spellings(loss).items():
            for path, number, written in sources.mentions(loss, form, successor):
                what = "is gone" if loss.is_file else f"is no longer in {loss.path}"
                guess = f", and seems to have become `{successor}`" * bool(successor)
                found[path, number, written] = f"`{written}` {what}{guess}."
    for (path, number, _), reason in sorted(found.items()):
        is_as_written = format_of(path) == "rst"
        place = Place(path, path, number) if is_as_written else Place.in_source(path, number)
        yield Finding.at(place, "drift", reason, _FIX)


class _Sources:
    def __init__(self, disk: OnDisk) -> None:
        self._disk, self._paths = disk, disk.survey.scan.documents
        texts = {path: disk.source_text(path) for path in self._paths if is_code(path)}
        self._rows = {p: row_of(p, disk.document(p, t)) for p, t in texts.items() if t is not None}
        self.present = Present(
            disk.project, disk.survey, self._paths, self._rows, lambda p: disk.source_text(p) or ""
        )

    def mentions(self, loss: ManifestRow, form: str, new: str) -> Iterator[tuple[str, int, str]]:
        """Each with its source, its line, and the name as it is written there."""
        if not (loss.is_file or self._is_gone(loss, form)):
            return
        word, is_member = _pattern(form), "." in loss.lost and not loss.is_file
        for path, text in self._prose.items():
            # What another file's comments call so is a thing of their own.
            if form not in text or (is_member and is_code(path) and path != loss.path):
                continue
            for number, line in _current_lines(path, text, form):
                for match in word.finditer(line):
                    around = f"{line[: match.start()]}\0{line[match.end() :]}"
                    written = self._as_file(loss, form, around, path) if loss.is_file else form
                    # A line that has both names tells of the change.
                    if not written or (new and _pattern(new).search(around) and not loss.is_file):
                        continue
                    if loss.is_file or self._is_meant(loss, form, around, text):
                        yield path, number, written

    def _is_gone(self, loss: ManifestRow, form: str) -> bool:
        """With no successor, it may only have moved to a library, or be made in another way."""
        if form != bare(loss.lost) and form in self._defined:
            return False
        forms = {form, bare(loss.lost), "_".join(spelled_out(form)) if form[0] == "-" else form}
        return bool(loss.became) or self._used.isdisjoint(forms)

    def _is_meant(self, loss: ManifestRow, form: str, around: str, text: str) -> bool:
        owner, _, name = loss.lost.rpartition(".")
        is_lower = bool(re.fullmatch(r"[a-z][a-z-]*", form))
        homes = "|".join(re.findall(r"\w+", owner or loss.path))
        if re.search(rf"(?i)\b(?:{homes})(?:(?:\(\))?(?:\.|::|#)\0|\([^()]*\0=)", around):
            return True
        if name in self._defined or (is_lower and name in self._used):
            # Something else has that name too, so the line must say whose it is.
            return not owner and bool(re.search(r"(?<![.:])\0\(", around))
        if not (is_lower or is_known_word(form)):
            return True
        if not form.istitle():
            is_at_home = owner in text or ".\0" in around
            return is_at_home and bool(_AS_CODE.search(around))
        if re.fullmatch(r"[#\s]*\0\s*", around):
            # A heading is about the class if its document is.
            return bool(_AS_CODE.search(text.replace(form, "\0")))
        return bool(_AS_CODE.search(around)) or not _IS_CAPITAL_ANYWAY.search(around)

    def _as_file(self, loss: ManifestRow, form: str, around: str, source: str) -> str:
        """The path or the module as it is written, unless it is another's, or still leads on."""
        if not loss.path.endswith(form):
            stem = form.replace(".", "/")
            there = (f"/{stem}.py", f"/{stem}/__init__.py")
            is_there = any(f"/{path}".endswith(there) for path in self._paths)
            return "" if is_there or bare(form) in self._defined else form
        folders = re.search(r"[\w./-]*(?=\0)", around, re.ASCII)
        written = f"{folders[0] if folders else ''}{form}"
        end = "/" + re.sub(r"^(?:\.*/)+", "", written)
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), written))
        if beside == loss.path:
            return written
        is_lost = f"/{loss.path}".endswith(end) or ("/" in loss.path and end.endswith(loss.path))
        is_there = any(f"/{path}".endswith(end) for path in self._disk.source_files)
        return written if is_lost and not is_there and not self._disk.exists(end[1:]) else ""

    @cached_property
    def _defined(self) -> set[str]:
        return {bare(name) for row in self._rows.values() for name in row.names.split()}

    @cached_property
    def _code(self) -> dict[str, tuple[str, set[str]]]:
        return {
            path: comments_and_words(self.present.text(path), LANGUAGES[format_of(path) or ""])
            for path in self._rows
            if not is_test(path)
        }

    @cached_property
    def _used(self) -> set[str]:
        return set().union(*(words for _, words in self._code.values()))

    @cached_property
    def _prose(self) -> dict[str, str]:
        """The documents that speak of the present, and the comments in code."""
        texts = {path: comments for path, (comments, _) in self._code.items()}
        for path in (path for path in self._paths if not (is_code(path) or is_saved_note(path))):
            *folders, name = path.split("/")
            if not any(map(_HISTORY.fullmatch, (*folders, posixpath.splitext(name)[0]))):
                texts[path] = self.present.text(path)
        return texts


def _pattern(form: str) -> re.Pattern[str]:
    """`--dry` is no part of `--dry-run`, nor `a.js` of `data-a.js`. Chinese may touch a name."""
    joined = r"[\w-]" if re.search(r"[-.]", form) else r"\w"
    return re.compile(rf"(?<!{joined}){re.escape(form)}(?!{joined})", re.ASCII)


def _current_lines(path: str, text: str, form: str) -> Iterator[tuple[int, str]]:
    """Those that have `form`, and do not tell of the past."""
    past = [note.span() for note in _VERSION_NOTE.finditer(text)]
    past += () if is_code(path) else _past_sections(text)
    offset = 0
    for number, line in enumerate(text.split("\n"), 1):
        is_current = form in line and not any(start <= offset < end for start, end in past)
        if is_current and not _TELLS_OF_PAST.search(line.replace(form, "")):
            yield number, line
        offset += len(line) + 1


def _past_sections(text: str) -> Iterator[tuple[int, int]]:
    start = depth = 0
    for found in _FENCE_OR_HEADING.finditer(text):
        if found[1]:
            continue
        level = len(found[2]) if found[2] else 1 if found[5] else 2
        if depth and level <= depth:
            yield start, found.start()
            depth = 0
        if not depth and _HISTORY.fullmatch(found[3] or found[4] or ""):
            start, depth = found.start(), level
    if depth:
        yield start, len(text)
