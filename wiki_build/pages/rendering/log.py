"""`log.md`: what each build changed, the newest first.

Paths are code and not links: an old entry must not change, and what it names may be gone.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from wiki_build.ingest.tracking import SourceChanges
from wiki_build.pages.rendering.disk import LOG
from wiki_build.pages.rendering.seal import sealed, unsealed
from wiki_build.store.records import CheckResult
from wiki_build.text.markup import code_span, escape

_HEADING = "# Log"
_MOST_NAMED = 20
_NAME = re.compile(r"(`+) ?(?P<name>.+?) ?\1(?!`)|\((?:private|forgotten)\)")


class PageChanges(NamedTuple):
    adopted: Sequence[str]
    written: Sequence[str]
    removed: Sequence[str]
    held: Sequence[str]


def log_entry(
    time: datetime,
    sources: SourceChanges,
    pages: PageChanges,
    verdict: str,
    written_back: Sequence[str] = (),
) -> str:
    moves = [f"{code_span(old)} → {code_span(new)}" for new, old in sources.moved.items()]
    lines = _lines("Ingest", "sources", map(code_span, sources.added))
    lines += _lines("Update", "sources", map(code_span, sources.changed))
    lines += _lines("Update by write-back", "sources", map(code_span, written_back))
    lines += _lines("Move", "sources", moves)
    lines += _lines("Remove", "sources", map(code_span, sources.removed))
    labels = ("Hand edits", "Pages written", "Pages removed", "Pages held")
    for label, paths in zip(labels, pages, strict=True):
        lines += _lines(label, "pages", map(code_span, paths))
    if verdict:
        lines.append(f"- **Checks**: {escape(verdict)}")
    body = "\n".join(lines)
    return f"## {time:%Y-%m-%d %H:%M}\n\n{body}"


def verdict_line(checks: Sequence[CheckResult], judged_by: str, rejected: int) -> str:
    """With no reasons: they may quote a source, whose words must be able to go."""
    failed = [f"{check.number} ({check.name})" for check in checks if not check.passed]
    line = f"failed {', '.join(failed)}" if failed else "all ten passed"
    line += f", by the rules and the judge ({judged_by})" if judged_by else "; only rules ran"
    return line + f"; the judge rejected {rejected} of the writer's statements" * bool(rejected)


def render_log(entries_oldest_first: Iterable[str]) -> str:
    return sealed(LOG, "\n\n".join([_HEADING, *reversed(list(entries_oldest_first))]))


def entries_in(log_text: str) -> list[str]:
    """The oldest first."""
    return [entry.strip() for entry in reversed(re.split(r"\n(?=## )", unsealed(log_text))[1:])]


def without_names(entry: str, is_private: Callable[[str], bool]) -> str:
    return _NAME.sub(lambda name: "(private)" if is_private(name["name"] or "") else name[0], entry)


def is_with_fewer_names(entry: str, earlier: str) -> bool:
    """As when another clone has taken a private or forgotten name out of it."""
    if _NAME.sub("", entry) != _NAME.sub("", earlier):
        return False
    pairs = zip(_NAME.finditer(entry), _NAME.finditer(earlier), strict=False)
    return all(now["name"] in (None, was["name"]) for now, was in pairs)


def _lines(label: str, noun: str, names: Iterable[str]) -> list[str]:
    if len(items := list(names)) <= 1:
        return [f"- **{label}**: {item}" for item in items]
    shown = items if noun == "sources" else items[:_MOST_NAMED]
    rest = [f"  - and {len(items) - len(shown)} more"] if len(items) > len(shown) else []
    return [f"- **{label}**: {len(items)} {noun}", *(f"  - {item}" for item in shown), *rest]
