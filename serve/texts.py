"""Results as text for an agent: short, in parts, and with the names that its next call needs."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from wiki_build.answering.results import (
    CONTEXT_MARK,
    Answer,
    Citation,
    Entry,
    Excerpt,
    Excerpts,
    Hit,
    Page,
    PageLink,
    SourceText,
    Status,
)
from wiki_build.errors import UsageError
from wiki_build.learning.requests import Captured, Kept
from wiki_build.messages import grouped
from wiki_build.text.language import fold, one_line, shorten

# Some 3,000 tokens of English, and under the 10,000 at which agents complain even in Chinese.
PART_BYTES = 12_000
_MOST_LABELS = 20
_NO_CATEGORY = "Other"
_MORE = "There are more. Ask more narrowly."
_STATUSES = {"superseded": "SUPERSEDED", "stale": "STALE: changed since the last build"}


def in_parts(text: str, part: int) -> str:
    """Cuts fall at the end of a line, unless one line fills half a part."""
    rest, parts = text.strip("\n").encode(), []
    start = 0
    while len(rest) - start > PART_BYTES:
        window = rest[start : start + PART_BYTES]
        cut = window.rfind(b"\n", PART_BYTES // 2) + 1 or PART_BYTES
        parts.append(window[:cut].decode(errors="ignore"))
        start += len(parts[-1].encode())
    parts.append(rest[start:].decode())
    if part > len(parts):
        raise UsageError(f"There is no part {part}. The last is part {len(parts)}.")
    if len(parts) == 1:
        return parts[0]
    onward = f" Call again with part={part + 1} for more." if part < len(parts) else ""
    return f"{parts[part - 1]}\n[Part {part} of {len(parts)}.{onward}]"


def in_category(entries: Sequence[Entry], category: str) -> list[Entry]:
    """By the name under which `index` lists them."""
    chosen = [each for each in entries if fold(each.category or _NO_CATEGORY) == fold(category)]
    if not chosen:
        raise UsageError(f"No page is in the category {category}. Call index without one.")
    return chosen


def index(entries: Sequence[Entry], category: str) -> str:
    ordered = sorted(entries, key=lambda entry: entry.category)
    groups = grouped(ordered, lambda entry: entry.category or _NO_CATEGORY)
    listing = "\n\n".join(
        "\n".join([f"## {name}", *map(_entry, group)]) for name, group in groups.items()
    )
    if category or len(listing.encode()) <= PART_BYTES:
        return listing or "No pages."
    lines = [
        f"{len(entries)} pages, too many to list at once. Use search, or call index again with a "
        "category, type, tag or folder.",
        f"Types: {_commonest(entry.type for entry in entries)}",
        f"Tags: {_commonest(tag for entry in entries for tag in entry.tags)}",
        "",
    ]
    if len(groups) == 1:
        return "\n".join([*lines, listing])
    lines.append("Categories:")
    for name, group in groups.items():
        lines.append(f"- {name} ({len(group)}), such as {'; '.join(e.title for e in group[:3])}")
    return "\n".join(lines)


def hits(found: list[Hit], query: str) -> str:
    entries = [
        f"- {hit.path}: {hit.title}{status_label(hit.status)}\n"
        + f"  {CONTEXT_MARK}{_brief(hit.context, 300)}\n" * (hit.context not in ("", hit.title))
        + f"  {snippet(hit, query, 300)} ({_place(hit)})"
        for hit in found
    ]
    listing = "\n".join([*correction(found), *entries])
    return listing or "Nothing found. Try other words, or the index."


def matches(found: Excerpts) -> str:
    lines = [f"{_place(e)}{status_label(e.status)}: {e.text}" for e in found.excerpts]
    return "\n".join(lines + [_MORE] * found.has_more) or "No line matches."


def definitions(found: Excerpts) -> str:
    listings = [
        f"{_place(each)}{status_label(each.status)}\n"
        + "\n".join(f"{n}\t{line}" for n, line in enumerate(each.text.split("\n"), each.lines[0]))
        for each in found.excerpts
    ]
    return "\n\n".join(listings + [_MORE] * found.has_more)


def page(read: Page) -> str:
    facts = [read.path, read.type, f"updated {read.updated}"]
    facts += [f"also called {'; '.join(read.aliases)}"] * bool(read.aliases)
    return f"{' | '.join(facts)}\n\n{read.text}"


def source(read: SourceText, span: tuple[int, int] | None) -> str:
    lines = read.text.removesuffix("\n").split("\n")
    first, last = span or (1, len(lines))
    if first > len(lines):
        raise UsageError(f"{read.path} ends at line {len(lines)}.")
    last = min(last, len(lines))
    heading = f"{read.copy or read.path}, lines {first}-{last} of {len(lines)}"
    heading += f" (a copy; the file to edit is {read.path})" * bool(read.copy)
    if read.is_outdated:
        heading += ", as the wiki was built from it. The file has changed or gone since."
    return "\n".join([heading, *(f"{n}\t{lines[n - 1]}" for n in range(first, last + 1))])


def links(found: Sequence[PageLink]) -> str:
    entries = [
        f"- {link.path}: {link.title} ({link.relation or link.kind}"
        f"{', links here' * (link.direction == 'in')})\n  {_brief(link.reason, 300)}"
        for link in found
    ]
    return "\n".join(entries) or "This page has no links. Go back, or search."


def answer(given: Answer) -> str:
    cited = [
        f"[{number}] {_place(c)}"
        + f", on {c.page}" * bool(c.page)
        + f" ({c.state})" * (c.state != "trusted")
        + status_label(c.status)
        # An answer made of quotes has just given them.
        + f": {_brief(c.quote, 300)}" * (given.policy == "model")
        for number, c in enumerate(given.citations, start=1)
    ]
    notes = [
        f"Sources disagree, in {' '.join(f'[{n}]' for n in d.citations)}: {d.about}"
        for d in given.disagreements
    ]
    notes += [f"Warning: {warning}" for warning in given.warnings]
    notes += [f"Pages read: {', '.join(p.path for p in given.pages)}"] * bool(given.pages)
    text = "NOT ANSWERED. " * (given.confidence == "low") + given.answer
    return "\n\n".join(filter(None, [text, "\n".join(cited), "\n".join(notes)]))


def captured(done: Captured) -> str:
    return kept(done, f"It supersedes {done.supersedes}." * bool(done.supersedes))


def kept(done: Kept, remark: str) -> str:
    lines = [
        f"Saved as {done.note}" + f", and published on {done.page}" * bool(done.page) + ".",
        remark,
        *(f"Warning: {warning}" for warning in done.warnings),
    ]
    return "\n".join(filter(None, lines))


def status_label(status: Status) -> str:
    return f" [{_STATUSES[status]}]" if status else ""


def correction(hits: list[Hit]) -> list[str]:
    return [f"Showing results for “{hit.corrected}”." for hit in hits[:1] if hit.corrected]


def snippet(hit: Hit, query: str, length: int) -> str:
    """The part of a long passage that has the query, or else its longest word."""
    text, query = one_line(hit.text), (hit.corrected or query).strip('"`“” ')
    wanted = [query, *sorted(query.split(), key=len, reverse=True)]
    found = next(filter(None, (re.search(re.escape(w), text, re.I) for w in wanted)), None)
    if not found or found[0] in shorten(text, length):
        return shorten(text, length)
    start = max(0, found.start() - length // 4)
    start = text.find(" ", start, found.start()) + 1 or start
    return "…" * bool(start) + shorten(text[start:], length)


def _entry(entry: Entry) -> str:
    return f"- {entry.path}: {entry.title} — {_brief(entry.summary, 120)}"


def _commonest(labels: Iterable[str]) -> str:
    counts = Counter(labels).most_common(_MOST_LABELS)
    return ", ".join(f"{label} ({count})" for label, count in counts) or "none"


def _brief(text: str, length: int) -> str:
    return shorten(one_line(text), length)


def _place(cited: Citation | Hit | Excerpt) -> str:
    """In the form that `read` takes, after the file to edit if that is another."""
    lines = f"{cited.source}#L{cited.lines[0]}-L{cited.lines[1]}"
    if cited.original in ("", cited.source):
        return lines
    return f"{cited.place} of " * bool(cited.place) + f"{cited.original}, read as {lines}"
