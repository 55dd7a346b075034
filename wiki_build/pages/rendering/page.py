"""A page's Markdown."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date

import regex
from msgspec import Struct
from msgspec.structs import replace

from wiki_build.ingest.formats import is_code
from wiki_build.ingest.parsing.model import Block, Passage, Places, place_at, refs_in
from wiki_build.ingest.paths import is_filed_answer
from wiki_build.pages.claims import COLONS, Claim, PageClaims, caption, with_links
from wiki_build.pages.outline import Target
from wiki_build.pages.rendering.linking import Destinations, Linker, References
from wiki_build.pages.rendering.seal import sealed
from wiki_build.settings import Flavor
from wiki_build.store.records import Problem
from wiki_build.text.front_matter import dump_fields, with_front_matter
from wiki_build.text.language import UNSPACED, Language, shorten, size
from wiki_build.text.links import LINK
from wiki_build.text.markup import code_span, escape, escape_heading
from wiki_build.text.phrases import INGESTED, phrase

# A section with a page of its own still stands on its parent's, as a link and its opening.


_ENOUGH, _LIST, _LONGEST = 60, 500, 1500
_NEXT_ITEM = re.compile(r"\s*\n(?=(?:[-*+]|\d+[.)]) )")
_PROSE, _DISPLAYS = ("paragraph", "list"), ("code", "table")


class Part(Struct, frozen=True):
    path: str
    name: str
    # Where it begins in the source, and the depth of its heading on the parent's page.
    line: int
    level: int
    opening: tuple[Claim, ...]


def opening_of(claims: Sequence[Claim], room: int) -> tuple[Claim, ...]:
    """Its first words in whole blocks or items, after the headings that they stand under."""
    return _opening(claims, room, _PROSE) or _opening(claims, room, _DISPLAYS)


def _opening(claims: Sequence[Claim], room: int, kinds: tuple[str, ...]) -> tuple[Claim, ...]:
    above: list[Claim] = []
    taken: list[Claim] = []
    room, said = min(room, _LONGEST), 0
    for claim in claims:
        block = claim.block
        if block.kind in ("heading", "caption") and not taken:
            level = block.level
            above = [*(c for c in above if not level or 0 < c.block.level < level), claim]
        elif taken or (block.kind in kinds and re.search(r"\w", block.own_words)):
            if block.kind == "list" and size(block.text) > _LIST:
                claim = replace(claim, block=(block := _first_items(block)))
            said += size(block.text)
            if said > room or block.kind not in _PROSE + _DISPLAYS:
                break
            taken.append(claim)
            if said >= _ENOUGH and not block.text.endswith(COLONS):
                break
    used = {label for claim in taken for label in claim.block.footnotes}
    return (*above, *taken, *(c for c in claims if c.block.defines in used)) if taken else ()


def _first_items(block: Block) -> Block:
    items = [item for passage in block.passages for item in passage.items]
    lines = sorted({item.first for item in items if item.marker[:1].strip()})[1:]
    cuts = [
        (number, found.start())
        for number, part in enumerate(block.parts)
        if isinstance(part, str)
        for found in _NEXT_ITEM.finditer(part)
    ]
    if not cuts or len(cuts) != len(lines):
        return block
    short = (sum(size(item.text) for item in items if item.first < line) <= _LIST for line in lines)
    at = max(0, sum(short) - 1)
    (number, end), kept = cuts[at], [item for item in items if item.first < lines[at]]
    parts = (*block.parts[:number], str(block.parts[number])[:end])
    passage = Passage(block.first, lines[at] - 1, "", " ".join(item.text for item in kept))
    return replace(block, last=passage.last, parts=parts, passages=(passage,))


def links_in(parts: Iterable[Part]) -> list[tuple[str, Target]]:
    claims = (claim for part in parts for claim in part.opening)
    return [(c.source, Target.of(ref)) for c in claims for ref in refs_in(c.block.parts)]


def with_parts(
    page: PageClaims,
    parts: Sequence[Part],
    linker: Linker,
    destinations: Destinations,
    language: Language,
) -> PageClaims:
    """Only for showing it: the parts' words are searched, and warned of, on their own pages."""
    if not (parts and page.claims):
        return page
    source, waiting, claims = page.claims[0].source, list(parts), list[Claim]()
    references = References(linker, destinations, {source: ""}, language)
    for claim in (*page.claims, None):
        # Footnotes and filed answers stand below all else, whatever their lines.
        while waiting and (
            not claim or claim.filed or claim.block.defines or waiting[0].line < claim.block.first
        ):
            claims += _shown(waiting.pop(0), source, references)
        claims += [claim] if claim else []
    return replace(page, claims=tuple(claims))


