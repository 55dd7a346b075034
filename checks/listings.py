"""Checks 8 and 9, on the index and the log."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from checks.evidence import Evidence, Listed, OnDisk, Staged, Written
from checks.reading.markdown import LINK, Entry, log_entries, target_of
from checks.suite import REBUILD, Fact, equal, expect, present
from wiki_build.pages.rendering.disk import INDEX, LOG, OVERVIEW, PAGES_JSON, is_guides_place
from wiki_build.pages.rendering.seal import seal_of
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import Failure
from wiki_build.text.language import Language
from wiki_build.text.markup import escape
from wiki_build.text.phrases import ALSO, phrase

_ROW = re.compile(rf"(?:  )*- ({LINK}) —(?: (.*))?")
_ITEM = re.compile(rf"\s*(?:[-*+]|\d+[.)])\s.*|.*(?:{LINK}).*")
_FIX = "Delete the index and run `wiki build`, which writes it afresh."
_FIX_GUIDE = "Delete the overview or the hub and run `wiki build`, which writes it afresh."
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d")
_FROM_LEDGER = "Delete the log and run `wiki build`, which writes it again from the ledger."
_FROM_HISTORY = "Restore the log from version control."
_VERDICT = re.compile(r"\n- \*\*Checks\*\*:.*")


# Check 8: the index has each page's row, once and in format, and none for a page that is gone.


class _Row(NamedTuple):
    file: str
    line: int
    text: str
    # Where it leads, or "".
    path: str


def index_files(evidence: Evidence) -> list[str]:
    """`index.md`, and the parts that it leads to if it is split."""
    lines = (evidence.wiki_text(INDEX) or "").split("\n")
    links = (link for line in lines if "index/" in line for link in re.findall(LINK, line))
    parts = dict.fromkeys(
        path for link in links if (path := _path(link, INDEX)).startswith("index/")
    )
    return [path for path in (INDEX, *parts) if path in evidence.wiki_files]


def index_written(written: Written) -> Iterator[Fact]:
    # The index is left as it is while it lists pages whose sources wait for the writer.
    if not (written.draft.sources.unstarted and written.draft.sources.spared_pages):
        yield from index(written)


def index(evidence: Evidence) -> Iterator[Fact]:
    reason = "the list of pages is missing or damaged."
    yield present(evidence.listed is not None, Failure(PAGES_JSON, 1, reason, REBUILD))
    files, listed = index_files(evidence), evidence.listed or {}
    yield present(INDEX in files, Failure(INDEX, 1, "the index is missing.", REBUILD))
    rows, standing = _new_rows(evidence, {file: evidence.wiki_text(file) or "" for file in files})
    for row in rows:
        # The line of counts links to the log.
        if row.path in listed or not row.path or row.text.lstrip().startswith("- "):
            yield from _row_facts(evidence, row, _FIX)
    lacking = {*listed, *evidence.page_paths} - standing - {row.path for row in rows}
    for path in sorted(lacking) if files else ():
        if path in evidence.wiki_files:
            yield present(False, Failure(path, 1, "the index has no row for it.", _FIX))


def _new_rows(evidence: Evidence, texts: Mapping[str, str]) -> tuple[list[_Row], set[str]]:
    """The rows that have not passed before, and the paths whose rows stand as they passed.

    If one of those has since got a twin, or its page has changed or gone, all rows count as new.
    """
    passed, before = evidence.passed_index()
    rows, listed = list(_rows_in(texts, but=passed)), evidence.listed or {}
    standing = {*before, *passed} - {row.path for row in _rows_in(passed, but=texts)}
    is_in_doubt = (
        any(row.path in standing for row in rows)
        or standing.difference(evidence.wiki_files)
        or (listed is not before and not standing.isdisjoint(_described_anew(before, listed)))
    )
    return (list(_rows_in(texts, but={})), set()) if is_in_doubt else (rows, standing)


def _described_anew(before: Mapping[str, Listed], now: Mapping[str, Listed]) -> Iterator[str]:
    for path, old in before.items():
        if not (new := now.get(path)) or new.title != old.title or new.summary != old.summary:
            yield path


def _rows_in(texts: Mapping[str, str], *, but: Mapping[str, str]) -> Iterator[_Row]:
    """The items of those files, less one for each line that the same file has in `but`."""
    for file in (file for file in texts if texts[file] != but.get(file)):
        known = Counter(but.get(file, "").split("\n"))
        for line, text in enumerate(texts[file].split("\n"), start=1):
            known[text] -= 1
            if known[text] < 0 and not text.startswith("#") and _ITEM.fullmatch(text):
                link = re.search(LINK, text)
                yield _Row(file, line, text, _path(link[0], file) if link else "")


def _row_facts(evidence: Evidence, row: _Row, fix: str) -> Iterator[Fact]:
    def failure(reason: str) -> Failure:
        return Failure(row.file, row.line, reason, fix)

    parts, path = _ROW.fullmatch(row.text), row.path
    yield present(parts is not None, failure("the row is not `- [title](path) — summary`."))
    if path:
        is_there = path in evidence.wiki_files
        yield present(is_there, failure(f"the row is for {path}, which is gone."))
        yield expect("unique", f"row of {path}", failure(f"{path} has more than one row."))
    if parts and (page := (evidence.listed or {}).get(path)):
        label = target_of(parts[1], row.file).label.strip()
        yield equal(label, escape(page.title).strip(), failure(f"{path} has another title."))
        said, summary = (parts[2] or "").strip(), escape(page.summary).strip()
        if said != summary and said.startswith(summary):
            # Aliases, and the source of a page that shares its title, may follow it.
            languages: list[Language] = ["en", "zh", *evidence.books]
            also = (phrase(ALSO, each).partition("{")[0].lstrip() for each in languages)
            said = summary if said[len(summary) :].lstrip().startswith(("(`", *also)) else said
        yield equal(said, summary, failure(f"{path} has another summary."))


# The overview and the hubs have such rows too, and between them lead to every page.


def index_staged(staged: Staged) -> Iterator[Fact]:
    yield from index(staged)
    files, build = staged.draft.files, staged.draft.build
    for file in filter(is_guides_place, files.texts):
        if files.digests[file] != build.survey.wiki_files.get(file):
            passed = set(build.wiki.text(file).split("\n"))
            yield from _guide_facts(staged, file, passed)


def index_on_disk(disk: OnDisk) -> Iterator[Fact]:
    yield from index(disk)
    listed, reached = disk.listed or {}, set[str]()
    for file in disk.guides:
        yield from _guide_facts(disk, file, ())
        reached.update(_path(link, file) for link in re.findall(LINK, disk.wiki_text(file) or ""))
    # Without a ledger, a wiki that has none may be an earlier release's.
    for file in set(filter(is_guides_place, disk.ledger.files.keys())).difference(listed):
        yield present(file in disk.wiki_files, Failure(file, 1, "it is missing.", REBUILD))
    if disk.guides and OVERVIEW in disk.wiki_files:
        for path in sorted(listed.keys() - reached):
            yield present(False, Failure(path, 1, "no hub leads to it.", _FIX_GUIDE))


def _guide_facts(evidence: Evidence, file: str, passed: Container[str]) -> Iterator[Fact]:
    for line, text in enumerate((evidence.wiki_text(file) or "").split("\n"), start=1):
        if text not in passed and (row := _ROW.fullmatch(text)):
            facts = _row_facts(evidence, _Row(file, line, text, _path(row[1], file)), _FIX_GUIDE)
            yield from (fact for fact in facts if fact.expected != "unique")


def _path(link: str, origin: str) -> str:
    return target_of(link, origin).path.removeprefix(f"{WIKI_FOLDER}/")


# Check 9: the log has the newest entry on top, and the old ones intact.


def log(evidence: Evidence) -> Iterator[Fact]:
    text, fix = evidence.wiki_text(LOG), _FROM_LEDGER if evidence.has_ledger else _FROM_HISTORY
    yield present(text is not None, Failure(LOG, 1, "the log is missing.", fix))
    if text is None:
        return
    entries, last_line = list(log_entries(text)), text.rstrip().count("\n") + 1
    for entry in entries:
        failure = Failure(LOG, entry.line, "an entry's heading is not a date and a time.", fix)
        yield present(bool(_TIME.fullmatch(entry.time)), failure)
    if evidence.has_ledger:
        yield from _entry_facts(evidence, entries, last_line)
    else:
        # Times alone prove nothing, since clones have different clocks; but they may show where.
        misplaced = (above.line for above, below in pairwise(entries) if above.time < below.time)
        failure = Failure(
            LOG, next(misplaced, last_line), "the log is not as a build wrote it.", fix
        )
        seal = seal_of(LOG, text)
        yield present(seal is not None and seal.is_intact, failure)


def _entry_facts(evidence: Evidence, entries: Sequence[Entry], last_line: int) -> Iterator[Fact]:
    recorded, new = evidence.log_entries[::-1], evidence.new_entries

    def body(entry: str, position: int) -> str:
        # The verdict is added to a new entry once it is known.
        return (_VERDICT.sub("", entry) if position < new else entry).strip()

    found = [body(entry.text, position) for position, entry in enumerate(entries)]
    wanted = [body(entry, position) for position, entry in enumerate(recorded)]
    runs = SequenceMatcher(None, found, wanted, autojunk=False).get_opcodes()
    for _, first, end, wanted_first, wanted_end in runs:
        ours, theirs = "\n\n".join(found[first:end]), "\n\n".join(wanted[wanted_first:wanted_end])
        line = entries[first].line if first < len(entries) else last_line
        if ours != theirs:
            rows = zip(ours.split("\n"), theirs.split("\n"), strict=False)
            line += next((n for n, (one, other) in enumerate(rows) if one != other), 0)
        if theirs:
            what = "was changed" if ours else "is missing here"
            reason = f"the entry of {theirs[3:19]} {what}."
        else:
            reason = "this entry is out of order, or no build of this ledger wrote it."
        yield equal(ours, theirs, Failure(LOG, line, reason, _FROM_LEDGER))
