"""Checks 8 and 9, on the index and the log."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise

from checks.evidence import Evidence, OnDisk, Staged, Written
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
# Aliases, and the source of a page that shares its title, follow the summary.
_Rows = dict[str, list[tuple[int, str]]]
# By file. A build reads the index twice, and little of it is new.
_LAST_READ: dict[str, tuple[str, _Rows]] = {}
_FIX = "Delete the index and run `wiki build`, which writes it afresh."
_FIX_GUIDE = "Delete the overview or the hub and run `wiki build`, which writes it afresh."
_HEADING = re.compile(r"## \d{4}-\d\d-\d\d \d\d:\d\d")
_FROM_LEDGER = "Delete the log and run `wiki build`, which writes it again from the ledger."
_FROM_HISTORY = "Restore the log from version control."
_VERDICT = "- **Checks**:"


# Check 8: the index has each page's row, once and in format, and none for a page that is gone.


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
    texts = {file: evidence.wiki_text(file) or "" for file in files}
    by_file = {file: _rows_in(text, file) for file, text in texts.items()}
    seen = set[str]().union(*by_file.values())
    is_each_once = len(seen) == sum(len(rows) for own in by_file.values() for rows in own.values())
    doubted = seen
    if is_each_once and (passed := evidence.passed_index()):
        new_rows = (
            (row, file)
            for file, text in texts.items()
            if text != passed.files.get(file)
            for row in set(text.split("\n")).difference(passed.files.get(file, "").split("\n"))
        )
        doubted = passed.described_anew.union(_leads_to(*row) or "" for row in new_rows)
        doubted |= seen.difference(listed) | seen.difference(evidence.wiki_files)
    for file, own in by_file.items():
        for path in own.keys() & doubted:
            for line, text in own[path]:
                # The line of counts links to the log.
                if path in listed or not path or text.lstrip().startswith("- "):
                    yield from _row_facts(evidence, file, line, text, path)
    for path in sorted({*listed, *evidence.page_paths} - seen) if files else ():
        if path in evidence.wiki_files:
            yield present(False, Failure(path, 1, "the index has no row for it.", _FIX))


def _rows_in(text: str, file: str) -> _Rows:
    """By the path that they lead to: the items, each with its line."""
    if file not in _LAST_READ or _LAST_READ[file][0] != text:
        rows = defaultdict(list)
        for line, row in enumerate(text.split("\n"), start=1):
            if (path := _leads_to(row, file)) is not None:
                rows[path].append((line, row))
        _LAST_READ[file] = text, dict(rows)
    return _LAST_READ[file][1]


@lru_cache(maxsize=2**16)
def _leads_to(text: str, file: str) -> str | None:
    """None for a line that is no item, and "" for one without a link."""
    if text.startswith("#") or not _ITEM.fullmatch(text):
        return None
    link = re.search(LINK, text)
    return _path(link[0], file) if link else ""


def _row_facts(
    evidence: Evidence, file: str, line: int, text: str, path: str, fix: str = _FIX
) -> Iterator[Fact]:
    def failure(reason: str) -> Failure:
        return Failure(file, line, reason, fix)

    row, is_there = _ROW.fullmatch(text), path in evidence.wiki_files
    yield present(row is not None, failure("the row is not `- [title](path) — summary`."))
    if path:
        yield present(is_there, failure(f"the row is for {path}, which is gone."))
        yield expect("unique", f"row of {path}", failure(f"{path} has more than one row."))
    if row and (page := (evidence.listed or {}).get(path)):
        title, summary = escape(page.title).strip(), escape(page.summary).strip()
        label = target_of(row[1], file).label.strip()
        yield equal(label, title, failure(f"{path} has another title."))
        said = (row[2] or "").strip()
        languages: list[Language] = ["en", "zh", *evidence.books]
        also = (phrase(ALSO, each).partition("{")[0] for each in languages)
        after = ("(`", *(opening.lstrip() for opening in also))
        is_followed = said.startswith(summary) and said[len(summary) :].lstrip().startswith(after)
        said = summary if is_followed else said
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
            facts = _row_facts(evidence, file, line, text, _path(row[1], file), _FIX_GUIDE)
            yield from (fact for fact in facts if fact.expected != "unique")


def _path(link: str, origin: str) -> str:
    return target_of(link, origin).path.removeprefix(f"{WIKI_FOLDER}/")


# Check 9: the log has the newest entry on top, and the old ones intact.


def log(evidence: Evidence) -> Iterator[Fact]:
    text, fix = evidence.wiki_text(LOG), _FROM_LEDGER if evidence.has_ledger else _FROM_HISTORY
    yield present(text is not None, Failure(LOG, 1, "the log is missing.", fix))
    if text is None:
        return
    entries, last_line = log_entries(text), text.rstrip().count("\n") + 1
    for entry in entries:
        failure = Failure(LOG, entry.line, "an entry's heading is not a date and a time.", fix)
        yield present(bool(_HEADING.fullmatch(entry.rows[0])), failure)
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

    def body(rows: Sequence[str], position: int) -> str:
        # The verdict is added to a new entry once it is known.
        return "\n".join(r for r in rows if position >= new or not r.startswith(_VERDICT)).strip()

    found = [body(entry.rows, position) for position, entry in enumerate(entries)]
    wanted = [body(entry.split("\n"), position) for position, entry in enumerate(recorded)]
    runs = SequenceMatcher(None, found, wanted, autojunk=False).get_opcodes()
    for _, first, end, wanted_first, wanted_end in runs:
        ours, theirs = "\n\n".join(found[first:end]), "\n\n".join(wanted[wanted_first:wanted_end])
        line = entries[first].line if first < len(entries) else last_line
        rows = zip(ours.split("\n"), theirs.split("\n"), strict=False)
        line += next((n for n, (one, other) in enumerate(rows) if one != other), 0)
        if theirs:
            what = "was changed" if ours else "is missing here"
            reason = f"the entry of {theirs[3:19]} {what}."
        else:
            reason = "this entry is out of order, or no build of this ledger wrote it."
        yield equal(ours, theirs, Failure(LOG, line, reason, _FROM_LEDGER))