def _shown(part: Part, source: str, references: References) -> Iterator[Claim]:
    link = references.linker.titled(part.name, part.path)
    heading = Block("heading", part.line, part.line, (link,), level=part.level)
    yield Claim(source, part.name, heading)
    for claim in part.opening:
        block = claim.block
        if block.kind == "heading":
            yield replace(claim, block=caption(block.first, escape(block.text).rstrip(":：")))
            continue
        text = references.markdown(block.parts, source).strip("\n")
        if block.kind not in ("caption", "footnote"):
            # As a quotation it is no passage of this page, so a hand edit follows the real one.
            text = "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
        yield replace(claim, block=replace(block, parts=(text,)))


# A page's Markdown.


_NAME_SIZE = 16
_NOT_PROSE = rf"(`+).+?\1|{LINK}|\$\$?[^$]+\$|\\."
# What would take a raised citation for a part of itself.
_CLINGS = re.compile(r"https?://[^\s()]*\Z|\\\Z")
_LATIN = rf"[^\W{UNSPACED}]"
RELATED, SOURCES, QUOTES = "Related", "Sources", "In the sources' own words"
_NO_SOURCES = "Its sources are gone; the rest was written by hand."


class Card(Struct, frozen=True):
    """A page as the index and `meta/pages.json` show it."""

    path: str
    title: str
    type: str
    aliases: tuple[str, ...]
    summary: str
    tags: tuple[str, ...]
    category: str
    sources: tuple[str, ...]


class RelatedPage(Struct, frozen=True):
    path: str
    title: str
    reason: str
    is_edited: bool = False


class Related(Struct, frozen=True):
    links: tuple[RelatedPage, ...]
    linked_from: tuple[RelatedPage, ...]
    # None unless it is superseded. Each has its source's path as the reason.
    successors: tuple[RelatedPage, ...] | None = None


class PageFrame(Struct, frozen=True):
    """What stands around a page's claims."""

    card: Card
    created: str
    updated: str
    says: str
    language: Language
    flavor: Flavor
    sections: tuple[str, ...]
    # Source id to its path and ingest date.
    sources: dict[str, tuple[str, str]]
    related: Related
    places: dict[str, Places]
    parts: tuple[Part, ...] = ()
    former_titles: tuple[str, ...] = ()


class RenderedPage(Struct, frozen=True):
    text: str
    warnings: tuple[Problem, ...]


def render_page(page: PageClaims, frame: PageFrame, destinations: Destinations) -> RenderedPage:
    card, writer = frame.card, _Writer(frame, destinations)
    linker = Linker(card.path, frame.flavor)
    page = with_parts(page, frame.parts, linker, destinations, frame.language)
    body = [
        f"# {escape_heading(card.title)}",
        *writer.notice(),
        *(writer.article(page) if page.sections else writer.excerpt(page)),
        writer.heading(RELATED),
        *writer.related(),
        writer.heading(SOURCES),
        writer.sources(),
        *writer.quotes(page),
    ]
    fields = {
        "title": card.title,
        "type": card.type,
        "tags": list(card.tags),
        "sources": list(card.sources),
        "created": date.fromisoformat(frame.created),
        "updated": date.fromisoformat(frame.updated),
        "aliases": list(card.aliases),
        "summary": card.summary,
        "category": card.category,
        "linked_pages": [related.path for related in frame.related.links],
        "confidence": page.confidence,
    }
    if former := [title for title in frame.former_titles if title in card.aliases]:
        fields["former_titles"] = former
    if page.is_stale:
        fields["stale"] = True
    text = with_front_matter(dump_fields(fields, quickly=True), "\n" + "\n\n".join(body))
    warnings = tuple(dict.fromkeys(writer.references.warnings))
    return RenderedPage(sealed(card.path, text, frame.says), warnings)


