"""A source's date and version, and which sources have taken the place of others."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from msgspec import Struct

from wiki_build.ingest.parsing.model import Document
from wiki_build.text.language import UNSPACED, fold
from wiki_build.text.markup import loose_key

_NUMBER = r"\d+(?:\.\d+)*(?:-(?:alpha|beta|rc|draft)[.\d]*(?<!\.))?"
_NAMED = rf"(?<![a-z])(?:version|revision|edition|rev\.?|v|版本)[ _:：-]*({_NUMBER})"
_VERSION = re.compile(
    rf"{_NAMED}|(?<=[^\W\d][ _-])(?=\d{{1,3}}\.\d)({_NUMBER})"
    rf"|(?<![^/])(?=\d{{1,3}}\.\d)({_NUMBER})(?![^/])|第 ?(\d+) ?版|(\d+)[a-z]{{2}} edition",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"(?<![a-z\d])((?:19|20)\d\d)(?:[-_./年]?(0\d|1[0-2]|\d(?!\d))(?:[-_./月]?([0-3]?\d))?)?(?!\d)[年月日]?",
    re.IGNORECASE,
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SPELT = re.compile(rf"\b(?:(\d\d?) )?({'|'.join(_MONTHS)})[a-z]*\.? (?:(\d\d?),? )?(\d{{4}})\b")
# Lines of a title page, which are no sentences.
_LABELLED = re.compile(rf"(?:[A-Z]\S* )*(?i:{_NAMED}).*(?<![.。])")
_DATED = re.compile(r"(?:effective|(?:last )?(?:updated|revised)|date|\w{0,4}日期).{0,30}", re.I)
_STAGE = re.compile(r"(?<![a-z])(?:old|new|final|current|latest|archived?)(?![a-z])|[新旧]?版|归档")
_UNFINISHED = re.compile(r"(?<![a-z])(?:alpha|beta|rc|draft|proposal)(?![a-z])|草案|草稿|征求意见")
# Each of these tells of its own day or release, and stays true of it.
_RECORD = re.compile(
    r"(?<![a-z])(?:release|change(?:s|log)|news|announc|what.s.new|migrat|upgrad|blog|posts?\b"
    r"|meeting|minutes|agenda|journal|diary|report)|发布|更新|日志|日记|会议|纪要|[日周月年]报|报告"
)
# Dates alone suggest a successor only for a text that lays down rules.
_RULES = re.compile(
    r"(?<![a-z])(?:polic|handbook|manual|guide|spec(?:s?\b|ification)|standards?\b|procedure|rules"
    r"|regulation|terms|conduct|charter|bylaws)|制度|办法|规定|规范|规则|手册|政策|指南|条例|章程|标准"
)
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W\d_{UNSPACED}]+")


class Edition(Struct, frozen=True, omit_defaults=True):
    title: str = ""
    # As much of year, month and day as is known, in that order.
    date: str = ""
    version: str = ""


def read_edition(document: Document, title: str, path: str) -> Edition:
    """From its front matter; else its title, its first lines or its path."""
    stated = document.metadata
    names = [title, *reversed(posixpath.splitext(path)[0].split("/"))]
    top = [block.text for block in document.blocks[:4] if len(block.text) < 80]
    dated = [stated.date, *filter(_DATED.fullmatch, top), *names]
    date = next(filter(None, map(_DATE.search, map(_in_digits, dated))), None)
    versioned = [f"v{stated.version.lstrip('vV')}", title]
    versioned += [*(line for line in top if _LABELLED.fullmatch(line)), *names]
    version = next(filter(None, map(_VERSION.search, versioned)), None)
    return Edition(
        title,
        "-".join(part.zfill(2) for part in date.groups() if part) if date else "",
        "".join(version.groups("")) if version else "",
    )


def is_version(name: str) -> bool:
    return bool(_VERSION.fullmatch(name))


# What authors and reviewers have said.


class Stated(Struct, frozen=True):
    """What a source's front matter says, with other sources as its author named them."""

    is_superseded: bool
    superseded_by: str
    supersedes: tuple[str, ...]


