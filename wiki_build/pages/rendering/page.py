"""A page's Markdown."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date

import regex
from msgspec import Struct

from wiki_build.ingest.formats import is_code
from wiki_build.ingest.parsing.model import Places, place_at
from wiki_build.ingest.paths import is_filed_answer
from wiki_build.pages.claims import Claim, PageClaims
from wiki_build.pages.rendering.linking import Destinations, Linker, References, titled
from wiki_build.pages.rendering.seal import sealed
from wiki_build.settings import Flavor
from wiki_build.store.records import Problem
from wiki_build.text.front_matter import dump_fields, with_front_matter
from wiki_build.text.language import UNSPACED, Language, shorten, size
from wiki_build.text.links import LINK
from wiki_build.text.markup import escape, escape_heading
from wiki_build.text.phrases import phrase

_NAME_SIZE = 16
_NOT_PROSE = rf"(`+).+?\1|{LINK}|\$\$?[^$]+\$|\\."
_LATIN = rf"[^\W{UNSPACED}]"
RELATED, SOURCES = "Related", "Sources"
_NO_SOURCES = "Its sources are gone; the rest was written by hand."


# A page's claims as Markdown, each with its citations.
class Body:
    def __init__(
        self,
        linker: Linker,
        destinations: Destinations,
        paths: Mapping[str, str],
        language: Language,
        related: Mapping[str, str],
        places: Mapping[str, Places],
    ) -> None:
        """`paths` are those of its sources by id, and `related` those of pages by title."""
        self._linker = linker
        self._paths = paths
        self._places = places
        self._language = language
        notes = {s: phrase("filed", language) for s, p in paths.items() if is_filed_answer(p)}
        cited = {source: path for source, path in paths.items() if source not in notes}
        self._names = _short_names(cited) | _file_names(cited) | notes
        self._unlinked = dict(related)
        self.references = References(linker, destinations, paths, language)

    def heading(self, name: str) -> str:
        return f"## {escape_heading(phrase(name, self._language))}"

    def excerpt(self, page: PageClaims, sections: Sequence[str]) -> list[str]:
        """The opening text goes under the type's first section, and the rest under its second."""
        pieces: list[str] = []
        current, has_opened = None, False
        for claim in page.claims:
            is_later_part = claim.block.level == 1 and has_opened
            has_opened |= claim.block.kind != "heading"
            wanted = sections[:2][-1] if is_later_part else current or sections[0]
            if wanted != current:
                current = wanted
                pieces.append(self.heading(wanted))
            pieces.append(self._cited(claim, self._text(claim)))
        return pieces

    def article(self, page: PageClaims) -> list[str]:
        pieces = [f"{page.opening} {self._citations(page.opening_cites)}"] if page.opening else []
        sections = dict(page.sections)
        for position, claim in enumerate(page.claims):
            if position in sections:
                pieces.append(self.heading(sections[position]))
            text = self._text(claim)
            text = self._with_links(text, page.title) if claim.is_restated else text
            after = page.claims[position + 1 : position + 2]
            # Sentences from the same lines share one citation.
            if not (
                after and after[0].layout == "runs on" and self._is_cited_alike(claim, after[0])
            ):
                text = self._cited(claim, text)
            self._lay_out(claim, text, page.claims[position - 1], pieces)
        return pieces

    def quotes(self, page: PageClaims, source: str) -> list[str]:
        """The source's own words behind each restatement, as the rows of a list."""
        by_lines: dict[tuple[int, int], list[Claim]] = {}
        for claim in page.cited:
            if claim.source == source and claim.quoted:
                by_lines.setdefault((claim.block.first, claim.block.last), []).append(claim)
        rows = []
        for lines, claims in sorted(by_lines.items()):
            words = dict.fromkeys(f"“{escape(claim.quoted)}”" for claim in claims)
            link = self._citation(source, *lines, claims[0].under, "")
            rows.append(f"  - {link} {' '.join(words)}")
        return rows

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

    def _text(self, claim: Claim) -> str:
        text = self.references.markdown(claim.block.parts, claim.source)
        return text.strip() if claim.block.kind in ("paragraph", "caption") else text

    def _cited(self, claim: Claim, text: str) -> str:
        block = claim.block
        if block.kind == "heading":
            return f"{'#' * min(6, block.level + 2)} {text}"
        if block.kind == "rule" or (block.kind == "caption" and text.endswith(":*")):
            return text
        citations = self._citations([claim])
        ends_in_prose = not block.passages or not block.passages[-1].is_code
        # A formula's closing $$ must end its line, and so must a fence.
        is_closed = text.endswith(("$$", "```"))
        if block.kind in ("paragraph", "caption", "footnote") and ends_in_prose and not is_closed:
            return f"{text} {citations}"
        return f"{text}\n\n{citations}"

    def _is_cited_alike(self, one: Claim, other: Claim) -> bool:
        return self._citations([one]) == self._citations([other])

    def _citations(self, claims: Iterable[Claim]) -> str:
        """Each source is named once, and spans that touch are joined."""
        spans: dict[str, list[tuple[int, int, str]]] = {}
        places = [place for claim in claims for place in claim.places]
        # A filed statement's premises come before its note.
        for place in sorted(places, key=lambda place: place.filed not in ("", "premise")):
            spans.setdefault(place.source, []).append(
                (place.block.first, place.block.last, place.under)
            )
        links = []
        for source, own in spans.items():
            joined: list[tuple[int, int, str]] = []
            for first, last, under in sorted(own):
                if joined and first <= joined[-1][1] + 1:
                    first, before, under = joined.pop()
                    last = max(last, before)
                joined.append((first, last, under))
            for number, span in enumerate(joined):
                name = "" if number else self._names[source]
                links.append(self._citation(source, *span, name))
        return f"({', '.join(links)})"

    def _citation(self, source: str, first: int, last: int, under: str, name: str) -> str:
        name = " ".join(filter(None, (name, place_at(self._places[source], first))))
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
            return titled(self._linker, match[0], self._unlinked.pop(title))

        # `re` takes 5 ms for each title to compile such wide classes.
        return str(regex.sub(f"{_NOT_PROSE}|{names}", link, text, flags=regex.IGNORECASE))