class _Writer:
    """A page's claims as Markdown, each with its citations, and its last two sections."""

    def __init__(self, frame: PageFrame, destinations: Destinations) -> None:
        self._frame, self._language = frame, frame.language
        self._linker = Linker(frame.card.path, frame.flavor)
        self._paths = {source: path for source, (path, _) in frame.sources.items()}
        self._names = _source_names(self._paths, frame.language)
        # The sources of the last citation under the present heading.
        self._last_cited = ""
        self._unlinked = {other.title: other.path for other in frame.related.links}
        self.references = References(self._linker, destinations, self._paths, frame.language)

    def heading(self, name: str) -> str:
        return f"## {escape_heading(phrase(name, self._language))}"

    def notice(self) -> list[str]:
        """It ends as a caption does, since it cites nothing."""
        if (successors := self._frame.related.successors) is None:
            return []
        named = (
            f"{self._linker.titled(p.title, p.path)} ({code_span(p.reason)})" for p in successors
        )
        label = phrase(
            "Superseded by" if successors else "Superseded or deprecated", self._language
        )
        words = f"**{label}** {', '.join(named)}".rstrip()
        return [f"> {words}. *{phrase('What its source said', self._language)}:*"]

    def excerpt(self, page: PageClaims) -> list[str]:
        """The opening text goes under the type's first section, and the rest under its second."""
        pieces: list[str] = []
        sections, current, has_opened = self._frame.sections, None, False
        for claim in page.claims:
            is_later_part = claim.block.level == 1 and has_opened
            has_opened |= claim.block.kind != "heading"
            wanted = sections[:2][-1] if is_later_part else current or sections[0]
            if wanted != current:
                current = wanted
                pieces.append(self.heading(wanted))
            pieces.append(self._cited(claim, self._text(claim), is_raised=False))
        return pieces

    def article(self, page: PageClaims) -> list[str]:
        told, pieces, shown = [page.claims[n] for n in page.in_opening], [], list(page.as_read())
        if page.opening:
            lead = self._retold(page.opening, told)
            pieces.append(self._raised(lead, [*page.opening_cites, *told]))
        for position, (section, claim, words) in enumerate(shown):
            if not position or section != shown[position - 1][0]:
                pieces.append(self.heading(section))
                self._last_cited = ""
            if claim.block.kind == "heading" or claim.layout in ("dispute", "disputed"):
                self._last_cited = ""
            text = self._retold(words, [claim, *claim.repeats]) if words else self._text(claim)
            text = self._with_links(text, page.title) if words or claim.is_restated else text
            # Sentences from the same lines share one citation.
            after = [c for _, c, _ in shown[position + 1 : position + 2] if c.layout == "runs on"]
            if not after or _spans(after) != _spans([claim]):
                text = self._cited(claim, text, is_raised=True)
            self._lay_out(claim, text, shown[position - 1][1], pieces)
        return pieces

    def related(self) -> list[str]:
        """Without the children that stand in its text, unless a person has typed in their rows."""

        def listed(pages: tuple[RelatedPage, ...]) -> str:
            shown = (p for p in pages if p.is_edited or p.path not in in_place)
            return "\n".join(
                f"- {self._linker.titled(p.title, p.path)} — {p.reason}" for p in shown
            )

        related, in_place = self._frame.related, {part.path for part in self._frame.parts}
        pieces = [rows] if (rows := listed(related.links)) else []
        if rows := listed(related.linked_from):
            pieces += [phrase("Linked from:", self._language), rows]
        return pieces or [phrase("No related pages yet.", self._language)]

    def sources(self) -> str:
        rows = []
        for path, day in sorted(self._frame.sources.values()):
            when = f"{phrase(INGESTED, self._language)} {day}"
            rows.append(f"- {self._linker.file(escape(path), path)} — {when}")
        return "\n".join(rows) or phrase(_NO_SOURCES, self._language)

    def quotes(self, page: PageClaims) -> list[str]:
        """The sources' own words behind the restatements, folded away."""
        by_lines: dict[tuple[str, int, int], list[Claim]] = {}
        for claim in (claim for claim in page.cited if claim.quoted):
            lines = self._paths[claim.source], claim.block.first, claim.block.last
            by_lines.setdefault(lines, []).append(claim)
        rows = []
        for (_, first, last), claims in sorted(by_lines.items()):
            source, words = claims[0].source, dict.fromkeys(escape(c.quoted) for c in claims)
            link = self._citation(source, first, last, claims[0].under, self._names[source])
            rows.append(f"- {link} “{'” “'.join(words)}”")
        label = escape_heading(phrase(QUOTES, self._language))
        # Obsidian reads no Markdown inside HTML.
        if rows and self._frame.flavor == "obsidian":
            return ["\n> ".join([f"> [!quote]- {label}", *rows])]
        return rows and [f"<details><summary>{label}</summary>", "\n".join(rows), "</details>"]

    def _lay_out(self, claim: Claim, text: str, before: Claim, pieces: list[str]) -> None:
        if claim.layout == "runs on":
            pieces[-1] += ("" if pieces[-1].endswith(("。", "！", "？")) else " ") + text
        elif claim.layout == "bullet" and before.layout == "bullet" and pieces[-1][0] == "-":
            pieces[-1] += f"\n- {text}"
        elif claim.layout == "bullet":
            pieces.append(f"- {text}")
        elif claim.layout == "apart":
            pieces.append(text)
        else:
            if claim.layout == "dispute":
                pieces.append(f"> **{phrase('The sources disagree', self._language)}**\n>")
            pieces[-1] += "\n> - " + text.replace("\n", "\n>   ")

    def _retold(self, markdown: str, claims: Sequence[Claim]) -> str:
        """With the authors' links of the claims that it stands for."""
        if not claims:
            return markdown
        return "".join(
            self._retold(part, claims[1:])
            if isinstance(part, str)
            else self.references.markdown((part,), claims[0].source)
            for part in with_links(markdown, refs_in(claims[0].block.parts))
        )

    def _text(self, claim: Claim) -> str:
        text = self.references.markdown(claim.block.parts, claim.source)
        return text.strip() if claim.block.kind in ("paragraph", "caption") else text

    def _cited(self, claim: Claim, text: str, *, is_raised: bool) -> str:
        block = claim.block
        if block.kind == "heading":
            return f"{'#' * min(6, block.level + 2)} {text}"
        if block.kind == "rule" or (block.kind == "caption" and text.endswith(":*")):
            return text
        ends_in_prose = not block.passages or not block.passages[-1].is_code
        # A formula's closing $$ must end its line, and so must a fence.
        is_closed = text.endswith(("$$", "```"))
        is_inline = block.kind in ("paragraph", "caption", "footnote") and ends_in_prose
        if is_closed or not is_inline:
            text += "\n\n"
        elif not is_raised:
            text += " "
        return self._raised(text, [claim]) if is_raised else f"{text}({self._citations([claim])})"

    def _raised(self, text: str, claims: Sequence[Claim]) -> str:
        """With its citations out of the line. A source is named where it changes."""
        sources = " ".join(dict.fromkeys(span[0] for span in _spans(claims)))
        links = self._citations(claims, known=sources * (sources == self._last_cited))
        self._last_cited = sources
        mark = self._linker.raised(links)
        return text + " " * bool(_CLINGS.search(text)) + mark

    def _citations(self, claims: Iterable[Claim], known: str = "") -> str:
        links = []
        for source, first, last, under in _spans(claims):
            name = self._names[source] * (source != known)
            links.append(self._citation(source, first, last, under, name))
            known = source
        return ", ".join(links)

    def _citation(self, source: str, first: int, last: int, under: str, name: str) -> str:
        name = " ".join(filter(None, (name, place_at(self._frame.places[source], first))))
        return self._linker.citation(self._paths[source], first, last, under, name)

    def _with_links(self, text: str, own_title: str) -> str:
        """The first mention of a related page's title links to it."""
        folded = text.casefold()
        titles = [title for title in self._unlinked if title.casefold() in folded]
        if not titles or "\n" in text:
            return text
        titles = sorted((*titles, own_title), key=len, reverse=True)
        names = "|".join(f"({_as_whole_words(title)})" for title in titles)

        def link(match: re.Match[str]) -> str:
            groups = zip(titles, match.groups()[-len(titles) :], strict=True)
            title = next((title for title, said in groups if said), "")
            # After "!" a link would be an image.
            if title not in self._unlinked or text.endswith("!", 0, match.start()):
                return match[0]
            return self._linker.titled(match[0], self._unlinked.pop(title))

        # `re` takes 5 ms for each title to compile such wide classes.
        return str(regex.sub(f"{_NOT_PROSE}|{names}", link, text, flags=regex.IGNORECASE))