def find_successors(
    stated: Mapping[str, Stated],
    decided: Mapping[str, str],
    paths: Mapping[str, str],
    folders: Sequence[str],
) -> dict[str, str]:
    """By superseded source, the one that took its place, or "" if none is known. All go by id."""
    ids = {path: source for source, path in paths.items()}
    found = {old: new for old, new in decided.items() if old in paths and new in paths}

    def named(name: str, origin: str) -> str:
        return ids.get(_named(name, paths[origin], ids, folders), "") if name else ""

    for source in sorted(stated, key=paths.__getitem__):
        said = stated[source]
        if said.is_superseded:
            found[source] = found.get(source) or named(said.superseded_by, source)
        found |= {named(name, source): source for name in said.supersedes}
    return {old: new for old, new in sorted(found.items()) if old and old != new}


def _named(name: str, origin: str, known: Collection[str], folders: Sequence[str]) -> str:
    """A path from the note, the project or a source folder; or the start of a file's name."""
    folder = posixpath.dirname(origin)
    for base in (folder, "", *folders):
        for ending in ("", ".md"):
            if (path := posixpath.normpath(posixpath.join(base, name + ending))) in known:
                return path
    stem = fold(posixpath.basename(name))
    alike = [
        path
        for path in known
        if (own := fold(posixpath.basename(path))).startswith(stem)
        and not own[len(stem) : len(stem) + 1].isalnum()
    ]
    alike = [path for path in alike if posixpath.dirname(path) == folder] or alike
    return alike[0] if len(alike) == 1 else ""


# What dates and versions suggest. It only nominates: a person decides.


def likely_successors(editions: Mapping[str, Edition]) -> Iterator[tuple[str, str, str]]:
    """Of those by path that are named and filed alike: the older, the next, and what tells."""
    series, seen = defaultdict(list), set()
    for path, edition in sorted(editions.items()):
        if _RECORD.search(fold(f"{path} {edition.title}")):
            continue
        folder, file = posixpath.split(path)
        if name := _bare(edition.title).removesuffix(loose_key(edition.version)):
            series[_bare(folder), name].append(path)
        # With a folder for each version, a file's name outlasts its title.
        if _VERSION.search(folder):
            series[_bare(folder), f"/{file}"].append(path)
    for paths in (paths for paths in series.values() if len(paths) > 1):
        told = {path: editions[path].version for path in paths if editions[path].version}
        what = "version"
        if len(set(told.values())) < 2:
            ruling = (path for path in paths if _RULES.search(fold(editions[path].title)))
            told, what = {p: editions[p].date for p in ruling if editions[p].date}, "date"
        ranks = {path: _rank(text) for path, text in told.items()}
        done = [
            p for p in told if not _UNFINISHED.search(fold(f"{p} {editions[p].title} {told[p]}"))
        ]
        for old in told:
            if old not in seen and (later := [p for p in done if ranks[p] > ranks[old]]):
                seen.add(old)
                new = min(later, key=ranks.__getitem__)
                yield old, new, f"its {what} is {told[new]}, against {told[old]}"


def shared_wording(one: Sequence[str], other: Sequence[str]) -> float:
    """The share of the shorter text's pairs of words that the other has too, figures aside."""
    ours, theirs = (
        {pair for text in texts for pair in pairwise(_TOKEN.findall(fold(text)))}
        for texts in (one, other)
    )
    return len(ours & theirs) / (min(len(ours), len(theirs)) or 1)


def _bare(name: str) -> str:
    """Without what tells its editions apart."""
    return loose_key(_STAGE.sub("", _DATE.sub("", _VERSION.sub("", _in_digits(name)))))


def _in_digits(text: str) -> str:
    """Folded, with 1 March 2024 as 2024-3-1."""

    def digits(date: re.Match[str]) -> str:
        parts = date[4], str(_MONTHS.index(date[2]) + 1), date[1] or date[3]
        return "-".join(filter(None, parts))

    return _SPELT.sub(digits, fold(text))


def _rank(told: str) -> tuple[list[int], bool]:
    """2.0 is 2.0.0, and comes after its previews."""
    number, *preview = re.split("-(?=[a-z])", told.lower())
    parts = [int(part[:9]) for part in re.findall(r"\d+", number)]
    return (parts + [0] * 4)[:5], not preview