def _as_whole_words(title: str) -> str:
    before = rf"(?<!{_LATIN})(?<![./-])" if regex.match(_LATIN, title) else ""
    after = rf"s?(?!{_LATIN}|[+#]|[./-]\w)" if regex.match(_LATIN, title[-1:]) else ""
    return f"{before}{regex.escape(title)}{after}"


def _file_names(paths: Mapping[str, str]) -> dict[str, str]:
    """Code is always cited by its file's name, with the folder if two have the same."""
    names = {s: posixpath.basename(path) for s, path in paths.items() if is_code(path)}
    counts = Counter(names.values())
    return {
        s: n if counts[n] == 1 else "/".join(paths[s].split("/")[-2:]) for s, n in names.items()
    }


def _short_names(paths: Mapping[str, str]) -> dict[str, str]:
    """What tells a page's sources apart in a citation: nothing if it has one, else file names."""
    if len(paths) == 1:
        return dict.fromkeys(paths, "")
    names = {}
    for source, path in paths.items():
        name = posixpath.splitext(posixpath.basename(path))[0]
        # With spaces, a long name is cut between its words.
        is_long = size(name) > _NAME_SIZE
        names[source] = shorten(re.sub("[-_]", " ", name), _NAME_SIZE) if is_long else name
    counts = Counter(names.values())
    return {
        s: name if counts[name] == 1 else paths[s].partition("/")[2] or paths[s]
        for s, name in names.items()
    }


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


class Related(Struct, frozen=True):
    links: tuple[RelatedPage, ...]
    linked_from: tuple[RelatedPage, ...]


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


class RenderedPage(Struct, frozen=True):
    text: str
    warnings: tuple[Problem, ...]


def render_page(page: PageClaims, frame: PageFrame, destinations: Destinations) -> RenderedPage:
    card, linker = frame.card, Linker(frame.card.path, frame.flavor)
    paths = {source: path for source, (path, _) in frame.sources.items()}
    related = {other.title: other.path for other in frame.related.links}
    writer = Body(linker, destinations, paths, frame.language, related, frame.places)
    body = [
        f"# {escape_heading(card.title)}",
        *(writer.article(page) if page.sections else writer.excerpt(page, frame.sections)),
        writer.heading(RELATED),
        *_related(frame, linker),
        writer.heading(SOURCES),
        "\n".join(_sources(page, frame, linker, writer)) or phrase(_NO_SOURCES, frame.language),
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
    if page.is_stale:
        fields["stale"] = True
    text = with_front_matter(dump_fields(fields, quickly=True), "\n" + "\n\n".join(body))
    warnings = tuple(dict.fromkeys(writer.references.warnings))
    return RenderedPage(sealed(card.path, text, frame.says), warnings)


def _related(frame: PageFrame, linker: Linker) -> list[str]:
    def listed(pages: tuple[RelatedPage, ...]) -> str:
        return "\n".join(f"- {titled(linker, p.title, p.path)} — {p.reason}" for p in pages)

    pieces = [listed(frame.related.links)] if frame.related.links else []
    if frame.related.linked_from:
        pieces += [phrase("Linked from:", frame.language), listed(frame.related.linked_from)]
    return pieces or [phrase("No related pages yet.", frame.language)]


def _sources(page: PageClaims, frame: PageFrame, linker: Linker, writer: Body) -> Iterator[str]:
    for source, (path, ingested) in sorted(frame.sources.items(), key=lambda item: item[1]):
        when = phrase("ingested {date}", frame.language, date=ingested)
        yield f"- {linker.file(escape(path), path)} — {when}"
        yield from writer.quotes(page, source)