def _spans(claims: Iterable[Claim]) -> list[tuple[str, int, int, str]]:
    """By source, the lines that they cite and the heading above. Those that touch are one."""
    places = [place for claim in claims for place in claim.places]
    # A filed statement's premises come before its note.
    places.sort(key=lambda place: place.filed not in ("", "premise"))
    sources = [place.source for place in places]
    spans: list[tuple[str, int, int, str]] = []
    for place in sorted(places, key=lambda p: (sources.index(p.source), p.block.first)):
        first, last, under = place.block.first, place.block.last, place.under
        if spans and spans[-1][0] == place.source and first <= spans[-1][2] + 1:
            _, first, before, under = spans.pop()
            last = max(last, before)
        spans.append((place.source, first, last, under))
    return spans


def _as_whole_words(title: str) -> str:
    before = rf"(?<!{_LATIN})(?<![./-])" if regex.match(_LATIN, title) else ""
    after = rf"s?(?!{_LATIN}|[+#]|[./-]\w)" if regex.match(_LATIN, title[-1:]) else ""
    return f"{before}{regex.escape(title)}{after}"


def _source_names(paths: Mapping[str, str], language: Language) -> dict[str, str]:
    """What tells a page's sources apart in a citation. A lone one has no name, unless of code."""
    cited = {source: path for source, path in paths.items() if not is_filed_answer(path)}
    files = Counter(posixpath.basename(path) for path in cited.values() if is_code(path))
    short = Counter(map(_short_name, cited.values()))

    def name(path: str) -> str:
        if is_code(path):
            file = posixpath.basename(path)
            return file if files[file] == 1 else "/".join(path.split("/")[-2:])
        if short[_short_name(path)] > 1:
            return path.partition("/")[2] or path
        return _short_name(path) if len(cited) > 1 else ""

    return {s: name(cited[s]) if s in cited else phrase("filed", language) for s in paths}


def _short_name(path: str) -> str:
    name = posixpath.splitext(posixpath.basename(path))[0]
    # With spaces, a long name is cut between its words.
    return shorten(re.sub("[-_]", " ", name), _NAME_SIZE) if size(name) > _NAME_SIZE else name
